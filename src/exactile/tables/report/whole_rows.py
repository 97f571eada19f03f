"""The table that --worst gives: whole rows of the input."""

import datetime as dt
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from exactile._records import record
from exactile.notation.json_text import json_value
from exactile.notation.layout import Field, View, fits
from exactile.notation.readable import aligned, figure, to_digits
from exactile.notation.text import counted, label_text, printable
from exactile.tables.aggregate.group_keys import labels_of
from exactile.tables.aggregate.worst_rows import WholeRow
from exactile.tables.convert.column_types import ColumnType
from exactile.tables.report.results import reported


@record
class WholeRows:
    """The column that ranks them has its values as they were read. The others are typed as keys are."""

    rows: Sequence[WholeRow]
    column: ColumnType
    smallest: bool
    zone: dt.tzinfo
    digits: int | None
    empty_columns: Mapping[str, Any]

    def __post_init__(self) -> None:
        self.header = list(
            dict.fromkeys([*(name for row in self.rows for name in row.cells), self.column.name])
        )
        self.texts = {name: [row.cells.get(name, "") for row in self.rows] for name in self.header}
        self._values = [reported(row.value, self.column, self.zone) for row in self.rows]

    def __len__(self) -> int:
        return len(self._values)

    def __iter__(self) -> Iterator[tuple[Any, ...]]:
        return zip(*self.columns().values(), strict=True)

    def columns(self) -> dict[str, list[Any]]:
        values = self._values
        if self.digits and self.column.kind != "time":
            values = [to_digits(value, self.digits) for value in values]
        return {
            name: values if name == self.column.name else labels_of(own) for name, own in self.texts.items()
        }

    def records(self) -> Iterator[dict[str, Any]]:
        return (dict(zip(self.header, map(json_value, row), strict=True)) for row in self)

    def view(self, width: int, most_rows: int | None = None) -> View:
        column, values = self.column, self._values[:most_rows]
        if column.kind != "time":
            values = aligned([figure(value, column.unit, self.digits) for value in values])
        ranked = Field(printable(column.name), list(map(printable, values)), names_rows=True)
        others = [
            Field(printable(name), [label_text(text or None) for text in own[:most_rows]], left=True)
            for name, own in self.texts.items()
            if name != column.name
        ]
        title = (
            f"{counted(len(self), 'row')} with the {'smallest' if self.smallest else 'largest'} {column.name}"
        )
        if fits([ranked, *others], width) or not values:
            return View(title, [ranked, *others])
        alike = [field for field in others if len(set(field.cells)) == 1]
        remark = "in every row: " + ", ".join(f"{field.title}={field.cells[0]}" for field in alike)
        unlike = [field for field in others if field not in alike]
        return View(title, [ranked, *unlike], [remark] if alike else [])
