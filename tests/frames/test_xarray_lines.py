"""Each line gives the same with `.ex` typed in as without: labels, order, attributes, types and errors."""

import importlib.util

import dask
import numpy as np
import pandas as pd
import pytest
import xarray as xr

import exactile.xarray

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")


@pytest.fixture(autouse=True)
def _without_numbagg():
    """It takes a minute to compile."""
    with xr.set_options(use_numbagg=False, use_flox=False):
        yield


def weather():
    rng = np.random.default_rng(1)
    values = rng.integers(0, 50, (3, 12, 2)).astype(float)
    values[0, :, 0] = values[1, 3:6] = values[2, 0] = values[2, 8, 1] = np.nan
    dims = ("lat", "time", "lon")
    variables = {
        "t": (dims, values, {"units": "K"}),
        "narrow": (dims, values[::-1].astype(np.float32)),
        "count": (("time", "lat"), rng.integers(0, 50, (12, 3)), {"units": "1"}),
        "land": ("lat", [5, 1, 2], {"units": "m"}),
        "crs": ((), 4326, {"name": "WGS 84"}),
    }
    coordinates = {
        "lat": ("lat", [10, 20, 40], {"units": "degrees_north"}),
        "time": ("time", pd.date_range("2024-01-01", periods=12, freq="10D"), {"axis": "T"}),
        "step": ("time", np.arange(12) ** 2, {"units": "h"}),
        "shift": ("time", list("abcabcabcaaa")),
        "region": (("lat", "lon"), [[1, 2], [2, np.nan], [1, 1]]),
        "height": 2,
    }
    return xr.Dataset(variables, coordinates, {"title": "x"})


def areas(data):
    return xr.DataArray([0.25, 0, 1.5], {"lat": data.lat})


def at(*days):
    return np.datetime64("2024-01-01") + np.array(days, "m8[D]")


LINES = """
.median()
.median("time")
.median(["lat", "time"], skipna=False, keep_attrs=False)
.median(...)
.median("time", keepdims=True)
.median([])
.median("tme")
.quantile(0.25)
.quantile([0.75, 0.5], "time")
.quantile([0.5], ["time", "lat"], skipna=False, keep_attrs=False)
.quantile(0.3, "time", method="lower")
.quantile(np.array([0, 1]), "lat", method="hazen")
.quantile(1.5)
.quantile(0.5, method="best")
.rank("time")
.rank("lat", pct=True, keep_attrs=False)
.rank("tme")
.groupby("time.month").median()
.groupby("time.month").median(...)
.groupby("time.month").median("lat")
.groupby("time.month").median(["time", "lat"], keep_attrs=False)
.groupby("time.season").quantile([0.25, 0.5])
.groupby("shift").quantile(0.5, method="higher")
.groupby("shift").quantile([0.25, 0.5], dim="lat")
.groupby("lat").quantile(0.5, dim=...)
.groupby("region").median()
.groupby("region").quantile([0.5])
.groupby("region").median("lat")
.groupby("region").quantile([0.25, 0.5], dim="time")
.groupby(["shift", "lon"]).quantile([0.25, 0.5], dim="lat")
.groupby(["shift", "time.month"]).quantile([0.25, 0.5])
.groupby(["shift", "lat"]).median()
.groupby(time=xr.groupers.SeasonGrouper(["JF", "FMA"])).median()
.groupby(time=xr.groupers.SeasonGrouper(["JF", "MA"])).quantile(0.5)
.groupby(time=xr.groupers.SeasonGrouper(["JF", "FMA"])).quantile(0.25)
.groupby(shift=xr.groupers.UniqueGrouper(labels=["c", "a"])).median()
.groupby_bins("step", [0, 5, 10, 11, 100]).median()
.groupby_bins("step", [0, 5, 10, 11, 100]).quantile([0.5], method="lower")
.groupby_bins("step", [0, 5, 50]).quantile(0.25, dim="lat")
.groupby_bins("lat", [0, 25, 45], labels=["south", "north"]).median()
.stack(cell=["lat", "time"]).groupby("cell").median()
.stack(cell=["lat", "time"]).groupby("lat").quantile(0.5)
.stack(cell=["lat", "time"]).median("cell")
.drop_vars("lat").groupby("lat").median()
.resample(time="MS").median()
.resample(time="7D").quantile([0.25, 0.5])
.resample(time="MS").quantile(0.5, "lat")
.resample(time=xr.groupers.SeasonResampler(["JF", "MA"])).median()
.rolling(time=4).median()
.rolling(time=4, center=True, min_periods=2).median(keep_attrs=False)
.rolling(time=3, lat=2, min_periods=1).median()
.rolling(time=4, lat=2, center={"time": True}).median()
.rolling(time=4, lat=2, center=True, min_periods=2).median(skipna=False)
.coarsen(time=4).median()
.coarsen(time=5, lat=2, boundary="pad", side="right").median(keep_attrs=False)
.coarsen(time=5, boundary="trim", coord_func={"time": "min"}).median()
.coarsen(time=5).median()
.weighted(areas(data)).quantile(0.5)
.weighted(areas(data)).quantile([0.25, 0.75], dim="lat", skipna=False)
.weighted(areas(data)[1:]).quantile([0.5], dim=["lat"], keep_attrs=False)
.weighted(areas(data) * xr.DataArray([1, 2], {"run": [7, 8]})).quantile(0.25, dim="lat")
.weighted(areas(data) * 0).quantile(0.5, dim="lat")
.weighted(areas(data)).quantile(0.5, dim="tme")
.interpolate_na("time")
.isel(lat=2, lon=1, missing_dims="ignore").interpolate_na("time", fill_value=7)
.interpolate_na("time", use_coordinate="step")
.interpolate_na("time", use_coordinate=False, limit=2)
.interpolate_na("time", max_gap="25D")
.interpolate_na("lat", max_gap=25, fill_value=(-1, -2))
.interpolate_na("time", use_coordinate="shift")
.interp(lat=[12, 35, 50])
.interp(lat=12.5, kwargs={"fill_value": 0})
.interp(time=at(5, 44))
.assign_coords(time=data.time.astype("M8[ns]")).drop_vars("step").interp(time="2024-01-05")
.isel(lat=[1, 2, 0]).interp(lat=[15.0])
.isel(lat=[2, 1, 0]).interp({"lat": [15, 30]})
.interp(lat=xr.DataArray([15, 30], {"site": ["a", "b"]}))
.interp(lat=xr.DataArray([[15, 30], [11, 12]], dims=["y", "x"]))
.interp(lt=3)
"""


