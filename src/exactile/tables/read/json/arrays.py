"""Paths through JSON's arrays: each item becomes a row, and keeps the fields of the record around it."""

import itertools
import sys
from collections.abc import Collection, Iterable, Iterator
from dataclasses import replace

import numpy as np

from exactile import _kernel
from exactile._kernel import Cells
from exactile.notation.options import option
from exactile.notation.text import listed, quoted
from exactile.tables.read.batches import Batch, CodedCells, ColumnValues, Reading, cells_of
from exactile.tables.read.cells import State, parse_numbers
from exactile.tables.read.named_fields import wanted_fields
from exactile.tables.read.text import FAULTS, RawBatch
from exactile.tables.request.errors import InputError
from exactile.tables.request.limits import MAX_COLUMNS
from exactile.tables.request.names import cuts, find_name, folded

PART_BYTES = 4 << 20  # of arrays that are opened at once; an item takes up to 50 times its text
_PART_ITEMS = 1 << 16


def open_arrays(batch: Batch, arrays: set[str], reading: Reading) -> Iterator[Batch]:
    """Open the arrays that are described or that a path goes through, a level at a time.

    Those of one level are paired item by item. An array that is only a key stays text.
    """
    if not arrays:
        yield batch
        return
    selection = reading.selection
    described = {name: _arrays_of([name], batch, arrays) for name in selection.columns}
    values = set().union(*described.values())
    others = _arrays_of(selection.named, batch, arrays) - values
    paths = [given for given in selection.named if find_name(given, batch.names) is None]
    if not values and not _arrays_of(paths, batch, arrays):
        if not selection.columns and (closed := sorted(arrays - others)):
            batch.source.remedy = f"name an array, or a path through one, as in {option('column', closed[0])}"
            batch.notes.append(
                f"arrays are read only when they are named, as in {option('column', closed[0])}"
            )
        yield batch
        return
    outer = [name for name, own in described.items() if not own and find_name(name, batch.names)]
    if values and outer:
        raise InputError(
            f"{batch.source.name}: {quoted(outer[0])} would count once for each item "
            f"of {quoted(min(values))}",
            "describe them one at a time",
        )
    for part in _in_parts(batch, sorted(values | others)):
        yield from open_arrays(part, _open(part, sorted(values), sorted(others), arrays, reading), reading)


def numeric_paths(raw: RawBatch) -> list[str]:
    """The paths to numbers that go through an array. A long array is judged by its first items."""
    paths: list[str] = []
    splits = [("", _kernel.split_json(raw.data, raw.size, MAX_COLUMNS, []))]
    while splits and len(paths) < MAX_COLUMNS:
        parent, split = splits.pop()
        for name, is_array, cells in zip(split.names, split.has_arrays, split.take_columns(), strict=True):
            path = _joined(parent, name)
            if is_array:
                first = cells if cells.nbytes <= PART_BYTES else next(_pieces(cells))
                splits.append((path, _kernel.split_arrays(first, MAX_COLUMNS)))
            elif parent:
                parsed = parse_numbers(cells, ".", ())
                if len(cells) - parsed.count(State.MISSING) > 2 * parsed.count(State.BAD):
                    paths.append(path)
    return paths


def _in_parts(batch: Batch, arrays: list[str]) -> Iterator[Batch]:
    """The batch as parts whose arrays are small. A row with long ones comes again for each piece."""
    columns = [_cells(batch, name) for name in arrays]
    if sum(cells.nbytes for cells in columns) <= PART_BYTES:
        yield batch
        return
    if batch.size > 1:
        for rows in np.array_split(np.arange(batch.size), 2):
            (half := _copy(batch)).take(rows)
            yield from _in_parts(half, arrays)
        return
    for pieces in itertools.zip_longest(*map(_pieces, columns), fillvalue=Cells.of_texts([""])):
        (part := _copy(batch)).columns.update(zip(arrays, pieces, strict=True))
        yield part


def _copy(batch: Batch) -> Batch:
    """A copy that takes the bad rows with it, so that they count once."""
    copy = replace(batch, columns=dict(batch.columns), notes=[], from_path=[])
    batch.bad_count = 0
    return copy


def _pieces(cells: Cells) -> Iterator[Cells]:
    """The array in the first cell as at least one shorter array, each a column of one cell."""
    pieces = _kernel.JsonPieces.of_array(cells, 0)
    piece = pieces.next(_PART_ITEMS, sys.maxsize) or b"[]"
    while piece:
        yield Cells.of_spans(piece, np.array([0]), np.array([len(piece)]), False)
        piece = pieces.next(_PART_ITEMS, sys.maxsize)


def _cells(batch: Batch, name: str) -> Cells:
    data = batch.columns[name]
    assert not isinstance(data, ColumnValues)
    return cells_of(data)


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
        split = splits[name] = _kernel.split_arrays(_cells(batch, name), MAX_COLUMNS)
        del batch.columns[name]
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
    # As codes, a field beside the array is looked at once, and not once for each item.
    batch.columns = {
        name: CodedCells(data, np.arange(batch.size)) if isinstance(data, Cells) else data
        for name, data in batch.columns.items()
    }
    batch.take(rows)
    names, arrays = [name for name in batch.names if name not in splits], arrays - splits.keys()
    for name, split in splits.items():
        own = counts[name]
        items = np.where(positions < own[rows], (np.cumsum(own) - own)[rows] + positions, len(rows))
        paths = [_joined(name, field) for field in split.names]
        batch.strings = {
            *batch.strings,
            *(path for path, has in zip(paths, split.has_unquoted, strict=True) if not has),
        }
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
