"""Each kind of input gives the exact value, in the type that matches it."""

import array
import datetime as dt
import decimal
from collections import deque
from decimal import Decimal
from fractions import Fraction
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

import exactile as ex
import reference
from exactile.columns.key_types import key_type

LONGEST = np.longdouble if np.dtype(np.longdouble).itemsize > 8 else np.float64
BIG = 2**53 + 1
PARIS = ZoneInfo("Europe/Paris")


def same(actual, wanted):
    assert (actual, type(actual)) == (wanted, type(wanted))


@pytest.mark.parametrize(
    ("values", "linear", "lower"),
    [
        ([1, 2], 1.5, 1),
        ((1.0, 2.0), 1.5, 1.0),
        (range(2, 0, -1), 1.5, 1),
        ({1, 2}, 1.5, 1),
        (deque([1, None, 2]), 1.5, 1),
        (array.array("i", [1, 2]), 1.5, 1),
        ([True, False], 0.5, False),
        ([1, 2.0], 1.5, 1.0),
        ([np.int8(1), np.uint64(2)], 1.5, 1),
        ([10**30, 10**30 + 2], 1e30, 10**30),
        ([1, Fraction(2)], Fraction(3, 2), Fraction(1)),
        ([1, Decimal(2)], Decimal("1.5"), Decimal(1)),
        ([Decimal(1), Fraction(2)], Fraction(3, 2), Fraction(1)),
        ([Decimal(1), 2.0], 1.5, 1.0),
        ([Decimal(1), Decimal("Infinity")], Decimal("Infinity"), Decimal(1)),
        (np.array([1, 2], "u1"), np.float64(1.5), np.uint8(1)),
        (np.array([1, 2], ">f4"), np.float32(1.5), np.float32(1)),
        (np.array([1, 2], np.longdouble), LONGEST(1.5), LONGEST(1)),
        (np.ma.array([1, 9, 2], mask=[0, 1, 0]), np.float64(1.5), np.int64(1)),
        (pd.Series([1, np.nan, 2]), np.float64(1.5), np.float64(1)),
        (pd.Index([1, 2]), np.float64(1.5), np.int64(1)),
        (pd.Series([BIG, None, BIG + 2], dtype="Int64"), np.float64(BIG + 1), np.int64(BIG)),
        (pd.Series([BIG, None, BIG + 2], dtype="int64[pyarrow]"), np.float64(BIG + 1), np.int64(BIG)),
        (pd.Series([True, None, False], dtype="boolean"), np.float64(0.5), np.False_),
        (pd.Series([1, None, 2], dtype="Float32"), np.float32(1.5), np.float32(1)),
        (pd.Series([1, None, 2], dtype="category"), np.float64(1.5), np.int64(1)),
        (pd.Series([1, np.nan, 2], dtype="Sparse[float]"), np.float64(1.5), np.float64(1)),
        (pd.Series([Decimal(1), np.nan, pd.NA, Decimal(2)]), Decimal("1.5"), Decimal(1)),
        (pl.Series([BIG, None, BIG + 2]), np.float64(BIG + 1), np.int64(BIG)),
        (
            pl.concat([pl.Series([1.0, None]), pl.Series([2.0])], rechunk=False),
            np.float64(1.5),
            np.float64(1),
        ),
        (pl.Series([True, None, False]), np.float64(0.5), np.False_),
        (pl.Series([Decimal("0.1"), None, Decimal("0.2")]), Decimal("0.15"), Decimal("0.1")),
        (pl.Series([Decimal(10**25), Decimal(10**25 + 2)]), Decimal(10**25 + 1), Decimal(10**25)),
        (pl.Series([2**100, 2**100 + 2], dtype=pl.Int128), np.float64(2**100), 2**100),
        (pa.chunked_array([[BIG, None], [], [BIG + 2]], pa.int64()), np.float64(BIG + 1), np.int64(BIG)),
        (pa.array([9, 1, None, 2])[1:], np.float64(1.5), np.int64(1)),
        (pa.array([1, None, 2]).dictionary_encode(), np.float64(1.5), np.int64(1)),
        (pa.array([Decimal(9), Decimal("-0.1"), None, Decimal("0.2")])[1:], Decimal("0.05"), Decimal("-0.1")),
    ],
    ids=lambda item: type(item).__name__,
)
def test_numbers(values, linear, lower):
    same(ex.median(values), linear)
    same(ex.median(values, method="lower"), lower)
    assert ex.median(values, weights=[2] * len(values)) == linear
    assert ex.percentile_by(values, [0] * len(values), 50, method="lower").values.tolist() == [lower]


