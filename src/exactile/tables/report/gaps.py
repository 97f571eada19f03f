"""Intervals in which a series has no rows, as in an outage: finding them, and giving them rows."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from exactile.notation.options import option
from exactile.tables.aggregate.group_keys import GroupKeys, Key
from exactile.tables.aggregate.loading import Loaded
from exactile.tables.request import times
from exactile.tables.request.errors import InputError
from exactile.tables.request.limits import MAX_GROUPS

# Chance leaves an interval empty once in 500 million times, where this many rows were due.
_ROWS_MISSED = 20


class Gaps(NamedTuple):
    size: int  # in intervals, over all the series
    start: int  # of the first interval that all series lack, or else of the first that one does
    place: int | None  # of a group in the series that lacks it; None if all do


def following(time: Key, starts: times.Times) -> times.Times:
    """The start of the interval after each of these."""
    later = times.interval_starts(starts + time.every, time.every, time.zone)
    # On the day that the clocks go back, a whole interval may not reach the next one.
    further = times.interval_starts(starts + time.every + times.HOUR, time.every, time.zone)
    return np.where(later > starts, later, further)


def find_gaps(keys: GroupKeys) -> Gaps | None:
    """Between the first interval that has rows and the last."""
    if (time := keys.time) is None or not len(time.distinct):
        return None
    timed, series, examples = _timed_series(keys, time)
    expected = following(time, time.distinct[:-1])
    skipped = np.flatnonzero(expected < time.distinct[1:])
    size = _interval_count(time, expected) * len(examples) - len(timed)
    if len(skipped):
        return Gaps(size, int(expected[skipped[0]]), None)
    if not size:
        return None
    rank = int(np.argmax(np.bincount(time.ranks[timed]) < len(examples)))
    lacking = np.setdiff1d(np.arange(len(examples)), series[time.ranks[timed] == rank])[0]
    return Gaps(size, int(time.distinct[rank]), int(examples[lacking]))


def silent_group(loaded: Loaded, time: Key) -> tuple[int, int] | None:
    """An interval's start, and a place in a series that lacks it though its share of the rows is large."""
    timed, series, examples = _timed_series(loaded.keys, time)
    rows, ranks = loaded.rows[loaded.groups[timed]], time.ranks[timed]
    of_interval = np.bincount(ranks, rows)
    # For each series, the rows that an interval needs for it to be missed there.
    enough = _ROWS_MISSED * rows.sum() / np.bincount(series, rows)
    due = len(of_interval) - np.sort(of_interval).searchsorted(enough)
    met = np.bincount(series, of_interval[ranks] >= enough[series])
    if (met == due).all():
        return None
    silent = np.argmax(met < due)
    lacked = np.setdiff1d(np.flatnonzero(of_interval >= enough[silent]), ranks[series == silent])
    return int(time.distinct[lacked[0]]), int(examples[silent])


def empty_end(time: Key, since: int | None, until: int | None) -> int | None:
    """The start of a whole interval of that period which lies before the first row or after the last."""
    if not len(time.distinct):
        return None
    before = times.interval_starts(time.distinct[:1] - 1, time.every, time.zone)
    after = following(time, time.distinct[-1:])
    if since is not None and since <= before[0]:
        return int(before[0])
    return int(after[0]) if until is not None and following(time, after)[0] <= until else None


def with_empty_intervals(loaded: Loaded) -> Loaded:
    """Every series gets a group for every interval, from the first that has rows to the last."""
    keys = loaded.keys
    if (time := keys.time) is None or not len(time.distinct):
        return loaded
    timed, series, examples = _timed_series(keys, time)
    if (size := _interval_count(time, following(time, time.distinct[:-1])) * len(examples)) > MAX_GROUPS:
        raise InputError(
            f"{option('keep_empty', True)} would make {size:,} groups, past the limit of {MAX_GROUPS:,}",
            f"use a longer {option('every')}, or leave stray times out with {option('where')}",
        )
    # Steps of half an interval fall in every one, however the clocks change.
    moments = np.fromiter(range(time.distinct[0], time.distinct[-1], max(time.every // 2, 1)), np.int64)
    starts = np.union1d(times.interval_starts(moments, time.every, time.zone), time.distinct)
    groups = np.full((len(starts), len(examples)), loaded.empty_group)
    groups[starts.searchsorted(time.distinct)[time.ranks[timed]], series] = loaded.groups[timed]

    untimed = np.arange(len(timed), keys.size)
    filled = keys.take(np.append(np.tile(examples, len(starts)), untimed))
    ranks = np.repeat(
        np.arange(len(starts) + 1, dtype=np.int32), [len(examples)] * len(starts) + [len(untimed)]
    )
    columns = [replace(time, distinct=starts, ranks=ranks), *filled.by]
    return replace(
        loaded, groups=np.append(groups, loaded.groups[untimed]), keys=GroupKeys(columns, filled.size)
    )


def _timed_series(keys: GroupKeys, time: Key) -> tuple[NDArray[np.intp], NDArray[np.intp], NDArray[np.intp]]:
    """The places that have a time, the series of each, and one place in each series."""
    timed = np.flatnonzero(time.ranks < len(time.distinct))
    _, examples, series = np.unique(keys.series()[timed], return_index=True, return_inverse=True)
    return timed, series, examples


def _interval_count(time: Key, expected: times.Times) -> int:
    # A gap of over 292 years fits only an unsigned difference.
    gaps = (np.maximum(time.distinct[1:], expected) - expected).view(np.uint64)
    return len(time.distinct) + int(np.rint(gaps / time.every).sum())
