"""The methods of `.ex` and of `.ex.rolling(...)`. Each reads its arguments into a job."""

import abc
import inspect
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from datetime import timedelta
from fractions import Fraction
from functools import partial
from typing import Any, Literal, NamedTuple, NoReturn, TypeVar

import numpy as np
import polars as pl

from exactile.adapters.polars.jobs import Asked, Host, Job, Qcut, Quantile, Rank, own_call
from exactile.adapters.polars.windows import Rolled, Span
from exactile.adapters.questions import Labels, Query
from exactile.columns.weights import Weighting
from exactile.notation.confidence import read_confidence
from exactile.percentiles.methods import Method
from exactile.percentiles.options import NO_DEFAULT, NanPolicy, Options, read_options
from exactile.percentiles.pipeline import check_weighting
from exactile.percentiles.quantiles import Quantiles, read_quantile
from exactile.percentiles.rolling.solving import Windowed
from exactile.percentiles.statistic import Reduction, Transform
from exactile.percentiles.statistics.bins import MOST_BINS, Bins
from exactile.percentiles.statistics.interval import Intervals
from exactile.percentiles.statistics.iqr import Iqr
from exactile.percentiles.statistics.mad import Mad
from exactile.percentiles.statistics.percentiles import Percentiles
from exactile.percentiles.statistics.rank import OwnRanks, RankKind
from exactile.percentiles.statistics.trimmed_mean import TrimmedMean
from exactile.percentiles.statistics.winsorize import Winsorize

T = TypeVar("T", bound=type)

_INTERPOLATIONS = {"nearest": "nearest_half_up", "equiprobable": "inverted_cdf"}
_INTERPOLATIONS |= {name: name for name in ("higher", "lower", "midpoint", "linear")}
# Polars works out the other kinds of rank, which need no arithmetic.
_WINDOW_RANKS = ("average", "min", "max")
_RANKS = (*_WINDOW_RANKS, "dense", "ordinal")

_OPTIONS = {
    "interpolation": "Polars' name for the definition: " + ", ".join(_INTERPOLATIONS),
    "method": "Any of exactile's definitions, such as 'hazen' or 'excel.exc'",
    "by": "The columns to group by. On an expression it does what `over` does, and is faster",
    "transform": "Whether each row gets the result of its group",
    "weights": "A column's name, an expression or a Series",
    "weighting": "What the weights are: 'counts' or 'sampling'",
    "nan_policy": "'omit', 'raise' or 'propagate'. Nulls are always left out",
    "default": "Stands in for a null result",
}


def _documented(accessor: T) -> T:
    """Ends each method's docstring with the meaning of the keywords that it shares with the others."""
    for name, method in vars(accessor).items():
        if not name.startswith("_") and method.__doc__:
            parameters = inspect.signature(method).parameters
            shared = [key for key in _OPTIONS if key in parameters and f"`{key}`" not in method.__doc__]
            lines = [f"    {key}: {_OPTIONS[key]}." for key in shared]
            if lines:
                method.__doc__ = "\n".join([inspect.cleandoc(method.__doc__), "", "Args:", *lines])
    return accessor


class _Namespace:
    def __getattr__(self, name: str) -> NoReturn:
        known = ", ".join(known for known in dir(type(self)) if not known.startswith("_"))
        raise AttributeError(f".ex has no method {name!r} here; it has {known}")


class _Own(NamedTuple):
    """The options that exactile adds to Polars'."""

    method: Method | None = None
    nan_policy: NanPolicy | None = None
    default: Any = NO_DEFAULT
    weights: Any = None
    weighting: Weighting | None = None

    def options(self, interpolation: str = "linear", usual: str = "linear") -> Options:
        if interpolation not in _INTERPOLATIONS:
            raise ValueError(
                f"interpolation={interpolation!r} is not one of {', '.join(_INTERPOLATIONS)}; "
                "method= takes exactile's other definitions"
            )
        if self.method is not None and interpolation != usual:
            raise TypeError("method= and interpolation= both choose the definition; give only one")
        method = _INTERPOLATIONS[interpolation] if self.method is None else self.method
        default = np.ma.masked if self.default is None else self.default  # which leaves a null
        options = read_options(method, self.nan_policy, False, default, self.weighting)
        check_weighting(options, self.weights)
        return options

    def host(self, name: str, *arguments: Any, **options: Any) -> Host | None:
        """Polars' own call, if it can do all that was asked."""
        is_plain = self.method is None and self.nan_policy is None and self.weights is None
        return own_call(name, *arguments, **options) if is_plain and self.default is NO_DEFAULT else None


