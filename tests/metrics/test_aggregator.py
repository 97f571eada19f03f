import asyncio
import csv
import io
import itertools
import json
import math
import random
import subprocess
import sys
import threading
import time
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import reference
from exactile.metrics import Aggregator, LimitError, Tally

PERCENTILES = {"p50": 50, "p95": 95, "p99": 99, "p999": "99.9"}


def test_ten_to_a_hundred(metrics, clock):
    latency = metrics.distribution("latency_ms", labels={"route": "/search"})
    for value in range(10, 101, 10):
        latency.observe(value)
    assert latency.summary(window=60) == {
        "count": 10,
        "min": 10,
        "max": 100,
        "p50": 55,
        "p95": 95.5,
        "p99": 99.1,
        "p999": 99.91,
        "sum": 550,
        "mean": 55,
        "relative_error": 0,
        "start": clock.now - 60,
        "end": clock.now + 1,
    }
    assert latency.summary(method="nearest_rank")["p95"] == 100
    assert latency.rate() == 10 / 60


def test_an_empty_window_is_zeros_in_python_and_null_in_rows(metrics, clock):
    latency = metrics.distribution("latency_ms")
    latency.observe(5)
    clock.now += 61
    assert [latency.summary()[key] for key in ("count", "min", "p99", "mean")] == [0, None, None, None]
    assert {value for key, value in latency.summary(default=0).items() if key not in ("start", "end")} == {0}
    (row,) = metrics.summary()
    assert (row["count"], row["p50"], row["min"], row["mean"]) == (0, None, None, None)
    assert latency.summary(300)["count"] == 1


@given(
    st.lists(
        st.tuples(st.sampled_from([0, 0.4, 1, 7, 59, 290, 3500, 40_000]), st.floats(-1e9, 1e9)), max_size=40
    ),
    st.sampled_from([0.5, 1, 10, 60, 61, 300, 3600, 3601, 86_400]),
)
def test_a_window_holds_exactly_what_fell_between_its_start_and_end(steps, window):
    now, seen = 1234.5, []
    latency = Aggregator(clock=lambda: now).distribution("x")
    for wait, value in steps:
        latency.observe(value)
        seen.append((now, value))
        now += wait
    found = latency.summary(window, default=None)
    width = 1 if window <= 60 else 300 if window <= 3600 else 3600
    assert found["start"] <= now - window < found["start"] + width
    assert found["end"] - width <= now < found["end"]
    assert found["start"] % width == found["end"] % width == 0
    values = [value for when, value in seen if when >= found["start"]]
    assert found["count"] == len(values) == sum(row["count"] for row in latency.history(window=window))
    if values:
        assert found["sum"] == math.fsum(values)
        for key, p in PERCENTILES.items():
            assert found[key] == reference.rounded(reference.percentile(values, p))
        assert found["p50"] <= found["p95"] <= found["p99"] <= found["p999"]


SPREADS = {
    "lognormal": lambda rng, size: rng.lognormal(3, 1, size),
    "rounded, with zeros": lambda rng, size: rng.lognormal(0, 2, size).round(1),
    "neighbours": lambda rng, size: 1 + rng.integers(0, 3000, size) * 2.0**-52,
    "any size and sign": lambda rng, size: rng.choice([-1, 1], size) * 10 ** rng.uniform(-320, 300, size),
}


@pytest.mark.parametrize("spread", SPREADS)
def test_a_window_is_exact_while_each_of_its_buckets_is(metrics, clock, spread):
    rng, latency = np.random.default_rng(0), metrics.distribution("x")
    seconds = [SPREADS[spread](rng, size) for size in (16_384, 1, 5000, 3, 12_000)]
    for values in seconds:
        clock.now += 1
        latency.update(values)
    found, ordered = latency.summary(), np.sort(np.concatenate(seconds))
    assert found["relative_error"] == 0
    for key, p in PERCENTILES.items():
        assert found[key] == reference.rounded(reference.of_sorted(ordered, p))


