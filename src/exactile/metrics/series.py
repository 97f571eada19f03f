"""The three kinds of series. An `Aggregator` makes them, and they share its clock, lock and budget.

Observations gather in one open bucket. The first call in a later second, or any read, seals that
bucket into the history, so nothing needs a background thread. `offer` adds to the open bucket in one
atomic call and takes no lock; everything else holds the lock.
"""

import math
import sys
import threading
from collections.abc import Callable, Iterable, Mapping
from types import MappingProxyType
from typing import Any, ClassVar

from exactile._kernel import Counts, OpenCounts
from exactile.exact.numbers import typed
from exactile.metrics import readings
from exactile.metrics.budget import Budget
from exactile.metrics.history import Bucket, History, Span, range_span, window_span
from exactile.metrics.tally import Tally
from exactile.metrics.timer import Timer
from exactile.metrics.values import as_columns, as_float
from exactile.percentiles.methods import find_definition

# With every mantissa bit dropped, counts are a few keys beside an exact count, min, max and sum.
TOTALS_ONLY = 52
LOWEST_SAMPLE_RATE = 1e-6

# A series' own Python objects, rounded up.
_SERIES_OVERHEAD = 2000


def sample_weight(sample_rate: Any) -> int:
    """How many times a value counts, when it was sent with this probability."""
    if not LOWEST_SAMPLE_RATE <= sample_rate <= 1:
        raise ValueError(f"a sample rate is from 0.000001 to 1, not {sample_rate}")
    return round(1 / typed(sample_rate))


class Series:
    kind: ClassVar[str]
    _shift: ClassVar[int] = TOTALS_ONLY

    def __init__(
        self,
        number: int,
        name: str,
        labels: dict[str, str],
        clock: Callable[[], float],
        lock: threading.Lock,
        budget: Budget,
    ) -> None:
        self._id = number
        self.name = name
        self.labels: Mapping[str, str] = MappingProxyType(labels)
        self.sampled = False
        self._clock, self._lock, self._budget = clock, lock, budget
        self._history = History()
        self._lifetime = Counts(TOTALS_ONLY)
        self._open = OpenCounts(self._shift)
        self._second = 0
        # A gauge's value, now and when the open bucket was opened.
        self._value: float | None = None
        self._value_before: float | None = None
        # Sealed buckets and their seconds, kept only for a store that collects them.
        self._journal: list[tuple[int, Bucket]] | None = None
        self._fixed_bytes = _SERIES_OVERHEAD + sum(map(sys.getsizeof, (name, *labels, *labels.values())))
        self._nbytes = 0

    def history(
        self, start: float | None = None, end: float | None = None, *, window: float = 3600
    ) -> list[dict[str, Any]]:
        """A summary of each bucket from `start` to `end` (Unix seconds, both included), oldest first.

        `end` is now unless given, and `start` is `window` seconds before it. An empty bucket is
        there too, with None for its figures.
        """
        with self._lock:
            now = self._catch_up()
            span = window_span(window, now)
            if start is not None or end is not None:
                end = max(now, start or now) if end is None else end
                span = range_span(end - window if start is None else start, end, now)
            buckets = [(part, self._history.pooled(part), self._closing(part)) for part in span.buckets()]
        return [self._row(counts, part, now, value) for part, counts, value in buckets]

    def __repr__(self) -> str:
        return f"<{type(self).__name__} {self.name!r} {dict(self.labels)}>"

    def _row(self, counts: Counts, span: Span, now: float, value: float | None) -> dict[str, Any]:
        raise NotImplementedError

    def _overview(self, window: float) -> dict[str, Any]:
        """The summary as JSON has it: None where there is no data, and with a rate where one applies."""
        return self._row(*self._window(window), self._value)

    def _window(self, window: float) -> tuple[Counts, Span, float]:
        with self._lock:
            now = self._catch_up()
            span = window_span(window, now)
            return self._history.pooled(span), span, now

    def _totals(self) -> Counts:
        with self._lock:
            totals = self._lifetime.copy()
            totals.merge(self._open)
            return totals

    def _record(self, value: float, times: int) -> None:
        if times == 1 and self._open.offer(value, self._clock()):
            return
        with self._lock:
            if not self._open.accepts(self._clock()):
                self._reopen()
            if self._open.add(value, times):
                self._grew()

    # The rest runs with the lock held. The clock is read inside it, or a thread that had waited for
    # the lock would seem to come from the past.

    def _reopen(self) -> None:
        now = self._clock()
        self._move_to(now)
        self._budget.require_room(now)
        self._open.accept(self._second, self._second + 1)

    def _grew(self) -> None:
        self._recount()
        if not self._budget.make_room(self._clock()):
            self._open.accept(0, 0)

    def _catch_up(self) -> float:
        now = self._clock()
        self._move_to(now)
        self._budget.make_room(now)
        return now

    def _move_to(self, now: float) -> None:
        second = math.floor(now)
        if second != self._second:
            self._open.accept(0, 0)
        if self._open.count:
            sealed = Bucket(self._open.take(), self._value_before)
            self._value_before = self._value
            sealed.counts.compact()
            self._file(self._second, sealed)
            if self._journal is not None:
                self._journal.append((self._second, sealed))
        if second != self._second:
            self._second = second
            self._history.advance(second)
        self._recount()

    def _file(self, second: int, bucket: Bucket) -> None:
        self._history.file(second, bucket)
        self._lifetime.merge(bucket.counts)
        self._lifetime.compact()

    def _closing(self, span: Span) -> float | None:
        """A gauge's value at the end of `span`."""
        later = None if self._value is None else self._history.first_after(span)
        return later.before if later else self._value

    def _shrink(self, shift: int, now: float) -> None:
        self._move_to(now)
        self._history.shrink(shift)
        self._recount()

    def _recount(self) -> None:
        nbytes = self._fixed_bytes + self._history.nbytes + self._open.nbytes + self._lifetime.nbytes
        self._budget.used += nbytes - self._nbytes
        self._nbytes = nbytes


