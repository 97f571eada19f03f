"""Reading one whole column into memory."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from exactile import _kernel
from exactile.notation.options import option
from exactile.notation.text import listed, quoted
from exactile.tables.read.folders import is_path
from exactile.tables.request.arguments import several
from exactile.tables.request.conditions import read_condition
from exactile.tables.request.errors import InputError
from exactile.tables.request.reading_options import ReadingOptions
from exactile.tables.request.selection import Selection
from exactile.tables.scan.scan import Scan


@dataclass(frozen=True)
class NumericColumn:
    name: str
    values: NDArray[Any]  # int64, uint64 or float64
    as_written: bool  # floats stand for their shortest decimals, as in a text file
    missing: int


def read_column(
    files: Any,
    column: str | None = None,
    *,
    where: str | Sequence[str] = (),
    notify: Callable[[str], object] | None = None,
    **options: Any,
) -> NumericColumn:
    """One numeric column of the files, or of standard input if there are none, without its missing values."""
    sources = [files] if is_path(files) else list(files) or ["-"]
    conditions = [read_condition(text, "where") for text in several(where)]
    scan = Scan(
        sources,
        Selection(several(column), where=conditions),
        ReadingOptions(**options),
        notify or (lambda note: None),
    )
    rows, parts = 0, []
    for scanned, values in scan.batches(_kernel.threads()):
        rows += scanned.size
        parts.append({name: own.only_present() for name, own in values.items()})
    found = scan.columns.found
    found = {name: own for name, own in found.items() if own.has_values} or found
    if len(found) > 1:
        raise InputError(
            f"there are several numeric columns: {listed(found)}", f"choose one with {option('column')}"
        )
    ((key, kind),) = found.items()
    if kind.kind != "number":
        raise InputError(f"column {quoted(kind.name)} holds {kind.kind}s, and this needs numbers")
    arrays = [scanned[key].astype(kind.dtype, copy=False) for scanned in parts if key in scanned]
    array = np.concatenate([np.empty(0, kind.dtype), *arrays])
    return NumericColumn(kind.name, array, kind.as_written, rows - len(array))
