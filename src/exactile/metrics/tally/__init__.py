"""`Tally`: the percentiles of a stream, in bounded memory, exact for as long as that is possible."""

from collections.abc import Iterable
from typing import Any, Self, TypeVar, cast

import numpy as np

from exactile._kernel import Counts, Pool
from exactile.columns.column import PLAIN, PYTHON
from exactile.columns.units import UnitBox, in_unit_of, split_unit
from exactile.columns.values import read_values
from exactile.columns.weights import read_count
from exactile.metrics.tally import encoding, figures
from exactile.metrics.tally.values import as_float, floats_and_counts
from exactile.percentiles import functions
from exactile.percentiles.inference.results import Interval
from exactile.percentiles.methods import Method, find_definition
from exactile.percentiles.options import NO_DEFAULT
from exactile.percentiles.quantiles import Quantiles
from exactile.percentiles.sources.counted import Counted
from exactile.percentiles.statistics.interval import percentile_interval
from exactile.percentiles.statistics.rank import RankKind, percentile_rank

_Number = TypeVar("_Number")
_UNITLESS = ("count", "relative_error")


class Tally:
    """A map from value to count, exact up to 16,384 distinct values.

    Past that it drops as few low mantissa bits as will fit, and `relative_error` bounds how far any
    value has moved. Count, min, max and sum stay exact. Its state depends only on the values seen,
    never on their order or on how tallies were merged. Threads may share one. A tally of astropy or
    pint quantities keeps the unit of its first values.

    >>> tally = Tally(range(10, 101, 10))
    >>> tally.percentile(95), tally.relative_error
    (95.5, 0.0)
    """

    __slots__ = ("_counts", "_unit")

    def __init__(self, values: Iterable[Any] | None = None, weights: Iterable[Any] | None = None) -> None:
        self._unit: UnitBox | None = None
        self._counts = Counts()
        if values is not None:
            self._counts = self._counted(values, weights)

    def add(self, value: Any, weight: int = 1) -> None:
        """Count `value`, `weight` times. NaN and infinities are a `ValueError`."""
        if type(weight) is not int or weight != 1:
            weight = read_count(weight)
        if type(value) is float and self._unit is None:
            self._counts.add(value, weight)
        elif self._unit is None and (type(value) is int or not split_unit(value)):
            self._counts.add(as_float(value), weight)
        else:
            self.update([value], [weight])

    def update(self, values: Iterable[Any], weights: Iterable[Any] | None = None) -> None:
        """Count many values, or none of them if one is refused. Weights are repeat counts."""
        self._counts.merge(self._counted(values, weights))

    @property
    def count(self) -> int:
        return self._counts.count

    @property
    def min(self) -> float | None:
        return self._with_unit(self._counts.min if self.count else None)

    @property
    def max(self) -> float | None:
        return self._with_unit(self._counts.max if self.count else None)

    @property
    def sum(self) -> float:
        return self._with_unit(figures.total(self._counts))

    @property
    def mean(self) -> float | None:
        return self._with_unit(figures.mean(self._counts))

    @property
    def relative_error(self) -> float:
        """The most by which any value has moved, as a share of itself; 0 while the tally is exact."""
        return figures.relative_error(self._counts)

    def percentile(
        self, p: Any, method: Method = "linear", *, exact: bool = False, default: Any = NO_DEFAULT
    ) -> Any:
        """The p-th percentile as a float (a `Fraction` if `exact`), or an ndarray for a sequence of p.

        No values, a p out of range and a p that `method` leaves undefined are a `ValueError`,
        unless `default` stands in.
        """
        if (
            type(p) in (int, float, list, tuple)
            and not exact
            and default is NO_DEFAULT
            and self._unit is None
        ):
            asked = Quantiles.read(p, 100)
            if found := figures.by_kernel(Pool((self._counts,)), asked.in_range, find_definition(method)):
                return np.reshape(found, asked.shape) if asked.shape else found[0]
        return functions.percentile(self, p, method=method, exact=exact, default=default)

    def percentile_interval(
        self,
        p: Any,
        confidence: Any = 0.95,
        *,
        method: Method = "linear",
        exact: bool = False,
        default: Any = NO_DEFAULT,
    ) -> Interval:
        """As `exactile.percentile_interval`. Its limits are within `relative_error` too.

        >>> Tally(n * n for n in range(1, 21)).percentile_interval(50)
        110.5 (36 to 225, 95.86% confidence)
        """
        return percentile_interval(self, p, confidence, method=method, exact=exact, default=default)

    def percentile_rank(self, value: Any, *, kind: RankKind = "weak", default: Any = NO_DEFAULT) -> Any:
        """The percentage of values at or under `value`; `kind="strict"` counts only those under it.

        >>> Tally([10, 20, 30, 40]).percentile_rank(30)
        75.0
        """
        return percentile_rank(self, value, kind=kind, default=default)

    def summary(self, method: Method = "linear", *, default: Any = NO_DEFAULT) -> dict[str, Any]:
        """The keys of `exactile.summary`, and `sum`, `mean` and `relative_error`."""
        found = figures.summary(self._settled(), find_definition(method), default)
        return {key: own if key in _UNITLESS else self._with_unit(own) for key, own in found.items()}

    def to_bytes(self) -> bytes:
        """At most 263 kB, the same on every machine, and readable by every later exactile.

        A unit is not among them.
        """
        return encoding.encode(self._counts)

    @classmethod
    def from_bytes(cls, data: bytes | bytearray | memoryview) -> Self:
        """The tally that gave `data`. Damaged or truncated bytes are a `ValueError`."""
        return cls._around(encoding.decode(bytes(memoryview(data))))

    def copy(self) -> Self:
        tally = self._around(self._counts.copy())
        tally._unit = self._unit
        return tally

    def __add__(self, other: "Tally") -> Self:
        return self.copy().__iadd__(other)

    def __radd__(self, other: object) -> Self:
        # `sum(tallies)` starts from 0.
        return self.copy() if type(other) is int and other == 0 else NotImplemented

    def __iadd__(self, other: "Tally") -> Self:
        if not isinstance(other, Tally):
            return NotImplemented
        if self._unit != other._unit and other.count:
            if not self.count:
                self._unit = other._unit
            else:
                units = " and ".join(unit.name if unit else "no unit" for unit in (self._unit, other._unit))
                raise TypeError(f"tallies in {units} can't be merged; count their values in one unit")
        self._counts.merge(other._counts)
        return self

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Tally):
            return NotImplemented
        return self._unit == other._unit and self.to_bytes() == other.to_bytes()

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self).from_bytes, (self.to_bytes(),), self._unit and (None, {"_unit": self._unit})

    def __repr__(self) -> str:
        return f"<Tally of {self.count:,} values, relative_error={self.relative_error:.3g}>"

    def _counted(self, values: Any, weights: Any) -> Counts:
        """The first values set the tally's unit, and later ones are converted to it."""
        column = read_values(values, keep_rows=weights is not None)
        if self._unit is not None or (isinstance(column.box, UnitBox) and self.count):
            column = in_unit_of(column, self._unit or PLAIN, "a value")
        counts = Counts.of(*floats_and_counts(column, weights))
        self._unit = column.box if isinstance(column.box, UnitBox) else None
        return counts

    def _with_unit(self, number: _Number) -> _Number:
        return number if self._unit is None else cast(_Number, self._unit.scalar(number))

    def _as_source(self) -> Counted:
        """How every statistic that reduces takes a tally."""
        return Counted(self._settled(), self._unit or PYTHON)

    def _settled(self) -> Pool:
        """A copy that no other thread adds to. Sorting comes first, so that the next call keeps it."""
        self._counts.compact()
        return Pool((self._counts.copy(),))

    @classmethod
    def _around(cls, counts: Counts) -> Self:
        tally = cls()
        tally._counts = counts
        return tally


def tally_of(parts: Iterable[Counts]) -> Tally:
    return Tally._around(Counts.merged(tuple(parts)))
