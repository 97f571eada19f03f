"""Which of each host's functions are replaced, and by what."""

import functools
import importlib
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

_RANKS = ("median", "quantile", "rank")
_NUMPY = ("percentile", "quantile", "median", "nanpercentile", "nanquantile", "nanmedian")


class DeclinedError(Exception):
    """Says why a call is left to the host, where that is no error of the caller's."""


class Row(NamedTuple):
    owner: Any  # a module or a class of the host's
    name: str
    load: Callable[[], Callable[..., Any]]  # gives ours, which takes the same arguments


def _numpy(numpy: Any) -> Iterator[Row]:
    for name in _NUMPY:
        yield Row(numpy, name, functools.partial(_function, "acceleration.arrays", name))


def _scipy_stats(stats: Any) -> Iterator[Row]:
    for name in ("iqr", "median_abs_deviation", "trim_mean"):
        yield Row(stats, name, functools.partial(_function, "acceleration.arrays", name))


def _scipy_ndimage(ndimage: Any) -> Iterator[Row]:
    for name in ("median_filter", "percentile_filter", "rank_filter"):
        yield Row(ndimage, name, functools.partial(_filter, name))


def _pandas(pandas: Any) -> Iterator[Row]:
    kinds = pandas.api.typing
    groupings = (kinds.SeriesGroupBy, kinds.DataFrameGroupBy, kinds.Resampler)
    for owner in (pandas.Series, pandas.DataFrame, *groupings, kinds.Rolling, kinds.Expanding):
        for name in _RANKS[:2] if owner is kinds.Resampler else _RANKS:
            yield Row(owner, name, functools.partial(_pandas_method, name))


def _pandas_method(name: str) -> Callable[..., Any]:
    return functools.partial(_function("adapters.pandas.accessor", "in_place_of_pandas"), name)


def _polars(polars: Any) -> Iterator[Row]:
    def load(name: str) -> Callable[..., Any]:
        stand_in = _function("adapters.polars.accessors", "StandIn")
        return lambda holder, /, *arguments, **options: getattr(stand_in(holder), name)(*arguments, **options)

    for owner in (polars.Expr, polars.Series):
        for name in ("rolling_median", "rolling_quantile", "rolling_median_by", "rolling_quantile_by"):
            yield Row(owner, name, functools.partial(load, name))


def _xarray(xarray: Any) -> Iterator[Row]:
    wrappers = importlib.import_module("exactile.adapters.xarray.internals").WRAPPERS
    for owner in (xarray.DataArray, xarray.Dataset, *wrappers):
        for name in _RANKS:
            if hasattr(owner, name):
                yield Row(owner, name, functools.partial(_xarray_method, name))


def _xarray_method(name: str) -> Callable[..., Any]:
    accessor = _function("adapters.xarray.accessor", "accessor")

    def through_accessor(holder: Any, /, *arguments: Any, **options: Any) -> Any:
        if not type(holder).__module__.startswith("xarray"):
            raise DeclinedError(f"{type(holder).__name__} is a subclass of the program's own")
        return getattr(accessor(holder), name)(*arguments, **options)

    return through_accessor


def _function(module: str, name: str) -> Callable[..., Any]:
    function: Callable[..., Any] = getattr(importlib.import_module(f"exactile.{module}"), name)
    return function


def _filter(name: str) -> Callable[..., Any]:
    """SciPy's answers for NaN follow no rule, so only SciPy can give them."""
    return functools.partial(_function("ndimage", name), nan_policy="raise")


# By the module that has to be imported before its rows can be found.
HOSTS: dict[str, Callable[[Any], Iterator[Row]]] = {
    "numpy": _numpy,
    "scipy.stats": _scipy_stats,
    "scipy.ndimage": _scipy_ndimage,
    "pandas": _pandas,
    "polars": _polars,
    "xarray": _xarray,
}
