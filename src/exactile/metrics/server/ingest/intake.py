"""What every way in shares: the limit on series, who makes way at it, and the count of what was refused."""

import math
import threading
from collections import deque
from collections.abc import Callable
from typing import Any

from exactile.metrics.storage.labels import OVERFLOW, Labels, LimitError, SeriesLimitError
from exactile.metrics.storage.recorder import Kind, Recorder
from exactile.metrics.storage.registry import Registry

REASONS = ("malformed", "not_finite", "over_limit")
# After a search finds no idle series, the next waits this many seconds.
SEARCH_INTERVAL = 300


class NotFiniteError(ValueError):
    pass


class Intake:
    """A writer holds `lock` from finding a series to recording in it, so that it can't be evicted between.

    One that remembers series for longer adds a function to `on_evicting`, which must drop them.
    """

    def __init__(self, registry: Registry) -> None:
        self.registry = registry
        self.lock = threading.Lock()
        self.on_evicting: list[Callable[[], None]] = []
        self._searched_at = -math.inf

    def series(self, kind: Kind, name: str, labels: Labels) -> Recorder:
        """The series, or its name's overflow series if there is no room for it."""
        while True:
            try:
                return self.registry.get(kind, name, labels)
            except SeriesLimitError:
                if not self._evict_idle():
                    return self.registry.get(kind, name, OVERFLOW)

    def _evict_idle(self) -> bool:
        registry, now = self.registry, self.registry.clock()
        if abs(now - self._searched_at) < SEARCH_INTERVAL:
            return False
        for forget in self.on_evicting:
            forget()
        # An evicted series' history loses its labels, so only a few go at a time.
        if registry.evict_idle(max(len(registry) - registry.max_series, 0) + 1 + registry.max_series // 100):
            return True
        self._searched_at = now
        return False


class Rejections:
    """What one way in has refused. It is counted with the intake's lock held; any thread may read it."""

    def __init__(self, clock: Callable[[], float]) -> None:
        self._clock = clock
        self._counts = dict.fromkeys(REASONS, 0)
        self._recent: deque[dict[str, Any]] = deque(maxlen=20)

    def add(self, text: str, error: Exception, count: int = 1) -> None:
        reason, cause = "malformed", str(error)
        if isinstance(error, LimitError):
            reason = "over_limit"
        elif isinstance(error, NotFiniteError | OverflowError):
            reason = "not_finite"
        elif isinstance(error, UnicodeDecodeError):
            cause = "it is not UTF-8"
        self._counts[reason] += count
        self._recent.append({"time": self._clock(), "line": text, "reason": reason, "cause": cause})

    def status(self) -> dict[str, Any]:
        return {"rejected": dict(self._counts), "recent_rejections": list(self._recent.copy())}
