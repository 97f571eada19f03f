"""From each run's percentile and its limits to a `Comparison`."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from typing import NamedTuple

from exactile.exact.numbers import Exact
from exactile.notation.percentiles import percentile_label
from exactile.notation.readable import figure
from exactile.notation.text import counted
from exactile.percentiles.inference import verdicts
from exactile.percentiles.inference.binomial import count_for_both_limits
from exactile.percentiles.inference.changes import Estimate, Runs, Shift, between_runs, between_samples
from exactile.percentiles.inference.results import Basis, Comparison, Interval
from exactile.percentiles.inference.verdicts import FEWEST_TO_TRIM, WELCHS_SHARE

SIDES = ("before", "after")


class Run(NamedTuple):
    """A percentile of one run that has values. It is NaN where there is none."""

    size: int
    value: Exact
    low: Exact
    high: Exact
    coverage: float

    def estimate(self) -> Estimate:
        # At a low confidence, some definitions put the percentile outside its limits.
        under, over = max(self.value - self.low, 0), max(self.high - self.value, 0)
        return Estimate(Fraction(self.value), float(under), float(over))


Side = Sequence[Run]


@dataclass(frozen=True)
class Question:
    """`confidence` is that of this one comparison, at which the runs' limits were taken too."""

    q: Fraction
    confidence: Fraction
    threshold: verdicts.Threshold
    basis: Basis
    of_ratios: bool = True  # whether runs differ by factors, as times do and shares of failures don't

    @property
    def tail(self) -> float:
        return float((1 - self.confidence) / 2)

    @property
    def name(self) -> str:
        return f"p{percentile_label(self.q)}"


def shared_confidence(confidence: Fraction, comparisons: int) -> Fraction:
    """Bonferroni's rule: with this confidence in each of several intervals, all hold with `confidence`."""
    return 1 - (1 - confidence) / max(comparisons, 1)


def judge(question: Question, before: Side, after: Side) -> Comparison:
    """One wild run blinds Welch's test. Where there are runs to trim, Yuen's shares the error rate."""
    if min(len(before), len(after)) < FEWEST_TO_TRIM or not _are_factors(question, (before, after)):
        return judge_once(question, before, after)
    error_rate = 1 - question.confidence
    whole = judge_once(replace(question, confidence=1 - error_rate * WELCHS_SHARE), before, after)
    if whole.verdict != "inconclusive":
        return whole
    trimmed = judge_once(
        replace(question, confidence=1 - error_rate * (1 - WELCHS_SHARE)), before, after, trimmed=True
    )
    # Trimming a coarse timer's values may leave no spread at all, which is no evidence.
    has_spread = trimmed.change.low < trimmed.change.high
    return trimmed if has_spread and trimmed.verdict != "inconclusive" else whole


def _are_factors(question: Question, sides: Sequence[Side]) -> bool:
    return question.of_ratios and all(run.value > 0 for side in sides for run in side)


def judge_once(question: Question, before: Side, after: Side, trimmed: bool = False) -> Comparison:
    """By one test, with all of the question's error rate."""
    try:
        return _judged(question, before, after, trimmed)
    except (OverflowError, ValueError):  # A ratio or a sum has left the range of floats.
        values = [run.value for run in (*before, *after) if isinstance(run.value, Fraction)]
        raise ValueError(
            f"the values of {question.name} run from {figure(min(values))} to {figure(max(values))}, "
            "which is too far apart to compare; if one of them stands for no value, leave it out"
        ) from None


