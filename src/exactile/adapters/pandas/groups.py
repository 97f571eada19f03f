"""The groups that pandas would make, under the labels that it would give them."""

import contextlib
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from exactile.adapters.pandas import columns, internals
from exactile.columns.column import Column
from exactile.columns.keys import Coded, code_column, code_columns
from exactile.columns.ordinals import Array
from exactile.columns.weights import Weights
from exactile.percentiles.partition import Grouping, Partition, first_rows

GROUPBY_OPTIONS = ("level", "as_index", "sort", "observed", "dropna")


class RowGroups(NamedTuple):
    """The slice of a row is its code less `first`, or without codes its place among the `offsets`."""

    index: Any
    slices: Array  # for each label of `index`. The rows of other slices have no label
    span: int
    codes: Array | None = None
    first: int = 0
    offsets: Array | None = None
    drops_rows: bool = True  # False where every row is known to have a label

    def partition(self, column: Column, weights: Weights | None = None) -> Partition:
        """Of a block, as one long column in which each of its rows has `span` slices."""
        (count, rows), codes, first, offsets = column.values.shape, self.codes, self.first, self.offsets
        if count > 1 and offsets is not None:
            offsets = np.append(offsets[:-1] + rows * np.arange(count)[:, np.newaxis], rows * count)
        elif count > 1:
            starts = np.arange(
                0, count * self.span, self.span, dtype=np.min_scalar_type(-count * self.span - 1)
            )
            codes, first = (self.row_slices().astype(starts.dtype) + starts[:, np.newaxis]).ravel(), 0
        column = columns.flat(column)
        weights = weights and weights.like(np.tile(weights.array, count))
        return Partition(column, weights, offsets=offsets, codes=codes, first=first, span=count * self.span)

    def row_slices(self) -> Array:
        if self.offsets is not None:
            return np.arange(self.span).repeat(np.diff(self.offsets))
        assert self.codes is not None
        if self.codes.dtype.kind == "i" and not self.first:
            return self.codes
        return Partition(Column(self.codes), codes=self.codes, first=self.first).row_slices()

    def row_places(self) -> Array:
        """For each row, the place of its group in `index`, or -1 if pandas drops that group."""
        places = np.full(self.span, -1, np.int32)
        places[self.slices] = np.arange(len(self.slices))
        return places.take(self.row_slices())

    def dropped_rows(self) -> Array | None:
        """Which rows have no label, if there are any."""
        dropped = self.row_places() < 0 if self.drops_rows else None
        return dropped if dropped is not None and dropped.any() else None


def grouped(data: Any, by: Any, options: dict[str, Any]) -> Any:
    """`data.groupby(by, **options)`, or `data` itself if there are no keys."""
    if unknown := options.keys() - GROUPBY_OPTIONS:
        raise TypeError(f".ex has no option {min(unknown)}=")
    if not isinstance(data, columns.TABLES):
        raise TypeError("these rows are grouped already; give every key and option to groupby")
    if by is None and options.get("level") is None:
        raise TypeError(f"{min(options)}= is an option of groupby, so pass by= or level= too")
    by = list(by) if type(by) is tuple and not columns.has_name(data, by) else by
    try:
        return data.groupby(list(by) if hasattr(type(by), "__next__") else by, **options)
    except KeyError:
        for part in by if isinstance(by, list) else [by]:
            if columns.is_name(name := part.key if isinstance(part, pd.Grouper) else part):
                columns.named(data, name, "by")
        raise


def of_grouping(grouping: Any) -> tuple[Any, RowGroups]:
    """The values and the groups of the result of `groupby` or `resample`."""
    if (outer := internals.outer_grouping(grouping)) is not None:
        return _of_grouped_resampler(grouping, outer)
    groups = of_grouper(internals.grouper_of(grouping))
    if isinstance(groups.index, pd.MultiIndex) and (labels := internals.every_label(grouping)) is not None:
        slices = np.append(groups.slices, groups.span)[groups.index.get_indexer(labels)]
        groups = groups._replace(index=labels, slices=slices, span=groups.span + 1)
    return internals.selected_values(grouping), groups


def of_grouper(grouper: Any) -> RowGroups:
    if bins := internals.time_bins(grouper):
        ends, labels, _ = bins
        skipped = int(len(labels) > 0 and labels[0] is pd.NaT)
        offsets, slices = np.concatenate([[0], ends]), np.arange(skipped, len(ends))
        return RowGroups(
            labels[skipped:] if skipped else labels, slices, len(ends), None, 0, offsets, bool(skipped)
        )
    keys, sort, dropna = internals.keys_of(grouper)
    if all(map(_is_plain_key, keys)):
        with contextlib.suppress(TypeError):  # keys of mixed types, which pandas has its own order for
            return _coded(keys, grouper.names, sort, dropna)
    numbers, labels = internals.numbered(grouper)
    return RowGroups(labels.view(), np.arange(1, len(labels) + 1), len(labels) + 1, numbers, -1)


