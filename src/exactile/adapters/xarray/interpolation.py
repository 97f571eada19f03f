"""`interpolate_na` and `interp`, along one dimension."""

import math
import numbers
from collections.abc import Hashable
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from exactile.adapters.questions import naming
from exactile.adapters.xarray import blocks, internals, labels
from exactile.adapters.xarray.internals import Labelling
from exactile.columns.ordinals import Array
from exactile.curves.tabulated import interp, without_gaps


def read_ends(method: str, fill_value: Any) -> tuple[Any, Any]:
    """The results before the first known value and after the last."""
    if method != "linear" or isinstance(fill_value, str):
        given = f"method={method!r}" if method != "linear" else f"fill_value={fill_value!r}"
        raise ValueError(f"{given} is not offered, as .ex only joins known values by lines; leave out .ex")
    left, right = np.broadcast_to(np.nan if fill_value is None else fill_value, 2).tolist()
    return left, right


def fill_gaps(
    data: Any, dim: Hashable, use_coordinate: Any, ends: tuple[Any, Any], limit: Any, max_gap: Any, keep: bool
) -> Any:
    labels.check_dimensions(data, [dim])
    if use_coordinate is False:
        places = np.arange(data.sizes[dim])
    else:
        index = data.get_index(dim) if use_coordinate is True else data.coords[use_coordinate].to_index()
        if not (index.is_monotonic_increasing and index.is_unique):
            raise ValueError(
                f"the coordinate {index.name!r} must rise strictly; sort it, and drop duplicates"
            )
        places = _numeric(index)
    if max_gap is not None and places.dtype.kind in "mM":
        if isinstance(max_gap, numbers.Real) and not isinstance(max_gap, np.timedelta64):
            raise TypeError(f"max_gap={max_gap} has no unit; give a duration such as '3D'")
        max_gap = pd.Timedelta(max_gap).to_timedelta64()
    elif max_gap is not None and not isinstance(max_gap, numbers.Real):
        raise TypeError(f"max_gap={max_gap!r} is not a number, as the places along {dim!r} are")

    variables, coords = internals.variables_of(data)
    for name, variable in variables.items():
        if dim in variable.dims:
            axis, values = variable.dims.index(dim) - variable.ndim, variable.data
            if variable.dtype.kind in "biuSU":  # it has no gaps, but a limit makes room for them
                values = values.copy() if limit is None and max_gap is None else variable.where(True).data
            else:
                compute = partial(_fill_block, places, axis, ends, limit, max_gap)
                values = blocks.over_slices(compute, [_checked(name, values)], (axis,), (), None)
            variables[name] = xr.Variable(
                variable.dims, values, variable.attrs if keep else None, fastpath=True
            )
    coords = coords if keep or isinstance(data, xr.Dataset) else labels.without_attrs(coords)
    return internals.rebuild(data, variables, coords, [], True)


def _fill_block(places: Array, axis: int, ends: Any, limit: Any, max_gap: Any, values: Array) -> Any:
    filled = _joined(places, axis, ends, values)
    if limit is None and max_gap is None and np.isnan(ends).all():
        return filled
    gaps, last = np.isnan(np.moveaxis(values, axis, -1)), len(places) - 1
    steps = np.arange(len(places))
    before = np.maximum.accumulate(np.where(gaps, -1, steps), -1)  # the step of the last known value
    stays = np.broadcast_to(gaps.sum(-1, keepdims=True) >= last, gaps.shape)  # xarray needs two known values
    if limit is not None:
        stays = stays | (steps - before > limit)
    if max_gap is not None:
        after = np.minimum.accumulate(np.where(gaps, last, steps)[..., ::-1], -1)[..., ::-1]
        stays = stays | (places[after] - places[before.clip(0)] > max_gap)
    np.moveaxis(filled, axis, -1)[gaps & stays] = np.nan
    return filled


def _joined(places: Array, axis: int, ends: Any, values: Array) -> Array:
    if values.ndim > 1 or values.dtype != np.float64 or (gaps := np.isnan(values)).all():
        return without_gaps(places, values, ends[0], ends[1], axis)
    # In one long series, it is quicker to pass on only the known values that border a gap.
    filled, borders = values.copy(), np.flatnonzero(gaps[1:] != gaps[:-1])
    if len(borders):
        knots = borders + gaps[borders]
        knots = knots[np.diff(knots, prepend=-1) > 0]
        rows = np.flatnonzero(gaps)
        filled[rows] = interp(places[rows], places[knots], values[knots], *ends)
    return filled


