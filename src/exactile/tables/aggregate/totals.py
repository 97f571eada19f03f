"""The extremes and the exact sum of each group of values."""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from exactile import _kernel
from exactile.tables.aggregate.grouped_values import Counts


class Totals(NamedTuple):
    """Group g's sum, without its infinities, is `numerators[g] / denominator`."""

    lows: NDArray[Any]
    highs: NDArray[Any]
    numerators: NDArray[np.object_]
    denominator: int

    def joined(self, other: "Totals") -> "Totals":
        """The totals of the same groups, over both sets of values."""
        denominator = math.lcm(self.denominator, other.denominator)
        numerators = [own.numerators * (denominator // own.denominator) for own in (self, other)]
        lows, highs = np.minimum(self.lows, other.lows), np.maximum(self.highs, other.highs)
        return Totals(lows, highs, numerators[0] + numerators[1], denominator)


def totals(
    values: NDArray[Any], counts: Counts, as_written: bool, weights: NDArray[Any] | None = None
) -> Totals:
    """`values` are in the order of their groups, which have `counts` each.

    >>> total = totals(np.array([0.1, 0.2]), np.array([2]), as_written=True)
    >>> total.numerators[0] / total.denominator
    0.3
    """
    lows, highs = np.empty((2, len(counts)), values.dtype)
    terms = _kernel.group_totals(values, as_written, weights, counts, lows, highs)
    groups, twos, tens, high, low = np.frombuffer(terms, np.int64).reshape(-1, 5).T
    least_twos, least_tens = int(twos.min(initial=0)), int(tens.min(initial=0))
    powers, which = np.unique((twos - least_twos) << 16 | (tens - least_tens), return_inverse=True)
    scales = np.array([10 ** (power & 0xFFFF) << (power >> 16) for power in powers.tolist()], object)
    numerators = np.zeros(len(counts), object)
    digits = (high.astype(object) << 64) + low.astype(np.uint64).astype(object)
    np.add.at(numerators, groups, digits * scales[which])
    return Totals(lows, highs, numerators, 10**-least_tens << -least_twos)
