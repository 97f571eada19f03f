"""How one percentile function is called, and which inputs its own contract covers."""

import functools
import re
import textwrap
from dataclasses import dataclass, replace
from fractions import Fraction
from typing import Any

from exactile.audit.examination import LARGE
from exactile.audit.form import LARGEST_SINGLE, Form, decimals_in, in_single_precision
from exactile.audit.percentile.probes import Query, cross, scrambled
from exactile.audit.subjects.outline import Outline, words
from exactile.audit.subjects.subject import Call, Subject

_SORTED_NAME = re.compile(r"(?<!un)(?<!not_)sorted|(?<!un)ordered|ascending|(^|_)(asc|srt)(_|$)")
_SORTED_PROSE = re.compile(
    r"(?<!un)sorted[- ,]+(\w+[- ]){0,2}(list|seq|array|sample|val|data|input|series|number|iterable|asc|in )"
    r"|(already|pre|be|is|are|assum\w+|expect\w*|requir\w+)[- `*]*(?<!un)(sorted|ordered)"
    r"|\(sorted|ascending|increasing order|non-?decreasing|caller\W.{0,30}\bsort"
)
_NOT_SORTED_PROSE = re.compile(
    r"unsorted|any order|(not|n't|no need)( \w+){0,3} (pre-?)?sorted|will be sorted"
)
_FILTERS_BY_SIGN = re.compile(r"for (\w+) in .*\bif\b.*\b\1\)? *>=? *0(\.0)?\b(?!\.)")
_CHECKS_LENGTH = re.compile(r"(len\(.*?\)|\bn|count|size) *(<=?|>=?|==) *(?!0\b)\w")
_LONGEST_MINIMUM = 101
# A table with a count for every whole number is tried up to this one.
_LARGEST_INDEX = 100_000


@functools.lru_cache(20_000)
def _adapted(query: Query, p: tuple[int, int] | None, ascending: bool) -> Query:
    """The same probes serve function after function, and each keeps what has been worked out for it.

    `p` is a ratio, because a `Fraction` is slow to hash.
    """
    return Query(tuple(sorted(query.values)) if ascending else query.values, Fraction(*p) if p else query.p)


@dataclass(frozen=True)
class QueryForm(Form):
    scale: int = 100
    fixed: Fraction | None = None  # the one percentile that it gives
    unchecked: tuple[str, ...] = ()  # where its result holds other numbers
    array: bool = False
    only_floats: bool = False
    records: bool = False  # each value is a field of a dict or an object
    # The values are multiplied by this, for a function that takes seconds and gives milliseconds.
    unit: Fraction = Fraction(1)

    only_integers: bool = False
    only_positive: bool = False
    only_sorted: bool = False
    whole_p: bool = False
    either_scale: bool = False
    fewest: int = 1
    most: int | None = None
    owes_extremes: bool = True

    def call(self, query: Query) -> Call:
        values = list(query.values)
        if self.unit != 1:
            values = [value * self.unit.numerator / self.unit.denominator for value in values]
        elif self.only_floats:
            values = [float(value) for value in values]
        p = query.p if self.scale == 100 else query.q
        whole = p.denominator == 1 and self.scale == 100 and not self.only_floats
        return Call(
            {"values": {"ndarray": values} if self.array else values, "p": int(p) if whole else float(p)},
            (*query.traits, ("p", float(p)), ("whole", whole, p > 1)),
            self.wrapper.source,
            query.count if query.count >= LARGE else 0,
        )

    def adapted(self, query: Query) -> Query:
        if self.fixed is None and not self.only_sorted:
            return query
        return _adapted(
            query, None if self.fixed is None else self.fixed.as_integer_ratio(), self.only_sorted
        )

    def takes(self, query: Query) -> bool:
        way = self.wrapper.way.name
        return not (
            (self.only_integers and query.floats)
            or (self.whole_p and query.p.denominator > 1)
            or (self.either_scale and 0 < query.p <= 1)
            or (self.only_positive and min(query.values, default=1) <= 0)
            or (self.single_precision and query.magnitude > LARGEST_SINGLE)
            or 0 < query.count < self.fewest
            or query.count > (self.most or query.count)
            or (query.magnitude > (1e290 if query.floats else 2**62) and not self.owes_extremes)
            or (way == "cut points" and not 0 < query.p < 100)
            or (way == "a count for each whole number" and not _can_index(query))
        )

    def notes(self) -> dict[str, Any]:
        others = textwrap.shorten(", ".join(self.unchecked), 200, placeholder=" and more")
        has_bins = self.wrapper.way.name == "counts and the edges of bins"
        return {
            "It wants sorted input, and was tried on that alone.": self.only_sorted,
            **super().notes(),
            f"It converts units: its answers are multiplied by {float(1 / self.unit):g}.": self.unit != 1,
            f"It gives no percentile of fewer than {self.fewest} values.": self.fewest > 1,
            f"It keeps {self.most} values, and was tried on no more.": self.most,
            f"Not checked, in its result: {others}.": self.unchecked,
            "It takes a NumPy array but not a list.": self.array,
            "It takes only floats.": self.only_floats,
            "It takes only integer values, and was tried on those alone.": self.only_integers,
            "It takes only positive values, and was tried on those alone.": self.only_positive,
            "It takes only whole percentiles, and was tried on those alone.": self.whole_p,
            "It reads a p up to 1 as a quantile, so p1 can't be asked for.": self.either_scale,
            "Its bins were given no width, so only its choice of bin was judged.": has_bins,
        }


def _can_index(query: Query) -> bool:
    return not query.floats and all(0 <= value <= _LARGEST_INDEX for value in query.values)


