"""The optax adapter, which computes in JAX's own floats."""

from fractions import Fraction

import numpy as np
import pytest

from curve_reference import curve_at
from exactile.curves import Curve
from exactile.schedules import one_cycle, to_optax

pytestmark = pytest.mark.frameworks

FLOAT32_ERROR, FLOAT64_ERROR = 4e-7, 1e-15
CURVES = {
    "warm-up": Curve([(0, 0), (100_000, 3e-4), (1_000_000, 0)]),
    "steep past 2**24": Curve(
        [(0, 1e-3), (2**24 + 1, 1e-3), (2**24 + 8, 0), (2**30 + 1, 0), (2**30 + 4, 7e-4)]
    ),
    "jump": Curve([(2**24 + 3, 1), (2**24 + 3, 0.1)]),
    "past int32": Curve([(-(2**40), 1), (5, 0.5), (2**40, 0)]),
    "between steps": Curve([(0, 0.1), (Fraction(31, 10), 1), (Fraction(33, 10), 0.2), (9.5, 0)]),
    "constant": Curve([(3, 0.1)]),
}


def steps_around(curve, dtype):
    knots = np.array([float(step) for step, _ in curve.corners])
    between = np.random.default_rng(0).uniform(knots[0], knots[-1], 300)
    steps = np.concatenate([(knots[:, None] + np.arange(-4, 5, 0.25)).ravel(), between, [-np.inf, np.inf]])
    return np.unique(steps.clip(-(2**31), 2**31 - 1).astype(dtype))


def assert_close(rates, curve, steps, error):
    expected = np.array(curve_at(steps, curve.knots), dtype=float)
    np.testing.assert_allclose(np.asarray(rates, dtype=float), expected, rtol=error, atol=0)


@pytest.mark.parametrize("dtype", [np.int32, np.float32])
@pytest.mark.parametrize("name", CURVES)
def test_optax_accuracy_under_jit(name, dtype):
    import jax

    curve = CURVES[name]
    steps = steps_around(curve, dtype)
    rates = jax.jit(jax.vmap(to_optax(curve)))(steps)
    assert rates.dtype == np.float32
    assert_close(rates, curve, steps, FLOAT32_ERROR)


def test_optax_scalars_and_ends():
    import jax

    schedule = to_optax(CURVES["warm-up"])
    for function in (jax.jit(schedule), schedule):
        assert function(100_000).shape == ()
        steps = (0, 100_000, 2**31 - 1, np.inf, -np.inf)
        assert [function(step) for step in steps] == [0, np.float32(3e-4), 0, 0, 0]
        assert np.isnan(function(np.nan))


@pytest.mark.parametrize("dtype", [np.int32, np.int64, np.float64])
def test_optax_in_float64(dtype):
    import jax

    curve = CURVES["steep past 2**24"]
    steps = steps_around(curve, dtype)
    with jax.enable_x64(True):
        assert_close(jax.jit(to_optax(curve))(steps), curve, steps, FLOAT64_ERROR)


def test_optax_updates_by_the_curve():
    import jax
    import optax

    curve = one_cycle(peak=0.1, total=33, shape="cosine")
    optimizer = optax.sgd(to_optax(curve))

    def update(state, _):
        change, state = optimizer.update(jax.numpy.float32(-1), state)
        return state, change

    _, changes = jax.lax.scan(update, optimizer.init(0.0), length=40)
    assert_close(changes, curve, range(40), FLOAT32_ERROR)


@pytest.mark.parametrize("dtype", [np.int32, np.float32, np.int64, np.float64])
def test_optax_on_curved_segments_too_long_for_a_table(dtype):
    import jax

    rates = [0, 3e-4, 0, 1e-3, 1e-5, 1e-3, 1e-5, 0]
    shapes = ["linear", "cosine", "sqrt", "inverse_sqrt", "exponential", 2, 0.5]
    curve = Curve([(at * (2**26 + 1), rate) for at, rate in enumerate(rates)], shapes)
    steps, wide = steps_around(curve, dtype), np.dtype(dtype).itemsize == 8
    with jax.enable_x64(wide):
        found = jax.jit(to_optax(curve))(steps)
    np.testing.assert_allclose(found, curve(steps), rtol=4e-15 if wide else 2e-6, atol=0)


def test_optax_gives_a_cosine_the_rates_that_its_knots_give():
    import jax

    curve, steps = one_cycle(peak=0.1, total=3333, shape="cosine"), np.arange(-5, 3400, dtype=np.int32)
    assert (jax.jit(to_optax(curve))(steps) == jax.jit(to_optax(Curve(curve.knots)))(steps)).all()


@pytest.mark.parametrize("step", [np.int64(5 * 10**9), np.array([1, -(2**31) - 1]), np.uint64(2**32), 2**31])
def test_a_step_that_jax_would_wrap_round_is_refused(step):
    with pytest.raises(OverflowError):
        to_optax(CURVES["past int32"])(step)


def test_a_list_of_steps_may_be_traced():
    import jax

    assert jax.jit(to_optax(Curve([(0, 0), (4, 1)])))([1, 2]).tolist() == [0.25, 0.5]
