"""The routes of OTLP over HTTP."""

import asyncio

from starlette.concurrency import run_in_threadpool
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response
from starlette.routing import Route

from exactile.metrics.server.http.guard import refusal
from exactile.metrics.server.ingest.otlp_format import ENCODINGS, JSON, LARGEST_BODY, PROTOBUF
from exactile.metrics.server.ingest.traces import Traces
from exactile.metrics.storage.memory import LimitError

# The seconds in which a body must arrive.
BODY_TIMEOUT = 30
# The bytes of all the bodies that have arrived and wait to be read.
_MAX_HELD = 8 * LARGEST_BODY


class _BusyError(LimitError):
    pass


class _Receiver:
    def __init__(self, traces: Traces) -> None:
        self._traces = traces
        self._held = 0
        # Unpacking is done one body at a time, which bounds its memory.
        self._turn = asyncio.Lock()

    async def receive(self, request: Request) -> Response:
        media_type = request.headers.get("content-type", "").partition(";")[0].strip().lower()
        encoding = request.headers.get("content-encoding", "").strip().lower() or "identity"
        if media_type not in (PROTOBUF, JSON):
            return await self._refuse(
                request, 415, ValueError(f"send spans with the Content-Type {PROTOBUF} or {JSON}")
            )
        if encoding not in ENCODINGS:
            return await self._refuse(
                request, 415, ValueError(f"the Content-Encoding is one of {', '.join(ENCODINGS)}")
            )
        body = bytearray()
        try:
            return await self._read_and_record(request, body, media_type, encoding)
        finally:
            self._held -= len(body)

    async def _read_and_record(
        self, request: Request, body: bytearray, media_type: str, encoding: str
    ) -> Response:
        try:
            await self._read(request, body)
        except (TimeoutError, ClientDisconnect):
            return await self._refuse(
                request, 408, ValueError(f"the whole body must arrive within {BODY_TIMEOUT} s")
            )
        except LimitError as error:
            return await self._refuse(request, 429 if isinstance(error, _BusyError) else 413, error)
        try:
            async with self._turn:
                outcome = await run_in_threadpool(self._traces.feed, bytes(body), media_type, encoding)
        except ValueError as error:
            return refusal(request.scope, 413 if isinstance(error, LimitError) else 400, str(error))
        return Response(outcome.body(media_type), media_type=media_type)

    async def _read(self, request: Request, body: bytearray) -> None:
        too_large = LimitError(f"a body has at most {LARGEST_BODY:,} bytes; send smaller batches")
        if int(request.headers.get("content-length", "0")) > LARGEST_BODY:
            raise too_large
        async with asyncio.timeout(BODY_TIMEOUT):
            async for chunk in request.stream():
                body += chunk
                self._held += len(chunk)
                if len(body) > LARGEST_BODY:
                    raise too_large
                if self._held > _MAX_HELD:
                    raise _BusyError("too many spans are waiting to be read; send these again")

    async def _refuse(self, request: Request, status: int, error: ValueError) -> Response:
        await run_in_threadpool(self._traces.refuse, error)
        return refusal(request.scope, status, str(error), {"Retry-After": "1"} if status == 429 else None)


async def _refuse_metrics(request: Request) -> Response:
    return refusal(
        request.scope,
        400,
        "OTLP's metrics arrive bucketed, so their percentiles can't be exact; "
        "send spans to /v1/traces, or values as StatsD",
    )


def otlp_routes(traces: Traces) -> list[Route]:
    return [
        Route("/v1/traces", _Receiver(traces).receive, methods=["POST"]),
        Route("/v1/metrics", _refuse_metrics, methods=["POST"]),
    ]
