"""The server's alerts: when each rule is evaluated, who is told, and what survives a restart."""

import functools
import math
import threading
import time
import urllib.parse
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass, field
from fractions import Fraction
from typing import Any

from exactile.metrics.alerts.rules import Rule
from exactile.metrics.alerts.states import OVERFLOW_RULE, Alert, OverflowAlert, Status
from exactile.metrics.alerts.webhooks import Webhook, message
from exactile.metrics.storage.archive import Archive
from exactile.metrics.storage.reading import check_by
from exactile.metrics.storage.recorder import Recorder
from exactile.notation.numbers import float_text
from exactile.notation.percentiles import percentile_label
from exactile.notation.text import closest, printable, unknown_name

# A rule rests for this many times as long as it took, so that one over a month can't take up the server.
_REST = 4
# A rule that takes no longer than this is evaluated afresh for each request.
_QUICK_SECONDS = 0.02
# Rules over longer windows may be slow, so they have a thread of their own.
_SHORT_WINDOW = 900
# A jump of the clock empties every window, which is no silence. Values get this many seconds to arrive.
_AFTER_A_JUMP = 5


@dataclass
class _Watched:
    alert: Alert
    told: list[Status]  # the statuses whose changes have been passed on
    took: float = 0.0
    rests_until: float = 0.0
    # Held until a change has been passed on, so that changes are told in their order.
    lock: threading.Lock = field(default_factory=threading.Lock)


class Watch:
    def __init__(
        self,
        archive: Archive,
        rules: Sequence[Rule],
        webhooks: Sequence[Webhook],
        url: str,
        tell: Callable[[str], None],
    ) -> None:
        self._archive, self._webhooks, self._url, self._tell = archive, webhooks, url, tell
        # Held while a change is posted and noted, so that a save has both or neither.
        self._posting = threading.Lock()
        saved = archive.database.state("alerts", {"statuses": [], "waiting": {}})
        statuses = [Status(**status) for status in saved["statuses"]]
        by_text, self._watched = {rule.text: rule for rule in rules}, []
        alerts = [Alert(rule, archive) for rule in by_text.values()]
        for alert in (*alerts, OverflowAlert(OVERFLOW_RULE, archive)):
            # Whether a comparison went on holding while the server was down for long can't be known.
            may_hold = archive.downtime < alert.rule.hold
            own = (status for status in statuses if status.rule == alert.rule.text)
            alert.statuses = [one for one in own if one.state != "pending" or one.is_unresolved or may_hold]
            self._watched.append(_Watched(alert, alert.statuses))
        for webhook in webhooks:
            webhook.send(saved["waiting"].get(webhook.key, ()))
        # A rule that was taken away will never resolve, so its alerts end here.
        for status in statuses:
            if status.is_unresolved and status.rule not in (*by_text, OVERFLOW_RULE.text):
                self._post(status._replace(state="ok", value=None, resolved_at=archive.clock()), url)
        self._changes = 0
        self._saved_mark: object = None

    def evaluate(self, *, long: bool, rested: bool = True) -> None:
        """Evaluate the rules over long windows, or over short ones; if `rested`, only those that are."""
        for watched in self._watched:
            is_due = not rested or (time.monotonic() >= watched.rests_until and self._is_clock_settled())
            if is_due and (watched.alert.rule.window > _SHORT_WINDOW) == long:
                self._evaluate(watched)

    def evaluate_quick(self) -> None:
        for watched in self._watched:
            if watched.took <= _QUICK_SECONDS and self._is_clock_settled():
                self._evaluate(watched)

    def statuses(self) -> list[Status]:
        return [status for watched in self._watched for status in watched.alert.statuses]

    def warning(self) -> str | None:
        """What is wrong with a rule, now that its series have come."""
        for rule in (watched.alert.rule for watched in self._watched):
            if fault := _fault_of(rule, self._archive.find(rule.name)):
                return printable(f"the rule {rule.text!r} {fault}")
        return None

    def described(self, states: Collection[str], limit: int | None) -> tuple[list[dict[str, Any]], int]:
        """The statuses in these states as JSON has them, and their number. With a `limit`, the most urgent.

        Each has the `view` of the dashboard that shows it.
        """
        alerts = [watched.alert for watched in self._watched]
        found = [(alert.rule, own) for alert in alerts for own in alert.statuses if own.state in states]
        if limit is not None:
            found.sort(key=lambda pair: _urgency(*pair))
        label_names = functools.cache(self._label_names)
        rows = [
            own._asdict() | {"view": _view(rule, own, label_names(rule.name))} for rule, own in found[:limit]
        ]
        return rows, len(found)

    def save_with(self, save: Callable[..., None]) -> None:
        """Call `save`, with the alerts' state as a keyword if that has changed."""
        with self._posting:
            mark = (self._changes, [webhook.delivered + webhook.dropped for webhook in self._webhooks])
            told = [watched.told for watched in self._watched]
            waiting = {webhook.key: webhook.waiting for webhook in self._webhooks}
        if mark == self._saved_mark:
            save()
            return
        save(alerts={"statuses": [status._asdict() for own in told for status in own], "waiting": waiting})
        self._saved_mark = mark

    def _is_clock_settled(self) -> bool:
        self._archive.clock()  # A jump is noticed when the clock is read.
        return time.monotonic() > self._archive.steady.jumped_at + _AFTER_A_JUMP

    def _label_names(self, name: str) -> set[str]:
        return {key for series in self._archive.find(name) for key in series.labels}

    def _evaluate(self, watched: _Watched) -> None:
        with watched.lock:
            began = time.monotonic()
            changes = watched.alert.evaluate()
            watched.took = time.monotonic() - began
            watched.rests_until = time.monotonic() + _REST * watched.took
            rule = watched.alert.rule
            label_names = self._label_names(rule.name) if changes else set()
            with self._posting:
                for before, status in changes:
                    if _is_news(rule, before, status):
                        self._post(status, f"{self._url}?{_view(rule, status, label_names)}")
                watched.told = watched.alert.statuses
                self._changes += len(changes)
            for before, status in changes:
                if before or status.state != "ok":
                    self._log(status)

    def _log(self, status: Status) -> None:
        has_resolved = (status.previous, status.state) == ("firing", "ok")
        word, title = "resolved" if has_resolved else status.state.replace("_", " "), status.title
        if status.rule == OVERFLOW_RULE.text:
            title = f"{status.rule} on {status.name}, whose new series go to overflow=true"
        value = "" if status.value is None else f" at {status.value:g}"
        moment = time.strftime("%Y-%m-%d %H:%M:%S", time.localtime(status.since))
        self._tell(printable(f"{moment} {word}{value}: {title}"))

    def _post(self, status: Status, link: str) -> None:
        for webhook in self._webhooks:
            webhook.send([message(status, self._url, link)])


