"""Checking a curve's knots, with errors that name the knot."""

import math
import operator
import reprlib
from collections.abc import Iterable, Mapping, Sequence, Set
from decimal import Decimal
from fractions import Fraction
from itertools import islice
from typing import Any, TypeAlias

import numpy as np

from exactile.exact.numbers import Exact, datum, written_value
from exactile.exact.rounding import to_float

Number: TypeAlias = int | float | Fraction | Decimal
Knot: TypeAlias = tuple[Number, Number]

# The most that we generate. A knot takes about 150 bytes, so this many take 750 MB.
MOST_KNOTS = 5_000_000


def read_knots(knots: Iterable[Any]) -> tuple[list[Number], list[Number]]:
    """The steps and the rates, as Python numbers that mean what the given ones did."""
    if isinstance(knots, Mapping):
        knots = knots.items()
    elif type(knots) is np.ndarray and knots.ndim == 2 and (knots.dtype == float or knots.dtype.kind in "iu"):
        knots = zip(*knots.T.tolist(), strict=True) if knots.shape[1] == 2 else knots
    elif isinstance(knots, str | bytes) or not isinstance(knots, Iterable):
        raise TypeError(f"knots must be (step, rate) pairs such as [(0, 0), (10, 1)], not {show(knots)}")

    steps: list[Number] = []
    rates: list[Number] = []
    for index, knot in enumerate(knots):
        try:
            is_pair = type(knot) is tuple or not isinstance(knot, str | bytes | Mapping | Set)
            step, rate = knot if is_pair else ()
        except (TypeError, ValueError):
            raise ValueError(f"knot {index} is {show(knot)}, not a (step, rate) pair") from None
        try:
            steps.append(step if type(step) is int else _read(step, is_rate=False))
            rates.append(rate if type(rate) is float and rate - rate == 0 else _read(rate, is_rate=True))
        except (TypeError, ValueError) as error:
            raise type(error)(f"{_name(index, step, rate)}: {error}") from None

    if not steps:
        raise ValueError("a curve needs at least one knot, a (step, rate) pair")
    if (fall := _first_fall(steps)) is not None:
        raise ValueError(
            f"{_name(fall, steps[fall], rates[fall])} is out of order: its step is below that of "
            f"{_name(fall - 1, steps[fall - 1], rates[fall - 1])}; list the knots by rising step"
        )
    return steps, rates


def _first_fall(numbers: Sequence[Any]) -> int | None:
    """The index of the first number that is below the one before it."""
    try:
        return operator.indexOf(map(operator.lt, islice(numbers, 1, None), numbers), True) + 1
    except ValueError:
        return None


def plainest_step(value: int | Fraction) -> int | Fraction:
    return value.numerator if value.denominator == 1 else value


def plainest_rate(value: Fraction) -> Number:
    """An int or a float that means `value` as a rate, if there is one.

    >>> plainest_rate(Fraction(3, 10000)), plainest_rate(Fraction(1, 3))
    (0.0003, Fraction(1, 3))
    """
    if value.denominator > 1 and abs(value) < 2**53 and written_value(nearest := to_float(value)) == value:
        return nearest
    return plainest_step(value)


def show(item: Any) -> str:
    """`item` as it should appear in a message."""
    try:
        if isinstance(item, Fraction):
            return reprlib.repr(str(item)).strip("'")
        return str(item) if isinstance(item, np.number) else reprlib.repr(item)
    except ValueError:  # Python refuses to print an int of thousands of digits.
        return "a very long number"


def _read(number: Any, *, is_rate: bool) -> Number:
    if isinstance(number, float) and math.isfinite(number):
        return float(number)
    if isinstance(number, int | np.integer) and not isinstance(number, np.timedelta64):
        return int(number)
    value: Exact = written_value(number) if is_rate else datum(number)
    if isinstance(value, float):
        raise ValueError(f"its {'rate' if is_rate else 'step'} is not finite")
    if isinstance(number, np.floating):
        return plainest_rate(value) if is_rate else float(number) if number.itemsize < 8 else value
    return number if isinstance(number, Decimal) and is_rate else value


def _name(index: int, step: Any, rate: Any) -> str:
    return f"knot {index} ({show(step)}, {show(rate)})"
