"""One column's results, kept as an array for each measure, and the rows of them that are wanted."""

import datetime as dt
import math
from collections.abc import Sequence
from dataclasses import replace
from fractions import Fraction
from typing import Any

import numpy as np
from numpy.typing import NDArray

from exactile._records import frozen_record
from exactile.notation.measures import COUNT, Measure
from exactile.tables.aggregate.statistics import Statistics
from exactile.tables.convert.column_types import ColumnType
from exactile.tables.request import times


@frozen_record
class ColumnResults:
    """Row i describes group `groups[i]`, whose keys are at `places[i]`."""

    column: ColumnType
    statistics: Statistics
    groups: NDArray[np.intp]
    places: NDArray[np.intp]
    exact: bool
    first_group: int = 0  # where this column's groups start, if `statistics` has those of others too

    def __len__(self) -> int:
        return len(self.groups)

    @property
    def counts(self) -> NDArray[np.int64]:
        return self.statistics[COUNT][self.groups]

    @property
    def stored_groups(self) -> NDArray[np.intp]:
        """The groups as the column's own store numbers them."""
        return self.groups - self.first_group

    def take(self, rows: Any) -> "ColumnResults":
        return replace(self, groups=self.groups[rows], places=self.places[rows])

    def stored(self, measure: Measure) -> tuple[NDArray[Any], NDArray[np.bool_]]:
        """A measure in its own type, with times in nanoseconds, and where it has a value."""
        array = self.statistics[measure][self.groups]
        if measure.counts_rows:
            return array, np.ones(len(array), bool)
        defined = self.counts > 0
        if array.dtype.kind in "fO":
            defined &= np.equal(array, array)
        if array.dtype == object:
            defined &= np.not_equal(array, None)  # type: ignore[call-overload]
        return array, defined

    def cells(self, measure: Measure, zone: dt.tzinfo = dt.UTC) -> list[Any]:
        """A measure as it is reported, with None for no value."""
        array, defined = self.stored(measure)
        values: list[Any] = (array + 0.0 if array.dtype.kind == "f" else array).tolist()
        if not defined.all():
            values = [value if has else None for value, has in zip(values, defined.tolist(), strict=True)]
        if self.column.kind == "number" or not measure.in_column_unit:
            return values
        exact = self.exact and measure.kind == "percentile"
        return [reported(value, self.column, zone, exact) for value in values]

    def floats(self, measure: Measure) -> NDArray[np.float64]:
        """A measure of numbers or durations as it is reported, with NaN for no value."""
        return np.array(self.cells(measure), np.float64)


class Rows:
    """The rows of several columns, one after another. Those that share statistics are read at once."""

    def __init__(self, parts: Sequence[ColumnResults]):
        self.columns = [part.column for part in parts for _ in range(len(part))]
        self.places = np.concatenate([part.places for part in parts])
        owners = np.repeat([id(part.statistics) for part in parts], [len(part) for part in parts])
        groups = np.concatenate([part.groups for part in parts])
        self._shares = []
        for owner, part in {id(part.statistics): part for part in parts}.items():
            rows = np.flatnonzero(owners == owner)
            self._shares.append((rows, replace(part, groups=groups[rows], places=self.places[rows])))

    def cells(self, measure: Measure, zone: dt.tzinfo) -> list[Any]:
        if len(self._shares) == 1:
            return self._shares[0][1].cells(measure, zone)
        cells = np.empty(len(self.places), object)
        for rows, results in self._shares:
            cells[rows] = np.array(results.cells(measure, zone), object)
        return list(cells)


def reported(value: Any, column: ColumnType, zone: dt.tzinfo, exact: bool = False) -> Any:
    """A stored value as the results show it: a time as text, and a duration in seconds."""
    if value is None or column.kind == "number" or value in (math.inf, -math.inf):
        return value
    if column.kind == "time":
        return times.iso_text(round(value), zone)
    seconds = Fraction(value, times.SECOND)
    return seconds if exact else float(seconds)
