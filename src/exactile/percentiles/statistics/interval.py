"""A percentile with its error bars."""

import math
from fractions import Fraction
from functools import partial
from typing import Any

import numpy as np

from exactile.columns.numbers import exact_at
from exactile.columns.ordinals import Array, from_ordinals
from exactile.columns.weights import Weighting
from exactile.notation.confidence import read_confidence
from exactile.notation.percentiles import percentile_label
from exactile.percentiles import pipeline
from exactile.percentiles.groups import GroupLabels
from exactile.percentiles.inference.binomial import count_for_both_limits, limit_ranks
from exactile.percentiles.inference.results import Interval
from exactile.percentiles.methods import Definition, Method
from exactile.percentiles.options import NO_DEFAULT, Axis, NanPolicy, Options, read_options
from exactile.percentiles.quantiles import Quantiles
from exactile.percentiles.results import Results, joined, narrowed, result_type
from exactile.percentiles.sources.ordered import Ordered
from exactile.percentiles.sources.source import Census, Neighbours, Ranked, Source
from exactile.percentiles.statistic import Reduction
from exactile.percentiles.statistics.percentiles import Percentiles, between_neighbours


def percentile_interval(
    values: Any,
    p: Any,
    confidence: Any = 0.95,
    *,
    axis: Axis = None,
    by: Any = None,
    method: Method = "linear",
    weights: Any = None,
    weighting: Weighting | None = None,
    nan_policy: NanPolicy | None = None,
    exact: bool = False,
    default: Any = NO_DEFAULT,
) -> Interval:
    """The `p`-th percentile, and two of the values that hold the population's between them.

    It assumes only that the values were drawn independently from one distribution.

    >>> percentile_interval([n * n for n in range(1, 21)], 50)
    110.5 (36 to 225, 95.86% confidence)

    Args:
        values: Whatever `percentile` takes.
        p: From 0 to 100: a number or an array of them.
        confidence: The least chance that the limits hold the truth, such as 0.95.
        by: Keys, as in `percentile`. The results then have a row for each group.
        weighting: Needed with `weights`: "counts" if each is a number of observations, and "sampling" if
            each says how much of the population one observation stands for.
        axis, method, nan_policy, exact, default: As in `percentile`. The limits don't depend on `method`.
    """
    options = read_options(method, nan_policy, exact, default, weighting)
    statistic = Intervals(Quantiles.read(p, 100, options.has_default), read_confidence(confidence))
    solved = pipeline.solve(statistic, options, values, axis, by, weights)
    estimates, lows, highs, coverage = solved.tables
    value, low, high = (solved.present(table, statistic.shape, default) for table in (estimates, lows, highs))
    confidences = solved.shaped(coverage, statistic.shape).values
    counts, remark = np.asarray(estimates.counts), statistic.remark(np.asarray(coverage.counts))
    if isinstance(solved.rows, GroupLabels):
        width = len(statistic.quantiles)
        in_threes = np.arange(3 * width).reshape(3, width).T.ravel()
        table = joined([estimates, lows, highs], axis=1).take(in_threes, 1).array(default)
        groups = solved.rows.groups(counts, table, statistic.names)
        return Interval(value, low, high, confidences, counts, remark, _groups=groups)
    count = counts.reshape(solved.rows.kept()) if solved.rows.kept() else int(counts[0])
    return Interval(value, low, high, confidences if confidences.ndim else confidences.item(), count, remark)


