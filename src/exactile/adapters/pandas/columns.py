"""Finding and reading pandas' columns, and giving results their labels."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from exactile.adapters.pandas import internals
from exactile.adapters.questions import naming, with_float_results
from exactile.columns.column import PLAIN, Column
from exactile.columns.ordinals import Array
from exactile.columns.values import read_values
from exactile.notation.text import unknown_name

TABLES = (pd.Series, pd.DataFrame)


class Block(NamedTuple):
    """Columns of one type. `column` has a row for each, and `places` says where they stand in the table."""

    column: Column
    array: Any
    places: Array


def for_each_block(data: Any, solve: Callable[[Block], Any]) -> list[tuple[Any, Array]]:
    """What `solve` gives, with the block's places. An error says which column it is about."""
    answers, rows = [], len(data.index)
    for array, places in internals.blocks_of(data):
        advice = "; or leave the column out, as numeric_only=True does"
        try:
            array = _with_zone_in_dtype(array) if array.dtype.kind == "O" else array
            block, advice = Block(read(array, (len(places), rows)), array, places), ""
            answers.append((solve(block), places))
        except (TypeError, ValueError):
            if data.ndim == 1:
                raise
            with naming(f"column {data.columns[places[0]]!r}", advice):
                raise
    return answers


def read(array: Any, shape: tuple[int, ...]) -> Column:
    """With no zone, which `result_arrays` puts back without making an object of each time."""
    values, mask = internals.bare(array) or (None, None)
    if values is not None and values.dtype.kind in "biufmM" and values.itemsize <= 8:
        absent = mask.reshape(shape) if mask is not None and mask.any() else None
        return Column(values.reshape(shape), absent, nan_means_missing=True)
    series = pd.Series(array.ravel(), dtype=array.dtype, copy=False)
    column = replace(read_values(series), box=PLAIN, labels=None, nan_means_missing=True).reshaped(shape)
    return with_float_results(column) if isinstance(array.dtype, pd.ArrowDtype) else column


def flat(column: Column) -> Column:
    absent = None if column.absent is None else column.absent.ravel()
    return Column(column.values.ravel(), absent, column.codebook, nan_means_missing=True)


def _with_zone_in_dtype(array: Any) -> Any:
    """Zoned timestamps that are held as objects or categories get a dtype that tells their zone."""
    first = next((item for item in array if pd.notna(item) is True), None)
    if not isinstance(first, pd.Timestamp) or first.tz is None:
        return array
    read_values(pd.Series(array, dtype=array.dtype))  # refuses a mixture with times that have no zone
    return pd.to_datetime(np.asarray(array, object), utc=True).tz_convert(first.tz).array


def is_name(given: Any) -> bool:
    is_other = callable(given) or isinstance(given, pd.Grouper | range | Iterator)
    return given is not None and pd.api.types.is_hashable(given) and not is_other


def has_name(data: Any, given: Any) -> bool:
    """Whether `given` names a column of `data`, or a level of its index."""
    return is_name(given) and (given in data.index.names or (data.ndim == 2 and given in data.columns))


def names_column(data: Any, given: Any) -> bool:
    """Whether `given` is meant as a name. A tuple may also be an entry for each row."""
    return is_name(given) and (type(given) is not tuple or len(given) != len(data) or has_name(data, given))


def named(data: Any, name: Any, option: str) -> Any:
    """The column or the level of the index that has this name."""
    names = list(data.columns) if data.ndim == 2 else []
    if names and name in data.columns:
        if data[name].ndim > 1:
            raise ValueError(f"{option}={name!r} names several columns; give them different names")
        return data[name]
    levels = [level for level in data.index.names if level is not None]
    if name in levels:
        return pd.Series(data.index.get_level_values(name), data.index)
    if not names:
        raise KeyError(
            f"{option}={name!r}: a Series has no columns; pass the column itself, as frame[{name!r}]"
        )
    raise KeyError(f"{option}: {unknown_name(name, names + levels, 'column')}")


def matched(index: Any, given: Any, option: str) -> Any:
    """A Series in the order of `index`. One that is given is matched by label, and the rest by position."""
    if not isinstance(given, pd.Series):
        given = list(given) if isinstance(given, Iterator) else given
        if len(given) != len(index):
            raise ValueError(
                f"there are {len(index):,} rows but {len(given):,} in {option}; give one for each"
            )
        return pd.Series(given, index)
    if given.index.equals(index):
        return given
    if not given.index.is_unique:
        raise ValueError(
            f"{option} can't be matched by label, since its index has repeats; give it the values' index"
        )
    return given.reindex(index)


def without(data: Any, name: Any) -> Any:
    """All but the column that `name` names, if it names one."""
    if data.ndim == 1 or not is_name(name) or name not in data.columns:
        return data
    kept = np.ones(data.shape[1], bool)  # `drop` would warn of a MultiIndex that is not sorted
    kept[data.columns.get_loc(name)] = False
    return data.take(np.flatnonzero(kept), axis=1)


def if_numeric(series: Any) -> Any:
    if not pd.api.types.is_numeric_dtype(series.dtype):
        raise TypeError(f"numeric_only=True leaves nothing of a Series of {series.dtype}")
    return series


def assembled(data: Any, answers: list[tuple[Any, Array]], index: Any, inner: Any = None) -> Any:
    """From the `result_arrays` of each block and its places. With `inner`, a column becomes one per label."""
    if data.ndim == 1 and inner is None:
        return internals.series_like(data, answers[0][0][0], index, data.name)
    blocks = []
    for arrays, places in answers:
        if inner is not None:
            places = (places[:, np.newaxis] * len(inner) + np.arange(len(inner))).ravel()
        blocks += as_blocks(arrays, places)
    labels = (
        data.columns.view() if inner is None else inner if data.ndim == 1 else crossed(data.columns, inner)
    )
    return internals.frame_like(data, blocks, index, labels)


def as_blocks(arrays: Any, places: Array) -> list[tuple[Any, Array]]:
    if isinstance(arrays, list):
        return list(zip(arrays, places.reshape(-1, 1), strict=True))
    return [(arrays, places)] if len(places) else []


def crossed(outer: Any, inner: Any, are_distinct: bool = False) -> Any:
    """Each label of `inner` under each of `outer`."""
    return nested(
        outer, len(inner), inner, np.arange(len(outer) * len(inner)) % max(len(inner), 1), are_distinct
    )


def nested(outer: Any, counts: Any, inner: Any, rows: Any = slice(None), are_distinct: bool = True) -> Any:
    """Each label of `outer` so many times, over these `rows` of `inner`. Those of groups `are_distinct`."""
    is_flat = are_distinct and not isinstance(outer, pd.MultiIndex)
    outer_levels, outer_codes = ([outer], [np.arange(len(outer))]) if is_flat else _levels_of(outer)
    levels, codes = _levels_of(inner)
    return pd.MultiIndex(
        [*outer_levels, *levels],
        [*(own.repeat(counts) for own in outer_codes), *(own[rows] for own in codes)],
        names=[*outer.names, *inner.names],
        verify_integrity=False,
    )


def _levels_of(index: Any) -> tuple[list[Any], list[Any]]:
    """The levels and codes that `index` would have within a MultiIndex."""
    if isinstance(index, pd.MultiIndex):
        return list(index.levels), list(index.codes)
    if index.is_monotonic_increasing and index.is_unique:
        return [index], [np.arange(len(index))]
    codes, level = index.factorize()
    return [level], [codes]
