"""The findings of `why`: the percentiles of their rows over the whole log, with their stretches shaded."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from exactile.notation.durations import duration_text
from exactile.percentiles.functions import percentile_by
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


def write(
    path: FilePath,
    findings: Findings,
    step: int,
    rows_of: Callable[[int | None], tuple[times.Times, NDArray[np.float64]]],
) -> None:
    """A panel for each set of conditions. `rows_of` gives the times and values of a finding, or all."""
    panels: dict[str, list[int]] = {}
    for index, own in enumerate(findings.items):
        panels.setdefault(own.conditions, []).append(index)
    caption = (
        ["Each panel shows the rows that meet its conditions. Red marks each finding."] if panels else []
    )
    panels = panels or {ALL_ROWS: []}
    with canvas(path, findings.title, _PANEL_HEIGHT * len(panels) + 0.6, caption) as drawing:
        column = drawing.subplots(len(panels), sharex=True, squeeze=False)[:, 0]
        for axes, (conditions, indexes) in zip(column, panels.items(), strict=True):
            moments, values = rows_of(indexes[0] if indexes else None)
            every = _draw_lines(axes, findings, moments, values, step)
            axes.set_title(
                f"{shortened(conditions, 120)}, every {duration_text(every // times.SECOND)}", pad=14
            )
            for index in indexes:
                own = findings.items[index]
                start, end = np.array([own.start, own.end]).view("M8[ns]")
                axes.axvspan(start, end, color=LIMIT_COLOR, alpha=0.15, linewidth=0.5)
                axes.text(
                    start,
                    1,
                    str(index + 1),
                    color=LIMIT_COLOR,
                    va="bottom",
                    transform=axes.get_xaxis_transform(),
                )
        column[0].legend(loc="upper left", ncols=2)
        set_time_axis(column[-1], findings.zone)
        days = dict.fromkeys(
            times.iso_text(int(end), findings.zone)[:10] for end in (moments.min(), moments.max())
        )
        column[-1].set_xlabel(f"{' to '.join(days)} ({findings.zone})")


def _draw_lines(
    axes: Any, findings: Findings, moments: times.Times, values: NDArray[np.float64], step: int
) -> int:
    """Gives the interval of a point, which is as many steps as hold a few rows."""
    every = step * math.ceil(_ROWS_A_POINT * len(np.unique(moments // step)) / len(moments))
    found = percentile_by(values, times.interval_starts(moments, every, findings.zone), [50, 95])
    reported = values / times.SECOND if findings.column.kind == "duration" else values
    axis, middles = ValueAxis.around(findings.column, reported), np.asarray(found.keys) + every // 2
    for name, line, color in zip(("p50", "p95"), found.values.T, COLORS, strict=False):
        axes.plot(middles.view("M8[ns]"), axis.of_stored(line), linewidth=1.1, color=color, label=name)
    axes.update_datalim([(0, 0)], updatex=False)
    set_scale(axes, "y", values, logarithmic=False)
    axes.set_ylabel(axis.label)
    return every
