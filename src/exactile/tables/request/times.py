"""Times as int64 nanoseconds since 1970: zones, intervals and printing."""

import datetime as dt
import functools
import re
from collections.abc import Callable
from fractions import Fraction
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from exactile.notation.durations import find_duration, read_window, seconds_in
from exactile.notation.options import option
from exactile.tables.request.errors import InputError

Times: TypeAlias = NDArray[np.int64]

SECOND = 10**9
HOUR = 3600 * SECOND
DAY = 24 * HOUR
LATEST = 9_214_646_400 * SECOND  # the start of 2262

_EPOCH = dt.datetime(1970, 1, 1)
_FIRST_MONDAY = 4 * DAY


def read_interval(given: Any) -> int:
    """The nanoseconds in an interval such as 30s, or in a timedelta.

    >>> read_interval("1m")
    60000000000
    """
    size = read_window(given, option("every")) * SECOND
    if size.denominator != 1 or not 0 < size <= 366 * DAY:
        raise InputError(f"{option('every', given)} is not an interval up to 366d", "write one such as 5m")
    return int(size)


def seconds_ago(given: Any) -> Fraction | None:
    """How long before now a moment is, if it was given so."""
    text = str(given).strip()
    return (
        Fraction(0)
        if text == "now"
        else seconds_in(given) or find_duration(text.removesuffix("ago").lstrip("-"))
    )


def read_moment(given: Any, keyword: str, zone: dt.tzinfo) -> int:
    """The time that was given to the option `keyword`: a date or a time, or a duration before now."""
    text, ago = str(given).strip(), seconds_ago(given)
    try:
        moment = (
            dt.datetime.fromisoformat(text)
            if ago is None
            else dt.datetime.now(dt.UTC) - dt.timedelta(seconds=abs(float(ago)))
        )
    except OverflowError:
        moment = dt.datetime.min
    except ValueError:
        raise InputError(
            f"{option(keyword, given)} is neither a time nor a duration before now",
            "write one such as 2025-03-03T14:00, 2025-03-03 or 2h",
        ) from None
    if not 1678 <= moment.year <= 2261:
        raise InputError(
            f"{option(keyword, given)} is outside the years 1678 to 2261", "leave it out to set no limit"
        )
    return _nanoseconds(moment.replace(tzinfo=moment.tzinfo or zone) - _EPOCH.replace(tzinfo=dt.UTC))


@functools.cache
def find_zone(name: str | None) -> dt.tzinfo:
    if name is None or name.upper() in ("UTC", "Z"):
        return dt.UTC
    if match := re.fullmatch(r"([+-])([01]\d|2[0-3])(?::?([0-5]\d))?", name, re.ASCII):
        offset = dt.timedelta(hours=int(match[2]), minutes=int(match[3] or 0))
        return dt.timezone(-offset if match[1] == "-" else offset)
    import zoneinfo

    try:
        return zoneinfo.ZoneInfo(name)
    except (KeyError, ValueError, OSError):
        raise InputError(
            f"unknown {option('timezone', name)}", "use one such as Europe/Berlin or +05:30"
        ) from None


def from_wall_clock(times: Times, zone: dt.tzinfo) -> Times:
    """Where the clock shows an hour twice, the first is meant."""
    return times - _offsets(times, zone, zone.utcoffset)


def interval_starts(times: Times, every: int, zone: dt.tzinfo) -> Times:
    """The start of each time's interval, on the zone's clock. Weeks start on Monday."""
    offsets = _offsets(times, zone, lambda utc: utc.replace(tzinfo=dt.UTC).astimezone(zone).utcoffset())
    wall = times + offsets
    starts = wall - (wall - (0 if every % (7 * DAY) else _FIRST_MONDAY)) % every
    # An interval longer than a change of the clocks may start under another offset.
    return from_wall_clock(starts, zone) if every > HOUR else starts - offsets


def _offsets(times: Times, zone: dt.tzinfo, at: Callable[[dt.datetime], dt.timedelta | None]) -> Times | int:
    if isinstance(zone, dt.timezone):
        return _nanoseconds(zone.utcoffset(None))
    # Clocks change on a quarter of an hour.
    quarters, which = np.unique(times // (HOUR // 4), return_inverse=True)
    offsets = [at(_EPOCH + dt.timedelta(minutes=15 * quarter)) for quarter in quarters.tolist()]
    return np.array([_nanoseconds(offset or dt.timedelta()) for offset in offsets], np.int64)[which]


def _nanoseconds(span: dt.timedelta) -> int:
    return span // dt.timedelta(microseconds=1) * 1000


def iso_text(nanoseconds: int, zone: dt.tzinfo) -> str:
    """ISO 8601, with as many groups of three decimals as the time needs.

    >>> iso_text(1_700_000_000_250_000_000, dt.UTC)
    '2023-11-14T22:13:20.250Z'
    """
    seconds, rest = divmod(nanoseconds, SECOND)
    text = (_EPOCH.replace(tzinfo=dt.UTC) + dt.timedelta(seconds=seconds)).astimezone(zone).isoformat()
    decimals = f".{rest:09}".removesuffix("000").removesuffix("000").removesuffix(".000")
    return text[:19] + decimals + ("Z" if zone is dt.UTC else text[19:])
