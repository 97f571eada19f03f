"""Error bars: their ranks against exact binomial sums and SciPy, and every way of asking for them."""

import datetime as dt
import math
import pickle
import random
from decimal import Decimal
from fractions import Fraction

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import exactile as ex
import reference
from exactile.metrics import Tally
from exactile.percentiles.inference.binomial import count_for_both_limits, limit_ranks
from exactile.percentiles.inference.student import critical_value

SQUARES = [n * n for n in range(1, 21)]


def plain_limits(values, p, confidence="0.95"):
    """By sorting, and summing the binomial in fractions."""
    ordered, n, q, tail = sorted(values), len(values), Fraction(p) / 100, (1 - Fraction(confidence)) / 2
    at_most = [Fraction(0)]
    for k in range(n + 1):
        at_most.append(at_most[-1] + math.comb(n, k) * q**k * (1 - q) ** (n - k))
    low = next(k for k in range(n + 1) if at_most[k + 1] >= tail)
    high = next(k for k in range(n + 1) if 1 - at_most[k + 1] <= tail)
    padded = [-math.inf, *ordered, math.inf]
    return padded[low], padded[high + 1], pytest.approx(float(at_most[high + 1] - at_most[low]), abs=1e-12)


def limits(interval, *index):
    return tuple(np.asarray(part)[index] for part in (interval.low, interval.high, interval.confidence))


def test_the_squares():
    median = ex.percentile_interval(SQUARES, 50)
    assert (median.value, median.low, median.high, round(median.confidence, 4)) == (110.5, 36, 225, 0.9586)
    tail = ex.percentile_interval(SQUARES, 95)
    assert (tail.low, tail.high, tail.count) == (289, math.inf, 20)
    assert "72 values would give p95 both limits" in repr(tail)
    assert pickle.loads(pickle.dumps(tail)) == tail


@pytest.mark.parametrize("confidence", ["0.5", "0.75", "0.9", "0.95", "0.98", "0.999"])
def test_against_exact_sums(confidence):
    rng = random.Random(confidence)
    for n in (1, 2, 3, 6, 19, 72, 130):
        values, ps = (
            [rng.randint(0, 40) for _ in range(n)],
            ["0", "1", "10", "100/3", "50", "90", "95", "100"],
        )
        found = ex.percentile_interval(values, ps, confidence)
        for index, p in enumerate(ps):
            assert limits(found, index) == plain_limits(values, p, confidence), (n, p)


def test_ranks_equal_scipys_at_any_size():
    rng = random.Random(1)
    for _ in range(150):
        n, q = int(10 ** rng.uniform(1, 11)), Fraction(rng.choice([1, 50, 250, 500, 950, 990, 999]), 1000)
        low, high, coverage = limit_ranks(n, q, Fraction(95, 100))
        binomial = stats.binom(n, float(q))
        assert (low + 1, high) == (binomial.ppf(0.025), binomial.isf(0.025))
        assert coverage == pytest.approx(binomial.cdf(high) - binomial.cdf(low), abs=1e-7)


def test_a_large_sample_equals_scipys():
    values = np.random.default_rng(2).lognormal(size=500_000)
    found = ex.percentile_interval(values, 99, 0.9)
    assert (found.low, found.high) == tuple(stats.quantile_test(values, p=0.99).confidence_interval(0.9))
    assert found.value == ex.percentile(values, 99)


@pytest.mark.parametrize("p", ["1", "25", "50", "95", "99.9"])
@pytest.mark.parametrize("confidence", ["0.5", "0.9", "0.98"])
def test_the_count_that_would_do_is_the_least(p, confidence):
    count = count_for_both_limits(Fraction(p) / 100, Fraction(confidence))
    enough, fewer = (ex.percentile_interval(np.arange(n), p, confidence) for n in (count, count - 1))
    assert math.isfinite(enough.high - enough.low)
    assert math.isinf(fewer.high - fewer.low)


def test_students_t():
    for tail in (0.4, 0.025, 1e-4, 1e-9):
        for freedom in (1, 1.3, 4, 7.7, 1000):
            assert critical_value(tail, freedom) == pytest.approx(stats.t.isf(tail, freedom), rel=1e-9)


@pytest.mark.parametrize("method", reference.METHODS)
def test_the_method_sets_only_the_value(method):
    found = ex.percentile_interval(SQUARES, 40, method=method)
    assert (found.value, limits(found)) == (
        ex.percentile(SQUARES, 40, method=method),
        plain_limits(SQUARES, 40),
    )


