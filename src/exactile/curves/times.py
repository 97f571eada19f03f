"""Timestamps and durations as whole numbers of one common unit."""

import datetime
from typing import Any

import numpy as np
from numpy.typing import NDArray

from exactile.curves.arrays import as_array

_TIME_OBJECTS = (datetime.date, datetime.timedelta, np.datetime64, np.timedelta64)


def read_axis(source: Any) -> tuple[NDArray[Any], bool | None]:
    """`source` as an array, with any times as NumPy's in UTC, and whether they had a time zone.

    The second is None where that can't be told: NumPy's timestamps may stand for either kind.
    """
    dtype = getattr(source, "dtype", None)
    if getattr(dtype, "tz", None) is not None:  # pandas would give these one object at a time.
        return np.asarray(source, dtype=dtype.base), True  # type: ignore[union-attr]
    array = as_array(source)
    if array.dtype != object or not array.size or not isinstance(array.flat[0], _TIME_OBJECTS):
        return array, False if array.dtype.kind == "M" and hasattr(source, "iloc") else None
    items = array.ravel().tolist()
    zoned = {
        item.tzinfo is not None for item in items if isinstance(item, datetime.datetime) and item == item
    }
    if len(zoned) > 1:
        raise TypeError("timestamps with a time zone are mixed with timestamps without one")
    return np.array([_as_numpy(item) for item in items]).reshape(array.shape), next(iter(zoned), None)


def as_ticks(x: NDArray[Any], xp: NDArray[Any], period: Any) -> tuple[NDArray[Any], NDArray[Any], Any]:
    """All three as integers of the finest unit among them. NaT becomes the least int64."""
    if x.size == 0:
        x = x.astype(xp.dtype)
    if x.dtype.kind != xp.dtype.kind:
        raise TypeError(
            f"x holds {x.dtype} and xp holds {xp.dtype}; both must be timestamps, or both durations"
        )
    common = np.result_type(x, xp)
    if period is not None:
        period = read_axis(period)[0]
        if period.dtype.kind != "m":
            raise TypeError("with timestamps or durations, period must be a duration")
        common = np.result_type(common, period)
        period = int(_count(period, np.dtype(common.str.replace("M8", "m8"))))
    return _count(x, common), _count(xp, common), period


def _count(times: NDArray[Any], dtype: np.dtype[Any]) -> NDArray[Any]:
    converted = times.astype(dtype, order="C", copy=False)
    # NumPy wraps around without a word where a finer unit overflows.
    if converted is not times and not np.array_equal(converted.astype(times.dtype), times, equal_nan=True):
        raise ValueError(f"some {times.dtype} values are beyond the range of {dtype}; give x and xp one unit")
    return converted.view(np.int64)


def _as_numpy(time: Any) -> Any:
    if hasattr(time, "to_numpy"):  # pandas' own keep their nanoseconds this way.
        return time.to_numpy()
    if isinstance(time, datetime.timedelta | np.timedelta64):
        return np.timedelta64(time)
    if not isinstance(time, datetime.date | np.datetime64 | None):
        raise TypeError(f"{type(time).__name__} values are mixed with timestamps or durations")
    if isinstance(time, datetime.datetime) and time.tzinfo is not None:
        time = time.astimezone(datetime.UTC).replace(tzinfo=None)
    return np.datetime64(time)
