"""`Changes`: what `compare_files` returns."""

import math
import shutil
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from exactile.notation.json_text import json_value
from exactile.notation.layout import html_lines
from exactile.notation.readable import to_digits
from exactile.notation.text import printable
from exactile.percentiles.inference.results import Interval
from exactile.tables.aggregate.group_keys import Label, labels_of
from exactile.tables.report.changes_view import ChangeTable
from exactile.tables.report.judging import Change


@dataclass(repr=False, eq=False)
class Changes:
    """What `compare_files` found.

    `rows` is the command's JSON. `notes` says what was skipped or assumed, and `failures` why a gate failed.
    """

    table: ChangeTable
    notes: list[str]
    failures: list[str]

    @cached_property
    def rows(self) -> list[dict[str, Any]]:
        return list(self.iter_rows())

    def iter_rows(self) -> Iterator[dict[str, Any]]:
        """`rows`, one at a time."""
        table = self.table
        for row, labels in zip(table.rows, self._labels(), strict=True):
            found = row.comparison
            yield {
                "column": row.pair.column.name,
                **({"unit": row.unit} if row.unit else {}),
                "group": dict(zip(table.key_names, labels, strict=True)),
                **({} if table.baseline is None else {"baseline": table.baseline}),
                "measure": row.measure.name,
                "percentile": _percentile(row),
                "before": json_value(self._number(found.before.value)),
                "after": json_value(self._number(found.after.value)),
                "count": dict(zip(("before", "after"), row.counts, strict=True)),
                "change": self._interval(found.change),
                "difference": self._interval(found.difference),
                "verdict": found.verdict,
                "basis": found.basis,
                **({"reason": found.reason} if found.reason else {}),
                **({"failure": row.objection} if row.objection else {}),
            }

    @property
    def header(self) -> list[str]:
        """The names of the cells that iterating gives."""
        figures = [f"{name}{part}" for name in ("change", "difference") for part in ("", "_low", "_high")]
        names = ["percentile", "before", "after", *figures, "verdict", "basis", "reason"]
        names += ["measure", "count_before", "count_after", "failure"]
        keys = (f"{key} (key)" if key in ("column", *names) else key for key in self.table.key_names)
        return ["column", *keys, *names]

    def __len__(self) -> int:
        return len(self.table.rows)

    def __iter__(self) -> Iterator[tuple[Any, ...]]:
        for row, labels in zip(self.table.rows, self._labels(), strict=True):
            found = row.comparison
            shifts = [
                number
                for own in (found.change, found.difference)
                for number in (own.value, own.low, own.high)
            ]
            numbers = map(self._number, [found.before.value, found.after.value, *shifts])
            start = row.pair.column.name, *labels, row.measure.label or None
            yield (
                *start,
                *numbers,
                found.verdict,
                found.basis,
                found.reason,
                row.measure.name,
                *row.counts,
                row.objection,
            )

    def to_text(self, width: int = 80) -> str:
        """The table as a terminal of that width shows it."""
        return self.table.view().text(width)

    def __repr__(self) -> str:
        lines = map(printable, [*self.notes, *self.failures])
        return "\n".join([self.to_text(shutil.get_terminal_size().columns), *lines])

    def _repr_html_(self) -> str:
        return self.table.view().html() + html_lines([*self.notes, *self.failures])

    def _labels(self) -> Sequence[Sequence[Label]]:
        columns = zip(*(row.pair.texts for row in self.table.rows), strict=True)
        labels = [labels_of([text or "" for text in texts]) for texts in columns]
        return list(zip(*labels, strict=True)) or [()] * len(self.table.rows)

    def _interval(self, interval: Interval) -> dict[str, Any]:
        return {part: json_value(self._number(getattr(interval, part))) for part in ("value", "low", "high")}

    def _number(self, number: float) -> float | None:
        return (
            None
            if math.isnan(number)
            else to_digits(number, self.table.digits)
            if self.table.digits
            else number
        )


def _percentile(row: Change) -> float | None:
    p = 100 * row.measure.q
    return None if row.measure.counts_rows else int(p) if p.denominator == 1 else float(p)
