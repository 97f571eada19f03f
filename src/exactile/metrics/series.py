"""The three kinds of series, as an `Aggregator` hands them out."""

from collections.abc import Iterable, Mapping
from typing import Any, ClassVar

from exactile._kernel import Counts
from exactile.metrics.output import rows
from exactile.metrics.output.measures import read_measures
from exactile.metrics.storage.reading import Excerpt, Snapshot, grouped
from exactile.metrics.storage.recorder import Kind, Recorder, sample_weight, total_of
from exactile.metrics.storage.registry import Registry
from exactile.metrics.storage.tiers import read_period
from exactile.metrics.tally import Tally, figures, tally_of
from exactile.metrics.tally.values import as_columns, as_float
from exactile.metrics.timer import Timer
from exactile.percentiles.methods import Method, find_definition


class Series:
    kind: ClassVar[Kind]

    def __init__(self, registry: Registry, recorder: Recorder) -> None:
        self._registry, self._recorder = registry, recorder
        self._open, self._clock = recorder.open, recorder.clock
        (self._group,) = grouped([recorder], None)

    @property
    def name(self) -> str:
        return self._recorder.name

    @property
    def labels(self) -> Mapping[str, str]:
        return self._recorder.labels

    @property
    def sampled(self) -> bool:
        """Whether any value came with a sample rate, which makes the figures estimates."""
        return self._recorder.sampled

    def history(
        self,
        start: float | None = None,
        end: float | None = None,
        *,
        window: float | str = 3600,
        step: float | str | None = None,
        p: Any = None,
        under: Any = None,
    ) -> list[dict[str, Any]]:
        """A summary of each bucket from `start` to `end` (Unix seconds, both included), oldest first.

        `end` is now unless given, and `start` is `window` seconds before it. An empty bucket is
        there too, with None for its figures.
        """
        period, measures = read_period(window, start, end).in_steps(step), read_measures(p, under)
        snapshot = Snapshot(self._registry, [self._group], period)
        return [rows.figures_of(self.kind, excerpt, measures) for excerpt in snapshot.excerpts(self._group)]

    def _excerpt(self, window: float | str) -> Excerpt:
        return Snapshot(self._registry, [self._group], read_period(window)).excerpt(self._group)

    def __repr__(self) -> str:
        return f"<{type(self).__name__} {self.name!r} {dict(self.labels)}>"


class Distribution(Series):
    """Values whose percentiles matter, such as latencies."""

    kind = "distribution"

    def observe(self, value: Any, sample_rate: float | None = None) -> None:
        """Record a value. One sent with a `sample_rate` counts 1/rate times, on average."""
        if sample_rate is not None:
            self._recorder.record_sample(as_float(value), sample_weight(sample_rate))
        elif not self._open.offer(value, self._clock()):
            self._recorder.record(as_float(value))

    def update(self, values: Iterable[Any], weights: Iterable[Any] | None = None) -> None:
        """Record many values at once, as `Tally.update` does."""
        self._recorder.merge(Counts.of(*as_columns(values, weights)))

    def time(self, unit: str = "ms") -> Timer:
        """A context manager or decorator, sync or async, that observes the time taken."""
        return Timer(self.observe, unit)

    def tally(self, window: float | str = 60) -> Tally:
        """The values of the last `window` seconds, for any other percentile, definition or rank."""
        return tally_of(self._excerpt(window).parts)

    def summary(
        self, window: float | str = 60, *, method: Method = "linear", default: Any = None
    ) -> dict[str, Any]:
        """The keys of `Tally.summary` for the last `window` seconds, and the `start` and `end` covered."""
        definition, excerpt = find_definition(method), self._excerpt(window)
        found = figures.summary(excerpt.pool, definition, default)
        return found | {"start": excerpt.start, "end": excerpt.end}

    def rate(self, window: float | str = 60) -> float:
        """Observations a second."""
        excerpt = self._excerpt(window)
        return excerpt.pool.count / (excerpt.seconds or 1)


class Counter(Series):
    """A total that grows, such as requests served. It is summed exactly."""

    kind = "counter"

    def inc(self, amount: Any = 1) -> None:
        if (type(amount) is not int or amount < 0) and as_float(amount) < 0:
            raise ValueError(f"a counter can't go down by {-as_float(amount)}; use a gauge")
        if not self._open.offer(amount, self._clock()):
            self._recorder.record(as_float(amount))

    @property
    def total(self) -> float:
        """The sum of all increments ever."""
        return figures.total(total_of([self._recorder]))

    def rate(self, window: float | str = 60) -> float:
        """The increase a second."""
        return float(self.summary(window)["rate"])

    def summary(self, window: float | str = 60) -> dict[str, Any]:
        """`total`, and the `increase` and `rate` of the last `window` seconds."""
        return rows.overview(self._group, self._excerpt(window))


class Gauge(Series):
    """A level, such as open connections. It keeps its value until it is set again."""

    kind = "gauge"

    def set(self, value: Any) -> None:
        self._recorder.set(as_float(value))

    def inc(self, amount: Any = 1) -> None:
        self._recorder.set(as_float(amount), relative=True)

    def dec(self, amount: Any = 1) -> None:
        self.inc(-as_float(amount))

    @property
    def value(self) -> float | None:
        """The latest value, or None before the first."""
        return self._recorder.value

    def summary(self, window: float | str = 60) -> dict[str, Any]:
        """`value`, and the `count`, `min`, `max` and `mean` of the settings in the last `window` seconds."""
        return rows.overview(self._group, self._excerpt(window))
