"""Confidence levels as people type them."""

import math
from fractions import Fraction
from typing import Any

from exactile.exact.numbers import brief, meant_value
from exactile.notation.options import option

# Up to this, a level is almost surely the error rate that other tools take, such as 0.05.
_LOWEST = Fraction(1, 5)
# A float64 can't tell the chance of a miss from 0 much past this.
_HIGHEST = 1 - Fraction(1, 10**12)


def read_confidence(given: Any) -> Fraction:
    """The level as a share of 1. A number from 1 up is a percentage.

    >>> {read_confidence(given) for given in (0.95, 95, "95%", "0.95")}
    {Fraction(19, 20)}
    """
    try:
        is_percentage = (isinstance(given, str) and given.endswith("%")) or meant_value(given, 1) >= 1
        level = meant_value(
            given.removesuffix("%") if isinstance(given, str) else given, 100 if is_percentage else 1
        )
    except ValueError:
        level = math.nan
    if not isinstance(level, Fraction) or not _LOWEST < level <= _HIGHEST:
        is_long = isinstance(given, int | Fraction) and max(abs(given.numerator), given.denominator) > 10**30
        shown = option("confidence", brief(given) if is_long else given)
        raise ValueError(f"{shown} is not a level between 20% and 100%; the usual one is 95, or 0.95")
    return level
