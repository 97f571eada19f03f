"""`.ex` on pandas' Series and frames, and on their groups. Each method hands its `locals()` to `_ask`."""

# Each class has pandas' order of arguments, which differs from class to class.
# mypy: disable-error-code="override"

import contextlib
from typing import Any

import numpy as np
import pandas as pd

from exactile.adapters.pandas import arguments, columns, cuts, groups, internals
from exactile.adapters.pandas.answers import Request, answer
from exactile.adapters.pandas.arguments import LeftToPandas, with_pandas_errors
from exactile.adapters.pandas.directly import quantile_directly
from exactile.adapters.pandas.windows import WindowAccessor
from exactile.adapters.questions import Labels, Query
from exactile.columns.weights import Weighting
from exactile.notation import durations
from exactile.notation.confidence import read_confidence
from exactile.percentiles import functions
from exactile.percentiles.methods import Method
from exactile.percentiles.options import NO_DEFAULT, NanPolicy
from exactile.percentiles.quantiles import Quantiles
from exactile.percentiles.statistics.interval import Intervals
from exactile.percentiles.statistics.iqr import Iqr
from exactile.percentiles.statistics.mad import Mad
from exactile.percentiles.statistics.percentiles import Percentiles
from exactile.percentiles.statistics.rank import OwnRanks, RankKind
from exactile.percentiles.statistics.trimmed_mean import TrimmedMean
from exactile.percentiles.statistics.winsorize import Winsorize

_MEDIAN, _OMIT = Percentiles(Quantiles.read(0.5, 1)), arguments.INTERPOLATIONS["linear"]
_PANDAS_WORDS = {*arguments.INTERPOLATIONS, "single", "table", "index", "columns"}
_OPTIONS = {
    "axis": "1 works across each row of a frame, and None pools the frame.",
    "skipna": "False makes a gap of any result whose values have one.",
    "numeric_only": "True leaves out the columns that are not numbers.",
    "interpolation": "pandas' word for the definition.",
    "method": "The name of a definition or a tool, as in `exactile.percentile`.",
    "by": "Whatever `groupby` takes. Its `level`, `sort`, `dropna`, `observed` and `as_index` work too.",
    "transform": "True gives each row the result of its group.",
    "weights": "A column's name, a Series that is matched by label, or an array.",
    "weighting": "'counts' if each weight repeats its value, or 'sampling' if the weights are shares.",
    "nan_policy": "'omit', which is the default, 'propagate' or 'raise'.",
    "exact": "True gives `Fraction`s, unrounded.",
    "default": "Stands in for a result that has no value.",
}


