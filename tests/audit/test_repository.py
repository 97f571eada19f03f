"""`exactile audit PATH...`: finding functions, loading only what they use, and accepted findings."""

import json
import re
import textwrap
from pathlib import Path

import pytest

from command import exactile, in_this_process
from exactile.audit import audit
from exactile.audit.repository.candidates import candidates_in
from exactile.audit.repository.settings import settings_for

LOWER = "sorted(values)[(len(values) - 1) * p // 100]"
# Any of these lines ends the process if it is run, and the function is then not audited.
WORK = "import os; os._exit(9)"
PROJECT = {
    "pyproject.toml": "",
    "app/__init__.py": WORK,
    "app/config.py": f"{WORK}\nPEAK = 0.5\nTOTAL = 400",
    "app/stats.py": f"""
        import a_missing_library

        def percentile(values, p):
            return {LOWER}

        def wraps(values, p):
            return sorted(values)[-(-len(values) * p // 100) - 1]

        class Timer:
            def plot(self):
                a_missing_library.plot(self.seen)

            def p95(self):
                return sorted(self.seen)[int(len(self.seen) * 0.95) - 1]

        def quantile_of(table, column):
            return table.loc[column].tail()

        def largest_share(rows, key):
            return sorted(rows, key=key)[-1] / len(rows)
    """,
    "app/train.py": f"""
        import argparse
        from .config import PEAK
        from app import config

        parser = argparse.ArgumentParser()
        parser.add_argument("--warmup", default=10)
        args = parser.parse_args()

        def get_lr(step):
            return PEAK * min(step / args.warmup, max(0, (config.TOTAL - step) / 390))

        for step in range(config.TOTAL):
            PEAK = get_lr(step)
            {WORK}
        {WORK}
    """,
    "app/old.py": "print 'a median'",
    ".hidden/a.py": "def median(values): return values[0]",
    "env/pyvenv.cfg": "",
    "env/a.py": "def median(values): return values[0]",
}


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_text(textwrap.dedent(text).lstrip("\n"), encoding="utf-8")


def test_a_repository_gets_one_table_and_can_accept_its_faults(tmp_path):
    write(tmp_path, PROJECT)
    done = exactile("audit", ".", "--timeout", 10, cwd=tmp_path)
    assert [" ".join(line.split()) for line in done.stdout.splitlines()[2:7]] == [
        "app/stats.py:13 Timer.p95 upper_inverted_cdf (p95) faulty off-by-one (p95)",
        "app/stats.py:6 wraps inverted_cdf faulty negative-index",
        "app/stats.py:16 quantile_of - not-audited -",
        "app/stats.py:3 percentile lower correct -",
        "app/train.py:9 get_lr linear rise, linear fall, constant correct -",
    ]
    assert (done.returncode, "disagree" in done.stdout) == (1, True)
    assert "isolation: " in done.stderr
    assert "skipped app/old.py: SyntaxError" in done.stderr.replace("\\", "/")

    table = done.stdout[done.stdout.index("[tool.exactile") :]
    write(tmp_path, {"pyproject.toml": table + '"app/stats.py:gone" = ["crash"]'})
    done = exactile("audit", "stats.py", "--format", "json", "--timeout", 10, cwd=tmp_path / "app")
    first = json.loads(done.stdout)[0]
    assert done.returncode == 0
    assert (first["file"], first["line"], first["function"]) == ("stats.py", 6, "wraps")
    assert (first["verdict"], first["accepted"]) == ("faulty", ["negative-index"])
    assert "no longer found: app/stats.py:gone crash" in done.stderr


def test_only_a_new_fault_fails(tmp_path):
    accepted = '[tool.exactile.audit]\nexclude = ["v*"]\naccepted = {"a.py:median" = ["mutates-input"]}'
    source = "def median(values):\n values.sort()\n return values[len(values) // 2]"
    write(tmp_path, {"pyproject.toml": accepted, "a.py": source, "vendor/b.py": source})
    assert in_this_process("audit", tmp_path, "--timeout", 10).returncode == 0
    assert in_this_process("audit", f"{tmp_path / 'a.py'}:median", "--timeout", 10).returncode == 0
    done = in_this_process("audit", tmp_path, "--timeout", 10, "--method", "linear")
    assert (done.returncode, '"a.py:median" = ["other-definition", "mutates-input"]' in done.stdout) == (
        1,
        True,
    )


