"""The ways of calling a schedule, and the settings that it is given if it needs any."""

import functools
import re

from exactile.audit.subjects.outline import Parameter, words
from exactile.audit.subjects.subject import Call, Subject
from exactile.audit.wrappers import Argument, Way, Wrapper, wrappers

STEP = re.compile(
    r"^((current|cur|curr|global|train)_?)?(step|epoch|it|iter|iteration|count)(_?(num|idx|index))?$"
)
NAMES_A_SCHEDULE = re.compile(r"(^|_)(lr|rate)(_|$)|schedule|warm_?up|anneal|decay")

WAYS = (
    Way("the step", (Argument("step", rf"{STEP.pattern}|^[stxie]$"),)),
    Way(
        "an optimizer",
        (Argument("step", STEP.pattern), Argument("optimizer", "^opt", by_name=True)),
        ("import types", 'optimizer = types.SimpleNamespace(param_groups=[{"lr": 0.001}])'),
        '[{}, optimizer.param_groups[0]["lr"]][1]',
    ),
)
# The first pattern that a parameter's name matches gives its value. The run has `total` steps.
_SETTINGS = (
    (r"warm.*(ratio|frac|pct|prop|percent)", "0.1"),
    (
        r"(min|end|final|floor).*(ratio|factor|frac|scale|mult)|gamma|decay_(rate|factor)|^(factor|drop)$",
        "0.1",
    ),
    (
        r"(min|end|final|warm\w*)_?(lr|learning_rate|rate|value)|(lr|eta|rate)_(min|end|final)|^floor$",
        "1e-05",
    ),
    (r"warm", "100"),
    (r"(decay|cooldown)_?(start|from)|stable|hold", "500"),
    (r"step_size|every|interval|period", "300"),
    (
        r"steps|iters?$|iterations|epochs$|total|t_max|(max|num|n)_(step|epoch|iter)|per_epoch|horizon",
        "{total}",
    ),
    (r"(^|_)lr\d?(_|$)|learning_rate|(base|peak|max|init\w*|start)_(rate|value)|^peak$", "0.001"),
    (r"d_model|model_size|(model|embed|hidden)_(dim|size)", "512"),
    (r"cycles", "1"),
    (r"power", "1.0"),
)


def call(wrapper: Wrapper, step: int) -> Call:
    return Call({"step": step}, (("far", step > 10_000),), wrapper.source)


def find_wrapper(subject: Subject, stated: bool, total: int = 1000) -> Wrapper | None:
    """The first wrapper that gives a rate. Its names must suggest a schedule, unless the user `stated` so."""
    outline = subject.outline
    takes_step = any(STEP.match(words(parameter.name)) for parameter in outline.parameters)
    if not (stated or takes_step or NAMES_A_SCHEDULE.search(outline.name)):
        return None
    source = outline.source if outline.kind == "function" else outline.source + outline.surroundings
    fill = functools.partial(_setting, source, total)
    for way in WAYS:
        for wrapper in wrappers(way, subject, "step", fill):
            replies = subject.ask([call(wrapper, step) for step in (1, 2, 50, 150)])
            if any(reply and reply.finite is not None for reply in replies):
                return wrapper
    return None


def _setting(source: str, total: int, parameter: Parameter) -> str | None:
    """A parameter's value: a number, or an object or dict with the settings that the source reads."""
    name = re.escape(parameter.name)
    attributes = dict.fromkeys(re.findall(rf"\b{name}\.(\w+)\b(?!\()", source))
    keys = dict.fromkeys(re.findall(rf"""\b{name}\[['"](\w+)['"]\]""", source))
    if attributes or keys:
        inner = {
            own: _setting(source, total, Parameter(f"{parameter.name}.{own}")) for own in attributes or keys
        }
        if None in inner.values():
            return None
        fields = f"dict({', '.join(f'{own}={value}' for own, value in inner.items())})"
        return f'type("Settings", (), {fields})' if attributes else fields
    last = words(parameter.name.rpartition(".")[2])
    values = (value.format(total=total) for sign, value in _SETTINGS if re.search(sign, last))
    return None if STEP.match(last) else next(values, None)
