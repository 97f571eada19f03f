import datetime as dt
from decimal import Decimal
from fractions import Fraction
from math import inf, nan

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from curve_reference import bits, interp_at
from exactile.curves import interp

XP, FP = [1, 2, 3], [3, 2, 0]


@pytest.mark.parametrize(
    "arguments",
    [
        (2.5, XP, FP),
        (np.float32(2.5), XP, FP),
        (np.array(2.5), XP, FP, 0),
        ([0, 1, 1.5, 3, 3.25, nan], XP, FP),
        ([0, 1, 1.5, 3, 3.25, nan, inf, -inf], XP, FP, -7, 99.0),
        ([0, 1, 3, 4], XP, FP, nan, nan),
        (4, XP, FP, None, 5),
        ([[1.5], [2.5]], range(1, 4), np.array(FP, dtype=np.float32)),
        ([], XP, FP),
        ([0, 1, 2], [1], [5], -1, 9),
        ([0.5, 1, 1.5], [0, 1, 1, 2], [0, 1, 5, 6]),
        ([0.5, 1, 1.5, 2], [0, 1, 2], [0, nan, 4]),
        ([-180, -170, -185, 185, -10, -5, 0, 365], [190, -190, 350, -350], [5, 10, 3, 4], None, None, 360),
        ([-0.25, 0, 1.5, 7.75], [0, 1, 2], [1, 5, 1], 8, 9, -2.0),
        (-0.25, [0.5], [3], None, None, 2),
        ([0, 1.5, 4.0], [2, 3, 5], [1j, 0, 2 + 3j], 1 - 1j),
        (2.5, [2, 3], [1j, 2]),
    ],
    ids=str,
)
def test_is_numpys_call(arguments):
    ours, theirs = interp(*arguments), np.interp(*arguments)
    assert type(ours) is type(theirs)
    np.testing.assert_array_equal(ours, theirs, strict=True)


def test_numpy_differs_only_in_the_last_digits():
    rng = np.random.default_rng(1)
    x, xp, fp = rng.random(2000), np.linspace(0, 1, 16), rng.random(16)
    ours, theirs = interp(x=x, xp=xp, fp=fp), np.interp(x, xp, fp)
    assert bits(ours) == bits(interp_at(x, xp, fp))
    assert 0 < np.abs(ours - theirs).max() < 1e-15
    assert (interp(xp, xp, fp) == fp).all()


def test_descending_positions():
    xp, fp = [1000, 700, 500, 300], [15.0, 3.0, -20.0, -44.0]
    assert interp([850, 600, 400], xp, fp).tolist() == [9.0, -8.5, -32.0]
    assert interp([0, 2000], xp, fp).tolist() == [-44, 15]
    assert interp([0, 300, 1000, 2000], xp, fp, left=1, right=2).tolist() == [1, -44, 15, 2]


def test_a_slope_too_large_for_a_float():
    assert interp([0.25, 0.5], [0.0, 1.0], [-1.5e308, 1.5e308]).tolist() == [-7.5e307, 0.0]


def test_infinite_values(isa):
    x, xp, fp = np.arange(0, 5.5, 0.5), range(6), [1, inf, inf, -inf, 2, 4]
    expected = bits([1, inf, inf, inf, inf, nan, -inf, -inf, 2, 3, 4])
    assert bits(interp(x, xp, fp)) == bits(interp(x, xp, fp, exact=True)) == expected
    assert bits(interp(point, list(xp), fp) for point in x) == expected


def test_values_are_data_and_nothing_is_coerced():
    assert interp(1, [0, 2], [0, 0.1], exact=True) == Fraction(0.1) / 2
    assert interp(0, [0, 1], np.float32([0.1, 1])) == float(np.float32(0.1))
    assert interp([2**53 + 1, 0.5], [0.5, 2**53, 2**53 + 2], [7, 0, 1]).tolist() == [0.5, 7]
    assert interp(0.5, [0, 1], [-(2**60), 2**60 + 1]) == 0.5
    assert interp(Fraction(1, 6), [0, Fraction(1, 3)], [Decimal("0.1"), Decimal("0.2")]) == 0.15
    top = np.array([2**64 - 5, 2**64 - 1], dtype=np.uint64)
    assert interp(top - np.uint64(1), top, [0, 4]).tolist() == [0, 3]


