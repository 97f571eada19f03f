"""The statistics other than percentiles: small arrays, stacks of frames, ranks, and how the time grows."""

import tracemalloc
from collections.abc import Callable, Iterator

import bottleneck as bn
import numpy as np
import polars as pl
import reducers
from scipy import stats

import exactile as ex
from bench.harness import OURS, Row, clock, race

Call = Callable[[], object]


def rows() -> Iterator[Row]:
    rng = np.random.default_rng(0)
    yield from _small(rng.normal(size=1000))
    yield from _stacks(rng.normal(1000, 30, (15, 1000, 1000)))
    yield from _ranks(rng)
    yield _pairs(rng.normal(size=1_000_000))
    yield from _growth(rng)


def _checked(work: str, ours: Call, **peers: Call) -> Row:
    np.testing.assert_allclose(ours(), next(iter(peers.values()))(), rtol=1e-5, atol=1e-3)
    return race(work, ours, peers)


def _small(values: np.ndarray) -> Iterator[Row]:
    yield _checked(
        "`iqr` of 1,000 values",
        lambda: ex.iqr(values),
        NumPy=lambda: np.subtract(*np.percentile(values, [75, 25])),
    ).at_least(1)
    yield _checked(
        "`mad` of 1,000 values",
        lambda: ex.mad(values),
        NumPy=lambda: np.median(abs(values - np.median(values))),
        bottleneck=lambda: bn.median(abs(values - bn.median(values))),
        reducers=lambda: reducers.median(abs(values - reducers.median(values))),
    ).at_least(1)
    yield _checked(
        "`winsorize` of 1,000 values",
        lambda: ex.winsorize(values, 5, 95),
        NumPy=lambda: values.clip(*np.percentile(values, [5, 95])),
    ).at_least(1)
    yield _checked(
        "`trimmed_mean` of 1,000 values",
        lambda: ex.trimmed_mean(values, 0.1),
        SciPy=lambda: stats.trim_mean(values, 0.1),
        NumPy=lambda: np.sort(values)[100:900].mean(),
    ).at_least(1)
    for window in (5, 25, 250):
        # bottleneck's ranks run from -1 to 1.
        ranks = ex.rolling(values, window).rank("strict") / 50 * window / (window - 1) - 1
        np.testing.assert_allclose(ranks, bn.move_rank(values, window), atol=1e-9)
        yield race(
            f"rolling rank of 1,000 values, {window} rows",
            lambda window=window: ex.rolling(values, window).rank(),
            {"bottleneck": lambda window=window: bn.move_rank(values, window)},
        ).at_least(1)


def _stacks(frames: np.ndarray) -> Iterator[Row]:
    for stack in (frames, frames.astype(np.float32)):
        work = f"down 15 {stack.dtype} frames of a million pixels"
        yield _checked(
            f"`mad` {work}",
            lambda stack=stack: ex.mad(stack, axis=0),
            bottleneck=lambda stack=stack: bn.median(abs(stack - bn.median(stack, axis=0)), axis=0),
            reducers=lambda stack=stack: reducers.median(abs(stack - reducers.median(stack, axis=0)), axis=0),
            SciPy=lambda stack=stack: stats.median_abs_deviation(stack, axis=0),
        ).at_least(8)
        yield _checked(
            f"`trimmed_mean` of 20% {work}",
            lambda stack=stack: ex.trimmed_mean(stack, 0.2, axis=0),
            SciPy=lambda stack=stack: stats.trim_mean(stack, 0.2, axis=0),
        ).at_least(8)


def _ranks(rng: np.random.Generator) -> Iterator[Row]:
    size = 2_000_000
    for name, values in (
        ("floats", rng.normal(size=size)),
        ("integers under 1,000", rng.integers(0, 1000, size)),
    ):
        series = pl.Series(values)
        yield _checked(
            f"the rank of each of 2 million {name}",
            lambda values=values: ex.percentile_rank(values, values),
            Polars=lambda series=series: series.rank("max") * (100 / size),
        ).at_least(1.5)
        yield _checked(
            f"the ranks of 2 million other {name} among those",
            lambda values=values: ex.percentile_rank(values, values[::-1])[::-1],
            Polars=lambda series=series: series.rank("max") * (100 / size),
        ).at_least(1)


def _pairs(values: np.ndarray) -> Row:
    def call() -> object:
        return ex.qcut(values, 100, by=np.arange(len(values)) // 2)

    tracemalloc.start()
    call()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    row = Row("`qcut` of a million values in pairs, 100 bins", {OURS: clock(call)})
    return row.expect("memory within 20x the values", peak <= 20 * values.nbytes, f"{peak / 1e6:.0f} MB")


def _growth(rng: np.random.Generator) -> Iterator[Row]:
    size = 10_000_000
    noise, two, keys = rng.normal(size=size), rng.integers(0, 2, size) * 1.0, rng.zipf(1.3, size) % 100_000
    calls: dict[str, Callable[[int], object]] = {
        "rolling median of two distinct values, 101 rows": lambda n: ex.rolling(two[:n], 101).median(),
        "rolling median of two distinct values, 10,001 rows": lambda n: ex.rolling(two[:n], 10_001).median(),
        "rolling median by skewed groups": lambda n: ex.rolling(noise[:n], 101, by=keys[:n]).median(),
        "`qcut` by skewed groups": lambda n: ex.qcut(noise[:n], 10, by=keys[:n]),
        "the rank of each value": lambda n: ex.percentile_rank(own := noise[:n], own),
        "the ranks of as many other values": lambda n: ex.percentile_rank(noise[:n], noise[-n:]),
    }
    for work, call in calls.items():
        row = Row(f"{work}, 10 million values", {OURS: clock(lambda call=call: call(size))})
        yield row.within(13, clock(lambda call=call: call(size // 10)), "a tenth of the values")
