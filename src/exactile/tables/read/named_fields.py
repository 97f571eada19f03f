"""Batches of records that name their own fields, as JSON's and logfmt's do."""

from collections.abc import Callable, Sequence
from dataclasses import field

import numpy as np

from exactile import _kernel
from exactile._records import record
from exactile.tables.read.batches import Batch, ColumnData, Reading, Source
from exactile.tables.read.text import FAULTS, RawBatch
from exactile.tables.request.errors import InputError
from exactile.tables.request.limits import MAX_COLUMNS
from exactile.tables.request.names import folded


@record
class FieldReader:
    """Threads may share one."""

    splitter: Callable[[bytes, int, int, Sequence[str]], _kernel.Split]
    source: Source
    reading: Reading
    _unwanted: list[str] = field(default_factory=list)  # as an earlier batch found

    def split(self, raw: RawBatch) -> tuple[Batch, _kernel.Split]:
        raw.check_encoding(self.source.name)
        split = self.splitter(raw.data, raw.size, MAX_COLUMNS, self._unwanted)
        names = split.names
        batch = raw.batch(self.source, names, names, split)
        wanted = wanted_fields(names, self.source, self.reading)
        self._unwanted = [name for name in names if name not in wanted]
        batch.columns = {
            name: _filled(cells, batch.size) for name, cells in batch.columns.items() if name in wanted
        }
        if batch.bad_count:
            batch.fault = InputError(
                f"{raw.quote(self.source, split.bad_lines[0])} {FAULTS[split.bad_reason]}"
            )
        return batch, split


def wanted_fields(names: Sequence[str], source: Source, reading: Reading) -> set[str]:
    """With those that a path may go through. A name's fate doesn't depend on which others a batch has."""
    given = [folded(name) for name in reading.selection.names_to_read]
    return {
        name
        for name, is_wanted in zip(names, reading.wanted(names, source), strict=True)
        if is_wanted or any(f"{path}.".startswith(f"{folded(name)}.") for path in given)
    }


def _filled(cells: ColumnData, size: int) -> ColumnData:
    """The splitter ends a column at its last cell."""
    return cells if isinstance(cells, _kernel.Cells) and len(cells) == size else cells.take(np.arange(size))
