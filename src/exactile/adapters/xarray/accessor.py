"""`.ex` on DataArrays and Datasets, on their groupings, and after `weighted`."""

import warnings
from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import xarray as xr

from exactile.adapters.accessor import Namespace, Statistics, lacking
from exactile.adapters.questions import THE_MEDIAN, Query, quantiles_at
from exactile.adapters.xarray import internals, interpolation, labels
from exactile.adapters.xarray.statistics import Request, answer, answer_weighted, policy_of
from exactile.adapters.xarray.windows import Coarsened, Moving
from exactile.columns.weights import Weighting
from exactile.percentiles.methods import Method
from exactile.percentiles.options import NO_DEFAULT, NanPolicy, read_options
from exactile.percentiles.statistics.bins import Bins
from exactile.percentiles.statistics.rank import OwnRanks, RankKind


def accessor(source: Any) -> Any:
    """Exact statistics, with xarray's own arguments and labels. Data that Dask holds stays lazy."""
    if isinstance(source, xr.DataArray | xr.Dataset):
        return DataAccessor(source)
    if isinstance(source, internals.Rolling):
        sizes, centers = (dict(zip(source.dim, own, strict=True)) for own in (source.window, source.center))
        return Moving(source.obj, sizes, centers, internals.fewest_values(source))
    if isinstance(source, internals.Coarsen):
        return Coarsened(source)
    if isinstance(source, internals.Weighted):
        return WeightedAccessor(source.obj, source.weights)
    return Accessor(internals.grouped_data(source), source)


def stand_in(name: str, source: Any, /, *arguments: Any, **options: Any) -> Any:
    return getattr(accessor(source), name)(*arguments, **options)


@dataclass(repr=False, eq=False)
class Accessor(Statistics):
    """Exact statistics along dimensions, or within groups."""

    _data: Any
    _grouping: Any = None
    _along = "dim"

    def quantile(self, q: Any = 0.5, *, interpolation: Method | None = None, **options: Any) -> Any:
        """xarray's `quantile`: `q` is from 0 to 1, or a list. `interpolation` is an old name for a method."""
        if interpolation is not None:
            message = "the `interpolation` argument to quantile was renamed to `method`"
            warnings.warn(message, FutureWarning, stacklevel=3)
            options["method"] = interpolation
        return self._ask(quantiles_at(q, "default" in options), **options)

    def median(
        self, dim: Any = None, *, axis: Any = None, keepdims: bool = False, numeric_only: bool = True,
        **options: Any,
    ) -> Any:  # fmt: skip
        """xarray's `median`, with its `axis` and `keepdims`."""
        if axis is not None:
            if dim is not None or isinstance(self._data, xr.Dataset):
                raise ValueError("axis= is for a DataArray, in place of dim=; name the dimensions")
            dim = [self._data.dims[one] for one in np.atleast_1d(axis)]
        if keepdims and (options.get("transform") or "by" in options or self._grouping is not None):
            raise TypeError("keepdims= would do nothing with groups or transform=; leave it out")
        return self._ask(THE_MEDIAN, keepdims, dim=dim, numeric_only=numeric_only, **options)

    @lacking("transform", "exact", "default")
    def qcut(self, bins: Any, **options: Any) -> Any:
        """Each value's bin from 0, or NaN. `bins` is a count, or the quantiles at the edges."""
        return self._ask(Query(Bins(bins)), **options)

    @lacking("method", "transform", "default")
    def percentile_rank(self, *, kind: RankKind = "weak", **options: Any) -> Any:  # type: ignore[override]
        """The percentage of the values at or under each one. `kind` may also be "strict" or "mean"."""
        return self._ask(Query(OwnRanks(kind)), **options)

    def rank(
        self, dim: Any = None, *, pct: bool = False, keep_attrs: bool | None = None, by: Any = None
    ) -> Any:
        """xarray's `rank` along `dim`: from 1, or with `pct` over the count. Ties share their mean rank.

        `keep_attrs` is xarray's. With groups, or `by` for whatever `groupby` takes, `dim` may be left out.
        """
        data, is_grouped = self._data, by is not None or self._grouping is not None
        if dim is None and not is_grouped:
            raise TypeError(
                "rank needs a dimension; for a percentage among all the values, use percentile_rank"
            )
        question = Query(OwnRanks.by_method("average", scale=bool(pct)))
        if is_grouped:
            return self._ask(question, dim=dim, keep_attrs=keep_attrs, by=by)
        # xarray drops the variables that lack `dim`, and its keep_attrs= is about a Dataset's own.
        variables = internals.variables_of(data)[0]
        if any(own.dtype.kind in "SU" for own in variables.values()):  # which is no arithmetic
            return data.rank(dim, pct=pct, keep_attrs=keep_attrs)
        if isinstance(data, xr.DataArray):
            return answer(data, None, Request(question, [dim]))
        lacking = [name for name, own in variables.items() if dim not in own.dims]
        ranks = answer(data.drop_vars(lacking) if lacking else data, None, Request(question, [dim]))
        ranks.attrs = data.attrs if labels.keeps_attrs(keep_attrs) else {}
        return ranks

    def _ask(
        self, question: Query, keepdims: bool = False, *, dim: Any = None, method: Method = "linear",
        skipna: bool | None = None, keep_attrs: bool | None = None, numeric_only: bool = False,
        by: Any = None, transform: bool = False, weights: Any = None, weighting: Weighting | None = None,
        nan_policy: NanPolicy | None = None, exact: bool = False, default: Any = NO_DEFAULT,
    ) -> Any:  # fmt: skip
        options = read_options(method, nan_policy or policy_of(skipna), exact, default, weighting)
        request = Request(
            question.under(options, transform), dim, weights, keep_attrs, numeric_only, keepdims
        )
        if by is None:
            return answer(self._data, self._grouping, request)
        if self._grouping is not None:
            raise TypeError("by= can't go with data that is already grouped; give groupby all the keys")
        for name in by if isinstance(by, list) else [by]:
            labels.check_variable(self._data, name, "by")
        return answer(self._data, self._data.groupby(by), request)


