"""The whole line as a user types it, in DuckDB; and the statistics on ranks."""

from collections.abc import Iterator

import duckdb
import numpy as np
import pandas as pd
import polars as pl
from scipy import stats

import exactile as ex
import exactile.duckdb
from bench.harness import Row, race
from bench.lines import Contest, at_each_size

SIZE = 10_000_000
x = pl.col("x")


def rows() -> Iterator[Row]:
    yield from _statistics(np.random.default_rng(0).lognormal(size=SIZE))
    yield from at_each_size(_duckdb)


def _duckdb(size: int) -> dict[str, Contest]:
    rng, con = np.random.default_rng(0), duckdb.connect()
    exactile.duckdb.register(con)
    frame = pl.DataFrame({"k": rng.integers(0, max(size // 2_500, 10), size), "x": rng.lognormal(size=size)})
    con.from_arrow(frame.to_arrow()).create("t")

    def contest(ending: str) -> Contest:
        def query(name: str) -> list:
            return con.sql(f"select {name}(x, 0.95) from t {ending}").fetchall()

        peers = {"DuckDB": lambda: query("quantile_cont")}
        return Contest(lambda: query("exact_quantile"), peers, np.testing.assert_allclose)

    return {
        "DuckDB: p95 of 2 million rows": contest(""),
        "DuckDB: p95 of 2 million rows in 800 groups": contest("group by k order by k"),
    }


def _statistics(values: np.ndarray) -> Iterator[Row]:
    series, frame, cut = pd.Series(values), pl.DataFrame({"x": values}), len(values) // 10
    ends = x.quantile(0.05, "linear"), x.quantile(0.95, "linear")
    contests = {
        "`qcut` into 10 bins": (
            lambda: ex.qcut(values, 10),
            {"pandas": lambda: pd.qcut(series, 10, labels=False), "Polars": lambda: frame.select(x.qcut(10))},
        ),
        "`mad`": (
            lambda: ex.mad(values),
            {
                "SciPy": lambda: stats.median_abs_deviation(values),
                "pandas": lambda: (series - series.median()).abs().median(),
                "Polars": lambda: frame.select((x - x.median()).abs().median()),
            },
        ),
        "`winsorize` at 5 and 95": (
            lambda: ex.winsorize(values, 5, 95),
            {
                "pandas": lambda: series.clip(*series.quantile([0.05, 0.95])),
                "Polars": lambda: frame.select(x.clip(*ends)),
            },
        ),
        "`trimmed_mean` of 10%": (
            lambda: ex.trimmed_mean(values, 0.1),
            {
                "SciPy": lambda: stats.trim_mean(values, 0.1),
                "Polars": lambda: frame.select(x.sort().slice(cut, len(values) - 2 * cut).mean()),
            },
        ),
    }
    for work, (ours, peers) in contests.items():
        np.testing.assert_allclose(ours(), next(iter(peers.values()))())
        yield race(work, ours, peers).at_least(4)
