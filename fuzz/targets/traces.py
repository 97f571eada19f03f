"""The body of an OTLP trace request: it is refused whole, or each of its spans is accounted for."""

import gzip
import json

from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

from exactile.metrics.server.ingest.intake import Intake
from exactile.metrics.server.ingest.otlp_format import ENCODINGS, JSON, PROTOBUF
from exactile.metrics.server.ingest.traces import Traces
from exactile.metrics.storage.recorder import total_of
from exactile.metrics.storage.registry import Registry

_SPAN = {
    "name": "GET /",
    "kind": 2,
    "start_time_unix_nano": 5,
    "end_time_unix_nano": 9,
    "status": {"code": 2},
}
_RESOURCE = {"attributes": [{"key": "service.name", "value": {"string_value": "shop"}}]}
_PROTOBUF = ExportTraceServiceRequest(
    resource_spans=[{"resource": _RESOURCE, "scope_spans": [{"spans": [_SPAN, {"kind": 3}]}]}]
).SerializeToString()
SEEDS = [
    _PROTOBUF,
    gzip.compress(_PROTOBUF, mtime=0),
    b'{"resourceSpans":[{"resource":{"attributes":[{"key":"service.name","value":{"stringValue":"a"}}]},'
    b'"scopeSpans":[{"spans":[{"name":"b","kind":2,"startTimeUnixNano":"5","endTimeUnixNano":9,'
    b'"status":{"code":"STATUS_CODE_OK"}}]}]}]}',
]


def check(data: bytes) -> None:
    registry = Registry(lambda: 1_800_000_000, max_series=3)
    traces = Traces(Intake(registry))
    for media_type in (PROTOBUF, JSON):
        for encoding in ENCODINGS:
            before = traces.status()["spans"]
            try:
                traces.feed(data, media_type, encoding)
            except ValueError as error:
                str(error).encode()
                assert traces.status()["spans"] == before
    recorded = total_of(registry.find())
    is_sampled = any(series.sampled for series in registry.find())
    assert recorded.count == traces.status()["spans"] or is_sampled
    assert recorded.min >= 0
    json.dumps(traces.status(), allow_nan=False)
