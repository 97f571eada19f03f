"""A line with only pandas' arguments, on plain numbers or times, by way of the public `quantile`.

pandas takes 5 microseconds for the median of 1,000 values, which is less than it takes to set out a question.
"""

from typing import Any

import numpy as np
import pandas as pd

from exactile.adapters.pandas import internals
from exactile.adapters.pandas.arguments import INTERPOLATIONS
from exactile.percentiles.functions import quantile

# Those whose quantiles have the same type in pandas and in exactile. For float32, only the median has.
_PLAIN = {np.dtype(name) for name in ("f8", "i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8")}
_FLOAT32 = np.dtype(np.float32)
_FEW = 20_000  # up to here, copying the values from under a mask is quicker than handing over the mask


def quantile_directly(data: Any, q: float | None, axis: Any, method: str) -> Any:
    """The quantile `q`, or if that is None the median. The result is None for any other line."""
    share = 0.5 if q is None else q
    if method not in INTERPOLATIONS or type(axis) is not int or axis:
        return None
    if isinstance(data, pd.DataFrame):
        return _of_frame(data, q, share) if method == "linear" else None
    if not isinstance(data, pd.Series) or (values := _values(array := internals.array_of(data), q)) is None:
        return None
    result = quantile(values, share, method=method, nan_policy="omit")
    return internals.boxed_like(array, result) if values.dtype.kind in "mM" else result


def _values(array: Any, q: Any) -> Any:
    values, mask = internals.bare(array) or (None, None)
    if mask is not None:
        values = values[~mask] if q is None and len(mask) < _FEW else None  # type: ignore[index]
    if values is None or not values.size or isinstance(array, pd.arrays.PeriodArray):
        return None
    is_plain = values.dtype in _PLAIN or values.dtype.kind in "mM" or (q is None and values.dtype == _FLOAT32)
    return values if is_plain else None


def _of_frame(frame: Any, q: Any, share: float) -> Any:
    """Where the columns' results are all numbers, whose common type is float64."""
    results, is_masked, is_wide = np.empty(len(frame.columns)), False, False
    for array, places in internals.blocks_of(frame):
        if (values := _values(array, q)) is None or values.dtype.kind in "mM":
            return None
        results[places] = quantile(values, share, -1, nan_policy="omit")
        is_masked, is_wide = is_masked or values is not array, is_wide or values.dtype != _FLOAT32
    if not is_wide:
        return None
    array = pd.arrays.FloatingArray(results, np.isnan(results)) if is_masked else results
    return internals.series_like(frame, array, frame.columns.view(), q).__finalize__(frame)
