"""Conditions such as `status>=500`: reading them, and testing a batch's rows against one."""

import re
import unicodedata
from dataclasses import dataclass
from fractions import Fraction

import numpy as np

from exactile._kernel import Cells
from exactile.exact.numbers import Exact
from exactile.tables import times
from exactile.tables.batches import Batch, Coded, Mask, Values
from exactile.tables.comparing import compare, plain_number
from exactile.tables.keys import coded
from exactile.tables.marks import State, parse_times
from exactile.tables.names import quoted
from exactile.tables.options import InputOptions
from exactile.tables.values import Converted, as_numbers, as_times

_CONDITION = re.compile(r"""("[^"]*"\s*|'[^']*'\s*|[^<>=]+?)(<=|>=|!=|==|=|<|>)(?![<>=])(.*)""", re.DOTALL)


@dataclass(frozen=True)
class Condition:
    text: str
    name: str
    comparison: str
    value: str
    number: Exact | None  # what `value` spells, unless it was in quotes

    @property
    def is_equality(self) -> bool:
        return self.comparison in ("=", "!=")


def read_condition(text: str, option: str) -> Condition:
    """Split NAME, a comparison and VALUE. Either side may be in quotes.

    >>> read_condition("status >= 500", "--where")
    Condition(text='status >= 500', name='status', comparison='>=', value='500', number=Fraction(500, 1))
    """
    if not (match := _CONDITION.fullmatch(text.strip())) or match[1] == "!":
        example = "status>=500" if option == "--where" else "p95<300"
        raise ValueError(
            f"{option} {quoted(text)} is not a condition; write a name, one of = != < <= > >= and a value, "
            f"in quotes for the shell, such as '{example}'"
        )
    value = match[3].strip()
    number = plain_number(value)
    return Condition(text, _unquoted(match[1].strip()), match[2].replace("==", "="), _unquoted(value), number)


def _unquoted(text: str) -> str:
    return text[1:-1] if len(text) > 1 and text[0] == text[-1] and text[0] in "'\"" else text


def read_time(text: str, options: InputOptions) -> int | None:
    """The time that the user typed, if it is one."""
    parsed = parse_times(Cells.of_texts([text]), ())
    if parsed.has(State.NO_ZONE):
        return int(times.from_wall_clock(parsed.array, times.find_zone(options.timezone))[0])
    return int(parsed.array[0]) if parsed.has(State.PLAIN) else None


def matching(batch: Batch, condition: Condition, options: InputOptions) -> tuple[Mask, Converted | None]:
    """The rows that satisfy `condition`, and the cells as they were read if that can fail.

    A missing cell equals only the empty value or a word such as NA, and is neither less nor greater than any.
    """
    name, comparison, value = condition.name, condition.comparison, condition.value
    data, is_equality = batch.column(name), condition.is_equality
    number = condition.number
    if is_equality and value.lower() in options.missing_words and number is None:
        value = ""
    is_time = isinstance(data, Values) and data.kind.endswith("time")
    converted: Converted | None = None
    if number is not None and not is_time:
        converted = as_numbers(batch, name, data, options)
        number *= times.SECOND if converted.values.kind == "duration" else 1
    elif number is None and (moment := read_time(value, options)) is not None:
        converted, number = as_times(batch, name, data, options), Fraction(moment)

    if converted is not None and number is not None:
        present = converted.values.present
        mask = compare(converted.values.array, "=" if is_equality else comparison, number)
        mask = mask if present is None else mask & present
        if is_equality and converted.values.kind == "number":
            converted.bad = None  # text is simply not equal to a number
    elif not is_equality or (isinstance(data, Values) and value):
        needed = "a time such as 2025-01-31T12:00" if is_time else "a number or a time"
        raise ValueError(f"--where {quoted(condition.text)} needs {needed}, which {quoted(value)} is not")
    elif isinstance(data, Values):
        mask = np.zeros(batch.size, bool) if data.present is None else ~data.present
    else:
        mask = _equal_text(coded(data), value, options)
    return ~mask if comparison == "!=" else mask, converted


def _equal_text(data: Coded, value: str, options: InputOptions) -> Mask:
    def plain(text: str) -> str:
        # A spreadsheet saves true as TRUE.
        return text.lower() if text.lower() in ("true", "false") else unicodedata.normalize("NFC", text)

    cells = data.cells if value else data.cells.blanked(options.missing_words)[0]
    value = plain(value)
    return np.array([plain(text) == value for text in (*cells.texts(), "")]).take(data.indexes)
