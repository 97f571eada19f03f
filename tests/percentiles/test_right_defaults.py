"""Calls that could be answered with another question's result are answered rightly, or refused."""

from datetime import date, datetime
from decimal import Decimal
from fractions import Fraction
from zoneinfo import ZoneInfo

import astropy.units as u
import dask.dataframe as dd
import duckdb
import numpy as np
import pandas as pd
import pint
import polars as pl
import pytest
import xarray as xr

import exactile as ex
import exactile.duckdb
import exactile.pandas
import exactile.xarray
from exactile.metrics import Tally
from exactile.percentiles.sources.dask import internals

WIDE = [2**53 + 1, 2**53 + 3]
TOKYO = pd.Series([datetime(2024, 1, 1, tzinfo=ZoneInfo("Asia/Tokyo"))])


def test_tallies_in_two_units_compare_as_their_values_do():
    values = np.arange(1000.0, 2000)
    assert ex.compare(Tally(values * u.ms), Tally(values / 1000 * u.s), 50).verdict == "same"
    assert Tally(values * u.ms).percentile_interval(50).low.unit == u.ms
    assert ex.iqr(Tally([1, 2, 3, 4, 5] * u.ms)) == 2 * u.ms


def test_a_summary_of_nothing_has_no_figures():
    for nothing in (ex.summary([]), ex.summary([None]), ex.summary(Tally()), Tally().summary()):
        assert (nothing["count"], nothing["min"], nothing["p99"]) == (0, None, None)
    assert ex.summary([], default=0)["p99"] == Tally().summary(default=0)["mean"] == 0


def test_an_undefined_percentile_is_not_zero():
    with pytest.raises(ValueError, match="undefined at p=95"):
        Tally([1, 2]).summary("excel.exc")
    assert Tally([1, 2]).summary("excel.exc", default=None)["p95"] is None


def test_pandas_columns_are_paired_by_label():
    values = pd.Series([40.0, 30, 2, 1], index=[3, 2, 1, 0])
    keys, weights, times = pd.Series(list("aabb")), pd.Series([9, 1, 1, 1]), pd.Series([9, 2, 1, 0])
    assert ex.percentile_by(values, keys, 50).values.tolist() == [1.5, 35]
    assert ex.mad(values, by=keys.to_frame()).values.tolist() == [0.5, 5]
    assert ex.winsorize(values, 50, 100, by=keys).tolist() == [40, 35, 2, 1.5]
    assert ex.median(values, weights=weights) == Tally(values, weights).percentile(50) == 1
    assert ex.median(values.to_frame().T, axis=1, weights=weights).tolist() == [1]
    assert ex.rolling(values, 2, times=times).median().tolist() == [40, 35, 16, 1]
    assert ex.percentile_by(values.to_numpy(), keys, 50).values.tolist() == [35, 1.5]


@pytest.mark.parametrize(("index", "fault"), [([0, 1, 1], "has repeats"), ([0, 1, 5], "lacks 2")])
def test_labels_that_cannot_be_paired_are_refused(index, fault):
    values, other = pd.Series([1.0, 2, 3]), pd.Series([1, 1, 2], index)
    for options in ({"by": other}, {"weights": other}):
        with pytest.raises(ValueError, match=fault):
            ex.median(values, **options)


@pytest.mark.parametrize("km", [u.km, pint.get_application_registry().km])
def test_a_bare_number_beside_a_quantity_is_refused(km):
    lengths = np.array([1.0, 2, 3]) * km
    for call in [
        lambda: ex.percentile_rank(lengths, 1500),
        lambda: ex.percentile_rank([1, 2, 3], 2 * km),
        lambda: ex.median([1 * km, 2]),
        lambda: ex.rolling([1, 2, 3], 2, times=lengths),
        lambda: ex.interp(1500, lengths, [1, 2, 3]),
        lambda: Tally(lengths).add(5),
        lambda: Tally(lengths) + Tally([5]),
        lambda: ex.compare(lengths, [1.0, 2, 3]),
    ]:
        with pytest.raises(TypeError, match="no unit"):
            call()
    assert ex.percentile_rank(lengths, 0) == 0


@pytest.mark.parametrize("zoned", [TOKYO, TOKYO.tolist(), pl.Series(TOKYO)])
@pytest.mark.parametrize(
    "naive", [datetime(2024, 1, 1), date(2024, 1, 1), np.datetime64("2024-01-01"), pd.Timestamp("2024-01-01")]
)
def test_a_time_with_no_zone_beside_a_zoned_one_is_refused(zoned, naive):
    with pytest.raises(TypeError, match="time zone"):
        ex.percentile_rank(zoned, naive)
    with pytest.raises(TypeError, match="time zone"):
        ex.percentile_rank([naive], zoned)


def test_a_result_in_utc_can_be_ranked_among_its_values():
    times = pl.Series(TOKYO).dt.convert_time_zone("UTC")
    assert ex.percentile_rank(times, ex.median(times)) == 100


