import base64
import contextlib
import csv
import io
import shutil
import signal
import socket
import subprocess
import sys
import time
from unittest.mock import Mock

import click
import datadog
import pytest
import statsd

from command import exactile
from exactile.cli.serve import command as serve_command

TENS = ":".join(map(str, range(10, 101, 10)))
FREE_PORTS = ("--port", 0, "--statsd-port", 0)


def by_name(server, prefix):
    server.send()
    rows = server.json("/api/summary?window=3600")
    return {row["name"].removeprefix(prefix): row for row in rows if row["name"].startswith(prefix)}


def test_the_statsd_client(server):
    client = statsd.StatsClient("127.0.0.1", server.statsd_port, prefix="plain")
    with client.pipeline() as pipeline:
        for value in range(10, 101, 10):
            pipeline.timing("latency", value)
    client.incr("hits", 5)
    client.decr("hits")
    client.gauge("level", -5)
    client.gauge("level", 3, delta=True)
    client.gauge("level", -1, delta=True)
    for user in ("a:b", "c", "c"):
        client.set("users", user)
    for _ in range(200):
        client.timing("sampled", 7, rate=0.25)
    client.close()
    rows = by_name(server, "plain.")
    assert [rows["latency"][key] for key in ("p50", "p95", "p99", "p999")] == [55, 95.5, 99.1, 99.91]
    assert (rows["hits"]["total"], rows["level"]["value"], rows["users"]["value"]) == (4, -3, 2)
    assert (rows["sampled"]["count"] % 4, rows["sampled"]["sampled"], rows["latency"]["sampled"]) == (
        0,
        True,
        False,
    )
    assert 40 < rows["sampled"]["count"] < 440


@pytest.mark.parametrize("unbuffered", [True, False])
def test_the_datadog_client(server, unbuffered):
    prefix, rejected = f"dog{unbuffered}", server.json("/api/status")["statsd"]["rejected"]
    client = datadog.DogStatsd(
        "127.0.0.1",
        server.statsd_port,
        namespace=prefix,
        disable_buffering=unbuffered,
        disable_telemetry=True,
    )
    for send, value in ((client.timing, 1), (client.histogram, 2), (client.distribution, 6)):
        send("latency", value, tags=["route:/a:b", "canary"])
    client.gauge("level", 10)
    client.gauge("level", -5)
    client.event("deployed", "a|b\nc")
    client.service_check("db", 0, message="up")
    client.histogram("broken", float("nan"))
    for _ in range(200):
        client.increment("hits", sample_rate=0.2)
    client.stop()
    rows = by_name(server, prefix + ".")
    assert rows["latency"]["labels"] == {"route": "/a:b", "canary": "true"}
    assert (rows["latency"]["mean"], rows["level"]["value"], rows["hits"]["total"] % 5) == (3, -5, 0)
    assert 40 < rows["hits"]["total"] < 450
    assert server.json("/api/status")["statsd"]["rejected"] == {
        **rejected,
        "not_finite": rejected["not_finite"] + 1,
    }


def test_worker_processes_share_one_view(server):
    program = (
        "import statsd, sys; client = statsd.StatsClient('127.0.0.1', int(sys.argv[1]))\n"
        "for value in range(int(sys.argv[2]), 101, 3): client.timing('workers.t', value)"
    )
    workers = [subprocess.Popen([sys.executable, "-c", program, str(server.statsd_port), n]) for n in "123"]
    assert [worker.wait() for worker in workers] == [0, 0, 0]
    row = by_name(server, "workers.")["t"]
    assert (row["count"], row["p99"]) == (100, 99.01)


def test_history_distribution_and_exports(server):
    server.send(f"api:{TENS}|ms|#route:/a\napi:1|ms|#route:/b\napi:1|c")
    history = server.json("/api/history?name=api&label=route:/a&window=1m")
    assert len(history) == 61
    assert sum(row["count"] for row in history) == 10
    assert history[0]["p50"] is None
    start = history[-1]["start"] - 20
    assert [
        row["start"]
        for row in server.json(f"/api/history?name=api&kind=counter&start={start}&end={start + 1}")
    ] == [
        start,
        start + 1,
    ]
    wide, single = server.json("/api/distribution?name=api")
    assert (sum(wide["counts"]), wide["edges"][0], wide["edges"][-1]) == (10, 10, 100)
    assert (single["edges"], single["counts"]) == ([1, 1], [1])
    reply = server.request("/api/export?format=csv&name=api&kind=distribution")
    assert reply.headers["Content-Disposition"][:34] == 'attachment; filename="api-history-'
    assert sum(int(row["count"]) for row in csv.DictReader(io.StringIO(reply.text))) == 11
    assert len(server.json("/api/export?name=api")) == 3 * 13


