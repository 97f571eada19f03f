"""Reading series, alone or merged, over one period. However long it takes, it sees one moment."""

import bisect
import collections
import functools
import itertools
import operator
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from exactile._kernel import Bucket, Counts, Pool
from exactile.metrics.storage.buckets import start_of
from exactile.metrics.storage.labels import OVERFLOW
from exactile.metrics.storage.recorder import TOTALS_ONLY, Kind, Recorder
from exactile.metrics.storage.registry import Registry
from exactile.metrics.storage.tiers import FOREVER, Period, Stretch, cover, floor_to, stretch_for
from exactile.metrics.tally import figures
from exactile.notation.text import unknown_name

# Stored buckets are read side by side, which loses no precision, up to this size. Past it they are
# merged into one tally as they come.
_SIDE_BY_SIDE_BYTES = 64 << 20
# Past this many buckets of one name, wider buckets stand in for the runs of finer ones that they hold.
_MANY_BUCKETS = 10_000

_bytes_of = operator.attrgetter("nbytes")


class Group(NamedTuple):
    """The series that make one row."""

    name: str
    labels: Mapping[str, str]
    kind: Kind
    members: list[Recorder]

    @property
    def sampled(self) -> bool:
        return any(series.sampled for series in self.members)


class Excerpt(NamedTuple):
    """What a group recorded from `start` to `end`."""

    parts: tuple[Counts, ...]
    start: int
    end: int
    passed: float  # the seconds of it that have passed
    observed: float | None  # those of them in which the server ran; None outside a server
    value: float | None = None  # the sum of the gauges at the end

    @property
    def pool(self) -> Pool:
        return Pool(self.parts)

    @property
    def seconds(self) -> float | None:
        """What a rate divides by, or None if nothing could have arrived."""
        if self.observed == 0 and (self.passed or self.start == self.end) and not self.parts:
            return None
        # A second that has just begun counts whole, or its first event would be a huge rate.
        return max(self.passed if self.observed is None else self.observed, 1.0)


def grouped(chosen: Iterable[Recorder], by: Sequence[str] | None) -> list[Group]:
    """A group for each series, or for those of one name and kind that agree on the sorted labels `by`."""
    if by is None:
        return [Group(series.name, series.labels, series.kind, [series]) for series in chosen]
    members: dict[tuple[str, tuple[tuple[str, str], ...], Kind], list[Recorder]] = {}
    for series in chosen:
        # An overflow series has lost its labels, so it must not pass for one that lacks them.
        keys = series.labels if by and series.is_overflow else by
        labels = tuple([(key, series.labels[key]) for key in keys if key in series.labels])
        members.setdefault((series.name, labels, series.kind), []).append(series)
    return [Group(name, dict(labels), kind, own) for (name, labels, kind), own in sorted(members.items())]


def check_by(by: Sequence[str] | None, named: Sequence[Recorder]) -> None:
    """Refuse a label that none of the series has, since a slip would otherwise merge them all."""
    known = {key for series in named if not series.is_overflow for key in series.labels}
    for key in by or ():
        if key not in known | OVERFLOW.keys() and not all(series.is_overflow for series in named):
            raise ValueError(f"by: {unknown_name(key, sorted(known), 'label')}")


class _Coverage(NamedTuple):
    edges: list[int]  # each step's start, and the last one's end
    stretches: list[Stretch]
    later: list[Stretch]  # from the end to now, where a gauge's value at the end is found


