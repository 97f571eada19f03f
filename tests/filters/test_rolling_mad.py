"""The rolling median distance from the median, along one axis."""

import math
from decimal import Decimal
from fractions import Fraction

import dask.array as da
import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view

import exactile as ex
import reference
import statistics_reference
import window_reference
from window_reference import assert_same, bounds, shapes


def expected(values, spans, method="linear", dtype=np.float64, **options):
    def answer(ordered):
        return reference.rounded(statistics_reference.mad(ordered, method), dtype)

    return np.array(window_reference.each(values, spans, answer, **options), dtype)


def test_a_small_case():
    assert_same(ex.rolling([10, 20, 20, 30, 50, 51], 3).mad(), np.array([math.nan, math.nan, 0, 0, 10, 1]))


@pytest.mark.parametrize("shape", shapes(1))
@pytest.mark.parametrize(
    ("window", "dtype"), [(7, np.float64), (6, np.float64), (5, np.float32), (4, np.float32)]
)
def test_counts_of_rows(shape, window, dtype):
    values = shapes(110)[shape]
    values = (np.clip(values, -1e30, 1e30) if shape == "heavy" else values).astype(dtype)
    got = ex.rolling(values, window, center=True, min_periods=2).mad()
    assert_same(got, expected(values, bounds(110, window, center=True), dtype=dtype, least=2))


@pytest.mark.parametrize("method", [name for name in reference.METHODS if name != "weibull_strict"])
def test_each_definition_serves_both_medians(method):
    values = shapes(30)["noise"]
    for window in (4, 5):
        got = ex.rolling(values, window, min_periods=1).mad(method=method)
        assert_same(got, expected(values, bounds(30, window), method))


@pytest.mark.parametrize("window", [21, 20, 95, 401])
def test_long_series(window, isa, threads):
    values = np.random.default_rng(window).integers(-50, 50, 1_000_000 // window).cumsum().astype(float)
    values[len(values) // 2] = math.nan
    cells = np.sort(sliding_window_view(values, window))
    middle = [(window - 1) // 2, window // 2]  # means of two whole numbers or halves are exact
    distances = np.sort(abs(cells - cells[:, middle].mean(1, keepdims=True)))[:, middle].mean(1)
    assert_same(ex.rolling(values, window).mad()[window - 1 :], distances + 0 * cells[:, -1])


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
@pytest.mark.parametrize("decades", [0, 3, 30])
def test_even_windows_round_once(dtype, decades, isa):
    rng = np.random.default_rng(decades)
    values = (rng.normal(size=150) * 10.0 ** rng.integers(-decades, decades + 1, 150)).astype(dtype)
    for window in (2, 10):
        got = ex.rolling(values, window).mad()
        assert_same(got, expected(values, bounds(150, window), dtype=dtype, least=window))


@pytest.mark.parametrize("spread", [2, 10**6])
def test_very_long_windows(spread):
    values = np.random.default_rng(0).integers(0, spread, 50_000)
    got = ex.rolling(values, None).mad()
    for row in (0, 1, 4000, 33_001, 49_998, 49_999):
        assert got[row] == np.median(abs(values[: row + 1] - np.median(values[: row + 1])))


@pytest.mark.parametrize("window", [9000, 9001, None])
def test_answers_that_leap_between_two_clusters(window, isa):
    rows = np.arange(30_000)
    values = np.where(rows % 2, 1e6 + rows, -1e6 - rows)
    windows = ex.rolling(values, window, min_periods=1)
    medians, distances = windows.median(), windows.mad()
    for row in range(1, len(rows), 1499):
        held = values[: row + 1][-(window or 0) :]
        assert (medians[row], distances[row]) == (np.median(held), np.median(abs(held - np.median(held))))


def test_times_groups_and_gaps():
    rng = np.random.default_rng(3)
    values, keys = np.where(rng.random(200) < 0.1, np.nan, rng.normal(size=200)), rng.integers(0, 3, 200)
    times = rng.integers(0, 5, 200).cumsum().astype("M8[s]")
    got = ex.rolling(values, "40s", times=times, by=keys, nan_policy="omit").mad()
    for key in range(3):
        own = keys == key
        assert_same(got[own], expected(values[own], bounds(own.sum(), "40s", times[own]), omit=True))


@pytest.mark.parametrize(
    "values",
    [
        np.array([2**63 - 1, -(2**63), 2**62 + 1, 3, 2**62 + 2, -7, 2**63 - 2]),
        np.array([2**64 - 1, 0, 2**63 + 1, 2**63, 2**64 - 3, 5], np.uint64),
        np.array([1.5e308, 1.6e308, 1.7e308, 1e308, 1.65e308, 1.55e308, 1.61e308]),
        np.array([5e-324, 0, 1.5e-323, -5e-324, 2e-323, 1e-323, 3.5e-323]),
        np.array([1, 1 + 2**-52, 2**-60, 2, 2 - 2**-52, -(2**-61), 1, 2**-60, 2]),
    ],
    ids=["int64", "uint64", "huge", "subnormal", "near ties"],
)
@pytest.mark.parametrize("window", [3, 4])
def test_no_distance_is_rounded_on_the_way(values, window):
    values = np.tile(values, 3)
    got = ex.rolling(values, window, min_periods=1).mad()
    assert_same(got, expected(values, bounds(len(values), window)))


@pytest.mark.parametrize("kind", [Decimal, Fraction])
def test_exact_numbers_are_as_far_apart_as_their_values(kind):
    values = [kind(text) for text in ("0.1", "0.2", "90", "0.25", "7", "0.3", "6.5")]
    got = ex.rolling([*values, None], 5, min_periods=1).mad()
    assert got.tolist() == [statistics_reference.mad(values[max(row - 4, 0) : row + 1]) for row in range(8)]


def test_exact_numbers_with_no_common_unit_are_refused():
    with pytest.raises(ValueError, match="convert them to floats"):
        ex.rolling([Fraction(1, 3**50), Fraction(1, 2), 10**30], 3).mad()


def test_times_give_durations():
    got = ex.rolling(np.array([0, 10, 14, 30], "M8[s]"), 3).mad()
    assert_same(got, np.array(["NaT", "NaT", 4, 4], "m8[s]"))


def test_dask():
    values = shapes(100)["walk"]
    assert_same(
        ex.rolling(da.from_array(values, 30), 9).mad().compute(scheduler="sync"), ex.rolling(values, 9).mad()
    )
