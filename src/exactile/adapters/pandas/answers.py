"""A question put to a Series, a frame or their groups, and the answer as pandas would give it."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from exactile.adapters.pandas import columns, dtypes, groups, internals
from exactile.adapters.pandas.arguments import LeftToPandas
from exactile.adapters.pandas.columns import Block
from exactile.adapters.pandas.dtypes import Line, Wanted
from exactile.adapters.pandas.groups import RowGroups
from exactile.adapters.questions import Query, with_float_results
from exactile.columns.column import Column
from exactile.columns.numbers import holds_whole_floats
from exactile.columns.ordinals import Array, to_ordinals
from exactile.columns.weights import read_weights
from exactile.percentiles.partition import Partition
from exactile.percentiles.results import Results, as_floats
from exactile.percentiles.statistics.bins import Bins

_AXES = {0: 0, "index": 0, "rows": 0, 1: 1, "columns": 1, None: None}


class Request(NamedTuple):
    question: Query
    line: Line | None = None  # if the results have the types that pandas would give
    axis: Any = 0
    numeric_only: bool = False
    weights: Any = None
    skipna: bool = True
    title: Any = None  # the name that pandas' `q` has
    gaps_are_lowest: bool | None = None  # for a rank that gives them a place


def answer(source: Any, request: Request) -> Any:
    data, grouped = (source, None) if isinstance(source, columns.TABLES) else groups.of_grouping(source)
    question, axis = request.question, _AXES.get(request.axis, -1)
    if axis == -1 or (axis == 1 and (data.ndim == 1 or grouped)):
        raise ValueError(f"axis={request.axis!r} is not 0, or 1 for a DataFrame without groups")
    if request.numeric_only:
        data = internals.numeric_part(data) if data.ndim == 2 else columns.if_numeric(data)
    if request.line and request.line[0] == "rank":
        for array, _ in internals.blocks_of(data):
            if array.dtype.kind not in "biufmM" or type(array) is pd.arrays.SparseArray:
                raise LeftToPandas(f"the rank of {array.dtype} is pandas' own, and takes none of our options")
    if axis != 0 and data.ndim == 2:
        if axis is None and (grouped or question.per_row or request.weights is not None):
            raise ValueError("axis=None pools a whole table; for groups, weights or rows, stack it first")
        return _across(data, request).__finalize__(data) if axis else _pooled(data, request)
    if request.weights is not None:
        data = columns.without(data, request.weights)
        request = request._replace(weights=groups.beside(source, request.weights, "weights"))

    holder = "groups" if grouped else "series" if data.ndim == 1 else "frame"
    answers = columns.for_each_block(data, lambda block: _arrays(block, request, grouped, holder))
    inner = _inner_labels(request._replace(title=None) if grouped else request)
    if question.per_row:
        result = columns.assembled(data, answers, data.index.view(), inner)
    elif grouped:
        result = _by_group(source, data, answers, grouped, inner, question)
    elif inner is not None:
        result = columns.assembled(data, answers, inner)
    elif data.ndim == 1:
        return internals.boxed(answers[0][0][0])[0]
    else:
        result = internals.series_like(data, _one_of_each(answers), data.columns.view(), _name(question))
    return result.__finalize__(data)


def _inner_labels(request: Request) -> Any:
    several = request.question.several
    if several and several.are_fields:
        return pd.Index(several.items)
    return several and internals.index_of(np.array(several.items, np.float64), request.title)


def _name(question: Query) -> Any:
    return question.labels.items[0] if question.labels else None


def _arrays(
    block: Block, request: Request, grouped: RowGroups | None, holder: str, turned: bool = False
) -> Any:
    """An array of results for each row of the block, or one for each of several that go side by side.

    If `turned`, each array runs across the block's rows instead.
    """
    question, column, (count, rows) = request.question, block.column, block.column.values.shape
    if request.line:
        wanted = dtypes.of_pandas(block, request.line, holder)
    else:
        wanted = Wanted(None if isinstance(question.statistic, Bins) else block.array.dtype)
    if wanted.into is not None:
        question = question.under(question.options._replace(into=wanted.into))
    if request.gaps_are_lowest is not None:
        column = _with_gaps_placed(column, request.gaps_are_lowest)
    dropped = grouped.dropped_rows() if grouped and question.per_row else None
    if dropped is not None:  # so that their group's edges, which nobody sees, can't be an error
        absent = np.zeros((count, rows), bool) if column.absent is None else column.absent
        column = replace(column, absent=absent | dropped)
    per_row, several = question.per_row, question.several
    is_plain = not grouped and request.weights is None and column.absent is None
    if is_plain and (found := question.directly(column.values, 1)) is not None:
        results = Results(found.T)
    else:
        partition = _partition(column, question, request.weights, grouped)
        results = question.answer(partition)
        if not request.skipna and column.absent is not None:
            results = results.without(_have_gaps(partition, per_row))
    if dropped is not None:
        results = results.without(np.tile(dropped, count))
    parts = len(several.items) if several else 1

    def arranged(flat: Array) -> Array:
        table = flat.reshape(count, rows if per_row else grouped.span if grouped else 1, parts)
        table = table.take(grouped.slices, 1) if grouped and not per_row else table
        if turned:
            return table.transpose(1, 2, 0).reshape(table.shape[1] * parts, count)
        if several and (per_row or (grouped and several.are_fields)):
            return table.transpose(0, 2, 1).reshape(count * parts, table.shape[1])
        return table.reshape(count, table.shape[1] * parts)

    return dtypes.result_arrays(results.map(arranged), wanted)


def _partition(column: Column, question: Query, source: Any, grouped: RowGroups | None) -> Partition:
    weights = None
    if source is not None:
        weights = read_weights(
            source, question.options.weighting, Column(np.empty(column.values.shape[1], bool))
        )
    if grouped:
        return grouped.partition(column, weights)
    if weights and len(column.values) == 1:
        return Partition(columns.flat(column), weights)
    return Partition(
        column, weights and weights.like(np.broadcast_to(weights.array, column.values.shape)), (1,)
    )


def _with_gaps_placed(column: Column, are_lowest: bool) -> Column:
    gaps, ordinals = column.gaps_and_nans(), to_ordinals(column.values).astype(np.int64)
    end = -(2**63) if are_lowest else 2**63 - 1
    if (ordinals[~gaps] == end).any():  # numbering the distinct values makes room
        ordinals = np.unique(ordinals, return_inverse=True)[1].reshape(gaps.shape)
    ordinals[gaps] = end
    return Column(ordinals)


def _have_gaps(partition: Partition, per_row: bool) -> Array:
    """Which slices have an absent value, or with `per_row` which rows lie in such a slice."""
    slices = partition.row_slices()
    spoiled = np.zeros(partition.span or len(partition.slices), bool)
    spoiled[slices[partition.column.absent]] = True
    return spoiled[slices] if per_row else spoiled


def _one_of_each(answers: list[tuple[Any, Array]]) -> Any:
    """The one result of each column, in a type that suits them all."""
    if not answers:
        return np.empty(0)
    arrays = [own[0] if isinstance(own, list) else internals.boxed(own[:, 0]) for own, _ in answers]
    joined = internals.concatenated(arrays)
    for array in arrays:
        if joined.dtype.kind == "f" and type(array) is np.ndarray and array.dtype.kind in "iu":
            as_floats(array, "ask for that column by itself")  # refuses one that was rounded
    return joined.take(np.concatenate([places for _, places in answers]).argsort())


def _by_group(source: Any, data: Any, answers: Any, grouped: RowGroups, inner: Any, question: Query) -> Any:
    if inner is None or (question.several and question.several.are_fields):
        result = columns.assembled(data, answers, grouped.index, inner)
    else:
        result = columns.assembled(data, answers, columns.crossed(grouped.index, inner, are_distinct=True))
    if isinstance(source, pd.api.typing.Resampler):
        return internals.resampled(source, result)
    if source.as_index:
        return result
    # As in pandas, a key that is also one of the values gets no second column.
    names = list(result.columns) if result.ndim == 2 else [result.name]
    levels = [place for place, name in enumerate(result.index.names) if name is None or name not in names]
    return pd.DataFrame(result.reset_index(levels) if levels else result).reset_index(drop=True)


def _pooled(frame: Any, request: Request) -> Any:
    block = _as_one_block(frame)
    array = _arrays(block._replace(column=block.column.reshaped((1, frame.size))), request, None, "frame")[0]
    inner = _inner_labels(request)
    return internals.boxed(array)[0] if inner is None else internals.series_like(frame, array, inner, None)


def _across(frame: Any, request: Request) -> Any:
    """Of each row of a frame."""
    question, block, inner = request.question, _as_one_block(frame), _inner_labels(request)
    if request.weights is not None:
        request = request._replace(weights=columns.matched(frame.columns, request.weights, "weights"))
    block = block._replace(column=block.column.map(np.transpose))
    # pandas takes the median across extension arrays by grouping them.
    is_grouped = request.line and request.line[0] == "median" and type(block.array) is not np.ndarray
    turned = question.per_row or inner is None
    arrays = _arrays(block, request, None, "groups" if is_grouped else "frame", turned)
    if question.per_row:
        return columns.assembled(frame, [(arrays, block.places)], frame.index.view(), inner)
    # With no rows, pandas labels its quantiles by an index of the columns' type.
    index = frame.columns[:0] if question.labels and not len(frame.index) else frame.index.view()
    if inner is None:
        return internals.series_like(frame, arrays[0], index, _name(question))
    blocks = columns.as_blocks(arrays, np.arange(len(frame)))
    return internals.frame_like(frame, blocks, inner, index)


def _as_one_block(frame: Any) -> Block:
    """With the type that pandas finds for the columns, unless that would round an integer."""
    arrays = [array for array, _ in internals.blocks_of(frame)]
    if all(type(array) is np.ndarray for array in arrays):
        values = array = frame.to_numpy().T
    else:
        values = array = internals.concatenated([internals.array_of(own) for _, own in frame.items()])
    wide = (columns.read(own, own.shape) for own in arrays if own.dtype.kind in "iu")
    if array.dtype.kind == "f" and not all(map(holds_whole_floats, wide)):
        values = frame.to_numpy(object).T
    column = with_float_results(columns.read(values, frame.shape[::-1]))
    return Block(column, array, np.arange(frame.shape[1]))
