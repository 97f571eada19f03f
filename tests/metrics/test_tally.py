import copy
import math
import pickle
import random
import threading
from decimal import Decimal
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import exactile
import reference
from exactile.metrics import Aggregator, Tally

CAP = 16_384
finite = st.floats(allow_nan=False, allow_infinity=False)
samples = st.lists(finite | st.integers(-3, 3), min_size=1, max_size=30)
percents = st.fractions(0, 100, max_denominator=1000)


def crowd(name, size=40_000):
    random = np.random.default_rng(7)
    return {
        "lognormal": lambda: random.lognormal(3, 1, size),
        "six decades": lambda: 10 ** random.uniform(-2, 4, size),
        "negative": lambda: -(10 ** random.uniform(0, 6, size)),
        "both signs and zero": lambda: np.append(random.normal(0, 9, size), [0.0, -0.0] * 500),
        "some zeros and negatives": lambda: np.append(random.lognormal(3, 1, size), np.arange(-300.0, 1)),
        "subnormal": lambda: np.ldexp(random.random(size), random.integers(-1074, -1015, size)),
        "any bits": lambda: np.ldexp(random.uniform(-1, 1, size), random.integers(-1074, 1025, size)),
        "neighbouring floats": lambda: 1 + np.arange(size) * 2.0**-52,
        "one over the cap": lambda: random.random(CAP + 1),
    }[name]()


CROWDS = pytest.mark.parametrize(
    "name",
    [
        "lognormal",
        "six decades",
        "negative",
        "both signs and zero",
        "some zeros and negatives",
        "subnormal",
        "any bits",
        "neighbouring floats",
        "one over the cap",
    ],
)


def test_ten_to_a_hundred():
    tally = Tally(range(10, 101, 10))
    assert tally.percentile([50, 95, 99, 99.9]).tolist() == [55, 95.5, 99.1, 99.91]
    assert tally.percentile("99.9", exact=True) == Fraction(9991, 100)
    assert tally.percentile(95, method="postgres.disc") == 100
    assert (tally.count, tally.min, tally.max, tally.sum, tally.mean) == (10, 10, 100, 550, 55)
    assert exactile.summary(range(10, 101, 10)).items() <= tally.summary().items()
    assert exactile.summary([]).items() <= Tally().summary().items()


@given(samples, percents)
def test_every_definition_is_exact(values, p):
    tally = Tally(values)
    for method in reference.METHODS:
        assert tally.percentile(p, method, exact=True, default=None) == reference.percentile(
            values, p, method
        )
    assert tally.percentile(p) == reference.rounded(reference.percentile(values, p))
    assert tally.relative_error == 0


@given(st.lists(st.tuples(finite, st.integers(0, 5)), min_size=1), percents)
def test_weights_are_repeat_counts(pairs, p):
    repeated = [value for value, weight in pairs for _ in range(weight)]
    one_by_one = Tally()
    for value, weight in pairs:
        one_by_one.add(value, weight)
    assert Tally(*zip(*pairs, strict=True)) == one_by_one == Tally(repeated)
    assert one_by_one.percentile(p, exact=True, default=None) == reference.percentile(repeated, p)


@given(st.lists(st.tuples(finite, st.integers(1, 2**58)), min_size=1, max_size=20))
def test_sum_and_mean_are_rounded_once(pairs):
    tally = Tally(*zip(*pairs, strict=True))
    total = sum(Fraction(value) * weight for value, weight in pairs)
    assert tally.mean == float(total / sum(weight for _, weight in pairs))
    assert tally.sum == (
        float(total) if abs(total) < 2**1024 - 2**970 else math.inf if total > 0 else -math.inf
    )


@given(samples, finite | st.fractions() | st.sampled_from([0, 1, math.inf, -math.inf, 10**400]))
def test_percentile_rank(values, limit):
    weak, strict = sum(value <= limit for value in values), sum(value < limit for value in values)
    for kind, under in {"weak": weak, "strict": strict, "mean": Fraction(weak + strict, 2)}.items():
        assert Tally(values).percentile_rank(limit, kind=kind) == float(Fraction(100 * under, len(values)))


def test_exact_up_to_the_cap_and_no_further():
    values = np.random.default_rng(1).random(CAP)
    tally = Tally(np.tile(values, 5))
    assert tally.relative_error == 0
    assert tally.percentile(99.9, exact=True) == reference.of_sorted(np.sort(np.tile(values, 5)), "99.9")
    tally.add(2.0)
    assert tally.relative_error > 0


@CROWDS
def test_past_the_cap_the_bound_is_true(name):
    ordered = np.sort(crowd(name))
    tally, last = Tally(crowd(name)), len(ordered) - 1
    bound = Fraction(tally.relative_error)
    ranks = [*range(0, last, 53), 1, last - 1, last]
    held = tally.percentile([Fraction(100 * rank, last) for rank in ranks], exact=True)
    for rank, value in zip(ranks, held, strict=True):
        assert abs(value - Fraction(ordered[rank])) <= bound * abs(Fraction(ordered[rank]))
    assert (tally.count, tally.min, tally.max) == (last + 1, ordered[0], ordered[-1])
    assert tally.percentile([0, 100]).tolist() == [ordered[0], ordered[-1]]
    if name != "any bits":
        assert tally.sum == math.fsum(ordered)
    if name in ("six decades", "negative"):
        assert 0 < bound <= Fraction(1, 1000)