def _elapsed(span: Span, now: float) -> float:
    # A second that has just begun counts whole, or its first event would be a huge rate.
    return max(min(span.end, now) - span.start, 1.0)


class Distribution(Series):
    """Values whose percentiles matter, such as latencies."""

    kind = "distribution"
    _shift = 0

    def observe(self, value: Any, sample_rate: float | None = None) -> None:
        """Record a value. One sent with a `sample_rate` counts round(1/rate) times."""
        if sample_rate is not None:
            self._record(as_float(value), sample_weight(sample_rate))
            if sample_rate < 1:
                self.sampled = True
        elif not self._open.offer(value, self._clock()):
            self._record(as_float(value), 1)

    def update(self, values: Iterable[Any], weights: Iterable[Any] | None = None) -> None:
        """Record many values at once, as `Tally.update` does."""
        counts = Counts.of(*as_columns(values, weights))
        with self._lock:
            if counts.count > 2**63 - 1 - self._lifetime.count - self._open.count:
                raise OverflowError("a series counts at most 2**63 - 1 values")
            self._reopen()
            self._open.merge(counts)
            self._grew()

    def time(self, unit: str = "ms") -> Timer:
        """A context manager or decorator, sync or async, that observes the time taken."""
        return Timer(self.observe, unit)

    def tally(self, window: float = 60) -> Tally:
        """The values of the last `window` seconds, for any other percentile, definition or rank."""
        return Tally._around(self._window(window)[0])

    def summary(
        self, window: float = 60, *, method: str | int = "linear", default: Any = 0
    ) -> dict[str, Any]:
        """`Tally.summary` of the last `window` seconds, with the `start` and `end` that it covers."""
        counts, span, _ = self._window(window)
        figures = readings.summary(counts, find_definition(method), default)
        return {**figures, "start": span.start, "end": span.end}

    def rate(self, window: float = 60) -> float:
        """Observations a second."""
        counts, span, now = self._window(window)
        return counts.count / _elapsed(span, now)

    def _row(self, counts: Counts, span: Span, now: float, value: float | None) -> dict[str, Any]:
        figures = readings.summary(counts, readings.LINEAR, None)
        return {**figures, "rate": counts.count / _elapsed(span, now), "start": span.start, "end": span.end}


class Counter(Series):
    """A total that grows, such as requests served. It is summed exactly."""

    kind = "counter"

    def inc(self, amount: Any = 1) -> None:
        amount = as_float(amount)
        if amount < 0:
            raise ValueError(f"a counter can't go down by {-amount}; use a gauge")
        self._record(amount, 1)

    @property
    def total(self) -> float:
        """The sum of all increments ever."""
        return readings.total(self._totals())

    def rate(self, window: float = 60) -> float:
        """The increase a second."""
        counts, span, now = self._window(window)
        return readings.total(counts, _elapsed(span, now))

    def summary(self, window: float = 60) -> dict[str, Any]:
        """`total`, and the `increase` and `rate` of the last `window` seconds."""
        return self._overview(window)

    def _overview(self, window: float) -> dict[str, Any]:
        recent = super()._overview(window)
        return {"total": self.total, **recent}

    def _row(self, counts: Counts, span: Span, now: float, value: float | None) -> dict[str, Any]:
        rate = readings.total(counts, _elapsed(span, now))
        return {"increase": readings.total(counts), "rate": rate, "start": span.start, "end": span.end}


class Gauge(Series):
    """A level, such as open connections. It keeps its value until it is set again."""

    kind = "gauge"

    def set(self, value: Any) -> None:
        value = as_float(value)
        with self._lock:
            self._set(value)

    def inc(self, amount: Any = 1) -> None:
        amount = as_float(amount)
        with self._lock:
            self._set((self._value or 0.0) + amount)

    def dec(self, amount: Any = 1) -> None:
        self.inc(-as_float(amount))

    @property
    def value(self) -> float | None:
        """The latest value, or None before the first."""
        return self._value

    def summary(self, window: float = 60) -> dict[str, Any]:
        """`value`, and the `count`, `min`, `max` and `mean` of the settings in the last `window` seconds."""
        return self._overview(window)

    def _set(self, value: float) -> None:
        # Growing may seal the open bucket, which must by then know the new value.
        if not self._open.accepts(self._clock()):
            self._reopen()
        grew = self._open.add(value, 1)
        self._value = value + 0.0
        if grew:
            self._grew()

    def _row(self, counts: Counts, span: Span, now: float, value: float | None) -> dict[str, Any]:
        return {"value": value, **readings.extent(counts, None), "start": span.start, "end": span.end}


KINDS: dict[str, type[Series]] = {kind.kind: kind for kind in (Distribution, Counter, Gauge)}
