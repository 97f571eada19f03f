"""Holding results against --check. A check passes only on evidence."""

import datetime as dt
import functools
from collections.abc import Callable, Sequence
from dataclasses import replace
from fractions import Fraction
from typing import Any

import numpy as np
from numpy.typing import NDArray

from exactile.notation.comparisons import compare
from exactile.notation.measures import MEAN, MIN, MISSING
from exactile.notation.options import option
from exactile.notation.readable import figure
from exactile.notation.text import counted, listed, quoted
from exactile.notation.units import Scale, conversion
from exactile.tables.aggregate import limits
from exactile.tables.aggregate.group_keys import Key
from exactile.tables.aggregate.grouped_values import Counts, GroupedValues
from exactile.tables.aggregate.loading import Loaded
from exactile.tables.aggregate.statistics import Statistics
from exactile.tables.convert.column_types import ColumnType
from exactile.tables.report.gaps import empty_end, gap_in_a_series, skipped_intervals
from exactile.tables.report.results import ColumnResults
from exactile.tables.request import times
from exactile.tables.request.errors import InputError
from exactile.tables.request.measures import Check
from exactile.tables.request.names import find_name

_FAILURES_NAMED = 10
_ALL_DIGITS = 17
# A bare limit past this on a log in seconds was likely meant in the milliseconds that the table shows.
_MOST_BARE_SECONDS = 10
# Where this many rows are due, chance leaves an interval empty once in 500 million times.
_ROWS_MISSED = 20


def checked_by(check: Check, all_results: Sequence[ColumnResults]) -> Sequence[ColumnResults]:
    if check.column is None:
        return all_results
    by_name = {results.column.name: results for results in all_results}
    if (name := find_name(check.column, by_name)) is None:
        raise InputError(
            f"{option('check')} names the column {quoted(check.column)}, which is not among {listed(by_name)}"
        )
    return [by_name[name]]


class Checker:
    """`measure` gives the statistics of a store. `units_given` is whether the user said what numbers are."""

    def __init__(
        self,
        loaded: Loaded,
        measure: Callable[[ColumnType, GroupedValues, Counts], Statistics],
        zone: dt.tzinfo,
        allow_gaps: bool,
        units_given: bool,
    ):
        self._loaded, self._measure, self._zone = loaded, measure, zone
        self._allow_gaps, self._units_given = allow_gaps, units_given
        self._stores = {column.name: (column, store) for column, store in loaded.columns}
        self._filled = functools.cache(self._with_missing_filled)

    def failures(self, check: Check, all_results: Sequence[ColumnResults]) -> list[str]:
        """A line for each row where the check does not hold. It never holds where there is no data."""
        lines, count, start = [], 0, f"check failed: {check.text}:"
        for results in checked_by(check, all_results):
            column = results.column
            is_long = check.measure.in_column_unit and check.limit.number > _MOST_BARE_SECONDS
            if is_long and column.unit == "s" and not (check.limit.unit or self._units_given):
                raise limits.no_unit(column, check.limit, option("check", check.text))
            if self._allow_gaps:
                results = results.take(results.counts + results.stored(MISSING)[0] > 0)
            if not len(results):
                lines.append(f"{start} {column.name} has no data")
            holds = _holds(check, results)
            failing = np.flatnonzero(~(holds & self._holds_at_worst(check, results)))
            count += len(failing)
            for row in failing[:_FAILURES_NAMED]:
                lines.append(f"{start} {self._cause(check, results.take([row]), holds[row])}")
        if count > len(lines):
            lines.append(f"{start} {counted(count, 'row')} in all")
        return lines

    def _holds_at_worst(self, check: Check, results: ColumnResults) -> NDArray[np.bool_]:
        """Whether the check would hold whatever the missing values were."""
        is_whole: NDArray[np.bool_] = results.stored(MISSING)[0] == 0
        if is_whole.all() or check.measure.counts_rows or not results.column.has_values:
            return np.ones(len(results), bool)
        if check.measure == MEAN:
            return is_whole
        # High values raise a percentile and lower a share. An equality can break both ways.
        sides = {"<": [True], ">": [False]}.get(check.condition.comparison[0], [True, False])
        ends = [side != (check.measure.kind == "under") for side in sides]
        filled = (self._filled(results.column.name, highest) for highest in ends)
        held = [
            _holds(check, replace(results, statistics=own, groups=results.stored_groups)) for own in filled
        ]
        return np.logical_or(is_whole, np.all(held, axis=0))

    def _with_missing_filled(self, name: str, highest: bool) -> Statistics:
        (column, store), rows = self._stores[name], self._loaded.rows
        return self._measure(column, store.filled(rows, highest), rows)

    def _cause(self, check: Check, row: ColumnResults, held: bool) -> str:
        column, name = row.column, check.measure.name
        (value,), (missing,) = row.cells(check.measure, self._zone), row.cells(MISSING)
        found = f"no {name}" if value is None else f"{name} = {_value_text(value, check, column)}"
        group = ", ".join([column.name, *_named(self._loaded.keys.columns, row.places[0])])
        if not missing or (row.counts[0] and not held):
            return f"{group} has {found if row.counts[0] else 'no data'}"
        has_negatives = (row.statistics[MIN] < 0).any()
        unless = self._loaded.unless_failed or f"{column.name}>={'-inf' if has_negatives else 0}"
        unknown = f"{counted(missing, 'row')} missing or failed"
        cause = f"{found}, but {unknown} could break it" if held else f"no data, and {unknown}"
        return f"{group} has {cause}; {option('where', unless)} leaves them out"


