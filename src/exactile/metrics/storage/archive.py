"""The server's series: the last minute in memory, and all of their history in a database.

`save` and `tidy` are each called about once a second, and may run side by side.
"""

import bisect
import functools
import threading
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

from exactile._kernel import Bucket
from exactile.metrics.storage.clock import SteadyClock
from exactile.metrics.storage.database import Database
from exactile.metrics.storage.disk import DISK_LIMIT, DiskBudget
from exactile.metrics.storage.migration import migrate
from exactile.metrics.storage.recorder import Recorder
from exactile.metrics.storage.registry import Registry
from exactile.metrics.storage.retention import SERVER_TIERS, Retention
from exactile.metrics.storage.tiers import DAWN, FOREVER, Stretch, Tier, Tiers, floor_to, read_tiers

_SECONDS_IN_MEMORY = 70
# A snapshot that is read for longer than this no longer keeps its buckets from expiring.
_LONGEST_SNAPSHOT = 3600


class Archive(Registry):
    """With no `path` the database is temporary. A file that can't be loaded is not written to.

    Without `retain` or `disk_limit`, the database keeps the one that it was last given.
    """

    def __init__(
        self,
        path: Path | None,
        clock: Callable[[], float],
        retain: str | None = None,
        disk_limit: int | None = None,
        **limits: Any,
    ) -> None:
        self.steady = SteadyClock(clock)
        super().__init__(self.steady, read_tiers(SERVER_TIERS if retain is None else retain), **limits)
        self.database = database = Database(path)
        self._saving = threading.RLock()
        # The finest buckets that start before this time are whole in the database.
        self._saved_until = DAWN
        with database.opening(lambda version: migrate(database, version, clock())):
            runs = database.runs()
            stopped = database.state("clock", DAWN)
            self.steady.resume(stopped, database.state("jumps", []))
            now = self.clock()
            retain = retain or database.state("retain", SERVER_TIERS)
            disk_limit = disk_limit or database.state("disk", DISK_LIMIT)
            database.write_state(retain=retain, disk=disk_limit, clock=now, jumps=self.steady.doubted)
            self._retention = Retention(database, read_tiers(retain), now)
            self.disk = DiskBudget(database, self._retention, disk_limit)
            self._width = self._retention.tiers[0].width
            # The limit on series doesn't apply: what was stored opens whole.
            self._stored_ids = {self._add(state).id for state in database.series()}
            self._last_id = max(self._last_id, database.state("last_series", 0))
            # Each evicted series whose buckets have yet to go to its overflow series, and that one's id.
            self._heirs: dict[int, int] = dict(database.state("heirs", []))
            kept_from = self._before(max(tier.span for tier in self._retention.tiers))
            self._earlier_runs = [run for run in runs if run[1] > kept_from]
            database.write_runs(self._earlier_runs, alone=True)
            self.started = now
            self.downtime = 0.0 if stopped == DAWN else now - stopped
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
            with self.lock:
                now, everyone, heirs = self.clock(), self.find(), dict(self._heirs)
            unsaved = Stretch(self._width, self._saved_until, FOREVER)
            for series in everyone:
                with self.lock:
                    series.catch_up(self.clock(), seal=seal)
                    is_new = series.id not in self._stored_ids
                    if is_new or series.last_seen >= unsaved.start or series.id in heirs.values():
                        own_state, own_buckets = series.sealed(unsaved)
                        changed.append(own_state)
                        buckets += own_buckets
            ids = {series.id for series in everyone}
            state |= {"clock": self.clock(), "jumps": self.steady.doubted, "heirs": [*heirs.items()]}
            with self.database.transaction():
                if gone := self._stored_ids - ids:
                    self.database.delete_series(gone)
                self.database.write_series(changed)
                self.database.write_buckets(self._width, self.disk.fitted(buckets))
                self.database.write_runs(
                    [(self.started, now if seal else max(floor_to(now, 1), self.started))]
                )
                self.database.write_state(last_series=self._last_id, **state)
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
        evicted = [number for number, heir in self._heirs.copy().items() if heir in ids]
        return self.database.buckets(width, starts, [*ids, *evicted])

    def seconds_running(self, start: float, end: float) -> float:
        first = bisect.bisect(self._earlier_runs, start, key=lambda run: run[1])
        last = bisect.bisect(self._earlier_runs, end, key=lambda run: run[0])
        runs = [*self._earlier_runs[first:last], (self.started, end)]
        return sum(max(min(end, stopped) - max(start, began), 0.0) for began, stopped in runs)

    def _memory_tiers(self, name: str) -> Tiers:
        # Buckets leave memory when they have been saved, not when they are old.
        return [Tier(self._width, FOREVER)]

    def _before(self, seconds: float) -> float:
        return self.steady.believed(self.clock(), seconds) - seconds

    def _bequeath(self, evicted: Recorder, heir: Recorder) -> None:
        super()._bequeath(evicted, heir)
        self._heirs[evicted.id] = heir.id

    def _upkeep(self) -> Iterator[None]:
        # In this order, a save in between can only add series that have nothing before `saved_until`.
        saved_until, stored = self._saved_until, self._stored_ids
        ids = sorted(stored)
        with self.lock:
            now, heirs = self.clock(), dict(self._heirs)
            oldest_snapshot = min(self.snapshots.values(), default=now)
        for evicted, heir in heirs.items():
            if evicted not in stored:
                self._retention.hand_over(evicted, heir)
                with self.lock:
                    del self._heirs[evicted]
                yield
        believed = functools.partial(self.steady.believed, max(oldest_snapshot, now - _LONGEST_SNAPSHOT))
        self._retention.expire(believed)
        yield from self.disk.make_room(ids, saved_until)
        for _ in self._retention.roll_up(ids, saved_until, self.disk.fitted):
            yield from self.disk.make_room(ids, saved_until)
            yield
        self._retention.expire(believed)

    def _load_present(self, now: float) -> None:
        """Empty the memory, and read the present bucket back into it, since that one may still grow."""
        self.memory_since = self._saved_until = floor_to(now, self._width)
        by_id = {series.id: series for series in self.find()}
        for series in by_id.values():
            series.buckets.drop_before(self._width, FOREVER)
            series.catch_up(now)
        for batch in self.stored(self._width, [self.memory_since], [*by_id]):
            for bucket in batch:
                by_id[bucket.series].buckets.add(self._width, bucket.start, bucket)
        self._free_memory(now)

    def _free_memory(self, now: float) -> None:
        with self.lock:
            is_tight = self.memory.used > self.memory.limit / 2
            kept = min(now - self.memory_since, _SECONDS_IN_MEMORY) / 2 if is_tight else _SECONDS_IN_MEMORY
            self.memory_since = max(self.memory_since, floor_to(now - kept, self._width))
            for series in self._recorders.values():
                series.buckets.drop_before(self._width, self.memory_since)
                series.recount()

    def _follow_clock(self) -> None:
        """If the clock has taken back a jump, move what was recorded since to its true time."""
        if not (jump := self.steady.mistaken_jump()):
            return
        # A move blurs what it moves, so it must correct more than it blurs.
        if self.steady.lead < 2 * self._retention.width_of_move(jump.end, self.clock()):
            return
        with self._saving, self.lock:
            self.save(seal=True)
            error = self.steady.lead
            now, doubted = self.clock() - error, self.steady.without(jump, error)
            since = min(max(jump.end - error, jump.start), now)

            def corrected(time: float) -> float:
                return max(time - error, since) if time >= jump.end else min(time, since)

            runs = [(corrected(began), corrected(stopped)) for began, stopped in self._earlier_runs]
            with self.database.transaction():
                tiers = self._retention.move_back(since, now, error, sorted(self._stored_ids))
                self.database.write_runs(runs, alone=True)
                self.database.write_state(clock=now, jumps=doubted)
            self._retention.tiers = tiers
            self.steady.set_back(error, doubted)
            self.started, self._earlier_runs = corrected(self.started), runs
            self.disk.rewind(floor_to(since, self._width))
            self._load_present(now)
