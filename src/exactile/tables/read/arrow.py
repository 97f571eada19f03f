"""Arrow's tables as tasks, and data frames by way of Arrow."""

import functools
import itertools
from collections.abc import Iterable, Sequence
from typing import Any

import pyarrow as pa

from exactile.tables.read import totals
from exactile.tables.read.arrow_columns import batch_of, describe_schema, leaves
from exactile.tables.read.arrow_totals import END_ROWS, TypedSearch, has_a_total_word, is_small
from exactile.tables.read.batches import Batch, Reading, Source, Tasks

BATCH_ROWS = 1 << 18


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
    search, tops = TypedSearch(names, source, reading), dict[str, Any]()

    def columns_of(table: Any) -> dict[str, Any]:
        return dict(zip(names, leaves(table), strict=True))

    def read_part(
        part: Any, wanted: list[str], suspects: list[str], start: int, found: totals.Found
    ) -> Batch:
        columns = columns_of(part)
        for name in suspects:
            found = search.in_part(name, columns[name], start, tops[name]) | found
        chosen = {name: columns[name] for name in wanted}
        return batch_of(reading, source, names, chosen, part.num_rows, start, found)

    above, before = 0, list[Any]()
    for table, following in itertools.pairwise(itertools.chain(tables, [None])):
        assert table is not None
        columns, rows = columns_of(table), table.num_rows
        suspects, found = list[str](), totals.Found()
        if is_whole and is_small(rows, table.get_total_buffer_size()):
            found = search.in_whole(functools.partial(map, columns.get))
        elif label_names := search.label_names:
            tops = tops or {name: columns[name][:END_ROWS] for name in label_names}
            suspects = [name for name in label_names if has_a_total_word(columns[name])]
            if following is None:
                last = columns_of(pa.concat_tables([*before, table]))
                found = search.in_foot({name: last[name] for name in label_names}, above + rows)
        for start in range(0, max(rows, 1), BATCH_ROWS):
            wanted = list(itertools.compress(names, reading.wanted(names, source)))
            yield functools.partial(
                read_part, table.slice(start, BATCH_ROWS), wanted, suspects, above + start, found
            )
        above, before = above + rows, [table]
