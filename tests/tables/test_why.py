"""`exactile why` and `why`, on made-up days."""

import datetime as dt
import json
import shlex
from fractions import Fraction

import numpy as np
import polars as pl
import pytest

from bench.suites.incidents import CASES, CAUSES, Day, is_right
from exactile import describe, why
from exactile.cli import main

FIELDS = CAUSES | {"tag0": 2, "tag1": 5}


def small_day(seed=0):
    return Day(seed, 20_000, FIELDS)


@pytest.fixture(scope="module")
def incident():
    day = small_day()
    planted = day.slow_down(2)
    return day.table(), planted.where


def places(table, **options):
    return [row["where"] for row in why(table, "ms", time="ts", **options).rows]


def run(capsys, *arguments):
    with pytest.raises(SystemExit) as ending:
        main(list(map(str, arguments)))
    printed = capsys.readouterr()
    assert ending.value.code == 0, printed.err
    return printed.out


def linear(values, p):
    ordered = sorted(Fraction(value) for value in values)
    rank, rest = divmod(Fraction(p, 100) * (len(ordered) - 1), 1)
    return float(ordered[rank] + rest * (ordered[min(rank + 1, len(ordered) - 1)] - ordered[rank]))


@pytest.mark.parametrize("case", CASES)
def test_what_was_planted_is_named_once(case):
    assert is_right(case, Day(1, 30_000, FIELDS))


@pytest.mark.parametrize("memory", [None, "1MB"])
def test_the_figures_are_exact(memory):
    day = Day(2, 40_000, FIELDS)
    day.slow_down(0)
    table = day.table()
    result = why(table, "ms", time="ts", memory=memory)
    (row,) = result.rows
    start, end = (dt.datetime.fromisoformat(row[side]) for side in ("start", "end"))
    is_inside = pl.col("ts").is_between(start, end, closed="left")
    for side, values in (
        ("during", table.filter(is_inside)["ms"]),
        ("usual", table.filter(~is_inside)["ms"]),
    ):
        assert row[side] == {"50": linear(values, 50), "95": linear(values, 95)}
    assert list(row) == ["where", "start", "end", "count", "usual", "during"]
    assert row["count"] == table.filter(is_inside).height
    assert any("searched a random" in note for note in result.notes) == bool(memory)


@pytest.mark.parametrize("kind", ["csv", "ndjson", "parquet"])
def test_the_command_of_a_finding_shows_its_rows(tmp_path, capsys, kind):
    day = small_day(3)
    day.factors[
        (day.codes["path"] == 0) & (day.codes["client"] == 1) & (abs(day.seconds - 50_400) < 3600)
    ] *= 8
    versions = {"client-0": "4.1", "client-1": "4.10"}
    table = day.table().with_columns(pl.col("client").replace(versions))
    getattr(table, f"write_{kind}")(path := tmp_path / "a day")
    (row,) = json.loads(run(capsys, "why", path, "-c", "ms", "--time", "ts", "--format", "json"))
    assert row["where"] == {"path": "/route0/:id", "client": "4.10"}
    command = shlex.split(run(capsys, "why", path, "-c", "ms", "--time", "ts").splitlines()[-1])
    assert len(json.loads(run(capsys, *command[1:], "--format", "json"))) == 10
    (same,) = json.loads(run(capsys, *command[1:-2], "--format", "json", "-p", "50,95"))
    assert (same["count"], same["percentiles"]) == (row["count"], row["during"])


def test_a_call_shows_the_rows_of_a_frame(incident):
    result = why(table := incident[0], "ms", time="ts")
    assert len(eval(result.commands[0], {"describe": describe, "table": table})) == 10
    assert result.to_polars()["count"].to_list() == [result.rows[0]["count"]]
    assert "describe(table" in repr(result)


def test_by_chooses_the_fields(incident):
    table, where = incident
    assert places(table, by=[*where, "tag0"]) == [where]
    with pytest.raises(ValueError, match="no column 'hots'"):
        places(table, by="hots")


def test_what_comes_of_slowness_does_not_explain_it(incident):
    table, where = incident
    median = pl.col("ms").median().over(pl.col("path").str.extract(r"/(\w+)"), "zone")
    status = pl.when(pl.col("ms") > 3 * median).then(504).otherwise(200)
    assert places(table.with_columns(status=status, upstream=(pl.col("ms") * 0.9).round())) == [where]


