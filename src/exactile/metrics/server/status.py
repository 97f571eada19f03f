"""The server's own state, as Prometheus metric families."""

import json
from collections.abc import Iterable
from typing import Any

from exactile.metrics.alerts.states import Status
from exactile.metrics.output.prometheus import family


def own_families(status: dict[str, Any], alerts: Iterable[Status]) -> list[Any]:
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
        ({"rule": own.rule, "labels": json.dumps(own.labels), "kind": own.kind or "", "state": own.state}, 1)
        for own in alerts
    ]
    by_state = [({"state": state}, count) for state, count in status["alerts"].items()]
    lost_messages = sum(webhook["dropped"] for webhook in status["webhooks"])
    return [
        _family("alert", "1 for the present state of each alert", states),
        _family("alerts", "Alerts in each state", by_state),
        _family("received_total", "Values recorded", received),
        _family("rejected_total", "Values, lines and requests refused", rejected),
        _family("dropped_datagrams_total", "Datagrams that the system dropped", statsd["dropped_datagrams"]),
        _family("dropped_webhook_messages_total", "Webhook messages given up", lost_messages),
        _family("series", "Series in use", status["series"]),
        _family("memory_bytes", "Bytes that count against --memory", status["memory_used"]),
        _family("disk_bytes", "Bytes that count against --disk", status["disk_used"]),
        _family("database_failing", "1 while the database has a fault", bool(status["database_error"])),
    ]


def _family(name: str, text: str, values: Any) -> Any:
    """`values` is a list of labels with their numbers, or one number, or None where it isn't known."""
    pairs = values if isinstance(values, list) else [({}, values)]
    samples = [(f"exactile_{name}", labels, float(value)) for labels, value in pairs if value is not None]
    kind = "counter" if name.endswith("_total") else "gauge"
    return family(f"exactile_{name.removesuffix('_total')}", kind, text, samples)
