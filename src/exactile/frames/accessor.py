"""The methods of `.ex` and of `.ex.rolling(...)`, which are the same in every library."""

import abc
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import partial
from typing import Any, ClassVar

import numpy as np

from exactile.columns.nested import flatten
from exactile.frames.questions import Labels, Question, of_slices
from exactile.notation.confidence import read_confidence
from exactile.percentiles import engine
from exactile.percentiles.inference import bounds
from exactile.percentiles.rolling import Rolling, rolling
from exactile.percentiles.statistics import per_row, per_slice
from exactile.percentiles.statistics.layout import Layout
from exactile.percentiles.ties import RankKind, tie_halves


@dataclass(frozen=True)
class WindowQuestion:
    """A call of one of the methods of `Rolling`."""

    name: str
    arguments: tuple[Any, ...]
    options: dict[str, Any]

    def __call__(self, windows: Rolling, **defaults: Any) -> Any:
        return getattr(windows, self.name)(*self.arguments, **defaults | self.options)


def listed_once(given: Any) -> Any:
    """An iterator as a list, since it would be empty the second time."""
    return list(given) if isinstance(given, Iterator) else given


def _method(options: dict[str, Any], renamed: Mapping[str, str]) -> Any:
    """Takes the definition out of `options`, where it may stand under the library's own word for it."""
    if "interpolation" not in options:
        return options.pop("method", "linear")
    if "method" in options:
        raise TypeError("method= and interpolation= both choose the definition; give only one")
    name = options.pop("interpolation")
    return renamed.get(name, name)


class Accessor(abc.ABC):
    """Every method takes `method`, `weights`, `nan_policy`, `exact` and `default`, as `exactile.percentile`
    does, and the library's own options, such as `by` or `dim`."""

    _omits_nan: ClassVar[bool] = True
    _interpolations: ClassVar[Mapping[str, str]] = {}  # the library's names that are not ours
    _second_argument: ClassVar[str]  # what the library's own `quantile` takes after q

    def quantile(self, q: Any = 0.5, *arguments: Any, **options: Any) -> Any:
        """The quantile `q`, from 0 to 1, or a list of them."""
        return self._quantiles("quantile", q, 1, self._named(arguments, options))

    def percentile(self, p: Any, *arguments: Any, **options: Any) -> Any:
        """The percentile `p`, from 0 to 100, or a list of them."""
        return self._quantiles("percentile", p, 100, self._named(arguments, options))

    def median(self, *arguments: Any, **options: Any) -> Any:
        """The 50th percentile."""
        return self._reduce(engine.percentiles, (Fraction(1, 2),), self._named(arguments, options))

    def percentile_interval(self, p: Any, confidence: Any = 0.95, *arguments: Any, **options: Any) -> Any:
        """One percentile as `value`, with the limits `low` and `high` of `exactile.percentile_interval`."""
        if flatten(p)[1]:
            raise ValueError(f"p={p!r} is not one percentile; ask for each one's interval by itself")
        options = self._named(arguments, options)
        request = self._request(options, engine.read_quantiles(p))
        parts = Labels("interval", ("value", "low", "high"), several=True, are_fields=True)
        compute = partial(_interval, read_confidence(confidence))
        return self._answer(Question(request, compute, labels=parts), **options)

    def iqr(self, *arguments: Any, **options: Any) -> Any:
        """The 75th percentile less the 25th."""
        return self._reduce(per_slice.iqr, (), self._named(arguments, options), measures="differences")

    def mad(self, *arguments: Any, **options: Any) -> Any:
        """The median distance from the median, unscaled."""
        return self._reduce(per_slice.mad, (), self._named(arguments, options), measures="differences")

    def trimmed_mean(self, share: Any, *arguments: Any, **options: Any) -> Any:
        """The mean without the lowest and the highest floor(n * `share`) values."""
        options = {"method": "inverted_cdf", **self._named(arguments, options)}
        return self._reduce(per_slice.trimmed_mean, per_slice.read_share(share), options)

    def winsorize(self, low: Any, high: Any, *arguments: Any, **options: Any) -> Any:
        """The values, held between the percentiles `low` and `high`, which run from 0 to 100."""
        options = self._named(arguments, options)
        request = self._request(options, per_row.read_limits(low, high), omit_nan=True)
        return self._answer(Question(request, per_row.winsorized, per_row=True), **options)

    def qcut(self, bins: Any, *arguments: Any, **options: Any) -> Any:
        """Each value's bin from 0, or a gap. `bins` is a count, or the quantiles at the edges."""
        options = self._named(arguments, options)
        request = self._request(options, per_row.read_bins(bins), omit_nan=True)
        return self._answer(Question(request, _bins_with_gaps, True, measures="places"), **options)

    def rank(self, *arguments: Any, kind: RankKind = "weak", **options: Any) -> Any:
        """The percentage of the values that lie at or under each one, as `exactile.percentile_rank` gives."""
        if "method" in options:
            raise TypeError("rank gives a percentage, and takes kind='weak', 'strict' or 'mean', not method=")
        options = {"method": "inverted_cdf", **self._named(arguments, options)}  # which takes any weights
        request = self._request(options, ())
        return self._answer(
            Question(request, partial(per_row.ranks, halves=tie_halves(kind)), True, measures="places"),
            **options,
        )

    @abc.abstractmethod
    def _answer(self, question: Question, *arguments: Any, **options: Any) -> Any: ...

    def _named(self, arguments: tuple[Any, ...], options: dict[str, Any]) -> dict[str, Any]:
        if len(arguments) > 1 or (arguments and self._second_argument in options):
            raise TypeError(f"only {self._second_argument} may be given by position; name the other options")
        return {self._second_argument: arguments[0], **options} if arguments else options

    def _request(
        self, options: dict[str, Any], quantiles: Sequence[Fraction], omit_nan: bool = False
    ) -> engine.Request:
        """Takes the options that every library shares out of `options`."""
        nan_policy = options.pop("nan_policy", None)
        if (skipna := options.pop("skipna", None)) is not None:
            nan_policy = nan_policy or ("omit" if skipna else "propagate")
        method, exact = _method(options, self._interpolations), options.pop("exact", False)
        default = options.pop("default", engine.NO_DEFAULT)
        request = engine.read_request([], 1, method, nan_policy, exact, default, omit_nan or self._omits_nan)
        return replace(request, quantiles=quantiles)

    def _quantiles(self, name: str, given: Any, scale: int, options: dict[str, Any]) -> Any:
        given = listed_once(given)
        read = engine.read_leniently if "default" in options else engine.read_quantiles
        quantiles: Any = read(flatten(given)[0], scale)
        return self._reduce(
            engine.percentiles, quantiles, options, labels=Labels.of_quantiles(name, given, scale)
        )

    def _reduce(
        self, statistic: Any, quantiles: tuple[Fraction, ...], options: dict[str, Any], **traits: Any
    ) -> Any:
        request = self._request(options, quantiles)
        return self._answer(Question(request, of_slices(statistic), **traits), **options)


