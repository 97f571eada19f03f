"""Writing results to standard output, and notes to standard error."""

import itertools
import os
import sys
from collections.abc import Iterator, Sequence
from typing import Any

from exactile.notation import printing
from exactile.notation.json_text import to_json
from exactile.notation.text import printable


def print_json(document: Any) -> None:
    """Print strict JSON: NaN is null, and an infinity or a `Fraction` is a string."""
    print(to_json(document, indent=2))


def print_json_list(records: Iterator[Any]) -> None:
    """Print a list of records. A long one gets one record a line."""
    if len(first := list(itertools.islice(records, 1000))) < 1000:
        print_json(first)
    else:
        sys.stdout.writelines(printing.json_pieces(printing.batches_of(itertools.chain(first, records))))


def print_rows(header: Sequence[str], rows: printing.Rows, style: str = "table") -> None:
    """Print rows with every digit, in the `style` "table", "csv" or "markdown"."""
    if style == "csv":
        pieces = printing.csv_pieces(header, printing.batches_of(rows))
    else:
        pieces = (printing.markdown_pieces if style == "markdown" else printing.table_pieces)(header, rows)
    sys.stdout.writelines(pieces)


def terminal_width() -> int | None:
    """How many columns the screen has, or None if the results go to a pipe or a file."""
    return terminal_size().columns if sys.stdout.isatty() else None


def terminal_size() -> os.terminal_size:
    import shutil  # It loads three compressors.

    return shutil.get_terminal_size()


def can_print(text: str) -> bool:
    return text.encode(sys.stdout.encoding, "replace").decode(sys.stdout.encoding) == text


def print_text(text: str) -> None:
    micro = "\N{MICRO SIGN}"
    print(text if can_print(micro) else text.replace(f" {micro}s", " us"))


def note(*messages: str) -> None:
    """Tell the user what is not a result, a line for each message."""
    for message in messages:
        print(printable(message), file=sys.stderr)
