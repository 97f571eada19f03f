"""The search for stretches of time, and up to three conditions, in which unusually many rows are slow.

A row is slow if it is above a percentile of its baseline. Each group's share of slow rows inside a stretch is
held against its own share outside. The clearest case is taken out, and the search goes round again.
"""

import datetime as dt
import itertools
import math
from collections.abc import Callable
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from exactile import _kernel
from exactile.notation.options import option
from exactile.percentiles.functions import percentile
from exactile.tables.incidents.baseline import LEVELS, Baseline, may_be_a_cause, share_told_by_time
from exactile.tables.incidents.records import Sample
from exactile.tables.read.batches import Mask, RowIndexes
from exactile.tables.request import times

MOST_FINDINGS = 10
MOST_COMBINATIONS = 1_000_000  # of the values of one set of fields
_MOST_ROUNDS = 30
_MOST_BINS, _MOST_SCREENED_BINS = 400, 100
_STEP_NAMES = "1s 2s 5s 10s 15s 30s 1m 2m 5m 10m 15m 30m 1h 2h 3h 6h 12h 1d 1w 4w 52w"
_STEPS = [times.read_interval(step) for step in _STEP_NAMES.split()]
_FITTED_ROWS = 200_000
_ROWS_IN_CACHE = 1 << 15
_LEAST_SLOW_ROWS = 8
_SUSPECTS_TRIED = 6
_LEAST_SCORE = 15  # as a log likelihood ratio, once each condition is paid for
_LEAST_RISE = 0.5  # of the median or of p95, as a share of the usual one


class _Pass(NamedTuple):
    level: int  # the percentile above which a row is slow
    most_conditions: int
    screened_rows: int  # at most, of the slow ones and again of the others


# The first suits most incidents, the second a change that lasts most of the log, and the third rare stalls.
_PASSES = (_Pass(85, 3, 500_000), _Pass(50, 1, 100_000), _Pass(98, 2, 100_000))

Where: TypeAlias = tuple[tuple[int, int], ...]  # the index of each condition's field, and its code


class Incident(NamedTuple):
    score: float
    where: Where
    begin: int  # in bins
    end: int


