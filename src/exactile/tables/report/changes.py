"""The table of `exactile compare`: a row for each column, group and measure."""

import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import Any, NamedTuple

from exactile.notation.json_text import json_value
from exactile.notation.measures import COUNT, MISSING, Measure
from exactile.notation.options import option
from exactile.notation.readable import to_digits
from exactile.notation.units import Amount, conversion, is_rate
from exactile.percentiles.inference.judging import SIDES, Question
from exactile.percentiles.inference.results import Comparison
from exactile.percentiles.inference.verdicts import Threshold
from exactile.tables.aggregate import limits
from exactile.tables.aggregate.group_keys import labels_of
from exactile.tables.aggregate.pairing import Pair

USUAL_THRESHOLD = Threshold(Fraction(5, 100), True)
# Words in a column's name, and the direction in which it then gets worse. The first that matches decides.
_WORSE_BY_WORD = {
    r"\b(err|fail|miss|drop|loss|timeout|alloc)": 1,
    r"\bper (s|sec|second|min|minute)\b": -1,
    r"\b([mun]s|[mun]secs?|(milli|micro|nano)(s|seconds)|latenc\w+|duration|elapsed|wait|delay|took)\b": 1,
    r"(?<!up)time\b": 1,
    r"\b([rqtf]ps|[kmg]?bps|rpm|i?ops|[mgt]?flops|throughput|goodput|bandwidth|speed|accuracy)\b": -1,
    r"^(rate|score)$|\b(success|hit) (rate|ratio)\b": -1,
    # tokens_sec is a rate, and build_sec a time.
    r"(s|\breq|\btok|\bmsg|\bop|\btx|\bit|\bimg) (s|sec|second)$": 0,
    r"\b(s|secs?|seconds|lat|rtt|ttfb|connect|size|bytes|[kmg]i?b|mem|memory|rss|cost|cpu|op)\b": 1,
}
_PARTS = ("value", "low", "high")


@dataclass(frozen=True)
class Rules:
    """What all the rows of a table are judged by."""

    confidence: Fraction  # of the whole table
    threshold: Amount
    runs: tuple[int, int]  # the files, before and after

    def question(self, pair: Pair, q: Fraction, confidence: Fraction) -> Question:
        column, (number, unit) = pair.column, self.threshold
        if unit == "%":
            threshold = Threshold(number / 100, True)
        elif not pair.is_main and not conversion(unit, column.unit or ""):
            threshold = USUAL_THRESHOLD
        else:
            threshold = Threshold(limits.in_unit_of(column, self.threshold, option("threshold")), False)
        has_runs = max(*self.runs, *map(len, pair.tried)) > 1
        return Question(q, confidence, threshold, "runs" if has_runs else "values")


class Change(NamedTuple):
    """A row of the table. `measure` is a percentile, the count, or the percentage that is missing."""

    pair: Pair
    measure: Measure
    comparison: Comparison
    counts: tuple[int, int]  # of the values that it rests on, or of the rows
    objection: str | None = None  # why it fails the gate

    @property
    def has_data(self) -> bool:
        return not math.isnan(self.comparison.difference.value)

    @property
    def unit(self) -> str | None:
        return {COUNT: None, MISSING: "%"}.get(self.measure, self.pair.column.unit)

    @property
    def is_main(self) -> bool:
        """Whether it is what the user asked about, and not something that is watched beside it."""
        return self.pair.is_main and not self.measure.counts_rows

    @property
    def worse(self) -> int:
        """1 if higher is worse, -1 if lower is, and 0 if nothing tells."""
        if self.measure.counts_rows:
            return -1 if self.measure == COUNT else 1
        name, unit = self.pair.column.name, self.unit or ""
        if conversion(unit, "s") or conversion(unit, "B"):
            return 1
        words = re.sub(r"(?<=[a-z])(?=[A-Z])|[\W_]+", " ", name).lower().strip()
        if is_rate(unit) or is_rate(name.lower()):
            words += " per second"
        return next((sign for pattern, sign in _WORSE_BY_WORD.items() if re.search(pattern, words)), 0)


@dataclass(frozen=True)
class Changes:
    rows: Sequence[Change]
    key_names: Sequence[str]
    rules: Rules
    baseline: str | None  # the value of the last key that the others are compared with, under --split
    digits: int | None
    gate_reason: str | None

    def __len__(self) -> int:
        return len(self.rows)

    def records(self) -> Iterator[dict[str, Any]]:
        """The command's JSON."""
        for row, labels in zip(self.rows, self._labels(), strict=True):
            found, p = row.comparison, 100 * row.measure.q
            before, after, *shifts = map(json_value, self._figures(found))
            yield {
                "column": row.pair.column.name,
                **({"unit": row.unit} if row.unit else {}),
                "group": dict(zip(self.key_names, labels, strict=True)),
                **({} if self.baseline is None else {"baseline": self.baseline}),
                "measure": row.measure.name,
                "percentile": None if row.measure.counts_rows else int(p) if p.denominator == 1 else float(p),
                "before": before,
                "after": after,
                "count": dict(zip(SIDES, row.counts, strict=True)),
                "change": dict(zip(_PARTS, shifts[:3], strict=True)),
                "difference": dict(zip(_PARTS, shifts[3:], strict=True)),
                "verdict": found.verdict,
                "basis": found.basis,
                **({"reason": found.reason} if found.reason else {}),
                **({"failure": row.objection} if row.objection else {}),
            }

    @property
    def header(self) -> list[str]:
        """The names of the cells that iterating gives."""
        figures = [f"{name}{part}" for name in ("change", "difference") for part in ("", "_low", "_high")]
        names = ["percentile", *SIDES, *figures, "verdict", "basis", "reason"]
        names += ["measure", "count_before", "count_after", "failure"]
        keys = (f"{key} (key)" if key in ("column", *names) else key for key in self.key_names)
        return ["column", *keys, *names]

    def __iter__(self) -> Iterator[tuple[Any, ...]]:
        for (pair, measure, found, counts, objection), labels in zip(self.rows, self._labels(), strict=True):
            judged = *self._figures(found), found.verdict, found.basis, found.reason
            yield pair.column.name, *labels, measure.label or None, *judged, measure.name, *counts, objection

    def _labels(self) -> Sequence[Sequence[Any]]:
        columns = zip(*(row.pair.texts for row in self.rows), strict=True)
        labels = [labels_of([text or "" for text in texts]) for texts in columns]
        return list(zip(*labels, strict=True)) or [()] * len(self.rows)

    def _figures(self, found: Comparison) -> list[float | None]:
        """Before, after, and the parts of the change and of the difference."""
        shifts = (getattr(own, part) for own in (found.change, found.difference) for part in _PARTS)
        numbers = found.before.value, found.after.value, *shifts
        return [None if math.isnan(own) else to_digits(own, self.digits or 17) for own in numbers]
