"""`interp`'s `period`, for the numbers that the kernel's own wrapping can't hold, and for `exact=True`.

Adding the period to a negative float would round, so such points stay negative (`fmod` is exact), and
the knots are repeated below 0 to meet them.
"""

from fractions import Fraction
from typing import Any

import numpy as np
from numpy.typing import NDArray

from exactile.columns.numbers import WHOLE_FLOATS
from exactile.columns.values import read_numbers
from exactile.curves.knots import show
from exactile.curves.polyline import Polyline, as_numbers
from exactile.exact.numbers import datum


def read_period(period: Any) -> Fraction:
    length = abs(datum(period))
    if not isinstance(length, Fraction) or length == 0:
        raise ValueError(f"period is {show(period)}; it must be finite and not 0")
    return length


def wrap_line(xp: NDArray[Any], fp: NDArray[Any], length: Fraction) -> Polyline:
    """The line that spans all that `wrap_points` gives. Knots that share a position keep their order."""
    rests = _remainders(xp, length)
    order = np.argsort(rests, kind="stable")
    # The last knot of one turn, two whole turns, and the first knot of the next.
    knots = np.concatenate([order[-1:], order, order, order[:1]])
    turns = np.repeat([-2, -1, 0, 1], [1, len(order), len(order), 1]).astype(rests.dtype)
    positions = rests[knots] + turns * (length if rests.dtype == object else int(length))
    return Polyline(as_numbers(positions), as_numbers(fp[knots]))


def wrap_points(x: NDArray[Any], length: Fraction) -> NDArray[Any]:
    """The same points, each less than one period from 0."""
    if _are_floats(x) and is_float(length):
        floats = x.astype(np.float64)
        with np.errstate(invalid="ignore"):
            return np.fmod(floats, float(length), out=floats)
    return read_numbers(_remainders(x.reshape(-1), length), "x").reshape(x.shape)


def is_float(length: Fraction) -> bool:
    return length < 2**1023 and float(length) == length


def _remainders(numbers: NDArray[Any], length: Fraction) -> NDArray[Any]:
    """Never negative, and in a type that also holds twice the period."""
    if numbers.dtype == np.int64 and length.denominator == 1 and length < 2**62:
        return np.asarray(numbers % int(length))
    exact = map(datum, numbers.tolist())
    return np.array([item % length if isinstance(item, Fraction) else np.nan for item in exact], dtype=object)


def _are_floats(x: NDArray[Any]) -> bool:
    """Whether float64 holds every number in `x`."""
    if x.dtype == np.int64:
        return bool(x.min(initial=0) >= -WHOLE_FLOATS and x.max(initial=0) <= WHOLE_FLOATS)
    return bool(x.dtype == np.float64)
