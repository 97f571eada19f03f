"""`.ex` on xarray's objects."""

import math
import numbers
from collections.abc import Callable, Hashable, Iterable, Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import xarray as xr

from exactile.columns.column import PLAIN
from exactile.columns.ordinals import Array
from exactile.frames.accessor import Accessor, WindowQuestion, Windows
from exactile.frames.questions import Labels, Question
from exactile.notation.text import unknown_name
from exactile.percentiles.partition import Partition
from exactile.percentiles.rolling import rolling
from exactile.xarray import blocks
from exactile.xarray.groups import Groups, of_groupby


class XarrayAccessor(Accessor):
    """Exact statistics, labelled as xarray labels its own. Data that Dask holds stays lazy.

    Besides `method`, `weights`, `nan_policy`, `exact` and `default`, each takes `dim`, `by` for whatever
    `groupby` takes, `keep_attrs`, and `transform=True` for a result at each entry.
    """

    _second_argument = "dim"

    def __init__(self, source: Any) -> None:
        self._grouping = None if isinstance(source, xr.DataArray | xr.Dataset) else source
        self._data = source if self._grouping is None else source._original_obj

    def rolling(
        self,
        dim: Mapping[Hashable, Any] | None = None,
        min_periods: int | None = None,
        center: bool | Mapping[Hashable, bool] = False,
        *,
        closed: str = "right",
        nan_policy: str | None = None,
        **window: Any,
    ) -> "XarrayWindows":
        """Moving windows along one dimension: `time=30` steps, `time="30d"` of its coordinate, or None."""
        given = dict([*(dim or {}).items(), *window.items()])
        if len(given) != 1 or self._grouping is not None:
            raise ValueError("windows move along one dimension of ungrouped data, as in rolling(time=30)")
        blocks.check_dimensions(self._data, given)
        center = center.get(next(iter(given)), False) if isinstance(center, Mapping) else center
        options = {"center": center, "closed": closed, "min_periods": min_periods, "nan_policy": nan_policy}
        return XarrayWindows(self._data, *given.popitem(), options)

    def _answer(
        self,
        question: Question,
        *,
        dim: Any = None,
        by: Any = None,
        weights: Any = None,
        transform: bool = False,
        keep_attrs: bool | None = True,
        numeric_only: bool = False,
        **unknown: Any,
    ) -> Any:
        if unknown or (by is not None and self._grouping is not None):
            raise TypeError(f".ex has no option {min(unknown or ['by'])}= here")
        for name in by if isinstance(by, list) else [by]:
            _check_variable(self._data, name, "by")
        data, grouping = self._data, self._grouping if by is None else self._data.groupby(by)
        groups = None if grouping is None else of_groupby(grouping)
        along = _dimensions(data, dim, groups)
        if groups and not set(groups.codes.dims) & set(along):
            groups = None  # as in xarray, groups make no difference along other dimensions
        weights = None if weights is None else _matched_weights(data, weights)
        if numeric_only and isinstance(data, xr.Dataset):
            data = data.drop_vars(
                [
                    name
                    for name, array in data.items()
                    if array.dtype.kind not in "biuf" and set(along) & set(array.dims)
                ]
            )
        question = question.transformed() if transform else question

        def answer(array: Any) -> Any:
            alone, is_grouped = array is data, groups and set(groups.codes.dims) & set(array.dims)
            if groups and is_grouped and (lacking := [d for d in groups.codes.dims if d not in array.dims]):
                array = array.expand_dims({dimension: data.sizes[dimension] for dimension in lacking})
            own = [dimension for dimension in along if dimension in array.dims]
            result = array.variable
            if own or alone:
                result = _variable(question, array, weights, own, groups if is_grouped else None, alone)
            if groups and not (is_grouped or question.per_row):  # each group holds the whole variable
                return result.set_dims({**groups.sizes, **result.sizes})
            return result

        labels = question.labels
        coordinates: dict[Hashable, Any] = {}
        if groups and not question.per_row:
            coordinates |= {
                name: (name, index, groups.attributes[name] if keep_attrs is not False else {})
                for name, index in groups.labels.items()
            }
        if labels:
            coordinates[labels.name] = list(labels.items) if labels.several else labels.items[0]
        result = _each_variable(
            data, answer, [] if question.per_row else along, coordinates, keep_attrs is not False
        )
        # xarray's own quantile leaves out the coordinates that have no dimension.
        scalars = [
            name
            for name, coordinate in data.coords.items()
            if not coordinate.ndim and name not in coordinates
        ]
        return result.drop_vars(scalars) if labels and not question.per_row else result


