import copy
import math
import pickle
from decimal import Decimal
from fractions import Fraction

import numpy as np
import pytest

from curve_reference import bits
from exactile.curves import Curve

WARMUP = Curve([(0, 0), (1000, 3e-4), (10_000, 0)])


@pytest.mark.parametrize("n", range(1, 6))
def test_interpolates_from_the_lower_knot_and_clamps(n):
    curve = Curve([(0, 0), (n, 10), (n + 2, 2)])
    steps, rates = [1, n, n + 1, n + 2, -1, n + 5], [10 / n, 10, 6, 2, 0, 2]
    assert [curve(step) for step in steps] == rates
    assert curve(np.array(steps)).tolist() == rates
    assert curve(1, exact=True) == Fraction(10, n)


def test_one_knot_is_a_constant():
    assert Curve([(5, 0.1)])([-math.inf, 0, 5, 10**30]).tolist() == [0.1] * 4


def test_a_warmup_from_zero_gives_the_typed_rates():
    rates = Curve([(0, 0), (500, 6e-4)])(np.array([0, 1, 35, 150, 500, 501]))
    assert rates.tolist() == [0.0, 1.2e-06, 4.2e-05, 0.00018, 0.0006, 0.0006]


def test_an_empty_warmup_starts_at_the_peak():
    curve = Curve([(0, 2e-4), (0, 1e-3), (80, 0)])
    assert curve(np.array([0, 1, 40, 80])).tolist() == [0.001, 0.0009875, 0.0005, 0.0]
    assert curve(-1) == 2e-4


def test_a_resumed_run_needs_only_its_step():
    assert Curve([(0, 1e-5), (200, 1e-3), (3000, 1e-4)])(1737) == 0.0005059642857142857


@pytest.mark.parametrize(
    "step",
    [300, 300.0, Fraction(300), Decimal(300), np.int16(300), np.uint64(300), np.float32(300), np.array(300)],
)
def test_any_scalar_gives_a_python_float(step):
    assert type(WARMUP(step)) is float
    assert WARMUP(step) == 9e-05
    assert WARMUP(step, exact=True) == Fraction(9, 100_000)


@pytest.mark.parametrize("dtype", ["i1", "u2", ">i4", "u8", "f2", "f4", ">f8", "g", "O"])
def test_arrays_keep_their_shape_whatever_their_layout(dtype):
    steps = np.arange(24).astype(dtype).reshape(4, 6).T[::2]
    rates = WARMUP(steps)
    assert rates.dtype == np.float64
    assert rates.tolist() == [[int(step) * 3 / 10**7 for step in row] for row in steps]


def test_other_collections_of_steps():
    for steps in (range(2), (0, 1), iter([0, 1]), np.array([False, True])):
        assert WARMUP(steps).tolist() == [0, 3e-7]
    assert WARMUP([]).shape == (0,)
    assert bits(WARMUP(np.ma.array([1, 2], mask=[0, 1]))) == bits([3e-7, math.nan])


@pytest.mark.parametrize(
    "origin", [2**53, 2**63, 10**30, 10**400], ids=lambda origin: f"{origin.bit_length()}bits"
)
def test_steps_of_any_size(origin):
    curve = Curve([(origin, 0), (origin + 4, 1)])
    assert curve(origin + 1) == 0.25
    assert curve([0.5, origin + 1, origin + 3]).tolist() == [0, 0.25, 0.75]
    assert curve(np.array([origin + 1])).tolist() == [0.25]
    assert curve(np.array([0.0, math.inf])).tolist() == [0, 1]


def test_a_float_step_is_binary_and_a_float_rate_is_as_typed():
    assert Curve([(0, 0), (1, 1)])(0.1, exact=True) == Fraction(0.1)
    assert Curve([(0, 0), (0.1, 1)])(Fraction(1, 20), exact=True) == Fraction(1, 20) / Fraction(0.1)
    for rate in (0.1, np.float32(0.1), np.float16(0.1), Decimal("0.1")):
        assert Curve([(0, rate)])(0, exact=True) == Fraction(1, 10)
    assert Curve(np.array([[0, 0.1]], dtype=np.float32))(0) == 0.1


def test_nan_gives_nan():
    for curve in (WARMUP, Curve([(0, 1)]), Curve([(10**400, 1)])):
        assert math.isnan(curve(math.nan))
        assert math.isnan(curve(math.nan, exact=True))
        assert np.isnan(curve(np.array([math.nan, 1.0]))).tolist() == [True, False]


def test_a_rate_beyond_floats_is_only_available_exactly():
    curve = Curve([(0, 0), (1, 10**400)])
    assert curve(1, exact=True) == 10**400
    with pytest.raises(OverflowError, match="exact=True"):
        curve(1)


@pytest.mark.parametrize(
    ("knots", "message"),
    [
        ([(0, 0.0), (50, 1.0), (20, 0.5)], r"knot 2 \(20, 0.5\) is out of order.*knot 1 \(50, 1.0\)"),
        ([(2**53 + 1, 0), (2.0**53, 0)], "knot 1 .* is out of order"),
        ([(0, 1.0), (10, math.inf)], r"knot 1 \(10, inf\): its rate is not finite"),
        ([(math.nan, 1.0)], r"knot 0 \(nan, 1.0\): its step is not finite"),
        (np.array([[0, 1], [1, np.nan]]), "knot 1 .* not finite"),
        ([(0, Decimal("NaN"))], "knot 0 .* not finite"),
        ([], "at least one knot"),
        ([(0, 1), (1, 2, 3)], r"knot 1 is \(1, 2, 3\), not a \(step, rate\) pair"),
        ([0, 1], "knot 0 is 0, not a"),
        ([{0, 1}], "knot 0 is .*, not a"),
    ],
)
def test_bad_knots_are_named(knots, message):
    with pytest.raises(ValueError, match=message):
        Curve(knots)


def test_what_is_not_a_number_is_refused():
    with pytest.raises(TypeError, match=r"knot 1 \(5, '3e-4'\)"):
        Curve([(0, 0), (5, "3e-4")])
    with pytest.raises(TypeError, match="pairs"):
        Curve(3e-4)
    for step in ("3", None, 1j, [1, "2"], np.timedelta64(1, "s")):
        with pytest.raises(TypeError, match="real number"):
            WARMUP(step)


def test_a_curve_is_a_value():
    knots = [[0, 0], [1000, 3e-4], [10_000, 0]]
    same = [
        Curve(knots),
        Curve(np.array(knots)),
        Curve(dict(knots)),
        Curve([(0.0, 0), (Fraction(1000), Fraction(3, 10_000)), (Decimal(10_000), 0.0)]),
        Curve(WARMUP.knots),
        pickle.loads(pickle.dumps(WARMUP)),
        copy.deepcopy(WARMUP),
        eval(repr(WARMUP)),
    ]
    knots[1][1] = 1
    assert {*same} == {WARMUP}
    assert WARMUP.knots == ((0, 0), (1000, 3e-4), (10_000, 0))
    assert Curve(knots) != WARMUP
    assert Curve([(0, 0.1)]) != Curve([(0, Fraction(0.1))])
    for change in (lambda: setattr(WARMUP, "knots", ()), lambda: delattr(WARMUP, "_line")):
        with pytest.raises(AttributeError):
            change()


def test_a_long_curve():
    curve = Curve((step, step % 2 * 0.1) for step in range(200_000))
    assert curve(123_456.5) == 0.05
    assert repr(curve) == "<Curve of 200,000 knots: (0, 0.0), (1, 0.1), ..., (199999, 0.1)>"