class Accessor:
    """Exact statistics, with pandas' labels. `median`, `quantile` and `rank` take its arguments too."""

    def __init__(self, source: Any) -> None:
        self._source = source

    def __init_subclass__(cls) -> None:
        arguments.document_options(cls, _OPTIONS)

    def __getattr__(self, name: str) -> Any:
        raise arguments.unknown_method(self, name, [])

    @with_pandas_errors
    def median(
        self, axis: Any = 0, skipna: bool = True, numeric_only: bool = False, *,
        interpolation: str = "linear", method: Method | None = None, by: Any = None, transform: bool = False,
        weights: Any = None, weighting: Weighting | None = None, nan_policy: NanPolicy | None = None,
        exact: bool = False, default: Any = NO_DEFAULT, **groupby: Any,
    ) -> Any:  # fmt: skip
        """The median."""
        given = locals()
        result = quantile_directly(self._source, None, given)
        result = self._median(given) if result is None else result
        if skipna and isinstance(result, np.floating) and internals.asks_bottleneck(self._source):
            return result.item()  # as bottleneck gives it
        return result

    @with_pandas_errors
    def quantile(
        self, q: Any = 0.5, interpolation: str = "linear", numeric_only: bool = False, *,
        method: Method | None = None, by: Any = None, transform: bool = False, weights: Any = None,
        weighting: Weighting | None = None, nan_policy: NanPolicy | None = None, exact: bool = False,
        default: Any = NO_DEFAULT, **groupby: Any,
    ) -> Any:  # fmt: skip
        """The quantile `q`, from 0 to 1, or a list of them."""
        return self._quantiles("quantile", q, 1, locals())

    def percentile(
        self, p: Any, interpolation: str = "linear", numeric_only: bool = False, *,
        method: Method | None = None, by: Any = None, transform: bool = False, weights: Any = None,
        weighting: Weighting | None = None, nan_policy: NanPolicy | None = None, exact: bool = False,
        default: Any = NO_DEFAULT, **groupby: Any,
    ) -> Any:  # fmt: skip
        """The `quantile` at `p` / 100, labelled by `p`."""
        return self._quantiles("percentile", p, 100, locals())

    @with_pandas_errors
    def rank(
        self, axis: Any = 0, method: str = "average", numeric_only: bool = False, na_option: str = "keep",
        ascending: bool = True, pct: bool = False, *, by: Any = None, **groupby: Any,
    ) -> Any:  # fmt: skip
        """pandas' rank, from 1, with its `method`, `na_option`, `ascending` and `pct`."""
        if (by is not None or groupby) and axis == 0 and not numeric_only and "kind" not in groupby:
            return GroupsAccessor(self._grouped(by, groupby)).rank(method, ascending, na_option, pct)
        return self._rank(locals())

    def percentile_rank(
        self, kind: RankKind = "weak", *, axis: Any = 0, numeric_only: bool = False, by: Any = None,
        weights: Any = None, weighting: Weighting | None = None, nan_policy: NanPolicy | None = None,
        exact: bool = False, **groupby: Any,
    ) -> Any:  # fmt: skip
        """The percentage of the values that lie at or under each one.

        `kind="strict"` counts only those under it, and `"mean"` counts ties as half.
        """
        return self._ask(OwnRanks(kind), locals())

    def percentile_interval(
        self, p: Any, confidence: Any = 0.95, *, axis: Any = 0, numeric_only: bool = False,
        interpolation: str = "linear", method: Method | None = None, by: Any = None, transform: bool = False,
        weights: Any = None, weighting: Weighting | None = None, nan_policy: NanPolicy | None = None,
        exact: bool = False, default: Any = NO_DEFAULT, **groupby: Any,
    ) -> Any:  # fmt: skip
        """The percentile `p` as `value`, with the limits `low` and `high` at this `confidence`."""
        if (quantiles := Quantiles.read(p, 100)).shape:
            raise ValueError(f"p={p!r} is not one percentile; ask for each one's interval by itself")
        parts = Labels("interval", ("value", "low", "high"), several=True, are_fields=True)
        return self._ask(Intervals(quantiles, read_confidence(confidence)), locals(), parts)

    def iqr(
        self, axis: Any = 0, skipna: bool = True, numeric_only: bool = False, *,
        interpolation: str = "linear", method: Method | None = None, by: Any = None, transform: bool = False,
        weights: Any = None, weighting: Weighting | None = None, nan_policy: NanPolicy | None = None,
        exact: bool = False, default: Any = NO_DEFAULT, **groupby: Any,
    ) -> Any:  # fmt: skip
        """The 75th percentile less the 25th."""
        return self._ask(Iqr(), locals())

    def mad(
        self, axis: Any = 0, skipna: bool = True, numeric_only: bool = False, *,
        interpolation: str = "linear", method: Method | None = None, by: Any = None, transform: bool = False,
        weights: Any = None, weighting: Weighting | None = None, nan_policy: NanPolicy | None = None,
        exact: bool = False, default: Any = NO_DEFAULT, **groupby: Any,
    ) -> Any:  # fmt: skip
        """The median distance from the median, unscaled."""
        return self._ask(Mad(), locals())

    def trimmed_mean(
        self, share: Any, axis: Any = 0, skipna: bool = True, numeric_only: bool = False, *, by: Any = None,
        transform: bool = False, weights: Any = None, weighting: Weighting | None = None,
        nan_policy: NanPolicy | None = None, exact: bool = False, default: Any = NO_DEFAULT, **groupby: Any,
    ) -> Any:  # fmt: skip
        """The mean without the lowest and the highest floor(n * `share`) values."""
        return self._ask(TrimmedMean(share), locals())

    def winsorize(
        self, low: Any, high: Any, axis: Any = 0, *, numeric_only: bool = False,
        interpolation: str = "linear", method: Method | None = None, by: Any = None, weights: Any = None,
        weighting: Weighting | None = None, nan_policy: NanPolicy | None = None, exact: bool = False,
        **groupby: Any,
    ) -> Any:  # fmt: skip
        """The values, held between the percentiles `low` and `high`, which run from 0 to 100."""
        return self._ask(Winsorize(low, high), locals())

    def qcut(
        self, q: Any, labels: Any = False, retbins: bool = False, precision: int = 3,
        duplicates: str = "raise", *, axis: Any = 0, numeric_only: bool = False,
        interpolation: str = "linear", method: Method | None = None, by: Any = None, weights: Any = None,
        weighting: Weighting | None = None, nan_policy: NanPolicy | None = None, **groupby: Any,
    ) -> Any:  # fmt: skip
        """Each value's bin. `q`, `labels`, `retbins`, `precision` and `duplicates` are `pd.qcut`'s."""
        statistic = cuts.Cuts(q, duplicates)
        bins, source = self._ask(statistic, locals()), self._source
        if labels is False and not retbins:
            return bins
        if isinstance(source, pd.Series) and by is None and not groupby:
            edges = self.quantile(
                statistic.edges, interpolation, method=method, weights=weights, weighting=weighting
            )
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

        A `window` of None is everything so far, and `win_type` is refused. With groups, `transform=True`
        keeps the rows' own index and order.
        """
        if win_type is not None:
            raise TypeError("win_type= weights a mean or a sum, and no quantile; leave it out")
        source = self._grouped(by, groupby)
        rows = (source if isinstance(source, columns.TABLES) else source.obj).index
        if window is None:
            if center:
                raise ValueError(
                    "center=True needs a window of some length; window=None is everything so far"
                )
            window, min_periods = max(len(rows), min_periods or 1), min_periods or 1
        elif isinstance(window, str) and window.islower():  # "5m" and "7d", which pandas spells otherwise
            with contextlib.suppress(ValueError):
                window = pd.Timedelta(round(durations.read_window(window) * 10**9))
        if on is not None and not isinstance(on, pd.Index):
            times = groups.beside(source, on, "on")
            is_column = (
                columns.is_name(on) and on not in rows.names and times.name in getattr(source, "obj", source)
            )
            on = on if is_column else pd.Index(times)
        stepped = {} if step is None else {"step": step}  # groups take no step
        windows = source.rolling(window, min_periods, center, on=on, closed=closed, method=method, **stepped)
        own = {"transform": transform, "numeric_only": numeric_only, "nan_policy": nan_policy}
        return WindowAccessor(windows, own, rows)

    def expanding(
        self, min_periods: int = 1, method: str = "single", *, by: Any = None, transform: bool = False,
        numeric_only: bool = False, nan_policy: NanPolicy | None = None, **groupby: Any,
    ) -> WindowAccessor:  # fmt: skip
        """Windows that hold everything so far. `min_periods` and `method` are pandas'."""
        own: dict[str, Any] = {"transform": transform, "numeric_only": numeric_only, "nan_policy": nan_policy}
        return self.rolling(None, min_periods, method=method, by=by, **own, **groupby)

    def _grouped(self, by: Any, options: dict[str, Any]) -> Any:
        return self._source if by is None and not options else groups.grouped(self._source, by, options)

    def _median(self, given: dict[str, Any]) -> Any:
        if given["interpolation"] != "linear":
            return self._ask(_MEDIAN, given)
        for name in ("skipna", "numeric_only"):
            if not pd.api.types.is_bool(given[name]):
                raise ValueError(f"{name}={given[name]!r} is not True or False")
        return self._ask(_MEDIAN, given, line=("median", ()))

    def _quantiles(self, name: str, q: Any, scale: int, given: dict[str, Any]) -> Any:
        if scale == 1 and q is not None and (result := quantile_directly(self._source, q, given)) is not None:
            return result
        statistic, labels = arguments.percentiles(name, q, scale, given["default"])
        return self._ask(statistic, given, labels, ("quantile", (("interpolation", given["interpolation"]),)))

    def _rank(self, given: dict[str, Any]) -> Any:
        method, gaps, ascending, pct = (
            given["method"],
            given["na_option"],
            given["ascending"],
            bool(given["pct"]),
        )
        if "kind" in given.get("groupby", {}) or method not in ("average", "min", "max", "first", "dense"):
            raise ValueError(
                f"rank takes method='average', 'min', 'max', 'first' or 'dense'{arguments.RANK_HINT}"
            )
        if gaps not in ("keep", "top", "bottom"):
            raise ValueError(f"na_option={gaps!r} is not one of 'keep', 'top' and 'bottom'")
        request = Request(
            Query(OwnRanks.by_method(method, not ascending, int(pct)), _OMIT),
            ("rank", (("method", method), ("pct", pct))),
            given.get("axis", 0),
            given.get("numeric_only", False),
            gaps_are_lowest=None if gaps == "keep" else (gaps == "top") == bool(ascending),
        )
        return answer(self._grouped(given.get("by"), given.get("groupby", {})), request)

    def _ask(
        self, statistic: Any, given: dict[str, Any], labels: Labels | None = None, line: Any = None
    ) -> Any:
        options, is_plain = arguments.read_options(given)
        request = Request(
            Query(statistic, options, labels, given.get("transform", False)),
            line if is_plain else None,
            given.get("axis", 0),
            given["numeric_only"],
            given["weights"],
            given.get("skipna", True),
        )
        return answer(self._grouped(given.get("by"), given.get("groupby", {})), request)


