"""Reading a builder's rates and lengths, with errors that name the argument."""

import contextlib
import math
from collections.abc import Callable
from fractions import Fraction
from typing import Any, TypeAlias

from exactile.curves.knots import MOST_KNOTS, Number, show
from exactile.exact.numbers import Exact, datum, parse, written_value
from exactile.notation.options import option

# A number of steps, or a share of the total such as "3%".
Length: TypeAlias = Number | str

# A run of length 1 is progress from 0 to 1, and a longer one counts steps. Floats that are meant to add
# up to 1 may come to a little more.
_LONGEST_PROGRESS = 1 + Fraction(1, 10**12)
# A builder's shorter run may count epochs, where rounding would change a share a lot. Checkpoints hold the
# curves that this gives, so it must not change.
_SHORTEST_ROUNDED = 100


def read_rate(name: str, number: Any) -> Fraction:
    return read_finite(name, number, written_value)


def read_rate_below(peak: Fraction, name: str, number: Any) -> Fraction:
    """A rate at which a warm-up starts or a decay ends."""
    if (rate := read_rate(name, number)) > peak:
        hint = ""
        if 0 < rate < 1:
            hint = f"; it is a rate, so for that share of the peak write {float(rate * peak):.12g}"
        raise ValueError(f"{option(name, number)} is above the peak, {float(peak):g}{hint}")
    return rate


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


def counts_steps(total: Fraction) -> bool:
    return total > _LONGEST_PROGRESS


def whole_steps(share: Fraction, total: Fraction) -> Fraction:
    """A share of the total, rounded up as transformers' `Trainer` does."""
    return min(Fraction(math.ceil(share * total)), total)


def read_phases(lengths: dict[str, Length | None], total: Number | None) -> list[Fraction]:
    """The steps of phases that run in turn and fill `total`. Either that or one length may be None."""
    missing = [name for name, length in {**lengths, "total": total}.items() if length is None]
    if len(missing) > 1:
        raise TypeError(
            f"give {' or '.join(missing)}: only one of {', '.join(lengths)} and total can be left out"
        )
    given = {name: length for name, length in lengths.items() if length is not None}
    shares = {
        name: read_percentage(name, length) for name, length in given.items() if isinstance(length, str)
    }
    steps = {name: read_steps(name, length) for name, length in given.items() if name not in shares}
    counted = sum(steps.values(), Fraction(0))
    shared = sum(shares.values(), Fraction(0))
    listed = " + ".join(f"{name}={length}" for name, length in given.items())
    if total is not None:
        whole_run = read_steps("total", total)
    elif shared < 1 and (counted > 0 or not shares):
        whole_run = counted / (1 - shared)
    else:
        raise ValueError(f"{listed} doesn't say how long the run is, so give total too")
    for name, length in steps.items():
        if 0 < length < 1 and counts_steps(whole_run) and not isinstance(given[name], Fraction):
            part = Fraction(written_value(given[name]))
            raise ValueError(
                f'{name}={given[name]!s} is less than one step; write "{float(100 * part):.15g}%" for a '
                f"share of the total, or {part!r} for that much of one step"
            )
    if (spare := whole_run * (1 - shared) - counted) < 0:
        raise ValueError(f"{listed} is past total={total}, which counts the warm-up too")
    if spare > 0 and len(given) == len(lengths):
        raise ValueError(f"{listed} falls short of total={total}; leave one of them out")

    for name, share in shares.items():
        steps[name] = whole_steps(share, whole_run) if whole_run >= _SHORTEST_ROUNDED else share * whole_run
    if total is not None:
        # What rounding the shares up has added comes off the phase left out, or else off a share.
        steps |= dict.fromkeys(missing, spare)
        for name in [*missing, *(shares.keys() & {"stable"}), *reversed(shares)]:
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
