"""Pickles of results and tallies as release 0.2.0 wrote them. The samples never change."""

import pickle
from pathlib import Path

import astropy.units as u

from exactile.metrics import Tally

SAMPLES = Path(__file__).parent / "version_2"


def unpickled(name):
    return pickle.loads((SAMPLES / f"{name}.pickle").read_bytes())


def test_groups_keep_their_rows():
    rows = unpickled("groups").to_polars().rows()
    assert rows == [("a", 2, 25.0, 29.5), ("b", 3, 7.0, 8.8), (None, 1, 100.0, 100.0)]


def test_groups_keep_the_types_of_their_keys_and_the_zone_of_their_values():
    frame = unpickled("groups-of-typed-keys").to_pandas()
    assert frame["key_0"].dtype == "int16"
    assert frame["key_1"].tolist() == ["x", "y"]
    assert [str(time) for time in frame["p50"]] == ["2025-01-01 01:00:00+09:00"] * 2


def test_a_tally_keeps_its_counts_and_its_unit():
    assert unpickled("tally") == Tally([1.5, 2.5, 100.0], [1, 5, 4])
    assert unpickled("tally-with-unit").percentile(50) == 2 * u.ms


def test_intervals_keep_their_limits():
    assert repr(unpickled("interval")) == "110.5 (36 to 225, 95.86% confidence)"
    assert unpickled("interval-by-group").to_polars().rows() == [("a", 20, 19, 10, 28), ("b", 20, 20, 11, 29)]


def test_a_comparison_keeps_its_verdict():
    comparison = unpickled("comparison")
    assert (comparison.verdict, comparison.difference.value) == ("higher", 500)
    assert "+33.3% (+29.9% to +36.9%" in repr(comparison)
