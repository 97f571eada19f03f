"""Parquet, some row groups to a task."""

import contextlib
import functools
import itertools
import threading
import weakref
from collections.abc import Collection, Iterator
from typing import Any, TypeAlias

import pyarrow as pa
from pyarrow._parquet import ParquetReader  # `pyarrow.parquet` would load the clients of three clouds

from exactile.tables.read import arrow, totals
from exactile.tables.read.arrow_columns import batch_of, describe_schema, errors_of, leaf_fields, leaves
from exactile.tables.read.arrow_totals import TypedSearch, is_small
from exactile.tables.read.batches import Batch, Reading, Tasks
from exactile.tables.read.parquet_totals import LabelColumn
from exactile.tables.read.streams import File
from exactile.tables.request import times

_USUAL_TASK_BATCHES = 4
_LARGEST_TASK_BATCHES = 16  # a larger row group is streamed by one thread
_SAMPLED_RUNS = 12

_Run: TypeAlias = tuple[list[int], int, int]  # some row groups, the rows above them, and their own


def read(file: File, reading: Reading) -> Tasks:
    if file.is_plain:
        yield from _Parquet(file.name, pa.OSFile(file.name), reading).tasks()
        return
    with contextlib.ExitStack() as stack:
        parquet = _Parquet(file.name, pa.PythonFile(stack.enter_context(file.seekable()), "r"), reading)
        # The last tasks run after this generator has ended.
        weakref.finalize(parquet, stack.pop_all().close)
    yield from parquet.tasks()


def _reader(handle: Any, **options: Any) -> Any:
    """What `ParquetFile` wraps. It takes columns by position; names are ambiguous where they have dots."""
    if int(pa.__version__.partition(".")[0]) >= 21:
        options["arrow_extensions_enabled"] = True  # so that UUIDs are not bare bytes
    reader = ParquetReader()
    reader.open(handle, pre_buffer=False, **options)
    return reader


def _named(table: Any, names: list[str], wanted: Collection[str]) -> dict[str, Any]:
    columns = dict(zip(names, leaves(table), strict=True))
    return {name: columns[name] for name in wanted}


def _leaf_count(kind: Any) -> int:
    kind = getattr(kind, "storage_type", kind)
    return sum(_leaf_count(kind.field(own).type) for own in range(kind.num_fields)) or 1


