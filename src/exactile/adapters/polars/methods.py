"""The methods of `.ex` and of `.ex.rolling(...)`. Each reads its arguments into a job."""

import abc
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import timedelta
from fractions import Fraction
from functools import partial
from typing import Any, Literal

import numpy as np
import polars as pl

from exactile.adapters.accessor import MovingStatistics, Statistics, lacking
from exactile.adapters.polars.jobs import Host, Job, Qcut, Quantile, Rank, own_call, read_quantiles
from exactile.adapters.polars.windows import Rolled, Span
from exactile.adapters.questions import THE_MEDIAN, Percent, Query
from exactile.columns.weights import Weighting
from exactile.percentiles.methods import Method
from exactile.percentiles.options import NO_DEFAULT, NanPolicy, Options, read_options
from exactile.percentiles.pipeline import check_weighting
from exactile.percentiles.statistics.bins import MOST_BINS, Bins
from exactile.percentiles.statistics.rank import OwnRanks

_INTERPOLATIONS = {"nearest": "nearest_half_up", "equiprobable": "inverted_cdf"}
_INTERPOLATIONS |= {name: name for name in ("higher", "lower", "midpoint", "linear")}
_OPTIONS = {name: read_options(method) for name, method in _INTERPOLATIONS.items()}
# Polars works out the other kinds of rank, which need no arithmetic.
_WINDOW_RANKS = ("average", "min", "max")
_RANKS = (*_WINDOW_RANKS, "dense", "ordinal")


def _quantiles(q: Any, interpolation: str, options: dict[str, Any]) -> Query:
    if interpolation not in _OPTIONS:
        raise ValueError(
            f"interpolation={interpolation!r} is not one of {', '.join(_OPTIONS)}; "
            "method= takes exactile's other definitions"
        )
    return read_quantiles(q, _OPTIONS[interpolation], "default" in options)


def _options(usual: Options, method: Any, nan_policy: Any, default: Any, weighting: Any = None) -> Options:
    """`usual` itself, unless the caller changes it."""
    if method is None and nan_policy is None and default is NO_DEFAULT and weighting is None:
        return usual
    default = usual.default if default is NO_DEFAULT else np.ma.masked if default is None else default
    method = usual.definition.name if method is None else method
    return read_options(method, nan_policy, False, default, weighting)


def _same_call(name: str, given: dict[str, Any]) -> Host:
    """From the `locals()` of a method that has Polars' arguments."""
    return own_call(name, **{key: value for key, value in given.items() if key not in ("self", "options")})


