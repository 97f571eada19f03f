"""Slices, groups, weights and small integers."""

from collections.abc import Iterator

import bottleneck
import duckdb
import fastpercentile
import flox
import numbagg
import numpy as np
import polars as pl
import reducers
from scipy import stats

import exactile as ex
from bench.harness import Row, race

SIZE = 10_000_000
FOUR = [50, 95, 99, 99.9]


def rows() -> Iterator[Row]:
    rng = np.random.default_rng(0)
    grid = np.where(rng.random((365, 30_000)) < 0.05, np.nan, rng.random((365, 30_000)))
    yield _with_gaps(grid, 0)
    yield _with_gaps(grid, 1)
    values = rng.random(SIZE)
    yield _short_slices(values.reshape(-1, 10))
    for frames in (3, 15):
        yield _stack(rng.random((frames, 1000, 1000), np.float32))
    yield _groups(values, rng.integers(0, 1000, SIZE), "1,000")
    yield _groups(values, rng.integers(0, 1_000_000, SIZE), "1,000,000")
    yield _one_percentile_in_groups(values, rng.integers(0, 1000, SIZE))
    yield _weighted(values, rng.random(SIZE))
    yield _small_integers(rng.integers(0, 2**16, 10 * SIZE, np.uint16))


def _checked(work, ours, peers) -> Row:
    np.testing.assert_allclose(ours(), next(iter(peers.values()))())
    return race(work, ours, peers)


def _with_gaps(grid: np.ndarray, axis: int) -> Row:
    qs = np.array([0.1, 0.5, 0.9])
    peers = {
        "numbagg": lambda: numbagg.nanquantile(grid, qs, axis=axis),
        "reducers": lambda: reducers.nanquantile(grid, qs, axis=axis),
        "SciPy": lambda: stats.quantile(grid, np.expand_dims(qs, 1 - axis), axis=axis, nan_policy="omit"),
        "NumPy": lambda: np.nanquantile(grid, qs, axis=axis),
    }
    work = f"365 x 30,000 with 5% NaN, 3 percentiles, axis {axis}"
    return _checked(work, lambda: ex.nanquantile(grid, qs, axis=axis), peers).at_least(2)


def _short_slices(table: np.ndarray) -> Row:
    peers = {
        "NumPy": lambda: np.median(table, axis=1),
        "SciPy": lambda: stats.quantile(table, 0.5, axis=1),
        "reducers": lambda: reducers.median(table, axis=1),
    }
    return _checked("1,000,000 x 10, median of each row", lambda: ex.median(table, axis=1), peers).at_least(2)


def _stack(frames: np.ndarray) -> Row:
    peers = {
        "reducers": lambda: reducers.nanmedian(frames, axis=0),
        "bottleneck": lambda: bottleneck.nanmedian(frames, axis=0),
    }
    work = f"median down {len(frames)} float32 frames of a million pixels"
    return _checked(work, lambda: ex.nanmedian(frames, axis=0), peers).at_least(1)


def _groups(values: np.ndarray, keys: np.ndarray, count: str) -> Row:
    frame, database = pl.DataFrame({"key": keys, "x": values}), duckdb.connect()
    database.from_arrow(frame.to_arrow()).create("data")
    qs = [p / 100 for p in FOUR]
    peers = {
        "Polars": lambda: frame.group_by("key").agg(
            pl.col("x").quantile(q, "linear").alias(str(q)) for q in qs
        ),
        "DuckDB": lambda: database.sql(
            f"SELECT key, quantile_cont(x, {qs}) FROM data GROUP BY key"
        ).to_arrow_table(),
        "flox": lambda: flox.groupby_reduce(values, keys, func="quantile", finalize_kwargs={"q": qs}),
    }
    np.testing.assert_allclose(
        ex.percentile_by(values, keys, FOUR).values, peers["Polars"]().sort("key").drop("key")
    )
    work = f"10 million rows in {count} groups, 4 percentiles"
    return race(work, lambda: ex.percentile_by(values, keys, FOUR), peers).at_least(2)


def _one_percentile_in_groups(values: np.ndarray, keys: np.ndarray) -> Row:
    grouped = pl.DataFrame({"key": keys, "x": values}).group_by("key")
    peers = {"Polars": lambda: grouped.agg(pl.col("x").median())}
    np.testing.assert_allclose(ex.percentile_by(values, keys, 50).values, peers["Polars"]().sort("key")["x"])
    work = "10 million rows in 1,000 groups, median"
    return race(work, lambda: ex.percentile_by(values, keys, 50), peers).at_least(4)


def _weighted(values: np.ndarray, weights: np.ndarray) -> Row:
    options = {"weights": weights, "method": "inverted_cdf"}
    peers = {"NumPy": lambda: np.percentile(values, FOUR, **options)}
    work = "10 million values with float weights, 4 percentiles"
    return _checked(work, lambda: ex.percentile(values, FOUR, **options), peers).at_least(10)


def _small_integers(values: np.ndarray) -> Row:
    peers = {"fastpercentile": lambda: fastpercentile.percentile(values, FOUR)}
    return _checked("100 million uint16, 4 percentiles", lambda: ex.percentile(values, FOUR), peers).at_least(
        1
    )
