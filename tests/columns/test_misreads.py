"""Inputs that are easy to half understand are read as their owner means them, or refused."""

import collections
import datetime as dt
import warnings
from decimal import Decimal
from fractions import Fraction
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import xarray as xr
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

import exactile as ex
import reference
from exactile.metrics import Tally

NAN = float("nan")
DAY = dt.datetime(2020, 1, 1)


def test_an_iterator_is_read_once():
    assert ex.percentile_rank([1, 2, 3, 4], iter([1.5, 2.5])).tolist() == [25, 50]
    assert ex.percentile([1, 2, 3], 50, weights=(Decimal(w) for w in [1, 1, 5])) == 3
    assert ex.summary([1, 2, 3], weights=iter([1, 1, 5]))["count"] == 7
    assert ex.median(iter([iter([1, Fraction(2)]), iter([3, 4])]), axis=1).tolist() == [1.5, 3.5]
    assert ex.percentile_by(iter([1, 2, 4]), iter("aab"), 50, weights=iter([1, 3, 1])).values.tolist() == [
        2,
        4,
    ]
    assert ex.interp(iter([0.5]), iter([0, 1]), iter([0, 2j])).tolist() == [1j]


def test_a_weight_means_what_was_typed_in_every_function():
    tenths = list(np.float32([0.1, 0.2, 0.3]))
    for weights in (tenths, [tenths[0], 0.2, Fraction(3, 10)], pd.Series(tenths, dtype=object)):
        assert ex.percentile([1, 2, 3], 50, weights=weights, method=2) == 2.5
    assert ex.summary([1, 2, 3], weights=[0.5, 1, 1.25], method="inverted_cdf")["p50"] == 2
    large, one_by_one = np.float32([1e15]), Tally()
    one_by_one.add(1.0, large[0])
    assert (
        Tally([1.0], large).count == one_by_one.count == ex.summary([1.0], weights=large)["count"] == 10**15
    )
    assert ex.describe({"x": [1.0], "n": large}, "x", weights="n").rows[0]["count"] == 10**15


@pytest.mark.parametrize("weights", [[1, NAN, 2], [1, None, 2], [Decimal(1), Decimal("NaN"), 2]])
def test_a_value_that_is_left_out_needs_no_weight(weights):
    assert ex.nanmedian([10, NAN, 40], weights=weights) == ex.median([10, None, 40], weights=weights) == 40
    assert Tally([10, None, 40], weights).count == 3
    assert np.isnan(ex.median([10, NAN, 40], weights=weights))
    with pytest.raises(ValueError, match="weight"):
        ex.median([10, 20, 40], weights=weights)


GRID = xr.DataArray([[1.0, 2], [3, 4]], coords={"lat": [10, 20], "lon": [0, 5]})


def test_xarray_weights_are_matched_by_name_and_coordinate():
    assert ex.median(GRID, weights=xr.DataArray([[1, 1], [9, 1]], dims=["lon", "lat"])) == 2
    assert ex.median(GRID, weights=xr.DataArray([9, 1], dims="lat")) == 2
    assert ex.median(GRID, weights=xr.DataArray([9, 1], coords={"lat": [20, 10]})) == 3
    assert ex.median(GRID, axis=1, weights=xr.DataArray([9, 1], dims="lon")).tolist() == [1, 3]
    assert ex.median(GRID.chunk(1), weights=xr.DataArray([[1, 1], [9, 1]], dims=["lon", "lat"])) == 2
    assert ex.median(
        GRID.chunk(1), axis=1, weights=xr.DataArray([0, 1], coords={"lon": [5, 0]})
    ).tolist() == [1, 3]
    assert ex.median(GRID, weights=xr.DataArray([[1, 1], [9, 1]])) == 3  # no names were given
    keys = xr.DataArray(["b", "a"], coords={"lon": [5, 0]})
    assert ex.percentile_by(GRID[0], keys, 50).values.tolist() == [1, 2]


