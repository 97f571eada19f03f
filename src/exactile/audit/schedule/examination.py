"""Examining a schedule of the step alone. No rate is owed, so only what no schedule means is a fault."""

import itertools
import re
from collections.abc import Iterable

from exactile.audit.examination import check_environment, shown
from exactile.audit.findings import Fault
from exactile.audit.schedule.calling import call, find_wrapper
from exactile.audit.schedule.shape import Phase, Rates, phases, worth_splitting
from exactile.audit.subjects.subject import NotAuditedError, Reply, Subject
from exactile.audit.wrappers import Wrapper

_FARTHEST, _FARTHEST_WITH_A_LOOP = 10**8, 10**4
_LONG_RUN = 70_000
_ROUNDS, _SPLITS_A_ROUND, _PHASES_SHOWN = 40, 40, 6
# A warm-up misses its peak if the rate then falls, or leaps, by more than so many times in one step.
# After it has been held for a time, a planned drop may be larger.
_MOST_FALL, _MOST_LEAP, _MOST_DROP = 2, 10, 101


class ScheduleExamination:
    contract = "schedule"

    def __init__(self, subject: Subject, wrapper: Wrapper) -> None:
        self.subject, self.wrapper = subject, wrapper
        self.faults: list[Fault] = []
        self.notes: list[str] = []
        self.shape = ""
        self._replies: dict[int, Reply] = {}

    def run(self) -> None:
        self._examine()
        # The run's length was our choice, and may clash with a warm-up that the code fixes.
        longer = self.faults and not self._loops and find_wrapper(self.subject, True, _LONG_RUN)
        if longer and longer != self.wrapper:
            again = ScheduleExamination(self.subject, longer)
            again._examine()
            if len(again.faults) < len(self.faults):
                vars(self).update(vars(again))

    @property
    def _loops(self) -> bool:
        return bool(re.search(r"\brange\(|\bwhile ", self.subject.outline.source))

    def _examine(self) -> None:
        self._explore()
        check_environment(self._replies.values())
        for reply in self._replies.values():
            if "'NoneType'" in (reply.error or "") and "None" in self.subject.outline.signature:
                raise NotAuditedError(f"It needs a setting whose default is None: {reply.error}.")
        rates = self._rates()
        peak = max(rate for _, rate in rates)
        if peak <= 0:
            raise NotAuditedError(f"It gives no rate above 0. It was called as {self.wrapper.summary}.")
        self._describe(phases(rates))
        self._find_negative_rate(rates, peak)
        self._find_missed_peak(rates)
        self._find_crash()
        self._find_endless_rise(rates)
        if not self.faults:
            self.notes.append(
                "It was checked only for a crash, a negative rate, an endless rise and a warm-up that "
                "misses its peak. Compare its shape with what you meant."
            )

    def _explore(self) -> None:
        """Try steps ever farther apart, and then close in on each place where something changes."""
        farthest = _FARTHEST_WITH_A_LOOP if self._loops else _FARTHEST
        spread = itertools.takewhile(farthest.__gt__, (int(128 * 1.06**k) for k in itertools.count()))
        # A fault at one step alone is most likely at a round number, or at one that the source names.
        named = map(int, re.findall(r"\b\d(?:_?\d){2,8}\b", self.subject.outline.source))
        marks = [*named, *(lead * 10**power for power in range(2, 7) for lead in (1, 2, 5))]
        self._ask(sorted({*range(128), *spread, *(mark for mark in marks if mark < farthest), farthest}))
        for _ in range(_ROUNDS):
            steps = sorted(self._replies)
            edges = [(a, b) for a, b in itertools.pairwise(steps) if self._answered(a) != self._answered(b)]
            gaps = [*edges[:4], *itertools.islice(worth_splitting(self._rates()), _SPLITS_A_ROUND)]
            if not self._ask((a + b) // 2 for a, b in gaps):
                return

    def _ask(self, steps: Iterable[int]) -> bool:
        new = [step for step in dict.fromkeys(steps) if step not in self._replies]
        replies = self.subject.ask([call(self.wrapper, step) for step in new])
        self._replies |= {step: reply for step, reply in zip(new, replies, strict=True) if reply}
        return any(replies)

    def _answered(self, step: int) -> bool:
        finite = self._replies[step].finite
        return finite is not None and abs(finite) < 1e150

    def _rates(self) -> Rates:
        answered = filter(self._answered, sorted(self._replies))
        return [(step, float(self._replies[step].finite or 0)) for step in answered]

    def _describe(self, found: list[Phase]) -> None:
        shown_phases, more = found[:_PHASES_SHOWN], ", and so on" if found[_PHASES_SHOWN:] else ""
        self.shape = ", ".join(phase.name for phase in shown_phases) + more
        texts = list(map(str, shown_phases))
        if texts and not more and self._answered(max(self._replies)):
            name, (step, rate), _ = found[-1]
            texts[-1] = (
                f"{name} at {rate:.4g}" if name == "constant" else f"{name} from {rate:.4g} at step {step:,}"
            )
        self.notes.append(f"Its shape: {'; '.join(texts)}{more}.")
        if jumps := [phase for phase in found if phase.name == "jump"]:
            listed = "; ".join(str(jump).removeprefix("a jump ") for jump in jumps[:3])
            self.notes.append(f"It jumps {listed}{', and later too' if jumps[3:] else ''}.")

    def _find_negative_rate(self, rates: Rates, peak: float) -> None:
        # A decay that ends at 0 may end a rounding error below it.
        if negative := [(step, rate) for step, rate in rates if rate < -1e-7 * peak]:
            step, rate = negative[0]
            when = f"after step {step - 1:,}" if step > rates[0][0] else "from the start"
            explanation = f"The rate is negative {when}, since nothing holds it at 0."
            repair = "Hold the rate at 0 or above, as in max(0.0, rate), or the step at the schedule's end."
            self.faults.append(Fault("no-clamp", {"step": step}, rate, 0, explanation, repair))

    def _find_missed_peak(self, rates: Rates) -> None:
        """Looks for a break where the first rise ends, as when only one branch is scaled by the peak."""
        for at in range(2, len(rates) - 2):
            (_, earlier), (_, before), (step, rate), (next_step, after), (_, later) = rates[at - 2 : at + 3]
            if rate < before:
                return
            # A steep decay goes on falling, and a cycle comes back.
            most = _MOST_FALL if earlier < rate else _MOST_DROP
            falls = 0 < most * after < rate and after <= 2 * later
            falls = falls and all(most * own < rate for _, own in rates[at + 1 :])
            leaps = after > _MOST_LEAP * rate and earlier < rate <= 2 * before
            if rates[0][1] < rate and next_step == step + 1 and (falls or leaps):
                words = f"The warm-up ends at {rate:.4g}, but the next step's rate is {after:.4g}."
                repair = "Multiply both phases by the peak, and divide the step by the warm-up's length."
                self.faults.append(
                    Fault("no-clamp" if falls else "unknown", {"step": step}, rate, after, words, repair)
                )
                return

    def _find_endless_rise(self, rates: Rates) -> None:
        step, rate = rates[-1]
        earlier = [own for at, own in rates if 2 * at <= step]
        if self.faults or step < max(self._replies) or rate <= 1.2 * max(earlier, default=rate):
            return
        if earlier == sorted(earlier):
            raise NotAuditedError(
                f"Its rate is {rate:.4g} at step {step:,} and still rising, so its peak was not seen."
            )
        words, repair = "After its decay the rate rises without end.", "Hold the step at the schedule's end."
        self.faults.append(Fault("no-clamp", {"step": step}, rate, "the decay's last rate", words, repair))

    def _find_crash(self) -> None:
        failed = [(step, reply) for step, reply in sorted(self._replies.items()) if reply.finite is None]
        # Far past any run's end, time and the range of floats may give out.
        limits = {"timeout", "OverflowError", "RecursionError"}
        failed = [(step, reply) for step, reply in failed if step <= 1000 or limits.isdisjoint(reply.kinds)]
        if refused := [(step, reply) for step, reply in failed if reply.deliberate]:
            step, reply = refused[0]
            self.notes.append(f"It refuses some steps, the first being {step:,} ({reply.error}).")
        if crashes := [(step, reply) for step, reply in failed if not reply.deliberate]:
            step, reply = crashes[0]
            repair = "Hold the step at the schedule's end, so that a longer run keeps the last rate."
            if step + 1 in self._replies and self._answered(step + 1):
                repair = "Give this step a rate. Training starts at step 0, and passes every boundary."
            actual = reply.error or shown(reply.result)
            self.faults.append(
                Fault("crash", {"step": step}, actual, "a rate", "It gives no rate for this step.", repair)
            )
