"""Moving windows that hold the rows that Polars' hold."""

import datetime as dt
import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from exactile import _kernel
from exactile.adapters.nan_last import quantiles_with_nan_last
from exactile.adapters.polars import series
from exactile.adapters.polars.jobs import Job, quantile_type, rank_type
from exactile.adapters.polars.series import (
    Rows,
    as_type,
    group_numbers,
    is_measurable,
    read_series,
    to_series,
)
from exactile.columns.column import Column, is_local
from exactile.columns.ordinals import Array
from exactile.notation.durations import SECONDS_IN, find_duration, seconds_in
from exactile.percentiles.options import Options
from exactile.percentiles.results import Results
from exactile.percentiles.rolling.in_memory import GivenWindows, MovingWindows
from exactile.percentiles.rolling.times import read_times
from exactile.percentiles.rolling.windows import read_window
from exactile.percentiles.statistics.percentiles import Percentiles

_DURATION = re.compile(r"(\d+(ns|us|ms|s|m|h|d|w|mo|q|y))+")
_INDEX_COUNT = re.compile(r"[1-9]\d*i")
_INDEX_TYPES = (pl.Int32, pl.Int64, pl.UInt32, pl.UInt64)


class Span(NamedTuple):
    """A window as the caller gave it. With `polars_only`, what Polars would refuse is refused."""

    size: Any
    center: bool = False
    closed: str = "right"
    least: int | None = None
    polars_only: bool = False

    def check(self, is_timed: bool) -> None:
        """Refuses now what is wrong whatever the data."""
        is_polars = self.closed in ("right", "left", "both", "none") and self.least is not None
        if self.polars_only and not (is_polars and isinstance(self.size, str | dt.timedelta) and is_timed):
            raise ValueError("give times, a duration, a count as min_samples, and Polars' name for closed")
        read_window(None if is_timed else self.size, None, False, self._closed, self.least)

    @property
    def _closed(self) -> Any:
        return "neither" if self.closed == "none" else self.closed

    def over(self, offsets: Array, times: Any) -> Callable[[Column], MovingWindows | GivenWindows]:
        """The windows of any column. Within each group, `times` must not fall."""
        size, closed = self.size, self._closed
        if times is None:
            counted = read_window(size, None, self.center, closed, self.least)
            return lambda column: MovingWindows(column, 0, counted, offsets=offsets)
        if times.dtype in _INDEX_TYPES and isinstance(size, str) and _INDEX_COUNT.fullmatch(size):
            size = int(size[:-1])
        elif not self._is_fixed(times.dtype):
            starts, ends = self._bounds(offsets, times)
            rows, least = np.arange(len(times)), self.least or 1
            return lambda column: GivenWindows(column, starts, ends, least, ranked=rows)
        clock = read_times(times, len(times))
        timed = read_window(size, clock, self.center, closed, self.least)
        return lambda column: MovingWindows(
            column, 0, timed._replace(ends_at_own_row=False), clock, None, offsets
        )

    def _is_fixed(self, dtype: Any) -> bool:
        """Whether every window has one length, which leaves the kernel to find its rows."""
        size = self.size
        is_text = isinstance(size, str) and _DURATION.fullmatch(size)
        if (
            self.center
            or dtype not in (pl.Date, pl.Datetime)
            or not (is_text or isinstance(size, dt.timedelta))
        ):
            return not self.polars_only
        seconds = find_duration(size) if is_text else seconds_in(size)
        has_days = re.search("[dw]", size) if is_text else size.days
        if not seconds or seconds < 0 or (has_days and is_local(getattr(dtype, "time_zone", None))):
            return False
        return bool(seconds % SECONDS_IN[getattr(dtype, "time_unit", "us")] == 0)

    def _bounds(self, offsets: Array, times: Any) -> tuple[Array, Array]:
        """Polars counts each window's rows. Rows of one time are all in a window, or none is."""
        closed = "none" if self.closed == "neither" else self.closed
        groups = group_numbers(offsets)
        table = pl.DataFrame({"one": np.ones(len(times), np.int32), "by": times, "group": groups})
        sums = pl.col("one").rolling_sum_by("by", self.size, closed=closed)
        sizes = table.select(sums.over("group") if len(offsets) > 2 else sums).to_series().fill_null(0)
        ticks, is_first = times.to_physical().to_numpy(), np.ones(len(times) + 1, bool)
        is_first[1:-1] = (ticks[1:] != ticks[:-1]) | (groups[1:] != groups[:-1])
        firsts = np.flatnonzero(is_first)
        ends = (firsts[1:] if closed in ("right", "both") else firsts[:-1]).repeat(np.diff(firsts))
        return ends - sizes.to_numpy(), ends


@dataclass(kw_only=True)
class Rolled(Job):
    """A statistic of each row's window. `rank` is the method of one of Polars' own ranks."""

    span: Span
    rank: str | None = None
    stands_in: bool = False  # for Polars' method, and so takes no type that it is slower on

    def takes(self, dtype: Any) -> bool:
        return series.has_machine_type(dtype) if self.rank or self.stands_in else is_measurable(dtype)

    def returns(self, dtype: Any) -> Any:
        if self.rank:
            return rank_type(self.rank)
        if not isinstance(self.question.statistic, Percentiles):
            return self._solve(pl.Series(dtype=dtype), Span(1).over(np.zeros(2, np.int64), None)).dtype
        return pl.List(quantile_type(dtype)) if self.question.several else quantile_type(dtype)

    def run(self, values: Any, beside: Any, rows: Rows) -> Any:
        offsets = np.array([0, len(values)]) if rows.offsets is None else rows.offsets
        if beside is None or _is_in_order(beside, offsets):
            return as_type(self._solve(values, self.span.over(offsets, beside)), self.returns(values.dtype))
        # A row with no time is in no window, and gets null.
        table = pl.DataFrame({"group": group_numbers(offsets), "time": beside}).with_row_index().drop_nulls()
        order, groups, times = table.sort("time" if len(offsets) == 2 else ["group", "time"])
        offsets = groups.to_numpy().searchsorted(np.arange(len(offsets)))
        results = self._solve(values.gather(order), self.span.over(offsets, times))
        places = np.full(len(values), len(order))
        places[order.to_numpy()] = np.arange(len(order))
        return as_type(results.extend(results.clear(1)).gather(places), self.returns(values.dtype))

    def _solve(self, values: Any, windows: Callable[[Column], MovingWindows | GivenWindows]) -> Any:
        def solve(column: Column, options: Options) -> Results:
            return windows(column).solve(self.question.statistic, options).map(np.transpose)

        options = self.question.options
        options = options if options.has_default else options._replace(default=np.ma.masked)
        if not isinstance(self.question.statistic, Percentiles):
            is_nan_last = self.rank and not (options.nan_policy and values.dtype.is_float())
            column = series.read_to_rank(values) if is_nan_last else read_series(values)
            return to_series(solve(column, options), values.dtype)
        # A float keeps the order of what it rounds, so picking among the floats also rounds just once.
        if isinstance(values.dtype, pl.Float16) or (values.dtype.is_integer() and options.definition.picks):
            values = values.cast(pl.Float64)
        results = quantiles_with_nan_last(solve, read_series(values, as_polars=True), options)
        return to_series(results, values.dtype, self.question.several)


def _is_in_order(times: Any, offsets: Array) -> bool:
    if times.null_count():
        return False
    if not is_measurable(times.dtype):
        return True  # so that their reader refuses them
    if len(offsets) == 2:
        return bool(times.is_sorted())
    return _kernel.first_bad_time(read_times(times.to_physical(), len(times)).ticks, offsets) < 0
