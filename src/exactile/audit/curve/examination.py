"""Examining a curve function: the cause of each answer that is off the line."""

import functools
import itertools
import math
import re
from collections.abc import Callable, Iterator
from fractions import Fraction
from typing import NamedTuple

from exactile.audit.curve import probes as points
from exactile.audit.curve.form import PointForm
from exactile.audit.curve.probes import Point
from exactile.audit.examination import Examination, Sign, lost_fraction
from exactile.audit.findings import CAUSES
from exactile.audit.subjects.subject import NotAuditedError, Subject
from exactile.curves import Curve


class _Rule(NamedTuple):
    """A way to compute a rate in a segment: `start + slope * run`, from (y0, y1, step - x0, x1 - step)."""

    cause: str | None
    start_and_run: Callable[[Fraction, Fraction, Fraction, Fraction], tuple[Fraction, Fraction]]
    cut: str | None = None  # what an integer division cuts short: the "rate" or the "slope"


_LINE = _Rule(None, lambda y0, y1, gone, left: (y0, gone))
_RULES = (
    _LINE,
    _Rule("staircase", lambda y0, y1, gone, left: (y0, Fraction(0))),
    _Rule("upper-knot-anchor", lambda y0, y1, gone, left: (y1, gone)),
    _Rule("upper-knot-anchor", lambda y0, y1, gone, left: (y1, -gone)),
    _Rule("upper-knot-anchor", lambda y0, y1, gone, left: (y1, left)),
    _Rule("upper-knot-anchor", lambda y0, y1, gone, left: (y0, -left)),
)
_curve = functools.lru_cache(500)(Curve)


@functools.lru_cache(20_000)
def _rate_at(point: Point) -> Fraction:
    return Fraction(_curve(point.knots)(point.step, exact=True))


