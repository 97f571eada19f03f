"""Arrow's columns as ours.

Buffers are read directly: PyArrow's own conversions to NumPy import pandas, which takes longer than
most files do.
"""

import contextlib
from collections.abc import Iterator, Mapping, Sequence
from decimal import Decimal
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from exactile._kernel import Cells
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
    cells_of,
)
from exactile.tables.read.cells import parse_numbers
from exactile.tables.request import times
from exactile.tables.request.errors import InputError
from exactile.tables.request.names import distinct

_DIGITS_IN_FLOAT64 = 15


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
    text = {name for name in names if not is_number(kinds[name]) or name.startswith("__index_level_")}
    if len(text) == len(names):
        # With no column of plain numbers, durations and cells with units count.
        text = {name for name in names if not may_have_a_unit(kinds[name])}
    empty = {name: pa.nulls(0, kinds[name]) for name in names}
    return names, Source(name, "row", text_columns=text, empty_columns=empty)


def is_text(kind: Any) -> bool:
    return any(test(kind) for test in (pa.types.is_string, pa.types.is_large_string, pa.types.is_string_view))


def may_have_a_unit(kind: Any) -> bool:
    return is_text(kind) or pa.types.is_duration(kind)


def value_type(kind: Any) -> Any:
    return kind.value_type if pa.types.is_dictionary(kind) else kind


def is_number(kind: Any) -> bool:
    tests = pa.types.is_integer, pa.types.is_floating, pa.types.is_decimal, pa.types.is_null
    return any(test(value_type(kind)) for test in tests)


def batch_of(
    reading: Reading,
    source: Source,
    names: Sequence[str],
    columns: Mapping[str, Any],
    size: int,
    start: int,
    found: totals.Found,
) -> Batch:
    data = {}
    for name, column in columns.items():
        try:
            data[name] = converted(name, column, name in source.utc_columns)
        except InputError as error:
            if reading.is_described(name, source):
                raise InputError(f"{source.name}: {error.cause}", error.remedy) from None
            data[name] = _as_text(column)  # An id of 30 digits still serves as a key, or in a condition.
    strings = {name for name, column in columns.items() if not is_number(column.type)}
    batch = Batch(source, names, data, size, start + 1, strings=strings)
    totals.settle_totals(batch, found)
    return batch


def _as_text(column: Any) -> ColumnData:
    try:
        return converted("", column.cast(pa.large_string()))
    except pa.ArrowException:
        return Cells.of_texts(["" if cell is None else str(cell) for cell in column.to_pylist()])


def converted(name: str, column: Any, is_utc: bool = False) -> ColumnData:
    if isinstance(column, pa.ChunkedArray):
        column = _in_one_piece(column)
    kind, size, types = column.type, len(column), pa.types
    if types.is_null(kind) or not size:
        return Cells.of_texts([]).take(np.arange(size))
    present = _bits(column, 0) if column.null_count else None
    if types.is_dictionary(kind):
        labels = converted(name, column.dictionary)
        if isinstance(labels, ColumnValues):
            return converted(name, column.dictionary_decode())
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


def _in_one_piece(column: Any) -> Any:
    if column.num_chunks == 1:
        return column.chunk(0)
    if pa.types.is_dictionary(column.type) and column.type.bit_width < 32:
        # Together the pieces may have more categories than their own codes can count.
        column = column.cast(pa.dictionary(pa.int32(), column.type.value_type))
    return column.combine_chunks()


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
    text = converted(name, column.cast(pa.large_string()))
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
