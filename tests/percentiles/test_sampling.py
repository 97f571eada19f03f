"""Weights that are shares of a population."""

from fractions import Fraction

import dask.array as da
import numpy as np
import pandas as pd
import pytest
import xarray as xr
from hypothesis import given, settings
from hypothesis import strategies as st

import exactile as ex
import exactile.pandas
import reference
import sampling_reference
from exactile.columns.objects import float_type

METHODS = [*reference.METHODS[:2], *reference.METHODS[3:9]]
WEIGHTS = st.sampled_from([1, 2, 7, 900]) | st.sampled_from([0, 0.1, 0.25, 1 / 3, 6e-17, 1e9])
ROWS = st.lists(
    st.tuples(st.integers(-9, 9) | st.floats(-1e6, 1e6), WEIGHTS), min_size=1, max_size=20
).filter(lambda rows: any(weight for _, weight in rows))
PS = [0, 5, 40, 50, "100/3", 95, 100]


def sampled(function, values, *arguments, weights, **options):
    return function(values, *arguments, weights=weights, weighting="sampling", **options)


@given(ROWS, st.sampled_from(METHODS))
def test_every_statistic_equals_the_reference(rows, method):
    values, weights = (np.array(column) for column in zip(*rows, strict=True))
    wanted = [sampling_reference.percentile(values, weights, p, method) for p in PS]
    assert sampled(ex.percentile, values, PS, weights=weights, method=method, exact=True).tolist() == wanted
    assert sampled(ex.percentile, values, PS, weights=weights, method=method).tolist() == list(
        map(float, wanted)
    )
    first, third = (sampling_reference.percentile(values, weights, p, method) for p in (25, 75))
    assert sampled(ex.iqr, values, weights=weights, method=method) == float(third - first)
    assert sampled(ex.mad, values, weights=weights, method=method) == float(
        sampling_reference.mad(values, weights, method)
    )
    assert sampled(ex.trimmed_mean, values, (0.25, 0.5), weights=weights) == float(
        sampling_reference.trimmed_mean(values, weights, Fraction(1, 4), Fraction(1, 2))
    )
    exact = list(map(Fraction, values.tolist()))
    held = sampled(ex.winsorize, values, 25, 75, weights=weights, method=method)
    assert held.tolist() == [float(min(max(value, first), third)) for value in exact]
    bins = sampled(ex.qcut, values, [0, 0.25, 0.75, 1], weights=weights, method=method)
    assert bins.tolist() == [(first < value) + (third < value) for value in exact]


@pytest.mark.parametrize("whole", [False, True])
def test_large_slices_dask_axes_and_groups_agree(whole):
    rng = np.random.default_rng(1)
    values = rng.integers(0, 3000, 9000) / 8
    weights = rng.integers(0, 50, 9000) if whole else rng.lognormal(size=9000).round(3)
    wanted = float(sampling_reference.percentile(values, weights, 95))
    lazy = da.from_array(values, 4000)
    assert sampled(ex.percentile, values, 95, weights=weights) == wanted
    assert sampled(ex.percentile, lazy, 95, weights=weights) == wanted
    assert (
        sampled(ex.percentile, da.stack([lazy, lazy]), 95, axis=1, weights=weights).tolist() == [wanted] * 2
    )
    groups = sampled(ex.percentile, lazy, 95, by=np.zeros(9000), weights=weights)
    assert (groups.values.tolist(), groups.counts.tolist()) == ([wanted], [np.count_nonzero(weights)])
    limits = [
        sampled(ex.percentile_interval, own, 95, weights=weights[order])
        for own, order in [(lazy, ...), (values[::-1], slice(None, None, -1))]
    ]
    assert limits[0] == limits[1]
    assert pd.Series(values).ex.percentile(95, weights=weights, weighting="sampling") == wanted
    assert sampled(ex.trimmed_mean, lazy, 0.1, weights=weights) == float(
        sampling_reference.trimmed_mean(values, weights, Fraction(1, 10), Fraction(1, 10))
    )


