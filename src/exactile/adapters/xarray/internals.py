"""Every use of xarray's private API.

Nothing here asks whether an attribute exists, so a change in xarray is an error and not another answer.
"""

import importlib.util
from collections.abc import Hashable
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import xarray as xr
from xarray.computation.rolling import Coarsen, Rolling
from xarray.computation.weighted import Weighted
from xarray.core.groupby import GroupBy
from xarray.core.utils import contains_only_chunked_or_numpy

from exactile.columns.frames import is_dask

__all__ = ["Coarsen", "GroupBy", "Rolling", "Weighted"]

Named = dict[Hashable, Any]

_RESAMPLED = "__resample_dim__"
_HAS_NUMBAGG, _HAS_FLOX = (importlib.util.find_spec(name) is not None for name in ("numbagg", "flox"))


def variables_of(data: Any) -> tuple[Named, Named]:
    """The Variables that hold the values, and those of the coordinates. A DataArray has one of the first."""
    if isinstance(data, xr.DataArray):
        return {data._name: data._variable}, dict(data._coords)
    variables = {name: own for name, own in data._variables.items() if name not in data._coord_names}
    return variables, {name: own for name, own in data._variables.items() if name in data._coord_names}


class Labelling(NamedTuple):
    """Coordinates for a result, with the indexes of those that have one."""

    coords: Named
    indexes: Named

    @staticmethod
    def along(name: Hashable, labels: Any, attrs: Any = None, dtype: Any = None) -> "Labelling":
        named = labels.rename(name) if isinstance(labels, pd.Index) else pd.Index(labels, name=name)
        index = xr.indexes.PandasIndex(named, name, dtype)
        coords = index.create_variables()
        coords[name].attrs = attrs or {}
        return Labelling(coords, {name: index})


def rebuild(data: Any, variables: Named, kept: Named, added: list[Labelling], keep_attrs: bool) -> Any:
    """An object like `data`, with the coordinates of it that are `kept`. xarray's checks would take longer
    than a small statistic does."""
    coords, indexes = dict(kept), {name: index for name, index in data._indexes.items() if name in kept}
    if lost := [index for name, index in data._indexes.items() if name not in kept]:
        indexes = {name: index for name, index in indexes.items() if all(index is not own for own in lost)}
    for labelling in added:
        coords |= labelling.coords
        indexes |= labelling.indexes
    if isinstance(data, xr.DataArray):
        return data._construct_direct(variables[data._name], coords, data._name, indexes)
    attrs = dict(data.attrs) if keep_attrs else None
    return data._replace_with_new_dims(variables | coords, set(coords), attrs, indexes)


def uses_flox(data: Any) -> bool:
    return bool(_HAS_FLOX and xr.get_options()["use_flox"] and contains_only_chunked_or_numpy(data))


def widens_medians(values: Any) -> bool:
    """Whether xarray would give these to numbagg to skip their NaNs, which answers in float64."""
    return _HAS_NUMBAGG and isinstance(values, np.ndarray) and bool(xr.get_options()["use_numbagg"])


def dask_widens_medians(values: Any) -> bool:
    """Dask too turns to numbagg, whatever xarray's options say."""
    return _HAS_NUMBAGG and is_dask(values)


class RowGroups(NamedTuple):
    codes: Any  # a Variable of each entry's group, or -1. It has a dimension of its own if groups overlap
    sizes: dict[Hashable, int]  # of each key. The groups are their product
    labels: list[Labelling]
    changes_nothing: bool  # whether each step of a dimension is a group, under that dimension's name


def grouped_data(grouping: Any) -> Any:
    return grouping._original_obj


def grouped_dimension(grouping: Any) -> Hashable:
    """The dimension along which each group's own entries lie."""
    return grouping._group_dim  # type: ignore[no-any-return]


def groups_of(grouping: Any, as_flox: bool = False) -> RowGroups:
    if grouping._by_chunked:
        raise ValueError("the keys of the groups are lazy; call .compute() on them first")
    encoded, sizes, labels = grouping.encoded, {}, []
    for grouper in grouping.groupers:
        name = getattr(grouping, "_dim", grouper.group.name) if grouper.name == _RESAMPLED else grouper.name
        sizes[name] = len(grouper.full_index)
        own = grouper.encoded.coords
        is_retyped = as_flox and grouper.full_index.inferred_type == "string"
        if grouper.name != _RESAMPLED and grouper.unique_coord.size == sizes[name] and not is_retyped:
            labels.append(Labelling(dict(own.variables), dict(own.xindexes)))
        else:
            labels.append(Labelling.along(name, grouper.full_index, grouper.unique_coord.attrs))
    codes = encoded.codes.variable
    is_one_each = {grouper.name: len(grouper.full_index) for grouper in grouping.groupers} == codes.sizes
    return RowGroups(
        codes, sizes, labels, is_one_each and np.array_equal(codes.values, np.arange(codes.size))
    )


def fewest_values(windows: Any) -> Named:
    """Each variable's `min_periods`, whose default depends on the dimensions that it has."""
    if isinstance(windows.obj, xr.DataArray):
        return {windows.obj.name: windows.min_periods}
    return {name: own.min_periods for name, own in windows.rollings.items()}
