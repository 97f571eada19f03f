"""The findings of `why`: the percentiles of their rows over the whole log, with their stretches shaded."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from exactile.notation.durations import duration_text
from exactile.percentiles.functions import percentile_by
from exactile.tables.incidents.records import Sample
from exactile.tables.report.findings import ALL_ROWS, Findings
from exactile.tables.report.plots.canvas import (
    COLORS,
    LIMIT_COLOR,
    FilePath,
    ValueAxis,
    canvas,
    set_scale,
    shortened,
)
from exactile.tables.report.plots.timeline import set_time_axis
from exactile.tables.request import times

_PANEL_HEIGHT = 2.2  # in inches
_ROWS_A_POINT = 10


def write(path: FilePath, findings: Findings, sample: Sample, step: int) -> None:
    """A panel for each set of conditions. A point of a line is of a whole number of steps."""
    panels = {own.conditions: own.where for own in findings.items}
    caption = (
        ["Each panel shows the rows that meet its conditions. Red marks each finding."] if panels else []
    )
    panels = panels or {ALL_ROWS: {}}
    with canvas(path, findings.title, _PANEL_HEIGHT * len(panels) + 0.6, caption) as drawing:
        column = drawing.subplots(len(panels), sharex=True, squeeze=False)[:, 0]
        by_conditions = dict(zip(panels, column, strict=True))
        for conditions, axes in by_conditions.items():
            rows, where = np.ones(len(sample.times), bool), panels[conditions]
            for field in (own for own in sample.fields if own.name in where):
                rows &= field.codes == field.labels.index(where[field.name])
            every = _draw_lines(axes, findings, sample.times[rows], sample.values[rows], step)
            axes.set_title(
                f"{shortened(conditions, 120)}, every {duration_text(every // times.SECOND)}", pad=14
            )
        for number, own in enumerate(findings.items, 1):
            axes, (start, end) = by_conditions[own.conditions], np.array([own.start, own.end]).view("M8[ns]")
            axes.axvspan(start, end, color=LIMIT_COLOR, alpha=0.15, linewidth=0.5)
            axes.text(start, 1, number, color=LIMIT_COLOR, va="bottom", transform=axes.get_xaxis_transform())
        column[0].legend(loc="upper left", ncols=2)
        ends = np.array([sample.times.min(), sample.times.max()])
        column[-1].set_xlim(*ends.view("M8[ns]"))
        set_time_axis(column[-1], "", ends, findings.zone)


def _draw_lines(
    axes: Any, findings: Findings, moments: times.Times, values: NDArray[np.float64], step: int
) -> int:
    """Gives the interval of a point, which is as many steps as hold a few rows."""
    every = step * math.ceil(_ROWS_A_POINT * len(np.unique(moments // step)) / len(moments))
    starts = times.interval_starts(moments, every, findings.zone)
    found = percentile_by(values, starts, [50, 95], nan_policy="omit", default=math.nan)
    reported = values / times.SECOND if findings.column.kind == "duration" else values
    axis, middles = (
        ValueAxis.around(findings.column, reported),
        (np.asarray(found.keys) + every // 2).view("M8[ns]"),
    )
    for name, line, color in zip(("p50", "p95"), found.values.T, COLORS, strict=False):
        axes.plot(middles, axis.of_stored(line), linewidth=1.1, color=color, label=name)
    axes.update_datalim([(0, 0)], updatex=False)
    set_scale(axes, "y", values, logarithmic=False)
    axes.set_ylabel(axis.label)
    if np.isnan(values).any():
        gaps, shares = axes.twinx(), 100 - 100 * found.counts / np.unique(starts, return_counts=True)[1]
        gaps.fill_between(middles, shares, step="mid", color="0.3", alpha=0.3, linewidth=0)
        gaps.set(ylim=(0, 100), ylabel="% missing (grey)")
        gaps.grid(False)
    return every
