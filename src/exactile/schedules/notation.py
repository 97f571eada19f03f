"""Knots as text, `0:0 1000:3e-4 10000:0`: on the command line, in files and in checkpoints.

A whole number or a fraction `a/b` is itself, and any other number is the shortest decimal of its
nearest float64. Checkpoints hold this notation, so what it means must never change.
"""

import contextlib
import math
from collections.abc import Iterable
from fractions import Fraction

from exactile.curves import Curve
from exactile.curves.knots import Number, plainest_step, show
from exactile.exact.numbers import datum, parse, typed


def parse_curve(text: str) -> Curve:
    """The curve of `STEP:RATE` knots that spaces separate, or commas and spaces.

    >>> parse_curve("0:0 1e3:3e-4, 10_000:1/3")
    Curve([(0, 0), (1000, 0.0003), (10000, Fraction(1, 3))])
    """
    words = (word.removesuffix(",") for word in text.split())
    return curve_of((f"knot {index} ({show(word)})", word.split(":")) for index, word in enumerate(words))


def format_curve(curve: Curve) -> str:
    """The text that `parse_curve` turns into an equal curve."""
    steps = (step if isinstance(step, int) else datum(step) for step, _ in curve.knots)
    rates = (rate if isinstance(rate, int | float) else typed(rate) for _, rate in curve.knots)
    return " ".join(map("{}:{}".format, steps, rates))


def curve_of(knots: Iterable[tuple[str, list[str]]]) -> Curve:
    """The curve of knots given as (what to call it in an error, the texts of its step and rate)."""
    pairs = []
    for name, fields in knots:
        try:
            if len(fields) != 2:
                raise ValueError("a knot is a step and a rate, such as 1000:3e-4")
            pairs.append((parse_step(fields[0]), _parse_number(fields[1])))
        except ValueError as error:
            raise ValueError(f"{name}: {error}") from None
    return Curve(pairs)


def parse_step(text: str) -> int | Fraction:
    """A step, exactly: `0.1` is 1/10."""
    number = _parse_number(text)
    return number if isinstance(number, int) else plainest_step(Fraction(typed(number)))


def check_version(found: object, newest: int, what: str) -> None:
    """Refuses stored state that this release can't be sure to read whole."""
    if not isinstance(found, int):
        raise ValueError(f"this {what} has no version, so exactile did not save it")
    if not 1 <= found <= newest:
        raise ValueError(
            f"this {what} has version {found}, but only up to {newest} is known; upgrade exactile"
        )


def _parse_number(text: str) -> Number:
    with contextlib.suppress(ValueError):
        if "/" in text:
            return parse(text)
        if "." not in text and "e" not in text.lower():
            return int(text)
        if math.isfinite(number := float(text)):
            return number
    raise ValueError(f"{show(text)} is not a finite number such as 1000, 3e-4 or 1/3")
