"""The server's alerts and webhooks, on a clock that the tests move."""

import http.server
import json
import shutil
import ssl
import threading

import pytest
import trustme

from exactile.metrics.alerts import webhooks

RULE = "t by (route) p99 > 300 over 90s for 10s nodata ok"
SLOW, QUICK = "t:500|ms|#route:/a,host:1", "t:5|ms|#route:/a,host:2"


class Receiver(http.server.ThreadingHTTPServer):
    """It refuses connections until `listen`, and then answers with each of `script` before it answers 200."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler, bind_and_activate=False)
        self.server_bind()
        self.url = f"http://user:p%40ss@127.0.0.1:{self.server_port}/secret-path"
        self.script, self.messages, self.released = [], [], threading.Event()
        self.thread = threading.Thread(target=self.serve_forever, args=[0.02])

    def listen(self, *script):
        self.script += script
        self.server_activate()
        self.thread.start()
        return self.url


class Handler(http.server.BaseHTTPRequestHandler):
    def do_POST(self):
        message = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        assert (self.path, self.headers["Authorization"]) == ("/secret-path", "Basic dXNlcjpwQHNz")
        answer = self.server.script.pop(0) if self.server.script else 200
        if answer == "hang":
            self.server.released.wait()
        elif answer != "hang up":
            if answer == 200:
                self.server.messages.append(message)
            self.send_response(answer)
            self.send_header("Location", "/elsewhere")
            self.end_headers()

    def log_message(self, *arguments):
        pass


@pytest.fixture
def receiver(monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setattr(webhooks, "FIRST_PAUSE", 0.01)
    monkeypatch.setattr(webhooks, "LONGEST_PAUSE", 0.05)
    with Receiver() as receiver:
        yield receiver
        receiver.released.set()
        if receiver.thread.is_alive():
            receiver.shutdown()


def alert(server):
    (status,) = server.json("/api/alerts")
    return status


def test_an_incident_through_a_restart_and_a_silence(clocked, clock, receiver, eventually, tmp_path):
    settings = {"rules": [RULE], "webhooks": [receiver.listen()], "db": tmp_path / "metrics.db"}
    server, began = clocked(**settings), clock.now
    server.wait(10, SLOW)
    assert alert(server)["state"] == "pending"
    server.wait(1, SLOW)
    assert [alert(server)[key] for key in ("state", "since")] == ["firing", began + 11]
    eventually(lambda: server.json("/api/status")["webhooks"][0]["delivered"])
    server.stop()
    clock.now += 5
    server = clocked(**settings)
    server.wait(84)
    assert [alert(server)[key] for key in ("state", "since")] == ["firing", began + 11]
    server.wait(1)
    assert alert(server)["state"] == "no_data"
    server.wait(1, QUICK)
    assert "resolved at 5: " + RULE in server.lines[-1]
    eventually(lambda: len(receiver.messages) == 2)
    firing, resolved = receiver.messages
    assert (firing["version"], firing["status"], resolved["status"]) == ("4", "firing", "resolved")
    assert firing["groupKey"] == resolved["groupKey"]
    assert firing["commonLabels"] == {"alertname": RULE, "metric": "t", "route": "/a"}
    assert [(one["startsAt"], one["endsAt"]) for one in firing["alerts"] + resolved["alerts"]] == [
        ("2027-01-15T08:00:11.000Z", "0001-01-01T00:00:00Z"),
        ("2027-01-15T08:00:11.000Z", "2027-01-15T08:01:42.000Z"),
    ]
    assert "name=t&kind=distribution&label=route%3A%2Fa" in firing["alerts"][0]["generatorURL"]


def test_a_dead_service_is_seen_on_time_and_the_servers_own_absence_is_not_one(clocked, clock, tmp_path):
    settings = {"rules": ["t count < 50 over 2m"], "db": tmp_path / "metrics.db"}
    server = clocked(**settings)
    server.wait(3, QUICK)
    server.stop()
    clock.now += 600
    server = clocked(**settings)
    server.wait(121, QUICK)
    assert not any("firing" in line for line in server.lines)
    server.wait(70)
    assert alert(server)["state"] == "ok"
    server.wait(1)
    assert [alert(server)[key] for key in ("state", "value")] == ["firing", 49]


def told(server):
    return [line.split(" ", 2)[2].partition(":")[0] for line in server.lines if line[0].isdigit()]


def test_a_killed_app_pages_but_a_restarted_server_does_not(clocked, clock, receiver, eventually, tmp_path):
    settings = {"rules": ["t by (route) p99 > 300"], "webhooks": [receiver.listen()], "db": tmp_path / "m.db"}
    server = clocked(**settings)
    server.wait(2, QUICK)
    server.stop()
    clock.now += 3600
    server = clocked(**settings)
    server.wait(59)
    assert "firing" not in told(server)
    server.wait(1)
    server.wait(1, QUICK)
    eventually(lambda: len(receiver.messages) == 2)
    assert [(one["status"], one["commonLabels"]["reason"]) for one in receiver.messages] == [
        ("firing", "no_data"),
        ("resolved", "no_data"),
    ]


@pytest.mark.parametrize(
    ("figure", "expected"),
    [("count > 5", ["firing", "resolved", "firing"]), ("max > 5 nodata ok", ["firing", "firing"])],
)
def test_the_next_incident_is_sent_too(clocked, receiver, eventually, figure, expected):
    server = clocked(rules=[f't{{status="error"}} {figure}'], webhooks=[receiver.listen()])
    for wait in (1, 70, 70, 1):
        server.feed("t:9:9:9:9:9:9|ms|#status:error" if wait == 1 else "")
        server.wait(wait)
    eventually(lambda: len(receiver.messages) == len(expected))
    assert [message["status"] for message in receiver.messages] == expected


def test_a_rate_fires_only_once_the_window_is_sure_to_pass_it(clocked):
    server = clocked(rules=["e rate > 1 over 2m"])
    server.wait(1, "e:3|c")
    server.wait(10)
    assert told(server)[-2:] == ["pending at 3", "ok at 0.272727"]
    server.wait(1, "e:117|c")
    assert alert(server)["state"] == "pending"
    server.wait(1, "e:1|c")
    assert alert(server)["state"] == "firing"


def test_a_killed_server_does_not_send_again(clocked, receiver, eventually, tmp_path):
    settings = {"rules": ["t count > 0"], "webhooks": [receiver.listen()]}
    server = clocked(db=tmp_path / "first.db", **settings)
    server.service._stopping.set()  # No save comes each second.
    server.feed(SLOW)
    server.json("/api/alerts")
    database = server.service.archive.database
    eventually(lambda: receiver.messages)
    eventually(lambda: not any(database.state("alerts", {})["waiting"].values()))
    # What a kill would leave.
    server = clocked(db=shutil.copy(tmp_path / "first.db", tmp_path / "second.db"), **settings)
    server.wait(1)
    server.wait(60)
    eventually(lambda: receiver.messages[-1]["status"] == "resolved")
    assert [message["status"] for message in receiver.messages] == ["firing", "resolved"]


def test_a_message_on_its_way_at_a_kill_comes_again_with_its_id(clocked, receiver, eventually, tmp_path):
    settings = {"rules": ["g value > 1"], "webhooks": [receiver.listen("hang")]}
    server = clocked(db=tmp_path / "first.db", **settings)
    server.wait(1, "g:2|g")
    eventually(lambda: not receiver.script)
    with server.service._saving, server.service._tidying:
        left_by_a_kill = shutil.copy(tmp_path / "first.db", tmp_path / "second.db")
    (first,) = map(json.loads, server.service._webhooks[0].waiting)
    server = clocked(db=left_by_a_kill, **settings)
    for level in (0, 2):
        server.wait(1, f"g:{level}|g")
    eventually(lambda: len(receiver.messages) == 3)
    assert receiver.messages[0] == first
    assert len({message["id"] for message in receiver.messages}) == 3


def test_values_past_the_series_limit_still_count_and_everyone_is_told(clocked, receiver, eventually):
    server = clocked(webhooks=[receiver.listen()])
    server.feed("\n".join(f"t:5|ms|#route:/junk/{n}" for n in range(2100)))
    server.feed("\n".join(f"junk{n}:1|c" for n in range(150)))
    server.wait(2, "\n".join(["t:5000|ms|#route:/real"] * 100))
    (whole,) = server.json("/api/summary?name=t&by=")
    assert (whole["count"], whole["p99"]) == (2300, 5000)
    (worst,) = server.json("/api/summary?name=t&by=route&sort=-p99&limit=1")
    assert (worst["labels"], worst["count"]) == ({"overflow": "true"}, 300)
    status = server.json("/api/status")
    assert (status["series"], status["statsd"]["rejected"]["over_limit"]) == (2000, 51)
    assert "--max-series is reached" in server.lines[-1]
    server.wait(300)
    eventually(lambda: len(receiver.messages) == 2)
    firing, resolved = receiver.messages
    assert (firing["groupKey"], resolved["status"]) == (resolved["groupKey"], "resolved")
    assert firing["commonLabels"]["overflow"] == "true"


def test_a_wrong_clock_and_a_mistyped_rule_are_told_once_and_shown(clocked):
    server = clocked(rules=["t by (rout) p99 > 300"])
    server.wait(1, QUICK)
    server.wait(-86_400)
    server.wait(1)
    clock, rule = server.json("/api/status")["warnings"]
    assert ("1 day, 0:00:00 behind" in clock, "did you mean 'route'" in rule) == (True, True)
    assert (server.lines.count(clock), server.lines.count(rule)) == (1, 1)
    server.wait(86_400)
    assert server.json("/api/status")["warnings"] == [rule]


def test_a_jump_of_the_clock_is_no_silence(clocked, clock, monkeypatch):
    monkeypatch.setattr("exactile.metrics.server.watch._AFTER_A_JUMP", 600)
    server = clocked(rules=["t p99 > 300"])
    server.wait(1, QUICK)
    clock.now += 40 * 86_400
    assert alert(server)["state"] == "ok"


def test_https_and_chat_text(clocked, receiver, eventually, monkeypatch, tmp_path):
    issuer, context = trustme.CA(), ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    issuer.issue_cert("127.0.0.1").configure_cert(context)
    receiver.socket = context.wrap_socket(receiver.socket, server_side=True)
    url = receiver.listen().replace("http:", "https:")
    settings = {"rules": ["g value > 1"], "webhooks": [url], "db": tmp_path / "metrics.db"}
    server = clocked(public_url="https://metrics.example/a/b", **settings)
    server.wait(1, "g:2|g|#who:<!channel> `@all`")
    eventually(lambda: any("CERTIFICATE_VERIFY_FAILED" in line for line in server.lines))
    server.stop()
    assert not receiver.messages
    issuer.cert_pem.write_to_path(tmp_path / "issuer.pem")
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "issuer.pem"))
    clocked(**settings)
    words, link = eventually(lambda: receiver.messages)[0]["text"].split("\n")
    assert words == "FIRING: `g value > 1` `metric=g` `who=&lt;!channel> '@all'`, now 2"
    assert link.startswith("https://metrics.example/a/b/?name=g")


def test_a_receiver_that_refuses_and_fails_gets_each_message_in_order_even_after_a_restart(
    clocked, receiver, eventually, tmp_path
):
    settings = {"rules": ["g value > 1"], "webhooks": [receiver.url], "db": tmp_path / "metrics.db"}
    server = clocked(**settings)
    server.wait(1, "g:2|g")
    server.wait(1, "g:0|g")
    eventually(lambda: any("refused" in line for line in server.lines))
    assert "secret" not in str(server.lines) + server.request("/api/status").text
    server.stop()
    receiver.listen(500, "hang up", 429)
    clocked(**settings)
    eventually(lambda: len(receiver.messages) == 2)
    assert [message["status"] for message in receiver.messages] == ["firing", "resolved"]


@pytest.mark.parametrize("answer", [400, 302])
def test_a_message_that_can_never_be_delivered_is_counted_and_holds_up_no_other(
    clocked, receiver, eventually, answer
):
    server = clocked(rules=["g value > 1"], webhooks=[receiver.listen(answer)])
    server.wait(1, "g:2|g")
    server.wait(1, "g:0|g")
    eventually(lambda: receiver.messages)
    assert "exactile_dropped_webhook_messages_total 1.0" in server.request("/metrics").text


def test_a_receiver_that_hangs_delays_neither_intake_nor_alerts(clocked, receiver, eventually, monkeypatch):
    monkeypatch.setattr(webhooks, "TIMEOUT", 600)
    server = clocked(rules=["g value > 1"], webhooks=[receiver.listen("hang")])
    server.wait(1, "g:2|g")
    eventually(lambda: not receiver.script)
    server.send("g:0|g")
    assert (alert(server)["state"], receiver.messages) == ("ok", [])
    receiver.released.set()
    eventually(lambda: len(receiver.messages) == 2)


def test_a_receiver_that_hangs_is_tried_again(receiver, eventually, monkeypatch):
    monkeypatch.setattr(webhooks, "TIMEOUT", 0.2)
    webhook = webhooks.Webhook(receiver.listen("hang"), print)
    webhook.start()
    webhook.send(["1"])
    assert eventually(lambda: receiver.messages)[0] == 1
    webhook.close()


@pytest.mark.parametrize(
    "url", ["", "example.com/hook", "ftp://127.0.0.1/", "http://", "http://a b/", "http://a:b/"]
)
def test_bad_addresses(url):
    with pytest.raises(ValueError, match="--webhook"):
        webhooks.Webhook(url, print)


def test_a_rule_on_a_counters_count_fires(clocked):
    server = clocked(rules=['errors{code="500"} count > 5'])
    server.wait(2, "errors:4|c|#code:500")
    (alert,) = server.json("/api/alerts")
    assert (alert["state"], alert["value"], alert["kind"]) == ("firing", 8, "counter")
    assert not server.json("/api/status")["warnings"]


@pytest.mark.parametrize(
    ("rule", "words"),
    [
        ("t increase > 5", "a distribution doesn't have"),
        ('t{stauts="500"} count > 5', "did you mean 'status'"),
        ('t{error="timeout"} count > 5', None),
    ],
)
def test_a_rule_that_can_never_fire_is_told_of(clocked, rule, words):
    server = clocked(rules=[rule])
    server.wait(1, "t:4|ms|#status:500")
    warnings = server.json("/api/status")["warnings"]
    assert words in warnings[0] if words else not warnings
