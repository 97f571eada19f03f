"""Matching the columns and groups of several runs, so that each has a before and an after."""

import functools
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from fractions import Fraction
from typing import NamedTuple, TypeAlias

import numpy as np

from exactile.notation.options import option
from exactile.notation.text import listed, quoted
from exactile.notation.units import conversion
from exactile.tables.aggregate.grouped_values import GroupedValues
from exactile.tables.aggregate.loading import Loaded
from exactile.tables.convert.column_types import ColumnType
from exactile.tables.read.batches import ColumnValues
from exactile.tables.request.errors import InputError
from exactile.tables.request.names import folded
from exactile.tables.scan.batch_scanner import ScannedBatch

Texts: TypeAlias = tuple[str | None, ...]

_FIRST_GROUPS = 1000


@dataclass(eq=False)
class RunColumn:
    """One column of one run."""

    column: ColumnType
    store: GroupedValues
    loaded: Loaded
    factor: Fraction  # to the unit that the runs are compared in


class Sample(NamedTuple):
    """The values of one group in one run."""

    source: RunColumn
    group: int

    @property
    def size(self) -> int:
        """In rows, whatever their weights."""
        return int(self.source.store.counts[self.group])

    @property
    def rows(self) -> int:
        """With or without a value."""
        return int(self.source.loaded.rows[self.group])


@dataclass(eq=False)
class Pair:
    """One column and group. Each side of `tried` has a sample from each of its runs that has rows there."""

    column: ColumnType  # as the first run with values has it
    texts: Texts  # the group's keys
    tried: tuple[list[Sample], list[Sample]] = field(default_factory=lambda: ([], []))

    @functools.cached_property
    def sides(self) -> list[list[Sample]]:
        """The samples that have values."""
        return [[sample for sample in side if sample.size] for side in self.tried]

    @property
    def samples(self) -> list[Sample]:
        return [*self.tried[0], *self.tried[1]]

    @property
    def is_main(self) -> bool:
        """Whether the column is other than a further metric of a benchmark report."""
        return not any(self.column.name in own.source.loaded.selection.other_metrics for own in self.samples)


def pair_runs(before: Sequence[Loaded], after: Sequence[Loaded]) -> list[Pair]:
    names = [[folded(key.name) for key in run.keys.columns] for run in (*before, *after)]
    if (other := next((own for own in names if own != names[0]), None)) is not None:
        raise InputError(
            f"some runs are grouped by {listed(names[0]) or 'nothing'}, "
            f"and others by {listed(other) or 'nothing'}",
            f"compare files of one kind, or name the groups with {option('by')}",
        )
    pairs: dict[tuple[str, Texts], Pair] = {}
    columns = _first_columns([*before, *after])
    for side, runs in enumerate((before, after)):
        for first, texts, sample in _samples(runs, columns):
            pairs.setdefault((first.name, texts), Pair(first, texts)).tried[side].append(sample)
    return _worth_a_row(pairs.values())


def pair_by_last_key(runs: Sequence[Loaded], baseline: str) -> list[Pair]:
    """Each value of the last key against `baseline`. Rows where that key is missing belong to neither."""
    samples = list(_samples(runs, _first_columns(runs)))
    values = [own for own in dict.fromkeys(texts[-1] for _, texts, _ in samples) if own is not None]
    name = quoted(runs[0].keys.columns[-1].name)
    if baseline not in values:
        raise InputError(f"column {name} has no values for {quoted(baseline)}", f"it has {listed(values)}")
    if not (others := [own for own in values if own != baseline]):
        raise InputError(
            f"column {name} has only the value {quoted(baseline)}, so there is nothing to compare"
        )
    pairs: dict[tuple[str, Texts], Pair] = {}
    for first, (*rest, value), sample in samples:
        for other in others if value == baseline else [value] if value is not None else []:
            texts = (*rest, other)
            pairs.setdefault((first.name, texts), Pair(first, texts)).tried[value != baseline].append(sample)
    return _worth_a_row(pairs.values())


class FirstGroups:
    """Notes the order in which the earliest groups come in the input."""

    def __init__(self) -> None:
        self._groups: dict[int, None] = {}

    def watch(self, scanned: ScannedBatch, columns: Mapping[str, ColumnValues]) -> None:
        if scanned.codes is not None and len(self._groups) < _FIRST_GROUPS:
            self._groups.update(dict.fromkeys(scanned.codes[:_FIRST_GROUPS].tolist()))

    def first_of_last_key(self, loaded: Loaded) -> str | None:
        texts = loaded.keys.columns[-1].texts(np.arange(loaded.keys.size))
        by_group = dict(zip(loaded.groups.tolist(), texts, strict=True))
        return next(filter(None, [*map(by_group.get, self._groups), *texts]), None)


def _first_columns(runs: Sequence[Loaded]) -> dict[str, ColumnType]:
    """Each column as the first run with values in it has it, in the order in which they come."""
    columns: dict[str, ColumnType] = {}
    for column in (column for run in runs for column, _ in run.columns):
        if not columns.setdefault(folded(column.name), column).has_values:
            columns[folded(column.name)] = column
    return columns


def _samples(
    runs: Sequence[Loaded], columns: Mapping[str, ColumnType]
) -> Iterator[tuple[ColumnType, Texts, Sample]]:
    for run in runs:
        keys = run.keys.texts()
        for column, store in run.columns:
            first = columns[folded(column.name)]
            source = RunColumn(
                column, store, run, _factor(column, first) if column.has_values else Fraction(1)
            )
            for texts, group in zip(keys, run.groups.tolist(), strict=False):
                yield first, texts, Sample(source, group)


def _worth_a_row(pairs: Collection[Pair]) -> list[Pair]:
    """Those with values, and one for each group that has none in any column, as when it always fails."""
    with_values = {pair.texts for pair in pairs if any(pair.sides)}
    empty = {pair.texts: pair for pair in reversed([*pairs]) if pair.texts not in with_values}
    return [pair for pair in pairs if any(pair.sides) or empty.get(pair.texts) is pair]


def _factor(column: ColumnType, first: ColumnType) -> Fraction:
    if column.kind == "time":
        raise InputError(
            f"column {quoted(column.name)} holds points in time, which have no relative change",
            f"compare a duration, such as {option('column', 'end-start')}",
        )
    if (factor := conversion(column.unit, first.unit)) is None:
        one, other = (f"in {own.unit}" if own.unit else "bare numbers" for own in (first, column))
        raise InputError(
            f"column {quoted(column.name)} is {one} in one run, and {other} in another",
            f"say what bare numbers are with {option('unit')}" if None in (first.unit, column.unit) else "",
        )
    return factor
