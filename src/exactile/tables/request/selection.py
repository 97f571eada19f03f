"""Which rows, columns and groups are wanted."""

import datetime as dt
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any, Literal

from exactile._records import frozen_record
from exactile.notation.options import option
from exactile.notation.text import quoted
from exactile.tables.request import times
from exactile.tables.request.arguments import several
from exactile.tables.request.conditions import Condition, read_condition
from exactile.tables.request.errors import InputError
from exactile.tables.request.failures import MARKING_COLUMNS
from exactile.tables.request.names import cuts, folded

# The key of the runs that one file holds, as a report of JMH does.
FORK = "fork"
# Columns that hold measures of many kinds, each with the column that tells the kinds apart: k6's JSON
# and CSV, and Google Benchmark's CSV.
KIND_COLUMNS = {
    "data.value": "metric",
    "metric_value": "metric_name",
    "real_time": "time_unit",
    "cpu_time": "time_unit",
}


@frozen_record
class Selection:
    """Which rows and columns are wanted. With no `columns`, every numeric one is."""

    columns: Sequence[str] = ()
    by: Sequence[str] = ()
    where: Sequence[Condition] = ()
    weights: str | None = None
    time: str | None = None
    every: int | None = None  # without it, `time` is no key
    since: int | None = None  # these two are among `where` too
    until: int | None = None
    fields: Sequence[str] = ()  # columns that are only read, for the caller to look at
    routes: bool = False
    whole_rows: bool = False  # every column is read, and each scanned batch keeps its rows
    purpose: Literal["describe", "check", "compare"] = "describe"
    gates_every_column: bool = False  # so none that may hold the measurements can be passed over
    # A benchmark report fills these in.
    of_benchmarks: bool = False
    qualifiers: Sequence[str] = ()  # those of `by` that count only where they tell namesakes apart
    other_metrics: Sequence[str] = ()  # those of `columns` that come on top of the main one

    @property
    def keys(self) -> list[str]:
        return [*several(self.time if self.every else None), *self.by]

    @property
    def not_values(self) -> list[str]:
        return [*several(self.time), *self.by, *several(self.weights), *self.fields]

    @property
    def amounts(self) -> list[str]:
        """The names that may be the difference of two columns."""
        return [*self.columns, *(condition.name for condition in self.where)]

    @property
    def named(self) -> list[str]:
        return [*self.amounts, *self.not_values]

    @cached_property
    def names_to_read(self) -> list[str]:
        """The names, whatever may be one side of a difference, and what may mark a row's kind or failure."""
        marks = () if self.purpose == "describe" else MARKING_COLUMNS
        sides = (side for amount in self.amounts for pair in cuts(amount) for side in pair)
        kinds = (KIND_COLUMNS.get(folded(name)) for name in self.columns or KIND_COLUMNS)
        return [*self.named, *sides, *marks, *filter(None, kinds)]


def read_selection(
    column: Any, by: Any, where: Any, weights: str | None, time: str | None, every: Any, routes: bool
) -> Selection:
    if time is None and every is not None:
        raise InputError(f"{option('every')} needs a column of times, as in {option('time', 'timestamp')}")
    conditions = [read_condition(text, "where") for text in several(where)]
    weights, time = (None if name is None else str(name) for name in (weights, time))
    interval = None if every is None else times.read_interval(every)
    columns, keys = (list(dict.fromkeys(several(names))) for names in (column, by))
    if routes and not keys and not conditions:
        raise InputError(
            f"{option('routes', True)} turns the paths in a {option('by')} column into routes",
            f"name one, as in {option('by', 'path')}",
        )
    if every is not None and time is not None and folded(time) in map(folded, keys):
        raise InputError(
            f"{quoted(time)} is given to both {option('time')} and {option('by')}",
            f"{option('time')} groups by itself",
        )
    return Selection(columns, keys, conditions, weights, time, interval, routes=routes)


def within(
    selection: Selection, since: Any, until: Any, timezone: str | None, needs_a_use: bool = True
) -> Selection:
    """Only the rows from `since` up to, and not including, `until`. With neither, `time` may need a use."""
    name, zone = selection.time, times.find_zone(timezone)
    if since is None and until is None:
        if needs_a_use and name is not None and selection.every is None:
            raise InputError(
                f"{option('time')} and {option('every')} go together, as in {option('every', '1m')}",
                f"or choose rows by their time with {option('since')} and {option('until')}",
            )
        return selection
    if name is None:
        raise InputError(
            f"{option('since')} and {option('until')} need a column of times",
            f"name it with {option('time')}",
        )
    first = None if since is None else times.read_moment(since, "since", zone)
    end = None if until is None else times.read_moment(until, "until", zone)
    if first is not None and end is not None and first >= end:
        raise InputError(f"{option('since', since)} is not before {option('until', until)}")
    limits = [
        (sign, times.iso_text(own, dt.UTC)) for sign, own in ((">=", first), ("<", end)) if own is not None
    ]
    conditions = [Condition(f"{name}{sign}{text}", name, sign, text, None) for sign, text in limits]
    return replace(selection, where=[*selection.where, *conditions], since=first, until=end)
