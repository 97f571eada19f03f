import pickle
import subprocess
import sys
from fractions import Fraction
from math import cos, inf, nan, pi

import numpy as np
import pytest

from exactile.curves import Curve
from exactile.schedules import (
    by_name,
    one_cycle,
    to_keras,
    to_optax,
    to_torch,
    triangular,
    warmup_decay,
    warmup_stable_decay,
)
from exactile.schedules.knot_text import format_curve, parse_curve

PEAK = 3e-4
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
        (lambda: warmup_decay(peak=1, warmup=1, total=10**30, shape="cosine").knots, "over the limit"),
        (lambda: warmup_decay(peak=1, warmup=1, total=10, shape=-2), "shape=-2 is a power"),
        (lambda: warmup_decay(peak=1, warmup=1, total=10, shape="exponential"), "never reaches end=0"),
        (lambda: warmup_decay(peak=1, warmup="101%", total=10), "warmup='101%'"),
        (lambda: warmup_decay(peak=1, warmup="nan%", total=10), "warmup='nan%'"),
        (lambda: warmup_stable_decay(peak=1, warmup="5%", stable="90%", decay="5%"), "give total"),
        (lambda: warmup_stable_decay(peak=1, warmup="50%", decay="51%", total=200), "is past total=200"),
        (lambda: warmup_stable_decay(peak=1, warmup=1, stable=2, decay=3, total=9), "falls short"),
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


@pytest.mark.parametrize(
    ("lengths", "steps"),
    [
        ({"warmup": "3%", "stable": 0, "total": 1000}, [0, 30, 1000]),
        ({"warmup": "3%", "stable": 0, "total": 1001}, [0, 31, 1001]),
        ({"warmup": "7%", "stable": 0, "total": 100}, [0, 7, 100]),
        ({"warmup": "3%", "stable": 0, "total": 1}, [0, Fraction(3, 100), 1]),
        ({"warmup": " 0.1 %", "decay": "10%", "total": 10**12}, [0, 10**9, 9 * 10**11, 10**12]),
        ({"warmup": "10%", "stable": "80%", "decay": "10%", "total": 1001}, [0, 101, 900, 1001]),
        ({"warmup": "50%", "decay": "50%", "total": 101}, [0, 51, 101]),
        ({"warmup": "10%", "stable": 800, "decay": "10%"}, [0, 100, 900, 1000]),
    ],
)
def test_shares_of_the_total(lengths, steps):
    assert [step for step, _ in warmup_stable_decay(peak=1, **lengths).corners] == steps


@pytest.mark.parametrize("total", [2, 30, 99, 100, 101])
def test_a_share_is_rounded_up_by_name_and_in_a_builders_long_run(total):
    rounded, exact = -(-total // 40), Fraction(total, 40)
    built = warmup_decay(peak=1, warmup="2.5%", total=total)
    assert built.corners[1] == (rounded if total >= 100 else exact, 1)
    for share in ("2.5%", 0.025):
        assert by_name("linear", peak=1, warmup=share, total=total).corners[1] == (rounded, 1)


@pytest.mark.parametrize(
    "lengths",
    [
        {"warmup": 0.03, "stable": 0, "total": 2},
        {"warmup": np.float32(0.03), "stable": 0, "total": 1000},
        {"warmup": 5, "stable": 0.03, "decay": 9},
        {"warmup": 5, "decay": 0.03, "total": 80},
        {"warmup": 0.03, "stable": 0.9, "decay": 0.07, "total": 80},
    ],
)
def test_a_builder_refuses_a_bare_share_and_shows_both_meanings(lengths):
    with pytest.raises(ValueError, match=r'=0.03\d* is less than one step; write "3%".*Fraction\(3, 100\)'):
        warmup_stable_decay(peak=1, **lengths)


def test_part_of_a_step_is_a_fraction_or_lies_in_a_run_of_length_1():
    assert warmup_decay(peak=1, warmup=Fraction(3, 100), total=80).corners[1] == (Fraction(3, 100), 1)
    assert warmup_decay(peak=1, warmup=0.03, total=1).corners[1] == (0.03, 1)
    assert warmup_stable_decay(peak=1, warmup=0.1, stable=0.8, decay=0.1)(0.05) == 0.5


def test_a_length_under_1_is_a_share_by_name():
    curve = by_name("warmup_stable_decay", peak=1, warmup=0.07, num_decay_steps=0.2, total=100)
    assert curve.corners == ((0, 0), (7, 1), (80, 1), (100, 0))
    with pytest.raises(ValueError, match="give total"):
        by_name("constant_with_warmup", peak=1, warmup=0.1)


@pytest.mark.parametrize(
    ("build", "options"),
    [
        (warmup_decay, {"warmup": 1, "total": 9, "end": 0.1}),
        (warmup_decay, {"warmup": 1, "total": 9, "start": 0.1}),
        (warmup_stable_decay, {"warmup": 1, "decay": 2, "total": 9, "end": 0.1}),
        (one_cycle, {"total": 9, "final_div_factor": 0.01}),
        (one_cycle, {"total": 9, "div_factor": 0.1}),
        (triangular, {"base": 0.1, "up": 2, "cycles": 1}),
        *(
            (by_name, {"name": name, "total": 9, "end": 0.1})
            for name in ("linear", "cosine", "cosine_with_restarts", "cosine_with_min_lr", "polynomial")
        ),
        (by_name, {"name": "warmup_stable_decay", "total": 9, "decay": 3, "min_lr_ratio": 10}),
        (by_name, {"name": "cosine_warmup_with_min_lr", "total": 9, "end": 0, "warmup_lr_rate": 2}),
    ],
)
def test_no_rate_is_above_the_peak(build, options):
    with pytest.raises(ValueError, match=r"above (the peak|1)"):
        build(peak=PEAK, **options)


def test_a_cut_cosine_has_a_limit():
    with pytest.raises(ValueError, match="cut short"):
        by_name("cosine_with_restarts", peak=1, total=10**12, num_cycles=1.5)


@pytest.mark.parametrize("shape", ["cosine", "sqrt", "inverse_sqrt", "exponential", 2])
def test_a_long_curved_schedule_stays_small(shape):
    curve = warmup_decay(peak=PEAK, warmup="1%", total=10**12, end=1e-5, shape=shape)
    assert curve.corners == ((0, 0), (10**10, PEAK), (10**12, 1e-5))
    assert max(len(pickle.dumps(curve)), len(repr(curve)), len(format_curve(curve))) < 200
    assert {curve} == {pickle.loads(pickle.dumps(curve)), parse_curve(format_curve(curve))}


def test_a_cosine_of_one_step_is_still_a_cosine():
    curve = warmup_decay(peak=1, warmup=0, total=1, shape="cosine")
    assert curve(0.25) == pytest.approx((1 + cos(pi / 4)) / 2, rel=1e-15)
    assert curve != warmup_decay(peak=1, warmup=0, total=1)


def test_an_inverse_square_root_ends_at_end_or_else_keeps_the_pace_of_its_warm_up():
    assert warmup_decay(peak=1, warmup=100, total=1600, shape="inverse_sqrt")([400, 1600]).tolist() == [
        0.5,
        0.25,
    ]
    assert warmup_decay(peak=1, warmup=100, total=1600, end=0.1, shape="inverse_sqrt")(1600) == 0.1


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