@pytest.mark.parametrize("spread", ["lognormal", "any size and sign"])
def test_a_window_has_the_bound_of_its_coarsest_bucket(metrics, clock, spread):
    rng, latency = np.random.default_rng(1), metrics.distribution("x")
    seconds = [SPREADS[spread](rng, size) for size in (100, 17_000, 9000, 40_000)]
    for values in seconds:
        clock.now += 1
        latency.update(values)
    found, ordered = latency.summary(method="inverted_cdf"), np.sort(np.concatenate(seconds))
    assert found["relative_error"] == Tally(seconds[-1]).relative_error > 0
    for key, p in PERCENTILES.items():
        true = ordered[math.ceil(Fraction(str(p)) * len(ordered) / 100) - 1]
        assert abs(found[key] - true) <= found["relative_error"] * abs(true)


@pytest.mark.parametrize("window", [0, -1, 86_401, math.nan, math.inf])
def test_windows_out_of_range(metrics, window):
    for call in (metrics.summary, metrics.distribution("x").summary, metrics.counter("x").rate):
        with pytest.raises(ValueError, match=r"24 h|not a duration"):
            call(window)


def test_history_takes_the_finest_tier_that_reaches_its_start(metrics, clock):
    latency, began = metrics.distribution("x"), clock.now
    for minute in range(120):
        clock.now = began + 60 * minute
        latency.observe(minute)
    seconds = latency.history(clock.now - 60, clock.now)
    assert [row["p50"] for row in seconds] == [118, *[None] * 59, 119]
    assert [row["p50"] for row in latency.history(began + 6000, began + 6300)] == [102, 107]
    assert [row["p50"] for row in latency.history(began)] == [29.5, 89.5]
    assert len(latency.history(0)) == 25
    assert latency.history(0, 10) == latency.history(clock.now + 5) == []
    with pytest.raises(ValueError, match="in that order"):
        metrics.history(9, 1)


@pytest.mark.parametrize("seed", range(4))
def test_merged_rows_are_those_of_the_pooled_values(clock, seed):
    metrics, chance, seen = Aggregator(clock, retain="1s:15m,1m:2d"), random.Random(seed), []
    for _ in range(300):
        labels = {"route": chance.choice(["/b", "/a", ""]), "host": chance.choice("xy")}
        seen.append((clock.now, labels["route"], round(chance.lognormvariate(3, 1), 1)))
        metrics.distribution("t", labels).observe(seen[-1][-1])
        clock.now += chance.choice([0, 1, 9])
    for by, window, step in (("route", "10m", 7), ((), "36h", "6h"), (["route"], 1000, "2m")):
        asked = {"by": by, "p": [90, "99.5"], "under": "20.1,1e3"}
        rows = metrics.summary(window, **asked)
        assert [row["labels"] for row in rows] == ([{}, {"route": "/a"}, {"route": "/b"}] if by else [{}])
        for row in rows + metrics.history(window=window, step=step, **asked):
            route = row["labels"].get("route", "")
            values = [
                v for at, own, v in seen if row["start"] <= at < row["end"] and (own == route or not by)
            ]
            assert row["count"] == len(values)
            if values:
                exact = {p: reference.rounded(reference.percentile(values, p)) for p in ("90", "99.5")}
                assert row["percentiles"] == exact
                assert row["under"] == {
                    "20.1": 100 * sum(v <= 20.1 for v in values) / len(values),
                    "1000": 100,
                }
    assert (
        metrics.export("csv", window=1, **asked)
        .splitlines()[0]
        .endswith(
            ",value,p90,p99.5,under20.1,under1000,under20.1_low,under20.1_high,under1000_low,under1000_high"
        )
    )


def test_an_empty_label_value_leaves_no_series_out(metrics):
    made = [metrics.counter("c"), metrics.counter("c", {"route": "/a"})]
    assert metrics.series("c", {"route": ""}) == made
    assert len(metrics.summary(labels={"route": ""})) == 2


