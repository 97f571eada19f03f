"""The sum of an array, with nothing lost."""

from fractions import Fraction
from typing import Any

import numpy as np
from numpy.typing import NDArray

# A block's halves of 27 bits add up exactly in float64, and those of 32 bits in int64.
_BLOCK = 1 << 20
_LEAST_EXPONENT = -1074


def exact_sum(values: NDArray[Any]) -> Fraction:
    """Of finite floats, integers, or the ticks of times.

    >>> exact_sum(np.array([1e300, 0.5, -1e300])), exact_sum(np.array([2**63 - 1] * 2)) / 2**64 < 1
    (Fraction(1, 2), True)
    """
    add = _sum_of_floats if values.dtype.kind == "f" else _sum_of_integers
    return sum((add(values[start : start + _BLOCK]) for start in range(0, len(values), _BLOCK)), Fraction(0))


def _sum_of_integers(values: NDArray[Any]) -> Fraction:
    high, low = np.divmod(values.astype(np.uint64 if values.dtype.kind == "u" else np.int64), 2**32)
    return Fraction((int(high.sum()) << 32) + int(low.sum()))


def _sum_of_floats(values: NDArray[Any]) -> Fraction:
    mantissas, exponents = np.frexp(values.astype(np.float64, copy=False))
    lows, highs = np.modf(mantissas * 2.0**27)
    high_sums, low_sums = (np.bincount(exponents - _LEAST_EXPONENT, half) for half in (highs, lows * 2.0**26))
    used = np.flatnonzero((high_sums != 0) | (low_sums != 0)).tolist()
    units = sum(((int(high_sums[power]) << 26) + int(low_sums[power])) << power for power in used)
    return Fraction(units, 2 ** (53 - _LEAST_EXPONENT))
