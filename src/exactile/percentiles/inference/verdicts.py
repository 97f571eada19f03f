"""Holding a change against a threshold, and estimating how much more data would settle a doubt."""

import bisect
import math
from fractions import Fraction
from typing import Literal, NamedTuple, TypeAlias

from exactile.percentiles.inference.changes import Estimate
from exactile.percentiles.inference.student import critical_value

Verdict: TypeAlias = Literal["higher", "lower", "same", "inconclusive"]

# From this many runs a side, the rest of the error rate goes to a test that trims them.
FEWEST_TO_TRIM, WELCHS_SHARE = 5, Fraction(3, 4)
# An estimate past these is a guess from a change that lies on the threshold.
MOST_RUNS = 1000
MOST_GROWTH = 10_000


class Threshold(NamedTuple):
    """The least change that matters: a share of the baseline, or else an amount in the values' unit."""

    size: Fraction
    is_share: bool


def verdict_of(change: Estimate, difference: Estimate, threshold: Threshold) -> Verdict:
    """`change` is in the threshold's terms. In a close call, both intervals must leave out 0."""
    low, high = change.limits
    if min(low, difference.limits[0]) > 0 and change.value >= threshold.size:
        return "higher"
    if max(high, difference.limits[1]) < 0 and change.value <= -threshold.size:
        return "lower"
    return "same" if -float(threshold.size) <= low and high <= float(threshold.size) else "inconclusive"


def values_needed(change: Estimate, threshold: Threshold, count: int) -> int | None:
    """How many values would give a verdict if the change stayed as it is, margins falling as their root."""
    excess = _excess(change, threshold)
    if excess > math.sqrt(MOST_GROWTH):
        return None
    return roughly(math.floor(count * excess**2) + 1)


def runs_needed(change: Estimate, threshold: Threshold, count: int, tail: float) -> int | None:
    """As `values_needed`. More runs also tell the spread better, which lowers Student's t."""

    def width(runs: int) -> float:
        share = WELCHS_SHARE if count < FEWEST_TO_TRIM <= runs else 1
        return critical_value(float(tail * share), 2 * runs - 2) / math.sqrt(runs)

    excess, more = _excess(change, threshold), range(count + 1, MOST_RUNS + 1)
    place = bisect.bisect(more, False, key=lambda runs: excess * width(runs) < width(count))
    return roughly(more[place]) if place < len(more) else None


def roughly(count: int) -> int:
    """Rounded up to two digits."""
    step: int = 10 ** max(len(str(count)) - 2, 0)
    return -(-count // step) * step


def _excess(change: Estimate, threshold: Threshold) -> float:
    """How many times too wide the interval is for the verdict that its value points to."""
    size = float(threshold.size)
    points = [float(change.value), *change.limits, -size, size]
    if threshold.is_share and min(points) > -1:  # the margins of a ratio shrink evenly as logarithms
        points = [math.log1p(point) for point in points]
    value, low, high, lowest, highest = points
    if change.value and abs(change.value) >= threshold.size:
        return (value - low if value > 0 else high - value) / abs(value)
    rooms = (value - low, value - lowest), (high - value, highest - value)
    return max(margin / room if room > 0 else math.inf for margin, room in rooms)
