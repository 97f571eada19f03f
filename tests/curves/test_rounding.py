"""Every path gives the reference's bits, and ordinary inputs never reach Python point by point."""

import threading
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from curve_reference import bits, curve_at, interp_at
from exactile.curves import Curve, interp
from exactile.curves.polyline import Polyline

EPOCH_NS = 1_710_000_000_000_000_001

POSITIONS = {
    "integers": lambda rng: np.arange(-4, 5),
    "tens": lambda rng: np.arange(0, 90, 10),
    "steps": lambda rng: np.sort(rng.integers(0, 10**6, 9)),
    "repeats": lambda rng: np.sort(rng.integers(0, 6, 9)),
    "linspace": lambda rng: np.linspace(-1, 1.3, 9),
    "random": lambda rng: np.sort(rng.normal(size=9)),
    "decades": lambda rng: np.logspace(-12, 12, 9),
    "nanoseconds": lambda rng: EPOCH_NS + np.sort(rng.integers(0, 10**4, 9)),
    "all of int64": lambda rng: np.sort(rng.integers(-(2**63), 2**63 - 1, 9)),
}
VALUES = {
    "squares": lambda rng: np.arange(9.0) ** 2,
    "zigzag": lambda rng: np.resize([-0.1, 0.1], 9),
    "tenths": lambda rng: np.array([0, 1.1, 0, 0, -0.7, 2.1, 0.3, 0.3, 0]),
    "rates": lambda rng: rng.integers(0, 50, 9) / 10**5,
    "random": lambda rng: rng.normal(size=9),
    "decades": lambda rng: 10 ** rng.uniform(-20, 20, 9),
    "neighbours": lambda rng: 1 + rng.integers(0, 4, 9) * 2.0**-52,
    "wide integers": lambda rng: rng.integers(-(2**63), 2**63 - 1, 9),
}
EXTREME_VALUES = {
    "subnormal": lambda rng: rng.integers(-40, 40, 9) * 5e-324,
    "tiny": lambda rng: rng.normal(size=9) * 1e-305,
    "huge": lambda rng: rng.uniform(-1, 1, 9) * 1.79e308,
}


