"""How to read the input: the options that every command on files shares."""

import codecs
from collections.abc import Sequence
from functools import cached_property

from exactile._records import frozen_record
from exactile.exact.numbers import Exact
from exactile.notation.numbers import plain_number
from exactile.notation.options import option
from exactile.notation.units import usual_unit_name
from exactile.tables.request.arguments import several
from exactile.tables.request.errors import InputError

FORMATS = ("csv", "tsv", "jsonl", "logfmt", "parquet", "feather", "xlsx")

_MISSING_WORDS = ("na", "n/a", "#n/a", "null", "nan")
_SEPARATOR_NAMES = {"tab": "\t", "\\t": "\t", "space": " ", "none": "\n"}


@frozen_record
class ReadingOptions:
    """Each field is the command's option of that name."""

    input_format: str | None = None
    encoding: str | None = None
    separator: str | None = None
    decimal: str | None = None
    header_line: int | None = None
    skip_lines: int = 0
    comment: str | None = None
    keep_quotes: bool = False
    keep_totals: bool = False
    sheet: str | None = None
    log_format: str | None = None
    pattern: str | None = None
    missing: str | Sequence[str] = ()
    keep_na: bool = False
    skip_bad_lines: bool = False
    time_format: str | None = None
    timezone: str | None = None
    unit: str | Sequence[str] | None = None
    route: str | Sequence[str] | None = None

    def __post_init__(self) -> None:
        if self.input_format not in (None, *FORMATS):
            raise self._wrong("input_format", f"is not one of {', '.join(FORMATS)}")
        if sum(x is not None for x in (self.input_format, self.log_format, self.pattern)) > 1:
            raise InputError(
                f"give only one of {option('input_format')}, {option('log_format')} and {option('pattern')}"
            )
        if self.decimal not in (None, ".", ","):
            raise self._wrong("decimal", "is not a decimal mark", "use . or ,")
        if self.header_line is not None and self.header_line < 0:
            raise self._wrong("header_line", "is negative", "use 0 for a file with no header")
        if self.skip_lines < 0:
            raise self._wrong("skip_lines", "is negative")
        if (mark := self.separator_mark) is not None and (len(mark.encode()) != 1 or mark in '"\r'):
            raise self._wrong("separator", "is not one ASCII character, tab, space or none")
        if (start := self.comment) is not None and not (start.isprintable() and start[:1].strip(' "')):
            raise self._wrong("comment", "cannot start a comment", "give text such as # or //")
        if any(not unit or unit[0].isdigit() or len(unit) > 20 for unit in self.units.values()):
            raise self._wrong("unit", "is not a unit", "give one such as ms, or for one column, latency=ms")
        if wrong := [route for route in self.routes if not route.startswith("/") or "?" in route]:
            raise InputError(
                f"{option('route', wrong[0])} is not a path", "write one such as /products/:slug"
            )
        try:
            if self.encoding is not None:
                "".encode(self.encoding)
        except LookupError:
            raise self._wrong(
                "encoding", "is unknown", "use a name such as cp1252, latin-1 or utf-16"
            ) from None

    def _wrong(self, name: str, fault: str, remedy: str = "") -> InputError:
        return InputError(f"{option(name, getattr(self, name))} {fault}", remedy)

    @property
    def sets_the_layout(self) -> bool:
        """Whether the user has said that this is a table of text, by saying how it is laid out."""
        return self.separator is not None or self.header_line is not None

    @cached_property
    def units(self) -> dict[str, str]:
        """By the column's name as it was typed, which is empty for a unit of every column."""
        pairs = (text.rpartition("=") for text in several(self.unit))
        return {column.strip(): usual_unit_name(unit.strip()) for column, _, unit in pairs}

    @cached_property
    def routes(self) -> tuple[str, ...]:
        return several(self.route)

    @property
    def comment_start(self) -> str | None:
        return None if self.comment == "none" else self.comment

    @property
    def is_log(self) -> bool:
        return self.log_format is not None or self.pattern is not None

    @property
    def is_utf8(self) -> bool:
        return codecs.lookup(self.encoding or "utf-8").name in ("utf-8", "utf-8-sig")

    @property
    def separator_mark(self) -> str | None:
        """The character between cells; a line break where a line is one cell."""
        return self.separator and _SEPARATOR_NAMES.get(self.separator.lower(), self.separator)

    @cached_property
    def missing_words(self) -> tuple[str, ...]:
        """What stands for no value, with ASCII letters in lower case."""
        own = (word.strip().encode().lower().decode() for word in several(self.missing))
        return (*(() if self.keep_na else _MISSING_WORDS), *(("-",) if self.is_log else ()), *own)

    @cached_property
    def missing_numbers(self) -> list[Exact]:
        return [
            number for word in several(self.missing) if (number := plain_number(word.strip())) is not None
        ]