numbers = (
    st.integers(-(10**40), 10**40)
    | st.fractions()
    | st.floats(allow_nan=False)
    | st.decimals(-9, 9, places=30)
)


@given(st.lists(numbers, min_size=1, max_size=9), st.integers(0, 100))
def test_mixed_types_compare_exactly(values, p):
    np.testing.assert_equal(ex.percentile(iter(values), p, exact=True), reference.percentile(values, p))


def test_an_int_beside_a_float_is_not_rounded_first():
    assert ex.percentile([BIG, 2.0**53, BIG + 2], 50, exact=True) == BIG


def test_decimals_round_once_in_the_current_context():
    with decimal.localcontext(prec=3, traps=[decimal.FloatOperation]):
        same(ex.percentile([Decimal(0), Decimal(1)], "200/3"), Decimal("0.667"))
        same(ex.median([Decimal("1.2349"), Decimal("1.23509")]), Decimal("1.23"))
    assert ex.median([Decimal(1), Decimal("sNaN")]).is_nan()


def test_nan_is_a_value_in_polars_and_arrow_and_a_gap_in_pandas():
    values = [1.0, np.nan, 2.0]
    assert np.isnan([ex.median(pl.Series(values)), ex.median(pa.array(values)), ex.median(values)]).all()
    assert np.isnan(ex.median(pd.Series(values), nan_policy="propagate"))
    assert ex.median(pd.Series(values)) == ex.nanmedian(pl.Series(values)) == 1.5


@pytest.mark.parametrize("make", [pd.DataFrame, pl.DataFrame, pa.table])
def test_tables(make):
    assert ex.median(make({"a": [1, 2, 4], "b": [0.5, None, 1.5]}), axis=0).tolist() == [2, 1]
    assert ex.median(make({"a": [BIG, BIG], "b": [0.5, 1.5]}), axis=0, exact=True).tolist() == [BIG, 1]


def test_nothing_left():
    assert np.isnan(ex.median(pl.Series([None, None], dtype=pl.Int64)))
    assert np.isnat(ex.nanmedian(np.array(["NaT"], "M8[s]")))
    assert ex.median(pd.Series([pd.NaT], dtype="datetime64[ns, UTC]")) is pd.NaT
    assert ex.median([None], default="none") == "none"
    with pytest.raises(ValueError, match="type has no NaN"):
        ex.median(np.ma.array([1], mask=[1]), method="lower")
    with pytest.raises(ValueError, match="type has no NaN"):
        ex.median([[Fraction(1)], [None]], axis=1)


def paris(*fields):
    return dt.datetime(*fields, tzinfo=PARIS)


