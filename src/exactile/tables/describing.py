"""`describe`: the default command, from Python."""

import contextlib
import dataclasses
import datetime as dt
import functools
import os
from collections.abc import Callable, Sequence
from fractions import Fraction
from time import monotonic
from typing import Any

import numpy as np

from exactile.notation.options import option
from exactile.notation.percentiles import SUMMARY_PERCENTILES, quantile_hints
from exactile.percentiles.methods import Method, find_definition
from exactile.tables.aggregate.grouped_values import MissedError
from exactile.tables.aggregate.loading import Loaded, Loader, Progress, counter, drop_needless_qualifiers
from exactile.tables.aggregate.spill_file import SpillFile, read_budget
from exactile.tables.aggregate.statistics import of_every_column, statistics
from exactile.tables.aggregate.worst_rows import WorstRows
from exactile.tables.read.folders import is_path
from exactile.tables.read.sources import name_of, total_bytes
from exactile.tables.report.checks import Checker, on_gaps
from exactile.tables.report.description import Description
from exactile.tables.report.gaps import with_empty_intervals
from exactile.tables.report.histograms import histograms_of
from exactile.tables.report.ranking import RowChoice, read_order
from exactile.tables.report.results import ColumnResults
from exactile.tables.report.summary import Summary
from exactile.tables.report.whole_rows import WholeRows
from exactile.tables.request import times
from exactile.tables.request.arguments import several
from exactile.tables.request.errors import InputError
from exactile.tables.request.measures import read_check, read_measures, require_counts
from exactile.tables.request.reading_options import ReadingOptions
from exactile.tables.request.selection import read_selection, within
from exactile.tables.scan.scan import Scan