def run(line, data):
    if "coarsen" in line or "time=at" in line:
        data = data.drop_vars("shift")  # xarray can't take its mean, and loses an index over it
    try:
        with xr.set_options(use_bottleneck="max_gap" in line):
            return eval("data" + line, globals(), {"data": data})
    except Exception as error:
        return type(error)


def typed_in(line):
    methods = ("median", "quantile", "rank", "interpolate_na", "interp")
    start = max(line.rfind(f".{method}(") for method in methods)
    return f"{line[:start]}.ex{line[start:]}"


def check(ours, theirs):
    """The values may differ by xarray's rounding."""
    xr.testing.assert_allclose(ours, theirs)
    xr.testing.assert_identical(*(own.isnull().reset_coords(drop=True) for own in (ours, theirs)))
    ours, theirs = (own if isinstance(own, xr.Dataset) else own.to_dataset() for own in (ours, theirs))
    assert (ours.attrs, list(ours), set(ours.xindexes)) == (theirs.attrs, list(theirs), set(theirs.xindexes))
    for name, wanted in theirs.variables.items():
        own = ours.variables[name]
        assert (name, own.dims, own.dtype, own.attrs) == (name, wanted.dims, wanted.dtype, wanted.attrs)


@pytest.mark.parametrize("line", LINES.strip().splitlines())
@pytest.mark.parametrize("name", ["t", "count", None])
def test_ex_can_be_typed_into_a_line(line, name):
    data = weather()[name] if name else weather()
    ours, theirs = run(typed_in(line), data), run(line, data)
    if isinstance(theirs, type):
        assert ours is theirs
        return
    check(ours, theirs)
    xr.testing.assert_identical(data, weather()[name] if name else weather())
    if name == "t":
        with dask.config.set(scheduler=lambda *_, **__: pytest.fail("computed too early")):
            lazy = run(typed_in(line), data.chunk(time=5, lat=2).assign_coords(data.coords))
        assert (dask.is_dask_collection(lazy), lazy.dtype) == (True, ours.dtype)
        xr.testing.assert_identical(lazy.compute(scheduler="sync"), ours)


# flox fails on the first two itself, and puts numbers in groups that are empty in the third. Groups that
# overlap are taken apart by xarray, which lays the results out as it does without flox.
APART = ("0.5, dim=...)", '0.5, "lat")', "11, 100]).median", '"FMA"')
GROUPED = [
    line
    for line in LINES.strip().splitlines()
    if ("groupby" in line or "resample" in line) and not any(part in line for part in APART)
]


@pytest.mark.parametrize(
    "line",
    [
        *GROUPED,
        '.groupby("shift").quantile([0.5], keep_attrs=False)',
        '.groupby_bins("step", [0, 5, 50]).median("lat")',
    ],
)
def test_groups_are_laid_out_as_flox_does_where_it_is_installed(line):
    with xr.set_options(use_flox=importlib.util.find_spec("flox") is not None):
        for data in (weather(), weather().narrow):
            ours, theirs = run(typed_in(line), data), run(line, data)
            with exactile.accelerate():
                accelerated = run(line, data)
            if isinstance(theirs, type):
                assert ours is theirs is accelerated
            else:
                check(ours, theirs)
                xr.testing.assert_identical(accelerated, ours)


def test_a_median_of_float32_has_the_type_that_dask_and_flox_give():
    narrow, seasons = weather().narrow, xr.groupers.SeasonGrouper(["JF", "FMA"])
    lazy = narrow.chunk(lat=2)
    for options in ({}, {"keepdims": True}, {"skipna": False}):
        assert lazy.ex.median("time", **options).dtype == lazy.median("time", **options).dtype
    with xr.set_options(use_flox=True, use_numbagg=True):
        if importlib.util.find_spec("flox"):
            assert narrow.groupby(time=seasons).ex.median().dtype == np.float32


def test_entries_in_no_group_take_their_labels_with_them():
    """xarray's own result for a DataArray has more labels than values, so a Dataset is the model."""
    bins = weather().t.groupby_bins("step", [0, 5, 50])
    wanted = weather()[["t"]].groupby_bins("step", [0, 5, 50]).median("lat").t
    xr.testing.assert_identical(bins.ex.median("lat"), wanted)
