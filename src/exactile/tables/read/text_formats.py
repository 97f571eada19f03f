"""Telling a text file's format from its first lines, and from its name where they leave a doubt."""

import importlib
import os
import re
from collections.abc import Sequence
from typing import Any

from exactile.notation.options import option
from exactile.tables.read import foreign
from exactile.tables.read.batches import Reading, Tasks
from exactile.tables.read.text import Text
from exactile.tables.request.errors import InputError

_SUFFIXES = {
    ".tsv": "tsv",
    ".tab": "tsv",
    ".jsonl": "jsonl",
    ".ndjson": "jsonl",
    ".json": "jsonl",
    ".csv": "csv",
}
_GO_OUTPUT = re.compile(rb'\n(?:goos: |=== RUN  |ok  \t|\?   \t|\{(?:"Time": ?"[^"]{1,40}", ?)?"Action":)')


def reader_in(module: str) -> Any:
    """A format's module is imported only when it may be needed: on a small file, imports are the cost."""
    return importlib.import_module(f"exactile.tables.read.{module}")


def read_text(text: Text, kind: str | None, reading: Reading) -> Tasks:
    """`kind` is the format that the user gave, if any."""
    options = reading.options
    tasks: Tasks | None = None
    if options.is_log:
        kind = "logs.by_format" if options.pattern is None else "logs.by_pattern"
    if kind in (None, "jsonl") and _may_be_from_go(text, reading):
        tasks = reader_in("benchmarks.go").read(text, reading)
    if tasks:
        return tasks
    kind = kind or _kind_of(text, reading)
    if kind in ("csv", "tsv"):
        tasks = reader_in("delimited.table").read(text, reading, "\t" if kind == "tsv" else ",")
    elif kind == "jsonl":
        tasks = reader_in("benchmarks.json_reports").read(text, reading)
        tasks = tasks or reader_in("json.records").read(text, reading)
    return tasks or reader_in("logs.logfmt" if kind == "logfmt" else kind).read(text, reading)


def _may_be_from_go(text: Text, reading: Reading) -> bool:
    """Any amount of other output may come before the first benchmark, so that of tests counts too."""
    if reading.options.sets_the_layout or _SUFFIXES.get(_suffixes(text)[-1]) in ("csv", "tsv"):
        return False
    return bool(_GO_OUTPUT.search(b"\n" + text.head[: 1 << 16])) or b" ns/op" in text.head


def _suffixes(text: Text) -> tuple[str, str]:
    """The last two of a name such as a.csv.gz. They are empty where it has fewer."""
    stem, last = os.path.splitext(text.name.lower())
    return os.path.splitext(stem)[1], last


def _kind_of(text: Text, reading: Reading) -> str:
    suffixes, top = _suffixes(text), text.sample(2) or [" "]
    if suffixes[-1] in (".parquet", ".xlsx"):
        raise InputError(
            f"{text.name} is text, whatever its name says", f"read it with {option('input_format', 'csv')}"
        )
    named = next((_SUFFIXES[own] for own in suffixes if own in _SUFFIXES), None)
    if named != "csv" and top[0][0] in "{[" and reader_in("json.records").recognises(text.sample()):
        return "jsonl"
    if reading.options.sets_the_layout:
        return named or "csv"
    return _kind_by_lines(text, top, is_named_as_table=named in ("csv", "tsv")) or named or "csv"


def _starts_with_a_header(lines: Sequence[str]) -> bool:
    """A table's cells may hold what looks like a log, but its header doesn't."""
    if len(lines) < 2 or re.search(r"=|\d:\d\d", lines[0]):
        return False
    return any(0 < lines[0].count(separator) <= lines[1].count(separator) for separator in ",;|\t")


def _kind_by_lines(text: Text, top: Sequence[str], is_named_as_table: bool) -> str | None:
    """Each test starts with a hint that costs nothing."""
    if top[0].startswith("<"):
        foreign.refuse_markup(text.name, text.sample())
    if text.head.startswith(b"#") and reader_in("logs.by_directives").recognises(text):
        return "logs.by_directives"
    if _starts_with_a_header(top):
        return None
    lines = text.sample()
    has_words = any(line.count(" ") > 3 for line in lines)
    if has_words:
        foreign.refuse_server_log(text.name, lines)
    if any("=" in line for line in lines) and reader_in("logs.logfmt").recognises(lines, is_named_as_table):
        return "logfmt"
    if has_words:
        foreign.refuse_program_log(text.name, lines)
    return None
