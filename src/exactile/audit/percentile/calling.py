"""The ways of calling a percentile function, and the search for the one that it answers to."""

import re
from collections.abc import Iterator
from dataclasses import replace
from fractions import Fraction
from typing import NamedTuple

from exactile.audit.percentile.form import QueryForm
from exactile.audit.percentile.outputs import fixed_forms, named_percentile, outputs_of, unit_of
from exactile.audit.percentile.probes import cross
from exactile.audit.subjects.outline import Parameter, words
from exactile.audit.subjects.subject import Subject
from exactile.audit.wrappers import Argument, Way, wrappers

_DATA = (
    r"val|data|sampl|^[avsx]$|^[vx]s$|arr|l[i]?st|seq|num(ber)?s|laten|tim(e|ing)s|dur|sorted|ordered|series"
)
_P = r"^(p|q|ps|qs|pc|k)$|^[pq]_|pct|perc|quant|prob|frac|share|ratio|level|rank|alpha"
_COUNTS = r"count|hist|tally|freq|bucket|bins|weight|^ws?$|dist|pairs"

VALUES, P = Argument("values", _DATA, data=True), Argument("p", _P)
SIZE = Argument("len(values)", r"^n$|total|size|count$|len|^num", by_name=True)
_COUNTER = ("from collections import Counter", "counts = Counter(sorted(values))")
_RUNNING = ("from itertools import accumulate", *_COUNTER)
_SHARE = ("from fractions import Fraction", "share = Fraction(str(p)) / 100")
_TALLY = Argument("Counter(values)", _COUNTS, data=True)
_PAIRS = Argument("[(value, 1) for value in values]", _DATA, data=True)
_DENSE = Argument("[counts[k] for k in range(max(values) + 1)]", _COUNTS, data=True, by_name=True)


def _counts(expression: str) -> Argument:
    return Argument(expression, _COUNTS, data=True, by_name=True)


# In the order in which they are tried. Each also serves for a method, whose data may go to its object.
WAYS = (
    Way("values and p", (VALUES, P)),
    Way("values and p", (VALUES, P, SIZE)),
    Way("a list of p", (VALUES, Argument("[p]", _P))),
    Way(
        "cut points",
        (
            VALUES,
            Argument("share.denominator", r"^[nkq]$|parts|groups|bins|buckets|tiles|^n(um)?_", by_name=True),
        ),
        _SHARE,
        "{}[share.numerator - 1]",
    ),
    Way("a count for each value", (_TALLY, P), _COUNTER[:1]),
    Way("a count for each value", (_TALLY, SIZE, P), _COUNTER[:1]),
    Way("pairs of value and weight", (_PAIRS, P)),
    Way("pairs of value and count", (_counts("list(counts.items())"), P), _COUNTER),
    Way(
        "pairs of value and running count",
        (_counts("list(zip(counts, accumulate(counts.values())))"), P),
        _RUNNING,
    ),
    Way("a count for each whole number", (_DENSE, P), _COUNTER),
    Way("a count for each whole number", (_DENSE, SIZE, P), _COUNTER),
    Way(
        "counts and the edges of bins",
        (
            _counts("[n for count in counts.values() for n in (count, 0)][:-1]"),
            Argument("[edge for value in counts for edge in (value, value)]", "edge|bound|bins", True, True),
            P,
        ),
        _COUNTER,
    ),
    Way("values and weights", (VALUES, _counts("[1] * len(values)"), P)),
)
# A function that takes no p gives a median or other fixed percentiles, alone or in a dict, tuple or object.
FIXED_WAYS = (
    Way("values alone", (VALUES,)),
    Way("values alone", (VALUES, SIZE)),
    Way("values and weights", (VALUES, _counts("[1] * len(values)"))),
    Way("pairs of value and weight", (_PAIRS,)),
    Way("a quartile", (VALUES, Argument("k", "^[knqi]$|which|quart|num")), around="[{} for k in (1, 2, 3)]"),
    Way("a quartile", (VALUES, Argument("k", _P)), around="[{} for k in (25, 75)]"),
    Way("a count for each value", (_TALLY._replace(by_name=True),), _COUNTER[:1]),
)


