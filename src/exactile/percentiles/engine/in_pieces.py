"""Sample, bracket, sieve, select: order statistics of data in pieces.

The pieces may be a file's batches or Dask's partitions. Each pass counts exactly, so the sample decides
how many passes are needed and never the answer.
"""

import bisect
import itertools
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import partial

import numpy as np

from exactile import _kernel
from exactile.columns.column import Column
from exactile.columns.ordinals import Array, DType, can_be_nan, lowest_ordinal
from exactile.columns.weights import WeightFacts
from exactile.percentiles.engine import brackets
from exactile.percentiles.engine.brackets import Plan, Target
from exactile.percentiles.engine.by_sorting import locate_share
from exactile.percentiles.engine.passes import (
    KEEP,
    ChangedSourceError,
    Kept,
    MixedTypesError,
    Passes,
    Sieve,
    Sieved,
    Survey,
    Surveyed,
    TypedSums,
)
from exactile.percentiles.engine.ranked import (
    Neighbours,
    Ranked,
    RanksOf,
    integers,
    neighbour_ranks,
    ranks_within,
    require_counts,
)
from exactile.percentiles.engine.request import Request
from exactile.percentiles.engine.results import Results, rounded
from exactile.percentiles.engine.slices import Slices

# Every step of a merge may hold samples this large, whereas later passes share their limit among the pieces.
LARGEST_SAMPLE = 1 << 22


def over_pieces(
    request: Request,
    like: Column,
    limit: int,
    facts: WeightFacts | None = None,
    into: DType | None = None,
    verify: bool = True,
) -> Passes[Results]:
    """The percentiles of all the pieces. No more than `limit` values are ever brought together.

    `like` is an empty column of the pieces' kind. Where the pieces are one group among several,
    `facts` are those of all the weights, already checked.
    """
    search = yield from _begin(like, limit, verify, facts)
    if facts is None and search.facts:
        search.facts.check(request.definition)
    search.omit_nan = request.omit_nan
    real = bool(search.facts and search.facts.real)
    ranked = (
        yield from search.at_shares(request) if real else search.at_ranks(partial(neighbour_ranks, request))
    )
    return rounded(request, Neighbours.among(request, ranked, real), into)


def ranks_in_pieces(ranks_of: RanksOf, like: Column, limit: int, verify: bool = True) -> Passes[Ranked]:
    """As `at_ranks`, for all the pieces as one slice. The other arguments are those of `over_pieces`."""
    search = yield from _begin(like, limit, verify, None)
    require_counts(search.facts)
    return (yield from search.at_ranks(ranks_of))


def _begin(like: Column, limit: int, verify: bool, facts: WeightFacts | None) -> "Passes[Search]":
    survey: Surveyed = yield Survey(min(limit, LARGEST_SAMPLE), verify)
    if len(survey.dtypes) > 1:
        raise MixedTypesError(survey.dtypes)
    column = replace(like, values=np.empty(0, next(iter(survey.dtypes), like.values.dtype)))
    return Search(column, survey, limit, verify, (facts or survey.facts) if survey.rows else None)


