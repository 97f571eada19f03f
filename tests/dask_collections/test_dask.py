"""Dask collections give the in-memory answer bit for bit, however they are partitioned."""

import os
import sys
from pathlib import Path

import dask
import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from distributed import Client, LocalCluster

import exactile as ex
import reference
from exactile.percentiles.sources.dask import grouping, partitions
from samples import PERCENTILES, SHAPES, assert_identical, expected

PS = [0, 25, 50, 99.9]


@pytest.fixture
def small_limits(monkeypatch):
    """Makes a few thousand rows need narrowing passes, several buckets and giant groups."""
    monkeypatch.setattr(partitions, "MOST_GATHERED", 1024)
    monkeypatch.setattr(grouping, "LEAST_TASK_ROWS", 500)


def assert_same_groups(actual, wanted):
    pd.testing.assert_frame_equal(actual.to_pandas(), wanted.to_pandas(), check_exact=True)
    assert actual.values.dtype == wanted.values.dtype


def counting(array):
    """The array, and a list that grows by one each time that its first block is computed."""
    reads = []

    def read(block, block_id=None):
        if block_id == (0,):
            reads.append(1)
        return block

    return array.map_blocks(read, meta=array._meta, name=f"counting-{id(reads)}"), reads


@pytest.mark.parametrize("chunks", [1, 2, 4, 9, ((0, 5, 0, 4),)])
def test_the_chunks_change_nothing(chunks):
    assert ex.percentile(da.from_array(np.array([*range(1, 9), 900]), chunks), 75) == 7


@pytest.mark.parametrize("shape", SHAPES)
def test_any_shape(small_limits, shape):
    values = SHAPES[shape](np.random.default_rng(1), 30_000)
    assert_identical(ex.percentile(da.from_array(values, 1700), PERCENTILES), expected(values, PERCENTILES))


@pytest.mark.parametrize("method", reference.METHODS)
def test_every_definition_with_gaps_and_counts(method):
    rng = np.random.default_rng(2)
    frame = pd.DataFrame(
        {"x": np.where(rng.random(500) < 0.1, np.nan, rng.normal(size=500)), "n": rng.integers(0, 4, 500)}
    )
    parts = dd.from_pandas(frame, npartitions=4)
    options = {"method": method, "default": np.nan}
    assert_identical(
        ex.percentile(parts.x, PS, weights=parts.n, **options),
        ex.percentile(frame.x, PS, weights=frame.n, **options),
    )


@pytest.mark.parametrize(
    "series",
    [
        pd.Series([2**60 + 1, None, 2**60 + 5, 7], dtype="Int64"),
        pd.Series(pd.to_datetime([1, None, 5, 9], utc=True)).dt.tz_convert("Asia/Tokyo"),
        pd.Series([True, False, True, True]),
    ],
)
def test_types(series):
    ours, theirs = (
        ex.median(dd.from_pandas(series, npartitions=4), method="lower"),
        ex.median(series, method="lower"),
    )
    assert (ours, type(ours)) == (theirs, type(theirs))


def test_other_options():
    array = np.random.default_rng(3).normal(size=(12, 5, 7))
    array[0, 0, 0] = np.nan
    blocks, weights = da.from_array(array, 3), np.arange(12) / 10
    assert np.isnan(ex.median(blocks))
    assert ex.summary(blocks, nan_policy="omit") == ex.summary(array, nan_policy="omit")
    assert ex.quantile(blocks[blocks > 0], 0.3, exact=True) == ex.quantile(array[array > 0], 0.3, exact=True)
    for axis in (None, 0, 2, (0, 2)):
        assert_identical(*(ex.nanpercentile(a, PS, axis=axis, keepdims=True) for a in (blocks, array)))
    assert_identical(*(ex.nanmedian(a, axis=0, weights=weights, method=1) for a in (blocks, array)))
    assert_identical(*(ex.nanmedian(a, weights=np.full(array.shape, 0.1), method=2) for a in (blocks, array)))


