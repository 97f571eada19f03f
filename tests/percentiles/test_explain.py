import json
import math
import re
from decimal import Decimal
from fractions import Fraction
from pathlib import Path
from typing import get_args

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import reference
from command import exactile
from exactile import percentile
from exactile.percentiles.explain.answers import Data, Inquiry, definitions, explain
from exactile.percentiles.methods import DEFINITIONS, MethodName

ROOT = Path(__file__).parents[2]
TOOLS = json.loads((ROOT / "tests" / "percentiles" / "data" / "tool_answers.json").read_bytes())
TENS = range(10, 101, 10)

samples = st.lists(st.integers(-1000, 1000), min_size=1, max_size=30) | st.lists(
    st.floats(-1e6, 1e6), min_size=1
)
percentiles = st.integers(0, 100) | st.fractions(0, 100, max_denominator=12)


def printed_json(*arguments, values):
    done = exactile(*arguments, "--format", "json", stdin="".join(f"{value}\n" for value in values))
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


@given(samples, percentiles)
def test_definitions_agree_with_the_reference(values, p):
    exact = {method: reference.percentile(values, p, method) for method in reference.METHODS}
    assert definitions(iter(values), p, exact=True) == exact
    assert definitions(values, [p]) == {m: [None if x is None else float(x)] for m, x in exact.items()}


@given(samples, st.lists(percentiles, min_size=1, max_size=3), st.sampled_from(reference.METHODS))
def test_explain_lists_exactly_the_definitions_that_agree(values, asked, method):
    def answers(method):
        return {p: reference.percentile(values, p, method) for p in asked}

    assert explain(values, answers(method)) == [m for m in reference.METHODS if answers(m) == answers(method)]


@pytest.mark.parametrize(
    ("got", "fits"),
    [
        *[(text, True) for text in ("29.17", " 29.2 ", "29", "2.917e1", "175/6", "29.166666666666664")],
        *[(text, False) for text in ("29.16", "29.20", "29.0", "29.16666666667001", "NA")],
        *[(number, True) for number in (175 / 6, 29.1666666666667, np.float32(175 / 6), Decimal("29.167"))],
        *[(number, False) for number in (29, np.int64(29), 29.17, 29.16666667, Fraction(2917, 100), None)],
    ],
    ids=repr,
)
def test_how_closely_an_answer_must_agree(got, fits):
    assert ("median_unbiased" in explain(TENS, {25: got})) == fits


def test_a_tie_is_printed_to_even_or_away_from_zero():
    def printable(values):
        return [text for text in ("4", "5", "6", "0.3", "0.4") if "linear" in explain(values, {50: text})]

    assert (printable([4, 5]), printable([5, 6])) == (["4", "5"], ["6"])
    assert printable([Decimal("0.3"), Decimal("0.4")]) == ["0.3", "0.4"]


@pytest.mark.parametrize("nothing", [None, math.nan, "#NUM!", ""])
def test_no_answer_is_an_answer(nothing):
    assert explain(TENS, {95: nothing}) == ["weibull_strict"]


def test_large_integers_and_infinities_are_not_blurred():
    large = [2**60, 2**60 + 20]
    assert (
        explain(large, {50: str(2**60 + 10)}) == explain(large, {50: 2**60 + 10}) == explain([0, 2], {50: 1})
    )
    assert "linear" in explain([1.0, 2.0, math.inf], {50: 2.0, 75: "inf"})
    assert "linear" not in explain([1.0, 2.0, math.inf], {75: 2.0})


def test_missing_values_follow_percentiles_rules():
    assert definitions(pd.Series([1, None, 3]), 50)["linear"] == 2
    assert math.isnan(definitions([1, math.nan, 3], 50)["linear"])
    assert explain([1, math.nan, 3], {50: 2}, nan_policy="omit") == explain([1, None, 3], {50: 2})


@pytest.mark.parametrize(
    ("values", "got", "cause"),
    [
        ([], {50: 1}, "no values"),
        (TENS, {}, "no answer to explain"),
        (TENS, {101: 1}, "outside"),
        (TENS, {50: "55,5"}, "decimal point"),
        (TENS, {50: "55ms"}, "not a number"),
        ([1, math.nan], {50: 1}, "NaN"),
    ],
)
def test_bad_input_is_named(values, got, cause):
    with pytest.raises(ValueError, match=cause):
        explain(values, got)


@pytest.mark.parametrize("sample", TOOLS["samples"])
def test_what_real_tools_printed_is_explained(sample):
    data = Data(np.array(TOOLS["samples"][sample], float), as_written=True)
    seen = set()
    for call in TOOLS["calls"]:
        answers = zip(TOOLS["percentiles"], call["answers"][sample], strict=True)
        got = tuple((p, text) for p, text in answers if text is not None)
        if not got or (call["definition"], got) in seen:
            continue
        seen.add((call["definition"], got))
        inquiry = Inquiry(data, got)
        found = inquiry.matches()
        if any(slip["sample"] == sample for slip in call.get("deviations", ())):
            found += inquiry.after_slips()
        assert call["definition"] in found, (call["tool"], call["call"])


def test_a_slip_that_floats_cannot_make_is_not_offered():
    assert Inquiry(Data(TENS), [(50, 60)]).after_slips() == {}


def test_the_command_groups_equal_answers():
    values = ["0.1", "0.2", "0.7", "NA", "0.4"]
    groups = printed_json("definitions", "-p", "p50,90", "--exact", values=values)
    assert sorted(name for group in groups for name in group["definitions"]) == sorted(reference.METHODS)
    assert len({str(group["percentiles"]) for group in groups}) == len(groups)
    for group in groups:
        for name in group["definitions"]:
            exact = {p: reference.percentile([v for v in values if v != "NA"], p, name) for p in ("50", "90")}
            assert group["percentiles"] == {p: x and str(x) for p, x in exact.items()}
            assert group["tools"][name] == list(DEFINITIONS[name].tools)


