"""Numbering the groups while batches are read."""

import datetime as dt
import math
import re
import unicodedata
from collections.abc import Iterator, Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from exactile import _kernel
from exactile._kernel import Cells, Labels
from exactile.notation.options import option
from exactile.notation.text import listed, quoted
from exactile.tables.read.batches import CodedCells, ColumnData, ColumnValues, Mask, coded, encode
from exactile.tables.read.cells import State, parse_numbers
from exactile.tables.request import times
from exactile.tables.request.arguments import several
from exactile.tables.request.errors import InputError
from exactile.tables.request.limits import MAX_GROUPS
from exactile.tables.request.reading_options import ReadingOptions

Codes: TypeAlias = NDArray[np.int32]

# A number takes some 60 bytes as text, and a Parquet row group has a million of them.
_INTEGERS_AT_ONCE = 1 << 17  # which bounds the memory for finding and spelling the distinct ones
# With so few, it is quicker to find a batch's distinct cells first, and to look closely only at those.
_FEW_LABELS = 2000


class KeyColumn:
    """The distinct labels of one column. All are kept as text, so that files of any format pool."""

    def __init__(self, name: str, options: ReadingOptions, every: int | None = None):
        self.name, self.every = name, every
        self.labels = Labels()
        self.missing_word: str | None = None  # one that was found among the labels
        # An interval is spelled as its start, in this many nanoseconds.
        self.tick = math.gcd(every, times.SECOND) if every else 1
        self.own_zone: str | None = None  # that the times came with
        self._options = options
        self.zone = times.find_zone(options.timezone)

    def encode(self, data: ColumnData) -> Codes:
        if isinstance(data, ColumnValues):
            return self._encode_values(data)
        if isinstance(data, Cells) and len(self.labels) > _FEW_LABELS and data.is_ascii():
            return self._encode_cells(data)
        data = coded(data)
        cells = data.cells
        if not cells.is_ascii():
            cells = Cells.of_texts([unicodedata.normalize("NFC", text) for text in cells.texts()])
        return self._encode_cells(cells.take(np.arange(len(cells) + 1))).take(data.indexes)

    def notes(self) -> Iterator[str]:
        if self.missing_word and self.missing_word.lower() in ("na", "nan"):
            yield (
                f"{quoted(self.missing_word)} in column {quoted(self.name)} counts as a missing key; "
                f"{option('keep_na', True)} makes it a label"
            )

    def refuse_doubts(self) -> None:
        """Once all is read, refuse what may have been grouped otherwise than was meant."""
        if self._may_be_a_label(word := self.missing_word or ""):
            raise InputError(
                f"{quoted(word)} in column {quoted(self.name)} may be a label or a missing key",
                f"pass {option('keep_na', True)} or {option('missing', word)}",
            )
        if self.every and self.own_zone and self._options.timezone is None and self._starts_elsewhere():
            raise InputError(
                f"column {quoted(self.name)} is in the zone {self.own_zone}, so its intervals may start on "
                "that clock or on UTC's",
                f"pass {option('timezone', self.own_zone)} or {option('timezone', 'UTC')}",
            )

    def _may_be_a_label(self, word: str) -> bool:
        """Whether a word for no value is spelled as no program does, or is NA among codes such as EU."""
        if word not in ("Na", "Nan", "NA") or word in several(self._options.missing):
            return False
        others = list(filter(None, self.labels.cells().texts()))
        are_codes = all(re.fullmatch("[A-Z]{2,5}", text) for text in others) and 2 in map(len, others)
        return word != "NA" or are_codes

    def _starts_elsewhere(self) -> bool:
        """Whether any interval would start at another time in the column's own zone."""
        assert self.every
        parsed = parse_numbers(self.labels.cells(), ".", ())
        starts = parsed.array[~parsed.mask(State.MISSING)].astype(np.int64) * self.tick
        try:
            zone = times.find_zone(self.own_zone)
        except ValueError:  # this machine has no such zone
            return True
        return bool((times.interval_starts(starts, self.every, zone) != starts).any())

    def _encode_cells(self, cells: Cells) -> Codes:
        cells, word = cells.blanked(self._options.missing_words)
        self.missing_word = self.missing_word or word
        return encode(self.labels, cells)

    def _encode_values(self, values: ColumnValues) -> Codes:
        if self.every:
            self.own_zone = self.own_zone or values.zone
            starts = times.interval_starts(values.filled(), self.every, self.zone)
            values = ColumnValues(starts, values.present)
        if values.array.dtype != np.int64 or values.kind != "number":
            return self.encode(as_text(values))
        codes: Codes = np.empty(len(values.array), np.int32)
        for start in range(0, len(codes), _INTEGERS_AT_ONCE):
            rows = slice(start, start + _INTEGERS_AT_ONCE)
            codes[rows] = self._encode_integers(
                values.array[rows], None if values.present is None else values.present[rows]
            )
        return codes

    def _encode_integers(self, array: NDArray[np.int64], present: Mask | None) -> Codes:
        if present is None and int(array.max()) - int(low := array.min()) < len(array) // 4:
            distinct, indexes = np.arange(array.max() - low + 1) + low, array - low  # quicker than hashing
        else:
            distinct, indexes = _distinct(array, present)
        spelled = Cells.of_integers(distinct // self.tick), Cells.of_texts([""])
        codes: Codes = np.concatenate(list(map(self._encode_cells, spelled))).take(indexes)
        return codes


def _distinct(integers: NDArray[np.int64], present: Mask | None = None) -> tuple[NDArray[np.int64], Codes]:
    """The distinct integers, and each row's index among them, which for an absent row is past the last."""
    indexes, absent = np.empty(len(integers), np.int32), None if present is None else ~present
    found = _kernel.columns.code_integers(np.require(integers, requirements=["C", "A"]), absent, indexes)
    return np.frombuffer(found, np.int64), indexes


def as_text(data: ColumnData) -> CodedCells:
    if not isinstance(data, ColumnValues):
        return coded(data)
    found, indexes = np.unique(data.filled(), return_inverse=True)
    cells = Cells.of_texts([value_text(value, data) for value in found])
    return CodedCells.with_gaps(cells, indexes, data.present)


def value_text(value: Any, values: ColumnValues) -> str:
    """One of `values` as a cell would spell it."""
    if values.kind.endswith("time"):
        return times.iso_text(int(value), dt.UTC).removesuffix("" if values.kind == "time" else "Z")
    return str(value / times.SECOND if values.kind == "duration" else value + 0).removesuffix(".0")


class Grouper:
    """Gives each row the number of its group. Threads may share one."""

    def __init__(self, columns: Sequence[KeyColumn]):
        self.columns = columns
        self._groups = columns[0].labels if len(columns) == 1 else Labels()

    def __len__(self) -> int:
        return len(self._groups) if self.columns else 1

    def encode(self, keys: Sequence[ColumnData]) -> Codes:
        codes = [column.encode(data) for column, data in zip(self.columns, keys, strict=True)]
        groups = codes[0] if len(codes) == 1 else self._combined(codes)
        if len(self) > MAX_GROUPS:
            raise ValueError(
                f"grouping by {listed([column.name for column in self.columns])} gives more groups than the "
                f"limit of {MAX_GROUPS:,}; try {option('routes', True)}, a longer {option('every')}, "
                f"or {option('where')}"
            )
        return groups

    def _combined(self, codes: Sequence[Codes]) -> Codes:
        """A group's label is its codes, as bytes. It is made once for each group that a batch has."""
        indexes, table = codes[0], np.arange(codes[0].max(initial=0) + 1, dtype=np.int32)[:, np.newaxis]
        for own in codes[1:]:
            pairs, indexes = _distinct(np.left_shift(indexes, 32, dtype=np.int64) | own)
            table = np.column_stack([table[pairs >> 32], pairs.astype(np.int32)])
        bounds = np.arange(len(table) + 1) * 4 * len(codes)
        labels = Cells.of_spans(table.tobytes(), bounds[:-1], bounds[1:], False)
        return encode(self._groups, labels).take(indexes)

    def key_codes(self, groups: NDArray[np.intp]) -> list[NDArray[Any]]:
        """For each key column, the code of each of these groups' labels."""
        if len(self.columns) <= 1:
            return [groups] * len(self.columns)
        table = np.frombuffer(self._groups.cells().joined(), np.int32).reshape(-1, len(self.columns))
        return list(table[groups].T)

    def forget_labels(self) -> None:
        """Frees their tables, once the keys have been read from them."""
        self._groups = Labels()
        for column in self.columns:
            column.labels = Labels()

    def notes(self) -> list[str]:
        return [note for column in self.columns for note in column.notes()]
