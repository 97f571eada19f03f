"""Telling a table's header from the titles above it and the data below."""

import itertools
import re
from collections import Counter
from collections.abc import Sequence

from exactile.notation.options import option
from exactile.notation.text import quoted
from exactile.tables.read.delimited.sample import EMPTY, NUMBER, TEXT, TIME, Row
from exactile.tables.request.errors import InputError
from exactile.tables.request.names import folded

_MOST_ROWS_ABOVE = 30
_MOST_DETAILS = 10  # lines such as "Rows,4" that may stand right above a header


def find_header(name: str, first_line: int, rows: Sequence[Row], named: Sequence[str]) -> Row | None:
    """The row that names the columns, if any. `rows` include the blank ones; `named` were asked for."""
    filled = [row for row in rows if row.filled]
    if header := _row_naming(named, filled):
        return header
    body = _Body(filled)
    rest = [row for row in rows[_end_of_details(rows, body) :] if row.filled]
    start = _start_of_data(rest, body)
    above, data = [row for row in rest[:start] if TEXT in row.looks], rest[start:]
    if not above:
        return _header_among_data(name, first_line, rest, body)
    # Titles are much narrower than the table. The row below them may be a header with numbers for names.
    are_titles = bool(data) and data[0].filled > max(row.filled for row in above) + 1
    if are_titles and (body.has_text_for_a_value(data[0]) or _names_years(data)):
        above.append(data[0])
    candidates = [row for row in above if not row.cells[0].startswith("#")] or above[-1:]
    widest = min(body.width, max(row.filled for row in candidates))
    return next(row for row in candidates if row.filled >= widest or _is_indexed(row))


def second_header_row(header: Row, rows: Sequence[Row]) -> Row | None:
    """The row below the header, if it may name the columns that one title spans, as years or units do."""
    below = [row for row in rows if row.start > header.start]
    if len(below) < 2:
        return None
    first, *others = below
    titles = [title for title, cell in zip(header.cells[1:], first.cells[1:], strict=False) if cell]
    has_spanning_title = "" in titles or len(set(titles)) < len(titles)
    lacks_its_label = first.looks[0] == EMPTY and all(row.looks[0] != EMPTY for row in others)
    return first if has_spanning_title and (lacks_its_label or _names_years(below)) else None


class _Body:
    """The usual width of a table's rows, and which columns hold values, judged away from its top."""

    def __init__(self, rows: Sequence[Row]):
        self.width = Counter(row.filled for row in rows[len(rows) // 2 :]).most_common(1)[0][0]
        votes: Counter[int] = Counter()
        for row in rows[len(rows) // 3 :]:
            votes.update({i: {TEXT: -1, NUMBER: 2, TIME: 2}.get(look, 0) for i, look in enumerate(row.looks)})
        self._values = [position for position, vote in votes.items() if vote > 0]
        self._data = [row for row in rows if self.is_data(row)]

    def _value_looks(self, row: Row) -> list[str]:
        return [row.looks[i] for i in self._values if i < len(row.looks)]

    def is_data(self, row: Row) -> bool:
        return not {NUMBER, TIME}.isdisjoint(self._value_looks(row))

    def has_text_for_a_value(self, row: Row) -> bool:
        return TEXT in self._value_looks(row)

    def is_heading(self, row: Row) -> bool:
        return row.filled >= self.width and not self.is_data(row) and TEXT in row.looks

    def repeats_a_label(self, row: Row) -> bool:
        """Whether some text of this row is also in a later row of data, in the same column."""
        labels = [(i, cell) for i, cell in enumerate(row.cells) if row.looks[i] == TEXT]
        later = (other for other in self._data if other.start > row.start)
        return any(other.cells[i : i + 1] == [cell] for other in later for i, cell in labels)


def _row_naming(named: Sequence[str], rows: Sequence[Row]) -> Row | None:
    """The row that has all these names, unless it could as well be data that happens to spell them."""
    wanted = set(map(folded, named))
    top = rows[:_MOST_ROWS_ABOVE] if wanted else []
    found = [row for row in top if TEXT in row.looks and wanted <= set(map(folded, row.cells))]
    if not found or (row := found[0]).filled < rows[len(rows) // 2].filled - 1:
        return None
    above = rows[: rows.index(row)]
    if above and (len(found) > 1 or (NUMBER in row.looks and max(own.filled for own in above) >= row.filled)):
        return None
    return row


def _start_of_data(rows: Sequence[Row], body: _Body) -> int:
    """The index of the first row with values, other than a detail such as "Rows,4" above the header."""
    for index, row in enumerate(rows):
        if not body.is_data(row):
            continue
        is_narrow = row.filled < min(body.width, 3)
        has_heading_above = any(map(body.is_heading, rows[:index]))
        has_heading_below = any(map(body.is_heading, rows[index + 1 : index + _MOST_DETAILS]))
        if not is_narrow or has_heading_above or not has_heading_below:
            return index
    return len(rows)


def _end_of_details(rows: Sequence[Row], body: _Body) -> int:
    """The index past the blocks of export details, each of which ends in a blank line before a heading."""
    start = 0
    for index, (row, below) in enumerate(itertools.pairwise(rows)):
        if row.filled or not body.is_heading(below):
            continue
        if _is_a_table([row for row in rows[start:index] if row.filled], body) or body.repeats_a_label(below):
            break
        start = index + 1
    return start


def _is_a_table(block: Sequence[Row], body: _Body) -> bool:
    """Whether a block of rows is data. Export details have numbers too, but each only beside its label."""
    data = [row for row in block if body.is_data(row)]
    if any(row.filled > 2 for row in data) or (body.width == 1 and len(data) > 1):
        return True
    return bool(data) and data == block[1:] and body.is_heading(block[0]) and block[0].cells[0][-1:] != ":"


def _is_indexed(row: Row) -> bool:
    """Whether only the first name is empty, as pandas leaves that of its index."""
    return row.looks[0] == EMPTY and EMPTY not in row.looks[1:]


def _names_years(rows: Sequence[Row]) -> bool:
    """Whether the first row's numbers are three or more years in a row, and the next row's are not."""

    def are_years(row: Row) -> bool:
        cells = [cell for cell, look in zip(row.cells, row.looks, strict=True) if look == NUMBER]
        years = [int(cell) for cell in cells if re.fullmatch(r"(19|20)\d\d", cell)]
        return len(years) == len(cells) > 2 and {b - a for a, b in itertools.pairwise(years)} in ({1}, {-1})

    return are_years(rows[0]) and not any(map(are_years, rows[1:2]))


def _header_among_data(name: str, first_line: int, rows: Sequence[Row], body: _Body) -> Row | None:
    """A first row that has numbers, if it is a header with names such as years, and None if it is data."""
    first = rows[0]
    if body.has_text_for_a_value(first) or (_is_indexed(first) and first.cells[1:2] == ["0"]):
        return first
    if TEXT not in first.looks or len(rows) == 1 or body.repeats_a_label(first):
        return None
    if _names_years(rows):
        return first
    line = first_line + first.start
    raise InputError(
        f"{name}, line {line}: {quoted(', '.join(first.cells))} could be a header or a row of data",
        f"pass {option('header_line', line)}, or {option('header_line', 0)} for no header",
    )
