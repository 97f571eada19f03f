"""The ways of calling, contracts as notes, misplaced indexes and schedules, on the functions in shapes.py."""

import bisect
import functools
import itertools
import math
import runpy
import statistics
from fractions import Fraction
from pathlib import Path

import pytest

import reference
from exactile import cases
from exactile.audit import audit

FILE = Path(__file__).with_name("shapes.py")
SHAPES = runpy.run_path(str(FILE))


@functools.cache
def audited(name):
    return audit(f"{FILE}:{name}", timeout=10)


# For each function: its definition, its fixed percentiles, its causes in order, and words from its notes.
PERCENTILES = {
    "Reporter.tail": ("linear", [], [], ""),
    "Window.at": ("linear", [], [], ""),
    "Recorder.lower_quartile": ("linear", [25], [], ""),
    "share_first": ("linear", [], [], ""),
    "middle": ("linear", [50], [], ""),
    "middle_in_place": ("higher", [50], ["mutates-input"], ""),
    "worst_percent": ("inverted_cdf", [99], [], ""),
    "several": ("linear", [], [], ""),
    "digest": ("linear", [50, 90], [], ""),
    "cut_points": ("linear", [], [], ""),
    "from_tally": ("inverted_cdf", [], ["float-rank"], ""),
    "of_sorted": ("linear", [], [], "wants sorted input"),
    "for_display": ("linear", [], [], "rounds to 2 decimals"),
    "above_zero": ("inverted_cdf", [], [], "refuses p=0"),
    "two_or_more": ("linear", [], [], "refuses one value"),
    "rank_as_index": ("inverted_cdf", [], ["off-by-one"], ""),
    "round_for_ceiling": ("inverted_cdf", [], ["round-for-ceiling"], ""),
    "round_and_wrap": ("inverted_cdf", [], ["round-for-ceiling", "negative-index"], ""),
    "wraps_at_zero": ("inverted_cdf", [], ["negative-index"], ""),
    "summary": (None, [50, 95], [], "p50 linear, p95 inverted_cdf"),
    "tails_in_ms": ("linear", [95], [], "multiplied by 1000"),
    "takes_a_share_for_a_percent": (None, [50, 95], ["unknown"], ""),
    "hinges": ("tukey_hinges", [25, 75], [], ""),
    "p95": ("upper_inverted_cdf", [95], ["off-by-one"], ""),
    "median_of_the_next_two": ("linear", [50], ["off-by-one"], ""),
    "p90_or_the_maximum": ("weibull", [90], [], "Up to 29 values"),
    "Recent.p90": ("linear", [90], [], "keeps 50 values"),
    "Run.percentile": ("linear", [], [], ""),
    "from_buckets": ("inverted_cdf", [], [], ""),
    "by_key": ("linear", [], [], ""),
    "documented": ("linear", [], [], "wants sorted input"),
    "forgets_to_sort": ("linear", [], ["unsorted-input"], ""),
    "median_of_first": ("linear", [50], [], ""),
    "strictly_inside": ("linear", [], [], "refuses p=100"),
    "median_of_pairs": ("linear", [50], [], ""),
    "quartile": ("linear", [25, 50, 75], [], ""),
    "median_to_cents": ("linear", [50], [], "rounds to 2 decimals"),
    "Namespace.percentile": ("linear", [], [], ""),
    "Draws.quantile": ("cunnane", [], [], ""),
    "Requests.p90": ("linear", [90], [], "only positive"),
    "median_of_rows": ("linear", [50], [], ""),
    "Cached.median": ("linear", [50], [], ""),
    "column_quartiles": ("linear", [25, 75], [], ""),
    "overview.at": ("linear", [], [], "wants sorted input"),
    "p999": ("weibull", [99.9], [], ""),
    "report.pct": ("linear", [], [], "wants sorted input"),
}


@pytest.mark.parametrize("name", PERCENTILES)
def test_percentiles(name):
    definition, fixed, causes, words = PERCENTILES[name]
    result = audited(name)
    assert result.verdict == ("faulty" if causes else "correct")
    assert (result.definition, result.percentiles) == (definition, fixed)
    assert [fault.cause for fault in result.faults] == causes
    assert words in " ".join(result.notes)


@pytest.mark.parametrize(
    "name",
    [
        "lookup",
        "lookup_in",
        "Ramp.rate",
        "inside_only",
        "gap_outside",
        "refuses_outside",
        "runs_on",
        "from_records",
        "row_at",
    ],
)
def test_curves(name):
    result = audited(name)
    assert (result.verdict, result.contract) == ("correct", "curve")
    assert ("refuses steps outside the knots" in " ".join(result.notes)) == ("side" in name)


