"""What every host's `.ex` has in common: the options that its methods share, and exactile's own statistics.

A method names only its own arguments. Its `**options` are the keyword-only parameters of its class's `_ask`.
"""

import abc
import functools
import inspect
from collections.abc import Callable
from inspect import Parameter
from typing import Any, ClassVar, TypeVar

from exactile.adapters.questions import Labels, Percent, Query
from exactile.notation.confidence import read_confidence
from exactile.notation.text import closest, did_you_mean, listed, unknown_name
from exactile.percentiles.quantiles import Quantiles
from exactile.percentiles.statistics.interval import Intervals
from exactile.percentiles.statistics.iqr import Iqr
from exactile.percentiles.statistics.mad import Mad
from exactile.percentiles.statistics.rank import OwnRanks, RankKind
from exactile.percentiles.statistics.trimmed_mean import TrimmedMean
from exactile.percentiles.statistics.winsorize import Winsorize

_Method = TypeVar("_Method", bound=Callable[..., Any])

MEANINGS = {
    "method": "the name of a definition or a tool, as in `exactile.percentile`",
    "interpolation": "the library's own word for the definition",
    "by": "the keys to group by",
    "transform": "True gives each row the result of its group",
    "weights": "a column's name, or weights for the same rows",
    "weighting": "'counts' if each weight repeats its value, or 'sampling' if the weights are shares",
    "nan_policy": "'omit', 'propagate' or 'raise'",
    "skipna": "False makes a gap of any result whose values have one",
    "numeric_only": "True leaves out the columns that are not numbers",
    "exact": "True gives `Fraction`s, unrounded",
    "default": "stands in for a result that has no value",
    "axis": "0 works down each column, 1 across each row, and None pools the table",
    "dim": "the dimension or dimensions to work along",
    "keep_attrs": "whether the result keeps the attributes",
    **dict.fromkeys(("level", "as_index", "sort", "observed", "dropna"), "as in `groupby`, with `by`"),
}
_RIVALS = {
    ("interpolation", "method"): "choose the definition",
    ("skipna", "nan_policy"): "say what becomes of NaN",
    ("min_periods", "min_samples"): "give the fewest values",
}
_NOT_DEFINITIONS = (None, "single", "table")  # pandas has another use for `method`


def lacking(*names: str) -> Callable[[_Method], _Method]:
    """For a method to which these shared options would mean nothing."""

    def mark(method: _Method) -> _Method:
        vars(method)["lacks"] = names
        return method

    return mark


def _spelled_out(method: Any, shared: list[Parameter], along: str | None) -> Any:
    """With the `shared` options in its signature and its docstring, and refusing any that would be ignored.

    The option `along` may also follow the method's own arguments by position.
    """
    own, lacks = dict(inspect.signature(method).parameters), getattr(method, "lacks", ())
    places = [name for name, one in own.items() if one.kind is one.POSITIONAL_OR_KEYWORD]
    if own.pop("options", None):
        own |= {one.name: one for one in shared if one.name not in own and one.name not in lacks}
    along = along if along in own and along not in places else None
    if along:
        own[along] = own[along].replace(kind=Parameter.POSITIONAL_OR_KEYWORD)
    is_open = any(one.kind is one.VAR_KEYWORD for one in own.values())  # and checks its options itself

    @functools.wraps(method)
    def checked(*arguments: Any, **options: Any) -> Any:
        if along and len(arguments) == len(places) + 1 and along not in options:
            arguments, options[along] = arguments[:-1], arguments[-1]
        if options or "method" in places:
            for name in options:
                if name in lacks or not (is_open or name in own):
                    raise _unknown_option(method.__name__, name, list(own)[1:])
            _refuse_rivals(dict(zip(places, arguments, strict=False)) | options)
        return method(*arguments, **options)

    text = inspect.getdoc(method) or ""
    lines = [f"    {name}: {MEANINGS[name]}." for name in own if name in MEANINGS and f"`{name}`" not in text]
    checked.__doc__ = "\n".join([text, "", "Args:", *lines]) if lines else text
    # With a dozen options, their annotations would fill a screen.
    bare = (one.replace(annotation=one.empty) for one in own.values())
    signature = inspect.Signature(sorted(bare, key=lambda one: one.kind))
    vars(checked).update(as_written=method, __signature__=signature)
    return checked


