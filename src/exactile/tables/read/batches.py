"""What every format is read into: batches of rows, a column at a time."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import field, replace
from typing import Any, Literal, TypeAlias

import numpy as np
from numpy.typing import NDArray

from exactile._kernel import Cells, Labels
from exactile._records import record
from exactile.tables.read.decimal_marks import DecimalMarks
from exactile.tables.request.arguments import several
from exactile.tables.request.conditions import Condition
from exactile.tables.request.errors import InputError
from exactile.tables.request.limits import MAX_COLUMNS
from exactile.tables.request.names import cuts, find_difference, find_name, folded, no_such_column
from exactile.tables.request.reading_options import ReadingOptions
from exactile.tables.request.selection import Selection

Mask: TypeAlias = NDArray[np.bool_]
RowIndexes: TypeAlias = NDArray[np.intp]
# How many lines of a log are not its records, and are no fault; and the first.
OtherMessages: TypeAlias = tuple[int, str]
ValueKind: TypeAlias = Literal["number", "time", "local time", "duration"]


@record
class ColumnValues:
    """A column of numbers, or of times or durations in nanoseconds. Absent rows hold anything."""

    array: NDArray[Any]
    present: Mask | None = None  # None where all are
    kind: ValueKind = "number"
    as_written: bool = False  # floats stand for their shortest decimals
    unit: str | None = None  # of numbers
    unit_in_cells: bool = False  # as in 12ms or 45%, so that a bare number would mean something else
    zone: str | None = None  # that times were written in

    def take(self, rows: RowIndexes) -> "ColumnValues":
        present = None if self.present is None else self.present[rows]
        return replace(self, array=self.array[rows], present=present)

    @property
    def count(self) -> int:
        return len(self.array) if self.present is None else int(np.count_nonzero(self.present))

    def only_where(self, mask: Mask) -> "ColumnValues":
        """With the other rows absent."""
        return replace(self, present=mask if self.present is None else self.present & mask)

    def filled(self) -> NDArray[Any]:
        """With 0 in the absent rows."""
        return self.array if self.present is None else np.where(self.present, self.array, 0)

    def only_present(self) -> NDArray[Any]:
        return self.array if self.present is None else self.array[self.present]


@record
class CodedCells:
    """A column of text, as its distinct cells and an index a row. An index past the last is an empty cell."""

    cells: Cells
    indexes: NDArray[Any]

    @staticmethod
    def with_gaps(cells: Cells, indexes: NDArray[Any], present: Mask | None) -> "CodedCells":
        indexes = indexes.astype(np.int64, copy=False)
        return CodedCells(cells, indexes if present is None else np.where(present, indexes, len(cells)))

    def take(self, rows: RowIndexes) -> "CodedCells":
        return CodedCells(self.cells, self.indexes[rows])


ColumnData: TypeAlias = Cells | CodedCells | ColumnValues


def encode(labels: Labels, cells: Cells) -> NDArray[np.int32]:
    codes = np.empty(len(cells), np.int32)
    labels.encode(cells, codes)
    return codes


def coded(data: Cells | CodedCells) -> CodedCells:
    if isinstance(data, CodedCells):
        return data
    codes = encode(labels := Labels(), data)
    return CodedCells(labels.cells(), codes)


def cells_of(data: Cells | CodedCells) -> Cells:
    return data.cells.take(data.indexes) if isinstance(data, CodedCells) else data


@record
class Source:
    """One file or data frame."""

    name: str
    row_word: str = "line"
    marks: DecimalMarks = field(default_factory=DecimalMarks)
    shown_if_filled: Collection[str] = ()  # columns of no interest when empty, such as those with no header
    text_columns: Collection[str] = ()  # columns that the format itself says are not numbers
    empty_columns: Mapping[str, Any] = field(default_factory=dict)  # an Arrow column of each one's type
    units: dict[str, str] = field(default_factory=dict)  # of the columns that the format knows
    minus_one_is_missing: Collection[str] = ()  # timers that are -1 for a step that never ended
    dash_is_zero: Collection[str] = ()  # as Apache's %b writes an empty body
    utc_columns: Collection[str] = ()  # times that are in UTC though they don't say so
    dash_is_missing: bool = False
    column_notes: dict[str, str] = field(default_factory=dict)  # given if that column is described
    spread_batches: int = 0  # so many of the first are a sample from all through it
    remedy: str = ""  # for a file that turns out to have no numbers
    spellings: dict[Condition, str] = field(default_factory=dict)  # of the first cell that equals each number


@record
class Batch:
    source: Source
    names: Sequence[str]  # all columns, read or not
    columns: dict[str, ColumnData]
    size: int
    first_line: int
    offsets: NDArray[Any] | None = None  # of each row from `first_line`; None for 0, 1, 2, ...
    bad_count: int = 0  # rows that were left out
    fault: InputError | None = None  # of the first of them
    other_messages: OtherMessages = (0, "")
    from_path: list[str] = field(default_factory=list)  # columns that the file's path spells
    notes: list[str] = field(default_factory=list)
    doubts: dict[int, InputError] = field(default_factory=dict)  # by offset; raised if that row counts
    strings: Collection[str] = ()  # columns that the format marks as text, as JSON's quotes do

    def line(self, row: int) -> int:
        return self.first_line + int(row if self.offsets is None else self.offsets[row])

    def place(self, row: int) -> str:
        return f"{self.source.name}, {self.source.row_word} {self.line(row)}"

    def column(self, given: str) -> ColumnData:
        """The column that the user means. Where records name their own fields, a batch may lack it."""
        name = find_name(given, self.names)
        return Cells.of_texts([]).take(np.arange(self.size)) if name is None else self.columns[name]

    def keep(self, mask: Mask) -> None:
        if not mask.all():
            self.take(np.flatnonzero(mask))

    def take(self, rows: RowIndexes) -> None:
        self.columns = {name: data.take(rows) for name, data in self.columns.items()}
        self.offsets = rows if self.offsets is None else self.offsets[rows]
        self.size = len(rows)

    def blank(self, words: Sequence[str]) -> None:
        """Empty the cells that are one of the format's own words for no value."""
        self.columns = {
            name: data.blanked(words)[0] if isinstance(data, Cells) else data
            for name, data in self.columns.items()
        }


