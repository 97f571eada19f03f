"""--plot: for each column its distribution, its tail, and with --every its percentiles over time."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from exactile.notation.measures import COUNT, MEAN, Measure, Measures
from exactile.notation.options import option
from exactile.notation.text import counted
from exactile.percentiles.methods import Definition
from exactile.tables.aggregate import limits
from exactile.tables.aggregate.group_keys import GroupKeys
from exactile.tables.aggregate.grouped_values import GroupedValues
from exactile.tables.report.checks import limit_of
from exactile.tables.report.plots.canvas import COLORS, FilePath, ValueAxis, canvas, draw_limits, shortened
from exactile.tables.report.plots.distribution import draw_cumulative, draw_histogram, draw_tail
from exactile.tables.report.plots.groups import group_label, plotted_group
from exactile.tables.report.plots.timeline import draw_timeline, shade_outages
from exactile.tables.report.ranking import Order, in_series
from exactile.tables.report.results import ColumnResults
from exactile.tables.request.measures import Check
from exactile.tables.request.names import find_name

_MOST_COLUMNS = 6
_ROW_HEIGHT = 3.7  # in inches


class PlottedColumn(NamedTuple):
    every_row: ColumnResults
    shown: ColumnResults  # the rows in the table. All the intervals of their series are drawn
    store: GroupedValues


@dataclass
class Plot:
    keys: GroupKeys
    measures: Measures
    definition: Definition
    checks: Sequence[Check]
    order: Order | None
    budget: int
    _caption: list[str] = field(default_factory=list)
    _notes: list[str] = field(default_factory=list)

    def write(
        self, path: FilePath, columns: Sequence[PlottedColumn], source: str, where: Sequence[str]
    ) -> list[str]:
        """Gives notes on what the figure leaves out."""
        drawn = [own for own in columns if own.shown.column.kind != "time" and own.shown.counts.any()]
        if not drawn:
            return ["there are no numbers to plot, so no plot was written"]
        if where:
            self._caption.append(f"Rows where {' and '.join(where)}.")
        if len(drawn := drawn[:_MOST_COLUMNS]) < len(columns):
            self._leave_out(f"{len(drawn)} of {counted(len(columns), 'column')}", option("column"))
        title = ", ".join(own.shown.column.name for own in drawn)
        if self.keys.by:
            title += f" by {', '.join(key.name for key in self.keys.by)}"
        if source:
            title += f" in {source}"
        over_time = self.keys.time is not None and len(self.keys.time.distinct) > 0
        mosaic = ["oo", "dt"] if over_time else ["dt"]
        with canvas(path, title, _ROW_HEIGHT * len(mosaic) * len(drawn), self._caption) as drawing:
            for column, panel in zip(drawn, drawing.subfigures(len(drawn), squeeze=False).flat, strict=True):
                name = column.shown.column.name
                checks = [own for own in self.checks if own.column is None or find_name(own.column, [name])]
                self._draw_column(panel.subplot_mosaic(";".join(mosaic)), column, checks)
        return list(dict.fromkeys(self._notes))

    def _draw_column(self, axes: dict[str, Any], column: PlottedColumn, checks: Sequence[Check]) -> None:
        followed = self._followed(checks)
        series = self._series(column, followed)
        axis = ValueAxis.around(column.shown.column, np.concatenate([own.floats(MEAN) for _, own in series]))
        values = sum(int(own.counts.sum()) for _, own in series)
        self._caption.append(f"{counted(values, 'value')} of {axis.name}.")
        groups = [
            plotted_group(label, own, column.store, self.measures, self.definition, axis, self.budget)
            for label, own in series
        ]
        if len(groups) == 1:
            draw_histogram(axes["d"], groups[0], axis)
            if self.keys.by:
                axes["d"].set_title(f"Distribution of {axis.name}: {groups[0].label}")
        else:
            draw_cumulative(axes["d"], groups, axis)
        lines, labels = draw_tail(axes["t"], groups, axis), [group.label for group in groups]
        if "o" in axes and (time := self.keys.time):
            if len(series) == 1:
                curves = [(series[0][1], measure) for measure in self.measures.percentiles]
                labels, what = [measure.name for measure in self.measures.percentiles], "Percentiles"
            else:
                curves, what = [(own, followed) for _, own in series], followed.name
            lines = draw_timeline(axes["o"], curves, time, axis)
            axes["o"].set_title(f"{what} of {axis.name} over time")
            if shade_outages(axes["o"], column.every_row, time):
                self._caption.append("Grey marks intervals with no values.")
        if len(lines) > 1:
            axes["o" if "o" in axes else "t"].legend(lines, labels, loc="upper left", bbox_to_anchor=(1, 1))
        marked = self._limits(axis, checks)
        for name, own in axes.items():
            draw_limits(own, "x" if name == "d" else "y", marked)

    def _followed(self, checks: Sequence[Check]) -> Measure:
        """The one measure that is drawn over time when there are several series."""
        named = [*([self.order.measure] if self.order else []), *(check.measure for check in checks)]
        highest = max(self.measures.percentiles, key=lambda measure: measure.q)
        return next((measure for measure in named if measure.in_column_unit), highest)

    def _series(self, column: PlottedColumn, followed: Measure) -> list[tuple[str, ColumnResults]]:
        """The label and rows of each series that is drawn. Over time, a peak must not be what is left out."""
        numbers = self.keys.series()
        order = self.order or Order(followed if self.keys.time else COUNT)
        with_values = column.every_row.take(column.every_row.counts > 0)
        ranked = order.of_series(in_series(with_values, numbers, numbers[column.shown.places]), numbers)
        chosen = [in_series(with_values, numbers, number) for number in ranked[: len(COLORS), np.newaxis]]
        if len(chosen) < (count := len(np.unique(numbers[with_values.places]))):
            end = "lowest" if order.ascending else "highest"
            self._leave_out(
                f"the {len(chosen)} of {count:,} groups with the {end} {order.measure.name}", option("sort")
            )
        return [(group_label(self.keys.by, own.places[0]), own) for own in chosen]

    def _limits(self, axis: ValueAxis, checks: Sequence[Check]) -> dict[str, float]:
        named = [(own.text, limit_of(own, axis.column)) for own in checks if own.measure.in_column_unit]
        named += [
            (f"under {own.label}", limits.in_unit_of(axis.column, own.limit, option("under")))
            for own in self.measures.shares
        ]
        labels: dict[float, list[str]] = {}
        for label, limit in named:
            if abs(limit) < 1e290:
                labels.setdefault(float(limit / axis.scale.size), []).append(label)
        return {shortened(", ".join(own)): value for value, own in labels.items()}

    def _leave_out(self, kept: str, chooser: str) -> None:
        self._caption.append(f"Showing {kept}.")
        self._notes.append(f"the plot shows {kept}; {chooser} chooses others")
