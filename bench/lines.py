"""A library's lines with and without `.ex`, at three sizes, as one row for each line."""

import contextlib
import gc
import statistics
import time
from collections.abc import Callable, Iterator, Mapping
from typing import NamedTuple

import exactile
from bench.harness import OURS, Row, clock, race

SIZES = (1_000, 50_000, 2_000_000)
Call = Callable[[], object]
Goal = Callable[[Row, int], tuple[str, bool]]  # of a row at a size: its wording, and whether it was met

_SHORT, _LONG = 0.003, 0.1  # seconds


class Contest(NamedTuple):
    ours: Call
    peers: Mapping[str, Call]
    check: Callable[[object, object], None]  # of our result and the first peer's
    accelerates: bool = False  # whether ours is the peer's own line, under `accelerate()`


def no_slower(row: Row, size: int) -> tuple[str, bool]:
    return "1x", row.speedup() >= 1


def at_each_size(
    contests: Callable[[int], Mapping[str, Contest]], goal: Goal = no_slower, means: tuple[float, ...] = ()
) -> Iterator[Row]:
    """A row has the times at the largest size that has its line, and the leads at the others.

    `means` are the geometric means that the leads should reach at each size.
    """
    timed: dict[str, dict[int, Row]] = {}
    for size in SIZES:
        lines = contests(size)
        gc.freeze()  # so that the collection before each timing is short
        for work, contest in lines.items():
            timed.setdefault(work, {})[size] = _time(work, contest, size == SIZES[-1])
        gc.unfreeze()
    for work, by_size in timed.items():
        largest = max(by_size)
        row = Row(work if largest == SIZES[-1] else f"{work}, of {largest:,}", by_size[largest].seconds)
        for size, own in by_size.items():
            wording, met = goal(own, size)
            row.expect(f"{wording} at {size:,}", met, "" if size == largest else _lead(own.speedup(), size))
        yield row
    if means:
        row = Row("the geometric mean of those lines")
        for size, wanted in zip(SIZES, means, strict=True):
            mean = statistics.geometric_mean(own[size].speedup() for own in timed.values() if size in own)
            row.expect(f"{wanted:g}x at {size:,}", mean >= wanted, _lead(mean, size))
        yield row


def _lead(times: float, size: int) -> str:
    text = f"{times:,.{2 if times < 1 else 1 if times < 10 else 0}f}x"
    return f"{text if times >= 1 else f'**{text}**'} at {size:,}"


def _time(work: str, contest: Contest, is_warm: bool) -> Row:
    """A long call is timed once if it `is_warm`: smaller sizes have loaded and compiled what it needs."""
    calls, results, seconds = {OURS: contest.ours, **contest.peers}, [], {}

    def setting(name: str) -> contextlib.AbstractContextManager:
        return exactile.accelerate() if contest.accelerates and name == OURS else contextlib.nullcontext()

    for name, call in calls.items():
        with setting(name):
            start = time.perf_counter()
            results.append(call())
            seconds[name] = time.perf_counter() - start
    contest.check(*results[:2])
    del results
    if max(seconds.values()) < _SHORT and not contest.accelerates:
        return race(work, contest.ours, contest.peers)
    for name, call in calls.items():
        if not is_warm or seconds[name] < _LONG:
            with setting(name):
                seconds[name] = clock(call)
    return Row(work, seconds)
