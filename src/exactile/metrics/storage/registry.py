"""All of a process's series, in memory and within its limits on their number and size."""

import collections
import contextlib
import weakref
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

from exactile._kernel import Bucket
from exactile.metrics.storage.labels import (
    OVERFLOW,
    Labels,
    LimitError,
    SeriesLimitError,
    check_text,
    read_labels,
)
from exactile.metrics.storage.recorder import Kind, Memory, Recorder, SeriesState
from exactile.metrics.storage.tiers import BASIC_TIERS, DAWN, DAY, Stretch, Tier, Tiers, ceil_to, floor_to

# The server must save all busy series each second. It does so with this many, but not with 10,000.
MAX_SERIES = 2000
MEMORY_LIMIT = 2**30
# Overflow series come on top: one for each name that has other series, and this many for further names.
_SPARE_OVERFLOWS = 100

# For `sharpen`: each width, and the longest window that it is added for.
_SHARPER = {1: 900, 60: DAY}


class Registry:
    def __init__(
        self,
        clock: Callable[[], float],
        tiers: Tiers = BASIC_TIERS,
        max_series: int = MAX_SERIES,
        memory_limit: int = MEMORY_LIMIT,
        histogram_limits: Sequence[float] = (),
    ) -> None:
        if max_series < 1 or memory_limit < 1:
            raise ValueError(f"max_series={max_series} and memory_limit={memory_limit} must be positive")
        self._recorders: dict[tuple[str, tuple[tuple[str, str], ...], Kind], Recorder] = {}
        self._tiers = tiers
        self._sharpened: dict[str, Tiers] = {}
        self._last_id = 0
        # How many series each name has. All overflow series count under None.
        self._sizes: collections.Counter[str | None] = collections.Counter()
        self.clock = clock
        self.started = clock()
        self.max_series = max_series
        self.memory = Memory(memory_limit, self._recorders.values())
        self.lock = self.memory.lock
        self.histogram_limits = sorted(histogram_limits)
        # Buckets that start before this time are not in memory.
        self.memory_since = DAWN
        # The time as of which each snapshot under way was planned.
        self.snapshots: weakref.WeakKeyDictionary[object, float] = weakref.WeakKeyDictionary()

    def __len__(self) -> int:
        return len(self._recorders) - self._sizes[None]

    def get(self, kind: Kind, name: str, labels: Labels) -> Recorder:
        """The series of this kind, name and labels, made on first use."""
        # Only a key that was checked is ever stored, so one that is found needs no check.
        try:
            given: Any = tuple(sorted(labels.items())) if labels else ()
            return self._recorders[name, given, kind]
        except (KeyError, TypeError, AttributeError):
            pass
        name, checked = check_text(name, "name"), read_labels(labels)
        with self.lock:
            if found := self._recorders.get((name, tuple(checked.items()), kind)):
                return found
            if not self._has_room(name, checked):
                raise SeriesLimitError(
                    f"no room for the series {name!r}: the limit is {self.max_series:,} series; "
                    "keep ids out of names and labels, or raise the limit"
                )
            self.memory.require_room(now := self.clock())
            return self._add(SeriesState(self._last_id + 1, kind, name, checked, floor_to(now, 1)))

    def find(self, name: str | None = None, labels: Mapping[str, str] | None = None) -> list[Recorder]:
        """Every series, or those with this name and these labels, sorted by name and labels.

        A series that lacks a label has it empty.
        """
        with self.lock:
            keys = sorted(key for key in self._recorders if name in (None, key[0]))
            found = [self._recorders[key] for key in keys]
        for key, value in (labels or {}).items():
            found = [series for series in found if series.labels.get(key, "") == value]
        return found

    def evict_idle(self, most: int) -> int:
        """Drop up to `most` series that were idle for a day, longest idle first, and tell how many.

        What they hold goes to their name's overflow series. The caller must record in none of them after.
        """
        with self.lock:
            cutoff = self._before(DAY)
            idle = sorted(
                (series.last_seen, key)
                for key, series in self._recorders.items()
                if series.last_seen < cutoff and not (series.is_overflow and self._sizes[series.name])
            )
            for _, key in idle[:most]:
                (series := self._recorders.pop(key)).retire()
                self._sizes[None if series.is_overflow else series.name] -= 1
                if not series.is_overflow:
                    with contextlib.suppress(LimitError):
                        self._bequeath(series, self.get(series.kind, series.name, OVERFLOW))
            self._sizes = +self._sizes  # without the names that are gone
            return min(len(idle), most)

    def sharpen(self, name: str, window: float) -> None:
        """From now on, keep buckets of this name that are fine enough to tell when `window` has passed."""
        width = next(width for width, longest in _SHARPER.items() if window <= longest)
        with self.lock:
            now, named = self.clock(), self.find(name)
            tiers = {tier.width: tier for tier in self.tiers_of(name)}
            held = tiers.get(width, Tier(width, 0, ceil_to(now + 1, width)))
            if held.span < window:
                tiers[width] = Tier(width, ceil_to(window, width), held.oldest(now) if named else DAWN)
                self._sharpened[name] = sorted(tiers.values())
                for series in named:
                    series.buckets.keep([tiers[width]])

    def tiers_of(self, name: str | None) -> Tiers:
        return self._sharpened.get(name or "", self._tiers)

    # `Archive` overrides the methods from here to `_bequeath`, to keep the past in a database.

    def is_in_memory(self, width: int) -> bool:
        return True

    def stored_starts(self, stretch: Stretch) -> list[int]:
        return []

    def stored(self, width: int, starts: Sequence[int], ids: Sequence[int]) -> Iterator[list[Bucket]]:
        """Those series' buckets in the database, in batches, oldest first."""
        return iter(())

    def seconds_running(self, start: float, end: float) -> float | None:
        """For how much of that time observations could arrive; None where that isn't known."""
        return None

    def _memory_tiers(self, name: str) -> Tiers:
        return self.tiers_of(name)

    def _before(self, seconds: float) -> float:
        """A time that surely lies that far back."""
        return self.clock() - seconds

    def _bequeath(self, evicted: Recorder, heir: Recorder) -> None:
        heir.inherit(evicted)

    def _has_room(self, name: str, labels: Mapping[str, str]) -> bool:
        if labels == OVERFLOW:
            return self._sizes[name] > 0 or self._sizes[None] < _SPARE_OVERFLOWS
        return len(self) < self.max_series

    def _add(self, state: SeriesState) -> Recorder:
        recorder = Recorder(
            state, self._memory_tiers(state.name), self.clock, self.memory, self.histogram_limits
        )
        self._recorders[state.name, tuple(state.labels.items()), state.kind] = recorder
        self._sizes[None if recorder.is_overflow else state.name] += 1
        self._last_id = max(self._last_id, state.id)
        return recorder
