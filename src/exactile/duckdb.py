"""Exact percentiles as functions of DuckDB's SQL.

>>> import duckdb
>>> import exactile.duckdb
>>> con = duckdb.connect()
>>> exactile.duckdb.register(con)
>>> con.sql("select exact_quantile(x, 0.29, method := 'lower') from range(200, 301) t(x)").fetchall()
[(229.0,)]
"""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from exactile.adapters.nan_last import answer_with_nan_last
from exactile.adapters.questions import Percent, quantiles_at, with_float_results
from exactile.columns.column import Column
from exactile.columns.ordinals import Array
from exactile.columns.values import read_values
from exactile.columns.weights import read_weights
from exactile.percentiles.options import read_options
from exactile.percentiles.partition import Partition
from exactile.percentiles.results import Results, as_floats

__all__ = ["register"]

# For each type of time: how it becomes a count of ticks, and how a count `t` becomes a result.
_TIMES = {
    "DATE": ("epoch_us(x)", "make_timestamp(t)"),
    "TIMESTAMP": ("epoch_us(x)", "make_timestamp(t)"),
    "TIMESTAMP_S": ("epoch_us(x::TIMESTAMP)", "make_timestamp(t)"),
    "TIMESTAMP_MS": ("epoch_us(x::TIMESTAMP)", "make_timestamp(t)"),
    "TIMESTAMP_NS": ("epoch_ns(x)", "make_timestamp_ns(t)"),
    "TIMESTAMPTZ": ("epoch_us(x)", "make_timestamptz(t)"),
    "INTERVAL": ("epoch_us(x)", "to_microseconds(t)"),
}
# DuckDB would hand over an infinite time as NULL, and the upper half of UHUGEINT as negative numbers.
_INFINITE = "WHEN isinf(x) THEN error('a time is infinite; leave it out, as in if(isinf(x), NULL, x)')"
_WRAPS = (
    "WHEN typeof(x) = 'UHUGEINT' AND x IS NOT NULL AND try_cast(x AS HUGEINT) IS NULL "
    "THEN error('a UHUGEINT is past the range of HUGEINT; cast the column to DOUBLE')"
)
_OPTIONS = "method VARCHAR := 'linear', nan_policy VARCHAR := NULL"


def register(con: Any) -> None:
    """Adds `exact_quantile(x, q)`, `exact_percentile(x, p)` and `exact_median(x)` to the connection.

    Each takes `method :=`, `weights :=` and `nan_policy :=`. A list of q gives a list of results.
    """
    if not con.execute("select 1 from duckdb_functions() where function_name = '_exactile_ticks'").fetchall():
        options = {"type": "arrow", "null_handling": "special"}
        con.create_function("_exactile_numbers", _of_numbers, None, "DOUBLE[]", **options)
        con.create_function("_exactile_ticks", _of_ticks, None, "BIGINT[]", **options)
    for name, scale in (("quantile", 1), ("percentile", 100)):
        _define(con, name, scale, [("q, ", "[q]", "[1]"), ("q DOUBLE[], ", "q", "")])
    _define(con, "median", 1, [("", "[0.5]", "[1]")])


def _define(con: Any, name: str, scale: int, forms: list[tuple[str, str, str]]) -> None:
    """A form is the parameter for q, the list that it makes, and what picks from the list of results."""
    overloads = [
        f"(x {kind}, {parameter}{weights}{_OPTIONS}) AS {_call(kind, bool(weights), listed, scale)}{pick}"
        for kind in ("", *_TIMES)
        for parameter, listed, pick in forms
        for weights in ("", "weights, ")
    ]
    con.execute(f"CREATE OR REPLACE TEMP MACRO exact_{name}{', '.join(overloads)}")


