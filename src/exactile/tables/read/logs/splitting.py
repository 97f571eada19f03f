"""Splitting a log's lines by its layout."""

import itertools
import re
from fractions import Fraction

from exactile import _kernel
from exactile._kernel import Cells
from exactile.notation.numbers import number_text
from exactile.notation.text import quoted
from exactile.tables.read.batches import Batch, Reading, Source
from exactile.tables.read.logs.layout import Derived, LogLayout, Shape
from exactile.tables.read.text import RawBatch
from exactile.tables.request.errors import InputError
from exactile.tables.request.names import find_name

_AMOUNT = r"\d{1,12}(?:\.\d{1,9})?"
_ATTEMPTS = re.compile(rf"(?:-|{_AMOUNT})(?:(?:, | : )(?:-|{_AMOUNT}))+", re.ASCII)


class LogSplitter:
    """Threads may share one. `format_name` is what messages call the layout."""

    def __init__(self, layout: LogLayout, source: Source, reading: Reading, format_name: str):
        self._layout, self._source, self._reading, self._format_name = layout, source, reading, format_name
        self._fields = layout.for_kernel()
        self._makers = {name: Derived([name], lambda cells: cells) for name in layout.names} | layout.derived
        source.units |= {field.name: field.unit for field in layout.fields if field.unit}
        source.minus_one_is_missing = layout.minus_one_is_missing
        source.dash_is_zero = ("body_bytes_sent", "bytes") if "body_bytes_sent" in layout.names else ()
        for given in reading.selection.named:
            alias = None if find_name(given, layout.names) else find_name(given, layout.aliases)
            if alias and (name := layout.aliases[alias]) in self._makers:
                self._makers[alias] = self._makers[name]
                source.units |= {alias: source.units[name]} if name in source.units else {}
        self.names = list(self._makers)
        source.shown_if_filled = [name for name in self.names if name not in source.units]

    def split(self, raw: RawBatch) -> Batch:
        layout, source = self._layout, self._source
        raw.check_encoding(source.name)
        read = list(itertools.compress(self.names, self._reading.wanted(self.names, source)))
        needed = {field for name in read for field in self._makers[name].fields}
        wanted = [name in needed for name in layout.field_names]
        required = layout.required or len(wanted) + 1
        split = _kernel.split_log(raw.data, raw.size, layout.literals[0], self._fields, wanted, required)
        batch = raw.batch(source, self.names, list(itertools.compress(layout.field_names, wanted)), split)
        self._sum_attempts(batch)
        fields = batch.columns
        batch.columns = {
            name: self._makers[name].make(*(fields[field] for field in self._makers[name].fields))
            for name in read
        }
        if batch.bad_count:
            self._blame(batch, raw, split)
        return batch

    def _sum_attempts(self, batch: Batch) -> None:
        for name, shape, unit, *_ in self._layout.fields:
            cells = batch.columns.get(name)
            if (
                unit
                and shape in (Shape.LIST, Shape.ESCAPED)
                and isinstance(cells, Cells)
                and b" " in cells.joined()
            ):
                batch.columns[name] = Cells.of_texts([_sum_of_attempts(cell) for cell in cells.texts()])
                batch.notes.append(
                    f"where nginx tried several upstreams, {quoted(name)} is the sum of the attempts"
                )

    def _blame(self, batch: Batch, raw: RawBatch, split: _kernel.Split) -> None:
        bad = split.bad_lines
        if sign := self._layout.sign_of_a_record:
            bad = pass_over_other_messages(batch, raw, bad, sign)
        if bad:
            detail = f", {self._mismatch(split.bad_reason)}" if not sign else ""
            batch.fault = InputError(
                f"{raw.quote(self._source, bad[0])} does not match the {self._format_name}{detail}",
                "correct that",
            )

    def _mismatch(self, literals_found: int) -> str:
        names, literals = self._layout.field_names, self._layout.literals
        if literals_found == len(literals):
            return f"which ends with ${names[-1]} where the line goes on, or lacks another of its fields"
        place = f"after ${names[literals_found - 1]}" if literals_found else "at the start"
        return f"which has {quoted(literals[literals_found])} {place}"


def pass_over_other_messages(
    batch: Batch, raw: RawBatch, bad: list[int], sign: re.Pattern[bytes]
) -> list[int]:
    """Gives the `bad` lines that have the `sign` of a record. The others are counted, and are no fault."""
    lines = raw.data.split(b"\n", bad[-1] + 1)
    others = [offset for offset in bad if not sign.search(lines[offset])]
    if others:
        batch.other_messages = len(others), raw.quote(batch.source, others[0])
        batch.bad_count -= len(others)
    return sorted(set(bad) - set(others))


def _sum_of_attempts(cell: str) -> str:
    """
    >>> _sum_of_attempts("0.1, 0.2 : -")
    '0.3'
    """
    if not _ATTEMPTS.fullmatch(cell):
        return cell
    amounts = re.findall(_AMOUNT, cell)
    return number_text(sum(map(Fraction, amounts), Fraction())) if amounts else "-"
