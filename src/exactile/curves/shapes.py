"""The formulas of curved segments, for a framework's tensors. `native/curves/arc.cpp` has them for float64.

A formula measures from the segment's lower and higher end, so a rise is the mirror image of the fall.
None subtracts nearly equal numbers, so a rate near 0 keeps its digits.
"""

import math
import numbers
from collections.abc import Callable
from decimal import Decimal
from typing import Any, Literal, NamedTuple, TypeAlias

from exactile.curves.knots import show

Shape: TypeAlias = Literal["linear", "cosine", "sqrt", "inverse_sqrt", "exponential"] | float


class Terms(NamedTuple):
    """The constants of one curved segment."""

    low: Any
    high: Any
    height: Any
    width: Any
    ratio: Any  # low / high, where both are above 0
    power: Any


def _cosine(ops: Any, terms: Terms, from_low: Any, from_high: Any) -> Any:
    # (1 - cos 2a) / 2 = sin² a.
    return terms.low + terms.height * ops.power(ops.sin(math.pi / 2 * from_low / terms.width), 2)


def _sqrt(ops: Any, terms: Terms, from_low: Any, from_high: Any) -> Any:
    # 1 - √t = (1 - t) / (1 + √t)
    return terms.low + terms.height * (from_low / terms.width / (1 + ops.sqrt(from_high / terms.width)))


def _inverse_sqrt(ops: Any, terms: Terms, from_low: Any, from_high: Any) -> Any:
    # (low / rate)² runs straight from ratio² to 1, and 1 - ratio² = (1 - ratio) (1 + ratio).
    rise = terms.height / terms.high * (1 + terms.ratio)
    return terms.low / ops.sqrt(terms.ratio * terms.ratio + rise * (from_high / terms.width))


def _exponential(ops: Any, terms: Terms, from_low: Any, from_high: Any) -> Any:
    return terms.high * ops.power(terms.ratio, from_high / terms.width)


def _power(ops: Any, terms: Terms, from_low: Any, from_high: Any) -> Any:
    return terms.low + terms.height * ops.power(from_low / terms.width, terms.power)


# `ops` has NumPy's sin, sqrt and power. The last two arguments are the distances from the ends, in steps.
Formula: TypeAlias = Callable[[Any, Terms, Any, Any], Any]

_NAMED: dict[Shape, Formula] = {
    "cosine": _cosine,
    "sqrt": _sqrt,
    "inverse_sqrt": _inverse_sqrt,
    "exponential": _exponential,
}
NAMES = ("linear", *_NAMED)
NEVER_REACH_ZERO = ("inverse_sqrt", "exponential")


def formula_of(shape: Shape) -> Formula:
    return _NAMED.get(shape, _power)


def read_shape(shape: Any) -> Shape:
    """One of `NAMES`, or a power other than 1.

    >>> read_shape("cosine"), read_shape(0.5), read_shape(1)
    ('cosine', 0.5, 'linear')
    """
    if isinstance(shape, str) and shape in NAMES:
        return NAMES[NAMES.index(shape)]
    if isinstance(shape, numbers.Real | Decimal) and not isinstance(shape, bool):
        if shape == shape and 1e-300 < shape < 1e300:  # type: ignore[operator]
            power = float(shape)
            return "linear" if power == 1 else int(power) if power.is_integer() else power
        raise ValueError(f"shape={show(shape)} is a power, so it must be finite and above 0")
    raise ValueError(f"shape={show(shape)} is not one of {', '.join(map(repr, NAMES))} or a power such as 2")
