"""Posting alerts as Alertmanager's webhook JSON. Each address has a thread, so none waits for another."""

import collections
import contextlib
import datetime
import hashlib
import json
import re
import ssl
import threading
import time
from collections.abc import Callable, Iterable
from typing import Any

import httpx

from exactile.metrics.alerts.states import Status
from exactile.notation.json_text import to_json
from exactile.notation.numbers import float_text
from exactile.notation.text import printable

TIMEOUT = 10.0
FIRST_PAUSE, LONGEST_PAUSE = 1.0, 60.0
# A message that still fails this long after its first try is given up.
PATIENCE = 3600.0
MAX_WAITING = 5000
_HEADERS = {"Content-Type": "application/json", "User-Agent": "exactile"}
# Alertmanager's end of an alert that is still firing.
_NEVER = "0001-01-01T00:00:00Z"


def message(status: Status, server_url: str, link: str) -> str:
    """A group of this one alert, so that a receiver that goes by `groupKey` resolves only this one.

    Its `id` names this change of state, so that a receiver can tell a message that it has already had.
    """
    state = "firing" if status.is_unresolved else "resolved"
    own = {"alertname": status.rule, "metric": status.name}
    labels = {f"exported_{key}" if key in own else key: value for key, value in status.labels.items()} | own
    value = "" if status.value is None else float_text(float(status.value))
    annotations = {"summary": f"{status.title}, now {value}" if value else status.title, "value": value}
    key = ", ".join(f"{key}={json.dumps(text)}" for key, text in sorted(labels.items()))
    alert = {
        "status": state,
        "labels": labels,
        "annotations": annotations,
        "startsAt": _time_text(status.fired_at),
        "endsAt": _time_text(status.resolved_at),
        "generatorURL": link,
        "fingerprint": _digest(key),
    }
    return to_json(
        {
            "version": "4",
            "groupKey": f"{{}}:{{{key}}}",
            "truncatedAlerts": 0,
            "status": state,
            "receiver": "exactile",
            "groupLabels": labels,
            "commonLabels": labels,
            "commonAnnotations": annotations,
            "externalURL": server_url,
            "alerts": [alert],
            "id": _digest(f"{key} {state} {status.since}"),
            "text": _chat_text(state, status, link),
        }
    )


def _chat_text(state: str, status: Status, link: str) -> str:
    """For Slack and Mattermost. Senders choose the labels, so these must not become links or mentions."""
    words = [status.rule, f"metric={status.name}", *(f"{key}={text}" for key, text in status.labels.items())]
    code = (
        re.sub("<(?![ =])", "&lt;", printable(word).replace("&", "&amp;").replace("`", "'")) for word in words
    )
    value = "" if status.value is None else f", now {status.value:.6g}"
    return f"{state.upper()}: {' '.join(f'`{word}`' for word in code)}{value}\n{link}"


def _time_text(seconds: float | None) -> str:
    if seconds is None:
        return _NEVER
    moment = datetime.datetime.fromtimestamp(seconds, datetime.UTC)
    return moment.isoformat(timespec="milliseconds").replace("+00:00", "Z")


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:16]


def read_url(text: str, option: str) -> httpx.URL:
    with contextlib.suppress(httpx.InvalidURL):
        url = httpx.URL(text)
        if url.scheme in ("http", "https") and url.host and 0 < (url.port or 80) < 2**16 and " " not in text:
            return url
    raise ValueError(f"{option} takes a URL such as https://example.com/path, with no spaces")


class Webhook:
    """Messages go in order. A URL often holds a secret, so only its `host` is shown and its `key` stored."""

    def __init__(self, url: str, tell: Callable[[str], None]) -> None:
        self._url = read_url(url, "--webhook")
        self.host = self._url.netloc.decode()
        self.key = _digest(url)
        self.delivered = self.dropped = 0
        self.error: str | None = None
        self._tell = tell
        self._waiting: collections.deque[str] = collections.deque()
        self._changed = threading.Condition()
        self._is_closed = False

    @property
    def waiting(self) -> list[str]:
        with self._changed:
            return list(self._waiting)

    def status(self) -> dict[str, Any]:
        counts = {"delivered": self.delivered, "waiting": len(self._waiting), "dropped": self.dropped}
        return {"host": self.host, **counts, "error": self.error}

    def send(self, messages: Iterable[str]) -> None:
        """Returns at once."""
        with self._changed:
            for text in messages:
                if len(self._waiting) >= MAX_WAITING:
                    del self._waiting[1]  # the first is being tried
                    self.dropped += 1
                self._waiting.append(text)
            self._changed.notify_all()

    def start(self, store: Callable[[], None] = lambda: None) -> None:
        """`store` saves the alerts and what is waiting. It is called before and after each run of messages.

        So a server that is killed never fires anew, and what it sends again is the very same message.
        """
        # A receiver that hangs must not keep the process alive.
        threading.Thread(target=self._run, args=[store], daemon=True).start()

    def close(self, seconds: float = 1.0) -> None:
        """Give a healthy receiver that long to take what is waiting."""
        with self._changed:
            self._changed.wait_for(lambda: not self._waiting or self.error, seconds)
            self._is_closed = True
            self._changed.notify_all()

    def _run(self, store: Callable[[], None]) -> None:
        # The system's certificates are trusted, since a receiver's often comes from a company's own issuer.
        with httpx.Client(headers=_HEADERS, timeout=TIMEOUT, verify=ssl.create_default_context()) as client:
            while True:
                with self._changed:
                    self._changed.wait_for(lambda: self._waiting or self._is_closed)
                    if self._is_closed:
                        return
                    stored = len(self._waiting)
                store()
                for _ in range(stored):
                    if not self._deliver_first(client):
                        return
                store()

    def _deliver_first(self, client: httpx.Client) -> bool:
        """Deliver a message or give it up. False if the webhook was closed first."""
        pause, deadline = FIRST_PAUSE, time.monotonic() + PATIENCE
        while self._should_retry(client, self._waiting[0]) and time.monotonic() < deadline:
            with self._changed:
                if self._changed.wait_for(lambda: self._is_closed, pause):
                    return False
            pause = min(2 * pause, LONGEST_PAUSE)
        with self._changed:
            self._waiting.popleft()
            self.dropped += bool(self.error)
            self.delivered += not self.error
            self._changed.notify_all()
        return not self._is_closed

    def _should_retry(self, client: httpx.Client, text: str) -> bool:
        """Post `text`, and tell whether that failed in a way that may pass."""
        error, may_pass = None, False
        try:
            # A redirect is not followed: that would turn the POST into a GET, which delivers nothing.
            with client.stream("POST", self._url, content=text) as reply:
                if not reply.is_success:
                    error = f"it answered {reply.status_code}"
                    may_pass = reply.is_server_error or reply.status_code in (408, 429)
        except httpx.HTTPError as failure:
            error, may_pass = str(failure) or type(failure).__name__, True
        if error != self.error:
            outcome = f"failed: {error}; {'trying again' if may_pass else 'the message is dropped'}"
            self._tell(f"the webhook at {self.host} {outcome if error else 'is answering again'}")
        self.error = error
        return may_pass
