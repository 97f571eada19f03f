"""One pass over the sources, on all cores, and what the user should know once it is over."""

import contextlib
import itertools
import math
from collections.abc import Callable, Collection, Generator, Sequence
from dataclasses import field, replace
from typing import Any

import numpy as np

from exactile._records import record
from exactile.notation.options import option
from exactile.notation.text import counted, quoted
from exactile.tables.convert.column_types import ColumnTypes, NoDataError
from exactile.tables.read.batches import ColumnValues, Reading, Source, Tasks
from exactile.tables.read.folders import expanded
from exactile.tables.read.sources import name_of, read_source, total_bytes
from exactile.tables.request.conditions import Condition
from exactile.tables.request.errors import InputError
from exactile.tables.request.names import find_name
from exactile.tables.request.reading_options import ReadingOptions
from exactile.tables.request.selection import Selection
from exactile.tables.scan.bad_lines import SkippedLines
from exactile.tables.scan.batch_scanner import Annotator, BatchScanner, ScannedBatch
from exactile.tables.scan.keys import Grouper, KeyColumn
from exactile.tables.scan.prefetch import prefetching_map

_SMALL_FILE_BYTES = 1 << 16


@record
class _Seen:
    """What one file turned out to hold."""

    source: Source
    names: dict[str, None] = field(default_factory=dict)
    records: int = 0


class Scan:
    """`selection`, `columns` and `grouper` are complete once `batches` has ended."""

    def __init__(
        self,
        sources: Sequence[Any],
        selection: Selection,
        options: ReadingOptions,
        notify: Callable[[str], object],
        is_live: bool = False,
    ):
        self._notify, self._is_live = notify, is_live
        self.sources = sources if is_live else expanded(sources, notify)
        self.total_bytes = None if is_live else total_bytes(self.sources)
        self.reading = Reading(
            options, replace(selection, routes=selection.routes or bool(options.routes)), notify
        )
        self._prepare()
        self._seen: dict[str, _Seen] = {}
        self._notes: dict[str, None] = {}
        self._effective: set[Condition] = set()
        self._rows, self._skipped, self._other_messages = 0, SkippedLines(), (0, "")

    def _prepare(self) -> None:
        selection = self.selection = self.reading.selection
        self.columns = ColumnTypes(
            selection.columns, selection.not_values, self.reading.ignored, self._notify
        )
        keys = [KeyColumn(name, self.reading.options) for name in selection.by]
        if selection.time is not None and selection.every:
            keys.insert(0, KeyColumn(selection.time, self.reading.options, every=selection.every))
        self.grouper = Grouper(keys)

    def batches(
        self, workers: int, annotate: Annotator | None = None
    ) -> Generator[tuple[ScannedBatch, dict[str, ColumnValues]], None, None]:
        """Each batch in the files' order, with its values by the column that they belong to."""
        tasks = (task for own in self.sources for task in read_source(own, self.reading))
        with contextlib.ExitStack() as stack:
            stack.callback(tasks.close)
            # Opening the first file may complete the selection, as a benchmark report does.
            first = list(itertools.islice(tasks, 1))
            self.reading.has_begun = True
            if self.reading.selection is not self.selection:
                self._prepare()
            scanner = BatchScanner(self.reading, self.grouper, annotate)
            batches = self._scanned(scanner, itertools.chain(first, tasks), workers)
            stack.callback(batches.close)
            for scanned in batches:
                values = self.columns.admit(scanned.source, scanned.names, scanned.columns)
                if not self._seen:
                    scanner.first_values = {
                        name: own.take(np.arange(0)) for name, own in values.items() if own.count
                    }
                self._record(scanned)
                yield scanned, values
        self._finish()

    def _scanned(
        self, scanner: BatchScanner, tasks: Tasks, workers: int
    ) -> Generator[ScannedBatch, None, None]:
        # Reading ahead would wait for lines that are not written yet, and threads only slow small files down.
        if self._is_live or (self.total_bytes or math.inf) < len(self.sources) * _SMALL_FILE_BYTES:
            yield from (scanner.scan(task()) for task in tasks)
            return
        if not any(condition.is_search for condition in self.selection.where):
            yield from prefetching_map(lambda task: scanner.scan(task()), tasks, workers)
            return
        # Ctrl-C interrupts a regular expression only on the main thread.
        with contextlib.closing(prefetching_map(lambda task: task(), tasks, workers)) as batches:
            yield from map(scanner.scan, batches)

    def _record(self, scanned: ScannedBatch) -> None:
        seen = self._seen.setdefault(scanned.source.name, _Seen(scanned.source))
        seen.names.update(dict.fromkeys(scanned.names))
        seen.records += scanned.skipped[0].of
        (count, first), (more, own_first) = self._other_messages, scanned.other_messages
        self._other_messages = count + more, first or own_first
        self._notes.update(dict.fromkeys(scanned.notes))
        self._effective |= scanned.effective
        self._rows += scanned.size
        self._skipped.add(scanned.source.name, scanned.skipped)

    def _finish(self) -> None:
        for note in (*self._skipped.notes(), *self._notes_on_other_messages()):
            self._notify(note)
        if not any(seen.names for seen in self._seen.values()):
            sources = ", ".join(map(name_of, self.sources[:10])) or "an empty list"
            raise NoDataError(f"there is no data in {sources}")
        self.reading.from_path = ()
        for seen in self._seen.values():
            if seen.records or not self._rows:
                self.reading.require(seen.names, seen.source)
        first = next(iter(self._seen.values())).names
        for key in self.grouper.columns:
            key.name = find_name(key.name, first) or key.name
            key.refuse_doubts()
        self.columns.finish(first)
        for note in (*_at_most_some(self._notes), *self.grouper.notes(), *self._notes_on_conditions()):
            self._notify(note)

    def _notes_on_other_messages(self) -> list[str]:
        count, first = self._other_messages
        if count and not any(seen.records for seen in self._seen.values()):
            raise InputError(f"no line is a record in the format that was given; the first is {first}")
        return (
            [f"passed over {counted(count, 'line')} of other messages; the first is {first}"] if count else []
        )

    def _notes_on_conditions(self) -> list[str]:
        """A condition that keeps nothing, or text that is nowhere to be left out, may be a slip."""
        where = self.selection.where
        if where and not self._rows:
            return [f"no row satisfies {' and '.join(option('where', own.text) for own in where)}"]
        return [
            f"{option('where', own.text)} left nothing out, as no row that it saw has {quoted(own.value)}"
            for own in where
            if own.is_negated and own.number is None and own.value and own not in self._effective
        ]


def _at_most_some(notes: Collection[str], most: int = 20) -> list[str]:
    """The first notes and a count of the rest, since each of a folder's thousand files may have one."""
    rest = [f"and {counted(len(notes) - most, 'more note')}"] if len(notes) > most else []
    return [*itertools.islice(notes, most), *rest]
