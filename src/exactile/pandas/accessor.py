"""`.ex` on pandas' objects."""

from typing import Any

import numpy as np
import pandas as pd

from exactile.frames.accessor import Accessor, listed_once
from exactile.frames.questions import Question, naming
from exactile.pandas import columns, internals
from exactile.pandas.groups import Groups, of_groupby, of_keys, of_resampler
from exactile.pandas.windows import PandasWindows
from exactile.percentiles.partition import Partition
from exactile.percentiles.results import Results

_GROUPBY_OPTIONS = {"level", "as_index", "sort", "observed", "dropna"}


class PandasAccessor(Accessor):
    """Exact statistics, labelled as pandas labels its own.

    Besides `method`, `weights`, `nan_policy`, `exact` and `default`, each takes `by` and the other options
    of `groupby`, `numeric_only`, and `transform=True` for a result in each row.
    """

    _second_argument = "axis"

    def __init__(self, source: Any) -> None:
        self._grouping = None if isinstance(source, pd.Series | pd.DataFrame) else source
        self._data = source if self._grouping is None else source.obj

    def rolling(
        self,
        window: Any,
        min_periods: int | None = None,
        center: bool = False,
        *,
        on: Any = None,
        closed: str | None = None,
        by: Any = None,
        transform: bool = False,
        numeric_only: bool = False,
        nan_policy: str | None = None,
        **grouping: Any,
    ) -> PandasWindows:
        """Moving windows: a count of rows, a duration along `on` or the index, or None for all so far.

        With groups, results are labelled by group and row, as pandas' are. `transform=True` keeps the rows'
        own index and order.
        """
        groups = self._groups(by, grouping)
        data = columns.selected(self._data if groups is None else groups.data, [], False)
        times = None if on is None else self._beside(groups, on, "on")
        options = {"center": center, "closed": closed, "min_periods": min_periods, "nan_policy": nan_policy}
        return PandasWindows(data, window, times, on, groups, transform, numeric_only, options)

    def expanding(self, min_periods: int = 1, **options: Any) -> PandasWindows:
        """Windows that hold everything so far. The options are those of `rolling`."""
        return self.rolling(None, min_periods, **options)

    def _named(self, arguments: tuple[Any, ...], options: dict[str, Any]) -> dict[str, Any]:
        """On a Series and on groups, pandas takes the interpolation where a DataFrame takes the axis."""
        if len(arguments) == 1 and isinstance(arguments[0], str) and arguments[0] not in ("index", "columns"):
            return {"interpolation": arguments[0], **options}
        return super()._named(arguments, options)

    def _answer(
        self,
        question: Question,
        *,
        axis: Any = 0,
        by: Any = None,
        weights: Any = None,
        transform: bool = False,
        numeric_only: bool = False,
        **grouping: Any,
    ) -> Any:
        groups, weights = self._groups(by, grouping), listed_once(weights)
        data = columns.selected(self._data if groups is None else groups.data, [weights], numeric_only)
        if axis is None and data.ndim == 2:
            if groups or transform or question.per_row or weights is not None:
                raise ValueError("axis=None pools a whole table; for groups, weights or rows, stack it first")
            data = pd.concat(columns.each_series(data) or [pd.Series(dtype=float)], ignore_index=True)
        if axis not in (0, "index", None):
            if axis not in (1, "columns") or data.ndim == 1 or groups:
                raise ValueError(f"axis={axis!r} is not 0, or 1 for a DataFrame without groups")
            result = PandasAccessor(data.T)._answer(question, weights=weights, transform=transform)
            return result.T if transform or question.per_row else result
        weights = None if weights is None else self._beside(groups, weights, "weights")
        question = question.transformed() if transform else question
        data = columns.with_zones_in_dtypes(data)
        answers = _answers(question, data, weights, groups)
        if question.per_row:
            return _by_row(question, data, answers, groups)
        return _by_group(question, data, answers, groups) if groups else _of_whole(question, data, answers)

    def _groups(self, by: Any, options: dict[str, Any]) -> Groups | None:
        if unknown := options.keys() - _GROUPBY_OPTIONS:
            raise TypeError(f".ex has no option {min(unknown)}=")
        if self._grouping is None:
            if by is None and options.get("level") is None:
                return None
            return of_keys(self._data, listed_once(by), options)
        if by is not None or options:
            raise TypeError("these rows are grouped already; give every key and option to groupby")
        is_resampler = isinstance(self._grouping, pd.api.typing.Resampler)
        return (of_resampler if is_resampler else of_groupby)(self._grouping)

    def _beside(self, groups: Groups | None, given: Any, option: str) -> Any:
        """A column in the order of the groups' rows, which pandas sorts to group them by time."""
        found = columns.find(self._data, listed_once(given), option)
        if groups is None or not groups.may_be_sorted:
            return found
        if groups.sources is not None:
            return found.iloc[groups.sources]
        if not (isinstance(given, pd.Series) or columns.has_name(self._data, given)):
            raise TypeError(
                f"pandas sorts rows to group them by time, so {option} can't be matched by position; "
                "give a column's name or a Series"
            )
        return found


