"""`interp` along an axis, where each column has knots of its own."""

import math
import operator
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from exactile import _kernel
from exactile.columns.column import Column
from exactile.columns.numbers import holds_whole_floats
from exactile.columns.ordinals import Array, DType

NAT = np.iinfo(np.int64).min


def columns_last(x: Array, xp: Array, fp: Array, axis: int) -> list[Array]:
    """Views with `axis` moved to the end, and the other axes broadcast together."""
    given = {"x": x, "xp": xp, "fp": fp}
    shapes = ", ".join(f"{name} {array.shape}" for name, array in given.items())
    dimensions = max(array.ndim for array in given.values())
    if not xp.ndim or not fp.ndim or any(array.ndim not in (0, 1, dimensions) for array in given.values()):
        raise ValueError(f"the shapes are {shapes}; each must have one dimension, or as many as the others")
    if not -dimensions <= operator.index(axis) < dimensions:
        raise np.exceptions.AxisError(axis, dimensions)
    moved = [np.moveaxis(own, axis, -1) if own.ndim > 1 else own.reshape(-1) for own in given.values()]
    try:
        others = np.broadcast_shapes(*(own.shape[:-1] for own in moved))
    except ValueError:
        raise ValueError(f"the shapes are {shapes}; they must agree except along axis {axis}") from None
    if moved[1].shape[-1] != moved[2].shape[-1]:
        raise ValueError(f"the shapes are {shapes}; xp and fp must be equally long along axis {axis}")
    return [np.broadcast_to(own, (*others, own.shape[-1])) for own in moved]


def interp_columns(
    x: Array,
    xp: Array,
    fp: Array,
    axis: int,
    ends: list[float | None] | None,
    omit: bool,
    one_column: Callable[[Array, Array, Array], Any],
    dtype: DType,
) -> Array:
    """The results of every column. `one_column` serves those that the kernel leaves.

    `ends` holds `left` and `right` as floats, or is None if the kernel is not to be asked.
    """
    tables = columns_last(x, xp, fp, axis)
    # The results are laid out as the largest input is, and the kernel follows that order.
    model = max((x, xp, fp), key=lambda own: (own.ndim, own.size))
    shape = list(tables[0].shape[:-1])
    shape.insert(axis % model.ndim, tables[0].shape[-1])
    results: Array = np.empty_like(model, np.float64 if dtype == np.float16 else dtype, shape=shape)
    by_column = np.moveaxis(results, axis, -1)
    order = [*np.argsort([-stride for stride in by_column.strides[:-1]], kind="stable").tolist(), -1]
    ordered = by_column.transpose(order)

    left_over: Sequence[int] = range(math.prod(ordered.shape[:-1]))
    if ends and (readable := _for_kernel(x, xp, fp)):
        points, positions, values = (own.transpose(order) for own in columns_last(*readable, axis))
        wanted = None if omit and _same_rising_positions(*readable[:2]) else points
        options = ends[0], ends[1], omit, dtype != np.float64
        left_over = sorted({*_kernel.interp_columns(wanted, positions, values, ordered, *options)})
    for number in left_over:
        place = np.unravel_index(number, ordered.shape[:-1])
        column = tuple(int(place[at]) for at in np.argsort(order[:-1]))
        try:
            by_column[column] = one_column(*(table[column] for table in tables))
        except ValueError as error:
            raise ValueError(f"in the column at {column}, {error}" if column else str(error)) from None
    return results.astype(dtype, copy=False) if x.ndim else by_column[..., 0][()]


def _for_kernel(x: Array, xp: Array, fp: Array) -> tuple[Array, Array, Array] | None:
    """The arrays in types that the kernel reads, if those hold them. Only a time's ticks can be NaT."""
    if x.dtype.kind == "m":
        positions = x.view(np.int64), xp.view(np.int64)
    elif x.dtype == xp.dtype == np.int64 and min(x.min(initial=0), xp.min(initial=0)) > NAT:
        positions = x, xp
    elif holds_whole_floats(Column(x)) and holds_whole_floats(Column(xp)):
        positions = _as_floats(x), _as_floats(xp)
    else:
        return None
    return (*positions, _as_floats(fp)) if holds_whole_floats(Column(fp)) else None


def _as_floats(array: Array) -> Array:
    return array if array.dtype.kind == "f" else array.astype(np.float64)


def _same_rising_positions(x: Array, xp: Array) -> bool:
    if xp.ndim != 1 or xp.size == 0 or not np.array_equal(x, xp):
        return False
    return bool(xp[0] > NAT and np.isfinite(xp[-1]) and (xp[1:] > xp[:-1]).all())
