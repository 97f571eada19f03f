"""Running a scan into a store of values for each column."""

import contextlib
import sys
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from fractions import Fraction
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from exactile import _kernel
from exactile._records import record
from exactile.tables.aggregate.group_keys import GroupKeys, in_key_order
from exactile.tables.aggregate.grouped_values import Counts, GroupedValues, grown
from exactile.tables.aggregate.spill_file import SpillFile, most_kept
from exactile.tables.convert.column_types import ColumnType
from exactile.tables.read.batches import Batch, ColumnValues, Mask, Source
from exactile.tables.request.selection import Selection
from exactile.tables.scan.batch_scanner import ScannedBatch
from exactile.tables.scan.scan import Scan

Progress: TypeAlias = Callable[[str, int, int | None], object]
Watcher: TypeAlias = Callable[[ScannedBatch, Mapping[str, ColumnValues]], object]

# Of the memory budget, half holds values, and the rest is for batches and selection.
_BYTES_A_READER = 32 << 20
# Small sorted batches reuse their memory, but each has an index of its groups.
_SMALL_BATCH_BYTES, _LARGE_BATCH_BYTES, _BATCH_BYTES_A_GROUP = 8 << 20, 32 << 20, 4096


@record
class Loaded:
    """What a scan found. One more group than it has is counted, and stays empty, for rows with no data."""

    columns: list[tuple[ColumnType, GroupedValues]]
    rows: Counts  # of each group, with or without a value, less those of weight 0
    groups: NDArray[np.intp]  # those that have rows, in the order of their keys
    keys: GroupKeys
    empty_columns: Mapping[str, Any]  # as in `Source`, of those whose type all the sources agree on
    selection: Selection  # as the first file completed it
    unless_failed: str  # as in `ScannedBatch`

    @property
    def empty_group(self) -> int:
        return len(self.rows) - 1


def counter(progress: Progress | None, stage: str, total: int | None) -> Callable[[int], None]:
    """A function that adds to the work done in one stage."""
    done = 0

    def advance(amount: int) -> None:
        nonlocal done
        done += amount
        if progress:
            progress(stage, done, total)

    return advance