def describe(
    source: Any,
    column: str | Sequence[str] | None = None,
    *,
    by: str | Sequence[str] | None = None,
    p: Any = SUMMARY_PERCENTILES,
    method: Method = "linear",
    exact: bool = False,
    confidence: float | str | None = None,
    weights: str | None = None,
    where: str | Sequence[str] | None = None,
    routes: bool = False,
    time: str | None = None,
    every: str | dt.timedelta | None = None,
    since: str | dt.date | dt.timedelta | None = None,
    until: str | dt.date | dt.timedelta | None = None,
    keep_empty: bool = False,
    under: Any = None,
    min_count: int | None = None,
    sort: str | None = None,
    ascending: bool = False,
    top: int | None = None,
    top_series: int | None = None,
    worst: int | None = None,
    digits: int | None = None,
    histograms: bool = False,
    check: str | Sequence[str] | None = None,
    allow_gaps: bool = False,
    plot: str | os.PathLike[str] | None = None,
    memory: str | int | None = None,
    progress: Progress | None = None,
    follow: Callable[[Description], object] | None = None,
    **input_options: Any,
) -> Description:
    """Exact percentiles of the columns of a file, of several files pooled, or of a data frame.

    Each keyword is the command's option of that name, and one that may be repeated takes a list.
    `histograms` adds a small one for each group to the printed table, as a terminal has.
    `progress(stage, done, total)` is called as the work goes on. With `follow`, one log is read as it grows,
    until Ctrl-C, and that function is given the results so far each second.

    >>> table = {"route": ["/a", "/b", "/a"], "ms": [10, 7, 20]}
    >>> [(row["group"], row["percentiles"]) for row in describe(table, by="route", p=95).rows]
    [({'route': '/a'}, {'95': 19.5}), ({'route': '/b'}, {'95': 7.0})]
    """
    if unknown := input_options.keys() - ReadingOptions.__annotations__.keys():
        raise TypeError(f"describe() got an unexpected keyword argument {min(unknown)!r}")
    sources = list(source) if isinstance(source, list | tuple) else [source]
    options, definition = ReadingOptions(**input_options), find_definition(method)
    budget, zone = read_budget(memory), times.find_zone(options.timezone)
    selection = read_selection(column, by, where, weights, time, every, routes)
    selection = within(selection, since, until, options.timezone)
    measures = read_measures(p, under, confidence)
    checks = [read_check(text, measures) for text in several(check)]
    require_counts(top=top, top_series=top_series, min_count=min_count, worst=worst, digits=digits)
    order = read_order(measures, sort, ascending, needed=bool(top or top_series))
    choice = RowChoice(order, top, top_series, min_count, keep_empty)
    _refuse_clashes(choice, selection.every, sort, worst)
    if plot is not None:
        from exactile.tables.report.plots import canvas, figure

        canvas.check_path(plot)

    notes = quantile_hints(measures.quantiles)
    worst_rows = WorstRows(worst, ascending) if worst else None
    selection = dataclasses.replace(
        selection,
        whole_rows=bool(worst),
        purpose="check" if checks else "describe",
        gates_every_column=any(own.column is None for own in checks),
    )
    sources = [_followed(sources, notes.append)] if follow else sources

    def report(loaded: Loaded, notes: list[str], plot: str | os.PathLike[str] | None) -> Description:
        drop_needless_qualifiers([loaded])
        loaded = with_empty_intervals(loaded) if keep_empty else loaded
        keys, stores = loaded.keys, [store for _, store in loaded.columns]
        advance = counter(progress, "Selecting", sum(int(store.counts.sum()) for store in stores))
        measure = functools.partial(
            statistics, measures=measures, definition=definition, exact=exact, budget=budget, advance=advance
        )
        places, kept = np.arange(keys.size), []
        for (own, _), (measured, first) in zip(loaded.columns, of_every_column(loaded, measure), strict=True):
            results = ColumnResults(own, measured, loaded.groups + first, places, exact, first)
            kept.append(choice.large_enough(results, notes.append, bool(checks)))
        checker = Checker(
            loaded, functools.partial(measure, advance=lambda _: None), zone, allow_gaps, bool(options.units)
        )
        failures = [line for own in checks for line in checker.failures(own, kept)]
        if checks and not allow_gaps:
            # "The last hour" ends now, and not where the log stopped.
            now = None if times.seconds_ago(since) is None else times.read_moment("now", "until", zone)
            outages, remarks = on_gaps(loaded, selection.since, selection.until or now)
            failures, notes = failures + outages, notes + remarks
        shown = [choice.shown(results, keys, notes.append) for results in kept]
        if plot is not None:
            columns = list(map(figure.PlottedColumn, kept, shown, stores))
            notes += figure.Plot(keys, measures, definition, checks, order, budget).write(
                plot, columns, title_of(sources), several(where)
            )
        table: Summary | WholeRows
        if worst_rows:
            ranked = max(kept, key=lambda results: results.column.has_values).column
            table = WholeRows(worst_rows.rows(), ranked, ascending, zone, digits, loaded.empty_columns)
            if keys.size > 1:
                notes.append(
                    f"{option('worst')} takes its rows from all groups; {option('where')} chooses one"
                )
        else:
            in_use = [own.measure for own in (*checks, order) if own]
            bars = histograms_of(shown, stores) if histograms else []
            table = Summary(shown, keys, measures, zone, digits, in_use, bars)
        return Description(table, list(dict.fromkeys(notes)), failures)

    def read_and_report(only: Sequence[Fraction]) -> Description:
        scan = Scan(sources, selection, options, notes.append, is_live=bool(follow))
        scan.reading.advance = counter(progress, "Reading", scan.total_bytes)
        with contextlib.closing(SpillFile(budget // 2)) as spill_file:
            loader = Loader(scan, spill_file, budget, only)
            if follow:
                sources[0].between_blocks = _each_second(
                    loader, lambda loaded: follow(report(loaded, [], None))
                )
            return report(loader.run(worst_rows.watch if worst_rows else None), notes, plot)

    needs_every_value = selection.keys or weights is not None or measures.shares or checks or worst or plot
    if not (needs_every_value or options.skip_bad_lines):
        with contextlib.suppress(MissedError):
            return read_and_report(measures.quantiles)
    return read_and_report(())


def _followed(sources: Sequence[Any], notify: Callable[[str], object]) -> Any:
    from exactile.tables.read.following import FollowedLog

    if len(sources) != 1 or not is_path(sources[0]) or os.path.isdir(sources[0]):
        raise InputError(f"{option('follow', True)} reads one log, or standard input")
    if sources[0] != "-":
        total_bytes(sources)  # It refuses a missing file.
    return FollowedLog(sources[0], notify)


def _each_second(loader: Loader, show: Callable[[Loaded], object]) -> Callable[[], None]:
    """A function that shows new results when they are due: less often, if they take long to work out."""
    due, shown_rows = 0.0, 0

    def show_if_due() -> None:
        nonlocal due, shown_rows
        if (start := monotonic()) < due or loader.row_count == shown_rows:
            return
        if (loaded := loader.so_far()).columns:
            show(loaded)
        due, shown_rows = start + max(1, 3 * (monotonic() - start)), loader.row_count

    return show_if_due


def _refuse_clashes(choice: RowChoice, every: int | None, sort: str | None, worst: int | None) -> None:
    if choice.keep_empty and every is None:
        raise InputError(
            f"{option('keep_empty', True)} gives empty intervals a row",
            f"add {option('time')} and {option('every')}",
        )
    of_groups = {
        "sort": sort,
        "top": choice.top,
        "top_series": choice.top_series,
        "min_count": choice.min_count,
    }
    if worst and (name := next((name for name, given in of_groups.items() if given), None)):
        raise InputError(
            f"{option(name)} chooses among groups, and {option('worst')} shows single rows",
            "give only one of them",
        )


def title_of(sources: Sequence[Any]) -> str:
    names = [os.path.basename(name_of(source)) for source in sources if is_path(source) and source != "-"]
    return f"{names[0]} and {len(names) - 1} more" if len(names) > 1 else "".join(names)
