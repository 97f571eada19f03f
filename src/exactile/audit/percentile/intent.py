"""Finding the definition that a percentile function means to follow, whatever its faults."""

import functools
import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from typing import cast

from exactile.audit.examination import Examination, lost_fraction
from exactile.audit.percentile.positions import Misplaced, misplacements, position_of, wrapped_value
from exactile.audit.percentile.probes import Query
from exactile.percentiles.explain.slips import across_steps, cannot_slip, value_at
from exactile.percentiles.methods import DEFINITIONS, Definition, Placement

# The share of the answers that a definition must account for to be named, and to be the best guess.
_RECOGNISED, _LIKELIEST = 0.8, 0.5
# What an answer counts against a definition. The commoner the slip that would explain it, the less.
_ON_PURPOSE, _EDGE_SLIP, _STRAY_INDEX, _FLOAT_SLIP, _LOST_DIGITS, _UNEXPLAINED = 0.01, 0.2, 0.25, 0.3, 0.5, 1
_ROUNDED_TO_TENTHS = 0.051
_LONGEST_FALLBACK = 100


def value_in(ordered: Sequence[float], placement: Placement) -> Fraction | None:
    return cast(Fraction | None, value_at(placement, lambda rank: Fraction(ordered[rank])))


@functools.lru_cache(50_000)
def answer_by(definition: Definition, query: Query) -> Fraction | None:
    return value_in(sorted(query.values), definition.place(query.count, query.q))


@functools.lru_cache(50_000)
def _wrapped_answer(definition: Definition, query: Query) -> Fraction | None:
    if query.count * query.p.numerator > 200 * query.p.denominator:  # A position past 2 is not before 1.
        return None
    return wrapped_value(sorted(query.values), position_of(definition, query.count, query.q))


@functools.lru_cache(50_000)
def _floored_gap_answer(definition: Definition, query: Query) -> Fraction | None:
    """`low + (high - low) // 100 * percent`, for a position between two values."""
    rank, numerator, denominator, defined = definition.place(query.count, query.q)
    if not defined or not numerator:
        return None
    low, high = map(Fraction, query.values[rank : rank + 2])
    return low + (high - low) // 100 * Fraction(100 * numerator, denominator)


@functools.lru_cache(50_000)
def _answers_across_steps(definition: Definition, query: Query) -> list[Fraction | None]:
    return [value_in(query.values, own) for own in across_steps(definition, query.count, query.q).values()]


@dataclass(frozen=True)
class Intent:
    """A definition, perhaps a misplaced one, and tests of a function's answers against it.

    Unless it is `recognised`, it is only the best guess. `equivalents` fit the answers as well as it does.
    """

    examination: Examination[Query]
    definition: Definition
    recognised: bool = False
    equivalents: Sequence[Definition] = ()
    maximum_until: int = 0  # the length up to which it gives the maximum, on purpose
    shift: int = 0  # how far some of its positions are out, where the rest are right
    in_set_order: bool = False
    truncates: bool = False
    floors_gap: bool = False

    @property
    def intended(self) -> Definition:
        return self.definition.intended if isinstance(self.definition, Misplaced) else self.definition

    def meant(self, probe: Query) -> Fraction | None:
        return answer_by(self.definition, probe)

    def right(self, probe: Query) -> bool:
        return self.examination.gives(probe, self.meant(probe))

    def wrong(self, probes: list[Query]) -> list[Query]:
        return [probe for probe in probes if not self.right(probe) and not self.falls_back(probe)]

    def truncated(self, probe: Query, wanted: Fraction | None) -> bool:
        return self.truncates and lost_fraction(self.examination.answer(probe), wanted, probe.values)

    def roughly(self, probe: Query, wanted: Fraction | None) -> bool:
        return self.examination.gives(probe, wanted) or self.truncated(probe, wanted)

    def nearly_right(self, probe: Query) -> bool:
        return (self.floors_gap and self.floored_gap(probe)) or self.roughly(probe, self.meant(probe))

    def falls_back(self, probe: Query) -> bool:
        return probe.count <= self.maximum_until and self._gives_number(probe, Fraction(max(probe.values)))

    def wrapped(self, probe: Query) -> bool:
        return self._gives_number(probe, _wrapped_answer(self.definition, probe))

    def floored_gap(self, probe: Query) -> bool:
        return self._gives_number(probe, _floored_gap_answer(self.definition, probe))

    def shifted(self, probe: Query) -> bool:
        position = self.definition.position
        moved = replace(self.definition, position=position._replace(then=position.then + self.shift))
        return self.follows(probe, sorted(probe.values), moved)

    def crosses_step(self, probe: Query) -> bool:
        return any(self.roughly(probe, value) for value in _answers_across_steps(self.definition, probe))

    def slipped(self, probe: Query) -> bool:
        """Whether float arithmetic may have carried the position across a step."""
        return self.crosses_step(probe) and not cannot_slip(self.definition, probe.count, probe.q)

    def follows(self, probe: Query, order: Sequence[float], definition: Definition) -> bool:
        """Whether the answer is `definition`'s for the values in that order."""
        return self.examination.gives(probe, value_in(order, definition.place(probe.count, probe.q)))

    def cost(self, probe: Query) -> float:
        """What the answer counts against the definition."""
        reply, wanted, gives = self.examination.replies[probe], self.meant(probe), self.examination.gives
        if reply.deliberate:
            return 0 if wanted is None else _ON_PURPOSE
        if reply.number is None and wanted is None:
            # An index out of range is an accident, even where the definition has no answer.
            return _STRAY_INDEX if "IndexError" in reply.kinds else 0
        if gives(probe, wanted):
            return 0
        if self.falls_back(probe):
            return _ON_PURPOSE
        if reply.number is None or self.wrapped(probe):
            return _EDGE_SLIP
        if gives(probe, wanted, _ROUNDED_TO_TENTHS) or lost_fraction(reply.finite, wanted, ()):
            return _LOST_DIGITS
        if self.floored_gap(probe):
            return _LOST_DIGITS
        return _FLOAT_SLIP if self.slipped(probe) else _UNEXPLAINED

    def inner(self, probes: list[Query]) -> list[Query]:
        return [probe for probe in probes if 0 < probe.p < 100 and self.examination.answer(probe) is not None]

    def _gives_number(self, probe: Query, value: Fraction | None) -> bool:
        return value is not None and self.examination.gives(probe, value)