class _Parquet:
    def __init__(self, name: str, handle: Any, reading: Reading):
        self._name, self._handle, self._reading = name, handle, reading
        self._own, self._totals = threading.local(), totals.Found()
        self._labels: dict[str, LabelColumn] = {}  # to search for totals as each part is read
        with self._errors():
            reader = self._reader = _reader(handle)
            self._metadata, self._schema = reader.metadata, reader.schema_arrow
            self._paths = reader.column_paths
        self._names, self._source = describe_schema(self._schema, name)
        reading.require(self._names, self._source)
        self._search = TypedSearch(self._names, self._source, reading)
        # Spark, Hive and Impala write times as INT96, which is in UTC and does not say so.
        columns = self._metadata.schema
        self._int96 = [
            index for index in range(len(columns)) if columns.column(index).physical_type == "INT96"
        ]
        self._source.utc_columns = {".".join(self._paths[index]) for index in self._int96}

    def _errors(self) -> contextlib.AbstractContextManager[None]:
        return errors_of(self._name, "a Parquet file")

    def _plan(self, wanted: Collection[str]) -> tuple[list[int], list[str]]:
        """The columns to read for these names, and the names that come back. A struct is read whole."""
        names = iter(self._names)
        by_field = [(field.name, [next(names) for _ in leaf_fields([field])]) for field in self._schema]
        fields = {field for field, own in by_field if any(name in wanted for name in own)}
        indexes = [index for index, path in enumerate(self._paths) if path[0] in fields]
        return indexes, [name for field, own in by_field if field in fields for name in own]

    def _whole_columns(self, wanted: list[str]) -> list[Any]:
        indexes, names = self._plan(set(wanted))
        with self._errors():
            return [*_named(self._reader.read_all(indexes, False), names, wanted).values()]

    def _label_column(self, name: str) -> LabelColumn:
        position = self._names.index(name)
        # A list of structs is one column to us, and several to Parquet.
        kinds = [kind for _, kind in leaf_fields(self._schema)]
        index = sum(map(_leaf_count, kinds[:position]))
        return LabelColumn(
            self._metadata, index, lambda is_coded: self._open([index] if is_coded else [], "us", 1 << 12)
        )

    def _totals_in(self, groups: list[int], start: int) -> totals.Found:
        found = totals.Found()
        for group in groups if self._labels else ():
            for name, column in self._labels.items():
                for above, part in column.suspects(group):
                    found |= self._search.in_part(name, part, start + above, column.top)
            start += self._metadata.row_group(group).num_rows
        return found | self._totals

    def tasks(self) -> Tasks:
        names, source, reading, metadata = self._names, self._source, self._reading, self._metadata
        if not metadata.num_rows:
            yield from arrow.tasks_of([pa.Table.from_batches([], self._schema)], names, source, reading)
            return
        size = sum(metadata.row_group(own).total_byte_size for own in range(metadata.num_row_groups))
        if is_small(metadata.num_rows, size):
            self._totals = self._search.in_whole(self._whole_columns)
        else:
            self._labels = {name: self._label_column(name) for name in self._search.label_names}
            with self._errors():
                feet = {name: column.foot() for name, column in self._labels.items()}
                self._totals = self._search.in_foot(feet, metadata.num_rows)
        self._wanted = list(itertools.compress(names, reading.wanted(names, source)))
        self._indexes, self._read = self._plan(set(self._wanted))
        batch_rows = max(reading.batch_bytes // 8 // max(len(self._indexes) // 4, 1), 1024)
        runs = list(self._runs(_USUAL_TASK_BATCHES * batch_rows))
        most_rows = _LARGEST_TASK_BATCHES * batch_rows
        is_plain = isinstance(self._handle, pa.OSFile)
        if reading.spreads_batches and is_plain and all(rows <= most_rows for _, _, rows in runs):
            runs = self._sample_first(runs)
        for groups, start, rows in runs:
            unit = self._int96_unit(groups)
            if rows <= most_rows:
                yield functools.partial(self._read_groups, groups, start, unit)
            else:
                with self._errors():
                    reader, found = self._open(self._indexes, unit, 1 << 20), self._totals_in(groups, start)
                    for part in reader.iter_batches(batch_rows, groups, self._indexes, False):
                        yield functools.partial(self._batch, pa.Table.from_batches([part]), start, found)
                        start += part.num_rows
            if is_plain:
                reading.advance(self._handle.size() * rows // metadata.num_rows)

    def _runs(self, most_rows: int) -> Iterator[_Run]:
        """Small row groups go together, as each task has a cost of its own."""
        groups: list[int] = []
        start = rows = 0
        for group in range(self._metadata.num_row_groups):
            own = self._metadata.row_group(group).num_rows
            if rows and rows + own > most_rows:
                yield groups, start, rows
                groups, start, rows = [], start + rows, 0
            groups, rows = [*groups, group], rows + own
        if rows:
            yield groups, start, rows

    def _sample_first(self, runs: list[_Run]) -> list[_Run]:
        """Evenly spaced runs and then the rest, if there are so many that a sample is a small part."""
        if len(runs) < 3 * _SAMPLED_RUNS:
            return runs
        self._source.spread_batches = _SAMPLED_RUNS
        sampled = [index * (len(runs) - 1) // (_SAMPLED_RUNS - 1) for index in range(_SAMPLED_RUNS)]
        return [runs[index] for index in dict.fromkeys([*sampled, *range(len(runs))])]

    def _int96_unit(self, groups: list[int]) -> str:
        """Nanoseconds, unless some time is so far off, as 9999-12-31 is, that Arrow would wrap it round."""
        if not (indexes := [index for index in self._int96 if index in self._indexes]):
            return "ns"
        import pyarrow.compute as pc

        with self._errors():
            table = self._open(indexes, "us").read_row_groups(groups, indexes, False)
            stamps = [leaf for leaf in leaves(table) if pa.types.is_timestamp(leaf.type)]
            sizes = [pc.max(pc.abs(leaf.cast(pa.int64()))) for leaf in stamps]
        return "us" if any((size.as_py() or 0) * 1000 >= times.LATEST for size in sizes) else "ns"

    def _open(self, as_dictionary: list[int], int96_unit: str, buffer_size: int = 0) -> Any:
        text = [i for i in as_dictionary if self._metadata.schema.column(i).logical_type.type == "STRING"]
        return _reader(
            self._handle,
            metadata=self._metadata,
            read_dictionary=text,
            buffer_size=buffer_size,
            coerce_int96_timestamp_unit=int96_unit,
        )

    def _read_groups(self, groups: list[int], start: int, int96_unit: str) -> Batch:
        with self._errors():
            if not hasattr(self._own, int96_unit):
                setattr(self._own, int96_unit, self._open(self._indexes, int96_unit))
            table = getattr(self._own, int96_unit).read_row_groups(groups, self._indexes, False)
            return self._batch(table, start, self._totals_in(groups, start))

    def _batch(self, table: Any, start: int, found: totals.Found) -> Batch:
        columns = _named(table, self._read, self._wanted)
        return batch_of(self._reading, self._source, self._names, columns, table.num_rows, start, found)
