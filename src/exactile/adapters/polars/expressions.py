"""A job as a lazy expression. Polars hands over all groups at once, as one column of lists."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np
import polars as pl

from exactile.adapters.polars.jobs import Job, Quantile
from exactile.adapters.polars.series import WHOLE, Rows, from_lists, to_lists
from exactile.adapters.questions import naming
from exactile.columns.ordinals import Array


def expression(given: Any) -> Any:
    if isinstance(given, str):
        return pl.col(given)
    return given if isinstance(given, pl.Expr) else pl.lit(pl.Series(given))


def planned(values: Any, job: Job, keys: Sequence[Any] = ()) -> Any:
    """An expression for `select`, `agg` and `over`. It takes shape once Polars knows the values' type."""
    return values.pipe_with_dtype(partial(_plan, job, keys))


def _plan(job: Job, keys: Sequence[Any], values: Any, dtype: Any) -> Any:
    if job.host and not job.takes(dtype):
        return job.host(values).over(keys) if keys else job.host(values)
    name = f"column {values.meta.output_name(raise_if_undetermined=False)!r}"
    inputs = [values, *map(expression, keys if job.beside is None else [*keys, job.beside])]

    def mapped(run: Callable[..., Any], like: Job, inputs: list[Any]) -> Any:
        with naming(name):
            returns = like.returns(dtype)
        lists = [one.implode() for one in inputs]
        results = pl.map_batches(
            lists, run, pl.List(returns) if job.per_row else returns, is_elementwise=True
        )
        return _in_rows(results, values) if job.per_row else results

    if not (isinstance(job, Quantile) and job.varying):
        return mapped(partial(_run, job, name), job, inputs)

    def with_quantile(quantile: Any, its_type: Any) -> Any:
        if not (its_type.is_numeric() or its_type in (pl.List, pl.Null)):
            raise pl.exceptions.SchemaError(f"the quantile has type {its_type}; give a number from 0 to 1")
        like = job.at([0] if its_type == pl.List else 0)
        return mapped(partial(_run_each_quantile, job, name), like, [*inputs, quantile])

    return job.varying[0].pipe_with_dtype(with_quantile)


def _in_rows(lists: Any, values: Any) -> Any:
    """The items of `lists`, of which there is one for each of the values."""
    items = lists.explode(empty_as_null=False)
    # For a struct's field or an array's element, Polars must see that the length is kept.
    return items if values.meta.root_names() else items.gather(values.is_null().cum_count() - 1)


def _run(job: Job, name: str, lists: Sequence[Any], return_dtype: Any) -> Any:
    """`lists` are those of the values, of any keys, and last of any weights or times."""
    if not len(lists[0]):
        return pl.Series(dtype=return_dtype)
    offsets, values = from_lists(lists[0])
    with naming(name):
        keys = [_beside(other, offsets, len(values)) for other in lists[1:]]
        beside = None if job.beside is None else keys.pop()
        rows = WHOLE if offsets is None else Rows(offsets)
        results = job.run(values, beside, Rows.by_keys(keys, offsets) if keys else rows)
    return (to_lists(results, offsets) if job.per_row else results).cast(return_dtype)


def _run_each_quantile(job: Quantile, name: str, lists: Sequence[Any], return_dtype: Any) -> Any:
    """The last of `lists` holds each group's quantile. Groups that have the same one are solved together."""
    *lists, quantiles = lists
    if not len(lists[0]):
        return pl.Series(dtype=return_dtype)
    if (quantiles.list.len() != 1).any():
        raise pl.exceptions.ShapeError("the quantile must be one value; use an aggregation such as first()")
    quantiles = quantiles.list.first()
    if quantiles.n_unique() == 1:  # a literal comes once, and not once for each group
        return _run(job.at(quantiles.head(1).to_list()[0]), name, lists, return_dtype)
    alike = quantiles.to_frame("q").with_row_index().group_by("q").agg("index")
    parts = [
        _run(job.at(q), name, [one.gather(groups) for one in lists], return_dtype)
        for q, groups in zip(alike["q"].to_list(), alike["index"], strict=True)
    ]
    return pl.concat(parts).gather(alike["index"].explode().arg_sort())


def _beside(lists: Any, offsets: Array | None, size: int) -> Any:
    """The items of `lists`, if there is one for each value of each group."""
    own, items = from_lists(lists)
    if len(items) != size:
        raise pl.exceptions.InvalidOperationError(
            f"there are {size:,} values, but {len(items):,} in {items.name!r}"
        )
    if size and (own is not offsets) and not np.array_equal(own, offsets):  # type: ignore[arg-type]
        raise ValueError(
            f"{items.name or 'a Series'} is not grouped as the values are; make it a column of the frame, "
            "and filter both alike"
        )
    return items
