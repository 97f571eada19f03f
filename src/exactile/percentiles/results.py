"""Results: their type, their one rounding, and what stands where there is no value."""

import math
import sys
from collections.abc import Callable, Sequence
from dataclasses import replace
from fractions import Fraction
from typing import Any, NamedTuple

import numpy as np

from exactile.columns.column import PLAIN, Box, Column, ResultType
from exactile.columns.objects import FLOAT64, FRACTION, float_type, unheld_integer
from exactile.columns.ordinals import Array, DType
from exactile.columns.units import UnitBox
from exactile.exact.casting import cast_unchanged
from exactile.exact.numbers import Exact
from exactile.percentiles.options import NO_DEFAULT, Options
from exactile.percentiles.quantiles import Quantiles
from exactile.percentiles.sources.source import Census, Source

EXACT = replace(FRACTION, nan=math.nan)
KEEP_INTEGERS = "pass an integer as default= to keep them integers"


class Results(NamedTuple):
    """A row for each slice, or a result for each row. `values` have no unit or zone until `box` gives it."""

    values: Array
    missing: Array | None = None  # where there is no value
    counts: Array | None = None  # of each slice's entries that are neither absent nor omitted
    box: Box = PLAIN
    has_nan: bool = True  # whether `values` hold NaN or NaT where they are missing

    def map(self, change: Callable[[Array], Array]) -> "Results":
        """Rearranged by `change`."""
        missing = None if self.missing is None else change(self.missing)
        return Results(change(self.values), missing, self.counts, self.box, self.has_nan)

    def take(self, rows: Any, axis: int = 0) -> "Results":
        return self.map(lambda table: table.take(rows, axis))

    def without(self, rows: Array) -> "Results":
        """With a gap in each of the masked rows."""
        gaps = np.broadcast_to(rows.T, self.values.T.shape).T
        return self._replace(missing=gaps if self.missing is None else gaps | self.missing, has_nan=False)

    def with_nan(self) -> "Results":
        """For a caller whose only gap is NaN or NaT. Integers become floats, even with no gap."""
        values = self.values
        if values.dtype.kind in "biu":
            values = as_floats(values if self.missing is None else np.where(self.missing, 0, values))
        elif self.has_nan or self.missing is None:
            return self._replace(missing=None)
        if self.missing is not None:
            values = np.where(
                self.missing, np.array("NaT" if values.dtype.kind in "mM" else math.nan, values.dtype), values
            )
        return Results(values, None, self.counts, self.box)

    def filled(self, default: Any) -> "Results":
        """With `default`, if there is one, where a value is missing. It may make objects of them."""
        values, missing, box = self.values, self.missing, self.box
        if missing is None or default is NO_DEFAULT or _is_masked(default):
            return self
        if holds(values.dtype, default):
            values = values.copy()
        elif values.dtype.kind in "mM" and not isinstance(box, UnitBox):
            values, box = as_objects(box.array(values), box), PLAIN  # objects can't be boxed all together
        else:
            values = as_objects(values, box)
        filler = np.empty((), values.dtype)
        filler[()] = default
        np.copyto(values, filler, where=missing)
        return Results(values, None, self.counts, box)

    def array(self, default: Any = NO_DEFAULT) -> Array:
        """As the caller gets them."""
        values, missing, _, box, _ = self.filled(default)
        if _is_masked(default) and missing is not None:
            if isinstance(box, UnitBox):
                return box.array(np.ma.MaskedArray(values, missing))
            return np.ma.MaskedArray(box.array(values), missing)
        self._check_gaps(default)
        return box.array(values)

    def scalars(self, default: Any = NO_DEFAULT) -> list[Any]:
        """The first row, each result as the scalar that suits the input."""
        self._check_gaps(default)
        scalars = [self.box.scalar(result) for result in self.box.array(self.values[0])]
        if self.missing is None or default is NO_DEFAULT:
            return scalars
        return [default if lacks else scalar for scalar, lacks in zip(scalars, self.missing[0], strict=True)]

    def _check_gaps(self, default: Any) -> None:
        if default is NO_DEFAULT and not self.has_nan and self.missing is not None and self.missing.any():
            raise ValueError(
                "there are no values left to take a percentile of, and the results' type has no NaN to "
                "say so; pass default= to stand in for such results"
            )


