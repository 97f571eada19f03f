"""The interquartile range."""

import math
from fractions import Fraction
from typing import Any

import numpy as np

from exactile import _kernel
from exactile.columns.column import Box, Column, ResultType
from exactile.columns.ordinals import Array, from_ordinals
from exactile.columns.weights import Weighting
from exactile.exact.interpolation import difference
from exactile.exact.numbers import Exact
from exactile.percentiles.methods import Method
from exactile.percentiles.options import NO_DEFAULT, Axis, NanPolicy, Options, read_options
from exactile.percentiles.pipeline import reduce
from exactile.percentiles.quantiles import Places, Quantiles
from exactile.percentiles.results import (
    Results,
    difference_type,
    finished,
    rounded,
    undefined_cells,
    unrounded,
)
from exactile.percentiles.sources.source import Neighbours, Source
from exactile.percentiles.statistic import Reduction


def iqr(
    a: Any,
    axis: Axis = None,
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
    """The interquartile range: p75 less p25, neither rounded on the way. Options are those of `percentile`.

    >>> iqr([1, 2, 4, 8, 16, 32])
    11.5
    """
    result = _kernel.answer_directly(
        "iqr", a, None, axis, keepdims, method, weights, nan_policy, exact, default, by, weighting
    )
    if result is not None:
        return result
    options = read_options(method, nan_policy, exact, default, weighting)
    return reduce(Iqr(), options, a, axis, by, weights, keepdims)


class Iqr(Reduction):
    names = ("iqr",)
    needs_few_ranks = True
    quantiles = Quantiles([Fraction(1, 4), Fraction(3, 4)])

    def box(self, values: Column) -> Box:
        return values.box.of_differences()

    def result_type(self, options: Options, column: Column) -> ResultType:
        return difference_type(options, column)

    def of_quantiles(self, first: Exact, third: Exact) -> Exact:
        return difference(third, first)

    def solve(self, options: Options, source: Source) -> list[Results]:
        kind = self.result_type(options, source.column)
        if options.exact or source.column.codebook or not source.has_neighbours(options.definition):
            census, quartiles, undefined = unrounded(options, source, self.quantiles)
            ranges = [None if None in pair else self.of_quantiles(*pair) for pair in quartiles.tolist()]
            exact = np.array(ranges, object).reshape(-1, 1)
            return [rounded(options, census, kind, exact, undefined[:, :1] | undefined[:, 1:])]
        found = source.neighbours(options, self.quantiles)
        places = found.places()
        undefined = undefined_cells(options, found.census, self.quantiles, places.defined)
        table = from_ordinals(_in_kernel(found, places), kind.dtype).reshape(-1, 1)
        return [finished(options, found.census, kind, table, undefined[:, :1] | undefined[:, 1:])]


def _in_kernel(found: Neighbours, places: Places) -> Array:
    """The range is a sum of the four neighbours, each times a whole number, over one divisor."""
    divisor = math.lcm(*places.denominators)
    # Equal neighbours count as one, so that extending an infinity doesn't subtract it from itself.
    ways = np.where(found.lower == found.upper, 0, places.numerators).astype(np.int64)
    ways *= [divisor // denominator for denominator in places.denominators]
    coefficients = np.hstack([divisor - ways, ways]) * [-1, 1, -1, 1]
    coefficients[~places.defined.all(axis=1)] = 0
    results = np.empty(len(ways), np.int64)
    neighbours = np.hstack([found.lower, found.upper])
    _kernel.combine(found.census.column.values, neighbours, coefficients.astype(np.int64), divisor, results)
    return results
