"""Values in memory, as a source."""

from collections.abc import Callable, Iterator
from fractions import Fraction
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from exactile import _kernel
from exactile.columns.column import Column, ResultType
from exactile.columns.numbers import holds_whole_floats
from exactile.columns.ordinals import Array, DType, can_be_nan, lowest_ordinal, to_ordinals
from exactile.percentiles.options import Options
from exactile.percentiles.partition import Partition, Slices
from exactile.percentiles.quantiles import Quantiles, distinct, kernel_definition
from exactile.percentiles.sources.ordered import Ordered
from exactile.percentiles.sources.source import (
    Census,
    KernelRounding,
    Neighbours,
    Ranked,
    RanksOf,
    Source,
    integers,
    neighbours_in,
    ranked_in,
    ranks_within,
)

if TYPE_CHECKING:
    from exactile.columns.decimals import WideNumbers

# From this many values, passes in the kernel beat sorting a slice's weights into Python's integers.
_PASSES_FROM = 1 << 13
# Up to this many limits, one pass that counts the values between them beats sorting more values than that.
_MOST_CUTS = 4096
# The kernel copies a slice with its sampling weights, at 40 bytes a value. Longer ones go in passes.
_MOST_SAMPLED = 1 << 22


class Memory(Source):
    def __init__(self, partition: Partition) -> None:
        self._partition, self.column = partition, partition.column
        self.facts = partition.weights.facts if partition.weights else None
        self._has_huge_weights = bool(partition.weights and partition.weights.array.dtype == object)

    @property
    def slices(self) -> Slices:
        return self._partition.slices

    def each_slice(self) -> Iterator[Ordered]:
        return map(self._one_slice, range(len(self.slices)))

    def _one_slice(self, row: int) -> Ordered:
        values, _ = piece = self.slices.present(row)
        if len(values) < _PASSES_FROM or self._has_huge_weights:
            return self._sorted(piece)
        from exactile.percentiles.sources.pieces.source import Pieces  # A short run need not load it.

        return next(Pieces.of(partial(list, [piece]), self.column, len(values), self.facts).each_slice())

    def _sorted(self, piece: tuple[Array, Array | None]) -> Ordered:
        from exactile.percentiles.sources.sorted_slice import SortedSlice

        return SortedSlice(self.column, *piece, self.facts)

    def round_sampled(
        self, options: Options, quantiles: Quantiles, kind: ResultType
    ) -> KernelRounding | None:
        values, absent, weights, offsets = self.slices.for_kernel()
        definition = options.definition
        if (
            weights is None
            or kind.dtype not in (np.float32, np.float64)
            or not (holds_whole_floats(Column(values)) and holds_whole_floats(Column(weights)))
            or self.slices.sizes().max(initial=0) > _MOST_SAMPLED
            or options.as_written
            or definition.past_ends == "undefined"
            or not quantiles.all_in_range
        ):
            return None
        floats = [
            own if own.dtype in (np.float32, np.float64) else own.astype(float) for own in (values, weights)
        ]
        counts, nans = np.zeros((2, len(self.slices)), np.int64)
        held = _kernel.Slices(floats[0], absent, floats[1], 0, True, offsets, counts, nans)
        _, stretch, offset, _ = definition.position
        places = [_head_and_tail(term) for q in quantiles.in_range for term in (q, stretch * q + offset - 1)]
        table = np.empty((len(counts), len(quantiles)))
        held.sampled(np.array(places, float), kind.dtype == np.float32, table)
        census = Census(self.column, counts, nans)
        for row in np.flatnonzero(np.isnan(table).any(axis=1) & (counts > 0)).tolist():
            exact: Any = self._one_slice(row).quantiles(definition, quantiles.in_range)
            table[row] = list(map(kind.round, exact))
        return KernelRounding(census, table.astype(kind.dtype, copy=False), [])

    def ranked(self, ranks_of: RanksOf) -> Ranked:
        if self._has_huge_weights:
            return super().ranked(ranks_of)
        held, census = self._in_kernel()
        # The first guess is that every entry counts once. If not, the kernel leaves the true counts behind.
        guesses = distinct(self.slices.sizes()[: 1 if self.slices.offsets is None else None])
        for _ in range(2):
            guesses = np.union1d(guesses[guesses > 0], [1])
            ranks = np.ascontiguousarray(ranks_within(ranks_of, guesses), np.int64)
            found = np.zeros((len(census.counts), ranks.shape[1]), np.int64)
            if not held.at_ranks(guesses, ranks, found):
                return Ranked(census, found)
            guesses = distinct(np.where(_was_left(census), ~census.counts, census.counts))
        return self._sort_those_left(Ranked(census, found), partial(ranked_in, ranks_of))

    def neighbours(self, options: Options, quantiles: Quantiles) -> Neighbours:
        if self._has_huge_weights:
            return super().neighbours(options, quantiles)
        if self._has_large_groups(quantiles) and (found := self._sieve_groups(options, quantiles)):
            return found
        definition = options.definition
        held, census = self._in_kernel()
        lower, upper = np.zeros((2, len(census.counts), len(quantiles)), np.int64)
        if not held.neighbours(kernel_definition(definition), quantiles.ratios, lower, upper):
            return Neighbours(definition, quantiles, census, lower, upper, self.has_shares)
        ranked = Ranked(census, np.hstack([lower, upper]))
        ranked = self._sort_those_left(ranked, partial(neighbours_in, definition, quantiles))
        return Neighbours.among(definition, quantiles, ranked, self.has_shares)

    def round_in_kernel(self, options: Options, quantiles: Quantiles, dtype: DType) -> KernelRounding | None:
        if self._has_huge_weights or self._has_large_groups(quantiles):
            return None
        held, census = self._in_kernel()
        table = np.empty((len(census.counts), len(quantiles)), dtype)
        any_left, _, unsettled = held.percentiles(
            kernel_definition(options.definition),
            quantiles.ratios,
            options.omit_nan,
            options.as_written,
            table,
        )
        return None if any_left else KernelRounding(census, table, unsettled)

    def cumulative(self, ordinals: Array) -> tuple[Census, Array, Array]:
        if self._has_huge_weights or (self.facts and len(self.slices) != 1):
            return super().cumulative(ordinals)
        if len(self.slices) != 1:
            return self._counts_in_slices(ordinals)
        values, weights = self.slices.present(0)
        if weights is None and (len(ordinals) > _MOST_CUTS or len(values) <= _MOST_CUTS):
            return self._counts_by_sorting(values, ordinals)
        from exactile.percentiles.sources.pieces.sums import Weigh

        weighed = Weigh.up_to(ordinals, self.facts)(values, weights)
        count, nans = weighed.census(self.facts)
        census = Census(self.column, integers([count]), integers([nans]))
        return census, weighed.up_to(ordinals)[np.newaxis], weighed.weights[:-1].sum(keepdims=True)

    def _counts_by_sorting(self, values: Array, ordinals: Array) -> tuple[Census, Array, Array]:
        from exactile.percentiles.sources.pieces.sums import count_at_or_under

        ordered = to_ordinals(values)
        _kernel.sort_ordinals(ordered)
        lowest = ordered.dtype.type(lowest_ordinal(values.dtype))
        nans = int(ordered.searchsorted(lowest, "right")) if can_be_nan(values.dtype) else 0
        census = Census(self.column, np.array([len(values) - nans]), np.array([nans]))
        return census, count_at_or_under(ordered[nans:], ordinals)[np.newaxis], census.counts

    def _counts_in_slices(self, ordinals: Array) -> tuple[Census, Array, Array]:
        """A slice has a cell up to each distinct ordinal, and one each for the rest, NaNs and gaps."""
        limits, places = np.unique(ordinals, return_inverse=True)
        column, width, rows = self.slices.column, len(limits) + 3, len(self.slices)
        values = column.values.reshape(-1)
        cells = limits.searchsorted(to_ordinals(values))
        cells[values != values] = width - 2
        if column.absent is not None:
            cells[column.absent.reshape(-1)] = width - 1
        cells += np.arange(0, rows * width, width).repeat(self.slices.sizes())
        sizes = np.bincount(cells, minlength=rows * width).reshape(rows, width)
        running = sizes[:, :-2].cumsum(axis=1)
        return Census(self.column, running[:, -1], sizes[:, -2]), running[:, places], running[:, -1]

    def _in_kernel(self) -> tuple[_kernel.Slices, Census]:
        """The kernel's view of the slices, and the census that it fills in."""
        counts, nans = np.zeros((2, len(self.slices)), np.int64)
        values, absent, weights, offsets = self.slices.for_kernel()
        exponent = None
        if self.facts and weights is not None and weights.dtype.kind == "f":
            exponent = _kernel.weight_exponent(float(self.facts.largest))
        held = _kernel.Slices(values, absent, weights, exponent, self.has_shares, offsets, counts, nans)
        return held, Census(self.column, counts, nans)

    def _has_large_groups(self, quantiles: Quantiles) -> bool:
        codes, span = self._partition.codes, self._partition.span
        if codes is None or self.facts or 4 * len(codes) < span * _kernel.tuning.sieve_from:
            return False
        return span * len(quantiles) < len(codes) // 4

    def _sieve_groups(self, options: Options, quantiles: Quantiles) -> Neighbours | None:
        """Large groups need not be brought together, as the kernel can bracket each where it lies."""
        partition, column = self._partition, self.column
        assert partition.codes is not None
        lower, upper = np.zeros((2, partition.span, len(quantiles)), np.int64)
        counts, nans = np.zeros((2, partition.span), np.int64)
        occurs = np.empty(partition.span, bool) if partition.occurs is None else partition.occurs
        groups = partition.codes, column.absent, partition.first, occurs
        wanted = kernel_definition(options.definition), quantiles.ratios
        if not _kernel.neighbours_in_groups(*groups, column.values, *wanted, lower, upper, counts, nans):
            return None
        rows = slice(None) if partition.occurs is None else occurs
        census = Census(column, counts[rows], nans[rows])
        return Neighbours(options.definition, quantiles, census, lower[rows], upper[rows])

    def _sort_those_left(self, ranked: Ranked, find: Callable[[Ordered], list[int]]) -> Ranked:
        """Fills in the slices whose weights, or whose quantiles' digits, were too many for the kernel."""
        counts, nans = ranked.census.counts.tolist(), ranked.census.nans.tolist()
        for row in np.flatnonzero(_was_left(ranked.census)).tolist():
            one = self._sorted(self.slices.present(row))
            counts[row], nans[row] = one.count, one.nans
            ranked.ordinals[row] = find(one) if one.count else 0
        return Ranked(Census(self.column, integers(counts), integers(nans)), ranked.ordinals)


def _head_and_tail(number: Fraction) -> tuple[float, float]:
    top, bottom = (head := float(number)).as_integer_ratio()
    return head, (number.numerator * bottom - top * number.denominator) / (number.denominator * bottom)


def _was_left(census: Census) -> Array:
    """The kernel marks a slice that it could not solve by writing the complement of its count."""
    return census.counts < 0


class WideColumn(Source):
    """A column of 128-bit numbers, where a few ranks are found sooner than the column can be coded."""

    def __init__(self, numbers: "WideNumbers") -> None:
        self._numbers, self.column = numbers, numbers.at_ranks([])

    def each_slice(self) -> Iterator[Ordered]:
        return Memory(Partition(self._numbers.read())).each_slice()

    def ranked(self, ranks_of: RanksOf) -> Ranked:
        counts = np.array([self._numbers.count])
        column = self._numbers.at_ranks(ranks_within(ranks_of, counts)[0].tolist())
        return Ranked(Census(column, counts, np.zeros(1, np.int64)), column.values.view(np.int64)[np.newaxis])