def with_contract(subject: Subject, form: QueryForm, is_sorted: bool, decimals: int | None) -> QueryForm:
    """Adds the function's own contract, as stated or as its name, docstring and answers show it."""
    form = _with_fewest(subject, form)
    # A short sample that it takes.
    values = list(range(101, 101 + min(max(21, form.fewest + 1), form.most or _LONGEST_MINIMUM + 1)))
    if is_sorted or _says_sorted(subject.outline, form):
        answers = form.answers(subject, cross([values, values[::-1], scrambled(values)], (30, 50)))
        # One that sorts all the same is tried on every order.
        form = replace(form, only_sorted=is_sorted or answers != answers[:2] * 3)
    form = replace(form, whole_p=form.fixed is None and _takes_only_whole_p(subject, form, values))
    form = _with_rounding(subject, form, len(values))
    form = replace(form, only_positive=_leaves_out_negatives(subject, form, len(values)))
    if decimals is not None:
        form = replace(form, decimals=decimals)
    # Near the top of a type's range, `statistics.quantiles`, `np.interp` and pandas' median overflow. So does
    # the code built on them, which often has fixed or whole percentiles, or weights.
    own_arithmetic = form.wrapper.plain and "interp(" not in subject.outline.source
    return replace(
        form, owes_extremes=own_arithmetic and form.fixed is None and not form.whole_p and form.unit == 1
    )


def _says_sorted(outline: Outline, form: QueryForm) -> bool:
    takers = [parameter.name for parameter in form.wrapper.takers]
    # In the name of a function that tries to put its values in order, the word describes that step.
    tries = any(re.search(rf"(sorted|heapify)\({name}\b", outline.source) for name in takers)
    if any(_SORTED_NAME.search(words(name)) for name in (*takers, "" if tries else outline.name)):
        return True
    # Where the data was put in place for it, the code that would have done so may keep it sorted.
    put_in_place = form.wrapper.route == "attribute" or not set(takers).isdisjoint(outline.lifted)
    if put_in_place and re.search(r"sort(ed)?(_\w+)?\(", outline.surroundings):
        return True
    if _given_only_sorted(outline):
        return True
    return bool(_SORTED_PROSE.search(outline.prose)) and not _NOT_SORTED_PROSE.search(outline.prose)


def _given_only_sorted(outline: Outline) -> bool:
    """Whether every call of a nested function, which only the code around it can call, passes sorted data."""
    around = outline.surroundings if outline.kind == "function" else ""
    given = re.findall(rf"(?<!def )\b{re.escape(outline.root)}\((\w+)", around)
    return bool(given) and all(
        name == "sorted" or re.search(rf"\b{name}( = (\w+\.)?sort(ed)?|\.sort)\(", around) for name in given
    )


def _with_fewest(subject: Subject, form: QueryForm) -> QueryForm:
    """A function may check the length, and return None, NaN or 0 for a short sample."""
    checks_length = _CHECKS_LENGTH.search(subject.outline.source + subject.outline.surroundings)
    refuses_one = False
    for count in range(1, _LONGEST_MINIMUM):
        probes = cross([range(101, 101 + count)], (50, 90))
        replies = subject.ask([form.call(form.adapted(probe)) for probe in probes])
        if not all(
            r and (r.deliberate or (checks_length and not r.error and (r.finite or 0) <= 0)) for r in replies
        ):
            # A refusal of only one value is told from the battery, where it may show a definition.
            return form if count == 2 and refuses_one else replace(form, fewest=count)
        refuses_one = bool(replies[0] and replies[0].deliberate)
    return form


def _takes_only_whole_p(subject: Subject, form: QueryForm, values: list[int]) -> bool:
    if form.most and form.most < 201:
        return form.answers(subject, cross([values], ["37.5"])) == [None]
    # Among 201 values, half a percent is a whole rank, so any definition tells these p apart.
    fine = form.answers(subject, cross([range(1000, 3010, 10)], (37, "37.5", 38, 62, "62.5", 63)))
    trios = (fine[:3], fine[3:])
    refused = all(half is None and below is not None for below, half, _ in trios)
    return refused or all(below != above and half in (below, above) for below, half, above in trios)


def _with_rounding(subject: Subject, form: QueryForm, count: int) -> QueryForm:
    long = [[11.123456789012 + 1.370123456789 * k for k in range(n)] for n in (count - 1, count)]
    answers = form.answers(subject, cross(long, (30, 50, 70)))
    places, rounded_at = decimals_in(answers), count
    # A median may round only where it averages, which is at an even length.
    for length, own in ((count - 1, answers[:3]), (count, answers[3:])) if places is None else ():
        if decimals_in(own) in range(7):
            places, rounded_at = decimals_in(own), length
    fractional = [[12.75] * rounded_at, [12.25] * rounded_at]
    if places == 0 and form.answers(subject, cross(fractional, [50])) != [13, 12]:
        places = None  # It cuts the fraction off.
    single = in_single_precision(answers, subject.outline.source)
    return replace(form, decimals=places, single_precision=single, only_integers=set(answers) == {None})


def _leaves_out_negatives(subject: Subject, form: QueryForm, count: int) -> bool:
    """Code that collects or filters its values may leave out those that aren't positive."""
    if not (
        form.wrapper.route == "feeder" or form.records or _FILTERS_BY_SIGN.search(subject.outline.source)
    ):
        return False
    below = form.answers(subject, cross([[-8] * count, [0] * (count - 1) + [8]], [50]))
    above = form.answers(subject, cross([[8] * count, [8] * (count - 1) + [16]], [50]))
    shifts = [None if a is None or b is None else round(a - b, 6) for a, b in zip(above, below, strict=True)]
    return None not in above and shifts != [16, 8]
