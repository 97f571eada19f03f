"""`--check` and `--fail-if` pass only on evidence."""

import datetime as dt
import json
import math
import random
from fractions import Fraction

import numpy as np
import pytest
from scipy import stats

import exactile as ex
from bench.suites import gates

STEADY = [100, 102, 99, 101, 98, 103, 100, 97, 101, 99]


def go(*lines):
    return "goos: linux\n" + "".join(f"Benchmark{line}\n" for line in lines)


def go_times(times, more=""):
    return go(*(f"A\t10\t{time} ns/op{more}" for time in times))


def jmh(forks, unit="ops/s"):
    metric = {"scoreUnit": unit, "rawData": forks}
    return json.dumps([{"benchmark": "a", "mode": "any", "primaryMetric": metric}])


def hyperfine(times, codes=None):
    return json.dumps(
        {"results": [{"command": "a", "times": times, "exit_codes": codes or [0] * len(times)}]}
    )


def scaled(factor):
    return [factor * value for value in STEADY]


@pytest.fixture
def gate(save):
    def run(before, after, fail_if="worse", **options):
        sides = [
            [
                save(text, f"{name}{index}")
                for index, text in enumerate(side if isinstance(side, list) else [side])
            ]
            for name, side in (("old", before), ("new", after))
        ]
        return ex.compare_files(*sides, fail_if=fail_if, **options)

    return run


def worst_case_holds(values, check):
    """By sorting, with each missing value far past either end."""
    name, sign, limit = check
    for far in (-(10**30), 10**30):
        filled = sorted(Fraction(far if value is None else value) for value in values)
        if name.startswith("under"):
            found = Fraction(100 * sum(value <= 50 for value in filled), len(filled))
        elif name == "mean":
            found = sum(filled) / len(filled)
        else:
            rank, way = divmod((len(filled) - 1) * Fraction(int(name[1:]), 100), 1)
            found = filled[rank] + way * (filled[min(rank + 1, len(filled) - 1)] - filled[rank])
        if not {"<": found < limit, ">=": found >= limit}[sign]:
            return False
    return True


@pytest.mark.parametrize("weighted", [False, True])
def test_a_check_holds_only_if_missing_values_could_be_the_worst(weighted):
    rng, seen = random.Random(weighted), set()
    for _ in range(60):
        cells = [None if rng.random() < 0.1 else rng.randrange(100) for _ in range(30)]
        keys, weights = (
            [rng.choice("ab") for _ in cells],
            [rng.randrange(1, 4) if weighted else 1 for _ in cells],
        )
        check = (
            rng.choice(["p0", "p50", "p90", "p100", "mean", "under50"]),
            rng.choice(["<", ">="]),
            rng.randrange(20, 99),
        )
        column = [cell and float(cell) for cell in cells] if rng.random() < 0.5 else cells
        failures = ex.describe(
            {"v": column, "k": keys, "w": weights},
            "v",
            by="k",
            weights="w" if weighted else None,
            check="".join(map(str, check)),
        ).failures
        for key in "ab":
            values = [v for v, k, w in zip(cells, keys, weights, strict=True) if k == key for _ in range(w)]
            seen.add(holds := worst_case_holds(values, check))
            assert any(f"k={key}" in line for line in failures) != holds, (values, check)
    assert seen == {True, False}


def k6(metric, *points):
    lines = [{"type": "Metric", "metric": metric, "data": {"contains": "time"}}]
    lines += [
        {
            "type": "Point",
            "metric": metric,
            "data": {"value": value, "tags": {"expected_response": is_expected}},
        }
        for value, is_expected in points
    ]
    return "".join(json.dumps(line) + "\n" for line in lines)


