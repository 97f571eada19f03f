"""The running server: its sockets, its threads, and the order in which they start and stop."""

import collections
import contextlib
import datetime
import functools
import gc
import logging
import socket
import sys
import threading
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import uvicorn

from exactile.metrics.alerts.rules import read_rule
from exactile.metrics.alerts.states import STATES
from exactile.metrics.alerts.webhooks import Webhook, read_url
from exactile.metrics.server import sockets
from exactile.metrics.server.http.connections import Connection
from exactile.metrics.server.http.guard import LARGEST_HEADERS, LONGEST_URL, Guard
from exactile.metrics.server.http.routes import make_app
from exactile.metrics.server.ingest import demo
from exactile.metrics.server.ingest.intake import Intake
from exactile.metrics.server.ingest.statsd import NegativeGauges, StatsD
from exactile.metrics.server.ingest.traces import Traces
from exactile.metrics.server.watch import Watch
from exactile.metrics.storage.archive import Archive
from exactile.metrics.storage.registry import MAX_SERIES, MEMORY_LIMIT
from exactile.metrics.storage.tiers import read_tiers
from exactile.system.signals import catching_stop_signals
from exactile.system.sockets import dropped_datagrams

# A thread that waits for the GIL gets it after this long. The default, 5 ms, lets one long query slow a
# save many times over.
_SWITCH_INTERVAL = 0.0005


@dataclass(frozen=True)
class Settings:
    host: str = "127.0.0.1"
    port: int = 0
    statsd_host: str = "127.0.0.1"
    statsd_port: int = 0
    db: Path | None = None
    retain: str | None = None
    rules: Sequence[str] = ()
    webhooks: Sequence[str] = ()
    histogram_limits: Sequence[float] = ()
    token: str | None = None
    allowed_hosts: Sequence[str] = ()
    public_url: str | None = None
    max_series: int = MAX_SERIES
    memory_limit: int = MEMORY_LIMIT
    disk_limit: int | None = None
    span_labels: Sequence[str] = ()
    negative_gauges: NegativeGauges = "auto"
    demo: bool = False


