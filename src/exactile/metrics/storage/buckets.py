"""The buckets of one series that are in memory. Every tier gets every observation.

A compact bucket is never changed, only replaced, so a reader may go on using it without the lock.
"""

import itertools
from collections.abc import Iterable

from exactile._kernel import Bucket, Counts
from exactile.metrics.storage.tiers import Stretch, Tier, ceil_to, floor_to

# The Python object around a bucket, and its place in a tier, rounded up.
_BUCKET_OVERHEAD = 200


class Buckets:
    def __init__(self, tiers: Iterable[Tier]) -> None:
        # For each width, the seconds to keep, and the buckets by their start, oldest first.
        self._spans: dict[int, int] = {}
        self._tiers: dict[int, dict[int, Bucket]] = {}
        self.nbytes = 0
        self.keep(tiers)

    def keep(self, tiers: Iterable[Tier]) -> None:
        """Add tiers, or set their spans."""
        for tier in tiers:
            self._spans[tier.width] = tier.span
            self._tiers.setdefault(tier.width, {})

    def advance(self, second: int) -> None:
        """Make `second` the present, whichever way the clock has moved.

        Buckets that a clock set back has left in the future join the present one, so their
        observations stay in view and then age as any others do.
        """
        for width, tier in self._tiers.items():
            present = second // width * width
            self.drop_before(width, present - self._spans[width])
            if tier and next(reversed(tier)) > present:
                for start in [start for start in tier if start > present]:
                    self._join(tier, present, self._take(tier, start))

    def file(self, bucket: Bucket) -> None:
        """Add a bucket of the present to each tier."""
        for width, tier in self._tiers.items():
            self._join(tier, floor_to(bucket.start, width), bucket)

    def place(self, width: int, bucket: Bucket) -> None:
        """Put back a stored bucket, later than those that its tier has."""
        self._join(self._tiers[width], bucket.start, bucket)

    def within(self, stretch: Stretch) -> list[Bucket]:
        width, first, end = stretch
        tier = self._tiers[width]
        self._compact_newest(tier)
        if not tier:
            return []
        oldest, newest = next(iter(tier)), next(reversed(tier))
        starts = range(max(ceil_to(first, width), oldest), min(end, newest + 1), width)
        # A busy series has no gaps, so its latest buckets can be counted off, which is quicker than lookups.
        if newest in starts and newest - oldest == width * (len(tier) - 1):
            latest = list(itertools.islice(reversed(tier.values()), len(starts)))
            latest.reverse()
            return latest
        if len(starts) > 2 * len(tier):
            return [bucket for start, bucket in tier.items() if first <= start < end]
        return list(filter(None, map(tier.get, starts)))

    def drop_before(self, width: int, time: int) -> None:
        tier = self._tiers[width]
        while tier and (start := next(iter(tier))) < time:
            self._take(tier, start)

    def shrink(self, shift: int) -> None:
        """Drop `shift` mantissa bits from each bucket where that saves a kilobyte."""
        for tier in self._tiers.values():
            self._compact_newest(tier)
            for start, bucket in tier.items():
                if (
                    bucket.nbytes > 1024
                    and (coarse := coarsened(bucket, shift)).nbytes + 1024 <= bucket.nbytes
                ):
                    tier[start] = coarse
                    self.nbytes += coarse.nbytes - bucket.nbytes

    def _join(self, tier: dict[int, Bucket], start: int, bucket: Bucket) -> None:
        if held := tier.get(start):
            self.nbytes -= held.nbytes
            if held.is_compact:
                tier[start] = held = moved(held, start)
            held.merge(bucket)
        else:
            self._compact_newest(tier)
            tier[start] = held = (
                bucket if bucket.start == start and bucket.is_compact else moved(bucket, start)
            )
            self.nbytes += _BUCKET_OVERHEAD
        self.nbytes += held.nbytes

    def _compact_newest(self, tier: dict[int, Bucket]) -> None:
        if tier and not (newest := next(reversed(tier.values()))).is_compact:
            self.nbytes -= newest.nbytes
            newest.compact()
            self.nbytes += newest.nbytes

    def _take(self, tier: dict[int, Bucket], start: int) -> Bucket:
        self.nbytes -= _BUCKET_OVERHEAD + tier[start].nbytes
        return tier.pop(start)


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
