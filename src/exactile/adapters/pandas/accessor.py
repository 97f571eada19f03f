"""`.ex` on pandas' Series and frames, and on their groups."""

# Each class has pandas' order of arguments, which differs from class to class.
# mypy: disable-error-code="override"

import contextlib
from typing import Any

import numpy as np
import pandas as pd

from exactile.adapters.accessor import Statistics, lacking
from exactile.adapters.pandas import columns, cuts, groups, internals
from exactile.adapters.pandas.answers import Request, answer
from exactile.adapters.pandas.arguments import (
    INTERPOLATIONS,
    RANK_HINT,
    LeftToPandas,
    options_of,
    with_pandas_errors,
)
from exactile.adapters.pandas.directly import quantile_directly
from exactile.adapters.pandas.windows import WindowAccessor
from exactile.adapters.questions import THE_MEDIAN, Query, quantiles_at
from exactile.columns.weights import Weighting
from exactile.notation import durations
from exactile.percentiles import functions
from exactile.percentiles.methods import Method
from exactile.percentiles.options import NO_DEFAULT, NanPolicy
from exactile.percentiles.pipeline import check_weighting
from exactile.percentiles.statistics.rank import OwnRanks

_PANDAS_WORDS = {*INTERPOLATIONS, "single", "table", "index", "columns"}


