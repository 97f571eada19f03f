"""The findings of `why`, as rows, as JSON and as a table for people."""

import datetime as dt
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from exactile.notation.json_text import json_value
from exactile.notation.layout import Field, View
from exactile.notation.readable import Figure, aligned, figure, to_digits
from exactile.notation.text import NO_VALUE, counted, printable
from exactile.tables.convert.column_types import ColumnType
from exactile.tables.incidents.records import Figures
from exactile.tables.report.results import reported
from exactile.tables.request import times

ALL_ROWS = "all rows"


class Finding(NamedTuple):
    where: dict[str, str]
    start: int
    end: int  # the first moment after it
    is_new: bool  # so that it has no rows at other times, and `usual` is of all the other rows
    usual: Figures
    during: Figures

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
    untimed: int  # the rows with no time

    @property
    def header(self) -> list[str]:
        figures = ["usual_p50", "usual_p95", "during_p50", "during_p95", "usual_missing", "during_missing"]
        return ["where", "start", "end", "count", *figures, "new"]

    def __len__(self) -> int:
        return len(self.items)

    def __iter__(self) -> Iterator[tuple[Any, ...]]:
        for own in self.items:
            figures = (*self._percentiles(own.usual), *self._percentiles(own.during), *_missing_shares(own))
            rounded = (to_digits(cell, self.digits) if cell and self.digits else cell for cell in figures)
            yield own.conditions, *self._stretch(own), own.during.rows, *rounded, own.is_new

    def records(self) -> Iterator[dict[str, Any]]:
        for own, row in zip(self.items, self, strict=True):
            cell = dict(zip(self.header, map(json_value, row), strict=True))
            sides = ("usual", "during")
            yield {
                "where": {name: label or None for name, label in own.where.items()},
                **{name: cell[name] for name in ("start", "end", "count")},
                **{side: {p: cell[f"{side}_p{p}"] for p in ("50", "95")} for side in sides},
                **({"missing": {side: cell[f"{side}_missing"] for side in sides}} if _has_gaps(own) else {}),
                **({"new": True} if own.is_new else {}),
            }

    def view(self) -> View:
        if not self.items:
            unseen = f"no slowdown found, but trouble may hide in {counted(self.untimed, 'row')} with no time"
            return View(
                f"{self.title}: {unseen if self.untimed else 'nothing was much worse than usual'}", []
            )

        def changes(name: str, pairs: Iterable[Sequence[Any]], unit: str | None, digits: int | None) -> Field:
            usual, during = (
                aligned([Figure(NO_VALUE) if cell is None else figure(cell, unit, digits) for cell in side])
                for side in zip(*pairs, strict=True)
            )
            return Field(name, list(map("{} -> {}".format, usual, during)))

        items, unit = self.items, self.column.unit
        sides = [(self._percentiles(own.usual), self._percentiles(own.during)) for own in items]
        starts, ends = zip(*map(self._short_stretch, items), strict=True)
        conditions = [f"{own.conditions} (new)" if own.is_new else own.conditions for own in items]
        fields = [
            Field("#", [str(number + 1) for number in range(len(self))], names_rows=True),
            Field("where", list(map(printable, conditions)), left=True),
            Field("from", starts, left=True),
            Field("until", ends, left=True),
            Field("count", [f"{own.during.rows:,}" for own in items]),
            changes("p50", [(usual[0], during[0]) for usual, during in sides], unit, self.digits),
            changes("p95", [(usual[1], during[1]) for usual, during in sides], unit, self.digits),
        ]
        if any(map(_has_gaps, items)):
            fields.append(changes("missing", map(_missing_shares, items), "%", self.digits or 2))
        remark = "what is new has no earlier rows, so its usual figures are those of all the other rows"
        remarks = [remark] if any(own.is_new for own in items) else []
        return View(f"{self.title}: usual -> during, with times in {self.zone}", fields, remarks)

    def _percentiles(self, side: Figures) -> list[Any]:
        has_values = side.rows > side.missing
        return [reported(own, self.column, self.zone) if has_values else None for own in (side.p50, side.p95)]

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


def _has_gaps(finding: Finding) -> bool:
    return bool(finding.usual.missing or finding.during.missing)


def _missing_shares(finding: Finding) -> list[float]:
    return [100 * side.missing / max(side.rows, 1) for side in (finding.usual, finding.during)]
