"""Labels, types and nulls are held against Polars' own calls, on values whose answers it gets exactly."""

import datetime as dt
import inspect
import math
from decimal import Decimal

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import exactile.polars  # noqa: F401
import reference
import statistics_reference as expected

x = pl.col("x")


def assert_same(ours, theirs, **options):
    assert ours.collect_schema() == theirs.collect_schema()
    for engine in ("in-memory", "streaming"):
        assert_frame_equal(ours.collect(engine=engine), theirs.collect(), check_exact=True, **options)


def table(rows=40):
    rng = np.random.default_rng(1)
    frame = pl.DataFrame(
        {
            "k": rng.choice(["b", "a", "c", None], 40).tolist(),
            "n": rng.integers(0, 50, 40),
            "step": rng.integers(0, 3, 40).cumsum(),
        }
    )
    number = pl.when(pl.col("k").ne_missing("c") & (pl.col("n") % 5 > 0)).then("n")
    when = pl.lit(dt.datetime(2025, 3, 20)).dt.replace_time_zone("Europe/Berlin") + pl.duration(days="step")
    return (
        frame.with_columns(
            x=number.cast(pl.Float64),
            small=number.cast(pl.Int8),
            single=number.cast(pl.Float32),
            when=when,
            price=number.cast(pl.Decimal(10, 2)),
            day=when.dt.date(),
            wait=pl.duration(seconds=number),
        )
        .head(rows)
        .lazy()
    )


@pytest.mark.parametrize("rows", [0, 40])
def test_the_same_frames_as_polars_gives(rows):
    frame, values = table(rows), pl.exclude("k")
    ours, theirs = values.ex.quantile(0.25, "linear"), values.quantile(0.25, "linear")
    assert_same(frame.select(ours), frame.select(theirs))
    assert_same(frame.group_by("k").agg(ours), frame.group_by("k").agg(theirs), check_row_order=False)
    assert_same(frame.with_columns(ours.over("k")), frame.with_columns(theirs.over("k")))
    assert_same(
        frame.ex.quantile(0.25, "linear", by="k"), frame.group_by("k", maintain_order=True).agg(theirs)
    )
    assert_same(frame.ex.median(by="k", transform=True), frame.with_columns(values.median().over("k")))
    odd = pl.col("n") % 2
    assert_same(frame.select(x.ex.median(by=["k", odd])), frame.select(x.median().over("k", odd)))
    assert_same(frame.select(x.ex.median(by="k").over(odd)), frame.select(x.median().over("k", odd)))
    assert_same(frame.filter(x > x.ex.median().over("k")), frame.filter(x > x.median().over("k")))
    assert_same(frame.select(x.ex.quantile(0.3, "nearest")), frame.select(x.quantile(0.3, "nearest")))


def test_several_quantiles_and_series():
    frame = table()
    assert_same(frame.select(x.ex.quantile([0.25, 0.5])), frame.select(x.quantile([0.25, 0.5])))
    series = frame.collect()["x"]
    assert series.ex.median() == series.median()
    assert series.ex.percentile([25, 50]) == series.quantile([0.25, 0.5])
    assert series.clear().ex.median() is None
    assert series.ex.rolling(3).median().equals(series.rolling_median(3), check_names=True)
    assert pl.Series([2**62 + 1, 5]).ex.quantile(1, method="lower") == 2**62 + 1
    assert pl.Series([Decimal("0.1"), Decimal("0.7")]).ex.quantile(0.3, "linear") == 0.28


@pytest.mark.parametrize("rows", [0, 40])
def test_windows(rows):
    frame = table(rows)
    values = pl.col("x", "small", "single")
    assert_same(
        frame.select(values.ex.rolling(3).median().over("k")),
        frame.select(values.rolling_median(3).over("k")),
    )
    ours = x.ex.rolling(4, center=True, min_periods=2).quantile(0.25, "linear")
    assert_same(
        frame.select(ours), frame.select(x.rolling_quantile(0.25, "linear", 4, center=True, min_samples=2))
    )
    distinct = frame.unique("when", keep="first", maintain_order=True).select("k", "when", "n")
    theirs = pl.col("n").rolling_median_by("when", "72h").over("k")
    assert_same(distinct.ex.rolling("72h", on="when", by="k").median(), distinct.with_columns(theirs))


