"""Data in memory, as the slices that each get a row of results: along some axes, in segments or by group."""

import math
from dataclasses import dataclass, replace

import numpy as np

from exactile import _kernel
from exactile.columns.column import Column
from exactile.columns.ordinals import Array
from exactile.columns.weights import Weights


@dataclass(frozen=True)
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
        """The distinct lengths of the slices, ascending."""
        if self.offsets is None:
            return np.array(self.column.values.shape[-1:])
        return distinct(np.diff(self.offsets))

    def index(self, row: int) -> tuple[slice | np.intp, ...]:
        """What picks slice `row` from the values, their gaps or their weights."""
        if self.offsets is not None:
            return (slice(self.offsets[row], self.offsets[row + 1]),)
        return np.unravel_index(row, self.column.values.shape[:-1])

    def where(self, wanted: Array) -> "Slices":
        """Only the `wanted` segments, by mask or by ascending number. All the others must be empty."""
        assert self.offsets is not None
        return replace(self, offsets=np.append(self.offsets[:-1][wanted], self.offsets[-1]))

    def for_kernel(self, counts: Array, nans: Array) -> _kernel.Slices | None:
        """The kernel's view, which writes how many values and NaNs each slice has. None for huge weights."""
        column, weights = self.column, self.weights
        if weights and weights.array.dtype == object:
            return None
        return _kernel.Slices(
            column.values,
            column.absent,
            weights.array if weights else None,
            _kernel.weight_exponent(float(weights.facts.largest)) if weights and weights.real else None,
            bool(weights and weights.facts.real),
            None if self.offsets is None else np.require(self.offsets, np.int64, ["C", "A"]),
            counts,
            nans,
        )


def along(column: Column, axes: tuple[int, ...], weights: Weights | None = None) -> Slices:
    """A slice for each index of the other axes."""
    shape = column.values.shape
    if axes == (len(shape) - 1,):
        return Slices(column, weights)
    outer = [axis for axis in range(len(shape)) if axis not in axes]
    # Any order within a slice will do, and that of the values' memory is the least likely to need a copy.
    inner = sorted(axes, key=lambda axis: -abs(column.values.strides[axis]))
    sliced = (*(shape[axis] for axis in outer), math.prod(shape[axis] for axis in axes))

    def arranged(array: Array) -> Array:
        return array.transpose(outer + inner).reshape(sliced)

    absent = None if column.absent is None else arranged(column.absent)
    moved = replace(column, values=arranged(column.values), absent=absent)
    return Slices(moved, weights and weights.like(arranged(weights.array)))


def grouped(
    column: Column, codes: Array, span: int, first: int = 0, weights: Weights | None = None
) -> tuple[Slices, Array]:
    """One copy, with a segment for each of `span` codes from `first`; and which of those codes occur.

    Rows keep their order within a segment. Those that are absent, or have another code, are left out.
    """
    offsets, occurs = np.empty(span + 1, np.int64), np.empty(span, bool)
    groups = _kernel.Grouping(codes, column.absent, first, offsets, occurs)

    def regrouped(array: Array) -> Array:
        copy = np.zeros(len(array), array.dtype.newbyteorder("="))
        groups.gather(array, copy)
        return copy.view(array.dtype)

    amounts = weights
    if weights and weights.array.dtype == object:  # Python ints can't pass through the kernel, but rows can
        amounts = weights.like(weights.array[regrouped(np.arange(len(codes)))])
    elif weights:
        amounts = weights.like(regrouped(weights.array))
    values = regrouped(column.values)
    rows = slice(offsets[-1])
    amounts = amounts and amounts.like(amounts.array[rows])
    return Slices(replace(column, values=values[rows], absent=None), amounts, offsets), occurs


def distinct(counts: Array) -> Array:
    """As `np.unique`, and quicker for the many small counts of short slices."""
    if counts.dtype != object and counts.max(initial=0) < 4 * len(counts):
        return np.flatnonzero(np.bincount(counts.astype(np.intp, copy=False)))
    return np.unique(counts)
