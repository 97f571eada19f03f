"""Whether a rule fires, for each series or merged group that it watches."""

import threading
from collections.abc import Mapping
from fractions import Fraction
from typing import Any, Literal, NamedTuple, TypeAlias, cast

from exactile.metrics.alerts.rules import Rule
from exactile.metrics.output.measures import share_under
from exactile.metrics.output.rows import overview
from exactile.metrics.storage.labels import OVERFLOW
from exactile.metrics.storage.reading import Excerpt, Group, Snapshot, grouped
from exactile.metrics.storage.recorder import Kind
from exactile.metrics.storage.registry import Registry
from exactile.metrics.storage.tiers import DAWN, Period
from exactile.metrics.tally import figures
from exactile.notation.comparisons import COMPARISONS

State: TypeAlias = Literal["firing", "pending", "no_data", "ok"]
# The most urgent first.
STATES: tuple[State, ...] = ("firing", "pending", "no_data", "ok")

# The label of the alert that fires when a rule's series have all gone quiet.
SILENCE = {"reason": "no_data"}
OVERFLOW_RULE = Rule("--max-series is reached", "", OVERFLOW, (), "count", None, ">", 0, 300, 0, 0)

_Key: TypeAlias = tuple[Any, ...]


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
    bounds: list[float] | None = None  # of a share's true value

    @property
    def is_unresolved(self) -> bool:
        return self.fired_at is not None and self.resolved_at is None

    @property
    def title(self) -> str:
        labels = " ".join(f"{key}={text}" for key, text in self.labels.items())
        return f"{self.rule} on {labels}" if labels else self.rule

    def row(self) -> dict[str, Any]:
        """As an `Aggregator` gives it."""
        fields = self._fields[: self._fields.index("kind")]
        row = dict(zip(fields, self, strict=False)) | {"labels": dict(self.labels)}
        return row | {"bounds": self.bounds} if self.bounds else row


class Change(NamedTuple):
    before: Status | None
    after: Status


class Alert:
    """A rule, and its latest statuses. Threads may share one."""

    def __init__(self, rule: Rule, registry: Registry) -> None:
        self.rule = rule
        self.statuses: list[Status] = []
        self._registry, self._started = registry, registry.started
        self._lock = threading.Lock()

    def evaluate(self) -> list[Change]:
        """Update `statuses`, and give those whose state is new."""
        with self._lock:
            earlier = {_key(status.kind, status.labels): status for status in self.statuses}
            changes = []
            for found in self._judged(dict(earlier)):
                before = earlier.pop(_key(found.kind, found.labels), None)
                # A metric's first series takes over the alert that stood in for it.
                stand_in = earlier.get(key := _key(None, found.labels))
                if not before and stand_in and stand_in.state != "no_data":
                    before = earlier.pop(key)
                changes.append(_follow(self.rule, before, found))
            self.statuses = [change.after for change in changes]
            # A series that is gone will never recover, so its alert ends here.
            now = self._registry.clock()
            ended = [
                _follow(self.rule, gone, gone._replace(state="ok", since=now, value=None, bounds=None))
                for gone in earlier.values()
                if gone.is_unresolved
            ]
        return [own for own in (*ended, *changes) if not own.before or own.before.state != own.after.state]

    def _judged(self, earlier: Mapping[_Key, Status]) -> list[Status]:
        """How things stand now, whatever went before. While no series matches, one status stands in."""
        rule, registry = self.rule, self._registry
        chosen = rule.watched(registry.find(rule.name, rule.labels))
        groups = grouped(chosen, rule.by) or [Group(rule.name, rule.labels, cast(Kind, rule.kinds[0]), [])]
        snapshot, found = Snapshot(registry, groups, Period(rule.window)), []
        for group in groups:
            excerpt, kind = snapshot.excerpt(group), group.kind if chosen else None
            before = earlier.get(_key(kind, group.labels)) or earlier.get(_key(None, group.labels))
            status = self._status(group.labels, "no_data", snapshot.now)
            watched = self._seconds_watched(excerpt.start, snapshot.now)
            fields = _judge(rule, group, excerpt, watched, was_firing=bool(before and before.is_unresolved))
            found.append(status._replace(kind=kind, sampled=group.sampled, **fields))
        if rule.counts_events or rule.allows_silence:
            return found
        quiet_since = max((series.last_seen + 1 for series in chosen), default=DAWN)
        labels = {**rule.labels, **SILENCE}
        if self._seconds_watched(quiet_since, snapshot.now) >= rule.window:
            silence = self._status(labels, "firing", snapshot.now)
            return [*found, silence] if chosen else [silence]
        if _key(None, labels) in earlier:
            found.append(self._status(labels, "ok", snapshot.now))
        return found

    def _status(self, labels: Mapping[str, str], state: State, now: float) -> Status:
        return Status(self.rule.text, self.rule.name, dict(labels), state, None, now, None, 0.0, False)

    def _seconds_watched(self, start: float, now: float) -> float:
        """For how long since `start` values could arrive. Our own absence is no fall in traffic."""
        if (running := self._registry.seconds_running(start, now)) is not None:
            return running
        self._started = min(self._started, now)
        return now - max(start, self._started)


