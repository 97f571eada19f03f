import json
from pathlib import Path

import numpy as np
import pytest

import reference
from command import in_this_process
from exactile import cases
from exactile.audit import audit
from exactile.audit.percentile.repair import percentile_repair
from exactile.percentiles.methods import DEFINITIONS

SPECIMENS = Path(__file__).with_name("specimens.py")


def check_record(path, result):
    [record] = cases.load(path)
    assert cases.verify(record)[0].ok
    broken, fixed = record.stages["broken"].recorded, record.stages["fixed"].recorded
    assert (broken["exit_code"], fixed["exit_code"]) == (1, 0)
    failed = {seen["check"] for seen in broken["observations"] if not seen["passed"]}
    assert failed >= {fault.cause for fault in result.faults}
    return record


@pytest.mark.parametrize(
    "name",
    [
        "takes_a_heap_for_sorted",
        "int_of_n_times_q",
        "weights_in_percent",
        "anchored_and_unclamped",
        "wraps_around_at_zero",
    ],
)
def test_a_record_holds_the_code_that_the_function_needs(name, tmp_path):
    result = audit(f"{SPECIMENS}:{name}", record=tmp_path / "r.json", timeout=10)
    source = check_record(tmp_path / "r.json", result).stages["broken"].source
    assert f"def {name}(" in source
    assert "def recipe_with_two_weights" not in source


def test_code_that_needs_numpy_is_replayed(tmp_path):
    result = audit(np.percentile, method="excel.exc", record=tmp_path / "r.json", timeout=10)
    record = check_record(tmp_path / "r.json", result)
    assert "numpy" not in record.stages["broken"].source
    for stage, outcome in (("broken", "fail"), ("fixed", "pass")):
        (tmp_path / "solution.py").write_text(record.stages[stage].source)
        assert {v.outcome for v in cases.score(record, tmp_path / "solution.py").variants} == {outcome}


def test_the_command_records_only_a_fault(tmp_path):
    record = tmp_path / "r.json"
    assert in_this_process("audit", f"{SPECIMENS}:integer_index", "--record", record).returncode == 0
    assert not record.exists()
    assert (
        in_this_process("audit", f"{SPECIMENS}:integer_index", "--method", 7, "--record", record).returncode
        == 1
    )
    assert json.loads(record.read_text())["format_version"] == 1
    assert in_this_process("cases", "verify", record).returncode == 0


def test_a_record_never_replaces_a_file(tmp_path):
    file = tmp_path / "f.py"
    file.write_text(source := "def f(values, p): return values[0]")
    (tmp_path / "notes.json").write_text(source)
    for there in (file, tmp_path / "notes.json"):
        done = in_this_process("audit", f"{file}:f", "--record", there)
        assert (done.returncode, "would replace" in done.stderr, there.read_text()) == (2, True, source)
    assert (
        "there is no folder" in in_this_process("audit", f"{file}:f", "--record", tmp_path / "a" / "r").stderr
    )


@pytest.mark.parametrize("method", reference.METHODS)
def test_each_written_repair_is_its_definition(method):
    program = {}
    exec("import math\nfrom fractions import Fraction" + percentile_repair(DEFINITIONS[method], 100), program)
    for count in range(1, 12):
        values = [index**3 for index in range(count, 0, -1)]
        for p in (*range(0, 101, 5), 99.9):
            exact = reference.percentile(values, str(p), method)
            assert program["solve"](values, p) == (None if exact is None else float(exact))
