"""Every row's time, value and fields, kept in a temporary file once they are past the memory budget."""

import functools
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from exactile.notation.options import option
from exactile.notation.text import listed, quoted
from exactile.tables.aggregate.loading import worker_count
from exactile.tables.aggregate.spill_file import Kept, SpillFile
from exactile.tables.convert.column_types import ColumnType
from exactile.tables.incidents.fields import Field, FieldCoder
from exactile.tables.request.errors import InputError
from exactile.tables.request.times import Times
from exactile.tables.scan.scan import Scan

# The search's own arrays, and each field's codes with a copy of them.
_BYTES_A_ROW, _BYTES_A_FIELD = 80, 4
_FEWEST_SEARCHED = 20_000


class _Block(NamedTuple):
    size: int
    times: Kept
    values: Kept
    codes: dict[str, Kept]


@dataclass
class Sample:
    """The rows that are searched: all of them, if they fit in memory."""

    times: Times
    values: NDArray[np.float64]
    fields: list[Field]


class Records:
    """The rows that have both a time and a value."""

    def __init__(self, scan: Scan, coder: FieldCoder, spill_file: SpillFile, budget: int):
        self._coder, self._spill_file, self._budget = coder, spill_file, budget
        self._blocks: list[_Block] = []
        self.incomplete = 0  # the other rows
        for scanned, columns in scan.batches(worker_count(budget), coder.encode):
            if len(columns) > 1:
                raise InputError(
                    f"there are several numeric columns: {listed(columns)}",
                    f"choose one with {option('column')}",
                )
            assert scanned.times
            for values in columns.values():
                masks = [own.present for own in (scanned.times, values) if own.present is not None]
                rows: Any = np.logical_and.reduce(masks) if masks else slice(None)
                times = scanned.times.array[rows]
                self.incomplete += scanned.size - len(times)
                if len(times):
                    codes = {
                        name: spill_file.put(own[rows])
                        for name, own in scanned.annotation.items()
                        if name not in columns
                    }
                    self._blocks.append(
                        _Block(len(times), spill_file.put(times), spill_file.put(values.array[rows]), codes)
                    )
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

    def matching(self, where: Sequence[tuple[str, str]]) -> Iterator[tuple[Times, NDArray[Any]]]:
        """The times and values of the rows whose fields have these labels, a block at a time."""
        wanted = [(name, self._coder.code_of(name, label)) for name, label in where]
        for block in self._blocks:
            masks = [self._codes(name, block) == code for name, code in wanted]
            rows: Any = np.flatnonzero(np.logical_and.reduce(masks)) if masks else slice(None)
            yield self._spill_file.get(block.times)[rows], self._spill_file.get(block.values)[rows]

    def _codes(self, name: str, block: _Block) -> NDArray[Any]:
        if name in block.codes:
            return self._spill_file.get(block.codes[name])
        return np.full(block.size, self._coder.code_of(name, ""), np.uint16)