def at_points(data: Any, dim: Hashable, given: Any, ends: tuple[Any, Any]) -> Any:
    labels.check_dimensions(data, [dim])
    index = data.get_index(dim)
    if not (index.is_monotonic_increasing or index.is_monotonic_decreasing):
        return at_points(data.sortby(dim), dim, given, ends)
    points = _read_points(data, dim, given, index)
    new = points.values
    if isinstance(index, xr.CFTimeIndex):
        new = labels.positions(xr.CFTimeIndex(new.ravel()), index[0]).reshape(new.shape)
    along = partial(
        _interp_variable, dim=dim, places=_numeric(index), new=xr.Variable(points.dims, new), ends=ends
    )

    variables, coords = internals.variables_of(data)
    coords.pop(dim, None)
    for name, variable in variables.items():
        if dim in variable.dims and (isinstance(data, xr.DataArray) or variable.dtype.kind in "iufcmM"):
            _checked(name, variable.data)
    for named in (variables, coords):
        for name, variable in list(named.items()):
            if dim in variable.dims and variable.dtype.kind in "iuf":
                named[name] = along(variable)
            elif dim in variable.dims:  # text takes the nearest value, and xarray places times
                theirs = xr.Dataset({name: named.pop(name)}, {dim: index}).interp({dim: points})
                named.update(internals.variables_of(theirs)[0])
    return internals.rebuild(data, variables, coords, _new_labels(data, dim, given, points), True)


def _read_points(data: Any, dim: Hashable, given: Any, index: Any) -> Any:
    """As a Variable. Text stands for times."""
    if isinstance(given, xr.DataArray | xr.Variable):
        points = xr.Variable(given.dims, given.values, given.attrs)
    elif np.ndim(given) > 1:
        raise ValueError(f"the points along {dim!r} have several axes; give a DataArray, which names them")
    else:
        points = xr.Variable((dim,) if np.ndim(given) else (), np.asarray(given), data[dim].attrs)
    if points.dtype.kind in "USO" and isinstance(index, pd.DatetimeIndex):
        return points.copy(data=points.values.astype("datetime64[ns]"))
    if points.dtype.kind in "US" and isinstance(index, xr.CFTimeIndex):
        dates = [
            xr.date_range(text, periods=1, calendar=index.calendar, use_cftime=True)[0]
            for text in points.values.flat
        ]
        return points.copy(data=np.reshape(dates, points.shape))
    return points


def _interp_variable(variable: Any, dim: Hashable, places: Array, new: Any, ends: tuple[Any, Any]) -> Any:
    """The points' own dimensions take the place of `dim`. Along those that the values share, they pair up."""
    axis, values = variable.dims.index(dim) - variable.ndim, variable.data
    others = [name for name in variable.dims if name != dim]
    own = {name: size for name, size in new.sizes.items() if name not in others}
    if len(own) == new.ndim:
        points = new.values.reshape(-1)
    elif variable.chunks is None:
        shared = new.set_dims({name: new.sizes.get(name, 1) for name in (*others, *own)}).values
        points = np.moveaxis(shared.reshape((*shared.shape[: len(others)], -1)), -1, axis)
    else:
        raise ValueError("points that differ from slice to slice need the values in memory; call .compute()")
    compute = partial(_interp_block, places, axis, ends, points)
    results = blocks.over_slices(compute, [values], (axis,), (), (math.prod(own.values()),))
    result = xr.Variable(
        (*others, *own), results.reshape((*results.shape[:-1], *own.values())), variable.attrs
    )
    order = (part for name in variable.dims for part in (new.dims if name == dim else [name]))
    return result.transpose(*dict.fromkeys(order))


def _interp_block(places: Array, axis: int, ends: tuple[Any, Any], points: Array, values: Array) -> Array:
    return np.moveaxis(interp(points, places, values, *ends, axis=axis), axis, -1)


def _new_labels(data: Any, dim: Hashable, given: Any, points: Any) -> list[Labelling]:
    added = []
    if isinstance(given, xr.DataArray):
        for name, index in given.xindexes.items():
            if name != dim and name in data.xindexes and not index.equals(data.xindexes[name]):
                raise IndexError(f"the points and the values have different labels along {name!r}")
        added.append(Labelling(dict(given.coords.variables), dict(given.xindexes)))
    if points.dims == (dim,):
        return [*added, Labelling.along(dim, points.values, points.attrs, points.dtype)]
    return [*added, Labelling({dim: points}, {})]


def _numeric(index: Any) -> Any:
    if (places := labels.positions(index)).dtype.kind not in "iufmM":
        raise TypeError(f"the coordinate {index.name!r} holds neither numbers nor times")
    return places


def _checked(name: Hashable, values: Any) -> Any:
    with naming(labels.title(name)):
        if values.dtype.kind not in "iuf" or hasattr(values, "units"):
            raise TypeError(f"its type, {values.dtype}, is not plain real numbers; leave it out")
        return blocks.checked(values)
