"""The columns that may say for whom things were slow, as codes."""

import re
import threading
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from exactile._kernel import Cells
from exactile.notation.options import option
from exactile.notation.text import listed, quoted
from exactile.tables.read.batches import Batch, CodedCells, ColumnValues, Reading, coded
from exactile.tables.request.errors import InputError
from exactile.tables.request.names import cuts, find_name, folded
from exactile.tables.scan.filters import with_routes
from exactile.tables.scan.keys import KeyColumn

MOST_FIELDS = 24
MOST_VALUES = 1000  # of a field; its rarer ones share the code that comes after theirs
_MOST_NUMBERS = 64  # a column with more is taken for a measurement, unless it is named as an id
_MOST_COLUMNS, _MOST_LABELS = 100, 60_000  # that are kept while reading
_AMOUNT = re.compile(r"([-+]?[\d.,:]+(e[-+]?\d+)? ?[a-z%\N{MICRO SIGN}]{0,3})?")


@dataclass
class Field:
    name: str
    labels: list[str]  # by code
    codes: NDArray[np.uint16]  # by row
    is_text: bool  # rather than numbers of a binary format
    has_routes: bool

    @property
    def size(self) -> int:
        return len(self.labels) + 1


class FieldCoder:
    """Numbers the values of each field while batches are read, and gives up on ids. Threads may share one."""

    def __init__(self, reading: Reading, tries_all: bool):
        self._reading, self._tries_all, self._lock = reading, tries_all, threading.Lock()
        self._columns: dict[str, KeyColumn] = {}
        self._binary, self._paths = set[str](), set[str]()
        self.left_out: dict[str, None] = {}  # for their many values

    def encode(self, batch: Batch, scanned: object) -> dict[str, NDArray[np.uint16]]:
        found = {}
        for name in self._names_in(batch):
            data, column = batch.columns[name], self._column(name, batch)
            if name in self._paths:
                data = with_routes(data, self._reading.options)
            codes = column.encode(data if isinstance(data, ColumnValues) else coded(data))
            count = len(column.labels)
            are_ids = self._tries_all and count > MOST_VALUES and _are_mostly_distinct(codes)
            if count <= _MOST_LABELS and not are_ids:
                found[name] = codes.astype(np.uint16)
            elif self._tries_all:
                self._reading.unused.add(name)
                self.left_out[name] = None
            else:
                raise InputError(f"{option('by', name)} has more values than the limit of {_MOST_LABELS:,}")
        return found

    def forget(self, name: str) -> None:
        self._columns.pop(name, None)
        self.left_out.pop(name, None)

    def names(self) -> list[str]:
        return [name for name in self._columns if name not in self.left_out]

    def code_of(self, name: str, label: str) -> int:
        return int(self._columns[name].encode(Cells.of_texts([label]))[0])

    def field(self, name: str, codes: NDArray[np.uint16]) -> Field:
        labels = self._columns[name].labels.cells().texts()
        return Field(name, labels, codes, name not in self._binary, name in self._paths)

    def usable(self, fields: list[Field], notify: Callable[[str], object]) -> list[Field]:
        """The fields that are worth searching, with their commonest values. Notes say what is left out."""
        kept = []
        for field in fields:
            count = len(field.labels)
            field = _with_commonest_values(field) if count > MOST_VALUES else field
            if self._tries_all and _is_too_varied(field):
                self.left_out[field.name] = None
            elif len(field.codes) and (field.codes[0] != field.codes).any():
                kept.append(field)
                if count > MOST_VALUES:
                    notify(
                        f"searched the commonest {MOST_VALUES:,} of {count:,} values of {quoted(field.name)}"
                    )
        if self.left_out:
            notify(f"not searched, as ids or measurements: {listed(sorted(self.left_out))}")
        if len(kept) > MOST_FIELDS:
            rest = listed([field.name for field in kept[MOST_FIELDS:]])
            notify(f"searched the first {MOST_FIELDS} fields, not {rest}; {option('by')} chooses others")
        if not kept:
            notify(
                "no field has a few values that recur, so only time was searched; "
                f"name one with {option('by')}, or make routes of paths with {option('route')}"
            )
        return kept[:MOST_FIELDS]

    def _names_in(self, batch: Batch) -> list[str]:
        selection = self._reading.selection
        if not self._tries_all:
            return [name for given in selection.fields if (name := find_name(given, batch.columns))]
        sides = (side for given in selection.columns for pair in cuts(given) for side in pair)
        others = set(map(folded, (*selection.columns, *sides, selection.time or "")))
        if {"method", "path"} <= batch.columns.keys():
            others.add("request")
        names = [name for name in batch.columns if folded(name) not in others and name not in self.left_out]
        with self._lock:
            new = [name for name in names if name not in self._columns]
            self._reading.unused.update(new[max(_MOST_COLUMNS - len(self._columns), 0) :])
        return [name for name in names if name not in self._reading.unused]

    def _column(self, name: str, batch: Batch) -> KeyColumn:
        data = batch.columns[name]
        with self._lock:
            if name not in self._columns:
                self._columns[name] = KeyColumn(name, self._reading.options)
            is_undecided = len(self._columns[name].labels) <= 1 and name not in batch.from_path
            if isinstance(data, ColumnValues):
                self._binary.add(name)
            elif is_undecided and _has_paths(data):
                self._paths.add(name)
            return self._columns[name]


def _are_mostly_distinct(codes: NDArray[np.int32]) -> bool:
    return len(codes) > MOST_VALUES and 2 * int(np.count_nonzero(np.bincount(codes))) > len(codes)


def _has_paths(data: Cells | CodedCells) -> bool:
    cells = coded(data).cells
    return any(re.match(r"(\w+ )?(\w+:/)?/", text) for text in cells.take(np.arange(50)).texts())


def _with_commonest_values(field: Field) -> Field:
    counts = np.bincount(field.codes, minlength=len(field.labels))
    commonest = np.lexsort((np.array(field.labels, object), -counts))[:MOST_VALUES]
    new_codes = np.full(len(counts), MOST_VALUES, np.uint16)
    new_codes[commonest] = np.arange(MOST_VALUES)
    return replace(field, labels=[field.labels[code] for code in commonest], codes=new_codes[field.codes])


def _is_too_varied(field: Field) -> bool:
    """Whether a field holds ids or measurements."""
    count, rows = len(field.labels), len(field.codes)
    is_measurement = count > _MOST_NUMBERS and all(map(_AMOUNT.fullmatch, field.labels))
    if is_measurement and not folded(field.name).endswith("id"):
        return True
    return 5 * count > rows or (count == MOST_VALUES and 2 * int((field.codes == count).sum()) >= rows)
