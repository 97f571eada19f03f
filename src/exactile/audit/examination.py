"""The course of an audit, whatever the contract.

A battery of probes is tried, each family of which isolates one feature of an input. Faults that hold
across a family are then known as the function's habits, and each wrong answer is put down to the
habit that explains it. A probe's twin lacks one feature (its order, its repeats, its magnitude), so
comparing the two tells faults apart when there are several. Last, each cause's probe is shrunk.
"""

import math
import sys
from abc import ABC, abstractmethod
from collections.abc import Hashable, Iterable
from dataclasses import replace
from fractions import Fraction
from typing import Any, Generic, NamedTuple, Protocol, TypeVar

from exactile.audit.findings import CAUSES, Fault
from exactile.audit.form import Form
from exactile.audit.subjects.subject import Call, NotAuditedError, Reply, Subject
from exactile.cases.worker import decode

# Overflow that needs more than half the range of floats is not a fault.
NEARLY_HALF_RANGE = 8.9e307
# From this many values, running out of time or of stack is a limit and not a fault.
LARGE = 200
_SHRINKING_ROUNDS = 8
# Errors that come from where the code runs, or from loading it by itself.
_NOT_ITS_FAULT = frozenset(
    {"ImportError", "ModuleNotFoundError", "OSError", "PermissionError", "FileNotFoundError"}
)


class Probe(Hashable, Protocol):
    @property
    def count(self) -> int:
        """The n of the tolerance: how many values or knots."""

    @property
    def magnitude(self) -> float:
        """The largest input."""

    @property
    def size(self) -> tuple[float, ...]:
        """Smaller is simpler."""


P = TypeVar("P", bound=Probe)


class Sign(NamedTuple):
    """A cause that a probe shows. It is `mixed` if another fault may have a share in the answer."""

    cause: str
    mixed: bool = False


