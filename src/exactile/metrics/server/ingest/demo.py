"""Made-up traffic for `--demo`. Every series' name starts with `demo.`."""

import contextlib
import itertools
import math
from collections.abc import Callable

import numpy as np

from exactile._kernel import Counts
from exactile.metrics.server.ingest.intake import Intake
from exactile.metrics.storage.labels import LimitError

RULES = (
    "demo.latency_ms by (route) p99 > 600 over 30s for 5s min 100",
    "demo.latency_ms by () under300 < 95 over 1h",
    "demo.backup_seconds max > 600 over 5m nodata ok",
)

# A route's requests a second on each host, its median in milliseconds, and the spread of its logarithm.
_ROUTES = {
    "/home": (90, 12, 0.5),
    "/search": (40, 42, 0.45),
    "/products/:id": (50, 25, 0.4),
    "/cart": (12, 60, 0.35),
    "/checkout": (8, 160, 0.35),
}
_HOSTS = ("web-1", "web-2", "web-3")
# The past is invented in steps of so many seconds, up to so many seconds ago.
_PAST = 90_000
_STEPS = ((600, 22_200), (120, 3900), (60, 960), (1, 0))


class Demo:
    """If `has_past`, its clock starts a day ago, and `invent_past` brings it up to date."""

    def __init__(self, clock: Callable[[], float], *, has_past: bool) -> None:
        self._random = np.random.default_rng()
        self._real_clock = clock
        self._pretended = clock() - _PAST if has_past else None
        self._ticked_at = self.clock()

    def clock(self) -> float:
        return self._real_clock() if self._pretended is None else self._pretended

    def invent_past(self, intake: Intake, settle: Callable[[], None]) -> None:
        """Record the day's traffic in an intake that reads this object's clock. `settle` stores it."""
        if self._pretended is None:
            return
        for step, until_ago in _STEPS:
            while self._pretended + step < self._real_clock() - until_ago:
                self._pretended += step
                self.tick(intake)
        self._pretended = None
        settle()

    def tick(self, intake: Intake) -> None:
        """Record the traffic since the last tick, or as much of it as the limits leave room for."""
        before, self._ticked_at = self._ticked_at, self.clock()
        with intake.lock, contextlib.suppress(LimitError):
            self._record(intake, min(max(self._ticked_at - before, 0), 600))

    def _record(self, intake: Intake, seconds: float) -> None:
        now, random = self.clock(), self._random
        load = (
            1 + 0.3 * math.sin(now * math.tau / 86_400) + 0.05 * math.sin(now / 9) + 0.1 * math.sin(now / 700)
        )
        # Every five minutes, one host is slow to search for a while.
        trouble = 0.25 if seconds > 60 else float(now % 300 < 75)
        for (route, (rate, median, spread)), host in itertools.product(_ROUTES.items(), _HOSTS):
            count = int(random.poisson(rate * load * seconds))
            drawn = min(count, 300)
            values = random.lognormal(math.log(median * load), spread, drawn)
            if trouble and (route, host) == ("/search", "web-2"):
                values *= np.where(random.random(drawn) < trouble / 2, 14, 1)
            repeats = np.bincount(np.arange(count) % max(drawn, 1)).astype(np.uint64)
            labels = {"route": route, "host": host}
            intake.series("distribution", "demo.latency_ms", labels).merge(
                Counts.of(values.round(1), repeats)
            )
        for host in _HOSTS:
            slowness, labels = trouble if host == "web-2" else 0, {"host": host}
            errors = random.poisson((0.2 + 6 * slowness) * seconds)
            intake.series("counter", "demo.errors", labels).record(float(errors))
            connections = round(30 * load + 45 * slowness + random.normal(0, 2))
            intake.series("gauge", "demo.connections", labels).set(connections)
