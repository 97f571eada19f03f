"""What is learned of a workbook, and changed in it, before calamine reads it.

calamine gives no number formats, and rounds durations. So a cell whose format matters is rewritten as text:
MARK, a letter for its kind, and the number that it stores.
"""

from dataclasses import dataclass, field
from decimal import Decimal
from typing import NamedTuple, TypeAlias

from exactile.tables.request.errors import InputError
from exactile.tables.request.limits import MAX_REPEATED_TEXT_BYTES, MAX_SHEET_CELLS

MARK = "\ue001"

Merge: TypeAlias = tuple[tuple[int, int], tuple[int, int]]  # the first and last row and column, from 0


@dataclass
class Prepared:
    parts: dict[str, bytes] = field(default_factory=dict)  # those that changed, by path
    row_numbers: dict[str, dict[int, int]] = field(default_factory=dict)  # true ones, by sheet and new number
    merges: dict[int, list[Merge]] | None = None  # by the sheet's index; None to ask calamine


class Shown(NamedTuple):
    """A cell as its format shows it."""

    number: float
    unit: str  # % or s
    is_clock: bool = False  # as in 09:30:00, which may be a time of day


def unmarked(cell: str) -> Shown | str:
    """What a marked cell stands for: a share (%), or days as a duration (d) or on a clock (:)."""
    try:
        number = float(cell[2:])
    except ValueError:
        return cell
    if not abs(number) < 1e300:
        return cell
    # The last digits are the noise of holding a share, or a part of a day, in binary.
    if cell[1] == "%":
        return Shown(float(Decimal(f"{number:.15g}").scaleb(2)), "%")
    return Shown(float(f"{number * 86400:.14g}"), "s", cell[1] == ":")


def check_size(name: str, cells: int, text_bytes: int = 0) -> None:
    if cells > MAX_SHEET_CELLS:
        raise InputError(f"{name} spans more than the limit of {MAX_SHEET_CELLS:,} cells", "save it as CSV")
    if text_bytes > MAX_REPEATED_TEXT_BYTES:
        raise InputError(
            f"{name} repeats text past the limit of {MAX_REPEATED_TEXT_BYTES >> 20} MiB", "save it as CSV"
        )
