"""Paths through JSON's arrays, and the reports of benchmark tools."""

import json
import random
import shutil
import subprocess
from fractions import Fraction

import pytest

from exactile import _kernel, describe

RUNS = {
    "n": 2,
    "runs": [{"k": "a", "ms": [1, 2], "ok": [1, 0]}, {"k": "b", "ms": [[3], [4, 5]], "ok": [1, 1, 1]}],
}


def summary(rows):
    return [(*row["group"].values(), row["count"], row["max"]) for row in rows]


@pytest.mark.parametrize(
    "text",
    [
        json.dumps(RUNS),
        json.dumps(RUNS, indent=1),
        json.dumps([RUNS]),
        json.dumps(RUNS).replace(", ", ",\n "),
    ],
)
def test_a_path_goes_through_arrays(rows, text):
    assert summary(rows(text, "runs.ms", by="runs.k", name="data")) == [("a", 2, 2), ("b", 3, 5)]
    assert summary(rows(text, "runs.ms", by="n", where="runs.ok=0", name="data")) == [(2, 1, 2)]


def test_arrays_in_json_lines(rows):
    text = '{"k": "a", "x": [1, 2], "y": [7]}\n{"k": "b", "x": 3, "y": []}\n{"k": "c", "x": []}\n'
    assert summary(rows(text, "x", by="k", name="data")) == [("a", 2, 2), ("b", 1, 3), ("c", 0, None)]
    assert summary(rows(text, ["x", "y"], name="data")) == [(3, 3), (1, 7)]
    assert summary(rows('{"tags": ["a", "b"], "v": 1}\n' * 2, by="tags", name="data")) == [
        ('["a", "b"]', 2, 1)
    ]


@pytest.mark.parametrize(
    ("column", "options", "message"),
    [
        (["n", "runs.ms"], {}, "'n' would count once for each item"),
        ("runs.other", {}, "no column 'runs.other'.*'runs.k'"),
        (None, {}, "one record, with numbers in its arrays: .*'runs.ms'"),
    ],
)
def test_arrays_that_leave_a_doubt(rows, column, options, message):
    with pytest.raises(ValueError, match=message):
        rows(json.dumps(RUNS), column, name="data", **options)


def test_arrays_of_two_lengths_are_not_paired(rows):
    with pytest.raises(ValueError, match=r"line 1: .* differ in length"):
        rows('{"k": ["a", "b"], "v": [1, 2, 3]}\n', "v", by="k", name="data")


def test_a_single_record_is_judged_by_its_samples(rows):
    (row,) = rows('{"count": 2, "data": [{"k": "a", "ms": 900}, {"k": "b", "ms": 5}]}', name="data")
    assert (row["column"], row["max"]) == ("data.ms", 900)


def test_lines_of_alternating_shapes_read_as_in_python():
    rng = random.Random(0)
    choices = [1, 2.5, "x", 'a"b', None, True, [1, {"z": 2}], {"q": 3}, {}]
    records = [{key: rng.choice(choices) for key in "abc" if rng.random() < 0.8} for _ in range(3000)]
    data = "".join(json.dumps(record) + "\n" for record in records).encode()
    split = _kernel.split_json(data, len(data), 10, [])
    found = {name: cells.texts() for name, cells in zip(split.names, split.take_columns(), strict=True)}
    for key in "abc":
        leaves = (record.get(key) for record in records)
        texts = [
            "" if own is None or type(own) is dict else own if type(own) is str else json.dumps(own)
            for own in leaves
        ]
        assert found[key] + [""] * (len(texts) - len(found[key])) == texts


def test_real_hyperfine(tmp_path):
    if not shutil.which("hyperfine"):
        pytest.skip("hyperfine is not installed")
    path = tmp_path / "report.json"
    arguments = [
        "hyperfine",
        "-N",
        "-i",
        "-r",
        "3",
        "--export-json",
        path,
        "-L",
        "program",
        "true,false",
        "{program} a",
    ]
    subprocess.run(arguments, check=True, capture_output=True)
    times = {
        own["command"]: own["times"] for own in json.loads(path.read_text(), parse_float=Fraction)["results"]
    }
    result = describe(path, p=50)
    assert [(row["column"], row["unit"], row["group"], row["mean"]) for row in result.rows] == [
        ("value", "s", {"benchmark": name}, float(sum(times[name]) / 3)) for name in ("false a", "true a")
    ]
    assert "'false a' failed in 3 runs" in result.notes[0]
    assert [row["group"] for row in describe(path, by="program", where="exit_code=0").rows] == [
        {"program": True}
    ]


def jmh(name, mode, unit, **data):
    return {
        "benchmark": name,
        "mode": mode,
        "params": {"n": "5"},
        "primaryMetric": {"scoreUnit": unit, **data},
    }


def google(name, time, unit="ns", **more):
    return {"name": name, "real_time": time, "cpu_time": 1, "time_unit": unit, **more}


