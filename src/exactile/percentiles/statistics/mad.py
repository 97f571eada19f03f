"""The median distance from the median."""

import math
from fractions import Fraction
from typing import Any

import numpy as np

from exactile import _kernel
from exactile.columns.column import Box, Column, ResultType
from exactile.columns.weights import Weighting
from exactile.exact.interpolation import difference, interpolate
from exactile.exact.numbers import Exact
from exactile.percentiles.methods import Definition, Method
from exactile.percentiles.options import NO_AXIS, NO_DEFAULT, Axis, NanPolicy, Options, read_options
from exactile.percentiles.pipeline import reduce
from exactile.percentiles.quantiles import MEDIAN
from exactile.percentiles.results import Results, difference_type, rounded, usable_slices
from exactile.percentiles.sources.ordered import Ordered
from exactile.percentiles.sources.sorted_slice import SortedSlice
from exactile.percentiles.sources.source import Census, Source
from exactile.percentiles.statistic import Reduction, reduce_in_kernel

_HALF = Fraction(1, 2)


def mad(
    a: Any,
    axis: Axis = NO_AXIS,
    *,
    by: Any = None,
    method: Method = "linear",
    keepdims: bool = False,
    weights: Any = None,
    weighting: Weighting | None = None,
    nan_policy: NanPolicy | None = None,
    exact: bool = False,
    default: Any = NO_DEFAULT,
) -> Any:
    """The median distance from the median, unscaled. `method` defines both medians.

    A table needs an `axis`, which is None to pool it. The other options are those of `percentile`.

    >>> mad([1, 2, 4, 8, 16, 32])
    4.5
    """
    result = _kernel.answer_directly(
        "mad", a, None, axis, keepdims, method, weights, nan_policy, exact, default, by, weighting
    )
    if result is not None:
        return result
    options = read_options(method, nan_policy, exact, default, weighting)
    return reduce(Mad(), options, a, axis, by, weights, keepdims)


class Mad(Reduction):
    names = ("mad",)
    quantiles = MEDIAN

    def box(self, values: Column) -> Box:
        return values.box.of_differences()

    def result_type(self, options: Options, column: Column) -> ResultType:
        return difference_type(options, column)

    def of_neighbours(self, lower: Exact, upper: Exact, *far: Exact) -> Exact:
        """From the two values that the median lies halfway between, and the two at the middle distances."""
        median = interpolate(lower, upper, _HALF)
        if not isinstance(median, Fraction):
            return math.nan
        first, second = (_apart(value, median) for value in far)
        return interpolate(first, second, _HALF)

    def solve(self, options: Options, source: Source) -> list[Results]:
        kind, definition, slices = self.result_type(options, source.column), options.definition, source.slices
        source.has_neighbours(definition)  # which raises for weights that the definition can't take
        if results := reduce_in_kernel(_kernel.median_distances, options, source, kind, MEDIAN):
            return [results]

        if not source.has_shares:
            each = list(source.each_slice())
        elif slices is not None:
            each = [
                SortedSlice(source.column, *slices.present(row), source.facts) for row in range(len(slices))
            ]
        else:
            raise ValueError("mad takes weights that are not counts only in memory; call .compute() first")
        census = Census.of(source.column, each)
        usable = usable_slices(options, census)
        distances = [
            _exact_mad(one, definition) if own else None for one, own in zip(each, usable, strict=True)
        ]
        return [rounded(options, census, kind, np.array(distances, object).reshape(-1, 1))]


def _exact_mad(values: Ordered, definition: Definition) -> Exact | None:
    (median,) = values.quantiles(definition, [_HALF])
    if not isinstance(median, Fraction):
        return math.nan
    if isinstance(values, SortedSlice) and values.facts and values.facts.are_shares:
        distances = values.map(lambda value: _apart(value, median))
        return distances.quantiles(definition, [_HALF])[0]
    rank, numerator, denominator, _ = definition.place(values.count, _HALF)
    start = _balanced_start(values, median, rank)
    lower, upper = (_distance(values, median, own, start) for own in (rank, rank + (numerator > 0)))
    return interpolate(lower, upper, Fraction(numerator, denominator))


def _apart(value: Exact, median: Fraction) -> Exact:
    return difference(max(value, median), min(value, median))


def _reaches(values: Ordered, median: Fraction, rank: int, starts: list[int]) -> list[tuple[Exact, Exact]]:
    """How far the stretch of `rank + 1` values from each start reaches under the median, and over it."""
    ends = values.exact(values.at_ranks([end for start in starts for end in (start, start + rank)]))
    return [
        (difference(median, first), difference(last, median))
        for first, last in zip(ends[::2], ends[1::2], strict=True)
    ]


def _balanced_start(values: Ordered, median: Fraction, rank: int) -> int:
    """The values nearest to the median are one stretch of the sorted values. This is the first start from
    which a stretch reaches as far over the median as under it. Each round narrows the search many times."""
    begin, end = 0, values.count - rank
    while begin < end:
        starts = sorted(
            {begin + (end - begin) * probe // (values.probes + 1) for probe in range(1, values.probes + 1)}
        )
        for start, (under, over) in zip(starts, _reaches(values, median, rank, starts), strict=True):
            if over >= under:
                end = start
                break
            begin = start + 1
    return begin


def _distance(values: Ordered, median: Fraction, rank: int, start: int) -> Exact:
    """The distance of this rank. The best stretch starts at most two before the balanced `start`."""
    starts = list(range(max(start - 2, 0), min(start + 1, values.count - rank)))
    return min(map(max, _reaches(values, median, rank, starts)))
