import gzip
import json
import zlib

import pytest
from google.protobuf import json_format
from google.rpc.status_pb2 import Status
from opentelemetry.exporter.otlp.proto.http import Compression
from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest
from opentelemetry.sdk.resources import Resource
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import BatchSpanProcessor
from opentelemetry.trace import SpanKind, StatusCode

from exactile.metrics.server.ingest import otlp_format

START = 1_800_000_000_123_456_789
JSON, PROTOBUF = {"Content-Type": "application/json"}, {"Content-Type": "application/x-protobuf"}
GZIP = {"Content-Encoding": "gzip"}


def span(name="GET /", nanoseconds=1_500_000, **fields):
    times = {"startTimeUnixNano": str(START), "endTimeUnixNano": START + nanoseconds}
    return {"traceId": "5b8efff798038103d269b633813fc60c", "name": name, "kind": 2, **times, **fields}


def request(*spans):
    return json.dumps({"resourceSpans": [{"scopeSpans": [{"spans": spans}]}]}).encode()


def post(server, body, headers=JSON, path="/v1/traces"):
    return server.request(path, headers, "POST", body)


def durations(server, headers=None):
    rows = json.loads(server.request("/api/summary?name=span.duration_ms", headers).text)
    return [(*row["labels"].values(), row["count"], row["p99"]) for row in rows]


@pytest.mark.parametrize("compression", list(Compression))
def test_the_real_exporter_with_a_token(clocked, monkeypatch, compression):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    server, login = clocked(token="secret"), {"Authorization": "Bearer secret"}
    provider = TracerProvider(resource=Resource.create({"service.name": "shop"}))
    exporter = OTLPSpanExporter(f"{server.url}/v1/traces", headers=login, compression=compression)
    provider.add_span_processor(BatchSpanProcessor(exporter))
    tracer = provider.get_tracer("test")
    for ms in range(10, 101, 10):
        tracer.start_span("GET /cart", kind=SpanKind.SERVER, start_time=START).end(START + ms * 10**6)
        tracer.start_span("SELECT", kind=SpanKind.CLIENT).end()
    failed = tracer.start_span("GET /cart", kind=SpanKind.SERVER, start_time=START)
    failed.set_status(StatusCode.ERROR)
    failed.end(START + 1)
    provider.shutdown()
    reply = post(server, b"", PROTOBUF)
    assert (reply.status, Status.FromString(reply.body).code) == (401, 16)
    assert json.loads(server.request("/api/status", login).text)["traces"]["unauthorised"] == 1
    assert durations(server, login) == [
        ("shop", "GET /cart", "error", 1, 1e-6),
        ("shop", "GET /cart", "unset", 10, 99.1),
    ]


def test_json_and_spans_that_are_left_out(clocked):
    server = clocked()
    spans = [
        span(),
        span(kind="SPAN_KIND_SERVER", status={"code": "STATUS_CODE_OK"}),
        span(kind=3),
        span("x" * 300),
    ]
    reply = post(server, gzip.compress(request(*spans, span(nanoseconds=-1))), JSON | GZIP)
    assert (reply.status, json.loads(reply.text)["partialSuccess"]["rejectedSpans"]) == (200, "2")
    assert durations(server) == [("unknown_service", "GET /", status, 1, 1.5) for status in ("ok", "unset")]
    status = server.json("/api/status")
    assert (status["traces"]["spans"], status["traces"]["ignored"]) == (2, 1)
    assert status["traces"]["rejected"] == {"malformed": 1, "not_finite": 0, "over_limit": 1}


def attributes(pairs):
    kinds = {str: "stringValue", int: "intValue", bool: "boolValue"}
    return [{"key": key, "value": {kinds[type(value)]: value}} for key, value in pairs.items()]


