"""Rows as the text of a table, CSV, Markdown or JSON, a batch at a time. Text in a cell stays text."""

import csv
import io
import itertools
import math
import re
from collections.abc import Iterable, Iterator, Sequence
from fractions import Fraction
from typing import Any, TypeAlias, TypeVar

from exactile.notation.json_text import to_json
from exactile.notation.layout import Field, View, padded_lines
from exactile.notation.numbers import float_text
from exactile.notation.text import NO_VALUE, printable, spreadsheet_text

Item = TypeVar("Item")
# A `str` is text, and is escaped. Numbers are printed in full; None is an empty cell.
Cell: TypeAlias = str | int | float | Fraction | None
# Rows are read more than once, so they can't be an iterator.
Rows: TypeAlias = Iterable[Sequence[Cell]]

_MARKDOWN_SYNTAX = re.compile(r"([\\`*\[\]<>|~&$]|(?<![^\W_])_|_(?![^\W_]))")


def batches_of(items: Iterable[Item]) -> Iterator[list[Item]]:
    """Some thousands at a time, so that a long result is never all in memory."""
    items = iter(items)
    while batch := list(itertools.islice(items, 10_000)):
        yield batch


def fields_of(header: Sequence[str], rows: Rows) -> list[Field]:
    """The columns of one or more rows, with every digit. One that has any text is aligned left."""
    return [
        Field(printable(title), [printable(_text(cell)) or NO_VALUE for cell in cells], _has_text(cells))
        for title, cells in zip(header, zip(*rows, strict=True), strict=True)
    ]


def table_pieces(header: Sequence[str], rows: Rows) -> Iterator[str]:
    """A table that is as wide as its cells need: part of a number is a wrong number."""
    titles = list(map(printable, header))
    widths, left = [Field(title, ()).width for title in titles], [False] * len(header)
    for batch in batches_of(rows):
        for index, field in enumerate(fields_of(header, batch)):
            widths[index] = max(widths[index], field.width)
            left[index] |= field.left
    heading = [(title, "-" * width) for title, width in zip(titles, widths, strict=True)]
    yield "\n".join(padded_lines(heading, widths, left)) + "\n"
    for batch in batches_of(rows):
        columns = [field.cells for field in fields_of(header, batch)]
        yield "\n".join(padded_lines(columns, widths, left)) + "\n"


def csv_pieces(header: Sequence[str], batches: Iterable[Rows], *, keep_points: bool = False) -> Iterator[str]:
    """With `keep_points` a whole float is written as 3.0, so that a reader takes its column for floats."""
    number = (lambda cell: cell) if keep_points else _text
    for rows in itertools.chain([[header]], batches):
        text = io.StringIO()
        csv.writer(text, lineterminator="\n").writerows(
            [spreadsheet_text(cell) if isinstance(cell, str) else number(cell) for cell in row]
            for row in rows
        )
        yield text.getvalue()


def json_pieces(batches: Iterable[Sequence[Any]]) -> Iterator[str]:
    """One list, with a record on each line."""
    yield "["
    for index, records in enumerate(filter(None, batches)):
        yield (",\n" if index else "\n") + ",\n".join(map(to_json, records))
    yield "\n]\n"


def markdown_pieces(header: Sequence[str], rows: Rows, left: Sequence[bool] = ()) -> Iterator[str]:
    """Unless `left` says otherwise, a column that has any text is aligned left."""
    if not left:
        with_text = {index for row in rows for index, cell in enumerate(row) if isinstance(cell, str)}
        left = [index in with_text for index in range(len(header))]
    yield _markdown_line(header)
    yield "|" + "|".join("---" if is_left else "---:" for is_left in left) + "|\n"
    yield from map(_markdown_line, rows)


def markdown_view(view: View) -> Iterator[str]:
    """A table for people, with its title above it and its remarks as a list below."""
    rows = list(zip(*([" ".join(cell.split()) for cell in own.cells] for own in view.fields), strict=True))
    yield f"**{_markdown_text(view.title)}**\n\n"
    yield from markdown_pieces([own.title for own in view.fields], rows, [own.left for own in view.fields])
    if view.remarks:
        yield "\n" + "".join(f"- {_markdown_text(remark)}\n" for remark in view.remarks)


def _text(cell: Cell) -> str:
    if isinstance(cell, float):
        return "" if math.isnan(cell) else float_text(cell)
    return "" if cell is None else str(cell)


def _has_text(cells: Iterable[Cell]) -> bool:
    return str in set(map(type, cells))


def _markdown_line(row: Sequence[Cell]) -> str:
    return "| " + " | ".join(_markdown_text(_text(cell)) for cell in row) + " |\n"


def _markdown_text(text: str) -> str:
    return _MARKDOWN_SYNTAX.sub(r"\\\1", printable(text))
