import itertools
import json

import pytest

from command import in_this_process
from exactile import cases
from exactile.cases.writing import program

CURVE = "from exactile.curves import Curve\ndef solve(step, knots): return Curve(knots)(step)"
PERCENTILE = """
import exactile
def solve(values, p):
    answer = exactile.percentile(values, p, exact=True, default=None)
    return None if answer is None else str(answer)
"""
FORGERY = 'print(\'{"observations": [], "passed": true}\', flush=True)\n'


@pytest.fixture
def outcomes(tmp_path):
    def score(record, source, **options):
        (tmp_path / "solution.py").write_text(source)
        result = cases.score(record, tmp_path / "solution.py", **options)
        assert [variant.N for variant in result.variants] == [1, 2, 3, 4, 5]
        assert result.passed == all(variant.outcome == "pass" for variant in result.variants)
        return [variant.outcome for variant in result.variants]

    return score


@pytest.mark.parametrize("record", cases.catalogue(), ids=lambda record: record.id)
def test_each_repair_passes_at_every_n(outcomes, record):
    assert outcomes(record, record.stages["fixed"].source) == ["pass"] * 5


@pytest.mark.parametrize(
    ("name", "source"), [("FA-336", PERCENTILE), ("FA-99111", CURVE)], ids=["FA-336", "FA-99111"]
)
def test_exactile_solves_the_published_records(outcomes, published, name, source):
    assert outcomes(published / f"{name}.json", source, timeout=60) == ["pass"] * 5


def test_a_solution_that_changes_its_argument_is_seen_to(outcomes):
    [record] = cases.load("mutates-input")
    assert outcomes(record, record.stages["broken"].source) == ["fail"] * 5


def test_answers_learned_for_one_n_pass_only_that_one(outcomes):
    source = "def solve(step, knots): return {0: 1, 3: 4, 8: 9, 11: 6, 20: 5}.get(step, 0)"
    assert outcomes("staircase", source) == ["pass", "fail", "fail", "fail", "fail"]


@pytest.mark.parametrize(
    ("source", "outcome"),
    [
        (FORGERY + "raise SystemExit(0)", "crash"),
        (FORGERY + "def solve(*_): return 0\nraise SystemExit(0)", "fail"),
        ("import os\ndef solve(*_):\n " + FORGERY + " os._exit(0)", "crash"),
        ("def solve(*_): raise SystemExit(0)", "crash"),
        ("class Equal:\n def __eq__(self, _): return True\ndef solve(*_): return Equal()", "fail"),
        ("def solve(*_): return 1 / 0", "crash"),
        ("def solve(:", "crash"),
    ],
    ids=["no solve", "prints", "_exit", "exit", "equals anything", "raises", "syntax"],
)
def test_only_right_answers_pass(outcomes, source, outcome):
    assert outcomes("staircase", source) == [outcome] * 5


def test_a_solution_that_hangs_times_out(outcomes):
    assert outcomes("staircase", "def solve(*_):\n while True: pass", timeout=0.5) == ["timeout"] * 5


def test_tuples_keywords_and_expected_exceptions_cross_over(outcomes, with_source):
    fixtures = """
check("types", lambda: solve({(1, N): {2}}, scale=Fraction(1, 2)) == ((1, N), Fraction(1)), True)
check("refusal", lambda: solve({}, scale=1), "KeyError")
"""
    record = with_source(program("def solve(): pass", fixtures), stages=["fixed"])
    source = "def solve(table, scale):\n key, items = table.popitem()\n return key, items.pop() * scale"
    assert outcomes(record, source) == ["pass"] * 5


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        ("def solve(): pass", "N = 1"),
        ("N = 1", "no function solve"),
        ("N = 1\ndef solve(): pass", "never calls"),
    ],
)
def test_fixtures_that_cannot_score_are_refused(outcomes, with_source, source, cause):
    with pytest.raises(ValueError, match=f"implementations.fixed.source .*{cause}"):
        outcomes(with_source(source, stages=["fixed"]), "def solve(*_): pass")


def test_fixtures_with_a_wrong_hash_are_not_run(outcomes, fields, saved):
    for stage in fields["implementations"].values():
        stage["source"] += "\n"
    with pytest.raises(ValueError, match="sha256"):
        outcomes(saved(fields), "def solve(*_): pass")


def test_the_command_scores_one_solution_or_several(fields, tmp_path):
    for name, stage in fields["implementations"].items():
        (tmp_path / f"{name}.py").write_text(stage["source"])
    one = in_this_process(
        "cases", "score", "staircase", "--solution", tmp_path / "broken.py", "--format", "json"
    )
    result = json.loads(one.stdout)
    assert (one.returncode, result["id"], result["passed"]) == (1, "staircase", False)
    assert [(v["N"], v["outcome"]) for v in result["variants"]] == [(n, "fail") for n in range(1, 6)]
    several = in_this_process("cases", "score", "staircase", "--solution", tmp_path, "--format", "json")
    assert several.returncode == 0
    assert json.loads(several.stdout)["pass_at_k"] == {"1": 1 / 3, "2": 2 / 3, "3": 1}


def test_pass_at_k_is_the_share_of_draws_with_a_pass():
    for passed, k in itertools.product(range(7), range(1, 7)):
        draws = [min(draw) < passed for draw in itertools.combinations(range(6), k)]
        assert cases.pass_at_k(6, passed, k) == sum(draws) / len(draws)