@pytest.mark.parametrize(
    ("limits", "meant"),
    [
        ((0.01, 0.99), (1, 99)),
        ((0.05, 0.05), (5, 95)),
        ((0.1, 0), (10, 100)),
        ((5, 5), (5, 95)),
        ((90, 5), (5, 90)),
    ],
)
def test_limits_on_another_scale_are_refused(limits, meant):
    with pytest.raises(ValueError, match=f"pass low={meant[0]} and high={meant[1]}$"):
        ex.winsorize(range(1, 101), *limits)


@pytest.mark.parametrize("make", [list, np.array, pd.DataFrame])
def test_a_table_must_name_its_axis(make):
    table = make([[1, 10], [2, 20], [4, 40]])
    for statistic in (ex.mad, lambda values, **options: ex.trimmed_mean(values, 0.4, **options)):
        with pytest.raises(ValueError, match="axis=None to pool"):
            statistic(table)
        assert statistic(table, axis=None) == statistic([1, 10, 2, 20, 4, 40])
    assert ex.mad(table, axis=0).tolist() == [1, 10]


def test_a_share_for_each_end():
    assert ex.trimmed_mean(range(1, 101), (0, 0.95)) == 3
    with pytest.raises(ValueError, match="how much to cut"):
        ex.trimmed_mean(range(1, 101), (0.05, 0.95))


def in_duckdb(values):
    connection = duckdb.connect()
    exactile.duckdb.register(connection)
    return connection.execute(
        "select exact_median(x, method := 'lower') from unnest(?) t(x)", [values]
    ).fetchall()


@pytest.mark.parametrize(
    "call",
    [
        lambda: ex.rolling(np.array(WIDE), 2, min_periods=1).median(method="lower"),
        lambda: ex.rolling(np.array(WIDE, "u8"), 1).median(method="lower", default=None),
        lambda: ex.rolling([10**30 + 1], 1).median(method="lower"),
        lambda: ex.percentile([WIDE[0], 0.5], 100, method="lower"),
        lambda: ex.median(pd.DataFrame({"id": WIDE, "x": [0.5, 1]}), axis=0, method="lower"),
        lambda: xr.DataArray(WIDE).ex.median(method="lower", transform=True),
        lambda: in_duckdb(WIDE),
    ],
)
def test_a_picked_integer_is_never_rounded_to_another(call):
    with pytest.raises((ValueError, duckdb.Error), match="float64 results can't hold"):
        call()


def test_an_integer_default_keeps_wide_integers():
    assert ex.rolling(np.array(WIDE), 2).median(method="lower", default=-1).tolist() == [-1, WIDE[0]]


def test_an_interval_must_be_told_what_its_weights_are():
    with pytest.raises(ValueError, match=r"weighting='counts'.*weighting='sampling'"):
        ex.percentile_interval(range(400), 50, weights=[900] * 400)
    with pytest.raises(ValueError, match="weighting='counts'"):
        pd.Series(range(400)).ex.percentile_interval(50, weights=[900] * 400)


def test_the_check_for_shuffles_fails_if_dask_renames_them(monkeypatch):
    frame = dd.from_pandas(pd.DataFrame({"x": [1.0, 2], "key": [1, 2]}), npartitions=2)
    monkeypatch.setattr(internals, "_shuffle_tasks", lambda collection: frozenset())
    internals._check_task_names.cache_clear()
    with pytest.raises(RuntimeError, match="shuffled apart"):
        ex.median(frame.x.values, by=frame.key.values)


def test_a_percentile_may_go_by_its_name():
    assert ex.percentile(range(1001), ["p95", "p999", "median"]).tolist() == [950, 999, 500]


@pytest.mark.parametrize(
    "absurd",
    [10**400, -(10**400), 10**5000, "1e-99999", "1e99999", Fraction(1, 10**5000), Decimal("1e9999")],
    ids=type,
)
@pytest.mark.parametrize(
    "call",
    [
        lambda x: ex.percentile([1, 2], x),
        lambda x: ex.quantile([1, 2], x, method="excel.exc"),
        lambda x: ex.median([1, 2], axis=x),
        lambda x: ex.median([1, 2], method=x),
        lambda x: ex.percentile_interval([1, 2], x),
        lambda x: ex.percentile_interval([1, 2], 50, x),
        lambda x: ex.trimmed_mean([1, 2], x),
        lambda x: ex.winsorize([1, 2], x, 99),
        lambda x: ex.qcut([1, 2], x),
        lambda x: ex.rolling([1, 2], x).median(),
        lambda x: ex.rolling([1, 2], 2, min_periods=x).median(),
        lambda x: ex.rolling([1, 2], x, times=[0.5, 1]).median(),
        lambda x: Tally([1]).percentile(x),
    ],
)
def test_absurd_arguments_get_our_own_error(call, absurd):
    with pytest.raises((ValueError, TypeError)) as caught:
        call(absurd)
    assert "raise " in str(caught.traceback[-1].statement)
    assert len(str(caught.value)) < 300
    assert "Exceeds the limit" not in str(caught.value)
