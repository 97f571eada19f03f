"""Examining a percentile function: the cause of each wrong answer, and the words for it."""

import math
import re
from collections.abc import Iterator
from fractions import Fraction

from exactile.audit.examination import LARGE, Examination, Sign
from exactile.audit.findings import CAUSES
from exactile.audit.percentile import probes as families
from exactile.audit.percentile.form import QueryForm
from exactile.audit.percentile.habits import Habit, drops_duplicates, find_habits, last_resort
from exactile.audit.percentile.intent import (
    Intent,
    answer_by,
    identify,
    value_in,
    with_fallback,
    with_lost_fractions,
)
from exactile.audit.percentile.positions import Misplaced, allowed_definitions, position_of
from exactile.audit.percentile.probes import USUAL, Query, cross
from exactile.audit.subjects.subject import NotAuditedError, Subject
from exactile.notation.numbers import number_text
from exactile.notation.text import counted
from exactile.percentiles.explain.slips import slips
from exactile.percentiles.methods import DEFINITIONS, Definition

_OUT_OF_RESOURCES = frozenset({"timeout", "RecursionError"})


class PercentileExamination(Examination[Query]):
    contract = "percentile"
    form: QueryForm
    # The battery finds these.
    _habits: list[Habit]
    _last_resort: Habit
    _drops_duplicates: bool

    def __init__(self, subject: Subject, form: QueryForm, method: Definition | None) -> None:
        super().__init__(subject, form)
        is_median = form.fixed == 50 and "median" in form.wrapper.expression.lower()
        allowed = allowed_definitions(form.fixed, is_median)
        self.method, self._allowed = method, list(dict.fromkeys([method or allowed[0], *allowed]))
        self.intent = Intent(self, self._allowed[0])

    @property
    def owed(self) -> Definition:
        return self.method or self.intent.intended

    @property
    def definitions(self) -> list[str]:
        """Those that it follows, apart from its faults: several, if no probe tells them apart."""
        fitting = self.intent.equivalents or [self.intent.definition]
        return list(dict.fromkeys(own.name for own in fitting)) if self.intent.recognised else []

    def expected(self, probe: Query) -> Fraction | None:
        return answer_by(self.owed, probe)

    def right(self, probe: Query) -> bool:
        return self.intent.right(probe)

    def battery(self) -> list[Query]:
        fixed, narrow, decimals = self.form.fixed, families.narrow(), families.decimals()
        wide = families.wide() if fixed is None else families.lengths(far_tail=not 1 <= fixed <= 99)
        first = [*narrow, *wide, *decimals, *families.disorderly()]
        self.ask([*first, *(probe.distinct() for probe in families.ties())])
        self.intent = intent = self._identify(self.ask(narrow), self.ask(wide))
        steps = list(families.steps(intent.definition)) if intent.recognised and fixed is None else []
        for p in (USUAL if fixed is None else [fixed]) if intent.recognised else ():
            steps += families.steps_at(intent.definition, Fraction(p))
        # Only an extended end segment can rightly leave the range of floats.
        huge = [p for p in self.own(families.huge()) if -p.magnitude <= (intent.meant(p) or 0) <= p.magnitude]
        second = [*steps, *families.usual(), *huge, *families.large(), *families.long_ties()]
        self.ask(second)
        plain, stepped = self.ask([*narrow, *wide, *decimals]), self.ask([*narrow, *wide, *steps])
        self.intent = intent = with_lost_fractions(intent, plain)
        self._drops_duplicates = drops_duplicates(intent)
        self._habits = list(find_habits(intent, plain, stepped, self._drops_duplicates))
        self._last_resort = last_resort(intent, self.ask(wide))
        return self.own(first + second)

    def _identify(self, narrow: list[Query], wide: list[Query]) -> Intent:
        guess, called = self.intent, f"called as {self.form.wrapper.summary}"
        if all(reply.number is None for reply in self.replies.values()):
            raise NotAuditedError(f"It gave no number when it was {called}.")
        if (self.form.fixed or 0) >= 90 and "max(" in self.subject.outline.source:
            guess = with_fallback(guess, wide)
        intent = identify(guess, self._allowed, narrow, wide, stated=self.method is not None)
        if not intent.recognised and not self.form.claimed:
            raise NotAuditedError(
                "Its answers follow no definition, so it may be an estimate or another statistic. "
                f"It was {called}."
            )
        return intent

    def reaches(self) -> dict[str, dict[str, int]]:
        self._weigh(cross([witness.values for witness in self.witnesses.values()], USUAL), only=())
        found: dict[str, dict[str, int]] = {}
        for probe in sorted(self.replies, key=lambda probe: probe.count):
            for sign in self._signs(probe) if probe.count and probe.p in USUAL else ():
                found.setdefault(sign.cause, {}).setdefault(str(probe.p), probe.count)
        return found

    def twins(self, probe: Query) -> Iterator[Query]:
        yield probe.ascending()
        if self._drops_duplicates:
            yield probe.distinct()
        elif probe != probe.distinct() and self._habit(probe, "float-rank"):
            yield probe.spread()
        if small := probe.scaled_down():
            yield small

    def signs(self, probe: Query) -> Iterator[Sign]:
        if self.gives(probe, self.expected(probe)):
            return
        followed, reply = self.intent.definition, self.replies[probe]
        if not self.right(probe):
            if not reply.deliberate and not self.intent.falls_back(probe) and (sign := self._cause(probe)):
                yield sign
        elif isinstance(followed, Misplaced) and not self.gives(probe, answer_by(followed.intended, probe)):
            # An input convinces if the repair mends it, and no familiar definition gives that answer.
            mended = answer_by(followed.intended, probe) == self.expected(probe)
            familiar = (answer_by(DEFINITIONS[name], probe) for name in ("linear", "inverted_cdf"))
            yield Sign(
                followed.cause, mixed=not mended or any(self.gives(probe, value) for value in familiar)
            )
        else:
            yield Sign("other-definition", mixed=reply.number is None)

    def _habit(self, probe: Query, cause: str | None = None) -> Habit | None:
        """The first habit that explains an answer."""
        return next((own for own in self._habits if cause in (None, own.cause) and own.explains(probe)), None)

    def _cause(self, probe: Query) -> Sign | None:
        """Why an answer is wrong; or None, where a twin shows the same fault more plainly."""
        intent, reply = self.intent, self.replies[probe]
        ascending, distinct = probe.ascending(), probe.distinct()
        if probe.count >= LARGE and _OUT_OF_RESOURCES.intersection(reply.kinds):
            return None
        if probe != ascending:
            if self.alike(probe, ascending):
                return None
            if reply.error and not all(self.replies[own].error for own in self.ask(families.shuffled())):
                return Sign("crash")
            return Sign("unsorted-input", mixed=not self.gives(ascending, self.expected(probe)))
        if self._drops_duplicates and probe != distinct and not self._habit(probe, "unsorted-input"):
            repeats_count = intent.meant(probe) != intent.meant(distinct) and not intent.nearly_right(probe)
            if repeats_count and reply.number is not None and intent.nearly_right(distinct):
                return Sign("drops-duplicates", mixed=not self.right(distinct))
            return None
        habit = self._habit(probe)
        # A slip doesn't depend on the values, so it is still there without the repeats.
        if habit and (habit.cause != "float-rank" or probe == distinct or not self.right(probe.spread())):
            return self._sign_of(habit.cause, probe)
        if self._overflows(probe):
            return Sign("overflow")
        if reply.number is None:
            pushed = self._pushed_past_the_end(probe)
            return Sign(pushed or "crash", mixed=bool(pushed))
        return Sign(
            self._last_resort.cause, mixed=not intent.recognised and not self._beyond_definitions(probe)
        )

    def _sign_of(self, cause: str, probe: Query) -> Sign | None:
        meant = self.intent.meant(probe)
        if cause == "float-rank":
            # Where the position is misplaced too, exact arithmetic alone would not mend the answer.
            if self._reads_binary_p(probe) or meant != answer_by(self.intent.intended, probe):
                return None
            return Sign(cause, mixed=probe != probe.distinct() or meant != self.expected(probe))
        if cause == "integer-division" and self.intent.truncated(probe, meant):
            return Sign(cause, mixed=not self.gives(probe, meant, within=0.999))
        return Sign(cause, mixed=cause == "negative-index" and meant != self.expected(probe))

    def _reads_binary_p(self, probe: Query) -> bool:
        """Whether the answer is exact for the float that stood for a p such as 99.9."""
        given = Fraction(float(probe.p))
        return (
            self.form.scale == 100
            and given != probe.p
            and self.gives(probe, self.intent.meant(Query(probe.values, given)))
        )

    def _pushed_past_the_end(self, probe: Query) -> str | None:
        """The misplacement that takes an index out of range, if that is why the call failed."""
        followed, shift = self.intent.definition, self.intent.shift
        taken, meant = (position_of(d, probe.count, probe.q) for d in (followed, self.intent.intended))
        if "IndexError" not in self.replies[probe].kinds or not meant <= probe.count < taken + shift:
            return None
        return followed.cause if isinstance(followed, Misplaced) else "off-by-one"

    def _overflows(self, probe: Query) -> bool:
        intent, small = self.intent, probe.scaled_down()
        if not intent.recognised or small is None or small not in self.replies:
            return False
        fine = self.gives(small, intent.meant(small), within=1e-2) or intent.nearly_right(small)
        return fine and not self.gives(probe, intent.meant(probe), within=probe.magnitude / 1000)

    def _beyond_definitions(self, probe: Query) -> bool:
        """Whether no definition that is allowed gives this answer. Only short samples are worth asking."""
        allowed = [self.method] if self.method else self._allowed
        return probe.count <= 5 and not any(self.gives(probe, answer_by(d, probe)) for d in allowed)

    def smaller(self, probe: Query, cause: str) -> Iterator[Query]:
        return families.smaller(probe, keep_rank=cause == "float-rank")

    def explain(self, probe: Query, cause: str) -> tuple[str, str]:
        intent, definition = self.intent, self.intent.definition
        habit = self._habit(probe, cause) or (
            self._last_resort if cause == self._last_resort.cause else Habit(cause)
        )
        explanation, repair = habit.explanation or CAUSES[cause][0], habit.repair or CAUSES[cause][1]
        if cause == "other-definition":
            explanation = f"It follows {definition.name}, at position {definition.formula}."
            repair = (
                f"For {self.owed.name}, use position {self.owed.formula}, with q = p/100, counting from 1."
            )
        elif cause in ("off-by-one", "round-for-ceiling", "negative-index"):
            explanation, repair = self._explain_position(probe, cause)
        elif cause == "float-rank":
            for slip in slips(definition, probe.count, probe.q):
                if intent.roughly(probe, value_in(probe.values, slip.placement)):
                    explanation += f" For one, {slip.arithmetic}."
                    break
            repair = repair.replace(" / 100", "") if self.form.scale == 1 else repair
        elif cause == "unknown" and (given := self._other_percentile()) is not None:
            meant = number_text(Fraction(self.form.fixed or 0))
            explanation = f"It gives about p{given:g}, not p{meant}."
            repair = f"Ask for p{meant}. Some functions take p from 0 to 100, and others from 0 to 1."
        elif cause == "unknown":
            explanation += self.precision_hint(probe)
        if not intent.recognised and not self.method and cause != "mutates-input":
            explanation += f" The expected value is that of {definition.name}."
        return explanation, repair

    def _explain_position(self, probe: Query, cause: str) -> tuple[str, str]:
        """Words that give this probe's own positions."""
        intent, (explanation, repair) = self.intent, CAUSES[cause]
        meant = position_of(intent.intended, probe.count, probe.q)
        taken = position_of(intent.definition, probe.count, probe.q) + intent.shift
        place = f"For p{number_text(probe.p)} of {counted(probe.count, 'value')}"
        if cause == "negative-index":
            index = f" {place} the index is {math.floor(taken) - 1}." if taken < 1 else ""
            return explanation + index, repair
        if cause == "round-for-ceiling":
            exact = (probe.count + intent.definition.position.stretch) * probe.q
            half = exact + intent.definition.position.offset
            return f"{explanation} {place}, round({number_text(half)}) is {round(half)}.", repair
        explanation = (
            f"The position is one too {'high' if taken > meant else 'low'}. {place}, {intent.intended.name} "
            f"takes position {number_text(meant)}, counting from 1, and this takes {number_text(taken)}."
        )
        if taken > meant:
            return explanation, repair
        return explanation, "Add 1 to the index: one that counts from 0 already has had 1 taken from it."

    def _other_percentile(self) -> float | None:
        """The percentile that a function for one fixed p gives in its place, at two lengths alike."""
        if self.form.fixed is None:
            return None
        probes = self.ask(cross([range(1, 502), range(1, 1002)], [self.form.fixed]))
        answers = [(self.replies[probe].finite, probe.count) for probe in probes]
        given = [float(100 * (value - 1) / (count - 1)) for value, count in answers if value is not None]
        if len(given) < 2 or abs(given[0] - given[1]) > 0.4 or abs(given[1] - self.form.fixed) < 0.5:
            return None
        return round(given[1], 2) if 0 < given[1] < 100 else None

    def guarded(self, probe: Query) -> bool:
        ranges = (own for own in self.subject.outline.declined_conditions if "len(" not in own)
        return not 1 <= probe.p <= 99 and any(
            re.search(r"(<=|>=|==) *(0|1|100)\b|< *1\b|> *99\b|\b0(\.0)? *<", own) for own in ranges
        )

    def refusal(self, probe: Query) -> str:
        others = [other for other, reply in self.replies.items() if not reply.deliberate and other.count]
        if probe.count < (fewest := min(other.count for other in others)):
            return "one value" if fewest == 2 else f"fewer than {fewest} values"
        if all(other.p != probe.p for other in others) and probe.p in (0, 100):
            return f"p={number_text(probe.p * self.form.scale / 100)}"
        if probe != probe.ascending() and all(other == other.ascending() for other in others):
            return "unsorted input"
        return super().refusal(probe)

    def remark(self) -> None:
        if any(p.count and self.intent.falls_back(p) and not self.right(p) for p in self.replies):
            self.notes.append(f"Up to {self.intent.maximum_until} values, it gives the maximum.")
        large = [probe for probe in self.ask(families.large()) if not self.right(probe)]
        if "float-rank" not in self.witnesses and any(map(self._reads_binary_p, large)):
            self.notes.append(
                "It takes p=99.9 as the float's binary value, a little more, which can move a rank."
            )
        for probe in self.replies:
            if probe.count >= LARGE and _OUT_OF_RESOURCES.intersection(self.replies[probe].kinds):
                self.notes.append(f"On {probe.count} values it fails: {self.replies[probe].error}.")
                break
        beyond = [
            p for p in self.ask(cross([[-1.5e308, 1.5e308], [1.2e308, 1.6e308]], [50])) if not self.right(p)
        ]
        if beyond and self.intent.recognised and not {"overflow", "unsorted-input"} & self.witnesses.keys():
            self.notes.append("It overflows on values above half the range of floats.")
        # NumPy's own `percentile` does this, so it can't be held against a function.
        spans = self.ask(cross([[1 - 2**63, 2**63 - 1]], [60]))
        if not self.witnesses and not all(map(self.right, spans)):
            self.notes.append("It overflows on 64-bit integers that are more than 2**63 apart.")
        cases = {"an empty sample": self.form.adapted(Query((), Fraction(50)))}
        if self.form.fixed is None:
            cases[f"p={-self.form.scale / 10:g}"] = Query((1, 2, 3), Fraction(-10))
            cases[f"p={self.form.scale * 1.5:g}"] = Query((1, 2, 3), Fraction(150))
        tried = self.ask(cases.values())
        if said := [f"{name} {self.outcome(probe)}" for name, probe in cases.items() if probe in tried]:
            self.notes.append(f"Outside the contract: {'; '.join(said)}.")