@pytest.mark.parametrize("shape", ["plain", "ties", "one heavy value"])
def test_a_large_merged_window_is_exact(metrics, shape):
    random = np.random.default_rng(0)
    hosts = [random.normal(host, 1 + host % 7, 9000) for host in range(64)]
    hosts = [values.round(4) for values in hosts] if shape == "ties" else hosts
    for host, values in enumerate(hosts):
        metrics.distribution("t", {"host": host}).update(values)
    if shape == "one heavy value":  # which a sample of the distinct values misses
        metrics.distribution("t", {"host": 3}).update([70.5], weights=[200_000])
        hosts.append(np.full(200_000, 70.5))
    ordered = np.sort(np.concatenate(hosts))
    (row,) = metrics.summary(by=(), p="0,0.001,1,25,50,50.1,72,99.99,100")
    assert row["relative_error"] == 0
    for p, found in {**row["percentiles"], "95": row["p95"], "99.9": row["p999"]}.items():
        rank, share = divmod(Fraction(p) / 100 * (len(ordered) - 1), 1)
        low, high = (Fraction(ordered[rank + step]) for step in (0, bool(share)))
        assert found == reference.rounded(low + share * (high - low))


def test_merged_counters_and_gauges_add_up(metrics, clock):
    for host, amount in (("a", 0.1), ("b", 0.2), ("a", 0.3)):
        metrics.counter("c", {"host": host}).inc(amount)
        metrics.gauge("g", {"host": host}).set(amount)
        clock.now += 1
    counter, gauge = metrics.summary(by="")
    assert (counter["total"], gauge["value"], gauge["max"]) == (0.6, 0.5, 0.3)
    assert [row["value"] for row in metrics.history(window=4, name="g", by=())] == [
        None,
        0.1,
        0.1 + 0.2,
        0.5,
        0.5,
    ]


def test_an_export_reads_the_clock_once():
    ticks = itertools.count(1_800_000_000, 0.25)
    metrics = Aggregator(lambda: next(ticks))
    for host in range(20):
        metrics.distribution("t", {"host": host}).observe(1)
    rows = json.loads(metrics.export(window=30))
    assert len({row["start"] for row in rows}) == len(rows) / 20 == 31


@pytest.mark.parametrize("retain", ["", "1s", "500ms:1m", "1m:90s", "2s:1m,3s:1h", "1s:1h,1m:30m", "1s:30d"])
def test_bad_tiers(retain):
    with pytest.raises(ValueError, match="retain="):
        Aggregator(retain=retain)


def test_counters(metrics, clock):
    requests = metrics.counter("requests")
    for _ in range(120):
        requests.inc(0.1)
        clock.now += 1
    assert requests.summary() == {
        "total": 12,
        "increase": 6,
        "rate": 0.1,
        "start": clock.now - 60,
        "end": clock.now + 1,
    }
    clock.now += 200_000
    assert (requests.total, requests.rate(86_400)) == (12, 0)
    with pytest.raises(ValueError, match="gauge"):
        requests.inc(-1)


def test_a_gauge_keeps_its_value(metrics, clock):
    level = metrics.gauge("connections")
    assert level.value is None
    level.set(7)
    level.inc(3)
    clock.now += 2
    level.dec(9)
    clock.now += 1
    assert [row["value"] for row in level.history(window=4)] == [None, 10, 10, 1, 1]
    assert [level.summary()[key] for key in ("value", "count", "min", "mean", "max")] == [1, 3, 1, 6, 10]
    clock.now += 100
    assert [level.summary()[key] for key in ("value", "count", "mean")] == [1, 0, None]
    assert {row["value"] for row in level.history(window=60)} == {1}


@pytest.mark.parametrize("bad", [math.nan, math.inf, 2**53 + 1, None, "1"])
def test_bad_values_raise_and_change_nothing(metrics, bad):
    for record in (metrics.distribution("x").observe, metrics.counter("x").inc, metrics.gauge("x").set):
        record(1)
        before = metrics.summary()
        with pytest.raises((ValueError, TypeError)):
            record(bad)
        assert metrics.summary() == before


