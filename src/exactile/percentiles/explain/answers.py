"""Why two tools disagree: every definition's answer, and the definitions behind given answers."""

import math
import numbers
import reprlib
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from decimal import Decimal
from fractions import Fraction
from typing import Any, NamedTuple

import numpy as np

from exactile.columns.nested import flatten
from exactile.columns.values import read_values
from exactile.exact.numbers import Exact, datum, parse
from exactile.percentiles import pipeline
from exactile.percentiles.explain.slips import float32_slips, slips, value_at
from exactile.percentiles.methods import DEFINITIONS, Definition, Placement
from exactile.percentiles.options import NanPolicy, Options, read_options
from exactile.percentiles.partition import Partition
from exactile.percentiles.quantiles import Quantiles, read_quantiles
from exactile.percentiles.results import Results
from exactile.percentiles.sources.memory import Memory
from exactile.percentiles.statistics.percentiles import Percentiles

# What tools print where they have no answer.
_NO_ANSWER = ("", "-", "na", "n/a", "none", "null", "#num!", "#value!", "err:502")
# The percentiles worth asking a tool for next, the most familiar first.
_NEXT = (95, 90, 99, 75, 25, 50, 10, 5, 1, *range(101), "99.9", "0.1")


def definitions(
    values: Any, p: Any, *, nan_policy: NanPolicy | None = None, exact: bool = False
) -> dict[str, Any]:
    """Each definition's `p`-th percentile of `values`, or None where it has none.

    Several `p` give a list for each definition. The options are those of `percentile`.

    >>> answers = definitions(range(10, 101, 10), 95)
    >>> answers["linear"], answers["inverted_cdf"], answers["weibull_strict"]
    (95.5, 100, None)
    """
    items, shape = flatten(p)
    data, quantiles = Data(values, nan_policy), read_quantiles(items)
    rows = {name: data.answers(definition, quantiles, exact) for name, definition in DEFINITIONS.items()}
    return rows if shape else {name: row[0] for name, row in rows.items()}


def explain(values: Any, got: Mapping[Any, Any], *, nan_policy: NanPolicy | None = None) -> list[str]:
    """The definitions that give all the answers in `got`, a mapping from p to what some tool gave.

    Text or a `Decimal` must agree to the digits given, an int or a `Fraction` exactly, and a float
    within rounding error. None means that the tool had no answer.

    >>> explain(range(10, 101, 10), {95: "95.5", 50: 55})
    ['linear']
    """
    if not isinstance(got, Mapping):
        raise TypeError(
            f"got={reprlib.repr(got)} must map each percentile to its answer, as in {{95: '95.5'}}"
        )
    return Inquiry(Data(values, nan_policy), got.items()).matches()


class Data:
    """Values, read once for many questions. With `as_written`, a float means its shortest decimal."""

    def __init__(self, values: Any, nan_policy: NanPolicy | None = None, as_written: bool = False) -> None:
        column = read_values(values)
        self._source = Memory(Partition(column, axes=tuple(range(column.values.ndim))))
        self._options = read_options("lower", nan_policy, default=None)._replace(as_written=as_written)
        self.count = int(np.asarray(self._results(self._options, [Fraction(0)]).counts)[0])
        self.holds_times = column.holds_times
        self._by_rank: dict[int, Exact] = {}
        if not self.count:
            raise ValueError("there are no values to take a percentile of")

    def answers(self, definition: Definition, quantiles: Sequence[Fraction], exact: bool) -> list[Any]:
        return self._results(self._options._replace(definition=definition, exact=exact), quantiles).scalars(
            None
        )

    def _results(self, options: Options, quantiles: Sequence[Fraction]) -> Results:
        return pipeline.answer(Percentiles(Quantiles(quantiles)), options, self._source)[0]

    def fetch(self, placements: Iterable[Placement]) -> None:
        """Find the values around these places, in one pass, for `at`."""
        near = {place.rank + step for place in placements for step in (-1, 0, 1)}
        ranks = sorted(rank for rank in near - self._by_rank.keys() if 0 <= rank < self.count)
        quantiles = [Fraction(rank, max(self.count - 1, 1)) for rank in ranks]
        # Without its unit, since a tool's answer is taken to be in that of the values.
        found = self._results(self._options._replace(exact=True), quantiles).values[0].tolist()
        self._by_rank.update(zip(ranks, found, strict=True))

    def value(self, definition: Definition, q: Fraction) -> Exact | None:
        """An exact answer whose place has been fetched. NaN, between opposite infinities, is no answer."""
        value = value_at(definition.place(self.count, q), self.at)
        return value if value == value else None

    def at(self, rank: int) -> Exact:
        return self._by_rank[min(max(rank, 0), self.count - 1)]


class Answer(NamedTuple):
    """What a tool gave: within `digits` of `value`, after arithmetic with this `epsilon`."""

    value: Exact | None
    digits: Fraction = Fraction(0)
    epsilon: Fraction = Fraction(0)