@dataclass(repr=False, eq=False)
class Methods(Statistics):
    """A method that Polars has too takes its arguments and gives its types. Only the arithmetic differs."""

    _source: Any

    @abc.abstractmethod
    def _run(self, job: Job, by: Any = None) -> Any: ...

    def median(self, **options: Any) -> Any:
        """The median, as in Polars."""
        return self._ask(THE_MEDIAN, _quantile_job(options), own_call("median"), **options)

    def quantile(self, quantile: Any = 0.5, interpolation: str = "nearest", **options: Any) -> Any:
        """The `quantile` from 0 to 1, as in Polars: a number, a list, or an expression with one value."""
        is_percent = type(quantile) is Percent
        given = quantile.p if is_percent else pl.col(quantile) if isinstance(quantile, str) else quantile
        varying = (given, is_percent) if isinstance(given, pl.Expr) else None
        question = _quantiles(0 if varying else quantile, interpolation, options)
        if is_percent:  # Polars is left only columns that have no order, so all that counts is the shape
            quantile = [0] * len(question.several.items) if question.several else 0
        host = own_call("quantile", quantile, interpolation)
        return self._ask(question, _quantile_job(options, varying), host, **options)

    def rank(
        self, method: str = "average", *, descending: bool = False, seed: int | None = None, by: Any = None
    ) -> Any:
        """Each value's rank from 1, with Polars' `method` for ties, `descending` and `seed`."""
        host = own_call("rank", method, descending=descending, seed=seed)
        if method not in _RANKS:
            return self._run(Job(None, host), by)
        return self._run(Rank(Query(OwnRanks.by_method(method, descending)), host, method=method), by)

    @lacking("transform", "default")
    def qcut(
        self, quantiles: Sequence[Any] | int, *, labels: Sequence[str] | Literal[False] | None = None,
        left_closed: bool = False, allow_duplicates: bool = False, include_breaks: bool = False,
        **options: Any,
    ) -> Any:  # fmt: skip
        """Each value's bin, as in Polars. `quantiles` is a count of bins, or the breaks between them.

        `labels` names the bins, and False numbers them from 0. A value on a break is in the lower bin unless
        `left_closed`. Equal breaks are an error unless `allow_duplicates`. `include_breaks` gives a struct.
        """
        host = None if labels is False else _same_call("qcut", locals())
        if isinstance(quantiles, int | np.integer):
            if not 0 <= quantiles <= MOST_BINS:
                raise OverflowError(f"quantiles={quantiles} is not a count of bins up to {MOST_BINS:,}")
            breaks = [Fraction(number, int(quantiles)) for number in range(1, int(quantiles))]
        else:
            breaks = sorted(read_quantiles(list(quantiles), Options()).statistic.quantiles.in_range)
        if labels is not None and labels is not False and len(labels) != len(breaks) + 1:
            raise pl.exceptions.ShapeError(f"expected {len(breaks) + 1} labels, got {len(labels)}")
        job = partial(
            Qcut, breaks=breaks, labels=labels, left_closed=left_closed, allow_duplicates=allow_duplicates,
            include_breaks=include_breaks,
        )  # fmt: skip
        return self._ask(Query(Bins([0, *breaks, 1], left_closed)), job, host, **options)

    @lacking("by", "transform", "weighting")
    def rolling_median(
        self, window_size: int, weights: None = None, *, min_samples: int | None = None, center: bool = False,
        **options: Any,
    ) -> Any:  # fmt: skip
        """The median of `window_size` rows, with Polars' `min_samples` and `center`, but not `weights`."""
        return self._roll("rolling_median", locals())

    @lacking("by", "transform", "weighting")
    def rolling_quantile(
        self, quantile: Any, interpolation: str = "nearest", window_size: int = 2, weights: None = None, *,
        min_samples: int | None = None, center: bool = False, **options: Any,
    ) -> Any:  # fmt: skip
        """A `quantile` of `window_size` rows, with Polars' `min_samples` and `center`, but not `weights`."""
        return self._roll("rolling_quantile", locals())

    def rolling_rank(
        self, window_size: int, method: str = "average", *, seed: int | None = None,
        min_samples: int | None = None, center: bool = False,
    ) -> Any:  # fmt: skip
        """Each value's rank in `window_size` rows, with Polars' `method`, `seed`, `min_samples`, `center`."""
        return self._roll("rolling_rank", locals())

    @lacking("weights", "transform", "weighting")
    def rolling_median_by(
        self, by: Any, window_size: timedelta | str, *, min_samples: int = 1, closed: str = "right",
        **options: Any,
    ) -> Any:  # fmt: skip
        """The median of the last `window_size` of the times `by`, with Polars' `min_samples` and `closed`."""
        return self._roll("rolling_median_by", locals())

    @lacking("weights", "transform", "weighting")
    def rolling_quantile_by(
        self, by: Any, window_size: timedelta | str, *, quantile: Any, interpolation: str = "nearest",
        min_samples: int = 1, closed: str = "right", **options: Any,
    ) -> Any:  # fmt: skip
        """A `quantile` of the last `window_size` of the times `by`, with `min_samples` and `closed`."""
        return self._roll("rolling_quantile_by", locals())

    def rolling_rank_by(
        self, by: Any, window_size: timedelta | str, method: str = "average", *, seed: int | None = None,
        min_samples: int = 1, closed: str = "right",
    ) -> Any:  # fmt: skip
        """Each value's rank in the last `window_size` of the times `by`.

        `method`, `seed`, `min_samples` and `closed` are Polars'.
        """
        return self._roll("rolling_rank_by", locals())

    def rolling(
        self, window: Any, *, on: Any = None, by: Any = None, center: bool = False, closed: str = "right",
        min_periods: int | None = None, min_samples: int | None = None, nan_policy: NanPolicy | None = None,
    ) -> "Windows":  # fmt: skip
        """Moving windows: `window` is a count of rows, a duration along the column `on`, or None for all.

        `center`, `closed` and `min_periods`, which Polars calls `min_samples`, are as in `exactile.rolling`.
        """
        if isinstance(window, str):  # "7 days" is Polars' "7d", which follows the calendar
            window = re.sub(r"\s*(?:(d)ays?|(w)eeks?)\b", r"\1\2", window)
        span = Span(window, center, closed, min_samples if min_periods is None else min_periods)
        if on is None and isinstance(window, str | timedelta):
            raise ValueError(f"the window {window!r} is a duration; name the column of times with on=")
        span.check(on is not None)
        return Windows(partial(self._run, by=by), span, on, nan_policy)

    def _roll(self, name: str, given: dict[str, Any]) -> Any:
        """One of Polars' own rolling methods, from its `locals()`."""
        if given.get("weights") is not None:
            raise NotImplementedError("exactile has no weights= for a window's rows; use Polars' own method")
        host, times, options = _same_call(name, given), given.get("by"), given.get("options", {})
        closed, rank = given.get("closed", "right"), given.get("method")
        span = Span(
            given["window_size"], given.get("center", False), closed, given["min_samples"], "by" in given
        )
        if "method" not in given:
            question = _quantiles(given.get("quantile", 0.5), given.get("interpolation", "linear"), options)
        elif rank in _WINDOW_RANKS and closed in ("right", "both"):
            question = Query(OwnRanks.by_method(rank))
        else:
            return self._run(Job(None, host, times))
        try:
            span.check(times is not None)
        except (TypeError, ValueError):
            if options:
                raise
            return self._run(Job(None, host, times))  # for Polars' own error
        return Windows(self._run, span, times)._ask(question, rank, None if options else host, **options)

    def _ask(
        self, question: Query, job: Callable[..., Job] = Job, host: Host | None = None, *,
        method: Method | None = None, by: Any = None, transform: bool = False, weights: Any = None,
        weighting: Weighting | None = None, nan_policy: NanPolicy | None = None, default: Any = NO_DEFAULT,
    ) -> Any:  # fmt: skip
        options = _options(question.options, method, nan_policy, default, weighting)
        check_weighting(options, weights)
        host = host if options is question.options and weights is None else None
        return self._run(job(question.under(options, transform), host, weights), by)


