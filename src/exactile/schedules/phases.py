"""Putting curves one after another."""

import itertools
import math
from fractions import Fraction
from typing import Any

from exactile.curves import Curve
from exactile.curves.knots import MOST_KNOTS, Knot, Number, plainest_rate, plainest_step, show
from exactile.curves.shapes import Shape
from exactile.exact.numbers import datum, written_value
from exactile.schedules.arguments import read_count


class Pen:
    """Draws a curve from left to right."""

    def __init__(self, step: Number, rate: Number) -> None:
        self._knots = [_plain(step, rate)]
        self._shapes: list[Shape] = []

    @property
    def step(self) -> Fraction:
        return Fraction(self._knots[-1][0])

    def to(self, step: Number, rate: Number, shape: Shape = "linear") -> "Pen":
        self._knots.append(_plain(step, rate))
        self._shapes.append(shape)
        return self

    def jump(self, rate: Number) -> "Pen":
        return self if written_value(rate) == written_value(self._knots[-1][1]) else self.to(self.step, rate)

    def follow(self, curve: Curve, end: Fraction) -> "Pen":
        """Go on along `curve` until step `end`.

        No shape describes a part of a curved segment, so such a part gets a knot at each whole step.
        """
        self.jump(curve(self.step, exact=True))
        segments = zip(itertools.pairwise(curve.corners), curve.shapes, strict=True)
        for ((start, _), (stop, rate)), shape in segments:
            if stop < self.step or start < stop == self.step or start >= end:
                continue
            last = min(Fraction(stop), end)
            if shape != "linear" and (start, stop) != (self.step, last):
                if last - self.step > MOST_KNOTS:
                    raise ValueError(
                        f"a {shape} that is cut short needs a knot at each of its {int(last - self.step):,} "
                        f"steps, over the limit of {MOST_KNOTS:,}"
                    )
                inside = range(math.floor(self.step) + 1, math.ceil(last))
                self._knots += zip(inside, curve(inside).tolist(), strict=True)
                self._shapes += itertools.repeat("linear", len(inside))
                shape = "linear"
            self.to(last, rate if last == stop else curve(last, exact=True), shape)
        return self

    def curve(self) -> Curve:
        return Curve(self._knots, None if set(self._shapes) <= {"linear"} else self._shapes)


def join(*curves: Curve) -> Curve:
    """The curves in turn. Each lasts until its last knot, which is step 0 of the next.

    >>> join(Curve([(0, 0), (10, 1)]), Curve([(0, 1), (90, 0)], shapes="cosine"))
    Curve([(0, 0), (10, 1), (100, 0)], shapes=['linear', 'cosine'])
    """
    if not curves:
        raise ValueError("join needs at least one curve")
    for index, curve in enumerate(curves):
        corners = checked(curve).corners
        if index < len(curves) - 1 and (corners[-1][0] < 0 or (corners[-1][0] == 0 and len(corners) == 1)):
            raise ValueError(
                f"curve {index} ends at step {corners[-1][0]}, so its turn would take no steps; "
                "give it a last knot at the step where the next begins"
            )
    pen = Pen(*curves[0].corners[0])
    for (step, rate), shape in zip(curves[0].corners[1:], curves[0].shapes, strict=True):
        pen.to(step, rate, shape)
    for index, curve in enumerate(curves[1:], 1):
        origin = pen.step
        pen.jump(curve(0, exact=True))
        before = curve.corners[0][0]
        for (step, rate), shape in zip(curve.corners, ("linear", *curve.shapes), strict=True):
            if before < 0 < step and shape != "linear":
                raise ValueError(
                    f"curve {index} is in the middle of a curved segment at its step 0, where it must start"
                )
            if step > 0:
                pen.to(origin + Fraction(datum(step)), rate, shape)
            before = step
    return pen.curve()


def repeat(curve: Curve, times: int) -> Curve:
    """`curve`, restarted at its last knot until it has run `times` times.

    >>> repeat(Curve([(0, 1), (10, 0)]), 2)
    Curve([(0, 1), (10, 0), (10, 1), (20, 0)])
    """
    return join(*[curve] * read_count("times", times, len(checked(curve).corners)))


def checked(curve: Any) -> Curve:
    if not isinstance(curve, Curve):
        raise TypeError(f"expected a Curve, not {show(curve)}; make one from knots with exactile.Curve")
    return curve


def _plain(step: Number, rate: Number) -> Knot:
    return plainest_step(Fraction(datum(step))), plainest_rate(rate) if isinstance(rate, Fraction) else rate
