"""`describe`: the default command, from Python."""

import contextlib
import datetime as dt
import os
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from exactile import _kernel
from exactile.percentiles.methods import find_definition
from exactile.tables import formats, times, verdicts
from exactile.tables.conditions import read_condition
from exactile.tables.measures import Measures, read_check
from exactile.tables.names import counted, folded, quoted
from exactile.tables.options import InputOptions, read_size, several
from exactile.tables.report import Description, Section
from exactile.tables.scan import Scan
from exactile.tables.shelf import Shelf, default_budget
from exactile.tables.slices import Query
from exactile.tables.statistics import statistics
from exactile.tables.store import Counts, Store, grown

DEFAULT_PERCENTILES = "50,95,99,99.9"

# Of the memory budget, half holds values, and the rest is for batches, runs and selection.
_LONGEST_RUN_BYTES = 32 << 20
_BYTES_A_READER = 32 << 20


def describe(
    source: Any,
    column: str | Sequence[str] | None = None,
    *,
    by: str | Sequence[str] | None = None,
    p: Any = DEFAULT_PERCENTILES,
    method: str | int = "linear",
    exact: bool = False,
    weights: str | None = None,
    where: str | Sequence[str] | None = None,
    routes: bool = False,
    time: str | None = None,
    every: str | dt.timedelta | None = None,
    under: Any = None,
    sort: str | None = None,
    ascending: bool = False,
    top: int | None = None,
    check: str | Sequence[str] | None = None,
    plot: str | os.PathLike[str] | None = None,
    memory: str | int | None = None,
    progress: Callable[[str, int, int | None], object] | None = None,
    **input_options: Any,
) -> Description:
    """Exact percentiles of the columns of a file, of several files pooled, or of a data frame.

    Each keyword is the command's option of that name, and one that may be repeated takes a list.
    `progress(stage, done, total)` is called as the work goes on.

    >>> table = {"route": ["/a", "/b", "/a"], "ms": [10, 7, 20]}
    >>> [(row["group"], row["percentiles"]) for row in describe(table, by="route", p=95).rows]
    [({'route': '/a'}, {'95': 19.5}), ({'route': '/b'}, {'95': 7.0})]
    """
    if unknown := input_options.keys() - InputOptions.__annotations__.keys():
        raise TypeError(f"describe() got an unexpected keyword argument {min(unknown)!r}")
    sources = list(source) if isinstance(source, list | tuple) else [source]
    options, definition, measures = InputOptions(**input_options), find_definition(method), Measures(p, under)
    zone = times.find_zone(options.timezone)
    query = _query(column, by, where, weights, time, every, routes)
    checks = [read_check(text, measures) for text in several(check)]
    if top is not None and top < 1:
        raise ValueError(f"--top {top} would show nothing; give 1 or more")
    order = measures.find(sort or "count", "--sort") if sort or top or ascending else None
    budget = default_budget() if memory is None else read_size(memory)
    if plot is not None:
        from exactile.tables.plots import figure

        figure.check_path(plot)

    notes = ["percentiles run from 0 to 100, so the median is 50, not 0.5"] * measures.look_like_quantiles
    scan = Scan(sources, query, options, notes.append)
    scan.reading.advance = _counter(progress, "Reading", formats.total_bytes(sources))
    with contextlib.closing(Shelf(budget // 2)) as shelf:
        stores, rows = _load(scan, shelf, budget)
        advance = _counter(progress, "Selecting", sum(int(store.counts.sum()) for store in stores.values()))
        results = [
            statistics(own, stores[name], rows, measures, definition, exact, budget, advance)
            for name, own in scan.columns.found.items()
        ]
        groups, keys = scan.grouper.decode(np.flatnonzero(rows) if query.keys else np.arange(1))
        sections = [Section(result, groups, np.arange(len(groups))) for result in results]
        failures = [line for own in checks for line in verdicts.failures(own, sections, keys)]
        if order:
            sections = [verdicts.ranked(section, order, ascending).take(slice(top)) for section in sections]
        if top and top < len(groups):
            notes.append(f"showing {top:,} of {counted(len(groups), 'group')}")
        if plot is not None:
            shown = zip(sections, stores.values(), strict=True)
            notes += figure.draw(
                plot, list(shown), keys, measures, definition, query.time is not None, budget
            )
    return Description(sections, keys, zone, exact, query.time is not None, notes, failures)


def _query(
    column: Any, by: Any, where: Any, weights: str | None, time: str | None, every: Any, routes: bool
) -> Query:
    if (time is None) != (every is None):
        raise ValueError("--time and --every go together, as in --time timestamp --every 1m")
    conditions = [read_condition(text, "--where") for text in several(where)]
    every = f"{every.total_seconds():f}s" if isinstance(every, dt.timedelta) else every
    weights, time = (None if name is None else str(name) for name in (weights, time))
    interval = None if every is None else times.read_interval(every)
    columns, keys = (list(dict.fromkeys(several(names))) for names in (column, by))
    if routes and not keys:
        raise ValueError("--routes turns the paths in a --by column into routes; name one, as in --by path")
    if time is not None and folded(time) in map(folded, keys):
        raise ValueError(f"{quoted(time)} is given to both --time and --by; --time groups by itself")
    return Query(columns, keys, conditions, weights, time, interval, routes)


def _counter(
    progress: Callable[[str, int, int | None], object] | None, stage: str, total: int | None
) -> Callable[[int], None]:
    done = 0

    def advance(amount: int) -> None:
        nonlocal done
        done += amount
        if progress:
            progress(stage, done, total)

    return advance


def _load(scan: Scan, shelf: Shelf, budget: int) -> tuple[dict[str, Store], Counts]:
    """A store for each column that was found, and each group's count of rows, less those of weight 0."""
    stores: dict[str, Store] = {}
    rows, pending = np.zeros(1, np.int64), 0

    def end_runs() -> None:
        for name, column in scan.columns.found.items():
            stores.setdefault(name, Store(shelf)).end_run(len(scan.grouper), column.dtype)

    workers = min(_kernel.threads(), max(budget // 2 // _BYTES_A_READER, 2))
    for part, columns in scan.slices(workers):
        if part.codes is None:
            rows[0] += part.size - (0 if part.weightless is None else part.weightless.sum())
        else:
            rows = grown(rows, len(scan.grouper))
            _kernel.count_codes(part.codes if part.weightless is None else part.codes[~part.weightless], rows)
        weighty = None if part.weights is None else part.weights > 0
        for name, values in columns.items():
            arrays = [values.array, part.codes, part.weights]
            masks = [mask for mask in (values.present, weighty) if mask is not None]
            if masks and not (present := np.logical_and.reduce(masks)).all():
                arrays = [None if array is None else array[present] for array in arrays]
            stores.setdefault(name, Store(shelf)).add(*arrays)  # type: ignore[arg-type]
            pending += sum(array.nbytes for array in arrays if array is not None)
        if pending >= min(budget // 8, _LONGEST_RUN_BYTES):
            end_runs()
            pending = 0
    end_runs()
    size = len(scan.grouper)
    return {name: stores[name] for name in scan.columns.found}, grown(rows, size)[:size]
