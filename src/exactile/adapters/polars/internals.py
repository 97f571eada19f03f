"""All that is read of Polars beyond its documented API. If Polars changes any of it, the read raises."""

from typing import Any

from polars.dataframe.group_by import DynamicGroupBy, GroupBy, RollingGroupBy
from polars.expr.list import ExprListNameSpace
from polars.lazyframe.group_by import LazyGroupBy
from polars.series.list import ListNameSpace

# Polars has no registry of namespaces for these.
GROUPINGS: tuple[Any, ...] = (GroupBy, DynamicGroupBy, RollingGroupBy, LazyGroupBy)
LIST_NAMESPACES: tuple[Any, ...] = (ExprListNameSpace, ListNameSpace)


def as_subclass(expression: Any, subclass: Any) -> Any:
    return subclass._from_pyexpr(expression._pyexpr)


def plain_grouping(grouping: Any) -> tuple[Any, list[Any]] | None:
    """The frame and the keys of an eager `group_by`. None for other groupings, and after `having`."""
    if type(grouping) is not GroupBy or grouping.predicates:
        return None
    frame, keys = grouping.df, grouping.by
    if not grouping.named_by and len(keys) == 1 and type(keys[0]) is str and keys[0] in frame.columns:
        return frame, [frame[keys[0]]]  # as below, in a tenth of the time
    return frame, frame.select(*keys, **grouping.named_by).get_columns()
