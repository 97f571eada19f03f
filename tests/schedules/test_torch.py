import io
import json
from fractions import Fraction
from pathlib import Path

import pytest

from exactile.curves import Curve
from exactile.schedules import one_cycle, to_torch, warmup_decay

pytestmark = pytest.mark.frameworks

WARMUP = Curve([(0, 0), (4, 0.1), (10, 0.01)])
CYCLE = one_cycle(peak=0.1, total=12, div_factor=3, shape="cosine")
STEPS = 13


@pytest.fixture
def torch():
    import torch

    return torch


def sequential(*makers):
    def make(optimizer):
        from torch.optim import lr_scheduler

        builtin = lambda o: lr_scheduler.ExponentialLR(o, 0.9)  # noqa: E731
        children = [(maker or builtin)(optimizer) for maker in makers]
        return lr_scheduler.SequentialLR(optimizer, children, [5, 9][: len(makers) - 1])

    return make


SCHEDULERS = {
    "one curve": lambda optimizer: to_torch([WARMUP] * 2, optimizer),
    "a curve a group": lambda optimizer: to_torch([WARMUP, CYCLE], optimizer),
    "relative": lambda optimizer: to_torch(WARMUP, optimizer, relative=True),
}
SCHEDULERS["ours in sequence"] = sequential(*SCHEDULERS.values())
SCHEDULERS["ours then torch's"] = sequential(SCHEDULERS["one curve"], None)
SCHEDULERS["torch's then ours"] = sequential(None, SCHEDULERS["relative"])


class Run:
    """A small regression with two parameter groups."""

    def __init__(self, torch, rate=float):
        torch.manual_seed(0)
        self.torch, self.model, self.inputs = torch, torch.nn.Linear(3, 1), torch.randn(16, 3)
        groups = [
            {"params": [self.model.weight], "lr": rate(0.3)},
            {"params": [self.model.bias], "lr": rate(0.07)},
        ]
        self.optimizer = torch.optim.SGD(groups, momentum=0.9)

    def train(self, scheduler, steps):
        used = []
        for _ in range(steps):
            used.append([float(group["lr"]) for group in self.optimizer.param_groups])
            assert [float(rate) for rate in scheduler.get_last_lr()] == used[-1]
            self.optimizer.zero_grad()
            (self.model(self.inputs) - 1).square().mean().backward()
            self.optimizer.step()
            scheduler.step()
        return used

    def checkpoint(self, scheduler):
        file = io.BytesIO()
        self.torch.save([part.state_dict() for part in (self.model, self.optimizer, scheduler)], file)
        return file.getvalue()


def rates(torch, name):
    run = Run(torch)
    return run.train(SCHEDULERS[name](run.optimizer), STEPS)


def scaled(step):
    return [float(WARMUP(step, exact=True) * Fraction(base)) for base in ("0.3", "0.07")]


def test_each_update_uses_the_curves_rate(torch):
    assert rates(torch, "one curve") == [[WARMUP(step)] * 2 for step in range(STEPS)]
    assert rates(torch, "a curve a group") == [[WARMUP(step), CYCLE(step)] for step in range(STEPS)]
    assert rates(torch, "relative") == [scaled(step) for step in range(STEPS)]


def test_each_phase_of_a_sequence_starts_at_its_own_step_0(torch):
    phases = (
        rates(torch, "one curve")[:5] + rates(torch, "a curve a group")[:4] + rates(torch, "relative")[:4]
    )
    assert rates(torch, "ours in sequence") == phases


@pytest.mark.parametrize("order", ["optimizer first", "scheduler first", "optimizer before building"])
@pytest.mark.parametrize("name", SCHEDULERS)
def test_a_run_resumed_at_any_step_is_the_unbroken_run(torch, name, order):
    whole, checkpoints, used = Run(torch), [], []
    scheduler = SCHEDULERS[name](whole.optimizer)
    for _ in range(STEPS):
        checkpoints.append(whole.checkpoint(scheduler))
        used += whole.train(scheduler, 1)

    for stop, checkpoint in enumerate(checkpoints):
        weights, optimizer_state, scheduler_state = torch.load(io.BytesIO(checkpoint), weights_only=True)
        run = Run(torch)
        run.model.load_state_dict(weights)
        if order == "optimizer before building":
            run.optimizer.load_state_dict(optimizer_state)
        scheduler = SCHEDULERS[name](run.optimizer)
        if order == "optimizer first":
            run.optimizer.load_state_dict(optimizer_state)
        scheduler.load_state_dict(scheduler_state)
        if order == "scheduler first":
            run.optimizer.load_state_dict(optimizer_state)
        assert run.train(scheduler, STEPS - stop) == used[stop:]
        assert torch.equal(run.model.weight, whole.model.weight)


