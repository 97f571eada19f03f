"""Which figures of each pair are compared, and how each changed."""

import functools
import math
import statistics as stats
from collections.abc import Iterator, Sequence
from dataclasses import replace
from fractions import Fraction
from typing import Any

import numpy as np

from exactile.exact.numbers import Exact, datum, written_value
from exactile.notation.measures import COUNT, MAX, MIN, MISSING, Measure, Measures
from exactile.percentiles.inference.binomial import count_for_both_limits, limit_ranks
from exactile.percentiles.inference.doubts import GATE_CONFIDENCE, doubt_about
from exactile.percentiles.inference.judging import Question, Run, judge, shared_confidence
from exactile.percentiles.inference.results import Comparison
from exactile.percentiles.inference.verdicts import Threshold
from exactile.percentiles.methods import Definition
from exactile.tables.aggregate.pairing import Pair, RunColumn, Sample
from exactile.tables.aggregate.statistics import Statistics, statistics
from exactile.tables.report.changes import USUAL_THRESHOLD, Change, Rules
from exactile.tables.request import times

_MEDIAN = Fraction(1, 2)
# With more repeats than this, a benchmark's median has a close interval of its own.
_MOST_REPEATS = 100
# In points: the least rise in the share of missing rows that matters, and one that must be ruled out.
_LEAST_RISE, _GRAVE_RISE = Fraction(1, 10), Fraction(5)


class Judge:
    """With `by_default`, a percentile that has too few values gets no row."""

    def __init__(
        self, rules: Rules, measures: Measures, by_default: bool, definition: Definition, budget: int
    ):
        self.rules, self._measures, self._by_default = rules, measures, by_default
        self._definition, self._budget = definition, budget
        self._statistics = functools.cache(self._measured)
        self._missing = functools.cache(lambda source: source.store.missing(source.loaded.rows))

    def changes(self, pairs: Sequence[Pair], with_counts: bool) -> Iterator[Change]:
        rows = [(pair, measure) for pair in pairs for measure in self._wanted(pair)]
        if with_counts:
            firsts = {pair.texts: pair for pair in reversed(pairs) if not pair.column.of_benchmarks}
            rows += [(pair, COUNT) for pair in reversed(firsts.values()) if min(map(len, pair.sides)) > 1]
        level = shared_confidence(self.rules.confidence, sum(all(pair.sides) for pair, _ in rows))
        for pair, measure in rows:
            question, (before, after) = self._posed(pair, measure, level)
            found = judge(question, before, after)
            if self._has_repeats(pair, measure):
                found = _between_medians(found, *(self._run(side[0], measure, level) for side in pair.sides))
            counts = [sum(run.size for run in side) for side in (before, after)]
            yield Change(pair, measure, found, (counts[0], counts[1]))

    def doubt(self, row: Change, sign: int) -> str | None:
        """As `doubt_about`, for a row whose verdict is not a change in the direction `sign`."""
        found = row.comparison
        if found.verdict != "inconclusive" and found.change.confidence >= GATE_CONFIDENCE:
            return None
        if row.measure == MISSING and found.difference.value <= 0:
            return None
        question, (before, after) = self._posed(row.pair, row.measure, GATE_CONFIDENCE)
        if row.measure == MISSING:
            question = replace(question, threshold=Threshold(_GRAVE_RISE, False))
        return doubt_about(question, before, after, sign, found)

    def _wanted(self, pair: Pair) -> Iterator[Measure]:
        sizes = [min((self._weight(own) for own in side), default=0) for side in pair.sides]
        for measure in self._measures.percentiles:
            enough = count_for_both_limits(measure.q, Fraction(95, 100)) or 0
            if not self._by_default or measure.q == _MEDIAN or (max(sizes) >= enough and all(sizes)):
                yield measure
        if pair.is_main and all(pair.tried) and any(own.size < own.rows for own in pair.samples):
            yield MISSING

    def _posed(self, pair: Pair, measure: Measure, level: Fraction) -> tuple[Question, list[list[Run]]]:
        """The question, and the runs of each side."""
        question = self.rules.question(pair, measure.q, level)
        if measure == MISSING:
            sides = [[self._missing_share(own, question.tail) for own in side] for side in pair.tried]
            usual = stats.mean(Fraction(run.value) for run in sides[0])
            least = Threshold(max(_LEAST_RISE, usual * USUAL_THRESHOLD.size), False)
            return replace(question, threshold=least, of_ratios=False), sides
        if measure == COUNT:
            sizes = [list(map(self._weight, side)) for side in pair.sides]
            least = question.threshold if question.threshold.is_share else USUAL_THRESHOLD
            return replace(question, threshold=least), [[_sure(Fraction(n), n) for n in own] for own in sizes]
        if self._has_repeats(pair, measure):
            question = replace(question, basis="runs")
            sides = [_repeats(side[0]) for side in pair.sides]
        else:
            run = self._benchmark_run if pair.column.of_benchmarks and question.basis == "runs" else self._run
            sides = [[run(own, measure, level) for own in side] for side in pair.sides]
        if question.threshold.is_share and not any(run.value for run in sides[0]):
            # Any rise from nothing is past any percentage.
            question = replace(question, threshold=Threshold(Fraction(0), False))
        return question, sides

    def _has_repeats(self, pair: Pair, measure: Measure) -> bool:
        """Whether this is the median of one report a side, with so few samples that they count as runs."""
        if measure.q != _MEDIAN or [*map(len, pair.sides)] != [1, 1] or not pair.column.of_benchmarks:
            return False
        return any(side[0].size == self._weight(side[0]) <= _MOST_REPEATS for side in pair.sides)

    def _run(self, sample: Sample, measure: Measure, level: Fraction) -> Run:
        measured = self._statistics(sample.source, level)
        stored = [measured[own].item(sample.group) for own in (measure, *measure.confidence_limits())]
        return run_of(sample.source, measured[COUNT].item(sample.group), stored, measure.q, level)

    def _benchmark_run(self, sample: Sample, measure: Measure, level: Fraction) -> Run:
        """Too few repeats for limits leave no doubt if they agree, as counts of allocations do."""
        run, measured = self._run(sample, measure, level), self._statistics(sample.source, level)
        low, high = (_exact(measured[end].item(sample.group), sample.source) for end in (MIN, MAX))
        return run._replace(low=max(run.low, low), high=min(run.high, high))

    def _weight(self, sample: Sample) -> int:
        if sample.source.loaded.selection.weights is None:
            return sample.size
        return int(self._statistics(sample.source, GATE_CONFIDENCE)[COUNT][sample.group])

    def _missing_share(self, sample: Sample, tail: float) -> Run:
        """In percent, with Wilson's limits."""
        missing = math.ceil(self._missing(sample.source)[sample.group])
        size, z = max(missing + self._weight(sample), 1), stats.NormalDist().inv_cdf(1 - tail)
        centre, margin = missing + z * z / 2, z * math.sqrt(missing * (size - missing) / size + z * z / 4)
        low, high = (100 * (centre + own) / (size + z * z) for own in (-margin, margin))
        return Run(size, Fraction(100 * missing, size), low, high, 1 - 2 * tail)

    def _measured(self, source: RunColumn, level: Fraction) -> Statistics:
        measures = Measures([100 * q for q in self._measures.quantiles])
        measures.confidence = level
        column, store, rows = source.column, source.store, source.loaded.rows
        return statistics(
            column, store, rows, measures, self._definition, False, self._budget, lambda _: None
        )


