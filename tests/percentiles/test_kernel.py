"""One array against the reference, on every instruction set, thread count and driver."""

from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import exactile as ex
import reference
from exactile import _kernel
from exactile.columns.column import Column
from exactile.percentiles.partition import Partition
from exactile.percentiles.sources.memory import Memory
from exactile.percentiles.sources.pieces import passes
from samples import (
    NUMERIC_TYPES,
    PERCENTILES,
    SHAPES,
    any_bits,
    assert_identical,
    expected,
    of_pieces,
    percentiles_of,
)

# Around the vector widths, the small sorts, the partition's blocks, the pivot sample, the stack
# buffer, the sieve's blocks, the release of the GIL and the kernel's own brackets.
EDGES = [4, 8, 10, 12, 16, 24, 32, 48, 96, 160, 192, 256, 512, 1024, 4096, 8192, 16384]
SIZES = sorted({1, 2, *(edge + step for edge in EDGES for step in (-1, 0, 1))})
PLAIN = [0, 1, 25, 50, 95, 99.9, 100]
MEANT = [0, 1, 25, 50, 95, "99.9", 100]


@pytest.mark.parametrize("shape", SHAPES)
def test_every_size_and_shape(isa, driver, shape):
    rng = np.random.default_rng(1)
    for size in SIZES:
        values = SHAPES[shape](rng, size)
        before = values.tobytes()
        assert_identical(ex.percentile(values, PLAIN), expected(values, MEANT))
        assert_identical(ex.median(values), expected(values, [50])[0])
        assert values.tobytes() == before


@pytest.mark.parametrize("dtype", NUMERIC_TYPES)
def test_every_type(isa, driver, dtype):
    rng = np.random.default_rng(2)
    for size in SIZES[::2]:
        values = any_bits(rng, size, dtype)
        for method in ("linear", "lower"):
            assert_identical(
                ex.percentile(values, PERCENTILES, method=method), expected(values, PERCENTILES, method)
            )
        assert_identical(ex.percentile(values, PLAIN), expected(values, MEANT))


@pytest.fixture(scope="module")
def large():
    """Samples on both sides of the sizes at which the sieve and each further thread begin."""
    rng = np.random.default_rng(3)
    sizes = [2**16 - 1, 2**18 + 1, 2**19 - 1, 2**19, 5 * 2**17 + 3, 2**20 + 1]
    arrays = [shape(rng, size) for shape, size in zip(SHAPES.values(), sizes[::-1] * 3, strict=False)]
    arrays += [any_bits(rng, 700_001, dtype) for dtype in ("f4", "u8", "u2")]
    many = [Fraction(step, 2) for step in range(201)]
    return [(values, many, expected(values, PERCENTILES), expected(values, many)) for values in arrays]


def test_large_arrays(isa, threads, large):
    for values, many, few_answers, many_answers in large:
        assert_identical(ex.percentile(values, PERCENTILES), few_answers)
        assert_identical(ex.percentile(values, [0, 25, 50, 99.9, 100]), few_answers[[0, 3, 5, 8, 9]])
        assert_identical(ex.percentile(values, many), many_answers)


@pytest.mark.parametrize("distinct", [3, 40, 2000, 10**9])
def test_the_kernel_brackets_every_rank(isa, distinct):
    """A bracket misses about once in 2,000 times, so these calls include misses, and ends of every kind."""
    rng = np.random.default_rng(10)
    values = rng.integers(0, distinct, 20_001)
    ordered = np.sort(values)
    for rank in rng.integers(0, 20_001, (1000, 3)):
        assert ex.quantile(values, rank / 20_000, method="lower").tolist() == ordered[rank].tolist()


