"""`Curve`: an immutable list of knots that can be called."""

from collections.abc import Iterable
from fractions import Fraction
from typing import Any, Literal, NoReturn, overload

import numpy as np
from numpy.typing import NDArray

from exactile.curves.arrays import as_array, as_numbers
from exactile.curves.knots import Number, read_knots
from exactile.curves.polyline import Polyline
from exactile.exact.numbers import typed

_KNOTS_SHOWN = 12


class Curve:
    """A piecewise-linear curve through `(step, rate)` knots, which are listed by rising step.

    Between two knots the rate is `r0 + (r1 - r0) * (step - s0) / (s1 - s0)`, computed exactly and
    rounded once. Outside the knots it is the end rate. A float rate means what was typed, so `3e-4`
    is 3/10000.

    >>> rate = Curve([(0, 0), (1000, 3e-4), (10_000, 0)])
    >>> rate(300), rate(300, exact=True), rate(20_000)
    (9e-05, Fraction(9, 100000), 0.0)

    At a repeated step the later knot wins, which makes a jump:

    >>> Curve([(0, 4), (2, 4), (2, 1)])([1, 2, 3])
    array([4., 1., 1.])
    """

    __slots__ = ("__weakref__", "_knots", "_line")
    _knots: tuple[tuple[Number, Number], ...] | None
    _line: Polyline

    def __init__(self, knots: Iterable[Any]) -> None:
        object.__setattr__(self, "_line", Polyline(*read_knots(knots), typed_values=True))
        object.__setattr__(self, "_knots", None)

    @property
    def knots(self) -> tuple[tuple[Number, Number], ...]:
        """The `(step, rate)` pairs, as Python numbers."""
        knots = self._knots or tuple(zip(self._line.xs, self._line.ys, strict=True))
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
        line = self._line
        if not exact and line.native is not None and (rate := line.native.at(step)) is not None:
            return rate
        return line.evaluate(as_numbers(as_array(step), "step"), exact)

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Curve):
            return NotImplemented
        # The float 0.1 is the rate 1/10, so `==` can compare only rates of one type.
        return self._line.xs == other._line.xs and all(
            a == b if type(a) is type(b) else typed(a) == typed(b)
            for a, b in zip(self._line.ys, other._line.ys, strict=True)
        )

    def __hash__(self) -> int:
        steps, rates = self._line.xs, self._line.ys
        sampled = slice(None, None, 1 + len(steps) // 64)
        return hash((len(steps), *steps[sampled], *map(typed, rates[sampled])))

    def __repr__(self) -> str:
        knots = self.knots
        if len(knots) <= _KNOTS_SHOWN:
            return f"Curve({list(knots)})"
        return f"<Curve of {len(knots):,} knots: {knots[0]}, {knots[1]}, ..., {knots[-1]}>"

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.knots,)

    def __setattr__(self, name: str, value: object = None) -> NoReturn:
        raise AttributeError("a Curve can't be changed; make a new one from its knots")

    __delattr__ = __setattr__