def test_merging_sorting_and_cutting(server):
    server.send("m:1:2|ms|#route:/a,host:1\nm:3:900|ms|#route:/a,host:2\nm:50|ms|#route:/b\nm:7|ms")

    def rows(route, query, *keys):
        return [[row[key] for key in keys] for row in server.json(f"/api/{route}?name=m&{query}")]

    assert rows("summary", "by=&p=90&under=300", "labels", "series", "percentiles", "under") == [
        [{}, 4, {"90": 475}, {"300": 500 / 6}]
    ]
    assert rows("summary", "by=route&window=1d", "p50") == [[7], [2.5], [50]]
    assert rows("summary", "by=route&sort=-p99&limit=2", "labels") == [[{"route": "/a"}], [{"route": "/b"}]]
    assert server.request("/api/summary?name=m&by=route&limit=1").headers["X-Total-Count"] == "3"
    assert rows("summary", "label=host:", "count") == [[1], [1]]
    assert [sum(counts) for (counts,) in rows("distribution", "by=host", "counts")] == [2, 2, 2]
    steps = rows("history", "by=&window=10m&step=1m&edges=2,50", "counts")
    assert (len(steps), max(steps)) == (11, [[2, 3, 1]])
    assert rows("metrics", "", "series", "labels") == [[4, {"host": 2, "route": 2}]]


def test_a_mistyped_label_to_merge_by_is_refused(server, metrics):
    server.send("slip:1|ms|#route:/a")
    reply = server.request("/api/summary?name=slip&by=rout")
    assert (reply.status, "did you mean 'route'" in reply.text) == (400, True)
    assert server.json("/api/summary?name=not.yet&by=rout") == []
    metrics.distribution("t", {"route": "/a"})
    with pytest.raises(ValueError, match="no label 'rout'"):
        metrics.summary(by="rout")


def test_numbers_in_labels_sort_by_value(server):
    ordered = ["-2", "1.25", "1.5", "9", "10", "web-9", "web-10"]
    server.send("\n".join(f"order:1|c|#n:{label}" for label in ordered))
    assert [row["labels"]["n"] for row in server.json("/api/summary?name=order&by=n&sort=labels")] == ordered


def test_clipped_steps_cover_what_the_summary_does(clocked):
    server = clocked()
    for value in range(400):
        server.wait(1, f"t:{value}|ms\ng:{value}|g")
        server.wait(3) if value % 4 == 0 else None
    now = server.json("/api/status")["time"]
    for period in ("window=333", "window=900", "window=1h", f"start={now - 500}&end={now - 123}"):
        for name, last in (("t", "max"), ("g", "value")):
            (whole,) = server.json(f"/api/summary?name={name}&{period}")
            rows = server.json(f"/api/history?name={name}&{period}&step=50&clip=true")
            assert (rows[0]["start"], rows[-1]["end"], rows[-1][last] or 399) == tuple(
                whole[key] for key in ("start", "end", last)
            )
            assert sum(row["count"] for row in rows) == whole["count"]


@pytest.mark.parametrize("is_killed", [False, True])
def test_a_set_empties_after_a_restart(clocked, tmp_path, is_killed):
    server = clocked(db=(db := tmp_path / "metrics.db"))
    server.wait(1, "u:a|s\nu:b|s\ng:2|g")
    with server.service._saving, server.service._tidying:
        db = shutil.copy(db, tmp_path / "copy.db") if is_killed else db
    server.stop()
    server, sizes = clocked(db=db), []
    for datagram, wait in (("", 1), ("u:a|s", 1), ("", 61)):
        server.feed(datagram)
        server.wait(wait)
        sizes.append([row["value"] for row in server.json("/api/summary")])
    assert sizes == [[2, size] for size in ((0, 1, 0) if is_killed else (2, 2, 0))]


