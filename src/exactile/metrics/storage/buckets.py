"""The buckets of one series that are in memory. Every tier gets every observation.

A compact bucket is never changed, only replaced, so a reader may go on using it without the lock.
Only the newest of a tier may still grow.
"""

import bisect
import operator
from collections.abc import Iterable

from exactile._kernel import Bucket, Counts
from exactile.metrics.storage.tiers import Stretch, Tier, floor_to

# The Python object around a bucket, and its place in a tier, rounded up.
_BUCKET_OVERHEAD = 200

start_of = operator.attrgetter("start")


class Buckets:
    def __init__(self, tiers: Iterable[Tier]) -> None:
        # For each width, the seconds to keep, and the buckets, oldest first.
        self._spans: dict[int, int] = {}
        self._tiers: dict[int, list[Bucket]] = {}
        self.nbytes = 0
        self.keep(tiers)

    def keep(self, tiers: Iterable[Tier]) -> None:
        """Add tiers, or set their spans."""
        for tier in tiers:
            self._spans[tier.width] = tier.span
            self._tiers.setdefault(tier.width, [])

    def advance(self, second: int) -> None:
        """Make `second` the present, whichever way the clock has moved.

        Buckets that a clock set back has left in the future join the present one, so their
        observations stay in view and then age as any others do.
        """
        for width, tier in self._tiers.items():
            present = second // width * width
            self.drop_before(width, present - self._spans[width])
            if tier and tier[-1].start > present:
                future = [self._take(tier, -1) for bucket in tier[::-1] if bucket.start > present]
                for bucket in reversed(future):
                    self.add(width, present, bucket)

    def file(self, bucket: Bucket) -> None:
        """Add a bucket of the present to each tier."""
        for width in self._tiers:
            self.add(width, floor_to(bucket.start, width), bucket)

    def add(self, width: int, start: int, bucket: Bucket) -> None:
        """Add a compact bucket to one tier, at a `start` that is no earlier than its newest."""
        tier = self._tiers[width]
        if tier and tier[-1].start == start:
            held = self._take(tier, -1)
            held = moved(held, start) if held.is_compact else held
            held.merge(bucket)
        else:
            self._compact_newest(tier)
            held = bucket if bucket.start == start else moved(bucket, start)
        tier.append(held)
        self.nbytes += _BUCKET_OVERHEAD + held.nbytes

    def within(self, stretch: Stretch) -> list[Bucket]:
        self._compact_newest(tier := self._tiers[stretch.width])
        first = bisect.bisect_left(tier, stretch.start, key=start_of)
        return tier[first : bisect.bisect_left(tier, stretch.end, key=start_of)]

    def drop_before(self, width: int, time: int) -> None:
        tier = self._tiers[width]
        while tier and tier[0].start < time:
            self._take(tier, 0)

    def shrink(self, shift: int) -> None:
        """Drop `shift` mantissa bits from each bucket where that saves a kilobyte."""
        for tier in self._tiers.values():
            self._compact_newest(tier)
            for index, bucket in enumerate(tier):
                coarse = coarsened(bucket, shift) if bucket.nbytes > 1024 else bucket
                if coarse.nbytes + 1024 <= bucket.nbytes:
                    tier[index] = coarse
                    self.nbytes += coarse.nbytes - bucket.nbytes

    def _compact_newest(self, tier: list[Bucket]) -> None:
        if tier and not tier[-1].is_compact:
            self.nbytes -= tier[-1].nbytes
            tier[-1].compact()
            self.nbytes += tier[-1].nbytes

    def _take(self, tier: list[Bucket], index: int) -> Bucket:
        self.nbytes -= _BUCKET_OVERHEAD + tier[index].nbytes
        return tier.pop(index)


def moved(bucket: Bucket, start: int) -> Bucket:
    return Bucket(bucket, bucket.series, start, bucket.before)


def coarsened(bucket: Bucket, shift: int) -> Bucket:
    counts = bucket.copy()
    counts.coarsen(shift)
    return Bucket(counts, bucket.series, bucket.start, bucket.before)


def joined(parts: Iterable[Bucket], start: int) -> dict[int, Bucket]:
    """A bucket at `start` for each series that has any of `parts`, which come oldest first."""
    by_series: dict[int, list[Bucket]] = {}
    for part in parts:
        by_series.setdefault(part.series, []).append(part)
    return {
        series: Bucket(Counts.merged(tuple(own)), series, start, own[0].before)
        for series, own in by_series.items()
    }