@pytest.mark.parametrize(
    ("text", "column", "remedy"),
    [
        ("ms,k\n5,a\n,a\n", "ms", "ms>=0"),
        ("ms,k\n-5,a\nNA,a\n", "ms", "ms>=-inf"),
        ("elapsed,success\n5,true\n1,FALSE\n", "elapsed", "success=true"),
        (
            "metric_name,metric_value,expected_response\nd,5,true\nd,0,false\n",
            "metric_value",
            "expected_response=true",
        ),
        (
            k6("http_req_duration", (5, "true"), (0, "false")),
            "data.value",
            "data.tags.expected_response=true",
        ),
        (
            '{"attack":"","latency":5,"error":""}\n{"attack":"","latency":1,"error":"refused"}\n',
            "latency",
            "error=",
        ),
        (hyperfine([0.005, 0.001], [0, None]), "value", "exit_code=0"),
    ],
)
def test_a_check_spells_the_way_to_leave_failed_rows_out(save, text, column, remedy):
    path, options = save(text, "data"), {"check": "p95<9s", "unit": "ms"}
    where = {"data.value": ["metric=http_req_duration"], "metric_value": ["metric_name=d"]}.get(column, [])
    (failure,) = ex.describe(path, column, where=where, **options).failures
    assert f"1 row missing or failed could break it; where={remedy!r} leaves them out" in failure
    assert not ex.describe(path, column, where=[*where, remedy], **options).failures


def test_k6s_own_count_of_failures_keeps_them(save):
    path = save(k6("http_req_failed", (1, "false"), *[(0, "true")] * 9), "data")
    options = {"column": "data.value", "where": "metric=http_req_failed"}
    assert not ex.describe(path, **options, check="mean<0.2").failures
    assert ex.describe(path, **options, check="mean<0.1").failures


def test_a_value_that_is_skipped_as_unreadable_is_missing_to_a_gate():
    table, options = {"ms": ["5"] * 7 + ["timeout"] * 3}, {"column": "ms", "skip_bad_lines": True}
    assert "3 rows missing" in ex.describe(table, check="p95<9", **options).failures[0]
    assert not ex.describe(table, check="p95<9", where="ms>=0", **options).failures
    assert ex.compare_files({"ms": [5] * 10}, table, fail_if="worse", **options).failures


@pytest.mark.parametrize(
    ("period", "fails"),
    [
        ({"since": "2025-03-03T08:59:30", "until": "2025-03-03T09:02:30"}, False),
        ({"since": "2025-03-03T08:59"}, True),
        ({"until": "2025-03-03T09:03"}, True),
        ({"until": "2025-03-03T09:03", "allow_gaps": True}, False),
    ],
)
def test_an_outage_at_either_end_of_the_period_fails_a_check(period, fails):
    table = {"t": ["2025-03-03T09:00:10Z", "2025-03-03T09:01:10Z"], "ms": [1, 2]}
    assert bool(ex.describe(table, "ms", time="t", every="1m", check="p95<9", **period).failures) == fails


def test_a_log_that_has_stopped_fails_a_check_of_the_last_hours():
    now = dt.datetime.now(dt.UTC)
    table = {"t": [(now - dt.timedelta(minutes=10 * n)).isoformat() for n in range(60)], "ms": [1] * 60}
    options = {"column": "ms", "time": "t", "every": "1h", "since": "8h", "check": "p95<9"}
    assert not ex.describe(table, **options).failures
    assert ex.describe({name: cells[18:] for name, cells in table.items()}, **options).failures


