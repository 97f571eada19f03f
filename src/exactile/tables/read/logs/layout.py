"""A log's fields and the literal text between them, which is all that the splitter needs to know."""

import enum
import re
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import field
from typing import NamedTuple

from exactile._kernel import Cells
from exactile._records import record
from exactile.tables.request.names import distinct

_VARIABLE = re.compile(r"\$(?:(\w+)|\{(\w+)\})", re.ASCII)
_SEPARATORS = " \t,;|"


class Shape(enum.IntEnum):
    """What a field may hold, as in native/tables/split.hpp."""

    TEXT = 0
    TOKEN = 1
    LIST = 2
    REQUEST = 3
    ESCAPED = 4
    CELL = 5
    LAST_WORD = 6


class Field(NamedTuple):
    name: str  # empty for text that is no column
    shape: Shape = Shape.TEXT
    unit: str | None = None
    example: str = ""  # of a field with spaces or marks in fixed places, such as a date
    is_free_text: bool = False


class Derived(NamedTuple):
    """A column that is made of others."""

    fields: Sequence[str]
    make: Callable[..., Cells]


@record
class LogLayout:
    fields: list[Field]
    literals: list[str]  # before, between and after the fields
    derived: dict[str, Derived] = field(default_factory=dict)
    aliases: Mapping[str, str] = field(default_factory=dict)  # other names that a column answers to
    required: int | None = None  # a line may end after this many fields
    minus_one_is_missing: Collection[str] = ()
    # Where a log also holds other messages: what every line that is meant as a record has.
    sign_of_a_record: re.Pattern[bytes] | None = None

    @property
    def field_names(self) -> list[str]:
        return [own.name for own in self.fields]

    @property
    def names(self) -> list[str]:
        return list(dict.fromkeys([*filter(None, self.field_names), *self.derived]))

    def for_kernel(self) -> list[tuple[int, str, int, str]]:
        result = []
        for index, (own, then) in enumerate(zip(self.fields, self.literals[1:], strict=True)):
            before, shape = self.literals[index], own.shape
            # The first field takes whatever precedes it, and one in quotes or after a label can't be shifted.
            separators = _SEPARATORS + ":/" if own.unit else _SEPARATORS
            can_shift = index and before[-1] in separators and own.name and not own.is_free_text
            separator = (
                before[-1] if can_shift and not (then == " " == before[-1] and shape != Shape.LIST) else ""
            )
            if shape == Shape.LIST and ", " in (before, then):
                shape = Shape.TOKEN  # Its items can't be told from the fields.
            result.append((int(shape), then, own.example.count(then) if then else 0, separator))
        return result


def layout_of(parts: Iterable[str | Field], has_escapes: bool = False) -> LogLayout:
    """Where a log `has_escapes`, a backslash in a quoted field escapes what follows it."""
    fields: list[Field] = []
    literals = [""]
    for part in parts:
        if isinstance(part, str):
            literals[-1] += part
        elif fields and not literals[-1]:
            # Nothing tells where one ends and the next starts, so they make one column.
            fields[-1] = Field(f"{fields[-1].name}+{part.name}", example=fields[-1].example + part.example)
        else:
            fields.append(part)
            literals.append("")
    names = iter(distinct([own.name for own in fields if own.name]))
    fields = [
        own._replace(
            name=own.name and next(names),
            shape=Shape.ESCAPED if has_escapes and then[:1] == '"' else own.shape,
        )
        for own, then in zip(fields, literals[1:], strict=True)
    ]
    layout = LogLayout(fields, literals)
    if "request" in layout.names:
        words = {"method": lambda request: request.word(0), "path": lambda request: request.word(1)}
        layout.derived = {
            name: Derived(["request"], make) for name, make in words.items() if name not in layout.names
        }
    return layout


def parts_of(template: str, field_named: Callable[[str], Field]) -> list[str | Field]:
    """The text and the $variables of a template."""
    opening, *rest = _VARIABLE.split(template)
    parts: list[str | Field] = [opening]
    for plain, braced, then in zip(rest[::3], rest[1::3], rest[2::3], strict=True):
        parts += [field_named(plain or braced), then]
    return parts
