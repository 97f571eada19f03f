"""`Aggregator`: a process's labelled series, and the alerts on them."""

import reprlib
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any, TypeAlias, TypeVar, cast

from exactile.metrics.alerts import Alert, read_rule
from exactile.metrics.budget import Budget, LimitError
from exactile.metrics.export import Rows, export
from exactile.metrics.history import check_window, range_span
from exactile.metrics.prometheus import Collector
from exactile.metrics.series import Counter, Distribution, Gauge, Series
from exactile.metrics.timer import Timer

# The server saves this many busy series well within its second; it could not ten thousand.
MAX_SERIES = 2000
MEMORY_LIMIT = 2**30
MAX_LABELS = 32
LONGEST_TEXT = 256

Labels: TypeAlias = Mapping[str, str | int] | None
Kind = TypeVar("Kind", bound=Series)


class Aggregator:
    """Distributions, counters and gauges, with 24 hours of history. Threads may share one.

    `clock` gives Unix seconds, and may jump either way. Past `max_series` a new series is a
    `LimitError`. At `memory_limit` bytes the largest series give up precision, which their
    `relative_error` shows; if that is not enough, recording is a `LimitError` until history expires.

    >>> metrics = Aggregator()
    >>> latency = metrics.distribution("latency_ms", labels={"route": "/search"})
    >>> latency.update(range(10, 101, 10))
    >>> latency.summary(window=60)["p99"]
    99.1
    """

    def __init__(
        self,
        clock: Callable[[], float] = time.time,
        *,
        max_series: int = MAX_SERIES,
        memory_limit: int = MEMORY_LIMIT,
    ) -> None:
        if max_series < 1 or memory_limit < 1:
            raise ValueError(f"max_series={max_series} and memory_limit={memory_limit} must be positive")
        self._clock = clock
        self._max_series = max_series
        self._lock = threading.Lock()
        self._series: dict[tuple[str, tuple[tuple[str, str], ...], str], Series] = {}
        self._last_id = 0
        self._budget = Budget(memory_limit, self._series.values())
        self._journaled = False
        self._alerts: list[Alert] = []
        self._alerts_lock = threading.Lock()

    def distribution(self, name: str, labels: Labels = None) -> Distribution:
        """The distribution with this name and these labels, made on first use."""
        return self._get(Distribution, name, labels)

    def counter(self, name: str, labels: Labels = None) -> Counter:
        return self._get(Counter, name, labels)

    def gauge(self, name: str, labels: Labels = None) -> Gauge:
        return self._get(Gauge, name, labels)

    def timer(self, name: str, labels: Labels = None, *, unit: str = "ms") -> Timer:
        """`distribution(name, labels).time(unit)`."""
        return self.distribution(name, labels).time(unit)

    def series(self, name: str | None = None, labels: Labels = None) -> list[Series]:
        """Every series, or those with this name and at least these labels, sorted by name and labels."""
        wanted = _read_labels(labels).items()
        with self._lock:
            found = sorted(item for item in self._series.items() if name in (None, item[0][0]))
        return [series for _, series in found if wanted <= series.labels.items()]

    def summary(self, window: float = 60, *, name: str | None = None, labels: Labels = None) -> Rows:
        """A row for each series over the last `window` seconds. A figure with no data is None."""
        check_window(window)
        return [{**identity(series), **series._overview(window)} for series in self.series(name, labels)]

    def history(
        self,
        start: float | None = None,
        end: float | None = None,
        *,
        window: float = 3600,
        name: str | None = None,
        labels: Labels = None,
    ) -> Rows:
        """The rows of each series' `history`, each with the series' name, labels and kind."""
        return [row for rows in histories(self.series(name, labels), start, end, window) for row in rows]

    def export(
        self,
        format: str = "json",
        start: float | None = None,
        end: float | None = None,
        *,
        window: float = 3600,
        name: str | None = None,
        labels: Labels = None,
    ) -> str:
        """`history` as the text of a "json" or "csv" file."""
        return "".join(export(histories(self.series(name, labels), start, end, window), format))

    def alert(self, rule: str, on_change: Callable[[dict[str, Any]], object] | None = None) -> None:
        """Watch a rule such as `latency_ms p99 > 250 over 60s`. `alerts()` evaluates it."""
        alert = Alert(read_rule(rule), on_change)
        with self._alerts_lock:
            self._alerts.append(alert)

    def alerts(self) -> Rows:
        """Evaluate the rules: a status for each series watched, its `state` "firing", "ok" or "no_data".

        A rule's `on_change` is called here, with each status whose state is new.
        """
        with self._alerts_lock:
            results = [
                (alert, status, changed)
                for alert in self._alerts
                for status, changed in alert.evaluate(self.series(alert.rule.name), self._clock())
            ]
        for alert, status, changed in results:
            if changed and alert.on_change:
                alert.on_change(status)
        return [status for _, status, _ in results]

    def collector(self, window: float = 300) -> Collector:
        """A collector for `prometheus_client`'s registry, with quantiles over the last `window` seconds."""
        return Collector(self.series, window)

    @property
    def memory_used(self) -> int:
        """The bytes that count against `memory_limit`."""
        return self._budget.used

    def _get(self, kind: type[Kind], name: str, labels: Labels) -> Kind:
        # Only a key that was checked is ever stored, so one that is found needs no check.
        try:
            given: Any = tuple(sorted(labels.items())) if labels else ()
            return cast(Kind, self._series[name, given, kind.kind])
        except (KeyError, TypeError, AttributeError):
            pass
        _check_text(name, "name")
        checked = _read_labels(labels)
        key = (name, tuple(checked.items()), kind.kind)
        with self._lock:
            if key not in self._series:
                if len(self._series) >= self._max_series:
                    raise LimitError(
                        f"no room for the series {name!r}: the limit is {self._max_series:,} series; "
                        "keep ids out of names and labels, or raise the limit"
                    )
                self._budget.require_room(self._clock())
                self._add(kind, self._last_id + 1, name, checked)
            return cast(Kind, self._series[key])

    def _restore(self, kind: type[Kind], number: int, name: str, labels: Labels) -> Kind:
        """Make a stored series. The limit on series doesn't apply: what was stored opens whole."""
        return self._add(kind, number, _check_text(name, "name"), _read_labels(labels))

    def _add(self, kind: type[Kind], number: int, name: str, labels: dict[str, str]) -> Kind:
        series = kind(number, name, labels, self._clock, self._lock, self._budget)
        series._journal = [] if self._journaled else None
        series._recount()
        self._series[name, tuple(labels.items()), kind.kind] = series
        self._last_id = max(self._last_id, number)
        return series

    def _forget_idle(self) -> None:
        """Drop the series with nothing in the last 24 hours. The caller must hold none of them after."""
        with self._lock:
            for key, series in list(self._series.items()):
                series._catch_up()
                if not series._history.nbytes:
                    self._budget.used -= self._series.pop(key)._nbytes
                    series._budget = Budget(self._budget.limit, ())  # a reader may still have it