def test_a_group_that_always_times_out_is_not_too_small_to_check():
    table = {"k": [*"aaabbb"], "ms": [1, 1, 1, None, None, None]}
    assert "k=b has no data" in ex.describe(table, "ms", by="k", min_count=2, check="p50<5").failures[0]


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        (hyperfine([0.5]), {"check": "p95<3"}, "3ms or 3s"),
        (hyperfine([0.5]), {"check": "under3>=99"}, "3ms or 3s"),
        ("t\n500ms\n", {"check": "p95<3"}, "3ms or 3s"),
        ("t\n12%\n", {"check": "max<0.5"}, "0.5%"),
        ("0.5\n", {"check": "p95<300", "log_format": "$request_time"}, "300ms or 300s"),
        ("t\n5\n", {"check": "p0.95<300"}, "write 95"),
        ("t\n5\n", {"check": "under9>=0.99"}, "write 99, or 0.99%"),
        ("status,ms\n200,timeout\n200,timeout\n200,5\n", {"check": "p95<300"}, "'timeout' in column 'ms'"),
        ("status,took\n200,900ms\n", {"check": "p95<300"}, "have units"),
    ],
)
def test_a_check_that_would_pass_by_a_slip_is_refused(save, text, options, message):
    with pytest.raises(ValueError, match=message):
        ex.describe(save(text, "data"), **options)


@pytest.mark.parametrize(
    ("before", "after", "failure"),
    [
        (go_times(STEADY[:5]), go_times(scaled(1.2)[5:]), "p50 is higher"),
        (go_times(STEADY[:5]), go_times([*scaled(2)[:4], 1600]), "p50 is higher"),
        (go_times(STEADY[:1]), go_times(STEADY[:1]), "too few runs"),
        (go_times([50, 100, 200]), go_times([50, 100, 200]), "can't rule out a doubling; about 10 runs"),
        (go_times(STEADY, " 0 allocs/op"), go_times(STEADY, " 50 allocs/op"), "higher (0 to 50)"),
        (
            go_times(STEADY, " 9 allocs/op"),
            go_times(STEADY),
            "allocs/op, benchmark=BenchmarkA: no data after",
        ),
        (go_times(STEADY), go_times(STEADY) + "--- FAIL: BenchmarkB\n", "BenchmarkB: no data"),
        (go_times(STEADY), go_times(STEADY) + "FAIL\tx/b [build failed]\n", "(failed): no data"),
        (
            [go_times(STEADY)] * 3,
            [go_times(STEADY)] * 2 + [go("B\t1\t1 ns/op")],
            "no data in 1 of 3 runs after",
        ),
        (jmh([STEADY]), jmh([scaled(0.5)]), "p50 is lower (-50.0%)"),
        (jmh([STEADY]), jmh([scaled(0.0005)], "ops/ms"), "p50 is lower (-50.0%)"),
        (hyperfine(STEADY), hyperfine(scaled(0.1), [1] * 10), "missing is higher (0% to 100%)"),
        (hyperfine(STEADY), hyperfine(STEADY, [0] * 8 + [1] * 2), "missing (0% to 20%) can't rule out"),
        ("ms,k\n" + "5,a\n" * 100, "ms,k\n" + "5,a\n" * 40 + ",a\n" * 60, "missing is higher (0% to 60%)"),
        (["ms\n" + "5\n" * 100] * 3, ["ms\n" + "5\n" * 38] * 3, "count is lower (-62.0%)"),
        ("ms\n1\n2\n3\n", "ms\n1\n2\n3\n", "too few values"),
        ("throughput\n" + "90\n" * 50, "throughput\n" + "45\n" * 50, "p50 is lower"),
        ("rateLimitWait\n" + "1\n" * 50, "rateLimitWait\n" + "3\n" * 50, "p50 is higher"),
        ("Failures/s\n" + "1\n" * 50, "Failures/s\n" + "3\n" * 50, "p50 is higher"),
    ],
    ids=lambda given: given if len(given) < 60 and "\n" not in given else "",
)
def test_what_fails_the_gate(gate, before, after, failure):
    result = gate(before, after)
    assert failure in "\n".join(result.failures)
    assert "failure" in result.rows[0]
    assert result.to_text(200).splitlines()[-1].startswith("gate failed")


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (go_times(STEADY[:5], " 0 B/op 3 allocs/op"), go_times(STEADY[5:], " 0 B/op 3 allocs/op")),
        ([go_times([time], " 3 allocs/op") for time in STEADY[:3]],) * 2,
        (go_times(STEADY), go_times(STEADY, " 8 B/op")),
        (go_times(STEADY, " 8 B/op 100 MB/s"), go_times(scaled(0.5), " 0 B/op 200 MB/s")),
        (go_times(STEADY[:5]), go_times([*STEADY[5:9], 2000])),
        (go_times([10, 10, 10, 10, 11]), go_times([11, 11, 11, 11, 10])),
        (go_times(STEADY) + "cpu: one\n", "cpu: another\n" + go_times(STEADY)),
        (jmh([STEADY]), jmh([scaled(0.002)], "ops/ms")),
        (jmh([STEADY] * 3 + [scaled(0.8)] * 2), jmh([STEADY] + [scaled(0.8)] * 4)),
    ],
    ids=lambda _: "",
)
def test_what_passes_the_gate(gate, before, after):
    result = gate(before, after)
    assert not result.failures
    assert result.to_text(200).splitlines()[-1].startswith("gate passed")