class Accessor(Statistics):
    """Exact statistics, with pandas' labels. `median`, `quantile` and `rank` take its arguments too."""

    _along, _passed_on = "axis", groups.GROUPBY_OPTIONS

    def __init__(self, source: Any) -> None:
        self._source = source

    @with_pandas_errors
    def median(self, axis: Any = 0, skipna: bool = True, numeric_only: bool = False, **options: Any) -> Any:
        """The median."""
        is_usual = not options and skipna is True and numeric_only is False
        result = quantile_directly(self._source, None, axis, "linear") if is_usual else None
        result = self._median(skipna, numeric_only, axis=axis, **options) if result is None else result
        if skipna and isinstance(result, np.floating) and internals.asks_bottleneck(self._source):
            return result.item()  # as bottleneck gives it
        return result

    @with_pandas_errors
    def quantile(
        self, q: Any = 0.5, interpolation: str = "linear", numeric_only: bool = False, **options: Any
    ) -> Any:
        """The quantile `q`, from 0 to 1, or a list of them."""
        return self._quantile(q, interpolation, numeric_only, **options)

    @with_pandas_errors
    def rank(
        self, axis: Any = 0, method: str = "average", numeric_only: bool = False, na_option: str = "keep",
        ascending: bool = True, pct: bool = False, *, by: Any = None, **groupby: Any,
    ) -> Any:  # fmt: skip
        """pandas' rank, from 1, with its `method`, `na_option`, `ascending` and `pct`."""
        if "kind" in groupby:
            raise ValueError(f"rank takes no kind={RANK_HINT}")
        source = self._grouped(by, groupby)
        if source is not self._source and axis == 0 and not numeric_only:
            return GroupsAccessor(source).rank(method, ascending, na_option, pct)
        return _rank(source, method, ascending, na_option, pct, axis=axis, numeric_only=numeric_only)

    @lacking("transform", "exact", "default")
    def qcut(
        self, q: Any, labels: Any = False, retbins: bool = False, precision: int = 3,
        duplicates: str = "raise", **options: Any,
    ) -> Any:  # fmt: skip
        """Each value's bin. `q`, `labels`, `retbins`, `precision` and `duplicates` are `pd.qcut`'s."""
        statistic = cuts.Cuts(q, duplicates)
        bins, source = self._ask(Query(statistic), **options), self._source
        if labels is False and not retbins:
            return bins
        if isinstance(source, pd.Series) and options.get("by") is None and "level" not in options:
            edges = self.quantile(statistic.edges, **options)
            if edges.dtype.kind in "iuf" and not isinstance(source.dtype, np.dtype):
                edges = edges.astype(float)  # as pandas cuts its nullable types
        elif retbins or labels is None or duplicates == "drop":
            raise TypeError(
                "each group or column has its own edges, so labels=None, retbins= and labels with "
                "duplicates='drop' are only for one Series"
            )
        else:
            source, edges = pd.Series(dtype=float), range(len(statistic.edges))
        # pandas makes the labels, and checks those that were given.
        empty, edges = pd.cut(
            source.iloc[:0], pd.Index(edges).rename(None), True, labels, True, precision, True, duplicates
        )
        if labels is not False:
            bins = cuts.labelled(bins, empty.dtype, labels)
        return (bins, edges) if retbins else bins

    def rolling(
        self, window: Any, min_periods: int | None = None, center: bool = False, win_type: None = None,
        on: Any = None, closed: str | None = None, step: int | None = None, method: str = "single", *,
        by: Any = None, transform: bool = False, numeric_only: bool = False,
        nan_policy: NanPolicy | None = None, **groupby: Any,
    ) -> WindowAccessor:  # fmt: skip
        """Moving windows. `window`, `min_periods`, `center`, `on`, `closed`, `step` and `method` are pandas'.

        A `window` of None is everything so far, and `win_type` is refused. With groups, `transform`
        keeps the rows' own index and order.
        """
        if win_type is not None:
            raise TypeError("win_type= weights a mean or a sum, and no quantile; leave it out")
        source = self._grouped(by, groupby)
        rows = (source if isinstance(source, columns.TABLES) else source.obj).index
        if window is None and center:
            raise ValueError("center=True needs a window of some length; window=None is everything so far")
        if window is None:
            window, min_periods = max(len(rows), min_periods or 1), min_periods or 1
        elif isinstance(window, str) and window.islower():  # "5m" and "7d", which pandas spells otherwise
            with contextlib.suppress(ValueError):
                window = pd.Timedelta(round(durations.read_window(window) * 10**9))
        if on is not None and not isinstance(on, pd.Index):
            times, table = groups.beside(source, on, "on"), getattr(source, "obj", source)
            is_column = columns.is_name(on) and on not in rows.names and times.name in table
            on = on if is_column else pd.Index(times)
        stepped = {} if step is None else {"step": step}  # groups take no step
        windows = source.rolling(window, min_periods, center, on=on, closed=closed, method=method, **stepped)
        return WindowAccessor(windows, rows if transform else None, numeric_only, nan_policy)

    def expanding(self, min_periods: int = 1, method: str = "single", **others: Any) -> WindowAccessor:
        """Everything so far, with pandas' `min_periods` and `method`, and the `others` of `rolling`."""
        return self.rolling(None, min_periods, method=method, **others)

    def _grouped(self, by: Any, options: dict[str, Any]) -> Any:
        return self._source if by is None and not options else groups.grouped(self._source, by, options)

    def _median(self, skipna: bool, numeric_only: bool, **options: Any) -> Any:
        for name, flag in (("skipna", skipna), ("numeric_only", numeric_only)):
            if not pd.api.types.is_bool(flag):
                raise ValueError(f"{name}={flag!r} is not True or False")
        line = ("median", ()) if options.get("interpolation", "linear") == "linear" else None
        return self._ask(THE_MEDIAN, line, skipna=skipna, numeric_only=numeric_only, **options)

    def _quantile(self, q: Any, interpolation: str, numeric_only: bool, axis: Any = 0, **options: Any) -> Any:
        if not options and numeric_only is False and type(q) is float:
            result = quantile_directly(self._source, q, axis, interpolation)
            if result is not None:
                return result
        question, line = (
            quantiles_at(q, "default" in options),
            ("quantile", (("interpolation", interpolation),)),
        )
        options |= {"axis": axis, "numeric_only": numeric_only, "interpolation": interpolation}
        return self._ask(question, line, getattr(q, "name", None), **options)

    def _ask(
        self, question: Query, line: Any = None, title: Any = None, *, axis: Any = 0, skipna: bool = True,
        numeric_only: bool = False, interpolation: str = "linear", method: Method | None = None,
        by: Any = None, transform: bool = False, weights: Any = None, weighting: Weighting | None = None,
        nan_policy: NanPolicy | None = None, exact: bool = False, default: Any = NO_DEFAULT, **groupby: Any,
    ) -> Any:  # fmt: skip
        nan_policy = nan_policy if skipna else "propagate"
        options, is_plain = options_of(interpolation, method, nan_policy, exact, default, weighting)
        check_weighting(options, weights)
        line = line if is_plain and weights is None else None
        request = Request(
            question.under(options, transform), line, axis, numeric_only, weights, skipna, title
        )
        return answer(self._grouped(by, groupby), request)


