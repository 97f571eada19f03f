"""Intervals in which a series has no rows, as in an outage: finding them, and giving them rows."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from exactile.notation.options import option
from exactile.tables.aggregate.group_keys import GroupKeys, Key
from exactile.tables.aggregate.loading import Loaded
from exactile.tables.request import times
from exactile.tables.request.errors import InputError
from exactile.tables.request.limits import MAX_GROUPS


def following(time: Key, starts: times.Times) -> times.Times:
    """The start of the interval after each of these."""
    later = times.interval_starts(starts + time.every, time.every, time.zone)
    # On the day that the clocks go back, a whole interval may not reach the next one.
    further = times.interval_starts(starts + time.every + times.HOUR, time.every, time.zone)
    return np.where(later > starts, later, further)


def skipped_intervals(time: Key) -> tuple[int, times.Times]:
    """How many intervals between the first and the last have no rows, and where each gap starts."""
    expected = following(time, time.distinct[:-1])
    # A gap of over 292 years fits only an unsigned difference.
    gaps = (np.maximum(time.distinct[1:], expected) - expected).view(np.uint64)
    return int(np.rint(gaps / time.every).sum()), expected[gaps > 0]


def gap_in_a_series(loaded: Loaded, time: Key, rows_due: int) -> tuple[int, int] | None:
    """An interval's start, and a place in a series that lacks it though its share would be `rows_due`."""
    timed, series, examples = _timed_series(loaded.keys, time)
    rows, ranks = loaded.rows[loaded.groups[timed]], time.ranks[timed]
    of_interval = np.bincount(ranks, rows)
    # For each series, the rows that an interval needs for it to be missed there.
    enough = rows_due * rows.sum() / np.bincount(series, rows)
    due = len(of_interval) - np.sort(of_interval).searchsorted(enough)
    met = np.bincount(series, of_interval[ranks] >= enough[series])
    if (met == due).all():
        return None
    silent = np.argmax(met < due)
    lacked = np.setdiff1d(np.flatnonzero(of_interval >= enough[silent]), ranks[series == silent])
    return int(time.distinct[lacked[0]]), int(examples[silent])


def empty_end(time: Key, since: int | None, until: int | None) -> int | None:
    """The start of a whole interval of that period which lies before the first row or after the last."""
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
    if (size := (len(time.distinct) + skipped_intervals(time)[0]) * len(examples)) > MAX_GROUPS:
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