def _judged(question: Question, before: Side, after: Side, trimmed: bool) -> Comparison:
    sides = before, after
    usable = [side if all(isinstance(run.value, Fraction) for run in side) else () for side in sides]
    logarithmic = _are_factors(question, usable)
    runs = [
        Runs([Fraction(run.value) for run in side], logarithmic, trimmed) if side else None for side in usable
    ]
    shift = None if runs[0] is None or runs[1] is None else _shift(question, sides, runs[0], runs[1])
    judged = shift and (shift.change if question.threshold.is_share else shift.difference)

    verdict: verdicts.Verdict = "inconclusive"
    reason, needed = None, None
    if shift and judged:
        verdict = verdicts.verdict_of(judged, shift.difference, question.threshold)
        if verdict == "inconclusive":
            reason, needed = _what_would_settle(question, sides, judged)
    elif shift:
        reason = (
            "the baseline is not positive, so a change has no percentage; give the threshold as an amount"
        )
    else:
        reason = _lack_of_data(question, sides, usable)
    level = float(question.confidence)
    return Comparison(
        float(100 * question.q),
        _side_interval(question, before, runs[0]),
        _side_interval(question, after, runs[1]),
        _interval(shift and shift.difference, level),
        _interval(shift and shift.change, level, is_change=True),
        verdict,
        question.basis,
        reason,
        needed,
    )


def _shift(question: Question, sides: Sequence[Side], before: Runs, after: Runs) -> Shift:
    if question.basis == "values":
        return between_samples(sides[0][0].estimate(), sides[1][0].estimate())
    if min(before.count, after.count) == 1:
        return between_samples(*(Estimate(own.centre, math.inf, math.inf) for own in (before, after)))
    if before.error or after.error:
        return between_runs(before, after, question.tail)
    # Runs that agree to the last digit were rounded coarsely. They are no surer than their values allow.
    return between_samples(_sampling_noise(sides[0], before), _sampling_noise(sides[1], after))


def _sampling_noise(side: Side, runs: Runs) -> Estimate:
    """Of the mean of runs that have one value."""
    _, unders, overs = zip(*(run.estimate() for run in side), strict=True)
    return Estimate(runs.centre, math.hypot(*unders) / len(side), math.hypot(*overs) / len(side))


def _side_interval(question: Question, side: Side, runs: Runs | None) -> Interval:
    count = sum(run.size for run in side)
    if question.basis == "values" and side:
        (run,) = side
        return Interval(float(run.value), float(run.low), float(run.high), run.coverage, count)
    estimate = None
    if runs:
        estimate = runs.estimate(question.tail) if runs.error else _sampling_noise(side, runs)
    return _interval(estimate, float(question.confidence), count)


def _interval(
    estimate: Estimate | None, level: float, count: int | None = None, is_change: bool = False
) -> Interval:
    value, low, high = (float(estimate.value), *estimate.limits) if estimate else [math.nan] * 3
    return Interval(value, low, high, level, count, _is_change=is_change)


def _lack_of_data(question: Question, sides: Sequence[Side], usable: Sequence[Side]) -> str:
    if empty := [name for name, side in zip(SIDES, sides, strict=True) if not side]:
        return f"no data {' or '.join(empty)}"
    index = 1 if usable[0] else 0
    if all(run.value == run.value for run in sides[index]):
        return f"{question.name} {SIDES[index]} is infinite"
    return f"there is no {question.name} {SIDES[index]}: a value is NaN, or the method leaves it undefined"


def _what_would_settle(question: Question, sides: Sequence[Side], judged: Estimate) -> tuple[str, int | None]:
    fewest_runs, fewest_values = min(map(len, sides)), min(run.size for side in sides for run in side)
    if question.basis == "runs" and fewest_runs == 1:
        return "too few runs: each side needs 2 or more, and 5 is a good start", 2
    if math.isinf(judged.under) or math.isinf(judged.over):
        enough = count_for_both_limits(question.q, question.confidence)
        if enough is None:
            return f"{question.name} can be compared only across several runs that differ", None
        if fewest_values < enough:
            each = "a side" if question.basis == "values" else "a run"
            return f"too few values: {question.name} needs {enough:,} {each}", enough
        return "the interval has no end, as the baseline may be 0 or a limit is infinite", None
    if question.basis == "runs":
        needed = verdicts.runs_needed(judged, question.threshold, fewest_runs, question.tail)
    else:
        needed = verdicts.values_needed(judged, question.threshold, fewest_values)
    noun = question.basis.removesuffix("s")
    if needed is None:
        return f"the change is too near the threshold for more {noun}s to settle it", None
    return f"about {counted(needed, noun)} a side would settle it", needed
