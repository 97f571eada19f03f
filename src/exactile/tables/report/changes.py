"""The verdicts of `exactile compare`: a row for each column, group and percentile."""

import math
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import Any, NamedTuple

from exactile.exact.numbers import Exact, datum, typed
from exactile.notation.json_text import json_value
from exactile.notation.measures import Measure
from exactile.notation.options import option
from exactile.notation.readable import signed_percent, to_digits
from exactile.notation.text import counted
from exactile.notation.units import Amount
from exactile.percentiles.inference.binomial import limit_ranks
from exactile.percentiles.inference.judging import Question, Run
from exactile.percentiles.inference.results import Basis, Comparison, Interval
from exactile.percentiles.inference.verdicts import Threshold
from exactile.tables.aggregate import limits
from exactile.tables.aggregate.group_keys import Label, labels_of
from exactile.tables.aggregate.pairing import Pair, RunColumn
from exactile.tables.convert.column_types import ColumnType
from exactile.tables.request import times

_FAILURES_NAMED = 10


@dataclass(frozen=True)
class Rules:
    """What all the rows of a table are judged by."""

    confidence: Fraction  # of the whole table
    threshold: Amount
    runs: tuple[int, int]  # before and after

    @property
    def basis(self) -> Basis:
        return "runs" if max(self.runs) > 1 else "values"

    @property
    def by_share(self) -> bool:
        return self.threshold.unit == "%"

    def question(self, column: ColumnType, q: Fraction, confidence: Fraction) -> Question:
        size = (
            self.threshold.number / 100
            if self.by_share
            else limits.in_unit_of(column, self.threshold, option("threshold"))
        )
        return Question(q, confidence, Threshold(size, self.by_share), self.basis)


class Change(NamedTuple):
    pair: Pair
    percentile: Measure
    comparison: Comparison

    @property
    def has_data(self) -> bool:
        return not math.isnan(self.comparison.difference.value)


def run_of(source: RunColumn, size: int, stored: Iterable[Any], q: Fraction, confidence: Fraction) -> Run:
    """From a percentile and its two limits as the column stores them."""
    column = source.column
    factor = source.factor / (times.SECOND if column.kind == "duration" else 1)

    def exact(number: Any) -> Exact:
        return math.nan if number is None else (typed if column.typed else datum)(number) * factor

    value, low, high = map(exact, stored)
    return Run(size, value, low, high, limit_ranks(size, q, confidence).coverage)


def largest_first(changes: Iterable[Change]) -> list[Change]:
    def size(change: Change) -> float:
        share = change.comparison.change.value
        if not math.isnan(share):
            return float(abs(share))
        # Any move from a baseline of 0 is larger than a percentage can say.
        return -1 if not change.has_data else math.inf if change.comparison.difference.value else 0

    return sorted(changes, key=size, reverse=True)


@dataclass
class Changes:
    rows: Sequence[Change]
    key_names: Sequence[str]
    rules: Rules
    baseline: str | None  # the value of the last key that the others are compared with, under --split
    digits: int | None
    notes: list[str]
    failures: list[str]

    def records(self) -> Iterator[dict[str, Any]]:
        """The command's JSON."""
        for (pair, percentile, found), labels in zip(self.rows, self._labels(), strict=True):
            p = 100 * percentile.q
            yield {
                "column": pair.column.name,
                **({"unit": pair.column.unit} if pair.column.unit else {}),
                "group": dict(zip(self.key_names, labels, strict=True)),
                **({} if self.baseline is None else {"baseline": self.baseline}),
                "percentile": int(p) if p.denominator == 1 else float(p),
                "before": json_value(self._number(found.before.value)),
                "after": json_value(self._number(found.after.value)),
                "change": self._interval(found.change),
                "difference": self._interval(found.difference),
                "verdict": found.verdict,
                "basis": found.basis,
                **({"reason": found.reason} if found.reason else {}),
            }

    @property
    def header(self) -> list[str]:
        """The names of the cells that iterating gives."""
        figures = [f"{name}{part}" for name in ("change", "difference") for part in ("", "_low", "_high")]
        names = ["percentile", "before", "after", *figures, "verdict", "basis", "reason"]
        return [
            "column",
            *(f"{key} (key)" if key in ("column", *names) else key for key in self.key_names),
            *names,
        ]

    def __iter__(self) -> Iterator[tuple[Any, ...]]:
        for (pair, percentile, found), labels in zip(self.rows, self._labels(), strict=True):
            shifts = [
                number
                for own in (found.change, found.difference)
                for number in (own.value, own.low, own.high)
            ]
            numbers = map(self._number, [found.before.value, found.after.value, *shifts])
            yield (
                pair.column.name,
                *labels,
                percentile.label,
                *numbers,
                found.verdict,
                found.basis,
                found.reason,
            )

    def _labels(self) -> Sequence[Sequence[Label]]:
        columns = zip(*(row.pair.texts for row in self.rows), strict=True)
        labels = [labels_of([text or "" for text in texts]) for texts in columns]
        return list(zip(*labels, strict=True)) or [()] * len(self.rows)

    def _interval(self, interval: Interval) -> dict[str, Any]:
        return {part: json_value(self._number(getattr(interval, part))) for part in ("value", "low", "high")}

    def _number(self, number: float) -> float | None:
        return None if math.isnan(number) else to_digits(number, self.digits) if self.digits else number


def failures_of(rows: Sequence[Change], key_names: Sequence[str], verdicts: Collection[str]) -> list[str]:
    """A line for each row with one of these verdicts. Where there is a gate at all, no data fails it."""
    if not verdicts:
        return []
    lines = [] if rows else ["check failed: there is nothing to compare"]
    for row in rows:
        pair, found = row.pair, row.comparison
        where = "".join(f", {name}={text or ''}" for name, text in zip(key_names, pair.texts, strict=True))
        if not row.has_data:
            lines.append(f"check failed: {pair.column.name}{where}: {found.reason}")
        elif found.verdict in verdicts:
            change = "" if math.isnan(found.change.value) else f" ({signed_percent(found.change.value)})"
            lines.append(
                f"check failed: {pair.column.name}{where}: {row.percentile.name} is {found.verdict}{change}"
            )
    lines = list(dict.fromkeys(lines))
    more = [f"check failed: {counted(len(lines), 'row')} in all"] * (len(lines) > _FAILURES_NAMED)
    return lines[:_FAILURES_NAMED] + more
