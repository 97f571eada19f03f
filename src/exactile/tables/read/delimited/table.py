"""CSV and its relatives."""

import functools
import itertools
import re
from collections.abc import Sequence

from exactile import _kernel
from exactile.notation.options import option
from exactile.notation.text import counted
from exactile.tables.read import foreign
from exactile.tables.read.batches import Batch, Reading, Source, Tasks
from exactile.tables.read.delimited import totals
from exactile.tables.read.delimited.layout import TableLayout, find_table
from exactile.tables.read.delimited.sample import NO_SEPARATOR, records_of
from exactile.tables.read.text import FAULTS, OPEN_QUOTE, RawBatch, Text
from exactile.tables.request.errors import InputError

_TOTALS_WORD = re.compile(totals.WORDS.encode(), re.IGNORECASE)
_BYTES_SEARCHED_FOR_TOTALS = 1 << 13  # at either end of a file


def read(text: Text, reading: Reading, usual: str = ",") -> Tasks:
    has_comments = text.head.startswith(b"#") and not text.comment
    layout, source = find_table(text, reading, usual), Source(text.name)
    if layout.width == 1 and any(line.count(" ") > 2 for line in text.sample()[:3]):
        source.remedy = (
            f"if spaces part its columns, pass {option('separator', 'space')}, and if it is a log, "
            + foreign.pattern_advice()
        )
    if has_comments and layout.width == 1:
        source.remedy = f"if the lines that start with # are comments, pass {option('comment', '#')}"
    yield from read_table(text, reading, layout, source)


def read_table(text: Text, reading: Reading, layout: TableLayout, source: Source) -> Tasks:
    table = _Table(layout, source, reading, text.comment)
    top = text.head, len(text.head) if text.is_whole else _kernel.whole_records(text.head, table.dialect)
    source.marks.separator = layout.separator
    source.marks.read_top = lambda: dict(
        zip(table.names, table.cells_of(*top, [True] * layout.width).take_columns(), strict=True)
    )
    for index, (raw, is_last) in enumerate(text.records(table.dialect)):
        yield functools.partial(table.split, raw, reading.wanted(table.names, source), index == 0, is_last)


class _Table:
    def __init__(self, layout: TableLayout, source: Source, reading: Reading, comment: str):
        self._layout, self._source = layout, source
        self._is_told = reading.options.separator is not None
        self.names = layout.name_columns(source, reading)
        self.dialect = _kernel.Dialect(layout.separator, not reading.options.keep_quotes, comment)
        # A row may end before columns that have no name, such as the one after a trailing separator.
        self._required = max(position for position, title in enumerate(layout.titles, 1) if title)

    def cells_of(self, data: bytes, size: int, wanted: Sequence[bool]) -> _kernel.Split:
        return _kernel.split_delimited(data, size, self.dialect, wanted, self._required)

    def split(self, raw: RawBatch, wanted: Sequence[bool], is_first: bool, is_last: bool) -> Batch:
        source = self._source
        raw.check_encoding(source.name)
        split = self.cells_of(raw.data, raw.size, wanted)
        batch = raw.batch(source, self.names, list(itertools.compress(self.names, wanted)), split)
        if split.quoted_rows is not None:
            self._doubt_quotes(batch, raw.quote(source, split.quoted_rows))
        if split.comment_like is not None:
            batch.row_notes[split.comment_like] = (
                f"{source.name} has rows that start with # and are read as data; "
                f"{option('comment', '#')} leaves them out"
            )
        if batch.bad_count:
            batch.fault = self._fault(raw, split.bad_lines[0], split.bad_reason, batch.size)
        if is_first:
            self._note_totals(
                batch, raw, 0, raw.data.rfind(b"\n", 0, min(raw.size, _BYTES_SEARCHED_FOR_TOTALS)) + 1
            )
        if is_last:
            start = max(raw.size - _BYTES_SEARCHED_FOR_TOTALS, 0)
            self._note_totals(batch, raw, raw.data.rfind(b"\n", 0, start) + 1, raw.size, True)
        return batch

    def _doubt_quotes(self, batch: Batch, place: str) -> None:
        """Most programs that write tabs know no quotes, so there two stray ones are the likelier."""
        doubt = InputError(
            f"{place} opens a quote that takes in the next lines, which look like rows of their own",
            f"{option('keep_quotes', True)} reads quotes as ordinary text",
        )
        if self._layout.separator == "\t" and not self._is_told:
            raise InputError(
                doubt.cause, f"{doubt.remedy}, and {option('separator', 'tab')} keeps them as quotes"
            )
        batch.notes.append(str(doubt))

    def _fault(self, raw: RawBatch, offset: int, cells: int, good_rows: int) -> InputError:
        width, place = self._layout.width, raw.quote(self._source, offset)
        if cells == OPEN_QUOTE:
            return InputError(
                f"{place} {FAULTS[cells]}", f"read quotes as ordinary text with {option('keep_quotes', True)}"
            )
        if raw.line(offset).startswith("#"):
            remedy = f"if it is a comment, pass {option('comment', '#')}"
        elif not good_rows and self._layout.header and cells > width:
            remedy = (
                f"the header is too short for every row, so add to it, or number the columns with "
                f"{option('skip_lines', raw.first_line - 1)} {option('header_line', 0)}"
            )
        else:
            remedy = (
                self._source.remedy
                or f"set the layout with {option('separator')} and {option('header_line')}"
            )
        return InputError(f"{place} has {counted(cells, 'cell')}, not {width}", remedy)

    def _note_totals(self, batch: Batch, raw: RawBatch, start: int, end: int, is_end: bool = False) -> None:
        if self._layout.separator != NO_SEPARATOR and _TOTALS_WORD.search(raw.data, start, end):
            lines, above = raw.data[start:end].decode().split("\n"), _kernel.count_lines(raw.data, start)
            records = records_of(lines, self._layout.separator)
            rows = [(above + after - 1, cells) for after, cells in records if any(cells)]
            batch.row_notes |= totals.totals_notes(self._source.name, self.names, rows, is_end)
