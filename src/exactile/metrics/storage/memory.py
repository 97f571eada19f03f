"""The memory that an aggregator's series share, and what gives way when it runs out."""

import math
from collections.abc import Collection
from typing import Protocol

# Mantissa bits to drop, in turn: none, then down to errors of 0.1% and 0.8%.
_SHIFTS = (0, 43, 46)
# Making room visits every bucket, so it frees enough to last.
_ROOMY = 0.8


class LimitError(ValueError):
    """A stated limit was reached: on series, on the length of a name or label, or on memory."""


class SeriesLimitError(LimitError):
    """There is no room for another series."""


class Holder(Protocol):
    nbytes: int

    def shrink(self, shift: int, now: float) -> None: ...


class MemoryBudget:
    """Holders keep `used` current. Everything here runs under the registry's lock."""

    def __init__(self, limit: int, holders: Collection[Holder]) -> None:
        self.limit = limit
        self.used = 0
        self._holders = holders
        self._ran_short_at = -math.inf

    def make_room(self, now: float) -> bool:
        """Whether use is within the limit, once the largest series have given up precision for it."""
        if self.used > self.limit and abs(now - self._ran_short_at) >= 1:
            for shift in _SHIFTS:
                for holder in sorted(self._holders, key=lambda holder: -holder.nbytes):
                    holder.shrink(shift, now)
                    if self.used <= _ROOMY * self.limit:
                        return True
            self._ran_short_at = now
        return self.used <= self.limit

    def require_room(self, now: float) -> None:
        if not self.make_room(now):
            raise LimitError(
                f"the metrics fill their memory limit of {self.limit:,} bytes; "
                "use fewer series or raise the limit"
            )
