"""Turning a way of calling into wrappers: small functions that call the subject with a probe.

A way lists the arguments that it offers. Names suggest which parameter takes which, and whether the data
goes to a constructor, an `add` method or an attribute. Only the answers can say which wrapper is right.
"""

import functools
import itertools
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Literal, NamedTuple, TypeAlias

from exactile.audit.subjects.outline import Outline, Parameter, words
from exactile.audit.subjects.subject import Subject

# The expression to pass for a parameter that no argument goes to, if one is known.
Filler: TypeAlias = Callable[[Parameter], str | None]
Route: TypeAlias = Literal["argument", "constructor", "feeder", "attribute"]
_MOST_PARAMETERS, _MOST_BINDINGS = 8, 3


class Argument(NamedTuple):
    """An expression, and a pattern for the names of parameters that take it.

    Data may be given to an object beforehand. An argument `by_name` goes only to a parameter that matches.
    """

    expression: str
    names: str
    data: bool = False
    by_name: bool = False

    def suits(self, parameter: Parameter) -> bool:
        return bool(re.search(self.names, words(parameter.name)))


class Way(NamedTuple):
    """`before` has the statements that the arguments need, and the call goes in the `{}` of `around`."""

    name: str
    arguments: tuple[Argument, ...]
    before: tuple[str, ...] = ()
    around: str = "{}"


@dataclass(frozen=True)
class Wrapper:
    """`route` is how the data reaches the function, and `takers` are the parameters that get it."""

    way: Way
    inputs: str
    statements: tuple[str, ...]
    expression: str
    route: Route = "argument"
    takers: tuple[Parameter, ...] = ()
    plain: bool = False  # the subject is called with the inputs as they are

    @functools.cached_property
    def source(self) -> str:
        body = (*self.way.before, *self.statements, f"return {self.expression}")
        return f"def solve({self.inputs}):\n" + "".join(f"    {line}\n" for line in body)

    @property
    def summary(self) -> str:
        own = (line for line in self.way.before if not re.match("import |from ", line))
        return "; ".join((*own, *self.statements, self.expression))

    @property
    def shown(self) -> str | None:
        return None if self.plain else self.summary

    def picking(self, template: str) -> "Wrapper":
        """The same call, whose result goes in the place of `{}` in `template`."""
        if template == "{}":
            return self
        return replace(self, expression=template.replace("{}", self.expression, 1), plain=False)


def wrappers(way: Way, subject: Subject, inputs: str, fill: Filler) -> Iterator[Wrapper]:
    """The wrappers that may call the function in this way, the likeliest first."""
    outline = subject.outline
    calls = _function_calls if outline.kind == "function" else _method_calls
    for statements, expression, route, takers in calls(way.arguments, outline, fill):
        plain = not way.before and not statements and expression == f"{outline.dotted}({inputs})"
        if plain or subject.takes_python_objects:
            yield Wrapper(
                way, inputs, statements, way.around.replace("{}", expression, 1), route, takers, plain
            )


def wrapper_to_paste(outline: Outline, inputs: str) -> str:
    """A start on a wrapper, for a function that no way could call. `...` is for the user to fill in."""

    def blanks(parameters: Sequence[Parameter]) -> str:
        return ", ".join(f"{parameter.name}=..." for parameter in parameters if parameter.required)

    called = (
        outline.dotted
        if outline.kind == "function"
        else f"{outline.root}({blanks(outline.constructor)}).{outline.member}"
    )
    arguments = "" if outline.kind == "property" else f"({blanks(outline.parameters)})"
    return f"def wrapper({inputs}):\n    return {called}{arguments}"


class _Binding(NamedTuple):
    text: str
    takers: tuple[Parameter, ...]


_Call: TypeAlias = tuple[tuple[str, ...], str, Route, tuple[Parameter, ...]]


def _function_calls(arguments: Sequence[Argument], outline: Outline, fill: Filler) -> Iterator[_Call]:
    for text, takers in _bindings(arguments, outline.parameters, fill):
        yield (), f"{outline.dotted}({text})", "argument", takers
    data, rest = [a for a in arguments if a.data], [a.expression for a in arguments if not a.data]
    if len(rest) == 1 and re.search(r"\blambda\b|\n\s+def |partial\(", outline.source):
        for text, takers in _bindings(data, outline.parameters, fill):
            yield (), f"{outline.dotted}({text})({rest[0]})", "constructor", takers


