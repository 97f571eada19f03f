"""The median of random float64 at every size, against the fastest peer at that size."""

from collections.abc import Iterator

import numpy as np

import exactile as ex
from bench.harness import Row, race
from bench.suites.percentiles import peers


def rows() -> Iterator[Row]:
    rng = np.random.default_rng(0)
    for power in range(2, 9):
        yield _median_of(rng.random(10**power))


def _median_of(values: np.ndarray) -> Row:
    calls = peers(values, [50])
    np.testing.assert_allclose(ex.median(values), calls["Polars"]())
    return race(f"{len(values):,} values", lambda: ex.median(values), calls).at_least(1)
