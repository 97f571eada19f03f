"""Percentiles, their neighbours and the values at given ranks, for slices in memory."""

from collections.abc import Callable
from functools import partial

import numpy as np

from exactile import _kernel
from exactile.columns.column import Column
from exactile.columns.ordinals import Array, DType
from exactile.columns.weights import Weights
from exactile.percentiles.engine.by_sorting import SortedSlice
from exactile.percentiles.engine.ranked import (
    Neighbours,
    Ranked,
    RanksOf,
    integers,
    neighbour_ranks,
    ranks_within,
    require_counts,
)
from exactile.percentiles.engine.request import Request, kernel_definition
from exactile.percentiles.engine.results import Results, rounded
from exactile.percentiles.engine.slices import Slices, distinct, grouped


def percentiles(request: Request, slices: Slices, into: DType | None = None) -> Results:
    """`into` is the type of an array that the results are bound for."""
    results = Results(request, slices.column, len(slices), into)
    return results if results.fill_in_kernel(slices) else rounded(request, neighbours(request, slices), into)


def by_group(
    request: Request, column: Column, codes: Array, span: int, first: int = 0, weights: Weights | None = None
) -> tuple[Results, Array]:
    """A row for each of `span` codes from `first` that occurs, and the numbers of those groups from 0."""
    if not weights and span * len(request.quantiles) < len(codes) // 4:
        # Large groups need not be brought together, as the kernel can bracket each where it lies.
        lower, upper = np.zeros((2, span, len(request.quantiles)), np.int64)
        (counts, nans), occurs = np.zeros((2, span), np.int64), np.empty(span, bool)
        wanted = column.values, kernel_definition(request.definition), request.ratios
        if _kernel.neighbours_in_groups(
            codes, column.absent, first, occurs, *wanted, lower, upper, counts, nans
        ):
            sides = (Ranked(column, side[occurs], counts[occurs], nans[occurs]) for side in (lower, upper))
            return rounded(request, Neighbours(request, next(sides), next(sides))), np.flatnonzero(occurs)
    slices, occurs = grouped(column, codes, span, first, weights)
    return percentiles(request, slices.where(occurs)), np.flatnonzero(occurs)


def neighbours(request: Request, slices: Slices) -> Neighbours:
    """The two values between which each percentile lies. NaNs are counted and left out."""
    width, real = len(request.quantiles), bool(slices.weights and slices.weights.facts.real)
    lower, upper = np.zeros((2, len(slices), width), np.int64)
    counts, nans = np.zeros((2, len(slices)), np.int64)
    held = slices.for_kernel(counts, nans)
    if not held or held.neighbours(kernel_definition(request.definition), request.ratios, lower, upper):

        def find(one: SortedSlice) -> Array:
            return one.at_shares(request) if real else one.at_ranks(partial(neighbour_ranks, request))

        ranked = Ranked(slices.column, np.hstack([lower, upper]), counts if held else ~counts, nans)
        return Neighbours.among(request, _sort_those_left(slices, ranked, find), real)
    return Neighbours(
        request, Ranked(slices.column, lower, counts, nans), Ranked(slices.column, upper, counts, nans), real
    )


def at_ranks(slices: Slices, ranks_of: RanksOf) -> Ranked:
    """The values at the ranks that `ranks_of` gives for each slice's count. NaNs are counted and left out.

    `ranks_of` may be asked about counts that no slice has. Ranks out of range give the nearer end.
    """
    require_counts(slices.weights.facts if slices.weights else None)
    counts, nans = np.zeros((2, len(slices)), np.int64)
    held = slices.for_kernel(counts, nans)
    # The first guess is that every entry counts once. If not, the kernel leaves the true counts behind.
    guesses = slices.sizes()
    for _ in range(2):
        guesses = np.union1d(guesses[guesses > 0], [1])
        ranks = np.ascontiguousarray(ranks_within(ranks_of, guesses), np.int64)
        found = np.zeros((len(slices), ranks.shape[1]), np.int64)
        if held and not held.at_ranks(guesses, ranks, found):
            return Ranked(slices.column, found, counts, nans)
        guesses = distinct(np.where(counts < 0, ~counts, counts))
    ranked = Ranked(slices.column, found, counts if held else ~counts, nans)
    return _sort_those_left(slices, ranked, lambda one: one.at_ranks(ranks_of))


def _sort_those_left(slices: Slices, ranked: Ranked, find: Callable[[SortedSlice], Array]) -> Ranked:
    """Fills in the slices that the kernel left, which have a negative count."""
    counts, nans = ranked.counts.tolist(), ranked.nans.tolist()
    for row in np.flatnonzero(ranked.counts < 0).tolist():
        one = SortedSlice(slices, row)
        counts[row], nans[row] = one.count, one.nans
        ranked.ordinals[row] = find(one) if one.count else 0
    return Ranked(ranked.column, ranked.ordinals, integers(counts), integers(nans))
