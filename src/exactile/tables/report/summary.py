"""The table of results: a row for each column and group, kept as arrays and turned into rows on demand."""

import datetime as dt
from collections.abc import Iterator, Sequence
from typing import Any

from exactile._records import frozen_record
from exactile.notation.json_text import json_value
from exactile.notation.measures import PLAIN, Measure, Measures
from exactile.notation.readable import to_digits
from exactile.tables.aggregate.group_keys import GroupKeys
from exactile.tables.report.histograms import Histograms
from exactile.tables.report.results import ColumnResults, Rows

_ROWS_AT_ONCE = 10_000
_SECTIONS = {"percentile": "percentiles", "low": "intervals", "high": "intervals", "under": "under"}


@frozen_record
class Summary:
    results: Sequence[ColumnResults]
    keys: GroupKeys
    measures: Measures
    zone: dt.tzinfo
    digits: int | None = None
    in_use: Sequence[Measure] = ()  # those that sort or check the rows
    histograms: Sequence[Histograms | None] = ()  # one for each column, if any were asked for

    @property
    def header(self) -> list[str]:
        """A key that is named like a measure is marked."""
        names = [measure.name for measure in self.measures.in_order()]
        keys = (key.name for key in self.keys.columns)
        return ["column", *(f"{key} (key)" if key in ("column", *names) else key for key in keys), *names]

    def __len__(self) -> int:
        return sum(map(len, self.results))

    def __iter__(self) -> Iterator[tuple[Any, ...]]:
        for rows in self._batches():
            yield from self._tuples(rows)

    def records(self) -> Iterator[dict[str, Any]]:
        keys, measures = [key.name for key in self.keys.columns], self.measures.in_order()[len(PLAIN) :]
        for rows in self._batches():
            for column, row in zip(rows.columns, self._tuples(rows), strict=True):
                cells = map(json_value, row)
                record = {"column": next(cells), **({"unit": column.unit} if column.unit else {})}
                record["group"] = dict(zip(keys, cells, strict=False))
                record.update((measure.kind, next(cells)) for measure in PLAIN)
                for measure, cell in zip(measures, cells, strict=True):
                    section = record.setdefault(_SECTIONS[measure.kind], {})
                    if measure.kind in ("low", "high"):
                        section.setdefault(measure.label, []).append(cell)
                    else:
                        section[measure.label] = cell
                yield record

    def cells(self, rows: Rows, measure: Measure) -> list[Any]:
        cells = rows.cells(measure, self.zone)
        if self.digits is None or measure.counts_rows:
            return cells
        return [to_digits(cell, self.digits) if isinstance(cell, int | float) else cell for cell in cells]

    def _batches(self) -> Iterator[Rows]:
        """Some thousands of rows at a time, so that a long result is never all in Python's objects."""
        parts, size = [], 0
        for results in self.results:
            for start in range(0, len(results), _ROWS_AT_ONCE):
                parts.append(results.take(slice(start, start + _ROWS_AT_ONCE)))
                if (size := size + len(parts[-1])) >= _ROWS_AT_ONCE:
                    yield Rows(parts)
                    parts, size = [], 0
        if parts:
            yield Rows(parts)

    def _tuples(self, rows: Rows) -> Iterator[tuple[Any, ...]]:
        return zip(
            [column.name for column in rows.columns],
            *(key.labels(rows.places) for key in self.keys.columns),
            *(self.cells(rows, measure) for measure in self.measures.in_order()),
            strict=True,
        )
