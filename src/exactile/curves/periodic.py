"""`interp`'s `period`: points and knots brought to within one period of 0, without rounding.

Adding the period to a negative float would round, so such points stay negative (`fmod` is exact), and
the knots are repeated below 0 to meet them.
"""

from fractions import Fraction
from typing import Any

import numpy as np
from numpy.typing import NDArray

from exactile.curves.arrays import WHOLE_FLOATS, as_array, as_numbers
from exactile.curves.knots import show
from exactile.curves.polyline import Column, Polyline, Sums, as_column
from exactile.exact.numbers import datum


def wrap(x: NDArray[Any], xp: NDArray[Any], fp: NDArray[Any], period: Any) -> tuple[NDArray[Any], Polyline]:
    """The moved points, and the line that spans them."""
    length = abs(datum(as_array(period).item()))
    if not isinstance(length, Fraction) or length == 0:
        raise ValueError(f"period is {show(period)}; it must be finite and not 0")
    rests = _remainders(xp, length)
    negative = rests < 0
    order = _order(rests, negative, length)
    # The last knot of one turn, two whole turns, and the first knot of the next.
    knots = np.concatenate([order[-1:], order, order, order[:1]])
    turns = np.repeat([-2, -1, 0, 1], [1, len(order), len(order), 1]) + negative[knots]
    positions: Column
    if rests.dtype == np.float64:
        positions = Sums(rests[knots], turns * float(length))
    elif rests.dtype == np.int64:
        positions = rests[knots] + turns * int(length)
    else:
        positions = list(rests[knots] + turns.astype(object) * length)
    points = as_numbers(_remainders(x.reshape(-1), length), "x").reshape(x.shape)
    return points, Polyline(positions, as_column(fp[knots]))


def _remainders(numbers: NDArray[Any], length: Fraction) -> NDArray[Any]:
    """In a type that also holds twice the period. Only floats may be negative."""
    if numbers.dtype == np.int64 and length.denominator == 1 and length < 2**62:
        return np.asarray(numbers % int(length))
    if _are_floats(numbers) and length < 2**1022 and float(length) == length:
        floats = numbers.astype(np.float64)
        with np.errstate(invalid="ignore"):
            return np.fmod(floats, float(length), out=floats)
    exact = map(datum, numbers.tolist())
    return np.array([item % length if isinstance(item, Fraction) else np.nan for item in exact], dtype=object)


def _order(rests: NDArray[Any], negative: NDArray[Any], length: Fraction) -> NDArray[np.intp]:
    """The knots' order within a turn. Those that share a position keep theirs."""
    if not negative.any():
        return np.argsort(rests, kind="stable")
    # A rounded sum, and then what it leaves out (Dekker), since the period is the larger term.
    added = negative * float(length)
    rounded = rests + added
    return np.lexsort((rests - (rounded - added), rounded))


def _are_floats(x: NDArray[Any]) -> bool:
    """Whether float64 holds every number in `x`."""
    if x.dtype == np.int64:
        return bool(x.min(initial=0) >= -WHOLE_FLOATS and x.max(initial=0) <= WHOLE_FLOATS)
    return bool(x.dtype == np.float64)