def test_several_results_in_each_row_of_a_select():
    frame = pl.DataFrame({"k": list("aab"), "x": [1, 2, 3]})
    ends = [[1, 2], [1, 2], [3, 3]]
    assert frame.select(x.ex.quantile([0, 1], by="k"))["x"].to_list() == ends
    assert frame.select(x.ex.quantile([0, 1]).over("k"))["x"].to_list() == ends
    assert frame.select(x.ex.quantile([0, 1], transform=True))["x"].to_list() == [[1, 3]] * 3
    assert frame.select(x.ex.rolling(None).quantile([0, 1]))["x"].to_list() == [[1, 1], [1, 2], [1, 3]]


def test_a_nan_is_not_a_null():
    series = pl.Series([1.0, math.nan, 3.0, None, 5.0, 7.0])
    assert series.ex.median() == 5
    assert math.isnan(series.ex.median(nan_policy="propagate"))
    assert math.isnan(series.ex.iqr())
    assert series.ex.median(nan_policy="omit") == 4
    assert str(series.ex.rolling(2).median().to_list()) == "[None, nan, nan, None, None, 6.0]"
    assert series.ex.rolling(2, nan_policy="omit").percentile([0, 100]).to_list()[-2:] == [
        [None, None],
        [5, 7],
    ]
    assert str(series.ex.winsorize(0, 50).to_list()) == "[1.0, nan, 3.0, None, 4.0, 4.0]"
    assert series.ex.qcut(2, labels=False).to_list() == [0, None, 0, None, 1, 1]


def test_values_equal_the_reference():
    rng = np.random.default_rng(2)
    frame = pl.DataFrame(
        {"k": rng.integers(0, 4, 90), "x": rng.normal(size=90).round(1), "w": rng.integers(1, 4, 90)}
    )
    results = frame.group_by("k").agg(
        "x",
        "w",
        *(x.ex.percentile(29, method=method, weights="w").alias(method) for method in reference.METHODS),
        iqr=x.ex.iqr(weights="w"),
        mad=x.ex.mad(weights="w"),
        mean=x.ex.trimmed_mean(0.1, weights="w"),
        bins=x.ex.qcut(3, labels=False, weights="w"),
        held=x.ex.winsorize(5, 90, weights="w"),
        ranks=x.ex.percentile_rank(weights="w"),
    )
    for row in results.iter_rows(named=True):
        among = list(np.repeat(row["x"], row["w"]))
        for method in reference.METHODS:
            assert row[method] == float(reference.percentile(among, 29, method))
        assert (row["iqr"], row["mad"]) == (float(expected.iqr(among)), float(expected.mad(among)))
        assert row["mean"] == float(expected.trimmed_mean(among, "0.1"))
        assert row["bins"] == expected.qcut(row["x"], among, [0, "1/3", "2/3", 1])
        assert row["held"] == list(map(float, expected.winsorize(row["x"], among, 5, 90)))
        assert row["ranks"] == list(map(float, expected.rank(row["x"], among)))


def test_nothing_runs_until_collect():
    query = table().select(x.ex.quantile(0.999, method="excel.exc"))
    assert query.collect_schema() == {"x": pl.Float64}
    with pytest.raises(ValueError, match=r"column 'x'.*undefined"):
        query.collect()


