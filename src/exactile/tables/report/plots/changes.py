"""The plot of a comparison: both distributions, and the change at each percentile with its band."""

from collections.abc import Sequence
from dataclasses import replace
from fractions import Fraction
from typing import Any

import numpy as np

from exactile.notation.options import option
from exactile.notation.text import counted
from exactile.percentiles.inference.judging import SIDES, Run, judge_once
from exactile.percentiles.methods import Definition
from exactile.tables.aggregate.pairing import Pair, Sample
from exactile.tables.aggregate.percentiles import Selector
from exactile.tables.report.changes import Changes, Rules
from exactile.tables.report.changes_view import caveats, grounds
from exactile.tables.report.judging import run_of
from exactile.tables.report.plots.canvas import (
    COLORS,
    FilePath,
    ValueAxis,
    canvas,
    draw_limits,
    nines,
    set_percentile_axis,
    set_scale,
    shortened,
)
from exactile.tables.report.plots.groups import fine_grid

_MOST_PAIRS = 4
_ROW_HEIGHT = 3.3  # in inches
# The change is drawn as far into the tail as each run has this many values beyond.
_VALUES_BEYOND = 4


def write(path: FilePath, changes: Changes, definition: Definition, budget: int) -> list[str]:
    """Gives notes on what the figure leaves out."""
    # A large change that is only noise must not crowd out a real one.
    rows = sorted(changes.rows, key=lambda row: row.comparison.verdict not in ("higher", "lower"))
    pairs = list(dict.fromkeys(row.pair for row in rows if row.has_data and all(row.pair.sides)))
    if not pairs:
        return ["no group has values on both sides, so no plot was written"]
    rules, drawn, notes = changes.rules, pairs[:_MOST_PAIRS], []
    caption = [
        f"{', '.join(grounds(changes))}.",
        "The band holds for each percentile by itself, and the bars for the whole table.",
    ]
    for caveat in filter(None, [*caveats(changes), changes.gate_reason]):
        caption.append(f"{caveat[0].upper()}{caveat[1:]}.")
    if len(drawn) < len(pairs):
        kept = f"the {len(drawn)} of {counted(len(pairs), 'group')} with the clearest changes"
        caption.append(f"Showing {kept}.")
        notes.append(f"the plot shows {kept}; {option('where')} chooses others")
    title = ", ".join(dict.fromkeys(pair.column.name for pair in drawn))
    title += ", before and after" if changes.baseline is None else f", against {changes.baseline}"
    with canvas(path, title, _ROW_HEIGHT * len(drawn), caption) as drawing:
        for pair, (left, right) in zip(drawn, drawing.subplots(len(drawn), 2, squeeze=False), strict=True):
            fewest = min(sample.size for side in pair.sides for sample in side)
            grid = sorted(
                fine_grid(fewest) | {row.measure.q for row in changes.rows if row.measure.label} - {1}
            )
            sides = [[_runs(own, grid, rules, definition, budget) for own in side] for side in pair.sides]
            axis = ValueAxis.around(pair.column, np.array([float(run.value) for run in sides[0][0]]))
            names = SIDES if changes.baseline is None else (changes.baseline, str(pair.texts[-1]))
            _draw_distributions(left, sides, grid, axis, names)
            points = [
                (q, [[runs[at] for runs in side] for side in sides])
                for at, q in enumerate(grid)
                if q and (fewest * (1 - q) >= _VALUES_BEYOND or 2 * q <= 1)
            ]
            _draw_change(right, pair, points, changes, axis)
            label = shortened(", ".join(text or "(missing)" for text in pair.texts))
            left.set_title(f"Distribution of {axis.name}: {label}".removesuffix(": "))
    return notes


def _runs(
    sample: Sample, grid: Sequence[Fraction], rules: Rules, definition: Definition, budget: int
) -> list[Run]:
    """One for each quantile."""
    source = sample.source
    selector = Selector(source.column, source.store, tuple(grid), definition, False, rules.confidence, budget)
    tables = [table[0].tolist() for table in selector.pooled(np.array([sample.group]))]
    return [
        run_of(source, sample.size, stored, q, rules.confidence)
        for q, *stored in zip(grid, *tables, strict=True)
    ]


def _draw_distributions(
    axes: Any,
    sides: Sequence[Sequence[Sequence[Run]]],
    grid: Sequence[Fraction],
    axis: ValueAxis,
    names: Sequence[str],
) -> None:
    lines, drawn = [], []
    for side, color in zip(sides, COLORS, strict=False):
        style = {"color": color, "linewidth": 1.5 if len(side) == 1 else 0.8, "alpha": 0.85}
        for runs in side:
            drawn.append(axis.of_reported([float(run.value) for run in runs]))
            (line,) = axes.plot(drawn[-1], 100 * np.array(grid, np.float64), **style)
        lines.append(line)
    set_scale(axes, "x", np.concatenate(drawn))
    axes.set(xlabel=axis.label, ylabel="% at or under")
    axes.legend(lines, map(shortened, names))


def _draw_change(
    axes: Any,
    pair: Pair,
    points: Sequence[tuple[Fraction, list[list[Run]]]],
    changes: Changes,
    axis: ValueAxis,
) -> None:
    rules = changes.rules
    question = rules.question(pair, Fraction(0), rules.confidence)
    by_share = question.threshold.is_share

    def placed(comparisons: Sequence[Any]) -> Any:
        """The value, the low limit and the high limit of each, as three rows."""
        intervals = [own.change if by_share else own.difference for own in comparisons]
        table = np.array([[own.value, own.low, own.high] for own in intervals], np.float64).reshape(-1, 3).T
        return np.where(np.isfinite(table), 100 * table, np.nan) if by_share else axis.of_reported(table)

    value, low, high = placed([judge_once(replace(question, q=q), old, new) for q, (old, new) in points])
    steps = nines([q for q, _ in points])
    axes.fill_between(steps, low, high, color=COLORS[1], alpha=0.22, linewidth=0)
    axes.plot(steps, value, color=COLORS[1])
    axes.axhline(0, color="0.3", linewidth=0.9)

    rows = sorted(
        (row for row in changes.rows if row.pair is pair and not row.measure.counts_rows),
        key=lambda row: row.measure.q,
    )
    marked = [row for row in rows if row.measure.q < 1]
    value, low, high = placed([row.comparison for row in marked])
    steps = nines([row.measure.q for row in marked])
    axes.errorbar(steps, value, [value - low, high - value], fmt="o", color="0.15", markersize=4, capsize=3)
    verdicts = ", ".join(f"{row.measure.name} {row.comparison.verdict}" for row in rows)
    least = float(question.threshold.size / (Fraction(1, 100) if by_share else axis.scale.size))
    draw_limits(axes, "y", {"threshold": least, "": -least})
    axes.margins(y=0.12)
    set_percentile_axis(axes)
    suffix = "%" if by_share else ""
    axes.yaxis.set_major_formatter(lambda y, _: f"{y:+,.12g}{suffix}" if y else f"0{suffix}")
    axes.set(
        title=shortened(f"Change: {verdicts}", 64),
        ylabel="change" if by_share else f"difference in {axis.label}",
    )