def limit_of(check: Check, column: ColumnType) -> Fraction:
    """The check's limit, in the unit that its measure is reported in."""
    asked = option("check", check.text)
    if check.measure.in_column_unit:
        return limits.in_unit_of(column, check.limit, asked)
    if (number := check.limit.in_unit(None if check.measure.counts_rows else "%")) is None:
        kind = "a number of rows" if check.measure.counts_rows else "a percentage"
        raise InputError(f"{asked} has a unit, and {check.measure.name} is {kind}", "write a bare number")
    return number


def on_gaps(loaded: Loaded, since: int | None, until: int | None) -> tuple[list[str], list[str]]:
    """Failures and notes for the intervals that have no row for a check to fail on, as in an outage."""
    keys, remedy = loaded.keys, f"{option('allow_gaps', True)} allows that"
    if (time := keys.time) is None or not len(time.distinct):
        return [], []

    def named(start: int, place: int) -> str:
        return ", ".join([times.iso_text(start, time.zone), *_named(keys.by, place)])

    if (start := empty_end(time, since, until)) is not None:
        return [f"check failed: the interval at {times.iso_text(start, time.zone)} had no rows; {remedy}"], []
    count, starts = skipped_intervals(time)
    if len(starts):
        first = times.iso_text(int(starts[0]), time.zone)
        return [f"check failed: {counted(count, 'interval')} had no rows (see {first}); {remedy}"], []
    if gap := gap_in_a_series(loaded, time, _ROWS_MISSED):
        return [f"check failed: a busy group had no rows in an interval (see {named(*gap)}); {remedy}"], []
    if gap := gap_in_a_series(loaded, time, 0):
        strict = f"with {option('keep_empty', True)} that fails a check"
        return [], [f"a quiet group had no rows in an interval (see {named(*gap)}); {strict}"]
    return [], []


def _value_text(value: Any, check: Check, column: ColumnType) -> str:
    """In full, and in the unit of the limit that it broke."""
    unit = check.limit.unit
    if unit and check.measure.in_column_unit and (size := conversion(unit, column.unit)):
        return str(figure(value, digits=_ALL_DIGITS, scale=Scale(unit, size)))
    return str(value).removesuffix(".0")


def _named(keys: Sequence[Key], place: int) -> list[str]:
    labels = (key.labels(np.array([place]))[0] for key in keys)
    return [f"{key.name}={'' if label is None else label}" for key, label in zip(keys, labels, strict=True)]


def _holds(check: Check, results: ColumnResults) -> NDArray[np.bool_]:
    comparison, limit = check.condition.comparison, limit_of(check, results.column)
    array, defined = results.stored(check.measure)
    holds = defined & (results.counts > 0)
    if check.measure.in_column_unit:
        holds[holds] = limits.holds(results.column, array[holds], comparison, limit)
        return holds
    return holds & compare(array, comparison, limit)
