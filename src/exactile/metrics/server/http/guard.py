"""What a request must pass before any route sees it, and the headers that every reply carries."""

import base64
import hmac
import re
from collections.abc import Callable, Collection, Mapping

from google.rpc import code_pb2
from google.rpc.status_pb2 import Status
from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import JSONResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from exactile.metrics.server.ingest.otlp_format import PROTOBUF
from exactile.metrics.server.sockets import is_loopback

LONGEST_URL = 8192
LARGEST_HEADERS = 16384

_HOST = re.compile(r"(?:\[([0-9a-f:.]+)\]|([^:\[\]]+))(?::[0-9]*)?")
_RPC_CODES = {
    401: code_pb2.UNAUTHENTICATED,
    403: code_pb2.PERMISSION_DENIED,
    404: code_pb2.NOT_FOUND,
    429: code_pb2.UNAVAILABLE,
}
_REPLY_HEADERS = {
    # The chart library writes style attributes, and draws a heat map as an image.
    # No script runs but the server's own files.
    "Content-Security-Policy": (
        "default-src 'self'; img-src 'self' data:; style-src 'self' 'unsafe-inline'; frame-ancestors 'none'"
    ),
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "no-referrer",
    "Cache-Control": "no-cache",
}


def refusal(scope: Scope, status: int, cause: str, headers: Mapping[str, str] | None = None) -> Response:
    """The reply to a bad request. OTLP's is its `Status` message, in the request's own encoding."""
    if not scope["path"].startswith("/v1/"):
        return JSONResponse({"error": cause}, status, headers)
    code = _RPC_CODES.get(status, code_pb2.INVALID_ARGUMENT)
    if Headers(scope=scope).get("content-type", "").lower().startswith(PROTOBUF):
        return Response(Status(code=code, message=cause).SerializeToString(), status, headers, PROTOBUF)
    return JSONResponse({"code": code, "message": cause}, status, headers)


class Guard:
    """`hosts` are the names served besides loopback's, or None for any. `token` is None for no login.

    A path may start with `prefix`, which a proxy may or may not have taken off.
    """

    def __init__(
        self,
        app: ASGIApp,
        hosts: Collection[str] | None,
        token: str | None,
        prefix: str,
        on_unauthorised_spans: Callable[[], None],
    ) -> None:
        self._app, self._prefix, self._on_unauthorised_spans = app, prefix, on_unauthorised_spans
        self._hosts = None if hosts is None else {host.lower() for host in hosts}
        self._token = None if token is None else token.encode()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_REPLY_HEADERS)
            await send(message)

        if scope["path"].startswith(f"{self._prefix}/"):
            scope = {**scope, "path": scope["path"].removeprefix(self._prefix)}
        objection = self._objection(scope)
        if objection and objection.status_code in (401, 403) and scope["path"] == "/v1/traces":
            self._on_unauthorised_spans()
        await (objection or self._app)(scope, receive, send_with_headers)

    def _objection(self, scope: Scope) -> Response | None:
        headers = Headers(scope=scope)
        if len(scope["raw_path"]) + len(scope["query_string"]) > LONGEST_URL:
            return refusal(scope, 414, f"a URL has at most {LONGEST_URL:,} bytes")
        if sum(len(name) + len(value) for name, value in headers.raw) > LARGEST_HEADERS:
            return refusal(scope, 431, f"a request's headers have at most {LARGEST_HEADERS:,} bytes")
        if not self._serves(headers.get("host", "")):
            return refusal(
                scope, 403, "this Host is not served; use localhost, or start with --allow-host NAME"
            )
        if not self._admits(headers.get("authorization", "")):
            cause = "send the token as 'Authorization: Bearer TOKEN', or as the password of any user name"
            return refusal(scope, 401, cause, {"WWW-Authenticate": 'Basic realm="exactile", charset="UTF-8"'})
        has_body = headers.get("content-length", "0") != "0" or "transfer-encoding" in headers
        if has_body and not scope["path"].startswith("/v1/"):
            cause = "only /v1/traces takes a body; send other metrics as StatsD over UDP"
            return refusal(scope, 413, cause, {"Connection": "close"})
        return None

    def _serves(self, header: str) -> bool:
        # A web page can point its own name at 127.0.0.1, and so read a server that trusts loopback.
        if self._hosts is None:
            return True
        match = _HOST.fullmatch(header.lower())
        return bool(match and (is_loopback(host := match[1] or match[2]) or host in self._hosts))

    def _admits(self, header: str) -> bool:
        if self._token is None:
            return True
        scheme, _, credentials = header.encode("latin-1").partition(b" ")
        if scheme.lower() == b"basic":
            try:
                credentials = base64.b64decode(credentials).partition(b":")[2]
            except ValueError:
                return False
        return scheme.lower() in (b"basic", b"bearer") and hmac.compare_digest(
            credentials.strip(), self._token
        )
