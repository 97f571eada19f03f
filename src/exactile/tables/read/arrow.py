"""Arrow's columns as ours, and data frames by way of Arrow.

Buffers are read directly: PyArrow's own conversions to NumPy import pandas, which takes longer than
most files do.
"""

import contextlib
import functools
import itertools
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from decimal import Decimal
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from exactile._kernel import Cells, has_total_letters
from exactile.notation.durations import NANOSECONDS_IN
from exactile.notation.text import quoted
from exactile.tables.read import totals
from exactile.tables.read.batches import (
    Batch,
    CodedCells,
    ColumnData,
    ColumnValues,
    Mask,
    Reading,
    Source,
    Tasks,
    cells_of,
)
from exactile.tables.read.cells import parse_numbers
from exactile.tables.request import times
from exactile.tables.request.errors import InputError
from exactile.tables.request.names import distinct, folded

BATCH_ROWS = 1 << 18
_ROWS_SEARCHED, _BYTES_SEARCHED = 100_000, 16 << 20
END_ROWS = 200
_DIGITS_IN_FLOAT64 = 15


def read_frame(frame: Any, reading: Reading) -> Tasks:
    from exactile.columns.arrow_table import as_arrow_table, unit_of  # A file need not load it.

    if (table := as_arrow_table(frame)) is None:
        raise TypeError(
            "describe takes a path, a list of paths, or a pandas, Polars or Arrow table, not "
            f"{type(frame).__name__}; for plain values use exactile.summary"
        )
    names, source = describe_schema(table.schema, "the table")
    # Unlike the schema, a slice has the order of a column's categories.
    source.empty_columns = dict(zip(names, leaves(table.slice(0, 0)), strict=True))
    source.units = {field.name: unit for field in table.schema if (unit := unit_of(field))}
    reading.require(names, source)
    yield from tasks_of([table], names, source, reading)


def tasks_of(
    tables: Iterable[Any], names: Sequence[str], source: Source, reading: Reading, is_whole: bool = True
) -> Tasks:
    """Of the parts of one table, which are several unless it `is_whole`."""
    labels = label_columns(names, source, reading)

    def task(
        part: dict[str, Any], suspects: dict[str, Any], size: int, start: int, found: totals.Found
    ) -> Batch:
        found = doubt_rows(suspects, start, names, source, reading) | found
        return batch_of(reading, source, names, part, size, start, found)

    above, found, before = 0, totals.Found(), list[Any]()
    for table, following in itertools.pairwise(itertools.chain(tables, [None])):
        assert table is not None
        columns, rows = dict(zip(names, leaves(table), strict=True)), table.num_rows
        if is_whole and is_small(rows, table.get_total_buffer_size()):
            suspects, found = [], find_totals(functools.partial(map, columns.get), names, source, reading)
        else:
            suspects = [name for name in labels if has_a_total_word(columns[name])]
            if following is None:
                last = dict(zip(names, leaves(pa.concat_tables([*before, table])), strict=True))
                found = doubt_last_rows(
                    {name: last[name] for name in labels}, above + rows, names, source, reading
                )
        for start in range(0, max(rows, 1), BATCH_ROWS):
            wanted = itertools.compress(names, reading.wanted(names, source))
            part = {name: columns[name].slice(start, BATCH_ROWS) for name in wanted}
            suspected = {name: columns[name].slice(start, BATCH_ROWS) for name in suspects}
            yield functools.partial(
                task, part, suspected, min(rows - start, BATCH_ROWS), above + start, found
            )
        above, before = above + rows, [table]


def is_small(rows: int, size: int) -> bool:
    """Whether to check its totals by adding it up, which in a large table costs more than its percentiles."""
    return rows <= _ROWS_SEARCHED and size <= _BYTES_SEARCHED


def find_totals(
    read: Callable[[list[str]], Iterable[Any]], names: Sequence[str], source: Source, reading: Reading
) -> totals.Found:
    """`read` gives whole columns. It is asked for the numbers only if the labels give cause."""

    def batch(own: list[str], columns: Iterable[Any]) -> Batch:
        named = dict(zip(own, columns, strict=True))
        return batch_of(reading, source, names, named, len(named[own[0]]), 0, {})

    kinds = {name: _of_values(empty.type) for name, empty in source.empty_columns.items()}
    readable = [name for name in names if _is_number(kinds[name]) or _may_have_a_unit(kinds[name])]
    # A blank in the first column is a label too.
    labels = [name for name in readable if name == names[0] or not _is_number(kinds[name])]
    if not labels or reading.options.keep_totals:
        return {}
    columns = list(read(labels))
    has_word = any(map(has_a_total_word, columns[: totals.KEY_COLUMNS]))
    if not totals.labelled_rows(batch(labels, columns if has_word else map(_ends, columns)), reading, True):
        return {}
    return totals.find_totals([(batch(readable, read(readable)), True)], reading)


