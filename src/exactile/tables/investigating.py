"""`why`: when, and for which rows, the values got worse than usual."""

import contextlib
import dataclasses
import datetime as dt
import os
import re
import shlex
from collections.abc import Sequence
from typing import Any

import numpy as np

from exactile.notation.options import as_flags, option
from exactile.notation.text import counted, listed
from exactile.tables.aggregate.loading import Progress, counter
from exactile.tables.aggregate.spill_file import SpillFile, read_budget
from exactile.tables.convert.column_types import NOT_NUMERIC
from exactile.tables.convert.times import as_times
from exactile.tables.describing import title_of
from exactile.tables.incidents.fields import Field, FieldCoder
from exactile.tables.incidents.grid import Grid
from exactile.tables.incidents.records import Records
from exactile.tables.incidents.search import find_incidents
from exactile.tables.read.folders import expanded, is_path
from exactile.tables.report.description import Description
from exactile.tables.report.findings import Finding, Findings
from exactile.tables.request import times
from exactile.tables.request.arguments import several
from exactile.tables.request.errors import InputError
from exactile.tables.request.measures import require_counts
from exactile.tables.request.reading_options import ReadingOptions
from exactile.tables.request.selection import Selection, read_selection, within
from exactile.tables.scan.scan import Scan

_FEWEST_ROWS = 100
_FEWEST_BINS = 4


