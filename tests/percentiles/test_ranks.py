"""`percentile_rank` against counting by hand, and against SciPy."""

import datetime as dt
from decimal import Decimal
from fractions import Fraction

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import exactile as ex
from reference import value_of
from samples import NUMERIC_TYPES, any_bits

ODD_LIMITS = [
    0,
    -0.0,
    0.1,
    Fraction(1, 3),
    Decimal("-2.5"),
    2**53 + 1,
    2**64,
    -(2**63),
    10**400,
    np.inf,
    -np.inf,
]


def share(values, x, kind, weights=None):
    pairs = list(zip(map(value_of, values), weights or [1] * len(values), strict=True))
    under = sum(w for value, w in pairs if value < value_of(x))
    tied = sum(w for value, w in pairs if value == value_of(x))
    return (
        100
        * (under + tied * {"weak": 1, "strict": 0, "mean": Fraction(1, 2)}[kind])
        / Fraction(sum(w for _, w in pairs))
    )


@pytest.mark.parametrize("dtype", [np.int64, np.uint64])
def test_the_largest_integer_is_under_the_float_that_it_rounds_to(dtype):
    largest = np.array([np.iinfo(dtype).max], dtype)
    assert ex.percentile_rank(largest, largest.astype(float), kind="strict").tolist() == [100]
    assert ex.percentile_rank(largest.astype(float), largest).tolist() == [0]


@pytest.mark.parametrize("dtype", [*NUMERIC_TYPES, object])
@pytest.mark.parametrize("kind", ["weak", "strict", "mean"])
def test_any_type_against_any_limit(dtype, kind):
    values = any_bits(np.random.default_rng(1), 50, "i8" if dtype is object else dtype)
    values[:2] = 0
    if values.dtype.kind in "iu":
        values[2:4] = np.iinfo(values.dtype).min, np.iinfo(values.dtype).max
    values = values.astype(object) * Fraction(1, 3) if dtype is object else values
    for limits in (values[:9], values[3:5], ODD_LIMITS, [-1, 1], [2.0**63]):
        exact = [share(values, x, kind) for x in limits]
        assert ex.percentile_rank(values, limits, kind=kind, exact=True).tolist() == exact
        assert ex.percentile_rank(values, limits, kind=kind).tolist() == [float(value) for value in exact]


def test_large_and_many(isa, threads):
    values = np.random.default_rng(2).integers(0, 5000, 400_000) * 0.5
    for limits in (values[:3], values[:1000]):
        counts = np.sort(values).searchsorted(limits, "right")
        assert ex.percentile_rank(values, limits).tolist() == [
            100 * count / len(values) for count in counts.tolist()
        ]


def test_scipy_agrees():
    for kind in ("weak", "strict", "mean"):
        assert ex.percentile_rank([1, 2, 2, 4], 2, kind=kind) == stats.percentileofscore(
            [1, 2, 2, 4], 2, kind
        )


@pytest.mark.parametrize("weights", [[1, 0, 5], [0.1, 0.2, 0.3], [10**30, 1, 2], [Fraction(1, 3), 1, 1]])
def test_weights(weights):
    typed = [Fraction(str(weight)) for weight in weights]
    assert ex.percentile_rank([1, 2, 3], 2, weights=weights, exact=True) == share([1, 2, 3], 2, "weak", typed)


def test_gaps():
    assert np.isnan(ex.percentile_rank([1.0, np.nan], 1))
    assert ex.percentile_rank([1.0, np.nan, None, 3.0], 1, nan_policy="omit") == 50
    np.testing.assert_array_equal(ex.percentile_rank([1.0], [[np.nan, 1]]), [[np.nan, 100]])
    assert ex.percentile_rank([], 1, default=None) is None
    with pytest.raises(ValueError, match="no values"):
        ex.percentile_rank([], 1)
    with pytest.raises(ValueError, match="'strict'"):
        ex.percentile_rank([1], 1, kind="rank")


def test_times_in_other_units():
    seconds = np.array([1, 2, 3, 4], "m8[s]")
    assert ex.percentile_rank(seconds, np.timedelta64(1999, "ms")) == 25
    assert ex.percentile_rank(seconds, dt.timedelta(seconds=2), kind="strict") == 25
    assert ex.percentile_rank(pd.Series(seconds), pd.Timedelta(days=1)) == 100
    with pytest.raises(TypeError, match="give a time"):
        ex.percentile_rank(seconds, 2)
