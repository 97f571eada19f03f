"""Percentiles. Their public functions, which follow NumPy's, are in `functions`."""

from fractions import Fraction

import numpy as np

from exactile import _kernel
from exactile.columns.column import Column, ResultType
from exactile.columns.numbers import exact_at
from exactile.columns.ordinals import Array
from exactile.exact.interpolation import interpolate
from exactile.exact.numbers import Exact
from exactile.percentiles.options import Options
from exactile.percentiles.quantiles import Places, Quantiles, kernel_definition
from exactile.percentiles.results import (
    Results,
    finished,
    result_type,
    rounded,
    undefined_cells,
    unrounded,
    usable_slices,
)
from exactile.percentiles.sources.source import KernelRounding, Neighbours, Source, places_of
from exactile.percentiles.statistic import Reduction

_FEW = 8


class Percentiles(Reduction):
    def __init__(self, quantiles: Quantiles) -> None:
        self.quantiles, self.shape = quantiles, quantiles.shape
        self.needs_few_ranks = len(quantiles) <= _FEW

    @property
    def names(self) -> tuple[str, ...]:
        return self.quantiles.names

    def result_type(self, options: Options, column: Column) -> ResultType:
        return result_type(options, column, options.definition.picks)

    def of_quantiles(self, quantile: Exact) -> Exact:
        return quantile

    def solve(self, options: Options, source: Source) -> list[Results]:
        kind = self.result_type(options, source.column)
        if not source.has_neighbours(options.definition):
            if _is_native(source.column, kind) and (
                done := source.round_sampled(options, self.quantiles, kind)
            ):
                return [finished(options, done.census, kind, done.table)]
            census, exact, undefined = unrounded(options, source, self.quantiles)
            return [rounded(options, census, kind, exact, undefined)]
        if _is_native(source.column, kind) and (
            done := source.round_in_kernel(options, self.quantiles, kind.dtype)
        ):
            return [_settled(options, self.quantiles, kind, done, source.has_shares)]
        return [between_neighbours(options, source.neighbours(options, self.quantiles))]


def between_neighbours(options: Options, found: Neighbours) -> Results:
    """The percentiles that lie between these neighbours, rounded."""
    census, quantiles = found.census, found.quantiles
    kind = result_type(options, census.column, found.definition.picks)
    table = np.zeros(found.lower.shape, kind.dtype)
    if _is_native(census.column, kind) and census.counts.dtype != object:
        any_left, _, unsettled = _kernel.round_neighbours(
            census.column.values,
            kernel_definition(found.definition),
            quantiles.ratios,
            census.counts,
            found.lower,
            found.upper,
            found.halfway,
            options.as_written,
            table,
        )
        if not any_left:
            return _settled(options, quantiles, kind, KernelRounding(census, table, unsettled), found.halfway)
    places = found.places()
    undefined = undefined_cells(options, census, quantiles, places.defined)
    rows, columns = cells = np.nonzero(places.defined & usable_slices(options, census)[:, np.newaxis])
    table[cells] = _round(
        options, census.column, kind, places, rows, columns, found.lower[cells], found.upper[cells]
    )
    return finished(options, census, kind, table, undefined)


def _is_native(column: Column, kind: ResultType) -> bool:
    """Whether the kernel can write results of this type."""
    return not column.codebook and kind.dtype != object and kind.dtype.itemsize <= 8


def _settled(
    options: Options, quantiles: Quantiles, kind: ResultType, done: KernelRounding, halfway: bool
) -> Results:
    census, table, unsettled = done
    if quantiles.all_in_range and options.definition.past_ends != "undefined" and not unsettled:
        return finished(options, census, kind, table)
    places = places_of(options.definition, quantiles, census.counts, halfway)
    undefined = undefined_cells(options, census, quantiles, places.defined)
    usable = usable_slices(options, census)
    if cells := [cell for cell in unsettled if usable[cell[0]] and places.defined[cell[:2]]]:
        rows, columns, lower, upper = np.array(cells, np.int64).T
        table[rows, columns] = _round(options, census.column, kind, places, rows, columns, lower, upper)
    return finished(options, census, kind, table, undefined)


def _round(
    options: Options,
    column: Column,
    kind: ResultType,
    places: Places,
    rows: Array,
    columns: Array,
    lower: Array,
    upper: Array,
) -> Array:
    """The results of some cells, in exact arithmetic."""
    tops = places.numerators[rows, columns].astype(object)
    bottoms = np.array(places.denominators, object)[columns]
    if column.codebook and (step := column.codebook.step):
        # Values are multiples of one step, so each result is one ratio of integers.
        codes = lower.astype(object) * (bottoms - tops) + upper.astype(object) * tops
        results = kind.round_ratios(codes * step.numerator, bottoms * step.denominator)
    else:
        lows, highs = (exact_at(column, side, options.as_written) for side in (lower, upper))
        results = map(kind.round, map(interpolate, lows, highs, map(Fraction, tops, bottoms)))
    return np.fromiter(results, kind.dtype, len(rows))
