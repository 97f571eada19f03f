"""A batch's column as numbers."""

import re
from dataclasses import replace

import numpy as np

from exactile._kernel import Cells
from exactile.notation.comparisons import compare
from exactile.notation.options import option
from exactile.tables.convert.converted import Converted, cell_at, present_in
from exactile.tables.read.batches import Batch, ColumnData, ColumnValues, Reading, cells_of
from exactile.tables.read.cells import Parsed, State, parse_durations, parse_numbers
from exactile.tables.read.decimal_marks import Parser
from exactile.tables.request.errors import InputError

EXACT_IN_FLOAT64 = 2**53
_DATE = re.compile(r"\d\d?([./-])\d\d?\1(\d\d){1,2}( |$)")
_TOP_LINES = 30
_NEEDS_A_MARK = (State.MARKED, State.EITHER_COMMA, State.EITHER_POINT)


def as_numbers(batch: Batch, name: str, data: ColumnData, reading: Reading) -> Converted:
    if isinstance(data, ColumnValues):
        result = Converted(data)
    else:
        result = from_text(batch, name, cells_of(data), reading, reading.options.decimal)
    if result.values.kind == "number":
        values = replace(result.values, unit=result.values.unit or reading.unit_of(name, batch.source))
        if name in batch.source.dash_is_zero and values.present is not None and result.bad is None:
            values.array, values.present = values.filled(), None
        # A number that stands for no value does so however it is spelled or stored.
        sentinels = [-1] if name in batch.source.minus_one_is_missing else []
        for number in (*reading.options.missing_numbers, *sentinels):
            values = values.only_where(compare(values.array, "!=", number))
        result.values = values
    return result


def from_text(
    batch: Batch, name: str, cells: Cells, reading: Reading, mark: str | None, parser: Parser | None = None
) -> Converted:
    """Under the decimal `mark` if one is given, and otherwise under the one that fits."""
    marks = batch.source.marks
    parsed, certain = marks.parse(name, cells, reading.options.missing_words, mark, parser)

    def cell(*states: State) -> str:
        return cell_at(batch, name, cells, parsed.first(*states))

    result = Converted(ColumnValues(parsed.array, present_in(parsed), as_written=True))
    if parsed.has(State.BAD):
        result.bad = parsed.mask(State.BAD)
        result.fault = InputError(f"{cell(State.BAD)} is not a number", _remedy(batch, cells, parsed))
    if not certain and marks.has_own_numbers and parsed.has_thousands_points:
        result.refusal = InputError(
            f"{cell(State.EITHER_POINT)} may be a number or text with a thousands separator, since others "
            "are read with a decimal comma",
            f"pass {option('decimal', '.')} to keep it as it is",
        )
    elif not certain:
        result.refusal = InputError(
            f"{cell(State.EITHER_COMMA, State.EITHER_POINT)} is ambiguous: it may have a thousands separator "
            "or a decimal mark",
            f"give the decimal mark with {option('decimal', '.')} or {option('decimal', ',')}",
        )
    elif not marks.agrees(name, parsed):
        result.refusal = InputError(
            f"{cell(*_NEEDS_A_MARK)} has another decimal mark than the rest of its column",
            f"give the right one with {option('decimal', '.')} or {option('decimal', ',')}",
        )
    elif parsed.has(State.LARGE_INTEGER) and parsed.array.dtype.kind == "f":
        result.refusal, result.has_large_integers = mixed_column(cell(State.LARGE_INTEGER)), True
    return result


def mixed_column(integer: str) -> InputError:
    return InputError(
        f"{integer} is an integer past 2**53 in a column that also has decimals, and no one type holds "
        "both exactly",
        f"choose other columns with {option('column')}, or other rows with {option('where')}",
    )


def large_integer(values: ColumnValues) -> int | None:
    """An integer among these that float64 might change."""
    if values.kind != "number" or values.array.dtype.kind == "f" or not len(array := values.only_present()):
        return None
    return next((int(x) for x in (array.max(), array.min()) if abs(int(x)) > EXACT_IN_FLOAT64), None)


def _follows_a_gap(batch: Batch, row: int) -> bool:
    """Whether a row is near the top and below a blank line, as a header is below a block of details."""
    if batch.offsets is None or row == 0 or batch.first_line + batch.offsets[row] > _TOP_LINES:
        return False
    return bool(batch.offsets[row] - batch.offsets[row - 1] > 1)


def _remedy(batch: Batch, cells: Cells, parsed: Parsed) -> str:
    row, other = parsed.first(State.BAD), "," if parsed.mark == "." else "."
    cell = cells.take(np.array([row]))
    if not batch.source.marks.numbers(())(cell, other).has(State.BAD):
        return f"if {other!r} is the decimal mark, pass {option('decimal', other)}"
    is_duration = not parse_durations(cell, parsed.mark, (), "s").has(State.BAD)
    if is_duration and parse_numbers(cell, parsed.mark, ()).has(State.BAD):
        if parse_durations(cell, parsed.mark, ()).has(State.BAD):
            return (
                f"if it is minutes and seconds pass {option('unit', 's')}, "
                f"and if hours and minutes, {option('unit', 'min')}"
            )
        return f"to read it as a duration, say what the bare numbers are, as in {option('unit', 'ms')}"
    if _DATE.match(cell[0]):
        return f"if it is a time, give its layout, as in {option('time_format', '%d/%m/%Y %H:%M')}"
    remedy = f"count it as missing with {option('missing', 'TEXT')}"
    if _follows_a_gap(batch, row):
        remedy += f", or if that is the header, pass {option('header_line')}"
    return remedy
