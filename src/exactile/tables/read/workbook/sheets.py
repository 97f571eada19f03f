"""A sheet of a workbook. Its numbers stay numbers, and its header is found as a CSV file's is."""

import datetime as dt
import io
import itertools
import zipfile
from collections.abc import Sequence
from typing import Any

import numpy as np
import python_calamine

from exactile._kernel import Cells
from exactile.notation.numbers import float_text
from exactile.notation.options import option
from exactile.notation.text import counted, listed, quoted
from exactile.tables.read.batches import Batch, ColumnData, ColumnValues, Reading, Source, Tasks
from exactile.tables.read.cells import State, parse_numbers
from exactile.tables.read.decimal_marks import DecimalMarks
from exactile.tables.read.delimited.layout import header_index, layout_of
from exactile.tables.read.delimited.sample import SAMPLE_LINES, rows_of
from exactile.tables.read.delimited.totals import totals_notes
from exactile.tables.read.workbook.gaps import without_wide_gaps
from exactile.tables.request.errors import InputError
from exactile.tables.request.names import find_name

_EXACT_IN_FLOAT64 = 2**53


def read(name: str, content: bytes, reading: Reading) -> Tasks:
    options = reading.options
    mark, top = options.decimal or ".", options.skip_lines + header_index(reading)
    kept = [
        (number, row)
        for number, row in _filled_rows(name, content, reading)
        if number > top and not (options.comment and str(row[0]).startswith(options.comment))
    ]
    if not kept:
        reading.notify(f"{name} is empty")
        return
    first = kept[0][0]
    sample = {
        number: _texts(row, mark) for number, row in kept[:SAMPLE_LINES] if number < first + SAMPLE_LINES
    }
    records = [(number - first + 1, sample.get(number, [])) for number in range(first, max(sample) + 1)]
    layout = layout_of(name, first, rows_of(records, options.missing_words), ",", reading)
    layout.width = len(kept[0][1]) if layout.header else layout.width
    kept = [(number, row) for number, row in kept if number >= first + layout.skipped]
    numbers, rows = [number for number, _ in kept], [row for _, row in kept]
    source = Source(name, "row", DecimalMarks(has_own_numbers=options.decimal is None))
    names = layout.name_columns(source, reading)
    source.marks.read_top = lambda: {
        own: Cells.of_texts(_texts([row[position] for row in rows[:SAMPLE_LINES]], mark))
        for position, own in enumerate(names)
    }
    columns = {
        own: _column(own, [row[position] for row in rows], source, mark)
        for position, own in itertools.compress(enumerate(names), reading.wanted(names, source))
    }
    batch = Batch(source, names, columns, len(rows), 0, np.array(numbers, np.int64))
    if beyond := [index for index, row in enumerate(rows) if any(cell != "" for cell in row[len(names) :])]:
        batch.fault = InputError(
            f"{batch.place(beyond[0])} has more cells than the first row",
            f"give the header's with {option('header_line')}",
        )
        batch.take(np.delete(np.arange(batch.size), beyond))
        batch.bad_count = len(beyond)
    ends = sorted({*range(len(rows))[:SAMPLE_LINES], *range(len(rows))[-SAMPLE_LINES:]})
    batch.row_notes = totals_notes(
        name, names, [(numbers[i], _texts(rows[i][:10], mark)) for i in ends], True
    )
    yield lambda: batch


def _filled_rows(name: str, content: bytes, reading: Reading) -> list[tuple[int, list[Any]]]:
    """The chosen sheet's rows that hold something, each after its number."""
    try:
        content, row_numbers = without_wide_gaps(name, content)
        sheet = _choose_sheet(
            python_calamine.CalamineWorkbook.from_filelike(io.BytesIO(content)), name, reading
        )
    except (python_calamine.CalamineError, zipfile.BadZipFile) as error:
        raise InputError(f"{name} is not a workbook that can be read: {error}") from None
    moved = row_numbers.get(sheet.name, {})
    rows = enumerate(sheet.iter_rows() if sheet.start else (), 1)
    return [(moved.get(number, number), row) for number, row in rows if row.count("") < len(row)]


def _choose_sheet(book: Any, name: str, reading: Reading) -> Any:
    names = [
        sheet.name for sheet in book.sheets_metadata if sheet.typ == python_calamine.SheetTypeEnum.WorkSheet
    ]
    if (typed := reading.options.sheet) is not None or not names:
        if (found := find_name(typed or "", names)) is None:
            raise InputError(f"{name} has no sheet {quoted(typed or '')}", f"its sheets are {listed(names)}")
        return _open_sheet(book, found)
    sheets = (_open_sheet(book, name) for name in names)
    sheet = next(filter(_has_numbers, sheets), None) or _open_sheet(book, names[0])
    if len(names) > 1:
        reading.notify(
            f"{name}: read sheet {quoted(sheet.name)} of {listed(names)}; {option('sheet')} chooses another"
        )
    return sheet


def _open_sheet(book: Any, name: str) -> Any:
    return book.get_sheet_by_name(name, load_merged_cells=False)


def _has_numbers(sheet: Any) -> bool:
    rows = itertools.islice(sheet.iter_rows(), 100) if sheet.start else ()
    return any(type(cell) in (int, float, dt.timedelta, dt.time) for row in rows for cell in row)


def _column(name: str, cells: list[Any], source: Source, mark: str) -> ColumnData:
    """Numbers if every cell is one, and otherwise text, in which the odd cells can be named.

    A cell formatted as mm:ss comes as a time of day, whose text reads as a duration where one is wanted.
    """
    filled = [cell for cell in cells if cell != ""]
    kinds = set(map(type, filled))
    if dt.timedelta in kinds and kinds <= {dt.timedelta, dt.time}:
        source.units[name] = "s"
        filled, kinds = list(map(_seconds, filled)), {float}
    if filled and kinds <= {int, float}:
        present, array = np.array([cell != "" for cell in cells]), np.zeros(len(cells))
        array[present] = filled
        is_whole = ((array == np.floor(array)) & (abs(array) <= _EXACT_IN_FLOAT64)).all()
        return ColumnValues(
            array.astype(np.int64) if is_whole else array, None if present.all() else present, typed=True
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


def _seconds(cell: dt.timedelta | dt.time) -> float:
    span = dt.datetime.combine(dt.date.min, cell) - dt.datetime.min if isinstance(cell, dt.time) else cell
    return span.total_seconds()


def _texts(cells: Sequence[Any], mark: str) -> list[str]:
    return [_text(cell, mark) for cell in cells]


def _text(cell: Any, mark: str) -> str:
    if isinstance(cell, str):
        return " ".join(cell.splitlines()).strip()
    if isinstance(cell, dt.timedelta):
        cell = cell.total_seconds()
    if isinstance(cell, float):
        return (float_text(cell) if abs(cell) <= _EXACT_IN_FLOAT64 else f"{cell:.17e}").replace(".", mark)
    return str(cell).lower() if isinstance(cell, bool) else str(cell)
