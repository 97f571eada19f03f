"""NaN as Polars and DuckDB order it: a value above all others, even infinity."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from exactile.adapters.questions import Query
from exactile.columns.column import Column
from exactile.columns.ordinals import Array, to_ordinals
from exactile.percentiles.options import Options
from exactile.percentiles.partition import Partition
from exactile.percentiles.results import Results


def quantiles_with_nan_last(
    solve: Callable[[Column, Options], Results], column: Column, options: Options
) -> Results:
    """What `solve` gives if NaN sorts last, unless the caller chose a `nan_policy`."""
    if options.nan_policy or (nans := _nans(column)) is None:
        return solve(column, options)
    results = solve(replace(column, values=np.where(nans, np.inf, column.values)), options)
    if not np.isinf(results.values).any():
        return results
    # Zeros and ones sort as the numbers and the NaNs do, so their quantile shows where a NaN has a part.
    parts = solve(replace(column, values=nans.astype(np.float64)), options._replace(default=np.ma.masked))
    spoiled = parts.values != 0 if parts.missing is None else (parts.values != 0) & ~parts.missing
    results.values[spoiled] = np.nan
    return results


def answer_with_nan_last(question: Query, partition: Partition) -> Results:
    def solve(column: Column, options: Options) -> Results:
        own = partition if column is partition.column else replace(partition, column=column)
        return question.under(options).answer(own)

    return quantiles_with_nan_last(solve, partition.column, question.options)


def ranked_with_nan_last(column: Column) -> Column:
    """A column in the same order. NaN has the lowest ordinal, which wraps round to the highest."""
    return column if _nans(column) is None else replace(column, values=to_ordinals(column.values) - 1)


def _nans(column: Column) -> Array | None:
    if column.values.dtype.kind != "f":
        return None
    nans: Array = np.isnan(column.values)
    if column.absent is not None:
        nans &= ~column.absent
    return nans if nans.any() else None
