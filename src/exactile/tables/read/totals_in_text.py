"""Finding the rows of totals in a text file, at next to no cost to a file that has none."""

import functools
import os
import threading
from collections.abc import Callable, Iterator

from exactile import _kernel
from exactile.tables.read import streams, totals
from exactile.tables.read.batches import Batch, Reading
from exactile.tables.read.text import RawBatch, Text

_END_BYTES = 1 << 13


class TotalsSearch:
    """Every kind of label is sought at the table's ends, and plain ones such as Total all through it.

    Only if there is one are the columns added up, for which a long file is read again. `columns_of` gives
    the first so many columns of a batch, or all.
    """

    def __init__(
        self,
        text: Text,
        reading: Reading,
        batches_of: Callable[[Text], Iterator[RawBatch]],
        columns_of: Callable[[RawBatch, int | None], Batch],
    ):
        self._text, self._reading, self._batches_of, self._columns_of = text, reading, batches_of, columns_of
        self._top_line, self._lock = text.first_line, threading.Lock()
        self._harmless = set[str]()  # words that the first batch has, and in no row of totals
        self._in_whole_file: totals.Found | None = None
        self._unnoticed: list[int] = []  # the lines of sums there that the quick look would not find

    def batches(self) -> Iterator[tuple[RawBatch, Callable[[Batch], None]]]:
        """Each batch, and a function that settles its totals once it is split, on any thread."""
        found: totals.Found = {}
        for index, raw in enumerate(self._batches_of(self._text)):
            is_one_record = raw.data.find(b"\n", 0, max(raw.size - 1, 0)) < 0
            is_settled = self._reading.options.keep_totals or is_one_record or found is self._in_whole_file
            if not is_settled and (raw.is_last or index == 0):
                found, is_settled = self._from_an_end(raw, is_first=index == 0), True
            settle = functools.partial(totals.settle_totals, found=found)
            yield raw, settle if is_settled else functools.partial(self._search_and_settle, raw)

    def _search_and_settle(self, raw: RawBatch, batch: Batch) -> None:
        found = self._checked(labelled := self._plainly_labelled(raw), raw)
        # A log that is being followed may have grown since it was read again.
        totals.settle_totals(batch, found if labelled.keys() <= found.keys() else labelled)

    def _from_an_end(self, raw: RawBatch, is_first: bool) -> totals.Found:
        labelled = self._plainly_labelled(raw)
        if is_first and not labelled:
            self._harmless = set(_kernel.total_words(raw.data, raw.size))
        for end in _ends_of(raw, is_first):
            batch = self._columns_of(end, totals.LABEL_COLUMNS)
            labelled |= totals.labelled_rows(batch, self._reading, end.is_last)
        if labelled and is_first and raw.is_last:
            return totals.find_totals([(self._columns_of(raw, None), True)], self._reading)
        return self._checked(labelled, raw, is_first)

    def _plainly_labelled(self, raw: RawBatch) -> totals.Found:
        if self._harmless.issuperset(_kernel.total_words(raw.data, raw.size)):
            return {}
        return _doubted(totals.labelled_rows(self._columns_of(raw, totals.KEY_COLUMNS), self._reading, False))

    def _checked(self, labelled: totals.Found, raw: RawBatch, is_first: bool = False) -> totals.Found:
        """With the sums known, if the file can be read again and no other batch lets one slip by."""
        is_worth_it = any(own.is_worth_adding_up for own in labelled.values())
        if not is_worth_it or not os.path.isfile(self._text.name):
            return _doubted(labelled)
        with self._lock:
            if self._in_whole_file is None:
                self._in_whole_file = totals.find_totals(self._read_again(), self._reading)
                self._unnoticed = [
                    line for line, own in self._in_whole_file.items() if own.is_sum and not own.is_doubted
                ]
        lines = _kernel.count_lines(raw.data, raw.size)
        if is_first or all(0 <= line - raw.first_line <= lines for line in self._unnoticed):
            return self._in_whole_file
        return _doubted(labelled)

    def _read_again(self) -> Iterator[tuple[Batch, bool]]:
        with streams.open_file(self._text.name, lambda file_bytes: None) as file:
            blocks = file.blocks(self._reading.options, 1 << 20)
            for raw in self._batches_of(Text(file.name, blocks, self._top_line - 1, self._text.comment)):
                yield self._columns_of(raw, None), raw.is_last


def _doubted(found: totals.Found) -> totals.Found:
    return {line: own for line, own in found.items() if own.is_doubted}


def _ends_of(raw: RawBatch, is_first: bool) -> Iterator[RawBatch]:
    """The lines at those ends of the table that are in a batch."""
    if is_first and raw.size > _END_BYTES:
        yield RawBatch(raw.data, raw.data.rfind(b"\n", 0, _END_BYTES) + 1, raw.first_line)
    if raw.is_last:
        start = raw.data.rfind(b"\n", 0, max(raw.size - _END_BYTES, 0)) + 1
        line = raw.first_line + _kernel.count_lines(raw.data, start)
        yield RawBatch(raw.data[start:], raw.size - start, line, is_last=True)
