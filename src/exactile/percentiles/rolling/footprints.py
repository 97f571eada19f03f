"""Windows over several axes, or with something past the ends: the caller's arguments, checked."""

import math
from collections.abc import Sequence
from typing import Any, Literal, NamedTuple, TypeAlias, get_args

import numpy as np

from exactile import _kernel
from exactile.columns.ordinals import Array
from exactile.exact.numbers import brief
from exactile.percentiles.partition import Shape
from exactile.percentiles.rolling.windows import is_whole, read_min_periods

Mode: TypeAlias = Literal["constant", "nearest", "reflect", "mirror", "wrap"]
_MODES = (None, *get_args(Mode))  # in the order of the kernel's enumeration
_MODE_NAMES = {"grid-constant": "constant", "grid-mirror": "reflect", "grid-wrap": "wrap"}
_MOST_CHANNELS, _SQUARES = 4, (3, 5, 7)  # the sides of those whose medians the kernel takes among channels


class Extent(NamedTuple):
    """Along one axis, the window of index i is `size` indices from i - before."""

    size: int
    before: int

    @property
    def after(self) -> int:
        return self.size - 1 - self.before


ALONE = Extent(1, 0)  # along an axis that windows don't move along


class Arrangement(NamedTuple):
    """An array's axes as the kernel takes them: two or more, with those that windows move along last."""

    order: tuple[int, ...] | None  # of the axes, unless they stay as they are
    shape: Shape
    for_kernel: tuple[list[Extent], Array | None, int, int, int]

    def view(self, array: Array) -> Array:
        return (array if self.order is None else array.transpose(self.order)).reshape(self.shape)

    def restore(self, planes: Array, leading: Shape, shape: Shape) -> Array:
        """Results for the view of an array of this `shape`, with `leading` axes before its own."""
        if self.order is None:
            return planes.reshape(leading + shape)
        moved = planes.reshape(leading + tuple(shape[axis] for axis in self.order))
        return moved.transpose(*range(len(leading)), *(len(leading) + np.argsort(self.order)))


class Footprint(NamedTuple):
    extents: tuple[Extent, ...]  # one for each axis of the values
    mask: Array | None  # which cells of the box belong to a window, unless all do
    mode: str | None  # without one, windows shrink at the ends

    @property
    def cells(self) -> int:
        box = math.prod(extent.size for extent in self.extents)
        return box if self.mask is None else int(np.count_nonzero(self.mask))

    def within(self, shape: Shape) -> "Footprint":
        """Without the parts of a shrinking window that never lie in an array of this shape."""
        extents, parts = [], []
        for extent, length in zip(self.extents, shape, strict=True):
            farthest = max(length - 1, 0) if self.mode is None else extent.size
            before, after = min(extent.before, farthest), min(extent.after, farthest)
            extents.append(Extent(before + 1 + after, before))
            parts.append(slice(extent.before - before, extent.before + 1 + after))
        return Footprint(tuple(extents), None if self.mask is None else self.mask[tuple(parts)], self.mode)

    def arrange(self, shape: Shape, constant: int, interleave: bool) -> Arrangement:
        """`constant` is the bits of `cval`. With `interleave`, a picture's colours may stay side by side."""
        sizes = tuple(extent.size for extent in self.extents)
        if math.prod(sizes) > _kernel.MOST_CELLS:
            raise ValueError(
                f"a window of {brief(sizes)} is past the limit of {_kernel.MOST_CELLS:,} cells; "
                "give a smaller one"
            )
        mode = _MODES.index(self.mode)
        is_square = self.mask is None and sizes[-3:] in [(side, side, 1) for side in _SQUARES]
        if interleave and is_square and math.prod(sizes[:-3]) == 1 and 0 < shape[-1] <= _MOST_CHANNELS:
            return Arrangement(
                None,
                (*shape[:-2], shape[-2] * shape[-1]),
                (list(self.extents[:-1]), None, mode, constant, shape[-1]),
            )

        order = sorted(range(len(shape)), key=lambda axis: sizes[axis] > 1)
        mask = None if self.mask is None else np.ascontiguousarray(self.mask.transpose(order))
        extents, moved = [self.extents[axis] for axis in order], tuple(shape[axis] for axis in order)
        if len(shape) == 1:
            extents, moved = [ALONE, *extents], (1, *moved)
        return Arrangement(
            None if order == sorted(order) else tuple(order), moved, (extents, mask, mode, constant, 1)
        )


