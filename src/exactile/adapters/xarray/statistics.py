"""A statistic along dimensions: which entries go together, and the labels of the result."""

import math
import numbers
from collections.abc import Hashable, Iterable
from typing import Any, NamedTuple

import numpy as np
import xarray as xr

from exactile.adapters.questions import Query, naming
from exactile.adapters.xarray import blocks, internals, labels
from exactile.adapters.xarray.internals import RowGroups
from exactile.percentiles.options import NanPolicy
from exactile.percentiles.pipeline import check_weighting
from exactile.percentiles.statistics.percentiles import Percentiles

Dimensions = list[Hashable]


def policy_of(skipna: bool | None) -> NanPolicy | None:
    return None if skipna is None else "omit" if skipna else "propagate"


class Request(NamedTuple):
    question: Query
    dim: Any = None
    weights: Any = None
    keep_attrs: bool | None = None
    numeric_only: bool = False
    keepdims: bool = False
    as_flox: bool = False  # whether xarray would hand the groups to flox, which has its own layout

    @property
    def is_quantile(self) -> bool:
        """xarray's `quantile` has rules of its own for types and for what has no dimension."""
        return self.question.labels is not None and not self.question.per_row

    @property
    def is_own_quantile(self) -> bool:
        return self.is_quantile and not self.as_flox

    def attrs_of(self, variable: Any) -> Any:
        """In xarray's `quantile`, a variable loses them only if the global option says so too."""
        keeps = self.keep_attrs or (self.is_own_quantile and labels.keeps_attrs(None))
        return variable.attrs if keeps else None

    def job(self, values: Any, axes: tuple[int, ...]) -> blocks.Job:
        """With xarray's defaults and its type of result, which depend on the values' type."""
        question, dtype = self.question, blocks.checked(values).dtype
        is_percentile = isinstance(question.statistic, Percentiles)
        options = question.options.settled(omit_nan=not (is_percentile and dtype.kind in "mM"))
        is_narrow = dtype.kind == "f" and dtype.itemsize < 8 and not blocks.is_foreign(values)
        if is_percentile and is_narrow and not options.definition.picks:
            may_widen = options.omit_nan and not self.as_flox
            by_numbagg = may_widen and (
                internals.widens_medians(values) or internals.dask_widens_medians(values)
            )
            if question.labels or by_numbagg:
                options = options._replace(into=np.dtype(np.float64))
        return blocks.Job(question.under(options), axes, question.per_row or self.weights is not None)

    def on_array(self, values: Any, axis: Any = None) -> Any:
        """For xarray's `reduce`."""
        if axis == ():
            return values
        given = range(values.ndim) if axis is None else [axis] if isinstance(axis, numbers.Integral) else axis
        axes = tuple(int(one) - values.ndim for one in given)
        return self.job(values, axes).on(values)


def answer(data: Any, grouping: Any, request: Request) -> Any:
    check_weighting(request.question.options, request.weights)
    is_linear = request.question.options.definition.name == "linear" and not request.question.per_row
    as_flox = grouping is not None and is_linear and request.weights is None and internals.uses_flox(data)
    groups = None if grouping is None else internals.groups_of(grouping, as_flox)
    along = _dimensions(data, request.dim, groups)
    if groups and not set(groups.codes.dims) <= set(along):
        if as_flox and not _overlap(groups, data):
            return _ignoring_groups(data, groups, along, request)
        if request.weights is None and not request.question.per_row:
            return _group_by_group(data, grouping, groups, request._replace(as_flox=as_flox))
        if _overlap(groups, data):
            raise ValueError("these groups overlap, so an entry has no one group; ask for each by itself")
        groups = None  # they make no difference along other dimensions
    if request.weights is not None:
        request = request._replace(weights=_matched_weights(data, request.weights))
    request = request._replace(keep_attrs=labels.keeps_attrs(request.keep_attrs), as_flox=as_flox)

    variables, coords = internals.variables_of(data)
    is_array, results = isinstance(data, xr.DataArray), {}
    for name, variable in variables.items():
        if is_array or not _is_left_out(variable, along, request):
            with naming(labels.title(name)):
                results[name] = _answer_variable(variable, along, groups, request, is_array)
    added = labels.labelling(request.question.labels)
    if not request.question.per_row:
        if is_array and groups and groups.changes_nothing and not (request.is_quantile or as_flox):
            along = [name for name in along if name not in groups.sizes]
        coords = {name: own for name, own in coords.items() if _outlasts(own, along, request)}
        added += groups.labels if groups else []
    return internals.rebuild(data, results, coords, added, bool(request.keep_attrs))


