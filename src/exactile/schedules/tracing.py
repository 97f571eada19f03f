"""A curve in the tensor operations that a compiler can trace, which have no branches or fractions."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from exactile.curves import Curve


class Pieces(NamedTuple):
    """Every value of a step type, cut into runs on which the curve is straight."""

    first: NDArray[Any]
    last: NDArray[Any]
    first_rate: NDArray[Any]
    last_rate: NDArray[Any]
    slope: NDArray[Any]


class TracedCurve:
    """Computes `rate + slope * distance` from the nearer end of the step's run.

    The distance is taken in the step's own type, so an integer step loses nothing past 2**24. From
    the nearer end, the second term is no larger than the result unless the rate changes sign, so six
    roundings' worth of error is all there is, however close the rate comes to 0.
    """

    def __init__(self, curve: Curve) -> None:
        self._curve = curve
        # NumPy's arrays, since a framework's own would belong to the trace that first made them.
        self._pieces: dict[tuple[str, str], Pieces] = {}

    def __call__(
        self, ops: Any, tensor: Callable[[Any], Any], step: Any, step_type: str, rate_type: str
    ) -> Any:
        """The rate at the tensor `step`. `ops` has NumPy's functions, and `tensor` converts an array."""
        if (step_type, rate_type) not in self._pieces:
            self._pieces[step_type, rate_type] = _cut(self._curve, np.dtype(step_type), np.dtype(rate_type))
        pieces = Pieces(*map(tensor, self._pieces[step_type, rate_type]))
        steps = ops.reshape(step, (-1,))
        if step_type.startswith("float"):
            largest = float(np.finfo(step_type).max)
            steps = ops.clip(steps, -largest, largest)
        index = ops.searchsorted(pieces.first, steps, side="right") - 1
        run = Pieces(*(ops.take(column, index) for column in pieces))
        done, left = steps - run.first, run.last - steps
        rates = ops.where(done <= left, run.first_rate + run.slope * done, run.last_rate - run.slope * left)
        return ops.reshape(rates, ops.shape(step))


def _cut(curve: Curve, step_type: np.dtype[Any], rate_type: np.dtype[Any]) -> Pieces:
    whole = step_type.kind != "f"
    limits = np.iinfo(step_type) if whole else np.finfo(step_type)
    least, most = int(limits.min), int(limits.max)
    knots = [step for step, _ in curve.knots if least < step <= most]
    starts = map(math.ceil, knots) if whole else (_float_ceiling(step, step_type) for step in knots)
    # The cut at 0 keeps every distance within the type's range.
    first = np.unique(np.array([limits.min, 0, *starts], dtype=step_type))
    before = first[1:] - 1 if whole else np.nextafter(first[1:], -np.inf)
    last = np.append(before, step_type.type(limits.max))
    first_rate, last_rate = curve(first), curve(last)
    width = (last - first).astype(np.float64)
    slope = np.divide(last_rate - first_rate, width, out=np.zeros_like(width), where=width > 0)
    return Pieces(first, last, *(column.astype(rate_type) for column in (first_rate, last_rate, slope)))


def _float_ceiling(step: Any, dtype: np.dtype[Any]) -> Any:
    near = dtype.type(float(step))
    return near if float(near) >= step else np.nextafter(near, dtype.type(np.inf))