def _quantile_job(options: dict[str, Any], varying: Any = None) -> Callable[..., Job]:
    return partial(Quantile, has_method=options.get("method") is not None, varying=varying)


@dataclass(repr=False, eq=False)
class Windows(MovingStatistics):
    """What `.ex.rolling` gives. Each method has a result for every row."""

    _run: Callable[[Job], Any]
    _span: Span
    _times: Any
    _nan_policy: NanPolicy | None = None

    def median(self, **options: Any) -> Any:
        """The median of each window."""
        return self._ask(THE_MEDIAN, **options)

    def quantile(self, quantile: Any, interpolation: str = "nearest", **options: Any) -> Any:
        """The `quantile` of each window, from 0 to 1, or a list of them."""
        return self._ask(_quantiles(quantile, interpolation, options), **options)

    def rank(self, method: str = "average", **options: Any) -> Any:
        """Each value's rank in its window, from 1. The `method` for ties is "average", "min" or "max"."""
        if method not in _WINDOW_RANKS:
            raise ValueError(f"method={method!r} is not one of {_WINDOW_RANKS}; percentile_rank takes a kind")
        return self._ask(Query(OwnRanks.by_method(method)), method, **options)

    def _ask(
        self, question: Query, rank: str | None = None, host: Host | None = None, *,
        method: Method | None = None, nan_policy: NanPolicy | None = None, default: Any = NO_DEFAULT,
    ) -> Any:  # fmt: skip
        options = _options(question.options, method, nan_policy or self._nan_policy, default)
        return self._run(Rolled(question.under(options, True), host, self._times, span=self._span, rank=rank))
