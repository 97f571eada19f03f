"""Schedules beside those of transformers, torch and optax, at every step."""

import numpy as np
import pytest

from exactile import Curve
from exactile.schedules import by_name, join, one_cycle, repeat, triangular, warmup_decay, warmup_stable_decay
from exactile.schedules.named import SCHEDULES

pytestmark = pytest.mark.frameworks

PEAK = 3e-4
# The frameworks round a few times, and CyclicLR loses a little more with each cycle.
TOLERANCE = 1e-14 * PEAK


def assert_matches(curve, make_scheduler, steps):
    import torch

    optimizer = torch.optim.SGD([torch.zeros(1)], lr=PEAK)
    scheduler = make_scheduler(optimizer)
    for step in range(steps):
        if step:
            optimizer.step()
            scheduler.step()
        assert abs(curve(step) - scheduler.get_last_lr()[0]) <= TOLERANCE, step


@pytest.mark.parametrize(("warmup", "total"), [(100, 1000), (0, 50), (1, 2), (7, 7), (333, 1001)])
@pytest.mark.parametrize("shape", ["linear", "cosine"])
def test_warmup_decay_matches_transformers(shape, warmup, total):
    from transformers import optimization

    theirs = getattr(optimization, f"get_{shape}_schedule_with_warmup")
    curve = warmup_decay(peak=PEAK, warmup=warmup, total=total, shape=shape)
    # Their cosine rises again after the end, and has no end when there is no decay.
    steps = total + (9 if shape == "linear" else warmup < total)
    assert_matches(curve, lambda optimizer: theirs(optimizer, warmup, total), steps)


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


@pytest.mark.parametrize(("up", "down"), [(100, None), (30, 71), (1, 1)])
def test_triangular_matches_torch(up, down):
    from torch.optim.lr_scheduler import CyclicLR

    curve = triangular(base=1e-5, peak=PEAK, up=up, down=down, cycles=4)
    assert_matches(curve, lambda o: CyclicLR(o, 1e-5, PEAK, up, down), 4 * (up + (down or up)) + 1)


NAMED = [
    ("linear", {}),
    ("constant", {}),
    ("constant_with_warmup", {}),
    *(("cosine", {"num_cycles": cycles}) for cycles in (0.5, 0.3, 1, 2.25)),
    ("cosine_with_restarts", {}),
    ("cosine_with_restarts", {"num_cycles": 4}),
    ("cosine_with_restarts", {"num_cycles": 1.5}),
    ("cosine_with_restarts", {"num_cycles": 0.3}),
    ("cosine_with_min_lr", {"min_lr": 1e-5}),
    ("cosine_with_min_lr", {"min_lr_rate": 0.1, "num_cycles": 1.5}),
    ("cosine_warmup_with_min_lr", {"min_lr_rate": 0.1}),
    ("cosine_warmup_with_min_lr", {"min_lr": 1e-5, "warmup_lr_rate": 0.2}),
    ("polynomial", {}),
    ("polynomial", {"power": 2, "lr_end": 1e-5}),
    ("polynomial", {"power": 0.5}),
    ("inverse_sqrt", {}),
    ("inverse_sqrt", {"timescale": 7}),
    ("warmup_stable_decay", {"num_decay_steps": 30}),
    ("warmup_stable_decay", {"num_decay_steps": 30, "num_cycles": 0.7}),
    ("warmup_stable_decay", {"num_decay_steps": 95, "num_cycles": 1.25, "min_lr_ratio": 0.1}),
    ("warmup_stable_decay", {"num_decay_steps": 95, "decay_type": "linear"}),
    ("warmup_stable_decay", {"num_decay_steps": 95, "decay_type": "1-sqrt"}),
    ("warmup_stable_decay", {"num_decay_steps": 30, "num_cycles": 1, "warmup_type": "cosine"}),
    ("warmup_stable_decay", {"num_decay_steps": 30, "num_stable_steps": 9, "decay_type": "linear"}),
    (
        "warmup_stable_decay",
        {"num_decay_steps": 30, "min_lr_ratio": 0.1, "warmup_type": "1-sqrt", "decay_type": "1-sqrt"},
    ),
]


