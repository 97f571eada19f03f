"""A whole Dask array or series as a source, or the slices along some axes of an array."""

from collections.abc import Callable
from functools import partial
from typing import Any, TypeVar

import dask
import numpy as np

from exactile.columns.column import Column
from exactile.columns.frames import is_dask
from exactile.columns.ordinals import Array, DType
from exactile.columns.weights import WeightFacts, Weighting, Weights, inspect_weights
from exactile.percentiles.partition import Axes, Partition, Shape
from exactile.percentiles.sources.dask import partitions
from exactile.percentiles.sources.dask.partitions import merged, task, unwrapped
from exactile.percentiles.sources.memory import Memory
from exactile.percentiles.sources.pieces.passes import MixedTypesError, Piece, Step
from exactile.percentiles.sources.pieces.source import Pieces
from exactile.percentiles.sources.source import Source

T = TypeVar("T")


def over_axes(
    solve: Callable[[Source], T], values: Any, axis: Any, weights: Any, weighting: Weighting | None
) -> tuple[Axes, list[T]]:
    """What `solve` makes of each source. Together these hold every slice, in C order."""
    axes = Axes.read(axis, (0,) * values.ndim)
    if axes.kept():
        return _over_some_axes(solve, values, axes.reduced, weights, weighting)
    parts = partitions.aligned(values, [] if weights is None else [weights])

    def source(dtype: DType | None) -> Pieces:
        def fold(steps: dict[int, Step[Any]]) -> dict[int, Any]:
            tasks = [task(partial(_apply, steps[0], dtype), *part) for part in parts]
            return {0: merged(tasks, steps[0].merge).compute()}

        return Pieces(fold, partitions.empty_column(values), partitions.MOST_GATHERED, weighting=weighting)

    return axes, [solve(in_common_type(source))]


def is_empty(values: Any) -> bool:
    (sizes,) = dask.compute([task(np.size, part[0]) for part in partitions.aligned(values, [])])
    return not any(sizes)


def in_common_type(attempt: Callable[[DType | None], T]) -> T:
    """Partitions of a frame may differ in type. They then get the one that `compute` would give."""
    try:
        return attempt(None)
    except MixedTypesError as error:
        return attempt(np.result_type(*error.dtypes))


def present_piece(column: Column, weights: Array | None, rows: Any = None) -> Piece:
    """The values that are not absent, among all or among the `rows` marked, and their weights."""
    if column.absent is not None:
        rows = ~column.absent if rows is None else rows & ~column.absent
    if rows is None:
        return column.values, weights
    return column.values[rows], None if weights is None else weights[rows]


def _over_some_axes(
    solve: Callable[[Source], T], values: Any, reduced: Shape, weights: Any, weighting: Weighting | None
) -> tuple[Axes, list[T]]:
    """A slice is made whole in one task."""
    import dask.array as da

    array = (
        unwrapped(values) if partitions.is_array(unwrapped(values)) else values.to_dask_array(lengths=True)
    )
    array = array.copy().compute_chunk_sizes() if np.isnan(array.size) else array
    # Blocks that are whole along all but the first kept axis give rows that join in C order.
    first_kept = min(set(range(array.ndim)) - set(reduced))
    chunks = {axis: "auto" if axis == first_kept else -1 for axis in range(array.ndim)}
    array = array.rechunk(chunks if array.size else -1)
    axes, companions, facts = Axes(array.shape, reduced), [], None
    if weights is not None:
        weights = partitions.laid_out_like(values, weights, "weights")
        amounts = weights if is_dask(weights) else da.from_array(np.asarray(weights), name=False)
        inspected = [task(inspect_weights, block) for block in amounts.to_delayed().ravel()]
        facts = merged(inspected, lambda parts: sum(parts[1:], parts[0])).compute().checked(weighting)
        companions.append(axes.spread(amounts))
    solve_block = partial(_solve_block, solve, reduced, facts)
    (solved,) = dask.compute([task(solve_block, *part) for part in partitions.aligned(array, companions)])
    return axes, solved


def _apply(step: Step[T], dtype: DType | None, values: Any, weights: Any = None) -> T:
    return step(*present_piece(*partitions.read_partition(values, weights, dtype)))


def _solve_block(
    solve: Callable[[Source], T], reduced: Shape, facts: WeightFacts | None, values: Any, weights: Any = None
) -> T:
    column, amounts = partitions.read_partition(values, weights, None)
    spread = None if facts is None or amounts is None else Weights.among(facts, amounts.reshape(values.shape))
    return solve(Memory(Partition(column.reshaped(values.shape), spread, reduced)))
