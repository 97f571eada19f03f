"""Evaluating checked knots: natively where the rounding can be proved, and exactly elsewhere."""

import math
from bisect import bisect_right
from collections.abc import Sequence
from fractions import Fraction
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from exactile import _kernel
from exactile.exact.interpolation import interpolate
from exactile.exact.numbers import Exact, datum, written_value
from exactile.exact.rounding import to_float

Numbers: TypeAlias = Sequence[Any] | NDArray[Any]

# Below this, the part of a number that its nearest float leaves out would underflow.
_SMALLEST_SPLIT = 2.0**-900
_UNKNOWN = (math.nan, 0.0)


def as_numbers(array: NDArray[Any]) -> Numbers:
    return list(array) if array.dtype == object else np.ascontiguousarray(array)


class Polyline:
    """The function through the knots (`xs[i]`, `ys[i]`), whose positions are finite and never fall.

    With `typed_values`, a float in `ys` means its shortest decimal. `left` and `right` replace the
    end values outside the knots.
    """

    __slots__ = ("_left", "_read_value", "_right", "native", "xs", "ys")

    def __init__(
        self,
        xs: Numbers,
        ys: Numbers,
        *,
        typed_values: bool = False,
        left: Exact | None = None,
        right: Exact | None = None,
    ) -> None:
        self.xs, self.ys, self._left, self._right = xs, ys, left, right
        self._read_value = read = written_value if typed_values else datum
        try:
            ends = [None if end is None else to_float(end) for end in (left, right)]
            self.native = _kernel.polyline(
                xs, ys, ends[0], ends[1], typed_values, _split_position, lambda y: _split(read(y))
            )
        except OverflowError:
            self.native = None

    def evaluate(self, points: NDArray[Any], exact: bool) -> Any:
        """The values at `points`, which come from `to_numbers`; a scalar if that has no dimensions."""
        if points.ndim == 0:
            return self.exact_at(points.item()) if exact else self.float_at(points.item())
        if exact or self.native is None or points.dtype == object:
            each = map(self.exact_at if exact else self.float_at, points.ravel().tolist())
            return np.fromiter(each, object if exact else np.float64, points.size).reshape(points.shape)
        values = np.empty(points.shape)
        if undecided := self.native.evaluate(points, values):
            distinct, places = np.unique(points.flat[undecided], return_inverse=True)
            values.flat[undecided] = np.array([self.float_at(point) for point in distinct.tolist()])[places]
        return values

    def float_at(self, point: Any) -> float:
        value = None if self.native is None else self.native.at(point)
        return to_float(self.exact_at(point)) if value is None else value

    def exact_at(self, point: Any) -> Exact:
        x = datum(point)
        if x != x:
            return math.nan
        upper = bisect_right(self.xs, x, key=datum)
        if upper == 0:
            return self._read_value(self.ys[0]) if self._left is None else self._left
        x0, y0 = datum(self.xs[upper - 1]), self._read_value(self.ys[upper - 1])
        if upper == len(self.xs):
            return y0 if self._right is None or x == x0 else self._right
        fraction = Fraction(x - x0) / Fraction(datum(self.xs[upper]) - x0)
        return interpolate(y0, self._read_value(self.ys[upper]), fraction)


def _split(value: Exact) -> tuple[float, ...]:
    """`value`, its numerator and its denominator, each as the sum of two floats."""
    if isinstance(value, float):
        return (value, 0.0, value, 0.0, 1.0, 0.0)
    hi, lo, whole = _two_floats(value.numerator, value.denominator)
    if whole:
        return (hi, lo, hi, lo, 1.0, 0.0)
    if max(abs(value.numerator), value.denominator).bit_length() > 106:
        return (hi, lo, *_UNKNOWN, 1.0, 0.0)
    return (hi, lo, *_two_floats(value.numerator, 1)[:2], *_two_floats(value.denominator, 1)[:2])


def _split_position(number: Any) -> tuple[float, ...] | None:
    """As `_split`, or None if a float or an int64 could be mistaken for the position."""
    position = datum(number)
    parts = _split(position)
    hi, lo = parts[:2]
    mistakable = abs(hi) < _SMALLEST_SPLIT or lo == 0 or (lo.is_integer() and abs(hi) <= 2**63)
    return None if mistakable and datum(hi) + datum(lo) != position else parts


def _two_floats(numerator: int, denominator: int) -> tuple[float, float, bool]:
    """The float nearest to a ratio, the float nearest to the rest, and whether they sum to it."""
    hi = numerator / denominator
    top, bottom = hi.as_integer_ratio()
    numerator, denominator = numerator * bottom - top * denominator, denominator * bottom
    lo = numerator / denominator
    top, bottom = lo.as_integer_ratio()
    return hi, lo, numerator * bottom == top * denominator
