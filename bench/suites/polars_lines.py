"""Each Polars line with and without `.ex`, from building its expression to its result."""

import warnings
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
import polars as pl
from polars.testing import assert_frame_equal

import exactile.polars  # noqa: F401
from bench.harness import OURS, Row
from bench.lines import Contest, at_each_size

x, n, gaps = pl.col("x"), pl.col("n"), pl.col("gaps")

# Each is given the frame, and a function that adds `.ex` or doesn't.
Line = Callable[[pl.DataFrame, Callable[[Any], Any]], Any]

EXPRESSIONS: dict[str, Line] = {
    "`median`": lambda df, ex: df.select(ex(x).median()),
    "`median`, 5% null": lambda df, ex: df.select(ex(gaps).median()),
    "`quantile` of integers": lambda df, ex: df.select(ex(n).quantile(0.75)),
    "3 quantiles": lambda df, ex: df.select(ex(x).quantile([0.5, 0.95, 0.99], "linear")),
    "`rank`": lambda df, ex: df.select(ex(x).rank()),
    "`qcut`": lambda df, ex: df.select(ex(x).qcut(4, labels=list("abcd"))),
    "`median` in `agg`": lambda df, ex: df.group_by("k").agg(ex(x).median()),
    "`quantile` in `agg`, text keys": lambda df, ex: df.group_by("text").agg(ex(x).quantile(0.95, "linear")),
    "`median` in a lazy `agg`": lambda df, ex: df.lazy().group_by("k").agg(ex(x).median()).collect(),
    "`median` in `over`": lambda df, ex: df.select(ex(x).median().over("k")),
    "`rank` in `over`": lambda df, ex: df.select(ex(n).rank("min").over("k")),
    "`rolling_median` of 3": lambda df, ex: df.select(ex(x).rolling_median(3)),
    "`rolling_median` of 101, lazy": lambda df, ex: df.lazy().select(ex(x).rolling_median(101)).collect(),
    "`rolling_quantile`, 5% null": lambda df, ex: df.select(
        ex(gaps).rolling_quantile(0.75, "nearest", 21, min_samples=1)
    ),
    "`rolling_median` in `over`": lambda df, ex: df.select(ex(x).rolling_median(7).over("k")),
    "`rolling_rank`": lambda df, ex: df.select(ex(x).rolling_rank(101)),
    "`rolling_median_by` hours": lambda df, ex: df.select(ex(x).rolling_median_by("t", "2h")),
    "`rolling_median_by` unsorted times": lambda df, ex: df.select(ex(x).rolling_median_by("shuffled", "2h")),
    "`rolling_quantile_by` calendar days": lambda df, ex: df.select(
        ex(x).rolling_quantile_by("t", "1d", quantile=0.75)
    ),
    "`rolling_rank_by` in `over`": lambda df, ex: df.select(ex(x).rolling_rank_by("t", "48h").over("text")),
    "`list.median`": lambda df, ex: df.select(ex(x.reshape((-1, 10)).arr.to_list().list).median()),
    "a lazy `group_by(...).median`": lambda df, ex: (
        ex(df.lazy().select("k", "x").group_by("k")).median().collect()
    ),
}
EAGER: dict[str, Line] = {
    "a Series' `median`": lambda df, ex: ex(df["x"]).median(),
    "a Series' `rolling_median`": lambda df, ex: ex(df["x"]).rolling_median(21),
    "a frame's `quantile`": lambda df, ex: ex(df.select("x", "n", "gaps", "t")).quantile(0.75),
}
GROUPINGS: dict[str, Line] = {
    "`group_by(...).median`": lambda df, ex: ex(df["k", "x"].group_by("k")).median(),
    "`group_by(...).quantile`, text keys": lambda df, ex: ex(df["text", "x"].group_by("text")).quantile(0.75),
    "`group_by(...).median`, 2 keys, 3 columns": lambda df, ex: ex(
        df["text", "k", "x", "n", "gaps"].group_by("text", pl.col("k") % 4)
    ).median(),
}


def table(rows: int) -> pl.DataFrame:
    rng = np.random.default_rng(0)
    minutes = pl.Series(rng.integers(0, 3, rows).cumsum() * 60 * 10**6)
    return pl.DataFrame(
        {
            "x": rng.lognormal(size=rows),
            "n": rng.integers(0, 5_000, rows),
            "gaps": pl.Series(
                np.where(rng.random(rows) < 0.05, np.nan, rng.normal(size=rows)), nan_to_null=True
            ),
            "k": rng.integers(0, rows // 100, rows),
            "text": pl.Series([f"/api/route/{number}" for number in range(20)]).gather(
                rng.integers(0, 20, rows)
            ),
            "t": minutes.cast(pl.Datetime("us", "Europe/Berlin")),
        }
    ).with_columns(shuffled=pl.col("t").shuffle(0))


def rows() -> Iterator[Row]:
    warnings.filterwarnings("ignore", "`qcut` is deprecated")
    yield from at_each_size(_contests, _goal)


def _goal(row: Row, size: int) -> tuple[str, bool]:
    if row.work in GROUPINGS and size >= 50_000:
        return "2.5x", row.speedup() >= 2.5
    ours, theirs = row.seconds[OURS], row.seconds["Polars"]
    return "within 10% or 0.1 ms", ours <= max(1.1 * theirs, theirs + 1e-4)


def _contests(size: int) -> dict[str, Contest]:
    frame, contests = table(size), {}
    for work, line in (EXPRESSIONS | EAGER | GROUPINGS).items():
        ours, theirs = partial(line, frame, lambda own: own.ex), partial(line, frame, lambda own: own)
        contests[work] = Contest(ours, {"Polars": theirs}, partial(_check, work))
    unedited = contests["`rolling_median_by` hours"]
    contests["`rolling_median_by` hours, under `accelerate()`"] = unedited._replace(
        ours=unedited.peers["Polars"], accelerates=True
    )
    return contests


def _check(work: str, *results: Any) -> None:
    found, wanted = (pl.DataFrame(one if hasattr(one, "shape") else [one]) for one in results)
    assert_frame_equal(found, wanted, check_row_order="group_by" not in work and "agg" not in work)
