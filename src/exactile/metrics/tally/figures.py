"""Figures read from the kernel's counts: each is the exact value, rounded once."""

import math
from collections.abc import Sequence
from fractions import Fraction
from typing import Any

from exactile._kernel import Counts, Pool
from exactile.exact.numbers import Exact
from exactile.exact.rounding import to_float
from exactile.notation.percentiles import SUMMARY_QUANTILES
from exactile.percentiles.methods import Definition, find_definition
from exactile.percentiles.options import NO_DEFAULT, Options
from exactile.percentiles.results import undefined_error
from exactile.percentiles.sources.counted import Counted

LINEAR = find_definition("linear")
SUM_UNIT = 2**1074


def quantiles(counts: Pool, shares: Sequence[Fraction], definition: Definition) -> list[Exact | None]:
    """The quantiles, with None for one that `definition` leaves undefined."""
    return Counted(counts).quantiles(definition, shares)


def sum_in_units(counts: Counts | Pool) -> int:
    return int.from_bytes(counts.sum, "little", signed=True)


def total(counts: Counts | Pool, per: float = 1) -> float:
    """The sum divided by `per`. Past the range of float64 it is an infinity."""
    units = sum_in_units(counts)
    numerator, denominator = per.as_integer_ratio()
    try:
        return units * denominator / (SUM_UNIT * numerator) + 0.0
    except OverflowError:
        return math.inf if units > 0 else -math.inf


def relative_error(counts: Counts | Pool) -> float:
    # A bucket is 2**shift units in the last place wide, and a value is at least 2**52 such units.
    return math.ldexp(1, counts.shift - 53) if counts.shift else 0.0


def extent(counts: Pool, default: Any) -> dict[str, Any]:
    if not counts.count:
        return {"count": 0, "min": default, "max": default, "mean": default}
    return {"count": counts.count, "min": counts.min, "max": counts.max, "mean": total(counts, counts.count)}


def summary(counts: Pool, definition: Definition, default: Any) -> dict[str, Any]:
    """With no values each figure is None, or `default`. An undefined percentile needs a `default`."""
    blank = None if default is NO_DEFAULT else default
    figures = extent(counts, blank) | dict.fromkeys(SUMMARY_QUANTILES, blank)
    mean = figures.pop("mean")
    if counts.count:
        found = quantiles(counts, [*SUMMARY_QUANTILES.values()], definition)
        for (key, q), value in zip(SUMMARY_QUANTILES.items(), found, strict=True):
            if value is None and default is NO_DEFAULT:
                raise undefined_error(Options(definition), counts.count, q)
            figures[key] = blank if value is None else to_float(value)
    added = total(counts) if counts.count else blank
    return {**figures, "sum": added, "mean": mean, "relative_error": relative_error(counts)}
