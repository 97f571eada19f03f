"""The methods of `.ex` and of `.ex.rolling(...)`, which are the same in every library."""

import abc
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any, ClassVar

from exactile.frames.questions import Labels, Question
from exactile.notation.confidence import read_confidence
from exactile.percentiles.options import NO_DEFAULT, read_options
from exactile.percentiles.quantiles import MEDIAN, Quantiles
from exactile.percentiles.rolling import Rolling, rolling
from exactile.percentiles.statistic import Reduction, Transform
from exactile.percentiles.statistics.bins import Bins
from exactile.percentiles.statistics.interval import Intervals
from exactile.percentiles.statistics.iqr import Iqr
from exactile.percentiles.statistics.mad import Mad
from exactile.percentiles.statistics.percentiles import Percentiles
from exactile.percentiles.statistics.rank import OwnRanks, RankKind
from exactile.percentiles.statistics.trimmed_mean import TrimmedMean
from exactile.percentiles.statistics.winsorize import Winsorize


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
        return self._ask(Percentiles(MEDIAN), self._named(arguments, options))

    def percentile_interval(self, p: Any, confidence: Any = 0.95, *arguments: Any, **options: Any) -> Any:
        """One percentile as `value`, with the limits `low` and `high` of `exactile.percentile_interval`."""
        if (quantiles := Quantiles.read(p, 100)).shape:
            raise ValueError(f"p={p!r} is not one percentile; ask for each one's interval by itself")
        parts = Labels("interval", ("value", "low", "high"), several=True, are_fields=True)
        return self._ask(
            Intervals(quantiles, read_confidence(confidence)), self._named(arguments, options), parts
        )

    def iqr(self, *arguments: Any, **options: Any) -> Any:
        """The 75th percentile less the 25th."""
        return self._ask(Iqr(), self._named(arguments, options))

    def mad(self, *arguments: Any, **options: Any) -> Any:
        """The median distance from the median, unscaled."""
        return self._ask(Mad(), self._named(arguments, options))

    def trimmed_mean(self, share: Any, *arguments: Any, **options: Any) -> Any:
        """The mean without the lowest and the highest floor(n * `share`) values."""
        return self._ask(TrimmedMean(share), self._named(arguments, options))

    def winsorize(self, low: Any, high: Any, *arguments: Any, **options: Any) -> Any:
        """The values, held between the percentiles `low` and `high`, which run from 0 to 100."""
        return self._ask(Winsorize(low, high), self._named(arguments, options))

    def qcut(self, bins: Any, *arguments: Any, **options: Any) -> Any:
        """Each value's bin from 0, or a gap. `bins` is a count, or the quantiles at the edges."""
        return self._ask(Bins(bins), self._named(arguments, options))

    def rank(self, *arguments: Any, kind: RankKind = "weak", **options: Any) -> Any:
        """The percentage of the values that lie at or under each one, as `exactile.percentile_rank` gives."""
        if "method" in options:
            raise TypeError("rank gives a percentage, and takes kind='weak', 'strict' or 'mean', not method=")
        return self._ask(OwnRanks(kind), self._named(arguments, options))

    @abc.abstractmethod
    def _answer(self, question: Question, *arguments: Any, **options: Any) -> Any: ...

    def _named(self, arguments: tuple[Any, ...], options: dict[str, Any]) -> dict[str, Any]:
        if len(arguments) > 1 or (arguments and self._second_argument in options):
            raise TypeError(f"only {self._second_argument} may be given by position; name the other options")
        return {self._second_argument: arguments[0], **options} if arguments else options

    def _quantiles(self, name: str, given: Any, scale: int, options: dict[str, Any]) -> Any:
        given = listed_once(given)
        statistic = Percentiles(Quantiles.read(given, scale, "default" in options))
        return self._ask(statistic, options, Labels.of_quantiles(name, given, scale))

    def _ask(
        self, statistic: Reduction | Transform, options: dict[str, Any], labels: Labels | None = None
    ) -> Any:
        """Takes the options that every library shares, and leaves the rest to `_answer`."""
        nan_policy = options.pop("nan_policy", None)
        if (skipna := options.pop("skipna", None)) is not None:
            nan_policy = nan_policy or ("omit" if skipna else "propagate")
        shared = read_options(
            _method(options, self._interpolations),
            nan_policy,
            options.pop("exact", False),
            options.pop("default", NO_DEFAULT),
            options.pop("weighting", None),
        )
        return self._answer(Question(statistic, shared, labels), **options)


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
