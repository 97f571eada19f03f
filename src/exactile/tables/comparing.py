"""`exactile compare`: reading the runs of two sides, and judging each column, group and percentile."""

import contextlib
import os
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from exactile.notation.measures import COUNT, Measures, read_limit
from exactile.notation.options import option
from exactile.notation.percentiles import quantile_hints
from exactile.notation.text import counted
from exactile.percentiles.inference.judging import judge, shared_confidence
from exactile.percentiles.methods import Definition, Method, find_definition
from exactile.tables.aggregate.loading import Loaded, Progress, Watcher, counter, load
from exactile.tables.aggregate.pairing import FirstGroups, Pair, RunColumn, pair_by_last_key, pair_runs
from exactile.tables.aggregate.spill_file import SpillFile, read_budget
from exactile.tables.aggregate.statistics import Statistics, statistics
from exactile.tables.convert.column_types import NoDataError
from exactile.tables.read.sources import name_of
from exactile.tables.report.changes import Change, Changes, Rules, failures_of, largest_first, run_of
from exactile.tables.request.arguments import several
from exactile.tables.request.errors import InputError
from exactile.tables.request.measures import read_measures, require_counts
from exactile.tables.request.names import folded
from exactile.tables.request.reading_options import ReadingOptions
from exactile.tables.request.selection import Selection, read_selection
from exactile.tables.scan.scan import Scan

DEFAULT_PERCENTILES = "50,95"


def compare_files(
    before: Sequence[Any],
    after: Sequence[Any],
    *,
    split: str | None = None,
    baseline: str | None = None,
    column: Any = None,
    by: Any = None,
    where: Any = None,
    routes: bool = False,
    time: str | None = None,
    every: str | None = None,
    weights: str | None = None,
    p: Any = DEFAULT_PERCENTILES,
    method: Method = "linear",
    confidence: Any = 95,
    threshold: Any = "5%",
    fail_if: Collection[str] = (),
    min_count: int | None = None,
    top: int | None = None,
    digits: int | None = None,
    plot: str | os.PathLike[str] | None = None,
    memory: str | int | None = None,
    progress: Progress | None = None,
    **input_options: Any,
) -> Changes:
    """Each item of `before` and `after` is a run. With `split`, the runs of `before` hold both sides."""
    keys = [name for name in several(by) if split is None or folded(name) != folded(split)]
    selection = read_selection(column, [*keys, *several(split)], where, weights, time, every, routes)
    definition, measures, budget = (
        find_definition(method),
        read_measures(p, None, confidence),
        read_budget(memory),
    )
    least = read_limit(threshold, option("threshold", threshold))
    if least.number < 0:
        raise InputError(
            f"{option('threshold', threshold)} is negative", "it applies both ways, so drop the sign"
        )
    require_counts(min_count=min_count, top=top, digits=digits)
    if plot is not None:
        from exactile.tables.report.plots import canvas
        from exactile.tables.report.plots import changes as plots

        canvas.check_path(plot)

    notes = quantile_hints(measures.quantiles)
    with contextlib.closing(SpillFile(budget // 2)) as spill_file:
        reader = _RunReader(selection, ReadingOptions(**input_options), spill_file, budget, progress, notes)
        if split is None:
            runs = [reader.read(run) for run in (*before, *after)]
            pairs = pair_runs(runs[: len(before)], runs[len(before) :])
            counts = [len(before), len(after)]
            if runs[0].keys.columns and not any(all(pair.sides) for pair in pairs):
                notes.append(
                    "the sides have no group in common; to compare groups with each other, "
                    f"give {option('split', runs[0].keys.columns[-1].name)}"
                )
        else:
            first = FirstGroups()
            runs = [reader.read(before[0], first.watch), *map(reader.read, before[1:])]
            baseline = baseline or first.first_of_last_key(runs[0]) or ""
            pairs = pair_by_last_key(runs, baseline)
            # A file may hold only one of the sides.
            counts = [max(len(pair.sides[side]) for pair in pairs) for side in (0, 1)]
        assert measures.confidence
        rules = Rules(measures.confidence, least, (counts[0], counts[1]))
        pairs = _large_enough(pairs, min_count, notes)
        rows = largest_first(_judged(pairs, rules, measures, definition, budget))
        key_names = [key.name for key in runs[0].keys.columns]
        if top and top < len(rows):
            notes.append(f"showing {top:,} of {counted(len(rows), 'row')}")
        failures = failures_of(rows, key_names, fail_if)
        changes = Changes(
            rows[:top], key_names, rules, baseline, digits, list(dict.fromkeys(notes)), failures
        )
        if plot is not None:
            changes.notes += plots.write(plot, changes, definition, budget)
    return changes


@dataclass
class _RunReader:
    selection: Selection
    options: ReadingOptions
    spill_file: SpillFile
    budget: int
    progress: Progress | None
    notes: list[str]

    def read(self, source: Any, watch: Watcher | None = None) -> Loaded:
        scan = Scan([source], self.selection, self.options, self.notes.append)
        scan.reading.advance = counter(self.progress, "Reading", scan.total_bytes)
        loaded = load(scan, self.spill_file, self.budget, watch)
        if not any(store.counts.any() for _, store in loaded.columns):
            kept = f" where {' and '.join(own.text for own in self.selection.where)}" * bool(
                self.selection.where
            )
            raise NoDataError(f"there are no values in {name_of(source)}{kept}")
        return loaded


def _large_enough(pairs: list[Pair], min_count: int | None, notes: list[str]) -> list[Pair]:
    """A group that was large and has dwindled is news, so one large side is enough."""
    if not min_count:
        return pairs
    kept = [pair for pair in pairs if any(sum(own.size for own in side) >= min_count for side in pair.sides)]
    if dropped := len(pairs) - len(kept):
        notes.append(
            f"left out {counted(dropped, 'group')} with fewer than {counted(min_count, 'value')} a side"
        )
    return kept


def _judged(
    pairs: Sequence[Pair], rules: Rules, measures: Measures, definition: Definition, budget: int
) -> Iterator[Change]:
    level = shared_confidence(
        rules.confidence, sum(all(pair.sides) for pair in pairs) * len(measures.percentiles)
    )
    measures.confidence = level
    measured: dict[RunColumn, Statistics] = {
        own: statistics(
            own.column, own.store, own.loaded.rows, measures, definition, False, budget, lambda _: None
        )
        for own in dict.fromkeys(sample.source for pair in pairs for side in pair.sides for sample in side)
    }
    for pair in pairs:
        for percentile in measures.percentiles:
            wanted = (percentile, *percentile.confidence_limits())
            before, after = (
                [
                    run_of(
                        source,
                        measured[source][COUNT].item(group),
                        [measured[source][measure].item(group) for measure in wanted],
                        percentile.q,
                        level,
                    )
                    for source, group in side
                ]
                for side in pair.sides
            )
            yield Change(
                pair, percentile, judge(rules.question(pair.column, percentile.q, level), before, after)
            )
