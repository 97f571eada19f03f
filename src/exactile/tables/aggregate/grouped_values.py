"""One column's values, kept so that any range of groups can be read back without the rest.

Values are kept in batches, each sorted by group. A range of groups then lies in one place in each batch,
so that what is spilled is written once and read once.
"""

import copy
import itertools
import sys
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from exactile import _kernel
from exactile._records import record
from exactile.tables.aggregate.spill_file import Kept, SpillFile
from exactile.tables.scan.keys import Codes

Counts: TypeAlias = NDArray[np.int64]
Piece: TypeAlias = tuple[NDArray[Any], NDArray[Any] | None]  # values and their weights

# Past this size a group is worth a call of its own.
_LARGE_GROUP = 1 << 18
# Each group of a range has some Python integers while its sum is taken.
_GROUPS_IN_A_RANGE = 1 << 15
_MOST_PENDING = 256


class MissedError(Exception):
    """A value is wanted that a sieve did not keep."""


def grown(counts: Counts, size: int) -> Counts:
    return counts if len(counts) >= size else np.concatenate([counts, np.zeros(size - len(counts), np.int64)])


def joined(pieces: Iterable[Piece]) -> Piece:
    values, weights = zip(*pieces, strict=True)
    return np.concatenate(values), None if weights[0] is None else np.concatenate(weights)


class _SortedBatch(NamedTuple):
    values: Kept
    weights: Kept | None
    groups: Kept  # those that it has, ascending
    sizes: Kept


class _Location(NamedTuple):
    batch: _SortedBatch
    entries: tuple[int, int]  # of its groups and sizes
    rows: tuple[int, int]


@record
class GroupRange:
    """Some groups, none of them empty, and where their values are."""

    store: "GroupedValues"
    groups: NDArray[np.intp]
    locations: list[_Location]

    @property
    def counts(self) -> Counts:
        return self.store.counts[self.groups]

    def pieces(self) -> Iterator[Piece]:
        return (self.store.read(batch, *rows) for batch, _, rows in self.locations)

    def gather(self) -> Piece:
        """All the values, in the order of their groups."""
        if len(self.locations) == 1:
            return next(self.pieces())
        store, counts, first = self.store, self.counts, int(self.groups[0])
        values = np.empty(counts.sum(), store.dtype)
        weights = (
            None if self.locations[0].batch.weights is None else np.empty(len(values), store.weight_dtype)
        )
        cursors = np.zeros(self.groups[-1] + 1 - first, np.int64)
        cursors[self.groups - first] = np.cumsum(counts) - counts
        for (batch, entries, _), piece in zip(self.locations, self.pieces(), strict=True):
            own = store.spill_file.get(batch.groups, *entries) - first
            sizes = store.spill_file.get(batch.sizes, *entries)
            for array, out in zip(piece, (values, weights), strict=True):
                if array is not None and out is not None:
                    _kernel.scatter_runs(array.view(np.int64), sizes, cursors[own], out.view(np.int64))
            cursors[own] += sizes
        return values, weights