MISLEADING = {
    "smallest": lambda ordered, size: ordered[:size],
    "largest": lambda ordered, size: ordered[len(ordered) - size :],
    "one value": lambda ordered, size: np.full(size, ordered[len(ordered) // 3]),
    "both ends": lambda ordered, size: np.resize(ordered[[0, -1]], size),
}


@pytest.mark.parametrize("choose", MISLEADING.values(), ids=MISLEADING)
@pytest.mark.parametrize("shape", ["random", "ten-valued", "all-exponents", "int64-extremes"])
def test_a_misleading_sample_of_pieces_changes_no_answer(isa, monkeypatch, shape, choose):
    honest, calls = passes.take_sample, []

    def misleading(values, size):
        calls.append(size)
        return choose(np.sort(honest(values, len(values))), size) if size else honest(values, 0)

    monkeypatch.setattr(passes, "take_sample", misleading)
    few = SHAPES[shape](np.random.default_rng(4), 20_000)
    pieces = [(piece, None) for piece in np.array_split(few, 3)]
    assert_identical(of_pieces(lambda: pieces, 1, PERCENTILES), expected(few, PERCENTILES))
    assert calls


@pytest.mark.parametrize("deviations", [0, 0.6], ids=["then copied", "then widened"])
@pytest.mark.parametrize("shape", ["random", "ten-valued", "all-exponents", "int64-extremes"])
def test_missed_brackets_change_no_answer(isa, monkeypatch, shape, deviations):
    monkeypatch.setattr(_kernel.tuning, "deviations", deviations)
    rng = np.random.default_rng(4)
    values, counts = SHAPES[shape](rng, 20_000), rng.integers(0, 3, 20_000)
    for weights, ordered in ((None, np.sort(values)), (counts, np.sort(values.repeat(counts)))):
        for rank in rng.integers(0, len(ordered), 40).tolist():
            q = Fraction(rank, len(ordered) - 1)
            assert ex.quantile(values, q, weights=weights, method="lower") == ordered[rank]


@pytest.mark.parametrize("method", reference.METHODS)
def test_every_definition(driver, method):
    rng = np.random.default_rng(5)
    grid = [Fraction(step, 2) for step in range(201)]
    for size in (1, 2, 3, 4, 7, 10, 25, 50):
        values = rng.integers(-99, 99, size)
        exact = [reference.percentile(values, p, method) for p in grid]
        assert ex.percentile(values, grid, method=method, exact=True, default=None).tolist() == exact
        floats = values * 0.1
        rounded = ex.percentile(floats, grid, method=method, default=np.nan)
        assert_identical(rounded, expected(floats, grid, method))
        assert_identical(ex.percentile(floats, grid[::25], method=method, default=np.nan), rounded[::25])
        if method not in ("round_inward", "round_nearest"):
            assert (np.diff(rounded[~np.isnan(rounded)]) >= 0).all()


@given(
    values=st.lists(st.floats(allow_nan=False), min_size=1, max_size=8),
    p=st.fractions(0, 100) | st.integers(0, 100),
    method=st.sampled_from(reference.METHODS[:-1]),
    order=st.randoms(),
)
def test_any_floats_round_once_in_any_order(values, p, method, order):
    answer = expected(np.array(values), [p], method)[0]
    order.shuffle(values)
    assert_identical(ex.percentile(np.array(values), p, method=method, default=np.float64("nan")), answer)


@pytest.mark.parametrize("dtype", ["f8", "f4", "f2", "i8", "u8"])
def test_interpolation_between_random_pairs(dtype):
    """Neighbours far apart, a few ulps apart and of opposite signs, at short and very long fractions."""
    rng = np.random.default_rng(6)
    first = any_bits(rng, 600, dtype)
    near = (first.view(f"u{first.itemsize}") ^ rng.integers(0, 8, 600, np.uint8)).view(dtype)
    pairs = np.concatenate([np.c_[first, rng.permutation(first)], np.c_[first, near], np.c_[first, -near]])
    ps = [
        50,
        25,
        Fraction(100, 3),
        Fraction(100 * 2**59, 2**60 + 1),
        Fraction(10**30 + 1, 10**29),
        Fraction(1, 10**400),
    ]
    assert_identical(ex.percentile(pairs, ps, axis=1).T, np.array([expected(pair, ps) for pair in pairs]))


@pytest.mark.parametrize("dtype", ["f8", "f4"])
def test_interpolation_between_everyday_numbers(dtype):
    """These take the quick path with an error bound. Whole numbers and halves put many results on a tie."""
    rng = np.random.default_rng(11)
    top = 2 ** (np.finfo(dtype).nmant + 1)
    kinds = [
        rng.normal(size=(400, 2)),
        top - rng.integers(0, 40, (400, 2)),
        rng.integers(-9, 9, (400, 2)) / 10,
    ]
    pairs = np.concatenate(kinds).astype(dtype)
    ps = [10, "12.5", 25, Fraction(100, 3), 50, 70, "99.9", Fraction(100 * 2**26, 2**27 - 1)]
    assert_identical(ex.percentile(pairs, ps, axis=1).T, np.array([expected(pair, ps) for pair in pairs]))


def test_text_numbers_interpolate_as_decimals():
    rng = np.random.default_rng(7)
    pairs = np.concatenate(
        [
            rng.normal(size=(300, 2)).round(3),
            rng.normal(size=(300, 2)),
            SHAPES["all-exponents"](rng, 200).reshape(-1, 2),
        ]
    )
    ours = percentiles_of(Memory(Partition(Column(pairs), axes=(1,))), [50, 99.9], as_written=True).array()
    decimals = [[Fraction(repr(x)) for x in pair] for pair in pairs.tolist()]
    assert ours.tolist() == [
        [float(reference.percentile(pair, p)) for p in (50, "99.9")] for pair in decimals
    ]


def test_extrapolation():
    options = {"method": "weibull_extrapolated"}
    rng = np.random.default_rng(8)
    for values in (
        rng.normal(size=5),
        rng.normal(size=2).astype("f4"),
        any_bits(rng, 3, "i8"),
        np.array([1, np.inf]),
    ):
        assert_identical(
            ex.percentile(values, PERCENTILES, **options), expected(values, PERCENTILES, options["method"])
        )
    for values in ([0, 1.5e308], np.array([0, 60000], "f2"), np.array([0, 2**63 - 1], "m8[ns]")):
        with pytest.raises(OverflowError):
            ex.percentile(values, 100, **options)
    assert ex.percentile([0, 1.5e308], 100, exact=True, **options) == 2 * Fraction(1.5e308)


@pytest.mark.parametrize("dtype", ["f8", "f4", "f2"])
def test_nan_anywhere(isa, driver, dtype):
    rng = np.random.default_rng(9)
    for size in (2, 17, 100, 5000):
        values = any_bits(rng, size, dtype)
        for position, nan in ((0, np.nan), (size - 1, -np.nan)):
            holed = values.copy()
            holed[position] = nan
            assert_identical(ex.percentile(holed, [0, 100]), np.full(2, np.nan, dtype))
            assert_identical(ex.nanpercentile(holed, PLAIN), expected(np.delete(values, position), MEANT))
        assert np.isnan(ex.nanmedian(np.full(size, np.nan, dtype)))
