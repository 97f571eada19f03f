"""The ways of calling a curve function, and the search for the one that it answers to."""

import ast
import re
import textwrap
from collections.abc import Iterator
from dataclasses import replace
from fractions import Fraction

from exactile.audit.curve.form import PointForm
from exactile.audit.curve.probes import Point, first
from exactile.audit.subjects.outline import words
from exactile.audit.subjects.subject import Subject
from exactile.audit.wrappers import Argument, Way, Wrapper, wrappers

_STEP = r"^([xtvi]|at|it|xi|xq|val|value|time)$|step$|epoch$|new|query|pos$|target|^x_?(val|in)$"
_KNOTS = r"knot|point|pts|pair|table|sched|anchor|curve|break|milestone|frames|stops"
_XS = (
    r"^[xt]_?(s|p|v|a|known|data|vals|values|arr\w*|list|points|pts|grid|table)$"
    r"|^bp|break|bound|steps|times|knots"
)
_YS = r"^(y|f|v)_?\w{0,6}$|values|rates|lrs"
_RIGHT = (300, 700, 800)


def _columns(step: str, container: str) -> tuple[Argument, ...]:
    return (
        Argument(step, _STEP),
        Argument(container.format("[x for x, _ in knots]"), _XS, data=True),
        Argument(container.format("[y for _, y in knots]"), _YS, data=True),
    )


_TENSOR = "torch.tensor({}, dtype=torch.float64)"
# In the order in which they are tried. Each also serves for a method, whose knots may go to its object.
WAYS = (
    Way("step and knots", (Argument("step", _STEP), Argument("knots", _KNOTS, data=True))),
    Way("a row of rates", (Argument("step", _STEP), Argument("knots", _KNOTS, data=True)), around="{}[0]"),
    Way("knots as a dict", (Argument("step", _STEP), Argument("dict(knots)", _KNOTS, data=True))),
    Way("x, xp and fp", _columns("step", "{}")),
    Way("a list of x", _columns("[step]", "{}"), around="{}[0]"),
    Way("arrays", _columns("step", "numpy.array({})"), ("import numpy",)),
    Way(
        "arrays", _columns("numpy.array([step], float)", "numpy.array({}, float)"), ("import numpy",), "{}[0]"
    ),
    Way("tensors", _columns(_TENSOR.format("[step]"), _TENSOR), ("import torch",), "{}[0]"),
)

NAMES_A_CURVE = re.compile(r"interp(?!ret)|piecewise|lerp")
_STRAIGHT = re.compile(r"linear|interp|lerp|knots")
_NOT_STRAIGHT = re.compile(
    r"(^|[_ ])log|cubic|spline|smooth|cos|lagrange|newton|poly|exponen|nearest|constant|quadr"
)


def find_form(subject: Subject, named: bool) -> PointForm | None:
    """The form in which the function draws the line, or else the likeliest in which it answers.

    A function that the user `named` is taken to be a curve if it can be called as f(step, knots).
    """
    outline = subject.outline
    said = " ".join([outline.name, words(outline.root), outline.prose, *(p.name for p in outline.parameters)])
    says_so = bool(_STRAIGHT.search(said)) and not _NOT_STRAIGHT.search(said)
    doubtful: dict[PointForm, int] = {}  # Lower is likelier.
    for form in _forms(subject):
        answers = form.answers(subject, first())
        if answers[0] is None or _takes_so_many_knots(outline.source, form.wrapper):
            continue
        errors = [
            abs(a - right) if a is not None else Fraction(1000)
            for a, right in zip(answers, _RIGHT, strict=True)
        ]
        if max(errors) < 0.01:
            return form
        step, knots = first()[0].step, first()[0].knots
        if form.answers(subject, [Point(step, tuple((x, 3 * y + 50) for x, y in knots))]) == answers[:1]:
            continue  # It ignores the knots, as a schedule does its other settings while it warms up.
        if named and form.wrapper.plain and outline.takes_two:
            doubtful[form] = 0
        elif says_so:
            near = max(errors) <= 120
            doubtful[replace(form, claimed=near)] = 1 if near else 2
    return min(doubtful, key=doubtful.__getitem__, default=None)


def _takes_so_many_knots(source: str, wrapper: Wrapper) -> bool:
    """Whether the knots are read only at fixed places, as in `xs[0]` and `xs[1]`. No other number is owed."""
    try:
        nodes = list(ast.walk(ast.parse(textwrap.dedent(source))))
    except SyntaxError:  # The line of a lambda may be part of a statement.
        return False
    takers = {parameter.name for parameter in wrapper.takers}
    uses = [node for node in nodes if isinstance(node, ast.Name) and node.id in takers]
    places = [ast.unparse(n.slice) for n in nodes if isinstance(n, ast.Subscript) and n.value in uses]
    return len(places) == len(uses) and "1" in places and all(map(str.isdigit, places))


def _records(source: str) -> Iterator[Way]:
    """Each knot as a dict, if the source reads just two keys. Either may be the step's."""
    keys = list(dict.fromkeys(re.findall(r"""[\w\]]\[["'](\w+)["']\]""", source)))
    for x, y in (keys, keys[::-1]) if len(keys) == 2 else ():
        knots = Argument(f"[{{{x!r}: x, {y!r}: y}} for x, y in knots]", _KNOTS, data=True)
        yield Way("knots as records", (Argument("step", _STEP), knots))


def _forms(subject: Subject) -> Iterator[PointForm]:
    if not subject.takes_python_objects:
        yield from map(PointForm, wrappers(WAYS[0], subject, "step, knots", lambda _: None))
        return
    for way in (*WAYS, *_records(subject.outline.source)):
        if way.name == "tensors" and not re.search(r"\btorch\b|Tensor", subject.outline.source):
            continue
        for container in ("list", "tuple", "ndarray") if way is WAYS[0] else ("list",):
            for wrapper in wrappers(way, subject, "step, knots", lambda _: None):
                yield PointForm(wrapper, container=container)