@pytest.mark.parametrize(
    ("weights", "message"),
    [
        (xr.DataArray([1, 1], dims="time"), "dimension 'time'"),
        (xr.DataArray([1, 1, 1], dims="lat"), "3 entries along 'lat'"),
        (xr.DataArray([1, 1], coords={"lat": [10, 30]}), "coordinates along 'lat'"),
    ],
)
def test_xarray_weights_that_do_not_match(weights, message):
    with pytest.raises(ValueError, match=message):
        ex.median(GRID, weights=weights)


def test_pandas_objects_are_paired_by_label():
    values, others = pd.Series([40.0, 30, 2, 1], index=[3, 2, 1, 0]), pd.Series([1, 1, 2, 2])
    calls = [
        lambda other: ex.percentile_by(values, other, 50).values.tolist(),
        lambda other: ex.median(values, weights=other),
        lambda other: Tally(values, other).percentile(50),
        lambda other: ex.interp(35, values, other),
    ]
    for call, by_label, by_position in zip(calls, [[1.5, 35], 30, 30, 2], [[35, 1.5], 2, 2, 1], strict=True):
        assert call(others) == by_label
        assert call(others.set_axis(values.index)) == call(others.to_numpy()) == by_position


def test_gaps_among_times():
    dates = pd.Series(pd.to_datetime(["2020-01-01", None, "2020-01-03"])).dt.date
    assert ex.median(dates) == ex.nanmedian([*dates, NAN]) == dt.date(2020, 1, 2)
    assert ex.median([DAY, None, pd.NA, DAY + dt.timedelta(2)]) == DAY + dt.timedelta(1)


@pytest.mark.parametrize("values", [pd.Series([1.0, NAN, 4]).array, pd.arrays.SparseArray([1.0, NAN, 4])])
def test_a_nan_in_an_extension_array_follows_the_policy(values):
    assert ex.median(values) == 2.5
    with pytest.raises(ValueError, match="NaN"):
        ex.median(values, nan_policy="raise")


def test_times_in_several_units():
    frame = pl.DataFrame({unit: pl.Series([1, 3], dtype=pl.Duration(unit)) for unit in ("ns", "us")})
    assert list(ex.median(frame, axis=0)) == [np.timedelta64(2, "ns"), np.timedelta64(2, "us")]
    with pytest.raises(OverflowError, match="one unit"):
        ex.median([np.array(["9000-01-01"], "M8[D]"), np.array([1], "M8[ns]")])


@pytest.mark.parametrize("make", [list, pd.Series, pl.Series, pa.array])
def test_a_time_without_a_zone_is_not_silently_taken_for_utc(make):
    zoned = make([DAY.replace(tzinfo=ZoneInfo("Asia/Tokyo"))])
    for call in (lambda: ex.percentile_rank(zoned, DAY), lambda: ex.interp(DAY, zoned, [1])):
        with pytest.raises(TypeError, match="time zone"):
            call()


