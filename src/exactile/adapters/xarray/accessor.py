"""`.ex` on DataArrays and Datasets, on their groupings, and after `weighted`."""

import warnings
from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import xarray as xr

from exactile.adapters.questions import Labels, Query
from exactile.adapters.xarray import internals, interpolation, labels
from exactile.adapters.xarray.statistics import (
    MEDIAN_ALONE,
    Request,
    answer,
    answer_weighted,
    read_nan_policy,
    read_quantiles,
)
from exactile.adapters.xarray.windows import Coarsened, Moving
from exactile.columns.weights import Weighting
from exactile.notation.confidence import read_confidence
from exactile.percentiles.methods import Method
from exactile.percentiles.options import NO_DEFAULT, NanPolicy, Options, read_options
from exactile.percentiles.quantiles import Quantiles
from exactile.percentiles.statistics.bins import Bins
from exactile.percentiles.statistics.interval import Intervals
from exactile.percentiles.statistics.iqr import Iqr
from exactile.percentiles.statistics.mad import Mad
from exactile.percentiles.statistics.rank import OwnRanks, RankKind
from exactile.percentiles.statistics.trimmed_mean import TrimmedMean
from exactile.percentiles.statistics.winsorize import Winsorize


def accessor(source: Any) -> Any:
    """Exact statistics, with xarray's own arguments and labels. Data that Dask holds stays lazy."""
    if isinstance(source, xr.DataArray | xr.Dataset):
        return DataAccessor(source)
    kind = next(internals.WRAPPERS[own] for own in type(source).__mro__ if own in internals.WRAPPERS)
    if kind == "Rolling":
        sizes, centers = (dict(zip(source.dim, own, strict=True)) for own in (source.window, source.center))
        return Moving(source.obj, sizes, centers, internals.fewest_values(source))
    if kind == "Coarsen":
        return Coarsened(source)
    if kind == "Weighted":
        return WeightedAccessor(source.obj, source.weights)
    return Accessor(internals.grouped_data(source), source)