@pytest.mark.parametrize(
    ("name", "shape", "faults", "words"),
    [
        ("rate_at", "linear rise, linear fall", [("no-clamp", 1001)], "0.001 at step 100"),
        ("warm_cosine", "linear rise, cosine fall, constant", [], "to 0 at step 1,000"),
        ("long_warm_up", "linear rise, linear fall, constant", [], "to 0 at step 70,000"),
        ("drops", "constant, jump, constant", [], "jumps from 0.1 to 0.01 at step 3,000"),
        ("inverse_root", "linear rise, inverse square root fall", [("crash", 0)], "at step 4,000"),
        ("runs_out", "curved fall", [("crash", 5001)], "to 0 at step 5,000"),
    ],
)
def test_schedules(name, shape, faults, words):
    result = audited(name)
    assert (result.contract, result.shape) == ("schedule", shape)
    assert [(fault.cause, fault.input["step"]) for fault in result.faults] == faults
    assert words in " ".join(result.notes)


@pytest.mark.parametrize(
    "name", ["approximate_percentile", "median_of_two", "decay_rate", "two_segments", "percentile_among"]
)
def test_an_estimate_or_a_doubtful_call_is_not_blamed(name):
    assert audited(name).verdict == "not-audited"


@pytest.mark.parametrize(
    ("rate", "verdict", "faults"),
    [
        (lambda step: step / 1000 if step < 1000 else 3e-4 * 0.9999**step, "faulty", [("no-clamp", 999)]),
        (lambda step: 0.1 * (step + 1) if step < 5 else 0.1, "faulty", [("no-clamp", 4)]),
        (lambda step: 3e-4 * step / 500 if step < 500 else 500 / step, "faulty", [("unknown", 499)]),
        (lambda step: 3e-4 * (1 - step / 5000) ** 2, "faulty", [("no-clamp", 10**8)]),
        (lambda step: min(step / 10, 1) if step < 50 else 3e-4, "faulty", [("no-clamp", 49)]),
        (lambda step: 3e-4 * step / 500, "not-audited", []),
        (lambda step: min(step / 5, 1) * 0.01 ** (step >= 30), "correct", []),
        (lambda step: step / 5 if step < 5 else 0.25 ** (step - 5), "correct", []),
        (lambda step: 0.01 + step % 100 / 100, "correct", []),
        (lambda step: step / (step + 100), "correct", []),
    ],
)
def test_a_schedule_is_correct_only_if_its_peak_is_seen_and_met(rate, verdict, faults):
    result = audit(rate, timeout=10)
    assert (result.verdict, [(f.cause, f.input["step"]) for f in result.faults]) == (verdict, faults)
    assert ("checked only for" in result.notes[-1]) == (verdict == "correct")


