"""Holding a column's values, or results in its unit, against a limit that the user typed."""

from fractions import Fraction
from typing import Any

import numpy as np
from numpy.typing import NDArray

from exactile.notation.comparisons import compare
from exactile.notation.numbers import number_text
from exactile.notation.options import option
from exactile.notation.text import quoted
from exactile.notation.units import Amount, conversion
from exactile.tables.convert.column_types import ColumnType
from exactile.tables.request import times
from exactile.tables.request.errors import InputError


def in_unit_of(column: ColumnType, limit: Amount, asked: str) -> Fraction:
    """`limit` in the unit that the column is reported in. `asked` is the option that it came in."""
    if column.kind == "time":
        raise InputError(f"{asked} needs numbers, and column {quoted(column.name)} holds times")
    if limit.unit is None and limit.number and column.chose_its_unit:
        raise no_unit(column, limit, asked)
    if (number := limit.in_unit(column.unit)) is not None:
        return number
    if not column.has_values:  # its unit may be in its cells, and there is nothing to compare
        return limit.number
    if column.unit is None:
        raise InputError(
            f"{asked} has a unit, and that of column {quoted(column.name)} is not known",
            f"give it, as in {option('unit', 'ms')}, or write a bare number",
        )
    raise InputError(
        f"{asked} can't be converted to {column.unit}, the unit of column {quoted(column.name)}",
        "write it in a unit of that kind",
    )


def no_unit(column: ColumnType, limit: Amount, asked: str) -> InputError:
    units = ("ms", "s") if conversion(column.unit, "s") else (column.unit,)
    return InputError(
        f"{asked} has no unit, and column {quoted(column.name)} may be shown in another than it is kept in",
        f"write it with one, as in {' or '.join(f'{number_text(limit.number)}{unit}' for unit in units)}",
    )


def holds(column: ColumnType, array: NDArray[Any], comparison: str, limit: Fraction) -> NDArray[np.bool_]:
    """Compares as --where does: a float counts as its shortest decimal in the column's own width."""
    if column.kind == "duration":
        limit *= times.SECOND
    if column.dtype.kind == "f" and not (column.as_written and array.dtype == object):
        array = array.astype(column.float_dtype, copy=False)
    return compare(array, comparison, limit)
