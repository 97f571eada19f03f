"""True percentiles of a running service: mergeable tallies, labelled series and alerts."""

from exactile.metrics.aggregator import Aggregator
from exactile.metrics.middleware import asgi, wsgi
from exactile.metrics.series import Counter, Distribution, Gauge
from exactile.metrics.storage.labels import LimitError
from exactile.metrics.tally import Tally

__all__ = ["Aggregator", "Counter", "Distribution", "Gauge", "LimitError", "Tally", "asgi", "wsgi"]
