"""How formats mark a row as failed. To a gate such a row has no value, since a crash is quick."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

from exactile.tables.request.conditions import Condition, read_condition
from exactile.tables.request.names import find_name


class FailureMark(NamedTuple):
    sign: str  # a column that tells the format
    unless: str  # the condition that leaves failed rows out
    conditions: Sequence[Condition]  # all hold for a failed row. The first is on the marking column


def _mark(sign: str, unless: str, *conditions: str) -> FailureMark:
    return FailureMark(sign, unless, [read_condition(text, "where") for text in conditions])


_MARKS = (
    _mark("benchmark", "exit_code=0", "exit_code!=0"),  # hyperfine
    _mark("elapsed", "success=true", "success=false"),  # JMeter
    _mark("attack", "error=", "error!="),  # Vegeta
    # k6's JSON and CSV. The metric that counts failures must keep them.
    _mark(
        "metric",
        "data.tags.expected_response=true",
        "data.tags.expected_response=false",
        "metric!=http_req_failed",
    ),
    _mark("metric_name", "expected_response=true", "expected_response=false", "metric_name!=http_req_failed"),
)
# k6 declares each metric in a record that has this field, and is no sample.
NOT_A_DECLARATION = read_condition("data.contains=", "where")
MARKING_COLUMNS = (NOT_A_DECLARATION.name, *(own.name for mark in _MARKS for own in mark.conditions))


def find_mark(names: Collection[str], named: Collection[str]) -> FailureMark | None:
    """The mark of the format that has these columns, unless its column is `named`: then the user decides."""
    for mark in _MARKS:
        needed = mark.sign, *(condition.name for condition in mark.conditions)
        if all(name in names for name in needed) and not find_name(mark.conditions[0].name, named):
            return mark
    return None
