"""A histogram of each group in a few characters, on a scale that all the groups of a column share."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from exactile._records import frozen_record
from exactile.tables.aggregate.grouped_values import GroupedValues
from exactile.tables.report.results import ColumnResults

BINS = 10
BARS = " ▁▂▃▄▅▆▇█"
_MOST_ROWS = 500
# Eight heights can't show more than this many values of a group would.
_VALUES_A_GROUP = 20_000


@frozen_record
class Histograms:
    bars: dict[int, str]  # by group
    ends: tuple[float, float]  # as the column stores them
    logarithmic: bool


def is_long_tailed(values: NDArray[np.float64]) -> bool:
    """Whether a logarithmic scale shows these better. Zeros may be among them."""
    values = values[~np.isnan(values)]
    if not len(values) or values.min() < 0 or not (positive := np.sort(values[values > 0])).size:
        return False
    return bool(positive[-1] / 12 > positive[len(positive) // 4])


def histograms_of(
    all_results: Sequence[ColumnResults], stores: Sequence[GroupedValues]
) -> list[Histograms | None]:
    """For each column, unless the table is too long for anyone to look at them."""
    return list(map(_of_column, all_results, stores)) if sum(map(len, all_results)) <= _MOST_ROWS else []


def _of_column(results: ColumnResults, store: GroupedValues) -> Histograms | None:
    if results.column.kind == "time":
        return None
    samples = _samples(results.stored_groups, store)
    if not samples:
        return None
    pooled = np.concatenate([values for values, _ in samples.values()])
    logarithmic = is_long_tailed(pooled)
    low, high = float(pooled[pooled > 0].min() if logarithmic else pooled.min()), float(pooled.max())
    if low == high:
        return None
    edges = (np.geomspace if logarithmic else np.linspace)(low, high, BINS + 1)[1:-1]
    bars = {}
    for group, (values, weights) in samples.items():
        counts = np.bincount(edges.searchsorted(values, "right"), weights, BINS)
        heights = np.ceil(counts / counts.max() * (len(BARS) - 1)).astype(int)
        bars[group + results.first_group] = "".join(BARS[height] for height in heights)
    return Histograms(bars, (low, high), logarithmic)


def _samples(
    groups: NDArray[np.intp], store: GroupedValues
) -> dict[int, tuple[NDArray[np.float64], NDArray[np.float64]]]:
    """Evenly spaced finite values of each group, and their weights. The extremes are always among them."""
    parts: dict[int, list[NDArray[np.float64]]] = {}
    for (values, weights), own, sizes in store.pieces_of(groups):
        for group, end, size in zip(own.tolist(), np.cumsum(sizes).tolist(), sizes.tolist(), strict=True):
            start, step = end - size, int(store.counts[group]) // _VALUES_A_GROUP + 1
            rows = np.arange(start, end, step)
            amounts = np.full(len(rows), step) if weights is None else weights[rows] * float(step)
            if step > 1:
                rows = np.append(
                    rows, [start + values[start:end].argmin(), start + values[start:end].argmax()]
                )
                amounts = np.append(amounts, [1, 1] if weights is None else weights[rows[-2:]])
            part = np.array([values[rows], amounts], np.float64)
            if (finite := abs(part[0]) < 1e300).any():
                parts.setdefault(group, []).append(part[:, finite])
    return {group: tuple(np.hstack(own)) for group, own in parts.items()}
