"""The kernel's parsers of numbers, durations and times, and what they found in each cell."""

import enum
import math
import re
import unicodedata
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from exactile._kernel import Cells
from exactile.notation.durations import DECIMAL_UNITS, SECONDS_IN, TIME_UNITS

# For the kernel, each name's seconds as a factor and a power of ten. Short names are the common ones.
_UNITS = {
    name: (math.ceil(seconds), DECIMAL_UNITS.get(TIME_UNITS[seconds], 0))
    for name, seconds in sorted(SECONDS_IN.items(), key=lambda unit: (len(unit[0]), abs(unit[1] - 1)))
}

_COUNTRY = re.compile("[A-Z]{0,3}")
_OTHER_SYMBOLS = ("%", "\N{PER MILLE SIGN}", "kr", "z\N{LATIN SMALL LETTER L WITH STROKE}")
_CURRENCY_CODES = re.compile(
    "USD|EUR|GBP|JPY|CNY|CHF|CAD|AUD|NZD|SEK|NOK|DKK|PLN|CZK|HUF|INR|BRL|MXN|ZAR|KRW|SGD|HKD", re.IGNORECASE
)


class State(enum.IntEnum):
    """What a cell turned out to be, as in native/tables/parse.hpp."""

    PLAIN = 0
    MISSING = 1
    BAD = 2
    LARGE_INTEGER = 3
    MARKED = 4
    EITHER_COMMA = 5
    EITHER_POINT = 6
    NO_ZONE = 7
    ADDRESS = 8


class Parsed(NamedTuple):
    array: NDArray[Any]
    states: NDArray[np.uint8]
    seen: int  # a bit for each state
    mark: str = "."

    def has(self, *states: State) -> bool:
        return any(self.seen >> state & 1 for state in states)

    def mask(self, *states: State) -> NDArray[np.bool_]:
        mask: NDArray[np.bool_] = self.states == int(states[0])
        for state in states[1:]:
            mask |= self.states == int(state)
        return mask

    @property
    def has_thousands_points(self) -> bool:
        """Whether some cell like 1.234 was read as 1234."""
        return self.mark == "," and self.has(State.EITHER_POINT)

    def count(self, *states: State) -> int:
        return int(np.count_nonzero(self.mask(*states))) if self.has(*states) else 0

    def first(self, *states: State) -> int:
        return int(self.mask(*states).argmax())


def parse_numbers(cells: Cells, mark: str, missing: Sequence[str], spaced: bool = True) -> Parsed:
    """Unless `spaced`, a plain space is no thousands separator."""
    values, states = np.empty(len(cells), np.int64), np.empty(len(cells), np.uint8)
    seen, whole = cells.numbers(mark, spaced, missing, values, states)
    return Parsed(values if whole else values.view(np.float64), states, seen, mark)


def parse_durations(
    cells: Cells, mark: str, missing: Sequence[str], bare: str | None = None, into: str = "s"
) -> Parsed:
    """As numbers in the unit `into`, one of DECIMAL_UNITS. `bare` is the unit of a number that has none."""
    values, states = np.empty(len(cells), np.int64), np.empty(len(cells), np.uint8)
    seen, whole = cells.durations(
        mark, missing, [*_UNITS.items()], bare or "", DECIMAL_UNITS[into], values, states
    )
    return Parsed(values if whole else values.view(np.float64), states, seen, mark)


def unit_of_symbol(symbol: str) -> str | None:
    """The percent sign or currency that the text beside a number is, if it is one.

    >>> unit_of_symbol("US$"), unit_of_symbol("eur"), unit_of_symbol("v")
    ('US$', 'EUR', None)
    """
    if _CURRENCY_CODES.fullmatch(symbol):
        return symbol.upper()
    is_currency = _COUNTRY.fullmatch(symbol[:-1]) and symbol and unicodedata.category(symbol[-1]) == "Sc"
    return symbol if is_currency or symbol in _OTHER_SYMBOLS else None


def parse_times(cells: Cells, missing: Sequence[str]) -> Parsed:
    values, states = np.empty(len(cells), np.int64), np.empty(len(cells), np.uint8)
    return Parsed(values, states, cells.times(missing, values, states))
