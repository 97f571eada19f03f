"""Printing results as a table, JSON, CSV or Markdown. Text in a cell stays text in each of them."""

import contextlib
import csv
import itertools
import json
import math
import os
import re
import sys
from collections.abc import Iterable, Iterator, Sequence
from fractions import Fraction
from typing import Any, TypeAlias

from exactile._spreadsheets import formula_guard

# A `str` is text, and is escaped. Numbers are printed in full; None is an empty cell.
Cell: TypeAlias = str | int | float | Fraction | None
# Rows are read more than once, so they can't be an iterator.
Rows: TypeAlias = Iterable[Sequence[Cell]]

_MARKDOWN_SYNTAX = re.compile(r"([\\`*\[\]<>|~&$]|(?<![^\W_])_|_(?![^\W_]))")


def print_json(document: Any) -> None:
    """Print strict JSON: NaN is null, and an infinity or a `Fraction` is a string."""
    print(json.dumps(_json_ready(document), indent=2, allow_nan=False))


def print_json_list(records: Iterator[Any]) -> None:
    """Print records that are already plain JSON values. A long list gets one record a line."""
    if len(first := list(itertools.islice(records, 1000))) < 1000:
        return print_json(first)
    encode, opening = json.JSONEncoder(allow_nan=False).encode, "[\n"
    for record in itertools.chain(first, records):
        sys.stdout.write(opening + encode(record))
        opening = ",\n"
    return print("\n]")


@contextlib.contextmanager
def reader_may_leave() -> Iterator[None]:
    """Stop printing, with no error, when the reader of a pipe has seen enough, as `head` does."""
    try:
        yield
        sys.stdout.flush()
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def print_rows(header: Sequence[str], rows: Rows, style: str = "table") -> None:
    """Print rows in the `style` "table", "csv" or "markdown"."""
    {"table": _print_table, "csv": _print_csv, "markdown": _print_markdown}[style](header, rows)


def note(message: str) -> None:
    """Tell the user something that is not a result."""
    print(printable(message), file=sys.stderr)


def printable(text: str) -> str:
    """`text` with its control characters spelled out, so that it can't steer a terminal."""
    return text if text.isprintable() else "".join(c if c.isprintable() else repr(c)[1:-1] for c in text)


def cell_text(cell: Cell) -> str:
    if isinstance(cell, float):
        return "" if math.isnan(cell) else float.__repr__(cell).removesuffix(".0")
    return "" if cell is None else str(cell)


def _json_ready(item: Any) -> Any:
    if isinstance(item, dict):
        return {key: _json_ready(value) for key, value in item.items()}
    if isinstance(item, list | tuple):
        return [_json_ready(value) for value in item]
    if isinstance(item, float) and not math.isfinite(item):
        return None if math.isnan(item) else str(item)
    return str(item) if isinstance(item, Fraction) else item


def _text_columns(header: Sequence[str], rows: Rows) -> list[bool]:
    is_text = [False] * len(header)
    for columns in _column_blocks(rows):
        is_text = [was or str in set(map(type, column)) for was, column in zip(is_text, columns, strict=True)]
    return is_text


def _column_blocks(rows: Rows) -> Iterator[list[tuple[Cell, ...]]]:
    """Some thousands of rows at a time, as columns, so that a long result is never all in memory."""
    rows = iter(rows)
    while block := list(itertools.islice(rows, 10_000)):
        yield list(zip(*block, strict=True))


def _widths(texts: Sequence[str]) -> Iterable[int]:
    if all(map(str.isascii, texts)):
        return map(len, texts)
    from rich.cells import cell_len

    return map(cell_len, texts)


def _print_table(header: Sequence[str], rows: Rows) -> None:
    # Cells are never wrapped or cut to fit a terminal: part of a number is a wrong number.
    def texts(column: Iterable[Cell]) -> list[str]:
        return [printable(cell_text(cell)) or "-" for cell in column]

    def print_block(columns: Sequence[Sequence[Cell]]) -> None:
        padded = []
        for own, width, is_text in zip(map(texts, columns), widths, left, strict=True):
            pad = str.ljust if is_text else str.rjust
            padded.append(
                [pad(text, width + len(text) - used) for text, used in zip(own, _widths(own), strict=True)]
            )
        print("\n".join("  ".join(line).rstrip() for line in zip(*padded, strict=True)))

    widths, left = list(_widths(texts(header))), [False] * len(header)
    for columns in _column_blocks(rows):
        for index, column in enumerate(columns):
            widths[index] = max(widths[index], *_widths(texts(column)))
            left[index] |= any(isinstance(cell, str) for cell in column)
    print_block([(name, "-" * width) for name, width in zip(header, widths, strict=True)])
    for columns in _column_blocks(rows):
        print_block(columns)


def _print_csv(header: Sequence[str], rows: Rows) -> None:
    def inert(cell: Cell) -> str:
        if not isinstance(cell, str):
            return cell_text(cell)
        return formula_guard(cell) + printable(cell)

    csv.writer(sys.stdout, lineterminator="\n").writerows(
        map(inert, row) for row in itertools.chain([header], rows)
    )


def _print_markdown(header: Sequence[str], rows: Rows) -> None:
    def line(row: Sequence[Cell]) -> str:
        return "| " + " | ".join(_MARKDOWN_SYNTAX.sub(r"\\\1", printable(cell_text(c))) for c in row) + " |"

    rule = "|" + "|".join("---" if is_text else "---:" for is_text in _text_columns(header, rows)) + "|"
    print(line(header), rule, sep="\n")
    sys.stdout.writelines(line(row) + "\n" for row in rows)
