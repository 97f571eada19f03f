"""Keeping connections that do nothing from crowding out those that ask for something.

Uvicorn has no public way to do so. All use of its private parts is here, and is checked on import.
"""

import asyncio
import time

from uvicorn.protocols.http.h11_impl import H11Protocol, RequestResponseCycle

# Well within the 1,024 files that a process may usually have open.
MAX_CONNECTIONS = 500

_ATTRIBUTES_SET = {*H11Protocol.__init__.__code__.co_names, *RequestResponseCycle.__init__.__code__.co_names}
if _MISSING := {"connections", "transport", "cycle", "response_complete"} - _ATTRIBUTES_SET:
    raise ImportError(
        f"this release of uvicorn lacks {sorted(_MISSING)}; upgrade exactile, or use an older one"
    )


class Connection(H11Protocol):
    """At the limit, a new connection closes the one that has been quiet for longest."""

    heard_at = 0.0

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        if len(self.connections) >= MAX_CONNECTIONS:
            others = (other for other in self.connections if isinstance(other, Connection))
            quietest = min(others, key=lambda other: (other.is_answering, other.heard_at))
            self.connections.discard(quietest)
            quietest.transport.abort()
        self.heard_at = time.monotonic()
        super().connection_made(transport)

    def data_received(self, data: bytes) -> None:
        self.heard_at = time.monotonic()
        super().data_received(data)

    @property
    def is_answering(self) -> bool:
        return self.cycle is not None and not self.cycle.response_complete