def test_a_new_release_does_not_explain_a_deploy():
    planted = (day := small_day()).slow_down(1, None, first=10, last=14)
    table = day.table().with_columns(release=np.where(day.seconds < planted.start, "old", "new"))
    assert places(table) == [planted.where]


def test_rare_stalls_are_found():
    day = small_day()
    day.factors[(abs(day.seconds - 50_400) < 3600) & (day.rng.random(20_000) < 0.08)] *= 20
    assert places(day.table()) == [{}]


def test_a_shift_from_constant_checks_to_real_traffic_is_no_finding():
    day = small_day()
    is_check = pl.Series(day.rng.random(20_000) < np.where(abs(day.seconds - 50_400) < 7200, 0.1, 0.9))
    table = day.table().with_columns(
        path=pl.when(is_check).then(pl.lit("/health")).otherwise("path"),
        ms=pl.when(is_check).then(0.0).otherwise("ms"),
    )
    assert places(table) == []


def test_stray_and_missing_cells_do_no_harm(incident):
    table, where = incident
    stray = table.head(4).with_columns(
        ts=pl.Series(
            [dt.datetime(1999, 1, 1), None, *table["ts"][:2].dt.replace_time_zone(None)]
        ).dt.replace_time_zone("UTC"),
        ms=pl.Series([1.0, 1.0, None, float("inf")]),
    )
    assert places(
        pl.concat([stray, table], how="vertical_relaxed").sample(fraction=1, shuffle=True, seed=0)
    ) == [where]


def test_durations_and_files(tmp_path):
    day = small_day()
    planted = day.slow_down(0)
    day.factors[day.codes["host"] != 1] = 1
    table = day.table().select("ts", "host", took=pl.format("{}ms", "ms"))
    for (host,), part in table.group_by("host"):
        part.drop("host").write_csv(tmp_path / f"{host}.csv")
    rows = why(
        tmp_path,
        "took",
        time="ts",
        since=dt.datetime.fromtimestamp(1_740_960_000 + planted.start - 86_400, dt.UTC),
    ).rows
    assert [row["where"] for row in rows] == [{"file": str(tmp_path / "host-1.csv")}]
    assert rows[0]["during"]["50"] < 10


def test_past_its_limits_it_says_how_it_narrows():
    rng = np.random.default_rng(0)
    table = {"ts": 1_740_960_000 + np.arange(3000), "ms": rng.random(3000)}
    many = {f"f{index}": rng.integers(0, 2, 3000) for index in range(26)}
    assert "first 24 fields, not 'f24', 'f25'" in why(table | many, "ms", time="ts").notes[0]
    wide = {f"{name}_id": rng.integers(0, 200, 3000) for name in "abc"}
    assert "left out 1 of 8 sets of fields" in why(table | wide, "ms", time="ts").notes[0]
    assert "only time was searched" in why(table | {"k": ["a"] * 3000}, "ms", time="ts").notes[0]


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        (lambda table: table.head(50), {"time": "ts"}, "too few rows"),
        (lambda table: table, {"time": "ts", "where": "host=none"}, "too few rows.*widen where"),
        (lambda table: table, {"time": "ts", "since": "2200-01-01"}, "too few rows.*widen since"),
        (lambda table: table, {}, "as in time='ts'"),
        (lambda table: table.drop("ts"), {}, "none was found"),
        (lambda table: table.with_columns(pl.col("ts").first()), {"time": "ts"}, "too few different times"),
        (lambda table: table.with_columns(other=1), {"time": "ts", "column": None}, "several numeric"),
    ],
)
def test_it_says_what_it_lacks(incident, change, options, message):
    with pytest.raises(ValueError, match=message):
        why(change(incident[0]), **{"column": "ms"} | options)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b'1.2.3.4 - - [03/Mar/2025:10:00:00 +0000] "GET / HTTP/1.1" 200 5 "-" "curl"\n' * 3, "log_format"),
        (b"\x1f\x8b\x08", "cut short"),
        (b"ts,ms\n", "has no rows"),
        (b"host,ms\na,1\n", "none was found among 'host', 'ms'"),
    ],
)
def test_with_no_time_named_a_fault_of_the_file_comes_first(save, content, message):
    with pytest.raises(ValueError, match=message):
        why(save(content))


