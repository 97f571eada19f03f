"""Turning what a caller passes into an array, without rounding any number in it."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

# Every integer of this size or less is a float64.
WHOLE_FLOATS = 2**53

_FLOAT64, _INT64 = np.dtype(np.float64), np.dtype(np.int64)


def as_array(source: Any) -> NDArray[Any]:
    """`source` as a plain array, in which a masked entry is NaN or NaT."""
    if type(source) is np.ndarray:
        return source
    if isinstance(source, Iterator):
        source = list(source)
    array = np.asarray(source)
    # Not `np.ma.isMaskedArray`, which would import that package for everyone.
    if isinstance(source, np.ndarray) and np.any(mask := getattr(source, "mask", False)):
        if array.dtype.kind in "mM":
            return np.where(mask, array.dtype.type("NaT"), array)
        return np.where(mask, np.nan, array.astype(object) if _past_whole_floats(array) else array)
    # NumPy makes floats of a list's integers when it also holds a float.
    if isinstance(source, list | tuple) and array.dtype.kind == "f" and _past_whole_floats(array):
        return np.array(source, dtype=object)
    return array


def as_numbers(array: NDArray[Any], name: str) -> NDArray[Any]:
    """The same numbers as contiguous float64 or int64, or as objects where neither holds them."""
    dtype = array.dtype
    if dtype is not _FLOAT64 and dtype is not _INT64:
        if dtype.kind not in "biufO":
            raise TypeError(f"{name} must hold real numbers, not {dtype.type.__name__.rstrip('_')} values")
        if dtype.kind == "O" or dtype.itemsize > 8 or (dtype.kind == "u" and array.max(initial=0) >= 2**63):
            return array.astype(object)
        return array.astype(_FLOAT64 if dtype.kind == "f" else _INT64, order="C")
    flags = array.flags
    return array if flags.c_contiguous and flags.aligned else array.copy()


def _past_whole_floats(array: NDArray[Any]) -> bool:
    if array.dtype.kind not in "iuf":
        return False
    size = np.abs(array, dtype=np.float64, casting="unsafe")
    return bool(((size >= WHOLE_FLOATS) & (size < np.inf)).any())
