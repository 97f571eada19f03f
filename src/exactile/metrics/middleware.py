"""Timing a web app's requests, and sending each to `exactile serve` as one StatsD datagram.

A datagram needs no connection, reply or thread. So any number of workers may send, a fork changes nothing,
and a server that is down costs the app nothing.
"""

import contextlib
import functools
import os
import re
import socket
import sys
import threading
import time
import urllib.parse
import weakref
from collections.abc import Awaitable, Callable, Iterable, Iterator, MutableMapping
from typing import Any, TypeAlias

from exactile._kernel import Cells
from exactile.metrics.storage.labels import LONGEST_TEXT, Labels, check_text, read_labels

METRIC = "request.duration_ms"
# The route of each request that found none, so that a scanner's paths make no series.
UNMATCHED = "(unmatched)"
# nginx's status for a client that left before it was answered.
_ABANDONED = 499
_LOOK_UP_INTERVAL = 30

# A WSGI environ or an ASGI scope.
Request: TypeAlias = MutableMapping[str, Any]
RouteOf: TypeAlias = Callable[[Request], str | None] | None


def wsgi(
    app: Callable[..., Iterable[bytes]],
    *,
    server: str | None = None,
    name: str = METRIC,
    labels: Labels = None,
    route: RouteOf = None,
) -> Callable[..., Iterable[bytes]]:
    """`app`, with each request's milliseconds sent to the server by `route` and `status`.

    `server` is the StatsD address, as "host:port"; otherwise EXACTILE_STATSD, or 127.0.0.1:8125. `labels`
    go with every value. `route` may name a request's route, given its environ.
    """
    sender = _Sender(server, name, labels)

    def timed(environ: Request, start_response: Callable[..., Any]) -> Iterable[bytes]:
        began, status, found = time.perf_counter_ns(), 500, None

        def noting(line: str, *arguments: Any, **keywords: Any) -> Any:
            nonlocal status, found
            # Flask forgets its request before the body is read.
            status, found = int(line[:3]), _wsgi_route(environ)
            return start_response(line, *arguments, **keywords)

        def finish(has_failed: bool) -> None:
            final = 500 if has_failed else status
            path = environ.get("SCRIPT_NAME", "") + environ.get("PATH_INFO", "")
            sender.send(began, (route and route(environ)) or found or _route_of_path(path, final), final)

        try:
            body = app(environ, noting)
        except BaseException:
            finish(True)
            raise
        # A server has quicker ways to send a list or a file, which a wrapper would hide.
        if type(body) in (list, tuple, environ.get("wsgi.file_wrapper")):
            finish(False)
            return body
        return _TimedBody(body, finish)

    return timed


def asgi(
    app: Callable[..., Awaitable[None]],
    *,
    server: str | None = None,
    name: str = METRIC,
    labels: Labels = None,
    route: RouteOf = None,
) -> Callable[..., Awaitable[None]]:
    """As `wsgi`, for an ASGI app. `route` is given the scope. WebSockets are not timed."""
    sender = _Sender(server, name, labels)

    async def timed(scope: Request, receive: Any, send: Callable[[Any], Awaitable[None]]) -> None:
        if scope["type"] != "http":
            return await app(scope, receive, send)
        began, status, is_finished = time.perf_counter_ns(), _ABANDONED, False

        def finish(final: int) -> None:
            nonlocal is_finished
            if not is_finished:
                is_finished = True
                found = (route and route(scope)) or _asgi_route(scope)
                sender.send(began, found or _route_of_path(scope["path"], final), final)

        async def noting(message: Any) -> None:
            nonlocal status
            await send(message)
            if message["type"] == "http.response.start":
                status = message["status"]
            elif message["type"] == "http.response.body" and not message.get("more_body"):
                finish(status)  # The app may go on with background tasks, for which nobody waits.

        try:
            await app(scope, receive, noting)
        except Exception:
            status = 500
            raise
        finally:
            finish(status)
        return None

    return timed


class _TimedBody:
    def __init__(self, body: Iterable[bytes], finish: Callable[[bool], None]) -> None:
        self._body, self._finish, self._has_failed = body, finish, False

    def __iter__(self) -> Iterator[bytes]:
        try:
            for piece in self._body:  # noqa: UP028, since `yield from` would close the body a second time
                yield piece
        except Exception:
            self._has_failed = True
            raise

    def close(self) -> None:
        try:
            if close := getattr(self._body, "close", None):
                close()
        finally:
            self._finish(self._has_failed)


