"""What is learned of a workbook, and changed in it, before calamine reads it.

calamine gives no number formats, and rounds durations. So in xlsx a cell whose format matters becomes text:
MARK, a letter for its kind, and the number that it stores. In other formats it is put right afterwards.
"""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from decimal import Decimal
from typing import NamedTuple, TypeAlias

from exactile.tables.request.errors import InputError
from exactile.tables.request.limits import MAX_REPEATED_TEXT_BYTES, MAX_SHEET_CELLS

MARK = "\ue001"

Merge: TypeAlias = tuple[tuple[int, int], tuple[int, int]]  # the first and last row and column, from 0


_BUILT_IN_FORMATS = {9: "0%", 10: "0.00%", 46: "[h]:mm:ss"} | dict.fromkeys(
    [18, 19, 20, 21, 45, 47], "h:mm:ss"
)


class Shown(NamedTuple):
    """A cell as its format shows it."""

    number: float
    unit: str  # % or s
    is_clock: bool = False  # as in 09:30:00, which may be a time of day


@dataclass
class Prepared:
    parts: dict[str, bytes] = field(default_factory=dict)  # those that changed, by path
    row_numbers: dict[str, dict[int, int]] = field(default_factory=dict)  # true ones, by sheet and new number
    merges: dict[int, list[Merge]] | None = None  # by the sheet's index; None to ask calamine
    shown: dict[int, dict[tuple[int, int], Shown]] = field(default_factory=dict)  # and by row and column


def kinds_of_styles(format_numbers: Iterable[int], formats: Mapping[int, str]) -> dict[int, str]:
    """The kind of each style whose format matters, by its index."""
    kinds = {number: _kind_of(code) for number, code in {**_BUILT_IN_FORMATS, **formats}.items()}
    return {index: kinds[number] for index, number in enumerate(format_numbers) if kinds.get(number)}


def _kind_of(number_format: str) -> str:
    """
    >>> [_kind_of(code) for code in ("0.0%", '0"%"', "[h]:mm", "mm:ss.000", "d/m/yy h:mm", "[Red]0.00")]
    ['%', '', 'd', ':', '', '']
    """
    code = re.sub(r'"[^"]*"|[\\_*].|\[(?![hms]+\])[^]]*\]|general', "", number_format.lower())
    if "%" in code:
        return "%"
    if "[" in code:
        return "d"
    return ":" if re.search("[hs]", code) and not re.search("[dy]", code) else ""


def shown(kind: str, number: float) -> Shown | None:
    """A stored number of a kind: a share (%), or days as a duration (d) or on a clock (:)."""
    if not abs(number) < 1e300:
        return None
    # The last digits are the noise of holding a share, or a part of a day, in binary.
    if kind == "%":
        return Shown(float(Decimal(f"{number:.15g}").scaleb(2)), "%")
    return Shown(float(f"{number * 86400:.14g}"), "s", kind == ":")


def unmarked(cell: str) -> Shown | str:
    try:
        return shown(cell[1:2], float(cell[2:])) or cell
    except ValueError:
        return cell


def check_size(name: str, cells: int, text_bytes: int = 0) -> None:
    if cells > MAX_SHEET_CELLS:
        raise InputError(f"{name} spans more than the limit of {MAX_SHEET_CELLS:,} cells", "save it as CSV")
    if text_bytes > MAX_REPEATED_TEXT_BYTES:
        raise InputError(
            f"{name} repeats text past the limit of {MAX_REPEATED_TEXT_BYTES >> 20} MiB", "save it as CSV"
        )