def _answers(question: Question, data: Any, weights: Any, groups: Groups | None) -> list[Results]:
    """For each column of `data`."""
    dtypes = set(data.dtypes) if data.ndim == 2 else ()
    if (
        len(dtypes) == 1
        and not (groups or question.per_row)
        and weights is None
        and _is_machine_type(*dtypes)
    ):
        together = question.answer(Partition(columns.read(data)))  # a wide frame takes one call
        return [together.take(np.array([place])) for place in range(data.shape[1])]
    answers = []
    for series in columns.each_series(data):
        with naming(f"column {series.name!r}", columns.LEAVE_OUT if data.ndim == 2 else ""):
            column = columns.read(series)
        with naming(f"column {series.name!r}"):
            amounts = question.weights(weights, column)
            answers.append(
                question.answer(groups.partition(column, amounts) if groups else Partition(column, amounts))
            )
    return answers


def _is_machine_type(dtype: Any) -> bool:
    return isinstance(dtype, np.dtype) and dtype.kind in "biuf"


def _arrays(data: Any, answers: list[Results], apart: bool = False) -> list[Any]:
    """An array for each column of `data`; or if `apart`, for each of its several results."""
    dtypes = [data.dtype] if data.ndim == 1 else data.dtypes
    return [
        columns.result_array(part, dtype)
        for results, dtype in zip(answers, dtypes, strict=True)
        for part in (
            [results.take(plane, -1) for plane in range(results.values.shape[-1])] if apart else [results]
        )
    ]


def _by_row(question: Question, data: Any, answers: list[Results], groups: Groups | None) -> Any:
    if groups and groups.dropped_rows is not None:
        answers = [results.without(groups.dropped_rows) for results in answers]
    inner = pd.Index(question.several.items) if question.several else None
    return columns.assembled(data, _arrays(data, answers, inner is not None), data.index, inner)


def _by_group(question: Question, data: Any, answers: list[Results], groups: Groups) -> Any:
    answers, several = [results.take(groups.slices) for results in answers], question.several
    if several and several.are_fields:
        result = columns.assembled(data, _arrays(data, answers, True), groups.index, pd.Index(several.items))
    else:
        index = columns.crossed(groups.index, pd.Index(several.items, float)) if several else groups.index
        result = columns.assembled(data, _arrays(data, answers), index)
    if groups.as_index:
        return result
    # As in pandas, a key that is also one of the values gets no second column.
    names = list(result.columns) if result.ndim == 2 else [result.name]
    levels = [place for place, name in enumerate(result.index.names) if name is None or name not in names]
    return pd.DataFrame(result.reset_index(levels) if levels else result).reset_index(drop=True)


def _of_whole(question: Question, data: Any, answers: list[Results]) -> Any:
    arrays = _arrays(data, answers)
    if question.several:
        return columns.assembled(data, arrays, pd.Index(question.several.items))
    name = question.labels.items[0] if question.labels else None
    if data.ndim == 1:
        return pd.Series(arrays[0]).iloc[0]
    if not arrays:
        return pd.Series([], data.columns, np.float64, name)
    if len({array.dtype for array in arrays}) == 1 and isinstance(arrays[0], np.ndarray):
        return pd.Series(np.concatenate(arrays), data.columns, name=name)
    return pd.concat(map(pd.Series, arrays)).set_axis(data.columns).rename(name)


def of_windows(windows: Any) -> PandasWindows:
    """`.ex` after pandas' own `rolling` or `expanding`."""
    if windows.step is not None:
        raise TypeError(".ex has no option step=; slice the result, as with [::step]")
    if isinstance(windows.window, pd.api.indexers.BaseIndexer):
        raise TypeError(".ex takes a count of rows or a duration as the window, and no indexer")
    source, selection = internals.window_source(windows), internals.window_selection(windows)
    ours = PandasAccessor(source).rolling(
        windows.window, windows.min_periods, windows.center, on=windows.on, closed=windows.closed
    )
    return ours if selection is None else ours[selection]
