"""The one way from a caller's arguments to results: source, partition, statistic, result."""

from collections.abc import Iterable
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from exactile.columns.column import Column
from exactile.columns.decimals import wide_numbers
from exactile.columns.frames import is_dask
from exactile.columns.key_types import key_type
from exactile.columns.keys import Coded, code_keys
from exactile.columns.ordinals import Array
from exactile.columns.values import read_by_type, read_values
from exactile.columns.weights import Weights, read_weights
from exactile.exact.casting import cast_unchanged
from exactile.percentiles.groups import GroupLabels
from exactile.percentiles.options import NO_AXIS, Options
from exactile.percentiles.partition import Axes, Partition, Shape
from exactile.percentiles.results import Results, as_floats, joined, no_values_error
from exactile.percentiles.sources.memory import Memory, WideColumn
from exactile.percentiles.sources.source import Source
from exactile.percentiles.statistic import Reduction, Transform


class Solved(NamedTuple):
    rows: Axes | GroupLabels  # what the rows of each table stand for
    tables: list[Results]

    def shaped(self, results: Results, shape: Shape, keepdims: bool = False) -> Results:
        """A row's results get this `shape`. It comes after the groups, but as in NumPy before the axes."""
        if isinstance(self.rows, GroupLabels):
            return results.map(lambda table: table.reshape((len(table), *shape)))
        whole = (*shape, *self.rows.kept(keepdims))
        return results.map(lambda table: table.T.reshape(whole))

    def present(self, results: Results, shape: Shape, default: Any, keepdims: bool = False) -> Any:
        """As an array, or as a scalar if it would have no axes."""
        shaped = self.shaped(results, shape, keepdims)
        return shaped.array(default) if shaped.values.ndim else results.scalars(default)[0]


def reduce(
    statistic: Reduction,
    options: Options,
    values: Any,
    axis: Any = None,
    by: Any = None,
    weights: Any = None,
    keepdims: bool = False,
    out: Array | None = None,
) -> Any:
    """A scalar, an array, or with `by` the `Groups`."""
    if by is not None and (keepdims or out is not None):
        raise ValueError("by= gives a table of groups, so it can't go with keepdims= or out=")
    if out is not None:
        if not isinstance(out, np.ndarray):
            raise TypeError(f"out must be a NumPy array, not {type(out).__name__}")
        options = options._replace(into=out.dtype)
    solved = solve(statistic, options, values, axis, by, weights)
    (results,) = solved.tables
    if out is not None:
        return _write(solved.shaped(results, statistic.shape, keepdims).array(options.default), out)
    answer = solved.present(results, statistic.shape, options.default, keepdims)
    if isinstance(solved.rows, GroupLabels):
        return solved.rows.groups(results.counts, answer, statistic.names)
    return answer


def solve(
    statistic: Reduction,
    options: Options,
    values: Any,
    axis: Any,
    by: Any,
    weights: Any,
    may_be_empty: bool = False,
) -> Solved:
    """Unless the values `may_be_empty` or there is a default, having none at all is an error."""
    _check_arguments(options, axis, by, weights)
    needs_values = not (may_be_empty or options.has_default)
    if is_dask(values):
        return _on_dask(statistic, options, values, axis, by, weights, needs_values)
    if hasattr(type(values), "_as_source"):
        if axis not in (None, NO_AXIS, 0) or by is not None or weights is not None:
            raise ValueError(f"a {type(values).__name__} is one sample, and takes no axis, by or weights")
        source = values._as_source()
        if needs_values and not source.count:
            raise no_values_error()
        return Solved(Axes((source.count,), (0,)), answer(statistic, options, source))
    if by is None and weights is None and (solved := _without_converting(statistic, options, values, axis)):
        return solved

    column = read_values(values, keep_rows=weights is not None or by is not None)
    axes = Axes.read(axis, column.values.shape)
    if needs_values and by is None and not column.values.size and 0 not in axes.kept():
        raise no_values_error()
    partition, keys = _partition(options, column, axes, by, weights)
    if keys is None:
        return Solved(axes, answer(statistic, options, Memory(partition)))
    occurs = np.zeros(keys.span, bool)
    tables = answer(statistic, options, Memory(replace(partition, occurs=occurs)))
    zone = key_type(values).zone if column.zoned else None
    return Solved(GroupLabels(by, keys.labels(np.flatnonzero(occurs)), keys.types, zone), tables)


def answer(statistic: Reduction, options: Options, source: Source) -> list[Results]:
    column = source.column
    tables = statistic.beside(column).solve(options.settled(column.nan_means_missing), source)
    box = statistic.box(column)
    return [table._replace(box=box) for table in tables]