class CurveExamination(Examination[Point]):
    contract = "curve"

    def __init__(self, subject: Subject, form: PointForm) -> None:
        super().__init__(subject, form)
        self.rule = _LINE
        self.answers_inside = False
        self.unclamped: set[int] = set()

    def expected(self, probe: Point) -> Fraction:
        return _rate_at(probe)

    def battery(self) -> list[Point]:
        plain = points.plain()
        battery = self.own([*plain, *points.varied(), *points.tiny(), *points.huge(), *points.first()])
        self.ask(battery)
        inner = [p for p in self.ask(plain) if p.between and self.replies[p].finite is not None]
        self.answers_inside = bool(inner)
        # Only the wrong answers count, since a fault may keep to some segments, such as the falling ones.
        if len(wrong := [probe for probe in inner if not self.right(probe)]) >= 5:
            self.rule = self._best_rule(wrong)
        if not self.form.claimed and not self.rule.cause and not self.rule.cut:
            raise NotAuditedError(
                "It doesn't draw straight lines between the knots, so it may be another kind of curve. "
                f"It was called as {self.form.wrapper.summary}."
            )
        self.unclamped = {p.side for p in self.ask(plain) if Sign("no-clamp") in self.signs(p)}
        return battery

    def _best_rule(self, wrong: list[Point]) -> _Rule:
        """The rule that accounts for most of the wrong answers, or else the straight line."""
        rules = (rule._replace(cut=cut) for cut, rule in itertools.product((None, "rate", "slope"), _RULES))
        fits = {rule: sum(bool(self._meant(rule, probe)) for probe in wrong) for rule in rules}
        best = max(fits, key=fits.__getitem__)
        # A cut allows for more, so it has to explain more than a coincidence would.
        if fits[best] < fits[best._replace(cut=None)] + 3:
            best = best._replace(cut=None)
        return best if fits[best] >= max(0.75 * len(wrong), 4) else _LINE

    def _meant(self, rule: _Rule, probe: Point) -> list[Fraction]:
        """The values of the rule that account for the answer, allowing for its cut."""
        rates = [y for _, y in probe.knots]
        if rule.cause == "staircase" or not probe.segments():
            levels = map(Fraction, rates) if rule.cause == "staircase" else [self.expected(probe)]
            options = [(level, Fraction(0), Fraction(0)) for level in levels]
        else:
            options, step = [], Fraction(probe.step)
            for lower, upper in probe.segments():
                x0, y0, x1, y1 = map(Fraction, (*lower, *upper))
                options.append((*rule.start_and_run(y0, y1, step - x0, x1 - step), (y1 - y0) / (x1 - x0)))
        meant = []
        for start, run, slope in options:
            value = start + slope * run
            slopes = (math.floor(slope), math.trunc(slope)) if rule.cut == "slope" else ()
            if (
                self.gives(probe, value)
                or (rule.cut == "rate" and lost_fraction(self.answer(probe), value, rates))
                or any(self.gives(probe, start + whole * run) for whole in slopes)
            ):
                meant.append(value)
        return meant

    def twins(self, probe: Point) -> Iterator[Point]:
        if small := probe.scaled_down():
            yield small
        if probe.outside:
            yield probe.at_nearer_end()

    def signs(self, probe: Point) -> Iterator[Sign]:
        # Near the top of the range only a right formula on a short segment is sure to fit.
        extreme = probe.magnitude > 1e300 and (self.rule.cause or probe.knots[-1][0] - probe.knots[0][0] > 1)
        # With a single knot every step is at or beyond an end, so clamping would mend that too.
        lone = probe.count == 1 and any(probe.side in (0, side) for side in self.unclamped)
        # It does clamp, and the fault is the one that it shows on the end knot.
        end = self.answer(probe.at_nearer_end()) if probe.outside else None
        holds_end = end is not None and self.gives(probe, end)
        if self.right(probe) or self.replies[probe].deliberate or extreme or lone or holds_end:
            return
        reply, expected, small = self.replies[probe], self.expected(probe), probe.scaled_down()
        meant = self._meant(self.rule, probe)
        if probe.outside and not (self.rule.cut and expected in meant):
            refused = not reply.error or {"ValueError", "AssertionError"} & set(reply.kinds)
            unclamped = refused and probe.count > 1 and self.answers_inside
            yield Sign("no-clamp" if unclamped else self._plain_cause(probe), mixed=probe.count == 1)
        elif meant:
            exact = any(self.gives(probe, value) for value in meant)
            if self.rule.cause and expected not in meant:
                yield Sign(self.rule.cause, mixed=not exact or not probe.between)
            if not exact:
                yield Sign("integer-division", mixed=expected not in meant or not probe.between)
        elif (
            small is not None
            and small in self.replies
            and (self._meant(self.rule, small) or self.gives(small, self.expected(small), 1e-2))
            and not self.gives(probe, expected, within=max(abs(y) for _, y in probe.knots) / 1000)
        ):
            yield Sign("overflow")
        else:
            yield Sign(self._plain_cause(probe), mixed=probe.count == 1)

    def _plain_cause(self, probe: Point) -> str:
        return "crash" if self.replies[probe].number is None else "unknown"

    def smaller(self, probe: Point, cause: str) -> Iterator[Point]:
        return points.smaller(probe)

    def explain(self, probe: Point, cause: str) -> tuple[str, str]:
        explanation, repair = CAUSES[cause]
        if cause == "crash" and probe.outside:
            repair = CAUSES["no-clamp"][1]
        elif cause == "mutates-input":
            repair = "Work on a copy of the knots."
        elif cause == "integer-division":
            repair = "Use true division, and keep the rate a float."
        elif cause == "unknown":
            explanation += self.precision_hint(probe)
        return explanation, repair

    def guarded(self, probe: Point) -> bool:
        outline = self.subject.outline
        compares = any(re.search("[<>]", condition) for condition in outline.declined_conditions)
        fills = bool(re.search(r"(left|right|fill_value) *= *(\w+\.)?nan", outline.source))
        return bool(probe.knots) and (probe.outside or probe.count == 1) and (compares or fills)

    def refusal(self, probe: Point) -> str:
        if probe.count == 1 and all(reply.deliberate for p, reply in self.replies.items() if p.count == 1):
            return "a single knot"
        if not probe.outside and probe.step == probe.knots[-1][0]:
            return "the last knot's step"
        return "steps outside the knots" if probe.outside else super().refusal(probe)

    def remark(self) -> None:
        jump, empty = Point(5, ((0, 0), (5, 10), (5, 30), (9, 30))), Point(0, ())
        edge = [Point(75, ((0, 0.0), (100, 1e307))), Point(0.5, ((0, -1.5e308), (1, 1.5e308)))]
        tried = self.ask([*edge, jump, empty])
        if not self.witnesses and any(probe in tried and not self.right(probe) for probe in edge):
            self.notes.append("It overflows on rates near the top of the range of floats.")
        said = [f"no knots {self.outcome(empty)}"] if empty in tried else []
        if jump in tried and not self.right(jump):
            said.append(f"a jump from 10 to 30, at a repeated step, {self.outcome(jump)} there")
        if said:
            self.notes.append(f"Outside the contract: {'; '.join(said)}.")
