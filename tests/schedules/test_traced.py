"""The optax and Keras adapters, which compute in the framework's own floats."""

import json
import os
import subprocess
import sys
from fractions import Fraction
from pathlib import Path

import numpy as np
import pytest

from curve_reference import curve_at
from exactile.curves import Curve
from exactile.schedules import one_cycle, to_keras, to_optax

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
    "cosine": one_cycle(peak=0.1, total=33, shape="cosine"),
}


def steps_around(curve, dtype):
    knots = np.array([float(step) for step, _ in curve.knots])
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

    curve = CURVES["cosine"]
    optimizer = optax.sgd(to_optax(curve))

    def update(state, _):
        change, state = optimizer.update(jax.numpy.float32(-1), state)
        return state, change

    _, changes = jax.lax.scan(update, optimizer.init(0.0), length=40)
    assert_close(changes, curve, range(40), FLOAT32_ERROR)


@pytest.mark.parametrize("dtype", [np.int32, np.float32])
def test_keras_accuracy(dtype):
    curve = CURVES["steep past 2**24"]
    steps = steps_around(curve, dtype)
    assert_close(to_keras(curve)(steps), curve, steps, FLOAT32_ERROR)


def test_keras_version_1_config_loads_whole():
    import keras

    import exactile.schedules.keras  # noqa: F401

    stored = json.loads(Path(__file__).with_name("keras_config_v1.json").read_text())
    schedule = keras.optimizers.schedules.deserialize(stored)
    assert schedule.curve == Curve([(0, 0), (3.5, 0.1), (10, Fraction(1, 3))])
    with pytest.raises(ValueError, match="upgrade"):
        type(schedule).from_config(stored["config"] | {"version": 99})


RESUME = """
import keras, numpy as np
import exactile.schedules.keras
model = keras.saving.load_model("model.keras")
for _ in range(3):
    print(float(model.optimizer.learning_rate))
    model.train_on_batch(np.ones((4, 2)), np.ones(4))
"""


@pytest.mark.parametrize("backend", ["jax", "torch"])
def test_a_saved_keras_model_resumes_in_another_process(backend, tmp_path):
    import keras

    curve = CURVES["between steps"]
    model = keras.Sequential([keras.Input((2,)), keras.layers.Dense(1)])
    model.compile(keras.optimizers.SGD(to_keras(curve)), "mse")
    model.fit(np.ones((12, 2)), np.ones(12), batch_size=4, verbose=0)
    model.save(tmp_path / "model.keras")
    environment = os.environ | {"KERAS_BACKEND": backend}
    printed = subprocess.check_output(
        [sys.executable, "-c", RESUME], cwd=tmp_path, env=environment, text=True, timeout=300
    )
    assert_close(printed.split(), curve, [3, 4, 5], FLOAT32_ERROR)
