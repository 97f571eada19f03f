"""Keeping one worker of a pool from passing its own figures off as the service's."""

import contextlib
import socket
from typing import Any

from exactile._extras import require


def refuse_among_workers() -> list[Any]:
    """As a collector's `own` families, this fails each scrape of one worker among several."""
    if _has_fellow_workers():
        raise RuntimeError(
            "this process is one of several workers, so its metrics are only a share of the service's; "
            "send them to `exactile serve`, as exactile.metrics.wsgi and asgi do, "
            "or pass per_worker=True if each worker is scraped on a port of its own"
        )
    return []


def _has_fellow_workers() -> bool:
    """Whether another process of this program, with the same parent, listens where this one does."""
    psutil = require("psutil", "prometheus")
    process = psutil.Process()
    if not (parent := process.parent()) or not (addresses := _addresses(process)):
        return False
    for other in parent.children():
        with contextlib.suppress(psutil.Error):  # It has ended, or is another user's.
            if other.pid != process.pid and other.exe() == process.exe() and addresses & _addresses(other):
                return True
    return False


def _addresses(process: Any) -> set[Any]:
    # A Unix socket has a path for its address, and doesn't tell whether it listens.
    streams = (own for own in process.net_connections("all") if own.type == socket.SOCK_STREAM and own.laddr)
    return {own.laddr for own in streams if own.status == "LISTEN" or isinstance(own.laddr, str)}
