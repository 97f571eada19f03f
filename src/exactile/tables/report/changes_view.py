"""The verdicts for people: a table with units, and sentences on what they rest on and what is missing."""

import math
import re
from collections.abc import Sequence

from exactile.notation.layout import Field, View
from exactile.notation.numbers import number_text
from exactile.notation.percentiles import percentile_label
from exactile.notation.readable import Figure, aligned, figure, signed_percent
from exactile.notation.text import NO_VALUE, counted, label_text, printable
from exactile.notation.units import scale_for
from exactile.percentiles.inference.judging import SIDES
from exactile.percentiles.inference.results import ONE_RUN_CAVEAT
from exactile.tables.aggregate.pairing import Pair
from exactile.tables.report.changes import Change, Changes, Rules

_MOST_NAMED = 6
_RATE = re.compile(r"(/[nmu]?s|_per_second)$")


def view_of(changes: Changes) -> View:
    rows, rules = changes.rows, changes.rules
    columns = list(dict.fromkeys(row.pair.column.name for row in rows))
    labels = [("column", [printable(row.pair.column.name) for row in rows])] * (len(columns) > 1)
    labels += [
        (printable(name), [label_text(row.pair.texts[index]) for row in rows])
        for index, name in enumerate(changes.key_names)
    ]
    labels.append(("", [row.percentile.name for row in rows]))

    def amounts(name: str) -> Field:
        return Field(
            name, aligned([_amount(row, getattr(row.comparison, name).value, changes.digits) for row in rows])
        )

    fields = [
        *(Field(name, cells, left=True, names_rows=True) for name, cells in labels),
        amounts("before"),
        amounts("after"),
        Field("change", [_share(row.comparison.change.value) for row in rows]),
        *([] if rules.by_share else [amounts("difference")]),
        Field("interval", [_interval(row, rules, changes.digits) for row in rows]),
        Field("verdict", [row.comparison.verdict for row in rows], left=True),
    ]
    about = columns * (len(columns) == 1)
    if changes.baseline is not None:
        about.append(f"against {changes.key_names[-1]}={changes.baseline}")
    return View(
        ", ".join([*about, *grounds(rules)]), fields, [*_reasons(rows, len(columns) > 1), *caveats(changes)]
    )


def grounds(rules: Rules) -> list[str]:
    before, after = rules.runs
    runs = (
        f"{counted(before, 'run')} a side" if before == after else f"{counted(before, 'run')} against {after}"
    )
    least = rules.threshold
    return [
        runs,
        f"{percentile_label(rules.confidence)}% confidence",
        f"threshold {number_text(least.number)}{least.unit or ' (an amount, not a percentage)'}",
    ]


def caveats(changes: Changes) -> list[str]:
    """What could make a reader take the verdicts for more, or for other, than they are."""
    rules, pairs = changes.rules, dict.fromkeys(row.pair for row in changes.rows)
    lines = [ONE_RUN_CAVEAT] * (rules.basis == "values")
    if any(_RATE.search(own or "") for pair in pairs for own in (pair.column.unit, pair.column.name)):
        lines.append("in a rate such as ops/s, a slowdown shows as lower")
    if partial := [
        f"{_name_of(pair, with_column=not pair.texts)} ({len(side)} of {runs} {name})"
        for pair in pairs
        for name, side, runs in zip(SIDES, pair.sides, rules.runs, strict=True)
        if 0 < len(side) < runs
    ]:
        lines.append(f"in only some of the runs: {_some(partial)}")
    return lines


def _name_of(pair: Pair, with_column: bool) -> str:
    return " ".join([pair.column.name] * with_column + [text or NO_VALUE for text in pair.texts])


def _share(share: float) -> str:
    return NO_VALUE if math.isnan(share) else signed_percent(share)


def _amount(row: Change, number: float, digits: int | None) -> Figure:
    """All the amounts in a row are in one unit."""
    if math.isnan(number):
        return Figure(NO_VALUE)
    sizes = [
        abs(own.value)
        for own in (row.comparison.before, row.comparison.after)
        if 0 < abs(own.value) < math.inf
    ]
    unit = row.pair.column.unit and printable(row.pair.column.unit)
    return figure(number, unit, digits, scale_for(unit, min(sizes, default=0)))


def _interval(row: Change, rules: Rules, digits: int | None) -> str:
    interval = row.comparison.change if rules.by_share else row.comparison.difference
    if math.isnan(interval.value):
        return NO_VALUE
    if rules.by_share:
        return f"{signed_percent(interval.low)} to {signed_percent(interval.high)}"
    return f"{_amount(row, interval.low, digits).digits} to {_amount(row, interval.high, digits)}"


def _reasons(rows: Sequence[Change], with_column: bool) -> list[str]:
    """Rows that only need more data share a line, as do those that are inconclusive for one other reason."""
    estimates: list[tuple[int, str]] = []
    by_reason: dict[str, dict[str, None]] = {}
    for row in rows:
        found = row.comparison
        name = " ".join(filter(None, [_name_of(row.pair, with_column), row.percentile.name * row.has_data]))
        if found.needed and math.isfinite(found.difference.high - found.difference.low):
            estimates.append((found.needed, name))
        elif found.reason:
            by_reason.setdefault(found.reason, {})[name] = None
    lines = [f"{_some(list(names))}: {reason}".removeprefix(": ") for reason, names in by_reason.items()]
    if estimates:
        needs = _some([f"{needed:,} for {name}" for needed, name in sorted(estimates)])
        lines.insert(0, f"{rows[0].comparison.basis} a side that would settle it: about {needs}")
    return lines


def _some(names: Sequence[str]) -> str:
    more = len(names) - _MOST_NAMED
    return ", ".join(names[:_MOST_NAMED]) + f", and {more:,} more" * (more > 0)
