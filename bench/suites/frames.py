"""The whole line as a user types it, in Polars and DuckDB; and the statistics on ranks."""

from collections.abc import Iterator

import duckdb
import numpy as np
import pandas as pd
import polars as pl
from scipy import stats

import exactile as ex
import exactile.duckdb
import exactile.polars
from bench.harness import Row, race

SIZE = 10_000_000
THREE = [0.5, 0.95, 0.99]
x = pl.col("x")


def rows() -> Iterator[Row]:
    rng = np.random.default_rng(0)
    values = rng.lognormal(size=SIZE)
    keys = {count: rng.integers(0, count, SIZE) for count in (16, 4_000, 1_000_000)}
    yield from _statistics(values)
    for count, own in keys.items():
        yield from _polars(pl.DataFrame({"k": own, "x": values}), f"{count:,} groups")
    frame = pl.DataFrame({"k": keys[4_000], "x": values})
    yield _against(
        "Polars",
        "rolling median of 101 rows",
        lambda: frame.select(x.ex.rolling(101).median()),
        lambda: frame.select(x.rolling_median(101)),
    ).at_least(3)
    yield _duckdb(frame)


def _against(library: str, work: str, ours, theirs, comparable=np.asarray) -> Row:
    np.testing.assert_allclose(comparable(ours()), comparable(theirs()))
    return race(f"{library}: {work}", ours, {library: theirs})


def _polars(frame: pl.DataFrame, groups: str) -> Iterator[Row]:
    one = x.ex.quantile(0.95), x.quantile(0.95, "linear")
    several = x.ex.quantile(THREE), [x.quantile(q, "linear").alias(str(q)) for q in THREE]

    def by_key(result: pl.DataFrame) -> np.ndarray:
        return np.hstack([np.array(column.to_list()).reshape(len(result), -1) for column in result.sort("k")])

    aggregate = frame.group_by("k").agg
    yield _against(
        "Polars", f"p95 in `agg`, {groups}", *(lambda own=own: aggregate(own) for own in one), by_key
    ).at_least(1)
    yield _against(
        "Polars",
        f"3 quantiles in `agg`, {groups}",
        *(lambda own=own: aggregate(own) for own in several),
        by_key,
    ).at_least(2)
    yield _against(
        "Polars", f"p95 in `over`, {groups}", *(lambda own=own: frame.select(own.over("k")) for own in one)
    ).at_least(1)

    yield _against(
        "Polars",
        f"p95 with `by=` against `over`, {groups}",
        lambda: frame.select(x.ex.quantile(0.95, by="k")),
        lambda: frame.select(one[1].over("k")),
    )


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
