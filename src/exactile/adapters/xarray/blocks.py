"""Answering a question on a variable's array: at once, or a block at a time where Dask holds it."""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from exactile.adapters.questions import Query
from exactile.columns.column import PLAIN, Column
from exactile.columns.frames import is_dask
from exactile.columns.ordinals import Array
from exactile.columns.values import read_values
from exactile.columns.weights import read_weights
from exactile.percentiles.partition import Partition, Shape
from exactile.percentiles.results import Results

# From this many values in a group, a call for each group costs less than a code for each value.
_LARGE_GROUP = 1000


def checked(values: Any) -> Any:
    """Refuses what would fail only when it is computed, or would come back as another kind of array."""
    if not isinstance(values.dtype, np.dtype) or values.dtype.kind not in "biufmMO":
        raise TypeError(
            f"its type, {values.dtype}, is not NumPy's numbers or times; convert it, or leave it out"
        )
    if (
        isinstance(values, np.ndarray)
        or is_foreign(values)
        or isinstance(getattr(values, "magnitude", None), np.ndarray)
    ):
        return values
    if not is_dask(values) or values.dtype == object or "chunktype=numpy." not in repr(values):
        raise TypeError("it is held in neither a NumPy array nor a Dask array of numbers; call .as_numpy()")
    return values


def is_foreign(values: Any) -> bool:
    """Whether it is an array of a library such as JAX, which results must become again."""
    return not isinstance(values, np.ndarray) and hasattr(type(values), "__array_namespace__")


def like(values: Any, results: Any) -> Any:
    return values.__array_namespace__().asarray(results) if is_foreign(values) else results


def over_slices(
    compute: Callable[..., Any], arrays: list[Any], axes: Shape, before: Shape, after: Shape | None
) -> Any:
    """`compute` of the arrays, which have one shape, on blocks that are whole along `axes`.

    Its result has new axes of the sizes `before`. It keeps `axes`, unless it has those of `after` instead.
    """
    if not any(map(is_dask, arrays)):
        return like(arrays[0], compute(*arrays))
    import dask.array as da

    values, own = da.asarray(arrays[0]), list(range(-arrays[0].ndim, 0))
    if not is_dask(arrays[0]) or any(values.numblocks[axis] > 1 for axis in axes):
        # Joining chunks along a slice makes them longer, so the other axes are cut to match.
        values = values.rechunk(tuple(-1 if axis in axes else "auto" for axis in own))
    inputs = [part for array in arrays for part in (da.asarray(array).rechunk(values.chunks), own)]
    added = dict(enumerate(before + (after or ())))
    kept = [axis for axis in own if after is None or axis not in axes]
    indices = [*list(added)[: len(before)], *kept, *list(added)[len(before) :]]
    meta = np.empty((0,) * len(indices), compute(np.empty((0, *values.shape), values.dtype)).dtype)
    return da.blockwise(compute, indices, *inputs, new_axes=added, concatenate=True, meta=meta)


class Job(NamedTuple):
    """A question along some axes, which count from the end.

    The results have an axis for several quantiles, then the values' other axes, and then one for groups.
    """

    question: Query
    axes: Shape
    may_have_gaps: bool = False  # so that integers must become floats
    codes: Array | None = None  # the group of each entry of a slice, or -1
    groups: int = 0

    def on(self, values: Any, weights: Any = None) -> Any:
        if isinstance(values, np.ndarray) and weights is None:
            return self.solve(values)
        before = (len(self.question.several.items),) if self.question.several else ()
        after = None if self.question.per_row else () if self.codes is None else (self.groups,)
        return over_slices(
            self.solve, [values] if weights is None else [values, weights], self.axes, before, after
        )

    def solve(self, values: Any, weights: Any = None) -> Any:
        if self.codes is not None:
            return self._by_group(self.codes, values, weights)
        is_plain = weights is None and type(values) is np.ndarray and not self.may_have_gaps
        if is_plain and (answer := self.question.directly(values, self.axes)) is not None:
            return np.asarray(answer)
        column, amounts = self._read(values, weights)
        axes = tuple(axis + values.ndim for axis in self.axes)
        results = self.question.answer(Partition(replace(column, box=PLAIN), amounts, axes))
        shape = [size for axis, size in enumerate(values.shape) if self.question.per_row or axis not in axes]
        return self._finished(results, column, shape)

    def _read(self, values: Any, weights: Any) -> tuple[Column, Any]:
        column = read_values(values)
        if weights is None:
            return column, None
        if not np.any(weights):  # a chunk may hold only weights of zero, which is no fault of the whole
            return replace(column, absent=np.ones(values.shape, bool)), None
        return column, read_weights(weights, self.question.options.weighting, column)

    def _by_group(self, codes: Array, values: Any, weights: Any) -> Any:
        ends = tuple(range(-len(self.axes), 0))
        moved = np.moveaxis(values, self.axes, ends)
        outer = moved.shape[: -len(ends)]
        rows = moved.reshape((*outer, len(codes)))
        is_plain = weights is None and type(values) is np.ndarray and values.dtype.kind != "O"
        if is_plain and outer and not self.question.per_row and values.size > self.groups * _LARGE_GROUP > 0:
            return self._each_group(codes, rows)

        # Each slice has its own groups, and first one more for the entries that are in none.
        span = math.prod(outer) * (self.groups + 1)
        starts: Array = np.arange(
            1, span + 1, self.groups + 1, dtype=np.int32 if span < 2**31 - 1 else np.int64
        )
        every = (starts[:, None] + codes.astype(starts.dtype)).reshape(-1)
        weights = None if weights is None else np.moveaxis(weights, self.axes, ends).reshape(-1)
        column, amounts = self._read(rows.reshape(-1), weights)
        results = self.question.answer(Partition(replace(column, box=PLAIN), amounts, codes=every, span=span))
        if self.question.per_row:
            results = results.without(np.tile(codes < 0, len(starts)))
            return np.moveaxis(self._finished(results, column, moved.shape), ends, self.axes)
        results = results.take((starts[:, None] + np.arange(self.groups)).reshape(-1))
        return self._finished(results, column, (*outer, self.groups))

    def _each_group(self, codes: Array, rows: Array) -> Array:
        order = codes.argsort(kind="stable")
        members = np.split(order, codes[order].searchsorted(np.arange(self.groups)))[1:]
        alone = self._replace(axes=(-1,), codes=None)
        answers = [alone.solve(rows[..., _as_slice(own)]) for own in members]
        return np.moveaxis(np.stack(answers), 0, -1)

    def _finished(self, results: Results, column: Column, shape: Any) -> Any:
        has_gaps = results.missing is not None and results.missing.any()
        values = (results.with_nan() if self.may_have_gaps or has_gaps else results).values
        if several := self.question.several:
            values = np.moveaxis(values.reshape((*shape, len(several.items))), -1, 0)
        return self.question.statistic.box(column).array(values if several else values.reshape(shape))


def _as_slice(rising: Array) -> Array | slice:
    """Neighbouring rows need no copy."""
    is_unbroken = len(rising) and rising[-1] - rising[0] == len(rising) - 1
    return slice(rising[0], rising[-1] + 1) if is_unbroken else rising