# A format yields tasks, which any thread may run.
Tasks: TypeAlias = Iterator[Callable[[], Batch]]


def done(batch: Batch) -> Callable[[], Batch]:
    """A task for a batch that has been read already."""
    return lambda: batch


@record
class Reading:
    """What a format is told: the options, what to read, and where to report."""

    options: ReadingOptions
    selection: Selection = field(default_factory=Selection)
    notify: Callable[[str], object] = lambda note: None
    advance: Callable[[int], object] = lambda file_bytes: None
    batch_bytes: int = 1 << 20
    ignored: set[str] = field(default_factory=set)  # columns found to be text; grows as batches are read
    unused: set[str] = field(default_factory=set)  # columns of whole rows that are no longer wanted
    from_path: Collection[str] = ()  # the columns that the path of the file in hand supplies
    layouts: dict[tuple[bytes, str], object] = field(default_factory=dict)  # of tables, by their header
    spreads_batches: bool = False  # a large file may give a sample of its batches before the rest
    has_begun: bool = False

    def suggest(self, column: str, by: str | None = None) -> None:
        """Let the first file choose the column and the groups, where the user chose none."""
        if not self.has_begun:
            own = self.selection
            self.selection = replace(own, columns=own.columns or [column], by=own.by or several(by))

    def lacking(self, names: Collection[str]) -> list[str]:
        """The names that the user typed and that these columns don't answer to."""
        return [
            given
            for given in self.selection.named
            if find_name(given, names) is None
            and find_name(given, self.from_path) is None
            and (given in self.selection.not_values or find_difference(given, names) is None)
        ]

    def require(self, names: Collection[str], source: Source) -> None:
        if len(names) > MAX_COLUMNS:
            raise InputError(f"{source.name} has {len(names):,} columns, past the limit of {MAX_COLUMNS:,}")
        if lacking := self.lacking(names):
            error = no_such_column(lacking[0], names, source.name)
            raise InputError(str(error), source.remedy) if source.remedy else error

    def wanted(self, names: Sequence[str], source: Source) -> list[bool]:
        named = {find_name(given, names) for given in self.selection.names_to_read}
        if self.selection.whole_rows:
            return [name in named or name not in self.unused for name in names]
        return [name in named or self._is_found_by_itself(name, source) for name in names]

    def is_described(self, name: str, source: Source) -> bool:
        """Whether a column's values may be measured, as those of a key or a condition are not."""
        if self.selection.columns:
            return self._is_named_column(name)
        return self._is_found_by_itself(name, source) and folded(name) not in map(folded, self.selection.keys)

    def unit_of(self, name: str, source: Source) -> str | None:
        """The unit of a column's bare numbers. One given for all columns yields to a known field's own."""
        units, known = self.options.units, source.units.get(name)
        if not units:
            return known
        if (own := find_name(name, units)) is not None:
            return units[own]
        return units.get("", known) if known is None or self._is_named_column(name) else known

    def _is_named_column(self, name: str) -> bool:
        given = self.selection.columns
        sides = (side for column in given for pair in cuts(column) for side in pair)
        return folded(name) in map(folded, (*given, *sides))

    def _is_found_by_itself(self, name: str, source: Source) -> bool:
        """Whether a column is read in case it is numeric, as all are where the user names none."""
        return not self.selection.columns and name not in self.ignored and name not in source.text_columns
