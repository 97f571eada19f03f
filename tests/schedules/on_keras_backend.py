"""Run by test_keras.py, once for each backend, in an empty folder."""

import json
import pickle
import sys
from pathlib import Path

import keras
import numpy as np
import pytest

import exactile.schedules.keras  # noqa: F401
from exactile import Curve
from exactile.schedules import to_keras, warmup_decay

RELEASED = Path(__file__).parents[1] / "released" / "version_1"


def train(model, steps):
    """The rate before each of `steps` updates."""
    rates = []
    for _ in range(steps):
        rates.append(float(model.optimizer.learning_rate))
        model.train_on_batch(np.ones((4, 2)), np.ones(4))
    return rates


def check_accuracy():
    steep = Curve([(0, 1e-3), (2**24 + 1, 1e-3), (2**24 + 8, 0), (2**30 + 1, 0), (2**30 + 4, 7e-4)])
    shapes = ["cosine", "sqrt", "inverse_sqrt", "exponential", 2]
    long = Curve(zip(range(0, 6 * 10**7, 10**7), [1, 0, 0.5, 0.1, 0.9, 0], strict=True), shapes)
    for curve, error in [(steep, 4e-7), (long, 2e-6)]:
        corners = np.array([step for step, _ in curve.corners])
        steps = (corners[:, None] + [-(10**6), *range(-4, 5)]).ravel()
        for dtype in (np.int32, np.int64, np.float32):
            rates = keras.ops.convert_to_numpy(to_keras(curve)(steps.astype(dtype)))
            assert rates.dtype == np.float32
            np.testing.assert_allclose(rates, curve(steps.astype(dtype)), rtol=error, atol=0)
    assert float(to_keras(steep)(5)) == np.float32(1e-3)


def check_training_and_resuming(total):
    curve = warmup_decay(peak=0.1, warmup=2, total=total, shape="cosine")
    # The loss is the sum of the weights, so each update takes the rate off each.
    model = keras.Sequential(
        [keras.Input((2,)), keras.layers.Dense(1, use_bias=False, kernel_initializer="ones")]
    )
    model.compile(
        keras.optimizers.SGD(to_keras(curve)), "mae", jit_compile=keras.backend.backend() != "torch"
    )
    model.fit(np.ones((20, 2)), np.zeros(20), batch_size=4, verbose=0)
    np.testing.assert_allclose(model.get_weights()[0], 1 - curve(range(5)).sum(), rtol=1e-6)
    model.save("model.keras")
    loaded = keras.saving.load_model("model.keras")
    np.testing.assert_allclose(train(loaded, 3), curve([5, 6, 7]), rtol=2e-6)


def check_accumulation():
    curve = warmup_decay(peak=0.1, warmup=2, total=9, shape="cosine")
    model = keras.Sequential(
        [keras.Input((2,)), keras.layers.Dense(1, use_bias=False, kernel_initializer="ones")]
    )
    schedule = to_keras(curve, gradient_accumulation_steps=3)
    model.compile(keras.optimizers.SGD(schedule, gradient_accumulation_steps=3), "mae")
    model.fit(np.ones((12, 2)), np.zeros(12), batch_size=1, verbose=0)
    np.testing.assert_allclose(model.get_weights()[0], 1 - curve(range(4)).sum(), rtol=1e-6)
    model.save("model.keras")
    assert train(keras.saving.load_model("model.keras"), 4) == np.float32(curve([4, 4, 4, 5])).tolist()


def check_accumulation_must_be_told():
    curve = Curve([(0, 0.1), (8, 0)])

    def weight_after_training(told, batches):
        model = keras.Sequential([keras.Input((1,)), keras.layers.Dense(1, None, False, "ones")])
        schedule = to_keras(curve, gradient_accumulation_steps=told)
        optimizer = keras.optimizers.SGD(schedule, gradient_accumulation_steps=batches)
        model.compile(keras.optimizers.SGD.from_config(optimizer.get_config()), "mae")
        model.fit(np.ones((4, 1)), np.zeros(4), batch_size=1, verbose=0)
        return model.get_weights()[0]

    for told, batches in [(None, 2), (4, 2), (2, None)]:
        with pytest.raises(ValueError, match=f"gradient_accumulation_steps={batches or 1} if the curve's"):
            weight_after_training(told, batches)
    np.testing.assert_allclose(weight_after_training(1, 2), 1 - curve([1, 3]).sum(), rtol=1e-6)


def check_large_steps_never_wrap():
    schedule = to_keras(Curve([(0, 0), (2**33, 1)]))
    steps = [2**32, np.int64(2**32), np.array([2**32])]
    if keras.backend.backend() == "torch":
        steps.append(sys.modules["torch"].tensor(2**32))
    for step in steps:
        if keras.backend.backend() == "tensorflow":
            assert schedule(step).numpy() == 0.5
        else:
            with pytest.raises(OverflowError):
                schedule(step)
    assert float(schedule(keras.ops.cast(2**30, "int64"))) == 0.125


def check_the_released_model_resumes():
    rates = json.loads((RELEASED / "resumed-rates.json").read_text())["keras"]
    assert train(keras.saving.load_model(RELEASED / "cosine.keras"), len(rates)) == rates
    rebuilt = to_keras(warmup_decay(peak=3e-4, warmup=3, total=24, end=1e-5, shape="cosine"))
    assert keras.ops.convert_to_numpy(rebuilt(np.arange(7, 7 + len(rates)))).tolist() == rates


def check_the_second_release_resumes():
    samples = RELEASED.with_name("version_2")
    stored = json.loads((samples / "resumed-rates.json").read_text())
    for name, rates in (("curved", stored["keras"]), ("accumulating", stored["keras, accumulating"])):
        assert train(keras.saving.load_model(samples / f"{name}.keras"), len(rates)) == rates
    schedule = pickle.loads((samples / "keras-schedule.pickle").read_bytes())
    assert [float(schedule(step)) for step in range(7, 33)] == stored["keras"]


if __name__ == "__main__":
    assert keras.backend.backend() == sys.argv[1]
    check_accuracy()
    check_training_and_resuming(total=9)
    check_training_and_resuming(total=10**12)
    check_accumulation()
    check_accumulation_must_be_told()
    check_large_steps_never_wrap()
    check_the_released_model_resumes()
    check_the_second_release_resumes()
