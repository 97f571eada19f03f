"""Answers that can be checked by hand, that real tools gave, and that other libraries get wrong."""

import json
from decimal import Decimal
from fractions import Fraction
from math import inf, nan
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import exactile as ex
import reference
from exactile.percentiles.methods import DEFINITIONS

TOOLS = json.loads((Path(__file__).parent / "data" / "tool_answers.json").read_text())


@pytest.mark.parametrize(
    ("values", "p", "answer"),
    [
        ([3, 0, 1, 2], 50, Fraction(3, 2)),
        ([3, 0, 1, 2], 25, Fraction(3, 4)),
        ([3, 0, 1, 2], 0, Fraction(0)),
        ([3, 0, 1, 2], 100, Fraction(3)),
        ([0, 0, 1, 1], 50, Fraction(1, 2)),
        ([-1, 0, 1], 25, Fraction(-1, 2)),
        ([1], 73, Fraction(1)),
        ([], 50, None),
        ([1, 2], 101, None),
        ([1, 2], -1, None),
    ],
)
def test_exact_fractions(values, p, answer):
    result = ex.percentile(values, p, exact=True, default=None)
    assert result == answer
    assert type(result) is type(answer)


@pytest.mark.parametrize(
    ("values", "method", "figures"),
    [
        (range(10, 101, 10), "linear", [10, 10, 100, 55, 95.5, 99.1, 99.91]),
        (range(1, 101), "linear", [100, 1, 100, 50.5, 95.05, 99.01, 99.901]),
        ([10, 20], "linear", [2, 10, 20, 15, 19.5, 19.9, 19.99]),
        ([42.5], "linear", [1, *[42.5] * 6]),
        ([], "linear", [0, *[None] * 6]),
        ([None], "lower", [0, *[None] * 6]),
        (range(10, 101, 10), "closest_half_up", [10, 10, 100, 50, 100, 100, 100]),
        (range(1, 101), "closest_half_up", [100, 1, 100, 50, 95, 99, 100]),
    ],
)
def test_summary(values, method, figures):
    keys = ["count", "min", "max", "p50", "p95", "p99", "p999"]
    assert ex.summary(values, method=method) == dict(zip(keys, figures, strict=True))


def test_summary_options():
    assert list(ex.summary([], default=None).values()) == [0, *[None] * 6]
    assert ex.summary(iter([1, 2]), weights=iter([3, 1])) == ex.summary([1, 1, 1, 2])
    assert ex.summary(pd.Series([1.0, nan, 3.0]))["count"] == 2
    assert np.isnan(ex.summary([1.0, nan])["max"])
    with pytest.raises(ValueError, match="undefined at p=95"):
        ex.summary([1, 2, 3], method="excel.exc")


def test_a_float_percentile_hits_the_rank_that_was_meant():
    values = range(1, 1001)
    assert ex.percentile(values, 99.9, method="inverted_cdf") == 999
    assert ex.quantile(values, 99.9 / 100, method="inverted_cdf") == 999
    assert ex.quantile(values, 1 - 0.95, method="inverted_cdf") == 50
    assert ex.quantile(values, np.float32(0.1), method="inverted_cdf") == 100
    assert ex.quantile(values, Fraction(0.1), method="inverted_cdf") == 101
    assert ex.quantile(values, np.linspace(0, 1, 101), method=1).tolist() == [1, *range(10, 1001, 10)]
    assert ex.percentile([0, 3], [100 / 3, "100/3", Decimal(50)], exact=True).tolist() == [1, 1, 1.5]
    assert ex.quantile([0, 1], 0.123456789, exact=True) == Fraction(123456789, 10**9)
    assert ex.quantile([0, 1], 1e-30, exact=True) == Fraction(1, 10**30)


def test_the_nist_handbook_example():
    text = "95.1772 95.1567 95.1937 95.1959 95.1442 95.0610 95.1591 95.1195 95.1065 95.0925 95.1990 95.1682"
    assert round(ex.percentile(map(Decimal, text.split()), 90, method="nist"), 4) == Decimal("95.1981")