def worker_count(budget: int) -> int:
    return min(_kernel.threads(), max(budget // 2 // _BYTES_A_READER, 2))


class Loader:
    def __init__(self, scan: Scan, spill_file: SpillFile, budget: int, only: Sequence[Fraction] = ()):
        """If `only` these quantiles will be asked, of values with no groups or weights, it may sieve them."""
        self._scan, self._budget, self._only = scan, budget, only
        scan.reading.spreads_batches = bool(only) and len(scan.sources) == 1
        self._stores: dict[str, GroupedValues] = defaultdict(lambda: GroupedValues(spill_file))
        self._sources: dict[str, Source] = {}
        self._rows, self._unless_failed = np.zeros(1, np.int64), ""

    @property
    def row_count(self) -> int:
        return int(self._rows.sum())

    def run(self, watch: Watcher | None) -> Loaded:
        """`watch` sees each batch as it passes."""
        scan = self._scan
        with contextlib.closing(scan.batches(worker_count(self._budget), self._digests)) as batches:
            for scanned, columns in batches:
                if watch:
                    watch(scanned, columns)
                self._add(scanned, columns)
        self._end_batches(len(scan.grouper) + 1)
        if arrow := sys.modules.get("pyarrow"):
            arrow.default_memory_pool().release_unused()  # the results are about to need the room
        loaded = self._loaded([(own, self._stores[name]) for name, own in scan.columns.found.items()])
        scan.grouper.forget_labels()
        return loaded

    def so_far(self) -> Loaded:
        """What has been read, while the scan waits between two batches."""
        size, found = len(self._scan.grouper) + 1, self._scan.columns.found
        return self._loaded(
            [
                (own, self._stores[name].so_far(size, own.dtype))
                for name, own in found.items()
                if own.has_values
            ]
        )

    def _add(self, scanned: ScannedBatch, columns: Mapping[str, ColumnValues]) -> None:
        group_count = len(self._scan.grouper)
        self._sources[scanned.source.name] = scanned.source
        self._unless_failed = self._unless_failed or scanned.unless_failed
        self._rows = _count_rows(scanned, self._rows, group_count)
        weighty = None if scanned.weights is None else scanned.weights > 0
        for name, values in columns.items():
            if scanned.source.spread_batches and name not in self._stores and not values.as_written:
                self._start_sieving(self._stores[name], scanned.source.spread_batches)
            store, array, codes, weights = self._stores[name], values.array, scanned.codes, scanned.weights
            if store.sieved:
                if digest := scanned.annotation.get(name) or store.sieved.digest(values):
                    store.sieved.add(digest)
                    store.add(digest.sample, None, None)
                continue
            masks = [mask for mask in (values.present, weighty) if mask is not None]
            if masks and not (present := np.logical_and.reduce(masks)).all():
                _weigh_missing(scanned, ~present, store, group_count)
                array = array[present]
                codes, weights = (None if own is None else own[present] for own in (codes, weights))
            store.add(array, codes, weights)
        enough = min(max(group_count * _BATCH_BYTES_A_GROUP, _SMALL_BATCH_BYTES), _LARGE_BATCH_BYTES)
        if sum(store.pending_bytes for store in self._stores.values()) >= min(self._budget // 8, enough):
            self._end_batches(group_count)

    def _digests(self, batch: Batch, scanned: ScannedBatch) -> dict[str, Any]:
        """Of the columns that are sieved, on the thread that has read the batch."""
        stores = {name: self._stores.get(name) for name in scanned.columns}
        return {
            name: own.sieved.digest(scanned.columns[name].values)
            for name, own in stores.items()
            if own and own.sieved
        }

    def _start_sieving(self, store: GroupedValues, batches: int) -> None:
        from exactile.tables.aggregate.sieving import SievedColumn  # A short run need not load it.

        store.sieved = SievedColumn(
            GroupedValues(store.spill_file), self._only, batches, most_kept(self._budget)
        )

    def _end_batches(self, group_count: int) -> None:
        for name, column in self._scan.columns.found.items():
            self._stores[name].end_batch(group_count, column.dtype)

    def _loaded(self, columns: list[tuple[ColumnType, GroupedValues]]) -> Loaded:
        scan = self._scan
        rows = grown(self._rows, len(scan.grouper) + 1)
        occurring = np.flatnonzero(rows) if scan.grouper.columns else np.arange(1)
        # A route is not among the categories that its path was.
        types = {} if scan.selection.routes else _shared_types(list(self._sources.values()))
        groups, keys = in_key_order(scan.grouper, occurring, types)
        for column, _ in columns:
            column.of_benchmarks = scan.selection.of_benchmarks
        return Loaded(columns, rows, groups, keys, types, scan.selection, self._unless_failed)


def drop_needless_qualifiers(*sides: Sequence[Loaded]) -> None:
    """Keep a key such as a benchmark's package only if, within some side, it tells namesakes apart."""
    runs = [run for side in sides for run in side]
    names = [key.name for key in runs[0].keys.columns]
    if not runs[0].selection.qualifiers or any(
        [key.name for key in run.keys.columns] != names for run in runs
    ):
        return

    def group_count(kept: Sequence[str]) -> int:
        return sum(len({texts for run in side for texts in run.keys.only(kept).texts()}) for side in sides)

    needed = group_count(names)
    for name in reversed(runs[0].selection.qualifiers):
        if group_count(fewer := [own for own in names if own != name]) == needed:
            names = fewer
    for run in runs:
        run.keys = run.keys.only(names)


def _weigh_missing(scanned: ScannedBatch, missing: Mask, store: GroupedValues, group_count: int) -> None:
    """A row that lacks its weight too counts once."""
    if scanned.weights is None or scanned.weightless is None:
        return
    rows = missing & ~scanned.weightless
    codes = np.zeros(rows.sum(), np.intp) if scanned.codes is None else scanned.codes[rows]
    weights = np.where(scanned.weights[rows] > 0, scanned.weights[rows], 1)
    store.missing_weights = grown(store.missing_weights, max(group_count, 1))
    np.add.at(store.missing_weights, codes, weights)


def _shared_types(sources: Sequence[Source]) -> dict[str, Any]:
    first, *others = (source.empty_columns for source in sources)
    return {
        name: empty
        for name, empty in first.items()
        if all(name in other and other[name].type == empty.type for other in others)
    }


def _count_rows(scanned: ScannedBatch, rows: Counts, group_count: int) -> Counts:
    weightless = scanned.weightless
    if scanned.codes is None:
        rows[0] += scanned.size - (0 if weightless is None else weightless.sum())
        return rows
    rows = grown(rows, group_count)
    _kernel.count_codes(scanned.codes if weightless is None else scanned.codes[~weightless], rows)
    return rows
