"""The statistics that give one result for each slice."""

import math
from collections.abc import Sequence
from dataclasses import replace
from fractions import Fraction
from typing import Any

import numpy as np

from exactile import _kernel
from exactile.columns.column import RUNG_TYPE, Column, Ladder
from exactile.columns.ordinals import Array
from exactile.exact.interpolation import difference
from exactile.exact.numbers import Exact
from exactile.percentiles import engine
from exactile.percentiles.methods import DEFINITIONS
from exactile.percentiles.statistics import exactly

QUARTILES = (Fraction(1, 4), Fraction(3, 4))


def read_share(share: Any) -> tuple[Fraction]:
    (cut,) = engine.read_leniently([share], 1)
    if cut is None or 2 * cut > 1:
        raise ValueError(f"share={share!r} is outside [0, 0.5]; to cut a tenth from each end, pass 0.1")
    return (cut,)


def iqr(request: engine.Request, slices: engine.Slices) -> engine.Results:
    return iqr_between(engine.neighbours(replace(request, quantiles=QUARTILES), slices))


def iqr_between(found: engine.Neighbours) -> engine.Results:
    """From the neighbours of the `QUARTILES`."""
    numerators, denominators, defined = found.fractions()
    request, census = found.request, found.lower
    if not defined.all():
        engine.rounded(request, found)  # raises, unless there is a default or no such slice has values
        census = replace(census, counts=np.where(defined.all(axis=1), census.counts, 0))
    if request.exact or census.column.ladder:
        ranges = [difference(high, low) for low, high in exactly.exact_percentiles(found)]
        return _from_exact(request, census, ranges, is_difference=True)

    lower, upper = found.lower.ordinals, found.upper.ordinals
    divisor = math.lcm(*denominators)
    # Equal neighbours count as one, so that extending an infinity doesn't subtract it from itself.
    ways = (numerators * (lower != upper)).astype(np.int64) * [divisor // one for one in denominators]
    coefficients = np.hstack([divisor - ways, ways]) * [-1, 1, -1, 1] * (census.counts > 0)[:, None]
    results = np.empty(len(lower), np.int64)
    _kernel.combine(
        census.column.values, _table(*lower.T, *upper.T), _table(*coefficients.T), divisor, results
    )
    return _from_kernel(request, census, results, is_difference=True)


def mad(request: engine.Request, slices: engine.Slices) -> engine.Results:
    """Every definition puts the median on a value or halfway between two."""
    request = replace(request, quantiles=(Fraction(1, 2),))
    found = engine.neighbours(request, slices)
    census = found.lower
    if not exactly.fits_kernel(request, slices):
        distances = [_exact_mad(request, counted) for _, counted in exactly.each_slice(slices)]
        return _from_exact(request, census, distances, is_difference=True)

    results = np.empty(len(slices), np.int64)
    if len(slices):
        ranks = engine.neighbour_ranks(request, np.maximum(census.counts, 1))
        middles = _table(census.ordinals[:, 0], found.upper.ordinals[:, 0], *ranks.T, census.counts)
        middles[:, 4] *= request.omit_nan | (census.nans == 0)  # a slice that a NaN spoils needs no work
        _kernel.median_distances(*exactly.kernel_slices(slices), middles, results)
    return _from_kernel(request, census, results, is_difference=True)


def trimmed_mean(request: engine.Request, slices: engine.Slices) -> engine.Results:
    """The request's one quantile is the share to cut from each end."""
    if slices.weights and slices.weights.facts.real:
        raise ValueError(
            f"the weight {slices.weights.facts.fractional} is not a whole number, and trimmed_mean counts "
            "the values that it cuts; give weights as repeat counts"
        )
    (share,) = request.quantiles
    assert share is not None

    def cuts(counts: Array) -> Array:
        fits = int(counts.max(initial=1)) * share.denominator < 2**63
        cut: Array = (counts if fits else counts.astype(object)) * share.numerator // share.denominator
        return cut.astype(counts.dtype)

    ends = engine.at_ranks(slices, lambda counts: np.stack([cuts(counts), counts - 1 - cuts(counts)], 1))
    cut = cuts(ends.counts)
    kept = ends.counts - 2 * cut
    census = replace(ends, counts=np.where(kept > 0, ends.counts, 0))
    if not exactly.fits_kernel(request, slices):
        counted = (counted for _, counted in exactly.each_slice(slices))
        return _from_exact(request, census, list(map(_exact_mean, counted, cut.tolist())))

    results = np.empty(len(slices), np.int64)
    _kernel.trimmed_means(
        *exactly.kernel_slices(slices), _table(*ends.ordinals.T, cut, cut, kept, ends.nans), results
    )
    return _from_kernel(request, census, results)


def _exact_mad(request: engine.Request, counted: exactly.Counted) -> Exact:
    if not counted.count or isinstance(median := counted.median(request.definition), float):
        return math.nan
    distances = [difference(max(value, median), min(value, median)) for value in counted.values]
    return exactly.Counted.of(distances, counted.counts()).median(request.definition)


def _exact_mean(counted: exactly.Counted, cut: int) -> Exact:
    counts = counted.counts(cut, counted.count - cut)
    terms = [value * count for value, count in zip(counted.values, counts, strict=True) if count]
    if infinities := [term for term in terms if isinstance(term, float)]:
        return sum(infinities)
    return sum(terms, Fraction(0)) / sum(counts) if terms else math.nan


def _table(*columns: Array) -> Array:
    return np.ascontiguousarray(np.stack(columns, axis=1), np.int64)


def _like_results(column: Column, is_difference: bool) -> Column:
    """An empty column of the results' kind."""
    dtype = column.values.dtype.newbyteorder("=")
    if dtype.kind in "biu":
        dtype = np.dtype(np.float64)
    if not is_difference:
        return Column(np.empty(0, dtype), ladder=column.ladder, box=column.box)
    ladder = column.ladder
    if ladder and column.holds_times:
        ladder = replace(ladder, interpolated=ladder.interpolated.of_durations())
    return Column(np.empty(0, dtype.str.replace("M8", "m8")), ladder=ladder, box=column.box.of_differences())


def _from_kernel(
    request: engine.Request, census: engine.Ranked, ordinals: Array, is_difference: bool = False
) -> engine.Results:
    like = _like_results(census.column, is_difference)
    return _as_results(request, replace(census, column=like, ordinals=ordinals[:, None]))


def _from_exact(
    request: engine.Request, census: engine.Ranked, values: Sequence[Exact], is_difference: bool = False
) -> engine.Results:
    like = _like_results(census.column, is_difference)
    kind = engine.result_type(replace(request, definition=DEFINITIONS["linear"]), like)
    ladder = Ladder(values.__getitem__, range(len(values)), kind, kind)
    column = Column(np.empty(0, RUNG_TYPE), ladder=ladder, box=like.box)
    return _as_results(request, replace(census, column=column, ordinals=np.arange(len(values))[:, None]))


def _as_results(request: engine.Request, answers: engine.Ranked) -> engine.Results:
    """Each answer as a value that a definition picks, so that gaps and defaults follow the same rules."""
    picking = replace(request, quantiles=(Fraction(0),), definition=DEFINITIONS["lower"])
    return engine.rounded(picking, engine.Neighbours(picking, answers, answers))