def _interval(confidence: Fraction, request: engine.Request, layout: Layout) -> per_row.Figures:
    column, defaulted = layout.column, request.default is not engine.NO_DEFAULT
    lacks_nan = not defaulted and engine.result_type(request, column).nan is None
    found = bounds.of_slices(replace(request, default=0) if lacks_nan else request, confidence, layout.slices)
    table = np.hstack([found.value, found.low, found.high])
    if not (request.exact or column.ladder) and column.values.dtype.kind in "biu":
        table = table.astype(np.float64)  # whether or not a limit is infinite
    empty = np.broadcast_to((found.counts == 0)[:, None], table.shape)
    return per_row.Figures(table, empty if empty.any() and not defaulted else None)


def _bins_with_gaps(request: engine.Request, layout: Layout) -> per_row.Figures:
    bins = per_row.bins(request, layout)
    return per_row.Figures(bins, bins < 0 if bins.min(initial=0) < 0 else None)


class Windows(abc.ABC):
    """Each method takes `method`, `exact` and `default`, as those of `exactile.rolling` do."""

    _interpolations: ClassVar[Mapping[str, str]] = {}

    def quantile(self, q: Any, interpolation: str | None = None, **options: Any) -> Any:
        """The quantile `q` of each window, from 0 to 1, or a list of them."""
        if interpolation:
            options["interpolation"] = interpolation
        options["method"] = _method(options, self._interpolations)
        q = listed_once(q)
        return self._ask("quantile", (q,), options, Labels.of_quantiles("quantile", q, 1))

    def percentile(self, p: Any, **options: Any) -> Any:
        """The percentile `p` of each window, from 0 to 100, or a list of them."""
        p = listed_once(p)
        return self._ask("percentile", (p,), options, Labels.of_quantiles("percentile", p, 100))

    def median(self, **options: Any) -> Any:
        """The 50th percentile of each window."""
        return self._ask("median", (), options)

    def iqr(self, **options: Any) -> Any:
        """The 75th percentile of each window less its 25th."""
        return self._ask("iqr", (), options)

    def rank(self, kind: RankKind = "weak", **options: Any) -> Any:
        """The percentage of each window's values that lie at or under its row's own."""
        return self._ask("rank", (kind,), options)

    def _ask(
        self, name: str, arguments: tuple[Any, ...], options: dict[str, Any], labels: Labels | None = None
    ) -> Any:
        question = WindowQuestion(name, arguments, options)
        question(rolling([], 1))  # so that a wrong argument is refused now, where a library is lazy
        return self._answer(question, labels if labels and labels.several else None)

    @abc.abstractmethod
    def _answer(self, question: WindowQuestion, several: Labels | None) -> Any: ...
