"""Every use of xarray's private API. If one breaks, the error says so."""

import functools
import importlib.util
from collections.abc import Callable, Hashable, Iterator
from typing import Any, NamedTuple, ParamSpec, TypeVar

import numpy as np
import pandas as pd
import xarray as xr

_P = ParamSpec("_P")
_R = TypeVar("_R")
Named = dict[Hashable, Any]

_RESAMPLED = "__resample_dim__"
_HOMES = {
    "GroupBy": ("core.groupby",),
    "Resample": ("core.resample",),
    "Rolling": ("computation.rolling", "core.rolling"),
    "Coarsen": ("computation.rolling", "core.rolling"),
    "Weighted": ("computation.weighted", "core.weighted"),
}


def _find_wrappers() -> Iterator[tuple[Any, str]]:
    """A class that has moved is left out, and so only it lacks `.ex`."""
    for kind, homes in _HOMES.items():
        for home in homes:
            try:
                module = importlib.import_module(f"xarray.{home}")
                yield from [(getattr(module, data + kind), kind) for data in ("DataArray", "Dataset")]
            except (ImportError, AttributeError):
                continue
            break


WRAPPERS = dict(_find_wrappers())  # the classes that groupby(), rolling() and the like give, and their kinds


def _private(function: Callable[_P, _R]) -> Callable[_P, _R]:
    @functools.wraps(function)
    def checked(*arguments: _P.args, **options: _P.kwargs) -> _R:
        try:
            return function(*arguments, **options)
        except AttributeError as error:
            raise RuntimeError(
                f"xarray {xr.__version__} has changed a part that exactile reads ({error}); upgrade exactile"
            ) from error

    return checked


@_private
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


@_private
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


_HAS_NUMBAGG = importlib.util.find_spec("numbagg") is not None


def widens_medians(values: Any) -> bool:
    """Whether xarray would give these to numbagg to skip their NaNs, which answers in float64."""
    return _HAS_NUMBAGG and isinstance(values, np.ndarray) and bool(xr.get_options()["use_numbagg"])


class RowGroups(NamedTuple):
    codes: Any  # a Variable of each entry's group, or -1. It has a dimension of its own if groups overlap
    sizes: dict[Hashable, int]  # of each key. The groups are their product
    labels: list[Labelling]
    changes_nothing: bool  # whether each step of a dimension is a group, under that dimension's name


@_private
def grouped_data(grouping: Any) -> Any:
    return grouping._original_obj


@_private
def groups_of(grouping: Any) -> RowGroups:
    if grouping._by_chunked:
        raise ValueError("the keys of the groups are lazy; call .compute() on them first")
    encoded, sizes, labels = grouping.encoded, {}, []
    for grouper in grouping.groupers:
        name = getattr(grouping, "_dim", grouper.group.name) if grouper.name == _RESAMPLED else grouper.name
        sizes[name] = len(grouper.full_index)
        own = grouper.encoded.coords
        if grouper.name != _RESAMPLED and grouper.unique_coord.size == sizes[name]:
            labels.append(Labelling(dict(own.variables), dict(own.xindexes)))
        else:
            labels.append(Labelling.along(name, grouper.full_index, grouper.unique_coord.attrs))
    codes = encoded.codes.variable
    is_one_each = {grouper.name: len(grouper.full_index) for grouper in grouping.groupers} == codes.sizes
    return RowGroups(
        codes, sizes, labels, is_one_each and np.array_equal(codes.values, np.arange(codes.size))
    )


@_private
def fewest_values(windows: Any) -> Named:
    """Each variable's `min_periods`, whose default depends on the dimensions that it has."""
    if isinstance(windows.obj, xr.DataArray):
        return {windows.obj.name: windows.min_periods}
    return {name: own.min_periods for name, own in windows.rollings.items()}
