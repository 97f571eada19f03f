"""The groups that pandas would make, under the labels that it would give them."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from exactile.columns.column import Column
from exactile.columns.keys import code_columns
from exactile.columns.ordinals import Array
from exactile.columns.weights import Weights
from exactile.pandas import columns, internals
from exactile.percentiles.partition import Partition, first_rows


@dataclass(frozen=True)
class Groups:
    """The slice of a row is its code less `first`. The last of the `span` slices is empty."""

    data: Any  # the columns that are not keys, in the order of the codes
    codes: Array
    first: int
    span: int
    index: Any
    slices: Array  # for each label of `index`
    as_index: bool = True
    may_be_sorted: bool = False  # whether the rows of `data` may have left the order that they came in
    sources: Array | None = None  # if so, where each came from, where that is known

    def partition(self, column: Column, weights: Weights | None = None) -> Partition:
        return Partition(column, weights, codes=self.codes, first=self.first, span=self.span)

    @cached_property
    def row_places(self) -> Array:
        """For each row, the place of its group in `index`, or -1 if pandas drops that group."""
        places = np.full(self.span, -1, np.int32)
        places[self.slices] = np.arange(len(self.slices))
        return places.take(self.partition(Column(self.codes)).row_slices())

    @cached_property
    def dropped_rows(self) -> Array | None:
        """Which rows have no label, if there are any."""
        has_rows = first_rows(self.codes, self.first, self.span) >= 0
        has_rows[self.slices] = False
        return self.row_places < 0 if has_rows.any() else None


def of_groupby(grouping: Any) -> Groups:
    """The kernel codes plain columns of keys, in a fraction of the time that pandas takes to number them."""
    parts = internals.keys_of(grouping)
    if _may_be_sorted(grouping) or not all(_is_plain_key(key) for _, key in parts):
        return _numbered_by_pandas(grouping)
    keys = [pd.Series(key, dtype=key.dtype, name=name, copy=False) for name, key in parts]
    groups = _coded(internals.values_of(grouping), keys, internals.options_of(grouping))
    return replace(groups, as_index=grouping.as_index) if groups else _numbered_by_pandas(grouping)


def _is_plain_key(key: Any) -> bool:
    """Categories have their codes already, and an index has labels of its own kind."""
    is_array = isinstance(key, np.ndarray | pd.api.extensions.ExtensionArray)
    return is_array and not isinstance(key.dtype, pd.CategoricalDtype)


def _may_be_sorted(grouping: Any) -> bool:
    return isinstance(grouping.keys, pd.Grouper) or internals.is_by_time(grouping)


def _numbered_by_pandas(grouping: Any) -> Groups:
    """pandas numbers its groups in the order of their labels, but may skip those that have no rows."""
    numbers, sizes = grouping.ngroup().to_numpy(), internals.sizes_of(grouping)
    unlabelled = len(sizes)
    codes = numbers if numbers.dtype.kind == "i" else np.nan_to_num(numbers, nan=unlabelled).astype(np.int64)
    slices = np.arange(unlabelled)
    if not sizes.all():
        slices[:] = unlabelled + 1
        slices[sizes.to_numpy() > 0] = np.flatnonzero(first_rows(codes, 0, unlabelled + 1)[:-1] >= 0)
    data, may_be_sorted = internals.values_of(grouping), _may_be_sorted(grouping)
    return Groups(data, codes, 0, unlabelled + 2, sizes.index, slices, grouping.as_index, may_be_sorted)


def of_resampler(resampler: Any) -> Groups:
    if internals.is_grouped(resampler):
        raise TypeError(
            "groupby(...).resample(...) has no .ex; write groupby([key, pd.Grouper(freq=...)]).ex instead"
        )
    groups = _numbered_by_pandas(internals.resampler_grouping(resampler))
    return replace(groups, index=internals.resampled_index(resampler, groups.index))


def _of_grouper(data: Any, grouper: Any, options: dict[str, Any]) -> Groups:
    """The rows' positions are grouped too, to learn how pandas sorts them."""
    positions = pd.DataFrame({object(): np.arange(len(data))}, data.index)  # a name that no key has
    if grouper.key is not None:
        positions[grouper.key] = columns.find(data, grouper.key, "by").array
    sources = positions.groupby(grouper).obj.iloc[:, 0].to_numpy()
    return replace(_numbered_by_pandas(data.groupby(grouper, **options)), sources=sources)


def of_keys(data: Any, by: Any, options: dict[str, Any]) -> Groups:
    """The groups of `data.groupby(by, **options)`."""
    by = list(by) if type(by) is tuple and not columns.has_name(data, by) else by
    parts = by if isinstance(by, list) and by and not _is_one_key(data, by) else [by]
    for part in parts:
        if (name := part.key if isinstance(part, pd.Grouper) else part) is not None and columns.is_name(name):
            columns.find(data, name, "by")
    if isinstance(by, pd.Grouper):
        return _of_grouper(data, by, options)
    are_columns = all(
        isinstance(part, pd.Series | pd.Index | np.ndarray) or columns.is_name(part) for part in parts
    )
    if by is None or not are_columns or options.keys() - {"sort", "dropna", "observed"}:
        return of_groupby(data.groupby(by, **options))
    keys = [columns.find(data, part, "by") for part in parts]
    own = [key.name for key, part in zip(keys, parts, strict=True) if _is_own_column(data, key, part)]
    groups = _coded(columns.selected(data, own, False), keys, options)
    return groups or _numbered_by_pandas(data.groupby(by, **options))


def _coded(data: Any, keys: list[Any], options: dict[str, Any]) -> Groups | None:
    """The kernel codes the keys, if it can. pandas then labels and orders one row of each group."""
    if not len(data):
        return None
    try:
        coded = code_columns(keys)
    except TypeError:  # keys of mixed types, which pandas has its own order for
        return None
    rows = first_rows(coded.codes, coded.first, coded.span)
    occurring = np.flatnonzero(rows >= 0)
    if not options.get("sort", True):
        occurring = occurring[rows[occurring].argsort()]
    examples = [key.iloc[rows[occurring]].reset_index(drop=True) for key in keys]
    labelled = pd.Series(occurring).groupby(examples, **options).first()
    slices = labelled.fillna(coded.span).to_numpy(np.int64)
    return Groups(data, coded.codes, coded.first, coded.span + 1, labelled.index, slices)


def _is_one_key(data: Any, by: list[Any]) -> bool:
    """As in pandas, a list of the rows' length that names no columns is itself the keys."""
    are_names = (columns.has_name(data, one) for one in by)
    return len(by) == len(data) and all(map(columns.is_name, by)) and not all(are_names)


def _is_own_column(data: Any, key: Any, given: Any) -> bool:
    if data.ndim == 1 or key.name is None or key.name not in data.columns:
        return False
    return columns.is_name(given) or bool(data[key.name].equals(key))
