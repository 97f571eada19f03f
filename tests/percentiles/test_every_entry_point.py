"""One question has one answer: each statistic, through each way in, gives the reference's bits."""

from fractions import Fraction

import dask
import dask.array as da
import numpy as np
import pandas as pd
import polars as pl
import pytest
import xarray as xr
from hypothesis import given, settings
from hypothesis import strategies as st

import exactile as ex
import exactile.pandas
import exactile.polars
import exactile.xarray
import reference
import statistics_reference
from exactile.columns.column import Column
from exactile.metrics import Tally
from exactile.percentiles import pipeline
from exactile.percentiles.options import read_options
from exactile.percentiles.quantiles import Quantiles
from exactile.percentiles.sources.dask import grouping
from exactile.percentiles.sources.pieces.source import Pieces
from exactile.percentiles.statistics.iqr import Iqr
from exactile.percentiles.statistics.mad import Mad
from exactile.percentiles.statistics.percentiles import Percentiles
from exactile.percentiles.statistics.trimmed_mean import TrimmedMean

# Eighths print in full, so a value in a file, which means what was written, is the same as in memory.
SAMPLES = st.lists(st.integers(-40, 40) | st.integers(-(10**9), 10**9), min_size=1, max_size=40).map(
    lambda eighths: np.array(eighths) / 8
)
METHODS = st.sampled_from([method for method in reference.METHODS if method != "weibull_strict"])
PERCENTILES = st.sampled_from([0, 1, 29, 50, 95, "99.9", "100/3", 100])
SHARES = st.sampled_from([(0, 0), ("0.1", "0.1"), (0, "0.9"), ("0.29", "0.05")])


@pytest.fixture(autouse=True)
def _small_groups_are_giants(monkeypatch):
    monkeypatch.setattr(grouping, "LEAST_TASK_ROWS", 40)
    with dask.config.set(scheduler="sync"):
        yield


def sources(values):
    """Each way to hand a function these values: its first argument, its options, and the answer's place."""
    others, size = values[::-1] * 3 + 1, len(values)
    table, both = np.column_stack([others, values]), np.column_stack([others, values]).ravel()
    keys = np.tile([0, 1], size)
    distinct, counts = np.unique(values, return_counts=True)
    whole, second, last_group = (lambda found: found), (lambda found: found[1]), lambda found: found.values[1]
    return {
        "array": (values, {}, whole),
        "list": (values.tolist(), {}, whole),
        "fractions": (list(map(Fraction, values)), {}, whole),
        "counts": (distinct, {"weights": counts, "weighting": "counts"}, whole),
        "axis": (table, {"axis": 0}, second),
        "by": (both, {"by": keys}, last_group),
        "tally": (Tally(values), {}, whole),
        "dask": (da.from_array(values, 17), {}, whole),
        "dask axis": (da.from_array(table, 17), {"axis": 0}, second),
        "dask by": (da.from_array(both, 34), {"by": keys}, last_group),
    }


def through_functions(function, values, *arguments, **options):
    return {
        name: pick(function(given, *arguments, **own, **options))
        for name, (given, own, pick) in sources(values).items()
    }


def through_hosts(name, values, *arguments, **options):
    def ask(holder):
        return getattr(holder.ex, name)(*arguments, **options)

    keys = np.zeros(len(values), int)
    return {
        "pandas": ask(pd.Series(values)),
        "pandas groups": ask(pd.Series(values).groupby(keys)).iloc[0],
        "polars": ask(pl.Series(values)),
        "polars groups": pl.DataFrame({"k": keys, "v": values}).group_by("k").agg(ask(pl.col("v")))["v"][0],
        "xarray": ask(xr.DataArray(values)).item(),
    }


def in_pieces(statistic, values, method="linear"):
    source = Pieces.of(lambda: [(piece, None) for piece in np.array_split(values, 3)], Column(values), 1024)
    return pipeline.answer(statistic, read_options(method), source)[0].scalars()[0]


def assert_all_are(answers, exact):
    assert {name: float(answer) for name, answer in answers.items()} == dict.fromkeys(answers, float(exact))