def test_sample_rates(metrics):
    latency = metrics.distribution("x")
    latency.observe(1, sample_rate=1)
    assert not latency.sampled
    latency.observe(2, sample_rate=0.15)
    assert latency.tally() == Tally([1, 2], [1, 7])
    assert metrics.summary()[0]["sampled"] is True
    for rate in (0, 1.5, 1e-9, math.nan):
        with pytest.raises(ValueError, match="sample rate"):
            latency.observe(1, rate)


def test_a_series_is_its_name_labels_and_kind(metrics):
    first = metrics.counter("x", {"a": "1", "status": "200"})
    assert metrics.counter("x", {"status": 200, "a": "1", "empty": ""}) is first
    others = [metrics.counter("x"), metrics.gauge("x", first.labels), metrics.counter("y", first.labels)]
    assert len({first, *others}) == len(metrics.series()) == 4
    assert metrics.series("x", {"status": 200}) == [first, others[1]]


def test_timers(metrics, monkeypatch):
    ticks = iter(range(0, 10**12, 2_500_000))
    monkeypatch.setattr(time, "perf_counter_ns", lambda: next(ticks))
    latency = metrics.distribution("x")

    @latency.time()
    def countdown(n):
        return countdown(n - 1) if n else "done"

    @latency.time()
    async def waits():
        async with latency.time("s"):
            await asyncio.sleep(0)
        return "awaited"

    with pytest.raises(KeyError), latency.time():
        raise KeyError
    assert (countdown(1), countdown.__name__, asyncio.run(waits())) == ("done", "countdown", "awaited")
    assert latency.tally() == Tally([2.5, 2.5, 7.5, 0.0025, 7.5])
    with pytest.raises(TypeError, match="generator"):
        latency.time()(lambda: (yield))


@pytest.mark.parametrize("jump", [0.5, 30, 4000, 10**8])
def test_a_clock_set_back_loses_nothing_and_time_goes_on(metrics, clock, jump):
    latency = metrics.distribution("x")
    for value in range(10):
        clock.now += 1
        latency.observe(value)
    clock.now -= jump
    latency.observe(10)
    for window in (60, 3600, 86_400):
        assert latency.tally(window) == Tally(range(11))
        assert latency.summary(window)["start"] < clock.now < latency.summary(window)["end"]
    clock.now += 61
    latency.observe(99)
    assert latency.tally(60) == Tally([99])


def test_a_clock_set_forward_leaves_a_gap(metrics, clock):
    latency = metrics.distribution("x")
    latency.observe(1)
    clock.now += 10**12
    latency.observe(2)
    assert latency.tally(86_400) == Tally([2])


def test_threads_lose_nothing_and_none_is_started(metrics, clock):
    running = threading.active_count()

    def work():
        for value in range(5000):
            metrics.distribution("x").observe(value)
            metrics.counter("x").inc()
            metrics.gauge("x").inc()
            if value % 250 == 0:
                clock.now += 0.3
                metrics.summary()

    interval, workers = sys.getswitchinterval(), [threading.Thread(target=work) for _ in range(6)]
    sys.setswitchinterval(1e-5)
    try:
        for worker in workers:
            worker.start()
        for worker in workers:
            worker.join()
    finally:
        sys.setswitchinterval(interval)
    assert metrics.distribution("x").tally(60) == Tally(range(5000), [6] * 5000)
    assert metrics.counter("x").total == metrics.gauge("x").value == 30_000
    assert threading.active_count() <= running


def test_exports_keep_text_as_text(metrics, clock):
    name, labels = '=HYPERLINK("x")', {"a,b": 'say "hi"\n<b>'}
    metrics.distribution(name, labels).update([-1, 1.7e308, 1.7e308])
    clock.now += 1
    full, empty = json.loads(metrics.export("json", window=1), parse_constant=pytest.fail)
    assert (full["name"], full["labels"], full["sum"], empty["p50"]) == (name, labels, "inf", None)
    full, empty = csv.DictReader(io.StringIO(metrics.export("csv", window=1)))
    assert (full["name"], json.loads(full["labels"]), full["min"]) == ("'" + name, labels, "-1.0")
    assert (empty["count"], empty["p50"]) == ("0", "")
    assert json.loads(Aggregator().export()) == []
    with pytest.raises(ValueError, match="'csv' or 'json'"):
        metrics.export("xml")


