"""What is drawn of one group or series: its label and its percentiles on a fine grid."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from fractions import Fraction

import numpy as np
from numpy.typing import NDArray

from exactile.notation.measures import Measures
from exactile.percentiles.methods import Definition
from exactile.tables.aggregate.group_keys import Key
from exactile.tables.aggregate.grouped_values import GroupedValues, Piece
from exactile.tables.aggregate.percentiles import Selector
from exactile.tables.report.plots.canvas import ValueAxis, shortened
from exactile.tables.report.results import ColumnResults

_MOST_NINES = 7


@dataclass
class PlottedGroup:
    label: str
    store: GroupedValues
    groups: NDArray[np.intp]  # all that it pools
    shares: NDArray[np.float64]
    values: NDArray[np.float64]  # the percentile at each share
    marks: dict[str, tuple[float, float]]  # the share and value of each percentile that was asked for

    def pieces(self) -> Iterator[Piece]:
        return (piece for piece, *_ in self.store.pieces_of(self.groups))


def group_label(keys: Sequence[Key], place: int) -> str:
    return shortened(", ".join(key.texts(np.array([place]))[0] or "(missing)" for key in keys))


def fine_grid(count: int) -> set[Fraction]:
    """Each whole percentile, and closer ones in the tail, as far out as `count` values reach."""
    steps = range(round(16 * min(max(math.log10(count), 1), _MOST_NINES)) + 1)
    tail = {1 - Fraction(round(10 ** (9 - step / 16)), 10**9) for step in steps}
    return {Fraction(step, 100) for step in range(100)} | tail


def plotted_group(
    label: str,
    results: ColumnResults,
    store: GroupedValues,
    measures: Measures,
    definition: Definition,
    axis: ValueAxis,
    budget: int,
) -> PlottedGroup:
    """All the rows of `results`, pooled."""
    grid = sorted((fine_grid(int(results.counts.sum())) | {*measures.quantiles}) - {1})
    selector = Selector(results.column, store, (*grid, *measures.quantiles), definition, False, None, budget)
    values = axis.of_stored(selector.pooled(results.stored_groups)[0][0])
    asked = zip(measures.percentiles, values[len(grid) :].tolist(), strict=True)
    marks = {measure.name: (float(measure.q), value) for measure, value in asked if not math.isnan(value)}
    return PlottedGroup(
        label, store, results.stored_groups, np.array(grid, np.float64), values[: len(grid)], marks
    )
