"""What is asked of each group: its measures, the checks on them, and the options that count."""

from numbers import Integral
from typing import Any

from exactile._records import frozen_record
from exactile.notation.measures import Measure, Measures, read_limit
from exactile.notation.numbers import number_text
from exactile.notation.options import option
from exactile.notation.percentiles import quantile_hints
from exactile.notation.units import Amount
from exactile.tables.request.conditions import Condition, read_condition
from exactile.tables.request.errors import InputError


def read_measures(p: Any, under: Any, confidence: Any) -> Measures:
    measures = Measures(p, under, confidence)
    if not measures.percentiles:
        raise InputError("no percentile was asked for", "give some, such as 50,95,99")
    return measures


@frozen_record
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
    measure = measures.find(name, "check")
    # Either slip would make a check that nearly any data passes.
    if condition.comparison.startswith("<") and (hints := quantile_hints([measure.q])):
        raise InputError(f"{option('check', text)}: {hints[0]}")
    is_lower_limit = condition.comparison.startswith(">") and measure.kind == "under"
    if is_lower_limit and limit.unit is None and 1 <= 2 * limit.number <= 2:
        given, meant = number_text(limit.number), number_text(100 * limit.number)
        raise InputError(
            f"{option('check', text)}: a share runs from 0 to 100", f"write {meant}, or {given}%"
        )
    return Check(condition, measure, limit, column.strip() or None)


def require_counts(**given: Any) -> None:
    """Each of these options is a whole number from 1 up, if it is given at all."""
    for name, count in given.items():
        if count is not None and (not isinstance(count, Integral) or int(count) < 1):
            raise InputError(f"{option(name, count)} is not a count", "give a whole number of 1 or more")
