"""One pass over the sources, on all cores, and what the user should know once it is over."""

import collections
import contextlib
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from exactile.tables import formats
from exactile.tables.ahead import map_ahead
from exactile.tables.batches import Reading, Values
from exactile.tables.columns import Columns, NoDataError
from exactile.tables.conditions import Condition
from exactile.tables.keys import Grouper, KeyColumn
from exactile.tables.names import counted, find_name, quoted, without_remedy
from exactile.tables.options import InputOptions
from exactile.tables.slices import Query, Slice, Slicer


class Scan:
    """`columns` and `grouper` are complete once `slices` has ended."""

    def __init__(
        self, sources: Sequence[Any], query: Query, options: InputOptions, notify: Callable[[str], object]
    ):
        self._sources, self._query, self._notify = sources, query, notify
        named = [*query.columns, *query.not_values, *(condition.name for condition in query.where)]
        self.reading = Reading(options, named, not query.columns, notify)
        self.columns = Columns(query.columns, query.not_values, self.reading.ignored, notify)
        keys = [KeyColumn(name, options, query.routes) for name in query.by]
        if query.time is not None:
            keys.insert(0, KeyColumn(query.time, options, every=query.every))
        self.grouper = Grouper(keys)
        self._names: dict[str, dict[str, None]] = collections.defaultdict(dict)  # by source
        self._notes: dict[str, None] = {}
        self._effective: set[Condition] = set()
        self._rows, self._bad_count, self._bad_cause = 0, 0, ""

    def slices(self, workers: int) -> Iterator[tuple[Slice, dict[str, Values]]]:
        """Each slice in the files' order, with its values by the column that they belong to."""
        slicer = Slicer(self._query, self.reading.options, self.grouper, self.reading.ignored)
        tasks = (task for source in self._sources for task in formats.read(source, self.reading))
        slices = map_ahead(lambda task: slicer.slice(task()), tasks, workers)
        with contextlib.closing(tasks), contextlib.closing(slices):
            for part in slices:
                values = self.columns.admit(part.source, part.names, part.columns)
                if not self._names:
                    slicer.numeric_columns = {name for name in values if self.columns.found[name].has_values}
                self._names[part.source.name].update(dict.fromkeys(part.names))
                self._notes.update(dict.fromkeys(part.notes))
                self._effective |= part.effective
                self._rows += part.size
                self._bad_count += part.bad_count
                self._bad_cause = self._bad_cause or part.bad_cause
                yield part, values
        self._finish()

    def _finish(self) -> None:
        if self._bad_count:
            skipped = counted(self._bad_count, "bad line")
            self._notify(f"skipped {skipped}; the first is {without_remedy(self._bad_cause)}")
        if not any(self._names.values()):
            sources = ", ".join(map(formats.name_of, self._sources)) or "an empty list"
            raise NoDataError(f"there is no data in {sources}")
        for source, own in self._names.items():
            self.reading.require(own, source)
        first = next(iter(self._names.values()))
        for key in self.grouper.columns:
            key.name = find_name(key.name, first) or key.name
        self.columns.finish(first)
        for note in (*self._notes, *self.grouper.notes(), *self._notes_on_conditions()):
            self._notify(note)

    def _notes_on_conditions(self) -> list[str]:
        """A condition that keeps nothing, or text that is nowhere to be left out, may be a slip."""
        where = self._query.where
        if where and not self._rows:
            return [f"no row satisfies --where {' and '.join(quoted(own.text) for own in where)}"]
        return [
            f"--where {quoted(own.text)} left nothing out, as no row that it saw has {quoted(own.value)}"
            for own in where
            if own.comparison == "!=" and own.number is None and own.value and own not in self._effective
        ]
