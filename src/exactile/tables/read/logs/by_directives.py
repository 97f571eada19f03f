"""Logs that name their fields in a line of their own: W3C's (IIS, CloudFront) with #Fields:, and Zeek's."""

import functools
import re
from collections.abc import Iterator

from exactile import _kernel
from exactile._kernel import Cells
from exactile.notation.text import quoted
from exactile.tables.read.batches import Batch, Reading, Source, Tasks
from exactile.tables.read.decimal_marks import DecimalMarks
from exactile.tables.read.logs.layout import Derived, Field, LogLayout, Shape, layout_of
from exactile.tables.read.logs.splitting import LogSplitter
from exactile.tables.read.text import RawBatch, Text
from exactile.tables.request.errors import InputError
from exactile.tables.request.limits import MAX_COLUMNS
from exactile.tables.request.names import find_name

_START = re.compile(rb"(?:#[^\n]*+\n|\r?\n)*?#(?:Fields:|fields\t)[^,;\n]*+(?:\n|\Z)")
# Directives that follow each other, from the line break before them. Files that were joined may have a BOM.
_DIRECTIVES = re.compile(rb"(?:\n(?:\xef\xbb\xbf)?#[^\n]*+)++")
_ALIASES = {"path": "cs-uri-stem", "status": "sc-status", "method": "cs-method", "timestamp": "time"}
_SECONDS = ("time-to-first-byte", "origin-fbl", "origin-lbl")


def recognises(text: Text) -> bool:
    return _START.match(text.head, 0, 1 << 16) is not None


def read(text: Text, reading: Reading) -> Tasks:
    """The fields may change on the way, as when a server restarts with other settings."""
    source = Source(
        text.name, marks=DecimalMarks(" "), dash_is_missing=True, utc_columns=["time", "timestamp"]
    )
    text.comment, directives = "", dict[str, str]()
    splitter = None
    for raw in text.lines():
        for records, found in _between_directives(raw):
            if "fields" in found and found["fields"] != directives.get("fields"):
                splitter = None
            directives |= found
            if splitter is None and (first := records.data[: records.size].lstrip().partition(b"\n")[0]):
                splitter = LogSplitter(
                    _layout(directives, first, source, reading), source, reading, "#Fields line"
                )
            if splitter:
                blanks = [directives.get("unset_field", "-"), directives.get("empty_field", "-")]
                yield functools.partial(_split, splitter, records, blanks)
    if splitter is None:
        splitter = LogSplitter(_layout(directives, b"", source, reading), source, reading, "#Fields line")
        yield functools.partial(splitter.split, RawBatch(b"", 0, 1))


def _between_directives(raw: RawBatch) -> Iterator[tuple[RawBatch, dict[str, str]]]:
    """The records between blocks of directives, each with the directives just above them."""
    if b"#" not in raw.data:
        yield raw, {}
        return
    data, start, line, found = b"\n" + raw.data[: raw.size], 0, raw.first_line - 1, dict[str, str]()
    for block in _DIRECTIVES.finditer(data):
        yield RawBatch(data[start : block.start()], block.start() - start, line), found
        pairs = re.findall(r"#([\w-]+):?[ \t]*([^\r\n]*)", block[0].decode(errors="replace"))
        found = {name.lower(): value for name, value in pairs}
        start, line = block.end(), line + _kernel.count_lines(data[start : block.end()], block.end() - start)
    yield RawBatch(data[start:], len(data) - start, line), found


def _layout(directives: dict[str, str], first: bytes, source: Source, reading: Reading) -> LogLayout:
    """`first` is the first record."""
    names, separator = directives["fields"].split() or ["value"], "\t" if b"\t" in first else " "
    if len(names) > MAX_COLUMNS:
        reading.require(names, source)
    units = {name: "B" for name in names if name.endswith(("-bytes", "_bytes", "_body_len"))}
    units |= dict.fromkeys(_SECONDS, "s")
    types = dict(zip(names, directives.get("types", "").split(), strict=False))
    units |= {name: "s" for name, kind in types.items() if kind == "interval"}
    # A list such as 80,81 would pass for a number with a decimal comma.
    source.text_columns = [name for name, kind in types.items() if kind.endswith("]")]
    for given in reading.selection.columns:
        if name := find_name(given, source.text_columns):
            raise InputError(f"{source.name}: column {quoted(name)} is a {types[name]}, not one number a row")
    # The standard has seconds, but many follow IIS and write milliseconds, so only the writer tells.
    if "Microsoft" in directives.get("software", "") or "sc-win32-status" in names:
        units["time-taken"] = "ms"
    elif any(name.startswith("x-edge") for name in names):
        units["time-taken"] = "s"
    parts = [part for name in names for part in (Field(name, Shape.CELL, units.get(name)), separator)]
    layout = layout_of(parts[:-1])
    layout.aliases = _ALIASES
    if {"date", "time"} <= set(layout.names):
        layout.derived["time"] = Derived(["date", "time"], Cells.followed_by)
    return layout


def _split(splitter: LogSplitter, raw: RawBatch, blanks: list[str]) -> Batch:
    batch = splitter.split(raw)
    batch.blank(blanks)
    return batch
