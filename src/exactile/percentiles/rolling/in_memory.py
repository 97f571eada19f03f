"""Values in memory, laid out as segments: along the last axis, and with each group's rows together."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from exactile import _kernel
from exactile.columns.column import Column
from exactile.columns.keys import Coded
from exactile.columns.ordinals import Array, can_be_nan
from exactile.percentiles import engine
from exactile.percentiles.rolling.questions import Question
from exactile.percentiles.rolling.results import Answers, Segments, answer
from exactile.percentiles.rolling.times import Times, missing_time
from exactile.percentiles.rolling.windows import Window


class Groups:
    """Moves the rows of each group together, in their order, and back."""

    def __init__(self, keys: Coded) -> None:
        self.offsets: Array = np.empty(keys.span + 1, np.int64)
        self._grouping = _kernel.Grouping(
            keys.codes, None, keys.first, self.offsets, np.empty(keys.span, bool)
        )

    def gather(self, items: Array) -> Array:
        grouped = np.empty(items.shape, items.dtype)
        for series in np.ndindex(items.shape[:-1]):
            self._grouping.gather(items[series], grouped[series])
        return grouped

    def original_rows(self) -> Array:
        return self.gather(np.arange(self.offsets[-1]))

    def scatter(self, grouped: Array, spare: Array) -> Array:
        """`grouped` in the original order. Both arrays are overwritten, which saves memory."""
        rows = grouped.shape[-1]
        if grouped.dtype == object:
            grouped[..., self.original_rows()] = grouped.copy()
        elif grouped.size:
            fits = spare.size == rows and spare.itemsize == grouped.itemsize
            spare = spare.reshape(rows).view(grouped.dtype) if fits else np.empty(rows, grouped.dtype)
            for series in grouped.reshape(-1, rows):
                self._grouping.scatter(series, spare)
                if grouped.size == rows:
                    return spare.reshape(grouped.shape)
                series[:] = spare
        return grouped


class InMemory:
    def __init__(
        self,
        column: Column,
        axis: int,
        window: Window,
        times: Times | None,
        parts: Groups | Array | None,
        nan_policy: str | None,
    ) -> None:
        """`parts` are the groups, or the offsets of segments that are already together."""
        policy = engine.nan_options(nan_policy, column.nan_means_missing)
        if policy["refuse_nan"]:
            _refuse_nan(column)
        values = column.values
        if not values.dtype.isnative:
            column = replace(column, values=values.astype(values.dtype.newbyteorder("=")))
        if axis < values.ndim - 1:
            column = _map_arrays(column, lambda array: np.moveaxis(array, axis, -1))
        self._column = column
        self._axis, self._window, self._omit_nan = axis, window, policy["omit_nan"]
        self._groups = parts if isinstance(parts, Groups) else None
        if isinstance(parts, Groups):
            self._offsets = parts.offsets
        else:
            self._offsets = np.array([0, values.shape[axis]], np.int64) if parts is None else parts
        ticks = None if times is None else self._checked_ticks(times)
        self._ticks = ticks if window.timed else None

    def answer(self, question: Question) -> Any:
        groups = self._groups
        column = _map_arrays(self._column, groups.gather) if groups else self._column
        answers = answer(question, Segments(column, self._offsets, self._ticks, self._window, self._omit_nan))
        if groups:
            lacking = None if answers.lacking is None else groups.scatter(answers.lacking, np.empty(0))
            answers = Answers(groups.scatter(answers.table, column.values), lacking)
        return answers.finished(question, column, self._axis)

    def _checked_ticks(self, times: Times) -> Array:
        ticks = self._groups.gather(times.ticks) if self._groups else times.ticks
        if (place := _kernel.first_bad_time(ticks, self._offsets)) < 0:
            return ticks
        above, row = self._groups.original_rows()[[place - 1, place]] if self._groups else (place - 1, place)
        if not np.isfinite(ticks[place]):
            raise missing_time(row, times.show(row))
        where = " of the same group" if len(self._offsets) > 2 else ""
        raise ValueError(
            f"the times fall at row {row}, to {times.show(row)} from {times.show(above)} "
            f"at row {above}{where}; sort the rows by time first"
        )


def _map_arrays(column: Column, change: Callable[[Array], Array]) -> Column:
    absent = None if column.absent is None else change(column.absent)
    return replace(column, values=change(column.values), absent=absent)


def _refuse_nan(column: Column) -> None:
    values = column.values
    if not can_be_nan(values.dtype):
        return
    nans = values != values if column.absent is None else (values != values) & ~column.absent
    if nans.any():
        index = ", ".join(map(str, np.unravel_index(nans.argmax(), nans.shape)))
        raise ValueError(
            f"the values hold a NaN or NaT at [{index}]; nan_policy='omit' leaves such entries out"
        )