def test_partitions_of_different_types():
    parts = [dask.delayed(pd.Series)(values, name="x") for values in ([1, 2], [2.5, np.nan, 9])]
    assert ex.median(dd.from_delayed(parts, meta=("x", "f8"), verify_meta=False)) == 2.25


def test_bad_input():
    with pytest.raises(ValueError, match="no values"):
        ex.median(da.zeros(0))
    with pytest.raises(ValueError, match="all zero"):
        ex.median(da.ones(4, chunks=2), weights=da.zeros(4))
    with pytest.raises(ValueError, match="don't match"):
        ex.percentile_by(da.ones(4, chunks=2), da.ones(5), 50)
    with pytest.raises(TypeError, match="Python objects"):
        ex.median(da.from_array(np.array([10**30, 1], object), 1))


KEYS = {
    "one giant": lambda rng, n: np.zeros(n, int),
    "all tiny": lambda rng, n: rng.permutation(n) // 2,
    "giants and tiny": lambda rng, n: np.where(
        rng.random(n) < 0.6, rng.integers(-3, 0, n), rng.integers(0, 900, n)
    ),
    "text with gaps": lambda rng, n: pd.array(
        rng.choice(np.array(["a", None, *map(str, range(50))]), n, p=[0.3, 0.3, *[0.008] * 50]), "string"
    ),
    "ints with rare gaps": lambda rng, n: pd.array([None, *rng.integers(0, 99, n - 1)], "Int64"),
    "ordered": lambda rng, n: pd.Categorical.from_codes(
        rng.integers(-1, 3, n), ["low", "mid", "high"], ordered=True
    ),
    "times": lambda rng, n: pd.to_datetime(rng.integers(0, 40, n), unit="D", utc=True).tz_convert(
        "Asia/Tokyo"
    ),
}


@pytest.mark.parametrize("kind", KEYS)
def test_groups(small_limits, kind):
    rng = np.random.default_rng(4)
    size = 6000
    frame = pd.DataFrame(
        {
            "x": rng.normal(size=size),
            "key": KEYS[kind](rng, size),
            "other": rng.integers(0, 2, size),
            "n": rng.integers(0, 3, size),
            "row": np.arange(size),
        }
    )
    frame.loc[::7, "x"] = np.nan
    parts = dd.from_pandas(frame, npartitions=7)
    frame, parts = (t[(t.row < 800) | (t.row > 1800)] for t in (frame, parts))  # empties a partition
    assert_same_groups(*(ex.percentile_by(t.x, t.key, PS) for t in (parts, frame)))
    assert_same_groups(*(ex.percentile_by(t.x, (t.key, t.other), PS, weights=t.n) for t in (parts, frame)))


def test_three_passes_at_most_as_a_rule():
    rng = np.random.default_rng(5)
    values, keys = rng.normal(size=1_500_000), np.maximum(rng.integers(-5000, 1000, 1_500_000), 0)
    array, reads = counting(da.from_array(values, 250_000))
    assert_identical(ex.percentile(array, PS), ex.percentile(values, PS))
    assert 2 <= len(reads) <= 3
    reads.clear()
    assert_same_groups(ex.percentile_by(array, keys, PS), ex.percentile_by(values, keys, PS))
    assert 3 <= len(reads) <= 4  # a bracket misses about once in 2,000, which costs a pass


def test_a_source_that_changes_is_an_error():
    array = da.zeros(1000, chunks=300).map_blocks(
        lambda block: block + np.random.default_rng().random(), dtype=float
    )
    with pytest.raises(ValueError, match="different data on a second pass"):
        ex.median(array)
    with pytest.raises(ValueError, match="different data on a second pass"):
        ex.percentile_by(array, np.arange(1000) % 9, 50)


