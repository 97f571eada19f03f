"""What every source gives: for each of its slices, the values at some ranks and the weight up to a value."""

import abc
from collections.abc import Callable, Iterable, Sequence
from fractions import Fraction
from functools import partial
from typing import NamedTuple, TypeAlias

import numpy as np

from exactile._records import frozen_record
from exactile.columns.column import Column, ResultType
from exactile.columns.numbers import exact_at
from exactile.columns.ordinals import Array, DType
from exactile.columns.weights import WeightFacts
from exactile.exact.interpolation import interpolate
from exactile.percentiles.methods import Definition
from exactile.percentiles.options import Options
from exactile.percentiles.partition import Slices
from exactile.percentiles.quantiles import SAFE_IN_INT64, Places, Quantiles
from exactile.percentiles.sources.ordered import Ordered

# Takes counts of values, each at least 1, and gives a row of ranks from 0 for each.
RanksOf: TypeAlias = Callable[[Array], Array]


class Census(NamedTuple):
    """How many values each slice has, apart from its NaNs, and how many of those."""

    column: Column  # for its kind of values
    counts: Array
    nans: Array

    @staticmethod
    def of(column: Column, slices: Sequence[Ordered]) -> "Census":
        return Census(column, integers([one.count for one in slices]), integers([one.nans for one in slices]))


class Ranked(NamedTuple):
    """A row for each slice and a column for each rank. The row of a slice without values means nothing."""

    census: Census
    ordinals: Array


@frozen_record
class Neighbours:
    """The two values between which each quantile lies: a row for each slice, a column for each quantile."""

    definition: Definition
    quantiles: Quantiles
    census: Census
    lower: Array
    upper: Array
    halfway: bool = False  # for shares, whose neighbours differ only where the definition averages them

    @staticmethod
    def among(
        definition: Definition, quantiles: Quantiles, ranked: Ranked, halfway: bool = False
    ) -> "Neighbours":
        """From values whose first columns are at the `neighbour_ranks`."""
        width = len(quantiles)
        lower, upper = (ranked.ordinals[:, at : at + width].copy() for at in (0, width))
        return Neighbours(definition, quantiles, ranked.census, lower, upper, halfway)

    def places(self) -> Places:
        return places_of(self.definition, self.quantiles, self.census.counts, self.halfway)

    def exact(self) -> Array:
        """The quantiles unrounded, with None for each that has no value."""
        _, numerators, denominators, defined = self.places()
        rows, columns = np.nonzero(defined)
        lower, upper = (
            exact_at(self.census.column, side[rows, columns]) for side in (self.lower, self.upper)
        )
        ways = map(Fraction, numerators[rows, columns].tolist(), (denominators[at] for at in columns))
        exact = np.full(defined.shape, None, object)
        exact[rows, columns] = np.fromiter(map(interpolate, lower, upper, ways), object, len(rows))
        return exact


class KernelRounding(NamedTuple):
    """A table of finished results, and what the kernel says of it."""

    census: Census
    table: Array
    unsettled: list[
        tuple[int, int, int, int]
    ]  # the row, column and neighbours of each that it couldn't round


