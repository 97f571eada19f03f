import random

import pytest

from exactile.metrics import Aggregator, Tally
from exactile.metrics.server.ingest import sets


@pytest.fixture
def fed(statsd_into):
    def fed(metrics, *datagrams, **options):
        reader = statsd_into(metrics, **options)
        for datagram in datagrams:
            reader.feed(datagram)
        return reader.status()

    return fed


@pytest.mark.parametrize(
    "datagram",
    [
        b"t:1|ms\nt:2.000000|h\nt:3e0|d",
        b"\r\nt:1|ms\r\n\r\n t: 2 |ms \r\nt:+3|ms|@1\r\n",
        b"t:1:2:3|d",
        b"t:1|ms:2|ms|@1:3|ms",
        b"t:1:2:3|d|#|c:in-1:2|e:it-false,cn-x|card:low|T1700000000\n",
        b"t:1:2:3|d|x:new|future",
        b"_e{1,3}:a|b|c\nt:1:2:3|ms\n_sc|db|0|m:up",
    ],
)
def test_forms_of_a_line(fed, metrics, datagram):
    status = fed(metrics, datagram)
    assert metrics.series() == [metrics.distribution("t")]
    assert metrics.distribution("t").tally() == Tally([1, 2, 3])
    assert (status["values"], status["recent_rejections"], metrics.series()[0].sampled) == (3, [], False)


def test_tags(fed, metrics):
    fed(metrics, "t:1|c|#url:http://x:80,canary,k:2,k:1,é:ü".encode(), b"u:1|c|#a:1,b:2\nu:1|c|#b:2,a:1")
    assert [(row["labels"], row["total"]) for row in metrics.summary()] == [
        ({"url": "http://x:80", "canary": "true", "k": "1,2", "é": "ü"}, 1),
        ({"a": "1", "b": "2"}, 2),
    ]


@pytest.mark.parametrize(
    "name",
    [
        "a.lat,host=db:5432,az=x",
        "a.lat,az=x,host=db:5432",
        "a.lat;az=x;host=db:5432",
        "a.lat#az=x,host=db:5432",
        "a.lat[az=x,host=db:5432]",
        "a.[host=db:5432,az=x]lat",
    ],
)
def test_tags_in_the_name(fed, metrics, name):
    fed(metrics, f"{name}:7|ms\n{name}:8|ms\n{name}:9|ms:10|ms\n{name}:1|c|#more:y".encode())
    assert metrics.distribution("a.lat", {"az": "x", "host": "db:5432"}).tally() == Tally([7, 8, 9, 10])
    assert metrics.counter("a.lat", {"az": "x", "host": "db:5432", "more": "y"}).total == 1
    assert len(metrics.series()) == 2


def test_a_tag_with_a_port_is_not_taken_for_the_same_tag_without(fed, metrics):
    fed(metrics, b"t,host=db:1|ms\nt,host=db:5432:7|ms\nc#.net,x[0]:1|c")
    assert [(row["name"], row["labels"], row.get("max")) for row in metrics.summary()] == [
        ("c#.net,x[0]", {}, None),
        ("t", {"host": "db"}, 1),
        ("t", {"host": "db:5432"}, 7),
    ]


@pytest.mark.parametrize(("rate", "count"), [(0.7, 1000), (0.4, 1750), (0.99, 707), (0.003, 233_333)])
def test_a_sample_rate_carries_its_remainder(fed, metrics, rate, count):
    fed(metrics, *[b"t:5|ms|@%r" % rate] * 700)
    for _ in range(700):
        metrics.distribution("u").observe(5, sample_rate=rate)
    assert [row["count"] for row in metrics.summary()] == [count, count]


def test_sample_rates(fed, metrics):
    fed(metrics, b"t:5|ms|@0.15\nt:1:2|d|@0.5\nc:3|c|@0.1\nc:1|c|@0.4\ng:4|g|@0.1\nx:1|c|@0.5:2|ms")
    assert metrics.distribution("t").tally() == Tally([5, 1, 2], [7, 2, 2])
    assert (metrics.counter("c").total, metrics.gauge("g").value, metrics.counter("x").total) == (32.5, 4, 2)
    assert [row["sampled"] for row in metrics.summary()] == [True, False, True, True, False]


@pytest.mark.parametrize(
    ("datagram", "mode", "value"),
    [
        (b"g:+3|g\n", "absolute", 13),
        (b"g:-3|g", "auto", 7),
        (b"g:0|g\ng:-3|g", "auto", -3),
        (b"g:-3|g\n", "auto", -3),
        (b"g:-3|g|c:container", "auto", -3),
        (b"g:-3|g\n", "delta", 7),
        (b"g:-3|g", "absolute", -3),
    ],
)
def test_signed_gauges(fed, metrics, datagram, mode, value):
    fed(metrics, b"g:10|g", datagram, negative_gauges=mode)
    assert metrics.gauge("g").value == value


