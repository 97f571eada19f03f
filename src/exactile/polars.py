"""Importing this adds `.ex` to Polars' expressions, Series, frames, groupings and lists.

>>> import polars as pl
>>> import exactile.polars
>>> log = pl.DataFrame({"route": ["/b", "/a", "/a"], "ms": [7, 10, 20]})
>>> log.group_by("route").agg(pl.col("ms").ex.quantile(0.95, "linear")).sort("route").rows()
[('/a', 19.5), ('/b', 7.0)]
"""

import polars as pl

from exactile.adapters.polars import accessors, internals

__all__: list[str] = []

pl.api.register_expr_namespace("ex")(accessors.ExpressionAccessor)
pl.api.register_series_namespace("ex")(accessors.SeriesAccessor)
pl.api.register_dataframe_namespace("ex")(accessors.FrameAccessor)
pl.api.register_lazyframe_namespace("ex")(accessors.FrameAccessor)
for _class in internals.GROUPINGS:
    _class.ex = property(accessors.GroupsAccessor)
for _class in internals.LIST_NAMESPACES:
    _class.ex = property(accessors.ListAccessor)