def is_footprint(window: Any) -> bool:
    """Whether a window is sizes or a footprint, and not a count of rows or a duration."""
    return isinstance(window, tuple | list) or (isinstance(window, np.ndarray) and window.ndim > 0)


def read_mode(mode: Any) -> str:
    name = _MODE_NAMES.get(mode, mode) if isinstance(mode, str) else None
    if name is None or name not in _MODES:
        raise ValueError(
            f"mode={brief(mode)} is not one of 'reflect', 'mirror', 'nearest', 'wrap' and 'constant'"
        )
    return name


def read_footprint(
    window: Any, ndim: int, axes: Sequence[int], center: bool, origin: Any, mode: Any
) -> Footprint:
    """`window` is a size, a size for each of `axes`, or a footprint with one axis for each."""
    mask = _read_mask(window)
    sizes = _for_each_axis(
        window if mask is None else mask.shape, axes, "window" if mask is None else "footprint.shape"
    )
    if any(size < 1 for size in sizes):
        raise ValueError(f"window={brief(window)} holds nothing; give each axis a size of 1 or more")
    origins = _for_each_axis(origin, axes, "origin")
    if any(origins) and not center:
        raise ValueError(f"origin={brief(origin)} moves a window from its centre, so it needs center=True")
    extents = [ALONE] * ndim
    for axis, size, shift in zip(axes, sizes, origins, strict=True):
        before = size // 2 + shift if center else size - 1
        if not 0 <= before < size:
            raise ValueError(
                f"origin={brief(origin)} is outside a window of {size}; "
                f"give {-(size // 2)} to {(size - 1) // 2}"
            )
        extents[axis] = Extent(size, before)
    if mask is not None:
        mask = None if mask.all() else mask.transpose(np.argsort(axes)).reshape([own.size for own in extents])
    return Footprint(tuple(extents), mask, None if mode is None else read_mode(mode))


def fewest_values(footprint: Footprint, min_periods: Any) -> int:
    least, cells = read_min_periods(min_periods), footprint.cells
    if least is not None and least > cells:
        raise ValueError(f"min_periods={brief(least)} is more than the window's {cells:,} cells; give fewer")
    return cells if least is None else least


def _read_mask(window: Any) -> Array | None:
    """Booleans are a footprint, and so is a table of zeros and ones. Anything else is sizes."""
    cells = np.asarray(window)
    if cells.ndim == 0 or (cells.ndim == 1 and cells.dtype != bool):
        return None
    if not np.isin(cells, (0, 1)).all():
        other = cells[~np.isin(cells, (0, 1))][0]
        raise ValueError(
            f"the footprint holds {other}, but it takes no weights; give each cell True or False"
        )
    if not cells.any():
        raise ValueError(f"the footprint of shape {cells.shape} is empty; set at least one cell to True")
    return cells.astype(bool)


def _for_each_axis(given: Any, axes: Sequence[int], name: str) -> list[int]:
    numbers = list(given) if is_footprint(given) else [given] * len(axes)
    if not all(map(is_whole, numbers)):
        raise TypeError(f"{name}={brief(given)} is not a whole number, or one for each axis")
    if len(numbers) != len(axes):
        raise ValueError(
            f"{name}={brief(given)} has a length of {len(numbers)}, but the windows move along the axes "
            f"{tuple(axes)}; give a number for each, or choose among them with axis="
        )
    return [int(number) for number in numbers]
