"""Which values belong together, and the way back from those slices to rows."""

import itertools
import math
import operator
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from exactile import _kernel
from exactile._records import frozen_record
from exactile.columns.column import Column
from exactile.columns.ordinals import Array, to_ordinals
from exactile.columns.weights import Weights
from exactile.exact.numbers import brief
from exactile.percentiles.options import NO_AXIS

Shape = tuple[int, ...]


@frozen_record
class Slices:
    """The slices of `column` along its last axis, in C order. The weights have the values' shape.

    With `offsets` the column has one axis, and slice i runs from `offsets[i]` up to `offsets[i + 1]`.
    """

    column: Column
    weights: Weights | None = None
    offsets: Array | None = None

    def __len__(self) -> int:
        return math.prod(self.column.values.shape[:-1]) if self.offsets is None else len(self.offsets) - 1

    def sizes(self) -> Array:
        """The length of each."""
        if self.offsets is None:
            return np.broadcast_to(self.column.values.shape[-1], len(self))
        return np.diff(self.offsets)

    def present(self, row: int) -> tuple[Array, Array | None]:
        """The values of slice `row` that are not absent, and their weights."""
        index: Any
        if self.offsets is None:
            index = np.unravel_index(row, self.column.values.shape[:-1])
        else:
            index = slice(self.offsets[row], self.offsets[row + 1])
        kept = slice(None) if self.column.absent is None else ~self.column.absent[index]
        return self.column.values[index][kept], self.weights.array[index][kept] if self.weights else None

    def for_kernel(self) -> tuple[Array, Array | None, Array | None, Array | None]:
        """The values, their mask, their weights and the offsets."""
        offsets = None if self.offsets is None else np.require(self.offsets, np.int64, ["C", "A"])
        return self.column.values, self.column.absent, self.weights.array if self.weights else None, offsets

    def batches(self, count: int) -> Iterator["Partition"]:
        """The slices as segments, `count` of them at a time."""
        column, offsets = self.column.map(np.ravel), np.append(0, self.sizes().cumsum())
        weights = self.weights and self.weights.like(self.weights.array.ravel())
        for first in range(0, len(self), count):
            own = offsets[first : first + count + 1]
            rows = slice(own[0], own[-1])
            part = column.map(operator.itemgetter(rows))
            yield Partition(part, weights and weights.like(weights.array[rows]), offsets=own - own[0])

    def counts_under(self, most: int) -> bool:
        """Whether the weights, if any, are counts that add up to less than `most`."""
        if not self.weights:
            return True
        facts = self.weights.facts
        return not facts.are_shares and int(facts.largest) * self.weights.array.size < most


@frozen_record
class Partition:
    """The slices of a column: those along `axes`, the segments between `offsets`, or groups by `codes`."""

    column: Column
    weights: Weights | None = None
    axes: Shape = (0,)
    offsets: Array | None = None  # from 0 to the last row
    codes: Array | None = None  # a row's group is the ordinal of its code less `first`, and under `span`
    first: int = 0
    span: int = 0
    # If given, a group with no rows gets no slice, and the pass over the codes marks the others here.
    occurs: Array | None = None

    @cached_property
    def slices(self) -> Slices:
        if self.offsets is not None:
            return Slices(self.column, self.weights, self.offsets)
        return self._along_axes() if self.codes is None else self._grouped()

    def row_codes(self) -> Array | None:
        """Each row's code, in one dimension; or None where there is one slice."""
        if self.codes is not None or len(self.slices) == 1:
            return self.codes
        count = len(self.slices)
        numbers = np.arange(count, dtype=np.int32 if count < 2**31 else np.int64)
        if self.offsets is not None:
            return numbers.repeat(np.diff(self.offsets))
        shape = self.column.values.shape
        return np.broadcast_to(numbers.reshape(Axes(shape, self.axes).kept(True)), shape).reshape(-1)

    def row_slices(self) -> Array:
        """The index of each row's slice, in the column's shape."""
        if (codes := self.row_codes()) is None:
            return np.zeros(self.column.values.shape, np.intp)
        if codes.dtype.kind != "i" or self.first:
            codes = to_ordinals(codes).astype(np.int64, copy=False) - self.first
        return codes.reshape(self.column.values.shape)

    def in_rows(self, in_slices: Array, filler: Any) -> Array:
        """A result for each value of each slice in turn, put back where that value came from.

        Rows that are in no slice get `filler`.
        """
        if self.codes is not None:
            return self._grouping.put_back(in_slices, filler)
        if self.axes == (self.column.values.ndim - 1,):
            return in_slices.reshape(self.column.values.shape)
        outer, inner = self._outer_and_inner()
        shape = [self.column.values.shape[axis] for axis in outer + inner]
        return np.asarray(in_slices.reshape(shape).transpose(np.argsort(outer + inner)), order="C")

    @cached_property
    def _grouping(self) -> "Grouping":
        assert self.codes is not None
        return Grouping(self.codes, self.first, self.span, self.column.absent, self.occurs)

    def _outer_and_inner(self) -> tuple[list[int], list[int]]:
        """Within a slice, the order of the values' memory is the least likely to need a copy."""
        values = self.column.values
        outer = [axis for axis in range(values.ndim) if axis not in self.axes]
        return outer, sorted(self.axes, key=lambda axis: -abs(values.strides[axis]))

    def _along_axes(self) -> Slices:
        column, weights, shape = self.column, self.weights, self.column.values.shape
        if self.axes == (len(shape) - 1,):
            return Slices(column, weights)
        outer, inner = self._outer_and_inner()
        sliced = (*(shape[axis] for axis in outer), math.prod(shape[axis] for axis in inner))

        def arranged(array: Array) -> Array:
            return array.transpose(outer + inner).reshape(sliced)

        return Slices(column.map(arranged), weights and weights.like(arranged(weights.array)))

    def _grouped(self) -> Slices:
        """One copy, in which each group's rows lie together in their order. Absent rows are left out."""
        grouping = self._grouping
        column = replace(self.column, values=grouping.gather(self.column.values), absent=None)
        weights = self.weights and self.weights.like(grouping.gather(self.weights.array))
        offsets = grouping.offsets
        if self.occurs is not None:
            offsets = np.append(offsets[:-1][self.occurs], offsets[-1])
        return Slices(column, weights, offsets)