class DataAccessor(Accessor):
    """Exact statistics, windows and interpolation."""

    def rolling(
        self, dim: Mapping[Hashable, Any] | None = None, min_periods: int | None = None,
        center: bool | Mapping[Hashable, bool] = False, *, closed: str = "right",
        nan_policy: NanPolicy | None = None, **window: Any,
    ) -> Moving:  # fmt: skip
        """Moving windows, with xarray's `dim`, `min_periods` and `center`: `rolling(y=3, x=3)`.

        Along one dimension, a `window` may also be a duration of its coordinate, as in `time="30d"`, or None
        for everything so far. `closed` and `nan_policy` are as in `exactile.rolling`.
        """
        sizes = dict([*(dim or {}).items(), *window.items()])
        labels.check_dimensions(self._data, sizes, KeyError)
        if not sizes or (len(sizes) > 1 and closed != "right"):
            raise ValueError("name a dimension, as in rolling(time=30), and with closed= only one")
        centers = {name: center.get(name, False) if isinstance(center, Mapping) else center for name in sizes}
        fewest = dict.fromkeys(internals.variables_of(self._data)[0], min_periods)
        return Moving(
            self._data, sizes, centers, fewest, closed, read_options(nan_policy=nan_policy).nan_policy
        )

    def interpolate_na(
        self, dim: Hashable = None, method: str = "linear", limit: int | None = None,
        use_coordinate: Any = True, max_gap: Any = None, keep_attrs: bool | None = None, *,
        fill_value: Any = None,
    ) -> Any:  # fmt: skip
        """xarray's `interpolate_na` along `dim`, for the `method` "linear".

        `limit`, `use_coordinate`, `max_gap`, `keep_attrs` and a numeric `fill_value` are as in xarray.
        """
        if dim is None:
            raise NotImplementedError("interpolate_na needs a dimension, as in interpolate_na('time')")
        ends, keep_attrs = interpolation.read_ends(method, fill_value), labels.keeps_attrs(keep_attrs)
        return interpolation.fill_gaps(self._data, dim, use_coordinate, ends, limit, max_gap, keep_attrs)

    def interp(
        self, coords: Mapping[Hashable, Any] | None = None, method: str = "linear",
        assume_sorted: bool = False, kwargs: Mapping[str, Any] | None = None, **coords_kwargs: Any,
    ) -> Any:  # fmt: skip
        """xarray's `interp` along one dimension, for the `method` "linear": `interp(level=[850, 500])`.

        The points are in `coords` or `coords_kwargs`, and `kwargs` may hold a numeric `fill_value`. The
        coordinate is sorted if it needs to be, whatever `assume_sorted` says.
        """
        given, options = dict([*(coords or {}).items(), *coords_kwargs.items()]), dict(kwargs or {})
        ends = interpolation.read_ends(method, options.pop("fill_value", None))
        if options.pop("bounds_error", False) or options:
            raise TypeError(f"kwargs={kwargs!r} is not offered; .ex takes only a fill_value")
        if len(given) != 1:
            raise ValueError(f"interp takes one dimension, not {list(given)}; call it for each in turn")
        return interpolation.at_points(self._data, *given.popitem(), ends)


@dataclass(repr=False, eq=False)
class WeightedAccessor(Namespace):
    """Exact quantiles under xarray's weights, which are those of `weighting="sampling"`."""

    _data: Any
    _weights: Any
    _along = "dim"

    def quantile(self, q: Any, **options: Any) -> Any:
        """xarray's weighted `quantile` at `q`, by any definition."""
        return self._ask(quantiles_at(q), **options)

    def median(self, **options: Any) -> Any:
        """The quantile 0.5."""
        return self.quantile(0.5, **options).drop_vars("quantile")

    def _ask(
        self, question: Query, *, dim: Any = None, keep_attrs: bool | None = None,
        skipna: bool | None = True, method: Method = "linear",
    ) -> Any:  # fmt: skip
        options = read_options(method, policy_of(skipna), weighting="sampling")
        request = Request(question.under(options), dim, self._weights, keep_attrs)
        if isinstance(self._data, xr.DataArray):
            return answer_weighted(self._data, request)
        return self._data.map(answer_weighted, keep_attrs, (request,))