@pytest.mark.parametrize("call", TOOLS["calls"], ids=lambda call: f"{call['tool']}: {call['call']}")
def test_real_tools_agree_except_where_they_slip_a_rank(call):
    slips = {(slip["sample"], slip["percentile"]): slip["exact"] for slip in call.get("deviations", [])}
    for name, answers in call["answers"].items():
        sample = [Decimal(text) for text in TOOLS["samples"][name]]
        ours = ex.percentile(
            sample, TOOLS["percentiles"], method=call["definition"], exact=True, default=None
        )
        for p, exact, theirs in zip(TOOLS["percentiles"], ours, answers, strict=True):
            assert exact == reference.percentile(sample, p, call["definition"])
            if (name, p) in slips:
                assert exact == Fraction(slips[name, p])
            elif theirs is not None:  # the tools don't round correctly, so only they get a tolerance
                assert abs(exact - Fraction(theirs)) <= (abs(exact) or 1) * Fraction(1, 10**12)


def test_names_numbers_and_tools_choose_a_definition():
    assert list(DEFINITIONS) == reference.METHODS
    values, ps = [3, 1, 4, 1, 5, 9, 2, 6, 5, 30], [15, 25, 50, 85]
    for number, name in enumerate(reference.METHODS[:9], 1):
        assert (
            ex.percentile(values, ps, method=number).tolist()
            == ex.percentile(values, ps, method=name).tolist()
        )
    for tool, name in {
        "Excel.EXC": "weibull_strict",
        "postgres.disc": "inverted_cdf",
        "SAS": "averaged_inverted_cdf",
        "polars": "nearest_half_up",
    }.items():
        assert ex.percentile(values, ps, method=tool, exact=True).tolist() == [
            reference.percentile(values, p, name) for p in ps
        ]


