"""The median of random float64 at every size, against the fastest peer at that size."""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np

import exactile as ex
from bench.harness import Row, race
from bench.suites.percentiles import FASTEST, peers

# On one short array the luck of the pivots moves any selection's time by a factor of two.
SHORT, SHORT_ARRAYS = 10_000, 16


def rows() -> Iterator[Row]:
    rng = np.random.default_rng(0)
    for size in (100, 300, *(10**power for power in range(3, 9))):
        yield _median_of([rng.random(size) for _ in range(SHORT_ARRAYS if size <= SHORT else 1)])


def _median_of(arrays: list[np.ndarray]) -> Row:
    only = FASTEST if len(arrays[0]) > 10**7 else ()  # the others would take minutes
    ours, theirs = [partial(ex.median, own) for own in arrays], [peers(own, [50], only) for own in arrays]
    np.testing.assert_allclose(ours[0](), theirs[0]["Polars"]())
    calls = {name: partial(_each, [own[name] for own in theirs]) for name in theirs[0]}
    row = race(f"{len(arrays[0]):,} values", partial(_each, ours), calls)
    row.seconds = {name: seconds / len(arrays) for name, seconds in row.seconds.items()}
    return row.at_least(1)


def _each(calls: list[Callable[[], object]]) -> None:
    for call in calls:
        call()
