"""`rolling`, and the questions that can be asked of its windows."""

from collections.abc import Callable
from functools import partial
from typing import Any

from exactile import _kernel
from exactile.columns.column import Column
from exactile.columns.frames import is_dask, library_of
from exactile.columns.keys import code_keys
from exactile.columns.labels import paired_with
from exactile.columns.ordinals import Array
from exactile.columns.values import read_values
from exactile.exact.numbers import brief
from exactile.percentiles.methods import Method
from exactile.percentiles.options import NO_AXIS, NO_DEFAULT, Axis, NanPolicy, Options, read_options
from exactile.percentiles.partition import Axes, Grouping
from exactile.percentiles.quantiles import Quantiles
from exactile.percentiles.rolling.footprints import Mode, fewest_values, is_footprint, read_footprint
from exactile.percentiles.rolling.in_memory import MovingFootprints, MovingWindows
from exactile.percentiles.rolling.solving import Windowed
from exactile.percentiles.rolling.times import read_times
from exactile.percentiles.rolling.windows import Closed, Window, read_window
from exactile.percentiles.statistics.iqr import Iqr
from exactile.percentiles.statistics.mad import Mad
from exactile.percentiles.statistics.percentiles import Percentiles
from exactile.percentiles.statistics.rank import OwnRanks, RankKind

Answer = Callable[[Windowed, Options], Any]


class Rolling:
    """The windows that `rolling` describes. Each method gives a result for every row, in the values' shape.

    A window with fewer than `min_periods` values gives NaN (NaT for times), or `default`. `method` and
    `exact` are as for `percentile`.
    """

    def __init__(
        self, answer: Answer, window: Any, nan_policy: NanPolicy | None, plain: object = None
    ) -> None:
        """`plain` is the same windows as the kernel reads them by itself, if it can."""
        self._answer, self._window, self._plain = answer, window, plain
        self._nan_policy = None if nan_policy is None else read_options(nan_policy=nan_policy).nan_policy

    def __repr__(self) -> str:
        return f"<Rolling with window={self._window!r}: call percentile, quantile, median, iqr, mad or rank>"

    def percentile(
        self, p: Any, *, method: Method = "linear", exact: bool = False, default: Any = NO_DEFAULT
    ) -> Any:
        """The `p`-th percentile of each window. Several take one pass, and their axes come first."""
        return self._ask("percentile", p, method, exact, default)

    def quantile(
        self, q: Any, *, method: Method = "linear", exact: bool = False, default: Any = NO_DEFAULT
    ) -> Any:
        """As `percentile`, with `q` from 0 to 1."""
        return self._ask("quantile", q, method, exact, default)

    def median(self, *, method: Method = "linear", exact: bool = False, default: Any = NO_DEFAULT) -> Any:
        """The 50th `percentile`."""
        return self._ask("percentile", 50, method, exact, default)

    def iqr(self, *, method: Method = "linear", exact: bool = False, default: Any = NO_DEFAULT) -> Any:
        """The 75th percentile less the 25th. Neither is rounded on the way."""
        return self._ask("iqr", None, method, exact, default)

    def mad(self, *, method: Method = "linear", exact: bool = False, default: Any = NO_DEFAULT) -> Any:
        """The median distance from the window's median, unscaled. `method` defines both medians."""
        return self._ask("mad", None, method, exact, default)

    def rank(self, kind: RankKind = "weak", *, exact: bool = False, default: Any = NO_DEFAULT) -> Any:
        """The percentage of each window's values that lie at or under its row's own.

        `kind="strict"` counts only those under it, and `"mean"` counts ties as half. A row that has no
        value of its own has no rank.
        """
        return self._ask("rank", None, kind, exact, default)

    def _ask(self, name: str, p: Any, method: Any, exact: bool, default: Any) -> Any:
        """For a rank, `method` is its kind."""
        result = _kernel.answer_directly(
            name, self._plain, p, None, False, method, None, self._nan_policy, exact, default
        )
        if result is not None:
            return result
        statistic: Windowed
        if name == "rank":
            statistic, method = OwnRanks(method), "linear"
        elif name in ("iqr", "mad"):
            statistic = Iqr() if name == "iqr" else Mad()
        else:
            statistic = Percentiles(
                Quantiles.read(p, 1 if name == "quantile" else 100, default is not NO_DEFAULT)
            )
        return self._answer(statistic, read_options(method, self._nan_policy, exact, default))


