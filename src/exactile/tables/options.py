"""How to read the input: the options that every command on files shares, and the limits."""

import codecs
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from typing import Any

from exactile.exact.numbers import Exact
from exactile.tables.comparing import plain_number

FORMATS = ("csv", "tsv", "jsonl", "parquet", "xlsx")

MAX_LINE_BYTES = 16 << 20
MAX_COLUMNS = 20_000
MAX_GROUPS = 10_000_000
MAX_WHOLE_FILE_BYTES = 1 << 30  # of a format that can't be read in batches

_MISSING_WORDS = ("na", "n/a", "#n/a", "null", "nan")
_SEPARATOR_NAMES = {"tab": "\t", "\\t": "\t", "space": " ", "none": "\n"}
_SIZE = re.compile(r"\s*(\d{1,20}(?:\.\d{1,9})?)\s*(?:([kmgt])(i?))?b?\s*", re.IGNORECASE | re.ASCII)


@dataclass(frozen=True)
class InputOptions:
    """Each field is the command's option of that name."""

    input_format: str | None = None
    encoding: str | None = None
    separator: str | None = None
    decimal: str | None = None
    header_line: int | None = None
    sheet: str | None = None
    log_format: str | None = None
    pattern: str | None = None
    missing: str | Sequence[str] = ()
    keep_na: bool = False
    skip_bad_lines: bool = False
    time_format: str | None = None
    timezone: str | None = None

    def __post_init__(self) -> None:
        if self.input_format not in (None, *FORMATS):
            raise ValueError(f"--input-format {self.input_format!r} is not one of {', '.join(FORMATS)}")
        if sum(x is not None for x in (self.input_format, self.log_format, self.pattern)) > 1:
            raise ValueError("give only one of --input-format, --log-format and --pattern")
        if self.decimal not in (None, ".", ","):
            raise ValueError(f"--decimal {self.decimal!r} is not a decimal mark; use . or ,")
        if self.header_line is not None and self.header_line < 0:
            raise ValueError(f"--header-line {self.header_line} is negative; use 0 for a file with no header")
        if (mark := self.separator_mark) is not None and (len(mark.encode()) != 1 or mark in '"\r'):
            raise ValueError(f"--separator {mark!r} is not one ASCII character, tab, space or none")
        try:
            if self.encoding is not None:
                "".encode(self.encoding)
        except LookupError:
            raise ValueError(
                f"unknown --encoding {self.encoding!r}; use a name such as cp1252, latin-1 or utf-16"
            ) from None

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


def several(given: Any) -> tuple[str, ...]:
    """An option that may be given once, or as a sequence. A number, such as a column's label, is its text."""
    if given is None:
        return ()
    return (
        tuple(map(str, given))
        if isinstance(given, Iterable) and not isinstance(given, str)
        else (str(given),)
    )


def read_size(size: str | int) -> int:
    """A number of bytes.

    >>> read_size("128MB"), read_size("1.5 GiB")
    (128000000, 1610612736)
    """
    if not (match := _SIZE.fullmatch(str(size))):
        raise ValueError(f"--memory {size!r} is not a size; write one such as 512MB or 4GB")
    number, unit, binary = match.groups()
    count = int(Fraction(number) * (1024 if binary else 1000) ** " kmgt".index((unit or " ").lower()))
    if count < 1000:
        raise ValueError(f"--memory {size} is only {count} bytes; write a size such as 512MB or 4GB")
    return count
