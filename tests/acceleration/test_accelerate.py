"""`accelerate()`: our answers in the hosts' types, and the hosts' own for all else."""

import pickle
import threading
import warnings
from concurrent.futures import ThreadPoolExecutor
from fractions import Fraction

import astropy.units as u
import dask.array as da
import numpy as np
import pandas as pd
import pytest
import scipy.ndimage
import scipy.stats
import xarray as xr
from hypothesis import given
from hypothesis import strategies as st

import exactile as ex
import reference
import statistics_reference
from exactile.acceleration.differences import first_difference

# The hosts give 228 for this, since 0.29 * 100 is under 29 in floats.
SLIPS = np.arange(200, 301)


def slip():
    return int(np.quantile(SLIPS, 0.29, method="lower"))


def test_each_host_gets_the_exact_answer_and_then_its_own_again():
    def answers():
        return [
            slip(),
            pd.Series(SLIPS).quantile(0.29, "lower"),
            pd.DataFrame({"k": 0, "v": SLIPS}).groupby("k").v.agg("quantile", 0.29, "lower").item(),
            xr.DataArray(SLIPS).quantile(0.29, method="lower").item(),
        ]

    owners = [np, scipy.stats, pd.Series, pd.DataFrame, pd.api.typing.SeriesGroupBy, xr.DataArray]
    names = ["median", "quantile", "rank", "iqr"]
    before, own = answers(), [vars(owner).get(name) for owner in owners for name in names]
    with ex.accelerate():
        assert answers() == [229] * 4
    assert answers() == before
    assert before[:2] == [228, 228]
    now = [vars(owner).get(name) for owner in owners for name in names]
    assert all(first is second for first, second in zip(own, now, strict=True))


@given(
    st.sampled_from(["percentile", "quantile", "nanpercentile", "nanquantile"]),
    st.sampled_from(["f8", "f4", "f2", "i8", "u1"]),
    st.sampled_from([0.3, 1, np.float32(0.5), [0.25, 1.0], np.array([[0.5]], "f4")]),
    st.sampled_from(reference.METHODS[:13]),
    st.sampled_from([None, 0, -1, (0, 2)]),
    st.booleans(),
)
def test_numpy_keeps_its_types_and_shapes(name, dtype, q, method, axis, keepdims):
    values = np.random.default_rng(1).integers(0, 100, (3, 4, 5)).astype(dtype)
    theirs = getattr(np, name)(values, q, axis, method=method, keepdims=keepdims)
    with ex.accelerate():
        ours = getattr(np, name)(values, q, axis, method=method, keepdims=keepdims)
    assert (type(ours), ours.dtype, ours.shape) == (type(theirs), theirs.dtype, theirs.shape)
    if axis is None and np.ndim(q) == 0:
        p = Fraction(str(q)) * (100 if name.endswith("quantile") else 1)
        assert ours.item() == reference.rounded(
            reference.percentile(values.ravel(), p, method), np.result_type(ours.dtype, "f2")
        )


def test_scipy_gets_exact_statistics_by_column():
    table = np.random.default_rng(2).normal(size=(100, 3))
    with ex.accelerate():
        found = [
            scipy.stats.iqr(table, axis=0),
            scipy.stats.median_abs_deviation(table),
            scipy.stats.trim_mean(table, 0.29),
        ]
        scaled = scipy.stats.iqr(table, scale="normal")
    assert scaled == pytest.approx(scipy.stats.iqr(table, scale="normal"), rel=1e-14)
    wanted = (
        statistics_reference.iqr,
        statistics_reference.mad,
        lambda own: statistics_reference.trimmed_mean(own, "0.29"),
    )
    assert [own.tolist() for own in found] == [[float(exact(own)) for own in table.T] for exact in wanted]


class Mine(pd.Series):
    @property
    def _constructor(self):
        return Mine


