"""Lengths of time as people type them: 500ms, 5m, 1.5h, 1m30s, 7 days."""

import datetime as dt
import numbers
import re
import reprlib
from fractions import Fraction
from typing import Any

import numpy as np

from exactile.exact.numbers import written_value
from exactile.notation.numbers import number_text
from exactile.notation.text import quoted

# Each unit's length in seconds, and its names, the usual one first. The kernel reads cells by this table too.
_UNITS = {
    Fraction(1, 10**9): "ns nsec nsecs nanosecond nanoseconds",
    Fraction(1, 10**6): "us \N{MICRO SIGN}s \N{GREEK SMALL LETTER MU}s usec usecs microsecond microseconds",
    Fraction(1, 10**3): "ms msec msecs millisecond milliseconds",
    Fraction(1): "s sec secs second seconds",
    Fraction(60): "min m mins minute minutes",
    Fraction(3600): "h hr hrs hour hours",
    Fraction(86_400): "d day days",
    Fraction(604_800): "w week weeks",
}
SECONDS_IN = {name: seconds for seconds, names in _UNITS.items() for name in names.split()}
TIME_UNITS = {seconds: names.split()[0] for seconds, names in _UNITS.items()}
# The units that clocks count in, as powers of ten of a second and in nanoseconds.
DECIMAL_UNITS = {"s": 0, "ms": -3, "us": -6, "ns": -9}
NANOSECONDS_IN = {name: int(SECONDS_IN[name] * 10**9) for name in DECIMAL_UNITS}

_LONGEST_WINDOW = 2**63  # in seconds
_AMOUNT = r"[0-9]{1,20}+(?:\.[0-9]{1,20}+)?+|\.[0-9]{1,20}+"
_PART = re.compile(rf"({_AMOUNT})\s*+([^\W\d_]++)\s*+")
# A capital M, and pandas' MS, may mean months.
_MONTHS = ("M", "MS")


def find_duration(text: str, *, bare: str | None = None) -> Fraction | None:
    """The seconds in `text`, or None if it is no duration. `bare` is the unit of a number that has none.

    >>> find_duration("1m30s"), find_duration("hour"), find_duration("90", bare="s"), find_duration("90")
    (Fraction(90, 1), Fraction(3600, 1), Fraction(90, 1), None)
    """
    text = text.strip()
    if text.isalpha():
        text = f"1{text}"
    elif bare and re.fullmatch(_AMOUNT, text):
        text += bare
    if not re.fullmatch(f"(?:{_PART.pattern}){{1,8}}", text):
        return None
    parts = _PART.findall(text)
    if any(unit in _MONTHS or unit.lower() not in SECONDS_IN for _, unit in parts):
        return None
    return sum((Fraction(amount) * SECONDS_IN[unit.lower()] for amount, unit in parts), Fraction(0))


def seconds_in(duration: Any) -> Fraction | None:
    """The length of a timedelta of Python, NumPy or pandas, or of a pandas offset. None for anything else."""
    if hasattr(duration, "to_timedelta64"):  # pandas' Timedelta, which is finer than Python's
        duration = duration.to_timedelta64()
    if isinstance(duration, dt.timedelta):
        return Fraction(duration // dt.timedelta(microseconds=1), 10**6)
    if isinstance(duration, np.timedelta64) and not np.isnat(duration):
        return int(duration.astype(np.int64)) * seconds_in_tick(duration.dtype)
    if hasattr(duration, "freqstr"):
        try:
            return Fraction(duration.nanos, 10**9)
        except ValueError:
            raise _no_fixed_length(reprlib.repr(duration)) from None
    return None


def seconds_in_tick(dtype: np.dtype[Any]) -> Fraction:
    """The length of one step of a NumPy type of times."""
    unit, count = np.datetime_data(dtype)
    fine = ("s", "ms", "us", "ns", "ps", "fs", "as")
    if unit in fine:
        return Fraction(count, 1000 ** fine.index(unit))
    if unit in ("Y", "M", "generic"):
        raise _no_fixed_length(f"the unit of {dtype}")
    return count * SECONDS_IN[unit.lower()]


def _no_fixed_length(shown: str) -> ValueError:
    return ValueError(f"{shown} has no fixed length; use weeks, days or a finer unit, as in '30d'")


def read_window(given: Any, what: str = "the window", *, bare: str | None = None) -> Fraction:
    """The seconds in text or a timedelta. A number is refused, unless `bare` names its unit.

    >>> read_window("5m"), read_window(dt.timedelta(hours=1)), read_window(0.5, bare="s")
    (Fraction(300, 1), Fraction(3600, 1), Fraction(1, 2))
    """
    seconds = find_duration(given, bare=bare) if isinstance(given, str) else seconds_in(given)
    if seconds is None and bare and isinstance(given, numbers.Real) and given == given:
        number = written_value(given)
        seconds = number * SECONDS_IN[bare] if isinstance(number, Fraction) else None
    if seconds is None:
        is_text = isinstance(given, str)
        raise (ValueError if is_text or isinstance(given, numbers.Real) else TypeError)(
            f"{what} {quoted(given) if is_text else reprlib.repr(given)} is not a duration; "
            "write one such as 500ms, 30s, 5m, 1h or 7d"
        )
    if abs(seconds) > _LONGEST_WINDOW:
        raise ValueError(f"{what} is past the limit of 2**63 seconds")
    return seconds


def read_seconds(given: Any, what: str) -> float:
    """As `read_window`, where a number is in seconds."""
    return float(read_window(given, f"the {what}", bare="s"))


def duration_text(seconds: Fraction | float) -> str:
    """In the largest unit up to days that gives a whole number.

    >>> duration_text(90), duration_text(7200), duration_text(0.25)
    ('90s', '2h', '250ms')
    """
    length = Fraction(str(seconds))
    for unit in ("d", "h", "m", "s", "ms", "us", "ns"):
        if length and (count := length / SECONDS_IN[unit]).denominator == 1:
            return f"{count}{unit}"
    return f"{number_text(length)}s"
