"""Values of a field, such as a new route, that appear partway through the log and are slow from the start.

They have no past of their own to be held against, so they are held against the field's other values.
"""

import math
from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from exactile.tables.incidents.baseline import Baseline
from exactile.tables.incidents.grid import FITTED_ROWS, Grid, Incident
from exactile.tables.read.batches import Mask

_EARLY_SHARE = 0.05  # of the rows. A value that is among them is not new
_ROWS_MISSED = 20  # that a value would have had before it came, at its later rate
_FEWEST_ROWS = 8
_SLOW_SHARE = 0.15  # of the usual rows, at most


def newcomers(
    grid: Grid, values: NDArray[np.float64], is_open: Mask, least_rise: float
) -> Iterator[Incident]:
    """Those of which most open rows would be slow among the others, and above their median by that share."""
    fitted, fair = (grid.drawn(rows, FITTED_ROWS) for rows in (is_open, np.ones_like(is_open)))
    shares_before = np.append(0, np.bincount(grid.bins[fair]).cumsum()) / len(fair)
    early = np.flatnonzero(grid.bins < shares_before.searchsorted(_EARLY_SHARE))
    for index, field in grid.causes.items():
        is_late = np.bincount(field.codes[early], minlength=field.size) == 0
        is_late[-1] = False  # That code stands for the rare values together.
        # Most fields have one such code, of the blank that they never hold.
        is_among = field.codes == int(is_late.argmax()) if is_late.sum() == 1 else is_late.take(field.codes)
        rows = np.flatnonzero(is_among)
        if len(rows) < _FEWEST_ROWS or not len(usual := fitted[~is_late[field.codes[fitted]]]):
            continue
        baseline = Baseline(values, [own for own in grid.causes.values() if own is not field], usual)
        median, p85, *_ = baseline.percentiles(usual)
        codes, limits = field.codes[rows], np.maximum(p85, median + least_rise * abs(median))
        counts = np.bincount(codes, is_open[rows])
        slow = np.bincount(codes, is_open[rows] & (values[rows] > limits[baseline.cells[rows]]))
        for code in np.flatnonzero((2 * slow > counts) & (slow >= _FEWEST_ROWS)).tolist():
            bins = grid.bins[rows[codes == code]]
            begin, end = int(bins.min()), int(bins.max()) + 1
            before, until = shares_before.take([begin, end], mode="clip")
            if len(bins) * before >= _ROWS_MISSED * (until - before):
                score = _surprise(slow[code], counts[code]) - grid.cost(where := ((index, code),))
                yield Incident(score, where, begin, end, "new")


def _surprise(slow: float, count: float) -> float:
    """The log likelihood ratio of this share of slow rows against the usual one."""
    parts = (slow, _SLOW_SHARE), (count - slow, 1 - _SLOW_SHARE)
    return sum(rows * math.log(rows / count / usual) for rows, usual in parts if rows)
