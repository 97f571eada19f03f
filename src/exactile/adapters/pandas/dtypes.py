"""The types that pandas gives its results, and our results as arrays of those types."""

from datetime import datetime
from decimal import Decimal
from fractions import Fraction
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import pandas as pd

from exactile.adapters.pandas import internals
from exactile.adapters.pandas.columns import Block
from exactile.columns.ordinals import Array, DType
from exactile.percentiles.results import Results

Line: TypeAlias = tuple[
    str, tuple[tuple[str, Any], ...]
]  # pandas' method, and the options that bear on types
FLOAT64 = np.dtype(np.float64)
_MASKED = {"f": pd.arrays.FloatingArray, "b": pd.arrays.BooleanArray}


class Wanted(NamedTuple):
    """Results are in the family of the dtype `like`, such as masked or zoned, or are exactly of it."""

    like: Any
    is_exact: bool = False
    into: DType | None = None  # the float that they round to, unless that is the values' own


_FLOATS = Wanted(FLOAT64)
_known: dict[tuple[Any, ...], Wanted] = {}


def of_pandas(block: Block, line: Line, holder: str) -> Wanted:
    """What pandas gives for a "series", a "frame" or "groups". It is asked once, about a few rows.

    So it also refuses the types that it can't take, except that decimals and fractions keep their own.
    """
    array, column, (name, options) = block.array, block.column, line
    if array.dtype == FLOAT64 or (name == "rank" and (holder == "frame" or type(array) is np.ndarray)):
        return _FLOATS
    size, key = column.values.size, (line, holder, array.dtype)
    if size and (known := _known.get(key)):
        return known
    gaps = column.gaps_and_nans().ravel()
    count = np.count_nonzero(gaps)
    # The type of a whole column's quantile turns on whether it has gaps, and any type on having values.
    is_steady = name != "quantile" or holder == "groups" or array.dtype.kind in "mM"
    full_key = key if count < size and is_steady else (*key, count < size, count > 0)
    if known := _known.get(full_key):
        return known
    is_lone_time = column.holds_times and holder == "series"
    if isinstance(array.dtype, pd.SparseDtype) and (is_lone_time or array.fill_value is pd.NA):
        raise TypeError(f"{array.dtype} is not read; convert it with .sparse.to_dense()")
    if isinstance(array.dtype, pd.CategoricalDtype) and holder != "groups":
        raise TypeError("categories have no quantiles; convert them with astype")
    rows = np.array([gaps.argmin(), gaps.argmin(), gaps.argmax()] if size else [], np.intp)
    sample = pd.Series(array.ravel().take(rows), dtype=array.dtype)
    asked = sample.groupby(np.zeros(len(rows))) if holder == "groups" else sample
    try:
        result = getattr(asked if name == "rank" or holder == "groups" else sample.to_frame(), name)(
            **dict(options)
        )
    except TypeError:
        if array.dtype == object and size and isinstance(sample.iloc[0], Decimal | Fraction):
            return Wanted(None)
        raise
    if array.dtype.kind == "O" and name != "rank" and not isinstance(array.dtype, pd.PeriodDtype):
        return Wanted(result.dtype, True, FLOAT64 if size and isinstance(result.iloc[0], float) else None)
    machine = getattr(result.dtype, "numpy_dtype", result.dtype)
    natural = column.values.dtype if column.values.dtype.kind == "f" else FLOAT64
    is_other_float = isinstance(machine, np.dtype) and machine.kind == "f" and machine != natural
    into = machine if is_other_float and name != "rank" else None
    return _known.setdefault(full_key, Wanted(result.dtype, True, into))


def result_arrays(results: Results, wanted: Wanted) -> Any:
    """An array for each row of `results`. NumPy's stay together as one table."""
    like, is_exact, _ = wanted
    is_nullable = getattr(like, "na_value", None) is pd.NA and results.values.dtype.kind != "O"
    if results.missing is not None and not is_nullable and results.missing.any():
        results = results._replace(has_nan=False).with_nan()
    values, missing = results.values, results.missing
    if is_nullable and values.dtype.kind == "f":
        missing = np.isnan(values) if missing is None else np.isnan(values) | missing
    if is_exact and values.dtype != like:
        values = _cast(values, missing, getattr(like, "numpy_dtype", like))
    if like is None or isinstance(like, np.dtype):
        return values
    masks = np.zeros(values.shape, bool) if missing is None else missing.copy()
    arrays = [_extension_array(row, mask, like, is_nullable) for row, mask in zip(values, masks, strict=True)]
    if is_exact and not isinstance(like, pd.DatetimeTZDtype) and not (is_nullable and like.kind in "biuf"):
        return [pd.array(array).astype(like) for array in arrays]
    return arrays


def _cast(values: Array, missing: Array | None, dtype: Any) -> Array:
    """As pandas, which makes floats of integers that are not all whole."""
    if not isinstance(dtype, np.dtype):
        return values
    if dtype.kind in "biu" and values.dtype.kind == "f":
        whole = values if missing is None else np.where(missing, 0, values)
        return whole.astype(dtype) if np.all((np.floor(whole) == whole) & (abs(whole) < 2**53)) else values
    return np.asarray(internals.boxed(values).astype(dtype))


def _extension_array(values: Array, mask: Array, like: Any, is_nullable: bool) -> Any:
    zone = getattr(getattr(like, "pyarrow_dtype", like), "tz", None)
    if zone is not None and values.dtype.kind == "O":  # a default stands among the times
        return np.fromiter((_in_zone(item, zone) for item in values), object, len(values))
    if isinstance(like, pd.PeriodDtype) and values.dtype.kind == "m":
        return pd.arrays.PeriodArray(values.view(np.int64), like)
    if not is_nullable:
        return internals.zoned(values, like) if zone is not None and values.dtype.kind == "M" else values
    if not isinstance(like, pd.ArrowDtype):
        return _MASKED.get(values.dtype.kind, pd.arrays.IntegerArray)(np.ascontiguousarray(values), mask)
    import pyarrow as pa

    values = values.astype("m8[s]") if values.dtype == "m8[D]" else values  # Arrow's coarsest duration
    array = pa.array(values, mask=mask, from_pandas=True)
    return pd.arrays.ArrowExtensionArray(
        array.cast(like.pyarrow_dtype) if values.dtype.kind == "M" else array
    )


def _in_zone(item: Any, zone: Any) -> Any:
    is_time = isinstance(item, datetime | np.datetime64)
    return pd.to_datetime(item, utc=True).tz_convert(zone) if is_time else item
