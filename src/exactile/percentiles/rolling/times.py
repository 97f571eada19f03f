"""The times of rows, and spans of time, on one scale."""

import math
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

import numpy as np

from exactile.columns.column import Codebook, Column
from exactile.columns.numbers import exact_items
from exactile.columns.ordinals import Array
from exactile.columns.values import read_values
from exactile.notation import durations


@dataclass(frozen=True)
class Times:
    """`ticks` are int64, float64 or NumPy's times. A tick is `unit` seconds, or that much of a number."""

    ticks: Array
    unit: Fraction
    are_numbers: bool
    column: Column

    def show(self, row: int) -> str:
        value, codebook = self.column.values[row], self.column.codebook
        if codebook and value == value:
            return str(codebook.picked.round(codebook.value_at(int(value.view(np.int64)))))
        return str(value)


def read_times(source: Any, rows: int) -> Times:
    if isinstance(source, str):
        raise TypeError(f"times={source!r} is not a column; pass the column itself, as in frame[{source!r}]")
    try:
        column = read_values(source)
    except TypeError as error:
        raise TypeError(f"times: {error}. Parse times that are text first, as with pd.to_datetime") from None
    values = column.values
    if values.shape != (rows,):
        given = f"{len(values):,} times" if values.ndim == 1 else f"times of shape {values.shape}"
        raise ValueError(f"there are {rows:,} rows but {given}; give one time for each row")
    if column.absent is not None and column.absent.any():
        raise missing_time(int(column.absent.argmax()), "missing")
    if column.codebook:
        return _from_codebook(column, column.codebook)
    if values.dtype.kind in "mM":
        calendar = values.dtype.kind == "M" and np.datetime_data(values.dtype)[0] in ("Y", "M")
        ticks = np.require(values, "M8[D]" if calendar else values.dtype.newbyteorder("="), ("C", "A"))
        return Times(ticks, durations.seconds_in_tick(ticks.dtype), False, column)
    if values.dtype.kind == "f" and (times := _as_typed(column)):
        return times
    if values.dtype.kind == "u" and values.itemsize == 8:
        values = values ^ np.uint64(2**63)  # as int64, these keep their order and their distances
    return Times(
        np.require(values, "f8" if values.dtype.kind == "f" else "i8", ("C", "A")), Fraction(1), True, column
    )


def missing_time(row: int, shown: str) -> ValueError:
    return ValueError(f"the time of row {row} is {shown}; leave out the rows that have no finite time")


def seconds_in(window: Any) -> Fraction | None:
    """The length of a duration, or None for anything else."""
    if isinstance(window, str):
        return durations.read_window(window)
    return durations.seconds_in(window)


def _as_typed(column: Column) -> Times | None:
    """Floats that are all short decimals, as whole ticks, so that 0.2 lies exactly 0.1 before 0.3."""
    values = column.values
    largest = max(float(values.max(initial=0)), -float(values.min(initial=0)), 1e-7)
    most_ticks = min(2 ** np.finfo(values.dtype).nmant, 2**51)  # so that no two round to one float
    if not largest <= most_ticks:
        return None
    scale = 10 ** math.floor(math.log10(most_ticks / largest))
    for part in (values[:100], values):  # the first few show most of the times that aren't
        ticks = np.rint(np.multiply(part, float(scale), dtype=np.float64))
        if not np.array_equal((ticks / float(scale)).astype(part.dtype, copy=False), part):
            return None
    return Times(ticks.astype(np.int64), Fraction(1, scale), True, column)


def _from_codebook(column: Column, codebook: Codebook) -> Times:
    """Python's times, decimals and fractions, as whole ticks."""
    if (nans := np.isnat(column.values)).any():
        raise missing_time(int(nans.argmax()), "NaN")
    unit = durations.seconds_in_tick(codebook.time_type) if codebook.time_type is not None else Fraction(1)
    if codebook.step:
        return Times(
            np.require(column.values, None, ("C", "A")), unit * codebook.step, not column.holds_times, column
        )
    values: list[Any] = exact_items(column)
    for row, value in enumerate(values):
        if isinstance(value, float):
            raise missing_time(row, str(value))
    scale, first = math.lcm(*{value.denominator for value in values}), min(values, default=0)
    if (max(values, default=0) - first) * scale >= 2**63:
        raise OverflowError("the times have more than 18 digits; round them, or convert them to floats")
    ticks = np.array([int((value - first) * scale) for value in values], np.int64)
    return Times(ticks, unit / scale, not column.holds_times, column)
