"""A percentile function's own contract, as its name, parameters, docstring and results show it."""

import re
from dataclasses import replace
from fractions import Fraction
from typing import NamedTuple

from exactile.audit.form import decimals_in, in_single_precision
from exactile.audit.percentile.form import QueryForm
from exactile.audit.percentile.probes import cross, scrambled
from exactile.audit.subjects.outline import Outline, words
from exactile.audit.subjects.subject import Subject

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


class Stated(NamedTuple):
    """What the user says of the contract."""

    p: Fraction | None = None
    sorted: bool = False
    decimals: int | None = None


def with_contract(subject: Subject, form: QueryForm, stated: Stated) -> QueryForm:
    form = _with_fewest(subject, form)
    # A short sample that it takes.
    values = list(range(101, 101 + min(max(21, form.fewest + 1), form.most or _LONGEST_MINIMUM + 1)))
    form = _with_order(subject, form, values, stated.sorted)
    form = replace(form, whole_p=form.fixed is None and _takes_only_whole_p(subject, form, values))
    form = _with_rounding(subject, form, len(values))
    form = replace(form, only_positive=_leaves_out_negatives(subject, form, len(values)))
    if stated.decimals is not None:
        form = replace(form, decimals=stated.decimals)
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


def _with_order(subject: Subject, form: QueryForm, values: list[int], stated: bool) -> QueryForm:
    if stated or _says_sorted(subject.outline, form):
        answers = form.answers(subject, cross([values, values[::-1], scrambled(values)], (30, 50)))
        # One that sorts all the same is tried on every order.
        form = replace(form, only_sorted=stated or answers != answers[:2] * 3)
    if re.search(r"in[- ]?place", subject.outline.docstring.lower()):
        [reply] = subject.ask([form.call(form.adapted(*cross([scrambled(values)], [50])))])
        form = replace(form, in_place=bool(reply and reply.after))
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
    form = replace(form, single_precision=in_single_precision(answers, subject.outline.source))
    of_integers = any(re.search(r"\[int\b(?!.*float)", taker.annotation) for taker in form.wrapper.takers)
    if set(answers) == {None} or (of_integers and places == 0):
        form, places = replace(form, only_integers=True), None
    elif places == 0 and form.answers(subject, cross([[12.75] * rounded_at, [12.25] * rounded_at], [50])) != [
        13,
        12,
    ]:
        places = None  # It cuts the fraction off.
    if places is None and re.search(r"-> *(Optional\[)?int\b(?!.*float)", subject.outline.signature):
        on_odd_gaps = form.answers(subject, cross([range(1, 7 * n, 7) for n in (count - 1, count)], (33, 50)))
        if all(answer is None or answer.denominator == 1 for answer in on_odd_gaps):
            picks = all(answer is None or answer % 7 == 1 for answer in on_odd_gaps)
            form = replace(form, truncates=not (picks and (of_integers or form.only_integers)))
    return replace(form, decimals=places)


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