@pytest.mark.parametrize("headers", [JSON, PROTOBUF])
def test_namespaces_routes_further_labels_and_sampling(clocked, headers):
    server = clocked(span_labels=["host.name", "code", "canary"])
    spans = [
        span("GET", attributes=attributes({"http.route": "/a", "code": 200, "canary": True, "url": "/a?b"})),
        *[span("GET", attributes=attributes({"http.route": "/b"}), traceState="a=b,ot=rv:0a;th:f")] * 3,
        span("GET", traceState="ot=th:0,other=th:f", future={"field": 1}),
    ]
    resources = [
        {
            "resource": {"attributes": attributes({"service.name": "api"} | own)},
            "scopeSpans": [{"spans": some}],
        }
        for own, some in (({"service.namespace": "shop"}, spans), ({"host.name": "h"}, spans[-1:]))
    ]
    body = json.dumps({"resourceSpans": resources}).encode()
    if headers is PROTOBUF:
        body = json_format.Parse(body, ExportTraceServiceRequest(), True).SerializeToString()
    assert post(server, body, headers).status == 200
    usual, shop = {"service": "api", "span": "GET", "status": "unset"}, {"service.namespace": "shop"}
    assert [(row["labels"], row["count"], row["sampled"]) for row in server.json("/api/summary")] == [
        (usual | shop | {"http.route": "/a", "code": "200", "canary": "true"}, 1, False),
        (usual | {"host.name": "h"}, 1, False),
        (usual | shop | {"http.route": "/b"}, 48, True),
        (usual | shop, 1, False),
    ]


def test_a_bad_body_gets_a_4xx_and_records_nothing(clocked):
    server, good = clocked(), request(span())
    crowd = ExportTraceServiceRequest(
        resource_spans=[{"scope_spans": [{"spans": [{}] * (otlp_format.MAX_SPANS + 1)}]}]
    )
    cases = [
        (good, {}, 415, "Content-Type"),
        (good, JSON | {"Content-Encoding": "br"}, 415, "gzip"),
        (good, PROTOBUF, 400, "not an OTLP trace request"),
        (good, JSON | GZIP, 400, "not gzip"),
        (gzip.compress(good)[:-3], JSON | GZIP, 400, "cut short"),
        *[(body, JSON, 400, "not an OTLP") for body in (good[:-1], b"[]", b"[" * 10**5, b"\xff")],
        (request(span(), span(name=5)), JSON, 400, "name"),
        (request(span(), span(name="\ud800")), JSON, 400, "surrogate"),
        (request(span(), span(endTimeUnixNano=1.5)), JSON, 400, "whole number"),
        (b" " * (otlp_format.LARGEST_BODY + 1), JSON, 413, "8,388,608"),
        (iter([b" " * 2**20] * 9), JSON, 413, "8,388,608"),
        (
            zlib.compress(bytes(otlp_format.LARGEST_UNPACKED + 1), 1),
            JSON | {"Content-Encoding": "deflate"},
            413,
            "unpacked",
        ),
        (crowd.SerializeToString(), PROTOBUF, 413, "100,000 spans"),
        (gzip.compress(b"\n\0" * 8_000_000), PROTOBUF | GZIP, 413, "parts in all"),
        (
            gzip.compress(b'{"resourceSpans":[' + b"{}," * 5_000_000 + b"{}]}"),
            JSON | GZIP,
            413,
            "parts in all",
        ),
    ]
    for body, headers, status, words in cases:
        reply = post(server, body, headers)
        is_protobuf = headers.items() >= PROTOBUF.items()
        error = Status.FromString(reply.body) if is_protobuf else json_format.Parse(reply.text, Status())
        assert (reply.status, words in error.message) == (status, True), error
    assert post(server, b'{"future": [1]}').status == 200
    assert sum(server.json("/api/status")["traces"]["rejected"].values()) == len(cases)
    assert (post(server, good).text, durations(server)[0][-2:]) == ("{}", (1, 1.5))
    reply = post(server, b"", PROTOBUF, "/v1/metrics")
    assert (reply.status, "bucketed" in reply.text) == (400, True)