def _fault_of(rule: Rule, named: Sequence[Recorder]) -> str | None:
    if named and not rule.watched(named):
        return f"asks for a figure that a {named[0].kind} doesn't have"
    # A label that only errors carry is rightly unknown until the first, so only a likely slip is told.
    known = sorted({key for series in named for key in series.labels})
    for key in rule.labels:
        if key not in known and closest(key, known, likeness=0.8):
            return f"matches nothing; {unknown_name(key, known, 'label')}"
    try:
        check_by(rule.by, named)
    except ValueError as error:
        return f"merges series that it should keep apart; {error}"
    return None


def _is_news(rule: Rule, before: Status | None, status: Status) -> bool:
    """Whether a change goes to the webhooks. Firing after a whole window of no data is a new incident."""
    if not (before and before.is_unresolved):
        return status.is_unresolved
    is_back = status.state == "firing" and status.since - before.since >= rule.window
    return is_back or not status.is_unresolved


def _urgency(rule: Rule, status: Status) -> tuple[int, float]:
    """Sorts the worst first: silence, and then by how far a figure is past its threshold."""
    if rule is OVERFLOW_RULE and status.state == "firing":
        return 0, 0
    if status.state in ("firing", "pending"):
        # A share is set against the failures that its threshold allows.
        scale = abs(rule.threshold if rule.limit is None else 100 - rule.threshold) or 1
        excess = math.inf if status.value is None else abs(status.value - rule.threshold) / scale
        return int(status.state == "pending"), -excess
    if status.fired_at is not None:
        return 2, -(status.resolved_at or status.since)
    return 3 if status.state == "no_data" else 4, 0


def _view(rule: Rule, status: Status, label_names: Iterable[str]) -> str:
    """The query of the dashboard's address that shows what the rule sees."""
    labels = dict(rule.labels)
    if status.kind:
        # The labels that it lacks are chosen too, or it would be merged with the series that have them.
        lacked = sorted(label_names) if rule.by is None else rule.by
        labels = status.labels | labels | {key: "" for key in lacked if key not in status.labels}
    view = [("name", status.name), *([("kind", status.kind)] if status.kind else [])]
    view += [("label", f"{key}:{value}") for key, value in labels.items()]
    if isinstance(rule.figure, Fraction):
        view.append(("p", percentile_label(rule.figure)))
    elif rule.limit is not None:
        view.append(("under", float_text(rule.limit)))
    else:
        view.append(("figure", rule.figure_of(status.kind)))
    if status.state == "ok" and status.fired_at is not None and status.resolved_at is not None:
        view.append(("start", f"{status.fired_at - rule.window - 60:.0f}"))
        view.append(("end", f"{status.resolved_at + 60:.0f}"))
    else:
        view.append(("window", float_text(float(rule.window))))
    return urllib.parse.urlencode(view)