@pytest.mark.parametrize(
    ("report", "unit", "expected"),
    [
        (
            {
                "machine_info": {"cpu": {"count": 8}},
                "benchmarks": [{"name": "t[1]", "stats": {"data": [0.1, 0.3]}}],
            },
            "s",
            [("t[1]", 2, 0.3)],
        ),
        (
            {
                "context": {"num_cpus": 4},
                "benchmarks": [
                    *(google("f", 900), google("f", 950), google("f_mean", 925, run_type="aggregate")),
                    *(google("g", 1.1, "ms"), google("h", 0, error_occurred=True)),
                ],
            },
            "ns",
            [("f", 2, 950), ("g", 1, 1_100_000), ("h", 0, None)],
        ),
        (
            [
                jmh("a.f", "avgt", "us/op", rawData=[[1, 2], [3]]),
                jmh("a.g", "sample", "us/op", rawDataHistogram=[[[[1.5, 4], [9, 1]]]]),
            ],
            "us",
            [("a.f:n=5", 3, 3), ("a.g:n=5", 5, 9)],
        ),
        (
            [jmh("f", "avgt", "s/op", rawData=[[2]]), jmh("f", "thrpt", "ops/s", rawData=[[0.5]])],
            None,
            [("f:n=5 (s)", 1, 2), ("f:n=5 (ops/s)", 1, 0.5)],
        ),
        (
            "goos: linux\npkg: x/a\ncpu: Some, CPU\nBenchmarkF/n=1-8 \t 100\t 12.5 ns/op\t 16 B/op\n"
            "BenchmarkF/n=1-8 \t 90\t 14 ns/op\t 16 B/op\nBenchmarkG-8 1 5 ns/op\nPASS\nok  \tx/a\t1.2s\n"
            "pkg: x/b\nBenchmarkH-8 1 7 ns/op\n",
            "ns",
            [("BenchmarkF/n=1-8", 2, 14), ("BenchmarkG-8", 1, 5), ("BenchmarkH-8", 1, 7)],
        ),
    ],
)
def test_a_report_needs_no_options(rows, report, unit, expected):
    found = rows(report if isinstance(report, str) else json.dumps(report, indent=1), name="data")
    assert summary(found) == expected
    assert {(row["column"], row.get("unit"), *row["group"]) for row in found} == {
        ("value", unit, "benchmark")
    }


@pytest.mark.parametrize(
    ("report", "message"),
    [
        ({"benchmarks": [{"name": "t", "stats": {"mean": 1}}]}, "no samples.*--benchmark-save-data"),
        ({"benchmarks": [google("f_mean", 1, run_type="aggregate")]}, "no samples"),
        ([jmh("f", "sample", "s/op", rawDataHistogram=[[[[1, 10**12]]]])], "limit"),
    ],
)
def test_a_report_that_is_refused(rows, report, message):
    with pytest.raises(ValueError, match=message):
        rows(json.dumps(report), name="data")


def test_reports_in_different_units_do_not_pool(save):
    files = [
        save(json.dumps({"benchmarks": [google("f", 1, unit)]}), f"{unit}.json") for unit in ("ns", "ms")
    ]
    with pytest.raises(ValueError, match="is in ns at first, and in ms"):
        describe(files)


def test_go_results_count_whatever_is_printed_among_them(save):
    text = (
        "goos: linux\nBenchmarkQuiet\nBenchmarkQuiet-8 \t 100\t 12 ns/op\t NaN hits/op\t +Inf x/op\n"
        "BenchmarkLogs-8  \tlistening on 8080\nready\n     100\t  5000 ns/op\t 16 B/op\n"
        "BenchmarkPrints-8\tno line break     100\t  70.5 ns/op\n"
        "--- BENCH: BenchmarkPrints-8\n    a_test.go:9:  100\t 1 ns/op\nBenchmarkKilled-8 \t"
    )
    result = describe(save(text, "bench.txt"))
    assert summary(result.rows) == [
        ("BenchmarkKilled-8", 0, None),
        ("BenchmarkLogs-8", 1, 5000),
        ("BenchmarkPrints-8", 1, 70.5),
        ("BenchmarkQuiet-8", 1, 12),
    ]
    assert "'BenchmarkKilled-8' started and gave no result" in result.notes[0]


def test_googles_counters_are_columns_and_a_slip_lists_them(rows):
    text = json.dumps({"context": {"num_cpus": 8}, "benchmarks": [google("a", 2, items_per_second=9)]})
    assert summary(rows(text, "items_per_second", name="data")) == [("a", 1, 9)]
    assert summary(rows(text, "benchmarks.real_time", name="data")) == [(1, 2)]
    with pytest.raises(ValueError, match="did you mean 'items_per_second'"):
        rows(text, "items", name="data")