@pytest.mark.parametrize(
    ("expression", "error", "message"),
    [
        (lambda: pl.col("k").ex.iqr(), TypeError, "column 'k': its type, String"),
        (lambda: pl.col("k").ex.rolling(2).median(), TypeError, "column 'k'"),
        (lambda: x.ex.median(weights="m"), pl.exceptions.ColumnNotFoundError, '"m"'),
        (lambda: x.ex.median(dim="k"), TypeError, "dim"),
        (lambda: x.ex.median(exact=True), TypeError, "exact"),
        (lambda: x.head(0).ex.median(default="none"), TypeError, "one type"),
        (lambda: x.ex.mean(), AttributeError, "no method 'mean'.*there are 'iqr', 'mad'"),
        (lambda: x.ex.trimmed_mean(0.1, method="hazen"), TypeError, "method"),
        (lambda: x.ex.quantile(0.1, "lower", method="hazen"), TypeError, "give only one"),
        (lambda: x.ex.quantile(0.1, "nearest", method="hazen"), TypeError, "give only one"),
        (lambda: x.ex.rolling(2, min_periods=1, min_samples=1), TypeError, "give only one"),
        (lambda: x.ex.rolling_median(2, by="k"), TypeError, "argument 'by'"),
        (lambda: x.ex.median(weighting="counts"), ValueError, "pass weights= too"),
        (lambda: x.ex.rolling_median(2, [1, 2]), NotImplementedError, "weights="),
        (lambda: x.implode().list.ex.median(by="k"), TypeError, "no keys"),
        (lambda: x.ex.rolling(2).rank("weak"), ValueError, "percentile_rank"),
        (lambda: x.ex.rolling("7d"), ValueError, "with on="),
        (lambda: x.ex.rolling(0).median(), ValueError, "window"),
    ],
)
def test_errors_name_the_cause(expression, error, message):
    with pytest.raises(error, match=message):
        table().select(expression()).collect()


def test_weights_from_outside_stay_with_their_rows():
    frame = table().select("k", "x", "n").collect()
    weights, values = frame["n"], frame.drop("n")
    for given in (weights, weights.to_numpy()):
        assert_frame_equal(values.ex.median(by="k", weights=given), frame.ex.median(by="k", weights="n"))
    assert_frame_equal(
        frame.ex.median(by="k", weights=1 * pl.col("n")), values.ex.median(by="k", weights=weights)
    )
    with pytest.raises(ValueError, match="not grouped as the values are"):
        values.group_by("k").agg(x.ex.median(weights=weights))


def test_keys_of_every_form():
    frame = table().select("k", "x", odd=pl.col("n") % 2)
    theirs = frame.group_by("k", "odd", maintain_order=True).median()
    for by in (pl.col("k", "odd"), ~pl.selectors.float()):
        assert_same(frame.ex.median(by=by), theirs)
        assert_same(frame.select(x.ex.median(by=by)), frame.select(x.median().over("k", "odd")))
    assert_same(frame.group_by("k", "odd", maintain_order=True).ex.median(default=None), theirs)
    values = pl.Series([1, 2, 7])
    for keys in (["a", "a", "b"], [5, 5, 6], np.array([True, True, False])):
        assert values.ex.median(by=keys).to_list() == [1.5, 1.5, 7]
    assert values.ex.median(transform=True).to_list() == [2, 2, 2]
    assert values.ex.rolling(2, min_samples=1).median(default=None).to_list() == [1, 1.5, 4.5]


def test_overlapping_groups_of_times():
    weeks = table().select("when", "x").collect().group_by_dynamic("when", every="5d", period="7d")
    assert_frame_equal(weeks.ex.median(), weeks.agg(x.median()))


def test_polars_own_methods_are_exact():
    values = pl.Series("x", range(200, 301))
    frame = values.to_frame().with_columns(k=0, t=pl.int_range(101))
    answers = [
        values.ex.quantile(0.29, "lower"),
        frame.group_by("k").ex.percentile(29, "lower")["x"].item(),
        frame.group_by("k").agg(x.ex.quantile(pl.lit(0.29), "lower"))["x"].item(),
        values.implode().list.ex.quantile(0.29, "lower").item(),
        values.ex.rolling_quantile(0.29, "lower", 101)[-1],
        values.ex.rolling_quantile_by(frame["t"], "101i", quantile=0.29, interpolation="lower")[-1],
    ]
    assert answers == [229] * 6
    assert values.quantile(0.29, "lower") == 228
    assert pl.Series([-1.5e308, 1.5e308]).ex.median() == 0


def test_each_method_names_its_options():
    for accessor in (x.ex, x.ex.rolling(2)):
        for name, method in inspect.getmembers(accessor, inspect.ismethod):
            if not name.startswith("_") and name != "percentile":
                unnamed = [own for own in inspect.signature(method).parameters if own not in method.__doc__]
                assert not unnamed, name
