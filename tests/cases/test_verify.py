import json

import pytest

from command import exactile, in_this_process
from exactile import cases
from exactile.audit.findings import CAUSES
from exactile.cases.rebuild import built_records


def test_the_catalogue_has_a_verified_case_for_each_cause():
    done = exactile("cases", "verify", "--format", "json")
    results = json.loads(done.stdout)
    assert done.returncode == 0
    assert "isolation: " in done.stderr
    assert {result["id"] for result in results} == set(CAUSES)
    for result in results:
        assert result["ok"]
        seen = {
            name: (s["sha256_ok"], s["exit_code"], s["matches_record"])
            for name, s in result["stages"].items()
        }
        assert seen == {"broken": (True, 1, True), "attempt": (True, 1, True), "fixed": (True, 0, True)}


def test_the_catalogue_is_in_step_with_its_source():
    def timeless(records):
        return {record.id: {**record.fields, "provenance": None} for record in records}

    assert timeless(built_records()) == timeless(cases.catalogue())


def test_list_names_every_case():
    assert {
        row["id"] for row in json.loads(in_this_process("cases", "list", "--format", "json").stdout)
    } == set(CAUSES)


def test_published_records_verify(published):
    results = {result.id: (result.ok, list(result.stages)) for result in cases.verify(published)}
    assert results == {
        "FA-336": (True, ["broken", "attempt", "fixed"]),
        "FA-99111": (True, ["broken", "attempt"]),
    }


def test_a_withheld_repair_is_normal(fields, saved):
    del fields["implementations"]["fixed"], fields["verification"]["fixed"]
    [result] = cases.verify(saved(fields))
    assert (result.ok, list(result.stages)) == (True, ["broken", "attempt"])


def test_a_stage_with_a_wrong_hash_is_not_run(fields, saved, tmp_path, monkeypatch):
    monkeypatch.setenv("EXACTILE_SANDBOX", "off")
    fields["implementations"]["broken"]["source"] = f"open({str(tmp_path / 'ran')!r}, 'w')"
    done = exactile("cases", "verify", saved(fields), "--format", "json")
    [result] = json.loads(done.stdout)
    broken = result["stages"]["broken"]
    assert (done.returncode, result["ok"]) == (1, False)
    assert (broken["sha256_ok"], broken["exit_code"], broken["matches_record"]) == (False, None, False)
    assert result["stages"]["fixed"]["matches_record"]
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize(
    ("change", "problem"),
    [
        (lambda run: run["observations"][1].update(actual=2), "warm-up: actual is 1; the record has 2"),
        (lambda run: run["observations"].pop(), "made 5 observations; the record has 4"),
        (lambda run: run.update(exit_code=0), "exit_code is 1; the record has 0"),
        (lambda run: run.update(passed=True), "passed is False; the record has True"),
    ],
)
def test_a_difference_from_the_record_is_named(fields, saved, change, problem):
    change(fields["verification"]["broken"])
    [result] = cases.verify(saved(fields))
    assert (result.ok, result.stages["broken"].problem) == (False, problem)


@pytest.mark.parametrize(
    ("source", "problem"),
    [("1 / 0", "ZeroDivisionError"), ("import numpy", "numpy"), ("exit(1)", "status 1")],
)
def test_a_crash_is_not_taken_for_the_recorded_failure(with_source, source, problem):
    stage = cases.verify(with_source(source))[0].stages["broken"]
    assert (stage.exit_code, stage.matches_record) == (1, False)
    assert problem in stage.problem


def test_a_stage_that_hangs_is_stopped(with_source):
    stage = cases.verify(with_source("while True: pass"), timeout=0.3)[0].stages["broken"]
    assert (stage.exit_code, stage.matches_record, stage.problem) == (None, False, "ran out of time")


@pytest.mark.parametrize(
    "name", [["audit"], ["cases"], ["cases", "verify"], ["cases", "score"]], ids=" ".join
)
def test_help_states_the_isolation(name):
    assert "code that you trust" in " ".join(in_this_process(*name, "--help").stdout.split())