@pytest.mark.filterwarnings("ignore:Both num_training_steps and num_stable_steps")
@pytest.mark.parametrize(
    ("warmup", "total"), [(10, 100), (0, 50), (1, 41), (33, 201), (7, 7), (1, 1), (20, 9), (8, 9)]
)
@pytest.mark.parametrize(("name", "options"), NAMED, ids=str)
def test_by_name_matches_get_scheduler(name, options, warmup, total):
    from transformers import get_scheduler

    curve = by_name(name, peak=PEAK, warmup=warmup, total=total, **options)
    # No update takes step `total`. There transformers' cosine has begun to rise again if it runs a step
    # ahead, and has not begun to fall if the warm-up is the whole run.
    steps = total + (name != "cosine_warmup_with_min_lr" and warmup != total)
    assert_matches(curve, lambda optimizer: get_scheduler(name, optimizer, warmup, total, options), steps)


def test_every_name_of_transformers_is_built_or_explained():
    from transformers import SchedulerType

    assert {name for name, _ in NAMED} == set(SCHEDULES)
    assert by_name(SchedulerType.COSINE, peak=1, total=9) == by_name("cosine", peak=1, total=9)
    for name in {kind.value for kind in SchedulerType} - set(SCHEDULES):
        with pytest.raises(ValueError, match="follows the loss"):
            by_name(name, peak=1, total=9)


@pytest.mark.parametrize("total", [10, 100, 1001, 12_345])
def test_a_share_is_the_trainers_warm_up(total):
    from types import SimpleNamespace

    from transformers import TrainingArguments

    steps = TrainingArguments.get_warmup_steps(SimpleNamespace(warmup_steps=0.03), total)
    assert by_name("linear", peak=1, warmup="3%", total=total).corners[1] == (steps, 1)
    assert by_name("linear", peak=1, warmup=0.03, total=total).corners[1] == (steps, 1)


def test_the_builders_shapes_match_transformers():
    from transformers import optimization

    def curve(shape):
        return warmup_decay(peak=PEAK, warmup=20, total=300, shape=shape)

    assert_matches(curve("inverse_sqrt"), lambda o: optimization.get_inverse_sqrt_schedule(o, 20), 301)
    endless = by_name("inverse_sqrt", peak=PEAK, warmup=20)
    assert_matches(endless, lambda o: optimization.get_inverse_sqrt_schedule(o, 20), 301)
    assert_matches(
        curve("sqrt"), lambda o: optimization.get_wsd_schedule(o, 20, 280, 300, decay_type="1-sqrt"), 310
    )


def test_shapes_and_phases_match_torch():
    from torch.optim import lr_scheduler as theirs

    def decay(shape, end):
        return warmup_decay(peak=PEAK, warmup=0, total=40, end=end, shape=shape)

    assert_matches(decay("cosine", 1e-5), lambda o: theirs.CosineAnnealingLR(o, 40, 1e-5), 41)
    assert_matches(decay("exponential", PEAK * 0.9**40), lambda o: theirs.ExponentialLR(o, 0.9), 41)
    assert_matches(decay(3, 0), lambda o: theirs.PolynomialLR(o, 40, 3), 50)
    restarts = repeat(decay("cosine", 1e-5), 3)
    assert_matches(restarts, lambda o: theirs.CosineAnnealingWarmRestarts(o, 40, eta_min=1e-5), 120)

    def in_turn(o):
        return theirs.SequentialLR(o, [theirs.LinearLR(o, 0.1, 1, 5), theirs.CosineAnnealingLR(o, 40)], [5])

    assert_matches(join(Curve([(0, PEAK / 10), (5, PEAK)]), decay("cosine", 0)), in_turn, 46)


def test_shapes_and_phases_match_optax():
    import jax
    import optax

    def built(shape, warmup=10, total=100):
        return warmup_decay(peak=PEAK, warmup=warmup, total=total, end=1e-5, shape=shape)

    cosine = {"init_value": 0, "peak_value": PEAK, "warmup_steps": 10, "decay_steps": 40, "end_value": 1e-5}
    power = optax.polynomial_schedule(PEAK, 1e-5, 2.5, 30)
    pairs = [
        (built("cosine", total=40), optax.warmup_cosine_decay_schedule(**cosine)),
        (repeat(built("cosine", total=40), 3), optax.sgdr_schedule([cosine] * 3)),
        (
            built("exponential"),
            optax.warmup_exponential_decay_schedule(0, PEAK, 10, 90, 1e-5 / PEAK, end_value=1e-5),
        ),
        (
            join(built(2.5, 0, 30), built("cosine", total=40)),
            optax.join_schedules([power, optax.warmup_cosine_decay_schedule(**cosine)], [30]),
        ),
    ]
    steps = np.arange(130.0)
    with jax.enable_x64(True):
        for curve, schedule in pairs:
            np.testing.assert_allclose(
                curve(steps), schedule(jax.numpy.asarray(steps)), rtol=0, atol=TOLERANCE
            )