FAULTS = {
    "rank-slip-p999": (lambda: ex.percentile(np.arange(1, 1001), 99.9, method="inverted_cdf"), 999),
    "rank-slip-p28": (lambda: ex.percentile(np.arange(10, 251, 10), 28, method="inverted_cdf"), 70),
    "rank-slip-lower": (lambda: ex.quantile(np.arange(200, 301), 0.29, method="lower"), 229),
    "int8-overflow": (lambda: ex.percentile(np.array([-100, 100], dtype=np.int8), 50), 0.0),
    "int64-span-overflow": (lambda: ex.percentile(np.array([-(2**63), 2**63 - 1], dtype=np.int64), 50), -0.5),
    "float64-span-overflow": (
        lambda: ex.percentile([-1.5e308, 1.5e308], [0, 25, 50, 100]),
        [-1.5e308, -7.5e307, 0.0, 1.5e308],
    ),
    "float16-nanmedian-overflow": (
        lambda: ex.nanmedian(np.array([[50016, 3], [nan, 5], [50080, 9]], dtype=np.float16), axis=0),
        np.array([50048.0, 5.0], dtype=np.float16),
    ),
    "inf-exact-hit": (lambda: ex.percentile([2.0, 7.0, 11.0, 30.0, inf], 75), 30.0),
    "inf-between": (
        lambda: ex.percentile([-inf, 6.0, inf], [0, 10, 40, 60, 90, 100]),
        [-inf, -inf, -inf, inf, inf, inf],
    ),
    "inf-opposite": (lambda: ex.percentile([inf, -inf], [0, 50, 100]), [-inf, nan, inf]),
    "masked-counted": (
        lambda: ex.percentile(
            np.ma.array([12.0, -999.0, 15.0, -999.0, 21.0], mask=[0, 1, 0, 1, 0]), [25, 50]
        ),
        [13.5, 15.0],
    ),
    "object-nan": (lambda: ex.percentile(np.array([8.0, nan, 3.0, 5.0, 1.0], dtype="O"), 75), nan),
    "decimal-float-p": (
        lambda: ex.percentile([Decimal("19.99"), Decimal("4.10"), Decimal("7.35")], 90.0),
        Decimal("17.462"),
    ),
    "fraction-float-q": (
        lambda: ex.quantile([Fraction(1, 3), Fraction(1, 7), Fraction(5, 6)], 0.1),
        Fraction(19, 105),
    ),
    "decimal-wide": (
        lambda: ex.median([Decimal("73000000000000000000000001"), Decimal("146000000000000000000000007")]),
        Decimal("109500000000000000000000004"),
    ),
    "timestamp-ns": (
        lambda: ex.quantile(
            pd.Series(pd.to_datetime([1710000000000000001, 1710000000000000011], unit="ns", utc=True)), 0.3
        ),
        pd.Timestamp("2024-03-09T16:00:00.000000004+00:00"),
    ),
    "timestamp-far-future": (
        lambda: ex.median(pl.Series(np.array(["8000-06-01T00:00:00.000003"] * 3, dtype="datetime64[us]"))),
        np.datetime64("8000-06-01T00:00:00.000003"),
    ),
    "nat-propagates": (
        lambda: ex.median(np.array([4, "NaT", 10, 30], dtype="timedelta64[s]")),
        np.timedelta64("NaT", "s"),
    ),
    "duration-rounding": (
        lambda: ex.nanpercentile(np.array([0, "NaT", 7], dtype="timedelta64[s]"), 40),
        np.timedelta64(3, "s"),
    ),
    "int64-exact-median": (
        lambda: ex.median(pl.Series([2**60 + 1, 2**60 + 5, 2**60 + 3]), exact=True) - 2**60,
        Fraction(3, 1),
    ),
    "int64-picked": (
        lambda: ex.percentile(pl.Series([2**53 + 1, 2**53 + 3, 2**53 + 5]), 50, method="lower") - 2**53,
        3,
    ),
    "monotonic-flat": (lambda: ex.percentile([1.7, 1.7, 1.7], [4, 9, 10, 11, 18]), [1.7, 1.7, 1.7, 1.7, 1.7]),
    "rounded-once": (
        lambda: ex.percentile([0.1, 0.7, 2.3], [10, 35, 55, 95]),
        [0.22, 0.52, 0.86, 2.1399999999999997],
    ),
    "float16-q": (
        lambda: ex.quantile(np.arange(80001.0), np.array([0.25, 0.875], dtype=np.float16)),
        [20000.0, 70000.0],
    ),
    "float16-data": (
        lambda: ex.percentile(np.array([-3000, 0.7, 9], dtype=np.float16), [49, 50, 80]),
        np.array([-59.3125, 0.7001953125, 5.6796875], dtype=np.float16),
    ),
    "float32-past-2-24": (
        lambda: ex.percentile(np.arange(-(2**23), 2**23 + 4, dtype=np.float32), 50),
        np.float32(1.5),
    ),
    "weights-tenths": (
        lambda: ex.percentile(np.arange(1, 21), [25, 50, 75], method="inverted_cdf", weights=[0.1] * 20),
        [5, 10, 15],
    ),
    "weights-typed-tie": (
        lambda: ex.percentile([10, 20, 40], 50, method="averaged_inverted_cdf", weights=[0.1, 0.2, 0.3]),
        30.0,
    ),
    "weights-zero-ends": (
        lambda: ex.percentile([-50, 4, 9, 700], [0, 100], method="inverted_cdf", weights=[0, 2, 1, 0]),
        [4, 9],
    ),
    "bool-input": (lambda: ex.percentile(np.array([True, False, True, False, False]), 60), 0.4),
    "empty-slice": (
        lambda: ex.nanpercentile(np.array([[nan, nan, nan], [4.0, nan, 12.0]]), [25, 75], axis=1),
        [[nan, 6.0], [nan, 10.0]],
    ),
    "chunks-ignored": (
        lambda: ex.percentile(pa.chunked_array([[1, 2, 3], [4, 5, 6], [70, 80, 90]]), [30, 70]),
        [3.4, 44.4],
    ),
    "group-missing-key": (
        lambda: ex.percentile_by([5, 100, 7, 20, 30, 9], ["b", None, "b", "a", "a", "b"], 50).values,
        [25.0, 7.0, 100.0],
    ),
}


@pytest.mark.parametrize("fault", FAULTS)
def test_inputs_that_other_libraries_get_wrong(fault):
    call, answer = FAULTS[fault]
    np.testing.assert_array_equal(call(), answer, strict=isinstance(answer, np.ndarray | np.generic))
