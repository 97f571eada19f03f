"""Finding the functions that may be percentiles, curves or schedules, from the syntax tree alone."""

import ast
import functools
import os
import re
import warnings
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

from exactile.audit.curve.calling import NAMES_A_CURVE
from exactile.audit.percentile.calling import NAMES_A_PERCENTILE
from exactile.audit.schedule.calling import NAMES_A_SCHEDULE, STEP
from exactile.audit.subjects.outline import words
from exactile.audit.subjects.slicing import definitions_in

LARGEST_FILE = 2 * 2**20
_NOT_THE_PROJECTS = frozenset({"node_modules", "site-packages", "__pycache__", "build", "dist"})
# Code without one of these is no candidate, unless it calls one. A file without any isn't parsed.
_WORTH_READING = re.compile(
    rb"ercentil|uantil|uartil|decile|edian|pct|[pP]\d\d|sort|nterp(?!ret)|iecewise|lerp|bisect|knots|lr\b|lr_|_rate|rate_"
    rb"|chedule|warm|anneal|decay|step\b|epoch\b|\bxs\b|\bxp\b|ordered|share|frac"
)
_ANOTHER_JOB = re.compile(
    r"^_*(test|plot|print|draw|render|format|fmt|parse|load|save|write|read|fetch|check|validate|is|has|set|main)(_|$)"
    r"|filter|loss|(tile|pct)_rank|_of_score|abs|deviation|blur|change|_to_(str|text)"
)
_NAMES_SURELY = re.compile(
    r"percentil|quantil|quartil|median|(^|_)p\d\d+(_|$)|piecewise_linear|^_?interp(1d)?$"
)
_NAMES_A_RATE = re.compile(r"(^|_)lr(_|$)|learning_rate")
_P_KEY = re.compile(r"(^|_)(p\d\d+|median|q[13])(_|$)|percentile")
_P_OR_KNOTS = re.compile(r"(pct|percentile|quantile)s?|knots|xp|xs|points|table")
_P_OR_SORTED = re.compile(r"^[pq]$|pct|percent|quantile|share|frac|sorted|ordered")
_SORTING = frozenset({"sorted", "sort", "argsort", "partition", "nsmallest", "nlargest"})
_LIBRARY = frozenset({"percentile", "quantile", "quantiles", "nanpercentile", "median", "interp"})
# Code that names one of these does more than compute, and is run only if it is named a percentile.
_EFFECTS = frozenset(
    {"open", "input", "exec", "eval", "os", "shutil", "subprocess", "socket", "requests", "httpx", "urllib"}
    | {"Path", "unlink", "rmdir", "write", "write_text", "write_bytes", "execute", "commit", "post", "send"}
    | {"save", "sleep", "backward", "fit", "train", "run"}
)
_MOST_LINES = 60


class Candidate(NamedTuple):
    """A `sure` one is listed even if it can't be audited. Any other is listed only if it answers as one."""

    file: Path
    line: int
    name: str
    sure: bool


def python_files(path: Path, excluded: Callable[[Path], bool]) -> Iterator[Path]:
    """A file itself, or those in a folder, apart from hidden folders, environments and build output."""
    if path.is_file():
        yield path
        return
    for folder, inner, names in os.walk(path):
        here = Path(folder)
        inner[:] = sorted(name for name in inner if _is_source(here / name) and not excluded(here / name))
        files = (here / name for name in sorted(names) if name.endswith(".py"))
        yield from (file for file in files if file.is_file() and not excluded(file))


def _is_source(folder: Path) -> bool:
    if folder.name.startswith(".") or (folder / "pyvenv.cfg").exists() or (folder / "conda-meta").exists():
        return False
    return folder.name not in _NOT_THE_PROJECTS or (folder / "__init__.py").exists()


