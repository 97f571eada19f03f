"""Reading the arguments that the methods of `.ex` share, and raising pandas' own errors for its own."""

import functools
import inspect
from collections.abc import Callable, Iterator
from typing import Any, TypeVar

from exactile.adapters.questions import Labels
from exactile.notation.text import unknown_name
from exactile.percentiles import options
from exactile.percentiles.options import NO_DEFAULT, Options
from exactile.percentiles.quantiles import Quantiles
from exactile.percentiles.statistics.percentiles import Percentiles

INTERPOLATIONS = {
    name: options.read_options(name, "omit") for name in ("linear", "lower", "higher", "midpoint", "nearest")
}
RANK_HINT = "; for a percentage with kind='weak', 'strict' or 'mean', call percentile_rank"

_Method = TypeVar("_Method", bound=Callable[..., Any])


class LeftToPandas(TypeError):
    """Says why a call that involves no arithmetic is pandas' to answer."""


def with_pandas_errors(method: _Method) -> _Method:
    """For a method that pandas has. If a line that pandas could run fails, pandas says how it fails."""
    parameters = inspect.signature(method).parameters.values()
    theirs = {own.name for own in parameters if own.kind is own.POSITIONAL_OR_KEYWORD}

    @functools.wraps(method)
    def checked(self: Any, /, *arguments: Any, **keywords: Any) -> Any:
        try:
            return method(self, *arguments, **keywords)
        except (TypeError, ValueError) as error:
            if not theirs.issuperset(keywords):
                raise
            ours = error
        try:
            answer = getattr(self._source, method.__name__)(*arguments, **keywords)
        except Exception as error:
            if not isinstance(ours, LeftToPandas) and str(error) not in str(ours):
                error.args = (f"{error}\n{ours}",)
            raise
        if isinstance(ours, LeftToPandas):
            return answer
        raise ours

    return checked  # type: ignore[return-value]


def read_options(given: dict[str, Any]) -> tuple[Options, bool]:
    """From a method's arguments by name; and whether they leave the results' types to pandas."""
    method, interpolation = given.get("method"), given.get("interpolation", "linear")
    if method is not None and interpolation != "linear":
        raise TypeError("method= and interpolation= both choose the definition; give only one")
    if given.get("nan_policy") and not given.get("skipna", True):
        raise TypeError("skipna= and nan_policy= both say what becomes of NaN; give only one")
    exact, default, weighting = given.get("exact"), given.get("default", NO_DEFAULT), given.get("weighting")
    nan_policy: Any = given.get("nan_policy") or ("omit" if given.get("skipna", True) else "propagate")
    is_plain = method is None and not exact and default is NO_DEFAULT and given.get("weights") is None
    is_plain = is_plain and interpolation in INTERPOLATIONS
    if is_plain and nan_policy == "omit" and weighting is None:
        return INTERPOLATIONS[interpolation], True
    definition = interpolation if method is None else method
    return options.read_options(definition, nan_policy, bool(exact), default, weighting), is_plain


def percentiles(name: str, given: Any, scale: int, default: Any) -> tuple[Percentiles, Labels]:
    """`name` is "quantile" or "percentile", and `scale` is 1 or 100."""
    given = tuple(given) if isinstance(given, (list, Iterator)) else given
    are_floats = type(given) is float or (type(given) is tuple and all(type(one) is float for one in given))
    return (_remembered if are_floats else _percentiles)(name, given, scale, default is not NO_DEFAULT)


def _percentiles(name: str, given: Any, scale: int, lenient: bool) -> tuple[Percentiles, Labels]:
    return Percentiles(Quantiles.read(given, scale, lenient)), Labels.of_quantiles(name, given, scale)


_remembered = functools.lru_cache(maxsize=64)(_percentiles)


def unknown_method(accessor: Any, name: str, others: list[Any]) -> AttributeError:
    methods = [own for own in dir(type(accessor)) if not own.startswith("_")]
    return AttributeError(
        f".ex: {unknown_name(name, methods + others, 'method or column' if others else 'method')}"
    )


def are_only_pandas(given: dict[str, Any]) -> bool:
    """Whether a median or a quantile was given none of exactile's options."""
    are_unset = (
        given["method"]
        is given.get("by")
        is given["weights"]
        is given["weighting"]
        is given["nan_policy"]
        is None
    )
    return (
        are_unset
        and given["default"] is NO_DEFAULT
        and not (given["transform"] or given["exact"] or given.get("groupby"))
    )


def document_options(accessor: type, texts: dict[str, str]) -> None:
    """Ends each method's docstring with those of its options that it has not yet named."""
    for name, method in vars(accessor).items():
        if not name.startswith("_") and (text := inspect.getdoc(method)):
            names = [
                own for own in inspect.signature(method).parameters if own in texts and f"`{own}`" not in text
            ]
            lines = [f"    {own}: {texts[own]}" for own in names]
            method.__doc__ = "\n".join([text, "", "Args:", *lines]) if lines else text
