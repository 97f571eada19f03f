"""A log whose columns are the named groups of a regular expression."""

import re
from collections.abc import Sequence

import numpy as np

from exactile._kernel import Cells
from exactile.notation.options import option
from exactile.tables.read.batches import Batch, ColumnData, Reading, Source, Tasks, done
from exactile.tables.read.decimal_marks import DecimalMarks
from exactile.tables.read.text import RawBatch, Text
from exactile.tables.request.conditions import read_pattern
from exactile.tables.request.errors import InputError


def read(text: Text, reading: Reading) -> Tasks:
    given = option("pattern", reading.options.pattern)
    pattern = read_pattern(reading.options.pattern or "", given)
    if not pattern.groupindex:
        raise InputError(f"{given} has no named group", "write one such as (?P<ms>[0-9.]+)")
    names, source = list(pattern.groupindex), Source(text.name, marks=DecimalMarks(" "))
    reading.require(names, source)
    for raw in text.lines():
        # Not in a task: Ctrl-C interrupts a match only on the main thread, and it holds the GIL anyway.
        yield done(_split(pattern, source, raw, names, reading.wanted(names, source)))


def _split(
    pattern: re.Pattern[str], source: Source, raw: RawBatch, names: list[str], wanted: Sequence[bool]
) -> Batch:
    raw.check_encoding(source.name)
    lines = raw.data[: raw.size].decode().replace("\r\n", "\n").split("\n")
    matches = {
        offset: pattern.search(line) for offset, line in enumerate(lines) if line and not line.isspace()
    }
    # A pattern that ends with |$ matches nothing, at the end of each line that it is not meant for.
    good = {offset: match for offset, match in matches.items() if match and (match.lastindex or match[0])}
    columns: dict[str, ColumnData] = {
        name: Cells.of_texts([match[name] or "" for match in good.values()])
        for name, is_wanted in zip(names, wanted, strict=True)
        if is_wanted
    }
    batch = Batch(source, names, columns, len(good), raw.first_line, np.array(list(good), np.int64))
    if len(good) < len(matches):
        bad = [offset for offset, match in matches.items() if not match]
        others = [offset for offset, match in matches.items() if match and offset not in good]
        batch.bad_count = len(bad)
        batch.other_messages = len(others), raw.quote(source, others[0]) if others else ""
        if bad:
            batch.fault = InputError(
                f"{raw.quote(source, bad[0])} does not match the {option('pattern')}",
                "correct that, or end it with |$ to pass over lines of other kinds",
            )
    return batch