def test_axes_with_gaps_and_nans():
    values = np.random.default_rng(3).integers(0, 99, (2, 40, 3)).astype(float)
    values[0, :7, 1] = np.nan
    found = ex.percentile_interval(values, [30, 50], axis=1, nan_policy="omit")
    assert found.value.tolist() == ex.nanpercentile(values, [30, 50], axis=1).tolist()
    for index, i, j in np.ndindex(2, 2, 3):
        own = values[i, :, j]
        assert limits(found, index, i, j) == plain_limits(own[own == own], [30, 50][index])
    spoiled = ex.percentile_interval(values, 50, axis=1)
    assert all(np.isnan(part).tolist() == [[False, True, False], [False] * 3] for part in limits(spoiled))


def test_weights_are_counts():
    counts = [n % 4 for n in range(20)]
    assert limits(ex.percentile_interval(SQUARES, 60, weights=counts, weighting="counts")) == plain_limits(
        np.repeat(SQUARES, counts), 60
    )
    many = ex.percentile_interval(SQUARES, 50, weights=[10**17] * 20, weighting="counts")
    assert (many.low, many.high, many.count) == (100, 121, 2 * 10**18)
    with pytest.raises(ValueError, match=r"0\.5 is not a whole number"):
        ex.percentile_interval(SQUARES, 50, weights=[0.5] * 20, weighting="counts")


def test_by_group():
    frame = pd.DataFrame({"v": SQUARES * 3, "k": pd.Categorical(list("bba") * 20)})
    found = ex.percentile_interval(frame.v, [50, 95], by=frame.k)
    assert (found.keys.tolist(), found.count.tolist()) == (["a", "b"], [20, 40])
    for row, key in enumerate("ab"):
        assert limits(found, row, 0) == plain_limits(frame.v[frame.k == key], 50)
    table = found.to_pandas()
    assert list(table) == ["k", "count", "p50", "p50_low", "p50_high", "p95", "p95_low", "p95_high"]
    assert (table.k.dtype, table.p95_high.tolist()) == (frame.k.dtype, [math.inf] * 2)
    assert found.to_polars()["p50_low"].to_list() == found.low[:, 0].tolist()


def test_limits_keep_the_type_of_the_values():
    wide = ex.percentile_interval([2**60 + n for n in SQUARES], [50, 95])
    assert (wide.low.tolist(), wide.high.tolist()) == ([2**60 + 36, 2**60 + 289], [2**60 + 225, math.inf])
    assert ex.percentile_interval([Decimal(n) / 10 for n in SQUARES], 50).low == Decimal("3.6")
    assert ex.percentile_interval([dt.timedelta(n) for n in SQUARES], 50).high == dt.timedelta(225)
    assert np.isnat(ex.percentile_interval(np.array(SQUARES, "m8[ms]"), 95).high)
    assert ex.percentile_interval(SQUARES, 50, exact=True).value == Fraction(221, 2)


def test_a_tally():
    tally = Tally(SQUARES, weights=[2] * 20)
    assert limits(tally.percentile_interval([50, 95]), 1) == plain_limits(SQUARES * 2, 95)
    assert ex.percentile_interval(tally, 50) == ex.percentile_interval([float(n) for n in SQUARES * 2], 50)
    assert Tally().percentile_interval(50, default=None).value is None
    with pytest.raises(ValueError, match="no values"):
        Tally().percentile_interval(50)


def test_dask(monkeypatch):
    da, dd = pytest.importorskip("dask.array"), pytest.importorskip("dask.dataframe")
    monkeypatch.setattr("exactile.percentiles.sources.dask.grouping.LEAST_TASK_ROWS", 500)
    rng = np.random.default_rng(4)
    frame = pd.DataFrame(
        {"v": rng.normal(size=3000), "k": rng.geometric(0.7, 3000), "w": rng.integers(0, 3, 3000)}
    )
    frame.loc[::17, "v"] = np.nan
    parts, grid = dd.from_pandas(frame, 4), rng.integers(0, 999, (100, 6))
    for found, expected in [
        [
            ex.percentile_interval(own.v, [50, 99], weights=own.w, weighting="counts")
            for own in (parts, frame)
        ],
        [ex.percentile_interval(own.v, [50, 99], by=own.k) for own in (parts, frame)],
        [ex.percentile_interval(own, 50, axis=0) for own in (da.from_array(grid, (30, 2)), grid)],
    ]:
        for part in ("value", "low", "high", "confidence", "count"):
            np.testing.assert_array_equal(getattr(found, part), getattr(expected, part))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"confidence": 0.05}, "the usual one is 95"),
        ({"confidence": 1}, "between 20% and 100%"),
        ({"confidence": math.nan}, "between 20% and 100%"),
        ({"values": []}, "no values"),
        ({"by": [1, 2]}, "don't match"),
        ({"values": [1.0, math.nan], "nan_policy": "raise"}, "NaN"),
    ],
)
def test_bad_input(options, message):
    with pytest.raises(ValueError, match=message):
        ex.percentile_interval(**{"values": SQUARES, "p": 50, **options})