def _percentiles(given: Any, scale: int, options: Options) -> tuple[Percentiles, Options, Labels | None]:
    """The statistic, its options, and its labels if it gives lists. A null quantile gives null."""
    given = list(given) if isinstance(given, Iterator | pl.Series) else given
    are_several = isinstance(given, list | tuple)
    asked = given if are_several else [given]
    try:
        if any(q is None for q in asked):
            fractions = [None if q is None else read_quantile(q, scale) for q in asked]
            quantiles = Quantiles(fractions, None if are_several else ())
            options = options if options.has_default else options._replace(default=np.ma.masked)
        else:
            quantiles = Quantiles.read(given, scale, options.has_default)
    except ValueError as error:
        raise pl.exceptions.ComputeError(str(error)) from None
    if len(quantiles.shape) > 1:
        raise ValueError(f"the quantiles have shape {quantiles.shape}; give one, or a flat list")
    several = Labels("quantile", tuple(quantiles.given), True) if quantiles.shape else None
    return Percentiles(quantiles), options, several


def _quantile(given: Any, scale: int, own: _Own, options: Options, host: Host | None) -> Quantile:
    if isinstance(given, pl.Expr):
        job = _quantile(0, scale, own, options, host)
        return replace(job, varying=(given, lambda q: _quantile(q, scale, own, options, host)))
    question = Query(*_percentiles(given, scale, options))
    keeps_integers = own.method is not None and options.definition.picks
    return Quantile(
        question,
        ("quantile" if scale == 1 else "percentile", given),
        keeps_integers,
        host=host,
        beside=own.weights,
        per_row=False,
    )


