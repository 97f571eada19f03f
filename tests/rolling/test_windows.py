"""Every window holds pandas' rows and equals the reference, whichever method and instruction set finds it."""

import functools
import itertools
from fractions import Fraction

import numpy as np
import pandas as pd
import pytest

import exactile as ex
import reference
from window_reference import assert_same, bounds, each, long_percentiles, percentiles, rounded, shapes

CLOSED = ["right", "left", "both", "neither"]
SHAPES = shapes(700)
SHORT, LONG = 200, 33_000


def irregular_times(size, seed=1):
    """In seconds, with many equal, a burst and a pause."""
    gaps = np.random.default_rng(seed).choice([0, 0, 1, 2, 5], size)
    gaps[size // 3 : size // 2] = 0
    gaps[size * 3 // 4] = 10**6
    return gaps.cumsum().astype("M8[s]")


def test_infinities_are_values():
    values = [4, np.inf, 6, np.inf, np.inf, 1]
    assert ex.rolling(values, 3, min_periods=1).median().tolist() == [4, np.inf, 6, np.inf, np.inf, np.inf]


def test_the_rank_does_not_slip():
    assert ex.rolling(range(200, 301), 101).quantile(0.29, method="lower")[-1] == 229


@pytest.mark.parametrize("repeats", [1, 50])
def test_the_median_does_not_overflow(repeats, isa):
    assert ex.rolling([1.5e308, 1.7e308] * repeats, 2).median()[-1] == 1.6e308


@functools.cache
def expected_for(shape, window, omit):
    spans, least = bounds(SHORT, window), 1 if omit or window is None else window
    return np.array([percentiles(SHAPES[shape][-SHORT:], spans, p, least=least, omit=omit) for p in (50, 95)])


@pytest.mark.parametrize("shape", SHAPES)
def test_each_shape_of_data(shape, isa):
    for window, omit in [
        (1, False),
        (6, False),
        (25, True),
        (61, False),
        (SHORT, False),
        (900, True),
        (None, True),
    ]:
        options = {"min_periods": 1, "nan_policy": "omit"} if omit else {}
        actual = ex.rolling(SHAPES[shape][-SHORT:], window, **options).percentile([50, 95])
        assert_same(actual, expected_for(shape, window, omit))


@pytest.mark.parametrize(
    "window", [*range(1, 20), 30, 31, 32, 63, 64, 65, 127, 128, 200, 255, 256, 600, 1100]
)
def test_every_size_of_network(window, isa):
    values = shapes(3 * window + 41, window)["noise"]
    ordered = np.sort(np.lib.stride_tricks.sliding_window_view(values, window))
    ranks = sorted({0, 1 % window, window // 3, window // 2, max(window - 2, 0), window - 1})
    windows = ex.rolling(values, window)
    picked = windows.quantile([Fraction(rank, max(window - 1, 1)) for rank in ranks])
    assert_same(picked[:, window - 1 :], ordered[:, ranks].T)
    below = ranks[:-1]
    between = windows.quantile([Fraction(2 * rank + 1, 2 * window - 2) for rank in below])
    assert_same(between[:, window - 1 :], np.array((ordered[:, :-1] + ordered[:, 1:])[:, below].T / 2))


@functools.cache
def long_case(shape, window):
    values = shapes(LONG)[shape]
    times = irregular_times(LONG) if isinstance(window, str) else None
    expected = long_percentiles(values, bounds(LONG, window, times), [50, 95])
    return values, times, expected


@pytest.mark.parametrize(
    ("shape", "window"),
    [
        ("noise", 5),
        ("walk", 1001),
        ("nan runs", 101),
        ("nan runs", 3000),
        ("noise", 10_000),
        ("two levels", 8201),
        ("heavy", "1h"),
        ("sawtooth", "30s"),
        ("stretches", None),
        ("walk", None),
    ],
)
def test_across_tiles_and_threads(shape, window, isa, threads):
    values, times, expected = long_case(shape, window)
    windows = ex.rolling(values, window, times=times, min_periods=1, nan_policy="omit")
    assert_same(windows.percentile([50, 95]), expected)
    assert_same(windows.median(), expected[0])


def test_a_series_that_misleads_the_sample():
    # Among 10,000 rows the sample takes every 21st, from the 10th.
    values = shapes(20_000)["noise"] + 50 * (np.arange(20_000) % 21 == 10)
    expected = long_percentiles(values, bounds(20_000, 10_000), [50])
    assert_same(ex.rolling(values, 10_000).percentile([50])[:, 9999:], expected[:, 9999:])


@pytest.mark.parametrize("method", reference.METHODS)
def test_every_definition(method):
    values = np.concatenate([SHAPES["noise"][:45], SHAPES["infinities"][:15]])
    values[[12, 14, 15, 23, *range(27, 36), 50]] = np.nan
    ps = [0, 3, "100/3", 50, 90, 100]
    for window, least in [(4, 4), (9, 1), (None, 1)]:
        windows, spans = ex.rolling(values, window, min_periods=least, nan_policy="omit"), bounds(60, window)
        expected = [percentiles(values, spans, p, method, least=least, omit=True, default=-7.0) for p in ps]
        assert_same(windows.percentile(ps, method=method, default=-7.0), np.array(expected))


@pytest.mark.parametrize(("center", "closed"), list(itertools.product([False, True], CLOSED)))
def test_the_rows_are_those_of_pandas(center, closed):
    rows, times = np.arange(300.0), irregular_times(300)
    for window in (1, 2, 5, 8, 300, 451, 1000, "1s", "4s", "7s", "5min"):
        clock = times if isinstance(window, str) else None
        theirs = pd.Series(rows, clock).rolling(window, center=center, closed=closed)
        ours = ex.rolling(rows, window, times=clock, center=center, closed=closed)
        assert_same(ours.percentile([0, 50, 100]), np.array([theirs.min(), theirs.median(), theirs.max()]))


@pytest.mark.parametrize("closed", CLOSED)
@pytest.mark.parametrize("center", [False, True])
def test_times_that_are_numbers(center, closed):
    values, times = SHAPES["noise"][:200], irregular_times(200)
    expected = percentiles(values, bounds(200, "7s", times, center=center, closed=closed), 50)
    ticks = times.astype(np.int64)
    for numbers, window in [
        (ticks, 7),
        (ticks / 8 - 3, 0.875),
        (ticks.astype(np.uint64) + np.uint64(2**63 - 50), 7.0),
        (ticks + -(2**63), 7),
        ([Fraction(int(tick), 3) for tick in ticks], Fraction(7, 3)),
    ]:
        assert_same(
            ex.rolling(values, window, times=numbers, center=center, closed=closed).median(), expected
        )


@pytest.mark.parametrize(("dtype", "start"), [("f8", 0), ("f8", -70), ("f8", 17_000_000_000), ("f4", 900)])
@pytest.mark.parametrize("closed", ["right", "both"])
def test_float_times_are_the_decimals_that_were_typed(dtype, start, closed):
    tenths, values = np.arange(start, start + 150), SHAPES["noise"][:150]
    for center in (False, True):
        windows = {"center": center, "closed": closed}
        found = ex.rolling(values, 0.4, times=(tenths / 10).astype(dtype), **windows).median()
        assert_same(found, ex.rolling(values, 4, times=tenths, **windows).median())
    assert ex.rolling([1, 5, 9], 0.1, times=[0.1, 0.2, 0.3]).median().tolist() == [1, 5, 9]


def test_long_float_times_are_compared_exactly():
    # 1e16 + 2 - 1.5 rounds to 1e16, which lies outside.
    assert ex.rolling([1, 5], 1.5, times=[1e16, 1e16 + 2], closed="both").median().tolist() == [1, 5]
    assert ex.rolling([1, 5], 2.5, times=[1e16, 1e16 + 2]).median().tolist() == [1, 3]


@pytest.mark.parametrize("policy", ["omit", "propagate"])
@pytest.mark.parametrize("least", [0, 3, 7])
def test_gaps_of_both_kinds(policy, least):
    rng = np.random.default_rng(3)
    values = [
        rng.choice([None, np.nan, value], p=[0.1, 0.03, 0.87]) for value in SHAPES["noise"][:300].tolist()
    ]
    expected = percentiles(values, bounds(300, 7), 40, least=least, omit=policy == "omit", default=9.0)
    assert_same(
        ex.rolling(values, 7, min_periods=least, nan_policy=policy).percentile(40, default=9), expected
    )


@pytest.mark.parametrize("dtype", [np.float64, np.float32, np.float16])
def test_rounding_at_ties_and_at_the_ends_of_the_range(dtype, isa):
    rng, info = np.random.default_rng(5), np.finfo(dtype)
    bits = np.dtype(f"u{info.bits // 8}")
    near = [
        (np.array(centre, dtype).view(bits) + rng.integers(0, 40, 25).astype(bits)).view(dtype)
        for centre in (1, 0, -0.0, info.tiny, 2 - 20 * info.eps, -3, info.max / 1.1)
    ]
    values = np.concatenate(
        [*near, rng.permutation(np.concatenate(near))[:60], [info.max, -info.max]], dtype=dtype
    )
    ps = [50, 25, 95, "100/3", "12.3456789012"]
    expected = [percentiles(values, bounds(len(values), 2), p, dtype=dtype) for p in ps]
    assert_same(ex.rolling(values, 2, min_periods=1).percentile(ps), np.array(expected))


@pytest.mark.parametrize("method", ["linear", "lower", "midpoint", "median_unbiased", "weibull_extrapolated"])
@pytest.mark.parametrize("shape", ["noise", "heavy", "infinities", "nan runs"])
def test_iqr(shape, method):
    def spread(ordered):
        low, high = (reference.of_sorted(ordered, p, method) for p in (25, 75))
        return rounded(high - low, np.float64)

    values = SHAPES[shape][:100]
    expected = each(values, bounds(100, 6), spread)
    assert_same(ex.rolling(values, 6, min_periods=1).iqr(method=method), np.array(expected))


@pytest.mark.parametrize("kind", ["weak", "strict", "mean"])
@pytest.mark.parametrize("shape", ["noise", "few", "infinities", "nan runs"])
def test_rank(shape, kind, isa):
    values = SHAPES[shape]
    for window, options in [(9, {}), (150, {"center": True}), (20, {"closed": "left"}), (None, {})]:
        expected = np.full(700, np.nan)
        for row, (begin, end) in enumerate(bounds(700, window, **options)):
            held = values[begin:end][~np.isnan(values[begin:end])]
            weak, strict = np.count_nonzero(held <= values[row]), np.count_nonzero(held < values[row])
            if held.size and not np.isnan(values[row]):
                expected[row] = (
                    50 * {"weak": 2 * weak, "strict": 2 * strict, "mean": weak + strict}[kind] / held.size
                )
        assert_same(
            ex.rolling(values, window, min_periods=1, nan_policy="omit", **options).rank(kind), expected
        )


def test_rank_among_earlier_times_only():
    times = np.repeat([0, 1], [4, 1000])
    ranks = ex.rolling(np.arange(1004) % 4, 5, times=times, closed="left").rank()
    assert_same(ranks, np.array([np.nan] * 4 + [25, 50, 75, 100] * 250))


@pytest.mark.parametrize("window", [3, 40, "20s", None])
def test_groups(window, threads):
    rng = np.random.default_rng(7)
    values, keys = SHAPES["walk"], rng.choice(np.array(["a", "b", "c", None]), 700, p=[0.6, 0.3, 0.01, 0.09])
    times, expected = np.zeros(700, "M8[s]"), np.zeros(700)
    for key in set(keys):
        rows = np.flatnonzero(keys == key)
        times[rows] = irregular_times(len(rows))  # in order within each group only
        clock = times[rows] if isinstance(window, str) else None
        expected[rows] = percentiles(values[rows], bounds(len(rows), window, clock), 90)
    windows = ex.rolling(
        values, window, times=times if isinstance(window, str) else None, by=keys, min_periods=1
    )
    assert_same(windows.percentile(90), expected)
    assert_same(windows.percentile([90, 90]), np.array([expected, expected]))


def test_many_rows_in_groups(threads):
    rng = np.random.default_rng(8)
    values, first, second = rng.normal(size=200_000), rng.integers(-5, 20, 200_000), rng.random(200_000) < 0.5
    for by in (first, (first, second)):
        groups = pd.Series(values).groupby(list(by) if isinstance(by, tuple) else by)
        expected = (
            groups.rolling(11).max().reset_index(drop=False).set_index(f"level_{np.ndim(by)}")[0].sort_index()
        )
        assert_same(ex.rolling(values, 11, by=by).percentile(100), expected.to_numpy())


@pytest.mark.parametrize("axis", [0, 1, 2, -1])
def test_any_axis_and_layout(axis, threads):
    cube = np.random.default_rng(9).normal(size=(70, 66, 90))[:, ::-1, ::3].transpose(1, 0, 2)
    cube = np.ma.masked_greater(cube, 2)
    keys = np.arange(cube.shape[axis]) % 2
    for by in (None, keys):
        actual = ex.rolling(cube, 4, axis=axis, by=by, min_periods=2).percentile([[10, 50]])
        assert actual.shape == (1, 2, *cube.shape)
        for index in [(0, 0), (7, 29), (29, 3), (-1, -1)]:
            series = np.moveaxis(cube, axis, -1)[index].tolist()
            alone = ex.rolling(series, 4, by=by, min_periods=2).percentile([10, 50])
            assert_same(np.moveaxis(actual[0], axis % 3 + 1, -1)[:, index[0], index[1]], alone)
