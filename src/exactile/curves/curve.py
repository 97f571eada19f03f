"""`Curve`: an immutable list of knots that can be called."""

from collections.abc import Callable, Iterable
from fractions import Fraction
from typing import Any, Literal, NoReturn, overload

import numpy as np
from numpy.typing import NDArray

from exactile.columns.values import read_numbers
from exactile.curves.arcs import Arc, Arcs
from exactile.curves.knots import MOST_KNOTS, Knot, Number, read_knots
from exactile.curves.polyline import Polyline
from exactile.curves.shapes import Shape
from exactile.exact.numbers import written_value

_KNOTS_SHOWN = 12


class Curve:
    """A curve through `(step, rate)` knots, which are listed by rising step.

    Between two knots the rate is `r0 + (r1 - r0) * (step - s0) / (s1 - s0)`, computed exactly and
    rounded once. Outside the knots it is the end rate. A float rate means what was typed, so `3e-4`
    is 3/10000.

    >>> rate = Curve([(0, 0), (1000, 3e-4), (10_000, 0)])
    >>> rate(300), rate(300, exact=True), rate(20_000)
    (9e-05, Fraction(9, 100000), 0.0)

    At a repeated step the later knot wins, which makes a jump:

    >>> Curve([(0, 4), (2, 4), (2, 1)])([1, 2, 3])
    array([4., 1., 1.])

    `shapes` bends the segments: a shape for each, or one for all. Inside a curved segment the rate
    comes from a formula in float64.

    >>> Curve([(0, 0), (10, 1), (110, 0)], shapes=["linear", 2])([5, 60])
    array([0.5 , 0.25])
    """

    __slots__ = ("__weakref__", "_arcs", "_at", "_knots", "_line")
    _line: Polyline
    _arcs: Arcs | None
    _at: Callable[[Any], float | None] | None  # The quick way to one rate, which may decline.
    _knots: tuple[Knot, ...] | None

    def __init__(self, knots: Iterable[Any], shapes: Shape | Iterable[Shape] | None = None) -> None:
        line = Polyline(*read_knots(knots), typed_values=True)
        arcs = None if shapes is None else Arcs(line, shapes)
        arcs = arcs if arcs and arcs.by_knot else None
        quickest = arcs or line.native
        object.__setattr__(self, "_line", line)
        object.__setattr__(self, "_arcs", arcs)
        object.__setattr__(self, "_at", quickest.at if quickest else None)
        object.__setattr__(self, "_knots", None)

    @property
    def corners(self) -> tuple[Knot, ...]:
        """The `(step, rate)` pairs that the curve was made from, as Python numbers."""
        return self.knots if self._arcs is None else tuple(zip(self._line.xs, self._line.ys, strict=True))

    @property
    def shapes(self) -> tuple[Shape, ...]:
        """The shape of the segment from each corner to the next."""
        straight: tuple[Shape] = ("linear",)
        return straight * (len(self._line.xs) - 1) if self._arcs is None else self._arcs.shapes

    @property
    def knots(self) -> tuple[Knot, ...]:
        """The corners, and a knot at each whole step inside a curved segment.

        Straight lines through these give the curve's own rate at every whole step.
        """
        knots = self._knots
        if knots is None:
            if self._arcs and (count := self._arcs.count_inner_knots()) > MOST_KNOTS:
                raise ValueError(
                    f"the curved segments have {count:,} whole steps, over the limit of {MOST_KNOTS:,} "
                    "knots; use .corners and .shapes, or call the curve at the steps that you need"
                )
            knots = tuple(
                self._arcs.knots() if self._arcs else zip(self._line.xs, self._line.ys, strict=True)
            )
            object.__setattr__(self, "_knots", knots)
        return knots

    @overload
    def __call__(self, step: Number | np.number[Any], *, exact: Literal[False] = False) -> float: ...
    @overload
    def __call__(self, step: Number | np.number[Any], *, exact: bool) -> Fraction | float: ...
    @overload
    def __call__(self, step: Iterable[Any], *, exact: bool = False) -> NDArray[Any]: ...
    def __call__(self, step: Any, *, exact: bool = False) -> Any:
        """The rate at `step` as a float, or at each of many steps as an array. NaN gives NaN.

        With `exact=True`, rates are `Fraction`s.
        """
        if not exact and (at := self._at) is not None and (rate := at(step)) is not None:
            return rate
        return (self._arcs or self._line).evaluate(read_numbers(step, "step"), exact)

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Curve):
            return NotImplemented
        # The float 0.1 is the rate 1/10, so `==` can compare only rates of one type.
        return (
            self._line.xs == other._line.xs
            and self.shapes == other.shapes
            and all(
                a == b if type(a) is type(b) else written_value(a) == written_value(b)
                for a, b in zip(self._line.ys, other._line.ys, strict=True)
            )
        )

    def __hash__(self) -> int:
        return hash((tuple(self._line.xs), self.shapes, tuple(map(written_value, self._line.ys))))

    def __repr__(self) -> str:
        knots = self.corners
        if len(knots) <= _KNOTS_SHOWN:
            shapes = f", shapes={list(self.shapes)}" if self._arcs else ""
            return f"Curve({list(knots)}{shapes})"
        kind = f"corners and {len(arcs_of(self)):,} curved segments" if self._arcs else "knots"
        return f"<Curve of {len(knots):,} {kind}: {knots[0]}, {knots[1]}, ..., {knots[-1]}>"

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.corners,) if self._arcs is None else (self.corners, self.shapes)

    def __setattr__(self, name: str, value: object = None) -> NoReturn:
        raise AttributeError("a Curve can't be changed; make a new one from its knots")

    __delattr__ = __setattr__


def arcs_of(curve: Curve) -> dict[int, Arc]:
    """The curved segments, each under the index of its first corner."""
    return {} if curve._arcs is None else curve._arcs.by_knot
