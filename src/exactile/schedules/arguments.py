"""Reading a builder's rates and lengths, with errors that name the argument."""

import contextlib
import math
from collections.abc import Callable
from fractions import Fraction
from typing import Any, TypeAlias

from exactile.curves.knots import MOST_KNOTS, Number, show
from exactile.exact.numbers import Exact, datum, parse, typed
from exactile.notation.options import option

# A number of steps, or a share of the total such as "3%".
Length: TypeAlias = Number | str

# A total of this size counts optimizer steps. A smaller one may count epochs, or progress from 0 to 1.
_COUNTS_STEPS = 100


def read_rate(name: str, number: Any) -> Fraction:
    return read_finite(name, number, typed)


def read_steps(name: str, number: Any) -> Fraction:
    if (value := read_finite(name, number, datum)) < 0:
        raise ValueError(f"{name}={number} is negative; it is a number of steps")
    return value


def read_positive(name: str, number: Any) -> Fraction:
    if (value := read_rate(name, number)) <= 0:
        raise ValueError(f"{name}={number} must be above 0")
    return value


def read_count(name: str, number: Any, knots_each: int) -> int:
    """How many times to lay down `knots_each` knots."""
    count = read_finite(name, number, datum)
    if count < 1 or count.denominator != 1:
        raise ValueError(f"{name}={number} must be a whole number, 1 or more")
    if count * knots_each > MOST_KNOTS:
        raise ValueError(
            f"{name}={number} needs {int(count) * knots_each:,} knots, over the limit of {MOST_KNOTS:,}"
        )
    return int(count)


def read_percentage(name: str, text: str) -> Fraction:
    """The share that a percentage stands for.

    >>> read_percentage("warmup", "2.5 %")
    Fraction(1, 40)
    """
    with contextlib.suppress(ValueError):
        if text.strip().endswith("%") and 0 <= (percent := parse(text.strip()[:-1].strip())) <= 100:
            return Fraction(percent) / 100
    error = ValueError if "%" in text else TypeError
    raise error(f"{name}={show(text)} is neither a number nor a share from '0%' to '100%'")


def read_length(name: str, length: Length, total: Fraction | None, *, whole: bool = False) -> Fraction:
    """`length` in steps. A share is rounded up with `whole`, or where `total` plainly counts steps."""
    counts_steps = total is not None and total >= _COUNTS_STEPS
    if isinstance(length, str):
        part = read_percentage(name, length)
        if total is None:
            raise ValueError(f"{name}={length!r} is a share of the total, so give total too")
        steps = part * total
        return min(Fraction(math.ceil(steps)), total) if whole or counts_steps else steps
    steps = read_steps(name, length)
    if 0 < steps < 1 and (counts_steps or whole):
        percent = f"{float(steps * 100):g}%"
        raise ValueError(f"{option(name, length)} is less than one step; write {option(name, percent)}")
    return steps


def read_phases(
    lengths: dict[str, Length | None], total: Number | None, *, whole: bool = False
) -> list[Fraction]:
    """The steps of phases that run in turn and fill `total`. Either that or one length may be None."""
    missing = [name for name, length in {**lengths, "total": total}.items() if length is None]
    if len(missing) > 1:
        raise TypeError(
            f"give {' or '.join(missing)}: only one of {', '.join(lengths)} and total can be left out"
        )
    given = {name: length for name, length in lengths.items() if length is not None}
    shares = {name: read_percentage(name, length) for name, length in given.items() if isinstance(length, str)}
    counted = sum((read_steps(name, given[name]) for name in given if name not in shares), Fraction(0))
    shared = sum(shares.values(), Fraction(0))
    listed = " + ".join(f"{name}={length}" for name, length in given.items())
    if total is not None:
        whole_run = read_steps("total", total)
    elif shared < 1 and (counted > 0 or not shares):
        whole_run = counted / (1 - shared)
    else:
        raise ValueError(f"{listed} doesn't say how long the run is, so give total too")
    if (spare := whole_run * (1 - shared) - counted) < 0:
        raise ValueError(f"{listed} is past total={total}, which counts the warm-up too")
    if spare > 0 and len(given) == len(lengths):
        raise ValueError(f"{listed} falls short of total={total}; leave one of them out")

    steps = {name: read_length(name, length, whole_run, whole=whole) for name, length in given.items()}
    if total is not None:
        # What rounding the shares up has added comes off the phase left out, or else off a share.
        steps |= dict.fromkeys(missing, spare)
        for name in [*missing, *(["stable"] if "stable" in shares else []), *reversed(shares)]:
            steps[name] -= min(steps[name], sum(steps.values()) - whole_run)
    return [steps[name] for name in lengths]


def read_finite(name: str, number: Any, read: Callable[[Any], Exact]) -> Fraction:
    try:
        value = read(number)
    except TypeError as error:
        raise TypeError(f"{name}: {error}") from None
    if not isinstance(value, Fraction):
        raise ValueError(f"{name}={show(number)} is not finite")
    return value