def awkward_points(xp, rng):
    """Knots, their neighbours, midpoints, quarters and random points, as floats and as integers."""
    at = xp.astype(float)
    between = [at[:-1] + np.diff(at) * share for share in (0.5, 0.25, 0.75, *rng.random((12, 8)))]
    middle = between[0]
    nearby = [np.nextafter(points, side) for points in (at, middle) for side in (-np.inf, np.inf)]
    yield np.concatenate([at, *between, *nearby, [0.0, -0.0, np.nan, np.inf, -np.inf]])
    if xp.dtype.kind == "i":
        drawn = rng.integers(xp[0], xp[-1], 60, endpoint=True)
        yield np.concatenate([xp, xp - 1, xp + 1, xp[:-1] // 2 + xp[1:] // 2, drawn])


@pytest.fixture
def native_only(monkeypatch):
    monkeypatch.setattr(Polyline, "exact_at", lambda _, point: pytest.fail(f"{point!r} fell to Python"))


def assert_all_paths(function, points, expected):
    expected = bits(expected)
    assert bits(function(points)) == expected
    assert bits(map(function, points.tolist())) == expected
    # Few points leave a vector partly empty, and a run within one segment has its own loop.
    assert (
        bits(np.concatenate([function(points[at : at + 7]) for at in range(0, len(points), 7)])) == expected
    )
    runs = function(np.repeat(points, 600))
    assert bits(runs[300::600]) == expected


@pytest.mark.parametrize("values", VALUES | EXTREME_VALUES)
@pytest.mark.parametrize("positions", POSITIONS)
def test_interp_is_correctly_rounded_natively(positions, values, isa, native_only):
    rng = np.random.default_rng(list(f"{positions}{values}".encode()))
    xp, fp = POSITIONS[positions](rng), (VALUES | EXTREME_VALUES)[values](rng)
    for points in awkward_points(xp, rng):
        points = points[~(np.abs(points) < 1e-300) | (points == 0)]
        assert_all_paths(lambda x: interp(x, xp, fp), points, interp_at(points, xp, fp))


@pytest.mark.parametrize("values", VALUES)
@pytest.mark.parametrize("positions", POSITIONS)
def test_curve_is_correctly_rounded_natively(positions, values, isa, native_only):
    rng = np.random.default_rng(list(f"{values}{positions}".encode()))
    steps = POSITIONS[positions](rng)
    knots = list(zip(steps.tolist(), VALUES[values](rng).tolist(), strict=True))
    for points in awkward_points(steps, rng):
        points = points[~(np.abs(points) < 1e-300) | (points == 0)]
        assert_all_paths(Curve(knots), points, curve_at(points, knots))


def test_fractional_knots_are_native_too(isa, native_only):
    knots = [
        (0, 0),
        (Fraction(1, 3), 1),
        (Fraction(29, 10), Fraction(-1, 7)),
        (Fraction(51, 10), Fraction(1, 7)),
    ]
    points = np.concatenate([np.random.default_rng(0).uniform(0, 6, 300), np.arange(7), [1 / 3, 2.9, 5.1]])
    assert_all_paths(Curve(knots), points, curve_at(points, knots))


def test_near_ties_are_not_taken_for_ties(isa, native_only):
    # Halfway between 1 and the next float, but for a part in 2**60 and less.
    xp, fp = [0, 2**63 - 2], [1.0, 1 + 2.0**-52]
    points = 2**62 - 1 + np.arange(-3, 4)
    assert interp(points, xp, fp).tolist() == [1.0] * 4 + [fp[1]] * 3
    assert interp([-(2.0**-200), 0.0, 2.0**-200], [-1, 1], fp).tolist() == [1.0, 1.0, fp[1]]


FLOATS = st.floats(allow_nan=False, allow_infinity=False)
NUMBERS = FLOATS | st.integers(-(2**70), 2**70) | st.integers(-9, 9) | st.fractions(-(10**6), 10**6)


@given(st.lists(st.tuples(FLOATS, FLOATS), min_size=1, max_size=5), st.lists(st.floats(), max_size=9))
@example([(0.0, 0.0), (1296676241.0, 1.7976931200349366e308)], [])
def test_interp_on_any_floats(knots, points):
    xp, fp = map(np.array, zip(*sorted(knots), strict=True))
    points = np.concatenate([points, xp, xp[:-1] / 2 + xp[1:] / 2])
    assert_all_paths(lambda x: interp(x, xp, fp), points, interp_at(points, xp, fp))


@given(st.lists(st.tuples(NUMBERS, NUMBERS), min_size=1, max_size=5), st.lists(NUMBERS, max_size=9))
def test_curve_on_any_numbers(knots, steps):
    knots.sort(key=lambda knot: knot[0])
    curve = Curve(knots)
    steps += [step for step, _ in knots]
    expected = curve_at(steps, knots)
    assert curve(steps, exact=True).tolist() == expected
    assert bits(curve(steps)) == bits(expected)
    floats = np.array(steps, dtype=float)
    assert_all_paths(curve, floats, curve_at(floats, knots))


def test_what_the_kernel_leaves_is_settled_exactly(isa, threads):
    xp, fp = np.array([-1e308, 1.5e308]), np.array([5e-324, 1e300])
    distinct = np.array([-3e307, 1e-310, 0.0, 1e308])
    found = interp(np.tile(distinct, (40_000, 1)), xp, fp)
    assert (found == [float(value) for value in interp_at(distinct, xp, fp)]).all()


def test_a_knot_that_only_looks_like_an_integer():
    knots = [(0, 0), (2**60 + 1 + Fraction(1, 10**30), 0), (2**60 + 1 + Fraction(1, 10**30), 1)]
    assert Curve(knots)(np.array([2**60 + 1, 2**60 + 2])).tolist() == [0.0, 1.0]


@pytest.mark.parametrize("knot_count", [1, 2, 16, 1000, 200_000])
def test_threads_and_order_change_nothing(knot_count, isa, threads):
    rng = np.random.default_rng(knot_count)
    xp, fp = np.sort(rng.random(knot_count)), rng.normal(size=knot_count)
    x = rng.uniform(-0.1, 1.1, 330_001)
    order = np.argsort(x)
    found = interp(x, xp, fp)
    assert (interp(x[order], xp, fp) == found[order]).all()
    for index in rng.integers(0, len(x), 40):
        near = slice(max(np.searchsorted(xp, x[index]) - 1, 0), np.searchsorted(xp, x[index]) + 1)
        assert found[index] == float(interp_at([x[index]], xp[near], fp[near])[0])


@pytest.mark.parametrize("order", ["ascending", "shuffled", "ascending with NaN"])
def test_every_knot_and_midpoint_of_a_long_table(order, isa, native_only):
    rng = np.random.default_rng(3)
    xp, fp = np.sort(rng.integers(0, 4000, 1000)) / 7, rng.random(1000)
    x = np.sort(np.concatenate([xp, (xp[1:] + xp[:-1]) / 2, [-1, 600]]))
    if order == "shuffled":
        rng.shuffle(x)
    elif order != "ascending":
        x[15::100] = np.nan
    near = [slice(max(at - 1, 0), at + 1) for at in np.searchsorted(xp, x, side="right")]
    expected = [interp_at([point], xp[two], fp[two])[0] for point, two in zip(x, near, strict=True)]
    assert bits(interp(x, xp, fp)) == bits(expected)


def with_a_flaw(xp):
    """Even, but for some crowded and some repeated knots."""
    xp[700:705], xp[100] = xp[700], xp[101]
    return xp


GRIDS = {
    "even": np.linspace(-1, 1.3, 900),
    "whole": np.arange(900.0),
    "jittered": np.arange(900.0) + np.r_[0, np.random.default_rng(2).uniform(-0.49, 0.49, 898), 0],
    "bowed": np.arange(900.0) + 0.99 * np.sin(np.linspace(0, 2 * np.pi, 900)),
    "nearly even": with_a_flaw(np.arange(900.0) / 7),
    "uneven": np.cumsum(np.random.default_rng(1).random(900)),
    "narrow": np.arange(900.0) * 2.0**-1060,
    "wide": np.linspace(-8e307, 8e307, 900),
}


@pytest.mark.parametrize("grid", GRIDS)
@pytest.mark.parametrize("values", ["zigzag", "tenths", "random", "decades", *EXTREME_VALUES])
def test_moving_from_one_grid_to_another(grid, values, isa):
    rng, xp = np.random.default_rng(6), GRIDS[grid]
    fp = np.concatenate([(VALUES | EXTREME_VALUES)[values](rng) for _ in range(100)])
    shifted = [xp[:-1] + np.diff(xp) * share for share in (0, 0.5, 0.25, 0.3)]
    coarser = np.linspace(xp[0] - (xp[9] - xp[0]), xp[-1] + (xp[9] - xp[0]), 640)
    for x in (*shifted, coarser, rng.permutation(np.r_[coarser, xp[::9], np.nan, np.inf, -np.inf])):
        found = interp(x, xp, fp)
        # One point alone takes other code, which the reference checks on a sample.
        assert bits(found) == bits(interp(point, xp, fp) for point in x.tolist())
        for index in rng.integers(0, len(x), 4):
            at = np.searchsorted(xp, x[index], side="right")
            two = slice(max(at - 1, 0), at + 1)
            assert bits([found[index]]) == bits(interp_at([x[index]], xp[two], fp[two]))


@pytest.mark.parametrize("origin", [2**53 - 3000, 1_710_000_000_000_000_001, -(2**62)])
@pytest.mark.parametrize("stride", [2, 1024, 10**9])
def test_a_long_table_of_integers_past_floats(origin, stride, isa, native_only):
    rng = np.random.default_rng(4)
    xp, fp = origin + stride * np.sort(rng.integers(0, 3000, 400)), rng.random(400)
    x = np.concatenate([xp, xp[:-1] + np.diff(xp) // 2, rng.integers(xp[0] - 9, xp[-1] + 9, 400)])
    near = [slice(max(at - 1, 0), at + 1) for at in np.searchsorted(xp, x, side="right")]
    expected = [
        interp_at([point], xp[two].tolist(), fp[two])[0] for point, two in zip(x.tolist(), near, strict=True)
    ]
    assert bits(interp(x, xp, fp)) == bits(expected)


@pytest.mark.parametrize("unit", ["M8[ns]", "m8[s]"])
@pytest.mark.parametrize("falling", [False, True])
def test_times_of_one_unit_are_read_in_place(unit, falling, isa, native_only):
    rng = np.random.default_rng(5)
    xp, fp = EPOCH_NS + np.cumsum(rng.integers(1, 10**16, 70)), rng.random(70)
    x = np.sort(np.r_[xp, rng.integers(xp[0] - 10**17, xp[-1] + 10**17, 1500)])
    expected = interp_at(x.tolist(), xp.tolist(), fp)
    for gap in (0, 700):
        x[gap], expected[gap] = np.iinfo(np.int64).min, np.nan
    order = slice(None, None, -1 if falling else 1)
    knots = xp[order].copy().view(unit)
    assert bits(interp(x.view(unit), knots, fp[order])) == bits(expected)
    knots[-1 if falling else 0] = "NaT"
    with pytest.raises(ValueError, match="is NaT"):
        interp(x.view(unit), knots, fp[order])


@pytest.mark.parametrize("size", [0, 1, 7, 8, 9, 16, 17, 255, 256, 257, 513])
def test_lengths_around_the_block_size(size, isa):
    points, xp, fp = np.linspace(-1, 4, size), [0, 1, 3], [0.1, 0.7, -2.3]
    assert bits(interp(points, xp, fp)) == bits(interp_at(points, xp, fp))


def test_monotonic_across_adjacent_floats(isa):
    x = 0.3 + np.arange(-5000, 5000) * 2.0**-54
    assert (np.diff(interp(x, [0.1, 0.3, 0.9], [1e3, 1e3 + 0.1, 1e3 + 0.7])) >= 0).all()


def test_a_writer_on_another_thread_cannot_crash_a_call(isa):
    x, xp, fp = np.zeros(200_000), np.arange(64.0), np.arange(64.0)
    done = threading.Event()

    def scribble():
        while not done.is_set():
            for value in (np.nan, 1e300, 31.5, -np.inf):
                x[::3] = value

    writer = threading.Thread(target=scribble)
    writer.start()
    try:
        for _ in range(10):
            assert not (interp(x, xp, fp) > 63).any()
    finally:
        done.set()
        writer.join()
