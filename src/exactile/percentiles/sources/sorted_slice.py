"""A slice in memory, sorted, with its weights in Python's integers."""

import bisect
import itertools
from collections.abc import Callable, Sequence
from typing import Self

import numpy as np

from exactile.columns.column import Column
from exactile.columns.objects import FRACTION, code_in_order
from exactile.columns.ordinals import Array, to_ordinals
from exactile.columns.weights import WeightFacts
from exactile.exact.numbers import Exact
from exactile.percentiles.sources.ordered import Ordered, Weight
from exactile.percentiles.sources.pieces.sums import decimal_sums, part_up_to, weighted_sum


class SortedSlice(Ordered):
    def __init__(self, column: Column, values: Array, weights: Array | None, facts: WeightFacts | None):
        self.column, self.facts = column, facts
        if weights is not None:
            values, weights = values[weights > 0], weights[weights > 0]
        self._piece = values, weights
        is_nan = values != values
        counted = weights is not None and not (facts and facts.are_shares)
        self.nans = sum(weights[is_nan].tolist()) if weights is not None and counted else int(is_nan.sum())

        values = values[~is_nan]
        ordinals = to_ordinals(values).astype(np.int64, copy=False)
        if weights is None:
            self._ordinals, amounts = np.unique(ordinals, return_counts=True)
        elif weights.dtype.kind == "f":
            self._ordinals = np.unique(ordinals)
            cuts, sampling = self._ordinals[1:], bool(facts and facts.sampling)
            sums, self.squares, _ = decimal_sums(values, weights[~is_nan], cuts, sampling)
            amounts = np.array(sums[: len(self._ordinals)], object)
        else:
            order = ordinals.argsort()
            self._ordinals, amounts = ordinals[order], weights[~is_nan][order].astype(object) * 1
            self.squares = amounts.dot(amounts) if facts and facts.sampling else 0
        self._weights = amounts
        self._running: list[int] = [0, *itertools.accumulate(amounts.tolist())]
        self.total = self._running[-1]
        self.count = self._running[-1] if counted else len(values)

    def at_ranks(self, ranks: Sequence[int]) -> list[int]:
        return [int(self._ordinals[bisect.bisect_right(self._running, rank) - 1]) for rank in ranks]

    def weights_up_to(self, ordinals: Sequence[int]) -> list[Weight]:
        return list(self.weights_under(np.array(ordinals, np.int64), ties=True))

    def weights_under(self, ordinals: Array, ties: bool) -> Array:
        places = self._ordinals.searchsorted(ordinals, "right" if ties else "left")
        return np.array([self._running[place] for place in places.tolist()], object)

    def size_up_to(self, ordinal: int) -> Weight:
        return SortedSlice(self.column, *part_up_to(ordinal, *self._piece), self.facts).size

    def sums_inside(self, ends: Sequence[tuple[int, int]]) -> list[Exact]:
        sums = []
        for low, high in ends:
            inside = slice(self._ordinals.searchsorted(low, "right"), self._ordinals.searchsorted(high))
            sums.append(weighted_sum(self.column, self._ordinals[inside], self._weights[inside]))
        return sums

    def map(self, change: Callable[[Exact], Exact]) -> Self:
        """The same weights, each on what `change` makes of its value."""
        column = code_in_order(list(map(change, self.exact(self._ordinals.tolist()))), FRACTION, FRACTION)
        changed = type(self)(column, column.values, self._weights, self.facts)
        changed.squares = self.squares  # equal values may have been given one weight between them
        return changed
