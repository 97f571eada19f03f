"""Sample, bracket, sieve, select: order statistics of data in pieces.

The pieces may be a file's batches or Dask's partitions. Each pass counts exactly, so the sample decides
how many passes are needed and never the answer.
"""

import bisect
import itertools
from collections.abc import Callable, Iterable, Sequence
from fractions import Fraction

import numpy as np

from exactile import _kernel
from exactile._records import record
from exactile.columns.column import Column
from exactile.columns.ordinals import Array, can_be_nan, lowest_ordinal
from exactile.columns.weights import WeightFacts
from exactile.percentiles.sources.pieces import brackets
from exactile.percentiles.sources.pieces.brackets import Cells, Target
from exactile.percentiles.sources.pieces.passes import (
    KEEP,
    ChangedSourceError,
    Kept,
    Passes,
    Sieve,
    Sieved,
    Surveyed,
)
from exactile.percentiles.sources.pieces.sums import Weigh
from exactile.percentiles.sources.source import RanksOf, integers, ranks_within


@record
class Search:
    """The passes after the survey, over the pieces of one slice."""

    column: Column  # empty, of the pieces' kind
    survey: Surveyed
    limit: int  # the most values that one pass may keep
    facts: WeightFacts | None  # None without weights
    total: int = 0  # the weight of the values, once a pass has counted it
    nans: int = 0
    rows: int = 0

    def ranked(self, ranks_of: RanksOf, omit_nan: bool = True) -> Passes[list[int]]:
        """Without `omit_nan`, the first NaN makes further passes needless."""

        def ranks(count: int) -> list[int]:
            return list(map(int, ranks_within(ranks_of, integers([count]))[0]))

        shares = [rank / max(self.survey.rows, 1) for rank in ranks(self.survey.rows)]
        return (yield from self._find(shares, lambda: ranks(self.total), omit_nan))

    def at_ranks(self, ranks: Sequence[int], total: int) -> Passes[list[int]]:
        """For ranks among a `total` that an earlier pass found."""
        return (yield from self._find([rank / total for rank in ranks], lambda: list(ranks)))

    def at_shares(self, shares: Sequence[Fraction]) -> Passes[tuple[list[int], list[int]]]:
        """As `Ordered.at_shares`, for real weights.

        They are summed in rounded units, which leaves each answer between two ranks.
        """

        def ranks() -> list[int]:
            assert self.facts
            sums = self.facts.epsilon, self.facts.tiniest, self._exponent or 0, self.rows, max(self.total, 1)
            ends = [_kernel.possible_ranks(*sums, float(q)) for q in shares]
            return [first for first, _ in ends] + [last for _, last in ends]

        found = yield from self._find([float(q) for q in shares], ranks)
        reaching, exceeding = found[: len(shares)], found[len(shares) :]
        if near_ties := [index for index in range(len(shares)) if reaching[index] != exceeding[index]]:
            stretches = [Target(reaching[index], exceeding[index] + 1, 0, []) for index in near_ties]
            candidates = yield from self._values_within(stretches)
            weighed = yield Weigh.up_to(candidates, self.facts)
            sums, total = weighed.up_to(candidates).tolist(), weighed.weights[:-1].sum()
            if not total:
                raise ChangedSourceError
            for index in near_ties:
                reach = bisect.bisect_left(sums, shares[index] * total, hi=len(sums) - 1)
                exceed = bisect.bisect_right(sums, shares[index] * total, hi=len(sums) - 1)
                # At either end, both are the first or the last value that has any weight.
                reaching[index] = int(candidates[exceed if shares[index] == 0 else reach])
                exceeding[index] = int(candidates[reach if shares[index] == 1 else exceed])
        return reaching, exceeding

    def _values_within(self, stretches: list[Target]) -> Passes[Array]:
        """The distinct ordinals in `stretches`, and the last of each cell, in which ties are only counted."""
        cuts, roles, _ = brackets.keep_whole(stretches, self._lowest)
        step = Sieve(cuts, roles, self.survey.rows, exponent=self._exponent)
        between = yield from self._sieve(step)
        lasts = np.array([stretch.end - 1 for stretch in stretches], np.int64)
        return np.unique(np.concatenate([between.kept.joined().astype(np.int64), cuts - 1, lasts]))

    def _find(
        self, shares: list[float], ranks_wanted: Callable[[], list[int]], omit_nan: bool = True
    ) -> Passes[list[int]]:
        """The ordinals at some ranks near `shares`, which can be named only once the values are counted."""
        if self.survey.rows == 0:
            return [0] * len(ranks_wanted())
        targets = [Target(self._lowest, -self._lowest, self.survey.rows, sorted(set(shares)))]
        plan = self._plan(targets, self.survey.sample, narrowing=False)
        sieved = yield from self._sieve(self._step(plan))
        self.total, self.nans = int(sieved.weights[:-1].sum()), int(sieved.weights[-1])
        self.rows = int(sieved.rows[:-1].sum())
        ranks = ranks_wanted()
        if self.total == 0 or (self.nans and not omit_nan):
            return [0] * len(ranks)

        found: dict[int, int] = {}
        while targets := self._settle(sorted(set(ranks) - set(found)), plan, sieved, found):
            plan = self._plan(targets, sieved.kept, narrowing=True)
            sieved = yield from self._sieve(self._step(plan))
            if sieved.weights[:-1].sum() != self.total:
                raise ChangedSourceError
        return [found[rank] for rank in ranks]

    def _settle(self, ranks: list[int], plan: Cells, sieved: Sieved, found: dict[int, int]) -> list[Target]:
        """Adds to `found` the ranks that this pass settles, and returns the cells of the others."""
        bounds = [self._lowest, *plan.cuts.tolist(), -self._lowest]
        weights = sieved.weights[:-1].tolist()
        whole = (plan.roles == KEEP) & (sieved.kept.rate == 1)
        below = [0, *itertools.accumulate(weights)]
        kept_below = [0, *itertools.accumulate(np.where(whole, sieved.weights[:-1], 0).tolist())]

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

    def _plan(self, targets: list[Target], kept: Kept, narrowing: bool) -> Cells:
        if narrowing and sum(target.rows for target in targets) <= self.limit:
            return brackets.keep_whole(targets, self._lowest)
        sample: Array = np.sort(kept.joined()).astype(np.int64, copy=False)
        if can_be_nan(self.column.values.dtype):
            sample = sample[sample.searchsorted(self._lowest, "right") :]
        return (brackets.grid if self.facts else brackets.bracket)(targets, sample, self._lowest, narrowing)

    def _step(self, plan: Cells) -> Sieve:
        share = plan.expected / max(self.survey.rows, 1)
        rate = 1.0 if plan.expected <= self.limit + 1 else self.limit / plan.expected / 2
        return Sieve(plan.cuts, plan.roles, self.limit, share, rate, self._exponent)

    def _sieve(self, step: Sieve) -> Passes[Sieved]:
        sieved: Sieved = yield step
        if sieved.rows.sum() != self.survey.rows:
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
    held = _kernel.Slices(values, None, None, None, False, None, counts, nans)
    held.at_ranks(np.array([len(values)]), np.array(ranks), found)
    return list(map(int, found))
