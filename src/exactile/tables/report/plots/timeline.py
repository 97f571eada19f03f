"""Percentiles over time. A line stops where an interval has no values."""

import datetime as dt
from collections.abc import Sequence
from fractions import Fraction
from typing import Any

import numpy as np

from exactile._extras import require
from exactile.notation.durations import duration_text
from exactile.notation.measures import Measure
from exactile.tables.aggregate.group_keys import Key
from exactile.tables.report.gaps import following
from exactile.tables.report.plots.canvas import COLORS, ValueAxis, set_scale, shortened
from exactile.tables.report.results import ColumnResults
from exactile.tables.request import times

_MOST_DOTS = 120
_MOST_SHADES = 200


def draw_timeline(
    axes: Any, curves: Sequence[tuple[ColumnResults, Measure]], time: Key, axis: ValueAxis
) -> list[Any]:
    """Gives each curve's line."""
    lines, drawn = [], [np.zeros(1)]
    for index, (results, measure) in enumerate(curves):
        results = _in_time_order(results, time)
        starts, values = _starts(results, time), axis.of_reported(results.floats(measure))
        breaks = np.flatnonzero(following(time, starts[:-1]) < starts[1:]) + 1
        moments, values = (
            np.insert(starts, breaks, starts[breaks]).view("M8[ns]"),
            np.insert(values, breaks, np.nan),
        )
        # A point with no neighbour would not show as a line.
        gaps = np.pad(np.isnan(values), 1, constant_values=True)
        dots = None if len(time.distinct) <= _MOST_DOTS else gaps[:-2] & gaps[2:]
        style = {"color": COLORS[index % len(COLORS)], "linewidth": 1.3, "zorder": 3 - index / 100}
        lines += axes.plot(moments, values, marker=".", markevery=dots, **style)
        drawn.append(values)
    if len(time.distinct) == 1:
        axes.set_xlim(*(time.distinct[0] + np.array([-2, 2]) * time.every).view("M8[ns]"))
    if np.nanmin(np.concatenate(drawn)) >= 0:
        axes.update_datalim([(0, 0)], updatex=False)
    set_scale(axes, "y", drawn[0], logarithmic=False)
    every = duration_text(Fraction(time.every, times.SECOND))
    set_time_axis(axes, f"{shortened(time.name)}, every {every}, ", time.distinct[[0, -1]], time.zone)
    axes.set_ylabel(axis.label)
    return lines


def set_time_axis(axes: Any, label: str, ends: times.Times, zone: dt.tzinfo) -> None:
    days = dict.fromkeys(times.iso_text(end, zone)[:10] for end in ends.tolist())
    axes.set_xlabel(f"{label}{' to '.join(days)} ({zone})")
    dates = require("matplotlib.dates", "plot")
    locator = dates.AutoDateLocator(tz=zone, minticks=4, maxticks=13)
    axes.xaxis.set(
        major_locator=locator, major_formatter=dates.ConciseDateFormatter(locator, tz=zone, show_offset=False)
    )


def shade_outages(axes: Any, results: ColumnResults, time: Key) -> bool:
    """Greys the stretches in which no group has a value, and says whether there are any."""
    starts = np.unique(_starts(_in_time_order(results, time), time))
    ends = following(time, starts[:-1])
    gaps = np.flatnonzero(ends < starts[1:])
    if len(gaps) > _MOST_SHADES:
        return False
    for gap in gaps:
        # Each interval is drawn at its start, so its shade is centred there.
        edges = np.array([ends[gap], starts[gap + 1]]) - time.every // 2
        axes.axvspan(*edges.view("M8[ns]"), color="0.88", linewidth=0, zorder=0)
    return bool(len(gaps))


def _in_time_order(results: ColumnResults, time: Key) -> ColumnResults:
    rows = np.flatnonzero((time.ranks[results.places] < len(time.distinct)) & (results.counts > 0))
    return results.take(rows[np.argsort(results.places[rows])])


def _starts(results: ColumnResults, time: Key) -> times.Times:
    return time.distinct[time.ranks[results.places]]
