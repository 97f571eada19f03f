"""Windows as a partition of values in memory: they move along the last axis, within each group's rows."""

from dataclasses import replace
from functools import partial

import numpy as np

from exactile import _kernel
from exactile.columns.column import Column
from exactile.columns.ordinals import Array
from exactile.percentiles.options import Options
from exactile.percentiles.partition import Grouping
from exactile.percentiles.results import Results, nan_error
from exactile.percentiles.rolling import solving
from exactile.percentiles.rolling.solving import Windowed
from exactile.percentiles.rolling.times import Times, missing_time
from exactile.percentiles.rolling.windows import Window


class MovingWindows:
    def __init__(
        self,
        column: Column,
        axis: int,
        window: Window,
        times: Times | None = None,
        grouping: Grouping | None = None,
        offsets: Array | None = None,
    ) -> None:
        """`offsets` are those of groups whose rows are already together."""
        if not column.values.dtype.isnative:
            column = replace(column, values=column.values.astype(column.values.dtype.newbyteorder("=")))
        self._column, self._axis, self._window, self._grouping = column, axis, window, grouping
        if grouping:
            offsets = grouping.offsets
        self._offsets = np.array([0, column.values.shape[axis]], np.int64) if offsets is None else offsets
        ticks = None if times is None else self._checked_ticks(times)
        self._ticks = ticks if window.timed else None

    def answer(self, statistic: Windowed, options: Options) -> Array:
        return self.solve(statistic, options).array(options.default)

    def solve(self, statistic: Windowed, options: Options) -> Results:
        """In the shape of the statistic, followed by that of the values."""
        column, axis, grouping = self._column, self._axis, self._grouping
        options = options.settled(column.nan_means_missing)
        if options.nan_policy == "raise":
            _refuse_nan(column)
        is_last = axis == column.values.ndim - 1
        column = column if is_last else column.map(lambda array: np.moveaxis(array, axis, -1))
        column = column.map(grouping.gather) if grouping else column
        reaches = self._window.for_kernel(column.values.shape[-1])
        roll = partial(_kernel.roll, column.values, column.absent, self._offsets, self._ticks, reaches)
        results = solving.solve(statistic, options, column, roll)
        if grouping and results.missing is None:
            results = results._replace(values=grouping.scatter(results.values, spare=column.values))
        elif grouping:
            results = results.map(grouping.scatter)
        results = results if is_last else results.map(lambda planes: np.moveaxis(planes, -1, axis + 1))
        return results.map(lambda planes: planes.reshape(statistic.shape + planes.shape[1:]))

    def _checked_ticks(self, times: Times) -> Array:
        ticks = self._grouping.gather(times.ticks) if self._grouping else times.ticks
        if (place := _kernel.first_bad_time(ticks, self._offsets)) < 0:
            return ticks
        above, row = self._grouping.rows()[[place - 1, place]] if self._grouping else (place - 1, place)
        if not np.isfinite(ticks[place]):
            raise missing_time(row, times.show(row))
        where = " of the same group" if len(self._offsets) > 2 else ""
        raise ValueError(
            f"the times fall at row {row}, to {times.show(row)} from {times.show(above)} "
            f"at row {above}{where}; sort the rows by time first"
        )


def _refuse_nan(column: Column) -> None:
    nans = column.values != column.values
    if column.absent is not None:
        nans &= ~column.absent
    if nans.any():
        raise nan_error(f" at [{', '.join(map(str, np.unravel_index(nans.argmax(), nans.shape)))}]")
