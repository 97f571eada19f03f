"""What `.ex` adds to xarray's own methods."""

import dask
import numpy as np
import pandas as pd
import pint
import pytest
import xarray as xr
from xarray.groupers import SeasonGrouper

import exactile as ex
import exactile.xarray
import reference
import sampling_reference
import statistics_reference as expected

pytestmark = pytest.mark.filterwarnings("ignore:All-NaN slice")


@pytest.fixture(autouse=True)
def _without_accelerators():
    """numbagg takes a minute to compile. test_xarray_lines.py has the comparisons with flox."""
    with xr.set_options(use_numbagg=False, use_bottleneck=False, use_flox=False):
        yield


def cube():
    values = np.random.default_rng(1).integers(0, 50, (3, 24, 2)).astype(float)
    values[0, :, 0] = values[1, 3] = np.nan
    coordinates = {
        "lat": [10, 20, 30],
        "time": pd.date_range("2024-01-01", periods=24, freq="5D"),
        "step": ("time", np.arange(24)),
        "height": 2,
    }
    return xr.DataArray(values, coordinates, ["lat", "time", "lon"], "t", {"units": "K"})


def check(ours, theirs, data):
    xr.testing.assert_identical(ours(data), theirs(data))
    with dask.config.set(scheduler=lambda *_, **__: pytest.fail("computed too early")):
        lazy = ours(data.chunk(time=7, lat=2).assign_coords(data.coords))
    assert dask.is_dask_collection(lazy)
    xr.testing.assert_identical(lazy.compute(scheduler="sync"), theirs(data))


def test_transforms_and_windows():
    data = cube()
    medians = data.groupby("time.month").median().sel(month=data.time.dt.month).drop_vars("month")
    check(lambda own: own.ex.median(by="time.month", transform=True), lambda own: medians, data)
    options = {"time": 4, "center": True, "min_periods": 2}
    check(lambda own: own.ex.rolling(**options).median(), lambda own: own.rolling(**options).median(), data)
    by_time = data.ex.rolling(time="20d").percentile([50, 100]).sel(percentile=100, drop=True)
    xr.testing.assert_identical(by_time, data.rolling(time=4, min_periods=1).max())


@pytest.mark.parametrize("lazy", [False, True])
def test_values_equal_the_reference(lazy):
    data = (cube() / 7).isel(lon=1, drop=True).dropna("time")
    weights = (data.step % 3 + 1).isel(time=slice(None, None, -1))  # matched by label
    ours = (data.chunk(time=5) if lazy else data).ex
    options = {"dim": "time", "weights": weights}
    for row, values in enumerate(data.values):
        among = list(np.repeat(values, data.step % 3 + 1))
        assert ours.percentile(29, method="hazen", **options)[row] == float(
            reference.percentile(among, 29, "hazen")
        )
        assert ours.iqr(**options)[row] == float(expected.iqr(among))
        assert ours.mad(**options)[row] == float(expected.mad(among))
        assert ours.trimmed_mean(0.1, **options)[row] == float(expected.trimmed_mean(among, "0.1"))
        assert ours.qcut(3, **options).values[row].tolist() == expected.qcut(
            values, among, [0, "1/3", "2/3", 1]
        )
        assert ours.percentile_rank(**options).values[row].tolist() == list(
            map(float, expected.rank(values, among))
        )
        held = list(map(float, expected.winsorize(values, among, 5, 90)))
        assert ours.winsorize(5, 90, **options).values[row].tolist() == held


def test_units_stay():
    data = xr.DataArray(pint.Quantity(np.array([[10.0, 20, 40]]), "degC"), dims=["site", "time"])
    assert data.ex.median("time").data[0] == pint.Quantity(20, "degC")
    assert data.ex.iqr("time").data[0] == pint.Quantity(15, "delta_degC")


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda data: data.ex.median("tme"), ValueError, "no dimension 'tme' .did you mean 'time'"),
        (lambda data: data.ex.median(by="tme.month"), KeyError, "by: there is no variable 'tme.month'"),
        (lambda data: data.ex.median(weights="stp"), KeyError, "did you mean 'step'"),
        (lambda data: data.ex.qcut(2, by={"time": SeasonGrouper(["JF", "FMA"])}), ValueError, "overlap"),
        (lambda data: data.ex.rolling(tme=3), KeyError, "no dimension 'tme'"),
        (lambda data: data.astype(str).ex.median(), TypeError, "variable 't': its type"),
        (lambda data: data.ex.rank(), TypeError, "use percentile_rank"),
        (lambda data: data.ex.median(skipna=True, nan_policy="raise"), TypeError, "give only one"),
        (lambda data: data.ex.median(weighting="sampling"), ValueError, "pass weights= too"),
        (lambda data: data.ex.trimmed_mean(0.1, method="hazen"), TypeError, "'method'"),
        (lambda data: data.groupby("lat").ex.median(by="time"), TypeError, "already grouped"),
        (lambda data: data.weighted(-data.lat).ex.median(), ValueError, "not negative"),
        (lambda data: data.ex.interpolate_na("time", "cubic"), ValueError, "method='cubic' is not offered"),
        (lambda data: data.ex.interpolate_na("time", max_gap=3), TypeError, "no unit"),
        (lambda data: data.ex.interp(lat=15, lon=1), ValueError, "one dimension"),
        (lambda data: data.ex.median(weights=np.ones(3)), TypeError, "DataArray"),
        (lambda data: data.ex.median(weights=data.lat[1:]), ValueError, "lack lat=10"),
    ],
)
def test_errors_name_the_cause(call, error, message):
    with pytest.raises(error, match=message):
        call(cube())


