"""Amounts with units, such as 300ms, 1.5MB, 5% or $20: reading them, converting them, and choosing a unit."""

import re
import unicodedata
from fractions import Fraction
from typing import NamedTuple

from exactile.exact.numbers import parse
from exactile.notation.durations import SECONDS_IN, TIME_UNITS, find_duration


class Scale(NamedTuple):
    """A unit to print in, and how many of the data's own unit make one of it."""

    name: str
    size: Fraction


class Amount(NamedTuple):
    number: Fraction
    unit: str | None = None

    def in_unit(self, unit: str | None) -> Fraction | None:
        """The number in `unit`, or None if it can't be converted. A bare number is in any unit."""
        factor = 1 if self.unit is None else conversion(self.unit, unit)
        return None if factor is None else self.number * factor


_SECONDS = {name: SECONDS_IN[name] for name in ("ns", "us", "ms", "s", "min", "h", "d")}
_BYTES = {name: Fraction(1000**power) for power, name in enumerate(("B", "kB", "MB", "GB", "TB"))}
_BINARY_BYTES = {name: Fraction(1024**power) for power, name in enumerate(("KiB", "MiB", "GiB", "TiB"), 1)}
_FAMILIES = (SECONDS_IN, _BYTES | _BINARY_BYTES | {"KB": _BYTES["kB"]})
_USUAL_NAMES = {"byte": "B", "bytes": "B", "percent": "%"}
# 90 s reads better than 1.5 min, and 36 h better than 1.5 d.
_USED_FROM = {"min": 10, "h": 3, "d": 3}
_AMOUNT = re.compile(r"([+-]?)([^\w\s.+-]?)([+-]?[\d./]{1,400}(?:[eE][+-]?\d{1,4})?)\s*([^\d\s.,]*)")


def is_currency(unit: str) -> bool:
    return len(unit) == 1 and unicodedata.category(unit) == "Sc"


def is_rate(unit: str) -> bool:
    """Whether `unit` is an amount in some time, such as ops/s."""
    return "/" in unit and unit.rpartition("/")[2] in SECONDS_IN


def usual_unit_name(unit: str) -> str:
    """The one spelling of a unit that has several.

    >>> usual_unit_name("seconds"), usual_unit_name("kg")
    ('s', 'kg')
    """
    if unit != "M" and (seconds := SECONDS_IN.get(unit.lower())):
        return TIME_UNITS[seconds]
    return _USUAL_NAMES.get(unit.lower(), unit)


def conversion(unit: str | None, into: str | None) -> Fraction | None:
    """What a number in `unit` is multiplied by to be in the unit `into`, or None if nothing does that.

    >>> conversion("ms", "s"), conversion("ops/ms", "ops/s"), conversion("MB", "s")
    (Fraction(1, 1000), Fraction(1000, 1), None)
    """
    if unit == into:
        return Fraction(1)
    if unit and into and "/" in unit and "/" in into:
        (amount, _, per), (into_amount, _, into_per) = unit.rpartition("/"), into.rpartition("/")
        above, below = conversion(amount, into_amount), conversion(per, into_per)
        return above and below and above / below
    return next((sizes[unit] / sizes[into] for sizes in _FAMILIES if unit in sizes and into in sizes), None)


def read_amount(text: str) -> Amount | None:
    """The number and the unit that `text` spells, if it does.

    >>> read_amount("300ms").in_unit("s"), read_amount("$20")
    (Fraction(3, 10), Amount(number=Fraction(20, 1), unit='$'))
    """
    if not (match := _AMOUNT.fullmatch(text.strip())):
        seconds = None if text.strip().isalpha() else find_duration(text)
        return None if seconds is None else Amount(seconds, "s")
    if match[2] and (match[4] or not is_currency(match[2])):
        return None
    try:
        number = parse(match[1] + match[3])
    except ValueError:
        return None
    return Amount(Fraction(number), match[2] or usual_unit_name(match[4]) or None)


def scale_for(unit: str | None, size: float | Fraction) -> Scale:
    """The largest unit of its kind in which `size` is at least 1.

    >>> scale_for("s", 0.04).name, scale_for("ms", 2500).name, scale_for("kg", 2500).name
    ('ms', 's', 'kg')
    """
    sizes = next((sizes for sizes in (_SECONDS, _BYTES, _BINARY_BYTES) if unit in sizes), None)
    if sizes is None or unit is None or not size:
        return Scale(unit or "", Fraction(1))
    reached = [name for name in sizes if size >= float(sizes[name] / sizes[unit]) * _USED_FROM.get(name, 1)]
    name = reached[-1] if reached else next(iter(sizes))
    return Scale("\N{MICRO SIGN}s" if name == "us" else name, sizes[name] / sizes[unit])
