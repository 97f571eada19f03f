"""The database's budget, and what gives way near it: old buckets' precision, and at last the buckets."""

from collections.abc import Iterator, Sequence

from exactile._kernel import Bucket
from exactile.metrics.storage.buckets import coarsened
from exactile.metrics.storage.database import Database
from exactile.metrics.storage.retention import Retention
from exactile.metrics.storage.tiers import DAWN, Stretch

DISK_LIMIT = 4 << 30
SMALLEST_DISK_LIMIT = 10**6
# The rest is for what arrives while room is being made, and for SQLite's journal.
_FULL = 0.8
# New buckets give up precision at once, where they would pass this share.
_BRIM = 0.9
# What SQLite adds to a bucket, in its table and its index.
_ROW_BYTES = 40
# The mantissa bits to drop, for errors of 0.1%, 0.8% and 6%, and how much older a bucket must be for each.
_PATIENCE = {43: 1, 46: 30, 49: 900}


class DiskBudget:
    def __init__(self, database: Database, retention: Retention, limit: int) -> None:
        self.limit, self.used = limit, database.bytes_used
        self._database, self._retention = database, retention
        # For each width and number of dropped bits, the start of the first bucket yet to be visited.
        self._visited = {(width, bits): start for width, bits, start in database.state("coarsened", [])}

    def make_room(self, ids: Sequence[int], saved_until: int) -> Iterator[None]:
        """Coarsen or delete old buckets until enough is free, yielding after each piece of the work."""
        while True:
            self.used = self._database.bytes_used
            if self.used <= _FULL * self.limit:
                self._database.fit_file(self.limit)
                return
            if not (
                self._coarsen_oldest(ids, saved_until)
                or self._drop_oldest(saved_until - 60)
                or self._drop_oldest(saved_until)
                or self._retention.seed(ids, saved_until, self.fitted)
            ):
                return
            yield

    def fitted(self, buckets: list[Bucket]) -> list[Bucket]:
        """The buckets, with as much of their precision as there is room to write."""
        room = _BRIM * self.limit - self._database.bytes_used
        if sum(bucket.nbytes for bucket in buckets) <= room:
            return buckets
        for bits in _PATIENCE:
            # A page may stay half empty beside a large row.
            if sum(2 * len(bucket.pack()) + _ROW_BYTES for bucket in buckets) <= room:
                break
            buckets = [_smaller(bucket, bits) or bucket for bucket in buckets]
        return buckets

    def rewind(self, time: int) -> None:
        self._visited = {key: min(start, time) for key, start in self._visited.items()}

    def _coarsen_oldest(self, ids: Sequence[int], saved_until: int) -> bool:
        candidates = []
        for index, tier in enumerate(self._retention.tiers):
            until = self._retention.complete_until(index, saved_until)
            for bits, patience in _PATIENCE.items():
                unvisited = Stretch(tier.width, self._visited.get((tier.width, bits), DAWN), until)
                for start in self._database.starts(unvisited, 1):
                    candidates.append(((saved_until - start) / patience, tier.width, bits, start))
        if not candidates:
            return False
        _, width, bits, start = max(candidates)
        batches = self._database.buckets(width, [start], ids)
        smaller = [coarse for batch in batches for bucket in batch if (coarse := _smaller(bucket, bits))]
        self._visited[width, bits] = start + 1
        if smaller:
            with self._database.transaction():
                self._database.write_buckets(width, smaller)
                self._database.write_state(coarsened=[(*key, at) for key, at in self._visited.items()])
        return True

    def _drop_oldest(self, before: int) -> bool:
        """Delete the oldest bucket of the finest tier that can spare one, since coarser tiers hold it too."""
        tiers = self._retention.tiers
        for index, tier in enumerate(tiers):
            spare = Stretch(tier.width, DAWN, min(self._retention.needed_from(index), before))
            if not tier.is_shortcut and (starts := self._database.starts(spare, 1)):
                self._retention.drop_before(index, since := starts[0] + tier.width)
                if tiers[-1].is_shortcut and tier is tiers[-2]:
                    self._retention.drop_before(index + 1, since // tiers[-1].width * tiers[-1].width)
                return True
        return False


def _smaller(bucket: Bucket, bits: int) -> Bucket | None:
    """The bucket without that many bits, unless that would give up precision for next to nothing."""
    if bucket.shift >= bits:
        return None
    coarse = coarsened(bucket, bits)
    return coarse if len(coarse.pack()) <= 0.75 * len(bucket.pack()) else None
