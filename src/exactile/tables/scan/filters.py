"""Testing a batch's rows against a condition."""

import re
import unicodedata
from fractions import Fraction

import numpy as np

from exactile._kernel import Cells
from exactile.exact.numbers import Exact
from exactile.notation.comparisons import COMPARISONS, compare
from exactile.notation.numbers import plain_number
from exactile.notation.options import option
from exactile.notation.text import quoted
from exactile.notation.units import conversion, read_amount
from exactile.tables.convert.converted import Converted
from exactile.tables.convert.numbers import EXACT_IN_FLOAT64, as_numbers
from exactile.tables.convert.times import as_times
from exactile.tables.convert.units import as_amounts
from exactile.tables.convert.values import values_named
from exactile.tables.read.batches import (
    Batch,
    CodedCells,
    ColumnData,
    ColumnValues,
    Mask,
    Reading,
    cells_of,
    coded,
)
from exactile.tables.read.cells import State, parse_times, unit_of_symbol
from exactile.tables.request import times
from exactile.tables.request.conditions import Condition
from exactile.tables.request.errors import InputError
from exactile.tables.request.names import find_difference, find_name
from exactile.tables.request.reading_options import ReadingOptions
from exactile.tables.scan.keys import as_text

# As labels, 4.10 is not 4.1 and 007 is not 7.
_SPELLING_MATTERS = re.compile(r"0\d+|\d+\.\d*[1-9]\d*")


def matching(batch: Batch, condition: Condition, reading: Reading) -> tuple[Mask, Converted | None]:
    """The rows that satisfy `condition`, and the cells as they were read if that can fail.

    A missing cell equals only the empty value or a word such as NA, and is neither less nor greater than any.
    """
    name, converted = find_name(condition.name, batch.names) or condition.name, None
    if name not in batch.names and find_difference(name, batch.names):
        converted = values_named(batch, name, reading)
    data = converted.values if converted else batch.column(name)
    if name == "upstream_status" and condition.number is not None and not isinstance(data, ColumnValues):
        data = _last_attempts(coded(data))
    if condition.is_search:
        mask = _text_matches(as_text(data), condition, reading)
    elif (compared := _as_compared(batch, name, data, condition, reading)) is not None:
        own, limit = compared
        mask, converted = _compared(own, data, condition, limit), converted or own
        if condition.is_equality and _SPELLING_MATTERS.fullmatch(condition.value):
            mask = _of_one_spelling(batch, name, data, condition, mask)
    else:
        mask = _equal_text(batch, data, condition, reading)
    return ~mask if condition.is_negated else mask, converted


def with_routes(data: ColumnData, options: ReadingOptions) -> ColumnData:
    if isinstance(data, CodedCells):
        return CodedCells(data.cells.routes(options.routes), data.indexes)
    return data.routes(options.routes) if isinstance(data, Cells) else data


def _last_attempts(data: CodedCells) -> CodedCells:
    """The status that ended each request. nginx lists one for each attempt, as in 502, 200."""
    return CodedCells(Cells.of_texts([text.rpartition(" ")[2] for text in data.cells.texts()]), data.indexes)


def _of_one_spelling(batch: Batch, name: str, data: ColumnData, condition: Condition, equal: Mask) -> Mask:
    """Of the rows that are `equal` as numbers, those that are meant: text must also be spelled alike."""
    if isinstance(data, ColumnValues):
        return equal
    found = coded(cells_of(data.take(rows := np.flatnonzero(equal))))
    spellings = found.cells.texts()
    if name in batch.strings:
        equal[rows] = np.array([text == condition.value for text in spellings], bool)[found.indexes]
        return equal
    for text in filter(_SPELLING_MATTERS.fullmatch, spellings):
        if (first := batch.source.spellings.setdefault(condition, text)) != text:
            in_quotes = f'{condition.name}{condition.comparison}"{condition.value}"'
            raise InputError(
                f"{batch.source.name}: column {quoted(name)} has both {first} and {text}, perhaps as labels",
                f"compare text with {option('where', in_quotes)}, or numbers with >= and <=",
            )
    return equal


