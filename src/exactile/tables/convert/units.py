"""Cells that carry their unit: durations such as 12.5ms, shares such as 45%, and money such as $1,200."""

import re
from dataclasses import replace

import numpy as np

from exactile._kernel import Cells
from exactile.notation.durations import DECIMAL_UNITS, SECONDS_IN
from exactile.notation.options import option
from exactile.notation.text import quoted
from exactile.tables.convert.converted import Converted, cell_at
from exactile.tables.convert.numbers import as_numbers, from_text
from exactile.tables.read.batches import Batch, ColumnData, ColumnValues, Reading, cells_of, coded
from exactile.tables.read.cells import State, parse_durations, parse_numbers, unit_of_symbol
from exactile.tables.request.errors import InputError

# Those who use these write a decimal point, so $1,200 is twelve hundred.
_POINT_CURRENCIES = ("$", "US$", "\N{POUND SIGN}", "\N{YEN SIGN}", "\N{INDIAN RUPEE SIGN}", "USD", "GBP")
_CELLS_TRIED = 100


def as_amounts(
    batch: Batch, name: str, data: ColumnData, reading: Reading, earlier: ColumnValues | None = None
) -> Converted:
    """With units or without, whichever reads more cells. `earlier` is the column's first batch."""
    if earlier and earlier.unit_in_cells and earlier.unit == "s" and not isinstance(data, ColumnValues):
        return _as_durations(batch, name, cells_of(data), reading, "s")
    numbers = as_numbers(batch, name, data, reading)
    if numbers.bad is None or isinstance(data, ColumnValues):
        return numbers
    cells = cells_of(data)
    odd = cells.take(np.flatnonzero(numbers.bad)[:_CELLS_TRIED])
    if any(map(unit_of_symbol, filter(None, odd.split_symbols()[1].texts()))):
        amounts = _with_symbols(batch, name, cells, reading)
    elif any(
        parse_durations(odd, mark, (), numbers.values.unit).count(State.BAD) < len(odd) for mark in ".,"
    ):
        into = earlier.unit if earlier and earlier.unit in DECIMAL_UNITS else "s"
        amounts = _as_durations(batch, name, cells, reading, into)
    else:
        return numbers
    return amounts if amounts.bad_count < numbers.bad_count else numbers


def has_units(data: ColumnData, numbers: Converted) -> bool:
    """Whether the first cells that are not `numbers` are all like 12ms or 45%. Times of day don't count."""
    if numbers.bad is None or isinstance(data, ColumnValues):
        return False
    odd = cells_of(data.take(np.flatnonzero(numbers.bad)[:_CELLS_TRIED]))
    if not parse_durations(odd, ".", ()).has(State.BAD):
        return b":" not in odd.joined()
    bare, symbols = odd.split_symbols()
    return all(own and unit_of_symbol(own) for own in symbols.texts()) and not parse_numbers(
        bare, ".", ()
    ).has(State.BAD)


def _as_durations(batch: Batch, name: str, cells: Cells, reading: Reading, into: str) -> Converted:
    options, bare = reading.options, reading.unit_of(name, batch.source)
    bare = bare if bare in SECONDS_IN else None
    result = from_text(
        batch,
        name,
        cells,
        reading,
        options.decimal,
        lambda own, mark: parse_durations(own, mark, options.missing_words, bare, into),
    )
    result.values = replace(result.values, unit=into, unit_in_cells=True)
    if result.bad is not None and result.fault:
        row = int(result.bad.argmax())
        remedy = result.fault.remedy
        if not parse_numbers(cells.take(np.array([row])), ".", ()).has(State.BAD):
            remedy = f"say what a bare number is, as in {option('unit', 'ms')}"
        result.fault = InputError(f"{cell_at(batch, name, cells, row)} is not a duration", remedy)
    first = cells.take(np.arange(_CELLS_TRIED)).texts()
    if not bare and any(first) and all(re.fullmatch(r"[^a-z]*m", text) for text in first if text):
        result.refusal = InputError(
            f"{batch.source.name}: the m in column {quoted(name)} may be minutes, metres or millions",
            f"for minutes, pass {option('unit', f'{name}=min')}",
        )
    return result


def _with_symbols(batch: Batch, name: str, cells: Cells, reading: Reading) -> Converted:
    options, given = reading.options, reading.unit_of(name, batch.source)
    digits, symbols = cells.split_symbols()
    found = coded(symbols)
    texts = found.cells.texts()
    units = [text and unit_of_symbol(text) for text in texts]
    unit = next(filter(None, units))
    # A cell keeps text that is no unit, and so fails as a number.
    is_foreign = np.array([own is None for own in units])[found.indexes]
    if is_foreign.any():
        pairs = zip(cells.texts(), digits.texts(), is_foreign, strict=True)
        digits = Cells.of_texts([whole if foreign else number for whole, number, foreign in pairs])
    numbers = batch.source.marks.numbers(options.missing_words)
    mark = options.decimal
    if not mark and unit in _POINT_CURRENCIES and batch.source.marks.separator != ";":
        mark = "." if numbers(digits, ".").count(State.BAD) <= numbers(digits, ",").count(State.BAD) else None
    is_share = unit in ("%", "\N{PER MILLE SIGN}")
    result = from_text(batch, name, digits, reading, mark)
    values = result.values = replace(result.values, unit=unit, unit_in_cells=is_share)
    if other := next((own for own in units if own and own != unit), None):
        row = int((found.indexes == units.index(other)).argmax())
        result.refusal = InputError(
            f"{cell_at(batch, name, cells, row)} is in {other}, and others are in {unit}",
            f"keep the rows of one unit, as with {option('where', f'{name}~{re.escape(unit)}')}",
        )
    elif is_share and given != unit and "" in units:
        # 0.45 beside 45% may be either 0.45% or 45%.
        is_bare = (found.indexes == units.index("")) & (values.array != 0)
        if (is_bare := is_bare if values.present is None else is_bare & values.present).any():
            result.refusal = InputError(
                f"{cell_at(batch, name, cells, int(is_bare.argmax()))} has no {unit}, as others have",
                f"if it is meant, pass {option('unit', unit)}",
            )
    return result