def _method_calls(arguments: Sequence[Argument], outline: Outline, fill: Filler) -> Iterator[_Call]:
    def uses(given: Sequence[Argument]) -> list[_Binding]:
        if outline.kind == "property":
            return [] if given else [_Binding(f".{outline.member}", ())]
        name = "" if outline.member == "__call__" else f".{outline.member}"
        return [_Binding(f"{name}({text})", t) for text, t in _bindings(given, outline.parameters, fill)]

    data, rest = [a for a in arguments if a.data], [a for a in arguments if not a.data]
    built = [f"{outline.root}({text})" for text, _ in _bindings((), outline.constructor, fill)]
    # A method that doesn't use what the constructor sets up can do without it.
    objects = [*built, f"object.__new__({outline.root})"]
    for made, (use, takers) in itertools.product(objects, uses(arguments)):
        yield (), made + use, "argument", takers
    for use, _ in uses(rest) if data else ():
        if [argument.expression for argument in data] == ["values"]:
            for made, feeding in itertools.product(built, _feedings(data[0], outline, fill)):
                yield (f"it = {made}", feeding.text), f"it{use}", "feeder", feeding.takers
        for text, takers in _bindings(data, outline.constructor, fill):
            yield (), f"{outline.root}({text}){use}", "constructor", takers
        for made, name in itertools.product(objects, _attributes(outline) if len(data) == 1 else ()):
            # The list is then the object's own, which it is free to sort.
            own = "values.copy()" if data[0].expression == "values" else data[0].expression
            frozen = "frozen" in outline.surroundings
            setting = f"object.__setattr__(it, {name!r}, {own})" if frozen else f"it.{name} = {own}"
            yield (f"it = {made}", setting), f"it{use}", "attribute", (Parameter(name),)


def _feedings(values: Argument, outline: Outline, fill: Filler) -> Iterator[_Binding]:
    for name, parameters in outline.feeders:
        one = Argument("value", r"val|^[xv]$|lat|ms$|dur|time$|sec|elapsed|sample|num", data=True)
        for text, takers in _bindings([one], parameters, fill)[:1]:
            yield _Binding(f"for value in values: it.{name}({text})", takers)
        for text, takers in _bindings([values], parameters, fill)[:1]:
            yield _Binding(f"it.{name}({text})", takers)


def _attributes(outline: Outline) -> list[str]:
    """The attributes that may hold the data: those that the method reads, then any that is sorted."""
    read = re.findall(r"\bself\.(\w+)\b(?!\()", outline.source)
    measured = re.findall(
        r"\b(?:sorted|len|list|array|percentile|quantile)\(self\.(\w+)", outline.surroundings
    )
    return [name for name in dict.fromkeys(read + measured) if name.isidentifier()][:5]


def _bindings(arguments: Sequence[Argument], parameters: Sequence[Parameter], fill: Filler) -> list[_Binding]:
    """The likeliest lists that give each argument to a parameter, and leave out none that is needed."""
    fillers = {index: fill(parameter) for index, parameter in enumerate(parameters) if parameter.required}
    needed = {index for index, filler in fillers.items() if filler is None}
    found = []
    for places in itertools.permutations(range(min(len(parameters), _MOST_PARAMETERS)), len(arguments)):
        suited = [a.suits(parameters[place]) for a, place in zip(arguments, places, strict=True)]
        allowed = all(
            fits or (not argument.by_name and (parameters[place].required or place == index))
            for index, (argument, place, fits) in enumerate(zip(arguments, places, suited, strict=True))
        )
        if allowed and needed.issubset(places):
            found.append((-sum(suited), places))
    bindings = []
    for _, places in sorted(found)[:_MOST_BINDINGS]:
        given = {**fillers, **{place: a.expression for a, place in zip(arguments, places, strict=True)}}
        texts = [
            f"{given[index]}" if index == order and parameters[index].positional
            else f"{parameters[index].name}={given[index]}"
            for order, index in enumerate(sorted(given))
        ]  # fmt: skip
        takers = tuple(parameters[place] for a, place in zip(arguments, places, strict=True) if a.data)
        if not any(text.startswith("=") for text in texts):
            bindings.append(_Binding(", ".join(texts), takers))
    return bindings