@dataclass(repr=False, eq=False)
class Accessor:
    """Exact statistics along dimensions, or within groups. `quantile` explains their shared options."""

    _data: Any
    _grouping: Any = None

    def quantile(
        self, q: Any = 0.5, dim: Any = None, *, method: Method = "linear",
        interpolation: Method | None = None, skipna: bool | None = None, keep_attrs: bool | None = None,
        numeric_only: bool = False, by: Any = None, transform: bool = False, weights: Any = None,
        weighting: Weighting | None = None, nan_policy: NanPolicy | None = None, exact: bool = False,
        default: Any = NO_DEFAULT,
    ) -> Any:  # fmt: skip
        """xarray's `quantile`: `q` is from 0 to 1, or a list of such.

        Args:
            dim, skipna, keep_attrs, numeric_only: As in xarray.
            method: The definition. `interpolation` is xarray's old name for it.
            by: Whatever `groupby` takes.
            transform: True gives each entry the result of its group or slice.
            weights: A DataArray or a variable's name, matched to the values by dimension and label.
            weighting, nan_policy, exact, default: As in `exactile.percentile`.
        """
        if interpolation is not None:
            warnings.warn(
                "the `interpolation` argument to quantile was renamed to `method`",
                FutureWarning,
                stacklevel=2,
            )
            if method != "linear":
                raise TypeError("interpolation and method keywords both choose the definition; give only one")
        options = read_options(
            interpolation or method, read_nan_policy(skipna, nan_policy), exact, default, weighting
        )
        question = read_quantiles("quantile", q, options)
        return self._ask(
            Request(question, ("quantile", q), dim, weights, keep_attrs, numeric_only), by, transform
        )

    def percentile(
        self, p: Any, dim: Any = None, *, method: Method = "linear", skipna: bool | None = None,
        keep_attrs: bool | None = None, numeric_only: bool = False, by: Any = None, transform: bool = False,
        weights: Any = None, weighting: Weighting | None = None, nan_policy: NanPolicy | None = None,
        exact: bool = False, default: Any = NO_DEFAULT,
    ) -> Any:  # fmt: skip
        """The percentile `p`, from 0 to 100, or a list of them.

        As in `quantile`: dim, method, skipna, keep_attrs, numeric_only, by, transform, weights, weighting,
        nan_policy, exact, default.
        """
        options = read_options(method, read_nan_policy(skipna, nan_policy), exact, default, weighting)
        question = read_quantiles("percentile", p, options)
        return self._ask(
            Request(question, ("percentile", p), dim, weights, keep_attrs, numeric_only), by, transform
        )

    def median(
        self, dim: Any = None, *, axis: Any = None, keepdims: bool = False, method: Method = "linear",
        skipna: bool | None = None, keep_attrs: bool | None = None, numeric_only: bool = True, by: Any = None,
        transform: bool = False, weights: Any = None, weighting: Weighting | None = None,
        nan_policy: NanPolicy | None = None, exact: bool = False, default: Any = NO_DEFAULT,
    ) -> Any:  # fmt: skip
        """xarray's `median`, with its `axis` and `keepdims`.

        As in `quantile`: dim, method, skipna, keep_attrs, numeric_only, by, transform, weights, weighting,
        nan_policy, exact, default.
        """
        options = read_options(method, read_nan_policy(skipna, nan_policy), exact, default, weighting)
        if axis is not None:
            if dim is not None or isinstance(self._data, xr.Dataset):
                raise ValueError("axis= is for a DataArray, in place of dim=; name the dimensions")
            dim = [self._data.dims[one] for one in np.atleast_1d(axis)]
        if keepdims and (transform or by is not None or self._grouping is not None):
            raise TypeError("keepdims= would do nothing with groups or transform=; leave it out")
        request = Request(
            Query(MEDIAN_ALONE, options),
            ("quantile", 0.5),
            dim,
            weights,
            keep_attrs,
            numeric_only,
            keepdims,
        )
        return self._ask(request, by, transform)

    def percentile_interval(
        self, p: Any, confidence: Any = 0.95, dim: Any = None, *, method: Method = "linear",
        skipna: bool | None = None, keep_attrs: bool | None = None, numeric_only: bool = False,
        by: Any = None, transform: bool = False, weights: Any = None, weighting: Weighting | None = None,
        nan_policy: NanPolicy | None = None, exact: bool = False, default: Any = NO_DEFAULT,
    ) -> Any:  # fmt: skip
        """One percentile `p` as `value`, with the limits `low` and `high` that hold at this `confidence`.

        As in `quantile`: dim, method, skipna, keep_attrs, numeric_only, by, transform, weights, weighting,
        nan_policy, exact, default.
        """
        options = read_options(method, read_nan_policy(skipna, nan_policy), exact, default, weighting)
        if (quantiles := Quantiles.read(p, 100)).shape:
            raise ValueError(f"p={p!r} is not one percentile; ask for each one's interval by itself")
        parts = Labels("interval", ("value", "low", "high"), several=True, are_fields=True)
        question = Query(Intervals(quantiles, read_confidence(confidence)), options, parts)
        return self._ask(Request(question, None, dim, weights, keep_attrs, numeric_only), by, transform)

    def iqr(
        self, dim: Any = None, *, method: Method = "linear", skipna: bool | None = None,
        keep_attrs: bool | None = None, numeric_only: bool = False, by: Any = None, transform: bool = False,
        weights: Any = None, weighting: Weighting | None = None, nan_policy: NanPolicy | None = None,
        exact: bool = False, default: Any = NO_DEFAULT,
    ) -> Any:  # fmt: skip
        """The 75th percentile less the 25th.

        As in `quantile`: dim, method, skipna, keep_attrs, numeric_only, by, transform, weights, weighting,
        nan_policy, exact, default.
        """
        options = read_options(method, read_nan_policy(skipna, nan_policy), exact, default, weighting)
        request = Request(Query(Iqr(), options), ("iqr", None), dim, weights, keep_attrs, numeric_only)
        return self._ask(request, by, transform)

    def mad(
        self, dim: Any = None, *, method: Method = "linear", skipna: bool | None = None,
        keep_attrs: bool | None = None, numeric_only: bool = False, by: Any = None, transform: bool = False,
        weights: Any = None, weighting: Weighting | None = None, nan_policy: NanPolicy | None = None,
        exact: bool = False, default: Any = NO_DEFAULT,
    ) -> Any:  # fmt: skip
        """The median distance from the median, unscaled.

        As in `quantile`: dim, method, skipna, keep_attrs, numeric_only, by, transform, weights, weighting,
        nan_policy, exact, default.
        """
        options = read_options(method, read_nan_policy(skipna, nan_policy), exact, default, weighting)
        request = Request(Query(Mad(), options), ("mad", None), dim, weights, keep_attrs, numeric_only)
        return self._ask(request, by, transform)

    def trimmed_mean(
        self, share: Any, dim: Any = None, *, skipna: bool | None = None, keep_attrs: bool | None = None,
        numeric_only: bool = False, by: Any = None, transform: bool = False, weights: Any = None,
        weighting: Weighting | None = None, nan_policy: NanPolicy | None = None, exact: bool = False,
        default: Any = NO_DEFAULT,
    ) -> Any:  # fmt: skip
        """The mean without the lowest and the highest floor(n * `share`) values.

        As in `quantile`: dim, skipna, keep_attrs, numeric_only, by, transform, weights, weighting,
        nan_policy, exact, default.
        """
        options = read_options("linear", read_nan_policy(skipna, nan_policy), exact, default, weighting)
        question = Query(TrimmedMean(share), options)
        return self._ask(
            Request(question, ("trimmed_mean", share), dim, weights, keep_attrs, numeric_only), by, transform
        )

    def winsorize(
        self, low: Any, high: Any, dim: Any = None, *, method: Method = "linear", exact: bool = False,
        skipna: bool | None = None, keep_attrs: bool | None = None, numeric_only: bool = False,
        by: Any = None, weights: Any = None, weighting: Weighting | None = None,
        nan_policy: NanPolicy | None = None,
    ) -> Any:  # fmt: skip
        """The values, held between the percentiles `low` and `high`, which run from 0 to 100.

        As in `quantile`: dim, method, exact, skipna, keep_attrs, numeric_only, by, weights, weighting,
        nan_policy.
        """
        options = read_options(method, read_nan_policy(skipna, nan_policy), exact, weighting=weighting)
        return self._ask(
            Request(Query(Winsorize(low, high), options), None, dim, weights, keep_attrs, numeric_only), by
        )

    def qcut(
        self, bins: Any, dim: Any = None, *, method: Method = "linear", skipna: bool | None = None,
        keep_attrs: bool | None = None, numeric_only: bool = False, by: Any = None, weights: Any = None,
        weighting: Weighting | None = None, nan_policy: NanPolicy | None = None,
    ) -> Any:  # fmt: skip
        """Each value's bin from 0, or NaN. `bins` is a count, or the quantiles at the edges.

        As in `quantile`: dim, method, skipna, keep_attrs, numeric_only, by, weights, weighting,
        nan_policy.
        """
        options = read_options(method, read_nan_policy(skipna, nan_policy), weighting=weighting)
        return self._ask(
            Request(Query(Bins(bins), options), None, dim, weights, keep_attrs, numeric_only), by
        )

    def percentile_rank(
        self, dim: Any = None, *, kind: RankKind = "weak", exact: bool = False, skipna: bool | None = None,
        keep_attrs: bool | None = None, numeric_only: bool = False, by: Any = None, weights: Any = None,
        weighting: Weighting | None = None, nan_policy: NanPolicy | None = None,
    ) -> Any:  # fmt: skip
        """The percentage of the values at or under each one, with the `kind` of `exactile.percentile_rank`.

        As in `quantile`: dim, exact, skipna, keep_attrs, numeric_only, by, weights, weighting,
        nan_policy.
        """
        options = read_options("linear", read_nan_policy(skipna, nan_policy), exact, weighting=weighting)
        return self._ask(
            Request(Query(OwnRanks(kind), options), None, dim, weights, keep_attrs, numeric_only), by
        )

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
        question = Query(OwnRanks.by_method("average", scale=bool(pct)), Options())
        if is_grouped:
            return self._ask(Request(question, None, dim, None, keep_attrs), by)
        # xarray drops the variables that lack `dim`, and its keep_attrs= is about a Dataset's own.
        variables = internals.variables_of(data)[0]
        if any(own.dtype.kind in "SU" for own in variables.values()):  # which is no arithmetic
            return data.rank(dim, pct=pct, keep_attrs=keep_attrs)
        if isinstance(data, xr.DataArray):
            return answer(data, None, Request(question, None, [dim]))
        lacking = [name for name, own in variables.items() if dim not in own.dims]
        ranks = answer(data.drop_vars(lacking) if lacking else data, None, Request(question, None, [dim]))
        ranks.attrs = data.attrs if labels.keeps_attrs(keep_attrs) else {}
        return ranks

    def _ask(self, request: Request, by: Any, transform: bool = False) -> Any:
        if transform:
            request = request._replace(question=request.question.transformed())
        if by is None:
            return answer(self._data, self._grouping, request)
        if self._grouping is not None:
            raise TypeError("by= can't go with data that is already grouped; give groupby all the keys")
        for name in by if isinstance(by, list) else [by]:
            labels.check_variable(self._data, name, "by")
        return answer(self._data, self._data.groupby(by), request)


