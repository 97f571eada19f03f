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

SIZE = 10_000_000
THREE = [0.5, 0.95, 0.99]
x = pl.col("x")


def rows() -> Iterator[Row]:
    rng = np.random.default_rng(0)
    values = rng.lognormal(size=SIZE)
    keys = rng.integers(0, 4_000, SIZE)
    yield from _statistics(values)
    yield _duckdb(pl.DataFrame({"k": keys, "x": values}))


def _against(library: str, work: str, ours, theirs, comparable=np.asarray) -> Row:
    np.testing.assert_allclose(comparable(ours()), comparable(theirs()))
    return race(f"{library}: {work}", ours, {library: theirs})


def _duckdb(frame: pl.DataFrame) -> Row:
    con = duckdb.connect()
    exactile.duckdb.register(con)
    con.from_arrow(frame.to_arrow()).create("t")
    queries = (
        f"select {name}(x, 0.95) from t group by k order by k" for name in ("exact_quantile", "quantile_cont")
    )
    return _against(
        "DuckDB", "p95 by 4,000 groups", *(lambda query=query: con.sql(query).fetchall() for query in queries)
    ).at_least(1)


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
