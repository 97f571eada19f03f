"""The routes of OTLP over HTTP."""

import asyncio

from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response
from starlette.routing import Route

from exactile.metrics.server.ingest.otlp_format import ENCODINGS, JSON, LARGEST_BODY, PROTOBUF
from exactile.metrics.server.ingest.traces import Traces
from exactile.metrics.storage.labels import LimitError

# The seconds in which a body must arrive.
BODY_TIMEOUT = 30
# The bytes of all the bodies that have arrived and wait to be read.
_MAX_HELD = 8 * LARGEST_BODY


class _Receiver:
    def __init__(self, traces: Traces) -> None:
        self._traces = traces
        self._held = 0
        # Unpacking is done one body at a time, which bounds its memory.
        self._turn = asyncio.Lock()

    async def receive(self, request: Request) -> Response:
        media_type = request.headers.get("content-type", "").partition(";")[0].strip().lower()
        encoding = request.headers.get("content-encoding", "").strip().lower() or "identity"
        body = bytearray()
        try:
            if media_type not in (PROTOBUF, JSON):
                raise HTTPException(415, f"send spans with the Content-Type {PROTOBUF} or {JSON}")
            if encoding not in ENCODINGS:
                raise HTTPException(415, f"the Content-Encoding is one of {', '.join(ENCODINGS)}")
            await self._read(request, body)
            async with self._turn:
                reply = await run_in_threadpool(self._traces.feed, bytes(body), media_type, encoding)
            return Response(reply, media_type=media_type)
        except HTTPException as error:
            kind = LimitError if error.status_code in (413, 429) else ValueError
            await run_in_threadpool(self._traces.refuse, kind(error.detail))
            raise
        except LimitError as error:
            raise HTTPException(413, str(error)) from None
        finally:
            self._held -= len(body)

    async def _read(self, request: Request, body: bytearray) -> None:
        too_large = HTTPException(413, f"a body has at most {LARGEST_BODY:,} bytes; send smaller batches")
        if int(request.headers.get("content-length", "0")) > LARGEST_BODY:
            raise too_large
        try:
            async with asyncio.timeout(BODY_TIMEOUT):
                async for chunk in request.stream():
                    body += chunk
                    self._held += len(chunk)
                    if len(body) > LARGEST_BODY:
                        raise too_large
                    if self._held > _MAX_HELD:
                        cause = "too many spans are waiting to be read; send these again"
                        raise HTTPException(429, cause, {"Retry-After": "1"})
        except (TimeoutError, ClientDisconnect):
            raise HTTPException(408, f"the whole body must arrive within {BODY_TIMEOUT} s") from None


async def _refuse_metrics(request: Request) -> Response:
    raise ValueError(
        "OTLP's metrics arrive bucketed, so their percentiles can't be exact; "
        "send spans to /v1/traces, or values as StatsD"
    )


def otlp_routes(traces: Traces) -> list[Route]:
    return [
        Route("/v1/traces", _Receiver(traces).receive, methods=["POST"]),
        Route("/v1/metrics", _refuse_metrics, methods=["POST"]),
    ]
