"""A column's entries as numbers that stand alone, with no codebook or mask beside them."""

import math
from collections.abc import Callable
from fractions import Fraction
from typing import Any

import numpy as np

from exactile.columns.column import Column
from exactile.columns.ordinals import Array, from_ordinals
from exactile.exact.numbers import Exact, datum, written_value

# Every integer of this size or less is a float64.
WHOLE_FLOATS = 2**53


def exact_items(column: Column) -> list[Exact | None]:
    """The value of each entry in C order, a time's being its ticks. None stands for an absent one."""
    values = column.values.ravel()
    exact: Callable[[Any], Exact] = datum
    if values.dtype.kind in "mM":
        value_at = column.codebook.value_at if column.codebook else Fraction
        values = values.astype(np.int64)

        def exact(code: int) -> Exact:
            return math.nan if code == -(2**63) else value_at(code)

    if column.absent is None:
        return list(map(exact, values.tolist()))
    pairs = zip(values.tolist(), column.absent.ravel().tolist(), strict=True)
    return [None if absent else exact(item) for item, absent in pairs]


def exact_at(column: Column, ordinals: Array, as_written: bool = False) -> list[Exact]:
    """What ordinals of this column stand for, a time being its ticks. A float64 may be read `as_written`."""
    if column.codebook:
        return list(map(column.codebook.value_at, ordinals.tolist()))
    dtype = column.values.dtype
    values = ordinals if dtype.kind in "mM" else from_ordinals(ordinals, dtype)
    return list(map(written_value if as_written and dtype.itemsize == 8 else datum, values.tolist()))


def holds_whole_floats(column: Column) -> bool:
    """Whether the type or the size of the entries shows that float64 holds each unchanged."""
    values = column.values
    if values.dtype.kind in "iu":
        return int(values.min(initial=0)) >= -WHOLE_FLOATS and int(values.max(initial=0)) <= WHOLE_FLOATS
    return values.dtype.kind in "bf"


def to_numbers(column: Column, name: str) -> Array:
    """Contiguous float64 or int64, or objects where neither holds the numbers. A gap becomes NaN."""
    if column.holds_times:
        raise TypeError(f"{name} must hold real numbers, not timestamps or durations")
    values = column.values
    if column.absent is not None and holds_whole_floats(column):
        values = np.where(column.absent, np.nan, values.astype(np.float64, copy=False))
    elif (
        column.absent is not None
        or column.codebook
        or (values.dtype == np.uint64 and values.max(initial=0) >= 2**63)
    ):
        items = [math.nan if item is None else item for item in exact_items(column)]
        return np.array(items, object).reshape(values.shape)
    wanted = np.float64 if values.dtype.kind == "f" else np.int64
    # Where a longdouble has 64 bits, NumPy takes it for a float64 but keeps its name.
    return np.require(values, wanted, ["C", "A"]).view(wanted)
