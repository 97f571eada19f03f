"""All that is read of pandas' private API.

Nothing here asks whether an attribute exists, so a change in pandas is an error and not another answer.
"""

import copy
from operator import attrgetter, methodcaller
from typing import Any

import numpy as np
import pandas as pd
from pandas._libs.internals import BlockPlacement
from pandas._libs.tslibs import is_supported_dtype
from pandas.core import nanops
from pandas.core.arrays.masked import BaseMaskedArray
from pandas.core.dtypes.concat import concat_compat
from pandas.core.groupby.grouper import _convert_grouper
from pandas.core.groupby.ops import BinGrouper
from pandas.core.internals.blocks import ensure_block_shape, new_block_2d
from pandas.core.internals.managers import BlockManager, SingleBlockManager
from pandas.core.resample import PeriodIndexResampler, _GroupByMixin

from exactile.columns.ordinals import Array

_IS_PANDAS_2 = pd.__version__.startswith("2.")
_TIMES = (pd.arrays.DatetimeArray, pd.arrays.TimedeltaArray)
_FIRST = np.zeros(1, np.intp)

concatenated = concat_compat  # arrays as one, of the type that pandas finds for them
array_of = attrgetter("_values")  # of a Series
numeric_part = methodcaller("_get_numeric_data")  # of a frame
grouper_of = attrgetter("_grouper")  # of a grouping or a resampler
window_values = attrgetter("_selected_obj")
window_times = attrgetter("_on", "_win_freq_i8")  # what `on` names, or the index; a duration in its ticks


def blocks_of(data: Any) -> list[tuple[Any, Array]]:
    """The arrays that hold the columns, and those columns' places. A 2-D one has a row for each column."""
    if data.ndim == 1:
        return [(data._values, _FIRST)]
    blocks: list[tuple[Any, Array]] = []
    for block in data._mgr.blocks:
        array, places = block.values, block.mgr_locs.as_array
        if type(array) is np.ndarray and array.dtype.kind == "O":
            blocks += zip(array, places.reshape(-1, 1), strict=True)
        elif type(array) is np.ndarray or array.ndim == 1:
            blocks.append((array, places))
        elif isinstance(array.dtype, np.dtype):
            blocks.append((array._ndarray, places))
        else:
            blocks += [(array[row], places[row : row + 1]) for row in range(len(places))]
    return blocks


def bare(array: Any) -> tuple[Array, Array | None] | None:
    """The NumPy array inside one of pandas', and its mask. Zoned times are in UTC, and periods are counts."""
    if type(array) is np.ndarray:
        return array, None
    if isinstance(array, BaseMaskedArray):
        return array._data, array._mask
    if isinstance(array, _TIMES):
        return array._ndarray, None
    return (array._ndarray.view("m8[ns]"), None) if isinstance(array, pd.arrays.PeriodArray) else None


def boxed(array: Any) -> Any:
    """As an array whose times come out as Timestamp or Timedelta."""
    if type(array) is not np.ndarray or array.dtype.kind not in "mM":
        return array
    kind = pd.arrays.DatetimeArray if array.dtype.kind == "M" else pd.arrays.TimedeltaArray
    if is_supported_dtype(array.dtype):
        return kind._simple_new(array, dtype=array.dtype)
    return kind._from_sequence(array)


def boxed_like(array: Any, time: Any) -> Any:
    """One of NumPy's times as the Timestamp or Timedelta that `array` would give."""
    return array._box_func(time)


def zoned(times: Array, dtype: Any) -> Any:
    return pd.arrays.DatetimeArray._simple_new(times, dtype=dtype)


def series_like(data: Any, array: Any, index: Any, name: Any) -> Any:
    """A Series of the class that `data` makes, built with no checks."""
    manager = SingleBlockManager.from_array(array, index)
    build = data._constructor_from_mgr if data.ndim == 1 else data._constructor_sliced_from_mgr
    series = build(manager, manager.axes)
    object.__setattr__(series, "_name", name)
    return series


def frame_like(data: Any, blocks: list[tuple[Any, Array]], index: Any, columns: Any) -> Any:
    """The reverse of `blocks_of`."""
    made = [new_block_2d(ensure_block_shape(array, 2), BlockPlacement(places)) for array, places in blocks]
    manager = BlockManager(tuple(made), [columns, index], verify_integrity=False)
    build = data._constructor_expanddim_from_mgr if data.ndim == 1 else data._constructor_from_mgr
    return build(manager, manager.axes)


def index_of(labels: Any, name: Any) -> Any:
    """With the type that pandas infers for a group's label."""
    if labels.dtype.kind in "iub" or labels.dtype == np.float64 or isinstance(labels.dtype, pd.StringDtype):
        return pd.Index._simple_new(labels, name)
    if type(labels) is pd.Categorical:
        return pd.CategoricalIndex._simple_new(labels, name)
    return pd.Index._with_infer(labels, name=name, copy=False)


