"""Several columns of one shape as one table."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from exactile.columns.column import Column
from exactile.columns.numbers import holds_whole_floats
from exactile.columns.ordinals import DType
from exactile.columns.times import in_time_unit


def stack(parts: Sequence[Column]) -> Column | None:
    """The parts along a new first axis, or None if no machine type holds them all unchanged."""
    shapes = {part.values.shape for part in parts}
    if len(shapes) > 1:
        raise ValueError(f"the rows of the values differ in shape ({sorted(shapes)[:3]}); see percentile_by")
    if (dtype := _common_type(parts)) is None:
        return None
    arrays = [in_time_unit(part.values, dtype) if dtype.kind in "mM" else part.values for part in parts]
    absent = None
    if any(part.absent is not None for part in parts):
        absent = np.zeros((len(parts), *shapes.pop()), bool)
        for row, part in enumerate(parts):
            absent[row] = False if part.absent is None else part.absent
    first = parts[0]
    return Column(
        np.array(arrays, dtype),
        absent,
        box=first.box,
        zoned=first.zoned,
        is_local=any(part.is_local for part in parts),
    )


def transposed(table: Column) -> Column:
    """The first two axes swapped, as when a frame's columns were stacked as rows."""
    return replace(table.map(lambda array: array.swapaxes(0, 1)), objects=None)


def _common_type(parts: Sequence[Column]) -> DType | None:
    if any(part.codebook for part in parts):
        return None
    first, dtypes = parts[0], {part.values.dtype for part in parts}
    kinds = {dtype.kind for dtype in dtypes}
    if kinds & set("mM"):
        alike = len(kinds) == 1 and all((part.box, part.zoned) == (first.box, first.zoned) for part in parts)
        return np.result_type(*dtypes) if alike else None
    if len(dtypes) == 1:
        return first.values.dtype
    if "f" not in kinds and np.dtype(np.uint64) not in dtypes:
        return np.dtype(np.int64)
    if all(map(holds_whole_floats, parts)):
        return np.dtype(np.float64 if "f" in kinds else np.int64)
    return None