def read_answer(given: Any) -> Answer:
    text = str(given).strip().replace("\N{MINUS SIGN}", "-") if isinstance(given, str | Decimal) else None
    if given is None or (text is not None and text.lower() in _NO_ANSWER):
        return Answer(None)
    if text is not None and "," in text:
        raise ValueError(f"write the answer {reprlib.repr(text)} with a decimal point and no separators")
    value = datum(given) if text is None else parse(text)
    if isinstance(value, float):
        return Answer(None if math.isnan(value) else value)
    if isinstance(given, numbers.Rational) or (text and "/" in text):
        return Answer(value)
    width = given.dtype if isinstance(given, np.floating) and given.itemsize < 8 else np.dtype(np.float64)
    epsilon = Fraction(float(np.finfo(width).eps))
    if text is None:
        return Answer(value, epsilon=epsilon)
    # Text that has all of a float's digits has its rounding error too.
    exponent = max(-400, min(400, int(Decimal(text).as_tuple().exponent)))
    return Answer(value, Fraction(10) ** exponent / 2, epsilon if exponent else Fraction(0))


@dataclass(frozen=True)
class NextQuestion:
    """A percentile that tells definitions apart, and those that give each answer there."""

    p: Fraction
    groups: dict[Exact | None, list[str]]


class Inquiry:
    """Which definitions lie behind a tool's answers."""

    def __init__(self, data: Data, got: Iterable[tuple[Any, Any]]) -> None:
        self.data = data
        self.got = [(read_quantiles([p])[0], read_answer(given)) for p, given in got]
        if not self.got:
            raise ValueError("there is no answer to explain; give one, such as {95: '95.5'}")
        if data.holds_times:
            raise TypeError("explain is for numbers; for times, compare with what `definitions` gives")
        data.fetch(d.place(data.count, q) for d in DEFINITIONS.values() for q, _ in self.got)
        if (some := data.at(DEFINITIONS["lower"].place(data.count, self.got[0][0]).rank)) != some:
            raise ValueError("the values hold a NaN; nan_policy='omit' leaves such entries out")

    def matches(self) -> list[str]:
        return [name for name, definition in DEFINITIONS.items() if not self._misses(definition)]

    def after_slips(self) -> dict[str, list[str]]:
        """The definitions that match only if floats slip a rank, each with the arithmetic that does it."""
        found = {}
        for name, definition in DEFINITIONS.items():
            misses = self._misses(definition)
            count = self.data.count
            options = [slips(definition, count, q) + float32_slips(definition, count, q) for q, _ in misses]
            self.data.fetch(slip.placement for own in options for slip in own)
            reasons = [
                next((slip.arithmetic for slip in own if self._fits(definition, slip.placement, answer)), "")
                for own, (_, answer) in zip(options, misses, strict=True)
            ]
            if reasons and all(reasons):
                found[name] = reasons
        return found

    def closest(self) -> list[str]:
        """The definitions with the fewest answers out of all reach, and then the least total distance."""

        def distance(definition: Definition) -> tuple[int, Fraction]:
            pairs = [(self.data.value(definition, q), answer.value) for q, answer in self._misses(definition)]
            gaps = [abs(a - b) for a, b in pairs if isinstance(a, Fraction) and isinstance(b, Fraction)]
            return len(pairs) - len(gaps), sum(gaps, Fraction(0))

        distances = {name: distance(definition) for name, definition in DEFINITIONS.items()}
        return [name for name, own in distances.items() if own == min(distances.values())]

    def next_question(self, names: Sequence[str]) -> NextQuestion | None:
        """The percentile that best separates these definitions, or None if none does on this data."""
        quantiles = dict.fromkeys(read_quantiles(_NEXT)) if len(names) > 1 else {}
        self.data.fetch(DEFINITIONS[name].place(self.data.count, q) for name in names for q in quantiles)
        best = None
        for q in quantiles:
            groups: dict[Exact | None, list[str]] = {}
            for name in names:
                groups.setdefault(self.data.value(DEFINITIONS[name], q), []).append(name)
            if len(groups) > (len(best.groups) if best else 1):
                best = NextQuestion(100 * q, groups)
        return best

    def _misses(self, definition: Definition) -> list[tuple[Fraction, Answer]]:
        count = self.data.count
        return [
            (q, given)
            for q, given in self.got
            if not self._fits(definition, definition.place(count, q), given)
        ]

    def _fits(self, definition: Definition, place: Placement, answer: Answer) -> bool:
        value = value_at(place, self.data.at)
        if not isinstance(value, Fraction) or not isinstance(answer.value, Fraction):
            return answer.value == (value if value == value else None)
        # Interpolating in floats errs by a few roundings of the neighbours, and by the error of the
        # position, which grows with the count, times their distance. Some tools keep only 15 digits.
        steps = (0,) if definition.picks else (-1, 0, 1)
        near = [x for step in steps if isinstance(x := self.data.at(place.rank + step), Fraction)] or [value]
        positional = (
            2 * (self.data.count + 1) * (max(near) - min(near)) * min(answer.epsilon, Fraction(1, 2**52))
        )
        printing = abs(value) * Fraction(5, 10**15) if answer.epsilon else 0
        error = 2 * answer.epsilon * max(map(abs, near)) + positional + printing
        distance = abs(value - answer.value)
        if distance == answer.digits > error and value.denominator.bit_count() == 1:
            # A tie that a float holds exactly is printed away from zero or to the even digit: 5.5 is never 5.
            return abs(answer.value) > abs(value) or answer.value / answer.digits % 4 == 0
        return distance <= answer.digits + error
