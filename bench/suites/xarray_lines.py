"""Each method of xarray's `.ex` as the whole line, beside the same line without it, at three sizes."""

import statistics
from collections.abc import Callable, Iterator

import numpy as np
import pandas as pd
import xarray as xr

import exactile.xarray  # noqa: F401
from bench.harness import Row, race

# The shape of the cube at each size, and the lead that the geometric mean should reach.
SIZES = {1_000: ((40, 5, 5), 1.5), 50_000: ((500, 10, 10), 5), 2_000_000: ((1_000, 40, 50), 10)}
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


def with_bottleneck(line: Line) -> object:
    with xr.set_options(use_bottleneck=True, use_numbagg=False):
        return line(lambda own: own)


def rows() -> Iterator[Row]:
    for size, (shape, lead) in SIZES.items():
        leads = []
        for work, line in lines(shape).items():
            ours, theirs = (
                (lambda line=line: line(lambda own: own.ex)),
                (lambda line=line: line(lambda own: own)),
            )
            xr.testing.assert_allclose(ours(), theirs())
            peers = {"xarray": theirs}
            if "median" in work:
                peers["xarray with bottleneck"] = lambda line=line: with_bottleneck(line)
            row = race(f"xarray, {size:,} values: {work}", ours, peers)
            leads.append(row.speedup())
            yield row.at_least(20 if work == "`interpolate_na` of a cube" and size == max(SIZES) else 1)
        mean = statistics.geometric_mean(leads)
        yield Row(f"xarray, {size:,} values: geometric mean").expect(
            f"{lead:g}x", mean >= lead, f"{mean:.1f}x"
        )