def lower(values, p):
    return sorted(values)[(len(values) - 1) * p // 100]


def percentiles(values):
    return lower(values, 50), 7 * lower(values, 99)


@pytest.mark.parametrize(
    ("function", "verdict"),
    [
        (lambda values: {"p50": lower(values, 50), "p99": 7 * lower(values, 99)}, "faulty"),
        (lambda values: {"p50": lower(values, 50), "p99": 1000 * lower(values, 99)}, "faulty"),
        (lambda values: {"median": lower(values, 50), "p90": -lower(values, 90)}, "faulty"),
        (
            lambda values: {
                f"p{p}": lower(values, min(p, 72)) for p in (1, 5, 10, 20, 25, 30, 40, 50, 60, 80)
            },
            "faulty",
        ),
        (lambda values: {0.5: lower(values, 50), 0.99: 7 * lower(values, 99)}, "not-audited"),
        (percentiles, "not-audited"),
        (lambda values: {"p50": lower(values, 50), "p99": 0}, "not-audited"),
        (lambda values: {"p50": lower(values, 50), "p99": None}, "not-audited"),
    ],
)
def test_no_named_percentile_is_passed_over(function, verdict):
    assert audit(function, timeout=10).verdict == verdict


def test_the_report_names_the_results_that_were_not_checked():
    result = audit(lambda values: {"n": len(values), "p99": lower(values, 99), "p99_target": 200}, timeout=10)
    assert (result.verdict, result.percentiles) == ("correct", [99])
    assert "Not checked, in its result: ['n'], ['p99_target']." in result.notes


def from_counts(counts, p):
    rank = (sum(counts) - 1) * Fraction(str(p)) // 100
    return bisect.bisect_right(list(itertools.accumulate(counts)), rank)


def interp_from_the_upper_knot(x, xp, fp):
    at = min(max(bisect.bisect_right(xp, x), 1), len(xp) - 1)
    return fp[at] + (fp[at] - fp[at - 1]) * (x - xp[at - 1]) / (xp[at] - xp[at - 1])


def lr_of_settings(step, config):
    return config.lr * min(step / config.warmup_steps, 1)


def test_counts_a_faulty_table_and_an_object_of_settings():
    counted = audit(from_counts, timeout=10)
    assert (counted.verdict, counted.definition) == ("correct", "lower")
    assert "upper-knot-anchor" in [f.cause for f in audit(interp_from_the_upper_knot, timeout=10).faults]
    assert audit(lr_of_settings, timeout=10).shape == "linear rise, constant"


def test_a_schedule_that_cant_be_called_gets_a_wrapper_of_the_step():
    result = audit(f"{FILE}:lr_of_plan", timeout=10)
    assert "a schedule" in result.notes[0]
    assert result.wrapper.startswith("def wrapper(step):")


def test_a_frameworks_float32_is_no_fault(tmp_path):
    (tmp_path / "jnp.py").write_text("import numpy\ndef median(v): return numpy.median(numpy.float32(v))")
    (tmp_path / "f.py").write_text("import jnp\ndef median(values): return jnp.median(values)")
    result = audit(f"{tmp_path / 'f.py'}:median", timeout=10)
    assert (result.verdict, "float32" in result.notes[0]) == ("correct", True)


# Each cause's repair, made to `round_and_wrap` or `rank_as_index` and to nothing else in it.
REPAIRS = {
    ("round_and_wrap", "round-for-ceiling"): lambda n, q: min(math.ceil(n * q), n) - 1,
    ("round_and_wrap", "negative-index"): lambda n, q: max(min(round(n * q + Fraction(1, 2)), n) - 1, 0),
    ("rank_as_index", "off-by-one"): lambda n, q: max(math.ceil(n * q) - 1, 0),
}


@pytest.mark.parametrize(("name", "cause"), REPAIRS)
def test_the_repair_mends_the_input_shown(name, cause):
    [fault] = [fault for fault in audited(name).faults if fault.cause == cause]
    values, p = fault.input["values"], fault.input["p"]
    assert SHAPES[name](values, p) == fault.actual != fault.expected
    assert sorted(values)[REPAIRS[name, cause](len(values), Fraction(p, 100))] == fault.expected
    assert f"For p{p} of {len(values)} values" in fault.explanation


@pytest.mark.parametrize("name", ["rank_as_index", "round_for_ceiling", "wraps_at_zero"])
def test_a_fault_reaches_each_usual_percentile_at_the_least_n(name):
    def wrong(n, p):
        try:
            return SHAPES[name](list(range(n)), p) != reference.percentile(list(range(n)), p, "inverted_cdf")
        except IndexError:
            return True

    least = {str(p): next((n for n in range(1, 201) if wrong(n, p)), None) for p in (50, 90, 95, 99)}
    assert audited(name).faults[0].reaches == {p: n for p, n in least.items() if n}


@pytest.mark.parametrize(
    ("function", "stated"),
    [
        (lambda values, p: statistics.median(values), {"p": 50}),
        (lambda values, p: values[(len(values) - 1) * p // 100], {"sorted": True}),
        (
            lambda values, p: sorted(set(values))[(len(set(values)) - 1) * p // 100],
            {"ignore": "drops-duplicates"},
        ),
        (lambda values, p: sorted(values)[(len(values) - 1) * p // 100] + 0.004, {"decimals": 2}),
    ],
    ids=["p", "sorted", "ignore", "decimals"],
)
def test_a_stated_contract_is_no_fault(function, stated):
    assert audit(function, timeout=10).verdict == "faulty"
    assert audit(function, timeout=10, **stated).verdict == "correct"


class Kept:
    def __init__(self, values):
        self.values = values

    @property
    def median(self):
        return statistics.median_low(self.values)


@pytest.mark.parametrize(
    ("function", "definition"),
    [(statistics.median, "linear"), (statistics.quantiles, "weibull_extrapolated"), (Kept.median, "lower")],
    ids=["median", "quantiles", "a property"],
)
def test_callables(function, definition):
    result = audit(function, timeout=10)
    assert (result.verdict, result.definition) == ("correct", definition)


@pytest.mark.parametrize("name", ["from_tally", "p95"])
def test_a_record_holds_the_wrapper(name, tmp_path):
    audit(f"{FILE}:{name}", record=tmp_path / "r.json", timeout=10)
    [record] = cases.load(tmp_path / "r.json")
    assert f"def {name}(" in record.stages["broken"].source
    assert [stage.recorded["exit_code"] for stage in record.stages.values()] == [1, 0]
