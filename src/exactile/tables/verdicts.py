"""Putting results in order, and holding them against --check."""

from collections.abc import Mapping, Sequence
from fractions import Fraction
from typing import Any

import numpy as np
from numpy.typing import NDArray

from exactile.tables import times
from exactile.tables.comparing import COMPARISONS, compare
from exactile.tables.measures import Check
from exactile.tables.names import counted, find_name, listed, quoted
from exactile.tables.report import Section

_FAILURES_NAMED = 10


def ranked(section: Section, measure: str, ascending: bool) -> Section:
    """The largest first, unless `ascending`. Ties keep the order of their keys; no value comes last."""
    array, defined = section.comparable(measure)
    rows = np.flatnonzero(defined) if ascending else np.flatnonzero(defined)[::-1]
    rows = rows[np.argsort(array[rows], kind="stable")]
    return section.take(np.concatenate([rows if ascending else rows[::-1], np.flatnonzero(~defined)]))


def failures(check: Check, sections: Sequence[Section], keys: Mapping[str, NDArray[Any]]) -> list[str]:
    """A line for each row where the check does not hold. It never holds where there is no data."""
    if check.column is not None:
        by_name = {section.statistics.column.name: section for section in sections}
        if (name := find_name(check.column, by_name)) is None:
            raise ValueError(
                f"--check names the column {quoted(check.column)}, which is not among {listed(by_name)}"
            )
        sections = [by_name[name]]
    lines, count, start = [], 0, f"check failed: {check.condition.text.strip()}:"
    for section in sections:
        column = section.statistics.column.name
        if not len(section.groups):
            lines.append(f"{start} {column} has no data")
        failing = section.take(np.flatnonzero(~_holds(check, section)))
        count += len(failing.groups)
        failing = failing.take(slice(_FAILURES_NAMED))
        values, counts = (
            failing.cells(name, times.find_zone(None), True) for name in (check.measure, "count")
        )
        for place, value, size in zip(failing.places, values, counts, strict=True):
            group = "".join(
                f", {key}={'' if labels[place] is None else labels[place]}" for key, labels in keys.items()
            )
            found = (
                "no data"
                if not size
                else f"no {check.measure}"
                if value is None
                else f"{check.measure} = {str(value).removesuffix('.0')}"
            )
            lines.append(f"{start} {column}{group} has {found}")
    return lines + ([f"{start} {counted(count, 'row')} in all"] if count > len(lines) else [])


def _holds(check: Check, section: Section) -> NDArray[np.bool_]:
    comparison, number, column = check.condition.comparison, check.condition.number, section.statistics.column
    assert number is not None
    if column.kind != "number" and not check.measure.startswith(("count", "missing", "under")):
        if column.kind == "time":
            raise ValueError(
                f"--check {quoted(check.condition.text)} needs numbers, and {quoted(column.name)} holds times"
            )
        number *= Fraction(times.SECOND)
    array, defined = section.comparable(check.measure)
    holds = defined & (section.comparable("count")[0] > 0)
    if array.dtype == object:
        holds[holds] = COMPARISONS[comparison](array[holds], number)
    else:
        holds &= compare(array, comparison, number)
    return holds
