"""`compare_files`: `exactile compare`, from Python."""

import contextlib
import dataclasses
import math
import os
from collections.abc import Sequence
from typing import Any

from exactile.notation.confidence import read_confidence
from exactile.notation.measures import read_limit
from exactile.notation.options import option
from exactile.notation.percentiles import quantile_hints
from exactile.notation.text import counted, unknown_name
from exactile.percentiles.methods import Method, find_definition
from exactile.tables.aggregate.loading import (
    Loaded,
    Loader,
    Progress,
    Watcher,
    counter,
    drop_needless_qualifiers,
)
from exactile.tables.aggregate.pairing import FirstGroups, Pair, pair_by_last_key, pair_runs
from exactile.tables.aggregate.spill_file import SpillFile, read_budget
from exactile.tables.convert.column_types import NoDataError
from exactile.tables.read.folders import expanded
from exactile.tables.read.sources import name_of
from exactile.tables.report.changes import Change, Changes, Rules
from exactile.tables.report.description import Description
from exactile.tables.report.gate import FAIL_IF, Gate
from exactile.tables.report.judging import Judge
from exactile.tables.request.arguments import several
from exactile.tables.request.errors import InputError
from exactile.tables.request.measures import read_measures, require_counts
from exactile.tables.request.names import find_name, folded
from exactile.tables.request.reading_options import ReadingOptions
from exactile.tables.request.selection import FORK, Selection, read_selection, within
from exactile.tables.scan.scan import Scan

DEFAULT_PERCENTILES = "50,95,99"


