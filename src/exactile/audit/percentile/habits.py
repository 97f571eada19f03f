"""The habits that account for a percentile function's wrong answers.

A habit is believed only if it holds across a family of probes, so that no coincidence is named as a cause.
"""

import functools
from collections.abc import Callable, Iterator, Sequence
from fractions import Fraction
from typing import NamedTuple

from exactile.audit.percentile import probes as families
from exactile.audit.percentile.intent import Intent, value_in
from exactile.audit.percentile.probes import Query, cross
from exactile.percentiles.explain.slips import across_steps, cannot_slip
from exactile.percentiles.methods import DEFINITIONS

_SET_ORDER = "as a set happens to hold them"
# Orders that hardly depend on the input's, and yet are wrong. JavaScript writes the float 5.0 as "5".
_WRONG_ORDERS: dict[str, Callable[[Sequence[float]], list[list[float]]]] = {
    "sorted as text": lambda values: [
        sorted(values, key=str),
        sorted(values, key=lambda value: str(value).removesuffix(".0")),
    ],
    "sorted by absolute value": lambda values: [sorted(values, key=abs)],
    _SET_ORDER: lambda values: [list(set(values))],
}


class Habit(NamedTuple):
    """A cause, and a test of whether it gives a probe's answer. Its words default to the cause's."""

    cause: str
    explains: Callable[[Query], bool] = lambda probe: True
    explanation: str = ""
    repair: str = ""


def drops_duplicates(intent: Intent) -> bool:
    ask, answer = intent.examination.ask, intent.examination.answer
    ties = ask(families.ties())
    if not ties or not all(intent.examination.alike(probe, probe.distinct()) for probe in ties):
        return False
    # So would a function that looks only at the least and greatest values.
    return len(set(map(answer, ask(cross([(12, 25, 38, 71, 96), (12, 31, 47, 80, 96)], [50]))))) > 1


def find_habits(intent: Intent, plain: list[Query], stepped: list[Query], distinct: bool) -> Iterator[Habit]:
    """The function's habits, in the order of blame. With `distinct`, it is known to drop duplicates."""
    ask, answer, wrong = intent.examination.ask, intent.examination.answer, intent.wrong(plain)

    def holds(habit: Habit, family: list[Query], fewest: int, share: float = 1) -> bool:
        off = [probe for probe in ask(family) if answer(probe) is not None and not intent.nearly_right(probe)]
        return len(off) >= fewest and sum(map(habit.explains, off)) >= share * len(off)

    whole = [probe for probe in families.mixed() if not probe.floats]
    for name in [_SET_ORDER] if intent.in_set_order else _WRONG_ORDERS:
        repair = (
            "" if name == _SET_ORDER else "Compare them as numbers; in JavaScript, sort((a, b) => a - b)."
        )
        explains = functools.partial(_misordered, intent, name, distinct)
        habit = Habit("unsorted-input", explains, f"It takes the values {name}.", repair)
        if intent.in_set_order or holds(habit, whole, fewest=1, share=0.9):
            yield habit
            break

    words = "It counts all the values, but looks the position up among the distinct ones."
    miscounts = Habit("drops-duplicates", functools.partial(_miscounted, intent), words)
    if not distinct and holds(miscounts, families.ties(), fewest=3):
        yield miscounts
    thins = Habit(
        "drops-duplicates", lambda p: p != p.distinct() and intent.roughly(p, intent.meant(p.distinct()))
    )
    if holds(thins, families.long_ties(), fewest=2):
        yield thins

    wraps = Habit("negative-index", functools.partial(_wrapped, intent))
    if intent.recognised and sum(map(wraps.explains, wrong)) >= 3:
        yield wraps
    if intent.shift:
        yield Habit("off-by-one", intent.shifted)

    casts = Habit(
        "integer-division",
        lambda probe: probe.floats and intent.roughly(probe, intent.meant(probe.of(map(int, probe.values)))),
        "It converts the values to integers, which cuts off their fractions.",
        "Keep the values as they are: look for int(), or an array of integers.",
    )
    decimal = [probe for probe in wrong if probe.floats and answer(probe) is not None]
    if len(decimal) >= 10 and all(map(casts.explains, decimal)):
        yield casts
    if intent.truncates or intent.floors_gap:
        yield Habit("integer-division", intent.nearly_right)

    # A different rule for ties crosses the step too, but also where floats make no error.
    safe = (p for p in stepped if cannot_slip(intent.definition, p.count, p.q) and not intent.right(p))
    if intent.recognised and (
        intent.in_set_order or not any(answer(p) is not None and intent.crosses_step(p) for p in safe)
    ):
        yield Habit("float-rank", intent.slipped)


def last_resort(intent: Intent, wide: list[Query]) -> Habit:
    """What to blame for a number that no habit explains."""
    examination, inner = intent.examination, intent.inner(wide)
    if intent.recognised or len({probe.p for probe in inner}) < 2:
        return Habit("unknown")
    moving = examination.ask(cross([range(1000, 3000, 10)], (10, 50, 90, 100)))
    if len(set(map(examination.answer, moving))) == 1:
        repair = "Use p. If it is meant to give one percentile, say which: --p 50 for a median."
        return Habit("unknown", explanation="Its answer doesn't depend on p.", repair=repair)
    # `p // 100 * n` is 0 until p = 100, and `n // 100 * p` until n = 100.
    if any(all(examination.gives(p, Fraction(p.values[end])) for p in inner) for end in (0, -1)):
        words = "The position is stuck at one end, because an integer division by 100 comes first."
        return Habit("integer-division", explanation=words, repair="Multiply n by p first, and then divide.")
    if any(all(intent.follows(p, p.values[::-1], own) for p in inner) for own in DEFINITIONS.values()):
        repair = "Sort in ascending order, and use p rather than its complement."
        return Habit("unknown", explanation="It counts from the largest value down.", repair=repair)
    return Habit("unknown")


def _misordered(intent: Intent, name: str, distinct: bool, probe: Query) -> bool:
    values = probe.distinct().values if distinct else probe.values
    orders = [own for own in _WRONG_ORDERS[name](values) if len(own) == len(values) and own != sorted(values)]
    placements = [intent.definition.place(len(values), probe.q)]
    if probe.count > 12:
        placements += across_steps(intent.definition, len(values), probe.q).values()
    return any(intent.roughly(probe, value_in(order, own)) for order in orders for own in placements)


def _miscounted(intent: Intent, probe: Query) -> bool:
    distinct = probe.distinct().values
    padded = distinct + distinct[-1:] * (probe.count - len(distinct))
    return len(distinct) < probe.count and intent.roughly(probe, intent.meant(probe.of(padded)))


def _wrapped(intent: Intent, probe: Query) -> bool:
    # `cut_points[p - 1]` at p = 0 gives a value from the top, though not the last.
    actual, middle = intent.examination.answer(probe), (min(probe.values) + max(probe.values)) / 2
    return intent.wrapped(probe) or (probe.p == 0 and actual is not None and actual > middle)
