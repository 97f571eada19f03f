"""128-bit decimals, however closely their values crowd."""

import math
from decimal import Decimal, localcontext
from fractions import Fraction

import numpy as np
import polars as pl
import pyarrow as pa
import pytest

import exactile as ex
import reference

PS = [0, 1, 33, 50, 99, 100]
SIZE = 600


def spread(rng):
    return [int(rng.integers(-(2**62), 2**62)) << int(rng.integers(64)) for _ in range(SIZE)]


UNITS = {
    "small": lambda rng: rng.integers(-(10**9), 10**9, SIZE).tolist(),
    "whole cents": lambda rng: [int(cents) * 10**16 for cents in rng.integers(-(10**9), 10**9, SIZE)],
    "one odd among cents": lambda rng: [10**20] * SIZE + [10**20 + 10**7],
    "spread": spread,
    "repeated": lambda rng: spread(rng)[:20] * 30,
    "close pairs": lambda rng: [unit + step for unit in spread(rng)[:200] for step in (-1, 0, 1)],
    "one crowd": lambda rng: [-(10**30) + int(step) for step in rng.permutation(SIZE)],
    "the ends of int64": lambda rng: [-(2**63), -(2**63) + 1, 2**63 - 1, 0, -1],
    "the ends of the type": lambda rng: [1 - 10**38, 10**38 - 1, 10**38 - 2, 0],
}


@pytest.mark.parametrize("shape", UNITS)
@pytest.mark.parametrize("library", ["polars", "arrow"])
def test_whole_columns_groups_and_ranks(shape, library, isa):
    rng = np.random.default_rng(1)
    values = [Decimal(f"{unit}e-18") for unit in UNITS[shape](rng)]
    items = [None, *values]
    arrow = pa.chunked_array([items[:3], items[3:]], pa.decimal128(38, 18))
    column = pl.Series(arrow) if library == "polars" else arrow

    wanted = [reference.percentile(values, p) for p in PS]
    assert ex.percentile(column, PS, exact=True).tolist() == wanted
    assert [ex.percentile(column, p, exact=True) for p in PS] == wanted
    keys = np.arange(len(items)) % 2
    by_group = [[reference.percentile(own, p) for p in PS] for own in (values[1::2], values[::2])]
    assert ex.percentile_by(column, keys, PS, exact=True).values.tolist() == by_group
    for score in (values[1], Fraction(values[1]) - Fraction(1, 10**19)):
        under = sum(Fraction(value) <= Fraction(score) for value in values)
        assert ex.percentile_rank(column, score, exact=True) == Fraction(100 * under, len(values))


@pytest.mark.parametrize("order", ["shuffled", "sorted", "mostly one value", "mostly null"])
def test_a_column_long_enough_to_sample_and_share_among_threads(order, isa):
    rng = np.random.default_rng(3)
    cents = rng.integers(-(10**9), 10**9, 300_000)
    cents = (
        np.sort(cents)
        if order == "sorted"
        else cents * (rng.random(len(cents)) < 0.1)
        if "one" in order
        else cents
    )
    absent = rng.random(len(cents)) < (0.999 if order == "mostly null" else 0.01)
    column = pl.Series(pa.array(cents, mask=absent)).cast(pl.Decimal(38, 18))
    ordered = np.sort(cents[~absent])
    for method, rounding in (("lower", math.floor), ("higher", math.ceil)):
        wanted = [int(ordered[rounding(Fraction(p * (len(ordered) - 1), 100))]) for p in PS]
        assert ex.percentile(column, PS, method=method).tolist() == wanted
    assert (
        ex.median(column) == Decimal(int(ordered[len(ordered) // 2] + ordered[(len(ordered) - 1) // 2])) / 2
    )


@pytest.mark.parametrize("shape", ["spread", "close pairs", "one crowd", "repeated"])
def test_a_sampled_column_whose_values_differ_in_either_half(shape, isa):
    rng = np.random.default_rng(2)
    units = [unit for _ in range(9) for unit in UNITS[shape](rng)]
    found = ex.percentile(pl.Series(units, dtype=pl.Int128), PS, exact=True)
    assert found.tolist() == [reference.percentile(units, p) for p in PS]


@pytest.mark.parametrize("method", ["linear", "lower", "median_unbiased", "weibull_extrapolated"])
@pytest.mark.parametrize("digits", [4, 28])
def test_many_groups_round_once_in_the_current_context(method, digits):
    rng = np.random.default_rng(2)
    cents, keys = (
        rng.integers(-(10**17), 10**17, SIZE) // 10 ** rng.integers(0, 16, SIZE),
        np.arange(SIZE) % 90,
    )
    values = [Decimal(f"{own}e-2") for own in cents]
    exact = [reference.percentile(values[key::90], p, method) for key in range(90) for p in PS]
    with localcontext(prec=digits):
        found = ex.percentile_by(pl.Series(values, dtype=pl.Decimal(20, 2)), keys, PS, method=method).values
        assert list(map(str, found.flat)) == [str(Decimal(x.numerator) / x.denominator) for x in exact]
