"""`summary`: the count, the ends and the four percentiles that latency reports use."""

from fractions import Fraction
from typing import Any

import numpy as np

from exactile import _kernel
from exactile.columns.weights import Weighting
from exactile.notation.percentiles import SUMMARY_QUANTILES
from exactile.percentiles import pipeline
from exactile.percentiles.groups import GroupLabels
from exactile.percentiles.methods import DEFINITIONS, Method
from exactile.percentiles.options import NO_DEFAULT, Axis, NanPolicy, Options, read_options
from exactile.percentiles.quantiles import Quantiles
from exactile.percentiles.results import Results, joined
from exactile.percentiles.sources.source import Source
from exactile.percentiles.statistic import Reduction
from exactile.percentiles.statistics.percentiles import Percentiles

_ENDS = Percentiles(Quantiles([Fraction(0), Fraction(1)]))
_MIDDLE = Percentiles(Quantiles(SUMMARY_QUANTILES.values()))
_PERCENTILES = [float(100 * q) for q in SUMMARY_QUANTILES.values()]


def summary(
    values: Any,
    *,
    axis: Axis = None,
    by: Any = None,
    method: Method = "linear",
    weights: Any = None,
    weighting: Weighting | None = None,
    nan_policy: NanPolicy | None = None,
    exact: bool = False,
    default: Any = NO_DEFAULT,
) -> Any:
    """A dict of the count, min, max, p50, p95, p99 and p99.9. The options are those of `percentile`.

    With no values the count is 0, and every other figure is None, or `default`. With `axis` each figure
    is an array, and with `by` they are the columns of `Groups`.

    >>> summary(range(10, 101, 10))
    {'count': 10, 'min': 10, 'max': 100, 'p50': 55.0, 'p95': 95.5, 'p99': 99.1, 'p999': 99.91}
    """
    figures = _kernel.answer_directly(
        "summary",
        values,
        _PERCENTILES,
        axis,
        False,
        method,
        weights,
        nan_policy,
        exact,
        default,
        by,
        weighting,
    )
    if figures is not None:
        return dict(zip(("count", *Summary.names), figures, strict=True))
    statistic, options = Summary(), read_options(method, nan_policy, exact, default, weighting)
    solved = pipeline.solve(statistic, options, values, axis, by, weights, may_be_empty=True)
    counts = np.asarray(solved.tables[0].counts)
    if isinstance(solved.rows, GroupLabels):
        table = joined(solved.tables, axis=1)
        return solved.rows.groups(counts, table.array(_stand_in(table, default)), statistic.names)
    if shape := solved.rows.kept():
        figures = [
            table.take(column, 1).map(lambda own: own.reshape(shape)).array(_stand_in(table, default))
            for table in solved.tables
            for column in range(table.values.shape[1])
        ]
        return {"count": counts.reshape(shape), **dict(zip(statistic.names, figures, strict=True))}
    figures = [
        one for table in solved.tables for one in table.scalars(None if default is NO_DEFAULT else default)
    ]
    return {"count": int(counts[0]), **dict(zip(statistic.names, figures, strict=True))}


class Summary(Reduction):
    names = ("min", "max", *SUMMARY_QUANTILES)
    needs_few_ranks = True

    def solve(self, options: Options, source: Source) -> list[Results]:
        ends = _ENDS.solve(options._replace(definition=DEFINITIONS["inverted_cdf"]), source)
        return ends + _MIDDLE.solve(options, source)


def _stand_in(table: Results, default: Any) -> Any:
    """In an array, an empty slice has NaN, or None where the type has no NaN."""
    return None if default is NO_DEFAULT and not table.has_nan else default
