"""Figures read from the kernel's counts: each is the exact value, rounded once."""

import math
from collections.abc import Sequence
from fractions import Fraction
from typing import Any

from exactile._kernel import Counts, Pool
from exactile.exact.rounding import to_float
from exactile.notation.percentiles import SUMMARY_QUANTILES
from exactile.percentiles.methods import Definition, find_definition
from exactile.percentiles.options import NO_DEFAULT, Options
from exactile.percentiles.quantiles import kernel_definition
from exactile.percentiles.results import undefined_error
from exactile.percentiles.sources.counted import Counted

LINEAR = find_definition("linear")
SUM_UNIT = 2**1074


def by_kernel(pool: Pool, quantiles: Sequence[Fraction], definition: Definition) -> list[float] | None:
    """The quantiles, or None where the kernel declines one: `Counted` then has the answer or the error."""
    ratios = [q.as_integer_ratio() for q in quantiles]
    fit = all(denominator < 2**64 for _, denominator in ratios)
    return pool.quantiles(kernel_definition(definition), ratios) if fit else None


def percentiles(
    pool: Pool, quantiles: Sequence[Fraction], definition: Definition = LINEAR
) -> Sequence[float | None]:
    """With None for each where there are no values, or where `definition` leaves it undefined."""
    if not pool.count:
        return [None] * len(quantiles)
    return by_kernel(pool, quantiles, definition) or [
        None if exact is None else to_float(exact) for exact in Counted(pool).quantiles(definition, quantiles)
    ]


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


def mean(counts: Counts | Pool) -> float | None:
    return total(counts, counts.count) if counts.count else None


def summary(pool: Pool, definition: Definition = LINEAR, default: Any = None) -> dict[str, Any]:
    """With no values each figure is None, or `default`. An undefined percentile needs a `default`."""
    blank = None if default is NO_DEFAULT else default
    if not pool.count:
        return {
            "count": 0,
            **dict.fromkeys(("min", "max", *SUMMARY_QUANTILES, "sum", "mean"), blank),
            "relative_error": 0.0,
        }
    figures: dict[str, Any] = {"count": pool.count, "min": pool.min, "max": pool.max}
    found = percentiles(pool, [*SUMMARY_QUANTILES.values()], definition)
    for (key, q), value in zip(SUMMARY_QUANTILES.items(), found, strict=True):
        if value is None and default is NO_DEFAULT:
            raise undefined_error(Options(definition), pool.count, q)
        figures[key] = blank if value is None else value
    return figures | {"sum": total(pool), "mean": mean(pool), "relative_error": relative_error(pool)}