def candidates_in(file: Path) -> list[Candidate]:
    """Raises `ValueError` for a file that can't be parsed."""
    if file.stat().st_size > LARGEST_FILE:
        raise ValueError(f"it is larger than {LARGEST_FILE >> 20} MiB")
    source = file.read_bytes()
    if not _WORTH_READING.search(source):
        return []
    try:
        with warnings.catch_warnings(action="ignore"):
            functions = dict(_functions(ast.parse(source).body, ""))
    except (SyntaxError, RecursionError, MemoryError) as error:
        raise ValueError(f"{type(error).__name__}: {error}") from None
    # Walking a function's tree costs far more than searching its text.
    lines = source.splitlines()
    texts = {name: b"\n".join(lines[node.lineno - 1 : node.end_lineno]) for name, node in functions.items()}
    facts = functools.cache(lambda name: _Facts.of(functions[name]))
    found = {}
    for name, text in texts.items():
        if _WORTH_READING.search(text) and (own := facts(name)) and (own.is_sure() or own.is_likely()):
            found[name] = own.is_sure()
    # A short function that hands its data to a candidate may be one too, and so on.
    for _ in range(2):
        helpers = {name.rpartition(".")[2] for name in found}
        for name in texts.keys() - found.keys():
            calls_one = any(f"{helper}(".encode() in texts[name] for helper in helpers)
            own = facts(name) if calls_one else None
            if own and own.returns and own.pure and own.lines <= _MOST_LINES // 3 and own.calls & helpers:
                found[name] = False
    return [
        Candidate(file, node.lineno, name, found[name]) for name, node in functions.items() if name in found
    ]


def _functions(body: list[ast.stmt], prefix: str) -> Iterator[tuple[str, ast.FunctionDef]]:
    for node in definitions_in(body):
        decorators = " ".join(map(ast.unparse, node.decorator_list))
        if isinstance(node, ast.FunctionDef) and not re.search(
            r"overload|setter|fixture|abstract", decorators
        ):
            yield prefix + node.name, node
        yield from _functions(node.body, f"{prefix}{node.name}.")


class _Facts:
    """What a function's syntax shows of its job."""

    def __init__(self, node: ast.FunctionDef, lines: int) -> None:
        self.name, self.lines = words(node.name), lines
        self.parameters = [words(a.arg) for a in ast.walk(node.args) if isinstance(a, ast.arg)]
        self.takes_step = any(map(STEP.match, self.parameters))
        self.parts = parts = [part for statement in node.body for part in ast.walk(statement)]
        self.mentions = set(map(_word_of, parts))
        self.calls = {_word_of(part.func) for part in parts if isinstance(part, ast.Call)}
        self.pure = self.mentions.isdisjoint(_EFFECTS)
        self.returns = any(isinstance(part, ast.Return) and part.value for part in parts)

    @classmethod
    def of(cls, node: ast.FunctionDef) -> "_Facts | None":
        """None for a function whose name or length rules it out."""
        name, first = words(node.name), node.body[1 if ast.get_docstring(node) and node.body[1:] else 0]
        lines = (node.end_lineno or 0) - first.lineno
        is_special = name.startswith("__") and name != "__call__"
        too_long = lines > _MOST_LINES and not NAMES_A_PERCENTILE.search(name)
        if is_special or too_long or _ANOTHER_JOB.search(name):
            return None
        return facts if (facts := cls(node, lines)).parameters else None

    def is_sure(self) -> bool:
        sets_a_rate = self.takes_step and self.pure and (self.returns or "param_groups" in self.mentions)
        return bool(
            (self.returns and _NAMES_SURELY.search(self.name))
            or (sets_a_rate and _NAMES_A_RATE.search(self.name))
        )

    def is_likely(self) -> bool:
        return self.returns and self.pure and (self._has_the_words() or self._has_the_arithmetic())

    def _has_the_words(self) -> bool:
        if NAMES_A_PERCENTILE.search(self.name) or NAMES_A_CURVE.search(self.name) or self.calls & _LIBRARY:
            return True
        if self.takes_step and (
            NAMES_A_SCHEDULE.search(self.name) or any("warm" in word for word in self.mentions)
        ):
            return True
        keys = (getattr(part, "value", None) or getattr(part, "arg", None) for part in self.parts)
        return any(isinstance(key, str) and len(key) < 40 and _P_KEY.search(key) for key in keys)

    def _has_the_arithmetic(self) -> bool:
        """Whether it scales a number, and sorts, searches or indexes something with it."""
        if not any(isinstance(part, ast.Div | ast.FloorDiv | ast.Mult) for part in self.parts):
            return False
        if any(call.startswith(("bisect", "searchsorted")) for call in self.calls):
            return True
        sorts = bool(self.calls & _SORTING)
        if len(self.parameters) > 1 and (sorts or any(map(_P_OR_KNOTS.fullmatch, self.parameters))):
            return True
        indexes = any(
            isinstance(part, ast.Subscript) and not isinstance(part.slice, ast.Slice) for part in self.parts
        )
        return indexes and (sorts or ("len" in self.calls and any(map(_P_OR_SORTED.search, self.parameters))))


def _word_of(node: ast.AST) -> str:
    """The name, or the last attribute, that an expression consists of."""
    return getattr(node, "id", None) or getattr(node, "attr", "")
