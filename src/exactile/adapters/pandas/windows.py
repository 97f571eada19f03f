"""`.ex` on pandas' rolling and expanding windows."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from exactile import _kernel
from exactile.adapters.accessor import MovingStatistics
from exactile.adapters.pandas import columns, dtypes, groups, internals
from exactile.adapters.pandas.arguments import RANK_HINT, options_of, with_pandas_errors
from exactile.adapters.pandas.columns import Block
from exactile.adapters.pandas.dtypes import Wanted
from exactile.adapters.questions import THE_MEDIAN, Query, quantiles_at
from exactile.columns.column import Column
from exactile.columns.ordinals import Array
from exactile.notation.text import unknown_name
from exactile.percentiles.methods import Method
from exactile.percentiles.options import NO_DEFAULT, NanPolicy
from exactile.percentiles.partition import Grouping
from exactile.percentiles.results import Results
from exactile.percentiles.rolling.in_memory import GivenWindows, MovingWindows
from exactile.percentiles.rolling.times import Times
from exactile.percentiles.rolling.windows import Window, read_window
from exactile.percentiles.statistics.rank import OwnRanks

_ONE = Fraction(1)


@dataclass(repr=False, eq=False)
class WindowAccessor(MovingStatistics):
    """Exact statistics of the windows that pandas would use. `windows["x"]` and `windows.x` pick columns."""

    _source: Any
    _rows: Any = None  # the index that results go back to, for `transform`
    _numeric_only: bool = False
    _nan_policy: NanPolicy | None = None

    def __getitem__(self, names: Any) -> "WindowAccessor":
        return replace(self, _source=self._source[names])

    def __getattr__(self, name: str) -> "WindowAccessor":
        names = [] if name.startswith("_") or self._source.obj.ndim == 1 else list(self._source.obj.columns)
        if name not in names:
            raise AttributeError(f".ex: {unknown_name(name, self._methods() + names, 'method or column')}")
        return self[name]

    @with_pandas_errors
    def median(
        self, numeric_only: bool = False, engine: None = None, engine_kwargs: None = None, **options: Any
    ) -> Any:
        """The median of each window. pandas' `engine` and `engine_kwargs` are refused."""
        if engine not in (None, "cython") or engine_kwargs:
            raise TypeError("engine= and engine_kwargs= would do nothing, since exactile is the engine")
        return self._ask(THE_MEDIAN, "median", numeric_only=numeric_only, **options)

    @with_pandas_errors
    def quantile(
        self, q: Any, interpolation: str = "linear", numeric_only: bool = False, **options: Any
    ) -> Any:
        """The quantile `q` of each window, from 0 to 1. A list of them gives a column for each."""
        question = quantiles_at(q, "default" in options)
        return self._ask(
            question, "quantile", interpolation=interpolation, numeric_only=numeric_only, **options
        )

    @with_pandas_errors
    def rank(
        self, method: str = "average", ascending: bool = True, pct: bool = False, numeric_only: bool = False
    ) -> Any:
        """The rank of a window's last value, by pandas' `method`, `ascending` and `pct`."""
        if method not in ("average", "min", "max"):
            raise ValueError(f"method={method!r} is not one of 'average', 'min' and 'max'{RANK_HINT}")
        statistic = OwnRanks.by_method(method, not ascending, int(bool(pct)))
        return self._ask(Query(statistic), "rank", numeric_only=numeric_only)

    def _ask(
        self, question: Query, line: str | None = None, *, numeric_only: bool = False,
        interpolation: str = "linear", method: Method | None = None, nan_policy: NanPolicy | None = None,
        exact: bool = False, default: Any = NO_DEFAULT,
    ) -> Any:  # fmt: skip
        """`line` is the name of pandas' own method, if it has one."""
        source, selected = self._source, internals.window_values(self._source)
        if source.method == "table":
            raise TypeError("method='table' is for pandas' numba engine; leave it out")
        options, is_plain = options_of(interpolation, method, nan_policy or self._nan_policy, exact, default)
        is_plain = is_plain and line is not None
        statistic, parts = question.statistic, question.several and question.several.items
        data = selected if source.on is None else columns.without(selected, source.on)
        if numeric_only or self._numeric_only:
            data = data.select_dtypes("number", "timedelta") if data.ndim == 2 else columns.if_numeric(data)

        grouper, as_index = internals.window_grouper(source) or (None, True)
        grouped: Any = grouper and groups.of_grouper(grouper)
        together = grouped and Grouping(grouped.row_places(), 0, len(grouped.index))
        windows = _windows(source, len(data.index), together, line == "rank")
        in_rows = grouped and self._rows is not None

        def solve(block: Block) -> Any:
            column = _as_pandas_reads(block) if is_plain else block.column
            own = options._replace(into=dtypes.FLOAT64) if is_plain and column.codebook else options
            results = windows(column.map(together.gather) if together else column).solve(statistic, own)
            if parts:
                results = results.map(lambda planes: np.concatenate(planes.transpose(1, 0, 2)))
            results = results.filled(options.default)
            results = _in_rows(results, together.rows(), len(data)) if in_rows else results
            is_zoned = isinstance(block.array.dtype, pd.DatetimeTZDtype)
            return dtypes.result_arrays(results, Wanted(block.array.dtype if is_zoned else None))

        rows: Any = slice(None, None, source.step)
        if in_rows:
            index = self._rows.view()
        elif grouped:
            rows = together.rows()
            index = columns.nested(grouped.index, np.diff(together.offsets), data.index, rows)
        else:
            index = data.index[rows] if source.step else data.index.view()
        result = columns.assembled(
            data, columns.for_each_block(data, solve), index, parts and pd.Index(parts)
        )
        if source.on is not None and result.ndim == 2 and not parts:
            _insert_times(result, selected, internals.window_times(source)[0], rows)
        return result if as_index or in_rows else result.reset_index(list(range(grouped.index.nlevels)))


