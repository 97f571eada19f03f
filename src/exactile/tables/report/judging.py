"""Which figures of each pair are compared, and how each changed."""

import functools
import math
import re
import statistics as stats
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from typing import Any, NamedTuple

import numpy as np

from exactile.exact.numbers import Exact, datum, typed
from exactile.notation.measures import COUNT, MAX, MIN, MISSING, Measure, Measures
from exactile.notation.options import option
from exactile.notation.units import Amount, conversion, is_rate
from exactile.percentiles.inference.binomial import count_for_both_limits, limit_ranks
from exactile.percentiles.inference.doubts import GATE_CONFIDENCE, doubt_about
from exactile.percentiles.inference.judging import Question, Run, judge, shared_confidence
from exactile.percentiles.inference.results import Comparison
from exactile.percentiles.inference.verdicts import Threshold
from exactile.percentiles.methods import Definition
from exactile.tables.aggregate import limits
from exactile.tables.aggregate.pairing import Pair, RunColumn, Sample
from exactile.tables.aggregate.statistics import Statistics, statistics
from exactile.tables.request import times

_MEDIAN = Fraction(1, 2)
_USUAL_THRESHOLD = Threshold(Fraction(5, 100), True)
# With more repeats than this, a benchmark's median has a close interval of its own.
_MOST_REPEATS = 100
# In points: the least rise in the share of missing rows that matters, and one that must be ruled out.
_LEAST_RISE, _GRAVE_RISE = Fraction(1, 10), Fraction(5)
_GOOD = re.compile(r"\b([rqtf]ps|i?ops|throughput|bandwidth|speed|rate|per (s|sec|second)|score|accuracy)\b")
_BAD = re.compile(r"\b(err|fail|miss|drop|loss|timeout|alloc|time\b|latency|duration)")


@dataclass(frozen=True)
class Rules:
    """What all the rows of a table are judged by."""

    confidence: Fraction  # of the whole table
    threshold: Amount
    runs: tuple[int, int]  # the files, before and after

    def question(self, pair: Pair, q: Fraction, confidence: Fraction) -> Question:
        column, (number, unit) = pair.column, self.threshold
        if unit == "%":
            threshold = Threshold(number / 100, True)
        elif not is_main(pair) and not conversion(unit, column.unit or ""):
            threshold = _USUAL_THRESHOLD
        else:
            threshold = Threshold(limits.in_unit_of(column, self.threshold, option("threshold")), False)
        has_runs = max(*self.runs, *map(len, pair.tried)) > 1
        return Question(q, confidence, threshold, "runs" if has_runs else "values")


class Change(NamedTuple):
    """A row of the table. `measure` is a percentile, the count, or the percentage that is missing."""

    pair: Pair
    measure: Measure
    comparison: Comparison
    counts: tuple[int, int]  # of the values that it rests on, or of the rows
    objection: str | None = None  # why it fails the gate

    @property
    def has_data(self) -> bool:
        return not math.isnan(self.comparison.difference.value)

    @property
    def unit(self) -> str | None:
        return {COUNT: None, MISSING: "%"}.get(self.measure, self.pair.column.unit)

    @property
    def is_main(self) -> bool:
        """Whether it is what the user asked about, and not something that is watched beside it."""
        return is_main(self.pair) and not self.measure.counts_rows

    @property
    def worse(self) -> int:
        """1 if higher is worse, and -1 if lower is."""
        if self.measure.counts_rows:
            return -1 if self.measure == COUNT else 1
        name, unit = self.pair.column.name, self.unit or ""
        words = re.sub(r"(?<=[a-z])(?=[A-Z])|[\W_]+", " ", name).lower()
        if _BAD.search(words) or conversion(unit, "s"):
            return 1
        return -1 if is_rate(unit) or is_rate(name.lower()) or _GOOD.search(words) else 1


def is_main(pair: Pair) -> bool:
    samples = (sample for side in pair.tried for sample in side)
    return not any(pair.column.name in own.source.loaded.selection.other_metrics for own in samples)


