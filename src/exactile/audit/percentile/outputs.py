"""Finding the percentiles in a result, which may be a number, a list, a dict or an object."""

import bisect
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from fractions import Fraction
from typing import Any, NamedTuple

from exactile.audit.percentile.form import QueryForm
from exactile.audit.percentile.probes import USUAL, Query, cross
from exactile.audit.subjects.outline import words
from exactile.audit.subjects.subject import Reply, Subject
from exactile.audit.wrappers import Wrapper
from exactile.notation.percentiles import find_percentile

_ATTRIBUTES = "(lambda result: {name: getattr(result, name) for name in dir(result) if name[0] != '_'})({})"
_MOST_ITEMS, _MOST_GUESSED = 101, 9
_UNITS = [Fraction(1000) ** power for power in (0, -1, 1, 2, 3, -2, -3)]
_LIKELY = [Fraction(p) for p in (*range(1, 100), "0.1", "0.5", "2.5", "12.5", "87.5", "97.5", "99.5", "99.9")]
_QUARTILES = {
    25: r"(^|_)q_?1(_|$)|(lower|first|1st)_quartile|quartile_?1",
    50: r"(^|_)(q_?2|med)(_|$)|median",
    75: r"(^|_)q_?3(_|$)|(upper|third|3rd)_quartile|quartile_?3",
}
# A name with one of these words is that of something derived from a percentile.
_DERIVED = re.compile(
    r"abs|dev|filter|diff|ratio|delta|error|_of_|mean|avg|trim|above|below|over|under|(^|_)ci"
)


def unit_of(answer: Fraction | None, middle: int) -> Fraction:
    """What an answer must be multiplied by, to be of the size of the values."""
    return next((unit for unit in _UNITS if answer and middle / 10 < answer * unit < middle * 10), _UNITS[0])


class _Output(NamedTuple):
    """A place in the results that holds a number, with a wrapper that picks it."""

    wrapper: Wrapper
    key: Any
    answers: list[Fraction | None]


def fixed_forms(subject: Subject, form: QueryForm, stated: Fraction | None) -> list[QueryForm]:
    """A form for each fixed percentile in the result. A name says which it is, or else its value does."""
    forms, unnamed = _fixed_forms(subject, form, stated, min(151, form.most or 151))
    # Only a long sample tells p99.9 from p99.5.
    return _fixed_forms(subject, form, stated, min(2001, form.most or 2001))[0] if unnamed else forms


