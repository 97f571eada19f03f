"""The signs of comparison, and comparing exactly with a limit that the user typed."""

import math
import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from exactile.exact.numbers import Exact, written_value

COMPARISONS: dict[str, Callable[[Any, Any], Any]] = {
    "<=": operator.le,
    ">=": operator.ge,
    "!=": operator.ne,
    "=": operator.eq,
    "<": operator.lt,
    ">": operator.gt,
}


def holds(number: Any, comparison: str, limit: Exact) -> bool:
    """Compare exactly, a float counting as its shortest decimal, so that 0.1 equals 0.1."""
    return bool(COMPARISONS[comparison](written_value(number), limit))


def compare(array: NDArray[Any], comparison: str, limit: Exact) -> NDArray[np.bool_]:
    """`holds` for each item."""
    near: Any
    if array.dtype == object:
        return np.array([holds(item, comparison, limit) for item in array], bool)
    if array.dtype.kind == "f":
        largest = float(np.finfo(array.dtype).max)
        near = array.dtype.type(limit if isinstance(limit, float) else max(-largest, min(limit, largest)))
    else:
        ends = np.iinfo(array.dtype)
        near = array.dtype.type(math.floor(max(ends.min, min(limit, ends.max))))
    # No value of this type lies between `near` and `limit`, so only `near` itself needs a closer look.
    test = COMPARISONS[comparison]
    if written_value(near) == limit:
        return np.asarray(test(array, near))
    below = array <= near if written_value(near) < limit else array < near
    return np.asarray(np.where(below, test(0, 1), test(1, 0)))