def _dimensions(data: Any, dim: Any, groups: RowGroups | None) -> Dimensions:
    grouped = [own for own in groups.codes.dims if own in data.dims] if groups else []
    if dim is None or dim is ...:
        return grouped if groups and dim is None else list(data.dims)
    along = [dim] if isinstance(dim, str) or not isinstance(dim, Iterable) else list(dict.fromkeys(dim))
    labels.check_dimensions(data, along)
    if 0 < len(set(grouped) & set(along)) < len(grouped):
        raise ValueError(f"the groups span {tuple(grouped)}, so dim={dim!r} must hold all of those or none")
    return along


def _ignoring_groups(data: Any, groups: RowGroups, along: Dimensions, request: Request) -> Any:
    """Along other dimensions flox keeps every entry, in a group or not, and only its layout shows."""
    if isinstance(data, xr.DataArray):
        result = answer(data, None, request)
        return result.transpose(..., *_several(request)) if groups.codes.ndim == 1 else result
    grouped = set(groups.codes.dims)
    if any(not grouped <= set(own.dims) for own in data.data_vars.values()):
        data = xr.broadcast(data, exclude=set(data.dims) - grouped - set(along))[0]
    return answer(data, None, request)


def _group_by_group(data: Any, grouping: Any, groups: RowGroups, request: Request) -> Any:
    """Where groups overlap or lie across the slices, xarray takes them apart and joins their results."""
    if request.is_quantile:
        dim = internals.grouped_dimension(grouping) if request.dim is None else request.dim
        own = request._replace(dim=dim)
        return grouping.map(lambda group: answer(group, None, own))
    if isinstance(data, xr.Dataset):
        options = {"numeric_only": request.numeric_only}
    else:  # xarray's short cut would keep the labels of the entries that are in no group
        options = {"shortcut": _overlap(groups, data) or bool((groups.codes.values >= 0).all())}
    return grouping.reduce(request.on_array, request.dim, keep_attrs=request.keep_attrs, **options)


def _overlap(groups: RowGroups, data: Any) -> bool:
    return not set(groups.codes.dims) <= set(data.dims)


def _matched_weights(data: Any, weights: Any) -> Any:
    """A Variable, in the order of the values' labels."""
    labels.check_variable(data, weights, "weights")
    weights = data[weights] if isinstance(weights, str) else weights
    if not isinstance(weights, xr.DataArray):
        raise TypeError(
            f"weights must be a DataArray, whose dimensions have names, not a {type(weights).__name__}"
        )
    labels.check_dimensions(data, weights.dims)
    for name, index in weights.indexes.items():
        if name in data.xindexes and not index.equals(wanted := data.indexes[name]):
            if len(lacking := wanted.difference(index)):
                raise ValueError(
                    f"the weights lack {name}={lacking[0]}; give one for each label of the values"
                )
            weights = weights.sel({name: wanted})
    return weights.variable


def _is_left_out(variable: Any, along: Dimensions, request: Request) -> bool:
    """Whether `numeric_only` drops a Dataset's variable."""
    if not request.numeric_only:
        return False
    is_numpy = isinstance(variable.dtype, np.dtype)
    if variable.dims and set(along).isdisjoint(variable.dims):
        return not (is_numpy or request.is_quantile)
    if request.is_quantile or not is_numpy:
        return not (is_numpy and variable.dtype.kind in "biufcm")
    is_cftime = variable.dtype == object and variable.size and hasattr(variable.values.flat[0], "calendar")
    return bool(variable.dims) and variable.dtype.kind not in "biufcmM" and not is_cftime


def _outlasts(coordinate: Any, along: Dimensions, request: Request) -> bool:
    return set(along).isdisjoint(coordinate.dims) if coordinate.dims else not request.is_own_quantile


def _answer_variable(
    variable: Any, along: Dimensions, groups: RowGroups | None, request: Request, is_array: bool
) -> Any:
    if groups and not set(groups.codes.dims).isdisjoint(variable.dims):
        return _by_group(variable, along, groups, request, is_array)
    own, dims = [name for name in variable.dims if name in along], variable.dims
    attrs = request.attrs_of(variable)
    if groups and request.as_flox and not own:  # it is repeated for each quantile too
        several = request.question.several
        sizes = {several.name: len(several.items)} if several else {}
        return variable.set_dims(groups.sizes | sizes | dict(variable.sizes)).copy()
    if own or not dims or (is_array and (request.question.per_row or request.weights is not None)):
        job = request.job(variable.data, tuple(dims.index(name) - len(dims) for name in own))
        values = job.on(variable.data, _spread(request.weights, variable))
        kept = dims if request.question.per_row else [name for name in dims if name not in own]
        result = xr.Variable((*_several(request), *kept), values, attrs, fastpath=True)
        result = result.set_dims(dims) if request.keepdims else result
    else:
        result = variable.copy(deep=False)
        result.attrs = variable.attrs if request.is_quantile else attrs or {}
    return _for_each_group(result, groups) if groups and not request.question.per_row else result


