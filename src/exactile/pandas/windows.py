"""`.ex.rolling(...)` on pandas' objects."""

import numbers
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from exactile.frames.accessor import WindowQuestion, Windows
from exactile.frames.questions import Labels, naming
from exactile.notation.text import unknown_name
from exactile.pandas import columns
from exactile.pandas.groups import Groups
from exactile.percentiles.partition import Grouping
from exactile.percentiles.results import Results
from exactile.percentiles.rolling import rolling


@dataclass(frozen=True, repr=False, eq=False)
class PandasWindows(Windows):
    _data: Any
    _window: Any
    _times: Any
    _on: Any
    _groups: Groups | None
    _transform: bool
    _numeric_only: bool
    _options: dict[str, Any]

    def __getitem__(self, names: Any) -> "PandasWindows":
        """The same windows over one column, or a list of them."""
        known = list(self._data.columns) if self._data.ndim == 2 else []
        for name in names if isinstance(names, list) else [names]:
            if not known or name not in self._data.columns:
                raise KeyError(unknown_name(name, known, "column"))
        if isinstance(names, list) and not self._groups and self._has_times and self._on not in names:
            names = [*names, self._on]  # pandas keeps it here, though not with groups
        return replace(self, _data=self._data[names])

    @property
    def _has_times(self) -> bool:
        return self._data.ndim == 2 and columns.is_name(self._on) and self._on in self._data.columns

    def __getattr__(self, name: str) -> "PandasWindows":
        if name.startswith("_"):
            raise AttributeError(name)
        try:
            return self[name]
        except KeyError as error:
            raise AttributeError(*error.args) from None

    def _ask(
        self, name: str, arguments: tuple[Any, ...], options: dict[str, Any], labels: Labels | None = None
    ) -> Any:
        """pandas takes `numeric_only` with the statistic."""
        windows = replace(self, _numeric_only=options.pop("numeric_only", self._numeric_only))
        return Windows._ask(windows, name, arguments, options, labels)

    def _answer(self, question: WindowQuestion, several: Labels | None) -> Any:
        data, groups = columns.selected(self._data, [self._on], self._numeric_only), self._groups
        times = self._times
        if self._window is None or isinstance(self._window, numbers.Integral):
            times = None  # as in pandas, a whole number counts rows even with `on`
        elif times is None:
            times = data.index
        arrays = []
        for series in columns.each_series(columns.with_zones_in_dtypes(data)):
            with naming(f"column {series.name!r}", columns.LEAVE_OUT if data.ndim == 2 else ""):
                columns.read(series.iloc[:1])
            values = series.dt.tz_convert(None) if isinstance(series.dtype, pd.DatetimeTZDtype) else series
            windows = rolling(values, self._window, times=times, by=groups and groups.codes, **self._options)
            with naming(f"column {series.name!r}"):
                planes = np.atleast_2d(question(windows))
            dropped = groups.dropped_rows if groups and self._transform else None
            # pandas' own windows give plain floats for its nullable numbers.
            like = series.dtype if values is not series else None
            arrays += [columns.result_array(Results(plane, dropped), like) for plane in planes]

        result = columns.assembled(data, arrays, data.index, pd.Index(several.items) if several else None)
        if self._has_times and not several:
            earlier = self._data.columns[: self._data.columns.get_loc(self._on)]
            result.insert(int(earlier.isin(data.columns).sum()), self._on, self._times.array)
        if groups is None or self._transform:
            return result
        named_on = self._on is not None and columns.is_name(self._on)
        return _by_group(
            result, groups, pd.Index(self._times) if named_on and not self._has_times else data.index
        )


def _by_group(result: Any, groups: Groups, row_labels: Any) -> Any:
    """The rows of each group together, under the group's label."""
    rows = Grouping(groups.row_places, 0, len(groups.index))
    order = rows.rows()
    (outer_levels, outer_codes), (levels, codes) = map(columns.levels_of, (groups.index, row_labels))
    index = pd.MultiIndex(
        [*outer_levels, *levels],
        [
            *(np.repeat(own, np.diff(rows.offsets)) for own in outer_codes),
            *(own.take(order) for own in codes),
        ],
        names=[*groups.index.names, *row_labels.names],
        verify_integrity=False,
    )
    result = result.reset_index(drop=True).take(order).set_axis(index)
    return result if groups.as_index else result.reset_index(list(range(groups.index.nlevels)))