@dataclass
class Search:
    """The passes after the survey, over one source."""

    column: Column  # empty, of the pieces' kind
    survey: Surveyed
    limit: int  # the most values that one pass may keep
    verify: bool  # whether each pass must prove that it saw the data that the survey did
    facts: WeightFacts | None = None  # None without weights
    omit_nan: bool = True  # if not, the first NaN makes further passes needless
    total: int = 0  # the weight of the values, once a pass has counted it
    nans: int = 0
    rows: int = 0

    def at_ranks(self, ranks_of: RanksOf) -> Passes[Ranked]:
        def ranks(count: int) -> list[int]:
            return list(map(int, ranks_within(ranks_of, integers([count]))[0]))

        shares = [rank / max(self.survey.rows, 1) for rank in ranks(self.survey.rows)]
        found = yield from self._find(shares, lambda: ranks(self.total))
        return self._ranked(found, self.total)

    def at_shares(self, request: Request) -> Passes[Ranked]:
        """For real weights: each quantile's lower neighbour, and then each one's upper.

        Weights are summed in rounded units, which leaves each answer between two ranks.
        """
        quantiles = [q or Fraction(0) for q in request.quantiles]

        def ranks() -> list[int]:
            assert self.facts
            sums = self.facts.epsilon, self.facts.tiniest, self._exponent or 0, self.rows, max(self.total, 1)
            ends = [_kernel.possible_ranks(*sums, float(q)) for q in quantiles]
            return [first for first, _ in ends] + [last for _, last in ends]

        found = yield from self._find([float(q) for q in quantiles], ranks)
        lower, upper = found[: len(quantiles)], found[len(quantiles) :]
        near_ties = [index for index in range(len(quantiles)) if lower[index] != upper[index]]
        if near_ties:
            candidates, sums = yield from self._exact_sums(
                [Target(lower[i], upper[i] + 1, 0, []) for i in near_ties]
            )
            for index in near_ties:
                reach, exceed = locate_share(sums, quantiles[index])
                lower[index] = candidates[reach]
                upper[index] = candidates[reach if request.definition.picks else exceed]
        return self._ranked(lower + upper, self.rows if self.total else 0)

    def _ranked(self, found: list[int], count: int) -> Ranked:
        return Ranked(self.column, np.array([found], np.int64), integers([count]), integers([self.nans]))

    def _exact_sums(self, stretches: list[Target]) -> Passes[tuple[list[int], list[Fraction]]]:
        """The distinct ordinals in `stretches`; the exact weight up to each, and then in all."""
        cuts, roles, _ = brackets.keep_whole(stretches, self._lowest)
        between = yield from self._sieve(
            Sieve(cuts, roles, self.survey.rows, exponent=self._exponent, verify=self.verify)
        )
        candidates = sorted(
            {
                *np.unique(between.kept.joined()).tolist(),
                *(cut - 1 for cut in cuts.tolist()),
                *(stretch.end - 1 for stretch in stretches),
            }
        )
        ends = np.array([ordinal + 1 for ordinal in candidates if ordinal + 1 < -self._lowest], np.int64)
        sums, signature = yield TypedSums(ends, self.verify)
        if signature != self.survey.fingerprint or not any(sums[:-1]):
            raise ChangedSourceError
        # The last sum can be an answer only for data that changed unseen, so any candidate may follow it.
        return [*candidates, candidates[-1]], list(itertools.accumulate(sums[:-1]))

    def _find(self, shares: list[float], ranks_wanted: Callable[[], list[int]]) -> Passes[list[int]]:
        """The ordinals at some ranks near `shares`, which can be named only once the values are counted."""
        if self.survey.rows == 0:
            return [0] * len(ranks_wanted())
        targets = [Target(self._lowest, -self._lowest, self.survey.rows, sorted(set(shares)))]
        plan = self._plan(targets, self.survey.sample, narrowing=False)
        sieved = yield from self._sieve(self._step(plan))
        self.total, self.nans = int(sieved.weights[:-1].sum()), int(sieved.weights[-1])
        self.rows = int(sieved.rows[:-1].sum())
        ranks = ranks_wanted()
        if self.total == 0 or (self.nans and not self.omit_nan):
            return [0] * len(ranks)

        found: dict[int, int] = {}
        while targets := self._settle(sorted(set(ranks) - set(found)), plan, sieved, found):
            plan = self._plan(targets, sieved.kept, narrowing=True)
            sieved = yield from self._sieve(self._step(plan))
            if sieved.weights[:-1].sum() != self.total:
                raise ChangedSourceError
        return [found[rank] for rank in ranks]

    def _settle(self, ranks: list[int], plan: Plan, sieved: Sieved, found: dict[int, int]) -> list[Target]:
        """Adds to `found` the ranks that this pass settles, and returns the cells of the others."""
        bounds = [self._lowest, *plan.cuts.tolist(), -self._lowest]
        weights = sieved.weights[:-1].tolist()
        whole = (plan.roles == KEEP) & (sieved.kept.rate == 1)
        below = [0, *itertools.accumulate(weights)]
        kept_below = [
            0,
            *itertools.accumulate(itertools.starmap(int.__mul__, zip(weights, whole.tolist(), strict=True))),
        ]

        among_kept: dict[int, int] = {}
        targets: dict[int, Target] = {}
        for rank in ranks:
            cell = bisect.bisect_right(below, rank) - 1
            first, end, within = bounds[cell], bounds[cell + 1], rank - below[cell]
            if end - first == 1:
                found[rank] = first
            elif whole[cell]:
                among_kept[rank] = kept_below[cell] + within
            else:
                target = targets.setdefault(cell, Target(first, end, int(sieved.rows[cell]), []))
                target.shares.append(within / weights[cell])
        if among_kept:
            found.update(zip(among_kept, self._select(sieved.kept, among_kept.values()), strict=True))
        return list(targets.values())

    def _select(self, kept: Kept, ranks: Iterable[int]) -> list[int]:
        ordinals = kept.joined()
        if self.facts is None:
            return _at_ranks(ordinals, list(ranks))
        order = ordinals.argsort()
        weights = np.concatenate(kept.weights)[order]
        high, low = (weights >> np.uint64(32)).cumsum(), (weights & np.uint64(2**32 - 1)).cumsum()

        def through(index: int) -> int:
            return (int(high[index]) << 32) + int(low[index])

        return [
            int(ordinals[order[bisect.bisect_right(range(len(order)), rank, key=through)]]) for rank in ranks
        ]

    def _plan(self, targets: list[Target], kept: Kept, narrowing: bool) -> Plan:
        if narrowing and sum(target.rows for target in targets) <= self.limit:
            return brackets.keep_whole(targets, self._lowest)
        sample: Array = np.sort(kept.joined()).astype(np.int64, copy=False)
        if can_be_nan(self.column.values.dtype):
            sample = sample[sample.searchsorted(self._lowest, "right") :]
        return (brackets.grid if self.facts else brackets.bracket)(targets, sample, self._lowest, narrowing)

    def _step(self, plan: Plan) -> Sieve:
        share = plan.expected / max(self.survey.rows, 1)
        rate = 1.0 if plan.expected <= self.limit + 1 else self.limit / plan.expected / 2
        return Sieve(plan.cuts, plan.roles, self.limit, share, rate, self._exponent, self.verify)

    def _sieve(self, step: Sieve) -> Passes[Sieved]:
        sieved: Sieved = yield step
        if sieved.fingerprint != self.survey.fingerprint or sieved.rows.sum() != self.survey.rows:
            raise ChangedSourceError
        # Counts disagree with each other where another thread wrote to the values during the pass.
        kept = sieved.rows[:-1][step.roles == KEEP].sum()
        if sieved.rows.min() < 0 or (sieved.kept.rate == 1 and kept != sieved.kept.size):
            raise ChangedSourceError
        return sieved

    @property
    def _lowest(self) -> int:
        return lowest_ordinal(self.column.values.dtype)

    @property
    def _exponent(self) -> int | None:
        return _kernel.weight_exponent(float(self.facts.largest)) if self.facts and self.facts.real else None


def _at_ranks(values: Array, ranks: list[int]) -> list[int]:
    found, (counts, nans) = np.empty(len(ranks), np.int64), np.zeros((2, 1), np.int64)
    held = Slices(Column(values)).for_kernel(counts, nans)
    assert held
    held.at_ranks(np.array([len(values)]), np.array(ranks), found)
    return list(map(int, found))