def test_the_plot_names_the_finding(incident, tmp_path):
    table, where = incident
    why(table, "ms", time="ts", plot=tmp_path / "why.svg")
    assert all(f"{name}={label}" in (tmp_path / "why.svg").read_text() for name, label in where.items())


def test_a_lone_numeric_column_need_not_be_named(incident):
    result = why(incident[0].drop("request_id"), time="ts")
    assert ([row["where"] for row in result.rows], result.notes) == ([incident[1]], [])


def test_rows_with_no_time_are_no_all_clear(capsys, save):
    lines = (f"{'' if 300 <= minute < 420 else 1_740_960_000 + 60 * minute},10\n" for minute in range(600))
    printed = run(capsys, "why", save("ts,ms\n" + "".join(lines)), "-c", "ms", "--time", "ts")
    assert "trouble may hide in 120 rows" in printed
    assert "nothing was" not in printed


@pytest.mark.parametrize("share", [0.3, 1])
def test_values_that_go_missing_are_a_finding(tmp_path, capsys, share):
    planted = (day := small_day()).time_out(share)
    day.table().write_csv(path := tmp_path / "day.csv")
    result = why(path, "ms", time="ts", plot=tmp_path / "why.svg")
    (row,) = result.rows
    assert row["where"] == planted.where
    assert row["missing"]["usual"] < 7 < 80 * share < row["missing"]["during"]
    worst = json.loads(run(capsys, *shlex.split(result.commands[0])[1:], "--format", "json"))
    assert [own["ms"] for own in worst] == [None] * 10
    assert "% missing" in (tmp_path / "why.svg").read_text()


@pytest.mark.parametrize("blank", [None, "", "NA"])
def test_a_blank_value_of_a_field_is_a_condition(tmp_path, capsys, blank):
    day = small_day()
    day.factors[(day.codes["client"] == 2) & (abs(day.seconds - 50_400) < 3600)] *= 4
    day.table().with_columns(pl.col("client").replace("client-2", blank)).write_ndjson(
        path := tmp_path / "day"
    )
    result = why(path, "ms", time="ts")
    assert [row["where"] for row in result.rows] == [{"client": None}]
    (same,) = json.loads(run(capsys, *shlex.split(result.commands[0])[1:-2], "--format", "json"))
    assert same["count"] == result.rows[0]["count"]


@pytest.mark.parametrize("field", ["path", "host"])
def test_what_is_new_is_held_against_the_other_rows(field):
    planted = (day := small_day()).bring_in(field, 8)
    table = day.table()
    result = why(table, "ms", time="ts")
    (row,) = result.rows
    assert (row["where"], row["new"]) == (planted.where, True)
    is_new = pl.Series(day.codes[field] == CAUSES[field])
    assert row["usual"]["50"] == linear(table.filter(~is_new)["ms"], 50)
    assert row["during"]["95"] == linear(table.filter(is_new)["ms"], 95)
    assert "(new)" in result.to_text(200)


def test_a_files_only_column_of_times_need_not_be_named(incident, tmp_path):
    incident[0].write_csv(path := tmp_path / "day.csv")
    assert [row["where"] for row in why(path, "ms").rows] == [incident[1]]
    incident[0].with_columns(end="ts").write_csv(path)
    with pytest.raises(ValueError, match="as in time='ts'"):
        why(path, "ms")


def test_a_date_beside_the_times_is_not_the_column_of_times(incident, tmp_path):
    incident[0].select(pl.col("ts").dt.date().alias("date"), pl.all()).write_csv(path := tmp_path / "day.csv")
    assert [row["where"] for row in why(path, "ms").rows] == [incident[1]]


def test_most_lines_of_a_log_may_be_other_messages(incident):
    table, where = incident
    others = pl.concat([table.select("ts", msg=pl.lit("debug"))] * 15)
    assert places(pl.concat([table.with_columns(msg=pl.lit("request")), others], how="diagonal"))[0] == where
