import random
from fractions import Fraction

import numpy as np
import pytest

from exactile.metrics.alerts.rules import read_rule
from exactile.metrics.storage.tiers import BASIC_TIERS


def states(metrics):
    return [status["state"] for status in metrics.alerts()]


def test_no_data_then_firing_then_resolved_then_no_data(metrics, clock):
    changes = []
    metrics.alert("latency_ms p99 > 250 over 60s nodata ok", on_change=changes.append)
    assert states(metrics) == ["no_data"]
    latency = metrics.distribution("latency_ms")
    latency.update([10, 300])
    assert states(metrics) == ["firing"]
    fired, clock.now = clock.now, clock.now + 30
    latency.observe(20)
    assert metrics.alerts()[0]["since"] == fired
    clock.now += 31
    assert states(metrics) == ["ok"]
    clock.now += 30
    assert states(metrics) == states(metrics) == ["no_data"]
    assert [(change["previous"], change["state"], change["value"]) for change in changes] == [
        (None, "no_data", None),
        (None, "firing", 297.1),
        ("firing", "ok", 20),
        ("ok", "no_data", None),
    ]


@pytest.mark.parametrize(("window", "slack"), [(10, 1), (90, 1), (900, 1), (1800, 60), (7200, 60)])
def test_an_alert_ends_and_a_silence_is_seen_as_soon_as_the_window_has_passed(metrics, clock, window, slack):
    metrics.alert(f"t max > 100 over {window}s nodata ok")
    metrics.alert(f"t count < 1 over {window}s")
    clock.now += 7
    metrics.distribution("t").observe(500)
    clock.now += window - 1
    assert states(metrics) == ["firing", "ok"]
    clock.now += 1 + slack
    assert states(metrics) == ["no_data", "firing"]


def firing(metrics):
    return [status["labels"] for status in metrics.alerts() if status["state"] == "firing"]


@pytest.mark.parametrize("figure", ["p99 > 300", "under300 < 99", "mean > 300", "value > 300"])
def test_silence_fires_once_for_the_whole_selection_and_resolves(metrics, clock, figure):
    def record(route):
        labels = {"route": route, "az": "x"}
        metrics.gauge("t", labels).set(1) if "value" in figure else metrics.distribution("t", labels).observe(
            1
        )

    metrics.alert(f't{{az="x"}} by (route) {figure} over 10s')
    silence, seen = [{"az": "x", "reason": "no_data"}], []
    for routes, wait in (("", 9), ("", 1), ("ab", 8), ("a", 8), ("a", 10), ("", 1), ("b", 0)):
        for route in routes:
            record(route)
        clock.now += wait
        seen.append(firing(metrics))
    assert seen == [[], silence, [], [], [], silence, []]
    assert metrics.alerts()[-1]["previous"] == "firing"


def test_a_first_value_does_not_end_an_alert_on_too_few(metrics, clock):
    changes = []
    metrics.alert("t count < 50", changes.append)
    clock.now += 60
    metrics.alerts()
    metrics.distribution("t").observe(1)
    assert (states(metrics), len(changes)) == (["firing"], 1)


def test_a_share_has_bounds_that_hold_when_values_lie_on_the_limit(metrics):
    values = np.concatenate([np.random.default_rng(0).lognormal(4.5, 0.8, 100_000), np.full(9000, 300.0)])
    metrics.distribution("t").update(values)
    for limit in (0, 50, 299.99, 300, 1e9):
        (row,) = metrics.summary(under=limit)
        ((low, high),) = row["under_bounds"].values()
        assert low <= 100 * int((values <= limit).sum()) / len(values) <= high
        assert high - low < (9 if 299 < limit < 301 else 0.05)
    for threshold in (80, 90, 95):  # The truth is 94.
        metrics.alert(f"t under300 < {threshold}")
    assert states(metrics) == ["ok", "pending", "firing"]
    assert [round(bound) for bound in metrics.alerts()[0]["bounds"]] == [86, 94]
    assert metrics.export("csv", window=1, under=300).split()[0].endswith("under300_low,under300_high")


def test_a_rule_that_comes_late_misses_nothing(metrics, clock):
    metrics.distribution("t").observe(500)
    clock.now += 80
    metrics.alert("t max > 100 over 90s nodata ok")
    metrics.alert("t max > 100 over 30m")
    assert states(metrics) == ["firing", "firing"]
    clock.now += 40
    assert states(metrics) == ["no_data", "firing"]


def test_firing_then_no_data_then_healthy_has_resolved(metrics, clock):
    changes = []
    metrics.alert("t max > 100 over 10s nodata ok", changes.append)
    for value in (500, None, 1, None, 1):
        metrics.distribution("t").update([value])
        metrics.alerts()
        clock.now += 20
    assert [(change["previous"], change["state"]) for change in changes] == [
        (None, "firing"),
        ("firing", "no_data"),
        ("firing", "ok"),
        ("ok", "no_data"),
        ("no_data", "ok"),
    ]


def test_for_waits_and_starts_again_after_a_break(metrics, clock):
    metrics.alert("g value > 1 for 1m")
    seen = []
    for value, wait in ((2, 59), (2, 0), (0, 1), (2, 59), (2, 1), (2, 0)):
        metrics.gauge("g").set(value)
        seen += states(metrics)
        clock.now += wait
    assert seen == ["pending", "pending", "ok", "pending", "pending", "firing"]


def test_merged_groups_shares_and_the_fewest_values(metrics):
    for labels, values in (
        ({"route": "/a", "host": 1}, [1, 2]),
        ({"route": "/a", "host": 2}, [3, 900]),
        ({}, [7]),
    ):
        metrics.distribution("t", labels).update(values)
    for rule in ("t by (route) p50 > 2 min 2", "t by () under300 < 99 over 1d", 't{route=""} max > 1'):
        metrics.alert(rule)
    assert [(status["labels"], status["state"], status["value"]) for status in metrics.alerts()] == [
        ({}, "no_data", None),
        ({"route": "/a"}, "firing", 2.5),
        ({}, "firing", 80),
        ({}, "firing", 7),
    ]