class GroupedValues:
    def __init__(self, spill_file: SpillFile):
        self.spill_file = spill_file
        self.counts: Counts = np.zeros(0, np.int64)  # of values, by group
        self.dtype: np.dtype[Any] = np.dtype(np.int64)  # what values are read back as
        self.weight_dtype: np.dtype[Any] = np.dtype(np.int64)
        self.missing_weights: NDArray[Any] = np.zeros(0)  # of the rows that have a weight and no value
        self.sieved: Any = None  # a `SievedColumn`, beside which this store has only a sample
        self.pending_bytes = 0
        self._pending: list[tuple[NDArray[Any], Codes | None, NDArray[Any] | None]] = []
        self._batches: list[_SortedBatch] = []

    def add(self, values: NDArray[Any], codes: Codes | None, weights: NDArray[Any] | None) -> None:
        if len(values):
            self._pending.append((values, codes, weights))
            self.pending_bytes += sum(own.nbytes for own in self._pending[-1] if own is not None)

    def end_batch(self, group_count: int, dtype: np.dtype[Any]) -> None:
        """Sort and keep what was added. `dtype` holds every value so far."""
        self.dtype, self.counts = dtype, grown(self.counts, group_count)
        if not self._pending:
            return
        values, codes, weights = zip(*self._pending, strict=True)
        self._pending, self.pending_bytes = [], 0
        sizes = np.zeros(group_count, np.int64)
        if codes[0] is None:
            sizes[0] = sum(map(len, values))
        else:
            for own in codes:
                _kernel.count_codes(own, sizes)
        self.counts += sizes

        def in_order(arrays: tuple[NDArray[Any], ...], dtype: np.dtype[Any]) -> Kept:
            if codes[0] is None:
                return self.spill_file.put(np.concatenate(arrays, dtype=dtype, casting="unsafe"))
            out, cursors = np.empty(sizes.sum(), dtype), np.cumsum(sizes) - sizes
            for array, own in zip(arrays, codes, strict=True):
                bits = array.astype(dtype, copy=False).view(np.int64)
                _kernel.scatter_by_code(bits, own, cursors, out.view(np.int64))
            return self.spill_file.put(out)

        if weights[0] is not None:
            self.weight_dtype = np.result_type(self.weight_dtype, *{own.dtype for own in weights})
        groups = np.flatnonzero(sizes)
        index = (
            self.spill_file.put(groups.astype(np.int32)),
            self.spill_file.put(sizes[groups].astype(np.int32)),
        )
        kept_weights = None if weights[0] is None else in_order(weights, self.weight_dtype)
        self._batches.append(_SortedBatch(in_order(values, dtype), kept_weights, *index))

    def so_far(self, group_count: int, dtype: np.dtype[Any]) -> "GroupedValues":
        """A copy with its batch ended. This one's stays open, so that looking often leaves no small ones."""
        if len(self._pending) > _MOST_PENDING:
            parts = zip(*self._pending, strict=True)
            self._pending = [tuple(None if own[0] is None else np.concatenate(own) for own in parts)]  # type: ignore[list-item]
        whole = copy.copy(self)
        whole.counts, whole._batches = self.counts.copy(), [*self._batches]
        whole.spill_file = SpillFile(sys.maxsize)
        whole.end_batch(group_count, dtype)
        whole.spill_file = self.spill_file
        return whole

    def missing(self, rows: Counts) -> NDArray[Any]:
        """How much of each group has no value: in rows, or in weight. `rows` counts all that it has."""
        weights = grown(self.missing_weights, len(rows))
        missing = np.where(weights > 0, weights, rows - self.counts)
        return missing if (missing % 1).any() else missing.astype(np.int64)

    def filled(self, rows: Counts, highest: bool) -> "GroupedValues":
        """A copy in which each missing value is the highest that its type holds, or else the lowest."""
        whole, missing = copy.copy(self), self.missing(rows)
        whole.counts, whole._batches, whole._pending = self.counts.copy(), [*self._batches], []
        limits = None if self.dtype.kind == "f" else np.iinfo(self.dtype)
        value = ((limits.min, limits.max) if limits else (-np.inf, np.inf))[highest]
        is_weighted = any(batch.weights is not None for batch in self._batches)
        ends = np.cumsum(missing > 0 if is_weighted else missing)
        for start in range(0, ends[-1], _LARGE_GROUP):
            groups = ends.searchsorted(np.arange(start, min(start + _LARGE_GROUP, ends[-1])), "right")
            weights = missing[groups] if is_weighted else None
            whole.add(np.full(len(groups), value, self.dtype), groups.astype(np.int32), weights)
            whole.end_batch(len(rows), self.dtype)
        return whole

    @staticmethod
    def side_by_side(stores: Sequence["GroupedValues"]) -> "GroupedValues":
        """One store with the groups of each of these in turn. They have one type and as many groups."""
        first, size = stores[0], len(stores[0].counts)
        whole = GroupedValues(first.spill_file)
        for index, store in enumerate(stores):
            for batch in store._batches:
                codes = np.repeat(store.spill_file.get(batch.groups), store.spill_file.get(batch.sizes))
                values, weights = store.read(batch, 0, len(codes))
                whole.add(values, codes + np.int32(index * size), weights)
        whole.end_batch(size * len(stores), first.dtype)
        return whole

    def pieces(self, groups: NDArray[np.intp]) -> Iterator[Piece]:
        return (piece for piece, *_ in self.pieces_of(groups))

    def pieces_of(self, groups: NDArray[np.intp]) -> Iterator[tuple[Piece, Codes, Counts]]:
        """The values of some groups, a batch at a time, with the groups that are in it and their sizes."""
        wanted = np.zeros(len(self.counts), bool)
        wanted[groups] = True
        for batch in self._batches:
            own, sizes = self.spill_file.get(batch.groups), self.spill_file.get(batch.sizes)
            if len(entries := np.flatnonzero(wanted[own])):
                span, start = slice(entries[0], entries[-1] + 1), int(sizes[: entries[0]].sum())
                values, weights = self.read(batch, start, start + int(sizes[span].sum()))
                if not wanted[own[span]].all():
                    rows = np.repeat(wanted[own[span]], sizes[span])
                    values, weights = values[rows], None if weights is None else weights[rows]
                yield (values, weights), own[entries], sizes[entries].astype(np.int64)

    def read(self, batch: _SortedBatch, start: int, stop: int) -> Piece:
        values = self.spill_file.get(batch.values, start, stop).astype(self.dtype, copy=False)
        if batch.weights is None:
            return values, None
        return values, self.spill_file.get(batch.weights, start, stop).astype(self.weight_dtype, copy=False)

    def ranges(self, most_rows: int) -> Iterator[GroupRange]:
        """Every group with values, in ranges of up to `most_rows` values or of one group."""
        ends, edges = np.cumsum(self.counts), [0]
        large = np.append(np.flatnonzero(self.counts >= _LARGE_GROUP), len(ends))
        while (first := edges[-1]) < len(ends):
            fitting = np.searchsorted(ends, ends[first] - self.counts[first] + most_rows, "right")
            stop = min(fitting, large[np.searchsorted(large, first)], first + _GROUPS_IN_A_RANGE)
            edges.append(max(int(stop), first + 1))
        return self._between(edges)

    def _between(self, edges: list[int]) -> Iterator[GroupRange]:
        """A range for the groups from each edge up to the next, if they have values."""
        cuts = []
        for batch in self._batches:
            entries = np.searchsorted(self.spill_file.get(batch.groups), edges)
            cuts.append((batch, entries, np.append(0, np.cumsum(self.spill_file.get(batch.sizes)))[entries]))
        for i, (first, stop) in enumerate(itertools.pairwise(edges)):
            locations = [
                _Location(batch, (int(entries[i]), int(entries[i + 1])), (int(rows[i]), int(rows[i + 1])))
                for batch, entries, rows in cuts
                if rows[i] < rows[i + 1]
            ]
            if locations:
                yield GroupRange(self, first + np.flatnonzero(self.counts[first:stop]), locations)
