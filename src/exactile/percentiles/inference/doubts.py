"""Whether a comparison is evidence that nothing got much worse, and what it would take if it is not."""

import math
from dataclasses import replace
from fractions import Fraction

from exactile.notation.text import counted
from exactile.percentiles.inference.judging import Question, Side, judge_once
from exactile.percentiles.inference.results import Comparison
from exactile.percentiles.inference.verdicts import FEWEST_TO_TRIM, Threshold, roughly

# Each limit of an interval at this level holds by itself with a little over 95%. A gate passes only if every
# row does, so its error rate is that of one row, however many there are.
GATE_CONFIDENCE = Fraction(91, 100)
_DOUBLING = 2.0
# A wild run is put down to the machine only if the other runs rule out even this much.
_WITHOUT_WILD_RUNS = 1.25


def doubt_about(question: Question, before: Side, after: Side, sign: int, found: Comparison) -> str | None:
    """None if the data rule out a doubling, or with a `sign` of -1 a halving. Else what more data would do.

    The runs have their limits at `GATE_CONFIDENCE`, and `found` is the comparison as it is reported.
    """
    question = replace(question, confidence=GATE_CONFIDENCE)
    own = judge_once(question, before, after)
    if rules_out(own, question.threshold, sign):
        return None
    if question.of_ratios and min(len(before), len(after)) >= FEWEST_TO_TRIM:
        trimmed = judge_once(question, before, after, trimmed=True)
        if rules_out(trimmed, question.threshold, sign, _WITHOUT_WILD_RUNS):
            return None
    value, limit = own.change.value, own.change.high if sign > 0 else own.change.low
    if value > -1 and -1 < limit < math.inf and (room := math.log(_DOUBLING) - sign * math.log1p(value)) > 0:
        size, noun = min(len(before), len(after)), "run"
        if question.basis == "values":
            size, noun = min(before[0].size, after[0].size), "value"
        needed = roughly(math.floor(size * ((math.log1p(limit) - math.log1p(value)) / room) ** 2) + 1)
        return f"about {counted(min(needed, found.needed or needed), noun)} a side would settle it"
    return found.reason or own.reason or "more data would settle it"


def rules_out(found: Comparison, threshold: Threshold, sign: int, factor: float = _DOUBLING) -> bool:
    """Whether the limit in the direction `sign` is short of that factor, or else within the threshold."""
    amount = found.difference.high if sign > 0 else -found.difference.low
    change = found.change.high if sign > 0 else found.change.low
    if amount <= 0 or (sign * change if threshold.is_share else amount) <= threshold.size:
        return True
    return bool(change < factor - 1 if sign > 0 else change > 1 / factor - 1)