@given(st.lists(st.datetimes(dt.datetime(2, 1, 1), dt.datetime(9998, 1, 1)), min_size=1), st.integers(0, 100))
def test_python_datetimes_are_exact_to_the_microsecond(times, p):
    tick = dt.timedelta(microseconds=1)
    wanted = round(reference.percentile([(time - DAY) // tick for time in times], p))
    assert ex.percentile(times, p) == DAY + wanted * tick


ROWS = [[1, 2], [3, 9]]


@pytest.mark.parametrize(
    "rows",
    [
        sparse.csr_matrix(ROWS),
        sparse.coo_array(ROWS),
        pl.Series(ROWS, dtype=pl.Array(pl.Int64, 2)),
        pl.Series(ROWS),
        pa.array([[0, 0], *ROWS], pa.list_(pa.int8(), 2))[1:],
        pd.Series(list(np.array(ROWS))),
        list(np.array(ROWS)),
        list(np.array(ROWS).T.copy().T),
        [np.array([1, 2], "i1"), np.array([3.0, 9])],
        [np.array([1, 2]), np.ma.array([3, 9])],
        [np.array([1, 2]), [Decimal(3), 9]],
    ],
    ids=lambda rows: type(rows).__name__,
)
def test_containers_of_rows(rows):
    assert ex.median(rows, axis=1).tolist() == [1.5, 6]


def test_a_missing_row_is_a_row_of_gaps():
    for rows in ([[1, 2], None], pl.Series([[1, 2], None], dtype=pl.Array(pl.Int64, 2))):
        np.testing.assert_array_equal(ex.median(rows, axis=1), [1.5, NAN])


def test_arrays_of_one_size_and_different_shapes_are_not_joined():
    with pytest.raises(ValueError, match="differ in shape"):
        ex.median([np.ones((2, 3)), np.ones((3, 2)), np.ones((2, 3))])


@pytest.mark.parametrize(
    ("values", "error", "message"),
    [
        (pd.Series([12, 40]).groupby([1, 2]), TypeError, "SeriesGroupBy.*percentile_by"),
        (pd.DataFrame({"x": [12, 40]}).groupby([1, 2]), TypeError, "DataFrameGroupBy"),
        (pd.Series([12, 40]).rolling(1), TypeError, "Rolling"),
        (pl.DataFrame({"x": [1]}).group_by("x"), TypeError, "GroupBy"),
        (xr.Dataset({"x": GRID}), TypeError, "Dataset"),
        (sparse.csr_array((10**5, 10**5)), ValueError, "past the limit"),
    ],
    ids=["grouped series", "grouped frame", "window", "Polars groups", "dataset", "huge matrix"],
)
def test_what_is_not_a_column_is_refused(values, error, message):
    with pytest.raises(error, match=message):
        ex.median(values)


@pytest.mark.parametrize("make", [pd.DataFrame, pl.DataFrame, pa.table])
@pytest.mark.parametrize("method", ["linear", "lower"])
def test_a_frame_of_ids_and_floats(make, method):
    columns = {
        "a": [0.5, 2.5, 0.25],
        "id": [2**62 + 1, 2**62 + 1025, 2**62 + 3],
        "n": [1, 7, 2],
        "b": [1.5] * 3,
    }
    wanted = [[reference.percentile(own, p, method) for own in columns.values()] for p in (30, 75)]
    assert ex.percentile(make(columns), [30, 75], axis=0, method=method, exact=True).tolist() == wanted
    if method == "lower":
        columns["id"] = [2**62, 2**62 + 2048, 2**62 + 1024]  # which float64 holds
        wanted = [[reference.percentile(own, p, method) for own in columns.values()] for p in (30, 75)]
    found = ex.percentile(make(columns), [30, 75], axis=0, method=method)
    assert (found.dtype, found.tolist()) == (np.float64, [list(map(float, row)) for row in wanted])


def test_a_null_and_a_nan_differ_in_a_polars_frame():
    frame = pl.DataFrame({"null": [1.0, None, 3], "nan": [1.0, NAN, 3]})
    np.testing.assert_array_equal(ex.median(frame, axis=0), [2, NAN])
    assert ex.median(pl.DataFrame({"a": [2**60 + 1, None]}), axis=0, method="lower").tolist() == [2**60 + 1]


@pytest.mark.frameworks
def test_a_masked_tensor():
    import torch

    with warnings.catch_warnings(action="ignore"):  # PyTorch calls these a prototype
        tensor = torch.masked.masked_tensor(torch.tensor([1.0, -999, 3]), torch.tensor([True, False, True]))
        assert ex.median(tensor) == 2


def test_errors_lead_to_the_right_reading():
    counted = collections.Counter([1, 1, 1, 9])
    with pytest.raises(TypeError, match=r"list\(it\) with weights=list\(it.values\(\)\)"):
        ex.median(counted)
    assert ex.median(list(counted), weights=list(counted.values())) == 1
    for mixed in ([1, pd.NaT, 3], pd.DataFrame({"a": [1, 2], "b": pd.to_timedelta([1, 2], "s")})):
        with pytest.raises(TypeError, match="numbers and times can't be mixed"):
            ex.median(mixed)
