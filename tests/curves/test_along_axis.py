"""`interp(..., axis=)`, column by column against the reference."""

import signal
import sys
from fractions import Fraction
from math import inf, nan

import astropy.units as u
import numpy as np
import pandas as pd
import pytest
import xarray as xr

import exactile.xarray  # noqa: F401
from curve_reference import bits, interp_at
from exactile import interp


def expected(x, xp, fp, omit=False, left=None, right=None):
    """The bits for arrays whose columns run along the last of two axes."""
    rows = max(len(own) for own in map(np.atleast_2d, (x, xp, fp)))
    found = []
    for points, *table in zip(
        *(np.broadcast_to(a, (rows, a.shape[-1])).tolist() for a in (x, xp, fp)), strict=True
    ):
        knots = [(a, b) for a, b in zip(*table, strict=True) if a == a and (b == b or not omit)]
        knots = knots[::-1] if knots and knots[0][0] > knots[-1][0] else knots
        for point in points:
            if not knots:
                found.append(nan)
            elif left is not None and point < knots[0][0]:
                found.append(left)
            elif right is not None and point > knots[-1][0]:
                found.append(right)
            else:
                found += interp_at([point], *zip(*knots, strict=True))
    return bits(found)


def test_the_pressure_levels_of_two_columns():
    found = interp([850, 600], [[1000, 900], [500, 400]], [[10, 0], [-20, 50]], axis=0)
    assert found.tolist() == [[1, 5], [-14, 30]]


