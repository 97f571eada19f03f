"""The ways in: files, callables and commands, and what happens when they misbehave."""

import json
import shlex
import shutil
import sys
from pathlib import Path

import pytest

from command import exactile, in_this_process
from exactile.audit import assert_correct, audit

EXAMPLES = Path(__file__).parents[2] / "examples"
LOWER = "sorted(values)[(len(values) - 1) * p // 100]"
needs_node = pytest.mark.skipif(not shutil.which("node"), reason="node is not installed")


def found(result):
    return [(fault.cause, fault.input) for fault in result.faults]


@pytest.fixture
def written(tmp_path):
    def write(source, name="f.py"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(source)
        return str(tmp_path / name)

    return write


def test_the_command_prints_the_same_json_each_time():
    arguments = ("audit", f"{EXAMPLES / 'handwritten.py'}:nearest_rank", "--format", "json", "--timeout", 10)
    first, second = exactile(*arguments), exactile(*arguments)
    result = json.loads(first.stdout)
    assert (first.returncode, first.stdout) == (1, second.stdout)
    assert "isolation: " in first.stderr
    assert (result["verdict"], result["definition"]) == ("faulty", "inverted_cdf")
    seen = [(fault["cause"], fault["actual"], fault["expected"]) for fault in result["faults"]]
    assert seen == [("mutates-input", [0, 1], [1, 0]), ("float-rank", 8, 7)]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ([], "name one thing"),
        (["f.py:f", "f.py"], "name one thing"),
        (["f.py", "--record", "r.json"], "FILE.py:FUNCTION"),
        (["absent"], "not a file or a folder"),
        (["f.py:f", "--p", "150"], "outside [0, 100]"),
        (["f.py:f", "--decimals", "-1"], "decimals=-1"),
        (["absent.py:f"], "absent.py is not a file"),
        (["f.py:g"], "no function g; it defines f"),
        (["bad.py:f"], "SyntaxError"),
        (["f.py:f", "--method", "linar"], "linear"),
        (["f.py:f", "--method", "linear", "--contract", "curve"], "a curve has none"),
        (["f.py:f", "--timeout", "nan"], "timeout"),
        (["--command", "./absent"], "not a program"),
        (["--command", f'"{sys.executable}" -c "exit(1)"'], "answered no call"),
        (["--command", f'"{sys.executable}" -c "print(dir)"'], "not an answer"),
        (["--command", f'"{sys.executable}" -c "print(5)"'], "ended after one answer"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_usage_gets_one_line(written, tmp_path, arguments, cause):
    written("def f(values, p): pass")
    written("def f(:", "bad.py")
    done = in_this_process("audit", *arguments, cwd=tmp_path)
    assert (done.returncode, done.stderr.count("\n")) == (2, 1)
    assert cause in done.stderr


def test_a_method_in_a_package_can_import_its_neighbours(written):
    written("", "package/__init__.py")
    written(f"def pick(values, p): return {LOWER}", "package/helper.py")
    source = (
        "from .helper import pick\nclass Stats:\n p = staticmethod(pick)\nif __name__ == '__main__': 1 / 0"
    )
    assert audit(written(source, "package/stats.py") + ":Stats.p", timeout=10).definition == "lower"


def test_the_assertion_takes_a_closure_and_reports_the_fault():
    def made(order):
        return lambda values, p: order(values)[(len(values) - 1) * p // 100]

    assert_correct(made(sorted), method="lower", timeout=10)
    with pytest.raises(AssertionError, match=r"(?s)unsorted-input.*values=\[1, 0\].*repair"):
        assert_correct(made(list), timeout=10)


def test_what_is_outside_the_contract_is_only_a_note(written):
    result = audit(
        written(f"import os\ndef f(values, p): return {LOWER} if values else os._exit(3)") + ":f", timeout=10
    )
    assert result.verdict == "correct"
    assert "an empty sample fails; p=-10 gives 3; p=150 raises IndexError" in result.notes[-1]


@pytest.mark.parametrize(
    ("edge", "error"),
    [("os._exit(3)", "status 3"), ("time.sleep(99)", "time limit"), ("bytes(2**32)", "MemoryError")],
)
def test_a_call_that_never_returns_is_a_crash(written, edge, error):
    if error == "MemoryError" and sys.platform != "linux":
        pytest.skip("Wine and macOS don't enforce the limit on memory")
    result = audit(
        written(f"import os, time\ndef f(values, p): return {LOWER} if p < 100 else {edge}") + ":f"
    )
    assert (result.definition, found(result)) == ("lower", [("crash", {"values": [0], "p": 100})])
    assert error in result.faults[0].actual


@needs_node
@pytest.mark.parametrize(
    ("right", "wrong", "expected"),
    [
        ("", "", []),
        ("sort((a, b) => a - b)", "sort()", ["unsorted-input"]),
        ("[...values]", "values", ["mutates-input"]),
        ("Math.ceil(position)", "Math.floor(position) + 1", ["crash"]),
    ],
)
def test_javascript(written, right, wrong, expected):
    script = written((EXAMPLES / "percentile.js").read_text().replace(right, wrong), "p.js")
    result = audit(command=["node", script], timeout=10)
    assert (result.definition, [fault.cause for fault in result.faults]) == ("linear", expected)


def python_command(written, answer, lines="sys.stdin"):
    source = f"import json, sys\nfor line in {lines}:\n globals().update(json.loads(line))\n print({answer})"
    return shlex.join([sys.executable, "-S", written(source)])


def test_a_command_may_read_all_first_and_print_bare_fractions(written):
    command = python_command(
        written,
        f"'%d/%d' % ({LOWER}).as_integer_ratio() if values and p in range(101) else None",
        "list(sys.stdin)",
    )
    result = audit(command=command, timeout=10)
    assert (result.verdict, result.definition) == ("correct", "lower")


def test_a_command_that_dies_on_an_input_is_started_again(written):
    command = python_command(written, "sorted(values)[int(len(values) * p // 100)]")
    result = audit(command=command, timeout=10)
    assert (result.definition, found(result)) == (
        "upper_inverted_cdf",
        [("crash", {"values": [0], "p": 100})],
    )
    assert "IndexError" in result.faults[0].actual


def test_a_command_that_logs_numbers_is_refused_and_not_misjudged(written):
    command = python_command(written, "len(values), max(values, default=0), sep='\\n'")
    with pytest.raises(ValueError, match="more lines than it read"):
        audit(command=command, timeout=10)


def test_a_function_that_cannot_be_called_gets_a_wrapper_to_paste(written):
    target = written("def tail(rows, column, *, level): return rows[0][column][level]") + ":tail"
    done = in_this_process("audit", target, "--timeout", 10)
    assert done.returncode == 2
    assert "is not-audited" in done.stdout
    assert "tail(rows, column, *, level)" in done.stdout
    assert "def wrapper(values, p):\n        return tail(rows=..., column=..., level=...)" in done.stdout
    with pytest.raises(AssertionError, match="not-audited"):
        assert_correct(target, timeout=10)


@pytest.mark.parametrize(
    ("source", "reason"),
    [
        ("def f(values, p): pass", "gave None"),
        ("def f(values, x): return 100 * sum(v <= x for v in values) / len(values)", "could not be called"),
        ("def f(values): return sum(values) / len(values)", "could not be called"),
        ("import absent\ndef f(values, p): return absent.f(values, p)", "No module named 'absent'"),
        (f"import absent\ndef f(values, p): return {LOWER} if p else absent.f()", "No module named 'absent'"),
        ("import absent\n@absent.jit\ndef f(values, p): pass", "No module named 'absent'"),
    ],
    ids=["no answer", "a rank", "a mean", "an import", "an import at an edge", "a decorator"],
)
def test_what_cannot_be_judged_is_not_called_faulty(written, source, reason):
    result = audit(written(source) + ":f", timeout=10)
    assert (result.verdict, result.faults) == ("not-audited", [])
    assert reason in result.notes[0]


def test_a_command_may_be_a_curve(written):
    command = python_command(written, "([y for x, y in knots if x <= step] or [knots[0][1]])[-1]")
    assert [fault.cause for fault in audit(command=command, timeout=10).faults] == ["staircase"]


def test_a_slow_import_inside_a_call_is_not_a_hang(written):
    for index in range(5):
        written("import time; time.sleep(0.4)", f"slow{index}.py")
    source = f"def f(values, p):\n if p == 100: import slow0, slow1, slow2, slow3, slow4\n return {LOWER}"
    assert audit(written(source) + ":f").verdict == "correct"


@pytest.mark.parametrize("contract", [None, "curve"])
def test_a_function_that_always_hangs_is_not_audited(written, contract):
    result = audit(written("def f(*_):\n while True: pass") + ":f", contract=contract, timeout=0.2)
    assert (result.verdict, "time limit" in result.notes[0]) == ("not-audited", True)


def test_running_out_of_time_on_a_large_sample_is_a_note(written):
    result = audit(
        written(f"import time\ndef f(values, p): return {LOWER} if len(values) < 500 else time.sleep(99)")
        + ":f"
    )
    assert result.verdict == "correct"
    assert "values it fails: no answer within the time limit" in " ".join(result.notes)


def test_the_callers_variables_do_not_reach_the_code(written, monkeypatch):
    monkeypatch.setenv("A_MADE_UP_SETTING", "1")
    rate = "-1 if 'A_MADE_UP_SETTING' in __import__('os').environ else 1"
    assert audit(written(f"def get_lr(step): return {rate}") + ":get_lr", timeout=10).verdict == "correct"
    assert audit(command=python_command(written, rate), contract="schedule", timeout=10).verdict == "correct"
