"""The middleware and the in-process collector, in real frameworks and under real pools of workers."""

import asyncio
import contextlib
import os
import socket
import subprocess
import sys
import types
from concurrent.futures import ThreadPoolExecutor

import django.conf
import django.core.wsgi
import django.http
import django.urls
import fastapi
import flask
import httpx
import pytest

from exactile.metrics import asgi, wsgi


@pytest.fixture
def inbox():
    """A socket in place of the server. `routes` gives the route and status of each line that came."""
    with socket.socket(type=socket.SOCK_DGRAM) as udp:
        udp.bind(("127.0.0.1", 0))
        udp.settimeout(60)

        def routes(count):
            return [udp.recv(1000).decode().partition("|ms|#route:")[2] for _ in range(count)]

        yield types.SimpleNamespace(address=f"127.0.0.1:{udp.getsockname()[1]}", routes=routes)


def get(app, *paths):
    with httpx.Client(transport=httpx.WSGITransport(app), base_url="http://app") as client:
        for path in paths:
            with contextlib.suppress(ZeroDivisionError):
                client.get(path)


def test_flask(inbox):
    app = flask.Flask("shop")
    app.add_url_rule("/users/<name>", "user", lambda name: name)
    app.add_url_rule("/broken", "broken", lambda: 1 / 0)
    app.add_url_rule("/stream", "stream", lambda: (str(1 / n) for n in (1, 0)))
    get(
        wsgi(app, server=inbox.address, labels={"az": "a,b"}), "/users/ann", "/wp-admin", "/broken", "/stream"
    )
    assert inbox.routes(4) == [
        f"{route},status:{status},az:a%2Cb"
        for route, status in (
            ("/users/<name>", 200),
            ("(unmatched)", 404),
            ("/broken", 500),
            ("/stream", 500),
        )
    ]


def test_django(inbox, monkeypatch):
    urls = types.ModuleType("urls")
    urls.urlpatterns = [
        django.urls.path("users/<slug:name>/", lambda _, name: django.http.HttpResponse(name))
    ]
    django.conf.settings.configure(ROOT_URLCONF=urls, ALLOWED_HOSTS=["app"], LOGGING_CONFIG=None)
    get(wsgi(django.core.wsgi.get_wsgi_application(), server=inbox.address), "/users/ann/", "/nothing")
    assert inbox.routes(2) == ["/users/<slug:name>/,status:200", "(unmatched),status:404"]


def test_fastapi(inbox):
    app, inner, router = fastapi.FastAPI(), fastapi.FastAPI(), fastapi.APIRouter()
    for own in (app, inner, router):
        own.get("/users/{name}")(lambda name: name)
    app.get("/files/{rest:path}")(lambda rest: rest)
    app.get("/broken")(lambda: 1 / 0)
    app.include_router(router, prefix="/v2")
    app.mount("/inner", inner)
    app.mount("/static", fastapi.Response("file"))
    expected = {
        "/users/ann": "/users/{name},status:200",
        "/v2/users/bo": "/v2/users/{name},status:200",
        "/inner/users/cy": "/inner/users/{name},status:200",
        "/files/a/b/c": "/files/{rest},status:200",
        "/static/a/b.css": "/static/{path},status:200",
        "/broken": "/broken,status:500",
        "/nothing": "(unmatched),status:404",
    }

    async def ask():
        transport = httpx.ASGITransport(asgi(app, server=inbox.address), raise_app_exceptions=False)
        async with httpx.AsyncClient(transport=transport, base_url="http://app") as client:
            for path in expected:
                await client.get(path)

    asyncio.run(ask())
    assert inbox.routes(len(expected)) == [*expected.values()]


def plain(environ, start_response):
    start_response("200 OK", [])
    return [b"ok"]


def test_a_path_stays_one_label(inbox):
    get(wsgi(plain, server=inbox.address), "/orders/123", "/a%0Aevil:1%7Cc,b:c", "/" + "x" * 900)
    get(wsgi(plain, server=inbox.address, route=lambda environ: environ["REQUEST_METHOD"]), "/")
    routes = ["/orders/:id", "/a%0Aevil:1%7Cc%2Cb:c", "/" + "x" * 255, "GET"]
    assert inbox.routes(4) == [f"{route},status:200" for route in routes]


def test_a_server_that_is_down_or_has_no_address_breaks_nothing(monkeypatch):
    with socket.socket(type=socket.SOCK_DGRAM) as udp:
        udp.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{udp.getsockname()[1]}"
        apps = [wsgi(plain, server=address)]

    def fail(*arguments, **options):
        raise socket.gaierror

    monkeypatch.setattr(socket, "getaddrinfo", fail)
    for app in [*apps, wsgi(plain, server=address)] * 3:
        assert app({}, lambda *_: None) == [b"ok"]
    with pytest.raises(ValueError, match="StatsD address"):
        wsgi(plain, server="http://127.0.0.1:8000")


APP = """
import os
import prometheus_client
from exactile.metrics import Aggregator, asgi, wsgi

prometheus_client.REGISTRY.register(Aggregator().collector())

def answer(path):
    try:
        return prometheus_client.generate_latest() if path == "/metrics" else b"%d" % os.getpid()
    except RuntimeError as error:
        return str(error).encode()

@wsgi
def gunicorn(environ, start_response):
    start_response("200 OK", [])
    yield answer(environ["PATH_INFO"])

@asgi
async def uvicorn(scope, receive, send):
    await send({"type": "http.response.start", "status": 200})
    await send({"type": "http.response.body", "body": answer(scope["path"])})
"""


@pytest.mark.skipif(sys.platform == "win32", reason="it hands a socket to a child, and gunicorn forks")
@pytest.mark.parametrize(
    "command",
    [
        "gunicorn --workers 3 --preload --no-control-socket --bind fd://{}",
        "gunicorn --workers 1 --no-control-socket --bind fd://{}",
        "uvicorn --workers 2 --lifespan off --fd {}",
    ],
    ids=lambda command: command[:20],
)
def test_every_workers_requests_arrive_and_no_worker_passes_for_all(clocked, eventually, tmp_path, command):
    server, workers = clocked(), int(command.split()[2])
    (tmp_path / "shop.py").write_text(APP)
    with contextlib.ExitStack() as stack:
        listener = stack.enter_context(socket.create_server(("127.0.0.1", 0)))
        url = f"http://127.0.0.1:{listener.getsockname()[1]}"
        arguments = command.format(listener.fileno()).split()
        pool = subprocess.Popen(
            [sys.executable, "-m", *arguments, f"shop:{arguments[0]}"],
            cwd=tmp_path,
            env=os.environ | {"EXACTILE_STATSD": f"127.0.0.1:{server.statsd_port}"},
            pass_fds=[listener.fileno()],
        )
        stack.enter_context(pool)
        stack.callback(pool.terminate)
        options = {"headers": {"Connection": "close"}, "timeout": 60, "trust_env": False}
        client, threads = (
            stack.enter_context(httpx.Client(**options)),
            stack.enter_context(ThreadPoolExecutor(6)),
        )
        answers = []

        def all_have_answered():
            answers.extend(threads.map(lambda n: client.get(f"{url}/orders/{n}").text, range(30)))
            return len({*answers}) == workers

        eventually(all_have_answered)
        eventually(lambda: server.json("/api/status")["statsd"]["values"] == len(answers))
        (row,) = server.json("/api/summary?name=request.duration_ms")
        assert (row["labels"], row["count"]) == ({"route": "/orders/:id", "status": "200"}, len(answers))
        assert ("one of several workers" in client.get(f"{url}/metrics").text) == (workers > 1)
