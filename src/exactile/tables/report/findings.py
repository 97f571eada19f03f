"""The findings of `why`, as rows, as JSON and as a table for people."""

import datetime as dt
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from exactile.notation.json_text import json_value
from exactile.notation.layout import Field, View
from exactile.notation.readable import aligned, figure
from exactile.notation.text import counted, printable
from exactile.tables.convert.column_types import ColumnType
from exactile.tables.request import times

ALL_ROWS = "all rows"


@dataclass
class Finding:
    where: dict[str, str]
    start: int
    end: int  # the first moment after it
    count: int
    usual: list[Any]  # p50 and p95 of the rows that meet the conditions outside the stretch
    during: list[Any]

    @property
    def conditions(self) -> str:
        return " ".join(f"{name}={label}" for name, label in self.where.items()) or ALL_ROWS


@dataclass
class Findings:
    items: Sequence[Finding]
    column: ColumnType
    title: str
    zone: dt.tzinfo
    digits: int | None
    incomplete: int  # the rows with no time or no value

    @property
    def header(self) -> list[str]:
        return ["where", "start", "end", "count", "usual_p50", "usual_p95", "during_p50", "during_p95"]

    def __len__(self) -> int:
        return len(self.items)

    def __iter__(self) -> Iterator[tuple[Any, ...]]:
        return (
            (own.conditions, *self._stretch(own), own.count, *own.usual, *own.during) for own in self.items
        )

    def records(self) -> Iterator[dict[str, Any]]:
        for own in self.items:
            start, end = self._stretch(own)
            usual, during = (
                dict(zip(("50", "95"), map(json_value, side), strict=True))
                for side in (own.usual, own.during)
            )
            where = {name: label or None for name, label in own.where.items()}
            yield {
                "where": where,
                "start": start,
                "end": end,
                "count": own.count,
                "usual": usual,
                "during": during,
            }

    def view(self) -> View:
        if not self.items and self.incomplete:
            unseen = counted(self.incomplete, "row")
            return View(
                f"{self.title}: no slowdown found, but trouble may hide in {unseen} with no time or no value",
                [],
            )
        if not self.items:
            return View(f"{self.title}: nothing was much worse than usual", [])

        def changes(index: int) -> list[str]:
            sides = ([own.usual[index] for own in self.items], [own.during[index] for own in self.items])
            texts = (
                aligned([figure(value, self.column.unit, self.digits) for value in side]) for side in sides
            )
            return [f"{usual} -> {during}" for usual, during in zip(*texts, strict=True)]

        starts, ends = zip(*map(self._short_stretch, self.items), strict=True)
        fields = [
            Field("#", [str(number + 1) for number in range(len(self))], names_rows=True),
            Field("where", [printable(own.conditions) for own in self.items], left=True),
            Field("from", starts, left=True),
            Field("until", ends, left=True),
            Field("count", [f"{own.count:,}" for own in self.items]),
            Field("p50", changes(0)),
            Field("p95", changes(1)),
        ]
        return View(f"{self.title}: usual -> during, with times in {self.zone}", fields)

    def _stretch(self, finding: Finding) -> tuple[str, str]:
        return times.iso_text(finding.start, self.zone), times.iso_text(finding.end, self.zone)

    def _short_stretch(self, finding: Finding) -> tuple[str, str]:
        """Without the zone, the seconds or the time of day where they say nothing, and with a date once."""
        start, end = (text[:19].replace("T", " ") for text in self._stretch(finding))
        for ending in (" 00:00:00", ":00"):
            if start.endswith(ending) and end.endswith(ending):
                start, end = start.removesuffix(ending), end.removesuffix(ending)
                break
        return start, end.removeprefix(start[:11]) if len(start) > 10 else end