@pytest.mark.parametrize("column", [pd.Series, pd.Index, pl.Series, pa.array, tuple, np.ma.array])
def test_columns_of_other_libraries(column):
    assert interp(column([1.5, 2.5]), column(XP), column(FP)).tolist() == [2.5, 1]


def test_masked_entries_are_not_read():
    masked = np.ma.array([1.0, 2.0, 3.0], mask=[0, 1, 0])
    assert bits(interp(masked, XP, FP)) == bits([3, nan, 0])
    assert bits(interp([1, 1.5], XP, masked)) == bits([1, nan])
    with pytest.raises(ValueError, match=r"xp\[1\]"):
        interp(1, masked, FP)


@pytest.mark.parametrize("period", [360, 0.1, 2 * np.pi, Fraction(1, 3)])
def test_a_period_wraps_exactly(period, isa):
    rng = np.random.default_rng(2)
    xp, fp, length = rng.uniform(-500, 500, 5), rng.normal(size=5), Fraction(period)
    turn = sorted((Fraction(x) % length, y) for x, y in zip(xp, fp, strict=True))
    xs, ys = zip(*[(x + lap * length, y) for lap in (-1, 0, 1) for x, y in turn], strict=True)
    for x in (
        np.append(rng.uniform(-900, 900, 99), [-1e-20, 1e300]),
        np.array([-7, 2**62 + 1]),
        np.arange(-9, 9),
    ):
        wrapped = [Fraction(point) % length for point in x.tolist()]
        assert bits(interp(x, xp, fp, period=period)) == bits(interp_at(wrapped, xs, ys))
    assert np.isnan(interp([inf, nan], xp, fp, period=period)).all()


@pytest.mark.parametrize(
    ("xp", "period"),
    [
        # The first three differ only past the last bit of a float near the period.
        ([-(2.0**-80), -(2.0**-60), -(2.0**-70), 0.25], 1.0),
        ([-7, 2**62, 5, 29], 24),
        ([-7, 3, 5, 29], 24.5),
        ([0, 2**61, -5, 7], 2**62 - 1),
        ([0, 2**61, -5, 7], 2**63 + 5),
        ([Fraction(1, 3), -2, 0.5, 9], 4),
    ],
    ids=str,
)
def test_periodic_knots_of_each_type(xp, period, isa):
    fp, length = [0.1, -3.0, 7.5, 2.0], Fraction(period)
    turn = sorted(zip([Fraction(x) % length for x in xp], fp, strict=True), key=lambda knot: knot[0])
    xs, ys = zip(*[(x + lap * length, y) for lap in (-1, 0, 1) for x, y in turn], strict=True)
    for x in ([-(2.0**-65), -(2.0**-75), -0.3, 5.0, 1e18], [-8, 4, 5, 2**62 + 1]):
        expected = interp_at([Fraction(point) % length for point in x], xs, ys)
        assert bits(interp(x, xp, fp, period=period)) == bits(expected)
        assert interp(x, xp, fp, period=period, exact=True).tolist() == expected


@pytest.mark.parametrize("seed", range(12))
def test_periodic_knots_that_meet_and_points_of_each_form(seed, isa):
    """Several knots wrap to one position, from both sides of 0, and one value is too small for the kernel."""
    rng, period = np.random.default_rng(seed), [3, -2.5, 0.1][seed % 3]
    xp, fp, length = rng.integers(-12, 12, 40) / 2, rng.normal(size=40), abs(Fraction(period))
    fp[0] = 5e-324 if seed % 2 else fp[0]
    turn = sorted(zip([Fraction(x) % length for x in xp], fp, strict=True), key=lambda knot: knot[0])
    xs, ys = zip(*[(x + lap * length, y) for lap in (-1, 0, 1) for x, y in turn], strict=True)
    x = np.concatenate([xp, rng.integers(-99, 99, 558) / 8, [-5e-324, 5e-324]])
    expected = bits(interp_at([Fraction(point) % length for point in x], xs, ys))
    before = x.copy()
    assert bits(interp(x.reshape(2, -1), xp, fp, period=period).ravel()) == expected
    assert bits(interp(x.tolist(), pd.Series(xp, dtype="float32"), fp, 1, 2, Fraction(period))) == expected
    assert bits([interp(point, xp.tolist(), fp, period=period) for point in x]) == expected
    assert (x == before).all()


