"""All that is read of pandas' private API.

Nothing here asks whether an attribute exists, so a change in pandas is an error and not another answer.
"""

from typing import Any

import pandas as pd
from pandas.core.groupby.ops import BinGrouper
from pandas.core.resample import _GroupByMixin


def keys_of(grouping: Any) -> list[tuple[Any, Any]]:
    """The name and the values of each key."""
    return [(part.name, part.grouping_vector) for part in grouping._grouper.groupings]


def options_of(grouping: Any) -> dict[str, bool]:
    """`sort` and `dropna`. A grouping that was rebuilt from its grouper has lost its own."""
    return {"sort": grouping._grouper._sort, "dropna": grouping._grouper.dropna}


def values_of(grouping: Any) -> Any:
    """The selected columns, without the keys."""
    return grouping._obj_with_exclusions


def sizes_of(grouping: Any) -> Any:
    return grouping._grouper.size()


def is_by_time(grouping: Any) -> bool:
    return isinstance(grouping._grouper, BinGrouper)


def is_grouped(resampler: Any) -> bool:
    return isinstance(resampler, _GroupByMixin)


def resampler_grouping(resampler: Any) -> Any:
    return resampler._obj_with_exclusions.groupby(resampler._grouper)


def resampled_index(resampler: Any, index: Any) -> Any:
    return resampler._wrap_result(pd.Series(0, index)).index


def window_source(windows: Any) -> Any:
    """The Series, frame or grouping that the windows move over."""
    if type(windows) in (pd.api.typing.Rolling, pd.api.typing.Expanding):
        return windows.obj
    grouping = windows.obj.groupby(windows._grouper)
    grouping.as_index = windows._as_index  # a Series refuses this as an argument
    return grouping


def window_selection(windows: Any) -> Any:
    return windows._selection
