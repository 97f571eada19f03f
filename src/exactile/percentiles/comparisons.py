"""`compare`: did a percentile change?"""

import datetime as dt
import math
import os
from collections.abc import Iterator, Sequence
from dataclasses import replace
from fractions import Fraction
from typing import Any

import numpy as np

from exactile.columns.column import PLAIN, Box, Column
from exactile.columns.frames import columns_of
from exactile.columns.nested import flatten
from exactile.columns.numbers import exact_items
from exactile.columns.times import numpy_times
from exactile.columns.units import UnitBox, split_unit
from exactile.columns.values import read_comparable, read_values
from exactile.exact.numbers import Exact, datum, written_value
from exactile.notation.confidence import read_confidence
from exactile.notation.units import Amount, read_amount
from exactile.percentiles.inference.judging import SIDES, Question, Run, judge, shared_confidence
from exactile.percentiles.inference.results import Basis, Comparison, Interval
from exactile.percentiles.inference.verdicts import Threshold
from exactile.percentiles.methods import Method
from exactile.percentiles.options import NanPolicy
from exactile.percentiles.quantiles import read_quantiles
from exactile.percentiles.statistics.interval import percentile_interval

_SECOND = np.timedelta64(1, "s")


def compare(
    before: Any,
    after: Any,
    p: Any = 95,
    *,
    confidence: float | str = 0.95,
    threshold: Any = "5%",
    method: Method = "linear",
    nan_policy: NanPolicy | None = None,
) -> Any:
    """Whether the `p`-th percentile is higher, lower or the same after as before, or can't be told.

    >>> runs = [range(start, start + 1000) for start in (1000, 1010, 990)]
    >>> result = compare(runs, [[1.2 * value for value in run] for run in runs])
    >>> result.verdict, result.basis, round(result.change.value, 3)
    ('higher', 'runs', 0.2)

    Args:
        before, after: One sample, or a list of samples, one a run. A sample is anything that
            `percentile_interval` takes. Durations are compared in seconds.
        p: From 0 to 100. A list of them gives a list of `Comparison`s that all hold with `confidence`.
        threshold: The least change that matters: a share such as "5%", or an amount such as 20 or "20ms".
        method, nan_policy: As in `percentile`.
    """
    numbers, p_shape = flatten(p)
    quantiles = read_quantiles(numbers)
    level = shared_confidence(read_confidence(confidence), len(quantiles))
    options: dict[str, Any] = {"method": method, "nan_policy": nan_policy, "default": math.nan}
    sides = []
    for name, side in zip(SIDES, (before, after), strict=True):
        found = [percentile_interval(run, numbers, level, **options) for run in _runs_of(side, name)]
        if len(found) > 1 and (empty := [index for index, own in enumerate(found) if not own.count]):
            raise ValueError(f"run {empty[0]} of {name} has no values; leave it out, or run it again")
        sides.append([own for own in found if own.count])
    basis: Basis = "runs" if max(map(len, sides)) > 1 else "values"
    scale = _Scale([own.value for side in sides for own in side])
    least = scale.threshold(threshold)
    runs = [[scale.runs(own) for own in side] for side in sides]
    comparisons = [
        scale.boxed(judge(Question(q, level, least, basis), *([own[index] for own in side] for side in runs)))
        for index, q in enumerate(quantiles)
    ]
    return comparisons if p_shape else comparisons[0]


def _runs_of(side: Any, name: str) -> Sequence[Any]:
    if isinstance(side, str | os.PathLike):
        raise TypeError(f"{name} is a path, and compare takes values; for files, use compare_files")
    side = list(side) if isinstance(side, Iterator) else side
    if isinstance(side, list | tuple):
        return side if side and _is_sample(side[0]) else [side]
    shape = getattr(side, "shape", ())
    if len(shape) < 2 or shape[1:] == (1,):
        return [side]
    if len(shape) > 2 or columns_of(side) is not None:
        raise ValueError(
            f"{name} has {len(shape)} dimensions; pass one sample, or a list with one for each run"
        )
    return list(side)


def _is_sample(item: Any) -> bool:
    if hasattr(item, "percentile_interval") or isinstance(item, Iterator):
        return True
    return bool(getattr(item, "ndim", hasattr(item, "__len__") and not isinstance(item, str | bytes)))


class _Scale:
    """Brings every run to the unit of the first, and durations to seconds."""

    def __init__(self, percentiles: Sequence[Any]):
        self._like = read_values(percentiles[0]) if percentiles else Column(np.empty(0))
        self._any_data = bool(percentiles)
        if len({read_values(own).holds_times for own in percentiles}) > 1:
            raise TypeError("some runs are durations and others are bare numbers; give all in one form")

    def runs(self, found: Interval) -> list[Run]:
        """One for each percentile."""
        values = self._numbers(found.value, math.nan)
        lows, highs = self._numbers(found.low, -math.inf), self._numbers(found.high, math.inf)
        return [
            Run(found.count, *own) for own in zip(values, lows, highs, found.confidence.tolist(), strict=True)
        ]

    def threshold(self, given: Any) -> Threshold:
        amount: Amount | None
        if isinstance(given, str):
            amount = read_amount(given)
        elif isinstance(given, dt.timedelta | np.timedelta64):
            amount = Amount(Fraction(written_value(np.timedelta64(given) / _SECOND)), "s")
        else:
            number = self._numbers(given, math.nan)[0] if split_unit(given) else written_value(given)
            amount = Amount(number) if isinstance(number, Fraction) else None
        if amount is None or amount.number < 0:
            raise ValueError(f"threshold={given!r} is not a share such as '5%' or an amount such as 20")
        if amount.unit == "%":
            return Threshold(amount.number / 100, True)
        if (size := amount.in_unit("s" if self._like.holds_times else None)) is None and self._any_data:
            raise ValueError(f"threshold={given!r} is not in the values' unit; give a bare number in theirs")
        return Threshold(amount.number if size is None else size, False)

    def boxed(self, comparison: Comparison) -> Comparison:
        box = self._like.box if isinstance(self._like.box, UnitBox) else PLAIN

        def with_unit(interval: Interval, box: Box) -> Interval:
            return replace(
                interval, **{name: box.scalar(getattr(interval, name)) for name in ("value", "low", "high")}
            )

        return replace(
            comparison,
            before=with_unit(comparison.before, box),
            after=with_unit(comparison.after, box),
            difference=with_unit(comparison.difference, box.of_differences()),
        )

    def _numbers(self, array: Any, lacking: float) -> list[Exact]:
        column = read_comparable(array, self._like, "a run")
        if not column.holds_times:
            return [lacking if item is None else item for item in exact_items(column)]
        if (ticks := numpy_times(column)).dtype.kind == "M":
            raise TypeError("points in time have no relative change; compare durations, such as end - start")
        return [lacking if math.isnan(seconds) else datum(seconds) for seconds in (ticks / _SECOND).tolist()]
