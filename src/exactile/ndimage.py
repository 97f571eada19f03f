"""SciPy's median, percentile and rank filters, with its arguments and answers. SciPy itself is not needed.

Each result is one of the input's values, in its type. `nan_policy` comes on top: a NaN spoils each window
that holds it, unless that is "omit" or "raise". `exactile.rolling` has the other definitions and statistics.
"""

import functools
import operator
import warnings
from fractions import Fraction
from typing import Any, NamedTuple

import numpy as np

from exactile import _kernel
from exactile.columns.column import Column
from exactile.columns.ordinals import Array, DType
from exactile.exact.numbers import brief, meant_value
from exactile.percentiles.options import NanPolicy, read_options
from exactile.percentiles.partition import Shape
from exactile.percentiles.quantiles import Quantiles
from exactile.percentiles.results import holds
from exactile.percentiles.rolling import solving
from exactile.percentiles.rolling.footprints import Arrangement, Footprint, read_footprint, read_mode
from exactile.percentiles.statistics.percentiles import Percentiles

__all__ = ["median_filter", "percentile_filter", "rank_filter"]


def median_filter(
    input: Any,
    size: Any = None,
    footprint: Any = None,
    output: Any = None,
    mode: Any = "reflect",
    cval: float = 0.0,
    origin: Any = 0,
    *,
    axes: Any = None,
    nan_policy: NanPolicy | None = None,
) -> Array:
    """The median of the window around each element. Of an even count, it is the upper of the middle two.

    >>> median_filter([[1, 2, 3], [4, 99, 6], [7, 8, 9]], 3)
    array([[2, 3, 3],
           [4, 6, 6],
           [7, 8, 9]])

    Args:
        input: An array of numbers.
        size: The window's length along each axis, or one length for all.
        footprint: In place of `size`, booleans that say which cells belong to a window.
        output: An array to write to, or the result's type.
        mode: What lies past the edges: "reflect", "mirror", "nearest", "wrap" or "constant".
        cval: That constant.
        origin: How far each window is moved towards lower indices, for each axis or for all.
        axes: The axes along which the windows move, if not all. As in SciPy, a window's own axes
            belong to these in rising order.
        nan_policy: "omit" leaves NaN out of each window, and "raise" refuses it.
    """
    return _filter(input, ("percentile", 50), size, footprint, output, mode, cval, origin, axes, nan_policy)


def percentile_filter(
    input: Any,
    percentile: Any,
    size: Any = None,
    footprint: Any = None,
    output: Any = None,
    mode: Any = "reflect",
    cval: float = 0.0,
    origin: Any = 0,
    *,
    axes: Any = None,
    nan_policy: NanPolicy | None = None,
) -> Array:
    """Of each window's n values, that of rank floor(n * percentile / 100). A negative one has 100 added.

    The other arguments are those of `median_filter`.
    """
    wanted = ("percentile", _hashable(percentile))
    return _filter(input, wanted, size, footprint, output, mode, cval, origin, axes, nan_policy)


def rank_filter(
    input: Any,
    rank: int,
    size: Any = None,
    footprint: Any = None,
    output: Any = None,
    mode: Any = "reflect",
    cval: float = 0.0,
    origin: Any = 0,
    *,
    axes: Any = None,
    nan_policy: NanPolicy | None = None,
) -> Array:
    """The value of this rank in each window: 0 is the least, and -1 the greatest.

    Where NaN is left out, the rank keeps its share of the way from the least to the greatest. The other
    arguments are those of `median_filter`.
    """
    wanted = ("rank", operator.index(rank))
    return _filter(input, wanted, size, footprint, output, mode, cval, origin, axes, nan_policy)


class _Plan(NamedTuple):
    dtype: DType  # in which the values are filtered
    arrangement: Arrangement
    question: solving.KernelQuestion


def _filter(
    input: Any,
    wanted: tuple[str, Any],
    size: Any,
    footprint: Any,
    output: Any,
    mode: Any,
    cval: Any,
    origin: Any,
    axes: Any,
    nan_policy: NanPolicy | None,
) -> Array:
    values = np.asarray(input)
    if values is not input and np.ma.is_masked(input):
        raise TypeError(
            "the input has masked entries, which SciPy's filters ignore; exactile.rolling leaves them out"
        )
    if footprint is not None:
        if size is not None:
            warnings.warn("ignoring size because footprint is set", UserWarning, stacklevel=3)
        mask = np.asarray(footprint, bool)
        size, footprint = mask.shape, mask.tobytes()
    results = _read_output(output, values)
    window = (_hashable(size), footprint, _hashable(mode), _hashable(origin), _hashable(axes))
    plan = _plan(values.shape, values.dtype, results.dtype, wanted, window, _hashable(cval), nan_policy)
    if nan_policy == "raise":
        solving.refuse_nan(Column(values))

    arrangement = plan.arrangement
    is_direct = arrangement.order is None and results.dtype == plan.dtype
    if output is not None:
        is_direct &= results.flags.carray and not np.may_share_memory(values, results)
    table = results if is_direct else np.empty(arrangement.shape, plan.dtype)
    viewed = arrangement.view(values.astype(plan.dtype, copy=False))
    spoils = nan_policy != "omit"
    _kernel.filter(viewed, None, arrangement.for_kernel, 1, plan.question, table, None, None, spoils, False)
    if not is_direct:
        _copy_in_strips(arrangement.restore(table, (), values.shape), results)
    return results


