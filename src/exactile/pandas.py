"""Importing this adds `.ex` to pandas' Series, DataFrames, and their groupings and windows.

>>> import pandas as pd
>>> import exactile.pandas
>>> log = pd.DataFrame({"route": ["/b", "/a", "/a"], "ms": [7, 10, 20]})
>>> log.groupby("route").ms.ex.quantile(0.95).to_dict()
{'/a': 19.5, '/b': 7.0}
"""

import pandas as pd

from exactile.adapters.pandas.accessor import Accessor, FrameAccessor, GroupsAccessor
from exactile.adapters.pandas.windows import WindowAccessor

__all__: list[str] = []

pd.api.extensions.register_series_accessor("ex")(Accessor)
pd.api.extensions.register_dataframe_accessor("ex")(FrameAccessor)
# pandas has no registry for these.
for _grouping in (pd.api.typing.SeriesGroupBy, pd.api.typing.DataFrameGroupBy, pd.api.typing.Resampler):
    _grouping.ex = property(GroupsAccessor)
pd.api.typing.Rolling.ex = pd.api.typing.Expanding.ex = property(WindowAccessor)
