"""Numbers as a tally holds them: float64 values and whole weights. Nothing is rounded on the way in."""

import reprlib
from typing import Any

import numpy as np
from numpy.typing import NDArray

from exactile.exact.numbers import datum
from exactile.exact.rounding import to_float

_EXACT_INTEGERS = 2**53
_MAX_COUNT = 2**63 - 1


def as_float(value: Any) -> float:
    """`value` as a float64, which must equal it.

    >>> as_float(7)
    7.0
    """
    if isinstance(value, float) or (type(value) is int and -_EXACT_INTEGERS <= value <= _EXACT_INTEGERS):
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


def as_weight(weight: Any) -> int:
    exact = datum(weight)
    if isinstance(exact, float) or exact.denominator != 1 or not 0 <= exact <= _MAX_COUNT:
        raise ValueError(f"weight {reprlib.repr(weight)} is not a whole number from 0 to 2**63 - 1")
    return exact.numerator


def as_columns(values: Any, weights: Any) -> tuple[NDArray[np.float64], NDArray[np.uint64] | None]:
    """The values that are present, and their weights."""
    data, absent = _read(values)
    if weights is None:
        return _floats(data if absent is None else data[~absent]), None
    times, unweighted = _read(weights)
    if len(times) != len(data):
        raise ValueError(f"there are {len(data):,} values but {len(times):,} weights")
    if absent is not None or unweighted is not None:
        present = ~np.logical_or.reduce([mask for mask in (absent, unweighted) if mask is not None])
        data, times = data[present], times[present]
    return _floats(data), _whole_numbers(times)


def _read(items: Any) -> tuple[NDArray[Any], NDArray[np.bool_] | None]:
    if isinstance(items, str | bytes):
        raise TypeError(f"{reprlib.repr(items)} is text, not a sequence of numbers")
    if np.ma.isMaskedArray(items):
        return np.ravel(items.data), np.ma.getmaskarray(items).ravel()
    if hasattr(items, "__array__"):
        return np.ravel(np.asarray(items)), None
    items = list(items)
    # NumPy would turn a mixture of ints and floats into float64, rounding the large ints.
    if set(map(type, items)) <= {float}:
        return np.array(items, dtype=np.float64), None
    return np.fromiter(items, object, len(items)), np.array([item is None for item in items], dtype=bool)


def _floats(data: NDArray[Any]) -> NDArray[np.float64]:
    if data.dtype.kind in "mM":
        raise TypeError("a tally holds numbers, not times; divide durations by a unit first")
    narrow = data.dtype.kind in "bf" and data.itemsize <= 8
    if narrow or (data.dtype.kind in "iu" and _within(data, -_EXACT_INTEGERS, _EXACT_INTEGERS)):
        return np.require(data, np.float64, ["C", "A"])
    return np.fromiter(map(as_float, data.tolist()), np.float64, len(data))


def _whole_numbers(times: NDArray[Any]) -> NDArray[np.uint64]:
    kind = times.dtype.kind
    if kind in "biuf" and _within(times, 0, _EXACT_INTEGERS) and (kind != "f" or not (times % 1).any()):
        return times.astype(np.uint64)
    return np.fromiter(map(as_weight, times.tolist()), np.uint64, len(times))


def _within(array: NDArray[Any], least: int, most: int) -> bool:
    return not array.size or bool(least <= array.min().item() and array.max().item() <= most)