def test_negative_zeros_give_plain_zeros(isa):
    xp, fp = np.array([-0.0, 1, 2]), np.array([-0.0, -0.0, np.inf])
    assert (
        bits(interp([-1, 0, 0.5, 1], xp, fp)) == bits(interp([-1] * 4, xp, fp, left=-0.0)) == bits([0.0] * 4)
    )


def test_nanosecond_timestamps():
    xp = np.array([1710000000000000001, 1710000000000000013], dtype="datetime64[ns]")
    x = np.array([1710000000000000004], dtype="datetime64[ns]")
    assert interp(x, xp, [0.0, 8.0]).tolist() == [2.0]
    assert interp(x[0], xp[::-1], [8.0, 0.0]) == 2.0
    assert interp(pd.Timestamp(x[0], tz="UTC"), pd.Series(xp).dt.tz_localize("UTC"), [0, 8]) == 2.0
    assert interp(pl.Series(x), list(pd.DatetimeIndex(xp)), [0, 8]).tolist() == [2.0]


def test_times_of_mixed_units_and_zones():
    days = np.array(["2024-01-01", "2024-01-02"], dtype="datetime64[D]")
    x = np.array(["2024-01-01T06", "NaT"], dtype="datetime64[h]")
    assert bits(interp(x, days, [0, 24])) == bits([6, nan])
    assert np.isnan(interp(x[1], days, [0, 24]))
    assert interp(dt.datetime(2024, 1, 1, 6), days.tolist(), [0, 24]) == 6
    paris = pd.DatetimeIndex(days, tz="Europe/Paris")
    assert interp(dt.datetime(2024, 1, 1, 6, tzinfo=dt.UTC), paris, [0, 24]) == 7
    assert interp(dt.timedelta(seconds=30), np.array([0, 2], dtype="m8[m]"), [0, 1]) == 0.25
    assert interp(x[0] + np.timedelta64(48, "h"), days, [0, 24], period=dt.timedelta(days=2)) == 6


def test_nat_among_many_times_is_nan_and_the_least_integer_is_a_number(isa, threads):
    ticks = np.arange(200_000)
    ticks[[0, 777, -1]] = -(2**63)
    found = interp(ticks.view("M8[s]"), np.array([0, 2**20], "M8[s]"), [0, 2**20], left=5)
    assert bits(found) == bits(np.where(ticks < 0, nan, ticks))
    assert (interp(ticks, [0, 2**20], [0, 2**20], left=5) == np.where(ticks < 0, 5, ticks)).all()


def test_times_that_cannot_be_compared():
    days = np.array(["2024-01-01", "9000-01-01"], dtype="datetime64[D]")
    with pytest.raises(ValueError, match="beyond the range"):
        interp(np.datetime64(5, "ns"), days, [0, 1])
    with pytest.raises(TypeError, match="both must be timestamps"):
        interp(5, days, [0, 1])
    with pytest.raises(TypeError, match="time zone"):
        interp(dt.datetime(2024, 1, 1), pd.date_range("2024", periods=2, tz="Asia/Tokyo"), [0, 1])
    with pytest.raises(ValueError, match=r"xp\[0\] is NaT"):
        interp(days, np.array(["NaT", "2024"], dtype="M8[D]"), [0, 1])


@pytest.mark.parametrize(
    ("xp", "fp", "message"),
    [
        ([0, 2, 1], FP, r"xp\[2\] \(1\) is out of order after xp\[1\] \(2\)"),
        ([3, 2, 2], FP, r"xp\[2\] \(2\) is out of order"),
        ([0.5, 2**53 + 1, 2**53], FP, r"xp\[2\] .* out of order"),
        ([0, nan, 2], FP, r"xp\[1\] is nan"),
        ([0, 1, inf], FP, r"xp\[2\] is inf"),
        ([], [], "empty"),
        ([0, 1], FP, "xp has 2 entries and fp has 3"),
        ([XP], [FP], "one dimension"),
    ],
)
def test_bad_tables_are_named(xp, fp, message):
    with pytest.raises(ValueError, match=message):
        interp(1, xp, fp)


@pytest.mark.parametrize("period", [0, inf, nan])
def test_bad_periods(period):
    with pytest.raises(ValueError, match="period"):
        interp(1, XP, FP, period=period)