@settings(max_examples=20)
@given(
    st.lists(st.integers(-99, 99), min_size=1, max_size=40), st.sampled_from([1, 900, 0.1, Fraction(1, 3)])
)
def test_equal_weights_of_any_scale_change_nothing(values, weight):
    weights = [weight] * len(values)
    assert sampled(ex.percentile, values, PS, weights=weights).tolist() == ex.percentile(values, PS).tolist()
    assert sampled(ex.trimmed_mean, values, 0.2, weights=weights) == ex.trimmed_mean(values, 0.2)
    assert sampled(ex.percentile_interval, values, 40, weights=weights) == ex.percentile_interval(values, 40)


def test_it_is_the_definition_of_xarray():
    rng = np.random.default_rng(2)
    values, weights = rng.normal(size=500), rng.random(500)
    values[::9] = np.nan
    theirs = xr.DataArray(values).weighted(xr.DataArray(weights)).quantile([0, 0.1, 0.5, 0.99])
    ours = sampled(ex.nanquantile, values, [0, 0.1, 0.5, 0.99], weights=weights)
    np.testing.assert_allclose(ours, theirs, rtol=1e-10, atol=1e-12)


@pytest.mark.parametrize("rare", ["any", "high", "low"])
def test_intervals_cover_the_truth(rare):
    """Values from 0 to 1 are drawn with unequal chances, and each is weighted by the inverse of its own."""
    rng = np.random.default_rng(3)
    values = rng.random((400, 1500))
    chances = 0.1 + 0.9 * {"any": rng.random(values.shape), "high": 1 - values, "low": values}[rare] ** 2
    weights = (rng.random(values.shape) < chances) / chances
    found = sampled(ex.percentile_interval, values, [50, 90], axis=1, weights=weights)
    truth = np.array([[0.5], [0.9]])
    assert np.mean((found.low <= truth) & (truth <= found.high), axis=1).min() >= 0.93
    assert np.median(found.high - found.low) < 0.15


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"weights": [1, 2.5], "weighting": "counts"}, "no count"),
        ({"weights": [1, 2.5]}, "weighting='sampling'"),
        ({"weights": [1, 2], "weighting": "sampling", "method": "lower"}, "whole number of values"),
        ({"weights": [1, 2], "weighting": "survey"}, "'counts' and 'sampling'"),
        ({"weighting": "sampling"}, "pass weights="),
    ],
)
def test_refusals(options, message):
    with pytest.raises(ValueError, match=message):
        ex.median([1, 2], **options)


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
@pytest.mark.parametrize("size", [1, 9, 60, 700])
def test_rounded_results_are_the_exact_ones_rounded(size, dtype):
    """The kernel gives the first, and only Python the second."""
    rng = np.random.default_rng(size)
    noise = rng.normal(size=size)
    gappy = np.where(np.arange(size) % 5 == 4, np.nan, noise)
    far = np.where(noise > 1, np.inf, noise * 10.0 ** rng.integers(-30, 30, size))
    rows = np.array([noise, gappy, far, noise.round(), np.sort(noise), 1e6 + noise], dtype)
    shares = rng.random(size)
    cosines = np.cos(np.linspace(-np.pi / 2, np.pi / 2, size))
    for weights in (
        shares,
        shares.astype(np.float32),
        shares**40,
        cosines,
        np.full(size, 0.1),
        shares > 0.01,
    ):
        options = {"weights": weights, "axis": 1, "nan_policy": "omit", "method": rng.choice(METHODS[2:])}
        exact = sampled(ex.percentile, rows, PS, exact=True, **options)
        wanted = np.vectorize(float if dtype is np.float64 else float_type(np.dtype(dtype)).round)(exact)
        assert sampled(ex.percentile, rows, PS, **options).tolist() == wanted.tolist()
