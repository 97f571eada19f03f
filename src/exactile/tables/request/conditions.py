"""Conditions such as `status>=500` or `path~^/api`, as they are typed."""

import re
from dataclasses import dataclass
from functools import cached_property

from exactile.exact.numbers import Exact
from exactile.notation.numbers import plain_number
from exactile.notation.options import option
from exactile.notation.text import quoted
from exactile.tables.request.errors import InputError

_CONDITION = re.compile(
    r"""("[^"]*"\s*|'[^']*'\s*|[^<>=]+?)(!?~|(?:<=|>=|!=|==|=|<|>)(?![<>=]))(.*)""", re.DOTALL
)


@dataclass(frozen=True)
class Condition:
    text: str
    name: str
    comparison: str
    value: str
    number: Exact | None  # what `value` spells, unless it was in quotes

    @property
    def is_search(self) -> bool:
        return self.comparison.endswith("~")

    @property
    def is_equality(self) -> bool:
        return self.comparison in ("=", "!=")

    @property
    def is_negated(self) -> bool:
        return self.comparison.startswith("!")

    @cached_property
    def pattern(self) -> re.Pattern[str]:
        return read_pattern(self.value, f"{quoted(self.value)} in {option('where', self.text)}")


def read_condition(text: str, keyword: str) -> Condition:
    """Split NAME, a comparison and VALUE, as given to the option `keyword`. Either side may be in quotes.

    >>> read_condition("status >= 500", "where")
    Condition(text='status >= 500', name='status', comparison='>=', value='500', number=Fraction(500, 1))
    """
    match, filters = _CONDITION.fullmatch(text.strip()), keyword == "where"
    if not match or match[1] == "!" or ("~" in match[2] and not filters):
        raise InputError(
            f"{option(keyword, text[:200])} is not a condition",
            f"write a name, one of = != < <= > >={' ~ !~' if filters else ''} and a value, all in quotes, "
            f"such as '{'status>=500' if filters else 'p95<300'}'",
        )
    value = match[3].strip()
    number = None if "~" in match[2] else plain_number(value)
    condition = Condition(
        text, _unquoted(match[1].strip()), match[2].replace("==", "="), _unquoted(value), number
    )
    if condition.is_search:
        _ = condition.pattern  # A slip in it is reported before any file is read.
    return condition


def read_pattern(text: str, what: str) -> re.Pattern[str]:
    try:
        # Most tools write a named group as (?<name>...).
        return re.compile(re.sub(r"(?<!\\)\(\?<(?=[A-Za-z_])", "(?P<", text))
    except (re.error, OverflowError, RecursionError) as error:
        raise InputError(f"{what} is not a regular expression: {error}") from None


def _unquoted(text: str) -> str:
    return text[1:-1] if len(text) > 1 and text[0] == text[-1] and text[0] in "'\"" else text