class Intervals(Reduction):
    """Four tables: the percentiles, their low and their high limits, and the chance that those hold."""

    def __init__(self, quantiles: Quantiles, confidence: Fraction) -> None:
        self.quantiles, self.shape, self._confidence = quantiles, quantiles.shape, confidence

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(name + end for name in self.quantiles.names for end in ("", "_low", "_high"))

    def solve(self, options: Options, source: Source) -> list[Results]:
        if source.facts and not options.weighting:
            raise ValueError(
                "an interval depends on what the weights are: pass weighting='counts' if each is a number of "
                "observations, or weighting='sampling' if each is the share that one observation stands for"
            )
        if source.has_shares:
            (estimates,) = Percentiles(self.quantiles).solve(options, source)
            sizes, limits = self._sampled_limits(source)
        else:
            # One selection finds the neighbours and the limits together.
            ranked = source.ranked(partial(self._ranks, options.definition))
            estimates = between_neighbours(
                options, Neighbours.among(options.definition, self.quantiles, ranked)
            )
            sizes = self._for_each_quantile(ranked.census.counts)
            limits = Ranked(ranked.census, ranked.ordinals[:, 2 * len(self.quantiles) :])
        ranks, coverage = self._limit_ranks(sizes)
        low, high = _with_infinities(_values_at(options, limits), (ranks < 0) | (ranks >= np.tile(sizes, 2)))
        if not options.omit_nan and (spoiled := limits.census.nans > 0).any():
            low[spoiled] = high[spoiled] = "NaT" if low.dtype.kind in "mM" else math.nan
            coverage[spoiled] = math.nan
        return [estimates, *(Results(table, counts=sizes) for table in (low, high, coverage))]

    def remark(self, sizes: Array) -> str:
        """How many values would give both limits, where some slice has too few."""
        remarks = []
        for q, own in dict(zip(self.quantiles.fractions, sizes.T, strict=True)).items():
            if q is None:
                continue
            name, enough = f"p{percentile_label(q)}", count_for_both_limits(q, self._confidence)
            if enough is None:
                remarks.append(f"no sample gives {name} both limits")
            elif (own < enough).any():
                remarks.append(f"{enough:,} values would give {name} both limits")
        return "; ".join(remarks[:3])

    def _ranks(self, definition: Definition, counts: Array) -> Array:
        return np.hstack(
            [
                self.quantiles.neighbour_ranks(definition, counts),
                self._limit_ranks(self._for_each_quantile(counts))[0],
            ]
        )

    def _for_each_quantile(self, counts: Array) -> Array:
        return counts[:, np.newaxis].repeat(len(self.quantiles), axis=1)

    def _limit_ranks(self, sizes: Array) -> tuple[Array, Array]:
        """For each row of sizes, the ranks of the low limits and then of the high ones; and the coverage."""
        low, high, coverage = np.empty_like(sizes), np.empty_like(sizes), np.empty(sizes.shape)
        for column, q in enumerate(self.quantiles.fractions):
            different, rows = np.unique(sizes[:, column], return_inverse=True)
            found = [
                (-1, size, 1.0) if q is None else limit_ranks(size, q, self._confidence)
                for size in different.tolist()
            ]
            table = np.array(found, object).reshape(-1, 3)
            for part, own in zip((low, high, coverage), table.T, strict=True):
                part[:, column] = own.astype(part.dtype)[rows]
        return np.hstack([low, high]), coverage

    def _sampled_limits(self, source: Source) -> tuple[Array, Ranked]:
        """Rank r among n is the weight from r/n to (r + 1)/n. A limit takes its outer end."""
        each, width = list(source.each_slice()), len(self.quantiles)
        sizes = np.zeros((len(each), width), np.int64)
        ordinals = np.zeros((len(each), 2 * width), np.int64)
        for row, one in enumerate(each):
            if not one.count:
                continue
            sizes[row] = [_size_at(one, estimate) for estimate in one.at_shares(self.quantiles.in_range)[0]]
            ends = self._limit_ranks(sizes[row : row + 1])[0][0] + np.repeat([0, 1], width)
            among = np.tile(sizes[row], 2)
            reaching, exceeding = one.at_shares(
                list(map(Fraction, ends.clip(0, among).tolist(), among.tolist()))
            )
            ordinals[row] = exceeding[:width] + reaching[width:]
        return sizes, Ranked(Census.of(source.column, each), ordinals)


def _size_at(sample: Ordered, estimate: int) -> int:
    """How many equal weights would give the share at or under `estimate` as surely as these weights do.

    That is Kish's size, or less where the heavy weights lie on the thin side of the estimate. Kish's alone
    gave p90 intervals that held the truth in only 83% of such samples.
    """
    (under,) = sample.weights_up_to([estimate])
    over = sample.total - under
    if not over:
        return math.floor(sample.size)
    squares_under = Fraction(under**2) / sample.size_up_to(estimate)
    variance = squares_under * over**2 + (sample.squares - squares_under) * under**2
    return max(math.floor(min(sample.size, under * over * sample.total**2 / variance)), 1)


def _values_at(options: Options, limits: Ranked) -> Array:
    """As a definition that picks an observation would give them."""
    column, filled = limits.census.column, limits.census.counts != 0
    if not (options.exact or column.codebook):
        return from_ordinals(limits.ordinals, column.values.dtype)
    kind = result_type(options, column, picks=True)
    table, found = np.zeros(limits.ordinals.shape, kind.dtype), limits.ordinals[filled]
    table[filled] = np.fromiter(map(kind.round, exact_at(column, found.ravel())), kind.dtype).reshape(
        found.shape
    )
    return narrowed(table, kind)


def _with_infinities(limits: Array, lacking: Array) -> list[Array]:
    """The low and the high limits, with an infinity for each that is lacking. Times have only NaT."""
    if limits.dtype.kind in "biu" and lacking.any():
        largest = max(-int(limits[~lacking].min(initial=0)), int(limits[~lacking].max(initial=0)))
        limits = limits.astype(np.float64 if largest <= 2**53 else object)
    sides = np.hsplit(limits, 2)
    for side, where, infinity in zip(sides, np.hsplit(lacking, 2), (-math.inf, math.inf), strict=True):
        if where.any():
            side[where] = "NaT" if side.dtype.kind in "mM" else infinity
    return sides