def _wsgi_route(environ: Request) -> str | None:
    """The route that Flask matched."""
    rule = getattr(environ.get("werkzeug.request"), "url_rule", None)
    return rule and environ.get("SCRIPT_NAME", "") + rule.rule


def _asgi_route(scope: Request) -> str | None:
    """The route that Starlette or FastAPI matched. It may know only the end of the path, as in a mount."""
    if not (hasattr(scope.get("route"), "endpoint") and hasattr(scope["route"], "path_format")):
        is_mounted = "app_root_path" in scope
        return f"{_without_ids(scope['root_path'])}/{{path}}" if is_mounted else None
    pattern, values = scope["route"].path_format, scope.get("path_params", {})
    depth = pattern.count("/") + sum(str(values[key]).count("/") for key in values if f"{{{key}}}" in pattern)
    return _without_ids(scope["path"].rsplit("/", depth)[0]) + str(pattern)


def _route_of_path(path: str, status: int) -> str:
    if "django.urls" in sys.modules and (found := _django_route(path)):
        return found
    return UNMATCHED if status == 404 else _without_ids(path) or "/"


@functools.lru_cache(maxsize=4096)
def _django_route(path: str) -> str | None:
    from django.conf import settings
    from django.urls import Resolver404, resolve

    try:
        return (
            f"/{resolve(path).route}" if settings.configured and hasattr(settings, "ROOT_URLCONF") else None
        )
    except Resolver404:
        return None


@functools.lru_cache(maxsize=4096)
def _without_ids(path: str) -> str:
    return Cells.of_texts([path.encode(errors="replace").decode()]).routes([])[0]


@functools.lru_cache(maxsize=4096)
def _escaped(text: str) -> bytes:
    """`text` as part of a StatsD line, with the characters that would end it spelled as in a URL."""
    escaped = re.sub(r"[,|\x00-\x1f]", lambda match: urllib.parse.quote(match[0]), text)
    return escaped[:LONGEST_TEXT].encode(errors="replace")


class _Sender:
    def __init__(self, server: str | None, name: str, labels: Labels) -> None:
        server = server or os.environ.get("EXACTILE_STATSD") or "127.0.0.1:8125"
        match = re.fullmatch(r"(?:udp://)?(?:\[([^]]+)\]|([^:/\s]+)):([0-9]{1,5})", server)
        if not match or not 0 < int(match[3]) < 2**16:
            raise ValueError(
                f"server={server!r} is not the server's StatsD address, such as '127.0.0.1:8125'"
            )
        own = read_labels(labels)
        if re.search(r"[:|,=\s]", "".join([check_text(name, "name"), *own])) or {"route", "status"} & {*own}:
            raise ValueError("a name can't hold spaces or any of : | , = and no label can be route or status")
        self._host, self._port = match[1] or match[2], int(match[3])
        self._name = name.encode()
        self._tags = b"".join(b",%b:%b" % (key.encode(), _escaped(value)) for key, value in own.items())
        self._target: tuple[socket.socket, Any] | None = None
        self._start_looking_up().join(1)

    def send(self, began: int, route: str, status: int) -> None:
        now = time.perf_counter_ns()
        if now > self._look_up_at:
            self._start_looking_up()
        # Whole microseconds repeat, which keeps a busy route's tally exact for longer.
        fields = self._name, (now - began) / 1e6, _escaped(route), status, self._tags
        if target := self._target:
            try:  # noqa: SIM105, since `suppress` is slower
                target[0].sendto(b"%b:%.3f|ms|#route:%b,status:%d%b" % fields, target[1])
            except OSError:
                pass

    def _start_looking_up(self) -> threading.Thread:
        """A name may be slow to resolve, or move to another address, so no request waits for it."""
        self._look_up_at = time.perf_counter_ns() + _LOOK_UP_INTERVAL * 10**9
        thread = threading.Thread(target=self._look_up, daemon=True)
        with contextlib.suppress(RuntimeError):  # The process is out of threads, or is ending.
            thread.start()
        return thread

    def _look_up(self) -> None:
        with contextlib.suppress(OSError, UnicodeError):
            # IPv4 sorts first, since that is where the server listens unless it is told otherwise.
            family, *_, address = min(socket.getaddrinfo(self._host, self._port, type=socket.SOCK_DGRAM))
            if not self._target or self._target[1] != address:
                (udp := socket.socket(family, socket.SOCK_DGRAM)).setblocking(False)
                weakref.finalize(self, udp.close)
                self._target = udp, address
