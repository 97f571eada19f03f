"""The spans in the body of an OTLP request.

A few bytes can spell an empty message that takes hundreds once parsed. So the parts of a body are counted
before they are built.
"""

import json
import zlib
from collections.abc import Collection, Iterator
from typing import Any, NamedTuple

from google.protobuf.message import DecodeError
from opentelemetry.proto.resource.v1.resource_pb2 import Resource
from opentelemetry.proto.trace.v1 import trace_pb2

from exactile.metrics.storage.labels import LimitError

PROTOBUF, JSON = "application/x-protobuf", "application/json"
LARGEST_BODY = 8 << 20
LARGEST_UNPACKED = 16 << 20
LARGEST_SPAN = 1 << 20
MAX_SPANS = 100_000
# Resources, scopes, spans and their attributes; in JSON, all values.
MAX_PARTS = 1_500_000
# The `wbits` with which zlib reads each.
ENCODINGS = {"identity": None, "gzip": 16 + zlib.MAX_WBITS, "deflate": zlib.MAX_WBITS}

_SERVER_KIND = 2
_NAMED_NUMBERS = {"SPAN_KIND_SERVER": 2, "STATUS_CODE_OK": 1, "STATUS_CODE_ERROR": 2}
_MAX_GZIP_MEMBERS = 100
# A resource, scope or span takes as long to read as this many attributes.
_PARTS_IN_A_MESSAGE = 5


class Span(NamedTuple):
    name: str
    status: int
    start: int
    end: int
    trace_state: str
    attributes: dict[str, str]  # the wanted ones, of the span or else of its resource


def server_spans(body: bytes, media_type: str, encoding: str, wanted: Collection[str]) -> list[Span | None]:
    """Each span in turn, or None where it is not a server's."""
    body, reader, spans = _unpacked(body, encoding), _Reader(wanted), []
    try:
        for span in reader.protobuf_spans(body) if media_type == PROTOBUF else reader.json_spans(body):
            spans.append(span)
            if len(spans) > MAX_SPANS:
                raise LimitError(f"a request has at most {MAX_SPANS:,} spans; send smaller batches")
    except LimitError:
        raise
    except (DecodeError, ValueError, TypeError, AttributeError, IndexError, RecursionError) as error:
        raise ValueError(
            f"the body is not an OTLP trace request in {media_type}: {str(error)[:200]}"
        ) from None
    return spans


def _unpacked(body: bytes, encoding: str) -> bytes:
    if (bits := ENCODINGS[encoding]) is None:
        return body
    unpacked = bytearray()
    for _ in range(_MAX_GZIP_MEMBERS):
        stream = zlib.decompressobj(bits)
        try:
            unpacked += stream.decompress(body, LARGEST_UNPACKED + 1 - len(unpacked))
        except zlib.error as error:
            raise ValueError(f"the body is not {encoding}: {error}") from None
        if len(unpacked) > LARGEST_UNPACKED:
            raise LimitError(
                f"a body has at most {LARGEST_UNPACKED:,} bytes once unpacked; send smaller batches"
            )
        if not stream.eof:
            raise ValueError(f"the {encoding} body is cut short")
        if not (body := stream.unused_data):
            return bytes(unpacked)
    raise LimitError(f"a body has at most {_MAX_GZIP_MEMBERS} {encoding} streams")


