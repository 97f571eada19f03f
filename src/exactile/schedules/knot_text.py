"""Knots as text, `0:0 1000:3e-4 10000:0`: on the command line, in files and in checkpoints.

A shape between two knots bends that segment: `1000:3e-4 cosine 10000:0`, or `power=2`. A whole number
or a fraction `a/b` is itself, and any other number is the shortest decimal of its nearest float64.
Checkpoints hold this notation, so what it means must never change.
"""

import contextlib
import math
from collections.abc import Iterable
from fractions import Fraction

from exactile.curves import Curve
from exactile.curves.curve import arcs_of
from exactile.curves.knots import Number, plainest_step, show
from exactile.curves.shapes import NAMES, Shape, read_shape
from exactile.exact.numbers import datum, parse, written_value

# The versions of what holds this text: the second adds shapes, and the third Keras' gradient accumulation.
_STRAIGHT_VERSION, _CURVED_VERSION, NEWEST_VERSION = 1, 2, 3


def parse_curve(text: str) -> Curve:
    """The curve of `STEP:RATE` knots that spaces separate, or commas and spaces.

    >>> parse_curve("0:0 1e3:3e-4, 10_000:1/3")
    Curve([(0, 0), (1000, 0.0003), (10000, Fraction(1, 3))])
    >>> parse_curve("0:1 cosine 10:0")
    Curve([(0, 1), (10, 0)], shapes=['cosine'])
    """
    words = [word.removesuffix(",") for word in text.split()]
    knots: list[tuple[str, list[str]]] = []
    shapes: dict[int, Shape] = {}
    for at, word in enumerate(words):
        if ":" in word or not word[:1].isalpha():
            knots.append((f"knot {len(knots)} ({show(word)})", word.split(":")))
        elif not knots or len(knots) in shapes or at == len(words) - 1:
            raise ValueError(f"{show(word)} is not a knot such as 1000:3e-4, nor a shape between two knots")
        else:
            shapes[len(knots)] = _parse_shape(word)
    return curve_of(knots, [shapes.get(at, "linear") for at in range(1, len(knots))] if shapes else None)


def format_curve(curve: Curve) -> str:
    """The text that `parse_curve` turns into an equal curve."""
    steps = (step if isinstance(step, int) else datum(step) for step, _ in curve.corners)
    rates = (rate if isinstance(rate, int | float) else written_value(rate) for _, rate in curve.corners)
    words, shapes = list(map("{}:{}".format, steps, rates)), curve.shapes
    for at in arcs_of(curve):
        words[at] += f" {shapes[at]}" if isinstance(shapes[at], str) else f" power={shapes[at]}"
    return " ".join(words)


def curve_of(knots: Iterable[tuple[str, list[str]]], shapes: list[Shape] | None = None) -> Curve:
    """The curve of knots given as (what to call it in an error, the texts of its step and rate)."""
    pairs = []
    for name, fields in knots:
        try:
            if len(fields) != 2:
                raise ValueError("a knot is a step and a rate, such as 1000:3e-4")
            pairs.append((parse_step(fields[0]), parse_number(fields[1])))
        except ValueError as error:
            raise ValueError(f"{name}: {error}") from None
    return Curve(pairs, shapes)


def parse_step(text: str) -> int | Fraction:
    """A step, exactly: `0.1` is 1/10."""
    number = parse_number(text)
    return number if isinstance(number, int) else plainest_step(Fraction(written_value(number)))


def version_for(curves: Iterable[Curve]) -> int:
    """The oldest version that holds `curves`, so that as many releases as possible can read them."""
    return _CURVED_VERSION if any(map(arcs_of, curves)) else _STRAIGHT_VERSION


def check_version(found: object, what: str) -> None:
    """Refuses stored state that this release can't be sure to read whole."""
    if not isinstance(found, int):
        raise ValueError(f"this {what} has no version, so exactile did not save it")
    if not 1 <= found <= NEWEST_VERSION:
        raise ValueError(
            f"this {what} has version {found}, but only up to {NEWEST_VERSION} is known; upgrade exactile"
        )


def _parse_shape(word: str) -> Shape:
    if word.startswith("power="):
        return read_shape(parse_number(word.removeprefix("power=")))
    if word not in NAMES:
        raise ValueError(
            f"{show(word)} is not a shape; write {', '.join(map(str, NAMES))} or a power such as power=2"
        )
    return read_shape(word)


def parse_number(text: str) -> Number:
    with contextlib.suppress(ValueError):
        if "/" in text:
            return parse(text)
        if "." not in text and "e" not in text.lower():
            return int(text)
        if math.isfinite(number := float(text)):
            return number
    raise ValueError(f"{show(text)} is not a finite number such as 1000, 3e-4 or 1/3")
