"""`exactile compare`."""

import csv
import json

import numpy as np
import pytest

import exactile as ex
from exactile.cli import main

ROUTES = {"/a": 20, "/b": 100}


@pytest.fixture
def run(capsys):
    """The status, standard output and standard error of the command, run in this process."""

    def call(*arguments):
        with pytest.raises(SystemExit) as stop:
            main(["compare", *map(str, arguments)])
        return stop.value.code, *capsys.readouterr()

    return call


def load_test(seed, slower=1.0, size=1500):
    rng = np.random.default_rng(seed)
    scales = {"/a": ROUTES["/a"], "/b": ROUTES["/b"] * slower}
    return {route: np.round(scale * rng.lognormal(0, 0.2, size), 2) for route, scale in scales.items()}


def text_of(test, suffix=""):
    return "route,ms\n" + "".join(
        f"{route},{value}{suffix}\n" for route, own in test.items() for value in own
    )


@pytest.fixture
def sides(save, tmp_path):
    """Three runs a side, in which /b gets 20% slower."""
    tests = {"old": [load_test(n) for n in range(3)], "new": [load_test(n, 1.2) for n in range(3, 6)]}
    for side, own in tests.items():
        (tmp_path / side).mkdir()
        for index, test in enumerate(own):
            save(text_of(test), f"{side}/{index}.csv")
    return tests, ["--before", tmp_path / "old", "--after", tmp_path / "new" / "*.csv", "--by", "route"]


def test_runs_agree_with_the_library_at_the_tables_confidence(run, sides):
    tests, options = sides
    status, printed, _ = run(*options, "-p", "50,95", "--format", "json", "--memory", "20KB")
    rows = json.loads(printed)
    assert status == 0
    assert [(row["group"], row["verdict"], row["basis"]) for row in rows] == [
        *[({"route": "/b"}, "higher", "runs")] * 2,
        *[({"route": "/a"}, "same", "runs")] * 2,
    ]
    for row in rows:
        before, after = ([test[row["group"]["route"]] for test in own] for own in tests.values())
        expected = ex.compare(before, after, row["percentile"], confidence=1 - 0.05 / 4)
        assert [row["before"], row["after"]] == pytest.approx([expected.before.value, expected.after.value])
        change = expected.change
        assert row["change"] == pytest.approx({"value": change.value, "low": change.low, "high": change.high})


def test_the_gate(run, sides):
    _, options = sides
    status, _, said = run(*options, "--fail-if", "higher", "--top", "1")
    assert (status, said.count("ms, route=/b: p")) == (1, 3)
    assert (
        run(*options, "-p", "50,95", "--fail-if", "lower", "--fail-if", "inconclusive", "--ignore-count")[0]
        == 0
    )
    assert run(*options, "--fail-if", "higher", "--threshold", "50%")[0] == 0
    assert run(*options, "--fail-if", "higher", "--threshold", "0.05s", "--unit", "ms")[0] == 0
    assert run(*options, "--fail-if", "higher", "--threshold", "0.005s", "--unit", "ms")[0] == 1


def test_one_run_a_side_says_what_it_covers(run, save):
    files = save(text_of(load_test(0)), "a.csv"), save(text_of(load_test(1, 1.2)), "b.csv")
    for style in ("table", "markdown", "json", "csv"):
        _, printed, said = run(*files, "--by", "route", "--format", style)
        assert "sampling noise alone" in (printed if style in ("table", "markdown") else said)
    assert next(csv.DictReader(printed.splitlines()))["basis"] == "values"


@pytest.mark.parametrize("after", ["route,ms\n/a,1\n", "route,ms\n/a,1\n/b,\n", "route,ms\n", ""])
def test_no_data_is_never_a_pass(run, save, after):
    files = save("route,ms\n/a,1\n/b,2\n", "a.csv"), save(after, "b.csv")
    for ordered in (files, files[::-1]):
        status, printed, said = run(*ordered, "--by", "route", "--fail-if", "higher", "--format", "json")
        assert (status, "check failed" in said) == (1, True)
        assert all(row["verdict"] == "inconclusive" for row in json.loads(printed))


def test_a_group_on_one_side_is_reported_last(run, save):
    files = save("k,v\nx,1\ngone,5\n", "a.csv"), save("K,V\nx,2\n", "b.csv")
    status, printed, _ = run(*files, "--by", "k", "-p", "50", "--format", "json")
    last = json.loads(printed)[-1]
    assert (status, last["group"], last["before"], last["after"]) == (0, {"k": "gone"}, 5, None)
    assert last["reason"] == "no data after"
    assert "gone" not in run(*files, "--by", "k", "--where", "k=x")[1]