def with_fallback(intent: Intent, by_length: list[Query]) -> Intent:
    """Code for one high percentile often returns the maximum of a short sample, on purpose."""
    short = list(itertools.takewhile(replace(intent, maximum_until=10**9).falls_back, by_length))
    longest = short[-1].count if short else 0
    return replace(intent, maximum_until=longest) if longest <= _LONGEST_FALLBACK else intent


def identify(
    guess: Intent, allowed: list[Definition], narrow: list[Query], wide: list[Query], stated: bool
) -> Intent:
    """The definition that leaves least to explain, if that is little. A `stated` guess is otherwise kept."""
    probes = narrow + wide
    least, fitting = _cheapest(guess, allowed, probes, math.inf)
    # A misplacement has to explain more than a coincidence would.
    candidates = [own for definition in allowed for own in misplacements(definition)]
    misplaced = _cheapest(guess, candidates, probes, least - _UNEXPLAINED)[1] if least > _UNEXPLAINED else []
    best = replace(guess, definition=(misplaced or fitting)[0], equivalents=misplaced or fitting)

    def share(probes: list[Query], most: float) -> float:
        telling = [probe for probe in guess.inner(probes) if probe.count > 2]
        return sum(best.cost(probe) <= most for probe in telling) / max(len(telling), 10)

    fit = max(share(wide, _LOST_DIGITS), share(narrow, _FLOAT_SLIP))
    if fit >= _RECOGNISED:
        return replace(best, recognised=True)
    if fit >= _LIKELIEST and not stated:
        guess = replace(guess, definition=fitting[0])
    return _behind_a_habit(guess, guess.inner(wide))


def _cheapest(
    guess: Intent, candidates: Sequence[Definition], probes: list[Query], least: float
) -> tuple[float, list[Definition]]:
    """The least cost, if it is within `least`, and the candidates that have it, in their order."""
    # With the likeliest on a few probes first, the others can be given up as soon as they cost more.
    trials, costs = [replace(guess, definition=candidate) for candidate in candidates], {}
    for trial in sorted(trials, key=lambda trial: sum(map(trial.cost, probes[::29]))):
        totals = itertools.accumulate(map(trial.cost, reversed(probes)), initial=0.0)
        kept = list(itertools.takewhile((least + 1e-9).__gt__, totals))
        if len(kept) > len(probes):
            least = costs[trial.definition] = kept[-1]
    return least, [candidate for candidate in candidates if costs.get(candidate, math.inf) < least + 1e-9]


def _behind_a_habit(guess: Intent, inner: list[Query]) -> Intent:
    """Looks behind the two habits that hide a definition, by misplacing even ascending values."""
    wrong = guess.wrong(inner)
    for shifted in (replace(guess, shift=shift, recognised=True) for shift in (1, -1)):
        if 5 <= len(wrong) <= 0.7 * len(inner) and all(map(shifted.shifted, wrong)):
            return shifted
    if len({probe.p for probe in inner}) > 1:
        hits = {d: sum(guess.follows(p, list(set(p.values)), d) for p in inner) for d in DEFINITIONS.values()}
        if hits[best := max(hits, key=hits.__getitem__)] >= _RECOGNISED * len(inner):
            return replace(guess, definition=best, recognised=True, in_set_order=True)
    return guess


def with_lost_fractions(intent: Intent, plain: list[Query]) -> Intent:
    """Notes the integer divisions that spoil most answers a little, for which other habits must allow."""
    answer, gives, wrong = intent.examination.answer, intent.examination.gives, intent.wrong(plain)
    near = [p for p in wrong if intent.meant(p) and gives(p, intent.meant(p), within=1)]
    cut = [p for p in near if lost_fraction(answer(p), intent.meant(p), p.values)]
    partly = sum(gives(probe, intent.meant(probe), within=0.999) for probe in cut)
    # A wrong rank also gives a whole number close by, but only now and then.
    usual = len(cut) >= max(0.9 * len(near), 0.5 * sum(answer(probe) is not None for probe in wrong))
    floors_gap = sum(map(intent.floored_gap, wrong)) > max(0.8 * len(wrong), 50)
    return replace(intent, truncates=intent.recognised and partly >= 3 and usual, floors_gap=floors_gap)
