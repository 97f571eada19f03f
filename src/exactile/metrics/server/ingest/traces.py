"""OpenTelemetry's spans, from the body of an OTLP request, as durations."""

import functools
import re
from collections.abc import Sequence
from typing import Any

from google.protobuf import json_format
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceResponse

from exactile.metrics.server.ingest.intake import Intake, Rejections
from exactile.metrics.server.ingest.otlp_format import PROTOBUF, server_spans
from exactile.metrics.storage.labels import check_text

METRIC = "span.duration_ms"
# The attributes that are always labels, besides service.name, which is `service`.
USUAL_LABELS = ("service.namespace", "http.route")

_STATUSES = {0: "unset", 1: "ok", 2: "error"}
_THRESHOLD = re.compile(r"(?:^|,)\s*+ot=(?:[^,;]*+;)*?th:([0-9a-f]{1,14})\s*+(?:[;,]|$)")
_LARGEST_WEIGHT = 2**20


class Traces:
    """`labels` are further attributes, of a span or of its resource, to keep as labels."""

    def __init__(self, intake: Intake, labels: Sequence[str] = ()) -> None:
        if taken := {"service", "span", "status", "overflow"} & {*labels}:
            raise ValueError(f"--span-label {taken.pop()} would hide the label of that name")
        self._intake = intake
        self._wanted = {"service.name", *USUAL_LABELS, *(check_text(key, "label name") for key in labels)}
        self._requests = self._spans = self._ignored = self._unauthorised = 0
        self._rejections = Rejections(intake.registry.clock)

    def feed(self, body: bytes, media_type: str, encoding: str = "identity") -> bytes:
        """Record the server spans, and give OTLP's reply, which tells of those that were left out.

        A body that can't be read is a `ValueError`, and records nothing.
        """
        try:
            spans = server_spans(body, media_type, encoding, self._wanted)
        except ValueError as error:
            self.refuse(error)
            raise
        durations: dict[tuple[Any, ...], list[float]] = {}
        untimed = 0
        for name, status, start, end, trace_state, attributes in filter(None, spans):
            if 0 < start <= end < 2**64:
                key = (name, status, _weight(trace_state) if trace_state else 1, *attributes.items())
                durations.setdefault(key, []).append((end - start) / 1_000_000)
            else:
                untimed += 1
        reply = ExportTraceServiceResponse()
        with self._intake.lock:
            self._requests += 1
            self._ignored += spans.count(None)
            if untimed:
                self._reject(
                    reply, "spans", ValueError("a span has no start, or ends before it starts"), untimed
                )
        for (name, status, weight, *pairs), values in durations.items():
            labels = dict(pairs, span=name, status=_STATUSES.get(status, "unset"))
            labels["service"] = labels.pop("service.name", "") or "unknown_service"
            with self._intake.lock:
                self._record(reply, labels, values, weight)
        if media_type == PROTOBUF:
            return bytes(reply.SerializeToString())
        return str(json_format.MessageToJson(reply)).encode()

    def count_unauthorised(self) -> None:
        self._unauthorised += 1

    def refuse(self, error: ValueError) -> None:
        """Count a request that was not read."""
        with self._intake.lock:
            self._rejections.add("POST /v1/traces", error)

    def status(self) -> dict[str, Any]:
        received = {"requests": self._requests, "spans": self._spans, "ignored": self._ignored}
        return received | {"unauthorised": self._unauthorised} | self._rejections.status()

    def _record(self, reply: Any, labels: dict[str, str], values: list[float], weight: float) -> None:
        recorded = 0
        try:
            if weight > _LARGEST_WEIGHT:
                raise ValueError(f"a span may be sampled at 1 in {_LARGEST_WEIGHT:,} at the least")
            series = self._intake.series("distribution", METRIC, labels)
            record = series.record if weight == 1 else functools.partial(series.record_sample, weight=weight)
            for value in values:
                record(value)
                recorded += 1
        except (ValueError, OverflowError) as error:
            self._reject(reply, f"{labels['service']}: {labels['span']}", error, len(values) - recorded)
        self._spans += recorded

    def _reject(self, reply: Any, about: str, error: Exception, count: int) -> None:
        self._rejections.add(about[:200], error, count)
        reply.partial_success.rejected_spans += count
        reply.partial_success.error_message = str(error)


def _weight(trace_state: str) -> float:
    """How many requests a span stands for. Its threshold is the share of traces left out, in hexadecimal.

    >>> _weight("ot=th:f"), _weight("a=b,ot=rv:6e6d1a75832a2f;th:c"), _weight("a=th:8")
    (16.0, 4.0, 1)
    """
    if not (match := _THRESHOLD.search(trace_state)):
        return 1
    return 2**56 / (2**56 - int(match[1].ljust(14, "0"), 16))