def compare_files(
    before: Any,
    after: Any = None,
    column: Any = None,
    *,
    split: str | None = None,
    baseline: str | None = None,
    by: Any = None,
    where: Any = None,
    routes: bool = False,
    time: str | None = None,
    every: Any = None,
    since: Any = None,
    until: Any = None,
    weights: str | None = None,
    p: Any = None,
    method: Method = "linear",
    confidence: Any = 95,
    threshold: Any = "5%",
    fail_if: str | Sequence[str] | None = None,
    ignore_count: bool = False,
    min_count: int | None = None,
    top: int | None = None,
    digits: int | None = None,
    plot: str | os.PathLike[str] | None = None,
    memory: str | int | None = None,
    progress: Progress | None = None,
    **input_options: Any,
) -> Description:
    """How the percentiles of files or data frames changed, and whether that fails a gate.

    Each side is a path, a folder, a glob, a data frame or a list of these, and each file or frame is a run.
    With `split`, `before` holds both sides. Each keyword is the command's option of that name.

    >>> old = [{"ms": [10, 12, 14]}, {"ms": [11, 13, 15]}, {"ms": [10, 12, 15]}]
    >>> new = [{"ms": [2 * ms for ms in run["ms"]]} for run in old]
    >>> compare_files(old, new, p=50, fail_if="worse").failures
    ['check failed: ms: p50 is higher (+100.0%)']
    """
    if unknown := input_options.keys() - ReadingOptions.__annotations__.keys():
        raise TypeError(f"compare_files() got an unexpected keyword argument {min(unknown)!r}")
    keys = [name for name in several(by) if split is None or folded(name) != folded(split)]
    selection = read_selection(column, [*keys, *several(split)], where, weights, time, every, routes)
    selection = within(selection, since, until, input_options.get("timezone"))
    selection = dataclasses.replace(selection, purpose="compare", gates_every_column=bool(fail_if))
    measures = read_measures(DEFAULT_PERCENTILES if p is None else p, None, None)
    options, definition = ReadingOptions(**input_options), find_definition(method)
    level, budget = read_confidence(confidence), read_budget(memory)
    notes = quantile_hints(measures.quantiles)
    fail_if = _read_gate(fail_if, after, split, baseline, notes)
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

    with contextlib.closing(SpillFile(budget // 2)) as spill_file:
        reader = _RunReader(selection, options, spill_file, budget, progress, notes)
        if split is None:
            pairs, counts = reader.two_sides(before, after)
        else:
            pairs, counts, baseline = reader.split(before, baseline)
        judge = Judge(Rules(level, least, counts), measures, p is None, definition, budget)
        # The versions in one log have had whatever traffic they were given, so their counts say nothing.
        with_counts = split is None and not ignore_count and (p is None or bool(fail_if))
        changes = judge.changes(_large_enough(pairs, min_count, notes), with_counts)
        rows = sorted(changes, key=_size, reverse=True)
        reason, failures = None, []
        if fail_if:
            gate = Gate(fail_if, rows, judge)
            rows = sorted(gate.rows, key=lambda row: not row.objection)
            reason, failures = gate.reason, gate.failures(reader.key_names)
        if top and top < len(rows):
            notes.append(f"showing {top:,} of {counted(len(rows), 'row')}")
        table = Changes(rows[:top], reader.key_names, judge.rules, baseline, digits, reason)
        if plot is not None:
            notes += plots.write(plot, table, definition, budget)
    return Description(table, list(dict.fromkeys(notes)), failures)


def _read_gate(fail_if: Any, after: Any, split: str | None, baseline: Any, hints: Sequence[str]) -> list[str]:
    """The verdicts that fail. What would leave a gate judging something else than was meant is refused."""
    verdicts = list(dict.fromkeys(name.lower() for name in several(fail_if)))
    if unknown := [name for name in verdicts if name not in FAIL_IF]:
        raise InputError(f"{option('fail_if')}: {unknown_name(unknown[0], FAIL_IF, 'verdict')}")
    if (after is None) == (split is None):
        raise InputError(f"give two sides, or one and {option('split')}")
    if baseline is not None and split is None:
        raise InputError(
            f"{option('baseline')} names a value of the {option('split')} column, so give that too"
        )
    if verdicts and split is not None and baseline is None:
        raise InputError(
            "a gate can't leave it to the order of the rows which side is the old one",
            f"name it with {option('baseline')}",
        )
    if verdicts and hints:
        raise InputError(hints[0])
    return verdicts


@dataclasses.dataclass
class _RunReader:
    """Each of `two_sides` and `split` gives the pairs, and how many files each side has."""

    selection: Selection
    options: ReadingOptions
    spill_file: SpillFile
    budget: int
    progress: Progress | None
    notes: list[str]
    key_names: Sequence[str] = ()

    def two_sides(self, before: Any, after: Any) -> tuple[list[Pair], tuple[int, int]]:
        old, new = ([self._read(run) for run in self._runs_of(side)] for side in (before, after))
        self._settle_keys(old, new)
        pairs = pair_runs(old, new)
        if self.key_names and not any(all(pair.tried) for pair in pairs):
            self.notes.append(
                "the sides have no group in common; to compare groups with each other, "
                f"give {option('split', self.key_names[-1])}"
            )
        return pairs, (len(old), len(new))

    def split(self, both: Any, baseline: Any) -> tuple[list[Pair], tuple[int, int], str]:
        first, (head, *rest) = FirstGroups(), self._runs_of(both)
        runs = [self._read(head, first.watch), *map(self._read, rest)]
        self._settle_keys(runs)
        baseline = first.first_of_last_key(runs[0]) or "" if baseline is None else str(baseline)
        pairs = pair_by_last_key(runs, baseline)
        # A file may hold only one of the sides.
        before, after = (
            max(len({own.source for own in pair.tried[side]}) for pair in pairs) for side in (0, 1)
        )
        return pairs, (before, after), baseline

    def _runs_of(self, side: Any) -> list[Any]:
        if not (runs := expanded(side if isinstance(side, list | tuple) else [side], self.notes.append)):
            raise NoDataError("a side has no runs")
        return runs

    def _read(self, run: Any, watch: Watcher | None = None) -> Loaded:
        scan = Scan([run], self.selection, self.options, self.notes.append)
        scan.reading.advance = counter(self.progress, "Reading", scan.total_bytes)
        loaded = Loader(scan, self.spill_file, self.budget).run(watch)
        if not loaded.rows.any():
            source, kept = name_of(run), " and ".join(own.text for own in self.selection.where)
            raise NoDataError(f"there are no values in {source}" + (f" where {kept}" if kept else ""))
        if not find_name(FORK, self.selection.by):
            # Without this key, the forks of a benchmark are several runs of one group.
            loaded.keys = loaded.keys.only([key.name for key in loaded.keys.columns if key.name != FORK])
        return loaded

    def _settle_keys(self, *sides: Sequence[Loaded]) -> None:
        drop_needless_qualifiers(*sides)
        self.key_names = [key.name for key in sides[0][0].keys.columns]


def _large_enough(pairs: list[Pair], min_count: int | None, notes: list[str]) -> list[Pair]:
    """A group that was large and has dwindled is news, so one large side is enough."""
    if not min_count:
        return pairs
    kept = [pair for pair in pairs if any(sum(own.rows for own in side) >= min_count for side in pair.tried)]
    if dropped := len(pairs) - len(kept):
        notes.append(
            f"left out {counted(dropped, 'group')} with fewer than {counted(min_count, 'value')} a side"
        )
    return kept


def _size(change: Change) -> float:
    if not change.has_data:
        return -1
    if math.isnan(share := change.comparison.change.value):
        # Any move from a baseline of 0 is larger than a percentage can say.
        return math.inf if change.comparison.difference.value else 0
    return float(abs(share))
