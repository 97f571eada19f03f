"""Importing this adds `.ex` to xarray's DataArrays and Datasets, and their groups, windows and weights.

>>> import xarray as xr
>>> import exactile.xarray
>>> xr.DataArray([[1, 2], [3, 8]], dims=["time", "site"]).ex.median("time").values
array([2., 5.])
"""

import xarray as xr

from exactile.adapters.xarray.accessor import accessor
from exactile.adapters.xarray.internals import WRAPPERS

__all__: list[str] = []

xr.register_dataarray_accessor("ex")(accessor)
xr.register_dataset_accessor("ex")(accessor)
for _wrapper in WRAPPERS:  # xarray has no registry for these
    _wrapper.ex = property(accessor)