class _Container(NamedTuple):
    floats: bool = False
    array: bool = False
    conversion: str = ""  # of the values, or of other lists beside an array
    module: str = ""  # that the conversion needs
    records: bool = False


# Where the source matches the pattern, the data is also offered in that container.
_LIBRARIES = {
    r"\btorch\b|Tensor": _Container(conversion="torch.tensor({}, dtype=torch.float64)", module="torch"),
    r"Series|\.iloc|\.(dropna|notna|sort_values|to_numpy)\(|\.median\(\)|(?<!np)\.quantile\(": _Container(
        conversion="pandas.Series({})", module="pandas"
    ),
}

NAMES_A_PERCENTILE = re.compile(r"percentil|quantil|quartil|decile|median|pctl|pctile|(^|_)(pct|p\d\d+)(_|$)")
_AN_ESTIMATE = re.compile(r"approx|estimat|weighted|smooth|harrell|digest|sketch|bootstrap|grouped|bucket")
_INNER = (30, 50, 70)
_MOST_FED = 2100


def find_forms(subject: Subject, p: Fraction | None, named: bool) -> list[QueryForm]:
    """A form for each percentile that the function gives, or one if it takes p. The user may state `p`.

    A function that the user `named` is taken to be a percentile if it can be called as f(values, p).
    """
    outline = subject.outline
    says_so = bool(NAMES_A_PERCENTILE.search(outline.name))
    takes_p = any(map(P.suits, outline.parameters))
    exact = not _AN_ESTIMATE.search(f"{outline.name} {words(outline.root)} {outline.prose}")
    for container in _containers(subject):
        doubtful: dict[QueryForm, int] = {}
        for form in _forms(subject, WAYS, container):
            of_values = form.wrapper.way.name in ("values and p", "a list of p", "cut points")
            claimed = exact and (
                (named and form.wrapper.plain and outline.takes_two) or (says_so and of_values)
            )
            if (found := _with_scale(subject, replace(form, claimed=claimed))) is None:
                continue
            near, levels, form = found
            if _PAIRS in form.wrapper.way.arguments and form.wrapper.expression.endswith("[0]"):
                continue  # It picked one of the pairs, as it would pick any value.
            if near == len(_INNER):
                return [form if p is None else replace(form, fixed=p, claimed=True)]
            if not form.wrapper.plain and not takes_p:
                continue
            if (claimed or p is not None) and (outline.takes_two or levels > 1):
                doubtful[replace(form, fixed=p)] = levels + (len(_INNER) if form.wrapper.plain else 0)
        # The second parameter of a `median` or a `p95` is something other than p, such as the length.
        is_fixed = re.search("median|quartile", outline.name) or named_percentile(outline.name)
        likeliest = max(doubtful, key=doubtful.__getitem__, default=None)
        if likeliest and not is_fixed:
            return [likeliest]
        for form in _forms(subject, FIXED_WAYS, container):
            if forms := fixed_forms(subject, replace(form, claimed=exact), p):
                return forms
        if likeliest and (p is not None or takes_p):
            return [likeliest]
    return []


def _containers(subject: Subject) -> Iterator[_Container]:
    yield from (_Container(floats) for floats in (False, True))
    if subject.takes_python_objects:
        yield from (_Container(floats, True, "numpy.array({})", "numpy") for floats in (False, True))
        yield from _records(subject.outline.source)
        yield from (own for sign, own in _LIBRARIES.items() if re.search(sign, subject.outline.source))


