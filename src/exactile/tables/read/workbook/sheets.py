"""A sheet of a workbook. Its numbers stay numbers, and its header is found as a CSV file's is."""

import itertools
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from exactile._kernel import Cells
from exactile.notation.numbers import float_text
from exactile.notation.options import option
from exactile.notation.text import counted, quoted
from exactile.tables.read import totals
from exactile.tables.read.batches import Batch, ColumnData, ColumnValues, Reading, Source, Tasks, done
from exactile.tables.read.cells import State, parse_numbers
from exactile.tables.read.decimal_marks import DecimalMarks
from exactile.tables.read.delimited.layout import header_index, layout_of
from exactile.tables.read.delimited.sample import SAMPLE_LINES, rows_of
from exactile.tables.read.workbook.opening import open_sheet
from exactile.tables.read.workbook.prepared import Merge, Shown
from exactile.tables.request.errors import InputError
from exactile.tables.request.names import find_name

_EXACT_IN_FLOAT64 = 2**53
_MOST_HEADER_ROWS = 5


def read(name: str, content: bytes, reading: Reading) -> Tasks:
    options, sheet = reading.options, open_sheet(name, content, reading)
    mark, top, comment = (
        options.decimal or ".",
        options.skip_lines + header_index(reading),
        options.comment_start,
    )
    kept = {
        number: row
        for number, row in sheet.rows.items()
        if number > top and not (comment and str(row[0]).startswith(comment))
    }
    if not kept:
        reading.notify(f"{name} is empty")
        return
    first = next(iter(kept))
    if options.header_line is None:
        _join_header_rows(kept, sheet.merges)
    sample = {
        number: _texts(kept[number], mark) for number in range(first, first + SAMPLE_LINES) if number in kept
    }
    records = [(number - first + 1, sample.get(number, [])) for number in range(first, max(sample) + 1)]
    layout = layout_of(name, first, rows_of(records, options.missing_words), ",", reading)
    layout.width = len(kept[first]) if layout.header else layout.width
    kept = {number: row for number, row in kept.items() if number >= first + layout.skipped}
    source = Source(name, "row", DecimalMarks(has_own_numbers=options.decimal is None))
    names = layout.name_columns(source, reading)
    second_title = _second_title(kept, sheet.rows)
    _fill_merged_keys(kept, sheet.merges, names, reading)
    rows = list(kept.values())
    source.marks.read_top = lambda: {
        own: Cells.of_texts(_texts([row[position] for row in rows[:SAMPLE_LINES]], mark))
        for position, own in enumerate(names)
    }

    def batch_of(wanted: Iterable[bool]) -> Batch:
        columns = {
            own: _column(own, [row[position] for row in rows], source, mark)
            for position, own in itertools.compress(enumerate(names), wanted)
        }
        return Batch(source, names, columns, len(rows), 0, np.array(list(kept), np.int64))

    batch = batch_of(reading.wanted(names, source))
    if bad := [index for index, row in enumerate(rows) if any(cell != "" for cell in row[len(names) :])]:
        batch.fault = InputError(
            f"{batch.place(bad[0])} has more cells than the first row",
            f"give the header's with {option('header_line')}",
        )
    if second_title is not None:
        title = rows[second_title][0]
        starts_others = sum(str(row[0]).startswith(title) for row in rows) > 1
        batch.fault = InputError(
            f"{batch.place(second_title)}: {quoted(title)} looks like the title of a second table",
            "delete it to pool the two" if starts_others else f"pool the two with {option('comment', title)}",
        )
        bad = sorted({*bad, *range(second_title, len(rows))})
    if bad:
        batch.take(np.delete(np.arange(batch.size), bad))
        batch.bad_count = len(bad)
    may_have_labels = (
        position < totals.KEY_COLUMNS
        or any(isinstance(row[position], str) and row[position] for row in rows[-totals.LAST_ROWS :])
        for position in range(min(len(names), totals.LABEL_COLUMNS))
    )
    if totals.labelled_rows(batch_of(may_have_labels), reading, is_last=True):
        totals.settle_totals(batch, totals.find_totals([(batch_of(itertools.repeat(True)), True)], reading))
    yield done(batch)


def _second_title(rows: dict[int, list[Any]], whole_sheet: dict[int, list[Any]]) -> int | None:
    """The index of a lone label that stands below blank rows, and above more numbers."""
    cells = list(rows.values())

    def is_title(row: list[Any]) -> bool:
        return isinstance(row[0], str) and row[0] != "" and row.count("") == len(row) - 1 > 0

    gaps = [index for index, number in enumerate(rows) if index and number - 1 not in whole_sheet]
    titles = [index for index in gaps if is_title(cells[index])]
    # One table may be spaced out, or be in sections that each have a title.
    if not titles or 2 * len(titles) < len(gaps) or is_title(cells[0]):
        return None
    is_key = sum(row[0] == cells[titles[0]][0] for row in cells) > 1
    has_numbers = any(type(cell) in (int, float, Shown) for row in cells[titles[0] :] for cell in row)
    return titles[0] if has_numbers and not is_key else None


