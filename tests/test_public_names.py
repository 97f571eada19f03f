"""The API reference lists exactly the exported names, with their true arguments."""

import importlib
import inspect
import re
from pathlib import Path

import pytest

DOCS = Path(__file__).parents[1] / "docs"
SECTIONS = dict(
    re.findall(
        r"^## `([\w.]+)`\n(.*?)(?=^## |\Z)", (DOCS / "api.md").read_text(encoding="utf-8"), re.M | re.S
    )
)


def spelled(name, function):
    """`name(arguments)` without annotations, and with `...` for a default that is no literal."""
    parameters = []
    for parameter in inspect.signature(function).parameters.values():
        plain = parameter.default is parameter.empty or isinstance(
            parameter.default, str | int | float | None
        )
        default = parameter.default if plain else ...
        parameters.append(parameter.replace(annotation=parameter.empty, default=default))
    return name + str(inspect.Signature(parameters)).replace("Ellipsis", "...").replace("'", '"')


@pytest.mark.parametrize(
    "room", ["", ".ndimage", ".duckdb", ".tables", ".schedules", ".metrics", ".audit", ".cases"]
)
def test_reference_matches_the_code(room):
    module = importlib.import_module(f"exactile{room}")
    listed = dict(re.findall(r"^\| `(\w+)(.*?)` \|", SECTIONS[module.__name__], re.M))
    assert sorted(listed) == sorted(module.__all__)
    for name, arguments in listed.items():
        if arguments and "**options" not in arguments:
            assert name + arguments == spelled(name, getattr(module, name))


@pytest.mark.parametrize(
    "page", [DOCS.parent / "README.md", *sorted(DOCS.glob("*.md"))], ids=lambda p: p.name
)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8")):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(encoding="utf-8"), re.M)
            assert anchor in {re.sub(r"[^\w -]", "", text.lower()).replace(" ", "-") for text in headings}
