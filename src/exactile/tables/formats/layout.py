"""Finding a table in the first lines of a text file: its separator, its header and its first row."""

import contextlib
import csv
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from exactile._kernel import Cells
from exactile.tables.batches import Reading
from exactile.tables.marks import State, parse_numbers, parse_times
from exactile.tables.names import counted, folded, quoted

NO_SEPARATOR = "\n"
_CANDIDATES = "\t;|,"  # a tie goes to the earlier: decimal commas can pass for separators, never the reverse
_MOST_ROWS_ABOVE = 30  # the header
_SEP_LINE = re.compile(r'"?sep=(.)"?[,;\t]*\s*', re.IGNORECASE | re.ASCII)
_ACCESS_LOG = re.compile(r'\S+ \S+ \S+ \[\d\d/\w{3}/\d{4}:[^]]*\] "')

# What a cell looks like.
_EMPTY, _MISSING, _NUMBER, _TIME, _TEXT = " ?#@a"


@dataclass
class Layout:
    separator: str
    header: list[str] | None
    width: int
    skipped: int  # lines above the first row


class _Row(NamedTuple):
    start: int  # its first line, from 0
    end: int
    cells: list[str]
    looks: str

    @property
    def filled(self) -> int:
        return len(self.looks) - self.looks.count(_EMPTY)


def find_layout(name: str, lines: Sequence[str], reading: Reading, usual: str, known: bool = False) -> Layout:
    """`usual` is the separator that the file's name suggests; if it is `known`, no other is tried."""
    options, lines = reading.options, list(lines)
    separator = options.separator_mark or (usual if known else None)
    if (declared := _SEP_LINE.fullmatch(lines[0])) and declared[1].isascii() and declared[1] not in '"\r':
        separator, lines[0] = separator or declared[1], "\n"
    if separator is None and _ACCESS_LOG.match(lines[0]):
        raise ValueError(
            f"{name} looks like an access log; read it with --log-format combined, or with --log-format "
            "and the text of nginx's log_format"
        )
    top = max((options.header_line or 0) - 1, 0)
    lines[:top] = ["\n"] * min(top, len(lines))
    separator = separator or _find_separator(name, lines, reading, usual)
    rows = _rows(lines, separator, options.missing_words)
    filled = [row for row in rows if row.filled]
    if not filled:
        if top:
            raise ValueError(f"{name} has nothing at --header-line {options.header_line}")
        return Layout(separator, None, 1, 0)

    if options.header_line is None:
        header = _find_header(name, rows, reading)
    else:
        header = filled[0] if options.header_line else None
    if header is None:
        return Layout(separator, None, len("".join(filled[0].looks).rstrip(_EMPTY)), 1 if declared else 0)
    if above := [row for row in filled if row.start < header.start]:
        reading.notify(
            f"{name}: the header is line {header.start + 1}, below {counted(len(above), 'line')} of other "
            f"text starting {quoted(' '.join(above[0].cells).strip(), 40)}; --header-line chooses another"
        )
    return Layout(separator, header.cells, len(header.cells), header.end)


def _split(lines: Sequence[str], separator: str) -> list[tuple[int, list[str]]]:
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
    point, comma = (parse_numbers(cells, mark, missing) for mark in ".,")
    is_number = ~(point.mask(State.BAD) & comma.mask(State.BAD))
    is_time = ~parse_times(cells, missing).mask(State.BAD)
    each = zip(texts, point.mask(State.MISSING).tolist(), is_number.tolist(), is_time.tolist(), strict=True)
    return "".join(
        _EMPTY if not text else _MISSING if absent else _NUMBER if number else _TIME if time else _TEXT
        for text, absent, number, time in each
    )


def _rows(lines: Sequence[str], separator: str, missing: Sequence[str]) -> list[_Row]:
    records = _split(lines, separator)
    looks = _looks([cell for _, cells in records for cell in cells], missing)
    rows, start, at = [], 0, 0
    for end, cells in records:
        rows.append(_Row(start, end, cells, looks[at : at + len(cells)]))
        start, at = end, at + len(cells)
    return rows


def _find_separator(name: str, lines: Sequence[str], reading: Reading, usual: str) -> str:
    def agreement(separator: str) -> tuple[int, int]:
        """How many rows have the commonest width above 1, and how many have any."""
        widths = Counter(len(cells) for _, cells in _split(lines, separator) if len(cells) > 1)
        return max(widths.values(), default=0), widths.total()

    scores = {separator: agreement(separator) for separator in _CANDIDATES}
    best = max(scores, key=scores.__getitem__)
    whole = [row for row in _rows(lines, NO_SEPARATOR, reading.options.missing_words) if row.filled]
    first_value = next((i for i, row in enumerate(whole) if row.looks in (_NUMBER, _TIME)), None)
    if first_value is None:
        return best if scores[best][0] else NO_SEPARATOR
    # Some line is one number. It is a ragged row if the line above the first such has several cells.
    above = lines[whole[first_value - 1].start : whole[first_value - 1].end] if first_value else []
    if any(len(cells) > 1 and any(cells[1:]) for _, cells in _split(above, best)) and scores[best][0] > 1:
        return best
    if best != "," and 2 * scores[best][0] > len(whole):
        return best
    texts = sum(row.looks == _TEXT for row in whole)
    if scores[best][0] and (
        (not above and 2 * texts > len(whole)) or (texts and scores[best][0] == len(whole))
    ):
        return best
    if not above and scores[","][0] == len(whole) > 1 and reading.options.decimal is None:
        reading.notify(f"{name} is read as one column of numbers; for several, pass --separator ,")
    return usual if usual != "," and not scores[","][0] else NO_SEPARATOR


