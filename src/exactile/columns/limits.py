"""Where a number or a time of any type falls among the ordinals of a column, exactly."""

import math
from collections.abc import Sequence
from fractions import Fraction

import numpy as np

from exactile.columns.column import Column
from exactile.columns.numbers import exact_items
from exactile.columns.ordinals import Array, DType, lowest_ordinal, to_ordinals
from exactile.exact.casting import cast_unchanged
from exactile.exact.numbers import Exact, datum
from exactile.exact.rounding import to_width


def last_ordinals(column: Column, x: Column, sides: Sequence[bool]) -> tuple[Array, Array]:
    """For each side and each x, the last ordinal that counts; and in the shape of x, which are NaN."""
    dtype, nans = column.values.dtype, x.gaps_and_nans()
    if _on_one_scale(column, x) and (alike := cast_unchanged(x.values, dtype)) is not None:
        ordinals = to_ordinals(alike.reshape(-1)).astype(np.int64, copy=False)
        ordinals[nans.ravel()] = 0
        if ordinals.min(initial=0) > -(2**63):
            return np.array([ordinals if ties else ordinals - 1 for ties in sides]), nans

    limits = _exact_limits(column, x) if not nans.all() else [None] * nans.size
    lasts = [
        [0 if limit is None or limit != limit else last_ordinal(column, limit, ties) for limit in limits]
        for ties in sides
    ]
    return np.array(lasts, object), nans


def _on_one_scale(column: Column, x: Column) -> bool:
    """Whether equal machine values mean the same in both."""
    ours, theirs = column.codebook, x.codebook
    if ours and theirs:
        return ours.step is not None and (ours.step, str(ours.time_type)) == (
            theirs.step,
            str(theirs.time_type),
        )
    return not (ours or theirs)


def _exact_limits(column: Column, x: Column) -> list[Exact | None]:
    """Each x on the scale of the column's values, which for times is in its ticks."""
    ours, theirs = _time_type(column), _time_type(x)
    if ours is None and theirs is None:
        return exact_items(x)
    if ours is None or theirs is None or ours.kind != theirs.kind:
        remedy = "give a number" if ours is None else "give a time like them"
        raise TypeError(f"x holds {_kind_of(theirs)}, and the values are {_kind_of(ours)}; {remedy}")
    if theirs.kind == "M" and np.datetime_data(theirs)[0] in "YM":
        theirs = np.dtype("M8[D]")
        x = Column(x.values.astype(theirs), x.absent)
    finer = np.promote_types(ours, theirs)
    scale = Fraction(_ticks_in(theirs, finer), _ticks_in(ours, finer))
    return [ticks and ticks * scale for ticks in exact_items(x)]


def _time_type(column: Column) -> DType | None:
    if column.codebook:
        return column.codebook.time_type
    return column.values.dtype if column.holds_times else None


def _kind_of(time_type: DType | None) -> str:
    return "numbers" if time_type is None else "timestamps" if time_type.kind == "M" else "durations"


def _ticks_in(unit: DType, finer: DType) -> int:
    """How many ticks of `finer` make one of `unit`. Months and years, which vary, are a TypeError."""
    one, tick = (np.array(1).astype(dtype.str.replace("M8", "m8")) for dtype in (unit, finer))
    return int(one // tick)


def last_ordinal(column: Column, limit: Exact, ties: bool) -> int:
    """The greatest ordinal whose value is under `limit`, or with `ties` at or under it."""
    dtype = column.values.dtype

    def counts(value: Exact) -> bool:
        return value <= limit if ties else value < limit

    if codebook := column.codebook:
        low, high = codebook.codes.start, codebook.codes.stop
        while low < high:
            middle = (low + high) // 2
            low, high = (middle + 1, high) if counts(codebook.value_at(middle)) else (low, middle)
        return low - 1
    if dtype.kind == "f":
        try:
            nearest = to_width(limit, dtype.newbyteorder("="))
        except OverflowError:
            nearest = dtype.type(math.inf if limit > 0 else -math.inf)
        return int(to_ordinals(np.array([nearest]))[0]) - (not counts(datum(nearest)))
    lowest = lowest_ordinal(dtype)
    held = max(-(2**65), min(limit, 2**65))
    last = math.floor(held) if ties else math.ceil(held) - 1
    return min(last + (lowest if dtype.kind == "u" and dtype.itemsize >= 4 else 0), -lowest - 1)
