"""Reading sources into the rows that count: filtered, grouped and turned into numbers, on all cores."""

import collections
import contextlib
import itertools
from collections.abc import Callable, Generator, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from exactile.tables import formats, times
from exactile.tables.batches import Batch, Data, Mask, Reading, Source, Values
from exactile.tables.columns import Columns, NoDataError
from exactile.tables.conditions import Condition, matching
from exactile.tables.keys import Codes, Grouper, KeyColumn
from exactile.tables.names import counted, find_name, quoted
from exactile.tables.options import InputOptions
from exactile.tables.values import Converted, as_numbers, as_numbers_or_times, as_times

T = TypeVar("T")


@dataclass(frozen=True)
class Query:
    """Which rows and columns are wanted. With no `columns`, every numeric one is."""

    columns: Sequence[str] = ()
    by: Sequence[str] = ()
    where: Sequence[Condition] = ()
    weights: str | None = None
    time: str | None = None
    every: int | None = None
    routes: bool = False

    @property
    def keys(self) -> list[str]:
        return [*([self.time] if self.time is not None else []), *self.by]

    @property
    def not_values(self) -> list[str]:
        return [*self.keys, *([self.weights] if self.weights is not None else [])]


@dataclass
class Slice:
    """The rows of one batch that count."""

    source: Source
    names: Sequence[str]
    size: int = 0
    columns: dict[str, Converted] = field(default_factory=dict)
    codes: Codes | None = None
    weights: NDArray[Any] | None = None  # 0 where a row has none
    weightless: Mask | None = None  # rows whose weight is 0, not missing
    bad_count: int = 0
    bad_cause: str = ""


class Scan:
    """One pass over the sources. `columns` and `grouper` are complete once `slices` has ended."""

    def __init__(
        self, sources: Sequence[Any], query: Query, options: InputOptions, notify: Callable[[str], object]
    ):
        self._sources, self._query, self._options, self._notify = sources, query, options, notify
        named = [*query.columns, *query.not_values, *(condition.name for condition in query.where)]
        self.reading = Reading(options, named, not query.columns, notify)
        self.columns = Columns(query.columns, query.not_values, self.reading.ignored, notify)
        keys = [KeyColumn(name, options, query.routes) for name in query.by]
        if query.time is not None:
            keys.insert(0, KeyColumn(query.time, options, every=query.every))
        self.grouper = Grouper(keys)
        self._numeric: frozenset[str] = frozenset()
        self._early_epoch = False

    def slices(self, workers: int) -> Iterator[tuple[Slice, dict[str, Values]]]:
        """Each slice in the files' order, with its values by the column that they belong to."""
        tasks = (task for source in self._sources for task in formats.read(source, self.reading))
        names: dict[str, dict[str, None]] = collections.defaultdict(dict)
        rows, bad_count, bad_cause = 0, 0, ""
        with contextlib.closing(tasks), contextlib.closing(_in_order(self._slice, tasks, workers)) as slices:
            for part in slices:
                values = self.columns.admit(part.source, part.names, part.columns)
                if not names:
                    self._numeric = frozenset(name for name in values if self.columns.found[name].has_values)
                names[part.source.name].update(dict.fromkeys(part.names))
                rows, bad_count, bad_cause = (
                    rows + part.size,
                    bad_count + part.bad_count,
                    bad_cause or part.bad_cause,
                )
                yield part, values

        if bad_count:
            self._notify(
                f"skipped {counted(bad_count, 'bad line')}; the first is {bad_cause.rpartition('; ')[0]}"
            )
        if not any(names.values()):
            raise NoDataError(
                f"there is no data in {', '.join(map(formats.name_of, self._sources)) or 'an empty list'}"
            )
        for source, own in names.items():
            self.reading.require(own, source)
        first = next(iter(names.values()))
        for key in self.grouper.columns:
            key.name = find_name(key.name, first) or key.name
        self.columns.finish(first)
        for note in self.grouper.notes():
            self._notify(note)
        if self._early_epoch:
            self._notify(
                f"column {quoted(self._query.time or '')} is read as seconds since 1970; see --time-format"
            )
        if not rows and self._query.where:
            self._notify(
                f"no row satisfies --where {' and '.join(quoted(c.text) for c in self._query.where)}"
            )

    def _slice(self, task: Callable[[], Batch]) -> Slice:
        batch, query, options = task(), self._query, self._options
        part = Slice(batch.source, batch.names, bad_count=batch.bad_count, bad_cause=batch.bad_cause)
        if batch.bad_count and not options.skip_bad_lines:
            raise ValueError(batch.bad_cause)
        # Equalities go first, so that they can shield the others from rows of another kind.
        for condition in sorted(query.where, key=lambda condition: condition.comparison not in ("=", "!=")):
            mask, converted = matching(batch, condition, options)
            bad = self._bad_rows(part, [converted] if converted else [])
            batch.keep(mask if bad is None else mask & ~bad)

        def read(
            name: str | None, convert: Callable[[Batch, str, Data, InputOptions], Converted]
        ) -> list[Converted]:
            return (
                []
                if name is None
                else [convert(batch, find_name(name, batch.names) or name, batch.column(name), options)]
            )

        moments, weights = read(query.time, as_times), read(query.weights, as_numbers)
        if query.columns:
            part.columns = {name: read(name, as_numbers_or_times)[0] for name in query.columns}
            needed = list(part.columns.values())
        else:
            others = {find_name(name, batch.names) for name in query.not_values}
            for name, data in batch.columns.items():
                if (
                    name not in others
                    and name not in self.reading.ignored
                    and name not in batch.source.text_columns
                ):
                    part.columns[name] = as_numbers(batch, name, data, options)
            needed = [c for name, c in part.columns.items() if name in self._numeric or not c.mostly_text]
        if (bad := self._bad_rows(part, [*moments, *weights, *needed])) is not None:
            rows = np.flatnonzero(~bad)
            batch.keep(~bad)
            for converted in [*moments, *weights, *needed]:
                converted.values, converted.bad = converted.values.take(rows), None

        part.size = batch.size
        if weights:
            part.weights, part.weightless = _read_weights(batch, query.weights or "", weights[0].values)
        if moments and batch.size and not options.time_format:
            self._early_epoch |= bool((abs(moments[0].values.only_present()[:1]) < 366 * times.DAY).any())
        if query.keys:
            part.codes = self.grouper.encode([*(m.values for m in moments), *map(batch.column, query.by)])
        return part

    def _bad_rows(self, part: Slice, columns: Sequence[Converted]) -> Mask | None:
        """The rows with a cell that can't be read, counted if they may be skipped and refused if not."""
        faulty = [(int(c.bad.argmax()), c.cause, c.bad) for c in columns if c.bad is not None]
        cause = min(fault[:2] for fault in faulty)[1] if faulty else ""
        if faulty and not self._options.skip_bad_lines:
            raise ValueError(cause)
        for column in columns:
            if column.refusal:
                raise ValueError(column.refusal)
        if not faulty:
            return None
        bad: Mask = np.logical_or.reduce([fault[2] for fault in faulty])
        part.bad_count, part.bad_cause = part.bad_count + int(bad.sum()), part.bad_cause or cause
        return bad


