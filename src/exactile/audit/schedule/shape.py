"""Describing a schedule from its rates at some steps: its phases, and the jumps between them."""

import itertools
import math
from collections.abc import Iterator
from typing import NamedTuple

from exactile.curves import Curve
from exactile.curves.shapes import NEVER_REACH_ZERO, Shape

# The steps, ascending, each with its rate.
Rates = list[tuple[int, float]]
_FORMS: dict[str, Shape] = {
    "linear": "linear",
    "cosine": "cosine",
    "exponential": "exponential",
    "inverse square root": "inverse_sqrt",
}


class Phase(NamedTuple):
    """`name` is "constant", "jump", or a form with "rise" or "fall"."""

    name: str
    start: tuple[int, float]
    end: tuple[int, float]

    def __str__(self) -> str:
        (first, before), (last, after) = self.start, self.end
        if self.name == "constant":
            return f"constant at {before:.4g} until step {last:,}"
        if self.name == "jump":
            return f"a jump from {before:.4g} to {after:.4g} at step {last:,}"
        return f"{self.name} from {before:.4g} at step {first:,} to {after:.4g} at step {last:,}"


def worth_splitting(rates: Rates) -> Iterator[tuple[int, int]]:
    """The gaps between steps that may hide a turn, a jump or a change of sign, from the first."""
    slopes = _slopes(rates)
    for index, ((x0, y0), (x1, y1)) in enumerate(itertools.pairwise(rates)):
        beside = slopes[max(index - 1, 0) : index] + slopes[index + 1 : index + 2]
        turns = any(_sign(slope) != _sign(slopes[index]) for slope in beside)
        if x1 - x0 > 1 and (turns or _steep(slopes, index, 1.5) or (y0 < 0) != (y1 < 0)):
            yield x0, x1


def phases(rates: Rates) -> list[Phase]:
    slopes = _slopes(rates)

    def kind(index: int) -> tuple[int, int]:
        (x0, y0), (x1, y1) = rates[index : index + 2]
        jumps = x1 - x0 == 1 and _steep(slopes, index, 4) and abs(y1 - y0) > 0.01 * max(abs(y0), abs(y1))
        return _sign(slopes[index]), index if jumps else -1

    found = []
    for (direction, jump), run in itertools.groupby(range(len(slopes)), kind):
        indexes = list(run)
        points = rates[indexes[0] : indexes[-1] + 2]
        if not direction and points[-1][0] - points[0][0] == 1 and len(slopes) > 1:
            continue  # A warm-up that counts from 1 reaches its peak a step early, and repeats it.
        name = "jump" if jump >= 0 else "constant"
        if direction and jump < 0:
            name = f"{_form(points)} {'rise' if direction > 0 else 'fall'}"
        found.append(Phase(name, points[0], points[-1]))
    return found


def _form(points: Rates) -> str:
    steps, rates = zip(*points, strict=True)
    low, high = sorted((rates[0], rates[-1]))
    errors = {"curved": 0.003}
    for name, shape in _FORMS.items():
        if shape not in NEVER_REACH_ZERO or low > 1e-100 * max(high, 1e-50):
            errors[name] = abs(Curve([points[0], points[-1]], shape)(steps) - rates).max() / (high - low)
    return "linear" if errors["linear"] < 1e-5 else min(errors, key=errors.__getitem__)


def _slopes(rates: Rates) -> list[float]:
    return [(y1 - y0) / (x1 - x0) for (x0, y0), (x1, y1) in itertools.pairwise(rates)]


def _steep(slopes: list[float], index: int, times: float) -> bool:
    beside = slopes[max(index - 1, 0) : index] + slopes[index + 1 : index + 2]
    return abs(slopes[index]) > times * max(map(abs, beside), default=math.inf)


def _sign(number: float) -> int:
    return (number > 0) - (number < 0)