class Search:
    def __init__(self, sample: Sample, zone: dt.tzinfo, notify: Callable[[str], object]):
        self._fields, self._notify = sample.fields, notify
        self._values = sample.values.clip(-1e300, 1e300, out=sample.values)  # Infinities would give NaN.
        random, size = np.random.default_rng(0), len(sample.times)
        self._lots = random.integers(0, 1 << 16, size, np.uint16)  # so that every sample is a fair one
        self._fitted = random.permutation(
            np.flatnonzero(self._lots <= min((_FITTED_ROWS << 16) // size, 0xFFFF))
        )
        self.step, self.edges = _intervals(sample.times, self._fitted, zone)
        self.bins = _bins_of(sample.times, self.edges)
        told = [share_told_by_time(field, self.bins, self._fitted) for field in self._fields]
        causes = [
            field for field, share in zip(self._fields, told, strict=True) if may_be_a_cause(field, share)
        ]
        self._baseline = Baseline(self._values, causes, self._fitted)
        self._is_open = np.ones(size, bool)  # not yet part of a finding
        self._is_excused = np.zeros(size, bool)  # slow in a change too small to report
        self._usual = self._baseline.percentiles(self._fitted)
        # A field that only tells the time would say the stretch again in other words.
        searched = [index for index, share in enumerate(told) if share < 0.75]
        sets = [own for count in range(4) for own in itertools.combinations(searched, count)]
        self._sets = [
            own for own in sets if math.prod(self._fields[i].size for i in own) <= MOST_COMBINATIONS
        ]
        if skipped := len(sets) - len(self._sets):
            notify(
                f"left out {skipped:,} of {len(sets):,} sets of fields, whose values combine in over "
                f"{MOST_COMBINATIONS:,} ways; {option('where')} narrows the rows"
            )

    def run(self) -> list[Incident]:
        """The incidents, clearest first."""
        found: list[Incident] = []
        rounds = iter(range(_MOST_ROUNDS))
        for own in _PASSES:
            while suspect := self._clearest(own, slow := self._slow(own.level)):
                if len(found) == MOST_FINDINGS or next(rounds, None) is None:
                    self._notify(f"there may be more; {option('since')} and {option('where')} look closer")
                    return sorted(found, reverse=True)
                incident = self._settle(suspect, slow, own.level)
                if incident and not any(_repeats(incident, earlier) for earlier in found):
                    found.append(incident)
        return sorted(found, reverse=True)

    def rows_where(self, where: Where, among: Mask | None = None) -> RowIndexes:
        mask = np.ones(len(self.bins), bool) if among is None else among.copy()
        for index, code in where:
            mask &= self._fields[index].codes == code
        return np.flatnonzero(mask)

    def _slow(self, level: int) -> Mask:
        limits, cells, slow = self._usual[LEVELS.index(level)], self._baseline.cells, ~self._is_excused
        for start in range(0, len(slow), _ROWS_IN_CACHE):
            rows = slice(start, start + _ROWS_IN_CACHE)
            slow[rows] &= self._values[rows] > limits.take(cells[rows])
        return slow

    def _clearest(self, own: _Pass, slow: Mask) -> Incident | None:
        """Screen every group on coarse bins and a sample, then try the best, and wider ones, on all rows."""
        parts = []
        for mask in (slow & self._is_open, ~slow & self._is_open):
            if (count := np.count_nonzero(mask)) > own.screened_rows:
                mask &= self._lots < (own.screened_rows << 16) // count
            parts.append(np.flatnonzero(mask))
        rows = np.concatenate(parts)
        sets = [fields for fields in self._sets if len(fields) <= own.most_conditions]
        coarse = self.bins.take(rows) // np.uint16(math.ceil(len(self.edges) / _MOST_SCREENED_BINS))
        codes = [field.codes.take(rows) for field in self._fields]
        screened = _kernel.find_suspects(coarse, codes, len(parts[0]), sets, _LEAST_SLOW_ROWS)
        suspects = []
        for score, index, values in screened:
            where = tuple(zip(sets[index], values, strict=True))
            # The last code of a field stands for its rare values together.
            if all(code < len(self._fields[field].labels) for field, code in where):
                suspects.append((score - self._cost(where), where))
        suspects.sort(reverse=True)
        best = [where for score, where in suspects[:_SUSPECTS_TRIED] if score > _LEAST_SCORE / 2]
        if not best:
            return None
        # Coarse bins hide a short stretch, so all rows together are always tried too.
        wider = [*itertools.combinations(best[0], max(len(best[0]) - 1, 0)), ()]
        tried = [self._tried(where, slow) for where in dict.fromkeys([*best, *wider])]
        return max((own for own in tried if own.score >= _LEAST_SCORE), key=self._aptness, default=None)

    def _tried(self, where: Where, slow: Mask) -> Incident:
        rows = self.rows_where(where, self._is_open) if where else self._is_open
        return self._scored(where, self.bins[rows], slow[rows])

    def _aptness(self, incident: Incident) -> float:
        """The score, but where two fields pick the same rows, as a path and a method may, the finer wins."""
        sizes = math.prod(self._fields[index].size for index, _ in incident.where)
        return incident.score + 1.1 * math.log(sizes) - 2 * len(incident.where)

    def _cost(self, where: Where) -> float:
        """The more groups of a kind there are, the higher the best of them scores by chance."""
        kinds = math.comb(len(self._fields), len(where))
        return math.log(kinds * math.prod(self._fields[index].size for index, _ in where)) + len(where)

    def _scored(self, where: Where, bins: NDArray[np.uint16], slow: Mask) -> Incident:
        counts = np.zeros(2 * len(self.edges), np.int64)
        _kernel.count_codes((2 * bins + slow).astype(np.int32), counts)
        score, begin, end = _kernel.clearest_stretch(counts)
        return Incident(score - self._cost(where), where, begin, end)

    def _settle(self, suspect: Incident, slow: Mask, level: int) -> Incident | None:
        """Close a suspect's rows and give its incident, or excuse them if the change is small."""
        rows = self.rows_where(suspect.where)
        values, cells = self._values.take(rows), self._baseline.cells.take(rows)
        bins, is_open = self.bins.take(rows), self._is_open.take(rows)

        def sharper(incident: Incident, limits: NDArray[np.float64]) -> Incident:
            other = self._scored(incident.where, bins[is_open], (values > limits.take(cells))[is_open])
            overlaps = other.begin < incident.end and incident.begin < other.end
            return other if overlaps and other.score > incident.score else incident

        # The top 15% can't hold all of a long incident, so the median may show its ends better.
        widest = sharper(suspect, self._usual[0])
        is_within = _within(bins, widest.begin, widest.end)
        # What is usual is learned again without the suspect, which had raised it.
        is_usual = self._is_open.copy()
        is_usual[rows[is_within]] = False
        fitted = self._fitted[is_usual[self._fitted]]
        usual = self._baseline.percentiles(fitted) if len(fitted) else self._usual
        median, p85, p95, _ = usual
        rises = {
            50: _rises(values, cells, median, p85 - median),
            95: _rises(values, cells, p95, p95 - median),
        }
        if all(
            percentile(own[is_within & is_open], p) - percentile(own[~is_within], p) < _LEAST_RISE
            for p, own in rises.items()
        ):
            self._excuse(
                rows[is_open], slow, _within(bins[is_open], suspect.begin, suspect.end), rises[50][is_open]
            )
            return None
        incident = sharper(widest, usual[LEVELS.index(max(level, 85))])
        # An incident seldom starts or ends with a bin, so the next ones are closed too.
        self._is_open[rows[is_within | _within(bins, incident.begin - 1, incident.end + 1)]] = False
        self._usual = usual
        return incident

    def _excuse(self, rows: RowIndexes, slow: Mask, is_inside: Mask, rises: NDArray[np.float64]) -> None:
        """Count the mildest of the slow rows inside as usual, until their share is that outside."""
        slow = slow.take(rows)
        marked = np.flatnonzero(slow & is_inside)
        surplus = len(marked) - int(slow[~is_inside].mean() * is_inside.sum())
        self._is_excused[rows[marked[np.argsort(rises[marked])[:surplus]]]] = True


def _intervals(moments: times.Times, sampled: RowIndexes, zone: dt.tzinfo) -> tuple[int, times.Times]:
    """The finest step that gives few enough bins, and their edges. A gap of any length is one bin."""
    seen = np.sort(np.append(moments[sampled[:20_000]], [moments.min(), moments.max()]))
    step = next(
        step for step in _STEPS if np.count_nonzero(np.diff(seen // step)) < _MOST_BINS or step == _STEPS[-1]
    )
    starts = times.interval_starts(seen, step, zone)
    ends = times.interval_starts(starts + (step + step // 4), step, zone)  # A day may have 25 hours.
    return step, np.array(sorted({*starts.tolist(), *ends.tolist()}))


def _bins_of(moments: times.Times, edges: times.Times) -> NDArray[np.uint16]:
    """A log is nearly in order, so a run of its rows needs few of the edges, and often none."""
    bins = np.empty(len(moments), np.uint16)
    for start in range(0, len(moments), 1 << 12):
        own = moments[start : start + (1 << 12)]
        first, last = edges.searchsorted([own.min(), own.max()], "right") - 1
        bins[start : start + len(own)] = first + (
            edges[first + 1 : last + 1].searchsorted(own, "right") if last > first else 0
        )
    return bins


def _within(bins: NDArray[np.uint16], begin: int, end: int) -> Mask:
    return (bins >= max(begin, 0)) & (bins < end)


def _rises(
    values: NDArray[np.float64],
    cells: NDArray[np.int32],
    usual: NDArray[np.float64],
    spread: NDArray[np.float64],
) -> NDArray[np.float64]:
    """How far each value is above its cell's usual one, as a share of that or, if larger, of its spread."""
    scale = np.maximum(abs(usual), spread)
    scale = np.maximum(scale, max(np.median(scale) / 100, 1e-100))
    with np.errstate(over="ignore"):
        return np.clip((values - usual.take(cells)) / scale.take(cells), -1e300, 1e300)


def _repeats(later: Incident, earlier: Incident) -> bool:
    """Whether an incident is a narrower or a wider form of an earlier one, at about the same time."""
    one, other = set(later.where), set(earlier.where)
    margin = (earlier.end - earlier.begin) // 4 + 2
    overlap = min(later.end, earlier.end + margin) - max(later.begin, earlier.begin - margin)
    return (one <= other or other <= one) and 2 * overlap >= later.end - later.begin