@pytest.mark.parametrize("seed", range(12))
def test_columns_that_rise_fall_and_have_gaps(seed, isa):
    rng = np.random.default_rng(seed)
    whole, omit, ends = seed % 2, seed % 3 == 0, [(None, None), (-7.5, nan)][seed % 4 // 2]
    xp = (rng.integers(1, 4, (70, 6)) if whole else rng.uniform(0.1, 3, (70, 6))).cumsum(axis=1, dtype=float)
    fp = rng.normal(size=xp.shape) * 10.0 ** rng.integers(-3, 4, xp.shape)
    x = rng.integers(-2, 36, (70, 9)) / 2 if whole else rng.uniform(-1, 14, (70, 9))
    xp[::3] = xp[::3, ::-1]
    xp[rng.random(xp.shape) < 0.2], xp[5], x[7, 2] = nan, nan, nan
    fp[rng.random(fp.shape) < 0.3 * omit] = nan
    x, xp, fp = (own.astype(np.float32 if seed > 7 else float) for own in (x, xp, fp))
    options = {"nan_policy": "omit" if omit else "propagate", "left": ends[0], "right": ends[1]}
    for tables in ((x, xp, fp), (x[0], xp, fp), (x, xp[0], fp), (x, xp, fp[1]), (x[:1], xp[1], fp)):
        wanted = expected(*tables, omit, *ends)
        assert bits(interp(*tables, axis=1, **options).ravel()) == wanted
        turned = [np.ascontiguousarray(own.T) for own in tables]
        assert bits(interp(*turned, axis=-2, **options).T.ravel()) == wanted
    assert bits(interp(x, xp, fp, axis=1, exact=True, **options).ravel()) == expected(x, xp, fp, omit, *ends)


@pytest.mark.parametrize("unit", [1, 10**9 + 7, 10**16 + 1])
@pytest.mark.parametrize("falls", [False, True])
def test_filling_gaps_at_shared_times(unit, falls, isa):
    rng = np.random.default_rng(unit)
    ticks = 1_710_000_000_000_000_001 + unit * rng.integers(1, 3, 12).cumsum()
    ticks = ticks[::-1] if falls else ticks
    fp = np.where(rng.random((90, 12)) < 0.5, nan, rng.normal(size=(90, 12)))
    fp[3] = nan
    before, times = fp.copy(), ticks.view("M8[ns]")
    for ends in ((None, None), (nan, 4.0)):
        found = interp(times, times, fp.T, *ends, axis=0, nan_policy="omit")
        assert bits(found.T.ravel()) == expected(ticks, ticks, fp, True, *ends)
    assert bits(fp.ravel()) == bits(before.ravel())


@pytest.mark.parametrize("axis", [0, 1, 2, 3])
def test_any_layout_on_any_number_of_threads(axis, threads):
    rng = np.random.default_rng(axis)
    xp, x = rng.random((14, 15, 16, 40)).cumsum(axis), np.linspace(0, 9, 11)
    fp = rng.normal(size=(40, 16, 15, 28)).T[::-2]
    found = np.moveaxis(interp(x, xp, fp, axis=axis), axis, -1)
    xs, ys = (np.moveaxis(own, axis, -1) for own in (xp, fp))
    assert found.shape == (*xs.shape[:-1], 11)
    assert all((found[at] == interp(x, xs[at], ys[at])).all() for at in np.ndindex(xs.shape[:-1]))
    assert bits(found[-1, -1].ravel()) == expected(x, xs[-1, -1], ys[-1, -1])


def test_awkward_values_are_as_in_one_dimension(isa):
    x = np.array([-inf, -0.0, 0.25, 0.5, 1, 1.5, 2, 2.5, inf, nan])
    xp = np.array([[0, 1, 2], [0, 1, 1], [-1e308, 1e-320, 1e308]])
    for fp in (
        [1, inf, -inf],
        [-0.0, nan, 2],
        [-1.5e308, 1.5e308, 1.6e308],
        [5e-324, 1e300, -1e-300],
        [2**62 + 1, 0, 3],
    ):
        assert bits(interp(x, xp, fp, axis=1).ravel()) == bits(np.ravel([interp(x, row, fp) for row in xp]))
    for far in ([-(2**63), 2**63 - 1], [1 - 2**63, 2**63 - 1], [Fraction(1, 3), 2**70], [0.5, 2.0**70]):
        assert bits(interp([2**60 + 1], [far], [0, 1], axis=1)[0]) == bits(
            interp_at([2**60 + 1], far, [0, 1])
        )


def test_other_arguments_keep_their_meaning():
    assert interp(1, [0, 4], [[0, 8], [4, 0]], axis=1).tolist() == [2, 3]
    assert interp(1, [0, 4], [0, 8], axis=0) == 2
    assert interp([], [0, 4], np.ones((3, 2)), axis=1).shape == (3, 0)
    assert np.isnan(interp([1], [], np.ones((3, 0)), axis=1)).all()
    assert interp([-90], [[0, 180], [90, nan]], [[0, 2], [5, 7]], period=360, axis=1).tolist() == [[1], [5]]
    assert interp([1], [0, 1, 2], [[0, complex(nan, 9), 2j]], axis=1, nan_policy="omit").tolist() == [[1j]]
    assert interp([500] * u.m, [[0, 1]] * u.km, [[0, 4]] * u.K, axis=1) == [[2]] * u.K
    masked = np.ma.array([[0, 9, 4]], mask=[[0, 1, 0]])
    assert interp([1], masked, [0, 7, 8], axis=1).tolist() == [[2]]
    days = np.array([["2024-01-01", "NaT", "2024-01-03"]], "M8[D]")
    assert bits(interp(np.array(["2024-01-02T12", "NaT"], "M8[h]"), days, [0, 9, 4], axis=1)[0]) == bits(
        [3, nan]
    )
    assert interp(1, [0, 1, 4], [0, nan, 8], nan_policy="omit") == 2


def test_labelled_knots_are_paired_by_label():
    cube = xr.DataArray([[0.0, 1, 2], [3, 4, 5]], {"z": [1, 2, 4]}, ["x", "z"])
    assert interp([3], cube.z[::-1], cube, axis=1).tolist() == [[1.5], [4.5]]
    assert interp([3], cube, 2 * cube.T, axis=1).tolist() == [[4], [6]]
    depths = pd.Series({"c": 4, "a": 1, "b": 2})
    assert interp([3], depths, pd.DataFrame(cube.values, columns=[*"abc"]), axis=-1).tolist() == [
        [1.5],
        [4.5],
    ]


@pytest.mark.parametrize(
    ("xp", "fp", "options", "message"),
    [
        (
            [[0, 1, 2, 3], [0, nan, 2, 1]],
            [1] * 4,
            {},
            r"column at \(1,\), xp\[3\] \(1.0\) is out of order after xp\[2\]",
        ),
        ([[2, 1, 1]], [1] * 3, {}, "out of order"),
        ([[nan, 0, inf]], [1] * 3, {}, r"xp\[2\] is inf"),
        (np.ones((2, 3)), np.ones((4, 3)), {}, "agree except along axis 1"),
        (np.ones((2, 3)), np.ones((2, 4)), {}, "equally long"),
        (np.ones((2, 3)), np.ones((2, 3, 1)), {}, "as many as the others"),
        ([0, 1], [0, 1], {}, "axis 1 is out of bounds"),
        ([0, 1], [[0, nan]], {"nan_policy": "raise"}, "fp holds a NaN"),
        ([0, 1], [[0, 1]], {"nan_policy": "skip"}, "nan_policy='skip'"),
    ],
)
def test_bad_tables_are_named(xp, fp, options, message):
    with pytest.raises(ValueError, match=message):
        interp([1], xp, fp, axis=1, **options)


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no interval timer")
def test_a_signal_ends_a_long_call():
    # Uninterrupted, this reads 10**12 knots.
    xp = np.broadcast_to(np.arange(10.0**6), (10**6, 10**6))
    previous = signal.signal(signal.SIGVTALRM, signal.default_int_handler)
    try:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0.2)
        with pytest.raises(KeyboardInterrupt):
            interp([0.5], xp, xp, axis=1)
    finally:
        signal.signal(signal.SIGVTALRM, previous)


@pytest.mark.parametrize("dtype", [np.float32, np.float16])
@pytest.mark.parametrize("kind", ["f8", "i8", "M8[ns]"])
def test_gaps_in_narrow_floats_are_rounded_once(dtype, kind, isa):
    """The middle place is a hair off midway, so that in float64 each result looks like a tie."""
    first = np.arange(1500, 1540).astype(dtype)
    values = np.stack([first, np.full(40, nan, dtype), np.nextafter(first, dtype(inf))])
    for lean, row in ((-1, 0), (1, 2)):
        places = np.array([0, 2**50 + lean, 2**51]).astype(kind)
        filled = xr.DataArray(values, {"t": places}, ("t", "x")).ex.interpolate_na("t")
        assert filled.dtype == dtype
        assert filled.values[1].tolist() == values[row].tolist()
        assert [
            float(filled[:, x].where(filled.t != places[1]).ex.interpolate_na("t")[1]) for x in (0, 1)
        ] == values[row, :2].tolist()
    ties = xr.DataArray(values, {"t": np.array([0, 4, 8]).astype(kind)}, ("t", "x")).ex.interpolate_na("t")
    assert ties.values[1].tolist() == ((values[0].astype(float) + values[2]) / 2).astype(dtype).tolist()