def _read_weights(batch: Batch, name: str, values: Values) -> tuple[NDArray[Any], Mask]:
    weights = values.array if values.present is None else np.where(values.present, values.array, 0)
    if values.kind != "number":
        raise ValueError(f"--weights {quoted(name)} is a column of times, not of numbers")
    if (wrong := (weights < 0) | (weights >= 2**63)).any():
        row = int(wrong.argmax())
        raise ValueError(
            f"{batch.place(row)}: the weight {weights[row]} in column {quoted(name)} is not from 0 to 2**63"
        )
    if weights.dtype.kind != "f" or (weights == np.floor(weights)).all():
        weights = weights.astype(np.int64, copy=False)
    elif weights.dtype != np.float64:
        weights = weights.astype(str).astype(np.float64)  # a weight is what was typed, in its own width
    return weights, (weights == 0) if values.present is None else (weights == 0) & values.present


def _in_order(work: Callable[[Any], T], items: Iterator[Any], workers: int) -> Generator[T, None, None]:
    """`map(work, items)` on threads, a few items ahead. The first is done alone, as it tells what to read."""
    yield from map(work, itertools.islice(items, 1))
    if (second := next(items, None)) is None:
        return
    from concurrent.futures import Future, ThreadPoolExecutor

    # Once it has freed a block this large, glibc keeps smaller ones, and batches stop faulting in new pages.
    np.empty(12 << 20, np.uint8)
    pool = ThreadPoolExecutor(workers)
    pending: collections.deque[Future[T]] = collections.deque()
    try:
        for item in itertools.chain([second], items):
            pending.append(pool.submit(work, item))
            if len(pending) > 2 * workers:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)