def test_split_compares_with_the_first_value_in_the_file(run, save):
    path = save(
        "build,ms\n"
        + "".join(f"old,{100 + n % 3}\nnew,{150 + n % 3}\nfix,{100 + n % 3}\n" for n in range(200))
    )

    def verdicts(*options):
        rows = json.loads(run(path, "--split", "build", "-p", "50", "--format", "json", *options)[1])
        return [(row["baseline"], row["group"]["build"], row["verdict"]) for row in rows]

    assert verdicts() == [("old", "new", "higher"), ("old", "fix", "same")]
    assert verdicts("--baseline", "new") == [("new", "fix", "lower"), ("new", "old", "lower")]


def test_benchmark_reports_need_no_options(run, save):
    def report(name, seconds):
        times = [seconds + n / 1000 for n in range(20)]
        result = {
            "command": "make",
            "mean": 1,
            "stddev": 0,
            "median": 1,
            "times": times,
            "exit_codes": [0] * 20,
        }
        return save(json.dumps({"results": [result]}), name)

    (row,) = json.loads(run(report("a.json", 1), report("b.json", 2), "-p", "50", "--format", "json")[1])
    assert (row["group"], row["unit"], row["verdict"]) == ({"benchmark": "make"}, "s", "higher")


def test_markdown_keeps_labels_as_text(run, save):
    path = save("k,v\n" + "<b>|x,1\n" * 9)
    assert (
        r"| \<b\>\|x | p50 | 1 | 1 | 0% | 0% to 0% | same |"
        in run(path, path, "--by", "k", "--format", "markdown")[1]
    )


def test_plot(run, sides, tmp_path):
    matplotlib = pytest.importorskip("matplotlib")
    with matplotlib.rc_context({"svg.fonttype": "none"}):
        run(*sides[1], "--unit", "ms", "--where", "route=/b", "--plot", tmp_path / "change.svg")
    drawing = (tmp_path / "change.svg").read_text()
    assert all(
        text in drawing for text in ("Distribution of ms: /b", "p50 higher, p95 higher", "3 runs a side")
    )


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["A"], "name two files"),
        (["--before", "A", "A", "--after", "A"], "put a glob in quotes"),
        (["A", "absent.csv"], "absent.csv"),
        (["A", "A", "--threshold", "big"], "--threshold big"),
        (["A", "A", "--threshold", "5ms"], "is not known"),
        (["A", "A", "--confidence", "100"], "--confidence 100"),
        (["A", "A", "--where", "v>9"], "no values in"),
        (["A", "--split", "k"], "only the value 'x'"),
        (["A", "--split", "k", "--baseline", "y"], "no values for 'y'"),
        (["A", "UNITS", "-c", "v"], "bare numbers in one run"),
    ],
)
def test_bad_input(run, save, arguments, cause):
    files = {"A": save("k,v\nx,1\nx,2\n"), "UNITS": save("k,v\nx,1ms\n", "units.csv")}
    status, printed, said = run(*(files.get(own, own) for own in arguments))
    assert (status, printed) == (2, "")
    assert cause in said


def test_a_group_that_some_runs_lack_is_named(run, sides, save):
    save(text_of({"/a": load_test(9)["/a"]}), "new/0.csv")
    assert "in only some of the runs: /b (2 of 3 after)" in run(*sides[1])[1]


def test_each_file_of_a_folder_is_a_run_however_the_sides_are_named(run, sides, tmp_path):
    old, new = tmp_path / "old", tmp_path / "new"
    assert run(old, new) == run("--before", old, "--after", new)
    assert "3 runs a side" in run(old, new)[1]


def test_benchmarks_of_two_names_are_compared_by_splitting(run, save):
    reports = [
        save(
            json.dumps({"results": [{"command": name, "times": [*range(least, least + 20)]}]}), f"{name}.json"
        )
        for name, least in (("old", 100), ("new", 200))
    ]
    assert "give --split benchmark" in run(*reports)[2]
    (row,) = json.loads(run(*reports, "--split", "benchmark", "-p", 50, "--format", "json")[1])
    assert (row["verdict"], row["basis"]) == ("higher", "runs")


def test_a_rate_is_said_to_run_the_other_way(run, save):
    metric = {"scoreUnit": "ops/s", "rawData": [[5, 6, 7]]}
    report = save(json.dumps([{"benchmark": "a", "mode": "thrpt", "primaryMetric": metric}]), "jmh.json")
    assert "a slowdown shows as lower" in run(report, report)[1]