arguments.document_options(Accessor, _OPTIONS)


class FrameAccessor(Accessor):
    __doc__ = Accessor.__doc__

    @with_pandas_errors
    def quantile(
        self, q: Any = 0.5, axis: Any = 0, numeric_only: bool = False, interpolation: str = "linear",
        method: Method = "single", *, by: Any = None, transform: bool = False, weights: Any = None,
        weighting: Weighting | None = None, nan_policy: NanPolicy | None = None, exact: bool = False,
        default: Any = NO_DEFAULT, **groupby: Any,
    ) -> Any:  # fmt: skip
        """The quantile `q`, from 0 to 1, or a list of them. `method` is 'single', 'table' or a definition."""
        return self._quantiles("quantile", q, 1, locals())

    def percentile(
        self, p: Any, axis: Any = 0, numeric_only: bool = False, interpolation: str = "linear",
        method: Method = "single", *, by: Any = None, transform: bool = False, weights: Any = None,
        weighting: Weighting | None = None, nan_policy: NanPolicy | None = None, exact: bool = False,
        default: Any = NO_DEFAULT, **groupby: Any,
    ) -> Any:  # fmt: skip
        """The `quantile` at `p` / 100, labelled by `p`."""
        return self._quantiles("percentile", p, 100, locals())

    def _quantiles(self, name: str, q: Any, scale: int, given: dict[str, Any]) -> Any:
        method, given["method"] = (
            given["method"],
            None if given["method"] in ("single", "table") else given["method"],
        )
        if method != "table":
            return super()._quantiles(name, q, scale, given)
        # pandas sorts the rows, and is given quantiles that fall right on the exact ones.
        frame, axis, interpolation = self._source, given["axis"], given["interpolation"]
        if interpolation not in ("nearest", "lower", "higher") or not arguments.are_only_pandas(given):
            raise ValueError(
                "method='table' takes interpolation='nearest', 'lower' or 'higher', and none of our options"
            )
        statistic, labels = arguments.percentiles(name, q, scale, NO_DEFAULT)
        table = internals.numeric_part(frame) if given["numeric_only"] else frame
        last = max(table.shape[axis in (1, "columns")] - 1, 1)
        ranks = functions.quantile(np.arange(last + 1), statistic.quantiles.in_range, method=interpolation)
        result = frame.quantile(
            ranks / last if labels.several else ranks[0] / last,
            axis,
            given["numeric_only"],
            "nearest",
            "table",
        )
        return (
            result.set_axis(pd.Index(labels.items, float))
            if labels.several
            else result.rename(labels.items[0])
        )


