import subprocess
import sys
from fractions import Fraction
from math import cos, inf, nan, pi

import numpy as np
import pytest

from exactile.curves import Curve
from exactile.schedules import (
    one_cycle,
    to_keras,
    to_optax,
    to_torch,
    triangular,
    warmup_decay,
    warmup_stable_decay,
)

PEAK = 3e-4
# The frameworks round a few times, and CyclicLR loses a little more with each cycle.
TOLERANCE = 1e-14 * PEAK


@pytest.mark.parametrize(
    ("curve", "knots"),
    [
        (warmup_decay(peak=1, warmup=2, total=9, start=0.1, end=0.2), [(0, 0.1), (2, 1), (9, 0.2)]),
        (warmup_decay(peak=np.float32(0.1), warmup=0, total=np.int64(9)), [(0, 0.1), (9, 0)]),
        (warmup_decay(peak=1, warmup=9, total=9.0, shape="cosine"), [(0, 0), (9, 1), (9, 0)]),
        (warmup_stable_decay(peak=1, warmup=2, stable=3, decay=4), [(0, 0), (2, 1), (5, 1), (9, 0)]),
        (one_cycle(peak=1, total=15), [(0, 0.04), (3.5, 1), (14, 4e-6)]),
        (
            one_cycle(peak=1, total=9, pct_start=1 / 3, div_factor=3, final_div_factor=1),
            [(0, Fraction(1, 3)), (2, 1), (8, Fraction(1, 3))],
        ),
        (one_cycle(peak=1, total=10, pct_start=0.1), [(0, 1), (9, 4e-6)]),
        (triangular(base=1, peak=2, up=3, down=0, cycles=2), [(0, 1), (3, 2), (3, 1), (6, 2), (6, 1)]),
    ],
)
def test_builders_return_plain_curves(curve, knots):
    assert type(curve) is Curve
    assert curve == Curve(knots)


def test_a_cosine_has_a_knot_at_every_step_and_never_turns_back():
    curve = warmup_decay(peak=PEAK, warmup=10, total=5010, end=1e-5, shape="cosine")
    assert [step for step, _ in curve.knots] == [0, *range(10, 5011)]
    rates = curve(range(10, 5011))
    assert (rates[0], rates[-1]) == (PEAK, 1e-5)
    assert (np.diff(rates) < 0).all()
    formula = [1e-5 + (PEAK - 1e-5) * (1 + cos(pi * step / 5000)) / 2 for step in range(5001)]
    assert np.abs(rates - formula).max() <= TOLERANCE


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: warmup_decay(peak=1, warmup=11, total=10), "warmup=11 is past total=10"),
        (lambda: warmup_decay(peak=nan, warmup=1, total=10), "peak=nan is not finite"),
        (lambda: warmup_decay(peak=1, warmup=1, total=inf), "total=inf is not finite"),
        (lambda: warmup_decay(peak=1, warmup=1, total=10, shape="cos"), "shape='cos'"),
        (lambda: warmup_decay(peak=1, warmup=1, total=10**30, shape="cosine"), "over the limit"),
        (lambda: warmup_stable_decay(peak=1, warmup=1, stable=-1, decay=1), "stable=-1 is negative"),
        (lambda: one_cycle(peak=1, total=0), "total=0"),
        (lambda: one_cycle(peak=1, total=10, pct_start=30), "pct_start=30 is outside"),
        (lambda: one_cycle(peak=1, total=10, div_factor=0), "div_factor=0"),
        (lambda: triangular(base=0, peak=1, up=0, cycles=1), "both 0"),
        (lambda: triangular(base=0, peak=1, up=1, cycles=1.5), "cycles=1.5"),
        (lambda: triangular(base=0, peak=1, up=1, cycles=10**9), "over the limit"),
    ],
)
def test_bad_arguments_are_named(build, message):
    with pytest.raises(ValueError, match=message):
        build()


