"""Numbers as a tally holds them: float64 values and whole weights. Nothing is rounded on the way in."""

import reprlib
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from exactile.columns.column import PLAIN, Column
from exactile.columns.numbers import WHOLE_FLOATS, exact_items, holds_whole_floats
from exactile.columns.units import in_unit_of
from exactile.columns.values import read_values
from exactile.columns.weights import read_counts
from exactile.exact.numbers import datum
from exactile.exact.rounding import to_float


def as_float(value: Any) -> float:
    """`value` as a float64, which must equal it.

    >>> as_float(7)
    7.0
    """
    if isinstance(value, float) or (type(value) is int and -WHOLE_FLOATS <= value <= WHOLE_FLOATS):
        return float(value)
    exact = datum(value)
    if isinstance(exact, float):
        return exact
    nearest = to_float(exact) if abs(exact) < 2**1024 - 2**970 else None
    if nearest is None or nearest != exact:
        raise ValueError(
            f"{reprlib.repr(value)} is not a float64, and rounding it would not be exact; pass float(value)"
        )
    return nearest


def as_columns(values: Any, weights: Any) -> tuple[NDArray[np.float64], NDArray[np.uint64] | None]:
    """The values that are present, which must have no unit, and their weights."""
    return floats_and_counts(in_unit_of(read_values(values, weights is not None), PLAIN, "a value"), weights)


def floats_and_counts(column: Column, weights: Any) -> tuple[NDArray[np.float64], NDArray[np.uint64] | None]:
    if column.holds_times:
        raise TypeError("a tally holds numbers, not times; divide durations by a unit first")
    counts = None if weights is None else read_counts(weights, beside=column)
    if counts is not None and counts.shape != column.values.shape:
        raise ValueError(f"the values have shape {column.values.shape}, but the weights {counts.shape}")
    absent = column.gaps_and_nans() if column.nan_means_missing else column.absent
    if absent is not None and absent.any():
        column = replace(column, values=column.values[~absent], absent=None)
        counts = None if counts is None else counts[~absent]
    return _floats(column), None if counts is None else counts.ravel()


def _floats(column: Column) -> NDArray[np.float64]:
    if holds_whole_floats(column):
        return np.require(column.values.ravel(), np.float64, ["C", "A"])
    items = (
        column.values.ravel().tolist()
        if column.codebook is None
        else exact_items(replace(column, absent=None))
    )
    return np.fromiter(map(as_float, items), np.float64, len(items))
