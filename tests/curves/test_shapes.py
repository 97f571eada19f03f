"""Curved segments, against their textbook formulas in 60 digits."""

import copy
import math
import pickle
import random
import sys
from decimal import Decimal, localcontext
from fractions import Fraction

import numpy as np
import pytest

from exactile import Curve

SHAPES = ["cosine", "sqrt", "inverse_sqrt", "exponential", 0.5, 2, 7]
PI = Decimal("3.14159265358979323846264338327950288419716939937510582097494459")


def true_rate(shape, high, low, done, width):
    """The rate of a falling segment, `done` steps along it."""
    with localcontext(prec=60):
        high, low, t = Decimal(str(high)), Decimal(str(low)), Decimal(done) / width
        if shape == "cosine":
            cosine = sum((-1) ** k * (PI * t) ** (2 * k) / math.factorial(2 * k) for k in range(36))
            return low + (high - low) * (1 + cosine) / 2
        if shape == "sqrt":
            return low + (high - low) * (1 - t.sqrt())
        if shape == "inverse_sqrt":
            return 1 / ((1 - t) / high**2 + t / low**2).sqrt()
        if shape == "exponential":
            return high * (low / high) ** t
        return low + (high - low) * (1 - t) ** Decimal(shape)


def stated_error(shape, high, low):
    growth = math.log(high / low) if shape == "exponential" else 0 if isinstance(shape, str) else shape
    return 1e-15 + 4e-16 * growth


@pytest.mark.parametrize("shape", SHAPES)
def test_the_stated_accuracy_holds_up_to_both_ends(shape):
    rng = random.Random(3)
    for _ in range(25):
        first, width = rng.choice([0, 1000, 10**11, 10**18]), rng.randint(3, 10 ** rng.randint(1, 15))
        high = rng.uniform(1e-5, 1)
        low = high * 10 ** -rng.uniform(0.01, 8)
        if shape not in ("inverse_sqrt", "exponential") and rng.random() < 0.5:
            low = 0
        fall = Curve([(first, high), (first + width, low)], shape)
        rise = Curve([(first, low), (first + width, high)], shape)
        for done in (1, width - 1, *(rng.randrange(1, width) for _ in range(6))):
            rate, true = fall(first + done), true_rate(shape, high, low, done, width)
            assert abs(Decimal(rate) / true - 1) <= stated_error(shape, high, low)
            assert rise(first + width - done) == rate


@pytest.mark.parametrize("shape", SHAPES)
def test_a_step_has_one_rate_however_it_is_given(shape):
    corners = [(-2, 0.3), (Fraction(10, 3), 1), (7, 0.1), (7, 0.7), (9, 0.7), (4000, 1e-5)]
    curve = Curve(corners, shape)
    assert curve.shapes == (shape, shape, "linear", "linear", shape)
    steps = np.random.default_rng(0).permutation(np.r_[-5:12:0.25, 10 / 3, 12:4010, np.inf, -np.inf])
    rates = [curve(step) for step in steps.tolist()]
    assert curve(steps).tolist() == curve(steps.astype(object)).tolist() == rates
    assert [float(rate) for rate in curve(steps[:200], exact=True)] == rates[:200]
    assert {curve(kind(5)) for kind in (int, float, Fraction, Decimal, np.int32, np.float32)} == {curve(5)}
    grid = np.arange(12).reshape(3, 4).T
    assert curve(grid).tolist() == [[curve(step) for step in row] for row in grid.tolist()]
    assert [curve(step) for step in (-9, -2, Fraction(10, 3), 7, 9, 4000)] == [0.3, 0.3, 1, 0.7, 0.7, 1e-5]
    assert np.isnan([curve(math.nan), curve(math.nan, exact=True), *curve([math.nan])]).all()
    assert curve([]).shape == (0,)
    assert (np.diff(curve(range(9, 4001))) <= 0).all()


@pytest.mark.skipif(sys.platform != "linux", reason="other C libraries' pow may be less accurate")
def test_a_cosine_has_the_bits_that_stored_runs_were_trained_with(threads):
    steps = np.random.default_rng(0).permutation(100_000)[:70_000] + 1
    stored = [1e-5 + 2.9e-4 * math.pow(math.sin(math.pi / 2 * step / 100_003), 2) for step in steps.tolist()]
    assert Curve([(0, 1e-5), (100_003, 3e-4)], "cosine")(steps).tolist() == stored


def test_a_curved_curve_is_a_value():
    curve = Curve([(0, 0), (2, 1), (6, 0)], ["linear", 2.0])
    assert eval(repr(curve)) == pickle.loads(pickle.dumps(curve)) == copy.deepcopy(curve) == curve
    assert curve.knots == ((0, 0), (2, 1), (3, 0.5625), (4, 0.25), (5, 0.0625), (6, 0))
    assert len({curve, Curve(curve.corners, curve.shapes)}) == 1
    assert curve != Curve(curve.knots)
    assert curve(2.5) != Curve(curve.knots)(2.5)
    assert (
        len({curve, Curve(curve.corners), Curve(curve.corners, ["linear", 3]), Curve(curve.corners, 2)}) == 4
    )
    assert repr(Curve(curve.corners, 1)) == repr(Curve(curve.corners))


@pytest.mark.parametrize(
    ("last", "shapes", "message"),
    [
        ((1, 0), "cos", "shape='cos' is not one of"),
        ((1, 0), [True], "shape=True"),
        ((1, 0), math.nan, "finite and above 0"),
        ((1, 0), ["cosine"] * 2, "2 shapes"),
        ((1, 0), "exponential", "above 0 at both ends, not 1 and 0"),
        ((10**400, 0), "cosine", "extreme"),
    ],
)
def test_bad_shapes_are_named(last, shapes, message):
    with pytest.raises(ValueError, match=message):
        Curve([(0, 1), last], shapes)