def _unknown_option(method: str, name: str, known: list[str]) -> TypeError:
    hint = f"{did_you_mean(closest(name, known))}; it takes {listed(known)}"
    return TypeError(f".ex.{method}() got an unexpected keyword argument {name!r}{hint}")


def _refuse_rivals(given: dict[str, Any]) -> None:
    for (first, second), job in _RIVALS.items():
        if given.get(first) is not None and given.get(second) not in _NOT_DEFINITIONS:
            raise TypeError(f"the {first} and {second} keywords both {job}; give only one")


class Namespace(abc.ABC):
    """The methods that follow one `.ex`."""

    _along: ClassVar[str | None] = None  # the host's word for the axis
    _passed_on: ClassVar[tuple[str, ...]] = ()  # the options that `_ask` hands to the host unread

    def __init_subclass__(cls) -> None:
        asked = inspect.signature(cls._ask).parameters.values()
        shared = [one for one in asked if one.kind is one.KEYWORD_ONLY]
        shared += [Parameter(name, Parameter.KEYWORD_ONLY, default=...) for name in cls._passed_on]
        for name in cls._methods():
            method = getattr(cls, name)
            setattr(cls, name, _spelled_out(getattr(method, "as_written", method), shared, cls._along))
        if hasattr(cls, "quantile"):
            own, q, *others = inspect.signature(cls.quantile).parameters.values()
            p = q.replace(name="p", default=q.empty)
            vars(cls.percentile)["__signature__"] = inspect.Signature([own, p, *others])

    @classmethod
    def _methods(cls) -> list[str]:
        return [name for name in dir(cls) if not name.startswith("_")]

    def __getattr__(self, name: str) -> Any:
        raise AttributeError(f".ex: {unknown_name(name, self._methods(), 'method')}")

    @abc.abstractmethod
    def _ask(self, question: Query) -> Any: ...

    def percentile(self, p: Any, *arguments: Any, **others: Any) -> Any:
        """The `quantile` at `p` / 100. That method's help explains the other arguments."""
        return self.quantile(Percent(p), *arguments, **others)


class Spreads(Namespace):
    def iqr(self, **options: Any) -> Any:
        """The 75th percentile less the 25th."""
        return self._ask(Query(Iqr(), direct=("iqr", None)), **options)

    def mad(self, **options: Any) -> Any:
        """The median distance from the median, unscaled."""
        return self._ask(Query(Mad(), direct=("mad", None)), **options)


class MovingStatistics(Spreads):
    """Those that a moving window has."""

    @lacking("method", "interpolation")
    def percentile_rank(self, kind: RankKind = "weak", **options: Any) -> Any:
        """The percentage of each window at or under its row's value. `kind` may be "strict" or "mean"."""
        return self._ask(Query(OwnRanks(kind)), **options)


class Statistics(Spreads):
    """Those that a column or a group has."""

    def percentile_interval(self, p: Any, confidence: Any = 0.95, **options: Any) -> Any:
        """The percentile `p` as `value`, with the limits `low` and `high` at this `confidence`."""
        if (quantiles := Quantiles.read(p, 100)).shape:
            raise ValueError(f"p={p!r} is not one percentile; ask for each one's interval by itself")
        parts = Labels("interval", ("value", "low", "high"), several=True, are_fields=True)
        return self._ask(Query(Intervals(quantiles, read_confidence(confidence)), parts), **options)

    @lacking("method", "interpolation")
    def trimmed_mean(self, share: Any, **options: Any) -> Any:
        """The mean without the lowest and the highest floor(n * `share`) values. A pair gives each end's."""
        return self._ask(Query(TrimmedMean(share), direct=("trimmed_mean", share)), **options)

    @lacking("transform", "default")
    def winsorize(self, low: Any, high: Any, **options: Any) -> Any:
        """The values, held between the percentiles `low` and `high`, which run from 0 to 100."""
        return self._ask(Query(Winsorize(low, high)), **options)

    @lacking("method", "interpolation", "transform", "default")
    def percentile_rank(self, kind: RankKind = "weak", **options: Any) -> Any:
        """The percentage of the values at or under each one. `kind` may also be "strict" or "mean"."""
        return self._ask(Query(OwnRanks(kind)), **options)