def _key(kind: str | None, labels: Mapping[str, str]) -> _Key:
    return kind, *sorted(labels.items())


def _follow(rule: Rule, before: Status | None, found: Status) -> Change:
    """Give a past to `found`, which says how things stand at the time `found.since`.

    Its state is "pending" where the comparison may hold, which neither fires an alert nor ends one.
    """
    now, state = found.since, found.state
    past = before or found._replace(state="no_data")
    since = min(past.since, now)  # The clock may have been set back.
    if state == "pending" and past.state == "firing":
        state = "firing"
    elif state == "firing" and not past.is_unresolved:
        held = now - since if past.state == "pending" else 0
        state = "firing" if held >= rule.hold else "pending"
    previous, fired_at, resolved_at = past.previous, past.fired_at, past.resolved_at
    if before and state != before.state:
        previous, since = before.state, now
    if state == "firing" and not past.is_unresolved:
        fired_at, resolved_at = now, None
    elif state == "ok" and past.is_unresolved:
        previous, resolved_at = "firing", now
    times = {"since": since, "fired_at": fired_at, "resolved_at": resolved_at}
    return Change(before, found._replace(state=state, previous=previous, **times))  # type: ignore[arg-type]


def _judge(rule: Rule, group: Group, excerpt: Excerpt, watched: float, *, was_firing: bool) -> dict[str, Any]:
    """The fields of a status that come of the data; none if there is too little."""
    pool, bounds, error = excerpt.pool, None, 0.0
    value: float | None
    if isinstance(rule.figure, Fraction):
        (value,), error = figures.percentiles(pool, [rule.figure]), figures.relative_error(pool)
    elif rule.limit is not None:
        value, bounds = share_under(pool, rule.limit)
    else:
        value = overview(group, excerpt)[rule.figure_of(group.kind)]
    if value is None and not rule.counts_events:
        return {}
    value = value or 0
    state: State = "firing" if _holds(rule, value) else "ok"
    if bounds:
        error = max(abs(bound - value) for bound in bounds) / (value or bounds[1] or 1)
        if _holds(rule, bounds[0]) != _holds(rule, bounds[1]):
            state = "pending"
    elif rule.figure in ("count", "sum", "increase", "rate"):
        state = _judge_traffic(rule, value, excerpt, watched, was_firing)
    if pool.count < rule.fewest and not (rule.counts_events and state == "ok"):
        return {}
    return {"state": state, "value": value, "relative_error": error, "bounds": bounds}


def _judge_traffic(rule: Rule, value: float, excerpt: Excerpt, watched: float, was_firing: bool) -> State:
    """The state of a rule on a figure that depends on how much of the window was `watched`."""
    passed = max(excerpt.passed, 1)
    # The figure if nothing came in the rest of the window, and if the rest was like the part watched.
    least = value * ((excerpt.seconds or 1) / passed) if rule.figure == "rate" else value
    likely = least * (passed / max(watched, 1))
    is_early = 2 * watched <= passed
    if rule.comparison.startswith(">"):
        if _holds(rule, least):
            return "firing"
        return "pending" if _holds(rule, value) or (was_firing and is_early) else "ok"
    if not _holds(rule, least):
        return "ok"
    if is_early:
        return "pending" if was_firing or _holds(rule, likely) else "ok"
    return "firing" if _holds(rule, likely) else "ok"


def _holds(rule: Rule, value: float) -> bool:
    return bool(COMPARISONS[rule.comparison](value, rule.threshold))


class OverflowAlert(Alert):
    """Fires while the server has had no room for some series in the last five minutes."""

    def _judged(self, earlier: Mapping[_Key, Status]) -> list[Status]:
        now = self._registry.clock()
        names = [
            own.name for own in self._registry.find(None, OVERFLOW) if own.last_seen > now - self.rule.window
        ]
        # The name is among the labels of a webhook's message, so it stays the same until the alert resolves.
        name = next((status.name for status in earlier.values() if status.is_unresolved or not names), None)
        if not (name := name or next(iter(names), None)):
            return []
        return [self._status(OVERFLOW, "firing" if names else "ok", now)._replace(name=name)]
