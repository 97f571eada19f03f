"""The kernel's ranks by each rule for ties, and its windows over given bounds."""

from bisect import bisect_left, bisect_right
from fractions import Fraction

import numpy as np
import pandas as pd
import pytest

import exactile as ex
from exactile import _kernel
from exactile.columns.column import Column
from exactile.percentiles.options import read_options
from exactile.percentiles.pipeline import transform
from exactile.percentiles.rolling.in_memory import GivenWindows, MovingWindows
from exactile.percentiles.rolling.windows import read_window
from exactile.percentiles.statistics import bins
from exactile.percentiles.statistics.iqr import Iqr
from exactile.percentiles.statistics.rank import OwnRanks

TIES = ["strict", "mean", "max", "average", "min", "first", "dense"]
LINEAR = _kernel.Definition((0, 1, -1, 0, 1), (0, 1, -1, 0, 1), 0, False)


def hard_values(rng, size):
    """Some of these differ only in bits that the first sort drops."""
    yield rng.normal(size=size)
    yield rng.choice([-np.inf, -0.0, 0.0, 1.5, np.inf, np.nan], size)
    yield rng.choice([-1e300, 1.0, 1e300], size) * (1 + rng.integers(0, 50, size) * 2.0**-52)
    yield rng.choice([-(2**63), 0, 2**63 - 100], size) + rng.integers(0, 100, size)
    yield rng.integers(0, 2**32, size, np.uint32)


@pytest.mark.parametrize("ties", TIES[2:])
@pytest.mark.parametrize("descending", [False, True])
def test_ranks_in_slices_are_those_of_pandas(ties, descending, isa):
    rng = np.random.default_rng(0)
    sizes = [0, 1, 2, 15, 0, 700, 2500]
    offsets, keys = np.cumsum([0, *sizes]), np.arange(len(sizes)).repeat(sizes)
    for values in hard_values(rng, len(keys)):
        for scale in (0, 1):
            ranks = np.empty(len(values))
            _kernel.ranks_in_slices(values, None, None, offsets, TIES.index(ties), ranks, descending, scale)
            groups = pd.Series(values).groupby(keys)
            expected = [group.rank(method=ties, ascending=not descending, pct=scale) for _, group in groups]
            np.testing.assert_array_equal(ranks, pd.concat(expected))


def test_ranks_of_one_long_slice_with_gaps(threads):
    rng = np.random.default_rng(1)
    for values, ties in zip(
        hard_values(rng, 300_000), ["max", "first", "dense", "average", "min"], strict=True
    ):
        absent, ranks = rng.random(len(values)) < 0.1, np.empty(len(values))
        _kernel.ranks_in_slices(values, absent, None, None, TIES.index(ties), ranks, scale=0)
        np.testing.assert_array_equal(ranks[~absent], pd.Series(values[~absent]).rank(method=ties))
        assert np.isnan(ranks[absent]).all()


def roll(values, question, **given):
    results = np.empty((*values.shape[:-1], len(given["starts"])))
    window = ((0, True), (0, True), False, 1)
    offsets = np.array([0, values.shape[-1]])
    left = _kernel.roll(
        values, None, offsets, None, window, question, results, None, None, False, True, **given
    )
    assert left == (b"", False)
    return results


def given_bounds(rng, rows):
    steps = np.arange(0, rows, 7)
    yield np.maximum(steps - 1100, 0), steps
    yield steps[::20].copy(), steps[::20] + 1
    yield np.sort(rng.integers(0, rows + 1, 300)), np.sort(rng.integers(0, rows + 1, 300))
    yield rng.integers(0, rows + 1, (2, 60))
    yield np.maximum(steps - rng.integers(0, 40, len(steps)), 0), steps
    yield steps[:0], steps[:0]


def test_medians_over_given_bounds(isa):
    rng = np.random.default_rng(2)
    table = np.where(rng.random((2, 3000)) < 0.1, np.nan, rng.normal(size=(2, 3000)))
    for starts, ends in given_bounds(rng, 3000):
        medians = roll(table, (0, LINEAR, [(1, 2)], 2), starts=starts, ends=ends)
        expected = [
            [ex.nanmedian(series[start:end], default=np.nan) for start, end in zip(starts, ends, strict=True)]
            for series in table
        ]
        np.testing.assert_array_equal(medians, expected)


