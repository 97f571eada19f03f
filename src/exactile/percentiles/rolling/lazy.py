"""Windows over a Dask array or series. Each piece is answered with the rows that its windows borrow."""

import math
from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

import dask
import numpy as np

from exactile.columns.column import Column
from exactile.columns.ordinals import Array
from exactile.columns.values import read_values
from exactile.percentiles.options import Options
from exactile.percentiles.rolling.in_memory import Windows
from exactile.percentiles.rolling.solving import Windowed
from exactile.percentiles.rolling.windows import Window
from exactile.percentiles.sources.dask import internals

Solver = Callable[[Any], Array]
Partitioner = Callable[[Column], Windows]
Depth = tuple[int, int]  # how far a window reaches before its own index, and after it


def _solve(windows: Partitioner, statistic: Windowed, options: Options, values: Any) -> Any:
    return windows(read_values(values)).answer(statistic, options)


def borrowed_rows(window: Window) -> tuple[int, int]:
    if math.isinf(window.back[0]):
        raise TypeError(
            "window=None needs every earlier row, so it can't stay lazy on Dask; "
            "give a count of rows, or call .compute() first"
        )
    return int(window.back[0]), max(int(window.ahead[0]), 0)


class LazyArray:
    def __init__(
        self, array: Any, windows: Partitioner, depths: dict[int, Depth], wraps: bool = False
    ) -> None:
        if math.isnan(array.size):
            raise ValueError("the sizes of the array's chunks are unknown; call .compute_chunk_sizes() first")
        # An axis that a window spans is one chunk, and borrows nothing. Dask wraps only evenly.
        self._array = array.rechunk({axis: -1 for axis in depths if max(depths[axis]) >= array.shape[axis]})
        self._depths = {
            axis: max(depth) if wraps else depth
            for axis, depth in depths.items()
            if any(depth) and self._array.numblocks[axis] > 1
        }
        self._boundary, self._solve = "periodic" if wraps else "none", partial(_solve, windows)

    def answer(self, statistic: Windowed, options: Options) -> Any:
        from dask.array.overlap import overlap, trim_internal

        array, depths, added = self._array, self._depths, len(statistic.shape)
        solve = partial(self._solve, statistic, options)
        meta = solve(np.empty((0,) * array.ndim, array.dtype))
        array = overlap(array, depths, self._boundary) if depths else array
        results = array.map_blocks(
            # Dask looks into a partial, and can't tokenize every `default`, such as NumPy's masked constant.
            lambda block: solve(block),
            new_axis=range(added) or None,
            chunks=(*((size,) for size in statistic.shape), *array.chunks),
            meta=np.empty((0,) * meta.ndim, meta.dtype),
            token="rolling",
        )
        moved = {axis + added: depth for axis, depth in depths.items()}
        return trim_internal(results, moved, self._boundary) if depths else results


class LazySeries:
    def __init__(self, series: Any, windows: Partitioner, depth: Depth) -> None:
        self._series, self._depth, self._solve = series, depth, partial(_solve, windows)

    def answer(self, statistic: Windowed, options: Options) -> Any:
        """A series, or for several percentiles a frame with a column for each."""
        import dask.dataframe as dd

        series, (back, ahead) = self._series, self._depth
        solve = partial(_solve_partition, partial(self._solve, statistic, options), statistic)
        parts = series.to_delayed()
        earlier = _carried(parts, slice(-back, None) if back else slice(0), 1)
        later = _carried(reversed(parts), slice(ahead), -1)[::-1]
        results = [dask.delayed(solve)(*three) for three in zip(earlier, parts, later, strict=True)]
        divisions = series.divisions if series.known_divisions else None
        return dd.from_delayed(
            results, solve(None, internals.meta(series), None), divisions, verify_meta=False
        )


def _carried(parts: Iterable[Any], rows: slice, direction: int) -> list[Any]:
    """For each part, those `rows` of all the parts before it. A short part passes on what it was given."""
    carried: list[Any] = [None]
    for part in parts:
        own = dask.delayed(_joined)([part], rows)
        carried.append(dask.delayed(_joined)([carried[-1], own][::direction], rows))
    return carried[:-1]


def _joined(parts: list[Any], rows: slice = slice(None)) -> Any:
    import pandas as pd

    present = [part for part in parts if part is not None]
    return pd.concat([part for part in present if len(part)] or present[:1]).iloc[rows].copy()


def _solve_partition(solve: Solver, statistic: Windowed, earlier: Any, part: Any, later: Any) -> Any:
    import pandas as pd

    start = 0 if earlier is None else len(earlier)
    results = solve(_joined([earlier, part, later]))[..., start : start + len(part)]
    if not statistic.shape:
        return pd.Series(results, part.index, name=part.name)
    labels = statistic.quantiles.given
    return pd.DataFrame(results.reshape(len(labels), len(part)).T, part.index, labels)