@CROWDS
def test_as_few_bits_are_dropped_as_will_fit(name):
    def distinct(bits):
        fraction, exponent = np.frexp(crowd(name))
        return len(np.unique(np.trunc(np.ldexp(fraction, bits)) + 1j * exponent))

    kept = -int(math.log2(Tally(crowd(name)).relative_error))
    assert distinct(kept) <= CAP < distinct(kept + 1)


@CROWDS
def test_any_order_or_merge_tree_gives_the_same_bytes(name, clock):
    values, chance = crowd(name), random.Random(3)
    expected = Tally(values).to_bytes()
    assert Tally(np.sort(values)).to_bytes() == Tally(np.sort(values)[::-1]).to_bytes() == expected
    one_by_one = Tally()
    for index, value in enumerate(values.tolist()):
        one_by_one.add(value)
        if index % 9001 == 0:
            one_by_one.percentile(50)
    assert one_by_one.to_bytes() == expected
    for pieces in (2, 7, 50):
        parts = np.split(values, sorted(chance.sample(range(len(values)), pieces - 1)))
        tallies = [Tally.from_bytes(Tally(part).to_bytes()) for part in parts]
        while len(tallies) > 1:
            chance.shuffle(tallies)
            tallies.append(tallies.pop() + tallies.pop())
        assert tallies[0].to_bytes() == expected
        series = Aggregator(clock).distribution("pooled")
        for part in parts:
            clock.now += 1
            series.update(part)
        assert series.tally(60).to_bytes() == series.tally(3600).to_bytes() == expected


def test_threads_do_not_change_the_bytes(threads):
    values = np.random.default_rng(2).lognormal(0, 2, 1_400_000)
    assert Tally(values) == sum(Tally(part) for part in np.array_split(values, 9))


def test_threads_may_share_a_tally():
    values, tally = crowd("lognormal"), Tally([1.0])

    def work(part):
        for piece in np.array_split(part, 10):
            tally.update(piece[50:])
            for value in piece[:50]:
                tally.add(value)
            tally.summary()

    workers = [threading.Thread(target=work, args=[part]) for part in np.split(values, 4)]
    for worker in workers:
        worker.start()
    for worker in workers:
        worker.join()
    assert tally == Tally([1.0, *values])


def test_zero_has_no_sign():
    assert Tally([-0.0, 0.0]) == Tally([0.0, -0.0]) == Tally([0, 0])
    assert str(Tally([-0.0]).summary()["min"]) == "0.0"


def test_operators_copies_and_pickles():
    tally = Tally([1, 2])
    for twin in (tally.copy(), copy.copy(tally), pickle.loads(pickle.dumps(tally))):
        twin += twin
        assert twin == tally + tally == Tally([1, 1, 2, 2])
    assert tally.count == 2
    with pytest.raises(TypeError):
        tally + 1


def test_kinds_of_input():
    pandas, polars, arrow = map(pytest.importorskip, ("pandas", "polars", "pyarrow"))
    for values in (
        (n for n in (1, 2, 3)),
        [1, None, Fraction(2), Decimal(3)],
        np.array([[1, 2, 3]], np.float16),
        np.array([1, 9, 2, 9, 3], ">i4")[::2],
        np.array([1, 2, 3], np.longdouble),
        np.ma.array([1, 2, np.nan, 3], mask=[0, 0, 1, 0]),
        pandas.Series([1, 2, None, 3]),
        pandas.Series([1, 2, None, 3], dtype="Int64"),
        polars.Series([1, None, 2, 3]),
        arrow.array([1.0, 2.0, 3.0, None]),
    ):
        assert Tally(values) == Tally([1.0, 2.0, 3.0]), values
    assert Tally([1, None, 3, 4], weights=[2.0, 5, Fraction(0), 0]) == Tally([1, 1])
    assert Tally([2**60, 0.5]).max == 2**60
    assert Tally([]) == Tally()


@pytest.mark.parametrize(
    ("bad", "error", "words"),
    [
        (math.nan, ValueError, "NaN"),
        (math.inf, ValueError, "finite"),
        (-math.inf, ValueError, "finite"),
        (2**53 + 1, ValueError, "not a float64"),
        (10**400, ValueError, "not a float64"),
        (Decimal("0.1"), ValueError, "not a float64"),
        ("12", TypeError, "number"),
    ],
)
def test_a_refused_value_changes_nothing(bad, error, words):
    tally = Tally([1])
    for call in (
        lambda: tally.add(bad),
        lambda: tally.update([2, bad]),
        lambda: tally.update(np.array([bad])),
    ):
        with pytest.raises(error, match=words):
            call()
    assert tally == Tally([1])


@pytest.mark.parametrize(
    "weights", [[0.5], [None], [-1], [math.nan], [2**63], [1, 2], np.array([0.5]), np.array([-1])]
)
def test_bad_weights(weights):
    with pytest.raises(ValueError, match="weight"):
        Tally([1], weights)


def test_the_count_never_wraps():
    tally = Tally([1.5], [2**63 - 1])
    for call in (lambda: tally.add(2), lambda: tally + tally):
        with pytest.raises(OverflowError):
            call()
    assert (tally.count, tally.percentile(99), tally.mean) == (2**63 - 1, 1.5, 1.5)


def test_no_answer():
    for tally, p, method, words in (
        (Tally(), 50, "linear", "no values"),
        (Tally([1]), 101, "linear", "outside"),
        (Tally([1, 2]), 99, "excel.exc", "undefined"),
    ):
        with pytest.raises(ValueError, match=words):
            tally.percentile(p, method)
        assert tally.percentile(p, method, default=None) is None
    assert set(Tally().summary().values()) == {0, None}
    assert (Tally().min, Tally().mean, Tally().percentile_rank(1, default=None)) == (None, None, None)
