"""What converting a batch's column gives: its values, and the cells that could not be read."""

from collections.abc import Iterable

import numpy as np

from exactile._kernel import Cells
from exactile._records import record
from exactile.notation.text import quoted
from exactile.tables.read.batches import Batch, ColumnValues, Mask
from exactile.tables.read.cells import Parsed, State
from exactile.tables.request.errors import InputError


@record
class Converted:
    values: ColumnValues
    bad: Mask | None = None  # cells that could not be read; they are also absent
    fault: InputError | None = None  # of the first of them
    refusal: InputError | None = None  # why the cells that could be read must not be used
    has_large_integers: bool = False  # and decimals too, which is the refusal

    @property
    def bad_count(self) -> int:
        return 0 if self.bad is None else int(self.bad.sum())

    @property
    def mostly_text(self) -> bool:
        """Whether this looks like a column of text, not of numbers with some odd cells."""
        return self.bad is not None and self.bad_count > self.values.count


def bad_in_any(columns: Iterable[Converted]) -> tuple[Mask | None, InputError | None]:
    """The rows with a cell that could not be read, and the fault of the first."""
    faulty = [(own.bad, own.fault) for own in columns if own.bad is not None]
    if not faulty:
        return None, None
    return np.logical_or.reduce([bad for bad, _ in faulty]), min(faulty, key=lambda own: own[0].argmax())[1]


def present_in(parsed: Parsed) -> Mask | None:
    return ~parsed.mask(State.MISSING, State.BAD) if parsed.has(State.MISSING, State.BAD) else None


def cell_at(batch: Batch, name: str, cells: Cells, row: int) -> str:
    """A cell and its place, for a message."""
    return f"{batch.place(row)}: {quoted(cells[row])} in column {quoted(name)}"
