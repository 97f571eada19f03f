"""Examining a percentile function: which definition it follows, and the cause of each wrong answer."""

import functools
import itertools
import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from fractions import Fraction
from typing import cast

from exactile.audit import samples
from exactile.audit.examination import LARGE, Examination, Sign, lost_fraction
from exactile.audit.findings import CAUSES
from exactile.audit.sample_forms import FIRST_PROBES, SampleForm, find_form
from exactile.audit.samples import Sample, cross
from exactile.audit.subjects import Call, Subject
from exactile.percentiles.methods import DEFINITIONS, Definition, Placement
from exactile.percentiles.slips import across_steps, cannot_slip, slips, value_at

# Sorts that don't depend on the input's order, and yet are wrong.
_WRONG_SORTS: dict[str, Callable[[float], str | float]] = {"as text": str, "by absolute value": abs}


def value_in(ordered: Sequence[float], placement: Placement) -> Fraction | None:
    return cast(Fraction | None, value_at(placement, lambda rank: Fraction(ordered[rank])))


def answer(definition: Definition, sample: Sample) -> Fraction | None:
    return value_in(sorted(sample.values), definition.place(sample.count, sample.q))


class PercentileExamination(Examination[Sample]):
    contract, signature = "percentile", "values, p"

    def __init__(self, subject: Subject, method: Definition | None) -> None:
        super().__init__(subject)
        self.method = method
        self.form = SampleForm()
        self.scale = self.form.scale
        # The definition that the function follows, or the best guess at the one that it means.
        self.definition = method or DEFINITIONS["linear"]
        self._answer = functools.cache(answer)
        # Its habits.
        self.wrong_sort: str | None = None
        self.drops_duplicates = self.needs_order = self.truncates = self.slips = False
        self.floors_gap = self.divides_first = self.mirrors = False
        self.keeps_count = self.casts_values = False

    def calibrate(self) -> bool:
        form = find_form(self.subject)
        self.form = form or self.form
        self.scale = self.form.scale
        return form is not None

    def call(self, probe: Sample) -> Call:
        return self.form.call(probe)

    def ask(self, probes: Iterable[Sample]) -> list[Sample]:
        return super().ask(filter(self.form.takes, probes))

    @property
    def owed(self) -> Definition:
        return self.method or self.definition

    def expected(self, probe: Sample) -> Fraction | None:
        return self._answer(self.owed, probe)

    def meant(self, probe: Sample) -> Fraction | None:
        return self._answer(self.definition, probe)

    def right(self, probe: Sample) -> bool:
        return self.gives(probe, self.meant(probe))

    def battery(self) -> list[Sample]:
        narrow, wide, decimals = samples.narrow(), samples.wide(), samples.decimals()
        mixed, ties, shuffled = samples.mixed(), samples.ties(), samples.shuffled()
        first = [*narrow, *wide, *decimals, *mixed, *ties, *shuffled, *samples.tiny(), *FIRST_PROBES]
        self.ask([*first, *(probe.distinct() for probe in ties)])
        self._identify(self.ask(narrow), self.ask(wide))
        steps = list(samples.steps(self.definition)) if self.definition_name else []
        # Only an extended end segment can rightly leave the range of floats.
        huge = [p for p in samples.huge() if -p.magnitude <= (self.meant(p) or 0) <= p.magnitude]
        second = [*steps, *samples.every_percentile(), *huge, *samples.large()]
        self.ask(second)
        self._learn_arithmetic(self.ask([*narrow, *wide, *decimals]), self.ask([*narrow, *wide, *steps]))
        self._learn_order(self.ask(mixed), self.ask(ties), self.ask(shuffled))
        if not self.definition_name:
            self._learn_misplacement(self.ask(wide))
        return [probe for probe in first + second if self.form.takes(probe)]

    def _identify(self, narrow: list[Sample], wide: list[Sample]) -> None:
        """Choose the definition that leaves least to explain, and recognise it if that is little."""
        probes = narrow + wide
        candidates = dict.fromkeys([self.definition, *DEFINITIONS.values()])
        # With the likeliest first, the others can be given up as soon as they cost as much.
        likeliest = sorted(candidates, key=lambda d: sum(self._cost(d, probe) for probe in probes[::17]))
        best, least = self.definition, math.inf
        for candidate in likeliest:
            totals = itertools.accumulate((self._cost(candidate, probe) for probe in probes), initial=0.0)
            kept = list(itertools.takewhile(least.__gt__, totals))
            if len(kept) > len(probes):
                best, least = candidate, kept[-1]

        def share(probes: list[Sample], most: float) -> float:
            telling = [
                p for p in probes if p.count > 2 and 0 < p.p < 100 and self.replies[p].finite is not None
            ]
            return sum(self._cost(best, probe) <= most for probe in telling) / max(len(telling), 10)

        fit = max(share(wide, 0.5), share(narrow, 0.3))
        if fit >= 0.8:
            self.definition_name = best.name
        if fit >= 0.8 or (fit >= 0.5 and not self.method):
            self.definition = best

    def _cost(self, definition: Definition, probe: Sample) -> float:
        reply, wanted = self.replies[probe], self._answer(definition, probe)
        if reply.number is None:
            # An index out of range is an accident, even where the definition has no answer.
            return 0.2 if wanted is not None else 0.25 * ("IndexError" in reply.kinds)
        if self.gives(probe, wanted):
            return 0
        if self.gives(probe, wanted, within=0.051) or lost_fraction(reply.finite, wanted, ()):
            return 0.5
        if self._floors_gap(definition, probe):
            return 0.5
        return (
            0.3
            if self._crosses_step(definition, probe) and not cannot_slip(definition, probe.count, probe.q)
            else 1
        )

    def _learn_arithmetic(self, plain: list[Sample], stepped: list[Sample]) -> None:
        wanted = {probe: self.meant(probe) for probe in plain}
        near = [p for p in plain if not self.right(p) and wanted[p] and self.gives(p, wanted[p], within=1)]
        cut = [p for p in near if lost_fraction(self.replies[p].finite, wanted[p], p.values)]
        partly = sum(self.gives(probe, wanted[probe], within=0.999) for probe in cut)
        wrong = [probe for probe in plain if not self.right(probe)]
        numbers = [probe for probe in wrong if self.replies[probe].finite is not None]
        # A wrong rank also gives a whole number close by, but only now and then.
        usual = len(cut) >= max(0.9 * len(near), 0.5 * len(numbers))
        self.truncates = bool(self.definition_name) and partly >= 3 and usual
        decimal = [probe for probe in numbers if probe.floats]
        self.casts_values = len(decimal) >= 10 and all(map(self._casts_values, decimal))
        self.floors_gap = sum(self._floors_gap(self.definition, p) for p in wrong) > max(0.8 * len(wrong), 50)
        # A different rule for ties crosses the step too, but also where floats make no error.
        safe = (p for p in stepped if cannot_slip(self.definition, p.count, p.q) and not self.right(p))
        self.slips = bool(self.definition_name) and not any(
            self.replies[p].number is not None and self._crosses_step(self.definition, p) for p in safe
        )

    def _learn_order(self, mixed: list[Sample], ties: list[Sample], shuffled: list[Sample]) -> None:
        if all(self._alike(probe, probe.distinct()) for probe in ties):
            # So would a function that looks only at the least and greatest values.
            inner = self.ask(cross([(12, 25, 38, 71, 96), (12, 31, 47, 80, 96)], [50]))
            self.drops_duplicates = len({self.replies[probe].number for probe in inner}) > 1
        else:
            off = [p for p in ties if self.replies[p].finite is not None and not self._nearly_right(p)]
            self.keeps_count = len(off) >= 3 and all(map(self._keeps_count, off))
        self.needs_order = all(self.replies[probe].error for probe in shuffled)
        wrong = [
            p
            for p in mixed
            if not p.floats and self.replies[p].number is not None and not self._nearly_right(p)
        ]
        for name in _WRONG_SORTS:
            if wrong and sum(self._sorts(name, probe) for probe in wrong) >= 0.9 * len(wrong):
                self.wrong_sort = self.wrong_sort or name

    def _learn_misplacement(self, wide: list[Sample]) -> None:
        # `p // 100 * n` is 0 until p = 100, and `n // 100 * p` until n = 100.
        inner = [probe for probe in wide if 0 < probe.p < 100 and self.replies[probe].finite is not None]
        stuck = any(all(self.gives(p, Fraction(p.values[end])) for p in inner) for end in (0, -1))
        if inner and stuck:
            moving = self.ask(cross([range(1000, 3000, 10)], (10, 50, 90, 100)))
            self.divides_first = len({self.replies[probe].number for probe in moving}) > 1
        if inner:
            for definition in DEFINITIONS.values():
                backwards = (
                    self.gives(p, value_in(p.values[::-1], definition.place(p.count, p.q))) for p in inner
                )
                self.mirrors = self.mirrors or all(backwards)

    def twins(self, probe: Sample) -> Iterator[Sample]:
        yield probe.ascending()
        if self.drops_duplicates:
            yield probe.distinct()
        elif probe != probe.distinct() and self._slipped(probe):
            yield probe.spread()
        if small := probe.scaled_down():
            yield small

    def signs(self, probe: Sample) -> Iterator[Sign]:
        if self.gives(probe, self.expected(probe)):
            return
        if self.right(probe):
            yield Sign("other-definition", mixed=self.replies[probe].number is None)
        elif sign := self._cause(probe):
            yield sign

    def _cause(self, probe: Sample) -> Sign | None:
        """Why an answer is wrong; or None, where a twin shows the same fault more plainly."""
        reply, ascending, distinct = self.replies[probe], probe.ascending(), probe.distinct()
        if probe.count >= LARGE and {"timeout", "RecursionError"} & set(reply.kinds):
            return None
        if probe != ascending:
            if ascending not in self.replies or self._alike(probe, ascending):
                return None
            if reply.error and not self.needs_order:
                return Sign("crash")
            return Sign("unsorted-input", mixed=not self.gives(ascending, self.expected(probe)))
        if self.wrong_sort and self._sorts(self.wrong_sort, probe):
            return Sign("unsorted-input", mixed=self.truncates)
        if self.drops_duplicates and probe != distinct:
            counted = self.meant(probe) != self.meant(distinct) and not self._nearly_right(probe)
            if counted and reply.number is not None and self._nearly_right(distinct):
                return Sign("drops-duplicates", mixed=not self.right(distinct))
            return None
        if self.keeps_count and probe != distinct and self._keeps_count(probe):
            return Sign("drops-duplicates")
        if self.casts_values and self._casts_values(probe):
            return Sign("integer-division")
        if self._truncated(probe, wanted := self.meant(probe)):
            return Sign("integer-division", mixed=not self.gives(probe, wanted, within=0.999))
        if self.floors_gap and self._floors_gap(self.definition, probe):
            return Sign("integer-division")
        # A slip doesn't depend on the values, so it is still there without the repeats.
        if self._slipped(probe) and (probe == distinct or not self.right(probe.spread())):
            return None if self._reads_binary_p(probe) else Sign("float-rank", mixed=probe != distinct)
        if self._overflows(probe):
            return Sign("overflow")
        if reply.number is None:
            return Sign("crash")
        if self.divides_first:
            return Sign("integer-division", mixed=not self._beyond_definitions(probe))
        return Sign("unknown", mixed=not self.definition_name and not self._beyond_definitions(probe))

    def _alike(self, probe: Sample, twin: Sample) -> bool:
        if twin not in self.replies:
            return True
        other = self.replies[twin]
        return self.replies[probe].number == other.number or (
            other.finite is not None and self.gives(probe, other.finite)
        )

    def _truncated(self, probe: Sample, wanted: Fraction | None) -> bool:
        reply = self.replies.get(probe)
        return self.truncates and lost_fraction(reply.finite if reply else None, wanted, probe.values)

    def _roughly(self, probe: Sample, wanted: Fraction | None) -> bool:
        return self.gives(probe, wanted) or self._truncated(probe, wanted)

    def _nearly_right(self, probe: Sample) -> bool:
        floored = self.floors_gap and self._floors_gap(self.definition, probe)
        return floored or self._roughly(probe, self.meant(probe))

    def _sorts(self, how: str, probe: Sample) -> bool:
        """Whether the answer is the one for the values sorted in that wrong way."""
        values = probe.distinct().values if self.drops_duplicates else probe.values
        keys = [_WRONG_SORTS[how]]
        if how == "as text":
            keys.append(lambda value: repr(value).removesuffix(".0"))  # as JavaScript writes a float
        placements = [self.definition.place(len(values), probe.q)]
        placements += across_steps(self.definition, len(values), probe.q).values() if probe.count > 12 else ()
        orders = (order for key in keys if (order := sorted(values, key=key)) != sorted(values))
        return any(self._roughly(probe, value_in(order, place)) for order in orders for place in placements)

    def _keeps_count(self, probe: Sample) -> bool:
        """Whether a position for all the values is looked up among the distinct ones."""
        distinct = probe.distinct().values
        padded = distinct + distinct[-1:] * (probe.count - len(distinct))
        return self._roughly(probe, self.meant(probe.of(padded)))

    def _casts_values(self, probe: Sample) -> bool:
        return self._roughly(probe, self.meant(probe.of(map(int, probe.values))))

    def _floors_gap(self, definition: Definition, probe: Sample) -> bool:
        """Whether the answer is `low + (high - low) // 100 * percent`."""
        rank, numerator, denominator, defined = definition.place(probe.count, probe.q)
        if not defined or not numerator:
            return False
        low, high = map(Fraction, probe.values[rank : rank + 2])
        return self.gives(probe, low + (high - low) // 100 * Fraction(100 * numerator, denominator))

    def _crosses_step(self, definition: Definition, probe: Sample) -> bool:
        placements = across_steps(definition, probe.count, probe.q).values()
        return any(self._roughly(probe, value_in(probe.values, placement)) for placement in placements)

    def _slipped(self, probe: Sample) -> bool:
        possible = self.slips and not cannot_slip(self.definition, probe.count, probe.q)
        return possible and self._crosses_step(self.definition, probe)

    def _reads_binary_p(self, probe: Sample) -> bool:
        """Whether the answer is exact for the float that stood for a p such as 99.9."""
        given = Fraction(float(probe.p))
        return (
            self.scale == 100
            and given != probe.p
            and self.gives(probe, answer(self.definition, Sample(probe.values, given)))
        )

    def _wraps_around(self, probe: Sample) -> bool:
        lowest = Sample(samples.wide()[-1].values, Fraction(0))
        actual = self.replies[lowest].finite if lowest in self.replies else None
        at_the_end = self.definition_name is not None and self.meant(probe) == min(probe.values)
        return at_the_end and actual is not None and 2 * actual >= lowest.values[0] + lowest.values[-1]

    def _overflows(self, probe: Sample) -> bool:
        small = probe.scaled_down()
        if not self.definition_name or small not in self.replies or small is None:
            return False
        wanted, scaled = self.meant(probe), self.meant(small)
        fine = self.gives(small, scaled, within=1e-2) or self._nearly_right(small)
        return fine and not self.gives(probe, wanted, within=probe.magnitude / 1000)

    def _beyond_definitions(self, probe: Sample) -> bool:
        """Whether no definition that is allowed gives this answer. Only short samples are worth asking."""
        allowed = [self.method] if self.method else DEFINITIONS.values()
        return probe.count <= 5 and not any(self.gives(probe, self._answer(d, probe)) for d in allowed)

    def smaller(self, probe: Sample, cause: str) -> Iterator[Sample]:
        return samples.smaller(probe, keep_rank=cause == "float-rank")

    def explain(self, probe: Sample, cause: str) -> tuple[str, str]:
        explanation, repair = CAUSES[cause]
        if cause == "other-definition":
            explanation = f"It follows {self.definition.name}, at position {self.definition.formula}."
            repair = (
                f"For {self.owed.name}, use position {self.owed.formula}, with q = p/100, counting from 1."
            )
        elif cause == "unsorted-input" and self.wrong_sort:
            explanation = f"It sorts the values {self.wrong_sort}."
            repair = "Compare them as numbers; in JavaScript, sort((a, b) => a - b)."
        elif cause == "integer-division" and self.divides_first:
            explanation = "The position is stuck at one end, because an integer division by 100 comes first."
            repair = "Multiply n by p first, and then divide."
        elif cause == "integer-division" and self.casts_values:
            explanation = "It converts the values to integers, which cuts off their fractions."
            repair = "Keep the values as they are: look for int(), or an array of integers."
        elif cause == "drops-duplicates" and self.keeps_count:
            explanation = "It counts all the values, but looks the position up among the distinct ones."
        elif cause == "float-rank":
            reached = (
                s
                for s in slips(self.definition, probe.count, probe.q)
                if self._roughly(probe, value_in(probe.values, s.placement))
            )
            explanation += next((f" For one, {slip.arithmetic}." for slip in reached), "")
            repair = repair.replace(" / 100", "") if self.scale == 1 else repair
        elif cause == "unknown" and self.mirrors:
            explanation = "It counts from the largest value down."
            repair = "Sort in ascending order, and use p rather than its complement."
        elif cause == "unknown" and self._wraps_around(probe):
            explanation = "At the low end it answers from the top, as an index of -1 does."
            repair = "Hold the index at 0 or above."
        elif cause == "unknown":
            explanation += self.precision_hint(probe)
        if not self.definition_name and not self.method and cause != "mutates-input":
            explanation += f" The expected value is that of {self.definition.name}."
        return explanation, repair

    def remark(self) -> None:
        self.notes[:0] = self.form.notes()
        large = [probe for probe in self.ask(samples.large()) if not self.right(probe)]
        if "float-rank" not in self.witnesses and any(map(self._reads_binary_p, large)):
            self.notes.append(
                "It takes p=99.9 as the float's binary value, a little more, which can move a rank."
            )
        for probe in large:
            if {"timeout", "RecursionError"} & set(self.replies[probe].kinds):
                self.notes.append(f"On {probe.count} values it fails: {self.replies[probe].error}.")
                break
        beyond = [
            p for p in self.ask(cross([[-1.5e308, 1.5e308], [1.2e308, 1.6e308]], [50])) if not self.right(p)
        ]
        if beyond and self.definition_name and not {"overflow", "unsorted-input"} & self.witnesses.keys():
            self.notes.append("It overflows on values above half the range of floats.")
        # NumPy's own `percentile` does this, so it can't be held against a function.
        spans = self.ask(cross([[1 - 2**63, 2**63 - 1]], [60]))
        if not self.witnesses and not all(map(self.right, spans)):
            self.notes.append("It overflows on 64-bit integers that are more than 2**63 apart.")
        cases = {
            "an empty sample": Sample((), Fraction(50)),
            f"p={-self.form.scale / 10:g}": Sample((1, 2, 3), Fraction(-10)),
            f"p={self.form.scale * 1.5:g}": Sample((1, 2, 3), Fraction(150)),
        }
        tried = self.ask(cases.values())
        if said := [f"{name} {self.outcome(probe)}" for name, probe in cases.items() if probe in tried]:
            self.notes.append(f"Outside the contract: {'; '.join(said)}.")
