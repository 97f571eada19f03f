"""Every measure of one column, for each of its groups."""

import functools
from collections.abc import Callable, Iterable, Mapping
from fractions import Fraction
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from exactile.notation.measures import COUNT, MAX, MEAN, MIN, MISSING, Measure, Measures
from exactile.notation.options import option
from exactile.percentiles.methods import Definition
from exactile.tables.aggregate import limits
from exactile.tables.aggregate.grouped_values import Counts, GroupedValues, Piece
from exactile.tables.aggregate.loading import Loaded
from exactile.tables.aggregate.percentiles import Selector
from exactile.tables.aggregate.totals import Totals, totals
from exactile.tables.convert.column_types import ColumnType
from exactile.tables.request.errors import InputError

# An array for each measure, by group. Where the count is 0 the others hold nothing of meaning.
Statistics: TypeAlias = dict[Measure, NDArray[Any]]

_SMALL_COLUMN = 500  # in values and groups
_COLUMNS_AT_ONCE = 500


def of_every_column(
    loaded: Loaded, measure: Callable[[ColumnType, GroupedValues, Counts], Statistics]
) -> list[tuple[Statistics, int]]:
    """For each column, its statistics and the place in them of its first group.

    Small columns of one type are measured as the groups of a single one, as a call costs more than they do.
    """
    alike: dict[object, list[int]] = {}
    for index, (column, store) in enumerate(loaded.columns):
        small = len(loaded.rows) + store.counts.sum() <= _SMALL_COLUMN and not store.sieved
        kind = column.kind, column.unit, column.as_written, frozenset(column.dtypes), store.weight_dtype
        alike.setdefault(kind if small else index, []).append(index)
    found: dict[int, tuple[Statistics, int]] = {}
    for indexes in alike.values():
        for start in range(0, len(indexes), _COLUMNS_AT_ONCE):
            together = indexes[start : start + _COLUMNS_AT_ONCE]
            column, store = loaded.columns[together[0]]
            if len(together) > 1:
                store = GroupedValues.side_by_side([loaded.columns[index][1] for index in together])
            measured = measure(column, store, np.tile(loaded.rows, len(together)))
            found.update(
                (index, (measured, place * len(loaded.rows))) for place, index in enumerate(together)
            )
    return [found[index] for index in range(len(found))]


def statistics(
    column: ColumnType,
    store: GroupedValues,
    rows: Counts,
    measures: Measures,
    definition: Definition,
    exact: bool,
    budget: int,
    advance: Callable[[int], object],
) -> Statistics:
    """`rows` counts each group's rows, with or without a value."""
    thresholds = {
        share: limits.in_unit_of(column, share.limit, option("under", share.label))
        for share in measures.shares
    }
    exact = exact or column.kind != "number"  # nanoseconds are rounded once, when they become seconds
    selector = Selector(column, store, measures.quantiles, definition, exact, measures.confidence, budget)
    limit_type = np.float64 if store.dtype.kind == "f" else object
    types: dict[str, Any] = {
        "mean": np.float64 if column.kind == "number" else object,
        "percentile": object if exact else store.dtype if definition.picks else np.float64,
        "low": limit_type,
        "high": limit_type,
        "under": np.float64,
    }
    result = {own: np.zeros(len(rows), types.get(own.kind, store.dtype)) for own in measures.in_order()}
    sieved = store.sieved
    result[COUNT] = np.array([sieved.count, 0]) if sieved else store.counts.copy()
    result[MISSING] = rows - result[COUNT]
    for group_range in store.ranges(selector.most_rows):
        counts = group_range.counts
        if sieved:
            tables, sums = selector.tables(sieved), [sieved.total, _weight(None, None, result[COUNT][:1])]
        elif counts.sum() > selector.most_rows:
            tables = selector.in_pieces(group_range.pieces)
            parts = (_sums(own, np.array([len(own[0])]), column, thresholds) for own in group_range.pieces())
            sums = functools.reduce(lambda a, b: list(map(Totals.joined, a, b)), parts)
        else:
            piece = group_range.gather()
            tables, sums = selector.in_memory(piece, counts), _sums(piece, counts, column, thresholds)
        found = _from_sums(sums, column, store, thresholds)
        for index, percentile in enumerate(measures.percentiles):
            own = (percentile, *percentile.confidence_limits())
            found.update((measure, table[:, index]) for measure, table in zip(own, tables, strict=False))
        for measure, array in found.items():
            result[measure][group_range.groups] = array
        advance(int(counts.sum()))
    return result


def _sums(
    piece: Piece, counts: Counts, column: ColumnType, thresholds: Mapping[Measure, Fraction]
) -> list[Totals]:
    """What adds up across pieces: the values, their weights, and the weights at or under each threshold."""
    values, weights = piece
    masks = (limits.holds(column, values, "<=", threshold) for threshold in thresholds.values())
    return [
        totals(values, counts, column.as_written, weights),
        _weight(None, weights, counts),
        *(_weight(mask, weights, counts) for mask in masks),
    ]


def _from_sums(
    sums: list[Totals], column: ColumnType, store: GroupedValues, shares: Iterable[Measure]
) -> Statistics:
    total, weight, *under = sums
    found = {MIN: total.lows, MAX: total.highs}
    if column.kind == "number":
        mean = np.divide(*_ratio(total, weight)).astype(np.float64)
        with np.errstate(invalid="ignore"):
            found[MEAN] = mean + sum(np.where(np.isinf(end), end, 0.0) for end in (total.lows, total.highs))
    else:
        found[MEAN] = np.frompyfunc(Fraction, 2, 1)(*_ratio(total, weight))
    if store.weight_dtype.kind != "f":
        if weight.numerators.max() >= 2**63:
            raise InputError("the weights of one group add up to 2**63 or more, which is past the limit")
        found[COUNT] = weight.numerators
    for share, within in zip(shares, under, strict=True):
        numerators, denominators = _ratio(within, weight)
        found[share] = 100 * numerators / denominators
    return found


def _ratio(over: Totals, under: Totals) -> tuple[NDArray[Any], NDArray[Any]]:
    return over.numerators * under.denominator, under.numerators * over.denominator


def _weight(mask: NDArray[np.bool_] | None, weights: NDArray[Any] | None, counts: Counts) -> Totals:
    """Each group's weight, of the rows in `mask` or of all."""
    if weights is not None:
        return totals(weights if mask is None else weights * mask, counts, as_written=True)
    if mask is not None:
        counts = np.add.reduceat(mask, np.cumsum(counts) - counts, dtype=np.int64)
    return Totals(counts, counts, counts.astype(object), 1)
