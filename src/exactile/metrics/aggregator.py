"""`Aggregator`: a process's labelled series, and the alerts on them."""

import time
from collections.abc import Callable, Iterable
from typing import Any, TypeAlias, cast

from exactile.metrics.alerts.rules import read_rule
from exactile.metrics.alerts.states import Alert
from exactile.metrics.output.export import export
from exactile.metrics.output.measures import read_measures
from exactile.metrics.output.prometheus import Collector
from exactile.metrics.output.rows import Row, histories, summaries
from exactile.metrics.output.workers import refuse_among_workers
from exactile.metrics.series import Counter, Distribution, Gauge, Series
from exactile.metrics.storage.labels import Labels, read_by, read_labels
from exactile.metrics.storage.reading import Group, check_by, grouped
from exactile.metrics.storage.recorder import Recorder
from exactile.metrics.storage.registry import MAX_SERIES, MEMORY_LIMIT, Registry
from exactile.metrics.storage.tiers import BASIC_TIERS, read_period, read_tiers
from exactile.notation.durations import read_seconds

_CLASSES = {kind.kind: kind for kind in (Distribution, Counter, Gauge)}

By: TypeAlias = str | Iterable[str] | None
OnChange: TypeAlias = Callable[[dict[str, Any]], object] | None


class Aggregator:
    """Distributions, counters and gauges, with their history. Threads may share one.

    `clock` gives Unix seconds, and may jump either way. `retain` sets the history, such as
    "1s:15m,1m:24h"; it is 24 hours unless given. Past `max_series` a new series is a `LimitError`. At
    `memory_limit` bytes the largest series give up precision, which their `relative_error` shows; if
    that is not enough, recording is a `LimitError` until history expires.

    >>> metrics = Aggregator()
    >>> metrics.distribution("latency_ms", {"host": "a"}).update(range(10, 51, 10))
    >>> metrics.distribution("latency_ms", {"host": "b"}).update(range(60, 101, 10))
    >>> [row["p99"] for row in metrics.summary(60, by=())]
    [99.1]
    """

    def __init__(
        self,
        clock: Callable[[], float] = time.time,
        *,
        max_series: int = MAX_SERIES,
        memory_limit: int = MEMORY_LIMIT,
        retain: str | None = None,
    ) -> None:
        self._tiers = BASIC_TIERS if retain is None else read_tiers(retain)
        self._registry = Registry(clock, self._tiers, max_series, memory_limit)
        self._series: dict[Recorder, Series] = {}
        self._alerts: list[tuple[Alert, OnChange]] = []

    def distribution(self, name: str, labels: Labels = None) -> Distribution:
        """The distribution with this name and these labels, made on first use."""
        return cast(Distribution, self._series_of(self._registry.get("distribution", name, labels)))

    def counter(self, name: str, labels: Labels = None) -> Counter:
        return cast(Counter, self._series_of(self._registry.get("counter", name, labels)))

    def gauge(self, name: str, labels: Labels = None) -> Gauge:
        return cast(Gauge, self._series_of(self._registry.get("gauge", name, labels)))

    def series(self, name: str | None = None, labels: Labels = None) -> list[Series]:
        """Every series, or those with this name and at least these labels, sorted by name and labels."""
        return list(map(self._series_of, self._registry.find(name, read_labels(labels))))

    def summary(
        self,
        window: float | str = 60,
        *,
        name: str | None = None,
        labels: Labels = None,
        by: By = None,
        p: Any = None,
        under: Any = None,
    ) -> list[Row]:
        """A row for each series over the last `window` seconds. A figure with no data is None.

        `by` merges the series of one name that agree on those labels, and `by=()` merges them all.
        `p` adds percentiles, and `under` the percentage of values at or under each limit.
        """
        period, measures = read_period(window), read_measures(p, under)
        return summaries(self._registry, self._groups(name, labels, by), period, measures)

    def history(
        self,
        start: float | None = None,
        end: float | None = None,
        *,
        window: float | str = 3600,
        name: str | None = None,
        labels: Labels = None,
        by: By = None,
        step: float | str | None = None,
        p: Any = None,
        under: Any = None,
    ) -> list[Row]:
        """Rows like those of `summary`, one for each bucket of `step` seconds from `start` to `end`."""
        period, groups = read_period(window, start, end).in_steps(step), self._groups(name, labels, by)
        batches = histories(self._registry, groups, period, read_measures(p, under))
        return [row for rows in batches for row in rows]

    def export(
        self, format: str = "json", start: float | None = None, end: float | None = None, **options: Any
    ) -> str:
        """`history`, whose `options` it takes, as the text of a "json" or "csv" file."""
        measures = read_measures(options.get("p"), options.get("under"))
        return "".join(export([self.history(start, end, **options)], format, measures))

    def alert(self, rule: str, on_change: OnChange = None) -> None:
        """Watch a rule such as `latency_ms by (route) p99 > 250 over 60s`. `alerts()` evaluates it."""
        read = read_rule(rule, self._tiers)
        if self._tiers is BASIC_TIERS:
            self._registry.sharpen(read.name, read.window)
        self._alerts.append((Alert(read, self._registry), on_change))

    def alerts(self) -> list[Row]:
        """Evaluate the rules, and give a status for each series or merged group that they watch.

        Its `state` is "firing", "pending", "ok" or "no_data". A rule's `on_change` is called here,
        with each status whose state is new.
        """
        results = [(alert.evaluate(), alert.statuses, on_change) for alert, on_change in self._alerts]
        for changes, _, on_change in results:
            for change in changes:
                if on_change:
                    on_change(change.after.row())
        return [status.row() for _, statuses, _ in results for status in statuses]

    def collector(self, window: float | str = 300, *, per_worker: bool = False) -> Collector:
        """A collector for `prometheus_client`'s registry, with quantiles over the last `window` seconds.

        In one of several workers it refuses to be scraped, unless each is scraped by itself: `per_worker`.
        """
        return Collector(
            self._registry, read_seconds(window, "window"), list if per_worker else refuse_among_workers
        )

    @property
    def memory_used(self) -> int:
        """The bytes that count against `memory_limit`."""
        return self._registry.memory.used

    def _groups(self, name: str | None, labels: Labels, by: By) -> list[Group]:
        check_by(keys := read_by(by), self._registry.find(name))
        return grouped(self._registry.find(name, read_labels(labels)), keys)

    def _series_of(self, recorder: Recorder) -> Series:
        return self._series.get(recorder) or self._series.setdefault(
            recorder, _CLASSES[recorder.kind](self._registry, recorder)
        )
