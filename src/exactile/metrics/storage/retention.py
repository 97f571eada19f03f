"""The tiers in the database. Each is rolled up from finer ones, and expires once that is done.

One thread at a time may change them. A change is stored before readers see it.
"""

import itertools
from collections.abc import Callable, Iterator, Sequence
from typing import TypeAlias

from exactile._kernel import Bucket, Counts
from exactile.metrics.storage.buckets import joined
from exactile.metrics.storage.database import BATCH, Database, UnusableError
from exactile.metrics.storage.reading import gathered
from exactile.metrics.storage.tiers import DAWN, DAY, FOREVER, Stretch, Tier, Tiers, ceil_to, cover, floor_to
from exactile.notation.durations import duration_text
from exactile.notation.options import option

SERVER_TIERS = "1s:15m,1m:24h,1h:35d"
# Intake waits while history is moved, so a long time moves in wider buckets, up to this many.
_MAX_MOVES = 120

# Makes buckets fit the room that is left on the disk.
Fitted: TypeAlias = Callable[[list[Bucket]], list[Bucket]]


class Retention:
    """Making one adapts the stored tiers to those `wanted`, within the database's opening."""

    def __init__(self, database: Database, wanted: Tiers, now: float) -> None:
        self._database = database
        wanted = _with_days(wanted)
        self._wanted = {tier.width for tier in wanted}
        self.tiers: Tiers = self._adapted([Tier(**tier) for tier in database.state("tiers", [])], wanted, now)
        database.write_state(tiers=[tier._asdict() for tier in self.tiers])

    def complete_until(self, index: int, saved_until: int) -> int:
        return self.tiers[index].until if index else saved_until

    def roll_up(self, ids: Sequence[int], saved_until: int, fitted: Fitted) -> Iterator[None]:
        """Make each bucket whose time is over. It yields after each piece of the work."""
        for index in range(1, len(self.tiers)):
            width = self.tiers[index].width
            target = floor_to(self.complete_until(index - 1, saved_until), width)
            while (tier := self.tiers[index]).until < target:
                start = tier.until if tier.seed_until is not None else self._next_start(index, target)
                if start < target:
                    for buckets in self.merged(self.tiers[: index + 1], start, start + width, ids, start):
                        with self._database.transaction():
                            self._database.write_buckets(width, fitted(buckets))
                        yield
                self._change(index, until=min(start + width, target), seed_until=None)

    def seed(self, ids: Sequence[int], saved_until: int, fitted: Fitted) -> bool:
        """Store the first part of an unfinished bucket, so that the finer ones can go. False if none can."""
        for index, tier in list(enumerate(self.tiers))[1:]:
            until = self.complete_until(index - 1, saved_until)
            if (tier.seed_until or tier.until) < until < tier.until + tier.width and not tier.is_shortcut:
                tiers = [tier._replace(seed_until=until) if own is tier else own for own in self.tiers]
                with self._database.transaction():
                    for buckets in self.merged(self.tiers[: index + 1], tier.until, until, ids, tier.until):
                        self._database.write_buckets(-tier.width, fitted(buckets))
                    self._database.write_state(tiers=[own._asdict() for own in tiers])
                self.tiers = tiers
                return True
        return False

    def expire(self, now_for: Callable[[int], float]) -> None:
        """Delete what is too old. `now_for` gives the time to go by for a tier of some span."""
        for index, tier in enumerate(self.tiers):
            oldest = min(tier.oldest(now_for(tier.span)), self.needed_from(index))
            # Seconds go a few at a time, which saves a commit each second.
            if oldest >= tier.since + 10:
                self.drop_before(index, oldest)
        self._drop_unwanted(now_for)

    def needed_from(self, index: int) -> int:
        """The start of the first bucket of this tier that a coarser one has yet to take in."""
        needed = FOREVER
        if coarser := self.tiers[index + 1 :]:
            width, _, since, until, seed_until, _ = coarser[0]
            # The rest of a seed's bucket comes from this tier where the next one can't give it.
            seeds = [tier.seed_until for tier in coarser[1:] if tier.seed_until is not None]
            needed = min([seed_until or until, *(seed for seed in seeds if seed % width or seed < since)])
        return floor_to(min(needed, self.tiers[index].until), self.tiers[index].width)

    def drop_before(self, index: int, time: int) -> None:
        width = self.tiers[index].width
        self._change(index, Stretch(width, DAWN, time), Stretch(-width, DAWN, time), since=time)

    def hand_over(self, evicted: int, heir: int) -> None:
        """Merge the buckets of one series into those of another."""
        for width in (sign * tier.width for tier in self.tiers for sign in (1, -1)):
            starts = self._database.starts(Stretch(width, DAWN, FOREVER))
            for batch in filter(None, self._database.buckets(width, starts, [evicted])):
                moved = {bucket.start: Bucket(bucket, heir, bucket.start, bucket.before) for bucket in batch}
                for own in itertools.chain.from_iterable(self._database.buckets(width, [*moved], [heir])):
                    moved[own.start] = joined([own, moved[own.start]], own.start)[heir]
                with self._database.transaction():
                    self._database.write_buckets(width, moved.values())
                    self._database.delete_own_buckets(width, [*moved], evicted)

    def width_of_move(self, start: float, end: float) -> int:
        """The width of the buckets in which that time would be moved, and so how precisely."""
        holding = (tier for tier in self.tiers if tier.since <= start)
        return next(
            (tier for tier in holding if end - start <= _MAX_MOVES * tier.width), self.tiers[-1]
        ).width

    def move_back(self, since: float, now: float, seconds: float, ids: Sequence[int]) -> Tiers:
        """Move all that lies after `since` back by `seconds`, to end at `now`, and give the new tiers.

        It runs within a transaction. Nothing is moved to before the bucket that holds `since`.
        """
        finest = self.tiers[0]
        cut = floor_to(since, finest.width)
        for finer, tier in itertools.pairwise(self.tiers):
            # A bucket across the cut must be made again, or go whole if the finer tier no longer holds it.
            start = floor_to(cut, tier.width)
            if (tier.seed_until or tier.until) > cut and tier.since <= start < finer.since:
                cut = start
        width = self.width_of_move(since + seconds, now + seconds)
        end = floor_to(now + seconds, width) + width
        sources = {cut: cut}
        for start in range(floor_to(since + seconds, width), end, width):
            sources.setdefault(max(floor_to(start - seconds, finest.width), cut), start)
        # The moved buckets wait under the width 0 until the old ones are gone.
        for at, (start, until) in zip(sources, itertools.pairwise([*sources.values(), end]), strict=True):
            for buckets in self.merged(self.tiers, start, until, ids, at):
                self._database.write_buckets(0, buckets)
        tiers = []
        for tier in self.tiers:
            start = floor_to(cut, tier.width)
            if tier is finest or (tier.seed_until or tier.until) > cut:
                self._database.delete_buckets(Stretch(tier.width, start, FOREVER))
                self._database.delete_buckets(Stretch(-tier.width, start, FOREVER))
                until = FOREVER if tier is finest else min(tier.until, start)
                tier = tier._replace(
                    since=min(tier.since, ceil_to(cut, tier.width)), until=until, seed_until=None
                )
            tiers.append(tier)
        self._database.execute("UPDATE buckets SET width = ? WHERE width = 0", (finest.width,))
        self._database.write_state(tiers=[tier._asdict() for tier in tiers])
        return tiers

    def merged(
        self, tiers: Tiers, start: int, end: int, ids: Sequence[int], at: int
    ) -> Iterator[list[Bucket]]:
        """For each series, a bucket that starts `at` and holds its stored time from `start` to `end`."""
        found = [(own.width, self._database.starts(own)) for own in cover(tiers, start, end)]
        each = BATCH // max(1, sum(len(starts) for _, starts in found))
        for first in range(0, len(ids), each or 1):
            some = ids[first : first + (each or 1)]
            batches = (
                batch for width, starts in found for batch in self._database.buckets(width, starts, some)
            )
            parts = itertools.chain.from_iterable(batches)
            if each:
                yield list(joined(parts, at).values())
            elif oldest := next(parts, None):
                yield [Bucket(Counts.merged((oldest, *gathered(parts))), oldest.series, at, oldest.before)]

    def _next_start(self, index: int, target: int) -> int:
        """The start of this tier's next bucket that has anything in it, or else `target`."""
        tier = self.tiers[index]
        stretches = [Stretch(finer.width, tier.until, target) for finer in self.tiers[:index]]
        starts = [start for stretch in stretches for start in self._database.starts(stretch, 1)]
        return floor_to(min(starts, default=target), tier.width)

    def _change(self, index: int, *deleted: Stretch, **fields: int | None) -> None:
        tiers = list(self.tiers)
        tiers[index] = tiers[index]._replace(**fields)  # type: ignore[arg-type]
        self._store(tiers, deleted)

    def _store(self, tiers: Tiers, deleted: Sequence[Stretch]) -> None:
        with self._database.transaction():
            for stretch in deleted:
                self._database.delete_buckets(stretch)
            self._database.write_state(tiers=[tier._asdict() for tier in tiers])
        self.tiers = tiers

    def _drop_unwanted(self, now_for: Callable[[int], float]) -> None:
        """A tier of an earlier setting goes once the next finer one holds all that it does."""
        for index, (finer, tier) in enumerate(itertools.pairwise(self.tiers), 1):
            oldest = min(tier.oldest(now_for(tier.span)), self.needed_from(index))
            if tier.width not in self._wanted and finer.since <= oldest:
                stretches = [Stretch(width, DAWN, FOREVER) for width in (tier.width, -tier.width)]
                return self._store([other for other in self.tiers if other is not tier], stretches)
        return None

    def _adapted(self, stored: Tiers, wanted: Tiers, now: float) -> Tiers:
        kept, longest = {tier.width: tier for tier in stored}, max(tier.span for tier in wanted)
        asked = {tier.width: tier for tier in wanted}
        tiers: list[Tier] = []
        for width in sorted(kept | asked):
            if tiers and width % tiers[-1].width:
                raise UnusableError(
                    f"and {option('retain')} together have buckets of {duration_text(tiers[-1].width)} and "
                    f"{duration_text(width)}, but each width must be a multiple of the one before"
                )
            if width in kept:
                tier = kept[width]
            elif tiers:
                since = ceil_to(tiers[-1].since, width)
                tier = Tier(width, 0, since, since)
            else:
                tier = Tier(width, 0, floor_to(now, width) + width if stored else DAWN)
            if tiers and tier.until == FOREVER:
                # It was the finest, so its present bucket has a part that the new finest lacks.
                tier = tier._replace(until=floor_to(now, width), seed_until=floor_to(now, tiers[0].width))
                moving = "UPDATE buckets SET width = -width WHERE width = ? AND start = ?"
                self._database.execute(moving, (width, tier.until))
            if width in asked:
                tier = tier._replace(span=asked[width].span, is_shortcut=asked[width].is_shortcut)
            else:
                # What is finer than any wanted tier only feeds the next.
                tier = tier._replace(span=min(tier.span, longest if width > wanted[0].width else width))
            tiers.append(tier)
        return tiers


def _with_days(tiers: Tiers) -> Tiers:
    """Where weeks are kept in hours, a shortcut of days lets a month be read in a tenth of the time."""
    width, span, *_ = tiers[-1]
    if span >= 7 * DAY and width < DAY and DAY % width == 0:
        return [*tiers, Tier(DAY, floor_to(span, DAY), is_shortcut=True)]
    return tiers
