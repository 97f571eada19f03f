"""Which rows are shown, and in what order: --min-count, --sort, --top and --top-series."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from exactile._records import frozen_record
from exactile.notation.measures import MISSING, Measure, Measures
from exactile.notation.options import option
from exactile.notation.text import counted
from exactile.tables.aggregate.group_keys import GroupKeys
from exactile.tables.report.results import ColumnResults


@frozen_record
class Order:
    """The largest first, unless `ascending`. Ties keep the order of their keys; no value comes last."""

    measure: Measure
    ascending: bool = False

    def sorted(self, results: ColumnResults) -> ColumnResults:
        array, defined = results.stored(self.measure)
        rows = np.flatnonzero(defined)
        return results.take(np.concatenate([rows[self._argsort(array[rows])], np.flatnonzero(~defined)]))

    def of_series(self, results: ColumnResults, series: NDArray[np.intp]) -> NDArray[np.intp]:
        """The series that have rows: by their totals for a count, and otherwise by their first row."""
        if not self.measure.counts_rows:
            numbers, firsts = np.unique(series[self.sorted(results).places], return_index=True)
            return numbers[np.argsort(firsts)]
        numbers, which = np.unique(series[results.places], return_inverse=True)
        return numbers[self._argsort(np.bincount(which, results.stored(self.measure)[0]))]

    def _argsort(self, array: NDArray[np.generic]) -> NDArray[np.intp]:
        if self.ascending:
            return np.argsort(array, kind="stable")
        return len(array) - 1 - np.argsort(array[::-1], kind="stable")[::-1]


def in_series(results: ColumnResults, series: NDArray[np.intp], wanted: NDArray[np.intp]) -> ColumnResults:
    """The rows of the `wanted` series. `series` has the number of each place's."""
    return results.take(np.isin(series[results.places], wanted))


def read_order(measures: Measures, sort: str | None, ascending: bool, needed: bool) -> Order | None:
    """Where an order is `needed` and none is named, the groups with most values come first."""
    return Order(measures.find(sort or "count", "sort"), ascending) if sort or ascending or needed else None


@frozen_record
class RowChoice:
    order: Order | None = None
    top: int | None = None
    top_series: int | None = None
    min_count: int | None = None
    keep_empty: bool = False

    def large_enough(
        self, results: ColumnResults, notify: Callable[[str], object], for_checks: bool
    ) -> ColumnResults:
        """The rows that count at all, for checks too."""
        if not self.min_count:
            return results
        # A group whose requests all timed out is not a small one.
        sizes = results.counts + results.stored(MISSING)[0] if for_checks else results.counts
        kept = results.take((sizes >= self.min_count) | (self.keep_empty & (results.counts == 0)))
        if dropped := len(results) - len(kept):
            notify(f"left out {counted(dropped, 'group')} with fewer than {counted(self.min_count, 'value')}")
        return kept

    def shown(
        self, results: ColumnResults, keys: GroupKeys, notify: Callable[[str], object]
    ) -> ColumnResults:
        if self.order is None:
            return results
        if self.top_series:
            ranked = self.order.of_series(results, series := keys.series())
            if len(ranked) > self.top_series:
                notify(f"showing {self.top_series:,} of {len(ranked):,} series")
            results = in_series(results, series, ranked[: self.top_series])
            if keys.time and not self.top:
                # Each series stays together and in the order of time, which is what it was kept whole for.
                position = np.argsort(ranked)[np.sort(ranked).searchsorted(series[results.places])]
                return results.take(np.argsort(position, kind="stable"))
        if self.top and self.top < len(results):
            notify(f"showing {self.top:,} of {counted(len(results), 'group')}")
            if keys.time:
                whole = f"; {option('top_series', self.top)} keeps whole series" if keys.by else ""
                notify(f"each interval is a group, so {option('top')} leaves some intervals out{whole}")
        return self.order.sorted(results).take(slice(self.top))
