"""The values, held between two of their percentiles."""

import math
from fractions import Fraction
from typing import Any

import numpy as np

from exactile import _kernel
from exactile.columns.column import ResultType
from exactile.columns.numbers import exact_items
from exactile.columns.ordinals import Array
from exactile.columns.weights import Weighting
from exactile.exact.numbers import brief
from exactile.percentiles.methods import Method
from exactile.percentiles.options import NO_DEFAULT, Axis, NanPolicy, Options, read_options
from exactile.percentiles.partition import Partition
from exactile.percentiles.pipeline import transform
from exactile.percentiles.quantiles import Quantiles
from exactile.percentiles.results import Results, result_type, unrounded, usable_slices
from exactile.percentiles.sources.memory import Memory
from exactile.percentiles.statistic import Transform
from exactile.percentiles.statistics.percentiles import Percentiles


def winsorize(
    a: Any,
    low: Any,
    high: Any,
    axis: Axis = None,
    *,
    by: Any = None,
    method: Method = "linear",
    weights: Any = None,
    weighting: Weighting | None = None,
    nan_policy: NanPolicy | None = None,
    exact: bool = False,
) -> Any:
    """The values, held between their percentiles `low` and `high`, which run from 0 to 100.

    With `by`, a column of keys or a tuple of them, each value is held by its own group's percentiles.
    Gaps and NaNs stay where they are, and count for nothing.

    >>> winsorize([0, 10, 20, None, 30, 1000], 25, 75)
    array([10., 10., 20., nan, 30., 30.])
    """
    result = _kernel.answer_directly(
        "winsorize",
        a,
        (low, high),
        axis,
        False,
        method,
        weights,
        nan_policy,
        exact,
        NO_DEFAULT,
        by,
        weighting,
    )
    if result is not None:
        return result
    options = read_options(method, nan_policy, exact, weighting=weighting)
    held = transform(Winsorize(low, high), options, a, axis, by, weights)
    values, missing = held.values, held.missing
    if missing is None:
        return held.array()
    if np.ma.isMaskedArray(a) or (values.dtype.kind in "biu" and missing.any()):
        return held._replace(missing=missing.copy()).array(np.ma.masked)
    if values.dtype.kind not in "biu":
        values[missing] = np.array(None).astype(values.dtype)  # NaN, NaT or None
    return held.box.array(values)


class Winsorize(Transform):
    omits_nan = True

    def __init__(self, low: Any, high: Any) -> None:
        self._limits = Quantiles.read([low, high], 100)
        given = f"low={brief(low)} and high={brief(high)}"
        if self._limits.shape != (2,):
            raise ValueError(f"{given} are not two percentiles, such as 5 and 95")
        first, last = (100 * q for q in self._limits.in_range)
        if last <= 1 or first >= last:
            first, last = _limits_meant(first, last)
            raise ValueError(
                f"{given} are not two rising percentiles from 0 to 100; "
                f"for those limits pass low={float(first):g} and high={float(last):g}"
            )

    def solve(self, options: Options, partition: Partition) -> Results:
        """Rounding keeps order, so holding rounded values between rounded limits rounds each result once."""
        column = partition.column
        kind = result_type(options, column, options.definition.picks)
        if options.exact or column.codebook:
            return self._exactly(options, partition, kind)
        limits = Percentiles(self._limits).solve(options, Memory(partition))[0].values
        limits.sort(axis=1)  # the definitions that round towards the median can cross over
        held = _hold(partition, limits)
        if kind.dtype.kind in "mM":
            held[np.isnat(column.values)] = kind.nan
        if (lost := (limits != limits).any(axis=1)).any():
            held[lost[partition.row_slices()]] = kind.nan
        return Results(held, column.absent, has_nan=False)

    def _exactly(self, options: Options, partition: Partition, kind: ResultType) -> Results:
        column, slices = partition.column, partition.row_slices()
        census, limits, _ = unrounded(options, Memory(partition), self._limits)
        missing = column.gaps_and_nans() | ~usable_slices(options, census)[slices]
        values = np.array(exact_items(column), object).reshape(column.values.shape)
        held = np.full(values.shape, kind.nan, kind.dtype)
        held[~missing] = [
            kind.round(sorted([value, low, high])[1] if low == low and high == high else math.nan)
            for value, (low, high) in zip(values[~missing], limits[slices[~missing]], strict=True)
        ]
        return Results(held, missing if kind.nan is None else column.absent, has_nan=False)


def _limits_meant(low: Fraction, high: Fraction) -> tuple[Fraction, Fraction]:
    """Other libraries take quantiles from 0 to 1, or how much to cut from each end."""
    if max(low, high) <= 1:
        low, high = 100 * low, 100 * high
    if max(low, high) < 50:
        return low, 100 - high
    return (min(low, high), max(low, high)) if low != high else (Fraction(5), Fraction(95))


def _hold(partition: Partition, limits: Array) -> Array:
    """The values, in the type of the limits. The kernel works in one of four wide types."""
    values, dtype = partition.column.values, limits.dtype
    if dtype.kind in "mM":
        working = np.dtype(np.int64)
        values, limits = values.astype(dtype, copy=False).view(working), limits.view(working)
    else:
        working = np.promote_types(dtype, {"f": "f4", "u": "u8"}.get(dtype.kind, "i8"))
    held: Array = np.empty(values.shape, working)
    if held.size:
        values, limits = (np.require(own, working, ["C", "A"]) for own in (values, limits))
        _kernel.hold_between(
            values.reshape(-1), partition.row_codes(), partition.first, limits, held.reshape(-1)
        )
    return held.view(dtype) if dtype.kind in "mM" else held.astype(dtype, copy=False)
