"""`.ex` after `rolling` and `coarsen`."""

import abc
import numbers
import warnings
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import xarray as xr

from exactile.adapters.questions import Query, naming
from exactile.adapters.xarray import blocks, internals, labels
from exactile.adapters.xarray.internals import Named
from exactile.adapters.xarray.statistics import MEDIAN_ALONE, Request, read_nan_policy, read_quantiles
from exactile.percentiles.methods import Method
from exactile.percentiles.options import NO_DEFAULT, NanPolicy, Options, read_options
from exactile.percentiles.rolling import rolling
from exactile.percentiles.statistics.iqr import Iqr
from exactile.percentiles.statistics.mad import Mad
from exactile.percentiles.statistics.rank import OwnRanks, RankKind


class Windows(abc.ABC):
    """Exact statistics of each window."""

    def quantile(
        self, q: Any, *, method: Method = "linear", keep_attrs: bool | None = None,
        skipna: bool | None = None, nan_policy: NanPolicy | None = None, exact: bool = False,
        default: Any = NO_DEFAULT,
    ) -> Any:  # fmt: skip
        """The quantile `q` of each window, from 0 to 1, or a list of them.

        `keep_attrs` and `skipna` are xarray's; `method`, `nan_policy`, `exact` and `default` are as in
        `exactile.percentile`.
        """
        options = read_options(method, read_nan_policy(skipna, nan_policy), exact, default)
        return self._answer(read_quantiles("quantile", q, options), keep_attrs, skipna)

    def percentile(
        self, p: Any, *, method: Method = "linear", keep_attrs: bool | None = None,
        skipna: bool | None = None, nan_policy: NanPolicy | None = None, exact: bool = False,
        default: Any = NO_DEFAULT,
    ) -> Any:  # fmt: skip
        """`p` is from 0 to 100. As in `quantile`: method, keep_attrs, skipna, nan_policy, exact, default."""
        options = read_options(method, read_nan_policy(skipna, nan_policy), exact, default)
        return self._answer(read_quantiles("percentile", p, options), keep_attrs, skipna)

    def median(
        self, keep_attrs: bool | None = None, *, skipna: bool | None = None, method: Method = "linear",
        nan_policy: NanPolicy | None = None, exact: bool = False, default: Any = NO_DEFAULT, dim: Any = None,
    ) -> Any:  # fmt: skip
        """xarray's `median`, which takes a `dim` only to warn of it.

        As in `quantile`: keep_attrs, skipna, method, nan_policy, exact, default.
        """
        if dim is not None:
            warnings.warn(
                "Reductions are applied along the windows; leave out dim=", FutureWarning, stacklevel=2
            )
        options = read_options(method, read_nan_policy(skipna, nan_policy), exact, default)
        return self._answer(Query(MEDIAN_ALONE, options), keep_attrs, skipna)

    def iqr(
        self, keep_attrs: bool | None = None, *, skipna: bool | None = None, method: Method = "linear",
        nan_policy: NanPolicy | None = None, exact: bool = False, default: Any = NO_DEFAULT,
    ) -> Any:  # fmt: skip
        """p75 less p25. As in `quantile`: keep_attrs, skipna, method, nan_policy, exact, default."""
        options = read_options(method, read_nan_policy(skipna, nan_policy), exact, default)
        return self._answer(Query(Iqr(), options), keep_attrs, skipna)

    def mad(
        self, keep_attrs: bool | None = None, *, skipna: bool | None = None, method: Method = "linear",
        nan_policy: NanPolicy | None = None, exact: bool = False, default: Any = NO_DEFAULT,
    ) -> Any:  # fmt: skip
        """The median distance from the median, unscaled.

        As in `quantile`: keep_attrs, skipna, method, nan_policy, exact, default.
        """
        options = read_options(method, read_nan_policy(skipna, nan_policy), exact, default)
        return self._answer(Query(Mad(), options), keep_attrs, skipna)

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
        asked: Any = question.statistic
        each = [read_quantiles(named.name, one, question.options) for one in asked.quantiles.given]
        results = [self._answer(replace(one, labels=None), keep_attrs, skipna) for one in each]
        if not named.several:
            return results[0].assign_coords({named.name: named.items[0]})
        joined = xr.concat(results, named.name, coords="minimal", compat="override", join="override")
        return joined.assign_coords({named.name: list(named.items)})


@dataclass(repr=False, eq=False)
class Moving(Windows):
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
        return self._answer(
            Query(OwnRanks.by_method("average", scale=bool(pct)), Options()), keep_attrs, None
        )

    def percentile_rank(
        self, kind: RankKind = "weak", *, keep_attrs: bool | None = None, exact: bool = False,
        default: Any = NO_DEFAULT,
    ) -> Any:  # fmt: skip
        """The percentage of each window that lies at or under its entry's own value.

        `kind`, `exact` and `default` are as in `exactile.percentile_rank`, and `keep_attrs` is xarray's.
        """
        return self._answer(
            Query(OwnRanks(kind), read_options(exact=exact, default=default)), keep_attrs, None
        )

    def _answer(self, question: Query, keep_attrs: bool | None, skipna: bool | None) -> Any:
        nan_policy = question.options.nan_policy or self._nan_policy or "omit"
        question = replace(question, options=question.options._replace(nan_policy=nan_policy))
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
        if question.statistic is MEDIAN_ALONE:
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
    statistic: Any = question.statistic
    return blocks.like(values, rolling(values, window, **options)._answer(statistic, question.options))