def _call(kind: str, weighted: bool, quantiles: str, scale: int) -> str:
    """A macro works with OVER only if it has a single aggregate, so weights travel with their values."""
    value, from_ticks = _TIMES.get(kind, ("x", ""))
    if kind != "INTERVAL":
        value = f"CASE {_INFINITE if kind else _WRAPS} ELSE {value} END"
    rows = f"{{'value': {value}, 'weight': weights}}" if weighted else value
    arguments = f"list({rows}), {quantiles}, {scale}, method, nan_policy"
    if kind:
        return f"list_transform(_exactile_ticks({arguments}), lambda t: {from_ticks})"
    return f"_exactile_numbers({arguments})"


def _of_numbers(lists: Any, quantiles: Any, scale: Any, method: Any, nan_policy: Any) -> Any:
    return _answers(lists, [quantiles, scale, method, nan_policy], _read_numbers, pa.float64())


def _of_ticks(lists: Any, quantiles: Any, scale: Any, method: Any, nan_policy: Any) -> Any:
    return _answers(lists, [quantiles, scale, method, nan_policy], _read_ticks, pa.int64())


def _read_numbers(values: Any) -> Column:
    kind, types = values.type, pa.types
    if types.is_floating(kind):
        return read_values(values.cast(pa.float64()))  # the results are DOUBLE, and must not round twice
    if types.is_integer(kind) or types.is_decimal(kind) or types.is_boolean(kind) or types.is_null(kind):
        return with_float_results(read_values(values))
    raise TypeError(f"a column of type {kind} is not one of numbers, dates, timestamps or intervals; cast it")


def _read_ticks(values: Any) -> Column:
    return read_values(values.cast(pa.duration("ns")))


def _answers(lists: Any, arguments: list[Any], read: Callable[[Any], Column], result_type: Any) -> Any:
    """A list of results for each group."""
    parts = []
    for rows in _alike_rows(arguments):
        quantiles, scale, method, nan_policy = (argument[rows.start].as_py() for argument in arguments)
        if quantiles is None or None in quantiles:
            raise ValueError("a quantile is NULL; give a number")
        if pa.types.is_float32(arguments[0].type.value_type):  # a FLOAT stands for its own short decimal
            quantiles = list(map(np.float32, quantiles))
        question = quantiles_at(Percent(quantiles) if scale == 100 else quantiles)
        offsets, flat = _flattened(lists[rows])
        is_weighted = pa.types.is_struct(flat.type) and flat.type.names == ["value", "weight"]
        values, weights = flat.flatten() if is_weighted else (flat, None)
        column = read(values)
        amounts = None if weights is None else read_weights(weights, beside=column)
        partition = Partition(column, amounts, offsets=offsets)
        results = answer_with_nan_last(question.under(read_options(method, nan_policy)), partition)
        parts.append(_as_lists(results, result_type))
    return pa.concat_arrays(parts)


def _alike_rows(arguments: list[Any]) -> Iterator[slice]:
    """Stretches of groups that are asked the same question. Mostly that is all of them."""
    count = len(arguments[0])
    if all(column[1:].equals(column[:-1]) for column in arguments):
        yield slice(0, count)
        return
    rows = list(zip(*(column.to_pylist() for column in arguments), strict=True))
    starts = [row for row in range(count) if row == 0 or rows[row] != rows[row - 1]]
    yield from map(slice, starts, [*starts[1:], count])


def _flattened(lists: Any) -> tuple[Array, Any]:
    offsets = np.zeros(len(lists) + 1, np.int64)
    np.cumsum(np.asarray(pc.list_value_length(lists).fill_null(0)), out=offsets[1:])
    return offsets, pc.list_flatten(lists)


def _as_lists(results: Results, result_type: Any) -> Any:
    """As DuckDB's own, a group with no values gives NULL, not a list of them."""
    groups, width = results.values.shape
    values = results.values.reshape(-1)
    if values.dtype.kind in "iu":
        values = as_floats(values, "use DuckDB's own quantile_disc, or cast the column to DOUBLE")
    flat = pa.array(values.astype(result_type.to_pandas_dtype()))
    empty = None if results.missing is None else pa.array(results.missing.any(axis=1))
    return pa.ListArray.from_arrays(np.arange(groups + 1, dtype=np.int32) * width, flat, mask=empty)
