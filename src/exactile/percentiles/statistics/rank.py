"""The inverse question: what share of the values lies at or under x, or under each of themselves?"""

import math
from dataclasses import dataclass, replace
from fractions import Fraction
from typing import Any, Literal, Self, TypeAlias

import numpy as np

from exactile import _kernel
from exactile.columns.column import PLAIN, PYTHON, Box, Column, ResultType
from exactile.columns.limits import last_ordinals
from exactile.columns.ordinals import Array, lowest_ordinal, to_ordinals
from exactile.columns.values import comparable, read_argument
from exactile.columns.weights import Weighting
from exactile.percentiles.options import NO_DEFAULT, Axis, NanPolicy, Options, read_options
from exactile.percentiles.partition import Partition, Shape, Slices
from exactile.percentiles.pipeline import reduce
from exactile.percentiles.quantiles import Quantiles
from exactile.percentiles.results import Results, finished, percentage_type, usable_slices
from exactile.percentiles.sources.memory import Memory
from exactile.percentiles.sources.sorted_slice import SortedSlice
from exactile.percentiles.sources.source import Source
from exactile.percentiles.statistic import Reduction, Transform

RankKind: TypeAlias = Literal["weak", "strict", "mean"]

# A rank is the mean of one or two counts: without the values that tie with x, and with them.
_COUNTS_TIES = {"strict": (False,), "mean": (False, True), "weak": (True,)}
_METHODS = {"max": 2, "average": 3, "min": 4, "first": 5, "ordinal": 5, "dense": 6}  # the kernel's `Ties`


def percentile_rank(
    values: Any,
    x: Any,
    *,
    kind: RankKind = "weak",
    axis: Axis = None,
    by: Any = None,
    weights: Any = None,
    weighting: Weighting | None = None,
    nan_policy: NanPolicy | None = None,
    exact: bool = False,
    default: Any = NO_DEFAULT,
) -> Any:
    """The percentage of `values` that lie at or under `x`, which may be an array of any shape.

    `kind="strict"` counts only those under `x`, and `"mean"` counts ties as half. The comparison is
    exact whatever the two types. Weights may be any; the other options are those of `percentile`.

    >>> percentile_rank([10, 20, 30, 40], 30), percentile_rank([10, 20, 30, 40], 30, kind="strict")
    (75.0, 50.0)
    """
    result = _kernel.answer_directly(
        "rank", values, x, axis, False, kind, weights, nan_policy, exact, default, by, weighting
    )
    if result is not None:
        return result
    options = read_options("linear", nan_policy, exact, default, weighting)
    return reduce(RankOf(read_argument(x, "x"), read_kind(kind)), options, values, axis, by, weights)


def read_kind(kind: Any) -> RankKind:
    if not isinstance(kind, str) or kind not in _COUNTS_TIES:
        raise ValueError(f"kind={kind!r} is not one of 'weak', 'strict' and 'mean'")
    return kind  # type: ignore[return-value]


@dataclass
class RankOf(Reduction):
    """The rank of each of `x` in each slice."""

    x: Column
    kind: RankKind

    def __post_init__(self) -> None:
        self.shape: Shape = self.x.values.shape

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(f"rank_{index}" for index in range(self.x.values.size)) if self.shape else ("rank",)

    def box(self, values: Column) -> Box:
        return PLAIN if values.box is not PYTHON else PYTHON

    def beside(self, values: Column) -> Self:
        return replace(self, x=replace(comparable(self.x, values, "x"), box=PLAIN, labels=None))

    def solve(self, options: Options, source: Source) -> list[Results]:
        lasts, x_is_nan = last_ordinals(source.column, self.x, _COUNTS_TIES[self.kind])
        lowest = lowest_ordinal(source.column.values.dtype)
        limits = np.maximum(lasts, lowest).astype(np.int64, copy=False)
        census, weights, totals = source.cumulative(limits.ravel())
        sides = weights.reshape(len(totals), *lasts.shape)
        sides[:, lasts < lowest] = 0
        parts = sides[:, 0] if len(lasts) == 1 else sides.sum(axis=1)
        table = _percentages(parts, len(lasts) * np.where(totals, totals, 1)[:, np.newaxis], options)
        table[:, x_is_nan.ravel()] = math.nan
        return [finished(options, census, percentage_type(options), table)]