class DataAccessor(Accessor):
    """Exact statistics, windows and interpolation. `quantile` explains the options that statistics share."""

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
class WeightedAccessor:
    """Exact quantiles under xarray's weights, which are those of `weighting="sampling"`."""

    _data: Any
    _weights: Any

    def quantile(
        self, q: Any, *, dim: Any = None, keep_attrs: bool | None = None, skipna: bool | None = True,
        method: Method = "linear",
    ) -> Any:  # fmt: skip
        """xarray's weighted `quantile`, with its `q`, `dim`, `keep_attrs` and `skipna`, by any `method`."""
        return self._ask("quantile", q, dim, keep_attrs, skipna, method)

    def percentile(
        self, p: Any, *, dim: Any = None, keep_attrs: bool | None = None, skipna: bool | None = True,
        method: Method = "linear",
    ) -> Any:  # fmt: skip
        """As `quantile`, with its `dim`, `keep_attrs`, `skipna` and `method`, for `p` from 0 to 100."""
        return self._ask("percentile", p, dim, keep_attrs, skipna, method)

    def median(
        self, dim: Any = None, *, keep_attrs: bool | None = None, skipna: bool | None = True,
        method: Method = "linear",
    ) -> Any:  # fmt: skip
        """The quantile 0.5, with the `dim`, `keep_attrs`, `skipna` and `method` of `quantile`."""
        return self._ask("quantile", 0.5, dim, keep_attrs, skipna, method).drop_vars("quantile")

    def _ask(self, name: str, given: Any, dim: Any, keep_attrs: Any, skipna: Any, method: Method) -> Any:
        options = read_options(method, read_nan_policy(skipna, None), weighting="sampling")
        request = Request(read_quantiles(name, given, options), None, dim, self._weights, keep_attrs)
        if isinstance(self._data, xr.DataArray):
            return answer_weighted(self._data, request)
        return self._data.map(answer_weighted, keep_attrs, (request,))
