"""The rational number that an argument stands for.

A float has three readings. A datum is its binary value (`datum`). A weight or a rate is what was
typed (`written_value`). A percentile is what was meant (`meant_value`). Every other number is itself.
"""

import math
import numbers
import reprlib
from decimal import Decimal, InvalidOperation
from fractions import Fraction
from typing import Any, TypeAlias

import numpy as np

# A rational number, or the float NaN, inf or -inf.
Exact: TypeAlias = Fraction | float

# Decimal("1e999999999") is a few bytes, and its ratio would be 400 MB.
LARGEST_EXPONENT = 100_000

_SIMPLE_DENOMINATOR = 10**6
_SIMPLE_DISTANCE = Fraction(1, 2**51)


def datum(number: Any) -> Exact:
    """The value of `number`, a float counting as its binary value.

    >>> datum(0.1)
    Fraction(3602879701896397, 36028797018963968)
    """
    if isinstance(number, float):
        return Fraction(number) if math.isfinite(number) else float(number)
    if isinstance(number, np.floating):
        return Fraction(*number.as_integer_ratio()) if np.isfinite(number) else float(number)
    if isinstance(number, Decimal):
        return _decimal_value(number)
    if isinstance(number, np.bool_):
        return Fraction(int(number))
    # NumPy registers its durations as integers, but they carry a unit.
    if isinstance(number, numbers.Rational) and not isinstance(number, np.timedelta64):
        return Fraction(int(number.numerator), int(number.denominator))
    raise TypeError(
        f"{reprlib.repr(number)} ({type(number).__name__}) is not a real number; "
        "use an int, a float, a Fraction or a Decimal"
    )


def written_value(number: Any) -> Exact:
    """The value of `number`, a float counting as the shortest decimal that gives it back.

    >>> written_value(0.1), written_value(np.float32(0.1))
    (Fraction(1, 10), Fraction(1, 10))
    """
    if isinstance(number, float):
        return _decimal_value(Decimal(float.__repr__(number)))
    if isinstance(number, np.floating):
        return _decimal_value(Decimal(np.format_float_scientific(number, unique=True)))
    return datum(number)


def parse(text: str) -> Exact:
    """The number that `text` spells, as a decimal or as a fraction.

    >>> parse("99.9"), parse("100/3")
    (Fraction(999, 10), Fraction(100, 3))
    """
    try:
        return Fraction(text) if "/" in text else _decimal_value(Decimal(text))
    except (InvalidOperation, ZeroDivisionError):
        pass
    except ValueError:
        if "/" not in text:
            raise
    raise ValueError(f"{reprlib.repr(text)} is not a number; write one such as 95, 99.9 or 100/3")


def meant_value(number: Any, scale: int) -> Exact:
    """`number / scale` as it was meant: `scale` is 100 for a percentile and 1 for a quantile.

    A float64 has often been through arithmetic, so it stands for the simple fraction beside it.
    Fractions with denominators up to 10**6 lie at least 10**-12 apart, so at most one qualifies.

    >>> meant_value(99.9 / 100, 1), meant_value(1 - 0.95, 1), meant_value(100 / 3, 100)
    (Fraction(999, 1000), Fraction(1, 20), Fraction(1, 3))
    """
    if isinstance(number, str):
        return parse(number) / scale
    if isinstance(number, float) and math.isfinite(number):
        binary = Fraction(number) / scale
        simple = binary.limit_denominator(_SIMPLE_DENOMINATOR)
        if simple and abs(simple - binary) <= _SIMPLE_DISTANCE:
            return simple
    return written_value(number) / scale


def brief(given: Any) -> str:
    """An argument as an error shows it, however long it is.

    >>> brief(10**5000), brief("1e-99999"), brief(0.5)
    ('1e+5000', "'1e-99999'", '0.5')
    """
    if isinstance(given, int | Fraction) and max(abs(given.numerator), given.denominator) > 10**30:
        power = math.log10(abs(given.numerator)) - math.log10(given.denominator) + 1e-9
        return f"{'-' if given < 0 else ''}{10 ** (power % 1):.4g}e{math.floor(power):+}"
    return str(given)[:40] if isinstance(given, numbers.Number) else reprlib.repr(given)


def _decimal_value(number: Decimal) -> Exact:
    if not number.is_finite():
        return math.nan if number.is_nan() else float(number)
    if not number:
        return Fraction(0)
    if abs(number.adjusted()) > LARGEST_EXPONENT:
        raise ValueError(f"{number:.3e} has an exponent beyond the limit of ±{LARGEST_EXPONENT:,}")
    return Fraction(number)
