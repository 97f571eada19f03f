"""The interquartile range."""

from fractions import Fraction
from typing import Any

import numpy as np

from exactile import _kernel
from exactile.columns.column import Box, Column, ResultType
from exactile.columns.weights import Weighting
from exactile.exact.interpolation import difference
from exactile.exact.numbers import Exact
from exactile.percentiles.methods import Method
from exactile.percentiles.options import NO_DEFAULT, Axis, NanPolicy, Options, read_options
from exactile.percentiles.pipeline import reduce
from exactile.percentiles.quantiles import Quantiles
from exactile.percentiles.results import Results, difference_type, rounded, unrounded
from exactile.percentiles.sources.source import Source
from exactile.percentiles.statistic import Reduction, reduce_in_kernel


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
        if source.has_neighbours(options.definition) and options.definition.past_ends != "undefined":
            results = reduce_in_kernel(_kernel.interquartile_ranges, options, source, kind, self.quantiles)
            if results:
                return [results]
        census, quartiles, undefined = unrounded(options, source, self.quantiles)
        ranges = [None if None in pair else self.of_quantiles(*pair) for pair in quartiles.tolist()]
        exact = np.array(ranges, object).reshape(-1, 1)
        return [rounded(options, census, kind, exact, undefined[:, :1] | undefined[:, 1:])]