@pytest.mark.parametrize(
    ("names", "fall_fails", "rise_fails"),
    [
        ("ms Connect build_sec responsetime rss_mb error_rate p99_latency ns/op", False, True),
        ("Requests/s mbps rpm gflops hit_ratio success_rate score", True, False),
        ("v tokens_sec req_s uptime_pct bounce_rate", True, True),
    ],
)
def test_worse_never_guesses_which_way_is_worse(names, fall_fails, rise_fails):
    for name in names.split():
        fall, same, rise = (
            ex.compare_files({name: STEADY * 5}, {name: scaled(factor) * 5}, fail_if="worse").failures
            for factor in (0.5, 1, 2)
        )
        assert (bool(fall), bool(same), bool(rise)) == (fall_fails, False, rise_fails), name
        assert ("fail_if='higher' or fail_if='lower'" in str(fall)) == (fall_fails and rise_fails)


@pytest.mark.parametrize(
    ("rows_of_b", "fails"),
    [([60, 60, 0], True), ([0, 60, 60], True), ([60, 0, 60], True), ([3, 0, 2], False), ([60, 1, 60], False)],
)
def test_a_busy_group_that_goes_silent_fails_a_check_and_a_quiet_one_does_not(rows_of_b, fails):
    # The log ends just after its last minute began, which leaves that one too few rows to miss any.
    counts = {"a": [100, 100, 100, 1], "b": rows_of_b}
    rows = [
        (f"2025-03-03T09:0{at}:00Z", key)
        for key in "ab"
        for at, n in enumerate(counts[key])
        for _ in range(n)
    ]
    table = {"t": [t for t, _ in rows], "k": [key for _, key in rows], "ms": [1] * len(rows)}
    options = {"column": "ms", "by": "k", "time": "t", "every": "1m", "check": "p95<9"}
    failures = ex.describe(table, **options).failures
    assert len(failures) == fails
    assert not fails or f"09:0{rows_of_b.index(0)}:00Z, k=b" in failures[0]
    assert not ex.describe(table, allow_gaps=True, **options).failures


def test_a_second_metric_that_is_a_rate_is_held_the_right_way(gate):
    slow, fast = go_times(scaled(2), " 50 MB/s"), go_times(STEADY, " 100 MB/s")
    assert (len(gate(fast, slow, "higher").failures), gate(slow, fast, "higher").failures) == (2, [])


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        (jmh([STEADY]), {"fail_if": "higher"}, "use fail_if='worse'"),
        (hyperfine(STEADY), {"threshold": 5}, "5ms or 5s"),
        (go("A\t1\t1 ns/op", "B\t1\t9 ns/op"), {"by": "goos"}, "would be pooled"),
        (hyperfine(STEADY), {"p": 0.95}, "write 95"),
        (hyperfine(STEADY), {"fail_if": "slower"}, "no verdict 'slower'"),
    ],
)
def test_a_gate_that_would_judge_something_else_is_refused(gate, text, options, message):
    with pytest.raises(ValueError, match=message):
        gate(text, text, **options)