def expected_rank(window, own, ties, descending, scale):
    sign = -1 if descending else 1
    ordered = np.sort(sign * window[window == window]).tolist()
    if own != own or not ordered:
        return np.nan
    before, through = bisect_left(ordered, sign * own), bisect_right(ordered, sign * own)
    mean = Fraction(before + through, 2)
    rank = {
        "strict": before,
        "mean": mean,
        "max": through,
        "average": mean + Fraction(1, 2),
        "min": before + 1,
    }[ties]
    return float(Fraction(rank * scale, len(ordered)) if scale else rank)


@pytest.mark.parametrize("ties", TIES[:5])
@pytest.mark.parametrize(("descending", "scale"), [(False, 0), (True, 1)])
def test_ranks_over_given_bounds(ties, descending, scale, isa):
    rng = np.random.default_rng(3)
    values = np.where(rng.random(1500) < 0.1, np.nan, rng.integers(0, 30, 1500))
    for starts, ends in given_bounds(rng, len(values)):
        for ranked in (ends - 1, rng.integers(0, len(values), len(ends))):
            given = {"starts": starts, "ends": ends, "ranked": ranked}
            ranks = roll(
                values, (2, LINEAR, [], TIES.index(ties)), descending=descending, scale=scale, **given
            )
            expected = [
                expected_rank(values[start:end], values[row], ties, descending, scale)
                for start, end, row in zip(starts, ends, ranked, strict=True)
            ]
            np.testing.assert_array_equal(ranks, expected)


@pytest.mark.parametrize(("start", "end", "row"), [(-1, 2, 0), (0, 6, 0), (0, 2, 5), (0, 2, -1)])
def test_bounds_outside_the_rows_are_refused(start, end, row):
    with pytest.raises(ValueError, match="row"):
        roll(
            np.ones(5),
            (2, LINEAR, [], 2),
            starts=np.array([start]),
            ends=np.array([end]),
            ranked=np.array([row]),
        )


@pytest.mark.parametrize("method", ["average", "first", "dense"])
def test_ranks_by_method_along_an_axis_and_by_group(method):
    rng = np.random.default_rng(4)
    table, keys = (
        np.where(rng.random((40, 3)) < 0.1, np.nan, rng.integers(0, 9, (40, 3))),
        rng.integers(0, 4, 40),
    )
    ranks, options = OwnRanks.by_method(method, descending=True), read_options(nan_policy="omit")
    expected = pd.DataFrame(table).rank(method=method, ascending=False)
    np.testing.assert_array_equal(transform(ranks, options, table, 0, None, None).values, expected)
    expected = pd.Series(table[:, 0]).groupby(keys).rank(method=method, ascending=False)
    for column in (table[:, 0], np.ma.masked_invalid(table[:, 0])):
        np.testing.assert_array_equal(transform(ranks, options, column, None, keys, None).values, expected)


@pytest.mark.parametrize(
    ("method", "descending", "scale"), [("average", True, 1), ("min", True, 0), ("max", False, 0)]
)
def test_rolling_ranks_by_method(method, descending, scale, isa):
    table = np.random.default_rng(5).integers(0, 9, (100, 2)) * 1.0
    ranks, ends = OwnRanks.by_method(method, descending, scale), np.arange(1, 101, 3)
    expected = pd.DataFrame(table).rolling(7, min_periods=2).rank(method, not descending, bool(scale))
    moving = MovingWindows(Column(table), 0, read_window(7, None, False, None, 2))
    np.testing.assert_array_equal(moving.answer(ranks, read_options()), expected)
    given = GivenWindows(Column(table), np.maximum(ends - 7, 0), ends, 2)
    np.testing.assert_array_equal(given.answer(ranks, read_options()), expected[::3])
    ranges = ex.rolling(table, 7, min_periods=2).iqr(exact=True)[::3]
    assert given.answer(Iqr(), read_options(exact=True))[1:].tolist() == ranges[1:].tolist()


def test_bins_of_many_slices_are_found_in_batches(monkeypatch):
    rng = np.random.default_rng(6)
    values, keys = np.ma.masked_less(rng.integers(0, 20, 240), 2), rng.integers(0, 50, 240)
    calls = [
        lambda: ex.qcut(values, 4, by=keys),
        lambda: ex.qcut(values.data, [0.1, 0.5, 0.9], by=keys, weights=keys % 3 + values.data % 2),
        lambda: ex.qcut(values.reshape(4, 6, 10), 4, axis=1),
    ]
    at_once = [call() for call in calls]
    monkeypatch.setattr(bins, "_EDGES_AT_ONCE", 35)
    for call, expected in zip(calls, at_once, strict=True):
        np.testing.assert_array_equal(call(), expected)