def test_arguments_of_the_wrong_kind():
    with pytest.raises(TypeError, match="peak: '3e-4'"):
        warmup_decay(peak="3e-4", warmup=1, total=2)
    with pytest.raises(TypeError, match="positional"):
        warmup_decay(1, 1, 2)
    for adapt in (to_optax, to_keras, lambda knots: to_torch(knots, None)):
        with pytest.raises(TypeError, match="expected a Curve"):
            adapt([(0, 1)])


def test_no_framework_is_imported_until_its_adapter_runs():
    program = """
import sys
from exactile.schedules import *
assert not {"torch", "jax", "optax", "keras", "matplotlib"} & set(sys.modules)
sys.modules["torch"] = None
to_torch(warmup_decay(peak=1, warmup=1, total=2), None)
"""
    errors = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True).stderr
    assert "MissingExtraError: this needs torch" in errors


def assert_matches(curve, make_scheduler, steps):
    import torch

    optimizer = torch.optim.SGD([torch.zeros(1)], lr=PEAK)
    scheduler = make_scheduler(optimizer)
    for step in range(steps):
        if step:
            optimizer.step()
            scheduler.step()
        assert abs(curve(step) - scheduler.get_last_lr()[0]) <= TOLERANCE, step


@pytest.mark.frameworks
@pytest.mark.parametrize(("warmup", "total"), [(100, 1000), (0, 50), (1, 2), (7, 7), (333, 1001)])
@pytest.mark.parametrize("shape", ["linear", "cosine"])
def test_warmup_decay_matches_transformers(shape, warmup, total):
    from transformers import optimization

    theirs = getattr(optimization, f"get_{shape}_schedule_with_warmup")
    curve = warmup_decay(peak=PEAK, warmup=warmup, total=total, shape=shape)
    # Their cosine rises again after the end, and has no end when there is no decay.
    steps = total + (9 if shape == "linear" else warmup < total)
    assert_matches(curve, lambda optimizer: theirs(optimizer, warmup, total), steps)


@pytest.mark.frameworks
@pytest.mark.parametrize(("warmup", "stable", "decay"), [(50, 300, 151), (0, 5, 9), (5, 0, 9), (5, 9, 0)])
@pytest.mark.parametrize("ratio", [0, 0.1])
@pytest.mark.parametrize("shape", ["linear", "cosine"])
def test_warmup_stable_decay_matches_transformers(shape, ratio, warmup, stable, decay):
    from transformers.optimization import get_wsd_schedule

    low = PEAK * ratio
    curve = warmup_stable_decay(
        peak=PEAK, warmup=warmup, stable=stable, decay=decay, start=low, end=low, shape=shape
    )
    options = {"num_stable_steps": stable, "decay_type": shape, "min_lr_ratio": ratio}
    assert_matches(
        curve, lambda o: get_wsd_schedule(o, warmup, decay, **options), warmup + stable + decay + 9
    )


@pytest.mark.frameworks
@pytest.mark.parametrize(
    ("total", "options"),
    [
        (1000, {}),
        (333, {}),
        (2, {}),
        (40, {"pct_start": 0.0}),
        (40, {"pct_start": 1.0}),
        (77, {"pct_start": 0.45, "div_factor": 3, "final_div_factor": 7.5}),
    ],
)
@pytest.mark.parametrize(("shape", "strategy"), [("linear", "linear"), ("cosine", "cos")])
def test_one_cycle_matches_torch(shape, strategy, total, options):
    from torch.optim.lr_scheduler import OneCycleLR

    curve = one_cycle(peak=PEAK, total=total, shape=shape, **options)
    assert_matches(curve, lambda o: OneCycleLR(o, PEAK, total, anneal_strategy=strategy, **options), total)


@pytest.mark.frameworks
@pytest.mark.parametrize(("up", "down"), [(100, None), (30, 71), (1, 1)])
def test_triangular_matches_torch(up, down):
    from torch.optim.lr_scheduler import CyclicLR

    curve = triangular(base=1e-5, peak=PEAK, up=up, down=down, cycles=4)
    assert_matches(curve, lambda o: CyclicLR(o, 1e-5, PEAK, up, down), 4 * (up + (down or up)) + 1)
