"""CSV and its relatives."""

import functools
import itertools
from collections.abc import Callable, Sequence

from exactile import _kernel
from exactile.notation.options import option
from exactile.notation.text import counted
from exactile.tables.read import foreign
from exactile.tables.read.batches import Batch, Reading, Source, Tasks
from exactile.tables.read.delimited.layout import TableLayout, find_table
from exactile.tables.read.delimited.sample import NO_SEPARATOR
from exactile.tables.read.text import FAULTS, OPEN_QUOTE, RawBatch, Text
from exactile.tables.read.totals_in_text import TotalsSearch
from exactile.tables.request.errors import InputError


def read(text: Text, reading: Reading, usual: str = ",") -> Tasks:
    has_comments = text.head.startswith(b"#") and not text.comment
    layout, source = find_table(text, reading, usual), Source(text.name)
    if layout.width == 1 and any(line.count(" ") > 2 for line in text.sample(3)):
        source.remedy = (
            f"if spaces part its columns, pass {option('separator', 'space')}, and if it is a log, "
            + foreign.pattern_advice()
        )
    if has_comments and layout.width == 1:
        source.remedy = f"if the lines that start with # are comments, pass {option('comment', '#')}"
    yield from read_table(text, reading, layout, source)


def read_table(text: Text, reading: Reading, layout: TableLayout, source: Source) -> Tasks:
    table = _Table(layout, source, reading, text.comment)
    size = len(text.head) if text.is_whole else _kernel.whole_records(text.head, table.dialect)
    top = RawBatch(text.head, size, text.first_line)
    source.marks.separator = layout.separator
    source.marks.read_top = lambda: dict(
        zip(table.names, table.cells_of(top, [True] * layout.width).take_columns(), strict=True)
    )
    search = TotalsSearch(text, reading, lambda own: own.records(table.dialect), table.columns)
    for raw, settle_totals in search.batches():
        yield functools.partial(table.split, raw, reading.wanted(table.names, source), settle_totals)


class _Table:
    def __init__(self, layout: TableLayout, source: Source, reading: Reading, comment: str):
        self._layout, self._source, self._reading = layout, source, reading
        self.names = layout.name_columns(source, reading)
        self.dialect = _kernel.Dialect(layout.separator, not reading.options.keep_quotes, comment)
        # A row may end before columns that have no name, such as the one after a trailing separator.
        self._required = max(position for position, title in enumerate(layout.titles, 1) if title)

    def columns(self, raw: RawBatch, count: int | None) -> Batch:
        """The first `count` columns, or all, of the rows that can be split."""
        # A lone cell has no label.
        read = [] if self._layout.separator == NO_SEPARATOR else self.names[:count]
        wanted = [position < len(read) for position in range(len(self.names))]
        return raw.batch(self._source, self.names, read, self.cells_of(raw, wanted))

    def split(self, raw: RawBatch, wanted: Sequence[bool], settle_totals: Callable[[Batch], None]) -> Batch:
        source, options = self._source, self._reading.options
        raw.check_encoding(source.name)
        split = self.cells_of(raw, wanted)
        batch = raw.batch(source, self.names, list(itertools.compress(self.names, wanted)), split)
        if split.quoted_rows is not None and options.separator is None:
            separator = "tab" if self._layout.separator == "\t" else self._layout.separator
            raise InputError(
                f"{raw.quote(source, split.quoted_rows)} opens a quote that takes in the next lines, "
                "which look like rows of their own",
                f"{option('keep_quotes', True)} reads quotes as ordinary text, "
                f"and {option('separator', separator)} keeps them as quotes",
            )
        # Where every row starts with #, it is part of a label.
        if options.comment is None and 0 < len(marked := split.comment_like) < batch.size:
            doubt = InputError(
                f"{raw.quote(source, marked[0])} could be a comment or a row of data",
                f"pass {option('comment', '#')} or {option('comment', 'none')}",
            )
            batch.doubts = dict.fromkeys(marked, doubt)
        if batch.bad_count:
            batch.fault = self._fault(raw, split.bad_lines[0], split.bad_reason, batch.size)
        settle_totals(batch)
        return batch

    def cells_of(self, raw: RawBatch, wanted: Sequence[bool]) -> _kernel.Split:
        return _kernel.split_delimited(raw.data, raw.size, self.dialect, wanted, self._required)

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