def test_limits_on_series_and_text(clock):
    metrics = Aggregator(clock, max_series=2)
    for name, labels in (
        ("x" * 257, None),
        ("x", {"a": "v" * 257}),
        ("x", dict.fromkeys(map(str, range(33)), "v")),
    ):
        with pytest.raises(LimitError, match=r"256|32"):
            metrics.counter(name, labels)
    for name, labels in (
        ("", None),
        ("\ud800", None),
        ("x", {"": "v"}),
        (None, None),
        ("x", {"a": [1]}),
        ("x", "a"),
    ):
        with pytest.raises((ValueError, TypeError), match=r"name|label"):
            metrics.counter(name, labels)
    first, _ = metrics.counter("x" * 256), metrics.gauge("b")
    with pytest.raises(LimitError, match="limit is 2 series"):
        metrics.counter("c")
    assert metrics.counter("x" * 256) is first


def test_at_the_memory_limit_precision_gives_way_and_says_so(clock):
    metrics, values = (
        Aggregator(clock, memory_limit=2_000_000),
        np.random.default_rng(0).lognormal(3, 1, (50, 5000)),
    )
    small, large = metrics.distribution("small"), metrics.distribution("large")
    for second in values:
        clock.now += 1
        small.update([0.1, 0.2, 0.3])
        large.update(second)
        large.summary()
        assert metrics.memory_used <= 2_000_000
    found = large.summary()
    assert (found["count"], found["max"], small.summary()["relative_error"]) == (values.size, values.max(), 0)
    assert abs(found["p99"] / np.percentile(values, 99) - 1) <= found["relative_error"] <= 0.008


def test_past_that_recording_is_refused_until_history_expires(clock):
    metrics = Aggregator(clock, memory_limit=20_000)
    latency, recorded = metrics.distribution("x"), 0
    with pytest.raises(LimitError, match="20,000 bytes"):  # noqa: PT012
        for recorded in range(60):
            clock.now += 1
            latency.observe(recorded)
    assert latency.tally() == Tally(range(recorded))
    assert metrics.memory_used < 22_000
    clock.now += 61
    latency.observe(1)
    assert latency.summary()["count"] == 1


def test_memory_is_level_after_a_day_and_comes_back(metrics, clock):
    latency, used = metrics.distribution("x"), []
    unused = metrics.memory_used
    for _ in range(48 * 12):
        clock.now += 300
        latency.update(range(100))
        used.append(metrics.memory_used)
    assert max(used[26 * 12 :]) == max(used[25 * 12 : 26 * 12]) > max(used[: 12 * 12])
    clock.now += 90_000
    latency.summary()
    assert metrics.memory_used < unused + 1000


def test_the_library_needs_no_extra():
    program = (
        "import sys, exactile.metrics; print({'starlette', 'uvicorn', 'prometheus_client'} & {*sys.modules})"
    )
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "set()\n"


def test_thousands_of_buckets_merge_exactly_on_any_number_of_threads(metrics, clock, threads):
    values = np.random.default_rng(4).normal(0, 50, (50, 200, 2))
    for second in values:
        for host, pair in enumerate(second):
            metrics.distribution("t", {"host": host}).update(pair)
        clock.now += 1
    asked = [0, Fraction("0.1"), 50, Fraction("99.9"), 100, Fraction(10**30 + 1, 3 * 10**28)]
    pooled = sorted(values.ravel().tolist())
    # The last is too long for the kernel, which then declines them all.
    for some in (asked[:-1], asked):
        (row,) = metrics.summary(by=(), p=some)
        assert [*row["percentiles"].values()] == [
            reference.rounded(reference.percentile(pooled, p)) for p in some
        ]


@pytest.mark.parametrize("side", ["start", "end"])
def test_a_time_in_milliseconds_is_refused_and_is_no_empty_history(metrics, clock, side):
    metrics.counter("c").inc()
    with pytest.raises(ValueError, match="milliseconds"):
        metrics.history(**{side: 1000 * clock.now})
