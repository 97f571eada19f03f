"""Reading a whole column, or a small table, into memory."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from exactile import _kernel
from exactile.tables.batches import Reading, Source, Values, cells_of
from exactile.tables.conditions import read_condition
from exactile.tables.formats import delimited, is_path, streams
from exactile.tables.names import listed, quoted, without_remedy
from exactile.tables.options import InputOptions, several
from exactile.tables.scan import Scan
from exactile.tables.slices import Query
from exactile.tables.values import as_numbers


@dataclass(frozen=True)
class Column:
    name: str
    values: NDArray[Any]  # int64, uint64 or float64
    typed: bool  # floats stand for their shortest decimals, as in a text file
    missing: int


@dataclass(frozen=True)
class Rows:
    header: list[str] | None
    rows: list[list[str]]
    lines: list[int]


def read_column(
    files: Any,
    column: str | None = None,
    *,
    where: str | Sequence[str] = (),
    notify: Callable[[str], object] | None = None,
    **options: Any,
) -> Column:
    """One numeric column of the files, or of standard input if there are none, without its missing values."""
    sources = [files] if is_path(files) else list(files) or ["-"]
    conditions = [read_condition(text, "--where") for text in several(where)]
    scan = Scan(
        sources,
        Query(several(column), where=conditions),
        InputOptions(**options),
        notify or (lambda note: None),
    )
    rows, parts = 0, []
    for part, values in scan.slices(_kernel.threads()):
        rows += part.size
        parts.append({name: own.only_present() for name, own in values.items()})
    found = scan.columns.found
    found = {name: own for name, own in found.items() if own.has_values} or found
    if len(found) > 1:
        raise ValueError(f"there are several numeric columns: {listed(found)}; choose one with --column")
    ((key, kind),) = found.items()
    if kind.kind != "number":
        raise ValueError(f"column {quoted(kind.name)} holds {kind.kind}s, and this needs numbers")
    arrays = [part[key].astype(kind.dtype, copy=False) for part in parts if key in part]
    array = np.concatenate([np.empty(0, kind.dtype), *arrays])
    return Column(kind.name, array, kind.typed, rows - len(array))


def read_rows(path: Any, **options: Any) -> Rows:
    """A small CSV file as text. In a column of numbers, 1.234,5 and the like are rewritten as 1234.5."""
    reading = Reading(InputOptions(**options), every_column=True)
    with streams.open_file(path, reading.advance) as file:
        text = streams.Text(
            file.name, iter([streams.joined(file.name, file.blocks(reading.options, 1 << 20))])
        )
    if not text.head.strip():
        return Rows(None, [], [])
    # A table has columns, so with no other separator about, 10,1 is not a number with a decimal comma.
    known = b"," in text.head and not any(separator in text.head for separator in b";|\t=")
    layout, source = delimited.find_table(text, reading, ",", known), Source(text.name)
    (batch,) = (task() for task in delimited.read_table(text, reading, layout, source))
    if batch.bad_count:
        raise ValueError(without_remedy(batch.bad_cause))
    columns = {}
    for name, data in batch.columns.items():
        assert not isinstance(data, Values)
        texts, numbers = cells_of(data).texts(), as_numbers(batch, name, data, reading.options)
        if numbers.refusal and not numbers.mostly_text:
            raise ValueError(without_remedy(numbers.refusal))
        if any(texts) or name not in source.unnamed:
            mark = source.marks.used.get(name, ".")
            present = numbers.values.present
            columns[name] = [
                _plain(text, mark) if present is None or present[i] else text for i, text in enumerate(texts)
            ]
    header = list(columns) if layout.header else None
    offsets = range(batch.size) if batch.offsets is None else batch.offsets.tolist()
    return Rows(
        header,
        [list(row) for row in zip(*columns.values(), strict=True)],
        [batch.first_line + i for i in offsets],
    )


def _plain(number: str, mark: str) -> str:
    signs = {mark: ".", "\N{MINUS SIGN}": "-", "-": "-", "+": "+"}
    return "".join(c if c.isalnum() else signs.get(c, "") for c in number)