def selected_values(grouping: Any) -> Any:
    """The columns of a grouping or a resampler, without its keys."""
    data, names = grouping.obj, grouping._selection
    if data.ndim == 1 or data.columns.nlevels > 1:
        return data if data.ndim == 1 else grouping._obj_with_exclusions
    places = {name: place for place, name in enumerate(data.columns.tolist())}
    if names is None:
        names = [name for name in places if name not in grouping.exclusions]
    if type(names) is list and len(places) == data.shape[1] and all(name in places for name in names):
        return data.take([places[name] for name in names], axis=1)  # as below, in a third of the time
    return grouping._obj_with_exclusions


def keys_of(grouper: Any) -> tuple[list[Any], bool, bool]:
    """The values of each key; then `sort` and `dropna`."""
    return list(map(_key_of, grouper.groupings)), grouper._sort, grouper.dropna


def _key_of(part: Any) -> Any:
    """Categories come as they were given, or as None where unused ones, or the gaps, are groups too."""
    if not part._passed_categorical:
        return part.grouping_vector
    given = _convert_grouper(part._index, part._orig_grouper)
    return given if isinstance(given, pd.Categorical) and part._observed and part._dropna else None


def grouped_table(grouping: Any) -> Any:
    """The frame that `groupby` was called on, even once a column is picked; or else the grouping's own."""
    if grouping.obj.ndim == 1 and not isinstance(grouping._grouper, BinGrouper):
        for part in grouping._grouper.groupings:
            is_in_order = not isinstance(part.grouping_vector, BinGrouper)
            if (
                is_in_order
                and isinstance(part.obj, pd.DataFrame)
                and part.obj.index.equals(grouping.obj.index)
            ):
                return part.obj
    return grouping.obj


def numbered(grouper: Any) -> tuple[Array, Any]:
    """Each row's place among the groups' labels, or -1; and those labels."""
    if not _IS_PANDAS_2:
        return grouper.ids, grouper.result_index
    numbers, _, _ = grouper.group_info
    return numbers, grouper.result_index


def every_label(grouping: Any) -> Any:
    """None, or in pandas 2 the labels with the combinations of categories that have no rows."""
    if not _IS_PANDAS_2 or grouping.observed or len(grouping._grouper.groupings) == 1:
        return None
    grouping = copy.copy(grouping)
    grouping.as_index = True
    return grouping._reindex_output(pd.Series(0, grouping._grouper.result_index)).index


def time_bins(grouper: Any) -> tuple[Array, Any, Array | None] | None:
    """For bins of time: where each ends, its label, and where each row lay before pandas sorted them."""
    return (grouper.bins, grouper.binlabels, grouper.indexer) if isinstance(grouper, BinGrouper) else None


def resampled(resampler: Any, result: Any) -> Any:
    """With the resampler's last touches to the labels."""
    if isinstance(resampler, PeriodIndexResampler):
        resampler.size()  # refuses periods that don't divide each other
    return resampler._wrap_result(result)


def outer_grouping(resampler: Any) -> Any:
    """The grouping that `resample` was called on, if any."""
    return resampler._groupby if isinstance(resampler, _GroupByMixin) else None


def resampling(resampler: Any) -> tuple[Any, Any, Any]:
    """The column of times if there is one, the rows' times, and a function that bins some of those."""
    rule, times = copy.copy(resampler._timegrouper), resampler.ax
    if rule._indexer_deprecated is not None:
        times = times.take(rule._indexer_deprecated.argsort())
    key, rule.key, rule.level = rule.key, None, None
    rows = np.empty(len(times), bool)
    return key, times, lambda own: rule._get_resampler(pd.Series(rows[: len(own)], own, copy=False))._grouper


def window_grouper(windows: Any) -> tuple[Any, bool] | None:
    """The grouper and `as_index`, for windows within groups."""
    if type(windows) in (pd.api.typing.Rolling, pd.api.typing.Expanding):
        return None
    return windows._grouper, windows._as_index


def window_ticks(windows: Any) -> Array:
    return np.ascontiguousarray(windows._index_array)


def window_bounds(windows: Any, rows: int) -> tuple[Array, Array, int]:
    """The first row of each window, the one past its last, and `min_periods`. Groups come one by one."""
    indexer = windows._get_window_indexer()
    least = indexer.window_size if windows.min_periods is None else windows.min_periods
    starts, ends = indexer.get_window_bounds(
        num_values=rows, min_periods=least, center=windows.center, closed=windows.closed, step=windows.step
    )
    windows._check_window_bounds(starts, ends, rows)
    return np.minimum(starts, rows), np.minimum(ends, rows), least


def asks_bottleneck(series: Any) -> bool:
    """Whether pandas hands this column's median to bottleneck."""
    return bool(nanops._USE_BOTTLENECK) and series.ndim == 1 and isinstance(series.dtype, np.dtype)