class _Reader:
    def __init__(self, wanted: Collection[str]) -> None:
        self._wanted = wanted
        self._parts = 0

    def protobuf_spans(self, body: bytes) -> Iterator[Span | None]:
        # Protobuf's own parser builds all of a message at once, so it is given only a span at a time.
        for resource_spans in self._messages(memoryview(body), 1):
            shared: dict[str, str] = {}
            for resource in self._messages(resource_spans, 1):
                shared |= self._protobuf_attributes(_parsed(Resource, resource))
            for scope_spans in self._messages(resource_spans, 2):
                for packed in self._messages(scope_spans, 2):
                    if (span := _parsed(trace_pb2.Span, packed)).kind != _SERVER_KIND:
                        yield None
                        continue
                    times = span.start_time_unix_nano, span.end_time_unix_nano
                    attributes = shared | self._protobuf_attributes(span)
                    yield Span(span.name, span.status.code, *times, span.trace_state, attributes)

    def json_spans(self, body: bytes) -> Iterator[Span | None]:
        # OTLP's JSON has ids in hexadecimal, so it is not what protobuf's own parser reads.
        self._count(body.count(b",") + body.count(b"[") + body.count(b"{"))
        self._parts = 0
        for resource in self._objects(json.loads(body), "resourceSpans"):
            shared = self._json_attributes(_field(resource, "resource", dict))
            for scope in self._objects(resource, "scopeSpans"):
                for span in self._objects(scope, "spans"):
                    if _whole(span, "kind") != _SERVER_KIND:
                        yield None
                        continue
                    name, status = _field(span, "name", str), _whole(_field(span, "status", dict), "code")
                    times = _whole(span, "startTimeUnixNano"), _whole(span, "endTimeUnixNano")
                    attributes = shared | self._json_attributes(span)
                    yield Span(name, status, *times, _field(span, "traceState", str), attributes)

    def _count(self, parts: int) -> None:
        self._parts += parts
        if self._parts > MAX_PARTS:
            raise LimitError(f"a request has at most {MAX_PARTS:,} parts in all; send smaller batches")

    def _messages(self, message: memoryview, number: int) -> Iterator[memoryview]:
        """The bytes of each message in the field of that number."""
        at = 0
        while at < len(message):
            self._count(_PARTS_IN_A_MESSAGE)
            tag, at = _varint(message, at)
            if (wire_type := tag & 7) in (0, 2):
                value, at = _varint(message, at)
                length = value if wire_type == 2 else 0
            else:
                length = {1: 8, 5: 4}.get(wire_type, len(message))
            if tag < 8 or (at := at + length) > len(message):
                raise ValueError("a field is damaged or cut short")
            if tag == number << 3 | 2:
                yield message[at - length : at]

    def _protobuf_attributes(self, message: Any) -> dict[str, str]:
        self._count(len(attributes := message.attributes))
        values = {item.key: item.value for item in attributes if item.key in self._wanted}
        return {
            key: _text(getattr(own, own.WhichOneof("value") or "string_value")) for key, own in values.items()
        }

    def _objects(self, message: Any, key: str) -> Any:
        self._count(_PARTS_IN_A_MESSAGE * len(objects := _field(message, key, list)))
        return objects

    def _json_attributes(self, message: Any) -> dict[str, str]:
        found = {}
        for item in _field(message, "attributes", list):
            if (key := item.get("key")) in self._wanted:
                value = _field(item, "value", dict)
                others = (value[kind] for kind in ("intValue", "doubleValue", "boolValue") if kind in value)
                found[key] = _field(value, "stringValue", str) or _text(next(others, ""))
        return found


def _parsed(kind: Any, packed: memoryview) -> Any:
    if len(packed) > LARGEST_SPAN:
        raise LimitError(f"a span or a resource has at most {LARGEST_SPAN:,} bytes; shorten its attributes")
    return kind.FromString(bytes(packed))


def _varint(message: memoryview, at: int) -> tuple[int, int]:
    """The number that starts there, and where it ends."""
    value = 0
    for shift in range(0, 70, 7):
        byte, at = message[at], at + 1
        value |= (byte & 127) << shift
        if byte < 128:
            return value, at
    raise ValueError("a number is too long")


def _text(value: Any) -> str:
    """An attribute as a label. A list, a map or bytes make none."""
    if isinstance(value, bool):
        return str(value).lower()
    return str(value) if isinstance(value, str | int | float) else ""


def _field(message: Any, key: str, kind: type) -> Any:
    """A field that is absent or null is empty."""
    value = message.get(key)
    if value is not None and not isinstance(value, kind):
        raise ValueError(f"{key} has the wrong type")
    if isinstance(value, str):
        value.encode()  # JSON can spell half of a surrogate pair
    return kind() if value is None else value


def _whole(message: Any, key: str) -> int:
    value = message.get(key) or 0
    if isinstance(value, str) and value.startswith(("SPAN_KIND_", "STATUS_CODE_")):
        return _NAMED_NUMBERS.get(value, 0)
    if type(value) is int or (isinstance(value, str) and value.isascii() and value.isdigit()):
        return int(value)
    raise ValueError(f"{key} is not a whole number")
