"""`.ex` on Polars' expressions. Series and frames run those expressions."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any, ClassVar

import numpy as np
import polars as pl

from exactile.columns.column import Column
from exactile.columns.keys import code_columns
from exactile.columns.ordinals import Array
from exactile.frames.accessor import Accessor, WindowQuestion, Windows
from exactile.frames.questions import Labels, Question
from exactile.percentiles.partition import Partition
from exactile.percentiles.results import Results
from exactile.percentiles.rolling import over_segments
from exactile.polars.lists import expression, over_groups

_INTERPOLATIONS = {"nearest": "nearest_half_up", "equiprobable": "inverted_cdf"}
_BESIDE = "exactile: weights or times"


def _listed(by: Any) -> list[Any]:
    """Each column of keys, as a name, an expression or a Series."""
    keys = [] if by is None else by if isinstance(by, list | tuple) else [by]
    if any(not isinstance(key, Iterable | pl.Expr) for key in keys):
        keys = [keys]  # the keys themselves
    return [key if isinstance(key, str | pl.Expr) else pl.Series(key) for key in keys]


def _without_null_default(options: dict[str, Any]) -> dict[str, Any]:
    """A group with no values gives null anyway, and None would make objects of the other results."""
    return {name: value for name, value in options.items() if name != "default" or value is not None}


def _picks_several(key: Any) -> bool:
    return isinstance(key, pl.Expr) and key.meta.has_multiple_outputs()


def _fields(key: Any) -> list[Any]:
    return list(key.struct.unnest()) if key.dtype == pl.Struct else [key]


def _all_but(names: Sequence[str], beside: Any) -> Any:
    """The columns that are neither in `names` nor read by `beside`, which gives weights or times."""
    read = expression(beside).meta.root_names() if isinstance(beside, str | pl.Expr) else []
    return pl.exclude([*names, *read])


class _PolarsAccessor(Accessor):
    _interpolations = _INTERPOLATIONS
    _second_argument = "interpolation"

    def __init__(self, source: Any) -> None:
        self._source = source

    def _named(self, arguments: tuple[Any, ...], options: dict[str, Any]) -> dict[str, Any]:
        return _without_null_default(super()._named(arguments, options))


class ExpressionAccessor(_PolarsAccessor):
    """Exact statistics as lazy expressions, for `select`, `agg` and `over`.

    Each takes `method`, `nan_policy`, `default`, and as `weights` a column's name or an expression.
    `by` gives each row the result of its group, as `over` does, with the kernel's faster grouping.
    """

    def rolling(
        self,
        window: Any,
        *,
        on: Any = None,
        center: bool = False,
        closed: str = "right",
        min_periods: int | None = None,
        min_samples: int | None = None,
        nan_policy: str | None = None,
    ) -> "PolarsWindows":
        """Moving windows: a count of rows, a duration along the column `on`, or None for all so far."""
        min_periods = min_samples if min_periods is None else min_periods  # Polars' name for it
        options = {"center": center, "closed": closed, "min_periods": min_periods, "nan_policy": nan_policy}
        return PolarsWindows(self._source, window, on, options)

    def _answer(
        self,
        question: Question,
        *,
        weights: Any = None,
        by: Any = None,
        transform: bool = False,
        **unknown: Any,
    ) -> Any:
        if unknown:
            raise TypeError(f"an expression's .ex has no option {min(unknown)}=")
        # Polars would make one result for each column that a selector picks, and not one from all of them.
        keys = [pl.struct(key) if _picks_several(key) else key for key in _listed(by)]
        question = question.transformed() if keys or transform else question

        def compute(column: Column, offsets: Array, beside: Sequence[Any]) -> Results:
            amounts = None if weights is None else question.weights(beside[-1], column)
            if not keys:
                return question.answer(Partition(column, amounts, offsets=offsets))
            # Within `agg` or `over`, Polars' own groups are one more key.
            outer = [] if len(offsets) <= 2 else [np.arange(len(offsets) - 1).repeat(np.diff(offsets))]
            coded = code_columns([*outer, *(part for key in beside[: len(keys)] for part in _fields(key))])
            return question.answer(
                Partition(column, amounts, codes=coded.codes, first=coded.first, span=coded.span)
            )

        beside = keys if weights is None else [*keys, weights]
        return over_groups(self._source, beside, compute, question.per_row, question.several)


class SeriesAccessor(_PolarsAccessor):
    """The statistics of expressions, worked out at once."""

    def rolling(self, window: Any, **options: Any) -> "PolarsWindows":
        """As on an expression, with a Series as `on`."""
        series = self._source
        windows = ExpressionAccessor(pl.first()).rolling(window, **options)
        return replace(windows, _run=lambda result: series.to_frame().select(result).to_series())

    def _answer(self, question: Question, **options: Any) -> Any:
        series, by = self._source, options.get("by")
        if isinstance(by, list | tuple) and any(isinstance(key, str) for key in by):
            options["by"] = pl.Series(by)  # a Series has no other columns for these to name
        result = series.to_frame().select(ExpressionAccessor(pl.first())._answer(question, **options))
        per_row = question.per_row or by is not None or options.get("transform")
        return result.to_series() if per_row else result.row(0)[0]


class FrameAccessor(_PolarsAccessor):
    """The statistics of every column but those named as `by` or `weights`. A LazyFrame stays lazy.

    With `by`, groups come in the order of their first rows. `transform=True` gives a result in each row.
    """

    def rolling(self, window: Any, *, on: Any = None, by: Any = None, **options: Any) -> "PolarsWindows":
        """As on an expression. The columns `on` and `by` stay as they are."""
        keys = _listed(by)
        frame, column = self._holding(on)
        windows = ExpressionAccessor(self._others(keys, column)).rolling(window, on=column, **options)

        def run(result: Any) -> Any:
            return frame.with_columns(result.over(keys) if keys else result).drop(_BESIDE, strict=False)

        return replace(windows, _run=run)

    def _answer(self, question: Question, *, by: Any = None, transform: bool = False, **options: Any) -> Any:
        keys = _listed(by)
        frame, options["weights"] = self._holding(options.get("weights"))
        columns = ExpressionAccessor(self._others(keys, options["weights"]))
        if transform or question.per_row:
            in_rows = columns._answer(question, by=keys, **options)
            return frame.with_columns(in_rows).drop(_BESIDE, strict=False)
        result = columns._answer(question, **options)
        return frame.group_by(keys, maintain_order=True).agg(result) if keys else frame.select(result)

    def _holding(self, beside: Any) -> tuple[Any, Any]:
        """The frame, and its weights or times. Those from outside join it, to be grouped with its rows."""
        if beside is None or isinstance(beside, str | pl.Expr):
            return self._source, beside
        return self._source.with_columns(pl.Series(beside).alias(_BESIDE)), _BESIDE

    def _others(self, keys: list[Any], beside: Any) -> Any:
        names = [name for key in keys for name in self._source.lazy().select(key).collect_schema()]
        return _all_but(names, beside)


class GroupsAccessor(_PolarsAccessor):
    """The statistics of every column but the keys and the `weights`, for each group."""

    def _answer(self, question: Question, **options: Any) -> Any:
        columns = ExpressionAccessor(_all_but([], options.get("weights")))
        return self._source.agg(columns._answer(question, **options))


@dataclass(frozen=True, repr=False, eq=False)
class PolarsWindows(Windows):
    _interpolations: ClassVar[dict[str, str]] = _INTERPOLATIONS
    _values: Any
    _window: Any
    _on: Any
    _options: dict[str, Any]
    _run: Callable[[Any], Any] | None = None

    def _answer(self, question: WindowQuestion, several: Labels | None) -> Any:
        question = replace(question, options=_without_null_default(question.options))

        def compute(column: Column, offsets: Array, beside: Sequence[Any]) -> Results:
            times = beside[0] if beside else None
            windows = over_segments(column, offsets, self._window, times=times, **self._options)
            results = np.moveaxis(question(windows, default=np.ma.masked), -1, 0)
            return Results(
                np.ma.getdata(results), np.ma.getmask(results) if np.ma.is_masked(results) else None
            )

        result = over_groups(self._values, [] if self._on is None else [self._on], compute, True, several)
        return self._run(result) if self._run else result
