"""The results as pandas and Polars frames, with times as times and keys in the types that they came in."""

import contextlib
import datetime as dt
from fractions import Fraction
from typing import Any

import numpy as np

from exactile.columns import export
from exactile.columns.key_types import KeyType, key_type
from exactile.tables.aggregate.group_keys import Key, Places
from exactile.tables.report.changes import Changes
from exactile.tables.report.findings import Findings
from exactile.tables.report.results import Rows
from exactile.tables.report.summary import Summary
from exactile.tables.report.whole_rows import WholeRows
from exactile.tables.request import times

_Columns = dict[str, Any]
_NO_TIME = np.iinfo(np.int64).min


def to_pandas(table: Summary | WholeRows | Changes | Findings) -> Any:
    return export.to_pandas(*_columns(table))


def to_polars(table: Summary | WholeRows | Changes | Findings) -> Any:
    columns, types = _columns(table)
    for name, cells in columns.items():
        # Polars has no type for fractions, nor for times among numbers.
        if isinstance(cells, list) and name not in types and {Fraction, str} & set(map(type, cells)):
            columns[name] = [None if cell is None else str(cell) for cell in cells]
    return export.to_polars(columns, types)


def _columns(table: Summary | WholeRows | Changes | Findings) -> tuple[_Columns, dict[str, KeyType]]:
    if isinstance(table, Changes | Findings):
        changes = list(table)
        return {name: [row[index] for row in changes] for index, name in enumerate(table.header)}, {}
    if isinstance(table, WholeRows):
        return _whole_rows(table)
    names, rows = iter(table.header), Rows(table.results)
    columns: _Columns = {next(names): [column.name for column in rows.columns]}
    types = {}
    for key, name in zip(table.keys.columns, names, strict=False):
        columns[name], types[name] = _key_column(key, rows.places)
    only_times = all(results.column.kind == "time" for results in table.results)
    for measure in table.measures.in_order():
        cells = table.cells(rows, measure)
        if only_times and measure.in_column_unit:
            columns[measure.name], types[measure.name] = _from_iso(cells), KeyType(zone=table.zone)
        elif _are_floats(cells) and not measure.counts_rows:
            columns[measure.name], types[measure.name] = np.array(cells, np.float64), KeyType()
        else:
            columns[measure.name] = cells
    return columns, types


def _whole_rows(table: WholeRows) -> tuple[_Columns, dict[str, KeyType]]:
    columns: _Columns = table.columns()
    types = {}
    for name, texts in table.texts.items():
        if name != table.column.name and (
            as_written := _as_source_has_them(texts, table.empty_columns.get(name))
        ):
            columns[name], types[name] = as_written
    if table.column.kind == "time":
        name = table.column.name
        columns[name], types[name] = _from_iso(columns[name]), KeyType(zone=table.zone)
    return columns, types


def _are_floats(cells: list[Any]) -> bool:
    """Among floats, integers are floats too, and so is a measure that has no value at all."""
    kinds = set(map(type, cells)) - {type(None)}
    return kinds <= {int, float} and kinds != {int}


def _key_column(key: Key, places: Places) -> tuple[Any, KeyType]:
    if key.every:
        return _times(np.append(key.distinct, _NO_TIME)[key.ranks[places]]), KeyType(zone=key.zone)
    return _as_source_has_them(key.texts(places), key.empty_column) or (key.labels(places), KeyType())


def _as_source_has_them(texts: Any, empty_column: Any) -> tuple[Any, KeyType] | None:
    """Keys are kept as text, so that files of any format pool. This undoes that for a typed source."""
    if empty_column is None:
        return None
    import pyarrow as pa

    kind = getattr(empty_column.type, "value_type", empty_column.type)
    texts = [text or None for text in texts]
    with contextlib.suppress(pa.ArrowException):
        if pa.types.is_duration(kind):
            ticks = [None if text is None else round(Fraction(text) * times.SECOND) for text in texts]
            array = pa.array(ticks, pa.duration("ns")).cast(kind)
        else:
            parsed = pa.timestamp("s") if pa.types.is_date(kind) else kind
            array = pa.array(texts, pa.string()).cast(parsed).cast(kind)
        is_clock = pa.types.is_duration(kind) or pa.types.is_timestamp(kind)
        return array.to_numpy(zero_copy_only=False) if is_clock else array.to_pylist(), key_type(empty_column)
    return None


def _from_iso(texts: list[Any]) -> Any:
    import pyarrow as pa

    spelled = pa.array([text if isinstance(text, str) else None for text in texts], pa.string())
    return _times(spelled.cast(pa.timestamp("ns", dt.UTC)).to_numpy(zero_copy_only=False).view(np.int64))


def _times(nanoseconds: times.Times) -> Any:
    """In microseconds, the usual unit of both libraries, unless that would lose something."""
    coarse = (nanoseconds[nanoseconds != _NO_TIME] % 1000 == 0).all()
    return nanoseconds.view("M8[ns]").astype("M8[us]" if coarse else "M8[ns]")
