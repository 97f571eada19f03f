"""What one series records. Those of a registry share its clock, lock and memory.

Observations gather in one open bucket. The first call in a later second seals that bucket, so nothing
needs a background thread. `open.offer` adds to the open bucket in one atomic call and takes no lock;
everything else holds the lock.
"""

import math
import sys
import threading
from collections.abc import Callable, Collection, Mapping
from types import MappingProxyType
from typing import Any, Literal, NamedTuple, TypeAlias

from exactile._kernel import Bucket, Counts, OpenCounts, Pool
from exactile.columns.weights import MAX_COUNT
from exactile.exact.numbers import written_value
from exactile.metrics.storage.buckets import Buckets
from exactile.metrics.storage.labels import OVERFLOW, LimitError
from exactile.metrics.storage.tiers import Stretch, Tiers

Kind: TypeAlias = Literal["distribution", "counter", "gauge"]
KINDS: tuple[Kind, ...] = ("distribution", "counter", "gauge")

# With every mantissa bit dropped, counts are a few keys beside an exact count, min, max and sum.
TOTALS_ONLY = 52
# A series' own Python objects, rounded up.
_OVERHEAD = 2400
_LOWEST_SAMPLE_RATE = 1e-6
# When memory runs out, the mantissa bits to drop, in turn: none, then down to errors of 0.1% and 0.8%.
_SHIFTS = (0, 43, 46)
# Making room visits every bucket, so it frees enough to last.
_ROOMY = 0.8


def sample_weight(sample_rate: Any) -> float:
    """How many values one stands for, when it was sent with this probability."""
    if not _LOWEST_SAMPLE_RATE <= sample_rate <= 1:
        raise ValueError(f"a sample rate is from 0.000001 to 1, not {sample_rate}")
    return float(1 / written_value(sample_rate))


class Memory:
    """The bytes that some series share. They keep `used` current, under `lock`."""

    def __init__(self, limit: int, holders: Collection["Recorder"]) -> None:
        self.limit, self.used, self.lock = limit, 0, threading.RLock()
        self._holders = holders
        self._ran_short_at = -math.inf

    def make_room(self, now: float) -> bool:
        """Whether use is within the limit, once the largest series have given up precision for it."""
        if self.used > self.limit and abs(now - self._ran_short_at) >= 1:
            for shift in _SHIFTS:
                for series in sorted(self._holders, key=lambda series: -series.nbytes):
                    series.shrink(shift, now)
                    if self.used <= _ROOMY * self.limit:
                        return True
            self._ran_short_at = now
        return self.used <= self.limit

    def require_room(self, now: float) -> None:
        if not self.make_room(now):
            raise LimitError(
                f"the metrics fill their memory limit of {self.limit:,} bytes; "
                "use fewer series or raise the limit"
            )


class SeriesState(NamedTuple):
    """All of a series but its buckets, as a database keeps it."""

    id: int
    kind: Kind
    name: str
    labels: Mapping[str, str]
    last_seen: int  # the second of its latest observation, or else of its making
    sampled: bool = False
    value: float | None = None  # a gauge's
    lifetime: Counts | None = None


