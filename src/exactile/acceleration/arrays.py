"""NumPy's and SciPy's functions, with their arguments and their types. Each raises for what it declines."""

import functools
import inspect
import sys
import warnings
from collections.abc import Callable
from typing import Any

import numpy as np

import exactile as ex
from exactile.acceleration.table import DeclinedError
from exactile.columns.ordinals import Array, DType
from exactile.percentiles.methods import find_definition

# The upper quartile of the standard normal distribution.
_NORMAL_QUARTILE = 0.6744897501960817
_MOST_WARNINGS = 100  # in one call. Python shows only the first by default


def numpy(name: str, /, *arguments: Any, **options: Any) -> Any:
    answer: Any = _median if name.endswith("median") else _quantiles
    return answer(name, *arguments, **options)


def stats(name: str, /, *arguments: Any, **options: Any) -> Any:
    answer: Any = {"iqr": _iqr, "median_abs_deviation": _mad, "trim_mean": _trim_mean}[name]
    return answer(*arguments, **options)


def ndimage(name: str, /, *arguments: Any, **options: Any) -> Any:
    """SciPy's answers for NaN follow no rule, so only SciPy can give them."""
    return getattr(ex.ndimage, name)(*arguments, **options, nan_policy="raise")


def _quantiles(
    name: str, a: Any, q: Any, axis: Any = None, out: Any = None, overwrite_input: bool = False,
    method: str = "linear", keepdims: bool = False, *, weights: Any = None,
) -> Any:  # fmt: skip
    values = _plain(a, "fiumM")
    if type(q) not in (float, int):
        q = _plain(q, "fiu", least_dimensions=0)
    q_kind: Any = type(q) if type(q) in (float, int) else (q.dtype, q.ndim)
    dtype = _host_type(name, values.dtype, q_kind, method, axis is None, weights is None)
    if values.dtype.kind == "f" and dtype != values.dtype:
        values = values.astype(dtype)  # it is wider, and the result must be rounded only to that
    elif dtype.kind in "iu" and not find_definition(method).picks:
        method = "lower"  # NumPy keeps integers where q is the integer 0 or 1
    if weights is not None:
        weights = _plain(weights, "fiu")
        # NumPy refuses a slice that has no weight, and lets a NaN of no weight spoil its slice.
        if not weights.all() and (values.ndim > 1 or np.isnan(values).any()):
            raise DeclinedError("weights of zero along an axis, or beside NaN")
    result = getattr(ex, name)(values, q, axis, _output(out), False, method, _flag(keepdims), weights=weights)
    if out is None and result.dtype != dtype:
        raise DeclinedError(f"NumPy gives {dtype} here")
    return _warning_of_empty_slices(name, values, axis, result)


def _median(
    name: str,
    a: Any,
    axis: Any = None,
    out: Any = None,
    overwrite_input: bool = False,
    keepdims: bool = False,
) -> Any:
    values = _plain(a, "bfium")
    result = getattr(ex, name)(values, axis, _output(out), False, _flag(keepdims))
    return _warning_of_empty_slices(name, values, axis, result)


def _iqr(
    x: Any,
    axis: Any = None,
    rng: Any = (25, 75),
    scale: Any = 1.0,
    nan_policy: Any = "propagate",
    interpolation: str = "linear",
    keepdims: bool = False,
) -> Any:
    if sorted(rng) != [25, 75] or interpolation not in ("linear", "lower", "higher", "midpoint", "nearest"):
        raise DeclinedError("another range than 25 to 75, or another interpolation")
    spread = _scipy(functools.partial(ex.iqr, method=interpolation), x, axis, nan_policy, keepdims)
    return _scaled(spread, scale, 2 * _NORMAL_QUARTILE)