def _records(source: str) -> Iterator[_Container]:
    """For code such as `r.ms for r in results if r.ok`: the value is one field, and the others are True."""
    field = r"""(?:\.(?!get\b)|\[["']|\.get\(["'])([A-Za-z_]\w*)\b(?!\()"""
    if match := re.search(rf"\b(\w+){field}[^\n]{{0,12}}? for \1 in", source):
        record, held = match.groups()
        others = dict.fromkeys(re.findall(rf"\b{record}{field}", source), "True")
        fields = ", ".join(f"{name!r}: {value}" for name, value in {**others, held: "value"}.items())
        as_dict = "{{" + fields + "}}"
        is_object = f"{record}.{held}" in match[0]
        one = f"types.SimpleNamespace(**{as_dict})" if is_object else as_dict
        yield _Container(
            conversion=f"[{one} for value in {{}}]", module="types" if is_object else "", records=True
        )


def _forms(subject: Subject, ways: tuple[Way, ...], container: _Container) -> Iterator[QueryForm]:
    for way in ways:
        if way.name == "a quartile" and "quartile" not in subject.outline.name:
            continue
        for wrapper in wrappers(_converted(way, container), subject, "values, p", _filler):
            form = QueryForm(
                wrapper, array=container.array, only_floats=container.floats, records=container.records
            )
            yield replace(form, most=_kept(subject, form)) if wrapper.route == "feeder" else form


def _converted(way: Way, container: _Container) -> Way:
    def convert(argument: Argument) -> Argument:
        is_list = argument.expression.startswith("[") or (argument is VALUES and not container.array)
        converted = container.conversion.format(argument.expression)
        return argument._replace(expression=converted) if argument.data and is_list else argument

    if not container.conversion or (arguments := tuple(map(convert, way.arguments))) == way.arguments:
        return way
    imports = (f"import {container.module}",) if container.module else ()
    return way._replace(arguments=arguments, before=(*imports, *way.before))


def _filler(parameter: Parameter) -> str | None:
    name = words(parameter.name)
    if re.search(r"(^|_)(name|label|key|metric|operation|op|route|endpoint|stage|id|tag)$", name):
        return '"name"'
    return "100000" if re.search(r"window|capacity|max_?(len|size|samples)|^size$|limit", name) else None


def _kept(subject: Subject, form: QueryForm) -> int | None:
    """How many values an object keeps, if it drops old ones: the length of its longest attribute."""
    held = (
        "[getattr(it, name, None) for name in (*getattr(it, '__dict__', ()), *getattr(it, '__slots__', ()))]"
    )
    inner = f"[b for a in {held} for b in (a, *(a.values() if isinstance(a, dict) else ()))]"
    longest = f"max(len(b) for b in {inner} if hasattr(b, '__len__') and not isinstance(b, str))"
    counting = replace(form, wrapper=replace(form.wrapper, expression=longest))
    [kept] = counting.answers(subject, cross([range(1, _MOST_FED + 1)], [50]))
    return int(kept) if kept and 10 <= kept < _MOST_FED else None


def _with_scale(subject: Subject, form: QueryForm) -> tuple[int, int, QueryForm] | None:
    """How many answers are near their percentiles, how many different ones there are, and the best form."""
    # The values start above 100, so that neither a percentage nor an index passes for one of them.
    for count in (min(21, form.most or 21), 101):
        probes, found = cross([range(101, 101 + count)], _INNER), []
        for scale in (100, 1):
            for wrapper, _, answers in outputs_of(subject, replace(form, scale=scale), probes):
                unit = unit_of(answers[1], 101 + count // 2)
                places = [(answer * unit - 101) / (count - 1) for answer in answers if answer is not None]
                near = sum(abs(100 * place - p) <= 13 for place, p in zip(places, _INNER, strict=False))
                is_a_rank = all(answer is None or answer <= 100 for answer in answers)
                levels = 0 if is_a_rank else len({place for place in places if -0.25 <= place <= 1.25})
                if near == len(_INNER) or (levels and unit == 1 and wrapper.expression.endswith(")")):
                    found.append((near, levels, replace(form, wrapper=wrapper, scale=scale, unit=unit)))
        if found:
            near, levels, best = max(found, key=lambda option: option[:2])
            scales = {option[2].scale for option in found if option[0] == len(_INNER)}
            return near, levels, replace(best, either_scale=len(scales) == 2)
    return None
