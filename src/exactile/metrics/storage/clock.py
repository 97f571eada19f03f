"""The time by which the server dates and expires its history, whatever the system's clock does.

It follows the system's clock forwards, since a jump may be true, as after a machine's sleep. But the jump
is doubted for a while: it expires nothing, and can be undone. It never follows the clock back over other
history. It goes on from where it was, with a `lead`, until the system's clock is right again or catches up.
"""

import math
import threading
import time
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

from exactile.metrics.storage.tiers import DAWN, DAY

# A smaller step is not a jump. One backwards is waited for.
_LONGEST_STEP = 10
_MAX_JUMPS = 32
# A clock that is wrong at boot is usually put right within this many seconds.
_BOOT_SECONDS = 120
# A lead that has lasted this many seconds is no passing fault, and is worn down by running this much slow.
_LASTING, _SLEW = 3600, 0.01


class Jump(NamedTuple):
    start: float  # `DAWN` for the making of the database, when nothing was known of the time
    end: float
    is_downtime: bool = False  # then any part of it may be time that really passed

    @property
    def length(self) -> float:
        return self.end - self.start


class SteadyClock:
    """Threads may share one."""

    def __init__(self, source: Callable[[], float]) -> None:
        self.lead = 0.0
        self.doubted: list[Jump] = []
        self.jumped_at = -math.inf  # by `time.monotonic`
        self._source = source
        self._latest = self._leading_since = source()
        self._lock = threading.Lock()

    def __call__(self) -> float:
        with self._lock:
            now = self._source() + self.lead
            if not 0 <= now - self._latest <= _LONGEST_STEP:
                now = self._after_jump(now)
            elif self.lead and self._latest - self._leading_since > _LASTING:
                given_up = min(self.lead, _SLEW * (now - self._latest))
                now, self.lead = now - given_up, self.lead - given_up
            self._latest = now
            return now

    def resume(self, stopped: float, doubted: Iterable[Any]) -> None:
        """Go on from an earlier run, which ended at the time `stopped`."""
        self.doubted = [Jump(*jump) for jump in doubted]
        if self._latest > stopped + _LONGEST_STEP:
            self._doubt(Jump(stopped, self._latest, is_downtime=True))
        self._latest = max(self._latest, stopped)

    def believed(self, now: float, span: float) -> float:
        """`now` without the doubted jumps of its last `span` seconds, for deciding what has expired."""
        skipped = 0.0
        for jump in reversed(self.doubted):
            is_doubted = now - jump.end < max(jump.length, DAY) and jump.start != DAWN
            if is_doubted and now - skipped - jump.end < span:
                skipped += jump.length
        return now - skipped

    def mistaken_jump(self) -> Jump | None:
        """The jump that the system's clock has taken back, if that is why this one has a lead."""
        self()
        return next(filter(self._is_taken_back, reversed(self.doubted)), None) if self.lead else None

    def without(self, jump: Jump, seconds: float) -> list[Jump]:
        """The jumps that are still doubted once that many seconds of `jump` have been undone."""
        earlier = [other for other in self.doubted if other.start < jump.start]
        return [*earlier, jump._replace(end=jump.end - seconds)] if jump.is_downtime else earlier

    def set_back(self, seconds: float, doubted: list[Jump]) -> None:
        with self._lock:
            self._latest, self.lead, self.doubted = self._latest - seconds, 0.0, doubted

    def _after_jump(self, now: float) -> float:
        if self.lead and now - self._latest >= 0.9 * self.lead:
            now, self.lead = now - self.lead, 0.0
        if now > self._latest + _LONGEST_STEP:
            self._doubt(Jump(self._latest, now))
            self.jumped_at = time.monotonic()
        elif now < self._latest - _LONGEST_STEP:
            self.lead, self._leading_since = self.lead + self._latest - now, self._latest
        return max(now, self._latest)

    def _doubt(self, new: Jump) -> None:
        kept = [jump for jump in self.doubted if new.start - jump.end < max(jump.length, DAY)]
        longest = sorted([*kept, new], key=lambda jump: jump.length)[-_MAX_JUMPS:]
        self.doubted = sorted(longest)

    def _is_taken_back(self, jump: Jump) -> bool:
        is_before_it = self._latest - self.lead < jump.start - _LONGEST_STEP
        if is_before_it or self.lead > 1.1 * jump.length + _LONGEST_STEP:
            return False
        if not jump.is_downtime:
            return self.lead >= 0.9 * jump.length - 1
        # Either setting of the clock may be the wrong one, so the one that has lasted longer wins.
        ahead, back = self._leading_since - jump.end, self._latest - self._leading_since
        if jump.start == DAWN:
            return back >= max(ahead, _LASTING)
        return back >= ahead or ahead <= _BOOT_SECONDS
