"""Knots as a file holds them: in JSON, or in the rows of a table."""

import json
import re
from collections.abc import Sequence
from typing import Any

from exactile.curves import Curve
from exactile.curves.knots import show
from exactile.schedules.knot_text import curve_of

_STEP_NAMES = {"step", "steps", "globalstep", "iteration", "epoch", "x"}
_RATE_NAMES = {"rate", "lr", "learningrate", "value", "y"}


def curve_from_json(document: bytes) -> Curve:
    """The curve of a list of pairs or of objects, or of an object from step to rate.

    >>> curve_from_json(b'[[0, 0], {"step": 10, "lr": "1/3"}]')
    Curve([(0, 0), (10, Fraction(1, 3))])
    """
    try:
        # Numbers stay text, and an object stays a tuple of pairs, so that a repeated step is kept.
        knots = json.loads(
            document, parse_float=str, parse_int=str, parse_constant=str, object_pairs_hook=tuple
        )
    except RecursionError:
        raise ValueError("the JSON is nested too deeply to be a list of knots") from None
    except ValueError as error:
        raise ValueError(f"not valid JSON: {error}") from None
    if isinstance(knots, tuple):
        knots = dict(knots).get("knots", knots)
    if isinstance(knots, tuple):
        knots = [list(pair) for pair in knots]
    if not isinstance(knots, list):
        raise ValueError("the JSON must be a list of knots, such as [[0, 0], [1000, 3e-4]]")
    return curve_of((f"knot {index}", _json_fields(index, knot)) for index, knot in enumerate(knots))


def curve_from_rows(
    header: Sequence[str] | None, rows: Sequence[Sequence[str]], lines: Sequence[int]
) -> Curve:
    """The curve of a table's rows, which came from those `lines` of a file."""
    if header is not None and any(re.fullmatch(r"[-+]?[\d.]+([eE][-+]?\d+)?", name) for name in header):
        # A first row with a number in it is a knot with a fault, which must not pass for a header.
        curve_of([("the first row", list(header))])
    columns = None if header is None else _step_and_rate(header)
    return curve_of(
        (f"line {line}", list(row) if columns is None else [row[at] for at in columns if at < len(row)])
        for line, row in zip(lines, rows, strict=True)
    )


def _json_fields(index: int, knot: Any) -> list[str]:
    if isinstance(knot, tuple):
        try:
            knot = [knot[at][1] for at in _step_and_rate([name for name, _ in knot])]
        except ValueError as error:
            raise ValueError(f"knot {index}: {error}") from None
    if not isinstance(knot, list) or not all(isinstance(field, str) for field in knot):
        raise ValueError(f"knot {index} is not a pair of numbers, such as [1000, 3e-4]")
    return knot


def _step_and_rate(names: Sequence[str]) -> tuple[int, int]:
    """Which of the named fields is the step and which the rate: by name, or else by order of two."""
    plain = [re.sub(r"[\W_]", "", name.lower()) for name in names]
    steps, rates = (
        [at for at, name in enumerate(plain) if name in known] for known in (_STEP_NAMES, _RATE_NAMES)
    )
    if len(steps) > 1:
        steps = [at for at in steps if "step" in plain[at]]
    if len(steps) == len(rates) == 1:
        return steps[0], rates[0]
    if len(names) == 2:
        return (1, 0) if steps == [1] or rates == [0] else (0, 1)
    raise ValueError(f"can't tell the step and the rate among {show(list(names))}; name them step and rate")
