"""Whether our answer and a host's differ by more than the host's rounding."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from exactile.columns.frames import columns_of, library_of
from exactile.columns.ordinals import Array

# A host rounds a few times, in numbers that may be larger than the result.
_ULPS = 64
_RANK_ERROR = 1e-12  # It also rounds the rank, which may be in the thousands.


def is_lazy(result: Any) -> bool:
    if library_of(result) == "polars":
        return not hasattr(type(result), "shape")
    return library_of(result) == "xarray" and bool(result.chunks)


def first_difference(ours: Any, theirs: Any) -> str:
    """In words, or empty if there is none."""
    for own, other in zip(_arrays(ours), _arrays(theirs), strict=False):
        if own.shape != other.shape:
            return f"the shape {other.shape} became {own.shape}"
        differ = np.flatnonzero(_differ(own.ravel(), other.ravel()))
        if len(differ):
            among = f", and {len(differ):,} of {own.size:,} values differ" if own.size > 1 else ""
            return f"{other.flat[differ[0]]} became {own.flat[differ[0]]}{among}"
    return ""


def _arrays(result: Any) -> list[Array]:
    if isinstance(result, tuple):
        return [array for part in result for array in _arrays(part)]
    if library_of(result) == "pandas" and str(getattr(result, "dtype", "")) == "category":
        return [np.asarray(getattr(result, "array", result).codes)]
    columns = result if isinstance(result, Mapping) else columns_of(result)
    if columns is not None:
        return [array for column in columns.values() for array in _arrays(column)]
    if library_of(result) == "pandas" and not hasattr(result, "shape"):
        result = result.to_numpy() if hasattr(result, "to_numpy") else np.nan  # a time, or NA
    elif library_of(result) == "pandas" and hasattr(result.dtype, "unit"):
        result = result.to_numpy(f"{result.dtype.kind}8[{result.dtype.unit}]")  # with no zone
    return [np.asarray(result)]


def _differ(ours: Array, theirs: Array) -> Array:
    kinds = {ours.dtype.kind, theirs.dtype.kind}
    if kinds <= set("mM"):
        # Hosts take times through float64, and may cut off where we round.
        own, other = (times.astype(ours.dtype).astype(np.int64).astype(float) for times in (ours, theirs))
        return np.asarray(np.abs(own - other) > np.maximum(np.abs(other) * 2.0**-50, 1))
    if kinds <= set("biuf") and "f" in kinds:
        ulp = float(np.finfo(ours.dtype if ours.dtype.kind == "f" else theirs.dtype).eps)
        epsilon = max(_ULPS * ulp, _RANK_ERROR)
        scale = float(np.abs(theirs[np.isfinite(theirs)]).max(initial=0))
        # A result near zero may lie between larger values, but one huge result must not hide all the others.
        return ~np.isclose(ours, theirs, epsilon, epsilon * scale / 2**10, equal_nan=True)
    if kinds <= set("biu"):
        return np.asarray(ours != theirs)
    pairs = zip(ours.tolist(), theirs.tolist(), strict=True)
    return np.array([_objects_differ(own, other) for own, other in pairs], bool)


def _objects_differ(ours: Any, theirs: Any) -> bool:
    if isinstance(ours, float) and isinstance(theirs, float):
        return bool(_differ(np.array([ours]), np.array([theirs]))[0])
    return repr(ours) != repr(theirs)
