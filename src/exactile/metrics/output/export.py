"""Rows as CSV or JSON text, a piece at a time."""

import json
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from exactile.metrics.output.rows import Row
from exactile.notation.measures import Measures
from exactile.notation.percentiles import SUMMARY_QUANTILES
from exactile.notation.printing import csv_pieces, json_pieces

COLUMNS = (
    *("name", "labels", "kind", "start", "end", "count", "min", "max"),
    *SUMMARY_QUANTILES,
    *("sum", "mean", "relative_error", "sampled", "rate", "increase", "value"),
)


def export(
    batches: Iterable[list[Row]], format: str, measures: Measures, columns: Sequence[str] = COLUMNS
) -> Iterator[str]:
    if format not in ("csv", "json"):
        raise ValueError(f"format={format!r} is not 'csv' or 'json'")
    if format == "json":
        return json_pieces(batches)
    bounds = (f"{share.name}_{side}" for share in measures.shares for side in ("low", "high"))
    header = [*dict.fromkeys([*columns, *names_of(measures), *bounds])]
    cells = ([[_cell(row.get(name)) for name in header] for row in map(flat, rows)] for rows in batches)
    return csv_pieces(header, cells, keep_points=True)


def flat(row: Row) -> Row:
    """With the figures that were asked for under names such as p90 and under300."""
    named = {f"p{label}": value for label, value in row.get("percentiles", {}).items()}
    for label, bounds in row.get("under_bounds", {}).items():
        named[f"under{label}_low"], named[f"under{label}_high"] = bounds or (None, None)
    return row | named | {f"under{label}": value for label, value in row.get("under", {}).items()}


def names_of(measures: Measures) -> list[str]:
    return [measure.name for measure in (*measures.percentiles, *measures.shares)]


def _cell(item: Any) -> Any:
    if isinstance(item, dict | bool):
        text = json.dumps(item, ensure_ascii=False)
        return text if text.isprintable() else json.dumps(item)
    return item
