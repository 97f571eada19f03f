"""The server's series: the last minute in memory, and all of their history in a database.

`save` and `tidy` are each called about once a second, and may run side by side.
"""

import bisect
import threading
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

from exactile._kernel import Bucket
from exactile.metrics.storage.database import Database
from exactile.metrics.storage.disk import DISK_LIMIT, DiskBudget
from exactile.metrics.storage.migration import migrate
from exactile.metrics.storage.registry import Registry
from exactile.metrics.storage.retention import SERVER_TIERS, Retention
from exactile.metrics.storage.tiers import DAWN, FOREVER, Stretch, Tier, Tiers, floor_to, read_tiers

_SECONDS_IN_MEMORY = 70
# A clock that is set back by less than this is waited for.
_PATIENCE = 2
# A snapshot that is read for longer than this no longer keeps its buckets from expiring.
_LONGEST_SNAPSHOT = 3600


class _SteadyClock:
    """Stands still while `clock` is behind a time that it has given."""

    def __init__(self, clock: Callable[[], float]) -> None:
        self.source = clock
        self.latest = clock()

    def __call__(self) -> float:
        self.latest = latest = max(self.source(), self.latest)
        return latest


class Archive(Registry):
    """With no `path` the database is temporary. A file that can't be loaded is not written to."""

    def __init__(
        self,
        path: Path | None,
        clock: Callable[[], float],
        retain: str = SERVER_TIERS,
        disk_limit: int = DISK_LIMIT,
        **limits: Any,
    ) -> None:
        self._steady = _SteadyClock(clock)
        super().__init__(self._steady, read_tiers(retain), **limits)
        self.database = database = Database(path)
        self._saving = threading.RLock()
        # The finest buckets that start before this time are whole in the database.
        self._saved_until = DAWN
        with database.opening(lambda: migrate(database, self.clock())):
            self._steady.latest = max(self._steady.latest, database.state("clock", -FOREVER))
            now = self.clock()
            self._retention = Retention(database, self._tiers, now)
            self.disk = DiskBudget(database, self._retention, disk_limit)
            self._width = self._retention.tiers[0].width
            # The limit on series doesn't apply: what was stored opens whole.
            self._stored_ids = {self._add(state).id for state in database.series()}
            self._last_id = max(self._last_id, database.state("last_series", 0))
            kept_from = now - max(tier.span for tier in self._retention.tiers)
            self._earlier_runs = [run for run in database.runs() if run[1] > kept_from]
            database.write_runs(self._earlier_runs, alone=True)
            self._started = now
            self.downtime = now - database.state("clock", now)
            self._load_present(now)
        if self.disk.used > disk_limit:
            self.tidy()
        database.fit_file(disk_limit)
        self._follow_clock()

    def save(self, *, seal: bool = False, **state: Any) -> None:
        """Store each second that is over, or everything if `seal`, and the documents in `state`.

        It is one transaction. If that fails, the buckets stay in memory for the next.
        """
        with self._saving:
            changed, buckets = [], []
            now, everyone = self.clock(), self.find()
            unsaved = Stretch(self._width, self._saved_until, FOREVER)
            for series in everyone:
                with self.lock:
                    series.catch_up(self.clock(), seal=seal)
                    if series.last_seen >= unsaved.start or series.id not in self._stored_ids:
                        own_state, own_buckets = series.sealed(unsaved)
                        changed.append(own_state)
                        buckets += own_buckets
            ids, last = {series.id for series in everyone}, self.clock()
            with self.database.transaction():
                if gone := self._stored_ids - ids:
                    self.database.delete_series(gone)
                self.database.write_series(changed)
                self.database.write_buckets(self._width, buckets)
                self.database.write_runs(
                    [(self._started, now if seal else max(floor_to(now, 1), self._started))]
                )
                self.database.write_state(clock=last, last_series=self._last_id, **state)
            self._stored_ids, self._saved_until = ids, floor_to(now, self._width)
            self._free_memory(now)

    def tidy(self, stopping: Callable[[], bool] = lambda: False) -> None:
        """Roll up, expire and make room, until that is done or `stopping`."""
        self._follow_clock()
        for _ in self._upkeep():
            if stopping():
                return

    def close(self, **state: Any) -> None:
        try:
            self.save(seal=True, **state)
        finally:
            self.database.close()

    def tiers_of(self, name: str | None) -> Tiers:
        return self._retention.tiers

    def is_in_memory(self, width: int) -> bool:
        return width == self._width

    def stored_starts(self, stretch: Stretch) -> list[int]:
        return self.database.starts(stretch)

    def stored(self, width: int, starts: Sequence[int], ids: Sequence[int]) -> Iterator[list[Bucket]]:
        return self.database.buckets(width, starts, ids)

    def seconds_running(self, start: float, end: float) -> float:
        first = bisect.bisect(self._earlier_runs, start, key=lambda run: run[1])
        last = bisect.bisect(self._earlier_runs, end, key=lambda run: run[0])
        runs = [*self._earlier_runs[first:last], (self._started, end)]
        return sum(max(min(end, stopped) - max(start, began), 0.0) for began, stopped in runs)

    def _memory_tiers(self, name: str) -> Tiers:
        # Buckets leave memory when they have been saved, not when they are old.
        return [Tier(self._width, FOREVER)]

    def _upkeep(self) -> Iterator[None]:
        # In this order, a save in between can only add series that have nothing before `saved_until`.
        saved_until, ids = self._saved_until, sorted(self._stored_ids)
        with self.lock:
            now = self.clock()
            oldest_snapshot = min(self.snapshots.values(), default=now)
        self._retention.expire(then := max(oldest_snapshot, now - _LONGEST_SNAPSHOT))
        yield from self.disk.make_room(ids, saved_until)
        for _ in self._retention.roll_up(ids, saved_until):
            yield from self.disk.make_room(ids, saved_until)
            yield
        self._retention.expire(then)

    def _load_present(self, now: float) -> None:
        """Empty the memory, and read the present bucket back into it, since that one may still grow."""
        self.memory_since = self._saved_until = floor_to(now, self._width)
        by_id = {series.id: series for series in self.find()}
        for series in by_id.values():
            series.drop_before(self._width, FOREVER)
            series.catch_up(now)
        for batch in self.stored(self._width, [self.memory_since], [*by_id]):
            for bucket in batch:
                by_id[bucket.series].restore(self._width, bucket)

    def _free_memory(self, now: float) -> None:
        with self.lock:
            is_tight = self.memory.used > self.memory.limit / 2
            kept = min(now - self.memory_since, _SECONDS_IN_MEMORY) / 2 if is_tight else _SECONDS_IN_MEMORY
            self.memory_since = max(self.memory_since, floor_to(now - kept, self._width))
            for series in self._recorders.values():
                series.drop_before(self._width, self.memory_since)

    def _follow_clock(self) -> None:
        """If the clock was set back, what now lies in the future joins the present, and so stays in view."""
        if self._steady.source() >= self._steady.latest - _PATIENCE:
            return
        with self._saving, self.lock:
            self.save(seal=True)
            now, end = self._steady.source(), floor_to(self.clock(), self._width) + self._width
            runs = [(began, min(stopped, now)) for began, stopped in self._earlier_runs if began < now]

            def also() -> None:
                self.database.write_runs(runs, alone=True)
                self.database.write_state(clock=now)

            self._retention.rewind(now, end, sorted(self._stored_ids), also)
            self._steady.latest, self._started, self._earlier_runs = now, min(self._started, now), runs
            self.disk.rewind(floor_to(now, self._width))
            self._load_present(now)