def test_other_calendars():
    data = cube().assign_coords(time=xr.date_range("2024-01-01", periods=24, freq="5D", calendar="360_day"))
    xr.testing.assert_identical(data.resample(time="MS").ex.median(), data.resample(time="MS").median())
    theirs = data.rolling(time=4, min_periods=1).median()
    xr.testing.assert_identical(data.ex.rolling(time="20d").median(), theirs)
    theirs = data.interpolate_na("time")
    xr.testing.assert_allclose(data.ex.interpolate_na("time", max_gap="10D"), theirs)
    xr.testing.assert_allclose(data.ex.interp(time=["2024-01-08"]), data.interp(time=["2024-01-08"]))


@pytest.mark.parametrize("dtype", [float, int])
def test_large_groups(dtype):
    values = np.random.default_rng(2).integers(0, 999, (20, 600)).astype(dtype)
    data = xr.DataArray(values, {"age": ("row", [*range(10), *[3, 25] * 5])}, ["row", "site"])
    ours, theirs = (data.groupby_bins("age", [0, 2, 9, 20, 30]) for _ in range(2))
    xr.testing.assert_identical(ours.ex.median(), theirs.median())
    wanted = theirs.quantile([0.1, 0.9], method="lower")
    xr.testing.assert_identical(ours.ex.quantile([0.1, 0.9], method="lower"), wanted)


def test_ranks_in_groups_and_windows():
    data = cube().isel(lat=2, lon=0, drop=True)
    series = data.to_series()
    assert (
        data.groupby("time.month").ex.rank().values.tolist()
        == series.groupby(series.index.month).rank().tolist()
    )
    np.testing.assert_array_equal(data.rolling(time=5).ex.rank(pct=True), series.rolling(5).rank(pct=True))
    np.testing.assert_array_equal(
        data.rolling(time=5).ex.percentile_rank(), 20 * series.rolling(5).rank("max")
    )


def test_several_quantiles_of_windows():
    data = cube()
    boxes = {"lat": 2, "time": 3}
    check(
        lambda own: own.rolling(boxes, min_periods=1).ex.quantile([0, 1]).sel(quantile=1, drop=True),
        lambda own: own.rolling(boxes, min_periods=1).max(),
        data,
    )
    check(
        lambda own: own.coarsen(time=3).ex.percentile([0, 100]).sel(percentile=0, drop=True),
        lambda own: own.coarsen(time=3).min(),
        data,
    )


def test_weighted_quantiles_equal_the_reference():
    data = (cube() / 7).isel(lon=1, drop=True).dropna("time")
    weights = np.cos(data.step / 20)
    wanted = [float(sampling_reference.percentile(row, weights.values, 29)) for row in data.values]
    assert data.weighted(weights).ex.quantile(0.29, dim="time").values.tolist() == wanted


def test_points_that_differ_from_slice_to_slice():
    data = cube().fillna(0)
    points = xr.DataArray([[12, 25], [15, 29]], dims=["lon", "level"])
    xr.testing.assert_allclose(data.ex.interp(lat=points), data.interp(lat=points))


@pytest.mark.parametrize(
    "line",
    [
        lambda data: data.quantile(0.29, method="lower"),
        lambda data: data.to_dataset(name="a").groupby("site").quantile(0.29, method="lower").a,
        lambda data: data.resample(time="YS").quantile(0.29, method="lower"),
        lambda data: data.weighted(data * 0 + 0.1).quantile(0.29),
    ],
)
def test_accelerate_answers(line):
    days = pd.date_range("2024", periods=101)
    data = xr.DataArray(np.arange(101.0), {"time": days, "site": ("time", ["a"] * 101)}, "time")
    assert line(data).item() != 29
    with ex.accelerate():
        assert line(data).item() == 29
