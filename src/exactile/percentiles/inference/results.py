"""`Interval` and `Comparison`: what the error bars and the comparisons give, and how they print."""

import math
from dataclasses import dataclass, field
from typing import Any, Literal, TypeAlias

import numpy as np

from exactile.notation.readable import figure, signed_percent
from exactile.percentiles.groups import Groups
from exactile.percentiles.inference.verdicts import Verdict

Basis: TypeAlias = Literal["values", "runs"]

ONE_RUN_CAVEAT = "with one run a side this covers sampling noise alone, and not how much whole runs vary"
_DIGITS = 6


@dataclass(frozen=True, repr=False)
class Interval:
    """A value, and limits that hold the truth with the chance `confidence`.

    Attributes:
        value: The estimate. It is an array for several percentiles, slices or groups, as the others are.
        low, high: The limits. Where there are too few values for one it is an infinity, or NaT for times.
        confidence: The coverage that the limits really have, which is at least what was asked for.
        count: How many values a percentile was taken from.
    """

    value: Any
    low: Any
    high: Any
    confidence: Any
    count: Any = None
    _remark: str = field(default="", compare=False)
    _is_change: bool = field(default=False, compare=False)
    _groups: Groups | None = field(default=None, compare=False)

    @property
    def keys(self) -> Any:
        """Each group's key, as in `Groups`, or None if there are no groups."""
        return None if self._groups is None else self._groups.keys

    def to_pandas(self) -> Any:
        """Of groups: a frame of the keys, `count`, and columns such as `p95`, `p95_low` and `p95_high`."""
        return self._grouped().to_pandas()

    def to_polars(self) -> Any:
        """As `to_pandas`, for Polars."""
        return self._grouped().to_polars()

    def __repr__(self) -> str:
        if self._groups is not None:
            return "\n".join(filter(None, [repr(self._groups), self._remark]))
        if np.ndim(self.confidence):
            parts = [f"{name}: {getattr(self, name)}" for name in ("value", "low", "high", "confidence")]
            return "\n".join(filter(None, [*parts, self._remark]))
        if isinstance(self.value, float) and math.isnan(self.value):
            return "nan"
        value, low, high = map(self._text, (self.value, self.low, self.high))
        level = figure(100 * float(self.confidence), "%")
        remark = f"; {self._remark}" if self._remark else ""
        return f"{value} ({low} to {high}, {level} confidence{remark})"

    def _text(self, number: Any) -> str:
        if self._is_change:
            return signed_percent(number)
        is_short = isinstance(number, float) and abs(number) < 10**_DIGITS
        return f"{number:.{_DIGITS}g}" if is_short else str(number)

    def _grouped(self) -> Groups:
        if self._groups is None:
            raise ValueError("only an interval by groups makes a table; pass by= to percentile_interval")
        return self._groups


@dataclass(frozen=True, repr=False)
class Comparison:
    """How a percentile changed.

    Attributes:
        before, after: The percentile of each side. Of several runs it is the geometric mean of theirs.
        difference: After less before.
        change: The difference as a share of before: 0.1 is +10%. NaN if before is not positive.
        verdict: "higher", "lower", "same" or "inconclusive".
        basis: "runs" if the intervals come from the spread of whole runs, and "values" for one run a side.
        reason: Why the verdict is inconclusive, and what would settle it. None for any other verdict.
        needed: About how many runs or values a side would settle it, where that can be told.
    """

    percentile: float
    before: Interval
    after: Interval
    difference: Interval
    change: Interval
    verdict: Verdict
    basis: Basis
    reason: str | None = None
    needed: int | None = None

    def __repr__(self) -> str:
        lines = [f"p{self.percentile:.15g}: {self.verdict}" + (f" ({self.reason})" if self.reason else "")]
        lines += [
            f"  {name:<11} {getattr(self, name)}" for name in ("before", "after", "difference", "change")
        ]
        return "\n".join([*lines, ONE_RUN_CAVEAT] if self.basis == "values" else lines)