def rolling(
    values: Any,
    window: Any,
    *,
    times: Any = None,
    by: Any = None,
    axis: Axis = NO_AXIS,
    center: bool = False,
    closed: Closed | None = "right",
    min_periods: int | None = None,
    nan_policy: NanPolicy | None = None,
    mode: Mode | None = None,
    cval: Any = 0,
    origin: Any = 0,
) -> Rolling:
    """A moving window for each row of `values`, holding the rows that pandas' would; or one for each element.

    >>> rolling([4, 1, 6, 9, 2], 3).median()
    array([nan, nan,  4.,  6.,  6.])
    >>> rolling([4, 1, 6, 9, 2], 10, times=[0, 5, 10, 30, 35]).percentile([0, 100])
    array([[4., 1., 1., 9., 2.],
           [4., 4., 6., 9., 9.]])
    >>> rolling([[1, 2, 3], [4, 99, 6]], (3, 3), center=True, min_periods=1).median()
    array([[3. , 3.5, 4.5],
           [3. , 3.5, 4.5]])

    Args:
        values: As for `percentile`. A Dask array or series with a count of rows gives lazy results.
        window: A count of rows; with `times`, a duration such as "5m" or a `timedelta`, or a number where
            the times are numbers; or None for everything so far. Over several axes, it is a size for each
            or a boolean footprint.
        times: A time for each row. They must not fall within a group.
        by: A column of keys, or a tuple of them. A window then holds only rows of its own row's group.
        axis: The axis or axes along which the windows move: by default the first for a count, or else all.
        center: Whether each window is centred on its row, rather than ending there.
        closed: Which ends a window includes: "right", "left", "both" or "neither".
        min_periods: The fewest values that give an answer: by default all that a count or footprint holds,
            and otherwise 1.
        nan_policy: As for `percentile`. A NaN that propagates spoils only the windows that hold it.
        mode: What lies past the ends, as in SciPy: "reflect", "mirror", "nearest", "wrap" or "constant".
            Without one, windows shrink there.
        cval: That constant.
        origin: With `center`, how far each window is moved towards lower indices, for each axis or for all.
    """
    if times is by is mode is None:
        plain = _kernel.plain_windows(values, window, center, closed, min_periods, axis, cval, origin)
        if plain is not None:
            return Rolling(
                partial(_over_rows, values, window, center, closed, min_periods), window, nan_policy, plain
            )
    if mode not in ("constant", "grid-constant") and not (isinstance(cval, int | float) and cval == 0):
        raise ValueError(f"cval={brief(cval)} would go unused; pass mode='constant' with it")
    if is_footprint(window) or is_footprint(axis) or mode is not None or is_footprint(origin) or origin != 0:
        if times is not None or by is not None or closed not in (None, "right"):
            name = "times" if times is not None else "by" if by is not None else "closed"
            raise TypeError(
                f"{name}= is for rows along one axis, and can't go with sizes, a footprint, mode= or origin="
            )
        return _over_footprints(values, window, axis, center, min_periods, nan_policy, mode, cval, origin)

    if axis is None:
        raise TypeError(
            "axis=None names no axis for a count of rows; give one, or a size for each, as in (5, 5)"
        )
    axis = 0 if axis is NO_AXIS else axis
    if is_dask(values):
        if times is not None or by is not None:
            raise TypeError(
                f"{'by' if times is None else 'times'}= needs the values in memory; call .compute() first"
            )
        windows = read_window(window, None, center, closed, min_periods)
        return _lazily(values, window, nan_policy, axis, windows)

    column = read_values(values)
    (axis,) = _checked_axes(axis, column.values.shape)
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


def _over_rows(
    values: Array, count: int, center: bool, closed: Closed | None, min_periods: int | None, *question: Any
) -> Any:
    return MovingWindows(Column(values), 0, read_window(count, None, center, closed, min_periods)).answer(
        *question
    )


def _over_footprints(
    values: Any,
    window: Any,
    axis: Axis,
    center: bool,
    min_periods: int | None,
    nan_policy: NanPolicy | None,
    mode: Mode | None,
    cval: Any,
    origin: Any,
) -> Rolling:
    column = None if is_dask(values) else read_values(values)
    array, nan_policy = (column.values, nan_policy) if column else _lazy_data(values, nan_policy)
    if not column and not hasattr(array, "chunks"):
        raise TypeError(
            "sizes, footprints and mode= need a Dask array; call .to_dask_array(lengths=True) first"
        )
    if axis is NO_AXIS:
        axis = None if is_footprint(window) else 0
    axes = _checked_axes(axis, array.shape)
    footprint = read_footprint(window, array.ndim, axes, center, origin, mode)
    windows = partial(
        MovingFootprints, footprint=footprint, least=fewest_values(footprint, min_periods), cval=cval
    )
    shown = window if footprint.mask is None else f"a footprint of {footprint.cells} cells"
    if column:
        return Rolling(windows(column).answer, shown, nan_policy)

    from exactile.percentiles.rolling.lazy import LazyArray

    depths = {axis: (footprint.extents[axis].before, footprint.extents[axis].after) for axis in axes}
    return Rolling(LazyArray(array, windows, depths, footprint.mode == "wrap").answer, shown, nan_policy)


def _checked_axes(axis: Any, shape: tuple[int, ...]) -> tuple[int, ...]:
    if not shape:
        raise ValueError("a single value has no rows for a window to move along; pass a sequence or an array")
    return Axes.read(axis, shape).reduced


def _lazy_data(values: Any, nan_policy: NanPolicy | None) -> tuple[Any, NanPolicy | None]:
    """The Dask collection, and the `nan_policy` that its container implies."""
    return (values.data, nan_policy or "omit") if library_of(values) == "xarray" else (values, nan_policy)


def _lazily(values: Any, given: Any, nan_policy: NanPolicy | None, axis: Axis, window: Window) -> Rolling:
    from exactile.percentiles.rolling.lazy import LazyArray, LazySeries, borrowed_rows

    values, nan_policy = _lazy_data(values, nan_policy)
    is_array = hasattr(values, "chunks")
    if not is_array and values.ndim != 1:
        raise TypeError("rolling takes one column of a Dask frame at a time, as in frame['name']")
    (axis,) = _checked_axes(axis, values.shape if is_array else (0,))
    windows, depth = partial(MovingWindows, axis=axis, window=window), borrowed_rows(window)
    lazy = LazyArray(values, windows, {axis: depth}) if is_array else LazySeries(values, windows, depth)
    return Rolling(lazy.answer, given, nan_policy)