@settings(max_examples=15)
@given(SAMPLES, METHODS, PERCENTILES)
def test_percentiles(values, method, p):
    answers = through_functions(ex.percentile, values, p, method=method)
    answers |= through_hosts("percentile", values, p, method=method)
    answers["window"] = ex.rolling(values, len(values)).percentile(p, method=method)[-1]
    answers["pieces"] = in_pieces(Percentiles(Quantiles.read(p, 100)), values, method)
    answers["interval"] = ex.percentile_interval(values, p, method=method).value
    answers["tally's own"] = Tally(values).percentile(p, method)
    (row,) = ex.describe(pd.DataFrame({"v": values}), p=[p], method=method).rows
    (answers["describe"],) = row["percentiles"].values()
    assert_all_are(answers, reference.percentile(values, p, method))


@settings(max_examples=10)
@given(SAMPLES, METHODS)
def test_iqr(values, method):
    answers = through_functions(ex.iqr, values, method=method) | through_hosts("iqr", values, method=method)
    answers["window"] = ex.rolling(values, len(values)).iqr(method=method)[-1]
    answers["pieces"] = in_pieces(Iqr(), values, method)
    assert_all_are(answers, statistics_reference.iqr(values, method))


@settings(max_examples=10)
@given(SAMPLES, METHODS)
def test_mad(values, method):
    answers = through_functions(ex.mad, values, method=method) | through_hosts("mad", values, method=method)
    answers["pieces"] = in_pieces(Mad(), values, method)
    assert_all_are(answers, statistics_reference.mad(values, method))


@settings(max_examples=10)
@given(SAMPLES, SHARES)
def test_trimmed_mean(values, shares):
    answers = through_functions(ex.trimmed_mean, values, shares) | through_hosts(
        "trimmed_mean", values, shares
    )
    answers["pieces"] = in_pieces(TrimmedMean(shares), values)
    low, high = (int(len(values) * Fraction(share)) for share in shares)
    kept = sorted(map(Fraction, values))[low : len(values) - high]
    assert_all_are(answers, sum(kept) / len(kept))


@settings(max_examples=10)
@given(SAMPLES, st.sampled_from(["weak", "strict", "mean"]))
def test_percentile_rank(values, kind):
    answers = through_functions(ex.percentile_rank, values, values[-1], kind=kind)
    answers["window"] = ex.rolling(values, len(values)).rank(kind)[-1]
    answers["tally's own"] = Tally(values).percentile_rank(values[-1], kind=kind)
    assert_all_are(answers, statistics_reference.rank(values[-1:], values, kind)[0])


@settings(max_examples=8)
@given(SAMPLES, PERCENTILES)
def test_the_limits_of_an_interval(values, p):
    wanted = ex.percentile_interval(values, p, 0.8)
    for name, (given_values, options, _) in sources(values).items():
        found = ex.percentile_interval(given_values, p, 0.8, **options)
        for part in ("low", "high", "confidence", "count"):
            assert np.ravel(getattr(found, part))[-1] == getattr(wanted, part), (name, part)


@settings(max_examples=8)
@given(SAMPLES, METHODS)
def test_summary(values, method):
    figures = [reference.percentile(values, p, method) for p in (50, 95, 99, "99.9")]
    wanted = [len(values), min(values), max(values), *map(float, figures)]
    assert list(Tally(values).summary(method).values())[:7] == wanted
    for name, (given_values, options, _) in sources(values).items():
        found = ex.summary(given_values, method=method, **options)
        own = [found.counts[1], *found.values[1]] if "by" in options else found.values()
        assert [float(np.ravel(figure)[-1]) for figure in own] == wanted, name


@settings(max_examples=10)
@given(SAMPLES, METHODS)
def test_statistics_of_each_row(values, method):
    for name, arguments, wanted in [
        ("winsorize", (10, 80), statistics_reference.winsorize(values, values, 10, 80, method)),
        ("qcut", (4,), statistics_reference.qcut(values, values, [Fraction(k, 4) for k in range(5)], method)),
    ]:
        table = np.column_stack([values * 3, values])
        answers = [
            getattr(ex, name)(values, *arguments, method=method),
            getattr(ex, name)(list(map(Fraction, values)), *arguments, method=method),
            getattr(ex, name)(table, *arguments, axis=0, method=method)[:, 1],
            getattr(ex, name)(table.ravel(), *arguments, by=np.tile([0, 1], len(values)), method=method)[
                1::2
            ],
        ]
        # As pandas does, its adapter refuses bins whose edges are equal.
        if name != "qcut" or len(set(ex.percentile(values, range(0, 101, 25), method=method))) == 5:
            answers.append(getattr(pd.Series(values).ex, name)(*arguments, method=method))
        assert [list(map(float, answer)) for answer in answers] == [list(map(float, wanted))] * len(answers)