@_documented
class Methods(_Namespace, abc.ABC):
    """A method that Polars has too takes its arguments and gives its types. Only the arithmetic differs."""

    def __init__(self, source: Any) -> None:
        self._source = source

    @abc.abstractmethod
    def _run(self, job: Job, by: Any = None) -> Any: ...

    def median(
        self, *, method: Method | None = None, by: Any = None, transform: bool = False, weights: Any = None,
        weighting: Weighting | None = None, nan_policy: NanPolicy | None = None, default: Any = NO_DEFAULT,
    ) -> Any:  # fmt: skip
        """The median, as in Polars."""
        own = _Own(method, nan_policy, default, weights, weighting)
        job = _quantile(0.5, 1, own, own.options(), own.host("median"))
        return self._run(job.in_rows() if transform else job, by)

    def quantile(
        self, quantile: Any = 0.5, interpolation: str = "nearest", *, method: Method | None = None,
        by: Any = None, transform: bool = False, weights: Any = None, weighting: Weighting | None = None,
        nan_policy: NanPolicy | None = None, default: Any = NO_DEFAULT,
    ) -> Any:  # fmt: skip
        """The `quantile` from 0 to 1, as in Polars: a number, a list, or an expression with one value."""
        own = _Own(method, nan_policy, default, weights, weighting)
        given = pl.col(quantile) if isinstance(quantile, str) else quantile
        host = own.host("quantile", quantile, interpolation)
        job = _quantile(given, 1, own, own.options(interpolation, "nearest"), host)
        return self._run(job.in_rows() if transform else job, by)

    def percentile(
        self, p: Any, interpolation: str = "nearest", *, method: Method | None = None, by: Any = None,
        transform: bool = False, weights: Any = None, weighting: Weighting | None = None,
        nan_policy: NanPolicy | None = None, default: Any = NO_DEFAULT,
    ) -> Any:  # fmt: skip
        """As `quantile`, with `p` from 0 to 100."""
        own = _Own(method, nan_policy, default, weights, weighting)
        job = _quantile(p, 100, own, own.options(interpolation, "nearest"), None)
        # Polars is left only columns that have no order to speak of, so all that counts is the shape.
        job.host = own.host("quantile", [0] * len(job.question.several.items) if job.question.several else 0)
        return self._run(job.in_rows() if transform else job, by)

    def percentile_interval(
        self, p: Any, confidence: Any = 0.95, *, method: Method = "linear", by: Any = None,
        transform: bool = False, weights: Any = None, weighting: Weighting | None = None,
        nan_policy: NanPolicy | None = None, default: Any = NO_DEFAULT,
    ) -> Any:  # fmt: skip
        """The percentile `p` and its limits at this `confidence`, as a struct of value, low and high."""
        if (quantiles := Quantiles.read(p, 100)).shape:
            raise ValueError(f"p={p!r} is not one percentile; ask for each one's interval by itself")
        parts = Labels("interval", ("value", "low", "high"), several=True, are_fields=True)
        own = _Own(method, nan_policy, default, weights, weighting)
        return self._ask(Intervals(quantiles, read_confidence(confidence)), own, by, transform, parts)

    def iqr(
        self, *, method: Method = "linear", by: Any = None, transform: bool = False, weights: Any = None,
        weighting: Weighting | None = None, nan_policy: NanPolicy | None = None, default: Any = NO_DEFAULT,
    ) -> Any:  # fmt: skip
        """The 75th percentile less the 25th."""
        return self._ask(Iqr(), _Own(method, nan_policy, default, weights, weighting), by, transform)

    def mad(
        self, *, method: Method = "linear", by: Any = None, transform: bool = False, weights: Any = None,
        weighting: Weighting | None = None, nan_policy: NanPolicy | None = None, default: Any = NO_DEFAULT,
    ) -> Any:  # fmt: skip
        """The median distance from the median, unscaled."""
        return self._ask(Mad(), _Own(method, nan_policy, default, weights, weighting), by, transform)

    def trimmed_mean(
        self, share: Any, *, by: Any = None, transform: bool = False, weights: Any = None,
        weighting: Weighting | None = None, nan_policy: NanPolicy | None = None, default: Any = NO_DEFAULT,
    ) -> Any:  # fmt: skip
        """The mean without the lowest and the highest floor(n * `share`) values. A pair gives each end's."""
        own = _Own(None, nan_policy, default, weights, weighting)
        return self._ask(TrimmedMean(share), own, by, transform)

    def winsorize(
        self, low: Any, high: Any, *, method: Method = "linear", by: Any = None, weights: Any = None,
        weighting: Weighting | None = None, nan_policy: NanPolicy | None = None,
    ) -> Any:  # fmt: skip
        """The values, held between the percentiles `low` and `high`, which run from 0 to 100."""
        return self._ask(Winsorize(low, high), _Own(method, nan_policy, NO_DEFAULT, weights, weighting), by)

    def percentile_rank(
        self, kind: RankKind = "weak", *, by: Any = None, weights: Any = None,
        weighting: Weighting | None = None, nan_policy: NanPolicy | None = None,
    ) -> Any:  # fmt: skip
        """The percentage of the values at or under each one. `kind` may also be "strict" or "mean"."""
        return self._ask(OwnRanks(kind), _Own(None, nan_policy, NO_DEFAULT, weights, weighting), by)

    def rank(
        self, method: str = "average", *, descending: bool = False, seed: int | None = None, by: Any = None
    ) -> Any:
        """Each value's rank from 1, with Polars' `method` for ties, `descending` and `seed`."""
        host = own_call("rank", method, descending=descending, seed=seed)
        return self._run(Rank(method, descending, host=host) if method in _RANKS else Job(host=host), by)

    def qcut(
        self, quantiles: Sequence[Any] | int, *, labels: Sequence[str] | Literal[False] | None = None,
        left_closed: bool = False, allow_duplicates: bool = False, include_breaks: bool = False,
        method: Method | None = None, by: Any = None, weights: Any = None, weighting: Weighting | None = None,
        nan_policy: NanPolicy | None = None,
    ) -> Any:  # fmt: skip
        """Each value's bin, as in Polars. `quantiles` is a count of bins, or the breaks between them.

        `labels` names the bins, and False numbers them from 0. A value on a break is in the lower bin unless
        `left_closed`. Equal breaks are an error unless `allow_duplicates`. `include_breaks` gives a struct.
        """
        own = _Own(method, nan_policy, NO_DEFAULT, weights, weighting)
        form = {"left_closed": left_closed, "allow_duplicates": allow_duplicates}
        form["include_breaks"] = include_breaks
        host = None if labels is False else own.host("qcut", quantiles, labels=labels, **form)
        if isinstance(quantiles, int | np.integer):
            if not 0 <= quantiles <= MOST_BINS:
                raise OverflowError(f"quantiles={quantiles} is not a count of bins up to {MOST_BINS:,}")
            breaks = [Fraction(number, int(quantiles)) for number in range(1, int(quantiles))]
        else:
            breaks = sorted(_percentiles(list(quantiles), 1, Options())[0].quantiles.in_range)
        if labels is not None and labels is not False and len(labels) != len(breaks) + 1:
            raise pl.exceptions.ShapeError(f"expected {len(breaks) + 1} labels, got {len(labels)}")
        question = Query(Bins([0, *breaks, 1], left_closed), own.options())
        return self._run(Qcut(question, breaks, labels, **form, host=host, beside=weights), by)

    def rolling_median(
        self, window_size: int, weights: None = None, *, min_samples: int | None = None, center: bool = False,
        method: Method | None = None, nan_policy: NanPolicy | None = None, default: Any = NO_DEFAULT,
    ) -> Any:  # fmt: skip
        """The median of `window_size` rows, with Polars' `min_samples` and `center`, but not `weights`."""
        own, span = _Own(method, nan_policy, default), _counted(window_size, weights, min_samples, center)
        host = own.host("rolling_median", window_size, min_samples=min_samples, center=center)
        return self._roll(span, None, host, *_percentiles(0.5, 1, own.options()))

    def rolling_quantile(
        self, quantile: Any, interpolation: str = "nearest", window_size: int = 2, weights: None = None, *,
        min_samples: int | None = None, center: bool = False, method: Method | None = None,
        nan_policy: NanPolicy | None = None, default: Any = NO_DEFAULT,
    ) -> Any:  # fmt: skip
        """A `quantile` of `window_size` rows, with Polars' `min_samples` and `center`, but not `weights`."""
        own, span = _Own(method, nan_policy, default), _counted(window_size, weights, min_samples, center)
        arguments = quantile, interpolation, window_size
        host = own.host("rolling_quantile", *arguments, min_samples=min_samples, center=center)
        return self._roll(span, None, host, *_percentiles(quantile, 1, own.options(interpolation, "nearest")))

    def rolling_rank(
        self, window_size: int, method: str = "average", *, seed: int | None = None,
        min_samples: int | None = None, center: bool = False,
    ) -> Any:  # fmt: skip
        """Each value's rank in `window_size` rows, with Polars' `method`, `seed`, `min_samples`, `center`."""
        host = own_call(
            "rolling_rank", window_size, method, seed=seed, min_samples=min_samples, center=center
        )
        return self._roll_ranks(Span(window_size, center, least=min_samples), None, host, method)

    def rolling_median_by(
        self, by: Any, window_size: timedelta | str, *, min_samples: int = 1, closed: str = "right",
        method: Method | None = None, nan_policy: NanPolicy | None = None, default: Any = NO_DEFAULT,
    ) -> Any:  # fmt: skip
        """The median of the last `window_size` of the times `by`, with Polars' `min_samples` and `closed`."""
        own, span = _Own(method, nan_policy, default), Span(window_size, False, closed, min_samples, True)
        host = own.host("rolling_median_by", by, window_size, min_samples=min_samples, closed=closed)
        return self._roll(span, by, host, *_percentiles(0.5, 1, own.options()))

    def rolling_quantile_by(
        self, by: Any, window_size: timedelta | str, *, quantile: Any, interpolation: str = "nearest",
        min_samples: int = 1, closed: str = "right", method: Method | None = None,
        nan_policy: NanPolicy | None = None, default: Any = NO_DEFAULT,
    ) -> Any:  # fmt: skip
        """A `quantile` of the last `window_size` of the times `by`, with `min_samples` and `closed`."""
        own, span = _Own(method, nan_policy, default), Span(window_size, False, closed, min_samples, True)
        asked = {"quantile": quantile, "interpolation": interpolation}
        host = own.host(
            "rolling_quantile_by", by, window_size, **asked, min_samples=min_samples, closed=closed
        )
        return self._roll(span, by, host, *_percentiles(quantile, 1, own.options(interpolation, "nearest")))

    def rolling_rank_by(
        self, by: Any, window_size: timedelta | str, method: str = "average", *, seed: int | None = None,
        min_samples: int = 1, closed: str = "right",
    ) -> Any:  # fmt: skip
        """Each value's rank in the last `window_size` of the times `by`.

        `method`, `seed`, `min_samples` and `closed` are Polars'.
        """
        options = {"seed": seed, "min_samples": min_samples, "closed": closed}
        host = own_call("rolling_rank_by", by, window_size, method, **options)
        if closed not in ("right", "both"):
            return self._run(Job(host=host, beside=by))
        return self._roll_ranks(Span(window_size, False, closed, min_samples, True), by, host, method)

    def rolling(
        self, window: Any, *, on: Any = None, by: Any = None, center: bool = False, closed: str = "right",
        min_periods: int | None = None, min_samples: int | None = None, nan_policy: NanPolicy | None = None,
    ) -> "Windows":  # fmt: skip
        """Moving windows: `window` is a count of rows, a duration along the column `on`, or None for all.

        `center`, `closed` and `min_periods`, which Polars calls `min_samples`, are as in `exactile.rolling`.
        """
        if min_periods is not None and min_samples is not None:
            raise TypeError("min_periods= and min_samples= are one option; give only one")
        if isinstance(window, str):  # "7 days" is Polars' "7d", which follows the calendar
            window = re.sub(r"\s*(?:(d)ays?|(w)eeks?)\b", r"\1\2", window)
        span = Span(window, center, closed, min_samples if min_periods is None else min_periods)
        return Windows(partial(self._roll, span, on, None, by=by), nan_policy)

    def _ask(
        self, statistic: Reduction | Transform, own: _Own, by: Any, transform: bool = False,
        labels: Labels | None = None,
    ) -> Any:  # fmt: skip
        question = Query(statistic, own.options(), labels, transform)
        return self._run(Asked(question, beside=own.weights, per_row=question.per_row), by)

    def _roll(
        self, span: Span, times: Any, host: Host | None, statistic: Windowed, options: Options,
        several: Labels | None = None, rank: str | None = None, by: Any = None,
    ) -> Any:  # fmt: skip
        try:
            span.check(times is not None)
        except (TypeError, ValueError):
            if not host:
                raise
            return self._run(Job(host=host, beside=times))  # for Polars' own error
        return self._run(Rolled(span, statistic, options, several, rank, host=host, beside=times), by)

    def _roll_ranks(self, span: Span, times: Any, host: Host, method: str) -> Any:
        if method not in _WINDOW_RANKS:
            return self._run(Job(host=host, beside=times))
        return self._roll(span, times, host, OwnRanks.by_method(method), Options(), None, method)