def test_a_tensor_rate_is_filled_in_place(torch):
    run = Run(torch, rate=lambda value: torch.tensor(value, dtype=torch.float64))
    tensor = run.optimizer.param_groups[0]["lr"]
    scheduler = to_torch(WARMUP, run.optimizer, relative=True)
    assert run.train(scheduler, 3) == [scaled(step) for step in range(3)]
    state = scheduler.state_dict()
    run.train(scheduler, 2)
    scheduler.load_state_dict(state)
    assert run.optimizer.param_groups[0]["lr"] is tensor
    assert run.train(scheduler, 2) == [scaled(3), scaled(4)]


def test_a_group_added_later_joins_in(torch):
    run = Run(torch)
    scheduler = to_torch(WARMUP, run.optimizer, relative=True)
    run.optimizer.add_param_group({"params": [torch.zeros(1)], "lr": 2})
    for _ in range(4):
        run.optimizer.step()
        scheduler.step()
    assert scheduler.get_last_lr() == [0.03, 0.007, 0.2]


def test_starting_at_a_later_step(torch):
    run = Run(torch)
    assert run.train(to_torch(WARMUP, run.optimizer, relative=True, last_epoch=6), 2) == [
        scaled(7),
        scaled(8),
    ]


def test_version_1_state_loads_whole(torch):
    state = json.loads(Path(__file__).with_name("torch_state_v1.json").read_text())
    run = Run(torch)
    scheduler = to_torch(Curve([(0, 1)]), run.optimizer, relative=True, on_change="saved")
    scheduler.load_state_dict(state)
    assert run.train(scheduler, 2) == [[0.025, 0.75], [0.0375, 0.625]]


def test_version_2_state_loads_whole(torch):
    state = json.loads(Path(__file__).with_name("torch_state_v2.json").read_text())
    run = Run(torch)
    scheduler = to_torch(Curve([(0, 1)]), run.optimizer, relative=True, on_change="saved")
    scheduler.load_state_dict(state)
    assert json.loads(json.dumps(scheduler.state_dict())) == state
    assert run.train(scheduler, 2) == [[0.028125, 2.0], [0.0125, 1.0]]


def test_mismatches_are_refused(torch):
    optimizer = Run(torch).optimizer
    with pytest.raises(ValueError, match="3 curves for 2 parameter groups"):
        to_torch([WARMUP] * 3, optimizer)
    with pytest.raises(TypeError, match="must be a torch Optimizer"):
        to_torch(WARMUP, None)
    with pytest.raises(ValueError, match="on_change='old'"):
        to_torch(WARMUP, optimizer, on_change="old")
    scheduler = to_torch(WARMUP, optimizer, relative=True)
    state = scheduler.state_dict()
    for change, message in [
        ({"version": 99}, "upgrade"),
        ({"version": None}, "no version"),
        ({"_last_lr": [1]}, "for 1 parameter"),
    ]:
        with pytest.raises(ValueError, match=message):
            scheduler.load_state_dict(state | change)


def test_one_curve_does_not_level_different_rates(torch):
    optimizer = Run(torch).optimizer
    with pytest.raises(ValueError, match=r"\[0.3, 0.07\].*relative=True.*list of curves"):
        to_torch(WARMUP, optimizer)
    assert [group["lr"] for group in optimizer.param_groups] == [0.3, 0.07]
    to_torch(WARMUP, optimizer, relative=True)  # Both rates are now 0, as under another scheduler's warm-up.
    with pytest.raises(ValueError, match="different rates"):
        to_torch(WARMUP, optimizer)

    run = Run(torch, rate=lambda _: 0.5)
    scheduler = to_torch(WARMUP, run.optimizer)
    assert run.train(scheduler, 3) == [[WARMUP(step)] * 2 for step in range(3)]
    run.optimizer.add_param_group({"params": [torch.zeros(1)], "lr": 2})
    with pytest.raises(ValueError, match="different rates"):
        scheduler.step()


@pytest.mark.parametrize("optimizer_loaded", [False, True])
def test_a_run_that_one_curve_levelled_resumes_at_the_same_rates(torch, optimizer_loaded):
    before, run = Run(torch), Run(torch)
    scheduler = to_torch([WARMUP] * 2, before.optimizer)
    before.train(scheduler, 3)
    state = {**scheduler.state_dict(), "curves": "0:0 4:0.1 10:0.01"}
    if optimizer_loaded:
        run.optimizer.load_state_dict(before.optimizer.state_dict())
    resumed = to_torch(WARMUP if optimizer_loaded else [WARMUP] * 2, run.optimizer)
    resumed.load_state_dict(state)
    assert run.train(resumed, 4) == [[WARMUP(step)] * 2 for step in range(3, 7)]


