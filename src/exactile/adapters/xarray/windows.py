"""`.ex` after `rolling` and `coarsen`."""

import abc
import numbers
import warnings
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import xarray as xr

from exactile.adapters.accessor import MovingStatistics, Spreads
from exactile.adapters.questions import THE_MEDIAN, Percent, Query, naming, quantiles_at
from exactile.adapters.xarray import blocks, internals, labels
from exactile.adapters.xarray.internals import Named
from exactile.adapters.xarray.statistics import Request, policy_of
from exactile.percentiles.methods import Method
from exactile.percentiles.options import NO_DEFAULT, NanPolicy, read_options
from exactile.percentiles.rolling import rolling
from exactile.percentiles.statistics.rank import OwnRanks


class Windows(Spreads):
    """Exact statistics of each window."""

    def quantile(self, q: Any, **options: Any) -> Any:
        """The quantile `q` of each window, from 0 to 1, or a list of them."""
        return self._ask(quantiles_at(q, "default" in options), **options)

    def median(self, keep_attrs: bool | None = None, *, dim: Any = None, **options: Any) -> Any:
        """xarray's `median`, which takes a `dim` only to warn of it."""
        if dim is not None:
            message = "Reductions are applied along the windows; leave out dim="
            warnings.warn(message, FutureWarning, stacklevel=3)
        return self._ask(THE_MEDIAN, keep_attrs=keep_attrs, **options)

    def _ask(
        self, question: Query, *, keep_attrs: bool | None = None, skipna: bool | None = None,
        method: Method = "linear", nan_policy: NanPolicy | None = None, exact: bool = False,
        default: Any = NO_DEFAULT,
    ) -> Any:  # fmt: skip
        options = read_options(method, nan_policy or policy_of(skipna), exact, default)
        return self._answer(question.under(options), keep_attrs, skipna)

    @abc.abstractmethod
    def _answer(self, question: Query, keep_attrs: bool | None, skipna: bool | None) -> Any: ...


@dataclass(repr=False, eq=False)
class Coarsened(Windows):
    """Exact statistics of the windows of `coarsen`, which lie side by side."""

    _coarsen: Any

    def _answer(self, question: Query, keep_attrs: bool | None, skipna: bool | None) -> Any:
        if (named := question.labels) is None:
            return self._coarsen.reduce(Request(question).on_array, keep_attrs)
        # `reduce` can't add a dimension, so each quantile is asked by itself.
        results, options = [], question.options
        for given in question.statistic.quantiles.given:
            one = quantiles_at(Percent(given) if named.name == "percentile" else given, options.has_default)
            results.append(self._answer(one._replace(labels=None, options=options), keep_attrs, skipna))
        if not named.several:
            return results[0].assign_coords({named.name: named.items[0]})
        joined = xr.concat(results, named.name, coords="minimal", compat="override", join="override")
        return joined.assign_coords({named.name: list(named.items)})


@dataclass(repr=False, eq=False)
class Moving(MovingStatistics, Windows):
    """Exact statistics of a window at each entry."""

    _data: Any
    _sizes: Named  # by dimension: a count of steps; or along just one, a duration or None
    _centers: Named  # by dimension
    _fewest: Named  # `min_periods`, by variable
    _closed: Any = "right"
    _nan_policy: NanPolicy | None = None

    def rank(self, *, pct: bool = False, keep_attrs: bool | None = None) -> Any:
        """Each entry's rank in its window, with the `pct` and `keep_attrs` of xarray's `rank`."""
        if len(self._sizes) > 1:
            raise ValueError("rank takes windows along one dimension; percentile_rank takes several")
        return self._ask(Query(OwnRanks.by_method("average", scale=bool(pct))), keep_attrs=keep_attrs)

    def _answer(self, question: Query, keep_attrs: bool | None, skipna: bool | None) -> Any:
        nan_policy = question.options.nan_policy or self._nan_policy or "omit"
        question = question.under(question.options._replace(nan_policy=nan_policy))
        several = question.several
        keep_attrs, added = labels.keeps_attrs(keep_attrs), (several.name,) if several else ()
        variables, coords = internals.variables_of(self._data)
        for name, variable in variables.items():
            attrs = variable.attrs if keep_attrs else None
            if self._sizes.keys().isdisjoint(variable.dims):
                variables[name] = xr.Variable(variable.dims, variable.copy().data, attrs, variable.encoding)
                continue
            # xarray pads with NaN, so where NaN isn't skipped, only whole windows have an answer.
            fewest = None if skipna is False else self._fewest.get(name)
            with naming(labels.title(name)):
                values = self._roll(question, variable, fewest)
            variables[name] = xr.Variable(added + variable.dims, values, attrs, fastpath=True)
        return internals.rebuild(self._data, variables, coords, labels.labelling(several), keep_attrs)

    def _roll(self, question: Query, variable: Any, fewest: int | None) -> Any:
        values, dims = blocks.checked(variable.data), [name for name in self._sizes if name in variable.dims]
        if question.statistic is THE_MEDIAN.statistic:
            values = _in_type_of_median(values, len(dims), question.options.omit_nan)
        axes = tuple(variable.dims.index(name) - variable.ndim for name in dims)
        sizes, centers = [self._sizes[name] for name in dims], [bool(self._centers[name]) for name in dims]
        if len(dims) > 1:  # a window that ends at its entry is a centred one, moved back
            origin = [0 if center else (size - 1) // 2 for size, center in zip(sizes, centers, strict=True)]
            return _solve(question, values, sizes, axis=axes, center=True, origin=origin, min_periods=fewest)
        options = {"axis": axes[0], "center": centers[0], "closed": self._closed, "min_periods": fewest}
        if isinstance(sizes[0], numbers.Integral):
            return _solve(question, values, sizes[0], **options)
        times = None if sizes[0] is None else labels.positions(self._data.get_index(dims[0]))
        compute = partial(_solve, question, window=sizes[0], times=times, **options)
        return blocks.over_slices(compute, [values], axes, getattr(question.statistic, "shape", ()), None)


def _in_type_of_median(values: Any, dimensions: int, omit_nan: bool) -> Any:
    """xarray's type depends on which library it hands the windows to."""
    dtype, by_bottleneck = values.dtype, dimensions == 1 and xr.get_options()["use_bottleneck"]
    if dtype.kind == "f" and omit_nan and not by_bottleneck and internals.widens_medians(values):
        return values.astype(np.promote_types(dtype, np.float64), copy=False)
    is_short = dtype.kind in "iu" and dtype.itemsize <= 2
    return (
        values.astype(np.float32)
        if is_short and not (by_bottleneck or internals.widens_medians(values))
        else values
    )


def _solve(question: Query, values: Any, window: Any, **options: Any) -> Any:
    return blocks.like(
        values, rolling(values, window, **options)._answer(question.statistic, question.options)
    )