@pytest.mark.skipif(sys.platform == "win32", reason="under Wine, a cluster of processes never starts")
def test_a_cluster_that_loses_a_worker(tmp_path):
    def die_on_the_second_pass(block, folder, block_id=None):
        if block_id == (5,):
            reads = len(list(Path(folder).iterdir()))
            Path(folder, str(reads)).touch()
            if reads == 1:
                os._exit(1)
        return block

    rng = da.random.default_rng(6)
    array, keys = (
        rng.normal(size=1_200_000, chunks=100_000),
        rng.integers(0, 10**6, 1_200_000, chunks=100_000),
    )
    values, labels = dask.compute(array, keys)
    options = {
        "n_workers": 2,
        "threads_per_worker": 1,
        "host": "127.0.0.1",
        "dashboard_address": "127.0.0.1:0",
    }
    with (
        # A survivor that asks the dead worker for data would otherwise wait 30 s.
        dask.config.set({"distributed.comm.timeouts.connect": "10s"}),
        LocalCluster(local_directory=tmp_path / "workers", **options) as cluster,
        Client(cluster),
    ):
        for name, call in {
            "whole": lambda a, _: ex.percentile(a, PS),
            "groups": lambda a, k: ex.percentile_by(a, k, PS).values,
        }.items():
            (folder := tmp_path / name).mkdir()
            fragile = array.map_blocks(die_on_the_second_pass, str(folder), meta=array._meta)
            assert_identical(call(fragile, keys), call(values, labels))
            assert (folder / "2").exists()


@pytest.fixture(scope="module")
def log():
    rng = np.random.default_rng(9)
    keys = rng.integers(0, 3, 3000)
    return pd.DataFrame(
        {"u": rng.integers(0, 99, 3000), "x": 1000 * keys + rng.random(3000), "k": keys, "n": keys + 1}
    )


@pytest.mark.parametrize("step", ["merge", "shuffle", "set_index", "parquet"])
def test_values_stay_with_their_own_keys_and_weights(log, step, tmp_path):
    frame = dd.from_pandas(log, 6)
    if step == "merge":
        frame = frame.merge(dd.from_pandas(pd.DataFrame({"u": range(99)}), 4), on="u")
    elif step == "parquet":
        frame.to_parquet(tmp_path)
        frame = dd.read_parquet(tmp_path)
    else:
        frame = getattr(frame, step)("u")
    wanted = ex.percentile_by(log.x * log.n, log.k, 90, weights=log.n)
    assert_same_groups(ex.percentile_by(frame.x * frame.n, frame.k, 90, weights=frame.n), wanted)
    assert ex.percentile(frame.x, 40, weights=frame.n) == ex.percentile(log.x, 40, weights=log.n)


def test_arrays_that_were_each_sorted_by_themselves_are_refused(log):
    frame = dd.from_pandas(log.assign(row=np.arange(len(log)) * 7919 % 100_003), 6).set_index("row")
    with pytest.raises(ValueError, match="own shuffle or sort"):
        ex.percentile_by(frame.x.values, frame.k.values, 90)


def test_arrays_that_were_each_shuffled_by_themselves_are_refused(log):
    frame = dd.from_pandas(log, 6).shuffle("u")
    with pytest.raises(ValueError, match="may not line up"):
        ex.percentile_by(frame.x.values, frame.k.values, 90)
    both = frame[["x", "k"]].values
    assert ex.percentile_by(both[:, 0], both[:, 1], 90).values.tolist() == [
        float(reference.percentile(log.x[log.k == key], 90)) for key in range(3)
    ]


@pytest.mark.parametrize("least", [0, 5, 99])
def test_groups_where_some_or_all_partitions_are_empty(least):
    frame = pd.DataFrame({"x": range(9), "key": list("abcabcabc")})
    parts, frame = (own[own.x >= least] for own in (dd.from_pandas(frame, npartitions=4), frame))
    ours, theirs = (ex.median(own.x, by=own.key) for own in (parts, frame))
    assert (list(ours.keys), ours.values.tolist()) == (list(theirs.keys), theirs.values.tolist())