class Service:
    """Making one binds the ports and opens the database; `run` serves, and `close` saves and lets go.

    `tell` is given each line that the operator should see. All history and alert timing follows `clock`.
    """

    def __init__(
        self, settings: Settings, tell: Callable[[str], None], clock: Callable[[], float] = time.time
    ) -> None:
        self._settings, self._tell = settings, tell
        is_new = not (settings.db and settings.db.exists())
        self._demo = demo.Demo(clock, has_past=is_new) if settings.demo else None
        self._stopping = threading.Event()
        self._saving, self._tidying = threading.Lock(), threading.Lock()
        self._is_closed = False
        self._errors: dict[str, str] = {}
        self._failure: BaseException | None = None
        self._warnings: dict[str, str | None] = {}
        rules = [*settings.rules, *(demo.RULES if settings.demo else ())]
        for rule in rules:  # A bad rule is refused before the database is touched.
            read_rule(rule, None if settings.retain is None else read_tiers(settings.retain))
        self._public_url = read_url(settings.public_url, "--public-url") if settings.public_url else None
        self._webhooks = [Webhook(url, tell) for url in dict.fromkeys(settings.webhooks)]
        with contextlib.ExitStack() as stack:
            self._tcp = stack.enter_context(
                sockets.bind(settings.host, settings.port, socket.SOCK_STREAM, "--port")
            )
            self._udp = stack.enter_context(
                sockets.bind(settings.statsd_host, settings.statsd_port, socket.SOCK_DGRAM, "--statsd-port")
            )
            self.url = f"http://{sockets.address_of(self._tcp)}/"
            self.archive = Archive(
                settings.db,
                self._demo.clock if self._demo else clock,
                settings.retain,
                settings.disk_limit,
                max_series=settings.max_series,
                memory_limit=settings.memory_limit,
                histogram_limits=settings.histogram_limits,
            )
            stack.callback(self.archive.database.close)
            self.intake = Intake(self.archive)
            self.statsd = StatsD(self.intake, settings.negative_gauges)
            self.statsd.restore_sets(self.archive.database.state("sets", {}))
            self._traces = Traces(self.intake, settings.span_labels)
            # The page's own addresses are relative, so its address must end in a slash.
            link = f"{str(self._public_url or self.url).rstrip('/')}/"
            read_rules = [read_rule(rule, self.archive.tiers_of(None)) for rule in rules]
            self._watch = Watch(self.archive, read_rules, self._webhooks, link, tell)
            self._http = self._http_server()
            self._resources = stack.pop_all()

    def run(self) -> None:
        """Serve until `stop` or a signal, and then close. The last save comes when nothing can record."""
        with contextlib.ExitStack() as stack:
            # Uvicorn raises a signal again once it has stopped, which must not cut the last save short.
            stack.enter_context(catching_stop_signals(self.stop))
            stack.callback(sys.setswitchinterval, sys.getswitchinterval())
            sys.setswitchinterval(_SWITCH_INTERVAL)
            # A full collection would otherwise visit every imported module, and stall all threads meanwhile.
            gc.freeze()
            stack.callback(gc.unfreeze)
            stack.callback(self.close)
            if self._demo:
                self._demo.invent_past(self.intake, self._settle)
            for webhook in self._webhooks:
                webhook.start(lambda: self._save(seal=True))
                stack.callback(webhook.close)
            for job in self._jobs():
                thread = threading.Thread(target=self._supervise, args=[job])
                thread.start()
                stack.callback(thread.join)
                stack.callback(self._stopping.set)
            self._greet()
            self._http.run([self._tcp])
        if self._failure:
            raise self._failure

    def stop(self) -> None:
        self._http.should_exit = True

    def close(self) -> None:
        with self._resources, self._saving:
            self._is_closed = True
            sets = self.statsd.sets.stored(with_members=True)
            self._watch.save_with(functools.partial(self.archive.close, sets=sets))

    def tick(self) -> None:
        """Do now what the threads do each second. Whoever sets the clock can follow it with this."""
        self.statsd.tend()
        self._settle()
        for long in (False, True):
            self._watch.evaluate(long=long, rested=False)

    def _jobs(self) -> list[Callable[[], None]]:
        jobs = [
            lambda: sockets.receive(self._udp, self.statsd.feed, self.statsd.tend, self._stopping),
            self._each_second(self._save),
            self._each_second(self._tidy),
            self._each_second(lambda: self._noting("short", lambda: self._watch.evaluate(long=False))),
            self._each_second(lambda: self._noting("long", lambda: self._watch.evaluate(long=True))),
        ]
        if traffic := self._demo:
            jobs.append(self._each_second(lambda: traffic.tick(self.intake)))
        return jobs

    def _http_server(self) -> uvicorn.Server:
        settings = self._settings
        hosts, prefix = [*settings.allowed_hosts], ""
        if self._public_url:
            hosts.append(self._public_url.host)
            prefix = self._public_url.path.rstrip("/")
        checks_host = sockets.is_loopback(settings.host) or settings.allowed_hosts
        app = make_app(self.archive, self._traces, self._watch, self._status)
        # Uvicorn would otherwise warn on standard error of each request that isn't HTTP.
        logging.getLogger("uvicorn").setLevel(logging.ERROR)
        config = uvicorn.Config(
            Guard(
                app, hosts if checks_host else None, settings.token, prefix, self._traces.count_unauthorised
            ),
            http=Connection,
            ws="none",
            lifespan="off",
            log_config=None,
            access_log=False,
            server_header=False,
            # Connections are accepted this many at a time, before any can make way.
            backlog=256,
            # Longer than an exporter's pause between batches, which would race with the closing.
            timeout_keep_alive=75,
            timeout_graceful_shutdown=2,
            h11_max_incomplete_event_size=2 * (LONGEST_URL + LARGEST_HEADERS),
        )
        return uvicorn.Server(config)

    def _supervise(self, job: Callable[[], None]) -> None:
        """Run `job`, and stop the server if it fails: it would look well and record nothing."""
        try:
            job()
        except BaseException as error:
            self._failure = error
            self.stop()

    def _each_second(self, task: Callable[[], object]) -> Callable[[], None]:
        def job() -> None:
            # It runs just after a second ends, so a `kill -9` loses that second and the time of a save.
            while not self._stopping.wait(1.01 - time.time() % 1):
                task()

        return job

    def _settle(self) -> None:
        self._save()
        self._tidy()

    def _save(self, *, seal: bool = False) -> None:
        with self._saving:
            if not self._is_closed:
                sets = self.statsd.sets.stored(with_members=False)
                save = functools.partial(self.archive.save, seal=seal, sets=sets)
                self._noting("save", lambda: self._watch.save_with(save))

    def _tidy(self) -> None:
        with self._tidying:
            self._noting("tidy", lambda: self.archive.tidy(self._stopping.is_set))
            self._warn("clock", self._clock_warning())
            self._warn("rules", self._watch.warning())
            is_over = self.archive.disk.used > self.archive.disk.limit
            self._warn(
                "disk", "this many series need more than --disk, even with no history" if is_over else None
            )

    def _clock_warning(self) -> str | None:
        if not (lead := round(self.archive.steady.lead)):
            return None
        return (
            f"the system's clock is {datetime.timedelta(seconds=lead)} behind the stored history; "
            "new values are dated by the history's time until the two agree"
        )

    def _warn(self, topic: str, warning: str | None) -> None:
        """Tell of a warning when it is new, and keep it in the status until it is None."""
        if warning and not self._warnings.get(topic):
            self._tell(warning)
        self._warnings[topic] = warning

    def _noting(self, name: str, task: Callable[[], None]) -> None:
        """Run `task`. A fault of the database, such as a full disk, is reported once and not raised."""
        try:
            task()
        except (OSError, OverflowError) as error:
            if str(error) not in [*self._errors.values()]:
                self._tell(f"{error}; trying again each second")
            self._errors[name] = str(error)
        else:
            if self._errors.pop(name, None) and not self._errors:
                self._tell("the database is being written again")

    def _status(self) -> dict[str, Any]:
        settings, archive = self._settings, self.archive
        now, states = archive.clock(), collections.Counter(status.state for status in self._watch.statuses())
        tiers = [tier for tier in archive.tiers_of(None) if not tier.is_shortcut]
        return {
            "time": now,
            "demo": settings.demo,
            "series": len(archive),
            "max_series": settings.max_series,
            "memory_used": archive.memory.used,
            "memory_limit": settings.memory_limit,
            "disk_used": archive.disk.used,
            "disk_limit": archive.disk.limit,
            "database": settings.db and settings.db.name,
            "database_error": next(iter([*self._errors.values()]), archive.database.damage),
            "warnings": list(filter(None, self._warnings.copy().values())),
            "tiers": [{"width": tier.width, "span": tier.span, "oldest": tier.oldest(now)} for tier in tiers],
            "alerts": {state: states[state] for state in STATES},
            "webhooks": [webhook.status() for webhook in self._webhooks],
            "statsd": {
                "address": sockets.address_of(self._udp),
                "dropped_datagrams": dropped_datagrams(self._udp),
                **self.statsd.status(),
            },
            "traces": self._traces.status(),
        }

    def _greet(self) -> None:
        self._tell(f"Dashboard  {self.url}")
        self._tell(f"StatsD     udp://{sockets.address_of(self._udp)}")
        self._tell("Spans      /v1/traces on the dashboard's address, as OTLP over HTTP")
        self._tell(f"History    {self._settings.db or 'in a temporary file, until the server stops'}")
        if self._demo:
            self._tell("Demo       the series named demo.* are made up")
