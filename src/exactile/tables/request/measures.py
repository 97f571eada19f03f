"""What is asked of each group: its measures, the checks on them, and the options that count."""

from dataclasses import dataclass
from numbers import Integral
from typing import Any

from exactile.notation.measures import Measure, Measures, read_limit
from exactile.notation.options import option
from exactile.notation.units import Amount
from exactile.tables.request.conditions import Condition, read_condition
from exactile.tables.request.errors import InputError


def read_measures(p: Any, under: Any, confidence: Any) -> Measures:
    measures = Measures(p, under, confidence)
    if not measures.percentiles:
        raise InputError("no percentile was asked for", "give some, such as 50,95,99")
    return measures


@dataclass(frozen=True)
class Check:
    condition: Condition
    measure: Measure
    limit: Amount
    column: str | None  # None for every column

    @property
    def text(self) -> str:
        return self.condition.text.strip()


def read_check(text: str, measures: Measures) -> Check:
    """A condition on a measure, such as p95<300ms, or latency:p95<300 for one column."""
    condition = read_condition(text, "check")
    column, _, name = condition.name.rpartition(":")
    limit = read_limit(condition.value, option("check", text))
    return Check(condition, measures.find(name, "check"), limit, column.strip() or None)


def require_counts(**given: Any) -> None:
    """Each of these options is a whole number from 1 up, if it is given at all."""
    for name, count in given.items():
        if count is not None and (not isinstance(count, Integral) or int(count) < 1):
            raise InputError(f"{option(name, count)} is not a count", "give a whole number of 1 or more")