def _as_compared(
    batch: Batch, name: str, data: ColumnData, condition: Condition, reading: Reading
) -> tuple[Converted, Exact] | None:
    """The column and the condition's value in the same terms, unless the value is text."""
    number, is_text = condition.number, not isinstance(data, ColumnValues)
    holds_times = isinstance(data, ColumnValues) and data.kind.endswith("time")
    if number is None and (moment := _read_time(condition.value, reading.options)) is not None:
        return as_times(batch, name, data, reading), Fraction(moment)
    amount = read_amount(condition.value) if number is None else None
    spelled = (amount.unit or "") if amount else ""
    known = ("s", "B", reading.unit_of(name, batch.source))
    has_unit = bool(spelled) and bool(
        unit_of_symbol(spelled) or any(conversion(spelled, own) for own in known)
    )
    # To = and !=, a cell such as 5m is a label.
    is_label = condition.is_equality and is_text and not (has_unit and reading.unit_of(name, batch.source))
    if holds_times or (number is None and (is_label or not has_unit)):
        return None
    converted = (as_numbers if is_label or not is_text else as_amounts)(batch, name, data, reading)
    values = converted.values
    if amount is not None:
        unit = "s" if values.kind == "duration" else values.unit
        number = amount.in_unit(unit)
        if number is None and values.count:
            raise InputError(
                f"{option('where', condition.text)} is in {amount.unit}, and column {quoted(name)} "
                + (f"is in {unit}" if unit else "has no known unit"),
                "" if unit else f"say what its numbers are with {option('unit')}",
            )
    return converted, (number or Fraction(0)) * (times.SECOND if values.kind == "duration" else 1)


def _compared(converted: Converted, data: ColumnData, condition: Condition, limit: Exact) -> Mask:
    values, comparison = converted.values, "=" if condition.is_equality else condition.comparison
    mask = compare(values.array, comparison, limit)
    if values.array.dtype.kind == "f" and not isinstance(data, ColumnValues) and not values.unit_in_cells:
        if EXACT_IN_FLOAT64 <= max(limit, -limit) < 10**300:
            # Ids this long share their float64 with others, so their digits decide.
            rows = np.flatnonzero(values.array == float(limit))
            close = coded(cells_of(data.take(rows)))
            numbers = [
                plain_number(text.lstrip("0")) or Fraction(float(limit)) for text in close.cells.texts()
            ]
            mask[rows] = np.array([COMPARISONS[comparison](own, limit) for own in numbers], bool)[
                close.indexes
            ]
        converted.refusal = None if converted.has_large_integers else converted.refusal
    if condition.is_equality and values.kind == "number":
        converted.bad = None  # text is simply not equal to a number
    return mask if values.present is None else mask & values.present


def _equal_text(batch: Batch, data: ColumnData, condition: Condition, reading: Reading) -> Mask:
    value = condition.value
    is_missing = not value or value.lower() in reading.options.missing_words
    is_missing |= value == "-" and batch.source.dash_is_missing
    # In a workbook, a column may be of numbers only by chance.
    is_binary = isinstance(data, ColumnValues) and not batch.source.marks.has_own_numbers
    if not condition.is_equality or (is_binary and not is_missing):
        is_time = isinstance(data, ColumnValues) and data.kind.endswith("time")
        needed = "a time such as 2025-01-31T12:00" if is_time else "a number or a time"
        raise InputError(f"{option('where', condition.text)} needs {needed}, which {quoted(value)} is not")
    if not is_missing:
        return _text_matches(as_text(data), condition, reading)
    if isinstance(data, ColumnValues):
        return np.zeros(batch.size, bool) if data.present is None else ~data.present
    own = coded(data)
    texts = own.cells.blanked(reading.options.missing_words)[0].texts()
    return np.array([not text for text in (*texts, "")]).take(own.indexes)


def _text_matches(data: CodedCells, condition: Condition, reading: Reading) -> Mask:
    """Where paths become routes, a cell matches if either its path or its route does."""
    value = _plain(condition.value)

    def test(cells: Cells) -> Mask:
        texts = (*cells.texts(), "")
        if not condition.is_search:
            return np.array([_plain(text) == value for text in texts])
        search = condition.pattern.search
        return np.array([text != "" and search(text) is not None for text in texts])

    matches = test(data.cells)
    if reading.selection.routes:
        routes = coded(data.cells.routes(reading.options.routes))
        matches[:-1] |= test(routes.cells)[routes.indexes]
    return matches.take(data.indexes)


def _plain(text: str) -> str:
    # A spreadsheet saves true as TRUE.
    return text.lower() if text.lower() in ("true", "false") else unicodedata.normalize("NFC", text)


def _read_time(text: str, options: ReadingOptions) -> int | None:
    """The time that the user typed, if it is one."""
    parsed = parse_times(Cells.of_texts([text]), ())
    if parsed.has(State.NO_ZONE):
        return int(times.from_wall_clock(parsed.array, times.find_zone(options.timezone))[0])
    return int(parsed.array[0]) if parsed.has(State.PLAIN) else None
