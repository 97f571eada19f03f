"""The first lines of a text file as rows, with what each cell looks like."""

import contextlib
import csv
import itertools
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from exactile._kernel import Cells
from exactile.tables.read.cells import State, parse_durations, parse_numbers, parse_times, unit_of_symbol

SAMPLE_LINES = 100
NO_SEPARATOR = "\n"
EMPTY, MISSING, NUMBER, TIME, TEXT = " ?#@a"  # TIME also stands for a value with a unit
_DURATION, _SYMBOL = "s$"


class Row(NamedTuple):
    start: int  # its first line, from 0
    end: int
    cells: list[str]
    looks: str  # a letter for each cell: EMPTY, MISSING, NUMBER, TIME or TEXT

    @property
    def filled(self) -> int:
        return len(self.looks) - self.looks.count(EMPTY)

    @property
    def is_one_value(self) -> bool:
        return self.looks in (NUMBER, TIME)


def records_of(lines: Sequence[str], separator: str) -> list[tuple[int, list[str]]]:
    """Each record's cells, and the line after it."""
    reader = csv.reader(lines, delimiter=separator.replace(NO_SEPARATOR, "\x1f"), skipinitialspace=True)
    records = []
    # A cell too long for the csv module only cuts this sample short.
    with contextlib.suppress(csv.Error):
        for cells in reader:
            records.append((reader.line_num, [cell.strip() for cell in cells]))
    return records


def _looks(texts: Sequence[str], missing: Sequence[str]) -> str:
    cells = Cells.of_texts(texts)
    numbers, symbols = cells.split_symbols()
    is_bad = [
        np.logical_and(*(parse(own, mark, missing).mask(State.BAD) for mark in ".,"))
        for parse, own in ((parse_numbers, cells), (parse_durations, cells), (parse_numbers, numbers))
    ]
    units = {symbol: bool(symbol and unit_of_symbol(symbol)) for symbol in set(symbols.texts())}
    fits = {
        EMPTY: np.array([not text for text in texts], bool),
        MISSING: parse_numbers(cells, ".", missing).mask(State.MISSING),
        NUMBER: ~is_bad[0],
        TIME: ~parse_times(cells, missing).mask(State.BAD),
        _DURATION: ~is_bad[1],
        _SYMBOL: ~is_bad[2] & np.array([units[symbol] for symbol in symbols.texts()], bool),
    }
    return np.select(list(fits.values()), list(map(ord, fits)), ord(TEXT)).astype(np.uint8).tobytes().decode()


def sample_rows(lines: Sequence[str], separator: str, missing: Sequence[str]) -> list[Row]:
    return rows_of(records_of(lines, separator), missing)


def rows_of(records: Sequence[tuple[int, list[str]]], missing: Sequence[str]) -> list[Row]:
    looks = _looks([cell for _, cells in records for cell in cells], missing)
    rows, start, at = [], 0, 0
    for end, cells in records:
        rows.append(Row(start, end, cells, looks[at : at + len(cells)]))
        start, at = end, at + len(cells)
    return _with_units_settled(rows) if _DURATION in looks or _SYMBOL in looks else rows


def _with_units_settled(rows: Sequence[Row]) -> list[Row]:
    """5m or 50% is a value in a column of its like, and otherwise a name, as above a column of numbers."""
    lower = [row.looks for row in rows[len(rows) // 2 :] if row.filled] or [row.looks for row in rows]
    columns = ["".join(column) for column in itertools.zip_longest(*lower, fillvalue=EMPTY)]

    def settled(position: int, look: str) -> str:
        if look not in (_DURATION, _SYMBOL):
            return look
        column = columns[position] if position < len(columns) else ""
        return TIME if column.count(look) > max(column.count(TEXT), column.count(NUMBER)) else TEXT

    return [row._replace(looks="".join(itertools.starmap(settled, enumerate(row.looks)))) for row in rows]