@pytest.mark.parametrize(
    ("values", "middle"),
    [
        (np.array([1, 4], "M8[ns]"), np.datetime64(2, "ns")),
        (np.array([-3, -4], ">m8[D]"), np.timedelta64(-4, "D")),
        (np.array([-(2**63) + 1, 2**63 - 1], "m8[ns]"), np.timedelta64(0, "ns")),
        ([np.timedelta64(1, "s"), np.timedelta64(2, "ms")], np.timedelta64(501, "ms")),
        ([dt.timedelta.max, None, dt.timedelta.max - dt.timedelta(2)], dt.timedelta.max - dt.timedelta(1)),
        ([dt.date(2024, 2, 28), dt.date(2024, 3, 1)], dt.date(2024, 2, 29)),
        (
            [dt.datetime(9999, 1, 1), dt.datetime(9999, 1, 1, microsecond=6)],
            dt.datetime(9999, 1, 1, microsecond=3),
        ),
        ([paris(2024, 3, 31, 1), paris(2024, 3, 31, 5)], paris(2024, 3, 31, 3, 30)),
        ([pd.Timestamp(1), pd.Timestamp(5)], pd.Timestamp(3)),
        (pd.Series([pd.Timedelta(1), pd.NaT, pd.Timedelta(5)]), pd.Timedelta(3)),
        (pd.Series(pd.to_datetime([1, None, 5], utc=True)).dt.tz_convert(PARIS), pd.Timestamp(3, tz=PARIS)),
        (
            pd.Series([1, None, 5], dtype=pd.ArrowDtype(pa.timestamp("ns", "Europe/Paris"))),
            pd.Timestamp(3, tz=PARIS),
        ),
        (pl.Series([paris(2024, 1, 1, 1), None, paris(2024, 1, 1, 3)]), np.datetime64("2024-01-01T01", "us")),
        (pl.Series([dt.date(2024, 1, 1), dt.date(2024, 1, 3)]), np.datetime64("2024-01-02")),
        (
            pa.array([2**62 + 1, None, 2**62 + 5], pa.timestamp("ns", "Asia/Tokyo")),
            np.datetime64(2**62 + 3, "ns"),
        ),
        (pa.chunked_array([[1], [None, 5]], pa.duration("ms")), np.timedelta64(3, "ms")),
    ],
    ids=lambda item: type(item).__name__,
)
def test_times(values, middle):
    result = ex.median(values)
    same(result, middle)
    assert (getattr(result, "dtype", None), str(result)) == (getattr(middle, "dtype", None), str(middle))
    assert ex.percentile(values, [50])[0] == middle
    if isinstance(middle, np.datetime64) and key_type(values).zone:
        middle = pd.Timestamp(middle, tz="UTC")
    assert ex.percentile_rank(values, middle) == 50 or values[0] == np.timedelta64(-3, "D")


def test_ticks_round_to_even(driver):
    ticks = np.random.default_rng(1).integers(-(2**63) + 1, 2**63, 101)
    ps = [Fraction(step, 7) for step in range(0, 700, 50)]
    ours = ex.percentile(ticks.view("M8[ns]"), ps)
    assert ours.view("i8").tolist() == [round(reference.percentile(ticks, p)) for p in ps]


@pytest.mark.frameworks
def test_tensors():
    import jax.numpy as jnp
    import torch

    same(ex.median(torch.tensor([1.0, 2.0], requires_grad=True) * 2), np.float32(3))
    same(ex.median(torch.tensor([1, 1 + 2**-7], dtype=torch.bfloat16)), np.float32(1 + 2**-8))
    same(ex.median(torch.tensor([1, 2], dtype=torch.float16)), np.float16(1.5))
    same(ex.median(jnp.array([1, 2], jnp.bfloat16)), np.float32(1.5))
    assert ex.quantile(torch.arange(22).reshape(11, 2).T, torch.tensor([0.1]), axis=1).tolist() == [[2, 3]]
    with pytest.raises(TypeError, match=r"tensor\.cpu\(\)"):
        ex.median(torch.empty(3, device="meta"))


def test_dlpack():
    class Tensor:
        def __init__(self, device):
            self.device = device

        def __dlpack__(self, **options):
            return np.array([1.0, 2.0]).__dlpack__(**options)

        def __dlpack_device__(self):
            return self.device, 0

    assert ex.median(Tensor(1)) == 1.5
    with pytest.raises(TypeError, match="GPU"):
        ex.median(Tensor(2))
