"""Finding the rows of totals in Arrow's columns."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from exactile._kernel import has_total_letters
from exactile.tables.read import totals
from exactile.tables.read.arrow_columns import batch_of, is_number, is_text, may_have_a_unit, value_type
from exactile.tables.read.batches import Batch, Reading, Source
from exactile.tables.request.names import folded

END_ROWS = 200
_MOST_ROWS_ADDED, _MOST_BYTES_ADDED = 100_000, 16 << 20


def is_small(rows: int, size: int) -> bool:
    """Whether to check its totals by adding it up, which in a large table costs more than its percentiles."""
    return rows <= _MOST_ROWS_ADDED and size <= _MOST_BYTES_ADDED


class TypedSearch:
    """A small table is searched whole. In a large one, each row with a total's label is refused."""

    def __init__(self, names: Sequence[str], source: Source, reading: Reading):
        self._names, self._source, self._reading = names, source, reading
        self._kinds = {name: value_type(empty.type) for name, empty in source.empty_columns.items()}

    @property
    def label_names(self) -> list[str]:
        """The columns to search in a large table. In a key, totals are a group of their own."""
        keys = {folded(name) for name in self._reading.selection.by}
        first = [] if self._reading.options.keep_totals else self._names[: totals.KEY_COLUMNS]
        return [name for name in first if is_text(self._kinds[name]) and folded(name) not in keys]

    def in_whole(self, read: Callable[[list[str]], Iterable[Any]]) -> totals.Found:
        """`read` gives whole columns. It is asked for the numbers only if the labels give cause."""
        kinds, reading = self._kinds, self._reading
        readable = [name for name in self._names if is_number(kinds[name]) or may_have_a_unit(kinds[name])]
        # A blank in the first column is a label too.
        names = [name for name in readable if name == self._names[0] or not is_number(kinds[name])]
        if not names or reading.options.keep_totals:
            return {}
        columns = list(read(names))
        if not any(map(has_a_total_word, columns[: totals.KEY_COLUMNS])):
            columns = list(map(_ends, columns))
        if not totals.labelled_rows(self._batch(dict(zip(names, columns, strict=True))), reading, True):
            return {}
        whole = self._batch(dict(zip(readable, read(readable), strict=True)))
        return totals.find_totals([(whole, True)], reading)

    def in_part(self, name: str, part: Any, start: int, top: Any) -> totals.Found:
        """A label that fills a column is no total. One that only fills this part differs from its `top`."""
        both = pa.chunked_array(
            [chunk.cast(pa.large_string()) for own in (part, top) for chunk in own.chunks]
        )
        found = self._doubted({name: both}, start, is_last=False)
        return {line: row for line, row in found.items() if line <= start + len(part)}

    def in_foot(self, columns: Mapping[str, Any], rows: int) -> totals.Found:
        """More kinds of label count there. Each of `columns` has at least the last of the table's `rows`."""
        ends = {name: column[-END_ROWS:] for name, column in columns.items()}
        return self._doubted(ends, rows - max(map(len, ends.values())), is_last=True) if ends else {}

    def _doubted(self, columns: Mapping[str, Any], start: int, is_last: bool) -> totals.Found:
        labelled = totals.labelled_rows(self._batch(columns, start), self._reading, is_last)
        return {line: row for line, row in labelled.items() if row.is_doubted and not row.may_be_a_name}

    def _batch(self, columns: Mapping[str, Any], start: int = 0) -> Batch:
        size = max(map(len, columns.values()))
        return batch_of(self._reading, self._source, self._names, columns, size, start, {})


def _ends(column: Any) -> Any:
    if len(column) <= 2 * END_ROWS:
        return column
    return pa.chunked_array([*column[:END_ROWS].chunks, *column[-END_ROWS:].chunks])


def has_a_total_word(column: Any) -> bool:
    """Or something like one, in the bytes of a column of text."""
    arrays = [getattr(own, "dictionary", own) for own in column.chunks]
    first = 1 if pa.types.is_string_view(value_type(column.type)) else 2  # A view holds short text itself.
    buffers = {own.address: own for array in arrays for own in array.buffers()[first:] if own}
    return any(has_total_letters(np.frombuffer(own, np.uint8)) for own in buffers.values())
