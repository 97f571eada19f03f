"""Tiers of buckets, and which buckets answer for a stretch of time. Nothing here holds any data.

Buckets start at multiples of their width. A tier keeps one more than its span needs, because the
present lies part of the way through the newest.
"""

import itertools
import math
from collections.abc import Sequence
from typing import NamedTuple, TypeAlias

from exactile.notation.durations import duration_text, read_seconds, read_window
from exactile.notation.options import option
from exactile.notation.text import quoted

DAY = 86_400
# Earlier and later than any clock.
DAWN, FOREVER = -(2**61), 2**61
MAX_BUCKETS = 100_000
# In the year 5138. Any time since 1973 is later than this, if it is given in milliseconds.
_LATEST_START = 10**11


def floor_to(time: float, width: int) -> int:
    return math.floor(time) // width * width


def ceil_to(time: float, width: int) -> int:
    return -floor_to(-time, width)


class Tier(NamedTuple):
    """Buckets of `width` seconds, kept for `span`. They are complete from `since` up to `until`."""

    width: int
    span: int
    since: int = DAWN
    until: int = FOREVER
    # The bucket at `until` may have a first part that finer tiers lack, as after a migration. That
    # seed is stored under the negated width, and finer tiers hold the rest from this time on.
    seed_until: int | None = None
    # A shortcut only makes long periods quicker to read: no period is widened to whole buckets of it.
    is_shortcut: bool = False

    def oldest(self, now: float) -> int:
        return max(floor_to(now, self.width) - self.span, self.since)


# Finest first, and each width a multiple of the one before.
Tiers: TypeAlias = Sequence[Tier]

# An `Aggregator`'s unless it is given others. Any history that names no step has these widths.
BASIC_TIERS = (Tier(1, 60), Tier(300, 3600), Tier(3600, DAY))


class Stretch(NamedTuple):
    """The buckets of one width that start in [start, end)."""

    width: int
    start: int
    end: int


class Period(NamedTuple):
    """A time as a user asks for it. `end` is now unless given, and `start` is `window` before it."""

    window: float
    start: float | None = None
    end: float | None = None
    is_stepped: bool = False  # as a history is
    step: float | None = None
    is_clipped: bool = False  # whether its first and last steps are cut to it, or it is widened to them

    def in_steps(self, step: float | str | None, *, is_clipped: bool = False) -> "Period":
        seconds = None if step is None else read_seconds(step, "step")
        return self._replace(is_stepped=True, step=seconds, is_clipped=is_clipped)


def read_period(window: float | str, start: float | None = None, end: float | None = None) -> Period:
    return Period(read_seconds(window, "window"), start, end)


def read_tiers(text: str) -> list[Tier]:
    """
    >>> [(tier.width, tier.span) for tier in read_tiers("1s:15m, 1m:24h")]
    [(1, 900), (60, 86400)]
    """
    try:
        tiers = sorted(_read_tier(part) for part in text.split(","))
        for finer, coarser in itertools.pairwise(tiers):
            if coarser.width == finer.width or coarser.width % finer.width:
                raise ValueError("each width must be a larger multiple of the one before")
            if coarser.span <= finer.span:
                raise ValueError("wider buckets must be kept for longer")
    except ValueError as error:
        raise ValueError(f"can't read {option('retain', text)}: {error}") from None
    return tiers


def _read_tier(text: str) -> Tier:
    if text.count(":") != 1:
        raise ValueError("write each tier as WIDTH:SPAN, as in 1s:15m,1m:24h,1h:35d")
    width, span = (read_window(part, "the time", bare="s") for part in text.split(":"))
    if width < 1 or width % 1 or span % width or not 1 <= span / width <= MAX_BUCKETS or span > 36_500 * DAY:
        raise ValueError(
            f"in {quoted(text)} the width must be whole seconds, "
            f"and the span from 1 to {MAX_BUCKETS:,} widths"
        )
    return Tier(int(width), int(span))


def check_window(window: float, tiers: Tiers) -> None:
    longest = max(tier.span for tier in tiers if not tier.is_shortcut)
    if not 0 < window <= longest:
        kept = "24 h" if longest == DAY else duration_text(longest)
        raise ValueError(
            f"a window is more than 0 and at most {longest} seconds ({kept}), not {window:.15g}; "
            f"{option('retain')} sets how much history is kept"
        )


def _ends(period: Period, now: float) -> tuple[float, float]:
    window, start, end, *_ = period
    end = (now if start is None else max(now, start)) if end is None else end
    start = end - window if start is None else start
    if not (math.isfinite(start) and math.isfinite(end) and start <= end):
        raise ValueError(f"start={start} and end={end} must be Unix seconds, in that order")
    if start > max(now, _LATEST_START):
        raise ValueError(
            f"the period starts at {start:.15g}, which is not Unix seconds; divide milliseconds by 1000"
        )
    return start, min(end, now)


def _reaching(tiers: Tiers, period: Period, now: float) -> list[Tier]:
    """The tiers that go back to the period's start, or else the one that goes furthest."""
    start, _ = _ends(period, now)
    spanned = period.window if period.start is None and period.end is None else 0
    usable = [tier for tier in tiers if not tier.is_shortcut]
    found = [tier for tier in usable if tier.oldest(now) <= start and spanned <= tier.span]
    return found or [min(usable, key=lambda tier: tier.oldest(now))]


def _widened(tier: Tier, width: int, period: Period, now: float) -> Stretch:
    start, end = _ends(period, now)
    first = max(floor_to(start, width), ceil_to(tier.oldest(now), width))
    return Stretch(width, first, max(first, floor_to(end, width) + width))


def stretch_for(tiers: Tiers, period: Period, now: float) -> tuple[Tier, Stretch]:
    """The finest tier that can give the period, and the time to cover, whose width is the step."""
    check_window(period.window, tiers)
    reaching = _reaching(tiers, period, now)
    finest = reaching[0].width
    step = period.step if period.is_stepped else finest
    if step is None:
        step = ceil_to(_reaching(BASIC_TIERS, period, now)[0].width, finest)
    elif not 0 < step <= FOREVER or (step % finest and not period.is_clipped):
        raise ValueError(
            f"step={step:g} is not a positive multiple of {duration_text(finest)}, "
            "the width of the finest buckets that go back that far"
        )
    width = ceil_to(step, finest)
    if period.is_clipped:
        return reaching[0], _widened(reaching[0], finest, period, now)._replace(width=width)
    start = floor_to(_ends(period, now)[0], width)
    fitting = [tier for tier in reaching if width % tier.width == 0]
    tier = next((tier for tier in fitting if tier.oldest(now) <= start), fitting[0])
    return tier, _widened(tier, width, period, now)


def cover(tiers: Tiers, start: int, end: int) -> list[Stretch]:
    """Stretches that hold each observation from `start` to `end` once, in order, from the widest tiers.

    >>> [tuple(stretch) for stretch in cover([Tier(1, 900), Tier(60, DAY, until=180)], 50, 250)]
    [(1, 50, 60), (60, 60, 180), (1, 180, 250)]
    """
    *finer, tier = tiers
    if start >= end:
        return []
    if not finer:
        return [Stretch(tier.width, start, end)]
    first, last = max(ceil_to(start, tier.width), tier.since), min(floor_to(end, tier.width), tier.until)
    own = [Stretch(tier.width, first, last)] if first < last else []
    if tier.seed_until is not None and first <= tier.until < end and tier.seed_until <= end:
        own.append(Stretch(-tier.width, tier.until, tier.until + 1))
        last = tier.seed_until
    return [*cover(finer, start, first), *own, *cover(finer, last, end)] if own else cover(finer, start, end)
