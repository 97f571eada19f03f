"""Where the search looks: bins of time, and sets of up to three fields."""

import datetime as dt
import itertools
import math
from collections.abc import Callable
from typing import Literal, NamedTuple, TypeAlias

import numpy as np

from exactile.notation.options import option
from exactile.tables.incidents.baseline import may_be_a_cause, share_told_by_time
from exactile.tables.incidents.records import Sample
from exactile.tables.read.batches import Mask, RowIndexes
from exactile.tables.request import times

MOST_COMBINATIONS = 1_000_000  # of the values of one set of fields
_MOST_BINS = 400
_STEP_NAMES = "1s 2s 5s 10s 15s 30s 1m 2m 5m 10m 15m 30m 1h 2h 3h 6h 12h 1d 1w 4w 52w"
_STEPS = [times.read_interval(step) for step in _STEP_NAMES.split()]
FITTED_ROWS = 200_000  # that what is usual is learned from

Where: TypeAlias = tuple[tuple[int, int], ...]  # the index of each condition's field, and its code


class Incident(NamedTuple):
    score: float
    where: Where
    begin: int  # in bins
    end: int
    kind: Literal["slow", "missing", "new"] = "slow"


class Grid:
    def __init__(self, sample: Sample, zone: dt.tzinfo, notify: Callable[[str], object]):
        self.fields, size, random = sample.fields, len(sample.times), np.random.default_rng(0)
        self._lots = random.integers(0, 1 << 16, size, np.uint16)
        fitted = random.permutation(self.drawn(np.ones(size, bool), FITTED_ROWS))
        self.step, self.edges = _intervals(sample.times, fitted, zone)
        self.bins = self.edges[1:].searchsorted(sample.times, "right").astype(np.uint16)
        told = [share_told_by_time(field, self.bins, fitted) for field in self.fields]
        self.causes = {
            index: field for index, field in enumerate(self.fields) if may_be_a_cause(field, told[index])
        }
        # A field that only tells the time would say the stretch again in other words.
        searched = [index for index, share in enumerate(told) if share < 0.75]
        sets = [own for count in range(4) for own in itertools.combinations(searched, count)]
        self.sets = [own for own in sets if math.prod(self.fields[i].size for i in own) <= MOST_COMBINATIONS]
        if skipped := len(sets) - len(self.sets):
            notify(
                f"left out {skipped:,} of {len(sets):,} sets of fields, whose values combine in over "
                f"{MOST_COMBINATIONS:,} ways; {option('where')} narrows the rows"
            )

    def drawn(self, among: Mask, most: int) -> RowIndexes:
        """These rows, or a fair sample of about `most` of them."""
        if (count := np.count_nonzero(among)) > most:
            among = among & (self._lots < (most << 16) // count)
        return np.flatnonzero(among)

    def rows_where(self, where: Where, among: Mask) -> RowIndexes:
        mask = among.copy()
        for index, code in where:
            mask &= self.fields[index].codes == code
        return np.flatnonzero(mask)

    def combinations(self, where: Where) -> int:
        return math.prod(self.fields[index].size for index, _ in where)

    def cost(self, where: Where) -> float:
        """The more groups of a kind there are, the higher the best of them scores by chance."""
        return math.log(math.comb(len(self.fields), len(where)) * self.combinations(where)) + len(where)


def _intervals(moments: times.Times, sampled: RowIndexes, zone: dt.tzinfo) -> tuple[int, times.Times]:
    """The finest step that gives few enough bins, and their edges. A gap of any length is one bin."""
    seen = np.sort(np.append(moments[sampled[:20_000]], [moments.min(), moments.max()]))
    step = next(
        step for step in _STEPS if np.count_nonzero(np.diff(seen // step)) < _MOST_BINS or step == _STEPS[-1]
    )
    starts = times.interval_starts(seen, step, zone)
    ends = times.interval_starts(starts + (step + step // 4), step, zone)  # A day may have 25 hours.
    return step, np.array(sorted({*starts.tolist(), *ends.tolist()}))
