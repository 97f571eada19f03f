"""Evaluating a curve that has curved segments: by formula inside those, and exactly everywhere else."""

import math
from bisect import bisect_right
from collections.abc import Iterable, Iterator, Sequence
from fractions import Fraction
from typing import Any

import numpy as np
from numpy.typing import NDArray

from exactile import _kernel
from exactile.columns.numbers import WHOLE_FLOATS
from exactile.curves.knots import Number, show
from exactile.curves.polyline import Polyline
from exactile.curves.shapes import NEVER_REACH_ZERO, Shape, Terms, formula_of, read_shape
from exactile.exact.numbers import datum, written_value

# Past these, a formula's own terms would leave the range of floats.
_LARGEST, _SMALLEST = Fraction(10**300), Fraction(1, 10**300)


class Arc:
    """One curved segment, between two knots that differ in step and in rate."""

    __slots__ = ("_float_ends", "end", "formula", "native", "rises", "start", "terms")

    def __init__(self, steps: Sequence[Number], rates: Sequence[Number], shape: Shape) -> None:
        self.start, self.end = (Fraction(datum(step)) for step in steps)
        first, last = (Fraction(written_value(rate)) for rate in rates)
        low, high = sorted((first, last))
        width = self.end - self.start
        if shape in NEVER_REACH_ZERO and low <= 0:
            raise ValueError(
                f"shape={shape!r} needs rates above 0 at both ends, not {show(rates[0])} and {show(rates[1])}"
            )
        ratio = low / high if shape in NEVER_REACH_ZERO else Fraction(1)
        if max(width, -low, high) > _LARGEST or min(width, ratio * ratio) < _SMALLEST:
            raise ValueError(f"shape={shape!r} can't be computed in floats for such extreme steps or rates")
        power = 1 if isinstance(shape, str) else shape
        self.terms = Terms(*map(float, (low, high, high - low, width, ratio, power)))
        self.formula, self.rises = formula_of(shape), first < last
        small = max(-self.start, self.end) < WHOLE_FLOATS
        self._float_ends = (float(self.start), float(self.end)) if small else None
        kind = _kernel.Shape[shape if isinstance(shape, str) else "power"]
        self.native = _kernel.Arc(kind, self.rises, *(self._float_ends or (0, 0)), *self.terms)

    @property
    def whole_steps(self) -> range:
        """Those strictly between the ends."""
        return range(math.floor(self.start) + 1, math.ceil(self.end))

    def at(self, step: Any) -> float:
        """The rate at a step strictly between the ends."""
        if self._float_ends is None or (type(step) not in (int, float) and float(step) != step):
            done, left = float(datum(step) - self.start), float(self.end - datum(step))
        else:
            done, left = float(step) - self._float_ends[0], self._float_ends[1] - float(step)
        return self.native.rate(done, left)


class Arcs:
    """The curved segments of `line`, each under the index of its first knot."""

    __slots__ = ("_bounds", "_line", "by_knot", "shapes")

    def __init__(self, line: Polyline, shapes: Any) -> None:
        steps, rates = line.xs, line.ys
        if isinstance(shapes, str) or not isinstance(shapes, Iterable):
            shapes = [shapes] * (len(steps) - 1)
        read = list(map(read_shape, shapes))
        if len(read) != len(steps) - 1:
            raise ValueError(
                f"{len(steps)} knots have {len(steps) - 1} segments, but {len(read)} shapes came"
            )
        self.by_knot = {
            at: Arc(steps[at : at + 2], rates[at : at + 2], shape)  # type: ignore[arg-type]
            for at, shape in enumerate(read)
            if shape != "linear"
            and steps[at] != steps[at + 1]
            and written_value(rates[at]) != written_value(rates[at + 1])
        }
        # A jump or a level stretch is the same in any shape.
        self.shapes = tuple(shape if at in self.by_knot else "linear" for at, shape in enumerate(read))
        self._line = line
        small = max(-steps[0], steps[-1]) < WHOLE_FLOATS
        # For each arc, the first float inside it and the first that is past it.
        self._bounds = np.array([_bounds_of(arc) for arc in self.by_knot.values()]) if small else None

    def count_inner_knots(self) -> int:
        return sum(steps.stop - steps.start for steps in (arc.whole_steps for arc in self.by_knot.values()))

    def knots(self) -> Iterator[tuple[Number, Number]]:
        """The line's knots, and one more at each whole step inside a curved segment."""
        for at, knot in enumerate(zip(self._line.xs, self._line.ys, strict=True)):
            yield knot
            if arc := self.by_knot.get(at):
                yield from zip(arc.whole_steps, map(arc.at, arc.whole_steps), strict=True)

    def at(self, step: Any) -> float | None:
        """The rate at an int or a float, and None for anything else."""
        return self._float_at(step) if type(step) in (int, float) else None

    def evaluate(self, points: NDArray[Any], exact: bool) -> Any:
        """As `Polyline.evaluate`."""
        one = self._exact_at if exact else self._float_at
        if points.ndim == 0:
            return one(points.item())
        if exact or points.dtype == object or self._bounds is None:
            each = map(one, points.ravel().tolist())
            return np.fromiter(each, object if exact else np.float64, points.size).reshape(points.shape)
        rates = self._line.evaluate(points, False)
        _kernel.bend([arc.native for arc in self.by_knot.values()], self._bounds, points, rates)
        return rates

    def _inside(self, step: Any) -> float | None:
        """The rate at `step`, if that is strictly inside a curved segment."""
        if type(step) not in (int, float):
            step = datum(step)
        at = bisect_right(self._line.xs, step) - 1
        arc = self.by_knot.get(at)
        return None if arc is None or step == self._line.xs[at] else arc.at(step)

    def _float_at(self, step: Any) -> float:
        rate = self._inside(step)
        return self._line.float_at(step) if rate is None else rate

    def _exact_at(self, step: Any) -> Fraction | float:
        rate = self._inside(step)
        return self._line.exact_at(step) if rate is None else written_value(rate)


def _bounds_of(arc: Arc) -> tuple[float, float]:
    start, end = float(arc.start), float(arc.end)
    return (
        start if start > arc.start else math.nextafter(start, math.inf),
        end if end >= arc.end else math.nextafter(end, math.inf),
    )
