"""The reference for curves: a scan of the knots, then `Fraction`s. It shares no code with exactile."""

import math
from fractions import Fraction

from reference import value_of


def as_typed(rate):
    return Fraction(str(rate))


def line_at(x, xs, ys):
    """The exact value at `x` of the line through exact knots, clamped at the ends."""
    if x != x:
        return math.nan
    x = value_of(x)
    passed = sum(knot <= x for knot in xs)
    if passed in (0, len(xs)):
        return ys[0] if passed == 0 else ys[-1]
    x0, x1, y0, y1 = xs[passed - 1], xs[passed], ys[passed - 1], ys[passed]
    return (y0 * (x1 - x) + y1 * (x - x0)) / (x1 - x0)


def curve_at(steps, knots):
    xs, ys = [value_of(step) for step, _ in knots], [as_typed(rate) for _, rate in knots]
    return [line_at(step, xs, ys) for step in steps]


def interp_at(points, xp, fp):
    xs, ys = [value_of(x) for x in xp], [value_of(y) for y in fp]
    return [line_at(point, xs, ys) for point in points]


def bits(values):
    """Each value rounded to float64, in a form that tells the zeros apart and equates NaNs."""
    return [(float(value) + 0.0 if isinstance(value, Fraction) else float(value)).hex() for value in values]