@pytest.mark.parametrize(
    ("options", "name"),
    [
        ([], "metrics-8000.db"),
        (["--port=9"], "metrics-9.db"),
        (["--no-db"], 0),
        (["--demo"], 0),
        (["--port=0"], 0),
    ],
)
def test_history_is_kept_unless_told_otherwise(monkeypatch, state_folder, options, name):
    monkeypatch.setattr("exactile.metrics.server.service.Service", service := Mock())
    serve_command.main(options, standalone_mode=False)
    assert service.call_args[0][0].db == (state_folder / name if name else None)


def test_a_public_url_with_a_path_is_served_with_or_without_it(clocked):
    server = clocked(public_url="https://metrics.example/a/b")
    for path in ("/a/b/", "/a/b/static/view.js", "/a/b/api/status", "/static/view.js"):
        assert server.request(path, {"Host": "metrics.example"}).status == 200


def test_extreme_values_break_no_route(server):
    server.send("huge:1.7e308:1.7e308:-1.7e308:1.7e308|d\nhuge:1.7e308:1.7e308|c\ntiny:5e-324:1.7e308|d")
    for route in ("summary", "history", "distribution", "export"):
        assert server.json(f"/api/{route}")
    assert [row.get("total", row.get("sum")) for row in server.json("/api/summary?name=huge")] == [
        "inf",
        "inf",
    ]
    assert "huge_sum +Inf" in server.request("/metrics").text


@pytest.mark.parametrize(
    ("path", "status", "words"),
    [
        ("/api/summary?window=abc", 400, "not a duration"),
        ("/api/summary?window=-1", 400, "not a duration"),
        ("/api/summary?window=36d", 400, "35d"),
        ("/api/summary?p=101", 400, "outside"),
        ("/api/summary?under=1,000", 400, "a thousand"),
        ("/api/summary?under=1,500", 400, "under='1,500': commas"),
        ("/api/summary?under=300ms", 400, "plain number"),
        ("/api/summary?sort=slowness", 400, "p99"),
        ("/api/summary?limit=-1", 400, "number of rows"),
        ("/api/history?step=1&window=1h", 400, "multiple of 1m"),
        ("/api/history?step=0", 400, "positive"),
        ("/api/alerts?state=burning", 400, "firing"),
        ("/api/summary?windw=5", 400, "unknown parameter"),
        ("/api/summary?window=5&window=6", 400, "twice"),
        ("/api/summary?kind=timer", 400, "distribution"),
        ("/api/summary?label=route", 400, "key:value"),
        ("/api/history?start=yesterday", 400, "Unix seconds"),
        ("/api/history?start=nan", 400, "Unix seconds"),
        ("/api/history?start=9&end=1", 400, "order"),
        ("/api/export?format=xml", 400, "'csv' or 'json'"),
        ("/api/nothing", 404, "Not Found"),
        ("/static/../api.py", 404, "Not Found"),
        pytest.param("/api/summary?name=" + "x" * 9000, 414, "8,192", id="long"),
    ],
)
def test_bad_requests(server, path, status, words):
    reply = server.request(path)
    assert (reply.status, reply.headers["Content-Type"]) == (status, "application/json")
    assert words in reply.text


def test_large_headers_and_bodies_are_refused(server):
    assert server.request("/", {"X-Filler": "x" * 20_000}).status == 431
    assert server.request("/api/summary", method="POST", body="a:1|c").status == 413


def test_idle_connections_crowd_nobody_out(server):
    with contextlib.ExitStack() as stack:
        for _ in range(600):
            stack.enter_context(socket.create_connection(("127.0.0.1", server.port)))
        assert server.request("/api/status").status == 200


def test_only_loopback_hosts_are_served(server):
    for host in ("localhost", "LOCALHOST:1", "127.0.0.1", "[::1]:80"):
        assert server.request("/api/status", {"Host": host}).status == 200
    for host in ("other.example", "localhost.other.example", "127.0.0.1.example:80", "a@localhost", ""):
        assert server.request("/api/status", {"Host": host}).status == 403