def transform(
    statistic: Transform, options: Options, values: Any, axis: Any, by: Any, weights: Any
) -> Results:
    """A result for each of the values, which must be in memory."""
    _check_arguments(options, axis, by, weights)
    column = read_values(values)
    partition, _ = _partition(options, column, Axes.read(axis, column.values.shape), by, weights)
    return answer_each_row(statistic, options, partition)


def answer_each_row(statistic: Transform, options: Options, partition: Partition) -> Results:
    column = partition.column
    results = statistic.solve(options.settled(statistic.omits_nan or column.nan_means_missing), partition)
    return results._replace(box=statistic.box(column))


def weights_for(options: Options, column: Column, axes: Axes, source: Any) -> Weights | None:
    """The weights in the shape of the values."""
    if source is None:
        return None
    weights = read_weights(source, options.weighting, column, axes.reduced)
    return weights.like(axes.spread(weights.array))


def _check_arguments(options: Options, axis: Any, by: Any, weights: Any) -> None:
    if by is not None and not (axis is None or axis is NO_AXIS or axis in (0, -1)):
        raise ValueError(f"axis={axis!r} can't go with by=, which groups the rows of one column")
    check_weighting(options, weights)


def check_weighting(options: Options, weights: Any) -> None:
    if options.weighting and weights is None:
        raise ValueError(f"weighting={options.weighting!r} says what the weights are, so pass weights= too")


def _partition(
    options: Options, column: Column, axes: Axes, by: Any, weights: Any
) -> tuple[Partition, Coded | None]:
    if by is None:
        return Partition(column, weights_for(options, column, axes, weights), axes.reduced), None
    if column.values.ndim != 1:
        raise ValueError(
            f"values of shape {axes.shape} don't match one column of keys; pass one column of them"
        )
    keys = code_keys(by, column)
    amounts = weights_for(options, column, axes, weights)
    return Partition(column, amounts, codes=keys.codes, first=keys.first, span=keys.span), keys


def _without_converting(statistic: Reduction, options: Options, values: Any, axis: Any) -> Solved | None:
    """For the two containers that would be slow to read as one column of a machine type."""
    if statistic.needs_few_ranks and axis in (None, 0) and (wide := wide_numbers(values)) and wide.count:
        return Solved(Axes((len(values),), (0,)), answer(statistic, options, WideColumn(wide)))
    if type(axis) is not int or axis != 0 or options.into or not (parts := read_by_type(values)):
        return None
    places, columns = zip(*parts, strict=True)
    by_type = [answer(statistic, options, Memory(Partition(column))) for column in columns]
    floats = [[_with_floats(table) for table in tables] for tables in by_type]
    return Solved(Axes(values.shape, (0,)), _from_parts(floats, np.concatenate(places).argsort()))


def _with_floats(results: Results) -> Results:
    if results.values.dtype.kind not in "biu":
        return results
    floats = results._replace(
        values=as_floats(results.values, "ask for that column by itself"), has_nan=False
    )
    return floats.with_nan()._replace(missing=results.missing)


def _on_dask(
    statistic: Reduction, options: Options, values: Any, axis: Any, by: Any, weights: Any, needs_values: bool
) -> Solved:
    from exactile.percentiles.sources.dask import collections, grouping, partitions

    like = partitions.empty_column(values)
    solve_part = partial(statistic.beside(like).solve, options.settled(like.nan_means_missing))
    rows: Axes | GroupLabels
    if by is None:
        rows, parts = collections.over_axes(solve_part, values, axis, weights, options.weighting)
        tables = _from_parts(parts)
        if (
            needs_values
            and len(tables[0].values)
            and not np.any(tables[0].counts)
            and collections.is_empty(values)
        ):
            raise no_values_error()
    else:
        labels, types, order, parts = grouping.over_groups(solve_part, values, by, weights, options.weighting)
        rows, tables = GroupLabels(by, labels, types), _from_parts(parts, order)
    return Solved(rows, [table._replace(box=statistic.box(like)) for table in tables])


def _from_parts(parts: Iterable[list[Results]], order: Array | None = None) -> list[Results]:
    """Each part has the same tables, for some of the slices."""
    tables = [joined(own) for own in zip(*parts, strict=True)]
    if order is None:
        return tables
    return [table.take(order)._replace(counts=np.asarray(table.counts)[order]) for table in tables]


def _write(table: Array, out: Array) -> Array:
    if out.shape != table.shape:
        raise ValueError(f"out has shape {out.shape}, and the result has shape {table.shape}")
    if not np.can_cast(table.dtype, out.dtype) and (
        not np.can_cast(table.dtype, out.dtype, "same_kind") or cast_unchanged(table, out.dtype) is None
    ):
        raise TypeError(f"out has type {out.dtype}, which can't hold these results of type {table.dtype}")
    np.copyto(out, table, casting="same_kind")
    return out
