import random
from fractions import Fraction

import pytest

from exactile import Curve
from exactile.schedules import by_name, join, one_cycle, repeat

RAMP = Curve([(0, 0), (10, 1)])


def test_each_phase_runs_from_its_own_step_0():
    rng = random.Random(1)

    def phase():
        steps = sorted([rng.randint(-3, 6), rng.randint(-3, 6), rng.randint(1, 9)])
        shapes = None if steps[0] < 0 else rng.choices(["linear", "cosine", "sqrt", "exponential", 3], k=2)
        return Curve([(step, rng.choice([0.1, 0.5, Fraction(1, 3)])) for step in steps], shapes)

    for _ in range(150):
        phases = [phase() for _ in range(3)]
        expected = [each(half / 2) for each in phases for half in range(2 * each.corners[-1][0])]
        expected += [phases[-1](99)] * 3
        assert join(*phases)([half / 2 for half in range(len(expected))]).tolist() == expected


def test_a_shared_knot_is_kept_once():
    assert join(RAMP, Curve([(0, 1), (5, 0)])).knots == ((0, 0), (10, 1), (15, 0))
    assert join(RAMP, Curve([(0, 0.5)])).knots == ((0, 0), (10, 1), (10, 0.5))
    assert join(RAMP) == repeat(RAMP, 1) == RAMP


@pytest.mark.parametrize(
    ("build", "error", "message"),
    [
        (join, ValueError, "at least one"),
        (lambda: join([RAMP, RAMP]), TypeError, "expected a Curve"),
        (lambda: join(Curve([(0, 1)]), RAMP), ValueError, "curve 0 ends at step 0"),
        (lambda: join(RAMP, one_cycle(peak=1, total=9, pct_start=0, shape=2)), ValueError, "curve 1 is in"),
        (lambda: repeat(RAMP, 0), ValueError, "times=0"),
        (lambda: repeat(RAMP, 10**9), ValueError, "over the limit"),
        (lambda: by_name("cos", peak=1), ValueError, "the names are linear, cosine"),
        (lambda: by_name("cosine", peak=1), TypeError, "needs total"),
        (lambda: by_name("cosine", peak=1, total=9, power=2), TypeError, "no option power"),
        (lambda: by_name("cosine", peak=1, total=9, num_training_steps=8), TypeError, "another name"),
        (lambda: by_name("cosine_with_min_lr", peak=1, total=9), TypeError, "needs its last rate"),
        (lambda: by_name("cosine_with_min_lr", peak=1, total=9, end=0, min_lr_rate=0), TypeError, "once"),
        (lambda: by_name("inverse_sqrt", peak=1, warmup="3%"), ValueError, "give total"),
        (lambda: by_name("warmup_stable_decay", peak=1, total=9), TypeError, "give stable or decay"),
    ],
)
def test_bad_arguments_are_named(build, error, message):
    with pytest.raises(error, match=message):
        build()
