"""Telling from a file's first lines what stands between its cells."""

import re
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from exactile.notation.options import option
from exactile.notation.text import quoted
from exactile.tables.read.batches import Reading
from exactile.tables.read.delimited.sample import (
    NO_SEPARATOR,
    NUMBER,
    SAMPLE_LINES,
    TEXT,
    TIME,
    Row,
    records_of,
    sample_rows,
)
from exactile.tables.request.errors import InputError

_CANDIDATES = "\t;|,"  # a tie goes to the earlier: decimal commas can pass for separators, never the reverse
_QUOTED_TEXT = r'(?<![^\t;|,\r\n]) *+"(?:[^"]++|"")*+'
_CLOSING_QUOTE = r'"(?= *+(?:[\t;|,\r\n]|\Z))'
_QUOTED_VALUE = re.compile(r' *"([^\t;|,\r\n]*|[-+\d.,e ]*)"')


class _Trial(NamedTuple):
    """How well one separator splits the lines."""

    agreeing: int  # rows of the commonest width above 1
    split: int  # rows of any width above 1
    separator: str


def find_separator(name: str, first_line: int, lines: Sequence[str], reading: Reading, usual: str) -> str:
    """The separator that splits most lines alike, unless they are one column. `usual` is the name's."""
    lines = _without_quoted_text(lines)
    trials = {separator: _try(lines, separator) for separator in _CANDIDATES}
    best = max(trials.values(), key=lambda trial: (trial.agreeing, trial.split))
    # Each line as one cell.
    whole = [row for row in sample_rows(lines, NO_SEPARATOR, reading.options.missing_words) if row.filled]
    if not best.split:
        if _is_spaced(name, first_line, lines, whole, reading):
            return " "
        return NO_SEPARATOR if usual == "," else usual
    if not _is_one_column(lines, whole, best):
        return best.separator
    if whole[0].is_one_value and trials[","].agreeing == len(whole) > 1 and reading.options.decimal is None:
        raise InputError(
            f"{name}, line {first_line + whole[0].start}: {quoted(whole[0].cells[0])} "
            "could be one number or several",
            f"pass {option('separator', ',')} for columns, or give the decimal mark with {option('decimal')}",
        )
    return NO_SEPARATOR


def _try(lines: Sequence[str], separator: str) -> _Trial:
    widths = Counter(len(cells) for _, cells in records_of(lines, separator) if len(cells) > 1)
    return _Trial(max(widths.values(), default=0), widths.total(), separator)


def _is_one_column(lines: Sequence[str], whole: Sequence[Row], best: _Trial) -> bool:
    """Whether the lines are single values, such as 1,5, though `best` splits some."""
    first_value = next((index for index, row in enumerate(whole) if row.is_one_value), None)
    if first_value is None or (best.separator != "," and 2 * best.agreeing > len(whole)):
        return False
    texts = sum(row.looks == TEXT for row in whole)
    if texts and best.agreeing == len(whole):
        return False
    if first_value == 0:
        return 2 * texts <= len(whole)
    # Below a header of several names, a line with one value is a row that is cut short.
    header = whole[first_value - 1]
    records = records_of(lines[header.start : header.end], best.separator)
    return best.agreeing == 1 or not any(any(cells[1:]) for _, cells in records)


def _is_spaced(
    name: str, first_line: int, lines: Sequence[str], whole: Sequence[Row], reading: Reading
) -> bool:
    """Whether each line below any header has as many numbers between spaces. `whole` has them unsplit."""
    trimmed = [line.rstrip() + "\n" for line in lines]
    rows = [row for row in sample_rows(trimmed, " ", reading.options.missing_words) if row.filled]
    if len({len(row.cells) for row in rows}) != 1 or len(rows[0].cells) == 1:
        return False
    top = 1 if TEXT in rows[0].looks else 0
    if len(rows) == top or any(TEXT in row.looks or TIME in row.looks for row in rows[top:]):
        return False
    if any(row.looks != NUMBER for row in whole[top:]):
        return True
    if reading.options.decimal is None:
        raise InputError(
            f"{name}, line {first_line + whole[top].start}: {quoted(whole[top].cells[0])} "
            "could be one number or several",
            f"pass {option('separator', 'none')} or {option('separator', 'space')}",
        )
    return False


def _without_quoted_text(lines: Sequence[str]) -> list[str]:
    """The lines with a word for each quoted text, since the tabs in a stack trace separate nothing."""

    def stand_in(cell: re.Match[str]) -> str:
        return cell[0] if _QUOTED_VALUE.fullmatch(cell[0]) else '"text"'

    # Only where the sample has been cut short may a quote be open at its end.
    closing = _CLOSING_QUOTE if len(lines) < SAMPLE_LINES else rf"(?:{_CLOSING_QUOTE}|\Z)"
    text = re.sub(_QUOTED_TEXT + closing, stand_in, "".join(lines))
    return re.findall(r"[^\r\n]*(?:\r\n|\r|\n)|[^\r\n]+", text)