def identity(series: Series) -> dict[str, Any]:
    return {
        "name": series.name,
        "labels": dict(series.labels),
        "kind": series.kind,
        "sampled": series.sampled,
    }


def histories(
    chosen: Iterable[Series], start: float | None, end: float | None, window: float
) -> Iterator[Rows]:
    """Each series' rows in turn. Bad arguments are refused at once, not on the first row."""
    check_window(window)
    given = [time for time in (start, end) if time is not None]
    if given:
        range_span(given[0], given[-1], given[-1])
    return (
        [identity(series) | row for row in series.history(start, end, window=window)] for series in chosen
    )


def _read_labels(labels: Labels) -> dict[str, str]:
    if labels is None:
        return {}
    if not isinstance(labels, Mapping):
        raise TypeError(f"labels={reprlib.repr(labels)} is not a mapping such as {{'route': '/search'}}")
    if len(labels) > MAX_LABELS:
        raise LimitError(f"a series has at most {MAX_LABELS} labels, not {len(labels):,}")
    # As in Prometheus, a label with an empty value is no label.
    checked = {
        _check_text(key, "label name"): _check_text(
            str(value) if isinstance(value, int) else value, "label value"
        )
        for key, value in labels.items()
        if value != ""
    }
    return dict(sorted(checked.items()))


def _check_text(text: object, role: str) -> str:
    if not isinstance(text, str):
        raise TypeError(f"the {role} {reprlib.repr(text)} is not text")
    if not text:
        raise ValueError(f"a {role} can't be empty")
    if len(text) > LONGEST_TEXT:
        raise LimitError(
            f"the {role} {reprlib.repr(text)} has {len(text):,} characters; the limit is {LONGEST_TEXT}"
        )
    try:
        return text.encode().decode()
    except UnicodeEncodeError:
        raise ValueError(f"the {role} {reprlib.repr(text)} is not valid Unicode") from None
