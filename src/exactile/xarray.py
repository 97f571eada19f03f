"""Importing this adds `.ex` to xarray's DataArrays and Datasets, and their groups, windows and weights.

>>> import xarray as xr
>>> import exactile.xarray
>>> xr.DataArray([[1, 2], [3, 8]], dims=["time", "site"]).ex.median("time").values
array([2., 5.])
"""

import xarray as xr

from exactile.adapters.xarray import internals
from exactile.adapters.xarray.accessor import accessor

__all__: list[str] = []

xr.register_dataarray_accessor("ex")(accessor)
xr.register_dataset_accessor("ex")(accessor)
# xarray has no registry for these.
for _wrapper in (internals.GroupBy, internals.Rolling, internals.Coarsen, internals.Weighted):
    _wrapper.ex = property(accessor)
