"""Printing results as a table, JSON, CSV or Markdown. Text in a cell stays text in each of them."""

import csv
import json
import math
import re
import sys
from collections.abc import Sequence
from fractions import Fraction
from typing import Any, TypeAlias

# A `str` is text, and is escaped. Numbers are printed in full; None is an empty cell.
Cell: TypeAlias = str | int | float | Fraction | None

_MARKDOWN_SYNTAX = re.compile(r"([\\`*\[\]<>|~&$]|(?<![^\W_])_|_(?![^\W_]))")
_FORMULA_START = ("=", "+", "-", "@", "\t", "\r")


def print_json(document: Any) -> None:
    """Print strict JSON: NaN is null, and an infinity or a `Fraction` is a string."""
    print(json.dumps(_json_ready(document), indent=2, allow_nan=False))


def print_rows(header: Sequence[str], rows: Sequence[Sequence[Cell]], style: str = "table") -> None:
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


def _text_columns(header: Sequence[str], rows: Sequence[Sequence[Cell]]) -> list[bool]:
    return [any(isinstance(row[index], str) for row in rows) for index in range(len(header))]


def _print_table(header: Sequence[str], rows: Sequence[Sequence[Cell]]) -> None:
    # Cells are never wrapped or cut to fit a terminal: part of a number is a wrong number.
    from rich.cells import cell_len

    lines = [[printable(cell_text(cell)) or "-" for cell in row] for row in (header, *rows)]
    widths = [max(map(cell_len, column)) for column in zip(*lines, strict=True)]
    lines.insert(1, ["-" * width for width in widths])
    left = _text_columns(header, rows)
    for line in lines:
        cells = zip(line, widths, left, strict=True)
        padded = ((text, " " * (width - cell_len(text)), is_text) for text, width, is_text in cells)
        print("  ".join(text + pad if is_text else pad + text for text, pad, is_text in padded).rstrip())


def _print_csv(header: Sequence[str], rows: Sequence[Sequence[Cell]]) -> None:
    def inert(cell: Cell) -> str:
        if isinstance(cell, str) and (cell.startswith(_FORMULA_START) or cell.lstrip()[:1] in _FORMULA_START):
            return "'" + printable(cell)
        return printable(cell_text(cell))

    csv.writer(sys.stdout, lineterminator="\n").writerows(map(inert, row) for row in (header, *rows))


def _print_markdown(header: Sequence[str], rows: Sequence[Sequence[Cell]]) -> None:
    def line(row: Sequence[Cell]) -> str:
        return "| " + " | ".join(_MARKDOWN_SYNTAX.sub(r"\\\1", printable(cell_text(c))) for c in row) + " |"

    rule = "|" + "|".join("---" if is_text else "---:" for is_text in _text_columns(header, rows)) + "|"
    print(line(header), rule, *map(line, rows), sep="\n")