def test_a_set_is_a_gauge_of_the_last_minutes_members(statsd_into, metrics, clock, monkeypatch):
    monkeypatch.setattr(sets, "MAX_MEMBERS", 3)
    reader, sizes = statsd_into(metrics), []
    for datagram in (b"u:a|s\nu:a:b|s\nu:a|s", b"u:a|s\nu:c|s\nu:d|s", b"", b""):
        reader.feed(datagram)
        reader.tend()
        sizes.append(metrics.gauge("u").value)
        clock.now += 40
    assert (sizes, reader.status()["rejected"]["over_limit"]) == ([2, 3, 2, 0], 1)


@pytest.mark.parametrize(
    ("line", "reason"),
    [
        *[(line, "malformed") for line in (b"t", b"t:1", b":1|c", b"t:|c", b"t:1|", b"t:1|x", b"t:1,5|ms")],
        *[
            (line, "malformed")
            for line in (
                b"\xff:1|c",
                b"t:1|c|#\xff",
                b"t:1|c|0.5",
                b"t:1|c|#:v",
                b"t|c:1|c",
                b"t[a=b:1|c",
                b"t,a=b|c",
            )
        ],
        *[(line, "malformed") for line in (b"ok:1_0|c", b"t:1_0|g", b"t:1|ms|@0.1_0")],
        *[(b"t:1|ms|@" + rate, "malformed") for rate in (b"", b"0", b"2", b"-1", b"nan", b"1e-300")],
        *[(line, "not_finite") for line in (b"t:nan|ms", b"t:inf|c", b"t:-Infinity|g", b"t:1e999|d")],
        (b"t" * 257 + b":1|c", "over_limit"),
        (b"t:1|c|#a:" + b"v" * 60_000, "over_limit"),
    ],
    ids=lambda item: item[:20],
)
def test_a_bad_line_is_counted_and_spoils_no_other(fed, metrics, line, reason):
    status = fed(metrics, b"ok:1|c\n" + line + b"\nok:1|c")
    assert [(row["name"], row["total"]) for row in metrics.summary()] == [("ok", 2)]
    assert {key: count for key, count in status["rejected"].items() if count} == {reason: 1}
    assert status["recent_rejections"][0]["line"] == line[:200].decode(errors="backslashreplace")


def test_overflow_and_a_nan_among_packed_values(fed, metrics):
    status = fed(metrics, b"g:1e308|g\ng:+1e308|g\nc:1e308|c|@0.1\nt:1:nan:2|d")
    assert (metrics.gauge("g").value, metrics.counter("c").total) == (1e308, 0)
    assert metrics.distribution("t").tally() == Tally([1, 2])
    assert status["rejected"] == {"malformed": 0, "not_finite": 3, "over_limit": 0}


def test_at_the_series_limit_only_those_idle_for_a_day_make_way(statsd_into, clock):
    metrics = Aggregator(clock, max_series=2)
    reader = statsd_into(metrics)
    for routes in ("abc", "b", "bcc"):
        reader.tend()
        reader.feed("\n".join(f"t:1|c|#route:{route}" for route in routes).encode())
        clock.now += 50_000
    assert [(row["labels"], row["total"]) for row in metrics.summary()] == [
        ({"overflow": "true"}, 2),
        ({"route": "b"}, 3),
        ({"route": "c"}, 2),
    ]


def test_gauges_and_sets_past_the_series_limit_merge_as_if_there_were_room(fed, clock):
    lines = [f"g:{value}|g|#h:{host}" for host in "abc" for value in ("5", "1", "+2")]
    lines += [f"u:{member}|s|#h:{host}" for host in "abc" for member in "xyx"]
    found = []
    for room in (1, 100):
        fed(metrics := Aggregator(clock, max_series=room), "\n".join(lines).encode())
        gauge, members = metrics.summary(by=())
        found.append([gauge, members["value"]])
    assert found[0] == found[1]
    assert (found[0][0]["value"], found[0][1]) == (9, 6)


def test_mangled_datagrams_never_stop_the_good_lines(statsd_into, clock):
    chance, metrics = random.Random(0), Aggregator(clock, max_series=300)
    reader, rounds = statsd_into(metrics), 10_000
    seeds = [b"t:1.5|ms|@0.5|#a:b,c", b"g:-3|g", b"a:1|c:2|ms", b"d:1:2:3|d|#k:v", b"u:x|s", b"_e{1,1}:a|b"]
    pieces = [
        *(bytes([byte]) for byte in b":|@#,\n\r\0\xff -+.e"),
        b"nan",
        b"1e308",
        b"|c",
        b"|s",
        b"9" * 300,
    ]
    for _ in range(rounds):
        line = bytearray(chance.choice(seeds))
        for _ in range(chance.randint(1, 4)):
            at = chance.randrange(len(line) + 1)
            line[at : at + chance.randint(0, 2)] = chance.choice([*pieces, chance.randbytes(2)])
        reader.feed(b"good:1|c\n" + line)
        clock.now += 0.01
    assert metrics.counter("good").total == rounds
    assert all(reader.status()["rejected"].values())
    parser = pytest.importorskip("prometheus_client.openmetrics.parser")
    writer = pytest.importorskip("prometheus_client.openmetrics.exposition")
    assert list(parser.text_string_to_metric_families(writer.generate_latest(metrics.collector()).decode()))