def result_type(options: Options, column: Column, picks: bool = False) -> ResultType:
    """For results that lie among the values, or if they `pick`, are values themselves."""
    dtype, into = column.values.dtype.newbyteorder("="), options.into
    if options.exact:
        if column.holds_times:
            raise TypeError("exact=True is for numbers; times are already exact to the last unit without it")
        return EXACT
    if into is not None and into.kind == "f" and not column.holds_times:
        return float_type(into.newbyteorder("="))  # so that `out` is rounded only once
    if column.codebook:
        return column.codebook.picked if picks else column.codebook.interpolated
    if dtype.kind in "mM":
        return ResultType(dtype.name, dtype, lambda ticks: _time(ticks, dtype), np.array("NaT", dtype)[()])
    if dtype.kind == "f":
        return FLOAT64 if dtype.itemsize == 8 else float_type(dtype)
    return ResultType(dtype.name, dtype, int) if picks else FLOAT64


def difference_type(options: Options, column: Column) -> ResultType:
    """For one value less another, which of times is a duration."""
    kind = result_type(options, column)
    return kind.of_durations() if column.holds_times else kind


def percentage_type(options: Options) -> ResultType:
    return EXACT if options.exact else FLOAT64


def usable_slices(options: Options, census: Census, has_nan: bool = True) -> Array:
    """Which slices have values, and no NaN that propagates. Raises where one may not, or can't."""
    usable: Array = census.counts > 0
    if options.omit_nan or not census.nans.any():
        return usable
    if options.nan_policy == "raise" or not has_nan:
        raise nan_error()
    return np.asarray(usable & (census.nans == 0))


def undefined_cells(options: Options, census: Census, quantiles: Quantiles, defined: Array) -> Array:
    """Where a slice that has values lacks a quantile. Unless there is a default, that is an error."""
    undefined: Array = ~defined & usable_slices(options, census)[:, np.newaxis]
    if options.has_default:
        undefined[:, [q is None for q in quantiles.fractions]] = True
    elif undefined.any():
        row, column = np.argwhere(undefined)[0]
        raise undefined_error(options, int(census.counts[row]), quantiles.in_range[column])
    return undefined


def unrounded(options: Options, source: Source, quantiles: Quantiles) -> tuple[Census, Array, Array]:
    """The source's `exact_quantiles`, and their `undefined_cells`."""
    census, exact = source.exact_quantiles(options, quantiles)
    return census, exact, undefined_cells(options, census, quantiles, _has_value(exact))


def _has_value(exact: Array) -> Array:
    return np.asarray(np.not_equal(exact, np.array(None)))


def finished(
    options: Options, census: Census, kind: ResultType, table: Array, undefined: Array | None = None
) -> Results:
    """`table` has a row for each slice. What it holds where there is no answer is overwritten."""
    has_nan = kind.nan is not None
    counts = census.counts if options.omit_nan else census.counts + census.nans
    missing = None
    is_spoiled = not options.omit_nan and np.count_nonzero(census.nans)
    if is_spoiled or undefined is not None or np.count_nonzero(counts) < len(counts):
        blank = ~usable_slices(options, census, has_nan)[:, np.newaxis]
        missing = np.broadcast_to((counts == 0)[:, np.newaxis], table.shape)
        if undefined is not None:
            blank, missing = blank | undefined, missing | undefined
        table[np.broadcast_to(blank, table.shape)] = kind.nan if has_nan else 0
        missing = missing if missing.any() else None
    return Results(narrowed(table, kind), missing, counts, PLAIN, has_nan)