class GroupsAccessor(Accessor):
    __doc__ = Accessor.__doc__

    @with_pandas_errors
    def median(
        self, numeric_only: bool = False, skipna: bool = True, *, interpolation: str = "linear",
        method: Method | None = None, transform: bool = False, weights: Any = None,
        weighting: Weighting | None = None, nan_policy: NanPolicy | None = None, exact: bool = False,
        default: Any = NO_DEFAULT,
    ) -> Any:  # fmt: skip
        """The median of each group."""
        return self._median(locals())

    @with_pandas_errors
    def rank(
        self, method: str = "average", ascending: bool = True, na_option: str = "keep", pct: bool = False
    ) -> Any:
        """pandas' rank within each group, from 1, with its `method`, `ascending`, `na_option` and `pct`."""
        return self._rank(locals())


def accessor(source: Any) -> Accessor | WindowAccessor:
    """What `source.ex` gives."""
    if isinstance(source, pd.Series):
        return Accessor(source)
    if isinstance(source, pd.DataFrame):
        return FrameAccessor(source)
    is_window = isinstance(source, pd.api.typing.Rolling | pd.api.typing.Expanding)
    return WindowAccessor(source) if is_window else GroupsAccessor(source)


def in_place_of_pandas(name: str, source: Any, /, *given: Any, **options: Any) -> Any:
    """The method `name`, which raises where `.ex` would ask pandas, or would take what pandas doesn't."""
    if type(source).__module__.partition(".")[0] != "pandas":
        raise LeftToPandas(f"{type(source).__name__} is a subclass of the program's own")
    ours = accessor(source)
    for value in (*given, *options.values()) if name == "quantile" else ():
        is_list_for_windows = type(ours) is WindowAccessor and pd.api.types.is_list_like(value)
        if is_list_for_windows or (isinstance(value, str) and value not in _PANDAS_WORDS):
            raise LeftToPandas(f"the argument {value!r}")
    return getattr(type(ours), name).__wrapped__(ours, *given, **options)