def run_of(source: RunColumn, size: int, stored: Sequence[Any], q: Fraction, confidence: Fraction) -> Run:
    """From a percentile and its two limits as the column stores them."""
    value, low, high = (_exact(number, source) for number in stored)
    return Run(size, value, low, high, limit_ranks(size, q, confidence).coverage)


def _exact(number: Any, source: RunColumn) -> Exact:
    """A stored number in the unit that the runs are compared in."""
    column = source.column
    factor = source.factor / times.SECOND if column.kind == "duration" else source.factor
    return math.nan if number is None else (written_value if column.as_written else datum)(number) * factor


def _sure(value: Exact, size: int = 1) -> Run:
    return Run(size, value, value, value, 1.0)


def _repeats(sample: Sample) -> list[Run]:
    """Each value as a run."""
    pieces = sample.source.store.pieces_of(np.array([sample.group]))
    return [_sure(_exact(value, sample.source)) for (values, _), *_ in pieces for value in values.tolist()]


def _between_medians(found: Comparison, before: Run, after: Run) -> Comparison:
    """Repeats are tested by their mean, but their row is called p50, so it shows the medians."""
    if math.isnan(found.difference.value):
        return found
    change = after.value / before.value - 1 if before.value > 0 else math.nan
    values = {"before": before.value, "after": after.value, "difference": after.value - before.value}
    for name, exact in (values | {"change": change}).items():
        own, value = getattr(found, name), float(exact)
        moved = replace(own, value=value, low=min(own.low, value), high=max(own.high, value))
        found = replace(found, **{name: moved})
    return found
