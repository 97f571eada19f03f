"""Lining up the partitions of several collections, reading one, and folding a pass over them all."""

import operator
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import dask
import numpy as np

from exactile.columns.column import Box, Column
from exactile.columns.frames import is_dask, library_of
from exactile.columns.labels import paired_with
from exactile.columns.ordinals import Array, DType
from exactile.columns.units import split_unit
from exactile.columns.values import read_values
from exactile.percentiles.sources.dask import internals

# The most values that a pass brings together, in a worker or in the client: 134 MB of float64.
# That is enough for three passes over 10**12 values.
MOST_GATHERED = 1 << 24
_FAN_IN = 16


def unwrapped(collection: Any) -> Any:
    """Dask's own collection, from inside an xarray object or a quantity."""
    held = collection.data if library_of(collection) == "xarray" else collection
    return (split_unit(held) or [held])[0]


def unit_box(values: Any) -> Box | None:
    """The box of a quantity that holds a Dask array."""
    quantity = split_unit(values.data if library_of(values) == "xarray" else values)
    return quantity and quantity[1]


def laid_out_like(values: Any, other: Any, name: str) -> Any:
    return unwrapped(paired_with(values, other, name) if library_of(values) == "xarray" else other)


def is_array(collection: Any) -> bool:
    return hasattr(collection, "numblocks")


def aligned(values: Any, companions: Sequence[Any]) -> list[tuple[Any, ...]]:
    """For each partition of `values`, its task and those of the same rows of each companion."""
    others = [laid_out_like(values, other, "keys or weights") for other in companions]
    values = unwrapped(values)
    collections = [values, *(_chunked_like(values, other) for other in others)]
    if companions and not any(map(is_array, collections)):
        return _from_one_graph(collections)
    if companions:
        _check_shuffles(collections)
    if companions and all(map(is_array, collections)):
        # Optimized together, they share what they have in common.
        columns = [
            list(array.to_delayed(optimize_graph=False).ravel()) for array in dask.optimize(*collections)
        ]
    else:
        columns = list(map(_tasks, collections))
    _check_counts([len(tasks) for tasks in columns])
    return list(zip(*columns, strict=True))


def read_partition(values: Any, weights: Any, dtype: DType | None) -> tuple[Column, Array | None]:
    """A partition as a flat column, in the type `dtype` if one is given, and its weights."""
    column = read_values(values)
    if column.codebook and not column.codebook.fixed_by_type:
        raise TypeError("a Dask collection of Python objects can't be sieved; give it a numeric or time type")
    absent = None if column.absent is None else column.absent.reshape(-1)
    flat = column.values.reshape(-1) if dtype is None else column.values.reshape(-1).astype(dtype, copy=False)
    column = replace(column, values=flat, absent=absent, labels=None, objects=None)
    if weights is None:
        return column, None
    amounts = read_values(paired_with(values, weights, "weights"))
    if amounts.codebook or (amounts.absent is not None and amounts.absent.any()):
        raise ValueError(
            "a weight is missing or is a Python object; give the weights a numeric type and no gaps"
        )
    if amounts.values.size != len(flat):
        raise ValueError(
            f"a partition has {len(flat)} values and {amounts.values.size} weights; give one each"
        )
    return column, amounts.values.reshape(-1)


def empty_column(values: Any) -> Column:
    """A column of the kind that the partitions of `values` have."""
    column = read_partition(internals.meta(unwrapped(values)), None, None)[0]
    omits_nan = column.nan_means_missing or library_of(values) == "xarray"
    return replace(column, box=unit_box(values) or column.box, nan_means_missing=omits_nan)


def task(function: Callable[..., Any], *arguments: Any) -> Any:
    # Inside a partial, our own objects are hidden from Dask's search for tasks among arguments.
    return dask.delayed(partial(function), name="exactile", traverse=False)(*arguments)


def merged(tasks: list[Any], merge: Callable[[Sequence[Any]], Any]) -> Any:
    """A task that merges the results of `tasks` in a tree, so that the client receives only the root."""
    while len(tasks) > 1:
        tasks = [task(merge, tasks[at : at + _FAN_IN]) for at in range(0, len(tasks), _FAN_IN)]
    return tasks[0]


def _from_one_graph(columns: list[Any]) -> list[tuple[Any, ...]]:
    """Columns of a frame, optimized together.

    By itself each would get its own copy of a merge or a shuffle, which orders its rows anew, and
    its own way of joining small Parquet files into partitions.
    """
    import dask.dataframe as dd

    _check_counts([column.npartitions for column in columns])
    rows = dd.map_partitions(
        _together,
        *columns,
        meta=internals.meta(columns[0]),
        align_dataframes=False,
        enforce_metadata=False,
        transform_divisions=False,
    )
    pickers = [operator.itemgetter(index) for index in range(len(columns))]
    return [tuple(task(pick, part) for pick in pickers) for part in rows.to_delayed()]


def _together(*partitions: Any) -> tuple[Any, ...]:
    return partitions


def _check_counts(counts: list[int]) -> None:
    if len(set(counts)) > 1:
        listed = ", ".join(map(str, counts))
        raise ValueError(f"the values, keys and weights have {listed} partitions; take them from one frame")


def _check_shuffles(collections: list[Any]) -> None:
    """A shuffle gives its rows in no fixed order, and a sort does the same with its ties."""
    if len(set(map(internals.shuffles_in, collections))) > 1:
        raise ValueError(
            "these arrays each come from their own shuffle or sort of a frame, so their rows may not line "
            "up; pass the frame's columns, as in percentile(frame['x'], 50, by=frame['key'])"
        )


def _tasks(collection: Any) -> list[Any]:
    tasks = collection.to_delayed()
    return list(tasks.ravel()) if isinstance(tasks, np.ndarray) else list(tasks)


def _chunked_like(values: Any, other: Any) -> Any:
    if not is_array(values) or np.isnan(values.size):
        if not is_dask(other):
            raise TypeError(
                "the partitions' sizes are unknown, so the keys and weights must be Dask's as well"
            )
        return other
    if is_dask(other) and (not is_array(other) or np.isnan(other.size)):
        return other

    import dask.array as da

    other = other if hasattr(other, "shape") and hasattr(other, "dtype") else np.array(other)
    if other.shape != values.shape:
        raise ValueError(f"keys or weights of shape {other.shape} don't match values of shape {values.shape}")
    return other.rechunk(values.chunks) if is_dask(other) else da.from_array(other, values.chunks, name=False)
