"""`percentile_by`: each group equals the reference on its own values, whatever the keys are."""

import datetime as dt
import tracemalloc
from fractions import Fraction

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import exactile as ex
import reference
from samples import assert_identical, expected

PS = [0, 25, 50, 99]
VALUES = [5, 100, 7, 20, 30, 9]


def shaped(low, high, gap):
    return [high, gap, high, low, low, high]


@pytest.mark.parametrize("method", reference.METHODS)
def test_each_group_equals_the_reference(driver, method):
    rng = np.random.default_rng(1)
    keys, values = rng.geometric(0.3, 300), rng.normal(size=300)
    values[rng.random(300) < 0.2] = np.nan
    counts = rng.integers(0, 3, 300)
    options = {"method": method, "nan_policy": "omit", "default": np.nan}
    for weights in (None, counts):
        groups = ex.percentile_by(values, keys, PS, weights=weights, **options)
        assert groups.keys.tolist() == sorted(set(keys))
        for key, count, row in zip(groups.keys, groups.counts, groups.values, strict=True):
            own = np.repeat(values, ((keys == key) & (values == values)) * (1 if weights is None else counts))
            assert count == len(own)
            assert_identical(row, expected(own, PS, method))


@pytest.mark.parametrize("spread", [1, 10**12])
def test_many_groups_and_a_giant_one(isa, threads, spread):
    rng = np.random.default_rng(2)
    keys = np.where(rng.random(700_000) < 0.5, 7, rng.integers(-20_000, 20_000, 700_000)) * spread
    values = rng.normal(size=len(keys))
    groups = ex.percentile_by(values, keys, [0, 50, 100], method="lower")
    distinct, counts = np.unique(keys, return_counts=True)
    ordered, starts = values[np.lexsort([values, keys])], counts.cumsum() - counts
    assert_identical(groups.keys, distinct)
    assert_identical(groups.values, ordered[np.c_[starts, starts + (counts - 1) // 2, starts + counts - 1]])


def test_real_weights(driver):
    rng = np.random.default_rng(3)
    keys, values, weights = (
        rng.geometric(0.4, 200),
        rng.integers(0, 50, 200),
        rng.choice([0.1, 0.2, 0.7], 200),
    )
    groups = ex.percentile_by(values, keys, PS, weights=weights, method=2, exact=True)
    for key, row in zip(groups.keys, groups.values, strict=True):
        own = keys == key
        assert row.tolist() == [
            reference.weighted(values[own], weights[own], p, "averaged_inverted_cdf") for p in PS
        ]


DAY, LATER = dt.datetime(2024, 1, 1), dt.datetime(2024, 6, 1)
TEXT = shaped("a", "é", None)


@pytest.mark.parametrize(
    ("keys", "labels"),
    [
        (TEXT, ["a", "é"]),
        (tuple(TEXT), ["a", "é"]),
        (shaped("a", "é", float("nan")), ["a", "é"]),
        (shaped(-(10**30), 2, None), [-(10**30), 2]),
        (shaped((1, 2), (1, 3), None), [(1, 2), (1, 3)]),
        (np.array(shaped("a", "bb", "c")), ["a", "bb"]),
        (np.array(shaped(-0.0, 1.5, np.nan)) * [1, 1, 1, -1, 1, 1], [0, 1.5]),
        (np.array(shaped(1, 2**63, 2**64 - 1), "u8"), [1, 2**63]),
        (np.array(shaped(-128, 0, 127), "i1"), [-128, 0]),
        (np.ma.masked_equal(shaped(1, 2, 0), 0), [1, 2]),
        (np.array(shaped(DAY, LATER, None), "M8[s]"), [DAY, LATER]),
        (pd.Series(TEXT), ["a", "é"]),
        (pd.Series(shaped("a", "é", pd.NA), dtype=object), ["a", "é"]),
        (pd.Series(shaped(2**53 + 1, 2**53 + 2, None), dtype="Int64"), [2**53 + 1, 2**53 + 2]),
        (pd.Series(shaped(False, True, None), dtype="boolean"), [False, True]),
        (pd.Categorical(TEXT, ["é", "unused", "a"]), ["a", "é"]),
        (pd.Categorical(shaped("low", "high", None), ["low", "mid", "high"], ordered=True), ["low", "high"]),
        (
            pd.Series(shaped(DAY, LATER, None)).dt.tz_localize("Asia/Tokyo"),
            [pd.Timestamp(t, tz="Asia/Tokyo") for t in (DAY, LATER)],
        ),
        (pl.Series(TEXT), ["a", "é"]),
        (pl.Series(TEXT, dtype=pl.Categorical), ["a", "é"]),
        (pl.Series(shaped("low", "high", None), dtype=pl.Enum(["low", "high"])), ["low", "high"]),
        (pl.Series(shaped(1, 2, None)), [1, 2]),
        (pa.chunked_array([TEXT[:2], TEXT[2:]]), ["a", "é"]),
        (pa.array(TEXT).dictionary_encode(), ["a", "é"]),
        (pa.array(shaped(DAY, LATER, None)), [DAY, LATER]),
    ],
    ids=lambda item: type(item).__name__,
)
def test_kinds_of_key(keys, labels):
    groups = ex.percentile_by(VALUES, keys, 50)
    assert groups.keys[:2].tolist() == labels
    assert (groups.values.tolist(), groups.counts.tolist()) == ([25, 7, 100], [2, 3, 1])
    assert groups.to_pandas()["p50"].tolist() == groups.to_polars()["p50"].to_list() == [25, 7, 100]


def test_compound_keys_and_labelled_tables():
    data = {"route": ["b", "a", "b", None, "b"], "status": [500, 200, 200, 200, None], "ms": [1, 2, 3, 4, 5]}
    rows = [
        ("a", 200, 1, 2, 2),
        ("b", 200, 1, 3, 3),
        ("b", 500, 1, 1, 1),
        ("b", None, 1, 5, 5),
        (None, 200, 1, 4, 4),
    ]
    for frame in (pd.DataFrame(data), pl.DataFrame(data)):
        for keys in ((frame["route"], frame["status"]), frame[["route", "status"]]):
            groups = ex.percentile_by(frame["ms"], keys, [50, 99.9])
            assert groups.to_polars().rows() == rows
            assert (
                list(groups.to_pandas())
                == groups.to_polars().columns
                == ["route", "status", "count", "p50", "p99.9"]
            )


def test_time_values_keep_their_zone_and_nanoseconds():
    times = pd.Series(pd.to_datetime([1, 5, None], utc=True)).dt.tz_convert("Asia/Tokyo")
    groups = ex.percentile_by(times, [1, 1, 2], 50)
    assert groups.values.tolist() == [pd.Timestamp(3, tz="Asia/Tokyo"), pd.NaT]
    assert groups.to_pandas()["p50"].dtype == times.dtype
    assert groups.to_polars()["p50"].dt.epoch("ns").to_list() == [3, None]


def test_groups_with_no_values():
    np.testing.assert_array_equal(ex.percentile_by([1, None], [1, 2], 50).values, [1, np.nan])
    assert ex.percentile_by([1, None], [1, 2], 50, exact=True, default=None).values.tolist() == [
        Fraction(1),
        None,
    ]
    assert ex.percentile_by([], [], [50, 90]).values.shape == (0, 2)


@pytest.mark.parametrize(
    ("keys", "error", "message"),
    [
        ([1, 2], ValueError, "2 keys"),
        (([1, 2, 3], [1]), ValueError, "differ in length"),
        ([1, "a", 2], TypeError, "can't be sorted"),
        ("route", TypeError, "not a column"),
        (np.zeros((3, 2)), ValueError, "one-dimensional"),
    ],
)
def test_bad_keys(keys, error, message):
    with pytest.raises(error, match=message):
        ex.percentile_by([1, 2, 3], keys, 50)


def test_groups_need_one_copy():
    rng = np.random.default_rng(4)
    values, keys = rng.random(4_000_000), rng.integers(0, 1000, 4_000_000)
    tracemalloc.start()
    ex.percentile_by(values, keys, PS)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 1.1 * values.nbytes