class FrameAccessor(Accessor):
    __doc__ = Accessor.__doc__

    @with_pandas_errors
    def quantile(
        self, q: Any = 0.5, axis: Any = 0, numeric_only: bool = False, interpolation: str = "linear",
        method: Method = "single", **options: Any,
    ) -> Any:  # fmt: skip
        """The quantile `q`, from 0 to 1, or a list of them. `method` is 'single', 'table' or a definition."""
        if method != "table":
            options |= {} if method == "single" else {"method": method}
            return self._quantile(q, interpolation, numeric_only, axis, **options)
        if interpolation not in ("nearest", "lower", "higher") or options:
            raise ValueError(
                "method='table' takes interpolation='nearest', 'lower' or 'higher', and none of our options"
            )
        # pandas sorts the rows, and is given quantiles that fall right on the exact ones.
        frame, (statistic, labels, *_) = self._source, quantiles_at(q)
        table = internals.numeric_part(frame) if numeric_only else frame
        last = max(table.shape[axis in (1, "columns")] - 1, 1)
        exact = functions.quantile(np.arange(last + 1), statistic.quantiles.in_range, method=interpolation)
        assert labels
        if not labels.several:
            return frame.quantile(exact[0] / last, axis, numeric_only, "nearest", "table").rename(
                labels.items[0]
            )
        rows = frame.quantile(exact / last, axis, numeric_only, "nearest", "table")
        return rows.set_axis(pd.Index(labels.items, float, name=getattr(q, "name", None)))


class GroupsAccessor(Accessor):
    __doc__ = Accessor.__doc__

    @with_pandas_errors
    def median(self, numeric_only: bool = False, skipna: bool = True, **options: Any) -> Any:
        """The median of each group."""
        return self._median(skipna, numeric_only, **options)

    @with_pandas_errors
    def rank(
        self, method: str = "average", ascending: bool = True, na_option: str = "keep", pct: bool = False
    ) -> Any:
        """pandas' rank within each group, from 1, with its `method`, `ascending`, `na_option` and `pct`."""
        return _rank(self._source, method, ascending, na_option, pct)


def _rank(source: Any, method: str, ascending: bool, na_option: str, pct: bool, **along: Any) -> Any:
    if method not in ("average", "min", "max", "first", "dense"):
        raise ValueError(f"rank takes method='average', 'min', 'max', 'first' or 'dense'{RANK_HINT}")
    if na_option not in ("keep", "top", "bottom"):
        raise ValueError(f"na_option={na_option!r} is not one of 'keep', 'top' and 'bottom'")
    question = Query(
        OwnRanks.by_method(method, not ascending, int(bool(pct))), options=INTERPOLATIONS["linear"]
    )
    line = ("rank", (("method", method), ("pct", bool(pct))))
    are_lowest = None if na_option == "keep" else (na_option == "top") == bool(ascending)
    return answer(source, Request(question, line, gaps_are_lowest=are_lowest, **along))


def accessor(source: Any) -> Accessor | WindowAccessor:
    """What `source.ex` gives."""
    if isinstance(source, columns.TABLES):
        return Accessor(source) if source.ndim == 1 else FrameAccessor(source)
    is_window = isinstance(source, pd.api.typing.Rolling | pd.api.typing.Expanding)
    return WindowAccessor(source) if is_window else GroupsAccessor(source)


def stand_in(name: str, source: Any, /, *given: Any, **options: Any) -> Any:
    """The method `name`, which raises where `.ex` would ask pandas, or would take what pandas doesn't."""
    if name == "qcut":
        return _qcut(source, *given, **options)
    ours = accessor(source)
    for value in (*given, *options.values()) if name == "quantile" else ():
        is_list_for_windows = type(ours) is WindowAccessor and pd.api.types.is_list_like(value)
        if is_list_for_windows or (isinstance(value, str) and value not in _PANDAS_WORDS):
            raise LeftToPandas(f"the argument {value!r}")
    if options.get("method") in INTERPOLATIONS:
        raise LeftToPandas("a definition as method=")
    return getattr(type(ours), name).as_written.__wrapped__(ours, *given, **options)


def _qcut(x: Any, q: Any, labels: Any = None, retbins: bool = False, *others: Any, **options: Any) -> Any:
    """`pd.qcut`, which gives an array unless it is given a Series."""
    values = pd.Series(x, copy=False) if type(x) in (pd.Series, np.ndarray, list) else None
    if values is None or values.dtype.kind == "O":
        raise LeftToPandas(f"this {type(x).__name__} is no plain column of numbers or times")
    found = Accessor(values).qcut(q, labels, retbins, *others, **options)
    bins, edges = found if retbins else (found, None)
    bins = bins if type(x) is pd.Series else bins.values if labels is not False else bins.to_numpy(copy=True)
    return (bins, edges) if retbins else bins