def go_report(times, **settings):
    lines = [f"{key}: {value}" for key, value in ({"goos": "linux"} | settings).items()]
    return "\n".join([*lines, *(f"BenchmarkGet-4\t10\t{time} ns/op" for time in times), ""])


@pytest.mark.parametrize(
    ("key", "report"),
    [
        ("pkg", lambda name, time: go_report([time], pkg=name, cpu="one")),
        ("cpu", lambda name, time: go_report([time], pkg="one", cpu=name)),
        ("threads", lambda name, time: [jmh("f", "avgt", "s/op", rawData=[[time]]) | {"threads": name}]),
        ("mode", lambda name, time: [jmh("f", name, "s/op", rawData=[[time]]) | {"params": {"mode": "x"}}]),
        (
            "pkg",
            lambda name, time: {"context": {"executable": f"./{name}"}, "benchmarks": [google("f", time)]},
        ),
        (
            "pkg",
            lambda name, time: {
                "benchmarks": [{"name": "t", "fullname": f"{name}::t", "stats": {"data": [time]}}]
            },
        ),
    ],
)
def test_namesakes_in_several_files_stay_apart(save, key, report):
    reports = [report("a", 1), report("b", 9), report("b", 9)]
    files = [save(own if isinstance(own, str) else json.dumps(own), f"r{n}") for n, own in enumerate(reports)]
    found = describe(files).rows
    assert [(row["group"][key], row["count"], row["max"]) for row in found] == [("a", 1, 1), ("b", 2, 9)]
    assert list(found[0]["group"]) == [key, "benchmark"]
    assert list(describe(files[1:]).rows[0]["group"]) == ["benchmark"]


def test_a_parameter_gives_way_to_the_tools_own_column(rows):
    report = [jmh("f", "avgt", "s/op", rawData=[[n]]) | {"params": {"mode": n}} for n in (1, 2)]
    assert summary(rows(json.dumps(report), name="data")) == [("f:mode=1", 1, 1), ("f:mode=2", 1, 2)]
    assert summary(rows(json.dumps(report), name="data", by="user_mode")) == [(1, 1, 1), (2, 1, 2)]


def test_a_benchmark_with_only_aggregates_has_no_value(save):
    mean = google("g_mean", 5, run_type="aggregate", aggregate_name="mean", run_name="g")
    fit = {"name": "f_BigO", "run_type": "aggregate", "aggregate_name": "BigO", "run_name": "family"}
    result = describe(save(json.dumps({"benchmarks": [google("f", 1), mean, fit]}), "data"), check="p50<1s")
    assert summary(result.rows) == [("f", 1, 1), ("g", 0, None)]
    assert len(result.failures) == 1


@pytest.mark.parametrize(("first", "lines"), [("building", 200), ("ok  \tx/a\t0.1s", 20_000)])
def test_go_is_found_after_other_lines(rows, first, lines):
    before = f"{first}\n" + f"{'log ' * 30}\n" * lines
    assert summary(rows(before + go_report([5, 7]), name="data")) == [("BenchmarkGet-4", 2, 7)]


def test_go_as_json_whose_packages_take_turns(rows):
    pieces = ["BenchmarkGet-4   \t", "      10\t  5", " ns/op\n"]
    events = [{"Action": "start", "Package": "a"}, {"Action": "pass", "Package": "c", "Elapsed": 3}]
    events += [{"Action": "output", "Package": name, "Output": piece} for piece in pieces for name in "ab"]
    text = "".join(json.dumps(event) + "\n" for event in events)
    assert summary(rows(text, name="go.json")) == [(name, "BenchmarkGet-4", 1, 5) for name in "ab"]
    assert summary(rows(text, "Elapsed", name="go.json")) == [(1, 3)]


@pytest.mark.parametrize("indent", [None, 1])
def test_long_arrays_are_opened_a_piece_at_a_time(save, monkeypatch, indent):
    runs = [{"name": f'r"]{n}', "ms": [[n], list(range(9 * n))], "k": ["a"] * (9 * n + 1)} for n in range(6)]
    path = save(json.dumps({"host": "x", "runs": runs}, indent=indent), "runs.json")
    whole = describe(path, "runs.ms", by=["host", "runs.name", "runs.k"]).rows
    assert [row["count"] for row in whole] == [9 * n + 1 for n in range(6)]
    for name, size in (("arrays.PART_BYTES", 20), ("records.PART_BYTES", 20), ("arrays._PART_ITEMS", 4)):
        monkeypatch.setattr(f"exactile.tables.read.json.{name}", size)
    assert describe(path, "runs.ms", by=["host", "runs.name", "runs.k"]).rows == whole


@pytest.mark.parametrize("text", ['[{"v": 1},\n{"v": 2}', '[{"v": 1},\n{"v": ', '{\n"v": [1, 2],\n"k": "a'])
def test_a_document_that_is_cut_short(rows, text):
    with pytest.raises(ValueError, match="cut short"):
        rows(text, "v", name="data.json", skip_bad_lines=True)
