"""`rolling`, and the questions that can be asked of its windows."""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np

from exactile.columns.column import Column
from exactile.columns.frames import is_dask, library_of
from exactile.columns.keys import code_keys
from exactile.columns.labels import paired_with
from exactile.columns.values import read_values
from exactile.percentiles.methods import Method
from exactile.percentiles.options import NO_DEFAULT, NanPolicy, Options, read_options
from exactile.percentiles.partition import Axes, Grouping
from exactile.percentiles.quantiles import MEDIAN, Quantiles
from exactile.percentiles.rolling.in_memory import MovingWindows
from exactile.percentiles.rolling.solving import Windowed
from exactile.percentiles.rolling.times import read_times
from exactile.percentiles.rolling.windows import Closed, Window, read_window
from exactile.percentiles.statistics.iqr import Iqr
from exactile.percentiles.statistics.percentiles import Percentiles
from exactile.percentiles.statistics.rank import OwnRanks, RankKind

Answer = Callable[[Windowed, Options], Any]


class Rolling:
    """The windows that `rolling` describes. Each method gives a result for every row, in the values' shape.

    A window with fewer than `min_periods` values gives NaN (NaT for times), or `default`. `method` and
    `exact` are as for `percentile`.
    """

    def __init__(self, answer: Answer, window: Any, nan_policy: NanPolicy | None) -> None:
        self._answer, self._window = answer, window
        self._nan_policy = read_options(nan_policy=nan_policy).nan_policy

    def __repr__(self) -> str:
        return f"<Rolling with window={self._window!r}: call percentile, quantile, median, iqr or rank>"

    def percentile(
        self, p: Any, *, method: Method = "linear", exact: bool = False, default: Any = NO_DEFAULT
    ) -> Any:
        """The `p`-th percentile of each window. Several take one pass, and their axes come first."""
        return self._ask(
            Percentiles(Quantiles.read(p, 100, default is not NO_DEFAULT)), method, exact, default
        )

    def quantile(
        self, q: Any, *, method: Method = "linear", exact: bool = False, default: Any = NO_DEFAULT
    ) -> Any:
        """As `percentile`, with `q` from 0 to 1."""
        return self._ask(Percentiles(Quantiles.read(q, 1, default is not NO_DEFAULT)), method, exact, default)

    def median(self, *, method: Method = "linear", exact: bool = False, default: Any = NO_DEFAULT) -> Any:
        """The 50th `percentile`."""
        return self._ask(Percentiles(MEDIAN), method, exact, default)

    def iqr(self, *, method: Method = "linear", exact: bool = False, default: Any = NO_DEFAULT) -> Any:
        """The 75th percentile less the 25th. Neither is rounded on the way."""
        return self._ask(Iqr(), method, exact, default)

    def rank(self, kind: RankKind = "weak", *, exact: bool = False, default: Any = NO_DEFAULT) -> Any:
        """The percentage of each window's values that lie at or under its row's own.

        `kind="strict"` counts only those under it, and `"mean"` counts ties as half. A row that has no
        value of its own has no rank.
        """
        return self._ask(OwnRanks(kind), "linear", exact, default)

    def _ask(self, statistic: Windowed, method: Method, exact: bool, default: Any) -> Any:
        return self._answer(statistic, read_options(method, self._nan_policy, exact, default))


def rolling(
    values: Any,
    window: Any,
    *,
    times: Any = None,
    by: Any = None,
    axis: int = 0,
    center: bool = False,
    closed: Closed | None = "right",
    min_periods: int | None = None,
    nan_policy: NanPolicy | None = None,
) -> Rolling:
    """A moving window for each row of `values`, holding the rows that pandas' would.

    >>> rolling([4, 1, 6, 9, 2], 3).median()
    array([nan, nan,  4.,  6.,  6.])
    >>> rolling([4, 1, 6, 9, 2], 10, times=[0, 5, 10, 30, 35]).percentile([0, 100])
    array([[4., 1., 1., 9., 2.],
           [4., 4., 6., 9., 9.]])

    Args:
        values: As for `percentile`. A Dask array or series with a count of rows gives lazy results.
        window: A count of rows; with `times`, a duration such as "5m" or a `timedelta`, or a number where
            the times are numbers; or None for everything so far.
        times: A time for each row. They must not fall within a group.
        by: A column of keys, or a tuple of them. A window then holds only rows of its own row's group.
        axis: The axis along which the windows move.
        center: Whether each window is centred on its row, rather than ending there.
        closed: Which ends a window includes: "right", "left", "both" or "neither".
        min_periods: The fewest values that give an answer: by default a count of rows, and otherwise 1.
        nan_policy: As for `percentile`. A NaN that propagates spoils only the windows that hold it.
    """
    if is_dask(values):
        if times is not None or by is not None:
            raise TypeError(
                f"{'by' if times is None else 'times'}= needs the values in memory; call .compute() first"
            )
        windows = read_window(window, None, center, closed, min_periods)
        nan_policy = nan_policy or ("omit" if library_of(values) == "xarray" else None)
        return Rolling(_lazily(values, axis, windows), window, nan_policy)

    column = read_values(values)
    axis = _checked_axis(axis, column.values.shape)
    clock, grouping = None, None
    if times is not None:
        clock = read_times(
            paired_with(column.labels, times, "times", axes=(axis,)), column.values.shape[axis]
        )
    windows = read_window(window, clock, center, closed, min_periods)
    if by is not None:
        keys = code_keys(by, column, axis)
        grouping = Grouping(keys.codes, keys.first, keys.span)
    return Rolling(MovingWindows(column, axis, windows, clock, grouping).answer, window, nan_policy)


def over_segments(
    column: Column,
    offsets: Any,
    window: Any,
    *,
    times: Any = None,
    center: bool = False,
    closed: Closed | None = "right",
    min_periods: int | None = None,
    nan_policy: NanPolicy | None = None,
) -> Rolling:
    """`rolling` for groups that are already together: group i is rows `offsets[i]` to `offsets[i + 1]`.

    The offsets run from 0 to the length of the column, which is one-dimensional.
    """
    clock = None if times is None else read_times(times, len(column.values))
    windows = read_window(window, clock, center, closed, min_periods)
    offsets = np.require(offsets, np.int64, ("C", "A"))
    return Rolling(MovingWindows(column, 0, windows, clock, offsets=offsets).answer, window, nan_policy)


def _checked_axis(axis: Any, shape: tuple[int, ...]) -> int:
    if not shape:
        raise ValueError("a single value has no rows for a window to move along; pass a sequence or an array")
    if not hasattr(axis, "__index__"):
        raise TypeError(f"axis={axis!r} is not one axis; windows move along a single one, such as axis=0")
    return Axes.read(operator.index(axis), shape).reduced[0]


def _lazily(values: Any, axis: int, window: Window) -> Answer:
    from exactile.percentiles.rolling.lazy import LazyArray, LazySeries

    values = values.data if library_of(values) == "xarray" else values
    if hasattr(values, "chunks"):
        return LazyArray(values, _checked_axis(axis, values.shape), window).answer
    if values.ndim != 1:
        raise TypeError("rolling takes one column of a Dask frame at a time, as in frame['name']")
    _checked_axis(axis, (0,))
    return LazySeries(values, window).answer