def test_the_command_names_a_percentile_that_tells_definitions_apart():
    result = printed_json("explain", "--got", "50=55.0", values=TENS)
    assert result["definitions"] == [m for m in reference.METHODS if reference.percentile(TENS, 50, m) == 55]
    p, answers = result["tell_apart"].values()
    exact = {name: reference.percentile(TENS, p, name) for name in result["definitions"]}
    assert answers == {name: value and float(value) for name, value in exact.items()}
    most = max(len({reference.percentile(TENS, p, name) for name in exact}) for p in range(101))
    assert len(set(exact.values())) == most


def test_the_command_names_slips_and_the_closest():
    slipped = printed_json("explain", "--got", "99.9=1000.0", values=range(1, 1001))["after_slip"]
    assert (
        "999.0000000000001" in next(s for s in slipped if s["definition"] == "inverted_cdf")["arithmetic"][0]
    )
    result = printed_json("explain", "--got", "95=95.61", values=TENS)
    assert result["definitions"] == []
    assert [(c["definition"], c["percentiles"]) for c in result["closest"]] == [("linear", {"95": 95.5})]


def test_a_percentile_given_twice_is_two_tools():
    got = ("--got", "95=95.5", "--got", "50=55", "--got", "p95=100", "--got", "50.0=50")
    first, second = printed_json("explain", *got, values=TENS)
    assert first["definitions"] == ["linear"]
    assert second["definitions"] == [
        m for m in reference.METHODS if [reference.percentile(TENS, p, m) for p in (95, 50)] == [100, 50]
    ]


@pytest.mark.parametrize("arguments", [["explain", "--got", "0.95=1.95"], ["definitions", "-p", "0.5,0.95"]])
def test_a_quantile_typed_for_a_percentile_is_pointed_out(arguments):
    assert "for the quantile 0.95, write 95" in exactile(*arguments, stdin="1\n2\n").stderr


def test_the_table_names_every_tool_within_100_columns():
    done = exactile("definitions", "-p", "0.1,50", stdin="0\n1000\n")
    assert max(map(len, done.stdout.splitlines())) <= 100
    assert set(re.split("[, \n]", done.stdout)) > {tool for own in DEFINITIONS.values() for tool in own.tools}
    assert "quantile" not in done.stderr


@pytest.mark.parametrize(
    "arguments",
    [
        ["explain"],
        ["explain", "--got", "95"],
        ["explain", "--got", "95=1", "--got", "95=2", "--got", "50=1"],
        ["definitions", "-p", "150"],
    ],
)
def test_bad_usage_gets_one_line(arguments):
    done = exactile(*arguments, stdin="1\n2\n")
    assert (done.returncode, done.stderr.count("\n")) == (2, 1)


def test_the_page_is_in_step_with_the_table():
    page = (ROOT / "docs" / "definitions.md").read_text()
    rows = [
        [cell.strip() for cell in row.split("|")[1:-1]] for row in page.splitlines() if row.count("|") == 6
    ]
    assert [row[0].strip("`") for row in rows[2:]] == list(DEFINITIONS)
    run = [(re.sub("[^a-z0-9]", "", call["tool"].lower()), call["definition"]) for call in TOOLS["calls"]]
    for (_, number, formula, example, tools), (name, own) in zip(rows[2:], DEFINITIONS.items(), strict=True):
        assert (number, formula) == (str(own.number or ""), own.formula)
        assert list(map(Fraction, example.split(", "))) == [
            reference.percentile(TENS, p, name) for p in (25, 50, 90)
        ]
        assert tuple(re.findall("`(.+?)`", tools)) == own.tools
        for tool in own.tools:
            stem = tool.partition(".")[0].replace("-", "")
            was_run = any(
                by == name and (stem in full if len(stem) > 1 else stem == full) for full, by in run
            )
            assert (f"**`{tool}`**" in tools) == was_run, tool


@pytest.mark.parametrize(
    ("tool", "values", "answers"),
    [
        *((tool, TENS, {90: 91}) for tool in ("k6", "prometheus", "julia", "SQL Server", "sql_server")),
        ("jmeter.dashboard", TENS, {90: 99}),
        ("spss", TENS, {90: 99}),
        ("mathematica", TENS, {50: 50, 91: 100}),
        # What these tools are published to give.
        ("bigquery", [0, 3, 1, 2], {1: 0.03, 50: 1.5, 90: 2.7}),
        ("spark", [0, 1, 2, 10], {10: 0.3, 40: 1.2, 50: 1.5}),
        ("snowflake", [10, 20, 25, 30], {25: 17.5}),
        ("stata", range(1, 101), {5: 5.5, 55: 55.5}),
        ("minitab", [6, 4, 9, 3, 2, 4, 11, 8, 6, 7], {25: 3.75, 75: 8.25}),
        ("splunk", range(1, 11), {50: 6, 90: 10, 95: 10}),
    ],
)
def test_tools_that_were_not_run(tool, values, answers):
    assert percentile(values, list(answers), method=tool).tolist() == list(answers.values())


def test_jmeter_holds_p_in_a_float32():
    done = exactile("explain", "--got", "95=90", "--format", "json", stdin="\n".join(map(str, TENS)))
    [slip] = [own for own in json.loads(done.stdout)["after_slip"] if own["definition"] == "closest_half_up"]
    assert "jmeter" in slip["tools"]
    assert "0.95 as a float32" in slip["arithmetic"][0]


def test_every_name_of_a_method_can_be_completed():
    names = {name for own in DEFINITIONS.values() for name in (own.name, *own.tools)}
    assert set(get_args(MethodName)) == names