class Grouping:
    """Moves the rows of each group together along the last axis, in their order, and back."""

    def __init__(
        self, codes: Array, first: int, span: int, absent: Array | None = None, occurs: Array | None = None
    ) -> None:
        self.offsets: Array = np.empty(span + 1, np.int64)
        occurs = np.empty(span, bool) if occurs is None else occurs
        self._native, self._size = _kernel.Grouping(codes, absent, first, self.offsets, occurs), len(codes)

    def rows(self) -> Array:
        """Where each grouped row came from."""
        return self.gather(np.arange(self._size))

    def gather(self, items: Array) -> Array:
        if items.dtype == object:  # objects can't pass through the kernel, but row numbers can
            return items[..., self.rows()]
        grouped = np.empty(items.shape, items.dtype.newbyteorder("="))
        for series in itertools.product(*map(range, items.shape[:-1])):
            self._native.gather(items[series], grouped[series])
        return grouped.view(items.dtype)[..., : self.offsets[-1]]

    def put_back(self, grouped: Array, filler: Any) -> Array:
        """One series back in its rows, with `filler` in those that are in no group."""
        if len(grouped) == self._size:
            return self.scatter(grouped)
        items = np.full(self._size, filler, grouped.dtype)
        items[self.rows()] = grouped
        return items

    def scatter(self, grouped: Array, spare: Array | None = None) -> Array:
        """Every row back in its place. To save memory, `grouped` and `spare` may be overwritten."""
        if grouped.dtype == object:
            grouped[..., self.rows()] = grouped.copy()
        elif grouped.size:
            if spare is None or (spare.size, spare.itemsize) != (self._size, grouped.itemsize):
                spare = np.empty(self._size, grouped.dtype)
            spare = spare.reshape(self._size).view(grouped.dtype)
            for series in grouped.reshape(-1, self._size):
                self._native.scatter(series, spare)
                if grouped.size == self._size:
                    return spare.reshape(grouped.shape)
                series[:] = spare
        return grouped


def first_rows(codes: Array, first: int, span: int) -> Array:
    """The first row of each group, or -1 if it has none."""
    rows = np.full(span, -1)
    _kernel.find_first_rows(codes, first, span, rows)
    return rows


class Axes(NamedTuple):
    """The shape of some values, and the axes that each slice runs along."""

    shape: Shape
    reduced: Shape

    @staticmethod
    def read(axis: Any, shape: Shape) -> "Axes":
        """NumPy's `axis` argument."""
        if axis is NO_AXIS and len(shape) > 1:
            raise ValueError(
                f"the values are a table of shape {shape}, which some libraries take by column and others "
                "as a whole; pass axis=0 for each column, axis=1 for each row, or axis=None to pool them"
            )
        if axis is None or axis is NO_AXIS:
            return Axes(shape, tuple(range(len(shape))))
        try:
            given = [operator.index(one) for one in (axis if isinstance(axis, Iterable) else [axis])]
        except TypeError:
            raise TypeError(f"axis={brief(axis)} is not an int or a tuple of ints") from None
        for one in given:
            if not -len(shape) <= one < len(shape):
                raise np.exceptions.AxisError(
                    f"axis {brief(one)} is out of bounds for array of dimension {len(shape)}"
                )
        reduced = tuple(one % len(shape) for one in given)
        if len(set(reduced)) < len(reduced):
            raise ValueError(f"axis={axis!r} names an axis twice")
        return Axes(shape, reduced)

    def kept(self, keepdims: bool = False) -> Shape:
        """The shape of one result for each slice."""
        if keepdims:
            return tuple(1 if axis in self.reduced else size for axis, size in enumerate(self.shape))
        return tuple(size for axis, size in enumerate(self.shape) if axis not in self.reduced)

    def spread(self, weights: Any) -> Any:
        """Weights in the values' shape, from that shape or, as in NumPy, from that of the reduced axes."""
        shape, reduced = self
        if weights.shape == shape:
            return weights
        along = tuple(shape[axis] for axis in reduced)
        if weights.shape != along:
            needed = f"{shape}" if len(reduced) == len(shape) else f"{shape}, or {along} along the axis"
            raise ValueError(
                f"weights of shape {weights.shape} don't match the values; they need shape {needed}"
            )
        spread = [size if axis in reduced else 1 for axis, size in enumerate(shape)]
        return np.broadcast_to(weights.transpose(np.argsort(reduced).tolist()).reshape(spread), shape)
