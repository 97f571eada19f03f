"""From the samples of any tool's report to batches of rows."""

import functools
import itertools
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from decimal import Decimal
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from exactile._kernel import Cells
from exactile.notation.options import option
from exactile.notation.text import listed
from exactile.notation.units import conversion, is_rate
from exactile.tables.read.batches import Batch, CodedCells, ColumnData, Reading, Source, Tasks
from exactile.tables.read.decimal_marks import DecimalMarks
from exactile.tables.request.errors import InputError
from exactile.tables.request.limits import MAX_SAMPLES
from exactile.tables.request.names import find_name
from exactile.tables.request.selection import FORK

Notify: TypeAlias = Callable[[str], object]

# The columns that tell apart benchmarks of one name.
_QUALIFIERS = ("pkg", "goos", "goarch", "cpu", "mode", "threads")
_IN_THE_SAMPLES_UNIT = ("value", "real_time", "cpu_time")
_METRIC_UNITS = {"B/op": "B", "memory": "B", "MB/s": "MB/s", "bytes_per_second": "B/s"}
_BATCH_ROWS = 1 << 18


class Sample(NamedTuple):
    """One repeat. Where a benchmark failed, or has no samples, it has one without a value."""

    benchmark: str
    value: str
    unit: str
    labels: Mapping[str, Any]  # the tool's own further columns
    metrics: Mapping[str, Any] = {}  # what else was measured
    parameters: Mapping[str, Any] = {}
    repeats: int = 1

    def cells(self) -> dict[str, Any]:
        own = {**self.labels, "benchmark": self.benchmark, "value": self.value}
        users = {**self.parameters, **self.metrics}
        return {self.column_of(name): cell for name, cell in users.items()} | own

    def column_of(self, name: str) -> str:
        """A name of the user's choosing gives way to the tool's own."""
        return f"user_{name}" if name in self.labels or name in ("benchmark", "value") else name


class Report:
    """The samples as columns of text. Values that convert are all put in the smallest of their units."""

    def __init__(self, samples: Sequence[Sample]):
        self.repeats = [sample.repeats for sample in samples]
        self.metrics = list(dict.fromkeys(own.column_of(name) for own in samples for name in own.metrics))
        self.qualifiers = [name for name in _QUALIFIERS if any(name in own.labels for own in samples)]
        self.sample_units = [sample.unit for sample in samples]
        units = list(dict.fromkeys(self.sample_units))
        smallest = {unit: max(units, key=lambda other: conversion(unit, other) or 0) for unit in units}
        self.is_mixed = len(set(smallest.values())) > 1
        self.units = dict(_METRIC_UNITS)
        rows = [self._row(sample, smallest[sample.unit]) for sample in samples]
        names = dict.fromkeys([*(name for row in rows for name in row), "benchmark", "value"])
        self.columns = {name: [_text(row.get(name)) for row in rows] for name in names}

    def _row(self, sample: Sample, unit: str) -> dict[str, Any]:
        row = sample.cells()
        if self.is_mixed:
            # No one column holds both times and rates with a unit, so each kind gets its own.
            row["rate" if is_rate(unit) else "time"] = sample.value
        names = ("rate" if is_rate(unit) else "time",) if self.is_mixed else _IN_THE_SAMPLES_UNIT
        for name in row.keys() & names:
            self.units[name] = unit
            if row[name] and unit != sample.unit:
                factor = int(conversion(sample.unit, unit) or 1)
                row[name] = str(Decimal(row[name]) * factor)
        return row

    def tasks(self, name: str, reading: Reading, notes: Sequence[str]) -> Tasks:
        for note in dict.fromkeys(notes):
            reading.notify(f"{name}: {note}")
        repeats, columns = self.repeats, self.columns
        if min(repeats, default=0) < 0 or sum(repeats) > MAX_SAMPLES:
            raise InputError(f"{name} has counts of samples outside the limit of 0 to {MAX_SAMPLES:,}")
        if not reading.has_begun:
            self._complete_selection(reading)
        selection = reading.selection
        if self.is_mixed and any(find_name(own, ["value"]) for own in selection.columns):
            self._name_the_units(name, reading)
        for lacking in (*selection.qualifiers, *selection.other_metrics, *{FORK} & {*selection.by}):
            columns.setdefault(lacking, [""] * len(repeats))
        source = Source(name, "sample", DecimalMarks(has_own_numbers=True), units=self.units)
        reading.require(columns, source)
        names, ends = list(columns), np.cumsum(np.array(repeats, np.int64))
        cells = {
            own: Cells.of_texts(columns[own])
            for own in itertools.compress(names, reading.wanted(names, source))
        }

        def batch(start: int) -> Batch:
            rows = np.searchsorted(ends, np.arange(start, min(start + _BATCH_ROWS, sum(repeats))), "right")
            data: dict[str, ColumnData] = {own: CodedCells(texts, rows) for own, texts in cells.items()}
            return Batch(source, names, data, len(rows), start + 1)

        for start in range(0, max(sum(repeats), 1), _BATCH_ROWS):
            yield functools.partial(batch, start)

    def _complete_selection(self, reading: Reading) -> None:
        """Choose the columns and groups that the user left open."""
        chosen = reading.selection
        columns, by, metrics, qualifiers = list(chosen.columns), list(chosen.by or ["benchmark"]), [], []
        if not columns and chosen.purpose == "compare":
            metrics = self.metrics
            columns = [*(("time", "rate") if self.is_mixed else ("value",)), *metrics]
        if given := find_name("benchmark", by):
            qualifiers = [name for name in self.qualifiers if not find_name(name, by)]
            by[by.index(given) : by.index(given)] = qualifiers
        elif chosen.purpose == "compare" and chosen.gates_every_column and not chosen.where:
            keys = [self.columns[name] for own in by if (name := find_name(own, self.columns))]
            groups = set(zip(self.columns["benchmark"], *keys, strict=True))
            if len(groups) > len({group[1:] for group in groups}):
                raise InputError(
                    "several benchmarks would be pooled, which hides a slow one from the gate",
                    f"add {option('by', 'benchmark')}, or choose one with {option('where')}",
                )
        if chosen.purpose == "compare" and FORK in self.columns and not find_name(FORK, by):
            by.insert(0, FORK)
        reading.selection = replace(
            chosen,
            columns=columns or ["value"],
            by=by,
            qualifiers=qualifiers,
            other_metrics=metrics,
            of_benchmarks=True,
        )

    def _name_the_units(self, name: str, reading: Reading) -> None:
        units = listed(sorted(set(self.sample_units)))
        if reading.selection.purpose != "describe":
            raise InputError(
                f"{name} has values in {units}",
                f"choose one kind, as with {option('column', 'rate')} {option('where', 'mode=thrpt')}",
            )
        reading.notify(f"{name}: the values are in {units}, as each benchmark's name says")
        pairs = zip(self.columns["benchmark"], self.sample_units, strict=True)
        self.columns["benchmark"] = [f"{benchmark} ({unit})" for benchmark, unit in pairs]


def _text(value: Any) -> str:
    text = "" if value is None else str(value).lower() if isinstance(value, bool) else str(value)
    return text.encode(errors="replace").decode()
