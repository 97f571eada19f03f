"""Segments, values at given ranks, large groups, and the kernel's own reading of a call."""

import itertools
from decimal import Decimal
from fractions import Fraction

import numpy as np
import polars as pl
import pyarrow as pa
import pytest

import exactile as ex
import reference
from exactile import _kernel
from exactile.columns.numbers import exact_at
from exactile.columns.values import read_values
from exactile.columns.weights import read_weights
from exactile.exact.numbers import meant_value
from exactile.percentiles.methods import DEFINITIONS
from exactile.percentiles.options import NO_DEFAULT, Options
from exactile.percentiles.partition import Partition
from exactile.percentiles.quantiles import Quantiles
from exactile.percentiles.sources.memory import Memory
from exactile.percentiles.sources.pieces.source import Pieces
from samples import SHAPES, any_bits, assert_identical, expected, percentiles_of

PS = [0, 10, 50, 95, 100]


def segments(weighted):
    """Slices with gaps, NaNs and empty segments, and what each holds once its weights are repeats."""
    rng = np.random.default_rng(1)
    offsets = np.cumsum([3, 0, 1, 2, 0, 30, 300, *rng.integers(0, 20, 30), 0]).astype("i4")
    size = offsets[-1] + 2
    values = np.ma.array(rng.integers(0, 50, size) / 10, mask=rng.random(size) < 0.2)
    values.data[::11] = np.nan
    counts = rng.integers(0, 4, size) if weighted else np.ones(size, int)
    held = [values[a:b].filled(np.nan).repeat(counts[a:b]) for a, b in itertools.pairwise(offsets)]
    weights = read_weights(counts, None) if weighted else None
    return Memory(Partition(read_values(values), weights, offsets=offsets)), [
        np.sort(own[own == own]) for own in held
    ]


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("method", reference.METHODS)
def test_segments(driver, method, weighted):
    slices, held = segments(weighted)
    before = slices.column.values.tobytes()
    results = percentiles_of(slices, PS, method, default=np.nan)
    assert_identical(results.array(np.nan), np.array([expected(own, PS, method) for own in held]))
    assert results.counts.tolist() == [len(own) for own in held]
    assert slices.column.values.tobytes() == before


