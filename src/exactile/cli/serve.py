"""`exactile serve`: the metrics server's options."""

import contextlib
from pathlib import Path
from typing import Any

import click

from exactile._extras import require
from exactile.cli.output import note
from exactile.metrics.output.measures import read_edges
from exactile.metrics.server.sockets import is_loopback
from exactile.metrics.storage.disk import DISK_LIMIT, SMALLEST_DISK_LIMIT
from exactile.metrics.storage.registry import MAX_SERIES, MEMORY_LIMIT
from exactile.metrics.storage.retention import SERVER_TIERS
from exactile.notation.sizes import read_size

LOOPBACK = "127.0.0.1"
PORT = click.IntRange(0, 65535)

EXAMPLES = """\b
Examples:
  exactile serve --demo
  exactile serve --alert 'latency_ms by (route) p99 > 250 over 2m'
  EXACTILE_TOKEN=secret exactile serve --host 0.0.0.0
  bash -c "echo 'latency_ms:12.5|ms|#route:/search' > /dev/udp/127.0.0.1/8125"
"""


@click.command(epilog=EXAMPLES, context_settings={"show_default": True})
@click.option("--host", default=LOOPBACK, help="Address of the dashboard and API.")
@click.option("--port", type=PORT, metavar="PORT", default=8000, help="Their TCP port; 0 takes a free one.")
@click.option("--statsd-host", help="Address for StatsD, which has no login.  [default: loopback]")
@click.option(
    "--statsd-port", type=PORT, metavar="PORT", default=8125, help="Its UDP port; 0 takes a free one."
)
@click.option(
    "--db",
    type=click.Path(dir_okay=False, path_type=Path),
    help="SQLite file for the history.  [default: one for each port, in your state folder]",
)
@click.option("--no-db", is_flag=True, help="Keep the history only until the server stops.")
@click.option(
    "--retain",
    metavar="TIERS",
    help=f"Each width of bucket, and how long it is kept.  [default: as last given, or {SERVER_TIERS}]",
)
@click.option(
    "--disk",
    metavar="SIZE",
    help=f"The most that the history may take.  [default: as last given, or {DISK_LIMIT >> 30}GiB]",
)
@click.option("--alert", "rules", multiple=True, metavar="RULE", help="A rule to watch; may be repeated.")
@click.option(
    "--webhook",
    "webhooks",
    multiple=True,
    metavar="URL",
    help="Where to post alerts, as Alertmanager does; may be repeated.",
)
@click.option("--public-url", metavar="URL", help="The dashboard's address in a webhook's links.")
@click.option("--buckets", metavar="LIMITS", help="Add histograms to /metrics, such as 100,300,1000.")
@click.option(
    "--span-label",
    "span_labels",
    multiple=True,
    metavar="ATTRIBUTE",
    help="An attribute of spans to keep as a label, such as host.name; may be repeated.",
)
@click.option("--demo", is_flag=True, help="Add made-up traffic, in series named demo.*.")
@click.option(
    "--token", envvar="EXACTILE_TOKEN", show_envvar=True, help="Secret that each request must carry."
)
@click.option("--no-auth", is_flag=True, help="Listen on --host with no token, for StatsD as well.")
@click.option(
    "--allow-host",
    "allowed_hosts",
    multiple=True,
    metavar="NAME",
    help="A Host header to serve besides loopback's, as behind a proxy.",
)
@click.option(
    "--max-series", type=click.IntRange(1), metavar="N", default=MAX_SERIES, help="The most series to keep."
)
@click.option(
    "--memory", metavar="SIZE", default=f"{MEMORY_LIMIT >> 30}GiB", help="The most that they may take."
)
@click.option(
    "--negative-gauges",
    type=click.Choice(["auto", "delta", "absolute"]),
    default="auto",
    help="Whether g:-5|g subtracts (StatsD) or sets (DogStatsD).",
)
def command(
    statsd_host: str | None,
    no_auth: bool,
    no_db: bool,
    memory: str,
    disk: str | None,
    buckets: str | None,
    **options: Any,
) -> None:
    """Receive StatsD metrics and OpenTelemetry spans, and serve their true percentiles as a dashboard,
    a JSON API and /metrics for Prometheus."""
    host, token = options["host"], options["token"]
    if token is not None and (not token or token != token.strip()):
        raise click.UsageError("--token can't be empty, or start or end with a space")
    if token and no_auth:
        raise click.UsageError("give either a token or --no-auth, not both")
    if not (is_loopback(host) or token or no_auth):
        raise click.UsageError(
            f"--host {host} lets other machines read the metrics; "
            "set a secret with --token or EXACTILE_TOKEN, or pass --no-auth"
        )
    statsd_host = statsd_host or (host if no_auth or is_loopback(host) else LOOPBACK)
    disk_limit = None if disk is None else read_size(disk, "--disk")
    if disk_limit is not None and disk_limit < SMALLEST_DISK_LIMIT:
        raise click.UsageError(f"--disk {disk} is too little; give at least 1MB")
    service = require("exactile.metrics.server.service", "serve")
    if options["db"] and no_db:
        raise click.UsageError("give either --db or --no-db, not both")
    if not (options["db"] or no_db or options["demo"] or options["port"] == 0):
        options["db"] = _usual_database(options["port"])
    settings = service.Settings(
        statsd_host=statsd_host,
        memory_limit=read_size(memory, "--memory"),
        disk_limit=disk_limit,
        histogram_limits=read_edges(buckets, "buckets"),
        **options,
    )
    service.Service(settings, _tell).run()


def _usual_database(port: int) -> Path:
    folder: Path = require("platformdirs", "serve").user_state_path("exactile", appauthor=False)
    try:
        folder.mkdir(0o700, parents=True, exist_ok=True)
    except OSError as error:
        raise OSError(
            f"can't keep the history in {folder}: {error.strerror}; name a file with --db, or pass --no-db"
        ) from None
    return folder / f"metrics-{port}.db"


def _tell(line: str) -> None:
    # A closed terminal or pipe is no reason to stop serving.
    with contextlib.suppress(OSError):
        note(line)
