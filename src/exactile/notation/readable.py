"""Numbers for people to read: a few significant digits, in a unit that suits their size."""

import decimal
import functools
import math
from collections.abc import Sequence
from decimal import Decimal
from fractions import Fraction
from typing import NamedTuple, TypeAlias

from exactile.notation.units import Scale, is_currency, scale_for

Number: TypeAlias = int | float | Fraction

USUAL_DIGITS = 4
# Outside these powers of ten a number is written with an exponent.
_PLAIN_POWERS = range(-5, 15)
_WIDE = decimal.Context(prec=60)


class Figure(NamedTuple):
    """A number as text, and what follows it."""

    digits: str
    suffix: str = ""

    def __str__(self) -> str:
        return self.digits + self.suffix


def to_digits(number: int | float, digits: int) -> int | float:
    """`number` rounded to that many significant digits, a float counting as the decimal that it prints as.

    >>> to_digits(0.042833333333333334, 4), to_digits(12345, 2)
    (0.04283, 12000)
    """
    if not math.isfinite(number):
        return number
    rounded = type(number)(_context(digits).plus(_decimal(number)))
    return rounded if math.isfinite(rounded) else number


def figure(
    number: Number, unit: str | None = None, digits: int | None = None, scale: Scale | None = None
) -> Figure:
    """`number`, which is in `unit`, in `scale` or in the one that suits it.

    Unless `digits` are given it has the usual four, or all that stand before the point.

    >>> str(figure(0.042833333333333334, "s")), str(figure(123456.7)), str(figure(-1200.5, "$", 5))
    ('42.83 ms', '123,457', '-$1,200.5')
    """
    if isinstance(number, float) and not math.isfinite(number):
        return Figure(str(number))
    name, size = scale or scale_for(unit, max(number, -number))
    exact = _WIDE.divide(_WIDE.multiply(_decimal(number), size.denominator), size.numerator)
    plain = not exact or exact.adjusted() in _PLAIN_POWERS or (isinstance(number, int) and number < 2**64)
    rounded = _context(digits or max(USUAL_DIGITS, exact.adjusted() + 1 if plain else 0)).normalize(exact)
    text = f"{rounded:,f}" if plain else f"{rounded:e}"
    if is_currency(name):
        return Figure(f"-{name}{text[1:]}" if rounded < 0 else name + text)
    return Figure(text, name if name in ("", "%") else f" {name}")


def percentage(number: float, digits: int = USUAL_DIGITS) -> Figure:
    """With as many digits as it takes to tell `number` from 100.

    >>> str(percentage(99.9987))
    '99.999%'
    """
    while number != 100 and to_digits(number, digits) == 100:
        digits += 1
    return figure(number, "%", digits)


def signed_percent(share: float) -> str:
    """A relative change, to a tenth of a percent, or to one digit where that would show none.

    >>> signed_percent(0.1234), signed_percent(-0.0002), signed_percent(math.inf)
    ('+12.3%', '-0.02%', '+inf')
    """
    if not math.isfinite(share):
        return f"{share:+}"
    percent = 100 * share
    return f"{percent:+,.1f}%" if 0.05 <= abs(percent) < 1e9 else f"{percent:+.1g}%" if percent else "0%"


def aligned(figures: Sequence[Figure]) -> list[str]:
    """Texts of one width, with their decimal points and their units under each other.

    >>> aligned([Figure("8", " ms"), Figure("42.83", " ms"), Figure("1.5", " s")])
    [' 8    ms', '42.83 ms', ' 1.5  s ']
    """
    parts = [(*own.digits.partition("."), own.suffix) for own in figures]
    before = max((len(whole) for whole, *_ in parts), default=0)
    after = max((len(point + rest) for _, point, rest, _ in parts), default=0)
    last = max((len(suffix) for *_, suffix in parts), default=0)
    return [
        whole.rjust(before) + (point + rest).ljust(after) + suffix.ljust(last)
        for whole, point, rest, suffix in parts
    ]


@functools.cache
def _context(digits: int) -> decimal.Context:
    return decimal.Context(prec=digits, rounding=decimal.ROUND_HALF_EVEN)


def _decimal(number: Number) -> Decimal:
    if isinstance(number, Fraction):
        return _WIDE.divide(number.numerator, number.denominator)
    return Decimal(float.__repr__(number + 0.0) if isinstance(number, float) else number)
