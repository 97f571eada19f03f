"""Polars' and Arrow's columns. Each library is imported only once one of its objects is seen.

A reader gives None where the entries must be read as Python objects.
"""

from typing import Any

import numpy as np

from exactile.columns.column import Column, is_local
from exactile.columns.decimals import wide_numbers
from exactile.columns.frames import chunked


def read_polars(series: Any, keep_rows: bool = True) -> Column | None:
    import polars as pl

    if not isinstance(series, pl.Series):
        raise TypeError(
            f"a Polars {type(series).__name__} holds no values; pass a Series, as in frame['name']"
        )
    nulls = series.null_count()
    if not keep_rows and 0 < nulls < len(series) and not series.dtype.is_nested():
        series, nulls = series.drop_nulls(), 0
    dtype = series.dtype
    if wide := wide_numbers(series):
        return wide.read()
    if dtype == pl.Array and not nulls and len(series):
        flat = read_polars(series.reshape((-1,)))
        return flat and flat.reshaped((len(series), *dtype.shape))
    absent = series.is_null().to_numpy() if nulls else None
    if dtype.is_float() or dtype in (pl.Date, pl.Duration):
        return Column(series.to_numpy(), absent)
    if dtype == pl.Datetime:
        return Column(
            series.to_numpy(), absent, zoned=dtype.time_zone is not None, is_local=is_local(dtype.time_zone)
        )
    if dtype == pl.Boolean or (dtype.is_integer() and str(dtype) != "UInt128"):
        return Column((series.fill_null(strategy="zero") if nulls else series).to_numpy(), absent)
    return None


def read_polars_frame(frame: Any) -> Column | None:
    """A frame whose columns have one machine type, without a visit to each column."""
    import polars as pl

    dtype, *others = set(frame.dtypes) or {None}
    if others or dtype is None or not (dtype.is_float() or dtype.is_integer()) or "128" in str(dtype):
        return None
    values = frame.to_numpy()
    # A null comes back as NaN, also among integers.
    if values.dtype.kind != "f" or not np.isnan(values.min(initial=0)):
        return Column(values)
    return Column(values, frame.select(pl.all().is_null()).to_numpy()) if dtype.is_float() else None


def read_arrow(array: Any, keep_rows: bool = True) -> Column | None:
    """An Array or a ChunkedArray."""
    import pyarrow as pa

    types = pa.types
    if types.is_dictionary(array.type):
        array = array.cast(array.type.value_type)
    if not keep_rows and 0 < array.null_count < len(array) and not types.is_nested(array.type):
        array = array.drop_null()
    kind = array.type
    if wide := wide_numbers(array):
        return wide.read()
    if types.is_fixed_size_list(kind) and not array.null_count:
        flat = read_arrow(chunked(array).combine_chunks().flatten())
        return flat and flat.reshaped((len(array), kind.list_size, *flat.values.shape[1:]))
    absent = np.asarray(array.is_null()) if array.null_count else None
    if types.is_integer(kind) or types.is_boolean(kind):
        filled = array if absent is None else array.fill_null(pa.scalar(0).cast(kind))
        return Column(np.asarray(filled), absent)
    if types.is_timestamp(kind):
        return Column(np.asarray(array), absent, zoned=kind.tz is not None, is_local=is_local(kind.tz))
    if types.is_floating(kind) or types.is_date(kind) or types.is_duration(kind):
        return Column(np.asarray(array), absent)
    return None
