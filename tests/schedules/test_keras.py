import json
import os
import pickle
import subprocess
import sys
from fractions import Fraction
from pathlib import Path

import pytest

from exactile.curves import Curve
from exactile.schedules import to_keras

pytestmark = pytest.mark.frameworks

HERE = Path(__file__).parent


@pytest.mark.parametrize("backend", ["tensorflow", "jax", "torch"])
def test_training_saving_and_resuming(backend, tmp_path):
    done = subprocess.run(
        [sys.executable, HERE / "on_keras_backend.py", backend],
        cwd=tmp_path,
        env=os.environ | {"KERAS_BACKEND": backend},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr[-4000:]


def test_a_schedule_in_use_is_pickled_without_its_table():
    schedule = to_keras(Curve([(0, 1), (10_000, 0)], "cosine"))
    rate, saved = schedule(77), pickle.dumps(schedule)
    assert len(saved) < 1000
    assert pickle.loads(saved)(77) == rate


@pytest.mark.parametrize(("version", "shapes"), [(1, None), (2, ["cosine", 2.5])])
def test_each_version_of_the_config_loads_whole(version, shapes):
    import keras

    import exactile.schedules.keras  # noqa: F401

    stored = json.loads((HERE / f"keras_config_v{version}.json").read_text())
    schedule = keras.optimizers.schedules.deserialize(stored)
    assert schedule.curve == Curve([(0, 0), (3.5, 0.1), (10, Fraction(1, 3))], shapes)
    assert schedule.get_config() == stored["config"]
    with pytest.raises(ValueError, match="upgrade"):
        type(schedule).from_config(stored["config"] | {"version": 99})


def test_version_3_of_the_config_holds_the_accumulation():
    schedule = to_keras(Curve([(0, 0), (4, 1)]), gradient_accumulation_steps=8)
    stored = {"version": 3, "curve": "0:0 4:1", "gradient_accumulation_steps": 8}
    assert schedule.get_config() == stored
    assert type(schedule).from_config(stored)([7, 8, 31, 32]).tolist() == [0, 0.25, 0.75, 1]
    with pytest.raises(ValueError, match="gradient_accumulation_steps=0"):
        to_keras(schedule.curve, gradient_accumulation_steps=0)
