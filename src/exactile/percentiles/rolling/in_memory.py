"""Windows as a partition of values in memory."""

from abc import ABC, abstractmethod
from functools import partial
from typing import Any

import numpy as np

from exactile import _kernel
from exactile.columns.column import Column
from exactile.columns.ordinals import Array
from exactile.columns.values import read_comparable
from exactile.exact.casting import cast_unchanged
from exactile.exact.numbers import brief
from exactile.percentiles.options import Options
from exactile.percentiles.partition import Grouping
from exactile.percentiles.quantiles import MEDIAN
from exactile.percentiles.results import Results
from exactile.percentiles.rolling import solving
from exactile.percentiles.rolling.footprints import ALONE, Footprint
from exactile.percentiles.rolling.solving import Windowed
from exactile.percentiles.rolling.times import Times, missing_time
from exactile.percentiles.rolling.windows import Window
from exactile.percentiles.statistics.percentiles import Percentiles


class Windows(ABC):
    @abstractmethod
    def solve(self, statistic: Windowed, options: Options) -> Results:
        """In the shape of the statistic, followed by that of the values with a row for each window."""

    def answer(self, statistic: Windowed, options: Options) -> Array:
        return self.solve(statistic, options).array(options.default)


class MovingWindows(Windows):
    """Windows that move along one axis, within each group's rows."""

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
        self._column, self._axis, self._window, self._grouping = column, axis, window, grouping
        if grouping:
            offsets = grouping.offsets
        self._offsets = np.array([0, column.values.shape[axis]], np.int64) if offsets is None else offsets
        ticks = None if times is None else self._checked_ticks(times)
        self._ticks = ticks if window.timed else None

    def solve(self, statistic: Windowed, options: Options) -> Results:
        axis, grouping = self._axis, self._grouping
        options, column = solving.prepare(statistic, options, self._column)
        is_last = axis == column.values.ndim - 1
        column = column if is_last else column.map(lambda array: np.moveaxis(array, axis, -1))
        column = column.map(grouping.gather) if grouping else column
        reaches = self._window.for_kernel(column.values.shape[-1])
        roll = partial(_kernel.roll, column.values, column.absent, self._offsets, self._ticks, reaches)
        results = solving.solve(statistic, options, column, roll, column.values.size)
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


class GivenWindows(Windows):
    """Any windows along one axis: result i is of the rows from `starts[i]` up to `ends[i]`.

    A rank is that of row `ranked[i]`, which by default is the window's last, as in pandas.
    """

    def __init__(
        self,
        column: Column,
        starts: Array,
        ends: Array,
        least: int = 1,
        ranked: Array | None = None,
        axis: int = 0,
    ) -> None:
        self._column, self._axis = column, axis
        self._window = Window((0, True), (0, True), least)
        bounds = {
            "starts": starts,
            "ends": ends,
            "ranked": np.subtract(ends, 1) if ranked is None else ranked,
        }
        self._bounds: dict[str, Any] = {
            name: np.require(rows, np.int64, ("C", "A")) for name, rows in bounds.items()
        }

    def solve(self, statistic: Windowed, options: Options) -> Results:
        options, column = solving.prepare(statistic, options, self._column)
        column = column.map(lambda array: array.swapaxes(self._axis, -1))
        *outer, rows = column.values.shape
        series = column.values, column.absent, np.array([0, rows], np.int64), None
        roll = partial(_kernel.roll, *series, self._window.for_kernel(rows), **self._bounds)
        shape = (*outer, len(self._bounds["starts"]))
        results = solving.solve(statistic, options, column, roll, rows, shape)
        axis = self._axis % len(shape) - len(shape)
        return results.map(lambda planes: planes.reshape(statistic.shape + shape).swapaxes(axis, -1))


class MovingFootprints(Windows):
    """Windows that move along several axes at once, or that go on past the ends."""

    def __init__(self, column: Column, footprint: Footprint, least: int, cval: Any) -> None:
        self._column, self._footprint, self._least = column, footprint.within(column.values.shape), least
        if not self._footprint.cells:  # none of them ever lies in the array
            self._footprint, self._least = Footprint((ALONE,) * column.values.ndim, None, None), 2
        self._constant = _read_constant(cval, column) if footprint.mode == "constant" else 0

    def solve(self, statistic: Windowed, options: Options) -> Results:
        options, column = solving.prepare(statistic, options, self._column)
        shape, cells = column.values.shape, self._footprint.cells
        is_median = isinstance(statistic, Percentiles) and statistic.quantiles.fractions == MEDIAN.fractions
        arrangement = self._footprint.arrange(shape, self._constant, is_median)
        column = column.map(arrangement.view)
        least = min(self._least, cells + 1)
        roll = partial(_kernel.filter, column.values, column.absent, arrangement.for_kernel, least)
        results = solving.solve(statistic, options, column, roll, cells)
        return results.map(lambda planes: arrangement.restore(planes, statistic.shape, shape))


def _read_constant(cval: Any, column: Column) -> int:
    """The bits of `cval` in the values' type. Floats take the nearest that they have."""
    dtype = column.values.dtype.newbyteorder("=")
    given = read_comparable([cval], column, "cval")
    held = None
    if not (column.codebook or given.codebook or given.absent is not None):
        held = given.values.astype(dtype) if dtype.kind == "f" else cast_unchanged(given.values, dtype)
    if held is None:
        raise ValueError(
            f"cval={brief(cval)} is not a value of {'this type' if column.codebook else dtype}; "
            "give one that is, convert the values to floats, or leave out mode= to shrink the windows"
        )
    return solving.bits_of(held.reshape(()))