def label_columns(names: Sequence[str], source: Source, reading: Reading) -> list[str]:
    """Those in which a large table's totals are sought. In a key they are a group of their own."""
    keys = {folded(name) for name in reading.selection.by}
    return [
        name
        for name in ([] if reading.options.keep_totals else names[: totals.KEY_COLUMNS])
        if _may_have_a_unit(_of_values(source.empty_columns[name].type)) and folded(name) not in keys
    ]


def doubt_rows(
    labels: Mapping[str, Any],
    start: int,
    names: Sequence[str],
    source: Source,
    reading: Reading,
    is_last: bool = False,
) -> totals.Found:
    """For part of a table too large to add up: the rows that have a total's label, which are refused."""
    if not labels:
        return {}
    batch = batch_of(reading, source, names, labels, len(next(iter(labels.values()))), start, {})
    labelled = totals.labelled_rows(batch, reading, is_last)
    return {line: row for line, row in labelled.items() if row.is_doubted and not row.may_be_a_name}


def doubt_last_rows(
    labels: Mapping[str, Any], rows: int, names: Sequence[str], source: Source, reading: Reading
) -> totals.Found:
    """More kinds of label count there. `labels` has at least the last rows of each column."""
    ends = {name: column[-END_ROWS:] for name, column in labels.items()}
    start = rows - max(map(len, ends.values()), default=0)
    return doubt_rows(ends, start, names, source, reading, is_last=True)


def _ends(column: Any) -> Any:
    if len(column) <= 2 * END_ROWS:
        return column
    return pa.chunked_array([*column[:END_ROWS].chunks, *column[-END_ROWS:].chunks])


def has_a_total_word(column: Any) -> bool:
    """Or something like one, in the bytes of a column of text."""
    arrays = [getattr(own, "dictionary", own) for own in column.chunks]
    first = 1 if pa.types.is_string_view(_of_values(column.type)) else 2  # A view holds short text itself.
    buffers = {own.address: own for array in arrays for own in array.buffers()[first:] if own}
    return any(has_total_letters(np.frombuffer(own, np.uint8)) for own in buffers.values())


@contextlib.contextmanager
def errors_of(name: str, kind: str) -> Iterator[None]:
    try:
        yield
    except MemoryError:
        raise
    except (pa.ArrowException, OSError) as error:
        raise InputError(f"{name} is not {kind} that can be read: {error}") from None


def leaf_fields(fields: Any, prefix: str = "") -> Iterator[tuple[str, Any]]:
    """Each column's dotted name and type, with structs opened up."""
    for field in fields:
        if pa.types.is_struct(field.type):
            yield from leaf_fields(field.type, f"{prefix}{field.name}.")
        else:
            yield prefix + field.name, field.type


def leaves(table: Any) -> list[Any]:
    """Its columns, with structs opened up."""
    while any(pa.types.is_struct(field.type) for field in table.schema):
        table = table.flatten()
    return list(table.columns)


def describe_schema(schema: Any, name: str) -> tuple[list[str], Source]:
    paths = [(path, kind, path != field.name) for field in schema for path, kind in leaf_fields([field])]
    # A column that is itself named "a.b" wins over the field b of a.
    literal = {path for path, _, nested in paths if not nested}
    names = distinct(
        [f"{path} (nested)" if nested and path in literal else path for path, _, nested in paths]
    )
    kinds = {name: kind for name, (_, kind, _) in zip(names, paths, strict=True)}
    text = {name for name in names if not _is_number(kinds[name]) or name.startswith("__index_level_")}
    if len(text) == len(names):
        # With no column of plain numbers, durations and cells with units count.
        text = {name for name in names if not _may_have_a_unit(kinds[name])}
    empty = {name: pa.nulls(0, kinds[name]) for name in names}
    return names, Source(name, "row", text_columns=text, empty_columns=empty)


def _may_have_a_unit(kind: Any) -> bool:
    tests = pa.types.is_duration, pa.types.is_string, pa.types.is_large_string, pa.types.is_string_view
    return any(test(kind) for test in tests)


def _of_values(kind: Any) -> Any:
    return kind.value_type if pa.types.is_dictionary(kind) else kind


def _is_number(kind: Any) -> bool:
    tests = pa.types.is_integer, pa.types.is_floating, pa.types.is_decimal, pa.types.is_null
    return any(test(_of_values(kind)) for test in tests)


def batch_of(
    reading: Reading,
    source: Source,
    names: Sequence[str],
    columns: Mapping[str, Any],
    size: int,
    start: int,
    found: totals.Found,
) -> Batch:
    converted = {}
    for name, column in columns.items():
        try:
            converted[name] = _convert(name, column, name in source.utc_columns)
        except InputError as error:
            if reading.is_described(name, source):
                raise InputError(f"{source.name}: {error.cause}", error.remedy) from None
            converted[name] = _as_text(column)  # An id of 30 digits still serves as a key, or in a condition.
    strings = {name for name, column in columns.items() if not _is_number(column.type)}
    batch = Batch(source, names, converted, size, start + 1, strings=strings)
    totals.settle_totals(batch, found)
    return batch