def rounded(
    options: Options, census: Census, kind: ResultType, exact: Array, undefined: Array | None = None
) -> Results:
    """As `finished`, from a table of exact numbers, with None where there is none."""
    table = np.zeros(exact.shape, kind.dtype)
    wanted = _has_value(exact) & usable_slices(options, census)[:, np.newaxis]
    table[wanted] = np.fromiter(map(kind.round, exact[wanted]), kind.dtype)
    return finished(options, census, kind, table, undefined)


def joined(tables: Sequence[Results], axis: int = 0) -> Results:
    """The rows of several tables, or along axis 1 their columns. Types that differ make objects."""
    if len(tables) == 1:
        return tables[0]
    values = [table.values for table in tables]
    if len({own.dtype for own in values}) > 1:
        values = [as_objects(own, PLAIN) for own in values]
    missing = None
    if any(table.missing is not None for table in tables):
        masks = [np.zeros(own.values.shape, bool) if own.missing is None else own.missing for own in tables]
        missing = np.concatenate(masks, axis)
    counts = tables[0].counts if axis else np.concatenate([np.asarray(table.counts) for table in tables])
    has_nan = all(table.has_nan or table.missing is None for table in tables)
    return Results(np.concatenate(values, axis), missing, counts, tables[0].box, has_nan)


def narrowed(table: Array, kind: ResultType) -> Array:
    """Python ints as int64, where they all fit."""
    try:
        return table.astype(np.int64) if kind.name == "int" else table
    except OverflowError:
        return table


def as_floats(picked: Array, remedy: str = KEEP_INTEGERS) -> Array:
    """Integers that a definition picked, as the float64 that they must equal."""
    floats = picked.astype(np.float64)
    for index in np.flatnonzero(np.abs(floats) >= 2**53).tolist():
        if int(picked.flat[index]) != float(floats.flat[index]):
            raise unheld_integer(int(picked.flat[index]), remedy)
    return floats


def as_objects(table: Array, box: Box) -> Array:
    # Iterating keeps NumPy's times, which `astype(object)` would turn into bare ints.
    items = map(box.scalar, table.flat) if table.dtype.kind in "mM" else table.ravel().tolist()
    return np.fromiter(items, object, table.size).reshape(table.shape)


def holds(dtype: DType, default: Any) -> bool:
    """Whether an array of `dtype` can hold `default` unchanged."""
    is_scalar = isinstance(default, int | float | np.generic)
    return dtype.kind == "O" or (is_scalar and cast_unchanged(np.array([default]), dtype) is not None)


def no_values_error() -> ValueError:
    return ValueError(
        "there are no values to take a percentile of; pass default= to get a result all the same"
    )


def nan_error(place: str = "") -> ValueError:
    return ValueError(f"the values hold a NaN or NaT{place}; nan_policy='omit' leaves such entries out")


def undefined_error(options: Options, count: int, q: Fraction, of_window: bool = False) -> ValueError:
    nearest_end = min(q, 1 - q)
    if options.weighting == "sampling":
        reason = "these sampling weights; pass"
    elif of_window and nearest_end > 1e-18:
        reason = f"a window of {count} values; pass min_periods={math.ceil(1 / nearest_end - 1)} or more,"
    else:
        reason = (
            f"{count:,} values: it needs p from {100 / (count + 1):g} to {100 * count / (count + 1):g}; pass"
        )
    return ValueError(
        f"method '{options.definition.name}' is undefined at p={float(100 * q):g} for {reason} "
        "default= to stand in for such results, or method='weibull' to hold to the end values"
    )


def _time(ticks: Exact, dtype: DType) -> object:
    if ticks != ticks:
        return np.array("NaT", dtype)[()]
    if abs(whole := round(ticks)) >= 2**63:
        raise OverflowError(f"the result is out of range for {dtype}; use a coarser unit")
    return np.int64(whole).view(dtype)


def _is_masked(default: Any) -> bool:
    return "numpy.ma" in sys.modules and default is np.ma.masked  # Naming it would load it.
