"""A clock that tests move, and the real server on free loopback ports."""

import http.client
import json
import re
import signal
import socket
import subprocess
import sys
import time

import pytest

from exactile.metrics import Aggregator

# A multiple of 3600, so that a bucket of every tier starts here.
EPOCH = 1_800_000_000


class Clock:
    def __init__(self):
        self.now = float(EPOCH)

    def __call__(self):
        return self.now


@pytest.fixture
def clock():
    return Clock()


@pytest.fixture
def metrics(clock):
    return Aggregator(clock=clock)


def eventually(condition, seconds=60):
    """What `condition` returns, once that is true."""
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "the condition never held"
        time.sleep(0.03)
    return result


class Server:
    def __init__(self, log, *options, port=0):
        self._log = log
        command = [sys.executable, "-m", "exactile", "serve", "--port", port, "--statsd-port", 0, *options]
        with log.open("w") as output:
            self.process = subprocess.Popen(list(map(str, command)), stdout=output, stderr=output)

    def wait_until_ready(self):
        eventually(lambda: "History" in self.log or self.process.poll() is not None)
        assert self.process.poll() is None, self.log
        self.port, self.statsd_port = map(int, re.findall(r"//127\.0\.0\.1:(\d+)", self.log))
        self.url = f"http://127.0.0.1:{self.port}"
        return self

    @property
    def log(self):
        return self._log.read_text()

    def request(self, path, headers=None, method="GET", body=None):
        connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=60)
        try:
            connection.request(method, path, body, headers or {})
            reply = connection.getresponse()
            reply.text = reply.read().decode()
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

    def stop(self, number=signal.SIGTERM):
        self.process.send_signal(number)
        return self.process.wait(60)


def _servers(folder):
    started = []

    def serve(*options, **keywords):
        started.append(Server(folder / f"server{len(started)}.log", *options, **keywords))
        return started[-1].wait_until_ready()

    yield serve
    for server in started:
        server.stop(signal.SIGKILL)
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
