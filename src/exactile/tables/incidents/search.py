"""The search for stretches of time, and up to three conditions, in which unusually many rows are slow.

A row is slow if it is above a percentile of its baseline. Each group's share of slow rows inside a stretch is
held against its own share outside. The clearest case is taken out, and the search goes round again.
"""

import itertools
import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from exactile import _kernel
from exactile.notation.options import option
from exactile.percentiles.functions import percentile
from exactile.tables.incidents.baseline import LEVELS, Baseline
from exactile.tables.incidents.grid import FITTED_ROWS, Grid, Incident, Where
from exactile.tables.incidents.newcomers import newcomers
from exactile.tables.read.batches import Mask, RowIndexes

MOST_FINDINGS = 10
_MOST_ROUNDS = 30
_MOST_SCREENED_BINS = 100
_ROWS_IN_CACHE = 1 << 15  # Comparing all at once takes four times as long.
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


def find_incidents(
    grid: Grid, values: NDArray[np.float64], notify: Callable[[str], object]
) -> list[Incident]:
    """The incidents, clearest first. A value is NaN where it is missing."""
    has_value = ~np.isnan(values)
    values.clip(-1e300, 1e300, out=values)  # Infinities would give NaN.
    search = _Search(grid, values, has_value, notify)
    found = search.run(_PASSES) + search.newcomers()
    if len(values) - np.count_nonzero(has_value) >= _LEAST_SLOW_ROWS:
        # As when requests time out. To this search a row is slow if it lacks a value that its like have.
        search = _Search(grid, (~has_value).astype(np.float64), np.ones(len(values), bool), notify)
        gaps = [own._replace(kind="missing") for own in search.run(_PASSES[:2])]
        found += [
            gap for gap in gaps if not any(own.where == gap.where and _repeats(gap, own) for own in found)
        ]
    if len(found) > MOST_FINDINGS:
        notify(_there_may_be_more())
    return sorted(found, reverse=True)[:MOST_FINDINGS]


def _there_may_be_more() -> str:
    return f"there may be more; {option('since')} and {option('where')} look closer"


