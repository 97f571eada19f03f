"""Each value's bin, between quantiles."""

import numbers
from fractions import Fraction
from typing import Any

import numpy as np

from exactile import _kernel
from exactile.columns.column import PLAIN, Box, Column
from exactile.columns.limits import last_ordinal
from exactile.columns.ordinals import Array, to_ordinals
from exactile.columns.weights import Weighting
from exactile.exact.numbers import brief
from exactile.percentiles.methods import Method
from exactile.percentiles.options import Axis, NanPolicy, Options, read_options
from exactile.percentiles.partition import Partition
from exactile.percentiles.pipeline import transform
from exactile.percentiles.quantiles import MEDIAN, Quantiles, read_quantiles
from exactile.percentiles.results import Results, undefined_cells, unrounded, usable_slices
from exactile.percentiles.sources.memory import Memory
from exactile.percentiles.sources.source import Census
from exactile.percentiles.statistic import Transform

MOST_BINS = 1_000_000
_EDGES_AT_ONCE = 1 << 18  # which bounds the memory that many small slices take
_LEAST, _GREATEST = -(2**63), 2**63 - 1


def qcut(
    a: Any,
    bins: Any,
    *,
    axis: Axis = None,
    by: Any = None,
    weights: Any = None,
    weighting: Weighting | None = None,
    method: Method = "linear",
    nan_policy: NanPolicy | None = None,
) -> Array:
    """Each value's bin, from 0. `bins` is a count of equal shares, or the quantiles at the edges.

    A value on an edge is in the lower bin, and equal edges leave a bin empty. A gap, a NaN and a value
    outside the edges get -1. With `axis` or `by`, each slice or group has its own edges.

    >>> qcut([5, 1, None, 9, 3], 2)
    array([ 1,  0, -1,  1,  0])
    """
    options = read_options(method, nan_policy, weighting=weighting)
    return transform(Bins(bins), options, a, axis, by, weights).values


class Bins(Transform):
    """No edge is rounded. Each becomes the last ordinal at or under it."""

    omits_nan = True

    def __init__(self, bins: Any, left_closed: bool = False) -> None:
        """With `left_closed`, a value on an inner edge is in the upper bin. The ends must be 0 and 1."""
        edges, self._left_closed = _read_edges(bins), left_closed
        # An outer edge at 0 or 1 takes in every value, even where a definition extends past the ends.
        self._is_bounded = [0 < q < 1 or 0 < index < len(edges) - 1 for index, q in enumerate(edges)]
        bounded = [q for q, own in zip(edges, self._is_bounded, strict=True) if own]
        # With no edge to find, the median still counts the values and the NaNs.
        self._quantiles = Quantiles(bounded) if bounded else MEDIAN

    def box(self, values: Column) -> Box:
        return PLAIN

    def solve(self, options: Options, partition: Partition) -> Results:
        count = len(partition.slices) if partition.codes is None else partition.span
        at_once = max(_EDGES_AT_ONCE // len(self._is_bounded), 1)
        if count <= at_once or not len(partition.slices):
            bins = self._bins(options, partition)
        else:
            batches = [self._bins(options, batch) for batch in partition.slices.batches(at_once)]
            bins = partition.in_rows(np.concatenate(batches), -1)
        return Results(bins, bins < 0 if bins.min(initial=0) < 0 else None, has_nan=False)

    def _bins(self, options: Options, partition: Partition) -> Array:
        column, source, weights = partition.column, Memory(partition), partition.weights
        # A value of no weight is no neighbour, and so may lie between two, on either side of their edge.
        if source.has_neighbours(options.definition) and (not weights or weights.array.all()):
            census, last, on_edge = self._between_neighbours(options, source)
        else:
            census, last, on_edge = self._from_exact_edges(options, source)

        edges = np.empty((len(last), len(self._is_bounded)), np.int64)
        edges[:, 0], edges[:, -1] = _LEAST, _GREATEST
        passed = np.zeros(len(last), np.int64)  # the edges that no ordinal lies under
        if any(self._is_bounded):
            if self._left_closed:
                passed = (on_edge & (last == _LEAST)).sum(axis=1)
                last = last - (on_edge & (last > _LEAST))
            edges[:, self._is_bounded] = last
            if self._is_bounded[0]:
                edges[:, 0] += ~on_edge[:, 0]
            edges[:, 1:-1].sort(axis=1)
        unusable = ~usable_slices(options, census)
        edges[unusable, 0], edges[unusable, -1] = _GREATEST, _LEAST

        bins = np.empty(column.values.shape, np.int64)
        _kernel.find_bins(
            column.values.reshape(-1), partition.row_codes(), partition.first, edges, bins.reshape(-1)
        )
        if passed.any():
            bins = np.where(bins == 0, passed[partition.row_slices()], bins)
        if column.absent is not None:
            bins[column.absent] = -1
        return bins

    def _between_neighbours(self, options: Options, source: Memory) -> tuple[Census, Array, Array]:
        """For each edge, an ordinal that parts the values up to it from the rest; and if it is the edge."""
        found = source.neighbours(options, self._quantiles)
        _, numerators, denominators, defined = found.places()
        undefined_cells(options, found.census, self._quantiles, defined)
        lower, upper, dtype = found.lower, found.upper, source.column.values.dtype
        past = numerators - np.array(denominators, numerators.dtype if max(denominators) < 2**63 else object)
        on_lower, on_upper = (numerators == 0) | (lower == upper), past == 0
        if dtype.kind == "f":
            infinity = to_ordinals(np.array([np.inf], dtype))[0]
            on_lower |= lower == -infinity
            on_upper |= (upper == infinity) & (numerators > 0)
        before = (numerators < 0) & ~on_lower & (lower > _LEAST)
        last = np.where((on_upper | (past > 0)) & ~on_lower, upper, lower - before)
        return found.census, last, on_lower | on_upper

    def _from_exact_edges(self, options: Options, source: Memory) -> tuple[Census, Array, Array]:
        census, edges, _ = unrounded(options, source, self._quantiles)

        def ordinals(ties: bool) -> Array:
            found = [
                _LEAST
                if edge is None or edge != edge
                else max(last_ordinal(source.column, edge, ties), _LEAST)
                for edge in edges.flat
            ]
            return np.array(found, np.int64).reshape(edges.shape)

        last = ordinals(ties=True)
        return census, last, last != ordinals(ties=False)


def _read_edges(bins: Any) -> tuple[Fraction, ...]:
    if isinstance(bins, numbers.Integral) and not isinstance(bins, bool):
        if not 1 <= int(bins) <= MOST_BINS:
            raise ValueError(
                f"bins={brief(bins)} is not a count from 1 to {MOST_BINS:,}; quartiles are bins=4"
            )
        return tuple(Fraction(edge, int(bins)) for edge in range(int(bins) + 1))
    edges = () if isinstance(bins, numbers.Number | str) else read_quantiles(bins, 1)
    if len(edges) < 2 or sorted(edges) != list(edges):
        raise ValueError(f"bins={brief(bins)} is not a count, or rising quantiles such as [0, 0.5, 0.9, 1]")
    return edges
