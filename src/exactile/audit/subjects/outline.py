"""What a function says of itself: its parameters, its class, its docstring and its source."""

import contextlib
import functools
import inspect
import re
from collections.abc import Sequence
from typing import Any, NamedTuple

# The methods by which an object is given its data.
_FEEDER = re.compile(
    r"_?(add|record|observe|update|push|append|insert|put|track|log|feed|extend|note|ingest|collect|offer)"
)


class Parameter(NamedTuple):
    name: str
    required: bool = True
    positional: bool = True


# For `*arguments`, and for code whose signature can't be read.
ANY_ARGUMENTS = (Parameter("", required=False),) * 3


class Outline(NamedTuple):
    """`root` is the function's name in a wrapper; for a method it is the class's, and `member` the method's.

    `surroundings` is the source of the class, or of the function that this one is nested in.
    """

    root: str
    member: str = ""
    kind: str = "function"  # or "method", or "property"
    parameters: Sequence[Parameter] = ()
    constructor: Sequence[Parameter] = ()
    feeders: Sequence[tuple[str, Sequence[Parameter]]] = ()
    signature: str = ""
    docstring: str = ""
    source: str = ""
    surroundings: str = ""
    # Variables from around a function, which were made its parameters so that it could be called.
    lifted: Sequence[str] = ()

    @classmethod
    def from_json(cls, fields: list[Any]) -> "Outline":
        def read(parameters: Sequence[Any]) -> list[Parameter]:
            return [Parameter(*parameter) for parameter in parameters]

        plain = cls(*fields)
        return plain._replace(
            parameters=read(plain.parameters),
            constructor=read(plain.constructor),
            feeders=[(name, read(parameters)) for name, parameters in plain.feeders],
        )

    @property
    def dotted(self) -> str:
        return f"{self.root}.{self.member}".rstrip(".")

    @property
    def name(self) -> str:
        """In lower case, with `_` between its words."""
        return words(self.root if self.member in ("", "__call__") else self.member)

    @property
    def takes_two(self) -> bool:
        """Whether it needs two arguments or more, as far as its signature tells."""
        return sum(parameter.required or not parameter.name for parameter in self.parameters) >= 2

    @property
    def declined_conditions(self) -> list[str]:
        """The conditions under which the source returns None or NaN."""
        nothing = r"""return *(?:None|(?:\w+\.)?nan|float\(["']nan["']\))? *(?:#.*)?$"""
        return re.findall(rf"\bif (.*):\s+{nothing}", self.source, re.MULTILINE | re.IGNORECASE)

    @property
    def prose(self) -> str:
        """The docstring and the comments, on one line and in lower case."""
        return " ".join(" ".join([self.docstring, *re.findall(r"#(.*)", self.source)]).lower().split())


def words(name: str) -> str:
    """
    >>> words("getP95Latency")
    'get_p95_latency'
    """
    return re.sub(r"(?<=[a-z0-9])(?=[A-Z])", "_", name).lower()


def outline_of(holder: Any, root: str, member: str) -> Outline:
    """The outline of a function, or of the attribute `member` of a class."""
    if isinstance(holder, type) and not member and "__call__" in dir(holder):
        member = "__call__"
    found = inspect.getattr_static(holder, member) if member else holder
    getter = _getter(found) if member else None
    kind, function = "function", getter or (getattr(holder, member) if member else holder)
    if getter:
        kind = "property"
    elif member and inspect.isclass(holder) and not isinstance(found, staticmethod | classmethod):
        # A function that was put in a class without `self` can only be called through the class.
        first = [parameter.name for parameter in _parameters(function)[:1]]
        kind = "method" if first in (["self"], ["cls"], ["this"], ["_"], [""]) else "function"
    signature = ""
    with contextlib.suppress(TypeError, ValueError):
        signature = str(inspect.signature(function)).replace("'", "")
    outline = Outline(
        root,
        member,
        kind,
        _parameters(function, skip=kind != "function"),
        signature=signature,
        docstring=(inspect.getdoc(function) or "")[:5000],
        source=source_of(function),
    )
    if kind == "function":
        return outline
    feeders = [
        (name, _parameters(method, skip=True))
        for name, method in inspect.getmembers_static(holder, inspect.isfunction)
        if _FEEDER.match(name) and name != member
    ]
    return outline._replace(
        constructor=_parameters(holder),
        feeders=sorted(feeders, key=lambda feeder: len(feeder[0]))[:4],
        docstring=f"{outline.docstring}\n{holder.__doc__ or ''}"[:5000],
        surroundings=source_of(holder),
    )


def _getter(attribute: Any) -> Any:
    """The function behind a property of any make, since many projects write their own `cached_property`."""
    if callable(attribute) or isinstance(attribute, classmethod | functools.partialmethod):
        return None
    held = (getattr(attribute, "fget", None), *getattr(attribute, "__dict__", {}).values())
    return next(filter(inspect.isfunction, held), None) if hasattr(attribute, "__get__") else None


def _parameters(function: Any, skip: bool = False) -> Sequence[Parameter]:
    try:
        declared = list(inspect.signature(function).parameters.values())[1 if skip else 0 :]
    except (TypeError, ValueError):
        return ANY_ARGUMENTS
    parameters: list[Parameter] = []
    for p in declared:
        if p.kind is p.VAR_POSITIONAL:
            parameters += ANY_ARGUMENTS
        elif p.kind is not p.VAR_KEYWORD:
            parameters.append(Parameter(p.name, p.default is p.empty, p.kind is not p.KEYWORD_ONLY))
    return parameters


def source_of(code: Any) -> str:
    try:
        return inspect.getsource(code)[:50_000]
    except (OSError, TypeError, SyntaxError):
        return ""
