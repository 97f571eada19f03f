"""Live metrics: recording, the server under load, and forty simulated days."""

import asyncio
import functools
import http.client
import itertools
import json
import re
import socket
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import prometheus_client
import psutil
from ddsketch import DDSketch
from hdrh.histogram import HdrHistogram
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

from bench.harness import OURS, Row, clock, race
from exactile._kernel import Counts
from exactile.metrics import Aggregator, Tally, asgi, wsgi
from exactile.metrics.server.service import Service, Settings

RATE, SERIES = 100_000, 1000
DATAGRAM_BYTES = 1432
SPAN_RATE, SPAN_BATCH = 20_000, 512
# What the dashboard asks for in one round, when it shows a metric's last minute by route.
METRIC = "name=latency_ms&kind=distribution"
WHOLE_SERVICE = f"/api/summary?{METRIC}&by=&window=60"
PAGE_POLL = (
    "/api/status",
    "/api/alerts?limit=50",
    "/api/metrics?limit=100",
    WHOLE_SERVICE,
    f"/api/summary?{METRIC}&by=route&window=60&sort=-p99&limit=25",
    f"/api/history?{METRIC}&by=&window=60&step=1&edges={','.join(f'{1.25**n:.2f}' for n in range(32))}",
)


def rows() -> Iterator[Row]:
    yield observe()
    yield from update()
    yield from percentile()
    yield from middleware()
    yield under_load(seconds=60)
    yield killed()
    yield from forty_days()
    yield spans(seconds=5)


def latencies(size: int) -> np.ndarray:
    return np.random.default_rng(0).lognormal(3, 0.8, size)


def check(tally: Tally, values: np.ndarray) -> None:
    expected = np.percentile(values, [50, 99.9])
    assert np.allclose(tally.percentile([50, 99.9]), expected, rtol=tally.relative_error + 1e-12, atol=0)


def observe() -> Row:
    values = latencies(100_000).tolist()

    def each(record):
        def run():
            for value in values:
                record(value)

        return run

    once = Aggregator().distribution("latency_ms")
    each(once.observe)()
    check(once.tally(), np.array(values))
    peers = {
        "prometheus_client Summary": prometheus_client.Summary("s", "", registry=None).observe,
        "prometheus_client Histogram": prometheus_client.Histogram("h", "", registry=None).observe,
        "DDSketch": DDSketch().add,
        "HdrHistogram": HdrHistogram(1, 10**9, 3).record_value,
    }
    calls = {name: each(record) for name, record in peers.items() if name != "HdrHistogram"}
    whole_numbers = [round(1000 * value) for value in values]
    calls["HdrHistogram"] = lambda: [*map(peers["HdrHistogram"], whole_numbers)]
    row = race("observe, one value", each(Aggregator().distribution("latency_ms").observe), calls)
    row.seconds = {name: seconds / len(values) for name, seconds in row.seconds.items()}
    return row.at_least(1, "prometheus_client Summary")


def update() -> Iterator[Row]:
    values = latencies(10_000_000)
    for name, data in {
        "all distinct": values,
        "rounded to 0.1": values.round(1),
        "all distinct, sorted": np.sort(values),
    }.items():
        check(Tally(data), data)
        seconds = clock(lambda data=data: Tally().update(data))
        millions = len(data) / seconds / 1e6
        row = Row(f"Tally.update, 10M float64, {name}", {OURS: seconds})
        yield row.expect("20M values/s", millions >= 20, f"{millions:.0f} million values/s")


def percentile() -> Iterator[Row]:
    for size in (100, 100_000):
        values = latencies(size)
        tally, sketch, histogram = Tally(values), DDSketch(), HdrHistogram(1, 10**9, 3)
        check(tally, values)
        for value in values.tolist():
            sketch.add(value)
            histogram.record_value(round(1000 * value))
        peers = {
            "DDSketch": functools.partial(sketch.get_quantile_value, 0.99),
            "HdrHistogram": functools.partial(histogram.get_value_at_percentile, 99),
        }
        yield race(f"p99 of a tally of {size:,} values", functools.partial(tally.percentile, 99), peers)


def middleware(requests: int = 5000) -> Iterator[Row]:
    """The time that it adds to an app that does nothing. Each request has a path of its own."""
    paths = [f"/orders/{number}" for number in range(requests)]

    def wsgi_app(environ, start_response):
        start_response("200 OK", [])
        yield b""

    async def asgi_app(scope, receive, send):
        await send({"type": "http.response.start", "status": 200})
        await send({"type": "http.response.body"})

    async def discard(message):
        pass

    def call_wsgi(app):
        for path in paths:
            list(body := app({"PATH_INFO": path}, lambda *_: None))
            body.close()

    async def call_asgi(app):
        for path in paths:
            await app({"type": "http", "path": path}, None, discard)

    kinds = ((wsgi, wsgi_app, call_wsgi), (asgi, asgi_app, lambda app: asyncio.run(call_asgi(app))))
    for wrap, app, call in kinds:
        with tempfile.TemporaryDirectory() as folder, Server(folder) as server:
            timed = wrap(app, server=f"127.0.0.1:{server.statsd_port}")
            bare, up = (clock(functools.partial(call, own)) / requests for own in (app, timed))
            assert server.everything()["count"] > 0
        down = clock(functools.partial(call, timed)) / requests
        row = Row(f"`{wrap.__name__}` middleware, added to a request", {OURS: up - bare})
        text = f"{1e6 * (down - bare):.1f} µs with the server down"
        yield row.expect("under 20 µs", max(up, down) - bare < 20e-6, text)


