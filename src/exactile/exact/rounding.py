"""Rounding an exact value once, to nearest with ties to even. Zero is always +0."""

from decimal import Decimal
from fractions import Fraction
from typing import Any

import numpy as np

from exactile.exact.numbers import Exact


def to_float(value: Exact) -> float:
    """The nearest float64, or an `OverflowError`.

    >>> to_float(Fraction(9991, 100))
    99.91
    """
    try:
        # Python divides one int by another with a single rounding.
        return float(value) + 0.0
    except OverflowError:
        raise _too_large("float64") from None


def to_width(value: Exact, dtype: np.dtype[Any]) -> Any:
    """The nearest float of NumPy's `dtype`. Going by way of float64 would round twice.

    >>> float(to_width(Fraction(1, 10), np.dtype(np.float16)))
    0.0999755859375
    """
    if isinstance(value, float) or dtype == np.float64:
        return dtype.type(to_float(value))
    info = np.finfo(dtype)
    size = abs(value)
    exponent = size.numerator.bit_length() - size.denominator.bit_length()
    exponent -= size < Fraction(2) ** exponent
    last_bit = max(exponent, info.minexp) - info.nmant
    units = round(value / Fraction(2) ** last_bit)
    if units.bit_length() + last_bit > info.maxexp:
        raise _too_large(dtype.name)
    return np.ldexp(dtype.type(units), last_bit)


def to_decimal(value: Exact) -> Decimal:
    """The nearest `Decimal` in the current context, by that context's rounding rule."""
    if isinstance(value, float):
        return Decimal(str(value))
    return Decimal(value.numerator) / Decimal(value.denominator)


def _too_large(type_name: str) -> OverflowError:
    return OverflowError(f"the result is too large for {type_name}; exact=True gives it as a Fraction")