def _as_text(column: Any) -> ColumnData:
    try:
        return _convert("", column.cast(pa.large_string()))
    except pa.ArrowException:
        return Cells.of_texts(["" if cell is None else str(cell) for cell in column.to_pylist()])


def _convert(name: str, column: Any, is_utc: bool = False) -> ColumnData:
    if isinstance(column, pa.ChunkedArray):
        column = column.chunk(0) if column.num_chunks == 1 else column.combine_chunks()
    kind, size, types = column.type, len(column), pa.types
    if types.is_null(kind) or not size:
        return Cells.of_texts([]).take(np.arange(size))
    present = _bits(column, 0) if column.null_count else None
    if types.is_dictionary(kind):
        labels = _convert(name, column.dictionary)
        if isinstance(labels, ColumnValues):
            return _convert(name, column.dictionary_decode())
        return CodedCells.with_gaps(cells_of(labels), _numbers(column.indices, kind.index_type), present)
    if types.is_boolean(kind):
        return CodedCells.with_gaps(Cells.of_texts(["false", "true"]), _bits(column, 1), present)
    if types.is_integer(kind):
        array = _numbers(column, kind)
        wide = array if array.dtype == np.uint64 else array.astype(np.int64, copy=False)
        return ColumnValues(wide, present)
    if types.is_floating(kind):
        array = _numbers(column, kind)
        if np.isnan(array.min()):
            present = ~np.isnan(array) if present is None else present & ~np.isnan(array)
        return ColumnValues(array, present)
    if types.is_timestamp(kind) or types.is_duration(kind) or types.is_date(kind):
        return _temporal(name, column, present, is_utc)
    if types.is_decimal(kind):
        return _decimals(name, column, present)
    try:
        if not (types.is_string(kind) or types.is_large_string(kind)):
            column = column.cast(pa.large_string())
    except pa.ArrowException:
        raise InputError(
            f"column {quoted(name)} is of type {kind}, which holds neither numbers nor labels"
        ) from None
    width = np.dtype(np.int32 if types.is_string(column.type) else np.int64)
    _, offsets, data = column.buffers()
    bounds = np.frombuffer(offsets, width, size + 1, column.offset * width.itemsize).astype(np.int64)
    text = data.slice(int(bounds[0]), int(bounds[-1] - bounds[0])).to_pybytes() if data else b""
    bounds -= bounds[0]
    ends = bounds[1:] if present is None else np.where(present, bounds[1:], bounds[:-1])
    return Cells.of_spans(text, bounds[:-1], ends, True)


def _bits(column: Any, buffer: int) -> Mask:
    skipped, start = divmod(column.offset, 8)
    packed = np.frombuffer(column.buffers()[buffer], np.uint8)[skipped:]
    return np.unpackbits(packed, count=start + len(column), bitorder="little")[start:].view(bool)


def _numbers(column: Any, kind: Any) -> NDArray[Any]:
    letter = "f" if pa.types.is_floating(kind) else "u" if pa.types.is_unsigned_integer(kind) else "i"
    width = kind.bit_width // 8
    return np.frombuffer(column.buffers()[1], f"{letter}{width}", len(column), column.offset * width)


def _temporal(name: str, column: Any, present: Mask | None, is_utc: bool) -> ColumnValues:
    kind = column.type
    unit = times.DAY if pa.types.is_date32(kind) else NANOSECONDS_IN[getattr(kind, "unit", "ms")]
    array = _numbers(column, kind).astype(np.int64, copy=False)
    array = array if present is None else np.where(present, array, 0)
    if abs(farthest := max(int(array.max()), int(array.min()), key=abs)) * unit >= times.LATEST:
        if pa.types.is_duration(kind):
            raise InputError(f"column {quoted(name)} has a duration past 292 years")
        day = np.datetime64(farthest * unit // times.DAY, "D")
        raise InputError(f"column {quoted(name)} has a time on {day}, which is outside 1678 to 2261")
    zone = getattr(kind, "tz", None)
    if pa.types.is_duration(kind):
        return ColumnValues(array * unit, present, "duration")
    return ColumnValues(array * unit, present, "time" if zone or is_utc else "local time", zone=zone)


def _decimals(name: str, column: Any, present: Mask | None) -> ColumnValues:
    """Decimals as the floats that spell them, or as integers."""
    text = _convert(name, column.cast(pa.large_string()))
    assert isinstance(text, Cells)
    parsed = parse_numbers(text, ".", ())
    if column.type.precision > _DIGITS_IN_FLOAT64 and parsed.array.dtype.kind == "f":
        for cell, number in zip(text.texts(), parsed.array.tolist(), strict=True):
            if len(cell.rstrip("0")) > _DIGITS_IN_FLOAT64 and Decimal(cell) != Decimal(repr(number)):
                raise InputError(
                    f"{cell} in column {quoted(name)} has more digits than a float64 holds",
                    "exactile.percentile takes such decimals as they are",
                )
    return ColumnValues(parsed.array, present, as_written=True)
