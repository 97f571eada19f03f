"""Which of each host's functions are replaced, and by what."""

from typing import NamedTuple

_RANKS = ("median", "quantile", "rank")
_GROUPINGS = ("api.typing.SeriesGroupBy", "api.typing.DataFrameGroupBy", "api.typing.Resampler")
_WRAPPERS = (
    "core.groupby.{}GroupBy",
    "core.resample.{}Resample",
    "computation.rolling.{}Rolling",
    "computation.rolling.{}Coarsen",
    "computation.weighted.{}Weighted",
)


class DeclinedError(Exception):
    """Says why a call is left to the host, where that is no error of the caller's."""


class Row(NamedTuple):
    ours: str  # takes the function's name, and then its arguments
    names: tuple[str, ...]
    owners: tuple[str, ...] = ("",)  # the classes that have any of them. An empty name is the module itself


# By the module that has to be imported before its functions can be found.
HOSTS = {
    "numpy": Row(
        "exactile.acceleration.arrays:numpy",
        ("percentile", "quantile", "median", "nanpercentile", "nanquantile", "nanmedian"),
    ),
    "scipy.stats": Row("exactile.acceleration.arrays:stats", ("iqr", "median_abs_deviation", "trim_mean")),
    "scipy.ndimage": Row(
        "exactile.acceleration.arrays:ndimage", ("median_filter", "percentile_filter", "rank_filter")
    ),
    "pandas": Row(
        "exactile.adapters.pandas.accessor:stand_in",
        (*_RANKS, "qcut"),
        ("", "Series", "DataFrame", *_GROUPINGS, "api.typing.Rolling", "api.typing.Expanding"),
    ),
    "polars": Row(
        "exactile.adapters.polars.accessors:stand_in",
        ("rolling_median", "rolling_quantile", "rolling_median_by", "rolling_quantile_by"),
        ("Expr", "Series"),
    ),
    "xarray": Row(
        "exactile.adapters.xarray.accessor:stand_in",
        _RANKS,
        tuple(path.format(data) for data in ("DataArray", "Dataset") for path in ("{}", *_WRAPPERS)),
    ),
}