class OwnRanks(Transform):
    """The rank of each value in its own slice."""

    shape: Shape = ()
    quantiles = Quantiles([])

    def __init__(self, kind: RankKind) -> None:
        self._kind = read_kind(kind)
        self.ties = list(_COUNTS_TIES).index(kind)  # in the kernel's enumeration
        self.direction_and_scale: dict[str, Any] = {}  # where they are not rising and a percentage

    @classmethod
    def by_method(cls, method: str, descending: bool = False, scale: int = 0) -> Self:
        """Ranks from 1, as pandas and Polars name them; or, given a `scale`, that times their share.

        They take neither weights nor `exact`.
        """
        if not isinstance(method, str) or method not in _METHODS:
            raise ValueError(f"method={method!r} is not one of {', '.join(map(repr, _METHODS))}")
        ranks = cls("weak")
        ranks.ties = _METHODS[method]
        ranks.direction_and_scale = {"descending": bool(descending), "scale": scale}
        return ranks

    def box(self, values: Column) -> Box:
        return PLAIN

    def result_type(self, options: Options, column: Column) -> ResultType:
        return percentage_type(options)

    def solve(self, options: Options, partition: Partition) -> Results:
        column = partition.column
        if len(partition.axes) > 1:  # so that the values within a slice come in the order of their indexes
            partition = replace(partition, column=replace(column, values=np.ascontiguousarray(column.values)))
        slices = partition.slices
        if self.direction_and_scale and (options.exact or partition.weights):
            raise TypeError("a rank by method= takes neither weights= nor exact=; percentile_rank does")
        if options.exact or not slices.counts_under(2**45):
            in_slices = self._exactly(options, slices)
        else:
            in_slices = np.empty(slices.column.values.size)
            _kernel.ranks_in_slices(*slices.for_kernel(), self.ties, in_slices, **self.direction_and_scale)
        ranks = partition.in_rows(in_slices, math.nan)
        if not options.omit_nan and (column.values != column.values).any():
            census = Memory(replace(partition, weights=None)).cumulative(np.empty(0, np.int64))[0]
            ranks[~usable_slices(options, census)[partition.row_slices()]] = math.nan
        return Results(ranks, column.absent)

    def _exactly(self, options: Options, slices: Slices) -> Array:
        column, ties = slices.column, _COUNTS_TIES[self._kind]
        ordinals = to_ordinals(column.values).astype(np.int64).ravel()
        ranks = np.full(ordinals.size, math.nan, percentage_type(options).dtype)
        for row, (size, end) in enumerate(zip(slices.sizes(), slices.sizes().cumsum(), strict=True)):
            one = SortedSlice(column, *slices.present(row), slices.weights.facts if slices.weights else None)
            if one.total:
                own = ordinals[end - size : end]
                parts = sum(one.weights_under(own, counted) for counted in ties)
                ranks[end - size : end] = _percentages(
                    np.asarray(parts), np.array(len(ties) * one.total, object), options
                )
        ranks[column.gaps_and_nans().ravel()] = math.nan
        return ranks


def _percentages(parts: Array, totals: Array, options: Options) -> Array:
    if not options.exact and parts.dtype != object and 100 * int(totals.max(initial=0)) < 2**53:
        return np.asarray(100.0 * parts / totals)  # both are exact as floats, so the division rounds once
    exact = np.frompyfunc(Fraction, 2, 1)(100 * parts.astype(object), totals.astype(object))
    return np.asarray(exact, percentage_type(options).dtype)