def _fixed_forms(
    subject: Subject, form: QueryForm, stated: Fraction | None, count: int
) -> tuple[list[QueryForm], bool]:
    """The forms, and whether some answer without a name may be a percentile."""
    # The two bend opposite ways, so that only a percentile has the same rank in both. A mean doesn't.
    convex = [100_000 + 40_000 * k // count + 400_000 * k * k // count**2 for k in range(count)]
    concave = [100_000 + 800_000 * k // count - 400_000 * k * k // count**2 for k in range(count * 3 // 4)]
    probes, name = cross([convex, concave], [50]), subject.outline.name
    outputs, unnamed = outputs_of(subject, form, probes), False
    named: list[QueryForm] = []
    guessed: list[QueryForm] = []
    strays: list[QueryForm] = []  # meant as percentiles, though their values don't show it
    units: dict[str, Fraction] = {}
    for index, (wrapper, key, answers) in enumerate(outputs):
        # Keys that differ only in their digits have one unit.
        family = wrapper.expression if key is None else re.sub(r"[\d._]", "", str(key))
        unit = units.get(family) or unit_of(answers[0], 200_000)
        # One that ignores the values may be a setting, such as a target for p99.
        varies = answers[0] != answers[1]
        ranks = [_rank(probe, a * unit) for probe, a in zip(probes, answers, strict=True) if a is not None]
        among_values = bool(ranks) and None not in ranks and (varies or unit == 1)
        seen = _likely([rank for rank in ranks if rank is not None], count)
        alone = len(outputs) == 1 and key is None
        said = (stated if alone else None) or named_percentile(name if alone else key)
        if said is None and seen is None and key is None and len(outputs) in (2, 3) and "quartile" in name:
            said = Fraction(25 + 50 * index // (len(outputs) - 1))
        unnamed |= among_values and said is None and (key is None or seen is not None)
        # A key such as "p95" is a claim. Without one, only the function's name can be.
        claimed = form.claimed and (said is not None or "quartile" in name)
        own = replace(form, wrapper=wrapper, fixed=said or seen, unit=unit, claimed=claimed)
        if among_values and own.fixed:
            units[family] = unit
            (named if said else guessed).append(own)
        elif p := said or _numbered_percentile(key):
            strays.append(replace(own, fixed=p, claimed=claimed and varies))
        elif key is None and not among_values and re.search("percentiles|quantiles", name):
            strays.append(replace(own, fixed=Fraction(100), claimed=False))
    named, guessed, strays = (
        [own for own in kind if stated in (None, own.fixed)] for kind in (named, guessed, strays)
    )
    guessed.sort(key=lambda own: own.fixed not in (*USUAL, 25, 75, 1, 10))
    forms = named + guessed[:_MOST_GUESSED]
    if found := {own.fixed for own in forms}:  # Without any, this is the wrong way to call it.
        forms += [own for own in strays if own.fixed not in found]
    checked = {own.wrapper for own in forms}
    others = tuple(
        f"[{at if key is None else key!r}]"
        for at, (wrapper, key, _) in enumerate(outputs)
        if wrapper not in checked
    )
    return [replace(own, unchecked=others) for own in sorted(forms, key=lambda own: own.fixed or 0)], unnamed


def _numbered_percentile(key: Any) -> Fraction | None:
    """The percentile that a key such as 99, "99" or 0.99 may stand for."""
    number = Reply(key).finite
    if number is None or not 0 < number < 100:
        return None
    return round(100 * number if number < 1 else number, 6)


def outputs_of(subject: Subject, form: QueryForm, probes: Sequence[Query]) -> list[_Output]:
    def results(wrapper: Wrapper) -> list[Any]:
        calls = map(replace(form, wrapper=wrapper).call, probes)
        return [reply and reply.result for reply in subject.ask(list(calls))]

    wrapper, found = form.wrapper, results(form.wrapper)
    if not subject.takes_python_objects:
        found = [None if isinstance(result, list) else result for result in found]
    elif any(result in ("<generator>", "<map>") for result in found if isinstance(result, str)) or (
        # A pandas Series arrives as a list, but is indexed by its labels.
        any(isinstance(result, list) for result in found) and not any(results(wrapper.picking("[{}[-1]]")))
    ):
        found = results(wrapper := wrapper.picking("list({})"))
    elif any(isinstance(r, tuple) or (isinstance(r, str) and r.startswith("<")) for r in found):
        attributes = results(wrapper.picking(_ATTRIBUTES))
        if any(isinstance(own, dict) and any(_places([own])) for own in attributes):
            return [
                _Output(wrapper.picking(re.sub(r"^\{\}\['(\w+)'\]", r"{}.\1", template)), key, answers)
                for template, key, answers in _places(attributes)
            ]
    return [_Output(wrapper.picking(template), key, answers) for template, key, answers in _places(found)]


def _places(
    results: list[Any], template: str = "{}", key: Any = None, depth: int = 2
) -> Iterator[tuple[str, Any, list[Fraction | None]]]:
    first = next((result for result in results if result is not None), None)
    if isinstance(first, dict | list | tuple):
        if not depth or len(first) > _MOST_ITEMS:
            return
        alike = [
            result if type(result) is type(first) and len(result) == len(first) else None
            for result in results
        ]
        for index, name in enumerate(first if isinstance(first, dict) else [None] * len(first)):
            items = [r and list(r.values() if isinstance(r, dict) else r)[index] for r in alike]
            if name is None:
                inner = f"{template}[{index}]"
            elif isinstance(name, str | int | float) and all(name in r for r in alike if r):
                inner = f"{template}[{name!r}]"
            else:  # The key changes with p.
                inner = f"list({template}.values())[{index}]"
            yield from _places(items, inner, name, depth - 1)
    elif any(answers := [Reply(result).finite for result in results]) or (
        named_percentile(key) and not isinstance(first, bool)
    ):
        yield template, key, answers


def _rank(probe: Query, answer: Fraction) -> float | None:
    """The percentage of the values that lie below an answer, if it is among them."""
    if not probe.values[0] - 1 <= answer <= probe.values[-1] + 1:
        return None
    return 100 * min(bisect.bisect_left(probe.values, answer), probe.count - 1) / (probe.count - 1)


def _likely(ranks: list[float], count: int) -> Fraction | None:
    """The percentile that has these ranks, to within two values."""
    fitting = [p for p in _LIKELY if all(0 < rank < 100 and abs(rank - p) <= 300 / count for rank in ranks)]
    if len(ranks) < 2 or count < 100:
        return None
    return min(fitting, key=lambda p: (count < 1000 and p % 5 != 0, abs(p - ranks[0])), default=None)


def named_percentile(name: Any) -> Fraction | None:
    """The percentile that a key or a function's name stands for.

    >>> [float(named_percentile(n)) for n in ("get_p95_ms", "99th_pct", "p999", "p99_5", "Q3", "2.5%")]
    [95.0, 99.0, 99.9, 99.5, 75.0, 2.5]
    """
    if not isinstance(name, str) or _DERIVED.search(name := words(name).replace("duration", "")):
        return None
    digits = r"(\d\d?(?:[._]\d(?!\d))?|99\d+)"
    for pattern in (
        rf"(?:^|[_ .])p_?{digits}(?![\d.])",
        rf"(?:percentile|pct|(?:^|_)q(?=\d\d))_?{digits}(?![\d.])",
        rf"(?<![\d.]){digits}(?:%|(?:th|st|nd|rd)?_?(?:percentile|pct))",
    ):
        if match := re.search(pattern, name):
            quantile = find_percentile(f"p{match[1].replace('_', '.')}")
            return 100 * quantile if quantile and len(match[1]) > 1 else None
    return next((Fraction(p) for p, pattern in _QUARTILES.items() if re.search(pattern, name)), None)
