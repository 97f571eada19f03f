"""The views of a distribution: a histogram, cumulative curves, and the tail."""

import math
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from exactile.tables.aggregate.grouped_values import Piece
from exactile.tables.report.histograms import is_long_tailed
from exactile.tables.report.plots.canvas import COLORS, ValueAxis, nines, set_percentile_axis, set_scale
from exactile.tables.report.plots.groups import PlottedGroup

_MARKERS = "os^Dv*PX"


def draw_histogram(axes: Any, group: PlottedGroup, axis: ValueAxis) -> None:
    def finite_pieces() -> Iterator[Piece]:
        for stored, weights in group.pieces():
            if (finite := ~np.isnan(values := axis.of_stored(stored))).any():
                yield values[finite], None if weights is None else weights[finite].astype(np.float64)

    axes.set(title=f"Distribution of {axis.name}", xlabel=axis.label, ylabel="count")
    if not (ends := [(values.min(), values.max()) for values, _ in finite_pieces()]):
        return
    low, high = min(end[0] for end in ends), max(end[1] for end in ends)
    bins = min(max(round(2 * math.sqrt(group.store.counts[group.groups].sum())), 10), 70)
    if logarithmic := low >= 0 and is_long_tailed(group.values):
        edges = np.geomspace(low or group.values[group.values > 0].min(), high, bins + 1)
        edges = edges if low else np.append(0, edges)
    else:
        margin = 0 if low < high else max(abs(low), 1) / 100
        edges = np.linspace(low - margin, high + margin, bins + 1)
    set_scale(axes, "x", edges, logarithmic)
    edges = _on_steps(edges, _step_of(next(finite_pieces())[0]))
    counts = sum(np.histogram(values, edges, weights=weights)[0] for values, weights in finite_pieces())
    axes.stairs(counts, edges, fill=True, color="0.72")
    set_scale(axes, "y", edges, logarithmic=False)
    axes.yaxis.get_major_locator().set_params(integer=bool(np.max(counts) >= 1))
    for index, (name, (_, value)) in enumerate(group.marks.items()):
        label = f"{name} = {axis.text(value)}"
        axes.axvline(value, color=COLORS[index % len(COLORS)], linestyle="--", linewidth=1.3, label=label)
    if group.marks:
        axes.legend()


def draw_cumulative(axes: Any, groups: Sequence[PlottedGroup], axis: ValueAxis) -> None:
    markers = {}
    for group, color in zip(groups, COLORS, strict=False):
        axes.plot(group.values, 100 * group.shares, color=color)
        for place, (name, (share, value)) in enumerate(group.marks.items()):
            marker = _MARKERS[place % len(_MARKERS)]
            axes.plot(value, 100 * share, marker, color=color, markersize=5)
            (markers[name],) = axes.plot([], [], marker, color="0.35", markersize=5)
    set_scale(axes, "x", np.concatenate([group.values for group in groups]))
    axes.set(title=f"Distribution of {axis.name}", xlabel=axis.label, ylabel="% at or under")
    axes.legend(markers.values(), markers.keys(), loc="lower right")


def draw_tail(axes: Any, groups: Sequence[PlottedGroup], axis: ValueAxis) -> list[Any]:
    """Gives each group's line."""
    lines, alone = [], len(groups) == 1
    for group, color in zip(groups, COLORS, strict=False):
        lines += axes.plot(nines(group.shares), group.values, color="0.45" if alone else color)
        for place, (name, (share, value)) in enumerate(group.marks.items()):
            if share < 1 and alone:
                axes.plot(nines(share), value, "o", color=COLORS[place % len(COLORS)], markersize=5)
                axes.annotate(
                    name, (nines(share), value), xytext=(-3, 6), textcoords="offset points", ha="right"
                )
            elif share < 1:
                axes.plot(nines(share), value, _MARKERS[place % len(_MARKERS)], color=color, markersize=5)
    set_percentile_axis(axes)
    set_scale(axes, "y", np.empty(0), logarithmic=False)
    axes.set(title=f"Tail of {axis.name}", ylabel=axis.label)
    return lines


def _step_of(values: Any) -> float:
    """The power of ten that the values were rounded to, or 0."""
    sample = values[:1000]
    for step in (1, 0.1, 0.01, 0.001):
        if (abs(sample) < 2**40).all() and np.allclose(
            sample / step, np.rint(sample / step), rtol=0, atol=1e-6
        ):
            return step
    return 0


def _on_steps(edges: Any, step: float) -> Any:
    """Moves the edges halfway between rounded values, or narrow bins would be full and empty by turns."""
    if not step or edges[-1] >= 2**40:
        return edges
    moved = np.append(np.rint(edges[:-1] / step) - 0.5, np.rint(edges[-1] / step) + 0.5) * step
    return np.unique(np.maximum(moved, 0) if edges[0] >= 0 else moved)
