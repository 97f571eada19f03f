"""Deciding whether a column's decimal mark is a point or a comma."""

from collections.abc import Callable, Sequence
from dataclasses import field
from functools import cached_property
from typing import TypeAlias

import numpy as np

from exactile._kernel import Cells
from exactile._records import record
from exactile.tables.read.cells import Parsed, State, parse_numbers

Parser: TypeAlias = Callable[[Cells, str], Parsed]  # takes the decimal mark


@record
class DecimalMarks:
    """The decimal marks of one file's columns. Only a column's own cells set its mark.

    A cell such as 1,5 or 1,234.5 is a number under one mark only, and settles its column. Without one,
    1,234 is ambiguous, and so is 1.234 in a file that may part thousands with points.
    """

    separator: str = ","
    read_top: Callable[[], dict[str, Cells]] = dict  # every column of the file's first rows, unfiltered
    has_own_numbers: bool = False  # as JSON has. They have a point, so 1.234 is never 1234
    used: dict[str, str] = field(default_factory=dict)

    def parse(
        self, name: str, cells: Cells, missing: Sequence[str], given: str | None, parser: Parser | None = None
    ) -> tuple[Parsed, bool]:
        """The cells under the mark that is `given` or fits them, and whether that mark is certain.

        Durations bring their own `parser`.
        """
        read = parser or self.numbers(missing)
        if given:
            parsed, is_certain = read(cells, given), True
        else:
            parsed, is_certain = self._parse_under_own_mark(name, cells, read)
        return parsed, is_certain and not (self.has_own_numbers and parsed.has_thousands_points)

    def numbers(self, missing: Sequence[str]) -> Parser:
        spaced = self.separator != " "  # Where spaces part the fields, 200 512 is two of them.
        return lambda cells, mark: _without_addresses(parse_numbers(cells, mark, missing, spaced))

    def agrees(self, name: str, parsed: Parsed) -> bool:
        """Whether the column's other batches have used the same mark."""
        if not parsed.has(State.MARKED, State.EITHER_COMMA, State.EITHER_POINT):
            return True
        return self.used.setdefault(name, parsed.mark) == parsed.mark

    def _parse_under_own_mark(self, name: str, cells: Cells, read: Parser) -> tuple[Parsed, bool]:
        parsed = _under_better_mark(cells, read)
        if parsed.has(State.MARKED):
            return parsed, self._outweighs_the_usual_mark(parsed, cells)
        if not parsed.has(State.EITHER_COMMA, State.EITHER_POINT):
            return parsed, True
        if name in self._top and (top := _under_better_mark(self._top[name], read)).has(State.MARKED):
            return read(cells, top.mark), self._outweighs_the_usual_mark(top, self._top[name])
        return parsed, not parsed.has(State.EITHER_COMMA) and not self._may_have_thousands_points

    def _outweighs_the_usual_mark(self, parsed: Parsed, cells: Cells) -> bool:
        """Whether enough cells show the mark: one stray 1,5 must not turn 1.234 and 2.345 into thousands."""
        usual, grouped = (",", State.EITHER_COMMA) if self.separator == ";" else (".", State.EITHER_POINT)
        if parsed.mark == usual or not parsed.has(grouped):
            return True
        marked = np.flatnonzero(parsed.mask(State.MARKED))
        return len(marked) >= parsed.count(grouped) or usual.encode() in cells.take(marked).joined()

    @cached_property
    def _top(self) -> dict[str, Cells]:
        return self.read_top()

    @cached_property
    def _may_have_thousands_points(self) -> bool:
        """Whether the file has semicolons between its cells, or a column with decimal commas."""
        columns = (_under_better_mark(cells, self.numbers(())) for cells in self._top.values())
        return self.separator == ";" or any(own.mark == "," and not own.has(State.BAD) for own in columns)


def _under_better_mark(cells: Cells, read: Parser) -> Parsed:
    point = read(cells, ".")
    if not point.has(State.BAD):
        return point
    comma = read(cells, ",")
    return comma if comma.count(State.BAD) < point.count(State.BAD) else point


def _without_addresses(parsed: Parsed) -> Parsed:
    """Cells like 192.168.100.101 are text, unless most of the column's numbers are not like that."""
    if not parsed.has(State.ADDRESS):
        return parsed
    numbers = len(parsed.states) - parsed.count(State.BAD, State.MISSING)
    state = State.MARKED if 2 * parsed.count(State.ADDRESS) < numbers else State.BAD
    parsed.states[parsed.mask(State.ADDRESS)] = state
    return parsed._replace(seen=parsed.seen & ~(1 << State.ADDRESS) | 1 << state)
