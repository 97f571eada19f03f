"""Slices that come in pieces, as a source."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from fractions import Fraction
from functools import partial
from typing import Self, TypeVar

import numpy as np

from exactile.columns.column import Column
from exactile.columns.weights import WeightFacts, Weighting
from exactile.exact.numbers import Exact
from exactile.percentiles.options import Options
from exactile.percentiles.quantiles import Quantiles
from exactile.percentiles.sources.ordered import Ordered, Weight, effective_size
from exactile.percentiles.sources.pieces.passes import (
    Fold,
    MixedTypesError,
    Passes,
    Piece,
    Step,
    Survey,
    Surveyed,
    fold_in_turn,
    run_together,
    verified,
)
from exactile.percentiles.sources.pieces.search import Search
from exactile.percentiles.sources.pieces.sums import AddUp, Weigh, Weighed
from exactile.percentiles.sources.source import Census, Neighbours, Ranked, RanksOf, Source, integers

T = TypeVar("T")

# Every step of a merge may hold samples this large, whereas later passes share their limit among the pieces.
LARGEST_SAMPLE = 1 << 22


class Pieces(Source):
    """No pass brings more than `limit` values of a slice together. The first pass is made at once.

    `like` is a column of the pieces' kind. Where the slices are some among more, `facts` are those of all
    the weights, already checked. With `verify`, each pass must prove that it saw the same data.
    """

    def __init__(
        self,
        fold: Fold,
        like: Column,
        limit: int,
        facts: WeightFacts | None = None,
        weighting: Weighting | None = None,
        verify: bool = True,
        slices: int = 1,
    ) -> None:
        fold = verified(fold) if verify else fold
        surveys: dict[int, Surveyed] = fold(dict.fromkeys(range(slices), Survey(min(limit, LARGEST_SAMPLE))))
        dtypes = frozenset().union(*(survey.dtypes for survey in surveys.values()))
        if len(dtypes) > 1:
            raise MixedTypesError(dtypes)
        self.column = like.empty(next(iter(dtypes), None))
        if facts is None and surveys[0].rows and surveys[0].facts:
            facts = surveys[0].facts.checked(weighting)
        self.facts, self._fold = facts, fold
        self._searches = [Search(self.column, surveys[index], limit, facts) for index in range(slices)]

    @classmethod
    def of(
        cls,
        pieces: Callable[[], Iterable[Piece]],
        like: Column,
        limit: int,
        facts: WeightFacts | None = None,
        weighting: Weighting | None = None,
        verify: bool = False,
    ) -> Self:
        """One slice in this process. `pieces` is called for each pass."""
        return cls(lambda steps: {0: fold_in_turn(pieces(), steps[0])}, like, limit, facts, weighting, verify)

    def each_slice(self) -> Iterator[Ordered]:
        """Each makes passes of its own."""
        for index, search in enumerate(self._searches):
            yield _SearchedSlice(search, self._fold, index)

    def ranked(self, ranks_of: RanksOf, omit_nan: bool = True) -> Ranked:
        found = self._run([search.ranked(ranks_of, omit_nan) for search in self._searches])
        return Ranked(self._census([search.total for search in self._searches]), np.array(found, np.int64))

    def neighbours(self, options: Options, quantiles: Quantiles) -> Neighbours:
        definition = options.definition
        if not self.has_shares:
            ranked = self.ranked(partial(quantiles.neighbour_ranks, definition), options.omit_nan)
            return Neighbours.among(definition, quantiles, ranked)
        if not (self.facts and self.facts.real):
            return super().neighbours(options, quantiles)
        found = self._run([search.at_shares(quantiles.in_range) for search in self._searches])
        lower, upper = np.array(found, np.int64).reshape(len(found), 2, -1).swapaxes(0, 1).copy()
        census = self._census([search.rows if search.total else 0 for search in self._searches])
        return Neighbours(definition, quantiles, census, lower, lower if definition.picks else upper, True)

    def _census(self, counts: list[int]) -> Census:
        return Census(self.column, integers(counts), integers([search.nans for search in self._searches]))

    def _run(self, works: list[Passes[T]]) -> list[T]:
        return run_together(dict(enumerate(works)), self._fold)


class _SearchedSlice(Ordered):
    probes = 128  # every round of a search takes passes

    def __init__(self, search: Search, fold: Fold, index: int) -> None:
        self.column, self.facts = search.column, search.facts
        self._search, self._fold, self._index = search, fold, index
        whole: Weighed = self._pass(Weigh(np.empty(0, np.int64), self.facts))
        self.count, self.nans = whole.census(self.facts)
        self.total, self.squares = whole.weights.tolist()[0], whole.squares

    def at_ranks(self, ranks: Sequence[int]) -> list[int]:
        return self._run(self._search.at_ranks(ranks, int(self.total)))

    def at_shares(self, shares: Sequence[Fraction]) -> tuple[list[int], list[int]]:
        if self.facts and self.facts.real:
            return self._run(self._search.at_shares(shares))
        return super().at_shares(shares)

    def weights_up_to(self, ordinals: Sequence[int]) -> list[Weight]:
        limits = np.array(ordinals, np.int64)
        return list(self._pass(Weigh.up_to(limits, self.facts)).up_to(limits).tolist())

    def size_up_to(self, ordinal: int) -> Weight:
        part = self._pass(Weigh(np.empty(0, np.int64), self.facts, last=ordinal))
        return effective_size(part.weights.tolist()[0], part.squares)

    def sums_inside(self, ends: Sequence[tuple[int, int]]) -> list[Exact]:
        return self._pass(AddUp(self.column, ends))

    def _pass(self, step: Step[T]) -> T:
        outcome: T = self._fold({self._index: step})[self._index]
        return outcome

    def _run(self, work: Passes[T]) -> T:
        return run_together({self._index: work}, self._fold)[0]