def _by_group(variable: Any, along: Dimensions, groups: RowGroups, request: Request, is_array: bool) -> Any:
    attrs = request.attrs_of(variable)
    if not set(groups.codes.dims) <= set(variable.dims):
        variable = variable.set_dims({**variable.sizes, **groups.codes.sizes})
    dims, several = variable.dims, _several(request)
    extents = {name: size for name, size in variable.sizes.items() if name in along}
    codes = (
        groups.codes.values if groups.codes.dims == tuple(extents) else groups.codes.set_dims(extents).values
    )
    job = request.job(variable.data, tuple(dims.index(name) - len(dims) for name in extents))
    job = job._replace(codes=codes.reshape(-1), groups=math.prod(groups.sizes.values()))
    if variable.dtype.kind in "biu" and not _occurs(groups).all():
        job = job._replace(may_have_gaps=True)
    values = job.on(variable.data, _spread(request.weights, variable))
    if request.question.per_row:
        return xr.Variable((*several, *dims), values, attrs)

    others, keys = [name for name in dims if name not in along], list(groups.sizes)
    if len(keys) > 1 and not request.as_flox:
        order = [*others, *several, *keys] if is_array else [*several, *others, *keys]
    elif is_array:  # the keys take the place of their dimension, if they have just one
        earlier = dims[: dims.index(groups.codes.dims[0])] if groups.codes.ndim == 1 else dims
        place = len(set(earlier) & set(others))
        order = [*others[:place], *keys, *others[place:], *several]
    elif not request.as_flox:
        order = [*keys, *several, *others]
    else:
        order = (
            [*keys, *others, *several] if len(keys) == groups.codes.ndim == 1 else [*others, *keys, *several]
        )
    values = values.reshape((*values.shape[:-1], *groups.sizes.values()))
    return xr.Variable(
        order, values.transpose([[*several, *others, *keys].index(name) for name in order]), attrs
    )


def _for_each_group(result: Any, groups: RowGroups) -> Any:
    """A variable that the groups don't divide is in each of them, unless that is empty."""
    sizes = {**groups.sizes, **result.sizes} if len(groups.sizes) == 1 else {**result.sizes, **groups.sizes}
    spread, occurs = result.set_dims(sizes).copy(), _occurs(groups)
    if not occurs.all():
        spread = spread.where(xr.Variable(tuple(groups.sizes), occurs))
        spread.attrs = result.attrs
    return spread


def _occurs(groups: RowGroups) -> Any:
    shape = tuple(groups.sizes.values())
    counts = np.bincount(groups.codes.values.reshape(-1) + 1, minlength=math.prod(shape) + 1)
    return counts[1:].reshape(shape) > 0


def _several(request: Request) -> Dimensions:
    return [several.name] if (several := request.question.several) else []


def _spread(weights: Any, variable: Any) -> Any:
    if weights is not None and not set(weights.dims) <= set(variable.dims):
        raise ValueError(f"it lacks a dimension of the weights, {weights.dims}; leave it out")
    return None if weights is None else weights.set_dims(variable.sizes).data


def answer_weighted(array: Any, request: Request) -> Any:
    """As xarray's `weighted`: only the labels that both have count, and dimensions of size 1 are dropped."""
    dim, weights = array.dims if request.dim is None else request.dim, request.weights
    if not (set(weights.dims) <= set(array.dims) and _are_aligned(array, weights)):
        array, weights = xr.broadcast(*xr.align(array, weights, join="inner", copy=False))
    along, amounts = _dimensions(array, dim, None), weights.variable
    if request.question.options.nan_policy == "propagate":  # a NaN of no weight still spoils its slice
        amounts = (amounts * array.variable.notnull()) + array.variable.isnull()
    request = request._replace(weights=amounts, keep_attrs=labels.keeps_attrs(request.keep_attrs))
    with naming(labels.title(array.name)):
        result = _answer_variable(array.variable, along, None, request, True)
    result.attrs = array.attrs if request.keep_attrs else {}
    coords = internals.variables_of(weights)[1] | internals.variables_of(array)[1]
    coords = {name: own for name, own in coords.items() if set(along).isdisjoint(own.dims)}
    coords = coords if request.keep_attrs else labels.without_attrs(coords)
    whole = internals.rebuild(
        array, {array.name: result}, coords, labels.labelling(request.question.labels), True
    )
    return whole.squeeze() if 1 in result.shape else whole


def _are_aligned(array: Any, weights: Any) -> bool:
    own = array.xindexes
    has_same_labels = all(name in own and index.equals(own[name]) for name, index in weights.xindexes.items())
    return has_same_labels and all(array.sizes[name] == size for name, size in weights.sizes.items())