def _is_plain_key(key: Any) -> bool:
    """An index has labels of its own kind."""
    return isinstance(key, (np.ndarray, pd.api.extensions.ExtensionArray)) and len(key) > 0


def _coded(keys: list[Any], names: list[Any], sort: bool, dropna: bool) -> RowGroups:
    """The kernel codes the keys, in a fraction of pandas' time. A group's first row labels it."""
    if len(keys) == 1:
        groups, rows = _occurring(
            code_column(keys[0].codes if type(keys[0]) is pd.Categorical else keys[0]), sort
        )
        labels, slices = keys[0].take(rows), groups.slices
        if drops_rows := bool(pd.isna(labels).any()):
            places, labels = pd.factorize(labels, sort=sort, use_na_sentinel=dropna)
            slices = slices[places >= 0]
        return groups._replace(
            index=internals.index_of(labels, names[0]), slices=slices, drops_rows=drops_rows
        )
    levels = [_coded([key], [name], sort, dropna) for key, name in zip(keys, names, strict=True)]
    groups, rows = _occurring(code_columns([level.codes for level in levels]), sort)
    codes = [level._replace(codes=level.codes[rows]).row_places() for level in levels]  # type: ignore[index]
    drops_rows = any(level.drops_rows for level in levels)
    kept = np.min(codes, axis=0) >= 0 if drops_rows else slice(None)
    index = pd.MultiIndex(
        [level.index for level in levels], [own[kept] for own in codes], names=names, verify_integrity=False
    )
    return groups._replace(index=index, slices=groups.slices[kept], drops_rows=drops_rows)


def _occurring(coded: Coded, sort: bool) -> tuple[RowGroups, Array]:
    """The groups that have rows, with no labels yet; and the first row of each."""
    rows = first_rows(coded.codes, coded.first, coded.span)
    slices = (rows >= 0).nonzero()[0]
    span = int(slices[-1]) + 1  # a slice with no rows would take the slower way of a missing result
    if not sort:
        slices = slices[rows[slices].argsort()]
    return RowGroups(None, slices, span, coded.codes, coded.first), rows[slices]


def _of_grouped_resampler(resampler: Any, outer: Any) -> tuple[Any, RowGroups]:
    """Each group has bins from its own first time to its last, which pandas finds."""
    if not (outer.as_index and outer.group_keys):
        raise TypeError("groupby(...).resample(...).ex takes neither as_index=False nor group_keys=False")
    (data, groups), (key, times, binned) = of_grouping(outer), internals.resampling(resampler)
    together = Grouping(groups.row_places(), 0, len(groups.index))
    codes, labels, span = np.full(len(data), -1), [], 0
    for rows in np.split(together.rows(), together.offsets[1:-1]):
        own = of_grouper(grouper := binned(times.take(rows)))
        _, _, sources = internals.time_bins(grouper)  # type: ignore[misc]
        places = own.row_places()
        codes[rows if sources is None else rows[sources]] = np.where(places < 0, -1, places + span)
        labels.append(own.index)
        span += len(own.index)
    counts = [len(own) for own in labels][: len(groups.index)]
    index = columns.nested(groups.index, counts, labels[0].append(labels[1:]))
    return columns.without(data, key), RowGroups(index, np.arange(1, span + 1), span + 1, codes, -1)


def beside(source: Any, given: Any, option: str) -> Any:
    """The Series that `given` names or is, in the order of the rows of a table or a grouping."""
    is_table = isinstance(source, columns.TABLES)
    source = source if is_table else internals.outer_grouping(source) or source
    data = source if is_table else internals.grouped_table(source)
    if columns.names_column(data, given):
        return columns.named(data, given, option)
    # pandas sorts the rows to group them by time, or by a sorting Grouper.
    bins = None if is_table else internals.time_bins(internals.grouper_of(source))
    if bins and bins[2] is not None:
        return columns.matched(data.index.take(bins[2].argsort()), given, option).take(bins[2])
    if not (is_table or bins or isinstance(given, pd.Series)) and isinstance(source.keys, pd.Grouper):
        raise TypeError(
            f"a Grouper may sort the rows, so {option} can't go by position; give a name or a Series"
        )
    return columns.matched(data.index, given, option)
