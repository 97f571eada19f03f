"""StatsD's sets: gauges of the distinct members seen in the last minute."""

import hashlib
from collections import OrderedDict
from collections.abc import Iterable
from typing import Any

from exactile.metrics.storage.labels import LimitError
from exactile.metrics.storage.recorder import Recorder

WINDOW = 60
MAX_MEMBERS = 100_000


class Sets:
    def __init__(self) -> None:
        # When each member of each set was last seen, oldest first. A member is known by its digest.
        self._members: OrderedDict[tuple[Recorder, str], float] = OrderedDict()
        self._sizes: dict[Recorder, int] = {}

    def add(self, gauge: Recorder, member: bytes) -> None:
        key = (gauge, hashlib.blake2b(member, digest_size=8).hexdigest())
        if key not in self._members and len(self._members) >= MAX_MEMBERS:
            raise LimitError(f"sets hold at most {MAX_MEMBERS:,} members in all")
        size = self._sizes.get(gauge, 0) + (key not in self._members)
        gauge.set(size)
        self._sizes[gauge] = size
        self._members[key] = gauge.clock()
        self._members.move_to_end(key)

    def expire(self, now: float) -> dict[Recorder, int]:
        """Forget the old members, and give the new size of each set that lost any."""
        shrunk = set()
        while self._members and abs(now - next(iter(self._members.values()))) > WINDOW:
            (gauge, _), _ = self._members.popitem(last=False)
            self._sizes[gauge] -= 1
            shrunk.add(gauge)
        return {gauge: self._sizes[gauge] for gauge in shrunk}

    def forget_empty(self) -> None:
        self._sizes = {gauge: size for gauge, size in self._sizes.items() if size}

    def stored(self, *, with_members: bool) -> dict[str, Any]:
        """Which gauges are sets. Their members are too many to store each second."""
        members = self._members.items() if with_members else ()
        return {
            "gauges": [gauge.id for gauge, size in self._sizes.copy().items() if gauge.value == size or size],
            "members": [(gauge.id, member, seen) for (gauge, member), seen in members],
        }

    def restore(self, stored: dict[str, Any], everyone: Iterable[Recorder]) -> dict[Recorder, int]:
        """Take up what an earlier run `stored`, and give the size of each set whose gauge has another."""
        by_id = {series.id: series for series in everyone}
        self._sizes = {by_id[number]: 0 for number in stored.get("gauges", ()) if number in by_id}
        for number, member, seen in stored.get("members", ()):
            self._members[by_id[number], member] = seen
            self._sizes[by_id[number]] += 1
        return {gauge: size for gauge, size in self._sizes.items() if gauge.value != size}