def test_a_token_guards_every_route(serve):
    server = serve("--token", "sésame", "--allow-host", "metrics.example")
    for path in ("/", "/metrics", "/api/summary", "/static/dashboard.js"):
        for wrong in (b"", b"Bearer", b"Bearer wrong", b"Basic \xff", "sésame".encode()):
            assert server.request(path, {"Authorization": wrong}).status == 401
        for right in ("Bearer sésame".encode(), b"Basic " + base64.b64encode("anyone:sésame".encode())):
            assert server.request(path, {"Authorization": right, "Host": "metrics.example"}).status == 200
    assert "sésame" not in server.log


def test_bad_options():
    result = exactile("serve", *FREE_PORTS, "--retain", "1s:15m,90s:1h,2m:1d")
    assert (result.returncode, result.stderr.count("\n")) == (2, 1), result.stderr
    assert "--retain" in result.stderr
    for option, value, words in (
        ("--host", "0.0.0.0", "--token"),
        ("--token", "", "empty"),
        ("--memory", "lots", "--memory"),
        ("--disk", "1kB", "at least 1MB"),
    ):
        # The bad rule would keep a server from starting if the option were let through.
        with pytest.raises((click.UsageError, ValueError), match=words):
            serve_command.main([option, value, "--alert", "bad"], standalone_mode=False)


def test_what_keeps_the_server_from_starting(clocked, tmp_path):
    server = clocked(db=tmp_path / "first.db")
    for settings, words in (
        ({"rules": ["latency is slow"], "db": tmp_path / "new.db"}, "alert rule"),
        ({"db": tmp_path / "missing" / "metrics.db"}, "can't open"),
        ({"port": server.port, "db": tmp_path / "new.db"}, f"TCP port {server.port}"),
        ({"statsd_port": server.statsd_port}, "choose another with --statsd-port"),
        ({"db": tmp_path / "first.db"}, "in use by another program"),
    ):
        with pytest.raises((ValueError, OSError), match=words):
            clocked(**settings)
    assert not (tmp_path / "new.db").exists()


@pytest.mark.parametrize("stop", [signal.SIGTERM, signal.SIGINT])
def test_a_clean_stop_loses_nothing(serve, clocked, clock, tmp_path, stop):
    server = serve("--db", tmp_path / "metrics.db")
    server.send("level:7|g")
    with socket.socket(type=socket.SOCK_DGRAM) as udp:
        for _ in range(100):
            udp.sendto(f"t:{TENS}|ms".encode(), ("127.0.0.1", server.statsd_port))
    assert server.stop(stop) == 0
    assert [path.name for path in tmp_path.glob("metrics.db*")] == ["metrics.db"]
    clock.now = time.time()
    rows = by_name(clocked(db=tmp_path / "metrics.db"), "")
    assert (rows["t"]["count"], rows["t"]["p50"], rows["level"]["value"]) == (1000, 55, 7)


def test_a_kill_keeps_what_the_periodic_save_wrote(serve, clocked, clock, tmp_path, eventually):
    path = tmp_path / "metrics.db"
    server = serve("--db", path)
    server.send(f"t:{TENS}|ms")
    # The save that holds the second marker began after that second was over, and has been committed
    # once the third appears.
    for marker in (b"first.marker", b"second.marker", b"third.marker"):
        server.send(marker + b":1|c")
        eventually(lambda marker=marker: marker in path.read_bytes())
    server.kill()
    clock.now = time.time()
    assert by_name(clocked(db=path), "")["t"]["p999"] == 99.91


def test_alerts_are_logged_with_nobody_watching_and_limits_are_shown(serve, eventually):
    server = serve("--alert", "t p99 > 50 over 60s", "--max-series", 1)
    server.send(f"t:{TENS}|ms\nother:1|c")
    eventually(lambda: "firing at 99.1: t p99 > 50" in server.log)
    server.send("t" + ":1" * 2000 + "|ms")
    eventually(lambda: "resolved at 1: t p99 > 50" in server.log)
    assert [alert["state"] for alert in server.json("/api/alerts")] == ["ok", "firing"]
    eventually(lambda: "--max-series is reached on other, whose new series go to overflow=true" in server.log)
