"""The results for people: few digits, units, and what to leave out where the screen is narrow."""

import math
from collections.abc import Sequence
from dataclasses import replace
from fractions import Fraction
from typing import Any

import numpy as np

from exactile.notation.durations import duration_text
from exactile.notation.layout import Field, View, fits, with_shorter_labels
from exactile.notation.measures import MAX, MEAN, MIN, MISSING, Measure
from exactile.notation.percentiles import percentile_label
from exactile.notation.readable import USUAL_DIGITS, Figure, aligned, figure, percentage
from exactile.notation.text import NO_VALUE, label_text, printable
from exactile.notation.units import Scale, scale_for
from exactile.tables.aggregate.group_keys import Key, Places
from exactile.tables.report.histograms import BINS
from exactile.tables.report.results import ColumnResults, Rows, reported
from exactile.tables.report.summary import Summary
from exactile.tables.request import times

# Past this many of a shared unit, each value gets its own.
_LARGEST_IN_ONE_UNIT = 100_000


def view_of(summary: Summary, width: int, most_rows: int | None = None) -> View:
    shown, room = [], len(summary) if most_rows is None else most_rows
    for results in summary.results:
        shown.append(results.take(slice(room)))
        room -= len(shown[-1])
    rows = Rows(shown)
    title, labels = _labels(summary, rows)
    scales = [scale for results in shown for scale in [_shared_scale(results)] * len(results)]
    needless = [] if MISSING in summary.in_use or any(rows.cells(MISSING, summary.zone)) else [MISSING]
    figures = {
        measure: _measure_field(summary, rows, scales, measure)
        for measure in summary.measures.in_order()
        if measure.kind not in ("low", "high") and measure not in needless
    }

    bars, key_to_bars = _histogram_field(summary, shown)
    if bars and fits(fields := [*labels, *figures.values(), bars], width, 1):
        return View(title, fields, key_to_bars)
    spare = [measure for measure in (MIN, MAX) if measure not in summary.in_use]
    for shorten in (False, True):
        for count in range(len(spare) + 1):
            fields = [*labels, *(field for measure, field in figures.items() if measure not in spare[:count])]
            if fits(with_shorter_labels(fields, width) if shorten else fields, width, 1):
                names = " and ".join(measure.name for measure in spare[:count])
                remark = f"({names} left out to fit; a pipe gets every column)"
                return View(title, fields, [remark] if count else [])
    return View(title, [*labels, *figures.values()])


def _time_field(key: Key, places: Places) -> tuple[str, list[str]]:
    """What all these intervals have in common, and the rest of each one's start."""
    texts = key.texts(places)
    if not (stamps := [text for text in texts if text]):
        return "", [NO_VALUE] * len(texts)
    zones = {_offset_of(text) for text in stamps}
    dates = {text[:10] for text in stamps}
    last: int | None
    if key.every % times.DAY == 0:
        first, last = 0, 10
    else:
        first = 11 if len(dates) == 1 else 0
        last = 16 if key.every % (60 * times.SECOND) == 0 else 19 if key.every % times.SECOND == 0 else None

    def start(text: str) -> str:
        clock = text.removesuffix(offset := _offset_of(text))[first:last].replace("T", " ")
        return clock + offset if len(zones) > 1 and last != 10 else clock

    every = duration_text(Fraction(key.every, times.SECOND))
    common = f"every {every}" + (f" on {dates.pop()}" if first else "") + f" ({key.zone})"
    return common, [start(text) if text else NO_VALUE for text in texts]


def _offset_of(iso: str) -> str:
    return iso[19:].lstrip(".0123456789")


def _labels(summary: Summary, rows: Rows) -> tuple[str, list[Field]]:
    """The title, and the fields that tell the rows apart."""
    places, about, columns = rows.places, [], {}
    if len(summary.results) == 1:
        about.append(summary.results[0].column.name)
    else:
        columns["column"] = [printable(column.name) for column in rows.columns]
    for name, key in zip(summary.header[1:], summary.keys.columns, strict=False):
        if key.every:
            common, columns[name] = _time_field(key, places)
            about.append(common)
        else:
            columns[name] = [label_text(text) for text in key.texts(places)]
    fields = [Field(printable(name), _spaced(summary, cells), True, True) for name, cells in columns.items()]
    if level := summary.measures.confidence:
        sides = [f"  {percentile_label(level)}% {side}" for side in ("low", "high")]
        last = fields.pop() if fields else Field("", [""] * 3 * len(places), True, True)
        fields.append(replace(last, cells=[own for cell in last.cells[::3] for own in (cell, *sides)]))
    return ", ".join(filter(None, about)), fields


def _spaced(summary: Summary, cells: list[str]) -> list[str]:
    """Confidence limits take two more lines under each row."""
    return [own for cell in cells for own in (cell, "", "")] if summary.measures.confidence else cells


def _shared_scale(results: ColumnResults) -> Scale | None:
    """One unit for all of a column's values, so that they compare by eye, unless they are far apart."""
    if results.column.kind == "time" or results.column.unit is None:
        return None
    means, ends = abs(results.floats(MEAN)), abs(np.append(results.floats(MIN), results.floats(MAX)))
    if not len(means := means[(means > 0) & (means < math.inf)]):
        return None
    scale = scale_for(results.column.unit, float(np.sort(means)[len(means) // 4]))
    near = ends[ends < math.inf].max(initial=0) < _LARGEST_IN_ONE_UNIT * scale.size
    return scale if near and means.min() >= scale.size / 100 else None


def _measure_field(summary: Summary, rows: Rows, scales: Sequence[Scale | None], measure: Measure) -> Field:
    with_limits = summary.measures.confidence and measure.kind == "percentile"
    lines = [
        rows.cells(own, summary.zone)
        for own in (measure, *(measure.confidence_limits() if with_limits else ()))
    ]
    figures = [
        _figure(cell, measure, column.unit, scale, summary.digits)
        for column, scale, *cells in zip(rows.columns, scales, *lines, strict=True)
        for cell in cells
    ]
    cells = aligned(figures)
    return Field(printable(measure.name), cells if with_limits else _spaced(summary, cells))


def _figure(cell: Any, measure: Measure, unit: str | None, scale: Scale | None, digits: int | None) -> Figure:
    if cell is None or isinstance(cell, str):
        return Figure(cell or NO_VALUE)
    if measure.counts_rows:
        return Figure(f"{cell:,}")
    if not measure.in_column_unit:
        return percentage(cell, digits or USUAL_DIGITS)
    unit = unit and printable(unit)
    if isinstance(cell, Fraction):
        return Figure(str(cell), f" {unit}" if unit else "")
    return figure(cell, unit, digits, scale)


def _histogram_field(summary: Summary, shown: Sequence[ColumnResults]) -> tuple[Field | None, list[str]]:
    """The bars, and a remark on their scale."""
    if not any(summary.histograms):
        return None, []
    cells = [
        own.bars.get(group, "") if own else ""
        for results, own in zip(shown, summary.histograms, strict=True)
        for group in results.groups.tolist()
    ]
    remarks = []
    if len(shown) == 1 and (own := summary.histograms[0]):
        column = shown[0].column
        low, high = (figure(reported(Fraction(end), column, summary.zone), column.unit) for end in own.ends)
        scale = ", on a log scale" if own.logarithmic else ""
        remarks.append(f"(histograms run from {low} to {high}{scale})")
    elif any(own and own.logarithmic for own in summary.histograms):
        remarks.append("(each column's histograms span its own values, on a log scale if it has a long tail)")
    return Field("histogram".ljust(BINS), _spaced(summary, cells), left=True), remarks
