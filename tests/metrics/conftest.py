"""A clock that tests move, and the real server on free loopback ports."""

import http.client
import json
import re
import signal
import socket
import subprocess
import sys
import threading
import time

import pytest

from exactile.metrics import Aggregator
from exactile.metrics.server.ingest.intake import Intake
from exactile.metrics.server.ingest.statsd import StatsD
from exactile.metrics.server.service import Service, Settings

# A multiple of 3600, so that a bucket of every tier starts here.
EPOCH = 1_800_000_000


class Clock:
    def __init__(self):
        self.now = float(EPOCH)

    def __call__(self):
        return self.now


@pytest.fixture(autouse=True)
def state_folder(tmp_path, monkeypatch):
    """Where a server with no --db keeps its history, in place of the user's own folder."""
    for name in ("XDG_STATE_HOME", "WIN_PD_OVERRIDE_LOCAL_APPDATA"):
        monkeypatch.setenv(name, str(tmp_path / "state"))
    return tmp_path / "state" / "exactile"


@pytest.fixture
def clock():
    return Clock()


@pytest.fixture
def metrics(clock):
    return Aggregator(clock=clock)


@pytest.fixture
def statsd_into():
    """Makes a reader of datagrams whose values an aggregator then shows."""
    return lambda metrics, **options: StatsD(Intake(metrics._registry), **options)


def eventually(condition, seconds=120):
    """What `condition` returns, once that is true."""
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "the condition never held"
        time.sleep(0.03)
    return result


class Client:
    def request(self, path, headers=None, method="GET", body=None):
        connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=60)
        try:
            connection.request(method, path, body, headers or {})
            reply = connection.getresponse()
            reply.body = reply.read()
            reply.text = reply.body.decode(errors="replace")
            return reply
        finally:
            connection.close()

    def json(self, path):
        reply = self.request(path)
        assert reply.status == 200, reply.text
        return json.loads(reply.text, parse_constant=pytest.fail)

    def send(self, *datagrams):
        """Send, and wait until the server has read them."""
        before = self.json("/api/status")["statsd"]["datagrams"]
        with socket.socket(type=socket.SOCK_DGRAM) as udp:
            for datagram in (*datagrams, b""):
                data = datagram.encode() if isinstance(datagram, str) else datagram
                udp.sendto(data, ("127.0.0.1", self.statsd_port))
        eventually(lambda: self.json("/api/status")["statsd"]["datagrams"] > before + len(datagrams))


# Windows sends signals only from a console, so there the server raises the one whose number is in a file.
SIGNALLED_BY_FILE = """
import pathlib, signal, sys, threading, time
from exactile.cli import main

def wait(file):
    while not (number := file.exists() and file.read_text()):
        time.sleep(0.05)
    signal.raise_signal(int(number))

threading.Thread(target=wait, args=[pathlib.Path(sys.argv.pop(1))], daemon=True).start()
main()
"""


class Server(Client):
    """The command, in a process of its own."""

    def __init__(self, signal_file, *options, port=0):
        self._signal, self.log = signal_file, ""
        program = ["-c", SIGNALLED_BY_FILE, self._signal] if sys.platform == "win32" else ["-m", "exactile"]
        command = [sys.executable, *program, "serve", "--port", port, "--statsd-port", 0, *options]
        self.process = subprocess.Popen(
            list(map(str, command)), stdout=subprocess.PIPE, stderr=subprocess.STDOUT, encoding="utf-8"
        )
        self._reader = threading.Thread(target=self._read_log, daemon=True)
        self._reader.start()

    def _read_log(self):
        with self.process.stdout as lines:
            for line in lines:
                self.log += line

    def wait_until_ready(self):
        eventually(lambda: "History" in self.log or not self._reader.is_alive())
        assert self._reader.is_alive(), self.log
        self.port, self.statsd_port = map(int, re.findall(r"//127\.0\.0\.1:(\d+)", self.log))
        self.url = f"http://127.0.0.1:{self.port}"
        return self

    def stop(self, number=signal.SIGTERM):
        if sys.platform == "win32":
            self._signal.write_text(str(int(number)))
        else:
            self.process.send_signal(number)
        self._reader.join(60)
        return self.process.wait(60)

    def kill(self):
        self.process.kill()
        self._reader.join(60)
        self.process.wait(60)


class ClockedServer(Client):
    """The service in a thread, on the test's clock."""

    def __init__(self, clock, **settings):
        self._clock, self.lines = clock, []
        self.service = Service(Settings(**settings), self.lines.append, clock)
        self._thread = threading.Thread(target=self.service.run)
        self._thread.start()
        self.url = self.service.url.rstrip("/")
        self.port = int(self.url.rpartition(":")[2])
        eventually(lambda: any(line.startswith("History") for line in self.lines))
        self.statsd_port = int(re.search(r"udp://[\d.]+:(\d+)", str(self.lines))[1])

    def feed(self, text):
        """As `send`, without the trip through the socket."""
        self.service.statsd.feed(text.encode())

    def wait(self, seconds, each_second=None):
        """Move the clock on, in one jump or, with traffic to feed, a second at a time."""
        for _ in range(seconds if each_second else 1):
            if each_second:
                self.feed(each_second)
            self._clock.now += 1 if each_second else seconds
            self.service.tick()

    def stop(self):
        self.service.stop()
        self._thread.join()


@pytest.fixture(scope="module")
def _stopping():
    """Servers that were told to stop. That takes 0.2 s, which the next test need not wait for."""
    servers, switch_interval = [], sys.getswitchinterval()
    yield servers
    for server in servers:
        server.stop()
    sys.setswitchinterval(switch_interval)  # each server puts back what it found, in any order


@pytest.fixture
def clocked(clock, _stopping):
    started = []

    def start(**settings):
        started.append(ClockedServer(clock, **settings))
        return started[-1]

    yield start
    for server in started:
        server.service.stop()
    _stopping += started


def _servers(folder):
    started = []

    def serve(*options, **keywords):
        started.append(Server(folder / f"server{len(started)}.signal", *options, **keywords))
        return started[-1].wait_until_ready()

    yield serve
    for server in started:
        server.kill()
        assert "Traceback" not in server.log, server.log


@pytest.fixture
def serve(tmp_path):
    yield from _servers(tmp_path)


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    """One server for a module's tests, which keep to series of their own."""
    for serve in _servers(tmp_path_factory.mktemp("server")):
        yield serve()


@pytest.fixture(name="eventually")
def _eventually():
    return eventually