@pytest.mark.parametrize(
    "start",
    [
        "total = len(open('absent').read())",
        f"def train():\n {WORK}\ntotal = 10\ntotal = train()",
        "if __name__ == '__main__':\n total = 10",
        "from absent import *",
        "sizes = [10]\nsizes.append(len(open('absent').read()))\ntotal = sizes[-1]",
    ],
    ids=["data", "training", "main", "a star", "a table"],
)
def test_a_name_that_cannot_be_had_is_not_made_up(tmp_path, start):
    write(tmp_path, {"train.py": f"{start}\ndef get_lr(step): return 1 / (step + total)"})
    result = audit(f"{tmp_path / 'train.py'}:get_lr", timeout=10)
    assert (result.verdict, "total is not available" in result.notes[0]) == ("not-audited", True)


@pytest.mark.parametrize(
    ("source", "name"),
    [
        ("def f(step): return base_lr / (step + 1)\ndef main(): base_lr = 1", "base_lr"),
        ("def f(p): return sorted(values)[(len(values) - 1) * p // 100]", "values"),
        ("def f(values, p): return sorted(values)[math.floor((len(values) - 1) * p / 100)]", "math"),
        (f"def f(values, p): return {LOWER} if p < 100 else largest(values)", "largest"),
    ],
)
def test_a_name_that_is_defined_nowhere_is_a_crash(tmp_path, source, name):
    write(tmp_path, {"f.py": source})
    result = audit(f"{tmp_path / 'f.py'}:f", timeout=10)
    [fault] = result.faults
    assert (fault.cause, fault.actual) == ("crash", f"NameError: name '{name}' is not defined")
    assert "Define or import" in str(result)


def test_auditing_nothing_fails_and_says_that_there_is_no_sandbox(tmp_path):
    write(tmp_path, {"a.py": "def add(a, b): return a + b"})
    done = exactile("audit", tmp_path, "--format", "json", "--no-sandbox")
    assert (done.returncode, json.loads(done.stdout)) == (2, [])
    assert "found no function to audit" in done.stderr
    assert "run only code that you trust" in done.stderr


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("[tool", "is not TOML"),
        ("[tool.exactile.audit]\naccept = []", "not accept"),
        ('[tool.exactile.audit]\naccepted = ["a.py:f"]', "lines such as"),
        ('[tool.exactile.audit]\nexclude = "vendor"', "a list of paths"),
        ('[tool.exactile.audit.accepted]\n"a.py:f" = ["float_rank"]', "'float_rank', which is not one of"),
    ],
)
def test_bad_settings_are_named(tmp_path, text, cause):
    write(tmp_path, {"pyproject.toml": text})
    with pytest.raises(ValueError, match=cause):
        settings_for(tmp_path)


def test_every_shape_is_a_candidate():
    shapes = Path(__file__).with_name("shapes.py")
    defined = set(re.findall(r"^ *def ([a-z]\w*)", shapes.read_text(encoding="utf-8"), re.MULTILINE))
    found = {candidate.name.rpartition(".")[2] for candidate in candidates_in(shapes)}
    # The last three are schedules, but none of their names says so.
    assert defined - found == {"add", "observe", "drops", "inverse_root", "runs_out"}


def test_code_that_does_other_work_is_no_candidate(tmp_path):
    source = """
        def prune(files, share):
            for file in sorted(files)[: int(len(files) * share)]:
                os.remove(file)
            return files[0]
        def test_median(values): return values
        def plot_percentiles(values): return values
    """
    write(tmp_path, {"a.py": source})
    assert candidates_in(tmp_path / "a.py") == []


@pytest.mark.parametrize(
    "start",
    [
        "try:\n from absent import order\nexcept ImportError:\n order = sorted",
        "KINDS = {}\ndef kind(f):\n KINDS[1] = f\n@kind\ndef g(v): return sorted(v)\n"
        "def order(v): return KINDS[1](v)",
        "KINDS = {}\nfor k in range(3):\n KINDS[k] = sorted\norder = KINDS[2]",
        "from helpers import *",
        "import sys, os\nsys.path.insert(0, os.path.dirname(__file__) + '/lib')\nfrom far import order",
        "def prepare():\n global order\n order = sorted\nprepare()",
        "def order(v): return sorted(v)\norder = order([2, 1])",
    ],
    ids=["a fallback", "a registry", "a table", "a star", "a path", "a global", "a result"],
)
def test_what_a_function_uses_is_loaded(tmp_path, start):
    source = f"{start}\ndef f(values, p): return {LOWER.replace('sorted', 'order')}"
    write(tmp_path, {"f.py": source, "helpers.py": f"order = sorted\n{WORK}", "lib/far.py": "order = sorted"})
    assert audit(f"{Path(tmp_path, 'f.py')}:f", timeout=10).definition == "lower"
