"""Each method of xarray's `.ex` as the whole line, beside the same line without it, at three sizes."""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
import pandas as pd
import xarray as xr

import exactile.xarray  # noqa: F401
from bench.harness import Row
from bench.lines import Contest, at_each_size

SHAPES = {1_000: (40, 5, 5), 50_000: (500, 10, 10), 2_000_000: (1_000, 40, 50)}
# xarray takes seconds over these at the largest size.
SLOW = ("median by a text key", "rolling median of 3 x 3", "weighted by area", "weighted over time")
UNEDITED = ("3 quantiles over time", "median by month")
THREE = [0.1, 0.5, 0.9]
Line = Callable[[Callable], object]  # takes what stands before the method: `.ex`, or nothing


def lines(shape: tuple[int, int, int]) -> dict[str, Line]:
    rng = np.random.default_rng(0)
    values = np.where(rng.random(shape) < 0.05, np.nan, rng.lognormal(size=shape))
    days = pd.date_range("2000-01-01", periods=shape[0], freq="3D")
    coords = {"time": days, "lat": np.linspace(-80, 80, shape[1]), "lon": np.arange(shape[2])}
    cube = xr.DataArray(values, coords, name="t")
    counts = cube.copy(data=rng.integers(0, 1_000, shape))
    mixed = xr.Dataset({"t": cube, "narrow": cube.astype(np.float32), "count": counts})
    series = xr.DataArray(values.ravel(), {"time": pd.date_range("2000", periods=values.size, freq="min")})
    sites = series.assign_coords(site=("time", rng.choice([f"site {n}" for n in range(20)], values.size)))
    areas, shares = np.cos(np.deg2rad(cube.lat)), series.copy(data=rng.random(values.size))
    ages = xr.DataArray(rng.random(shape[0]), {"time": days})
    return {
        "median of a series": lambda ex: ex(series).median(),
        "median over time": lambda ex: ex(cube).median("time"),
        "median over space": lambda ex: ex(cube).median(["lat", "lon"]),
        "quantile of a series": lambda ex: ex(series).quantile(0.9),
        "3 quantiles over time": lambda ex: ex(cube).quantile(THREE, "time"),
        "median of a Dataset of mixed types": lambda ex: ex(mixed).median("time"),
        "3 quantiles of that Dataset": lambda ex: ex(mixed).quantile(THREE, "time"),
        "rank of a series": lambda ex: ex(series).rank("time"),
        "rank over time": lambda ex: ex(cube).rank("time", pct=True),
        "median by month": lambda ex: ex(cube.groupby("time.month")).median(),
        "3 quantiles by month": lambda ex: ex(cube.groupby("time.month")).quantile(THREE),
        "median by a text key": lambda ex: ex(sites.groupby("site")).median(),
        "median of each month": lambda ex: ex(cube.resample(time="MS")).median(),
        "quantile of each day of a series": lambda ex: ex(series.resample(time="1D")).quantile(0.9),
        "rolling median of 31 in a series": lambda ex: ex(series.rolling(time=31, min_periods=1)).median(),
        "rolling median of 15 over time": lambda ex: ex(cube.rolling(time=15, min_periods=1)).median(),
        "rolling median of 3 x 3": lambda ex: ex(cube.rolling(lat=3, lon=3, min_periods=1)).median(),
        "`coarsen` by 5 x 5": lambda ex: ex(cube.coarsen(lat=5, lon=5)).median(),
        "weighted by area": lambda ex: ex(cube.weighted(areas)).quantile(THREE, dim=["lat", "lon"]),
        "weighted over time": lambda ex: ex(cube.weighted(ages)).quantile(0.9, dim="time"),
        "weighted series": lambda ex: ex(series.weighted(shares)).quantile(0.9),
        "`interpolate_na` of a cube": lambda ex: ex(cube).interpolate_na("time"),
        "`interpolate_na` of a series": lambda ex: ex(series).interpolate_na("time"),
        "`interp` to 7 latitudes": lambda ex: ex(cube).interp(lat=np.linspace(-71, 73, 7)),
    }


def in_xarray(line: Line, ex: Callable = lambda own: own, **options: bool) -> object:
    """Our line pays for setting the options too."""
    with xr.set_options(**{"use_flox": False} | options):
        return line(ex)


def rows() -> Iterator[Row]:
    yield from at_each_size(_contests, _goal, means=(1.5, 5, 10))


def _goal(row: Row, size: int) -> tuple[str, bool]:
    lead = 20 if row.work == "`interpolate_na` of a cube" and size == max(SHAPES) else 1
    return f"{lead}x", row.speedup() >= lead


def _contests(size: int) -> dict[str, Contest]:
    contests, check = {}, partial(xr.testing.assert_allclose, check_dim_order=False)
    for work, line in lines(SHAPES[size]).items():
        if size == max(SHAPES) and work in SLOW:
            continue
        # numbagg sorts each window anew, and so is far behind bottleneck there.
        peers = {} if "rolling" in work else {"xarray": partial(in_xarray, line)}
        if "median" in work:
            peers["xarray with bottleneck"] = partial(in_xarray, line, use_bottleneck=True, use_numbagg=False)
        if any(words in work for words in (" by month", "text key", "of each")):
            peers = {"xarray with flox": partial(in_xarray, line, use_flox=True), **peers}
        contests[work] = Contest(partial(in_xarray, line, lambda own: own.ex), peers, check)
        if work in UNEDITED:
            unedited = Contest(partial(in_xarray, line), peers, check, accelerates=True)
            contests[f"{work}, under `accelerate()`"] = unedited
    return contests
