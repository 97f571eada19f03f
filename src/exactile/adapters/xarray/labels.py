"""Reading the names in a call, and labelling a result, as xarray does."""

from collections.abc import Hashable, Iterable
from typing import Any

import numpy as np
import xarray as xr

from exactile.adapters.questions import Labels
from exactile.adapters.xarray.internals import Labelling, Named
from exactile.notation.text import unknown_name


def check_dimensions(data: Any, dimensions: Iterable[Hashable], error: type[Exception] = ValueError) -> None:
    for dimension in dimensions:
        if dimension not in data.dims:
            raise error(unknown_name(dimension, data.dims, "dimension"))


def check_variable(data: Any, name: Any, option: str) -> None:
    """A name such as "time.month" is a part of a variable."""
    if isinstance(name, str):
        known = list(dict.fromkeys([*data.dims, *data.coords, *getattr(data, "data_vars", ())]))
        if name not in known and name.partition(".")[0] not in known:
            raise KeyError(f"{option}: {unknown_name(name, known, 'variable')}")


def keeps_attrs(keep_attrs: bool | None) -> bool:
    return xr.get_options()["keep_attrs"] is not False if keep_attrs is None else bool(keep_attrs)


def without_attrs(coords: Named) -> Named:
    bare = {name: coordinate.copy(deep=False) for name, coordinate in coords.items()}
    for coordinate in bare.values():
        coordinate.attrs = {}
    return bare


def title(name: Hashable) -> str:
    """What an error calls a variable."""
    return "the array" if name is None else f"variable {name!r}"


def labelling(labels: Labels | None) -> list[Labelling]:
    """The coordinate of the quantiles, or of an interval's parts."""
    if labels is None:
        return []
    items = np.array(labels.items)
    if labels.several:
        return [Labelling.along(labels.name, items, dtype=items.dtype)]
    return [Labelling({labels.name: xr.Variable((), items.reshape(()), fastpath=True)}, {})]


def positions(index: Any, origin: Any = None) -> Any:
    """An index's values. cftime's dates have calendars of their own, but between two is a plain duration."""
    if isinstance(index, xr.CFTimeIndex) and len(index):
        return np.array(index.values - (index[0] if origin is None else origin), "m8[us]")
    return index.values
