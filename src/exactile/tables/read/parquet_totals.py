"""Finding the rows of totals in a large Parquet file, mostly without reading its columns of labels."""

import collections
import itertools
import threading
from collections.abc import Callable, Iterator
from typing import Any

import pyarrow as pa

from exactile.tables.read import arrow

_SAMPLED_ROWS, _BATCH_ROWS = 1 << 10, 1 << 16
_BYTES_A_CODE = 4  # Text that is stored as such takes more, since its length alone takes that.


class LabelColumn:
    """Any thread may use it. `open_reader` takes whether to read the text as a dictionary."""

    def __init__(self, metadata: Any, index: int, open_reader: Callable[[bool], Any]):
        self._metadata, self._index, self._open_reader = metadata, index, open_reader
        self._own = threading.local()
        self._has_ids: bool | None = None

    def suspects(self, group: int) -> Iterator[tuple[int, Any]]:
        """The parts of a row group that may hold a total's label, each after its count of rows above."""
        if is_coded := self._is_coded(group):
            # Even one row comes with the whole dictionary.
            first_row = itertools.islice(self._parts(group, 1, is_coded), 1)
            is_worth_reading = any(map(arrow.has_a_total_word, first_row))
        else:
            is_worth_reading = not self._is_of_ids(group)
        above = 0
        for part in self._parts(group, _BATCH_ROWS, is_coded) if is_worth_reading else ():
            if arrow.has_a_total_word(part):
                yield above, part
            above += len(part)

    def last_rows(self, count: int) -> Any:
        """At least so many, if there are."""
        parts: list[Any] = []
        groups = range(self._metadata.num_row_groups)
        for group in reversed(groups):
            parts[:0] = collections.deque(
                self._parts(group, _BATCH_ROWS, self._is_coded(groups[-1])), maxlen=2
            )
            if sum(map(len, parts)) >= count:
                break
        return pa.chunked_array([chunk for part in parts for chunk in part.chunks])

    def _is_coded(self, group: int) -> bool:
        chunk = self._metadata.row_group(group).column(self._index)
        return bool(
            chunk.has_dictionary_page and chunk.total_uncompressed_size < _BYTES_A_CODE * chunk.num_values
        )

    def _is_of_ids(self, group: int) -> bool:
        """Whether its values are mostly distinct. To read those would take many times longer than numbers."""
        if self._has_ids is None and self._metadata.row_group(group).num_rows >= _SAMPLED_ROWS:
            for top in itertools.islice(self._parts(group, _SAMPLED_ROWS, is_coded=False), 1):
                self._has_ids = 2 * len(set(top.to_pylist())) > len(top)
        return bool(self._has_ids)

    def _parts(self, group: int, rows: int, is_coded: bool) -> Iterator[Any]:
        readers = vars(self._own).setdefault("readers", {})
        if is_coded not in readers:
            readers[is_coded] = self._open_reader(is_coded)
        for batch in readers[is_coded].iter_batches(rows, [group], [self._index], False):
            yield from arrow.leaves(pa.Table.from_batches([batch]))
