"""Keys are grouped and sorted as Python would, and come back in their own type."""

import datetime as dt
import pickle
from collections import Counter
from decimal import Decimal
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import xarray as xr
from hypothesis import given, settings
from hypothesis import strategies as st

import exactile as ex

TEXT_COLUMNS = {
    "list": list,
    "objects": lambda texts: np.array(texts, object),
    "pandas": lambda texts: pd.Series(texts, dtype="string"),
    "pandas categories": lambda texts: pd.Series(
        pa.array(texts, pa.string()).dictionary_encode().to_pandas()
    ),
    "Polars": lambda texts: pl.Series(texts, dtype=pl.String),
    "Polars categories": lambda texts: pl.Series(texts, dtype=pl.Categorical),
    "Arrow": lambda texts: pa.chunked_array(
        [pa.array(["x", *texts[:2]])[1:].cast("string"), texts[2:]], "string"
    ),
}


def assert_grouped(keys, column):
    counts = Counter(keys)
    ordered = sorted(counts.keys() - {None}) + [None] * (None in counts)
    groups = ex.percentile_by(np.zeros(len(keys)), column, 50)
    assert (groups.keys.tolist(), groups.counts.tolist()) == (ordered, [counts[key] for key in ordered])


# Shared beginnings of the lengths at which the kernel changes how it holds and compares a text.
texts = st.builds(
    str.__add__, st.sampled_from(["a" * n for n in (0, 3, 7, 11, 15, 31)]), st.text("a\0é😀", max_size=3)
)


@pytest.mark.parametrize("container", TEXT_COLUMNS)
@settings(max_examples=20, deadline=None)
@given(st.lists(texts | st.none(), min_size=1, max_size=40))
def test_text_sorts_by_code_point(container, keys):
    assert_grouped(keys, TEXT_COLUMNS[container](keys))


@pytest.mark.parametrize("make", [pl.Series, np.array, lambda keys: np.array(keys, ">U30")])
def test_many_texts_on_several_threads(make):
    numbers = np.random.default_rng(1).integers(0, 9000, 140_000).tolist()
    keys = [f"{'/api/v2/ж/' * (number % 3)}{number}" for number in numbers]
    assert_grouped(keys, make(keys))


def test_keys_that_the_kernel_leaves_to_python():
    for keys in (["\ud800", "a", None], [np.True_, np.False_, None, np.True_], [1, 2.5, 1], [b"b", b"a"]):
        assert_grouped(keys, keys)
    assert_grouped(["b", "a", "b"], xr.DataArray(["b", "a", "b"]))
    assert_grouped(["b", None, "b"], np.ma.array(["b", "a", "b"], mask=[0, 1, 0]))


NEW_YORK = ZoneInfo("America/New_York")
TIMES = [dt.datetime(2020, 1, 1, tzinfo=NEW_YORK), dt.datetime(2020, 7, 1, tzinfo=NEW_YORK), None]
WIDE = [2**60 + 1, 2**60 + 2, None]
LEVELS = ["low", "mid", "high"]


@pytest.mark.parametrize(
    ("keys", "in_polars"),
    [
        (pd.Series(WIDE, dtype="Int64"), pl.Int64),
        (pd.Series([1, 2**64 - 1, None], dtype="UInt64"), pl.UInt64),
        (pd.Series([1, 2, None], dtype="Int8"), pl.Int8),
        (pd.Series([1, 2, None], dtype="int16[pyarrow]"), pl.Int16),
        (pd.Series([False, True, None], dtype="boolean"), pl.Boolean),
        (pd.Series(["a", "b", None], dtype="str"), pl.String),
        (pd.Series(TIMES).dt.as_unit("ns"), pl.Datetime("ns", "America/New_York")),
        (pd.Series(["low", "high", None], dtype=pd.CategoricalDtype(LEVELS, ordered=True)), pl.Enum(LEVELS)),
        (pd.Series(["high", "low", None], dtype=pd.CategoricalDtype(LEVELS)), pl.Categorical),
        (pd.cut(pd.Series([1, 5, 9]), [0, 2, 6]), pl.Enum(["(0, 2]", "(2, 6]"])),
    ],
    ids=lambda item: str(getattr(item, "dtype", "")),
)
def test_pandas_keys_keep_their_type(keys, in_polars):
    groups = pickle.loads(pickle.dumps(ex.percentile_by([1, 2, 3], keys.rename("k"), 50)))
    pd.testing.assert_series_equal(groups.to_pandas()["k"], keys.rename("k"))
    assert (groups.to_polars()["k"].dtype, groups.to_polars()["k"].null_count()) == (in_polars, 1)


