"""A project's settings in `pyproject.toml`: the findings that it accepts, and the paths to leave out.

[tool.exactile.audit]
exclude = ["vendor"]

[tool.exactile.audit.accepted]
"src/stats.py:percentile" = ["float-rank"]
"""

import fnmatch
import json
import os
import tomllib
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from exactile.audit.findings import CAUSES
from exactile.notation.text import quoted

ACCEPTED_TABLE = "[tool.exactile.audit.accepted]"


@dataclass(frozen=True)
class Project:
    """Paths are relative to `root`, the folder of `pyproject.toml`. Lines move, so no finding names one."""

    root: Path
    accepted: dict[str, list[str]] = field(default_factory=dict)
    exclude: list[str] = field(default_factory=list)

    def key(self, file: Path, function: str) -> str:
        return f"{self._relative(file)}:{function}"

    def excludes(self, path: Path) -> bool:
        return any(fnmatch.fnmatchcase(self._relative(path), pattern.strip("/")) for pattern in self.exclude)

    def _relative(self, path: Path) -> str:
        return Path(os.path.relpath(path, self.root)).as_posix()


def settings_for(path: Path) -> Project:
    """Those of the nearest `pyproject.toml` that has any, at or above `path`."""
    path = Path(os.path.abspath(path))
    files = [file for folder in (path, *path.parents) if (file := folder / "pyproject.toml").is_file()]
    for file in files:
        try:
            document = tomllib.loads(file.read_text(encoding="utf-8-sig"))
        except ValueError as error:
            raise ValueError(f"{file} is not TOML: {error}") from None
        for name in ("tool", "exactile", "audit"):
            document = document.get(name, {}) if isinstance(document, dict) else {}
        if document:
            return _checked(file, document)
    here = Path.cwd() if path.is_relative_to(Path.cwd()) else path if path.is_dir() else path.parent
    return Project(files[0].parent if files else here)


def accepting_line(key: str, causes: list[str]) -> str:
    """A line for the table of accepted findings. A JSON string is also a TOML one."""
    return f"{json.dumps(key, ensure_ascii=False)} = {json.dumps(causes)}"


def _checked(file: Path, table: Any) -> Project:
    def texts(value: Any) -> bool:
        return isinstance(value, list) and all(isinstance(item, str) for item in value)

    if not isinstance(table, dict) or table.keys() - {"accepted", "exclude"}:
        unknown = ", ".join(table.keys() - {"accepted", "exclude"}) if isinstance(table, dict) else "a value"
        raise ValueError(f"{file}: [tool.exactile.audit] takes accepted and exclude, not {unknown}")
    accepted, exclude = table.get("accepted", {}), table.get("exclude", [])
    if not texts(exclude):
        raise ValueError(f'{file}: exclude must be a list of paths, such as ["vendor", "*/migrations"]')
    if not isinstance(accepted, dict) or not all(":" in key and texts(own) for key, own in accepted.items()):
        example = accepting_line("stats.py:percentile", ["float-rank"])
        raise ValueError(f"{file}: accepted must be the table {ACCEPTED_TABLE}, with lines such as {example}")
    for key, causes in accepted.items():
        for cause in set(causes) - {*CAUSES, "not-audited"}:
            raise ValueError(
                f"{file}: {key} accepts {quoted(cause)}, which is not one of {', '.join(CAUSES)}"
            )
    return Project(file.parent, {key.removeprefix("./"): own for key, own in accepted.items()}, exclude)
