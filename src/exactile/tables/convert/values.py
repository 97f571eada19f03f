"""What a name stands for: a column's numbers, amounts or times, or the difference of two columns."""

from exactile.tables.convert.converted import Converted
from exactile.tables.convert.differences import difference
from exactile.tables.convert.times import as_times
from exactile.tables.convert.units import as_amounts
from exactile.tables.read.batches import Batch, ColumnValues, Reading
from exactile.tables.request.names import find_difference, find_name


def values_named(
    batch: Batch, given: str, reading: Reading, earlier: ColumnValues | None = None
) -> Converted:
    """`earlier` is what the name stood for in the first batch."""
    name = find_name(given, batch.names)
    if name is None and (sides := find_difference(given, batch.names)):
        left, right = (values_named(batch, side, reading) for side in sides)
        return difference(batch, given, left, right, reading.unit_of(given, batch.source))
    name, data = name or given, batch.column(given)
    if isinstance(data, ColumnValues) and data.kind == "local time":
        return as_times(batch, name, data, reading)
    amounts = as_amounts(batch, name, data, reading, earlier)
    if amounts.mostly_text and (moments := as_times(batch, name, data, reading)).values.count:
        return amounts if moments.mostly_text else moments
    return amounts
