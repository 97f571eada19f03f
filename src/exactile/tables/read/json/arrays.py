"""Paths through JSON's arrays: each item becomes a row, and keeps the fields of the record around it."""

import itertools
from collections.abc import Collection, Iterable

import numpy as np

from exactile import _kernel
from exactile._kernel import Cells
from exactile.notation.options import option
from exactile.notation.text import listed, quoted
from exactile.tables.read.batches import Batch, Reading
from exactile.tables.read.cells import State, parse_numbers
from exactile.tables.read.named_fields import wanted_fields
from exactile.tables.read.text import FAULTS, RawBatch
from exactile.tables.request.errors import InputError
from exactile.tables.request.limits import MAX_COLUMNS
from exactile.tables.request.names import cuts, find_name, folded


def open_arrays(batch: Batch, arrays: set[str], reading: Reading) -> None:
    """Open the arrays that are described or that a path goes through, a level at a time.

    Those of one level are paired item by item. An array that is only a key stays text.
    """
    selection = reading.selection
    while True:
        described = {name: _arrays_of([name], batch, arrays) for name in selection.columns}
        values = set().union(*described.values())
        others = _arrays_of(selection.named, batch, arrays) - values
        paths = [given for given in selection.named if find_name(given, batch.names) is None]
        if not values and not _arrays_of(paths, batch, arrays):
            break
        outer = [name for name, own in described.items() if not own and find_name(name, batch.names)]
        if values and outer:
            raise InputError(
                f"{batch.source.name}: {quoted(outer[0])} would count once for each item "
                f"of {quoted(min(values))}",
                "describe them one at a time",
            )
        arrays = _open(batch, sorted(values), sorted(others), arrays, reading)
    if not selection.columns and (closed := sorted(arrays - _arrays_of(selection.named, batch, arrays))):
        batch.source.remedy = f"name an array, or a path through one, as in {option('column', closed[0])}"
        batch.notes.append(f"arrays are read only when they are named, as in {option('column', closed[0])}")


def numeric_paths(raw: RawBatch) -> list[str]:
    """The paths to numbers that go through an array."""
    paths: list[str] = []
    splits = [("", _kernel.split_json(raw.data, raw.size, MAX_COLUMNS, []))]
    while splits and len(paths) < MAX_COLUMNS:
        parent, split = splits.pop()
        for name, is_array, cells in zip(split.names, split.has_arrays, split.take_columns(), strict=True):
            path = _joined(parent, name)
            if is_array:
                splits.append((path, _kernel.split_arrays(cells, MAX_COLUMNS)))
            elif parent:
                parsed = parse_numbers(cells, ".", ())
                if len(cells) - parsed.count(State.MISSING) > 2 * parsed.count(State.BAD):
                    paths.append(path)
    return paths


def _joined(parent: str, name: str) -> str:
    return f"{parent}.{name}" if parent and name else parent or name


def _arrays_of(given: Iterable[str], batch: Batch, arrays: Collection[str]) -> set[str]:
    """The arrays that these names are, or go through."""
    found = set()
    for name in given:
        if (own := find_name(name, batch.names)) is not None:
            found |= {own} & set(arrays)
        else:
            paths = [f"{folded(path)}." for path in (name, *itertools.chain(*cuts(name)))]
            found |= {
                array for array in arrays if any(path.startswith(f"{folded(array)}.") for path in paths)
            }
    return found


def _open(batch: Batch, values: list[str], others: list[str], arrays: set[str], reading: Reading) -> set[str]:
    """Gives the columns that hold arrays afterwards. A shorter array of `values` is padded with gaps."""
    splits, counts = {}, {}
    for name in (*values, *others):
        cells = batch.columns.pop(name)
        assert isinstance(cells, Cells)
        split = splits[name] = _kernel.split_arrays(cells, MAX_COLUMNS)
        if split.bad_lines:
            raise InputError(f"{batch.place(split.bad_lines[0])}: {quoted(name)} {FAULTS[split.bad_reason]}")
        counts[name] = np.bincount(np.frombuffer(split.lines, np.uint32), minlength=batch.size)
    longest = np.maximum.reduce(list(counts.values()))
    if others and (uneven := np.minimum.reduce(list(counts.values())) != longest).any():
        raise InputError(
            f"{batch.place(int(uneven.argmax()))}: the arrays {listed(counts)} differ in length, "
            "so their items cannot be paired"
        )
    rows = np.repeat(np.arange(batch.size), longest)
    positions = np.arange(len(rows)) - (np.cumsum(longest) - longest)[rows]
    batch.take(rows)
    names, arrays = [name for name in batch.names if name not in splits], arrays - splits.keys()
    for name, split in splits.items():
        own = counts[name]
        items = np.where(positions < own[rows], (np.cumsum(own) - own)[rows] + positions, len(rows))
        paths = [_joined(name, field) for field in split.names]
        wanted = wanted_fields(paths, batch.source, reading)
        for path, is_array, cells in zip(paths, split.has_arrays, split.take_columns(), strict=True):
            if path not in names:
                names.append(path)
                arrays |= {path} if is_array else set()
                if path in wanted:
                    batch.columns[path] = cells.take(items)
        if not paths:
            names.append(name)
            batch.columns[name] = Cells.of_texts([]).take(items)
    batch.names = names
    return arrays