class Source(abc.ABC):
    """Only `each_slice` is needed. A source that has a quicker way to any of the rest overrides it."""

    column: Column  # for its kind of values
    facts: WeightFacts | None = None

    @abc.abstractmethod
    def each_slice(self) -> Iterable[Ordered]: ...

    @property
    def slices(self) -> Slices | None:
        """The values, if they lie in memory, for a statistic that has a loop of its own in the kernel."""
        return None

    @property
    def has_shares(self) -> bool:
        return bool(self.facts and self.facts.are_shares)

    def ranked(self, ranks_of: RanksOf) -> Ranked:
        """The values at the ranks that `ranks_of` gives for each slice's count. The weights must be counts.

        `ranks_of` may be asked about counts that no slice has. Ranks out of range give the nearer end.
        """
        return self._from_each(partial(ranked_in, ranks_of), ranks_within(ranks_of, np.ones(1, int)).size)

    def neighbours(self, options: Options, quantiles: Quantiles) -> Neighbours:
        """For a definition of which `has_neighbours` is true."""
        definition = options.definition
        if self.has_shares:
            ranked = self._from_each(partial(neighbours_in, definition, quantiles), 2 * len(quantiles))
        else:
            ranked = self.ranked(partial(quantiles.neighbour_ranks, definition))
        return Neighbours.among(definition, quantiles, ranked, self.has_shares)

    def round_in_kernel(self, options: Options, quantiles: Quantiles, dtype: DType) -> KernelRounding | None:
        """Finds the neighbours and rounds between them in one step, if it can."""
        return None

    def cumulative(self, ordinals: Array) -> tuple[Census, Array, Array]:
        """For each slice, a row of the weight at or under each ordinal; and the weight of all its values."""
        slices = list(self.each_slice())
        table = np.array([one.weights_up_to(ordinals.tolist()) for one in slices], object)
        totals = np.array([one.total for one in slices], object)
        return Census.of(self.column, slices), table.reshape(len(slices), len(ordinals)), totals

    def has_neighbours(self, definition: Definition) -> bool:
        """Whether each quantile lies between two values. Raises if the definition can't take the weights."""
        if not self.has_shares or definition.inverts_cdf:
            return True
        if not (self.facts and self.facts.sampling):
            raise ValueError(
                f"the weight {self.facts and self.facts.fractional} is not a whole number, and method "
                f"'{definition.name}' depends on the number of values; pass weighting='sampling', "
                "or method 'inverted_cdf' or 'averaged_inverted_cdf'"
            )
        if not definition.takes_any_size:
            raise ValueError(
                f"method '{definition.name}' needs a whole number of values, which sampling weights don't "
                "give; use 'inverted_cdf' to pick a value, or one that interpolates, such as 'linear'"
            )
        return False

    def round_sampled(
        self, options: Options, quantiles: Quantiles, kind: ResultType
    ) -> KernelRounding | None:
        """Quantiles that interpolate under sampling weights, if the kernel can take the values."""
        return None

    def exact_quantiles(self, options: Options, quantiles: Quantiles) -> tuple[Census, Array]:
        """A row for each slice, unrounded, with None for each quantile that has no value."""
        if self.has_neighbours(options.definition):
            found = self.neighbours(options, quantiles)
            return found.census, found.exact()
        slices = list(self.each_slice())
        table = np.full((len(slices), len(quantiles)), None, object)
        for row, one in zip(table, slices, strict=True):
            if one.count:
                row[:] = one.quantiles(options.definition, quantiles.in_range)
        table[:, [q is None for q in quantiles.fractions]] = None
        return Census.of(self.column, slices), table

    def _from_each(self, find: Callable[[Ordered], list[int]], width: int) -> Ranked:
        slices = list(self.each_slice())
        found = [find(one) if one.count else [0] * width for one in slices]
        return Ranked(Census.of(self.column, slices), np.array(found, np.int64).reshape(len(slices), width))


def ranked_in(ranks_of: RanksOf, one: Ordered) -> list[int]:
    return one.at_ranks(ranks_within(ranks_of, integers([one.count]))[0].tolist())


def neighbours_in(definition: Definition, quantiles: Quantiles, one: Ordered) -> list[int]:
    """Each quantile's lower neighbour, and then each one's upper."""
    if not (one.facts and one.facts.are_shares):
        return ranked_in(partial(quantiles.neighbour_ranks, definition), one)
    reaching, exceeding = one.at_shares(quantiles.in_range)
    return reaching + (reaching if definition.picks else exceeding)


def places_of(definition: Definition, quantiles: Quantiles, counts: Array, halfway: bool) -> Places:
    if not halfway:
        return quantiles.places(definition, counts)
    defined = np.outer(counts != 0, np.array([q is not None for q in quantiles.fractions], bool))
    ones = np.ones(defined.shape, np.int64)
    return Places(ones, ones, [2] * len(quantiles), defined)


def ranks_within(ranks_of: RanksOf, counts: Array) -> Array:
    """The table of `ranks_of`, held within each count. A count of 0 is taken as 1."""
    counts = np.maximum(counts, 1)
    ranks: Array = np.minimum(np.maximum(ranks_of(counts), 0), counts[:, np.newaxis] - 1)
    return ranks


def integers(numbers: Sequence[int]) -> Array:
    """An array of int64 where that holds them with room to spare, and of Python ints otherwise."""
    return np.array(numbers, np.int64 if max(numbers, default=0) < SAFE_IN_INT64 else object)