class Snapshot:
    """An excerpt of the whole period for each group, or one for each of its steps."""

    def __init__(self, registry: Registry, groups: Sequence[Group], period: Period) -> None:
        self._registry = registry
        self._starts = functools.cache(registry.stored_starts)
        self._seconds_running = functools.cache(registry.seconds_running)
        self._in_memory: dict[int, list[Bucket]] = {}
        self._values: dict[int, float | None] = {}
        everyone = [series for group in groups for series in group.members]
        # With no group a plan is still made, so that bad arguments are refused.
        sizes = collections.Counter({group.name: 0 for group in groups} or {"": 0})
        sizes.update(series.name for series in everyone)
        with registry.lock:
            self.now = now = registry.snapshots[self] = registry.clock()
            self._memory_since = registry.memory_since
            self._plans = {name: self._plan(name, n, period) for name, n in sizes.items()}
            for series in everyone:
                series.catch_up(now)
            registry.memory.make_room(now)
            for series in everyone:
                self._values[series.id] = series.value
                self._in_memory[series.id] = held = []
                for width, start, end in self._stretches_of(series.name, series.kind):
                    if registry.is_in_memory(width) and end > self._memory_since:
                        held += series.within(Stretch(width, max(start, self._memory_since), end))

    def excerpt(self, group: Group) -> Excerpt:
        """The one excerpt of a snapshot that is not stepped."""
        return next(self.excerpts(group))

    def excerpts(self, group: Group) -> Iterator[Excerpt]:
        if group.kind == "gauge":
            return self._gauge_excerpts(group)
        steps = self._steps(group)
        return (self._excerpt((*gathered(stored), *held), start, end) for start, end, stored, held in steps)

    def _plan(self, name: str, size: int, period: Period) -> _Coverage:
        tiers, now, stepped = self._registry.tiers_of(name), self.now, period.is_stepped
        base, (width, start, end) = stretch_for(tiers, period, now)
        usable = finer = [tier for tier in tiers if tier.width <= base.width]
        all_in_memory = self._registry.is_in_memory(tiers[-1].width)
        if not all_in_memory and end - start > max(61, _MANY_BUCKETS * base.width / max(size, 1)):
            usable = [t for t in tiers if t.width <= base.width or not stepped or width % t.width == 0]
        present = floor_to(now, base.width) + base.width
        later = cover(finer if all_in_memory else tiers, end, present)
        inner = range(floor_to(start, width) + width, end, width) if stepped else ()
        edges = [end] if stepped and start == end else [start, *inner, end]
        return _Coverage(edges, cover(usable, start, min(end, present)), later)

    def _stretches_of(self, name: str, kind: Kind) -> list[Stretch]:
        plan = self._plans[name]
        return plan.stretches + plan.later if kind == "gauge" else plan.stretches

    def _stored(self, group: Group) -> Iterator[list[Bucket]]:
        ids = [series.id for series in group.members]
        for width, start, end in self._stretches_of(group.name, group.kind):
            end = min(end, self._memory_since) if self._registry.is_in_memory(width) else end
            if start < end:
                yield from self._registry.stored(width, self._starts(Stretch(width, start, end)), ids)

    def _steps(self, group: Group) -> Iterator[tuple[int, int, Iterator[Bucket], list[Bucket]]]:
        """Each step's start and end, its stored buckets, and its buckets in memory."""
        edges = self._plans[group.name].edges
        held = list(itertools.chain.from_iterable(self._in_memory[series.id] for series in group.members))
        in_database = itertools.chain.from_iterable(self._stored(group))
        if len(edges) == 2 and group.kind != "gauge":
            yield edges[0], edges[1], in_database, held
            return
        in_memory = {index: list(own) for index, own in _by_step(sorted(held, key=start_of), edges)}
        stored = _by_step(in_database, edges)
        at, own = next(stored, (None, iter(())))
        # A gauge has one more step, which holds all that came later.
        steps = itertools.pairwise([*edges, FOREVER] if group.kind == "gauge" else edges)
        for index, (start, end) in enumerate(steps):
            yield start, end, own if at == index else iter(()), in_memory.get(index, [])
            if at == index:
                at, own = next(stored, (None, iter(())))

    def _gauge_excerpts(self, group: Group) -> Iterator[Excerpt]:
        """Each step with its last value, which the next bucket holds as `before`, if there is one."""
        steps = []
        for start, end, stored, held in self._steps(group):
            buckets = [*stored, *held]
            befores = {bucket.series: bucket.before for bucket in reversed(buckets)}
            parts = (Counts.merged(tuple(buckets)),) if buckets and end < FOREVER else ()
            steps.append((self._excerpt(parts, start, end), befores))
        values = {series.id: self._values[series.id] for series in group.members}
        values.update(steps.pop()[1])
        excerpts = []
        for excerpt, befores in reversed(steps):
            excerpts.append(
                excerpt if excerpt.seconds is None else excerpt._replace(value=_sum(values.values()))
            )
            values.update(befores)
        return reversed(excerpts)

    def _excerpt(self, parts: tuple[Counts, ...], start: int, end: int) -> Excerpt:
        until = min(end, self.now)
        return Excerpt(parts, start, end, until - start, self._seconds_running(start, until))


def _by_step(buckets: Iterable[Bucket], edges: list[int]) -> Iterator[tuple[int, Iterator[Bucket]]]:
    """The index of each step that has any of `buckets`, which come oldest first, and those that it has."""
    alike = itertools.groupby(buckets, start_of)
    for index, runs in itertools.groupby(alike, lambda run: bisect.bisect(edges, run[0], 1) - 1):
        yield index, itertools.chain.from_iterable(map(operator.itemgetter(1), runs))


def gathered(buckets: Iterator[Bucket]) -> list[Counts]:
    """Parts that hold all of `buckets`, in bounded memory."""
    parts: list[Counts] = []
    room = _SIDE_BY_SIDE_BYTES
    while batch := list(itertools.islice(buckets, 128)):
        parts += batch
        room -= sum(map(_bytes_of, batch))
        if room < 0:
            parts, room = [Counts.merged(tuple(parts))], _SIDE_BY_SIDE_BYTES
    return parts


def _sum(values: Iterable[float | None]) -> float | None:
    known = [value for value in values if value is not None]
    if len(known) < 2:
        return known[0] if known else None
    total = Counts(TOTALS_ONLY)
    for value in known:
        total.add(value, 1)
    return figures.total(total)
