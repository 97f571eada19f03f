"""The passes that add up weights and values, exactly."""

from collections.abc import Sequence
from fractions import Fraction
from typing import Any

import numpy as np

from exactile import _kernel
from exactile._records import frozen_record
from exactile.columns.column import Column
from exactile.columns.numbers import exact_at
from exactile.columns.ordinals import Array, from_ordinals, lowest_ordinal, to_ordinals
from exactile.columns.weights import WeightFacts
from exactile.exact.numbers import Exact, written_value
from exactile.exact.summing import exact_sum
from exactile.percentiles.sources.pieces.passes import BULK, Piece, Sieve, aligned, summable


@frozen_record
class Weighed:
    cuts: Array
    rows: Array  # in each cell between the cuts, and last those that are NaN
    weights: Array  # likewise, exactly
    squares: Any  # the sum of the square of each value's weight, under sampling and with no cuts

    def census(self, facts: WeightFacts | None) -> tuple[int, int]:
        """How many values there are, and how many NaNs."""
        sizes = self.rows if facts and facts.are_shares else self.weights
        return int(sizes[:-1].sum()), int(sizes[-1])

    def up_to(self, ordinals: Array) -> Array:
        """The weight at or under each of the ordinals that `Weigh.up_to` was given."""
        return np.take(self.weights[:-1].cumsum(), count_at_or_under(self.cuts, ordinals))


@frozen_record
class Weigh:
    """Sum the weights exactly in each cell between `cuts`."""

    cuts: Array
    facts: WeightFacts | None
    last: int | None = None  # if given, greater ordinals are passed over

    @staticmethod
    def up_to(ordinals: Array, facts: WeightFacts | None) -> "Weigh":
        return Weigh(np.unique(ordinals[ordinals < 2**63 - 1]) + 1, facts)

    def __call__(self, values: Array, weights: Array | None) -> Weighed:
        if len(values) and self.last is not None:
            values, weights = part_up_to(self.last, values, weights)
        if len(values) == 0:  # an empty piece may have any type
            return self.merge([])
        # No value lies at or past a cut that its type of ordinal can't hold.
        cuts = self.cuts[self.cuts < -lowest_ordinal(values.dtype)]
        sieve = Sieve(cuts, np.full(len(cuts) + 1, BULK, np.uint8), limit=0)
        with_squares = bool(self.facts and self.facts.sampling and not len(self.cuts))
        squares: Any = 0
        if weights is None or not (self.facts and self.facts.are_shares):
            sieved = sieve(values, weights)
            rows, sums = sieved.rows, sieved.weights
        elif self.facts.real:
            rows = sieve(values if weights.all() else values[weights > 0], None).rows
            digits, squares, exponent = decimal_sums(values, summable(weights, True), cuts, with_squares)
            unit = Fraction(10) ** exponent
            sums, squares = np.array([own * unit for own in digits], object), squares * unit**2
        else:
            rows, sums = sieve(values[weights > 0], None).rows, sieve(values, weights).weights
            if with_squares:
                sizes, times = np.unique(summable(weights[values == values], False), return_counts=True)
                squares = (sizes.astype(object) ** 2).dot(times.astype(object))
        beyond = [len(cuts) + 1] * (len(self.cuts) - len(cuts))
        return Weighed(self.cuts, np.insert(rows, beyond, 0), np.insert(sums, beyond, 0), squares)

    def merge(self, parts: Sequence[Weighed]) -> Weighed:
        zeros = np.zeros(len(self.cuts) + 2, np.int64)
        return Weighed(
            self.cuts,
            sum((part.rows for part in parts), zeros),
            sum((part.weights for part in parts), zeros),
            sum(part.squares for part in parts),
        )


@frozen_record
class AddUp:
    """For each pair of ordinals, sum weight times value over the values strictly between them."""

    column: Column  # for its kind of values
    ends: Sequence[tuple[int, int]]

    def __call__(self, values: Array, weights: Array | None) -> list[Exact]:
        ordinals, sums = to_ordinals(values), []
        for low, high in self.ends:
            inside = (ordinals > low) & (ordinals < high)
            sums.append(
                weighted_sum(self.column, ordinals[inside], None if weights is None else weights[inside])
            )
        return sums

    def merge(self, parts: Sequence[list[Exact]]) -> list[Exact]:
        return [sum((own[index] for own in parts), Fraction(0)) for index in range(len(self.ends))]


def part_up_to(ordinal: int, values: Array, weights: Array | None) -> Piece:
    kept = to_ordinals(values) <= ordinal
    return values[kept], None if weights is None else weights[kept]


def weighted_sum(column: Column, ordinals: Array, weights: Array | None) -> Exact:
    """The sum of weight times value, for finite values."""
    if weights is None and not column.codebook:
        return exact_sum(from_ordinals(ordinals, column.values.dtype))
    values = exact_at(column, ordinals)
    if weights is not None:
        values = [value * written_value(weight) for value, weight in zip(values, weights, strict=True)]
    return sum(values, Fraction(0))


def decimal_sums(
    values: Array, weights: Array, cuts: Array, with_squares: bool
) -> tuple[list[int], int, int]:
    """Float weights as they were written: their sum in each cell and among the NaNs, in units of a power of
    ten; the sum of the values' weights' squares, in those units; and the power."""
    sums, squares_cell = [0] * (len(cuts) + 3), len(cuts) + 2
    terms = _kernel.typed_sums(values, weights, aligned(cuts), with_squares)
    least = min((exponent for cell, exponent, _ in terms if cell != squares_cell), default=0)
    for cell, exponent, digits in terms:
        sums[cell] += digits * 10 ** (exponent - (2 * least if cell == squares_cell else least))
    return sums[:-1], sums[-1], least


def count_at_or_under(ordered: Array, limits: Array) -> Array:
    """As `searchsorted` from the right, several times quicker for limits in no order."""
    counts = np.empty(limits.shape, np.int64)
    _kernel.count_at_or_under(aligned(ordered.astype(np.int64, copy=False)), limits, counts)
    return counts