def _find_header(name: str, rows: Sequence[_Row], reading: Reading) -> _Row | None:
    filled = [row for row in rows if row.filled]
    if wanted := {folded(name) for name in reading.named}:
        named = [
            row
            for row in filled[:_MOST_ROWS_ABOVE]
            if _TEXT in row.looks and wanted <= set(map(folded, row.cells))
        ]
        if (
            named
            and named[0].filled >= filled[len(filled) // 2].filled - 1
            and (len(named) == 1 or named[0] is filled[0])
        ):
            return named[0]
    values = _value_columns(filled)
    widest = Counter(row.filled for row in filled[len(filled) // 2 :]).most_common(1)[0][0]

    def is_data(row: _Row) -> bool:
        looks = [row.looks[i] for i in values if i < len(row.looks)]
        return _NUMBER in looks or _TIME in looks

    def is_heading(row: _Row) -> bool:
        return row.filled >= widest and not is_data(row) and _TEXT in row.looks

    # Export details may hold numbers, but a blank line and a heading follow them, and none is above.
    start = 0
    for index, row in enumerate(rows[:-1]):
        if not row.filled and is_heading(rows[index + 1]):
            block = [row for row in rows[start:index] if row.filled]
            if any(is_data(row) and row.filled > 2 for row in block):
                break
            if (
                len(block) > 1
                and is_heading(block[0])
                and all(map(is_data, block[1:]))
                and not _is_label(block[0])
            ):
                break
            start = index + 1
    rest = [row for row in rows[start:] if row.filled]

    def starts_the_data(index: int, row: _Row) -> bool:
        is_detail = row.filled < min(widest, 3) and not any(map(is_heading, rest[:index]))
        return is_data(row) and not (is_detail and any(map(is_heading, rest[index + 1 : index + 10])))

    count = next((i for i, row in enumerate(rest) if starts_the_data(i, row)), len(rest))
    candidates = [row for row in rest[:count] if _TEXT in row.looks]
    if candidates and count < len(rest) and rest[count].filled > max(row.filled for row in candidates) + 1:
        # Only titles so far: the next row may be a header with some numbers for names.
        candidates += [row for row in [rest[count]] if _has_text_over(row, values)]
    if candidates:
        candidates = [row for row in candidates if not row.cells[0].startswith("#")] or candidates[-1:]
        enough = min(widest, max(row.filled for row in candidates))
        return next(row for row in candidates if row.filled >= enough or _is_indexed(row))
    return _header_among_data(name, rest, values)


def _value_columns(rows: Sequence[_Row]) -> list[int]:
    """The positions that hold mostly numbers or times, judged away from the top."""
    votes: Counter[int] = Counter()
    for row in rows[len(rows) // 3 :]:
        votes.update({i: -1 if look == _TEXT else 2 for i, look in enumerate(row.looks) if look in "#@a"})
    return [position for position, vote in votes.items() if vote > 0]


def _is_label(row: _Row) -> bool:
    return row.cells[0].endswith(":")


def _is_indexed(row: _Row) -> bool:
    """pandas leaves the header of its index empty."""
    return row.looks[0] == _EMPTY and _EMPTY not in row.looks[1:]


def _has_text_over(row: _Row, values: Sequence[int]) -> bool:
    return any(row.looks[i : i + 1] == _TEXT for i in values)


def _header_among_data(name: str, rows: Sequence[_Row], values: Sequence[int]) -> _Row | None:
    """The first row has a number where the data has: it is data, or some names are numbers, such as years."""
    first, later = rows[0], rows[1:]
    if _has_text_over(first, values) or (_is_indexed(first) and first.cells[1:2] == ["0"]):
        return first
    labels = [(i, cell) for i, cell in enumerate(first.cells) if first.looks[i] == _TEXT]
    repeated = any(row.cells[i : i + 1] == [cell] for row in later for i, cell in labels)
    if not labels or repeated or not later:
        return None
    raise ValueError(
        f"{name}, line {first.start + 1}: {quoted(', '.join(first.cells))} could be a header or a row of "
        f"data; pass --header-line {first.start + 1}, or --header-line 0 for no header"
    )