class Judge:
    """With `by_default`, a percentile that has too few values gets no row, and the count may get one."""

    def __init__(
        self, rules: Rules, measures: Measures, by_default: bool, definition: Definition, budget: int
    ):
        self.rules, self._measures, self._by_default = rules, measures, by_default
        self._definition, self._budget = definition, budget
        self._statistics = functools.cache(self._measured)
        self._missing = functools.cache(lambda source: source.store.missing(source.loaded.rows))

    def changes(self, pairs: Sequence[Pair], with_counts: bool) -> Iterator[Change]:
        firsts = {pair.texts: pair for pair in reversed(pairs)}
        rows = [
            (pair, own)
            for pair in pairs
            for own in self._wanted(pair, with_counts and firsts[pair.texts] is pair)
        ]
        level = shared_confidence(self.rules.confidence, sum(all(pair.sides) for pair, _ in rows))
        for pair, measure in rows:
            question, (before, after) = self._posed(pair, measure, level)
            found = judge(question, before, after)
            if self._has_repeats(pair, measure):
                found = _between_medians(found, *(self._run(side[0], measure, level) for side in pair.sides))
            counts = [sum(run.size for run in side) for side in (before, after)]
            yield Change(pair, measure, found, (counts[0], counts[1]))

    def doubt(self, row: Change, sign: int) -> str | None:
        """As `doubt_about`."""
        found = row.comparison
        if row.measure == MISSING and found.difference.value <= 0:
            return None
        question, (before, after) = self._posed(row.pair, row.measure, GATE_CONFIDENCE)
        if row.measure == MISSING:
            question = replace(question, threshold=Threshold(_GRAVE_RISE, False))
        return doubt_about(question, before, after, sign, found)

    def _wanted(self, pair: Pair, with_count: bool) -> Iterator[Measure]:
        sizes = [min((self._weight(own) for own in side), default=0) for side in pair.sides]
        for measure in self._measures.percentiles:
            enough = count_for_both_limits(measure.q, Fraction(95, 100)) or 0
            if not self._by_default or measure.q == _MEDIAN or (max(sizes) >= enough and all(sizes)):
                yield measure
        if (
            is_main(pair)
            and all(pair.tried)
            and any(own.size < own.rows for side in pair.tried for own in side)
        ):
            yield MISSING
        if (
            with_count
            and self._by_default
            and min(map(len, pair.sides)) > 1
            and not pair.column.of_benchmarks
        ):
            yield COUNT

    def _posed(self, pair: Pair, measure: Measure, level: Fraction) -> tuple[Question, list[list[Run]]]:
        """The question, and the runs of each side."""
        question = self.rules.question(pair, measure.q, level)
        if measure == MISSING:
            sides = [[self._missing_share(own, question.tail) for own in side] for side in pair.tried]
            least = max(
                _LEAST_RISE, stats.mean(Fraction(run.value) for run in sides[0]) * _USUAL_THRESHOLD.size
            )
            return replace(question, threshold=Threshold(least, False), of_ratios=False), sides
        if measure == COUNT:
            sides = [
                [_sure(Fraction(size := self._weight(own)), size) for own in side] for side in pair.sides
            ]
            return question if question.threshold.is_share else replace(
                question, threshold=_USUAL_THRESHOLD
            ), sides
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
        samples = [sample for side in pair.sides for sample in side]
        if measure.q != _MEDIAN or [*map(len, pair.sides)] != [1, 1] or not pair.column.of_benchmarks:
            return False
        return (
            min(own.size for own in samples) <= _MOST_REPEATS
            and samples[0].source.loaded.selection.weights is None
        )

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
    return math.nan if number is None else (typed if column.typed else datum)(number) * factor


def _sure(value: Exact, size: int = 1) -> Run:
    return Run(size, value, value, value, 1.0)


def _repeats(sample: Sample) -> list[Run]:
    """Each value as a run."""
    pieces = sample.source.store.pieces_of(np.array([sample.group]))
    return [_sure(_exact(value, sample.source)) for (values, _), *_ in pieces for value in values.tolist()]


def _between_medians(found: Comparison, before: Run, after: Run) -> Comparison:
    """Repeats are tested by their mean, but their row is called p50, so it shows the medians."""

    def centred(name: str, value: Exact) -> dict[str, Any]:
        own, number = getattr(found, name), float(value)
        return {name: replace(own, value=number, low=min(own.low, number), high=max(own.high, number))}

    if math.isnan(found.difference.value):
        return found
    parts = centred("before", before.value) | centred("after", after.value)
    parts |= centred("difference", after.value - before.value)
    return replace(
        found, **parts, **centred("change", after.value / before.value - 1 if before.value > 0 else math.nan)
    )
