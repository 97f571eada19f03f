"""What a name stands for: a column's numbers, amounts or times, or the difference of two columns."""

from exactile.notation.options import option
from exactile.notation.text import quoted
from exactile.tables.convert.converted import Converted
from exactile.tables.convert.differences import difference
from exactile.tables.convert.times import as_times
from exactile.tables.convert.units import as_amounts
from exactile.tables.read.batches import Batch, ColumnData, ColumnValues, Reading, cells_of
from exactile.tables.request.errors import InputError
from exactile.tables.request.names import find_difference, find_name


def values_named(
    batch: Batch, given: str, reading: Reading, earlier: ColumnValues | None = None
) -> Converted:
    """`earlier` is what the name stood for in the first batch."""
    name = find_name(given, batch.names)
    if name is None and (sides := find_difference(given, batch.names)):
        left, right = (values_named(batch, side, reading) for side in sides)
        result = difference(batch, given, left, right, unit := reading.unit_of(given, batch.source))
        if not unit and _may_span_midnight(batch.column(sides[0]), result.values):
            result.refusal = InputError(
                f"{batch.source.name}: {quoted(given)} is under -1h in some rows, which may span midnight",
                f"give the times their dates, or pass {option('unit', 's')} to keep such differences",
            )
        return result
    name, data = name or given, batch.column(given)
    if isinstance(data, ColumnValues) and data.kind == "local time":
        return as_times(batch, name, data, reading)
    amounts = as_amounts(batch, name, data, reading, earlier)
    if amounts.mostly_text and (moments := as_times(batch, name, data, reading)).values.count:
        return amounts if moments.mostly_text else moments
    return amounts


def _may_span_midnight(end: ColumnData, spans: ColumnValues) -> bool:
    """Whether `end` holds times of day, and some lie long before their starts."""
    if isinstance(end, ColumnValues) or not spans.unit_in_cells:
        return False
    return bool((spans.only_present() < -3600).any()) and b":" in cells_of(end).joined()
