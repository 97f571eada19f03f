"""From an estimate on each side to intervals for their difference and their relative change.

Two intervals are combined by Zou and Donner's rule: the margins that face the same way add in
quadrature. Runs are compared by Welch's or Yuen's interval, on logarithms where there are any.
"""

import math
import statistics
from collections.abc import Sequence
from fractions import Fraction
from typing import NamedTuple

from exactile.percentiles.inference.student import critical_value


class Estimate(NamedTuple):
    """A finite value, and how far its interval reaches under and over it. A margin may be infinite."""

    value: Fraction
    under: float
    over: float

    @property
    def limits(self) -> tuple[float, float]:
        return float(self.value) - self.under, float(self.value) + self.over


class Shift(NamedTuple):
    """From before to after. There is no relative `change` from a baseline that is not positive."""

    difference: Estimate
    change: Estimate | None


def between_samples(before: Estimate, after: Estimate) -> Shift:
    difference = _difference(before, after)
    if before.value <= 0:
        return Shift(difference, None)
    scale, ratio = float(before.value), after.value / before.value
    base_under, base_over = before.under / scale, before.over / scale
    lowest = _lowest_ratio(float(ratio), after.under / scale, base_under, base_over)
    highest = -_lowest_ratio(-float(ratio), after.over / scale, base_under, base_over)
    change = Estimate(ratio - 1, max(float(ratio) - lowest, 0), max(highest - float(ratio), 0))
    return Shift(difference, _holding_zero_as(difference, change))


class Runs:
    """The percentiles of one side's runs: their centre, and its standard error on the scale in use.

    If `trimmed`, a fifth of the runs at each end is left out, and the error is Yuen's.
    """

    def __init__(self, values: Sequence[Fraction], logarithmic: bool, trimmed: bool = False):
        values, cut = sorted(values, key=float), len(values) // 5 if trimmed else 0
        self.count, self.logarithmic = len(values) - 2 * cut, logarithmic
        # Measured from one of the runs, so that equal runs have exactly their own value as centre.
        middle, kept = values[len(values) // 2], values[cut : len(values) - cut]
        offsets = [math.log(value / middle) if logarithmic else float(value - middle) for value in kept]
        mean = statistics.fmean(offsets)
        self.centre = middle * Fraction(math.exp(mean)) if logarithmic else middle + Fraction(mean)
        winsorized = offsets + [offsets[0], offsets[-1]] * cut
        mean = statistics.fmean(winsorized)
        spread = math.hypot(*(offset - mean for offset in winsorized))
        self.error = spread / math.sqrt(self.count * (self.count - 1)) if self.count > 1 else math.inf

    def estimate(self, tail: float) -> Estimate:
        if self.count == 1:
            return Estimate(self.centre, math.inf, math.inf)
        return self.reaching(critical_value(tail, self.count - 1))

    def reaching(self, errors: float) -> Estimate:
        """The centre, with that many standard errors each way."""
        margin = errors * self.error
        return _scaled(self.centre, margin) if self.logarithmic else Estimate(self.centre, margin, margin)


def between_runs(before: Runs, after: Runs, tail: float) -> Shift:
    """Each side has two runs or more, and at least one side has some spread."""
    error = math.hypot(before.error, after.error)
    freedom = 1 / sum((side.error / error) ** 4 / (side.count - 1) for side in (before, after))
    t = critical_value(tail, freedom)
    shift = between_samples(before.reaching(t), after.reaching(t))
    if not before.logarithmic:
        return shift
    ratio = _scaled(after.centre / before.centre, t * error)
    return Shift(shift.difference, ratio._replace(value=ratio.value - 1))


def _scaled(value: Fraction, log_margin: float) -> Estimate:
    over = math.expm1(log_margin) if log_margin < 700 else math.inf
    return Estimate(value, -float(value) * math.expm1(-log_margin), float(value) * over)


def _difference(before: Estimate, after: Estimate) -> Estimate:
    return Estimate(
        after.value - before.value, math.hypot(after.under, before.over), math.hypot(after.over, before.under)
    )


def _lowest_ratio(ratio: float, under: float, base_under: float, base_over: float) -> float:
    """The least r for which the interval of `after - r * before` holds 0, with `before` scaled to 1.

    That is a root of (ratio - r)**2 = under**2 + (r * margin)**2, where the baseline's margin is
    the upper one for a positive r and the lower one for a negative r.
    """
    if ratio >= under:
        if ratio == under or math.isinf(base_over):
            return 0.0
        room = math.sqrt(ratio - under) * math.sqrt(ratio + under)
        return room * (room / (ratio + math.hypot(under, base_over * room)))
    if base_under >= 1 or math.isinf(under):
        return -math.inf
    shrink = 1 - base_under**2
    return (ratio - math.hypot(ratio * base_under, under * math.sqrt(shrink))) / shrink


def _holding_zero_as(difference: Estimate, change: Estimate) -> Estimate:
    """With ties a limit is often exactly 0, and the ratio's rounding must not push it past."""
    low, high = difference.limits
    size = float(change.value)
    return Estimate(
        change.value,
        max(change.under, size) if low <= 0 else change.under,
        max(change.over, -size) if high >= 0 else change.over,
    )
