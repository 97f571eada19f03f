"""Data in pieces, with little memory, gives the in-memory answer."""

import itertools
from fractions import Fraction

import numpy as np
import pytest

import exactile as ex
from samples import PERCENTILES, SHAPES, assert_identical, expected, of_pieces


def in_pieces(values, ps, weights=None, method="linear", budget=1):
    ends = [0, 0, 1, 7, 7, len(values) // 3, len(values) // 2, len(values)]
    pieces = [(values[a:b], None if weights is None else weights[a:b]) for a, b in itertools.pairwise(ends)]
    passes = []
    return of_pieces(lambda: passes.append(1) or pieces, budget, ps, method), len(passes)


@pytest.mark.parametrize("shape", SHAPES)
def test_any_shape_in_a_tiny_budget(shape):
    values = SHAPES[shape](np.random.default_rng(1), 100_000)
    for ps in (PERCENTILES, [Fraction(step, 3) for step in range(301)]):
        assert_identical(in_pieces(values, ps)[0], expected(values, ps))


@pytest.mark.parametrize("budget", [1, 10**8])
@pytest.mark.parametrize("scale", [None, 1, 10])
def test_weights_and_gaps(budget, scale):
    rng = np.random.default_rng(2)
    values, counts = rng.normal(size=60_000).astype("f4"), rng.integers(0, 3, 60_000)
    values[::9] = np.nan
    weights = counts if scale is None else counts / scale
    ours, _ = in_pieces(values, PERCENTILES, weights, "averaged_inverted_cdf", budget)
    assert_identical(ours, ex.nanpercentile(np.repeat(values, counts), PERCENTILES, method=2))


def test_three_passes_at_most_as_a_rule():
    values = np.random.default_rng(3).normal(size=1_000_000)
    assert in_pieces(values, [50, 99], budget=10**7)[1] <= 3
    assert in_pieces(np.ones(1_000_000), [50, 99])[1] == 2


def test_a_source_that_changes_is_an_error():
    values = np.arange(10_000.0)

    def pieces():
        values[-1] += 1  # no count of any cell notices this
        return [(values, None)]

    with pytest.raises(ValueError, match="different data on a second pass"):
        of_pieces(pieces, 10**6, 50)