def of_windows(windows: Any) -> "XarrayWindows":
    """`.ex` after xarray's own `rolling`."""
    sizes, centers = (dict(zip(windows.dim, own, strict=True)) for own in (windows.window, windows.center))
    return XarrayAccessor(windows.obj).rolling(sizes, windows.min_periods, centers)


def _dimensions(data: Any, dim: Any, groups: Groups | None) -> list[Hashable]:
    if dim is ... or dim is None:
        return list(groups.codes.dims if groups and dim is None else data.dims)
    given = list(dim) if isinstance(dim, Iterable) and not isinstance(dim, str) else [dim]
    blocks.check_dimensions(data, given)
    grouped = groups.codes.dims if groups and set(groups.codes.dims) & set(given) else ()
    return list(dict.fromkeys([*grouped, *given]))


def _check_variable(data: Any, name: Any, option: str) -> None:
    """A name such as "time.month" is a part of a variable."""
    known = list(dict.fromkeys([*data.dims, *data.coords, *getattr(data, "data_vars", ())]))
    if isinstance(name, str) and name not in known and name.partition(".")[0] not in known:
        raise KeyError(f"{option}: {unknown_name(name, known, 'variable')}")


def _matched_weights(data: Any, weights: Any) -> Any:
    _check_variable(data, weights, "weights")
    weights = data[weights] if isinstance(weights, str) else weights
    if not isinstance(weights, xr.DataArray):
        raise TypeError(
            f"weights must be a DataArray, whose dimensions have names, not a {type(weights).__name__}"
        )
    blocks.check_dimensions(data, weights.dims)
    for name, index in weights.indexes.items():
        if name in data.indexes and not index.equals(data.indexes[name]):
            if len(lacking := data.indexes[name].difference(index)):
                raise ValueError(
                    f"the weights lack {name}={lacking[0]}; give one for each label of the values"
                )
            weights = weights.sel({name: data.indexes[name]})
    return weights


def _variable(
    question: Question, array: Any, weights: Any, along: list[Hashable], groups: Groups | None, alone: bool
) -> Any:
    if weights is not None and not set(weights.dims) <= set(array.dims):
        raise ValueError(
            f"variable {array.name!r} lacks a dimension of the weights, {weights.dims}; leave it out"
        )
    extents = {dimension: array.sizes[dimension] for dimension in along}
    keys = groups.sizes if groups else {}
    several: dict[Hashable, int] = (
        {question.several.name: len(question.several.items)} if question.several else {}
    )
    sizes = {**(extents if question.per_row else keys), **several}
    codes = groups.codes.set_dims(extents).values.reshape(-1) if groups else None
    compute = partial(
        _answer_block, question, len(along), codes, math.prod(keys.values()), tuple(sizes.values())
    )
    variable = blocks.over_blocks(array, weights, along, compute, sizes)

    others = [dimension for dimension in array.dims if dimension not in along]
    if question.per_row:
        return variable.transpose(*several, *array.dims)
    if not groups:
        return variable.transpose(*several, *others)
    if len(keys) > 1:
        return (
            variable.transpose(*others, *several, *keys)
            if alone
            else variable.transpose(*several, *others, *keys)
        )
    if not alone:
        return variable.transpose(*keys, *several, *others)
    earlier = array.dims[: array.dims.index(groups.codes.dims[0])] if groups.codes.ndim == 1 else array.dims
    place = len([one for one in earlier if one in others])
    return variable.transpose(*others[:place], *keys, *others[place:], *several)


