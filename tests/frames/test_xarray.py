"""Labels are held against xarray's own calls, on values whose answers it gets exactly."""

import dask
import numpy as np
import pandas as pd
import pint
import pytest
import xarray as xr
from xarray.groupers import SeasonGrouper

import exactile.xarray  # noqa: F401
import reference
import statistics_reference as expected

pytestmark = pytest.mark.filterwarnings("ignore:All-NaN slice")


@pytest.fixture(autouse=True)
def _without_accelerators():
    """numbagg, where it is installed, takes a minute to compile."""
    with xr.set_options(use_numbagg=False, use_bottleneck=False):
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


@pytest.mark.parametrize("as_set", [False, True])
@pytest.mark.parametrize("dim", ["time", ["lon", "lat"], None])
def test_reductions(dim, as_set):
    data = (
        xr.Dataset({"t": cube(), "u": cube().isel(lon=1, lat=2, drop=True)}, attrs={"title": "x"})
        if as_set
        else cube()
    )
    for q in (0.25, [0.75, 0.5]):
        check(lambda own, q=q: own.ex.quantile(q, dim), lambda own, q=q: own.quantile(q, dim), data)
    check(lambda own: own.ex.median(dim, skipna=False), lambda own: own.median(dim, skipna=False), data)


@pytest.mark.parametrize("as_set", [False, True])
@pytest.mark.parametrize(
    "group",
    [
        lambda data: data.groupby("time.month"),
        lambda data: data.groupby("time.season"),
        lambda data: data.resample(time="MS"),
        lambda data: data.groupby_bins("step", [0, 5, 10, 100, 200]),
        lambda data: data.groupby(["time.season", "time.is_month_start"]),
    ],
)
def test_groups(group, as_set):
    data = cube().to_dataset() if as_set else cube()
    check(lambda own: group(own).ex.quantile([0.25, 0.5]), lambda own: group(own).quantile([0.25, 0.5]), data)
    xr.testing.assert_identical(group(data).ex.median(), group(data).median())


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
        (lambda data: data.ex.median(weights=np.ones(3)), TypeError, "DataArray"),
        (lambda data: data.ex.median(weights=data.lat[1:]), ValueError, "lack lat=10"),
    ],
)
def test_errors_name_the_cause(call, error, message):
    with pytest.raises(error, match=message):
        call(cube())


@pytest.mark.parametrize(
    "line",
    [
        lambda data, ex: ex(data.t.groupby("time.month")).median("lat"),
        lambda data, ex: ex(data.t.groupby("region")).quantile([0.5]),
        lambda data, ex: ex(data.groupby("region")).median(),
        lambda data, ex: ex(data.groupby("time.month")).median(),
        lambda data, ex: ex(data.groupby("time.month")).median(["time", "lat"]),
        lambda data, ex: ex(data.resample(time="MS")).median(),
        lambda data, ex: ex(data.t.groupby_bins("lat", [0, 25, 35])).median(),
        lambda data, ex: ex(data.rolling(time=4, center=True, min_periods=2)).median(),
        lambda data, ex: ex(data.t.rolling(lat=2)).median(),
        lambda data, ex: ex(data.t).rolling(time=3, center={"time": False}).median(),
    ],
)
def test_ex_can_be_typed_into_a_line(line):
    data = xr.Dataset({"t": cube(), "height_of_land": ("lat", [5.0, 1, 2])})
    data = data.assign_coords(region=(("lat", "lon"), [[1, 2], [2, np.nan], [1, 1]]))
    data.time.attrs["axis"], data.lat.attrs["units"] = "T", "degrees_north"
    xr.testing.assert_identical(line(data, lambda own: own.ex), line(data, lambda own: own))


def test_other_calendars():
    data = cube().assign_coords(time=xr.date_range("2024-01-01", periods=24, freq="5D", calendar="360_day"))
    xr.testing.assert_identical(data.resample(time="MS").ex.median(), data.resample(time="MS").median())
    theirs = data.rolling(time=4, min_periods=1).median()
    xr.testing.assert_identical(data.ex.rolling(time="20d").median(), theirs)