class Recorder:
    def __init__(
        self,
        state: SeriesState,
        tiers: Tiers,
        clock: Callable[[], float],
        memory: Memory,
        limits: list[float],
    ) -> None:
        self.id, self.kind, self.name, labels, self.last_seen, self.sampled, self.value, lifetime = state
        self.labels: Mapping[str, str] = MappingProxyType(labels)
        self.is_overflow = labels == OVERFLOW
        self.clock, self._lock, self._memory = clock, memory.lock, memory
        is_distribution = self.kind == "distribution"
        self.open = OpenCounts(0, limits) if is_distribution else OpenCounts(TOTALS_ONLY, [])
        self.nbytes = 0
        self.buckets = Buckets(tiers)
        # The totals of earlier runs, and of this run's sealed buckets.
        self._restored, self._sealed = lifetime or Counts(TOTALS_ONLY), Counts(TOTALS_ONLY)
        self._value_at_sealing = self.value
        self._second = self.last_seen
        self._usual_keys = 0
        self._owed = 0.0
        self._fixed_bytes = _OVERHEAD + sum(map(sys.getsizeof, (self.name, *labels, *labels.values())))
        self.recount()

    def record(self, value: float) -> None:
        if not self.open.offer(value, self.clock()):
            self.record_sample(value, 1)

    def record_sample(self, value: float, weight: float) -> None:
        """Count `value` a whole number of times, and carry what that leaves of `weight` to the next."""
        with self._lock:
            self._ensure_open()
            if self.open.add(value, times := 1 if weight == 1 else round(self._owed + weight)):
                self._grew()
            self._owed += weight - times
            self.sampled |= weight > 1

    def merge(self, counts: Counts) -> None:
        with self._lock:
            if counts.count > MAX_COUNT - self.count:
                raise OverflowError("a series counts at most 2**63 - 1 values")
            self._ensure_open()
            self.open.merge(counts)
            self._grew()

    def set(self, value: float, *, relative: bool = False, level: float | None = None) -> None:
        """Set a gauge to `value`, or move it by that much. One that sums others is left at their `level`."""
        with self._lock:
            value += self.value if relative and self.value else 0.0
            self._ensure_open()
            grew = self.open.add(value, 1)
            # Growing may seal the open bucket, which must by then know the new value.
            self.value = value if level is None else level
            if grew:
                self._grew()

    @property
    def count(self) -> int:
        """The observations of all time."""
        return self._restored.count + self._sealed.count + self.open.count

    def totals(self, *, this_run: bool = False) -> list[Counts]:
        """Parts that add up to the count, min, max and sum of all time."""
        with self._lock:
            return [self._sealed.copy(), self.open.copy(), *(() if this_run else (self._restored,))]

    # The rest runs with the lock held. The clock is read inside it, or a thread that had waited for
    # the lock would seem to come from the past.

    def catch_up(self, now: float, *, seal: bool = False) -> None:
        """Let old buckets expire. The open one is sealed once its second is over, or if `seal`."""
        if seal or math.floor(now) != self._second:
            self._move_to(now)

    def within(self, stretch: Stretch) -> list[Bucket]:
        """The buckets in memory, the open one included. Nothing will change them."""
        found = self.buckets.within(stretch)
        if self.open.count and stretch.start <= self._second < stretch.end:
            found.append(Bucket(self.open.copy(), self.id, self._second, self._value_at_sealing))
        self.recount()
        return found

    def sealed(self, stretch: Stretch) -> tuple[SeriesState, list[Bucket]]:
        """The series as it was when its last bucket was sealed, and its buckets in `stretch`."""
        lifetime = self._sealed.copy()
        lifetime.merge(self._restored)
        identity = (self.id, self.kind, self.name, self.labels)
        state = SeriesState(*identity, self.last_seen, self.sampled, self._value_at_sealing, lifetime)
        return state, self.buckets.within(stretch)

    def shrink(self, shift: int, now: float) -> None:
        self._move_to(now)
        self.buckets.shrink(shift)
        self.recount()

    def inherit(self, other: "Recorder") -> None:
        """Take on another series' totals of all time."""
        self._restored = Counts.merged((self._restored.copy(), *other.totals()))
        self.sampled |= other.sampled

    def retire(self) -> None:
        """Give back its memory. A reader may still have it, and must no longer be charged for that."""
        self._memory.used -= self.nbytes
        self._memory = Memory(self._memory.limit, ())

    def recount(self) -> None:
        """Charge the memory for what has changed, as is due after any change to `buckets`."""
        nbytes = self._fixed_bytes + self.buckets.nbytes + self.open.nbytes + self._sealed.nbytes
        self._memory.used += nbytes - self.nbytes
        self.nbytes = nbytes

    def _ensure_open(self) -> None:
        now = self.clock()
        if not self.open.accepts(now):
            self._move_to(now)
            self._memory.require_room(now)
            self.open.accept(self._second, self._second + 1)
            self.last_seen = self._second
            # `offer` declines whenever the bucket must grow, so it starts at the size of the last.
            if self.open.reserve(self._usual_keys):
                self.recount()

    def _grew(self) -> None:
        self.recount()
        if not self._memory.make_room(self.clock()):
            self.open.accept(0, 0)

    def _move_to(self, now: float) -> None:
        second = math.floor(now)
        if second != self._second:
            self.open.accept(0, 0)
        if (counts := self.open.take()).count:
            self._usual_keys = min(counts.count, 256) if self.kind == "distribution" else 0
            self.buckets.file(bucket := Bucket(counts, self.id, self._second, self._value_at_sealing))
            self._value_at_sealing = self.value
            self._sealed.merge(bucket)
            self._sealed.compact()
        if second != self._second:
            self._second, self.last_seen = second, min(second, self.last_seen)
            self.buckets.advance(second)
        self.recount()


def total_of(recorders: list[Recorder], *, this_run: bool = False) -> Pool:
    return Pool(tuple(part for recorder in recorders for part in recorder.totals(this_run=this_run)))