class Examination(ABC, Generic[P]):
    contract: str

    def __init__(self, subject: Subject, form: Form) -> None:
        self.subject, self.form = subject, form
        self.replies: dict[P, Reply] = {}
        self.witnesses: dict[str, P] = {}
        self.notes: list[str] = []
        self.faults: list[Fault] = []

    @abstractmethod
    def expected(self, probe: P) -> Fraction | None:
        """The answer that is owed."""

    @abstractmethod
    def battery(self) -> list[P]:
        """Try the battery, learn the function's habits, and return the probes that count."""

    @abstractmethod
    def twins(self, probe: P) -> Iterable[P]: ...

    @abstractmethod
    def signs(self, probe: P) -> Iterable[Sign]:
        """The causes that an answered probe shows, apart from mutation."""

    @abstractmethod
    def smaller(self, probe: P, cause: str) -> Iterable[P]: ...

    @abstractmethod
    def explain(self, probe: P, cause: str) -> tuple[str, str]:
        """The explanation and the repair."""

    @abstractmethod
    def remark(self) -> None:
        """Add the notes: what the function does where nothing is owed."""

    def right(self, probe: P) -> bool:
        """Whether the function's answer is the one that it means to give."""
        return self.gives(probe, self.expected(probe))

    def reaches(self) -> dict[str, dict[str, int]]:
        """For each cause, the usual percentiles at which it was seen, each with the fewest values."""
        return {}

    def guarded(self, probe: P) -> bool:
        """Whether the source checks for such an input, and returns None or NaN for it."""
        return False

    def tolerance(self, probe: P) -> float:
        return 4 * probe.count * math.ulp(probe.magnitude) * (2**29 if self.form.single_precision else 1)

    def refusal(self, probe: P) -> str:
        """The kind of input that was refused on purpose."""
        return "some inputs"

    def run(self) -> None:
        """Find the `faults` and the `notes`."""
        battery = self.battery()
        check_environment(self.replies.values())
        self._weigh(battery)
        self._drop_echoes_of_overflow()
        self._shrink()
        if not self.witnesses and any(probe not in self.replies for probe in battery if probe.count < LARGE):
            raise ValueError(
                f"{self.subject.name} ended too often for the audit to finish "
                f"({self.subject.last_death or 'timed out'}); "
                'have it answer null or {"error": "..."} and go on'
            )
        self.notes += [note for note, applies in self.form.notes().items() if applies]
        self._note_refusals(battery)
        self._note_rounding(battery)
        reaches = self.reaches() if self.witnesses else {}
        self.faults = [
            self._fault(self.witnesses[c], c, reaches.get(c, {})) for c in CAUSES if c in self.witnesses
        ]
        self.remark()

    def own(self, probes: Iterable[P]) -> list[P]:
        """The probes as the function's own contract has them, each once."""
        return list(filter(self.form.takes, dict.fromkeys(map(self.form.adapted, probes))))

    def ask(self, probes: Iterable[P]) -> list[P]:
        """Try the probes that are new, and return all those that have a reply."""
        wanted = self.own(probes)
        # Long inputs go last, so that running out of time on them leaves the others answered.
        new = sorted((p for p in wanted if p not in self.replies), key=lambda p: max(p.count, LARGE - 1))
        for probe, reply in zip(new, self.subject.ask(list(map(self.form.call, new))), strict=True):
            if reply is not None:
                no_answer = not reply.error and (reply.result is None or reply.result != reply.result)
                self.replies[probe] = (
                    replace(reply, deliberate=True) if no_answer and self.guarded(probe) else reply
                )
        return [probe for probe in wanted if probe in self.replies]

    def answer(self, probe: P) -> Fraction | None:
        return self.replies[probe].finite if probe in self.replies else None

    def alike(self, probe: P, twin: P) -> bool:
        """Whether two probes have one answer, as far as is known."""
        if twin not in self.replies or self.replies[probe].number == self.replies[twin].number:
            return True
        return self.answer(twin) is not None and self.gives(probe, self.answer(twin))

    def gives(self, probe: P, value: Fraction | None, within: float | None = None) -> bool:
        """Whether the answer is `value`, to within rounding error. None stands for no number."""
        reply = self.replies.get(probe)
        if reply is None or "timeout" in reply.kinds:
            return False
        if value is None or reply.finite is None:
            return value is None and reply.number is None
        # This is an audit's inner loop, and `Fraction` arithmetic would reduce each result.
        a, b = reply.finite.as_integer_ratio()
        c, d = value.as_integer_ratio()
        if a == c and b == d:
            return True
        most, of = ((within or self.tolerance(probe)) + self.form.slack).as_integer_ratio()
        return abs(a * d - c * b) * of <= most * b * d

    def arguments(self, probe: P) -> dict[str, Any]:
        return plain_arguments(self.form.call(probe))

    def outcome(self, probe: P) -> str:
        """What the function did, in a word or two."""
        reply = self.replies[probe]
        if reply.error:
            return "raises " + reply.kinds[0] if "BaseException" in reply.kinds else "fails"
        return f"gives {shown(reply.result)!s:.40}"

    def precision_hint(self, probe: P) -> str:
        actual, expected = self.replies[probe].finite, self.expected(probe)
        if actual is None or not expected or abs(actual / expected - 1) > 1e-3:
            return ""
        return " It is close, but too far for rounding error in 64-bit floats: look for round() or float32."

    def _signs(self, probe: P) -> list[Sign]:
        return [*self.signs(probe), Sign("mutates-input")] if self._mutation(probe) else [*self.signs(probe)]

    def _mutation(self, probe: P) -> tuple[Any, Any] | None:
        """An argument that the call changed: after, and before."""
        if after := self.replies[probe].after:
            for name, before in self.arguments(probe).items():
                if _as_floats(after[name]) != _as_floats(before):
                    return shown(after[name]), before
        return None

    def _weigh(self, probes: Iterable[P], only: Iterable[str] = CAUSES) -> None:
        """Make each cause's witness the simplest probe that shows it, among these and their twins."""
        pool: dict[P, None] = {}
        fresh = self.ask(probes)
        while fresh:
            pool |= dict.fromkeys(fresh)
            wrong = (probe for probe in fresh if not self.right(probe))
            fresh = self.ask(twin for probe in wrong for twin in self.twins(probe) if twin not in pool)
        best: dict[str, tuple[Any, ...]] = {}
        for probe in [*self.witnesses.values(), *pool]:
            for cause, mixed in self._signs(probe):
                if cause in only and (cause not in best or (mixed, probe.size) < best[cause]):
                    best[cause], self.witnesses[cause] = (mixed, probe.size), probe

    def _drop_echoes_of_overflow(self) -> None:
        """A long input has no small twin, so overflow in it looks like one of these."""
        if overflow := self.witnesses.get("overflow"):
            for cause in self.witnesses.keys() & {"crash", "unknown", "unsorted-input"}:
                if self.witnesses[cause].magnitude > max(100, overflow.magnitude / 100):
                    del self.witnesses[cause]

    def _shrink(self) -> None:
        # A round replaces a witness only with a simpler one, and all causes share each round's batch.
        settled: dict[str, P] = {}
        for _ in range(_SHRINKING_ROUNDS):
            moving = {cause: probe for cause, probe in self.witnesses.items() if settled.get(cause) != probe}
            settled = dict(self.witnesses)
            tries = [
                c
                for cause, probe in moving.items()
                for c in self.smaller(probe, cause)
                if c.size < probe.size and c.magnitude <= NEARLY_HALF_RANGE
            ]
            if not tries:
                return
            self.subject.forgive()
            self._weigh(sorted(tries, key=lambda probe: probe.size), only=settled)

    def _note_refusals(self, battery: list[P]) -> None:
        refused = [p for p in self.ask(battery) if self.replies[p].deliberate and not self.right(p)]
        kinds: dict[str, str] = {}
        for probe in sorted(refused, key=lambda probe: probe.size)[:200]:
            kinds.setdefault(self.refusal(probe), self.replies[probe].error or f"it {self.outcome(probe)}")
        self.notes += [f"It refuses {kind} ({error})." for kind, error in kinds.items()]

    def _note_rounding(self, battery: list[P]) -> None:
        if self.form.slack or self.form.single_precision:
            return
        worst = 0.0
        for probe in battery:
            actual, expected = self.answer(probe), self.expected(probe)
            if (
                actual is not None
                and expected is not None
                and actual != expected
                and self.gives(probe, expected)
            ):
                worst = max(worst, abs(float(actual) - float(expected)) / math.ulp(probe.magnitude))
        if worst:
            self.notes.append(f"Rounding error reaches {worst:.2g} ulp of the largest input; 4n is allowed.")

    def _fault(self, probe: P, cause: str, reaches: dict[str, int]) -> Fault:
        reply = self.replies[probe]
        actual, expected = reply.error or shown(reply.result), shown(self.expected(probe))
        if cause == "mutates-input":
            actual, expected = self._mutation(probe) or (None, None)
        explanation, repair = self.explain(probe, cause)
        if cause == "overflow" and probe.magnitude > 1e100:
            explanation += " It took numbers this large to show it."
        return Fault(cause, self.arguments(probe), actual, expected, explanation, repair, reaches)


