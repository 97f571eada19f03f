"""pandas' columns and frames. pandas is imported only once one of its objects is seen."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from numbers import Number
from typing import Any

import numpy as np

from exactile.columns.column import Box, Column, is_local
from exactile.columns.from_arrow import read_arrow
from exactile.columns.numbers import holds_whole_floats
from exactile.columns.objects import is_nan
from exactile.columns.ordinals import Array


@dataclass(frozen=True)
class PandasTimeBox(Box):
    zone: Any = None

    def array(self, results: Array) -> Array:
        """As pandas' own `to_numpy`: only objects can carry a time zone."""
        if self.zone is None or results.dtype.kind != "M":
            return results
        import pandas as pd

        times = pd.DatetimeIndex(results.ravel()).tz_localize("UTC").tz_convert(self.zone)
        return np.asarray(times, object).reshape(results.shape)

    def scalar(self, result: Any) -> Any:
        import pandas as pd

        if isinstance(result, np.timedelta64):
            return pd.Timedelta(result)
        if not isinstance(result, np.datetime64):
            return result
        return (
            pd.Timestamp(result)
            if self.zone is None
            else pd.Timestamp(result, tz="UTC").tz_convert(self.zone)
        )


_NAIVE = PandasTimeBox()


def check_holds_values(source: Any) -> None:
    """A grouping or a window can be iterated, but what it yields is not its values."""
    if hasattr(type(source), "agg") and not hasattr(type(source), "iloc"):
        raise TypeError(
            f"a {type(source).__name__} is not a column of values; "
            "pass the column itself, as in percentile_by(frame['x'], frame['key'], 50)"
        )


def read_pandas(series: Any) -> Column | None:
    """A Series, an Index or an extension array; or None if its entries must be read as objects."""
    dtype = series.dtype
    if isinstance(dtype, np.dtype):
        return _read_numpy_backed(series.to_numpy())

    import pandas as pd

    if isinstance(dtype, pd.ArrowDtype):
        import pyarrow as pa

        column, zone = read_arrow(pa.array(series)), getattr(dtype.pyarrow_dtype, "tz", None)
        return column and replace(column, box=PandasTimeBox(zone), nan_means_missing=True)
    if isinstance(dtype, pd.DatetimeTZDtype):
        times = pd.DatetimeIndex(series).tz_convert(None).to_numpy()
        return Column(
            times,
            box=PandasTimeBox(dtype.tz),
            nan_means_missing=True,
            zoned=True,
            is_local=is_local(dtype.tz),
        )
    if isinstance(dtype, pd.CategoricalDtype):
        if (categories := read_pandas(dtype.categories)) is None:
            return None
        codes = np.asarray(getattr(series, "array", series).codes)
        values = categories.values[codes] if len(categories.values) else np.zeros(len(codes))
        return replace(categories, values=values, absent=_any_or_none(codes < 0))
    if dtype.kind in "biuf" and dtype.na_value is pd.NA:
        values = series.to_numpy(dtype=getattr(dtype, "numpy_dtype", dtype.type), na_value=0)
        return Column(values, _any_or_none(np.asarray(series.isna())), nan_means_missing=True)
    return _read_numpy_backed(np.asarray(series)) if dtype.kind in "biufmM" else None


def read_pandas_frame(frame: Any) -> Column | None:
    """A frame that one of NumPy's types holds unchanged, without a visit to each column."""
    by_column = frame.dtypes.to_numpy()
    dtypes = set(by_column)
    if not dtypes or not all(isinstance(dtype, np.dtype) for dtype in dtypes):
        return None
    if len(dtypes) == 1:
        return _read_numpy_backed(frame.to_numpy())
    if not all(dtype.kind in "biuf" and dtype.itemsize <= 8 for dtype in dtypes):
        return None
    common = np.float64 if any(dtype.kind == "f" for dtype in dtypes) else np.int64
    for dtype in dtypes - {np.dtype(common)}:
        if dtype.kind in "iu" and dtype.itemsize == 8:
            own = frame.iloc[:, by_column == dtype].to_numpy()
            if not holds_whole_floats(Column(own)):
                return None
    return _read_numpy_backed(frame.to_numpy(common))


def read_pandas_times(items: Sequence[Any]) -> Column:
    """A sequence that holds pandas' timestamps or durations, which are finer than Python's."""
    import pandas as pd

    index = pd.Index([pd.NaT if is_nan(item) else item for item in items])
    if index.dtype.kind not in "mM":
        if any(isinstance(item, Number) and not isinstance(item, np.timedelta64) for item in index):
            raise TypeError("numbers and times can't be mixed; take the percentiles of each apart")
        if not all(getattr(item, "tzinfo", None) or item is pd.NaT for item in index):
            raise TypeError("these times are of several kinds; give all with a time zone, or all without")
        index = pd.to_datetime(index, utc=True)
    column = read_pandas(index)
    assert column
    return replace(column, nan_means_missing=False, zoned=None if index.isna().all() else column.zoned)


def _read_numpy_backed(array: Array) -> Column | None:
    if array.dtype.kind not in "biufmM" or array.itemsize > 8:
        return None
    return Column(array, box=_NAIVE, nan_means_missing=True, zoned=False if array.dtype.kind == "M" else None)


def _any_or_none(absent: Array) -> Array | None:
    return absent if absent.any() else None
