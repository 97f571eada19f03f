"""Feather and Arrow's IPC files and streams, a record batch at a time."""

import itertools
from collections.abc import Iterator
from typing import Any

import pyarrow as pa

from exactile.tables.read import arrow
from exactile.tables.read.arrow_columns import describe_schema, errors_of
from exactile.tables.read.arrow_totals import is_small
from exactile.tables.read.batches import Reading, Tasks
from exactile.tables.read.streams import File


def read(file: File, reading: Reading) -> Tasks:
    with errors_of(file.name, "a Feather file"):
        tables = map(_validated, _tables(file))
        head, rows, size = [next(tables)], 0, 0
        names, source = describe_schema(head[0].schema, file.name)
        reading.require(names, source)
        for table in tables:
            head.append(table)
            rows, size = rows + table.num_rows, size + table.get_total_buffer_size()
            if not is_small(rows, size):
                parts = itertools.chain([pa.concat_tables(head)], tables)
                yield from arrow.tasks_of(parts, names, source, reading, is_whole=False)
                return
        yield from arrow.tasks_of([pa.concat_tables(head)], names, source, reading)


def _validated(table: Any) -> Any:
    table.validate(full=True)  # Its buffers are read directly, so they must be as it says.
    return table


def _tables(file: File) -> Iterator[Any]:
    """The first is empty, unless it is the only one."""
    start = file.stream.peek(4)[:4]
    with file.seekable() as content:
        if start == b"FEA1":
            from pyarrow import feather

            yield feather.read_table(content)
            return
        if start == b"ARRO":
            reader = pa.ipc.open_file(content)
            batches = map(reader.get_batch, range(reader.num_record_batches))
        else:
            batches = reader = pa.ipc.open_stream(content)
        yield pa.Table.from_batches([], reader.schema)
        yield from (pa.Table.from_batches([batch]) for batch in batches)