def _as_pandas_reads(block: Block) -> Column:
    """pandas' windows take only numbers, and give float64. Integers stay as they are, to be rounded once."""
    column = block.column
    if column.holds_times:
        raise TypeError(f"pandas' windows take no {block.array.dtype}; pass method='linear' to have ours")
    if column.codebook or column.values.dtype.kind in "iu" or column.values.dtype == dtypes.FLOAT64:
        return column
    return Column(column.values.astype(np.float64), column.absent, nan_means_missing=True)


def _windows(source: Any, rows: int, together: Grouping | None, ranks_last: bool) -> Callable[[Column], Any]:
    """The kernel finds the everyday windows, which is quicker. pandas gives the bounds of all others."""
    offsets = together.offsets if together else np.array([0, rows])
    size, least, (_, span) = source.window, source.min_periods, internals.window_times(source)
    ends_at_own_row = not source.center and source.closed in (None, "right")
    is_count = span is None and isinstance(size, (int, np.integer)) and size > 0 and not source.step
    window, times = None, None
    if isinstance(source, pd.api.typing.Expanding) or not offsets[-1]:
        window = read_window(None, None, False, None, least)
    elif is_count and (ends_at_own_row or not ranks_last):
        window = read_window(size, None, source.center, source.closed, least)
    elif isinstance(span, int) and span > 0 and ends_at_own_row:
        ticks = internals.window_ticks(source)
        ticks = together.gather(ticks) if together else ticks
        if _kernel.first_bad_time(ticks, offsets) < 0:  # none of them falls
            window, times = (
                Window((span, False), (0, True), least, True, True),
                Times(ticks, _ONE, True, Column(ticks)),
            )
    if window:
        return partial(MovingWindows, axis=1, window=window, times=times, offsets=offsets)
    starts, ends, least = internals.window_bounds(source, int(offsets[-1]))
    ranked = None if ranks_last else np.arange(0, offsets[-1], source.step or 1)
    return partial(GivenWindows, starts=starts, ends=ends, least=least, ranked=ranked, axis=1)


def _in_rows(results: Results, sources: Array, rows: int) -> Results:
    """Back in the order of the rows. Those that are in no group get a gap."""
    places = np.full(rows, -1)
    places[sources] = np.arange(len(sources))
    if len(sources) == rows:
        return results.take(places, 1)
    padded = results.map(lambda table: np.pad(table, [(0, 0), (0, 1)])).take(places, 1)
    return padded.without(np.broadcast_to(places < 0, padded.values.shape))


def _insert_times(result: Any, selected: Any, times: Any, order: Any) -> None:
    """pandas keeps the column that `on` names, unless it is the index."""
    if times.name in result.columns:
        result[times.name] = times.array[order]
    elif times.name not in selected.index.names and not times.equals(selected.index):
        earlier = (
            selected.columns[: selected.columns.get_loc(times.name)]
            if times.name in selected.columns
            else result.columns
        )
        result.insert(int(earlier.isin(result.columns).sum()), times.name, times.array[order])