def why(
    source: Any,
    column: str | None = None,
    *,
    time: str | None = None,
    by: str | Sequence[str] | None = None,
    where: str | Sequence[str] | None = None,
    since: str | dt.date | dt.timedelta | None = None,
    until: str | dt.date | dt.timedelta | None = None,
    digits: int | None = None,
    plot: str | os.PathLike[str] | None = None,
    memory: str | int | None = None,
    progress: Progress | None = None,
    **input_options: Any,
) -> Description:
    """Find when a column's values got higher than usual, and for which values of up to three other columns.

    `source` is what `describe` takes, and each keyword is the option of `exactile why` of that name. The
    result's `rows` are the findings, most important first, and its `commands` show their worst rows.

    >>> minutes = range(600)
    >>> table = {
    ...     "ts": [1_740_960_000 + 60 * minute for minute in minutes],
    ...     "host": ["ab"[minute % 2] for minute in minutes],
    ...     "ms": [90 if 300 <= minute < 360 and minute % 2 else 10 + minute % 7 for minute in minutes],
    ... }
    >>> [(row["where"], row["start"], row["count"]) for row in why(table, "ms", time="ts").rows]
    [({'host': 'b'}, '2025-03-03T05:00:00Z', 30)]
    """
    if unknown := input_options.keys() - ReadingOptions.__annotations__.keys():
        raise TypeError(f"why() got an unexpected keyword argument {min(unknown)!r}")
    sources = list(source) if isinstance(source, list | tuple) else [source]
    options, budget, notes = ReadingOptions(**input_options), read_budget(memory), list[str]()
    zone = times.find_zone(options.timezone)
    require_counts(digits=digits)
    time = time or _only_time_column(sources, options)
    if plot is not None:
        from exactile.tables.report.plots import canvas
        from exactile.tables.report.plots import findings as plots

        canvas.check_path(plot)
    selection = read_selection(column, None, where, None, time, None, False)
    selection = within(selection, since, until, options.timezone, needs_a_use=False)
    fields = several(by) or (["file"] if len(expanded(sources)) > 1 else [])
    selection = dataclasses.replace(selection, fields=fields, routes=True, whole_rows=not by)
    scan = Scan(sources, selection, options, notes.append)
    scan.reading.advance = counter(progress, "Reading", scan.total_bytes)

    with contextlib.closing(SpillFile(budget // 8)) as spill_file:
        records = Records(scan, FieldCoder(scan.reading, tries_all=not by), spill_file, budget)
        sample = records.sample(notes.append) if len(records) else None
        count = 0 if sample is None else np.count_nonzero(~np.isnan(sample.values))
        if sample is None or count < _FEWEST_ROWS:
            filters = {"where": where, "since": since, "until": until}
            narrowing = " or ".join(option(name) for name, given in filters.items() if given)
            remedy = f"widen {narrowing} to keep" if narrowing else "give"
            raise InputError(
                f"too few rows have a time and a value to tell what is usual: {count}",
                f"{remedy} at least {_FEWEST_ROWS}, with some from before or after the trouble",
            )
        if records.untimed:
            notes.append(f"left out {counted(records.untimed, 'row')} with no time")
        grid = Grid(sample, zone, notes.append)
        if len(grid.edges) <= _FEWEST_BINS:
            raise InputError(
                f"{option('time', time)} has too few different times", "give a longer log, or a finer column"
            )
        items, commands, name = [], [], records.column.name
        for incident in find_incidents(grid, sample.values, notes.append):
            chosen = [(grid.fields[index], grid.fields[index].labels[code]) for index, code in incident.where]
            labels, is_new = {field.name: label for field, label in chosen}, incident.kind == "new"
            start, end = grid.edges[[incident.begin, incident.end]].tolist()
            items.append(Finding(labels, start, end, is_new, *records.figures(labels, start, end, is_new)))
            asked: dict[str, Any] = {
                "column": name,
                "time": time,
                "since": times.iso_text(max(start, selection.since or start), zone),
                "until": times.iso_text(min(end, selection.until or end), zone),
                "where": [*several(where), *(_condition(*own) for own in chosen)],
                "routes": bool(where) or any(field.has_routes for field, _ in chosen),
            }
            if incident.kind == "missing":  # The worst rows are those with no value, the latest first.
                asked |= {"column": time, "where": [*asked["where"], f"{name}="]}
            commands.append(_command(sources, asked | input_options | {"worst": 10}))

    title = " of ".join(filter(None, [name, title_of(sources)]))
    findings = Findings(items, records.column, title, zone, digits, records.untimed)
    if plot is not None:
        plots.write(plot, findings, sample, grid.step)
    notes = [note for note in notes if not note.startswith(NOT_NUMERIC)]  # Here those are the fields.
    return Description(findings, list(dict.fromkeys(notes)), [], commands)


def _condition(field: Field, label: str) -> str:
    """Text that could pass for a number, a time or more of the condition goes in quotes."""
    name = field.name if re.fullmatch(r"[^<>=!~'\"]+", field.name) else f'"{field.name}"'
    is_plain = not field.is_text or re.fullmatch(r"([A-Za-z/].*[^'\"]|[A-Za-z/]|[1-9]\d*)?", label)
    return f"{name}={label}" if is_plain else f'{name}="{label}"'


def _command(sources: Sequence[Any], options: dict[str, Any]) -> str:
    """A command for files, and a call for a data frame."""
    given = {
        name: value
        for name, value in options.items()
        if value not in (None, (), []) and value is not False and (value or name == "header_line")
    }
    if not all(map(is_path, sources)):
        return f"describe(table, {', '.join(f'{name}={value!r}' for name, value in given.items())})"
    with as_flags():
        flags = [
            option(name, own)
            for name, value in given.items()
            for own in ([True] if value is True else several(value))
        ]
    return " ".join(["exactile", shlex.join(map(os.fspath, sources)), *flags])


def _only_time_column(sources: Sequence[Any], options: ReadingOptions) -> str:
    """The one column whose first cells are times. A file that can't be read raises its own error."""
    scan, found = Scan(sources, Selection(whole_rows=True), options, lambda note: None), {}
    with contextlib.closing(scan.batches(1)) as batches:
        parts = (scanned[0].batch for scanned in batches)
        if (batch := next((part for part in parts if part is not None and part.size), None)) is None:
            raise InputError(f"{title_of(sources) or 'the table'} has no rows")
        for name, data in batch.columns.items():
            with contextlib.suppress(ValueError):
                moments = as_times(batch, name, data, scan.reading)
                if moments.values.count and moments.bad is None and not moments.refusal:
                    found[name] = (moments.values.only_present() % times.DAY).any()
    if not found:
        raise InputError(
            f"{option('time')} must name a column of times, and none was found among "
            f"{listed(batch.names, 10)}",
            batch.source.remedy or f"give the layout of unusual ones with {option('time_format')}",
        )
    # A date may stand beside them.
    names = [name for name, has_hours in found.items() if has_hours] or [*found]
    if len(names) > 1 or not scan.total_bytes:  # What is no file may not bear a second reading.
        raise InputError(f"name the column of times, as in {option('time', names[0])}")
    return names[0]