@pytest.mark.parametrize(
    ("keys", "in_pandas"),
    [
        (pl.Series(WIDE), "Int64"),
        (pl.Series([1, 2, None], dtype=pl.UInt8), "UInt8"),
        (pl.Series([2**100, 2**100 + 1, None], dtype=pl.Int128), "object"),
        (pl.Series([0.5, 1.5, None], dtype=pl.Float32), "float32"),
        (pl.Series(TIMES), "datetime64[us, America/New_York]"),
        (pl.Series([dt.date(2020, 1, 1), dt.date(2020, 1, 2), None]), "datetime64[s]"),
        (pl.Series([Decimal("0.10"), Decimal("0.25"), None], dtype=pl.Decimal(9, 2)), "object"),
        (pl.Series(["low", "high", None], dtype=pl.Enum(LEVELS)), pd.CategoricalDtype(LEVELS, ordered=True)),
        (pl.Series(["a", "b", None], dtype=pl.Categorical), "category"),
    ],
    ids=lambda item: str(getattr(item, "dtype", "")),
)
def test_polars_keys_keep_their_type(keys, in_pandas):
    groups = ex.percentile_by([1, 2, 3], keys, 50)
    assert (groups.to_polars()["key"].dtype, groups.to_polars()["key"].to_list()) == (
        keys.dtype,
        keys.to_list(),
    )
    assert groups.to_pandas()["key"].dtype == in_pandas
    assert groups.to_pandas()["key"].isna().tolist() == [False, False, True]


@pytest.mark.parametrize("make", [list, pa.array])
@pytest.mark.parametrize("keys", [WIDE, TIMES])
def test_wide_and_zoned_keys_from_elsewhere(make, keys):
    groups = ex.percentile_by([1, 2, 3], make(keys), 50)
    assert groups.to_pandas()["key"][:2].tolist() == groups.to_polars()["key"].to_list()[:2] == keys[:2]
    assert list(map(str, groups.to_polars()["key"])) == list(map(str, keys))


def test_zoned_polars_values_keep_their_zone():
    groups = ex.percentile_by(pl.Series(TIMES), [1, 2, 2], 50)
    assert groups.to_polars()["p50"].dtype == pl.Series(TIMES).dtype
    assert groups.to_pandas()["p50"].tolist() == TIMES[:2]


def test_groups_print_as_a_table():
    groups = ex.percentile_by([1, 2, 4.5], pd.Series(["<b>\x1b", "<b>\x1b", None], name="route"), [50, 99.9])
    assert repr(groups).splitlines() == [
        "route      count  p50  p99.9",
        "---------  -----  ---  -----",
        "<b>\\x1b        2  1.5  1.999",
        "(missing)      1  4.5    4.5",
    ]
    page = groups._repr_html_()
    assert ("&lt;b&gt;" in page, "<b>" in page, page.count("<tr>")) == (True, False, 3)


def test_many_groups_print_their_ends():
    lines = repr(ex.percentile_by(range(5000), range(5000), 50)).splitlines()
    assert [line.split()[0] for line in lines[11:14]] == ["9", "...", "4990"]
    assert (len(lines), lines[-1]) == (24, "5,000 groups")


@pytest.mark.parametrize("make", [list, np.array, pl.Series, pa.array])
def test_texts_of_any_length_that_differ_in_one_byte_are_two_keys(make):
    keys = [
        "a" * at + last + "a" * (size - at - 1)
        for size in range(1, 36)
        for at in range(size)
        for last in "ab"
    ]
    groups = ex.median(np.ones(len(keys)), by=make(keys))
    assert dict(zip(groups.keys.tolist(), groups.counts.tolist(), strict=True)) == Counter(keys)