class _Search:
    """Among the rows that are `known`."""

    def __init__(self, grid: Grid, values: NDArray[np.float64], known: Mask, notify: Callable[[str], object]):
        self._grid, self._values, self._known, self._notify = grid, values, known, notify
        self._fitted = grid.drawn(known, FITTED_ROWS)
        self._baseline = Baseline(values, [*grid.causes.values()], self._fitted)
        self._is_open = known.copy()  # not yet part of a finding
        self._is_excused = np.zeros(len(values), bool)  # slow in a change too small to report
        self._usual = self._baseline.percentiles(self._fitted)

    def run(self, passes: Sequence[_Pass]) -> list[Incident]:
        found: list[Incident] = []
        rounds = iter(range(_MOST_ROUNDS))
        for own in passes:
            while suspect := self._clearest(own, slow := self._slow(own.level)):
                if len(found) == MOST_FINDINGS or next(rounds, None) is None:
                    self._notify(_there_may_be_more())
                    return found
                incident = self._settle(suspect, slow, own.level)
                if incident and not any(_repeats(incident, earlier) for earlier in found):
                    found.append(incident)
        return found

    def newcomers(self) -> list[Incident]:
        """Each once, though several fields may name its rows."""
        found = []
        suspects = newcomers(self._grid, self._values, self._is_open & ~self._is_excused, _LEAST_RISE)
        for own in sorted(suspects, key=self._aptness, reverse=True)[:_MOST_ROUNDS]:
            rows = self._grid.rows_where(own.where, self._known)
            if own.score >= _LEAST_SCORE and 2 * np.count_nonzero(self._is_open[rows]) > len(rows):
                self._is_open[rows] = False
                found.append(own)
        return found

    def _slow(self, level: int) -> Mask:
        limits, cells, slow = self._usual[LEVELS.index(level)], self._baseline.cells, ~self._is_excused
        for start in range(0, len(slow), _ROWS_IN_CACHE):
            rows = slice(start, start + _ROWS_IN_CACHE)
            slow[rows] &= self._values[rows] > limits.take(cells[rows])
        return slow

    def _clearest(self, own: _Pass, slow: Mask) -> Incident | None:
        """Screen every group on coarse bins and a sample, then try the best, and wider ones, on all rows."""
        parts = [self._grid.drawn(mask & self._is_open, own.screened_rows) for mask in (slow, ~slow)]
        rows = np.concatenate(parts)
        sets = [fields for fields in self._grid.sets if len(fields) <= own.most_conditions]
        coarse = self._grid.bins.take(rows) // np.uint16(
            math.ceil(len(self._grid.edges) / _MOST_SCREENED_BINS)
        )
        codes = [field.codes.take(rows) for field in self._grid.fields]
        screened = _kernel.find_suspects(coarse, codes, len(parts[0]), sets, _LEAST_SLOW_ROWS)
        suspects = []
        for score, index, values in screened:
            where = tuple(zip(sets[index], values, strict=True))
            # The last code of a field stands for its rare values together.
            if all(code < len(self._grid.fields[field].labels) for field, code in where):
                suspects.append((score - self._grid.cost(where), where))
        suspects.sort(reverse=True)
        best = [where for score, where in suspects[:_SUSPECTS_TRIED] if score > _LEAST_SCORE / 2]
        if not best:
            return None
        # Coarse bins hide a short stretch, so all rows together are always tried too.
        wider = [*itertools.combinations(best[0], max(len(best[0]) - 1, 0)), ()]
        tried = [self._tried(where, slow) for where in dict.fromkeys([*best, *wider])]
        return max((own for own in tried if own.score >= _LEAST_SCORE), key=self._aptness, default=None)

    def _tried(self, where: Where, slow: Mask) -> Incident:
        rows = self._grid.rows_where(where, self._is_open) if where else self._is_open
        return self._scored(where, self._grid.bins[rows], slow[rows])

    def _aptness(self, incident: Incident) -> float:
        """The score, but where two fields pick the same rows, as a path and a method may, the finer wins."""
        return (
            incident.score + 1.1 * math.log(self._grid.combinations(incident.where)) - 2 * len(incident.where)
        )

    def _scored(self, where: Where, bins: NDArray[np.uint16], slow: Mask) -> Incident:
        counts = np.zeros(2 * len(self._grid.edges), np.int64)
        _kernel.count_codes((2 * bins + slow).astype(np.int32), counts)
        score, begin, end = _kernel.clearest_stretch(counts)
        return Incident(score - self._grid.cost(where), where, begin, end)

    def _settle(self, suspect: Incident, slow: Mask, level: int) -> Incident | None:
        """Close a suspect's rows and give its incident, or excuse them if the change is small."""
        rows = self._grid.rows_where(suspect.where, self._known)
        values, cells = self._values.take(rows), self._baseline.cells.take(rows)
        bins, is_open = self._grid.bins.take(rows), self._is_open.take(rows)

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
        rises = {50: _rises(values, cells, median, p85), 95: _rises(values, cells, p95, median)}
        if all(
            percentile(own[is_within & is_open], p) - percentile(own[~is_within], p) < _LEAST_RISE
            for p, own in rises.items()
        ):
            # A daily rhythm would come back in one group after another, so all rows are excused first.
            for group in (np.flatnonzero(self._is_open), rows[is_open]):
                self._excuse(group, slow, suspect, median, p85)
            return None
        incident = sharper(widest, usual[LEVELS.index(max(level, 85))])
        # An incident seldom starts or ends with a bin, so the next ones are closed too.
        self._is_open[rows[is_within | _within(bins, incident.begin - 1, incident.end + 1)]] = False
        self._usual = usual
        return incident

    def _excuse(self, rows: RowIndexes, slow: Mask, stretch: Incident, *usual: NDArray[np.float64]) -> None:
        """Count the mildest of the slow rows in a stretch as usual, until their share is that outside."""
        is_slow = (slow & ~self._is_excused).take(rows)
        is_inside = _within(self._grid.bins.take(rows), stretch.begin, stretch.end)
        marked = rows[is_slow & is_inside]
        surplus = max(len(marked) - int(is_slow[~is_inside].mean() * is_inside.sum()), 0)
        rises = _rises(self._values.take(marked), self._baseline.cells.take(marked), *usual)
        self._is_excused[marked[np.argsort(rises)[:surplus]]] = True


def _within(bins: NDArray[np.uint16], begin: int, end: int) -> Mask:
    return (bins >= max(begin, 0)) & (bins < end)


def _rises(
    values: NDArray[np.float64],
    cells: NDArray[np.int32],
    usual: NDArray[np.float64],
    other: NDArray[np.float64],
) -> NDArray[np.float64]:
    """How far each value is above its cell's usual one, as a share of that or of its way to the other."""
    scale = np.maximum(abs(usual), abs(other - usual))
    scale = np.maximum(scale, max(np.median(scale) / 100, 1e-100))
    with np.errstate(over="ignore"):
        return np.clip((values - usual.take(cells)) / scale.take(cells), -1e300, 1e300)


def _repeats(later: Incident, earlier: Incident) -> bool:
    """Whether an incident is a narrower or a wider form of an earlier one, at about the same time."""
    one, other = set(later.where), set(earlier.where)
    margin = (earlier.end - earlier.begin) // 4 + 2
    overlap = min(later.end, earlier.end + margin) - max(later.begin, earlier.begin - margin)
    return (one <= other or other <= one) and 2 * overlap >= later.end - later.begin
