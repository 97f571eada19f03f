"""The server's own state, as Prometheus metric families."""

import json
from collections.abc import Iterable
from typing import Any

from exactile.metrics.alerts.states import STATES, Status
from exactile.metrics.output.prometheus import Family


def own_families(status: dict[str, Any], alerts: Iterable[Status]) -> list[Family]:
    """`status` is what /api/status gives."""
    statsd, traces = status["statsd"], status["traces"]
    received = [({"intake": "statsd"}, statsd["values"]), ({"intake": "traces"}, traces["spans"])]
    rejected = [
        ({"intake": intake, "reason": reason}, count)
        for intake in ("statsd", "traces")
        for reason, count in status[intake]["rejected"].items()
    ]
    rejected.append(({"intake": "traces", "reason": "unauthorised"}, traces["unauthorised"]))
    states = [
        (
            {
                "rule": alert.rule,
                "labels": json.dumps(alert.labels),
                "kind": alert.kind or "",
                "state": alert.state,
            },
            1,
        )
        for alert in alerts
    ]
    by_state = [({"state": str(state)}, status["alerts"][state]) for state in STATES]
    lost_messages = sum(webhook["dropped"] for webhook in status["webhooks"])
    return [
        _family("alert", "gauge", "1 for the present state of each alert", states),
        _family("alerts", "gauge", "Alerts in each state", by_state),
        _family("received", "counter", "Values recorded", received),
        _family("rejected", "counter", "Values, lines and requests refused", rejected),
        _single(
            "dropped_datagrams", "counter", "Datagrams that the system dropped", statsd["dropped_datagrams"]
        ),
        _single("dropped_webhook_messages", "counter", "Webhook messages given up", lost_messages),
        _single("series", "gauge", "Series in use", status["series"]),
        _single("memory_bytes", "gauge", "Bytes that count against --memory", status["memory_used"]),
        _single("disk_bytes", "gauge", "Bytes that count against --disk", status["disk_used"]),
        _single(
            "database_failing", "gauge", "1 while the database has a fault", bool(status["database_error"])
        ),
    ]


def _single(name: str, kind: str, text: str, value: float | None) -> Family:
    return _family(name, kind, text, [] if value is None else [({}, value)])


def _family(name: str, kind: str, text: str, values: Iterable[tuple[dict[str, str], float]]) -> Family:
    sample = f"exactile_{name}{'_total' if kind == 'counter' else ''}"
    return Family(
        f"exactile_{name}", kind, text, [(sample, labels, float(value)) for labels, value in values]
    )
