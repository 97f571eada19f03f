"""One slice in exact numbers: the slow way that defines the answers, for whatever the kernel can't hold."""

import abc
import math
from collections.abc import Sequence
from fractions import Fraction
from typing import TypeAlias

import numpy as np

from exactile.columns.column import Column
from exactile.columns.numbers import exact_at
from exactile.columns.weights import WeightFacts
from exactile.exact.interpolation import interpolate
from exactile.exact.numbers import Exact
from exactile.percentiles.methods import Definition

Weight: TypeAlias = int | Fraction


def effective_size(total: Weight, squares: Weight) -> Weight:
    return Fraction(total**2, squares) if squares else total


class Ordered(abc.ABC):
    """The values of a slice in order, as ordinals, without NaNs. Each has a weight, or counts once."""

    column: Column  # for its kind of values
    facts: WeightFacts | None = None
    count: int  # of the values. A weight that is a count makes that many, and a share makes one
    nans: int = 0
    total: Weight  # of the values' weights
    squares: Weight = 0  # the sum of each weight's square, under sampling
    # How many ranks a search should try at once.
    probes = 4

    @abc.abstractmethod
    def at_ranks(self, ranks: Sequence[int]) -> list[int]:
        """The values at these ranks from 0, where the weights are whole."""

    @abc.abstractmethod
    def weights_up_to(self, ordinals: Sequence[int]) -> list[Weight]:
        """The weight at or under each."""

    @abc.abstractmethod
    def sums_inside(self, ends: Sequence[tuple[int, int]]) -> list[Exact]:
        """For each pair of ordinals, the sum of weight times value over the values strictly between them."""

    def at_shares(self, shares: Sequence[Fraction]) -> tuple[list[int], list[int]]:
        """The values at which the running weight first reaches each share, and first exceeds it."""
        reaching = [max(math.ceil(share * self.total) - 1, 0) for share in shares]
        exceeding = [min(math.floor(share * self.total), int(self.total) - 1) for share in shares]
        found = self.at_ranks(reaching + exceeding)
        return found[: len(shares)], found[len(shares) :]

    @property
    def size(self) -> Weight:
        """The number of values. Under sampling it is Kish's effective size, which need not be whole."""
        return effective_size(self.total, self.squares)

    def size_up_to(self, ordinal: int) -> Weight:
        """The `size` of the values at or under this one."""
        return self.weights_up_to([ordinal])[0]

    def exact(self, ordinals: Sequence[int]) -> list[Exact]:
        return exact_at(self.column, np.array(ordinals, np.int64))

    def quantiles(self, definition: Definition, quantiles: Sequence[Fraction]) -> list[Exact | None]:
        """With None for each that the definition leaves undefined."""
        if not (self.facts and self.facts.are_shares):
            places = [definition.place(self.count, q) for q in quantiles]
            ranks = [place.rank + step for place in places for step in (0, place.numerator != 0)]
            found = self.exact(self.at_ranks(ranks))
            return [
                interpolate(lower, upper, Fraction(numerator, denominator)) if defined else None
                for (_, numerator, denominator, defined), lower, upper in zip(
                    places, found[::2], found[1::2], strict=True
                )
            ]
        if definition.inverts_cdf:
            lowers, uppers = map(self.exact, self.at_shares(quantiles))
            way = Fraction(0 if definition.picks else 1, 2)
            return [interpolate(lower, upper, way) for lower, upper in zip(lowers, uppers, strict=True)]
        return self._sampled_quantiles(definition, quantiles)

    def means_between(self, windows: Sequence[tuple[Fraction, Fraction]]) -> list[Exact]:
        """For each pair of shares of the total weight, the weighted mean of what lies between them."""
        reaching, exceeding = self.at_shares([share for window in windows for share in window])
        ends = list(zip(exceeding[::2], reaching[1::2], strict=True))
        running = self.weights_up_to([end for low, high in ends for end in (low, max(high - 1, low))])
        means = []
        for (start, stop), pair, through_low, under_high, inside in zip(
            windows, ends, running[::2], running[1::2], self.sums_inside(ends), strict=True
        ):
            low, high = self.exact(pair)
            if low == high or isinstance(low, float) or isinstance(high, float):
                means.append(interpolate(low, high, Fraction(1, 2)))
            else:
                start, stop = start * self.total, stop * self.total
                whole = (through_low - start) * low + inside + (stop - under_high) * high
                means.append(whole / (stop - start))
        return means

    def _sampled_quantiles(self, definition: Definition, quantiles: Sequence[Fraction]) -> list[Exact | None]:
        """Position h among n equal weights is the mean of the weight from (h - 1)/n to h/n. So it is here,
        with Kish's size for n (Akinshin, "Weighted quantile estimators", 2023)."""
        size, (_, stretch, offset, _) = Fraction(self.size), definition.position
        positions = [(size + stretch) * q + offset for q in quantiles]
        held = [min(max(position, Fraction(1)), size) for position in positions]
        means = self.means_between([((position - 1) / size, position / size) for position in held])
        return [
            None if definition.past_ends == "undefined" and position != inside else mean
            for position, inside, mean in zip(positions, held, means, strict=True)
        ]