SHORT, LONG = (warmup_decay(peak=0.1, warmup=2, total=total, shape="cosine") for total in (6, 12))


def finished_run(torch, make):
    run = Run(torch, rate=lambda _: 1)
    scheduler = make(run.optimizer)
    run.train(scheduler, 6)
    return torch.load(io.BytesIO(run.checkpoint(scheduler)), weights_only=True)[1:]


@pytest.mark.parametrize("relative", [False, True])
@pytest.mark.parametrize("optimizer_first", [False, True])
@pytest.mark.parametrize(("on_change", "curve"), [("new", LONG), ("saved", SHORT)])
def test_a_lengthened_run_follows_the_curve_chosen(torch, on_change, curve, optimizer_first, relative):
    optimizer_state, state = finished_run(torch, lambda optimizer: to_torch(SHORT, optimizer, relative))
    run = Run(torch, rate=lambda _: 1)
    scheduler = to_torch(LONG, run.optimizer, relative, on_change=on_change)
    loads = [(run.optimizer, optimizer_state), (scheduler, state)]
    for part, saved in loads if optimizer_first else reversed(loads):
        part.load_state_dict(saved)
    assert run.train(scheduler, 4) == [[curve(step)] * 2 for step in range(6, 10)]


@pytest.mark.parametrize("changed", [0, 1])
def test_in_a_sequence_only_the_running_curve_sets_a_new_rate(torch, changed):
    def in_turn(curves):
        def make(optimizer):
            children = [to_torch(curve, optimizer, on_change="new") for curve in curves]
            return torch.optim.lr_scheduler.SequentialLR(optimizer, children, [20])

        return make

    optimizer_state, state = finished_run(torch, in_turn([SHORT, SHORT]))
    curves = [LONG if index == changed else SHORT for index in range(2)]
    run = Run(torch, rate=lambda _: 1)
    scheduler = in_turn(curves)(run.optimizer)
    run.optimizer.load_state_dict(optimizer_state)
    scheduler.load_state_dict(state)
    run.model.bias.grad = torch.ones(1)
    run.optimizer.step()
    assert run.optimizer.param_groups[1]["lr"] == curves[0](6)


@pytest.mark.parametrize(
    ("curve", "relative", "same"),
    [
        (LONG, False, False),
        (SHORT, True, False),
        (Curve(SHORT.corners), False, False),
        (Curve([*SHORT.knots, (10**12, 0), (10**13, 1)]), False, False),
        (Curve([*SHORT.knots, (10**12, 0)]), False, True),
        ([SHORT, SHORT], False, True),
    ],
)
def test_a_checkpoint_is_refused_only_if_its_rates_differ(torch, curve, relative, same):
    _, state = finished_run(torch, lambda optimizer: to_torch(SHORT, optimizer))
    scheduler = to_torch(curve, Run(torch, rate=lambda _: 1).optimizer, relative)
    if same:
        scheduler.load_state_dict(state)
    else:
        with pytest.raises(ValueError, match=r'on_change="new".*on_change="saved"'):
            scheduler.load_state_dict(state)
    assert scheduler.last_epoch == (6 if same else 0)


def test_a_torch_without_the_private_attributes_is_refused(torch, monkeypatch):
    monkeypatch.setattr(torch.optim.lr_scheduler.LRScheduler, "_initial_step", lambda self: None)
    with pytest.raises(RuntimeError, match="no longer keeps"):
        to_torch(WARMUP, Run(torch).optimizer, relative=True)


@pytest.mark.parametrize("place", ["first", "last", "in a chain of its own", "started late"])
def test_a_curve_is_not_chained_with_other_schedulers(torch, place):
    schedulers = torch.optim.lr_scheduler
    optimizer = torch.optim.SGD([torch.zeros(1, requires_grad=True)], lr=0.1)
    other = schedulers.ExponentialLR(optimizer, 0.5)
    ours = to_torch(WARMUP, optimizer, last_epoch=2 if place == "started late" else -1)
    if place == "in a chain of its own":
        ours = schedulers.ChainedScheduler([ours])
    chain = schedulers.ChainedScheduler([ours, other] if place == "first" else [other, ours])
    optimizer.step()
    with pytest.raises(ValueError, match="would undo the other"):
        chain.step()