def datagrams(values: np.ndarray) -> list[tuple[bytes, int]]:
    """Full datagrams of one line a value, as the Python clients send, each with its number of values."""
    found, lines, size = [], [], 0
    for index, value in enumerate(values.tolist()):
        line = b"latency_ms:%.6f|ms|#route:/%d,host:%d\n" % (value, index % SERIES // 10, index % 10)
        if size + len(line) > DATAGRAM_BYTES:
            found.append((b"".join(lines), len(lines)))
            lines, size = [], 0
        lines.append(line)
        size += len(line)
    return [*found, (b"".join(lines), len(lines))]


def send(batches: list[tuple[bytes, int]], port: int, rounds: int = 1) -> None:
    with socket.socket(type=socket.SOCK_DGRAM) as udp:
        start, sent = time.monotonic(), 0
        for batch, count in batches * rounds:
            if (early := start + sent / RATE - time.monotonic()) > 0.002:
                time.sleep(early)
            udp.sendto(batch, ("127.0.0.1", port))
            sent += count


def ask(connection: http.client.HTTPConnection, path: str) -> bytes:
    connection.request("GET", path)
    reply = connection.getresponse()
    assert reply.status == 200, reply.read()
    return reply.read()


class Server:
    """`exactile serve` on free ports, with its database in `folder`. It ends by `kill -9`."""

    def __init__(self, folder: str) -> None:
        options = ["--port", "0", "--statsd-port", "0", "--db", f"{folder}/metrics.db"]
        command = [sys.executable, "-m", "exactile", "serve", *options]
        self._process = subprocess.Popen(command, stderr=subprocess.PIPE, text=True)

    def __enter__(self) -> "Server":
        port, self.statsd_port = (int(re.search(r":(\d+)", self._process.stderr.readline())[1]) for _ in "ab")
        self.connection = http.client.HTTPConnection("127.0.0.1", port)
        self.everything()
        return self

    def __exit__(self, *exception: object) -> None:
        self._process.kill()
        self._process.communicate()

    def everything(self) -> dict:
        """The one metric's figures, with its series merged."""
        return next(iter(json.loads(ask(self.connection, "/api/summary?by=&window=15m"))), {})


def under_load(seconds: int) -> Row:
    """The row's time is the slowest answer, of those asked for twice a second. The values repeat each 5 s."""
    values = latencies(5 * RATE).round(6)
    batches, rounds = datagrams(values), seconds // 5
    with tempfile.TemporaryDirectory() as folder, Server(folder) as server:
        sender = threading.Thread(target=send, args=(batches, server.statsd_port, rounds))
        began, waits, poll = time.monotonic(), [], 0
        sender.start()
        while sender.is_alive():
            asked = time.monotonic()
            ask(server.connection, WHOLE_SERVICE)
            waits.append(time.monotonic() - asked)
            if not poll and asked > began + seconds - 4:
                poll = sum(len(ask(server.connection, path)) for path in PAGE_POLL)
            sender.join(0.5)
        rate = rounds * len(values) / (time.monotonic() - began)
        time.sleep(1)
        found = server.everything()
    lost = rounds * len(values) - found["count"]
    if not lost:
        expected = np.percentile(np.tile(values, rounds), 99)
        assert abs(found["p99"] - expected) <= (found["relative_error"] + 1e-12) * expected
    row = Row(f"the last minute of {SERIES:,} series, merged, taking {RATE:,} values/s", {OURS: max(waits)})
    row.expect(
        "none lost",
        not lost and rate > 0.99 * RATE,
        f"{lost:,} of {rounds * len(values):,} lost at {rate:,.0f}/s",
    )
    took = f"slowest {1000 * max(waits):.0f} ms, median {1000 * np.median(waits):.0f} ms"
    row.expect("within 200 ms", max(waits) <= 0.2, took)
    return row.expect("a poll under 100 kB", 0 < poll < 100_000, f"a page poll of {poll / 1000:.0f} kB")


def killed() -> Row:
    """The kills come at different points of the second between two saves."""
    lost, batches = [], datagrams(latencies(int(2.5 * RATE)))
    for point in (0.02, 0.5, 0.98):
        with tempfile.TemporaryDirectory() as folder:
            with Server(folder) as server:
                time.sleep((point - 2.5 - time.time()) % 1)
                send(batches, server.statsd_port)
            with Server(folder) as server:
                lost.append(2.5 - server.everything()["count"] / RATE)
    assert min(lost) >= 0
    row = Row(f"kill -9 at {RATE:,} values/s in {SERIES:,} series, worst of {len(lost)}")
    return row.expect("at most 2 s lost", max(lost) <= 2, f"{max(lost):.2f} s of values lost")


def forty_days(each_hour: int = 400, disk: int = 250_000_000) -> Iterator[Row]:
    """Each series takes `each_hour` distinct values an hour, at once: more than `disk` holds exactly."""
    now, random, sizes, hours = 1_800_000_000, np.random.default_rng(0), [], []
    with tempfile.TemporaryDirectory() as folder:
        settings = Settings(db=Path(folder, "metrics.db"), disk_limit=disk)
        service = Service(settings, lambda line: None, lambda: now)
        # Days pass in moments here, which would all be spent waiting for the disk.
        service.archive.database.execute("PRAGMA synchronous = OFF")
        labels = [{"route": route, "host": host} for route, host in itertools.product(range(40), range(3))]
        everyone = [service.archive.get("distribution", "latency_ms", own) for own in labels]
        for _ in range(40 * 24):
            values = random.lognormal(3, 0.8, (len(everyone), each_hour))
            for series, own in zip(everyone, values, strict=True):
                series.merge(Counts.of(own, None))
            hours.append((np.count_nonzero(values <= 100), values.max()))
            now += 3600
            service.tick()
            sizes.append(
                (psutil.Process().memory_info().rss, service.archive.memory.used, settings.db.stat().st_size)
            )
        serving = threading.Thread(target=service.run)
        serving.start()
        try:
            connection = http.client.HTTPConnection(service.url.split("/")[2])
            ask(connection, "/api/status")
            began = time.monotonic()
            (found,) = json.loads(ask(connection, "/api/summary?by=&window=30d&under=100"))
            took = time.monotonic() - began
            history = functools.partial(ask, connection, "/api/history?by=&window=30d")
            hourly = Row("the same days by the hour", {OURS: clock(history)})
            assert sum(own["count"] for own in json.loads(history())) == found["count"]
        finally:
            service.stop()
            serving.join()
    under, most = np.array(hours[-720:]).T
    assert (found["count"], found["max"]) == (720 * len(everyone) * each_hour, most.max())
    assert abs(found["under"]["100"] - 100 * under.sum() / found["count"]) < 0.1
    row = Row(f"the last 30 of 40 simulated days, 120 series merged, {found['count']:,} values", {OURS: took})
    row.expect("within 2 s", took <= 2, f"`relative_error` {found['relative_error']:.2g}")
    (early, _, _), (late, series_memory, size) = np.max(sizes[240:480], axis=0), np.max(sizes, axis=0)
    row.expect(
        "memory level",
        late <= 1.1 * early,
        f"memory {early / 1e6:.0f} MB by day 20 and {late / 1e6:.0f} MB by day 40",
    )
    row.expect(
        "within --memory", series_memory <= settings.memory_limit, f"series {series_memory / 1e6:.1f} MB"
    )
    yield row.expect(
        "within --disk", size <= disk, f"database {size / 1e6:.0f} MB with `--disk {disk / 1e6:.0f}MB`"
    )
    yield hourly.expect("within 2 s", hourly.seconds[OURS] <= 2)


def spans(seconds: int) -> Row:
    """The row's time is the slowest reply to a batch, of the size that OpenTelemetry's exporters send."""
    attributes = [{"key": f"http.field.{n}", "value": {"string_value": "x" * 20}} for n in range(8)]
    batch = [
        {
            "name": f"GET /{n % 40}",
            "kind": 2,
            "trace_id": bytes(16),
            "span_id": bytes(8),
            "attributes": attributes,
        }
        | {"start_time_unix_nano": 10**18, "end_time_unix_nano": 10**18 + round(1e6 * ms)}
        for n, ms in enumerate(latencies(SPAN_BATCH))
    ]
    body = ExportTraceServiceRequest(resource_spans=[{"scope_spans": [{"spans": batch}]}]).SerializeToString()
    requests, waits = seconds * SPAN_RATE // SPAN_BATCH, []
    with tempfile.TemporaryDirectory() as folder, Server(folder) as server:
        began = time.monotonic()
        for index in range(requests):
            time.sleep(max(began + index * SPAN_BATCH / SPAN_RATE - time.monotonic(), 0))
            asked = time.monotonic()
            server.connection.request("POST", "/v1/traces", body, {"Content-Type": "application/x-protobuf"})
            server.connection.getresponse().read()
            waits.append(time.monotonic() - asked)
        rate = requests * SPAN_BATCH / (time.monotonic() - began)
        lost = requests * SPAN_BATCH - server.everything()["count"]
    row = Row(f"a batch of {SPAN_BATCH} spans, taking {SPAN_RATE:,} spans/s", {OURS: max(waits)})
    text = f"{lost:,} lost at {rate:,.0f}/s, median reply {1000 * np.median(waits):.1f} ms"
    return row.expect("none lost", not lost and rate > 0.99 * SPAN_RATE, text)