def _answer_block(
    question: Question,
    depth: int,
    codes: Array | None,
    groups: int,
    sizes: tuple[int, ...],
    block: Any,
    weights: Any = None,
) -> Any:
    column = blocks.read(block)
    shape = column.values.shape
    outer = shape[: len(shape) - depth]
    if weights is not None and not np.any(weights):
        # A chunk may hold only weights of zero, which is no fault of the whole.
        column, weights = replace(column, absent=np.ones(shape, bool)), None
    amounts = question.weights(None if weights is None else np.broadcast_to(weights, shape), column)
    box, column = question.statistic.box(column), replace(column, box=PLAIN)
    if codes is None:
        results = question.answer(Partition(column, amounts, tuple(range(len(outer), len(shape)))))
    else:
        # Each slice has its own groups, and one more for the entries that are in none.
        span = math.prod(outer) * (groups + 1)
        starts: Array = np.arange(0, span, groups + 1, dtype=np.int32 if span < 2**31 else np.int64)
        every = (starts[:, None] + codes.astype(starts.dtype)).reshape(-1)
        amounts = amounts and amounts.like(amounts.array.reshape(-1))
        results = question.answer(Partition(column.reshaped((len(every),)), amounts, codes=every, span=span))
        if question.per_row:
            results = results.without(np.tile(codes == groups, len(starts)))
        else:
            results = results.take((starts[:, None] + np.arange(groups)).reshape(-1))
    return box.array(results.with_nan().values.reshape((*outer, *sizes)))


def _each_variable(
    data: Any,
    answer: Callable[[Any], Any],
    gone: list[Hashable],
    coordinates: dict[Hashable, Any],
    keep_attrs: bool,
) -> Any:
    def variable(array: Any) -> Any:
        result = answer(array).copy(deep=False)
        result.attrs = dict(array.attrs) if keep_attrs else {}
        return result

    lost = [name for name, coordinate in data.coords.items() if set(gone) & set(coordinate.dims)]
    kept = data.coords.to_dataset().drop_vars(lost).coords
    if isinstance(data, xr.DataArray):
        result = xr.DataArray(variable(data), kept, name=data.name)
    else:
        result = xr.Dataset({name: variable(array) for name, array in data.items()}, kept)
    result.attrs = dict(data.attrs) if keep_attrs else {}
    return result.assign_coords(coordinates)


@dataclass(frozen=True, repr=False, eq=False)
class XarrayWindows(Windows):
    _data: Any
    _dimension: Hashable
    _window: Any
    _options: dict[str, Any]

    def _answer(self, question: WindowQuestion, several: Labels | None) -> Any:
        data, dimension = self._data, self._dimension
        counts_steps = self._window is None or isinstance(self._window, numbers.Integral)
        options = {**self._options, "times": None if counts_steps else _times(data[dimension]), "axis": -1}
        options["nan_policy"] = options["nan_policy"] or "omit"
        added: dict[Hashable, int] = {several.name: len(several.items)} if several else {}
        compute = partial(_roll_block, question, self._window, options, bool(several))

        def answer(array: Any) -> Any:
            if dimension not in array.dims:
                return array.variable
            sizes = {dimension: array.sizes[dimension], **added}
            return blocks.over_blocks(array, None, [dimension], compute, sizes).transpose(*added, *array.dims)

        return _each_variable(data, answer, [], {several.name: list(several.items)} if several else {}, True)


def _times(coordinate: Any) -> Any:
    """cftime's dates have calendars of their own, but the time between two is a plain duration."""
    index = coordinate.to_index()
    return (index - index[0]).values if isinstance(index, xr.CFTimeIndex) and len(index) else index.values


def _roll_block(
    question: WindowQuestion, window: Any, options: dict[str, Any], several: bool, block: Any
) -> Any:
    results = question(rolling(block, window, **options))
    return np.moveaxis(results, 0, -1) if several else results
