"""Every row's time, value and fields, kept in a temporary file once they are past the memory budget."""

import functools
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from exactile.notation.measures import MISSING, Measures
from exactile.notation.options import option
from exactile.notation.text import listed, quoted
from exactile.percentiles.methods import find_definition
from exactile.tables.aggregate.grouped_values import GroupedValues
from exactile.tables.aggregate.loading import worker_count
from exactile.tables.aggregate.spill_file import Kept, SpillFile
from exactile.tables.aggregate.statistics import statistics
from exactile.tables.convert.column_types import ColumnType
from exactile.tables.incidents.fields import Field, FieldCoder
from exactile.tables.request.errors import InputError
from exactile.tables.request.times import Times
from exactile.tables.scan.scan import Scan

# The search's own arrays, and each field's codes with a copy of them.
_BYTES_A_ROW, _BYTES_A_FIELD = 80, 4
_FEWEST_SEARCHED = 20_000
_ROWS_IN_A_BATCH = 1 << 18


class _Block(NamedTuple):
    size: int
    codes: dict[str, Kept]
    times: Kept
    values: Kept
    present: Kept


class Figures(NamedTuple):
    rows: int
    missing: int
    p50: Any  # as the column stores it, and of no meaning if all are missing
    p95: Any


@dataclass
class Sample:
    """The rows that are searched: all of them, if they fit in memory."""

    times: Times
    values: NDArray[np.float64]  # NaN where one is missing
    fields: list[Field]


class Records:
    """The rows that have a time."""

    def __init__(self, scan: Scan, coder: FieldCoder, spill_file: SpillFile, budget: int):
        self._coder, self._spill_file, self._budget = coder, spill_file, budget
        self._blocks: list[_Block] = []
        self.untimed = 0  # the other rows
        for scanned, columns in scan.batches(worker_count(budget), coder.encode):
            if len(columns) > 1:
                raise InputError(
                    f"there are several numeric columns: {listed(columns)}",
                    f"choose one with {option('column')}",
                )
            assert scanned.times
            for values in columns.values():
                has_time = scanned.times.present
                rows: Any = slice(None) if has_time is None else has_time
                present = np.ones(scanned.size, bool) if values.present is None else values.present
                arrays = [own[rows] for own in (scanned.times.array, values.array, present)]
                self.untimed += scanned.size - len(arrays[0])
                if len(arrays[0]):
                    fields = scanned.annotation.items()
                    codes = {name: spill_file.put(own[rows]) for name, own in fields if name not in columns}
                    self._blocks.append(_Block(len(arrays[0]), codes, *map(spill_file.put, arrays)))
        self.column: ColumnType = max(scan.columns.found.values(), key=lambda own: own.has_values)
        if self.column.kind == "time":
            raise InputError(
                f"column {quoted(self.column.name)} holds points in time",
                f"name a duration, such as {option('column', 'end-start')}",
            )

    def __len__(self) -> int:
        return sum(block.size for block in self._blocks)

    def sample(self, notify: Callable[[str], object]) -> Sample:
        self._coder.forget(self.column.name)  # Unless it was named, it was read as a field too.
        names = self._coder.names()
        room = max(self._budget // 3 // (_BYTES_A_ROW + _BYTES_A_FIELD * len(names)), _FEWEST_SEARCHED)
        share, random = room / len(self), np.random.default_rng(0)
        chosen: list[Any] = [
            slice(None) if share >= 1 else np.flatnonzero(random.random(block.size) < share)
            for block in self._blocks
        ]

        def gathered(read: Callable[[_Block], NDArray[Any]], dtype: Any) -> NDArray[Any]:
            parts = [read(block)[rows] for block, rows in zip(self._blocks, chosen, strict=True)]
            return np.concatenate(parts, dtype=dtype, casting="unsafe")

        times = gathered(lambda block: self._spill_file.get(block.times), np.int64)
        values = gathered(lambda block: self._spill_file.get(block.values), np.float64)
        values[~gathered(lambda block: self._spill_file.get(block.present), bool)] = np.nan
        if share < 1:
            notify(
                f"searched a random {len(times):,} of {len(self):,} rows, so a small incident may be missed; "
                f"a larger {option('memory')} searches more. The figures are of all the rows"
            )
        fields = [
            self._coder.field(name, gathered(functools.partial(self._codes, name), np.uint16))
            for name in names
        ]
        return Sample(times, values, self._coder.usable(fields, notify))

    def figures(self, where: Mapping[str, str], start: int, end: int, is_new: bool) -> list[Figures]:
        """Of the rows with these labels, outside the stretch and in it. If new, all others are outside."""
        wanted = [(name, self._coder.code_of(name, label)) for name, label in where.items()]
        store, rows, pending = GroupedValues(self._spill_file), np.zeros(2, np.int64), 0
        for block in self._blocks:
            times, values, present = map(self._spill_file.get, (block.times, block.values, block.present))
            meets = np.logical_and.reduce([self._codes(name, block) == code for name, code in wanted])
            is_inside = meets & (times >= start) & (times < end)
            counts = np.broadcast_to(meets | is_new, len(times))
            rows += np.bincount(is_inside[counts], minlength=2)
            store.add(values[counts & present], is_inside[counts & present].astype(np.int32), None)
            if (pending := pending + len(times)) >= _ROWS_IN_A_BATCH:
                store.end_batch(2, self.column.dtype)
                pending = 0
        store.end_batch(2, self.column.dtype)
        measures, linear = Measures("50,95"), find_definition("linear")
        measured = statistics(
            self.column, store, rows, measures, linear, False, self._budget // 4, lambda _: None
        )
        columns = (measured[own].tolist() for own in (MISSING, *measures.percentiles))
        return list(map(Figures, rows.tolist(), *columns))

    def _codes(self, name: str, block: _Block) -> NDArray[Any]:
        if name in block.codes:
            return self._spill_file.get(block.codes[name])
        return np.full(block.size, self._coder.code_of(name, ""), np.uint16)