@pytest.mark.parametrize(
    "text",
    ['t BY(b,"a") min > 1 over 2 min for 1m30s min 100', "t{} by ( a , b ) min>1 min 100 for 90 over 120"],
)
def test_clauses_in_any_order(text):
    rule = read_rule(text, BASIC_TIERS)
    assert (rule.by, rule.figure, rule.window, rule.hold, rule.fewest) == (("a", "b"), "min", 120, 90, 100)


def test_each_matching_series_has_a_state(metrics):
    for route, method, value in (("/a", "GET", 1), ("/b", "GET", 9), ("/b", "PUT", 9)):
        metrics.distribution("t", {"route": route, "method": method}).observe(value)
    metrics.gauge("t", {"method": "GET"}).set(9)
    metrics.alert("t{method=GET} p50 >= 9")
    assert [(s["labels"]["route"], s["state"]) for s in metrics.alerts()] == [("/a", "ok"), ("/b", "firing")]


@pytest.mark.parametrize(
    ("rule", "now", "later"),
    [
        ("t p99 > 99.1", "ok", "no_data"),
        ("t p99 >= 99.1", "firing", "no_data"),
        ("t mean <= 55", "firing", "no_data"),
        ("t count < 1", "ok", "firing"),
        ("t count > 100", "ok", "ok"),
        ("t count > 5", "firing", "ok"),
        ("t count > 5 min 10", "firing", "ok"),
        ("t rate > 0.1", "firing", "ok"),
        ("never count < 1", "pending", "firing"),
        ("never increase > 0", "ok", "ok"),
        ("errors rate < 3", "ok", "firing"),
        ("t max > 99 over 5m", "firing", "firing"),
        ("errors rate > 1.9", "firing", "ok"),
        ("errors increase < 1", "ok", "firing"),
        ("errors total > 100", "firing", "firing"),
        ("depth value < -1", "firing", "firing"),
        ("depth min < -1", "firing", "no_data"),
        ("depth p99 > 0", "no_data", "no_data"),
    ],
)
def test_figures_now_and_after_silence(metrics, clock, rule, now, later):
    metrics.distribution("t").update(range(10, 101, 10))
    metrics.counter("errors").inc(120)
    metrics.gauge("depth").set(-2)
    metrics.alert(f"{rule} nodata ok")
    assert states(metrics) == [now]
    clock.now += 61
    assert states(metrics) == [later]


@pytest.mark.parametrize(
    "text",
    [
        'a.b{route="/x, }",m=GET} p99.9 > 250 over 90s',
        '  a.b { m = "GET" , route = "/x, }", }  P999>2.5e2  OVER  1.5 min ',
        '"a.b"{"m"=GET,route="/x, \\u007d"} p99.90 >250 over 90',
    ],
)
def test_spellings(text):
    rule = read_rule(text, BASIC_TIERS)
    assert (rule.name, rule.labels, rule.comparison) == ("a.b", {"route": "/x, }", "m": "GET"}, ">")
    assert (rule.figure, rule.threshold, rule.window) == (Fraction(999, 1000), 250, 90)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("", "write one such as"),
        ("latency > 250", "write one such as"),
        ("t p99 = 250", "write one such as"),
        ("t p99 > 250 during 60s", "write one such as"),
        ("t p99 > 250 for 1m for 2m", "at most once"),
        ("t p99 > 250 min 1.5", "write one such as"),
        ("t p99 > 250 nodata fine", "nodata ok"),
        ("t p99 > 250 for ever", "not a duration"),
        ("t by route p99 > 1", "write one such as"),
        ("t by (a b) p99 > 1", "merge by"),
        ("t under300ms < 99", "plain number"),
        ("t p101 > 1", "outside|p0 to p100"),
        ("t p500 > 1", "outside|p0 to p100"),
        ("t average > 1", "mean"),
        ("t p99 > 250ms", "threshold"),
        ("t p99 > 1,5", "threshold"),
        ("t p99 > nan", "threshold"),
        ("t p99 > 1 over 25h", "24 h"),
        ("t p99 > 1 over soon", "not a duration"),
        ("t{a!=b} p99 > 1", "labels"),
        ("t{a=~b} p99 > 1", "labels"),
        ("t{a='b'} p99 > 1", "labels"),
        ("t{a=b,a=c} p99 > 1", "once"),
        ("t" * 3000, "2,000 characters"),
    ],
    ids=lambda text: text[:30],
)
def test_refusals_name_the_cause(text, words):
    with pytest.raises(ValueError, match=words):
        read_rule(text, BASIC_TIERS)


def test_mangled_rules_are_refused_or_can_be_evaluated(metrics):
    chance, accepted = random.Random(0), 0
    metrics.distribution("t", {"a": "b"}).observe(1)
    pieces = [
        *'{}"\\=,<>. \n\0\u0663\u017f\u0130',
        "p",
        "9" * 400,
        "over",
        "e999",
        "h",
        "-",
        "rate",
        "\\ud800",
    ]
    for _ in range(4000):
        text = list('t{a="b"} p99.9 >= 250 over 60s')
        for _ in range(chance.randint(1, 3)):
            at = chance.randrange(len(text))
            text[at : at + chance.randint(0, 3)] = [chance.choice(pieces)]
        try:
            metrics.alert("".join(text))
            accepted += 1
        except ValueError as error:
            assert "alert rule" in str(error)  # noqa: PT017
    assert len(metrics.alerts()) == accepted > 50