def check_environment(replies: Iterable[Reply]) -> None:
    for reply in replies:
        if reply.kinds and reply.kinds[0] in _NOT_ITS_FAULT:
            raise NotAuditedError(f"It needs something that is not to be had here: {reply.error}.")


def lost_fraction(actual: Fraction | None, wanted: Fraction | None, starts: Iterable[float]) -> bool:
    """Whether `actual` is `wanted` with a fraction cut off: of itself, or of its distance from a start."""
    if actual is None or wanted is None or abs(actual - wanted) > 1:
        return False
    distances = (actual - Fraction(start) for start in (0, *starts))
    return any(abs(distance - round(distance)) < 1e-9 for distance in distances)


def shown(value: Any) -> Any:
    """`value` in JSON's types."""
    if isinstance(value, list | tuple):
        return [shown(item) for item in value]
    if isinstance(value, Fraction) and abs(value) <= sys.float_info.max:
        return int(value) if value.denominator == 1 and abs(value) < 2**64 else float(value)
    if value is None or isinstance(value, int) or (isinstance(value, float) and math.isfinite(value)):
        return value
    return str(value)[:300]


def _as_floats(value: Any) -> Any:
    """A language whose numbers are all floats sends a large integer back rounded, having changed nothing."""
    if isinstance(value, list | tuple):
        return [_as_floats(item) for item in value]
    return float(value) if isinstance(value, int) and abs(value) < 2**64 else value


def plain_arguments(call: Call) -> dict[str, Any]:
    return {
        name: value["ndarray"] if isinstance(value, dict) and "ndarray" in value else shown(decode(value))
        for name, value in call.arguments.items()
    }
