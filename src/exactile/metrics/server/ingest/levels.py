"""The values of gauges that have no series of their own, so that their overflow series holds their sum."""

from collections import OrderedDict
from collections.abc import Hashable
from fractions import Fraction
from weakref import WeakKeyDictionary

from exactile.metrics.storage.recorder import Recorder

# Past this many, the gauge that was set longest ago drops out of its sum.
MAX_LEVELS = 100_000


class Levels:
    def __init__(self) -> None:
        self._levels: OrderedDict[Hashable, tuple[Recorder, float]] = OrderedDict()
        self._sums: WeakKeyDictionary[Recorder, Fraction] = WeakKeyDictionary()

    def get(self, gauge: Hashable) -> float | None:
        return self._levels[gauge][1] if gauge in self._levels else None

    def set(self, gauge: Hashable, value: float, overflow: Recorder) -> None:
        total = self._sums.get(overflow, Fraction()) - Fraction(self.get(gauge) or 0) + Fraction(value)
        overflow.set(value, level=float(total))
        self._sums[overflow], self._levels[gauge] = total, (overflow, value)
        self._levels.move_to_end(gauge)
        if len(self._levels) > MAX_LEVELS:
            self.drop(next(iter(self._levels)))

    def drop(self, gauge: Hashable) -> None:
        """Take a gauge out of its sum, as when it gets a series of its own."""
        if gauge in self._levels:
            overflow, value = self._levels.pop(gauge)
            self._sums[overflow] -= Fraction(value)
            overflow.set(value, level=float(self._sums[overflow]))
