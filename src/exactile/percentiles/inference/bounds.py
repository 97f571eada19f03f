"""Percentiles with their confidence limits, found together in one selection."""

import functools
import math
from dataclasses import replace
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from exactile.columns.column import Box
from exactile.columns.ordinals import Array
from exactile.percentiles import engine
from exactile.percentiles.inference.binomial import limit_ranks

_WHOLE_IN_FLOAT64 = 2**53


class Bounds(NamedTuple):
    """Tables with a row for each slice and a column for each quantile, not yet in their column's box."""

    value: Array
    low: Array
    high: Array
    coverage: Array
    counts: Array  # one for each slice


def of_slices(request: engine.Request, confidence: Fraction, slices: engine.Slices) -> Bounds:
    """The percentiles and limits of slices, groups or segments in memory."""
    return from_ranked(request, confidence, engine.at_ranks(slices, wanted_ranks(request, confidence)))


def wanted_ranks(request: engine.Request, confidence: Fraction) -> "functools.partial[Array]":
    """What to ask the engine for: for given counts, the neighbours' ranks and then the limits'."""
    return functools.partial(_ranks, request, confidence)


def from_ranked(request: engine.Request, confidence: Fraction, ranked: engine.Ranked) -> Bounds:
    """`ranked` holds the values at the `wanted_ranks`."""
    ranked = replace(ranked, column=replace(ranked.column, box=Box()))
    results = engine.rounded(request, engine.Neighbours.among(request, ranked))
    width, counts = len(request.quantiles), ranked.counts[:, np.newaxis]
    found = replace(ranked, ordinals=np.ascontiguousarray(ranked.ordinals[:, 2 * width :]))
    limits = found.exact() if request.exact else found.table()
    low_ranks, high_ranks, coverage = _limit_table(request, confidence, ranked.counts)
    low, high = _with_infinities(limits, np.hstack([low_ranks < 0, high_ranks >= counts]))
    if not request.omit_nan and (spoiled := ranked.nans > 0).any():
        low[spoiled] = high[spoiled] = "NaT" if low.dtype.kind in "mM" else math.nan
        coverage[spoiled] = math.nan
    return Bounds(results.table(), low, high, coverage, results.counts)


def _ranks(request: engine.Request, confidence: Fraction, counts: Array) -> Array:
    low, high, _ = _limit_table(request, confidence, counts)
    return np.hstack([engine.neighbour_ranks(request, counts), low, high])


def _limit_table(request: engine.Request, confidence: Fraction, counts: Array) -> tuple[Array, Array, Array]:
    distinct, rows = np.unique(counts, return_inverse=True)
    # A quantile that is out of range has no limits, as an empty sample has none.
    found = [
        limit_ranks(0 if q is None else count, q or Fraction(0), confidence)
        for count in distinct.tolist()
        for q in request.quantiles
    ]
    table = np.array(found, object).reshape(len(distinct), len(request.quantiles), 3)
    low, high = (table[..., side].astype(counts.dtype)[rows] for side in (0, 1))
    high[:, [q is None for q in request.quantiles]] = counts[:, np.newaxis]
    return low, high, table[..., 2].astype(np.float64)[rows]


def _with_infinities(limits: Array, lacking: Array) -> list[Array]:
    """The low and the high limits, with an infinity for each that is lacking. Times have only NaT."""
    if limits.dtype.kind in "biu" and lacking.any():
        fits = max(-int(limits[~lacking].min(initial=0)), int(limits[~lacking].max(initial=0)))
        limits = limits.astype(np.float64 if fits <= _WHOLE_IN_FLOAT64 else object)
    sides = np.hsplit(limits, 2)
    for side, where, infinity in zip(sides, np.hsplit(lacking, 2), (-math.inf, math.inf), strict=True):
        if where.any():
            side[where] = "NaT" if side.dtype.kind in "mM" else infinity
    return sides
