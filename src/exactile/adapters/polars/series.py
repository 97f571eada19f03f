"""From a Polars Series to the pipeline's columns and groups, and from its results back."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from exactile.adapters.nan_last import ranked_with_nan_last
from exactile.adapters.questions import Labels, with_float_results
from exactile.columns.column import Column
from exactile.columns.from_arrow import read_polars
from exactile.columns.keys import code_columns
from exactile.columns.objects import FLOAT64
from exactile.columns.ordinals import Array
from exactile.columns.values import read_values
from exactile.columns.weights import Weights
from exactile.percentiles.partition import Partition
from exactile.percentiles.results import Results

# A quantile may fall within a day, so Polars too takes dates as timestamps.
_WIDER = {pl.Date: pl.Datetime("us"), pl.Boolean: pl.UInt8, pl.Null: pl.Float64}
_NUMBERS = {
    getattr(pl, f"{name}{8 * size}"): f"{name[0].lower()}{size}"
    for name, sizes in {"Int": (1, 2, 4, 8), "UInt": (1, 2, 4, 8), "Float": (2, 4, 8)}.items()
    for size in sizes
}
_WIDE = (pl.Decimal, pl.Int128, pl.UInt128)


class Rows(NamedTuple):
    """Which rows belong together, as in a `Partition`. By default all do."""

    offsets: Array | None = None
    codes: Array | None = None
    first: int = 0
    span: int = 0

    @staticmethod
    def by_keys(keys: Sequence[Any], outer: Array | None = None) -> "Rows":
        """Within `agg` or `over`, Polars' own groups, between the offsets `outer`, are one more key."""
        columns = [_as_key(key) for key in keys]
        coded = code_columns(columns if outer is None else [group_numbers(outer), *columns])
        # Text has a last group for nulls. Were it kept empty, finding each group's first row would read all.
        is_spare = (
            outer is None and len(keys) == 1 and keys[0].dtype == pl.String and not keys[0].null_count()
        )
        return Rows(None, coded.codes, coded.first, coded.span - is_spare)

    def partition(self, column: Column, weights: Weights | None = None) -> Partition:
        return Partition(column, weights, (0,), *self)


WHOLE = Rows()


def group_numbers(offsets: Array) -> Array:
    return np.arange(len(offsets) - 1).repeat(np.diff(offsets))


def _as_key(key: Any) -> Any:
    """Where equality has finer points, as between NaN and null or in a struct, Polars numbers the keys."""
    if isinstance(key.dtype, pl.Categorical | pl.Enum) or key.dtype.is_temporal():
        key = key.to_physical()
    if isinstance(key.dtype, pl.String):
        return key
    if not has_machine_type(key.dtype) or (key.dtype.is_float() and key.null_count()):
        return key.rank("dense").fill_null(0).to_numpy()
    return key if key.null_count() else key.to_numpy()


def is_measurable(dtype: Any) -> bool:
    return bool(dtype.is_numeric() or dtype.is_temporal() or isinstance(dtype, pl.Boolean))


def has_machine_type(dtype: Any) -> bool:
    return type(dtype) in _NUMBERS or (is_measurable(dtype) and not isinstance(dtype, _WIDE))


def read_series(series: Any, as_polars: bool = False) -> Column:
    """`as_polars` is for its quantiles, which take times of day, and round what they pick of wide numbers."""
    kind = type(series.dtype)
    if wider := _WIDER.get(kind) or (as_polars and kind is pl.Time and pl.Duration("ns")):
        return read_series(series.cast(wider))
    if kind in _NUMBERS:
        return _read_numbers(series, _NUMBERS[kind])
    if kind is pl.Time or not is_measurable(series.dtype):
        raise TypeError(
            f"its type, {series.dtype}, is not one of numbers, dates or durations; cast it, or leave it out"
        )
    column = with_float_results(read_polars(series) or read_values(series))
    if as_polars and column.codebook:
        return replace(column, codebook=replace(column.codebook, picked=FLOAT64))
    return column


def read_to_rank(series: Any) -> Column:
    """A column in the same order. Polars runs a whole query for `to_physical`, so numbers are spared it."""
    return ranked_with_nan_last(
        read_series(series if type(series.dtype) in _NUMBERS else series.to_physical())
    )


def _read_numbers(series: Any, dtype: str) -> Column:
    if not series.null_count():
        return Column(series.to_numpy())
    # Polars would copy the values to put NaN under each null, which takes longer than their median.
    array = series.to_arrow()
    (validity, values), start, end = array.buffers(), array.offset, array.offset + len(array)
    absent = np.unpackbits(~np.frombuffer(validity, np.uint8), count=end, bitorder="little").view(bool)
    return Column(np.frombuffer(values, dtype, end)[start:], absent[start:])


def to_series(results: Results, like: Any, several: Labels | None = None) -> Any:
    """`like` is the values' type. `several` results in each row make a list or a struct."""
    if several and several.are_fields:
        fields = [to_series(results.take(plane, -1), like) for plane in range(len(several.items))]
        return pl.DataFrame(dict(zip(several.items, fields, strict=True))).to_struct()
    values = results.values.reshape(-1)
    if values.dtype == object:
        raise TypeError("a Polars column has one type; give a default of the results' type")
    series = pl.Series(values)
    if results.missing is not None:
        series = series.scatter(np.flatnonzero(results.missing), None)
    if values.dtype.kind == "M" and like == pl.Datetime:
        series = series.cast(like)  # which takes them as UTC
    return to_lists(series, np.arange(len(results.values) + 1) * len(several.items)) if several else series


def as_type(series: Any, dtype: Any) -> Any:
    """A cast that also takes a duration for a time of day."""
    is_time = isinstance(getattr(dtype, "inner", dtype), pl.Time)
    return (series.to_physical() if is_time else series).cast(dtype)


def from_lists(lists: Any) -> tuple[Array | None, Any]:
    """The offsets of the lists, or None if there is just one; and all their items."""
    is_nested = lists.dtype.inner.is_nested()  # a reshape is quicker, but would flatten the items too
    items = lists.explode(empty_as_null=False) if is_nested else lists.reshape((-1,))
    if len(lists) == 1:
        return None, items
    if type(items.dtype) not in _NUMBERS:  # Arrow may lack their type, or copy them
        return np.append(0, lists.list.len().to_numpy().cumsum(dtype=np.int64)), items
    array = lists.to_arrow()
    offsets = np.frombuffer(array.buffers()[1], np.int64, len(array) + 1, 8 * array.offset)
    return offsets - offsets[0], items


def to_lists(items: Any, offsets: Array | None) -> Any:
    if offsets is None:
        is_flat = len(items) and not items.dtype.is_nested()  # which a reshape takes less time over
        return items.reshape((1, -1)).cast(pl.List(items.dtype)) if is_flat else items.implode()
    import pyarrow as pa

    child = items.to_arrow()
    buffers = [None, pa.py_buffer(offsets)]
    return pl.Series(
        pa.Array.from_buffers(pa.large_list(child.type), len(offsets) - 1, buffers, 0, 0, [child])
    )