def test_a_split_needs_its_baseline_under_a_gate():
    table = {"version": [2] * 50 + [1] * 50, "ms": [9] * 50 + [3] * 50}
    with pytest.raises(ValueError, match="baseline="):
        ex.compare_files(table, split="version", fail_if="worse")
    assert ex.compare_files(table, split="version", baseline=1, fail_if="worse").failures


@pytest.mark.parametrize(
    ("size", "names"), [(71, ["p50"]), (72, ["p50", "p95"]), (368, ["p50", "p95", "p99"])]
)
def test_the_default_rows(size, names):
    runs = [{"ms": np.arange(1, size + 1)}] * 2
    rows = ex.compare_files(runs, runs).rows
    assert ex.compare_files(runs, runs).to_polars()["measure"].to_list() == [*names, "count"]
    assert [row["measure"] for row in rows] == [*names, "count"]
    assert rows[0]["count"] == {"before": 2 * size, "after": 2 * size}


def test_repeats_show_their_medians_and_yuens_interval(gate):
    before, after = STEADY[:5], [*scaled(1.5)[5:9], 5000]
    (row,) = gate(go_times(before), go_times(after)).rows
    assert (row["before"], row["after"], row["verdict"]) == (np.median(before), np.median(after), "higher")
    test = stats.ttest_ind(np.log(after), np.log(before), equal_var=False, trim=0.2)
    limits = [math.expm1(limit) for limit in test.confidence_interval(1 - 0.05 / 4)]
    assert [row["change"]["low"], row["change"]["high"]] == pytest.approx(limits)


@pytest.mark.parametrize(
    "name", [name for name in gates.SAME_CODE if not name.startswith(("36", "200", "50"))]
)
def test_the_same_code_seldom_fails(name):
    # The benchmark runs ten times as many trials or more, and the large cases too.
    assert gates.share_failing(gates.SAME_CODE[name][0], 20) <= 0.05


@pytest.mark.parametrize(
    "name", [name for name in gates.REGRESSIONS if not name.startswith(("one of 200", "one of 50"))]
)
def test_a_regression_fails(name):
    trials = 4 if "one of" in name else 60
    assert gates.share_failing(gates.REGRESSIONS[name][0], trials) >= 0.85


@pytest.mark.parametrize("fail_if", ["worse", "higher"])
@pytest.mark.parametrize("options", [{"p": 99}, {"p": 50, "column": "ms", "top": 1, "threshold": 3}])
def test_naming_percentiles_keeps_the_watch_on_counts_and_failures(gate, fail_if, options):
    whole, fewer, failing = (
        ["k,ms\n" + text] * 3 for text in ("a,5\n" * 900, "a,5\n" * 400, "a,5\na,\n" * 900)
    )
    (failure,) = gate(whole, fewer, fail_if, **options).failures
    assert "count is lower (-55.6%); if the runs differ in length, give ignore_count=True" in failure
    assert not gate(whole, fewer, fail_if, ignore_count=True, **options).failures
    assert "missing is higher" in gate(whole, failing, fail_if, ignore_count=True, **options).failures[0]


@pytest.mark.parametrize(("before", "after"), [(1e-300, 1e300), (-1.7e308, 1.7e308), (5e-324, 1)])
@pytest.mark.parametrize("runs", [1, 2])
def test_values_too_far_apart_are_named(before, after, runs):
    sides = [[[value] * 9] * runs for value in (before, after)]
    with pytest.raises(ValueError, match=r"p50 run from .* too far apart"):
        ex.compare(*sides, 50)
    with pytest.raises(ValueError, match="too far apart"):
        ex.compare_files(*([{"ms": run} for run in side] for side in sides))