def _join_header_rows(rows: dict[int, list[Any]], merges: Sequence[Merge]) -> None:
    """Make one row of a header whose merged cells show it to have several, with names such as "Wait 2024"."""
    # Such a header has a title that spans columns, beside one that spans all its rows.
    spanning = {top for (top, first), (_, last) in merges if last > first}
    tall = (
        (top, bottom)
        for (top, _), (bottom, _) in merges
        if top in spanning and 0 < bottom - top < _MOST_HEADER_ROWS
    )
    top, bottom = min(tall, default=(0, 0))
    above = [row for number, row in itertools.islice(rows.items(), SAMPLE_LINES) if number <= top]
    if top not in rows or any(type(cell) in (int, float, Shown) for row in above[:-1] for cell in row):
        return
    header = {number: rows[number] for number in range(top, bottom + 1) if number in rows}
    for (number, first), (_, last) in merges:
        if first < len(row := header.get(number, [])):
            row[first : last + 1] = [row[first]] * len(row[first : last + 1])
    titles = [" ".join(filter(None, _texts(column, "."))) for column in zip(*header.values(), strict=True)]
    if any(titles) and not any(type(cell) is Shown for cell in rows[top]):
        rows.update((number, [""] * len(titles)) for number in header)
        rows[max(header)] = titles


def _fill_merged_keys(
    rows: dict[int, list[Any]], merges: Sequence[Merge], names: Sequence[str], reading: Reading
) -> None:
    """A merged cell is the key of every row that it spans. As a value it counts once."""
    selection, numbers = reading.selection, list(rows)
    keys = {find_name(given, names) for given in (*selection.keys, *(own.name for own in selection.where))}
    keys -= {find_name(given, names) for given in selection.columns}
    filled_to = [0] * len(names)  # Overlapping merges, which no sheet has, must not take quadratic time.
    for (top, first), (bottom, last) in sorted(merges):
        if top not in rows or first >= len(names):
            continue
        cell = rows[top][first]
        for position in range(first, min(last + 1, len(names))):
            if names[position] in keys or (isinstance(cell, str) and position == first):
                start, stop = bisect_left(numbers, top), bisect_right(numbers, bottom)
                for number in numbers[max(start, filled_to[position]) : stop]:
                    rows[number][position] = cell
                filled_to[position] = max(filled_to[position], stop)


def _column(name: str, cells: list[Any], source: Source, mark: str) -> ColumnData:
    """Numbers if every cell is one in the same unit, and otherwise text, in which the odd cells can be named.

    Cells on a clock, such as 01:30, stay text, which reads as a duration where one is wanted.
    """
    filled = [cell for cell in cells if cell != ""]
    kinds, unit = set(map(type, filled)), None
    if (
        kinds == {Shown}
        and len({cell.unit for cell in filled}) == 1
        and not all(cell.is_clock for cell in filled)
    ):
        filled, kinds, unit = [cell.number for cell in filled], {float}, filled[0].unit
    if filled and kinds <= {int, float}:
        present, array = np.array([cell != "" for cell in cells]), np.zeros(len(cells))
        array[present] = filled
        is_whole = ((array == np.floor(array)) & (abs(array) <= _EXACT_IN_FLOAT64)).all()
        array = array.astype(np.int64) if is_whole else array
        return ColumnValues(
            array, None if present.all() else present, as_written=True, unit=unit, unit_in_cells=bool(unit)
        )
    texts = Cells.of_texts([cell for cell in filled if isinstance(cell, str)])
    if count := len(texts) - min(
        parse_numbers(texts, own, ()).count(State.BAD, State.MISSING) for own in ".,"
    ):
        source.column_notes[name] = (
            f"{source.name}: column {quoted(name)} has {counted(count, 'number')} stored as text; "
            "such cells count here, though a spreadsheet's PERCENTILE leaves them out"
        )
    return Cells.of_texts(_texts(cells, mark))


def _texts(cells: Sequence[Any], mark: str) -> list[str]:
    return [_text(cell, mark) for cell in cells]


def _text(cell: Any, mark: str) -> str:
    if isinstance(cell, str):
        return " ".join(cell.splitlines()).strip()
    if isinstance(cell, Shown):
        number, unit, is_clock = cell
        return _clock_text(number).replace(".", mark) if is_clock else _text(number, mark) + unit
    if isinstance(cell, float):
        return (float_text(cell) if abs(cell) <= _EXACT_IN_FLOAT64 else f"{cell:.17e}").replace(".", mark)
    return str(cell).lower() if isinstance(cell, bool) else str(cell)


def _clock_text(seconds: float) -> str:
    """
    >>> _clock_text(34200.0), _clock_text(-90.00025)
    ('09:30:00', '-00:01:30.00025')
    """
    whole, point, decimals = np.format_float_positional(abs(seconds), trim="-").partition(".")
    minutes, rest = divmod(int(whole), 60)
    return f"{'-' if seconds < 0 else ''}{minutes // 60:02}:{minutes % 60:02}:{rest:02}{point}{decimals}"