@pytest.mark.parametrize(
    "call",
    [
        lambda: np.median([1, 2, 4] * u.km),
        lambda: np.median(np.ma.array([1, 2, 9], mask=[0, 0, 1])),
        lambda: np.median(da.arange(6).reshape(2, 3), axis=0).compute().tolist(),
        lambda: np.median([1j, 2, 3]),
        lambda: np.median([]),
        lambda: np.nanmedian([[np.nan, 1]], axis=0).tolist(),
        lambda: np.percentile(pd.Series([1, np.nan, 3]), 50),
        lambda: np.percentile([1, 2], 101),
        lambda: np.percentile([1, 2], "50"),
        lambda: np.percentile([1, 2], 50, method="excel"),
        lambda: np.percentile([1, 2], 50, weights=[1, 2]),
        lambda: np.percentile([1, 2], 50, exact=True),
        lambda: scipy.stats.iqr(np.arange(5), rng=(25, 87.5)),
        lambda: scipy.stats.trim_mean([1, 2, np.nan, 9], 0.25),
        lambda: scipy.stats.median_abs_deviation([1, 2, 9], center=np.mean),
        lambda: scipy.ndimage.median_filter([1, np.nan, 3, 4, 5], 3),
        lambda: scipy.ndimage.rank_filter([[1, 7], [3, 4]], 2, 2),
        lambda: pd.Series(["a", "b"]).median(),
        lambda: pd.Series([1, 2]).median(weights=[1, 9]),
        lambda: pd.Series([1, 2]).quantile(q for q in (0.1, 0.5)),
        lambda: pd.qcut([1, 9, 4, np.nan, 2, 6], 2),
        lambda: pd.qcut(np.array([1, 9, 4, 2, 6]), [0, 0.25, 1], labels=False, retbins=True),
        lambda: pd.qcut(pd.Series([1, 9, 4, 2, 6], list("vwxyz"), name="n"), 2, ["low", "high"]),
        lambda: pd.qcut([1, 1, 1, 2], 4),
        lambda: pd.qcut([1, 1, 1, 2], 4, duplicates="drop"),
        lambda: pd.qcut([1, 2], 2, labels=True),
        lambda: pd.qcut(pd.Series([1, 9, None, 5], dtype="Int64"), 2, retbins=True),
        lambda: pd.qcut(pd.Series([1, 9, 5], dtype="double[pyarrow]"), 2, labels=False, retbins=True),
        lambda: pd.qcut(pd.Series([1, 9, 5], dtype="category"), 2, labels=False),
        lambda: pd.qcut([], 2),
        lambda: pd.qcut([np.nan, np.nan], 2),
        lambda: type(Mine([1, 2]).quantile([0.5])),
    ],
)
def test_results_errors_and_warnings_are_the_hosts_own(call):
    def outcome():
        with warnings.catch_warnings(record=True, action="always") as caught:
            try:
                result = repr(call())
            except Exception as error:
                result = type(error), str(error)
        return result, {str(warning.message) for warning in caught}

    theirs = outcome()
    with ex.accelerate():
        assert outcome() == theirs


def test_a_name_that_was_bound_meanwhile_is_the_hosts_afterwards():
    with ex.accelerate():
        quantile = np.quantile
        assert pickle.loads(pickle.dumps(quantile)) is quantile
    assert quantile(SLIPS, 0.29, method="lower") == 228
    assert {np.quantile: "found"}[quantile] == "found"


def test_it_lasts_until_the_last_context_is_left():
    first, second = ex.accelerate(), ex.accelerate()
    with first:
        pass
    with first:
        pass
    assert slip() == 229
    with pytest.raises(KeyError), second:
        raise KeyError
    assert slip() == 228


def test_threads_enter_and_leave_at_will():
    before, start = np.quantile, threading.Barrier(4)

    def work(_):
        start.wait()
        for _ in range(100):
            with ex.accelerate():
                assert slip() == 229

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(work, range(4)))
    assert np.quantile is before


def test_the_manuals_rows_for_scipy_are_true_equivalents():
    table = np.random.default_rng(3).integers(0, 99, (20, 3)).astype(float)
    table[4, 1] = np.nan
    np.testing.assert_array_equal(ex.iqr(table), scipy.stats.iqr(table))
    np.testing.assert_array_equal(ex.mad(table, axis=0), scipy.stats.median_abs_deviation(table))
    table[4, 1] = 7  # SciPy's older releases trim a NaN away
    np.testing.assert_array_equal(ex.trimmed_mean(table, 0.1, axis=0), scipy.stats.trim_mean(table, 0.1))


@pytest.mark.parametrize("dtype", ["f8", "f4", "i8", "Int64"])
@pytest.mark.parametrize("bottleneck", [True, False])
def test_a_median_is_the_scalar_that_pandas_gives(dtype, bottleneck):
    series = pd.Series([1, 2], dtype=dtype)
    with pd.option_context("compute.use_bottleneck", bottleneck):
        theirs = series.median()
        with ex.accelerate():
            assert (type(series.median()), series.median()) == (type(theirs), theirs)


def test_a_resampler_is_accelerated_with_its_interpolation():
    series = pd.Series(SLIPS, pd.date_range("2020", periods=101, freq="min"))
    with ex.accelerate():
        assert series.resample("D").quantile(0.29, interpolation="lower").item() == 229


def test_a_change_is_told_from_rounding():
    assert first_difference(np.float32([229, 1e6]), np.float32([228, 1e6])).startswith("228.0 became 229.0")
    assert first_difference(0.1, pd.Series([0] * 900 + [1] * 100).quantile(0.9)) == ""
    day = pd.Timestamp("2020")
    assert first_difference(pd.Series([0.27999999999999997, day]), pd.Series([0.28, day])) == ""
