"""Reading the arguments that the methods of `.ex` share, and raising pandas' own errors for its own."""

import functools
import inspect
from collections.abc import Callable
from typing import Any, TypeVar

from exactile.adapters.questions import Percent
from exactile.percentiles.options import NO_DEFAULT, Options, read_options

INTERPOLATIONS = {
    name: read_options(name, "omit") for name in ("linear", "lower", "higher", "midpoint", "nearest")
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
            if not theirs.issuperset(keywords) or Percent in map(type, arguments):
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


def options_of(
    interpolation: str, method: Any, nan_policy: Any, exact: bool, default: Any, weighting: Any = None
) -> tuple[Options, bool]:
    """Also whether they leave the results' types to pandas."""
    is_plain = method is None and not exact and default is NO_DEFAULT and interpolation in INTERPOLATIONS
    if is_plain and nan_policy is None and weighting is None:
        return INTERPOLATIONS[interpolation], True
    definition = interpolation if method is None else method
    return read_options(definition, nan_policy or "omit", exact, default, weighting), is_plain
