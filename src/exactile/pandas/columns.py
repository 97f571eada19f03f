"""Finding and reading pandas' columns, and giving results the type and the gaps of their column."""

from collections.abc import Iterator
from dataclasses import replace
from datetime import datetime
from typing import Any

import numpy as np
import pandas as pd

from exactile.columns.column import PLAIN, Column
from exactile.columns.values import read_values
from exactile.frames.questions import with_float_results
from exactile.notation.text import unknown_name
from exactile.percentiles.results import Results

LEAVE_OUT = "; or leave the column out, as numeric_only=True does"


def read(series: Any) -> Column:
    """With no zone, which `result_array` puts back without making an object of each time."""
    column = replace(read_values(series), box=PLAIN, labels=None, nan_means_missing=True)
    return with_float_results(column) if isinstance(getattr(series, "dtype", None), pd.ArrowDtype) else column


def is_name(given: Any) -> bool:
    is_other = callable(given) or isinstance(given, pd.Grouper | range | Iterator)
    return pd.api.types.is_hashable(given) and not is_other


def has_name(data: Any, given: Any) -> bool:
    """Whether `given` names a column of `data`, or a level of its index."""
    return is_name(given) and (given in data.index.names or (data.ndim == 2 and given in data.columns))


def find(data: Any, given: Any, option: str) -> Any:
    """The Series that `given` names or is, in the order of the rows of `data`."""
    if not is_name(given) or (type(given) is tuple and len(given) == len(data) and not has_name(data, given)):
        return _matched(data, given, option)
    names = list(data.columns) if data.ndim == 2 else []
    if names and given in data.columns:
        if data[given].ndim > 1:
            raise ValueError(f"{option}={given!r} names several columns; give them different names")
        return data[given]
    levels = [name for name in data.index.names if name is not None]
    if given in levels:
        return pd.Series(data.index.get_level_values(given), data.index)
    if not names:
        raise KeyError(
            f"{option}={given!r}: a Series has no columns; pass the column itself, as frame[{given!r}]"
        )
    raise KeyError(f"{option}: {unknown_name(given, names + levels, 'column')}")


def _matched(data: Any, given: Any, option: str) -> Any:
    if not isinstance(given, pd.Series):
        if len(given) != len(data):
            raise ValueError(
                f"there are {len(data):,} rows but {len(given):,} in {option}; give one for each row"
            )
        return pd.Series(given, data.index)
    if given.index.equals(data.index):
        return given
    if not given.index.is_unique:
        raise ValueError(
            f"{option} can't be matched by label, since its index has repeats; give it the values' index"
        )
    return given.reindex(data.index)


def selected(data: Any, others: list[Any], numeric_only: bool) -> Any:
    """The columns to describe: all but those that `others` name."""
    if data.ndim == 1:
        return data
    if names := [name for name in others if is_name(name) and name is not None and name in data.columns]:
        kept = np.ones(data.shape[1], bool)  # `drop` would warn of a MultiIndex that is not sorted
        for name in names:
            kept[data.columns.get_loc(name)] = False
        data = data.loc[:, kept]
    return data.loc[:, list(map(pd.api.types.is_numeric_dtype, data.dtypes))] if numeric_only else data


def each_series(data: Any) -> list[Any]:
    return [data] if data.ndim == 1 else [series for _, series in data.items()]


def with_zones_in_dtypes(data: Any) -> Any:
    """Zoned timestamps that are held as objects or categories get a dtype that tells their zone."""
    if data.ndim == 1:
        return _with_zone_in_dtype(data)
    data = data.copy(deep=False)
    for place, dtype in enumerate(data.dtypes):
        if dtype.kind == "O":
            data.isetitem(place, _with_zone_in_dtype(data.iloc[:, place]))
    return data


def _with_zone_in_dtype(series: Any) -> Any:
    first = next(iter(series.dropna()), None) if series.dtype.kind == "O" else None
    if not isinstance(first, pd.Timestamp) or first.tz is None:
        return series
    read_values(series)  # refuses a mixture with times that have no zone
    return pd.to_datetime(series.astype(object), utc=True).dt.tz_convert(first.tz)


def result_array(results: Results, like: Any) -> Any:
    """Flat results as an array for pandas, of the family of the dtype `like`."""
    values = results.values.reshape(-1)
    missing = None if results.missing is None else results.missing.reshape(-1)
    is_nullable = getattr(like, "na_value", None) is pd.NA and values.dtype != object
    if missing is not None and not is_nullable:
        values = results._replace(has_nan=False).with_nan().values.reshape(-1)
    zone = getattr(getattr(like, "pyarrow_dtype", like), "tz", None)
    if zone is not None and values.dtype == object:  # a default stands among the times
        values = np.fromiter((_in_zone(item, zone) for item in values), object, len(values))
    elif zone is not None and values.dtype.kind == "M":
        values = pd.DatetimeIndex(values).tz_localize("UTC").tz_convert(zone).array
    if not is_nullable:
        return values
    if isinstance(like, pd.ArrowDtype):
        import pyarrow as pa

        values = values.astype("m8[s]") if values.dtype == "m8[D]" else values  # Arrow's coarsest duration
        return pd.arrays.ArrowExtensionArray(pa.array(values, mask=missing, from_pandas=True))
    array = pd.array(values)
    if missing is not None:
        array[missing] = pd.NA
    return array


def _in_zone(item: Any, zone: Any) -> Any:
    is_time = isinstance(item, datetime | np.datetime64)
    return pd.to_datetime(item, utc=True).tz_convert(zone) if is_time else item


def assembled(data: Any, arrays: list[Any], index: Any, inner: Any = None) -> Any:
    """An array for each column of `data`, or with the index `inner` one for each of its labels in each."""
    if data.ndim == 1 and inner is None:
        return pd.Series(arrays[0], index, name=data.name, copy=False)
    frame = pd.DataFrame(dict(enumerate(arrays)), index, copy=False)
    frame.columns = (
        data.columns if inner is None else inner if data.ndim == 1 else crossed(data.columns, inner)
    )
    return frame


def crossed(outer: Any, inner: Any) -> Any:
    """Each label of `inner` under each of `outer`."""
    levels, codes = levels_of(outer)
    inner_codes, inner_level = inner.factorize()
    return pd.MultiIndex(
        [*levels, inner_level],
        [*(np.repeat(own, len(inner)) for own in codes), np.tile(inner_codes, len(outer))],
        names=[*outer.names, inner.name],
        verify_integrity=False,
    )


def levels_of(index: Any) -> tuple[list[Any], list[Any]]:
    """The levels and codes that `index` would have within a MultiIndex."""
    if isinstance(index, pd.MultiIndex):
        return list(index.levels), list(index.codes)
    if index.is_monotonic_increasing and index.is_unique:
        return [index], [np.arange(len(index))]
    codes, level = index.factorize()
    return [level], [codes]