@pytest.mark.parametrize("weighted", [False, True])
def test_values_at_ranks(driver, weighted):
    slices, held = segments(weighted)
    census, found = slices.ranked(lambda counts: np.c_[counts // 3, counts - 1, counts + 5, 0 * counts - 1])
    assert census.counts.tolist() == [len(own) for own in held]
    for own, ordinals in zip(held, found, strict=True):
        if len(own):
            assert exact_at(census.column, ordinals) == own[[len(own) // 3, -1, -1, 0]].tolist()


def test_neighbours_give_the_exact_answer():
    slices, held = segments(weighted=True)
    _, answers = slices.exact_quantiles(Options(), Quantiles.read(PS, 100))
    assert answers.tolist() == [[reference.percentile(own, p) for p in PS] for own in held]


@pytest.mark.parametrize("scale", [1, 2**61, 10**30])
def test_ranks_among_huge_counts(scale):
    weights = read_weights([scale, 2 * scale, 3 * scale], None)
    slices = Memory(Partition(read_values([Decimal("0.3"), Decimal("0.1"), Decimal("0.2")]), weights))
    census, found = slices.ranked(lambda counts: np.c_[counts // 3 - 1, counts // 3, counts - 1])
    assert exact_at(census.column, found[0]) == [Decimal("0.1"), Decimal("0.2"), Decimal("0.3")]
    assert census.counts.tolist() == [6 * scale]


def test_ranks_in_pieces():
    values = np.random.default_rng(2).normal(size=30_000)
    values[::7] = np.nan
    source = Pieces.of(lambda: [(piece, None) for piece in np.split(values, 3)], read_values(values), 1024)
    census, found = source.ranked(lambda counts: np.c_[counts // 4, counts])
    ordered = np.sort(values[values == values])
    assert exact_at(census.column, found[0]) == [ordered[len(ordered) // 4], ordered[-1]]


def test_one_segment_among_many_holds_most_values(threads):
    values = np.random.default_rng(3).normal(size=700_000)
    offsets = np.r_[0:50_000:100, 650_000:700_001:5000]
    ours = percentiles_of(Memory(Partition(read_values(values), offsets=offsets)), [30], "lower")
    parts = np.split(values, offsets[1:-1])
    assert ours.array()[:, 0].tolist() == [np.sort(part)[(len(part) - 1) * 3 // 10] for part in parts]


@pytest.mark.parametrize("deviations", [3.5, 0], ids=["caught", "missed"])
@pytest.mark.parametrize("shape", ["random", "ten-valued", "int64-extremes"])
def test_large_groups(threads, monkeypatch, shape, deviations):
    monkeypatch.setattr(_kernel.tuning, "deviations", deviations)
    rng = np.random.default_rng(4)
    values = np.ma.array(SHAPES[shape](rng, 300_000), mask=rng.random(300_000) < 0.1)
    keys = rng.choice([-3, 0, 1, 2, 5, 9], 300_000, p=[0.5, 0.3, 0.15, 0.0499, 0.00005, 0.00005])
    values[keys == 9] = np.ma.masked
    if values.dtype.kind == "f":
        values.data[::13] = np.nan
    for ps in ([50], [0], [95, 100]):
        groups = ex.percentile_by(values, keys, ps, method="lower", nan_policy="omit", default=0)
        assert groups.keys.tolist() == [-3, 0, 1, 2, 5, 9]
        for key, count, row in zip(groups.keys, groups.counts, groups.values, strict=True):
            own = values[keys == key].compressed()
            own = np.sort(own[own == own])
            assert count == len(own)
            assert row.tolist() == [own[(len(own) - 1) * p // 100] if len(own) else 0 for p in ps]


@pytest.mark.parametrize("scale", [1, 100])
def test_the_kernel_reads_a_quantile_as_python_does(scale):
    rng = np.random.default_rng(5)
    bottoms = np.r_[rng.integers(1, 2000, 300), rng.integers(999_000, 1_001_000, 300)]
    simple = np.r_[rng.integers(1, bottoms + 1) / bottoms, 1 / bottoms] * scale
    nudged = np.minimum(simple + rng.integers(-6, 7, len(simple)) * scale * 2.0**-53, scale)
    numbers = np.r_[simple, nudged, scale * 10 ** rng.uniform(-15, 0, 500), 0, -0.0, scale].tolist()
    quantiles = Quantiles.read(numbers, scale)
    assert type(quantiles) is not Quantiles  # as Python would have given
    assert list(quantiles.fractions) == [meant_value(number, scale) for number in numbers]


@pytest.mark.parametrize("method", reference.METHODS)
def test_quantiles_of_seventeen_digits(method):
    rng = np.random.default_rng(6)
    values, qs = rng.normal(size=9), np.r_[10 ** rng.uniform(-14, 0, 60), 1 - 10 ** rng.uniform(-14, 0, 20)]
    meant = [100 * meant_value(q, 1) for q in qs.tolist()]
    assert_identical(ex.quantile(values, qs, method=method, default=np.nan), expected(values, meant, method))


def test_every_definition_has_a_row_in_the_kernel():
    values = np.arange(7.0)
    for name in DEFINITIONS:
        assert _kernel.answer_directly(
            "percentile", values, 40, None, False, name, None, None, False, NO_DEFAULT
        ) == expected(values, [40], name)


@pytest.mark.parametrize("dtype", ["f8", "f4", "i8", "u8", "i4", "u2", "i1"])
def test_arrow_columns_are_read_where_they_lie(driver, dtype):
    rng = np.random.default_rng(7)
    values, nulls = any_bits(rng, 3000, dtype), rng.random(3000) < 0.3
    for mask, start in itertools.product([None, nulls], [0, 13]):
        array = pa.array(values, mask=mask)[start:]
        present = values[start:] if mask is None else values[start:][~mask[start:]]
        split = pa.chunked_array([array[:5], array[5:]])
        whole = [array, pa.chunked_array([array]), pl.Series(pa.array(values, mask=mask))[start:]]
        for method in ("linear", "lower"):
            answer = expected(present, PS, method)
            for column in whole:
                assert_identical(
                    _kernel.answer_directly(
                        "percentile", column, PS, None, False, method, None, None, False, NO_DEFAULT
                    ),
                    answer,
                )
            assert_identical(ex.percentile(split, PS, method=method), answer)
            assert_identical(ex.percentile(pl.Series(split), 50, method=method), answer[2])


def test_arrow_columns_that_are_not_plain_numbers():
    assert ex.median(pa.array([10, 30, 30]).dictionary_encode()) == 30
    assert ex.median(pl.Series([Fraction(1, 3), Fraction(2, 3)], dtype=pl.Object)) == Fraction(1, 2)
    assert np.isnan(ex.median(pl.Series([None, None], dtype=pl.Float64)))
    assert np.isnan(ex.median(pl.Series([1.0, np.nan, None])))
    with pytest.raises(TypeError):
        ex.median(pl.Series(["1", "2"], dtype=pl.Categorical))


def test_summary_with_real_weights():
    figures = ex.summary([1, 2, 3, 9], weights=[0.5, 1, 1.25, 0], method="inverted_cdf")
    assert [figures[key] for key in ("count", "min", "max", "p50")] == [3, 1, 3, 2]


@pytest.mark.parametrize("kind", ["weak", "strict", "mean"])
def test_the_rank_of_one_score(kind):
    values = np.array([-np.inf, -1, -0.0, 0, 0.1, 3, 3, np.inf])
    for x in (-np.inf, -0.0, 0.1, 3, 2**53, np.inf):
        under, through = (int(sum(value < x for value in values)), int(sum(value <= x for value in values)))
        assert ex.percentile_rank(values, x, kind=kind) == 12.5 * {"weak": through, "strict": under}.get(
            kind, (under + through) / 2
        )
    assert np.isnan(ex.percentile_rank(values, np.nan, kind=kind))
    assert np.isnan(ex.percentile_rank(np.array([1, np.nan]), 1, kind=kind))


def test_the_rank_of_every_value(isa, threads):
    values = np.random.default_rng(8).integers(0, 50_000, 100_003).astype("f4")
    values[::9] = np.nan
    ordered = np.sort(values[values == values])
    shares = np.where(values == values, 100 * ordered.searchsorted(values, "right") / len(ordered), np.nan)
    np.testing.assert_array_equal(ex.percentile_rank(values, values, nan_policy="omit"), shares)


def test_thousands_of_quantiles_in_no_order(threads):
    rng = np.random.default_rng(9)
    values, ranks = rng.normal(size=200_001), rng.integers(0, 200_000, 3000)
    ordered = np.sort(values)
    holed = np.r_[np.nan, values]
    assert_identical(
        ex.nanquantile(holed, (ranks + 0.5) / 200_000), (ordered[ranks] + ordered[ranks + 1]) / 2
    )
