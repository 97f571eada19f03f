"""Timestamps and durations: Python's as a column, and any column's as NumPy's in one unit."""

import contextlib
import datetime as dt
import reprlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from typing import Any

import numpy as np

from exactile import _kernel
from exactile.columns.column import ALL_CODES, CODE_TYPE, Codebook, Column, ResultType, is_local
from exactile.columns.from_pandas import read_pandas_times
from exactile.columns.objects import INT, OBJECT, code_in_order, is_nan, pandas_gap
from exactile.columns.ordinals import Array, DType

TIME_TYPES = (dt.date, dt.timedelta, np.datetime64, np.timedelta64)
_MICROSECOND = dt.timedelta(microseconds=1)


@dataclass(frozen=True)
class _Family:
    """Python times that can be ordered with each other, counted in ticks from an origin."""

    name: str
    origin: Any
    tick: dt.timedelta
    dtype: DType
    zoned: bool | None = None

    def ticks(self, time: Any) -> int:
        if _family_of(time) is not self:
            raise _unlike(time, self)
        return int((time - self.origin) // self.tick)


_NAIVE = _Family(
    "a datetime with no time zone", dt.datetime(1970, 1, 1), _MICROSECOND, np.dtype("M8[us]"), False
)
_ZONED = replace(
    _NAIVE, name="a datetime with a time zone", origin=_NAIVE.origin.replace(tzinfo=dt.UTC), zoned=True
)
_DATE = _Family("a date", dt.date(1970, 1, 1), dt.timedelta(days=1), np.dtype("M8[D]"))
_DURATION = _Family("a timedelta", dt.timedelta(0), _MICROSECOND, np.dtype("m8[us]"))


def read_plain_times(items: Sequence[Any] | Array) -> Column | None:
    """Gaps, and times that are all of one of Python's own types."""
    gap = pandas_gap()
    first = next((item for item in items if item is not None and item is not gap), None)
    if type(first) not in (dt.datetime, dt.date, dt.timedelta) or (family := _family_of(first)) is None:
        return None
    ticks, absent = np.empty(len(items), np.int64), np.zeros(len(items), bool)
    zones = _kernel.columns.read_times(items, gap, family.origin, ticks, absent)
    if zones is None:
        return None
    if family.tick != _MICROSECOND:
        ticks //= family.tick // _MICROSECOND
    codebook = _codebook(family, zones, Fraction, ALL_CODES, Fraction(1))
    return Column(
        ticks.view(CODE_TYPE),
        absent if absent.any() else None,
        codebook,
        zoned=family.zoned,
        is_local=any(map(is_local, zones)),
    )


def read_any_times(items: Sequence[Any], types: set[type]) -> Column:
    """Times of these `types`, with no gaps but perhaps with NaN or NaT."""
    has_dates = any(issubclass(kind, dt.date) and not issubclass(kind, dt.datetime) for kind in types)
    if not has_dates and any(kind.__module__.startswith("pandas") for kind in types):
        return read_pandas_times(items)
    times = [item for item in items if not is_nan(item)] or [i for i in items if isinstance(i, TIME_TYPES)]
    families = set(map(_family_of, times))
    family = next(filter(None, map(_family_of, times)), None)
    if family is None or (len(families) > 1 and all(isinstance(time, TIME_TYPES) for time in times)):
        return _read_as_numpy(items, families)

    ranked = code_in_order([np.nan if is_nan(item) else family.ticks(item) for item in items], INT, INT)
    assert ranked.codebook
    zones = {getattr(time, "tzinfo", None) for time in times} - {None}
    codebook = _codebook(family, list(zones), ranked.codebook.value_at, ranked.codebook.codes, None)
    return Column(ranked.values, codebook=codebook, zoned=family.zoned, is_local=any(map(is_local, zones)))


def numpy_times(column: Column) -> Array:
    """The times of a column as NumPy's, in UTC if they have a zone, with NaT in the gaps."""
    times, codebook = column.values, column.codebook
    if codebook and codebook.step is None:
        ticks = [None if code is None else int(codebook.value_at(code)) for code in times.ravel().tolist()]
        times = np.array(ticks, CODE_TYPE).reshape(times.shape)
    if codebook and codebook.time_type is not None:
        times = times.view(codebook.time_type)
    return times if column.absent is None else np.where(column.absent, np.array("NaT", times.dtype), times)


def in_time_unit(times: Array, dtype: DType) -> Array:
    """`times` in a unit that is no coarser than their own."""
    # Where a finer unit overflows, NumPy raises from 2.5 on, and before that wraps round without a word.
    with contextlib.suppress(OverflowError):
        converted = times.astype(dtype, copy=False)
        if converted is times or np.array_equal(converted.astype(times.dtype), times, equal_nan=True):
            return converted
    raise TimeRangeError(
        f"some {times.dtype} values are beyond the range of {dtype}; give all the times one unit"
    )


class TimeRangeError(OverflowError, ValueError):
    """Times that don't fit one unit: a bad argument, and an overflow too."""


def check_zones(first: Column, second: Column, names: str) -> None:
    """A time with no zone could be in any. Only beside UTC does one of NumPy's mean one thing."""
    for own, other in ((first, second), (second, first)):
        lacks_zone = other.zoned is False or (own.is_local and not other.zoned and other.holds_times)
        if own.zoned and lacks_zone and not (other.values.size and other.gaps_and_nans().all()):
            hint = ". If NumPy's times are in UTC, convert the others to UTC" if other.zoned is None else ""
            raise TypeError(f"one of {names} has a time zone and the other has none; give both one{hint}")


def _family_of(item: Any) -> _Family | None:
    if isinstance(item, dt.datetime):
        return _NAIVE if item != item or item.utcoffset() is None else _ZONED
    return _DATE if isinstance(item, dt.date) else _DURATION if isinstance(item, dt.timedelta) else None


def _unlike(item: Any, other: Any) -> TypeError:
    def kind(of: Any) -> str:
        family = of if isinstance(of, _Family) else _family_of(of)
        return family.name if family else f"a {type(of).__name__}"

    return TypeError(
        f"{reprlib.repr(item)} is {kind(item)} and can't be ordered with {kind(other)}; "
        "give values of one kind"
    )


def _codebook(
    family: _Family, zones: list[Any], value_at: Callable[[int], Any], codes: range, step: Fraction | None
) -> Codebook:
    def time_at(ticks: Any) -> Any:
        time = family.origin + round(ticks) * family.tick
        return time.astimezone(zones[0]) if len(zones) == 1 else time

    result = ResultType(type(family.origin).__name__, OBJECT, time_at)
    return Codebook(value_at, codes, result, result, family.dtype, step)


def _read_as_numpy(items: Sequence[Any], families: set[_Family | None]) -> Column:
    """NumPy's times in any units, and Python's of several families, in the finest unit among them."""
    first = next(item for item in items if isinstance(item, TIME_TYPES))
    is_duration = isinstance(first, dt.timedelta | np.timedelta64)
    scalar: Any = np.timedelta64 if is_duration else np.datetime64
    times = [item for item in items if not is_nan(item)]
    zoned = [time for time in times if _family_of(time) is _ZONED]
    if zoned and len(zoned) < len(times):
        raise _unlike(zoned[0], next(time for time in times if _family_of(time) is not _ZONED))

    def converted(item: Any) -> Any:
        if isinstance(item, scalar):
            return item
        if is_nan(item):
            return None
        if not isinstance(item, dt.timedelta if is_duration else dt.date):
            raise _unlike(item, first)
        if hasattr(item, "to_numpy"):  # pandas' own keep their nanoseconds this way
            return item.to_numpy()
        return scalar(item)

    scalars = list(map(converted, items))
    dtypes = {time.dtype for time in scalars if time is not None}
    finest = np.result_type(*dtypes)
    scalars = [None if time != time else time for time in scalars]  # None becomes a NaT of any unit
    for dtype in dtypes - {finest}:
        if own := [time for time in scalars if time is not None and time.dtype == dtype]:
            in_time_unit(np.array(own), finest)
    return Column(np.array(scalars, finest), zoned=False if _NAIVE in families else None)
