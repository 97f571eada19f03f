"""Curves, checkpoints and a case record as 0.2.0 stored them. The samples never change."""

import json
import pickle
import sys
from pathlib import Path

import pytest

from exactile import cases, schedules

SAMPLES = Path(__file__).parent / "version_2"
# tests/schedules/on_keras_backend.py resumes the Keras models, on each backend.
RATES = json.loads((SAMPLES / "resumed-rates.json").read_text())

pytestmark = pytest.mark.skipif(
    sys.platform != "linux", reason="the samples' cosines are Linux's, and others differ in the last digit"
)


def unpickled(name):
    return pickle.loads((SAMPLES / f"{name}.pickle").read_bytes())


@pytest.mark.parametrize("name", RATES["curves"])
def test_a_pickled_curve_keeps_its_knots_shapes_and_rates(name):
    curve, stored = unpickled("curves")[name], RATES["curves"][name]
    steps, rates = map(list, zip(*stored["rates"], strict=True))
    assert repr(curve) == stored["repr"]
    assert curve(steps).tolist() == [curve(step) for step in steps] == rates


def test_a_case_record_still_verifies():
    [result] = cases.verify(SAMPLES / "record.json")
    assert (result.ok, list(result.stages)) == (True, ["broken", "fixed"])


def rates_from(scheduler):
    rates = []
    for _ in range(30):
        rates.append(scheduler.get_last_lr())
        scheduler.optimizer.step()
        scheduler.step()
    return rates


@pytest.mark.frameworks
@pytest.mark.parametrize("name", RATES["torch"])
def test_a_torch_checkpoint_resumes(name):
    import torch

    curves = {
        "one curve": schedules.by_name("cosine_with_restarts", peak=3e-4, warmup=4, total=30, num_cycles=2),
        "a curve a group": [
            schedules.warmup_decay(peak=3e-4, warmup="3%", total=1001, end=1e-5, shape="cosine"),
            schedules.triangular(base=0.001, peak=0.01, up=4, cycles=3),
        ],
        "relative": schedules.one_cycle(peak=0.1, total=25, shape="cosine"),
    }
    optimizer = torch.optim.SGD([{"params": [torch.zeros(1)]} for _ in range(2)])
    scheduler = schedules.to_torch(curves[name], optimizer, relative=name == "relative")
    saved = torch.load(SAMPLES / "checkpoints.pt", weights_only=True)[name]
    optimizer.load_state_dict(saved["optimizer"])
    scheduler.load_state_dict(saved["scheduler"])
    assert scheduler.state_dict() == saved["scheduler"]
    assert rates_from(scheduler) == RATES["torch"][name]


@pytest.mark.frameworks
@pytest.mark.parametrize("name", RATES["torch"])
def test_a_pickled_torch_scheduler_resumes(name):
    assert rates_from(unpickled("schedulers")[name]) == RATES["torch"][name]
