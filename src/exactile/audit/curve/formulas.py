"""Learning the formula that a curve function uses in a segment, which accounts for its wrong answers."""

import math
from collections.abc import Callable
from fractions import Fraction
from itertools import product
from typing import NamedTuple

from exactile.audit.curve.probes import Point
from exactile.audit.examination import Examination, lost_fraction


class Formula(NamedTuple):
    """A way to compute a rate in a segment: `start + slope * run`, from (y0, y1, step - x0, x1 - step)."""

    cause: str | None
    start_and_run: Callable[[Fraction, Fraction, Fraction, Fraction], tuple[Fraction, Fraction]]


LINE = Formula(None, lambda y0, y1, gone, left: (y0, gone))
_STAIRS = Formula("staircase", lambda y0, y1, gone, left: (y0, Fraction(0)))
_FORMULAS = (
    LINE,
    _STAIRS,
    Formula("upper-knot-anchor", lambda y0, y1, gone, left: (y1, gone)),
    Formula("upper-knot-anchor", lambda y0, y1, gone, left: (y1, -gone)),
    Formula("upper-knot-anchor", lambda y0, y1, gone, left: (y1, left)),
    Formula("upper-knot-anchor", lambda y0, y1, gone, left: (y0, -left)),
)
# What an integer division cuts short.
_CUTS = (None, "rate", "slope")


class Rule(NamedTuple):
    """A formula, and what an integer division cuts short in it, if anything."""

    examination: Examination[Point]
    formula: Formula = LINE
    cut: str | None = None

    def meant(self, probe: Point) -> list[Fraction]:
        """The values of the formula that account for the answer, allowing for the cut."""
        examination, formula, cut = self
        rates = [y for _, y in probe.knots]
        if formula is _STAIRS:
            options = [(Fraction(y), Fraction(0), Fraction(0)) for y in rates]
        elif not probe.segments():
            options = [(Fraction(examination.expected(probe) or 0), Fraction(0), Fraction(0))]
        else:
            options, step = [], Fraction(probe.step)
            for lower, upper in probe.segments():
                x0, y0, x1, y1 = map(Fraction, (*lower, *upper))
                options.append((*formula.start_and_run(y0, y1, step - x0, x1 - step), (y1 - y0) / (x1 - x0)))
        actual, meant = examination.answer(probe), []
        for start, run, slope in options:
            value = start + slope * run
            slopes = (math.floor(slope), math.trunc(slope)) if cut == "slope" else ()
            if (
                examination.gives(probe, value)
                or (cut == "rate" and lost_fraction(actual, value, rates))
                or any(examination.gives(probe, start + whole * run) for whole in slopes)
            ):
                meant.append(value)
        return meant


def best_rule(examination: Examination[Point], wrong: list[Point]) -> Rule:
    """The rule that accounts for most of the wrong answers, or else the straight line."""
    rules = (Rule(examination, formula, cut) for cut, formula in product(_CUTS, _FORMULAS))
    fits = {rule: sum(bool(rule.meant(probe)) for probe in wrong) for rule in rules}
    best = max(fits, key=fits.__getitem__)
    # A cut allows for more, so it has to explain more than a coincidence would.
    if fits[best] < fits[best._replace(cut=None)] + 3:
        best = best._replace(cut=None)
    return best if fits[best] >= max(0.75 * len(wrong), 4) else Rule(examination)