def _hashable(argument: Any) -> Any:
    if type(argument) is np.ndarray:
        if argument.ndim > 1:
            raise TypeError(
                f"an array of shape {argument.shape} can only be a footprint; pass it as footprint="
            )
        argument = argument.tolist()
    return tuple(argument) if type(argument) is list else argument


def _read_output(output: Any, values: Array) -> Array:
    if output is None:
        return np.empty(values.shape, values.dtype if values.dtype.isnative else values.dtype.name)
    if isinstance(output, type | np.dtype | str):
        return np.empty(values.shape, output)
    results: Array = np.asarray(output)
    if results.shape != values.shape:
        raise RuntimeError(f"output has the shape {results.shape}, but the input has {values.shape}")
    return results


def _copy_in_strips(moved: Array, results: Array) -> None:
    """An array whose axes were moved is copied several times faster in strips that stay in the cache."""
    moved, results = np.atleast_1d(moved, results)
    step = 1 if moved.shape[-1] <= 4 else max(16, 2**15 * moved.shape[-1] // max(moved.size, 1))
    for start in range(0, moved.shape[-1], step):
        np.copyto(results[..., start : start + step], moved[..., start : start + step], "unsafe")


# Reading the arguments takes longer than filtering a small image does.
@functools.lru_cache(maxsize=16)
def _plan(
    shape: Shape,
    dtype: DType,
    result_dtype: DType,
    wanted: tuple[str, Any],
    window: tuple[Any, ...],
    cval: Any,
    nan_policy: NanPolicy | None,
) -> _Plan:
    if dtype.kind not in "biuf" or dtype.itemsize > 8 or result_dtype.kind not in "biuf":
        refusal = TypeError if dtype.kind == "c" else RuntimeError
        raise refusal(f"can't filter {dtype} into {result_dtype}; the types must be real, of up to 64 bits")
    footprint = _read_window(len(shape), *window)
    q = _read_quantile(*wanted, footprint.cells)
    options = read_options("upper_inverted_cdf", nan_policy)  # which picks rank floor(n * q), from 0
    constant = _read_constant(cval if footprint.mode == "constant" else 0, np.dtype(dtype.name), result_dtype)
    return _Plan(
        constant.dtype,
        footprint.arrange(shape or (1,), solving.bits_of(constant), q == Fraction(1, 2)),
        solving.kernel_question(Percentiles(Quantiles([q], ())), options, footprint.cells),
    )


def _read_window(ndim: int, size: Any, cells: bytes | None, mode: Any, origin: Any, axes: Any) -> Footprint:
    """The errors are of SciPy's kinds, and hold the words that programs may look for in them."""
    if size is None:
        raise RuntimeError("no footprint or filter size provided")
    if ndim == 0:
        return read_footprint(1, 1, (0,), True, 0, "nearest")
    hint = "; for a colour picture, pass axes=(0, 1)" if axes is None and ndim == 3 else ""
    axes = _read_axes(axes, ndim)
    if cells is not None and len(size) != len(axes):
        raise RuntimeError(f"footprint.ndim ({len(size)}) must match len(axes) ({len(axes)}){hint}")
    for name, given in (("size", size), ("origin", origin)):
        if isinstance(given, tuple) and len(given) != len(axes):
            raise RuntimeError(
                f"{name}={brief(given)}: a sequence argument must have length equal to input rank, "
                f"or to that of axes, which is {len(axes)}{hint}"
            )
    # SciPy pairs a window with the axes in rising order, and origins likewise if every axis has one.
    if isinstance(origin, tuple) and len(axes) < ndim:
        origin = tuple(origin[axes.index(axis)] for axis in sorted(axes))
    window = size if cells is None else np.frombuffer(cells, bool).reshape(size)
    try:
        read_footprint(window, ndim, sorted(axes), True, 0, read_mode(mode))
    except ValueError as error:
        raise RuntimeError(str(error)) from None
    return read_footprint(window, ndim, sorted(axes), True, origin, mode)


def _read_axes(axes: Any, ndim: int) -> tuple[int, ...]:
    if axes is None:
        return tuple(range(ndim))
    given = [operator.index(axis) for axis in (axes if np.iterable(axes) else [axes])]
    if not all(-ndim <= axis < ndim for axis in given):
        raise ValueError(f"axes={brief(axes)} is out of range for an input of {ndim} dimensions")
    if len({axis % ndim for axis in given}) < len(given):
        raise ValueError(f"axes must be unique, but axes={brief(axes)} names one twice")
    return tuple(axis % ndim for axis in given)


def _read_quantile(kind: str, number: Any, cells: int) -> Fraction:
    if kind == "rank":
        if not -cells <= number < cells:
            raise RuntimeError(
                f"rank={number} is outside a window of {cells:,} cells; give {-cells} to {cells - 1}"
            )
        return Fraction(number % cells, max(cells - 1, 1))
    meant = meant_value(number, 100)
    if not -1 <= meant <= 1:
        raise RuntimeError(f"percentile={brief(number)} is outside [-100, 100]")
    return Fraction(meant + 1 if meant < 0 else meant)


def _read_constant(cval: Any, dtype: DType, result_dtype: DType) -> Array:
    """`cval` in the type in which to filter. That is the values' own, unless it would change a result."""
    is_in_range = dtype.kind == "f" or (np.isfinite(cval) and holds(dtype, int(cval)))
    # A cast keeps the order, so it makes no difference whether the results or `cval` undergo it.
    if holds(dtype, cval) or (is_in_range and result_dtype == dtype and dtype.kind != "b"):
        return np.array(cval).astype(dtype)
    return np.array(cval, np.float64)
