"""Whether a rule fires, for each series or merged group that it watches."""

import threading
from collections.abc import Iterable
from fractions import Fraction
from typing import Any, Literal, NamedTuple, TypeAlias

from exactile.metrics.alerts.rules import Rule
from exactile.metrics.output.measures import percentiles, share_under
from exactile.metrics.output.rows import overview
from exactile.metrics.storage.reading import Excerpt, Group, Snapshot, grouped
from exactile.metrics.storage.registry import Registry
from exactile.metrics.storage.tiers import Period
from exactile.metrics.tally import figures
from exactile.notation.comparisons import COMPARISONS

State: TypeAlias = Literal["firing", "pending", "no_data", "ok"]
# The most urgent first.
STATES: tuple[State, ...] = ("firing", "pending", "no_data", "ok")

# Figures that grow with the time observed.
_ADDED_UP = ("count", "sum", "increase")


class Status(NamedTuple):
    rule: str
    name: str
    labels: dict[str, str]
    state: State
    previous: State | None  # "firing" on an alert that has resolved, even by way of no data
    since: float
    value: float | None
    relative_error: float
    sampled: bool
    kind: str | None = None  # None while no series matches
    fired_at: float | None = None  # when it last began to fire
    resolved_at: float | None = None  # when that ended, if it has

    @property
    def is_unresolved(self) -> bool:
        return self.fired_at is not None and self.resolved_at is None

    def row(self) -> dict[str, Any]:
        """As an `Aggregator` gives it."""
        fields = self._fields[: self._fields.index("kind")]
        return dict(zip(fields, self, strict=False)) | {"labels": dict(self.labels)}


class Change(NamedTuple):
    before: Status | None
    after: Status


class Alert:
    """A rule, and its latest statuses. Threads may share one."""

    def __init__(self, rule: Rule, registry: Registry, statuses: Iterable[Status] = ()) -> None:
        self.rule = rule
        self.statuses = list(statuses)
        self._registry = registry
        self._lock = threading.Lock()

    def evaluate(self) -> list[Change]:
        """Update `statuses`, and give those whose state is new. While no series matches there is one."""
        rule, registry = self.rule, self._registry
        with self._lock:
            watched = [
                series for series in registry.find(rule.name, rule.labels) if series.kind in rule.kinds
            ]
            groups = grouped(watched, rule.by)
            snapshot = Snapshot(registry, groups, Period(rule.window))
            now, earlier = snapshot.now, {_key(status): status for status in self.statuses}
            judged = [_judge(rule, group, snapshot.excerpt(group), now) for group in groups]
            unmatched = Status(
                rule.text, rule.name, dict(rule.labels), "no_data", None, now, None, 0.0, False
            )
            changes = [
                _follow(rule, earlier.pop(_key(found), None), found) for found in judged or [unmatched]
            ]
            self.statuses = [change.after for change in changes]
            # A series that has been forgotten will never recover, so its alert ends here.
            for gone in earlier.values():
                if gone.is_unresolved:
                    changes.append(_follow(rule, gone, gone._replace(state="ok", since=now, value=None)))
        return [
            change for change in changes if not change.before or change.before.state != change.after.state
        ]


def _key(status: Status) -> tuple[Any, ...]:
    return status.kind, *status.labels.items()


def _follow(rule: Rule, before: Status | None, found: Status) -> Change:
    """`found` says how things stand at the time `found.since`. This gives it its past.

    Its state is "pending" where the comparison holds on too little of the window to go by.
    """
    now, state = found.since, found.state
    past = before or found._replace(state="no_data")
    if state == "pending":
        state = "firing" if past.state == "firing" else "no_data"
    elif state == "firing" and not past.is_unresolved:
        held = now - past.since if past.state == "pending" else 0
        state = "firing" if held >= rule.hold else "pending"
    if before and state == before.state:
        return Change(
            before,
            before._replace(value=found.value, relative_error=found.relative_error, sampled=found.sampled),
        )
    previous, fired_at, resolved_at = before.state if before else None, past.fired_at, past.resolved_at
    if state == "firing" and not past.is_unresolved:
        fired_at, resolved_at = now, None
    elif state == "ok" and past.is_unresolved:
        previous, resolved_at = "firing", now
    return Change(
        before, found._replace(state=state, previous=previous, fired_at=fired_at, resolved_at=resolved_at)
    )


def _judge(rule: Rule, group: Group, excerpt: Excerpt, now: float) -> Status:
    pool = excerpt.pool
    value: float | None
    error = figures.relative_error(pool)
    if isinstance(rule.figure, Fraction):
        (value,) = percentiles(pool, [rule.figure])
    elif rule.limit is not None:
        value = share_under(pool, rule.limit)
    else:
        value, error = overview(group, excerpt)[rule.figure], 0.0
    state = "no_data" if value is None or pool.count < rule.fewest else _compare(rule, value, excerpt)
    if state == "ok" and group.kind == "distribution" and not pool.count:
        state = "no_data"
    if state == "no_data":
        value, error = None, 0.0
    return Status(
        rule.text, rule.name, dict(group.labels), state, None, now, value, error, group.sampled, group.kind
    )


def _compare(rule: Rule, value: float, excerpt: Excerpt) -> State:
    holds = COMPARISONS[rule.comparison]
    if not holds(value, rule.threshold):
        return "ok"
    # Time in which the server wasn't running must not pass for a fall in traffic.
    if excerpt.observed is not None and rule.comparison[0] == "<" and rule.figure in (*_ADDED_UP, "rate"):
        if 2 * excerpt.observed <= excerpt.passed:
            return "pending"
        if rule.figure != "rate" and not holds(value * (excerpt.passed / excerpt.observed), rule.threshold):
            return "ok"
    return "firing"
