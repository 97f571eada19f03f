"""Schedules that the first release built or stored go on at the very same rates."""

import json
import pickle
import sys
import warnings
from fractions import Fraction
from pathlib import Path

import pytest

from exactile import Curve, schedules

SAMPLES = Path(__file__).parent / "version_1"
# tests/schedules/on_keras_backend.py resumes the Keras model, on each backend.
TORCH_RATES = json.loads((SAMPLES / "resumed-rates.json").read_text())["torch"]


@pytest.mark.parametrize("call", json.loads((SAMPLES / "built-knots.json").read_text()))
def test_a_builder_gives_the_same_knots_and_whole_steps(call):
    if call["arguments"].get("shape") == "cosine" and sys.platform != "linux":
        pytest.skip("the sample's cosines are Linux's, and other systems' differ in the last digit")
    if call["arguments"].get("end", 0) > call["arguments"]["peak"]:
        with pytest.raises(ValueError, match="above the peak"):
            getattr(schedules, call["builder"])(**call["arguments"])
        return
    curve = getattr(schedules, call["builder"])(**call["arguments"])
    assert repr(curve.knots) == call["knots"]
    released, steps = Curve(eval(call["knots"], {"Fraction": Fraction})), range(-2, 30)
    assert curve(steps).tolist() == released(steps).tolist()
    assert curve(steps, exact=True).tolist() == released(steps, exact=True).tolist()


def rates_from(scheduler):
    rates = []
    for _ in TORCH_RATES:
        rates.append(scheduler.get_last_lr())
        scheduler.optimizer.step()
        scheduler.step()
    return rates


@pytest.mark.frameworks
def test_a_torch_checkpoint_resumes_without_a_warning_and_is_saved_small():
    import torch

    curves = [
        schedules.warmup_decay(peak=3e-4, warmup=3, total=24, end=1e-5, shape="cosine"),
        schedules.one_cycle(peak=1, total=25, shape="cosine"),
    ]
    optimizer = torch.optim.SGD([{"params": [torch.zeros(1)]} for _ in curves])
    scheduler = schedules.to_torch(curves, optimizer, relative=True)
    saved = torch.load(SAMPLES / "cosine-checkpoint.pt", weights_only=True)
    optimizer.load_state_dict(saved["optimizer"])
    with warnings.catch_warnings(action="error"):
        scheduler.load_state_dict(saved["scheduler"])
    assert rates_from(scheduler) == TORCH_RATES
    assert scheduler.state_dict()["curves"][0] == "0:0 3:0.0003 cosine 24:1e-05"


@pytest.mark.frameworks
def test_a_pickled_torch_scheduler_resumes():
    assert rates_from(pickle.loads((SAMPLES / "cosine-scheduler.pickle").read_bytes())) == TORCH_RATES
