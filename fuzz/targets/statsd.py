"""StatsD datagrams: no line is fatal, spoils its neighbours, or breaks what the server then writes."""

import json

from prometheus_client.openmetrics import exposition, parser

from exactile.metrics import Aggregator
from exactile.metrics.server.ingest.intake import Intake
from exactile.metrics.server.ingest.statsd import StatsD

SEEDS = [
    b"t:1.5|ms|@0.5|#a:b,c\ng:-3|g\ng:+1e308|g",
    b"a:1|c:2|ms|@0.1\nd:1:2:3|d|#k:v|c:in-1|T1700000000\n",
    b"a,h=db:1:2|ms\nb;k=v;l=w:1|c|x:y\nc#k=v:1|g\nd.[k=v:1]e:1:2|d",
    b"u:x:y|s\n_e{1,1}:a|b\n_sc|db|0\nt_count:nan|h\n\nt:-1|c|#quantile:1",
]
# Longer than any name that the fuzzer finds.
WITNESS = "witness." + "0123456789" * 20


def check(data: bytes) -> None:
    now = 1_800_000_000
    metrics = Aggregator(lambda: now, max_series=8)
    reader, datagrams = StatsD(Intake(metrics._registry)), data.split(b"\n\n")
    for datagram in datagrams:
        reader.feed(b"%b:1|c\n%b\n%b:2|c" % (WITNESS.encode(), datagram, WITNESS.encode()))
        now += 25
        reader.tend()
    assert metrics.counter(WITNESS).total == 3 * len(datagrams)
    json.dumps(reader.status(), allow_nan=False)
    for row in metrics.summary(3600):
        if row["kind"] == "distribution" and row["count"]:
            assert row["min"] <= row["p50"] <= row["p95"] <= row["p99"] <= row["p999"] <= row["max"]
    json.loads(metrics.export("json", window=1))
    metrics.export("csv", window=1).encode()
    list(parser.text_string_to_metric_families(exposition.generate_latest(metrics.collector()).decode()))
