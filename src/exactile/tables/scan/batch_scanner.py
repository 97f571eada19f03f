"""Turning one batch into the rows that count: filtered, grouped and read as numbers."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import field
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from exactile._kernel import Cells
from exactile._records import record
from exactile.columns.weights import widened_weights
from exactile.notation.options import option
from exactile.notation.text import listed, quoted
from exactile.tables.convert.converted import Converted, bad_in_any
from exactile.tables.convert.numbers import as_numbers
from exactile.tables.convert.times import as_times
from exactile.tables.convert.units import as_amounts, has_units
from exactile.tables.convert.values import values_named
from exactile.tables.read.batches import (
    Batch,
    CodedCells,
    ColumnData,
    ColumnValues,
    Mask,
    OtherMessages,
    Reading,
    Source,
    cells_of,
    coded,
)
from exactile.tables.request.conditions import Condition
from exactile.tables.request.errors import InputError
from exactile.tables.request.failures import NOT_A_DECLARATION, find_mark
from exactile.tables.request.names import find_name, folded
from exactile.tables.request.selection import KIND_COLUMNS
from exactile.tables.scan.bad_lines import Skipped, advised
from exactile.tables.scan.filters import matching, with_routes
from exactile.tables.scan.keys import Codes, Grouper


@record
class ScannedBatch:
    """The rows of one batch that count."""

    source: Source
    names: Sequence[str]
    size: int = 0
    columns: dict[str, Converted] = field(default_factory=dict)
    codes: Codes | None = None
    weights: NDArray[Any] | None = None  # 0 where a row has none
    weightless: Mask | None = None  # rows whose weight is 0, not missing
    times: ColumnValues | None = None
    annotation: Any = None  # what the scanner's `annotate` gave
    batch: Batch | None = None  # the same rows with all their cells, if `whole_rows` were selected
    # At each step: splitting, each condition, converting.
    skipped: list[Skipped] = field(default_factory=list)
    other_messages: OtherMessages = (0, "")
    notes: list[str] = field(default_factory=list)
    effective: set[Condition] = field(default_factory=set)  # those that left some row out
    unless_failed: str = ""  # if some rows failed, the condition that would leave them out


# It sees the rows that count, on the thread that read them.
Annotator: TypeAlias = Callable[[Batch, ScannedBatch], Any]


@record
class BatchScanner:
    """Threads may share one."""

    reading: Reading
    grouper: Grouper
    annotate: Annotator | None = None
    first_values: Mapping[str, ColumnValues] = field(default_factory=dict)  # if the first batch had any
    _kinds: dict[str, str] = field(default_factory=dict)  # the first cell of each of KIND_COLUMNS

    def scan(self, batch: Batch) -> ScannedBatch:
        reading, selection = self.reading, self.reading.selection
        scanned = ScannedBatch(
            batch.source, batch.names, notes=batch.notes, other_messages=batch.other_messages
        )
        self._skip(
            scanned,
            Skipped(batch.bad_count, batch.size + batch.bad_count, batch.fault if batch.bad_count else None),
        )
        self._filter(batch, scanned)
        if selection.purpose != "describe" and NOT_A_DECLARATION.name in batch.columns:
            batch.keep(matching(batch, NOT_A_DECLARATION, reading)[0])
        if batch.doubts and batch.offsets is not None:
            for offset in np.intersect1d(batch.offsets, list(batch.doubts))[:1].tolist():
                raise batch.doubts[offset]

        def column(given: str) -> tuple[Batch, str, ColumnData, Reading]:
            return batch, find_name(given, batch.names) or given, batch.column(given), reading

        moments = [] if selection.time is None else [as_times(*column(selection.time))]
        weights = [] if selection.weights is None else [as_numbers(*column(selection.weights))]
        for name in selection.columns:
            scanned.columns[name] = values_named(batch, name, reading, self.first_values.get(name))
        described = scanned.columns if selection.columns else self._read_every_column(batch, scanned)
        needed = [*moments, *weights, *described.values()]
        if (bad := self._bad_rows(batch, scanned, needed)) is not None:
            if selection.purpose != "describe":
                # To a gate, a row whose value says "timeout" has not gone away. It is missing.
                unplaced = [own.bad for own in (*moments, *weights) if own.bad is not None]
                bad = np.logical_or.reduce([np.zeros_like(bad), *unplaced])
            batch.keep(~bad)
            for converted in needed:
                converted.values, converted.bad = converted.values.take(np.flatnonzero(~bad)), None

        if selection.purpose != "describe":
            self._blank_failed_rows(batch, scanned, described)
        scanned.size, scanned.batch = batch.size, batch if selection.whole_rows else None
        scanned.notes += _notes_on(batch, described)
        self._refuse_mixtures(batch, described)
        if weights:
            scanned.weights, scanned.weightless = _read_weights(
                batch, selection.weights or "", weights[0].values
            )
        scanned.times = moments[0].values if moments else None
        scanned.annotation = self.annotate(batch, scanned) if self.annotate else None
        if selection.keys:
            keys = (self._key(batch, name) for name in selection.by)
            intervals = [own.values for own in moments if selection.every]
            scanned.codes = self.grouper.encode([*intervals, *keys])
        return scanned

    def _blank_failed_rows(
        self, batch: Batch, scanned: ScannedBatch, columns: Mapping[str, Converted]
    ) -> None:
        if not (mark := find_mark(batch.names, self.reading.selection.amounts)):
            return
        failed = np.logical_and.reduce([matching(batch, own, self.reading)[0] for own in mark.conditions])
        if failed.any():
            scanned.unless_failed = mark.unless
            scanned.notes.append(f"rows with {mark.conditions[0].text} failed, so they count as missing")
            for column in columns.values():
                column.values = column.values.only_where(~failed)

    def _refuse_mixtures(self, batch: Batch, described: Mapping[str, Converted]) -> None:
        """Refuse to pool measures of several kinds, such as k6's times and byte counts."""
        for name in described:
            kind = KIND_COLUMNS.get(folded(name), "")
            data = batch.columns.get(kind)
            if not isinstance(data, Cells | CodedCells) or kind in map(folded, self.reading.selection.named):
                continue
            for found in filter(None, coded(cells_of(data)).cells.texts()):
                if (first := self._kinds.setdefault(kind, found)) != found:
                    raise InputError(
                        f"{quoted(name)} would pool rows whose {quoted(kind)} is {listed([first, found])}",
                        f"keep them apart with {option('by', kind)}, "
                        f"or choose one with {option('where', f'{kind}={first}')}",
                    )

    def _key(self, batch: Batch, given: str) -> ColumnData:
        if not self.reading.selection.routes or find_name(given, batch.from_path):
            return batch.column(given)
        return with_routes(batch.column(given), self.reading.options)

    def _filter(self, batch: Batch, scanned: ScannedBatch) -> None:
        # Tests of text go first, so that they can shield the others from rows of another kind.
        conditions = self.reading.selection.where
        for condition in sorted(conditions, key=lambda own: not (own.is_equality or own.is_search)):
            mask, converted = matching(batch, condition, self.reading)
            bad = self._bad_rows(batch, scanned, [converted] if converted else [])
            if not mask.all():
                scanned.effective.add(condition)
            batch.keep(mask if bad is None else mask & ~bad)

    def _read_every_column(self, batch: Batch, scanned: ScannedBatch) -> dict[str, Converted]:
        """Fill `scanned.columns`, and give those in which an odd cell is a fault.

        Cells with units count only where no column has plain numbers.
        """
        reading, first = self.reading, self.first_values
        others = {
            *(find_name(name, batch.names) for name in reading.selection.not_values),
            *batch.source.text_columns,
            *batch.from_path,
        }
        columns = {
            name: data
            for name, data in batch.columns.items()
            if name not in others and name not in reading.ignored
        }
        for name, data in columns.items():
            if name in first:
                own = as_amounts(batch, name, data, reading, first[name])
            elif (own := as_numbers(batch, name, data, reading)).bad is not None and not own.mostly_text:
                own = as_amounts(batch, name, data, reading)
            scanned.columns[name] = own
        if not first and not any(
            own.values.count and not own.mostly_text for own in scanned.columns.values()
        ):
            scanned.columns = {name: as_amounts(batch, name, data, reading) for name, data in columns.items()}
        # A gate can't pass over a column in which most requests say "timeout".
        is_gate = reading.selection.gates_every_column
        numeric = {
            name: own
            for name, own in scanned.columns.items()
            if name in first or not own.mostly_text or (is_gate and own.values.count)
        }
        if unread := [
            name
            for name, own in scanned.columns.items()
            if name not in numeric and has_units(columns[name], own)
        ]:
            note = f"the cells of {listed(unread)} have units; {option('column', unread[-1])} reads one"
            if is_gate:
                raise InputError(note)
            scanned.notes.append(note)
        for own in numeric.values():
            if own.fault and len(batch.names) > 1:
                own.fault.aside = f"{option('column')} chooses other columns"
        return numeric

    def _bad_rows(self, batch: Batch, scanned: ScannedBatch, columns: Sequence[Converted]) -> Mask | None:
        """The rows with a cell that can't be read, counted if they may be skipped and refused if not."""
        bad, fault = bad_in_any(columns)
        self._skip(scanned, Skipped(0 if bad is None else int(bad.sum()), batch.size, fault))
        for column in columns:
            if column.refusal:
                raise column.refusal
        return bad

    def _skip(self, scanned: ScannedBatch, skipped: Skipped) -> None:
        if skipped.fault and not self.reading.options.skip_bad_lines:
            raise advised(skipped)
        scanned.skipped.append(skipped)


def _notes_on(batch: Batch, described: Mapping[str, Converted]) -> list[str]:
    """The reader's notes on the columns that count."""
    by_column = batch.source.column_notes
    names = (find_name(name, by_column) for name in described if by_column)
    return [by_column[name] for name in names if name]


def _read_weights(batch: Batch, name: str, values: ColumnValues) -> tuple[NDArray[Any], Mask]:
    weights = values.filled()
    if values.kind != "number":
        raise InputError(f"{option('weights', name)} is a column of times, not of numbers")
    if (wrong := (weights < 0) | (weights >= 2**63)).any():
        row = int(wrong.argmax())
        raise InputError(
            f"{batch.place(row)}: the weight {weights[row]} in column {quoted(name)} is not from 0 to 2**63"
        )
    weights = widened_weights(weights)
    return weights, (weights == 0) if values.present is None else (weights == 0) & values.present