def _counted(size: int, weights: None, least: int | None, center: bool) -> Span:
    if weights is not None:
        raise NotImplementedError("exactile has no weights= for the rows of a window; use Polars' own method")
    return Span(size, center, least=least)


@_documented
class Windows(_Namespace):
    """What `.ex.rolling` gives. Each method has a result for every row."""

    def __init__(self, roll: Callable[..., Any], nan_policy: NanPolicy | None) -> None:
        self._roll, self._own = roll, partial(_Own, nan_policy=nan_policy)

    def quantile(
        self, quantile: Any, interpolation: str = "nearest", *, method: Method | None = None,
        default: Any = NO_DEFAULT,
    ) -> Any:  # fmt: skip
        """The `quantile` of each window, from 0 to 1, or a list of them."""
        options = self._own(method, default=default).options(interpolation, "nearest")
        return self._roll(*_percentiles(quantile, 1, options))

    def percentile(
        self,
        p: Any,
        interpolation: str = "nearest",
        *,
        method: Method | None = None,
        default: Any = NO_DEFAULT,
    ) -> Any:
        """As `quantile`, with `p` from 0 to 100."""
        options = self._own(method, default=default).options(interpolation, "nearest")
        return self._roll(*_percentiles(p, 100, options))

    def median(self, *, method: Method = "linear", default: Any = NO_DEFAULT) -> Any:
        """The median of each window."""
        return self._roll(*_percentiles(0.5, 1, self._own(method, default=default).options()))

    def iqr(self, *, method: Method = "linear", default: Any = NO_DEFAULT) -> Any:
        """The 75th percentile of each window less its 25th."""
        return self._roll(Iqr(), self._own(method, default=default).options())

    def mad(self, *, method: Method = "linear", default: Any = NO_DEFAULT) -> Any:
        """The median distance from each window's median."""
        return self._roll(Mad(), self._own(method, default=default).options())

    def rank(self, method: str = "average", *, default: Any = NO_DEFAULT) -> Any:
        """Each value's rank in its window, from 1. The `method` for ties is "average", "min" or "max"."""
        if method not in _WINDOW_RANKS:
            raise ValueError(f"method={method!r} is not one of {_WINDOW_RANKS}; percentile_rank takes a kind")
        return self._roll(OwnRanks.by_method(method), self._own(default=default).options(), None, method)

    def percentile_rank(self, kind: RankKind = "weak", *, default: Any = NO_DEFAULT) -> Any:
        """The percentage of each window at or under its row's value. `kind` may be "strict" or "mean"."""
        return self._roll(OwnRanks(kind), self._own(default=default).options())
