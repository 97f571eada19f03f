"""What `definitions` and `explain` share: reading the column, and printing answers and tools."""

import sys
import textwrap
from collections.abc import Sequence
from dataclasses import replace
from fractions import Fraction
from typing import Any

from exactile.cli.output import note
from exactile.exact.numbers import Exact
from exactile.exact.rounding import to_float
from exactile.notation.layout import Field, lines_of
from exactile.notation.printing import Rows, fields_of
from exactile.percentiles.explain.answers import Data
from exactile.percentiles.methods import DEFINITIONS
from exactile.tables.one_column import read_column

_WIDTH, _NARROWEST_LIST = 100, 40


def read_data(files: Sequence[str], column: str | None, options: dict[str, Any]) -> Data:
    read = read_column(files, column, notify=note, **options)
    if read.missing:
        note(f"{read.name}: {len(read.values):,} values; {read.missing:,} missing left out")
    return Data(read.values, "omit", as_written=read.as_written)


def rounded(value: Exact | None) -> int | float | None:
    """A 64-bit integer stays itself, since a float could not hold it."""
    if isinstance(value, Fraction) and value.denominator == 1 and abs(value) < 2**64:
        return int(value)
    return None if value is None else to_float(value)


def named(names: Sequence[str]) -> dict[str, Any]:
    return {"definitions": list(names), "tools": {name: DEFINITIONS[name].tools for name in names}}


def tools(name: str) -> str:
    return ", ".join(DEFINITIONS[name].tools)


def print_listing(header: Sequence[str], rows: Rows) -> None:
    """Print a table whose last column is a list of names, which is wrapped."""
    *fields, names = fields_of(header, rows)
    room = max(_WIDTH - sum(field.width + 2 for field in fields), _NARROWEST_LIST)
    lists = [textwrap.wrap(cell, room, break_on_hyphens=False) for cell in names.cells]

    def spaced(cells: Sequence[str]) -> list[str]:
        pairs = zip(cells, lists, strict=True)
        return [text for cell, lines in pairs for text in (cell, *("" for _ in lines[1:]))]

    last = Field(
        names.title.ljust(min(names.width, room)), [line for own in lists for line in own], left=True
    )
    print(
        *lines_of([*(replace(own, cells=spaced(own.cells)) for own in fields), last], sys.maxsize), sep="\n"
    )