def _mad(
    x: Any,
    axis: Any = 0,
    center: Any = None,
    scale: Any = 1.0,
    nan_policy: Any = "propagate",
    *,
    keepdims: bool = False,
) -> Any:
    if center not in (None, np.median):
        raise DeclinedError("another centre than the median")
    return _scaled(_scipy(ex.mad, x, axis, nan_policy, keepdims), scale, _NORMAL_QUARTILE)


def _trim_mean(
    a: Any, proportiontocut: Any, axis: Any = 0, *, nan_policy: Any = "propagate", keepdims: bool = False
) -> Any:
    if not isinstance(proportiontocut, int | float):
        raise DeclinedError("a share that is no plain number")
    mean = _scipy(functools.partial(ex.trimmed_mean, share=proportiontocut), a, axis, nan_policy, keepdims)
    scipy = sys.modules["scipy.stats"]
    if np.isnan(mean).any() and "nan_policy" not in inspect.signature(scipy.trim_mean).parameters:
        raise DeclinedError("a NaN, which this release of SciPy trims away")
    return mean


def _plain(given: Any, kinds: str, least_dimensions: int = 1) -> Array:
    """The array that NumPy would make of it, if that is of these kinds and has no behaviour of its own."""
    if type(given) is not np.ndarray:
        if hasattr(type(given), "__array_function__"):
            raise DeclinedError(f"a {type(given).__name__} has its own way")
        given = np.asanyarray(given)
    if type(given) is not np.ndarray or given.dtype.kind not in kinds or given.itemsize > 8:
        raise DeclinedError(f"values of type {given.dtype}")
    if not given.size or given.ndim < least_dimensions:
        raise DeclinedError("no values, or one with no axis")
    return given


def _output(out: Any) -> Array | None:
    if out is not None and (type(out) is not np.ndarray or out.dtype.kind != "f"):
        raise DeclinedError("an out= that is no plain array of floats")
    return out


def _flag(keepdims: Any) -> bool:
    """NumPy has a default of its own for it, which is true."""
    if not isinstance(keepdims, int | np.bool_):
        raise DeclinedError("a keepdims that is no bool")
    return bool(keepdims)


@functools.lru_cache(maxsize=256)
def _host_type(
    name: str, dtype: DType, q_kind: Any, method: str, is_whole: bool, is_unweighted: bool
) -> DType:
    """NumPy's rules for the result's type change between its releases, so it is asked, on four values.

    That also refuses whatever method or weights it refuses.
    """
    q = q_kind(1) if isinstance(q_kind, type) else np.ones((1,) * q_kind[1], q_kind[0])
    weights = {} if is_unweighted else {"weights": np.ones((2, 2))}
    result = getattr(np, name)(np.ones((2, 2), dtype), q, None if is_whole else 0, method=method, **weights)
    own: DType = result.dtype
    return own.newbyteorder("=")


def _warning_of_empty_slices(name: str, values: Array, axis: Any, result: Any) -> Any:
    """As NumPy does, where NaN is left out."""
    if name.startswith("nan") and np.isnan(result).any():
        for _ in range(min(int(np.isnan(values).all(axis).sum()), _MOST_WARNINGS)):
            warnings.warn("All-NaN slice encountered", RuntimeWarning, stacklevel=7)
    return result


def _scipy(statistic: Callable[..., Any], given: Any, axis: Any, nan_policy: Any, keepdims: bool) -> Any:
    values = _plain(given, "fiu")
    if nan_policy is None or values.dtype == np.float16:
        raise DeclinedError("nan_policy=None, or float16")
    result = statistic(values, axis=axis, nan_policy=nan_policy, keepdims=_flag(keepdims))
    if nan_policy == "omit" and np.isnan(result).any():
        raise DeclinedError("a slice is all NaN, of which SciPy warns")
    return result


def _scaled(spread: Any, scale: Any, normal: float) -> Any:
    if isinstance(scale, str) and scale.lower() == "normal":
        return spread / normal
    if type(scale) not in (int, float):
        raise DeclinedError("a scale that is no plain number")
    return spread / scale
