"""Finding the rows of totals in a large Parquet file, mostly without reading its columns of labels."""

import collections
import functools
import itertools
import threading
from collections.abc import Callable, Iterator
from typing import Any

import pyarrow as pa

from exactile._kernel import Cells
from exactile.tables.read.arrow_columns import converted, leaves
from exactile.tables.read.arrow_totals import END_ROWS, has_a_total_word
from exactile.tables.read.batches import coded

_SAMPLED_ROWS, _BATCH_ROWS = 1 << 12, 1 << 16
_DISTINCT_SHARE_OF_IDS = 0.95
_BYTES_OF_A_LENGTH = 4  # Text that is not in the dictionary has its length before it.


class LabelColumn:
    """Any thread may use it. `open_reader` takes whether to read the text as a dictionary."""

    def __init__(self, metadata: Any, index: int, open_reader: Callable[[bool], Any]):
        self._metadata, self._index, self._open_reader = metadata, index, open_reader
        self._own = threading.local()

    def suspects(self, group: int) -> Iterator[tuple[int, Any]]:
        """The parts of a row group that may hold a total's label, each after its count of rows above."""
        is_coded = self._is_coded(group)
        # Even one row comes with the whole dictionary.
        sample = list(itertools.islice(self._parts(group, 1 if is_coded else _SAMPLED_ROWS, is_coded), 1))
        if not any(map(has_a_total_word, sample)) and (is_coded or any(map(_are_ids, sample))):
            return
        above = 0
        for part in self._parts(group, _BATCH_ROWS, is_coded):
            if has_a_total_word(part):
                yield above, part
            above += len(part)

    @functools.cached_property
    def top(self) -> Any:
        """The first rows. A reader of its own gets them, as this thread's are in use."""
        groups = list(range(self._metadata.num_row_groups))
        batch = next(self._open_reader(False).iter_batches(END_ROWS, groups, [self._index], False))
        return leaves(pa.Table.from_batches([batch]))[0]

    def foot(self) -> Any:
        """At least the last `END_ROWS` rows, if there are so many."""
        groups = range(self._metadata.num_row_groups)
        is_coded = self._is_coded(groups[-1])  # for them all, since their parts must be of one type
        parts: list[Any] = []
        for group in reversed(groups):
            parts[:0] = collections.deque(self._parts(group, _BATCH_ROWS, is_coded), maxlen=2)
            if sum(map(len, parts)) >= END_ROWS:
                break
        return pa.chunked_array([chunk for part in parts for chunk in part.chunks])

    def _is_coded(self, group: int) -> bool:
        """Whether its dictionary has all the group's text. A writer gives up on one that grows too large."""
        chunk = self._metadata.row_group(group).column(self._index)
        present = chunk.num_values - ((chunk.statistics and chunk.statistics.null_count) or 0)
        return bool(
            chunk.has_dictionary_page and chunk.total_uncompressed_size < _BYTES_OF_A_LENGTH * present
        )

    def _parts(self, group: int, rows: int, is_coded: bool) -> Iterator[Any]:
        readers = vars(self._own).setdefault("readers", {})
        if is_coded not in readers:
            readers[is_coded] = self._open_reader(is_coded)
        for batch in readers[is_coded].iter_batches(rows, [group], [self._index], False):
            yield from leaves(pa.Table.from_batches([batch]))


def _are_ids(sample: Any) -> bool:
    """Such a column holds no labels, and to read it would take several times as long as the numbers do."""
    cells = converted("", sample)
    return isinstance(cells, Cells) and len(coded(cells).cells) > _DISTINCT_SHARE_OF_IDS * _SAMPLED_ROWS
