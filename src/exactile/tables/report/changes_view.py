"""The verdicts for people: a table with units, and sentences on what they rest on and what is missing."""

import math
from collections.abc import Sequence

from exactile.notation.layout import Field, View, fits
from exactile.notation.measures import COUNT, MISSING
from exactile.notation.numbers import number_text
from exactile.notation.percentiles import percentile_label
from exactile.notation.readable import Figure, aligned, figure, signed_percent
from exactile.notation.text import NO_VALUE, counted, label_text, printable
from exactile.notation.units import scale_for
from exactile.percentiles.inference.judging import SIDES
from exactile.percentiles.inference.results import ONE_RUN_CAVEAT
from exactile.tables.aggregate.pairing import Pair
from exactile.tables.report.changes import Change, Changes

_MOST_NAMED = 6


def view_of(changes: Changes, width: int, most_rows: int | None = None) -> View:
    rows, digits, by_share = changes.rows[:most_rows], changes.digits, changes.rules.threshold.unit == "%"
    about = list(dict.fromkeys(row.pair.column.name for row in rows))
    labels = [
        (printable(name), [label_text(row.pair.texts[index]) for row in rows])
        for index, name in enumerate(changes.key_names)
    ]
    labels.append(("", [row.measure.name for row in rows]))
    if with_column := len(about) > 1:
        labels.insert(0, ("column", [printable(row.pair.column.name) for row in rows]))
        about = []
    if changes.baseline is not None:
        about.append(f"against {changes.key_names[-1]}={changes.baseline}")

    def amounts(name: str) -> Field:
        return Field(
            name, aligned([_amount(row, getattr(row.comparison, name).value, digits) for row in rows])
        )

    fields = [
        *(Field(name, cells, left=True, names_rows=True) for name, cells in labels),
        amounts("before"),
        amounts("after"),
        Field("change", [_change(row, digits) for row in rows]),
        *([] if by_share else [amounts("difference")]),
        Field("interval", [_interval(row, by_share, digits) for row in rows]),
        Field("verdict", [row.comparison.verdict for row in rows], left=True),
        Field("count", ["/".join(dict.fromkeys(f"{own:,}" for own in row.counts)) for row in rows]),
    ]
    if any(row.objection for row in rows):
        fields.append(Field("gate", ["fails" if row.objection else "" for row in rows], left=True))
    if not fits(fields, width, 1):
        # The verdict stays in the first block.
        fields.sort(
            key=lambda field: field.title in ("difference", "interval", "count") and not field.names_rows
        )
    remarks = [*_reasons(rows, with_column), *caveats(changes), *filter(None, [changes.gate_reason])]
    return View(", ".join([*about, *grounds(changes)]), fields, remarks)


def grounds(changes: Changes) -> list[str]:
    before, after = _runs(changes)
    least = changes.rules.threshold
    return [
        f"{counted(before, 'run')} {'a side' if before == after else f'against {after}'}",
        f"{percentile_label(changes.rules.confidence)}% confidence",
        f"threshold {number_text(least.number)}{least.unit or ' (an amount, not a percentage)'}",
    ]


def caveats(changes: Changes) -> list[str]:
    """What could make a reader take the verdicts for more, or for other, than they are."""
    lines = [ONE_RUN_CAVEAT] if max(_runs(changes)) == 1 else []
    if rate := next((row for row in changes.rows if row.worse < 0 and row.measure != COUNT), None):
        lines.append(f"in a rate such as {rate.unit or rate.pair.column.name}, a slowdown shows as lower")
    if partial := [
        f"{_name_of(pair, with_column=not pair.texts)} ({len(side)} of {runs} {name})"
        for pair in dict.fromkeys(row.pair for row in changes.rows)
        for name, side, runs in zip(SIDES, pair.sides, changes.rules.runs, strict=True)
        if 0 < len(side) < runs
    ]:
        lines.append(f"in only some of the runs: {_some(partial)}")
    return lines


def _runs(changes: Changes) -> list[int]:
    """A file may hold several."""
    return [
        max([runs, *(len(row.pair.sides[side]) for row in changes.rows)])
        for side, runs in enumerate(changes.rules.runs)
    ]


def _name_of(pair: Pair, with_column: bool) -> str:
    keys = [text or NO_VALUE for text in pair.texts]
    return " ".join([pair.column.name, *keys] if with_column else keys)


def _change(row: Change, digits: int | None) -> str:
    """In percent, or as an amount where a percentage would say nothing."""
    found = row.comparison
    if not row.has_data:
        return NO_VALUE
    if _is_relative(row):
        return signed_percent(found.change.value)
    return ("+" if found.difference.value > 0 else "") + _difference(row, found.difference.value, digits)


def _is_relative(row: Change) -> bool:
    return row.measure != MISSING and not math.isnan(row.comparison.change.value)


def _difference(row: Change, number: float, digits: int | None) -> str:
    if row.measure == MISSING:
        return f"{figure(number, digits=digits or 2)} pts"
    return str(_amount(row, number, digits))


def _amount(row: Change, number: float, digits: int | None) -> Figure:
    """All the amounts in a row are in one unit."""
    if math.isnan(number):
        return Figure(NO_VALUE)
    sides = row.comparison.before, row.comparison.after
    sizes = [abs(own.value) for own in sides if 0 < abs(own.value) < math.inf]
    unit = row.unit and printable(row.unit)
    return figure(number, unit, digits, scale_for(unit, min(sizes, default=0)))


def _interval(row: Change, by_share: bool, digits: int | None) -> str:
    change, difference = row.comparison.change, row.comparison.difference
    if not row.has_data:
        return NO_VALUE
    if by_share and _is_relative(row):
        return f"{signed_percent(change.low)} to {signed_percent(change.high)}"
    low, high = (_difference(row, own, digits) for own in (difference.low, difference.high))
    return f"{low.partition(' ')[0]} to {high}"


def _reasons(rows: Sequence[Change], with_column: bool) -> list[str]:
    """Rows that only need more data share a line, as do those that are inconclusive for one other reason."""
    estimates: dict[str, list[tuple[int, str]]] = {}
    by_reason: dict[str, dict[str, None]] = {}
    for row in rows:
        found = row.comparison
        name = f"{_name_of(row.pair, with_column)} {row.measure.name if row.has_data else ''}".strip()
        if found.needed and math.isfinite(found.difference.high - found.difference.low):
            estimates.setdefault(found.basis, []).append((found.needed, name))
        elif found.reason:
            by_reason.setdefault(found.reason, {})[name] = None
    lines = [f"{_some(list(names))}: {reason}".removeprefix(": ") for reason, names in by_reason.items()]
    for noun, own in estimates.items():
        needs = _some([f"{needed:,} for {name}" for needed, name in sorted(own)])
        lines.insert(0, f"{noun} a side that would settle it: about {needs}")
    return lines


def _some(names: Sequence[str]) -> str:
    more = len(names) - _MOST_NAMED
    return ", ".join(names[:_MOST_NAMED]) + (f", and {more:,} more" if more > 0 else "")
