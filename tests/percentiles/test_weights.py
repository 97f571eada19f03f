"""Weights against the reference: counts for every definition, and real weights as they were typed."""

import math
from decimal import Decimal
from fractions import Fraction

import numpy as np
import pytest

import exactile as ex
import reference
from samples import PERCENTILES

REAL_METHODS = ["inverted_cdf", "averaged_inverted_cdf"]


@pytest.mark.parametrize("method", reference.METHODS)
def test_counts_repeat_their_values(driver, method):
    rng = np.random.default_rng(1)
    values, counts = rng.integers(-20, 20, 60) * 0.1, rng.integers(0, 4, 60)
    options = {"method": method, "default": None}
    answer = ex.percentile(np.repeat(values, counts), PERCENTILES, **options).tolist()
    for dtype in ("i8", "u8", "i4", "u4", ">i2", "u1", "f8", "f2", object):
        assert ex.percentile(values, PERCENTILES, weights=counts.astype(dtype), **options).tolist() == answer


@pytest.mark.parametrize("scale", [10**15, 2**60, 10**40])
def test_huge_counts(driver, scale):
    rng = np.random.default_rng(2)
    values, counts = rng.normal(size=40), [int(count) * scale + 1 for count in rng.integers(0, 8, 40)]
    answer = [reference.counted(values, counts, p) for p in PERCENTILES]
    assert ex.percentile(values, PERCENTILES, weights=counts, exact=True).tolist() == answer
    groups = ex.percentile_by(values, [0] * 40, PERCENTILES, weights=counts, exact=True)
    assert (groups.values.tolist(), groups.counts.tolist()) == ([answer], [sum(counts)])


def test_a_whole_float_weight_is_what_was_typed():
    assert ex.median([0, 1], weights=np.array([1e15, 1e15], "f4")) == 0.5
    assert ex.summary([0, 1], weights=[1e23, 1.0])["count"] == 10**23 + 1


WEIGHTS = {
    "random": lambda rng, n: rng.random(n),
    "tenths": lambda rng, n: np.full(n, 0.1),
    "typed ties": lambda rng, n: rng.choice([0, 0.1, 0.2, 0.3], n) + (np.arange(n) == 0) / 2,
    "float32": lambda rng, n: rng.choice([0.1, 0.2, 0.3], n).astype("f4"),
    "float16": lambda rng, n: rng.choice([0.1, 0.2, 0.3], n).astype("f2"),
    "wide": lambda rng, n: np.r_[0.5, rng.choice([1e-300, 1e300, 5e-324], n - 1)],
    "huge": lambda rng, n: np.r_[0.5, np.full(n - 1, 1.5e308)],
    "subnormal": lambda rng, n: rng.integers(1, 4, n) * 5e-324,
    "exact types": lambda rng, n: np.array(
        [[Fraction(1, 3), Decimal("0.5"), 0.1][k] for k in rng.integers(0, 3, n)]
    ),
}


@pytest.mark.parametrize("kind", WEIGHTS)
@pytest.mark.parametrize("method", REAL_METHODS)
def test_real_weights(driver, kind, method):
    rng = np.random.default_rng(3)
    for size in (1, 4, 12, 20, 60, 600):
        values, weights = rng.integers(-size, size, size), WEIGHTS[kind](rng, size)
        answer = [reference.weighted(values, weights, p, method) for p in PERCENTILES]
        assert (
            ex.percentile(values, PERCENTILES, weights=weights, method=method, exact=True).tolist() == answer
        )


def test_large_weighted_arrays(isa, threads):
    rng = np.random.default_rng(4)
    values, counts = rng.normal(size=700_000), rng.integers(0, 3, 700_000)
    counts[values.argmax()] = 300_000
    for method in REAL_METHODS:
        answer = ex.percentile(np.repeat(values, counts), PERCENTILES, method=method).tolist()
        for weights in (counts, counts / 10):
            assert ex.percentile(values, PERCENTILES, weights=weights, method=method).tolist() == answer


@pytest.mark.parametrize("heavy", [1, 10**3, 10**6])
def test_weight_that_the_sample_misses(heavy):
    rng = np.random.default_rng(6)
    values, counts = rng.normal(size=25_000), rng.integers(1, 4, 25_000)
    counts[rng.integers(0, 25_000, 3)] = heavy
    order = values.argsort()
    running = counts[order].cumsum()
    ranks = [max(1, math.ceil(Fraction(p) * int(running[-1]) / 100)) for p in PERCENTILES]
    for weights in (counts, counts / 4):
        ours = ex.percentile(values, PERCENTILES, weights=weights, method="inverted_cdf")
        assert ours.tolist() == values[order][running.searchsorted(ranks)].tolist()


@pytest.mark.parametrize("kind", ["random", "tenths", "wide", "float32"])
def test_real_weights_along_an_axis(driver, kind):
    rng = np.random.default_rng(5)
    array, weights = rng.integers(0, 9, (8, 3, 5)), WEIGHTS[kind](rng, 40).reshape(5, 8)
    ours = ex.percentile(array, PERCENTILES, axis=(2, 0), weights=weights, method=2, exact=True)
    for index in range(3):
        values = array[:, index].T.ravel()
        assert ours[:, index].tolist() == [
            reference.weighted(values, weights.ravel(), p, REAL_METHODS[1]) for p in PERCENTILES
        ]


def test_zero_weights_and_gaps(driver):
    values = np.tile([1.0, np.nan, 5.0], 5)
    assert ex.median(values, weights=[1, 0, 1] * 5) == 3
    assert np.isnan(ex.median(values, weights=[1, 1e-300, 1] * 5, method=1))
    assert ex.nanmedian(values, weights=[1, 9, 2] * 5) == 5
    masked = np.ma.array([[1, 2, 9], [3, 4, 5]], mask=[[0, 0, 1], [0, 0, 0]])
    np.testing.assert_array_equal(ex.median(masked, axis=1, weights=[[1, 1, 5], [0, 0, 0]]), [1.5, np.nan])


@pytest.mark.parametrize(
    ("weights", "message"),
    [
        ([1, -2, 1], "-2"),
        ([1, np.nan, 1], "nan"),
        ([1, np.inf, 1], "inf"),
        ([1, Fraction(-1, 2), 1], "-1/2"),
        ([1, None, 1], "missing"),
        ([0, 0, 0], "all zero"),
        ([1, 1], r"shape \(2,\)"),
        ([], r"shape \(0,\)"),
        ([1, 0.5, 1], "0.5 is not a whole number.*inverted_cdf"),
    ],
)
def test_bad_weights(weights, message):
    with pytest.raises(ValueError, match=message):
        ex.median([1, 2, 3], weights=weights)
    with pytest.raises(ValueError, match=message):
        ex.percentile_by([1, 2, 3], [0, 0, 1], 50, weights=weights)
