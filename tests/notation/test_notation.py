import datetime as dt
from fractions import Fraction

import numpy as np
import pandas as pd
import pytest

import exactile as ex
from exactile.metrics import Aggregator
from exactile.notation.comparisons import compare, holds
from exactile.notation.durations import SECONDS_IN, duration_text, find_duration, read_window
from exactile.notation.measures import Measures
from exactile.notation.percentiles import find_percentile, percentile_label, read_percentile


@pytest.mark.parametrize(
    ("text", "seconds"),
    [("500ms", "1/2"), ("1.5H", 5400), ("1d", 86_400), ("7D", 604_800), (" 2 minutes ", 120),
     ("1h 30m", 5400), ("850\N{MICRO SIGN}s", "850e-6"), ("min", 60), (".5s", "1/2")],
)  # fmt: skip
def test_durations(text, seconds):
    assert find_duration(text) == Fraction(seconds)
    assert find_duration(duration_text(Fraction(seconds))) == Fraction(seconds)


@pytest.mark.parametrize("text", ["", "5", "1M", "1MS", "-1s", "1y", "1s2", "1e3s", "1s" * 10_000])
def test_what_is_no_duration_is_named(text):
    with pytest.raises(ValueError, match=r"window .* is not a duration"):
        read_window(text, "window")


@pytest.mark.parametrize(
    ("name", "label"),
    [("p95", "95"), ("P(95)", "95"), ("p_95", "95"), ("p995", "99.5"), ("p9999", "99.99"), ("p99", "99"),
     ("med", "50"), ("p100/3", "100/3"), ("p100", "100")],
)  # fmt: skip
def test_names_of_percentiles(name, label):
    assert percentile_label(find_percentile(name)) == percentile_label(read_percentile(name)) == label


@pytest.mark.parametrize("text", ["999", "p101", "-1", "nan"])
def test_percentiles_out_of_range(text):
    with pytest.raises(ValueError, match="outside"):
        read_percentile(text)


@pytest.mark.parametrize("dtype", [np.float32, np.float64, object])
def test_a_float_equals_the_limit_that_prints_like_it(dtype):
    array = np.array([0.1, 0.2], dtype)
    assert compare(array, "<=", Fraction(1, 10)).tolist() == [True, False]
    assert [holds(item, "<", Fraction(1, 5)) for item in array] == [True, False]


@pytest.mark.parametrize("name", sorted({*SECONDS_IN, "MS", "Sec"} - {"m"}))
def test_a_unit_means_the_same_in_a_cell_and_in_every_option(name):
    table, limit = {"t": [f"5{name}", f"7{name}"]}, f"6{name}"
    assert ex.describe(table, "t", where=f"t>{limit}").rows[0]["count"] == 1
    found = ex.describe(table, "t", under=limit, check=[f"min<{limit}", f"max<{limit}"])
    assert found.rows[0]["under"] == {limit: 50}
    assert found.rows[0]["min"] == float(5 * SECONDS_IN[name.lower()])
    assert ["max" in failure for failure in found.failures] == [True]


@pytest.mark.parametrize(
    "window", [300, "5m", dt.timedelta(minutes=5), pd.Timedelta("5min"), np.timedelta64(5, "m")]
)
def test_series_take_any_window(window):
    metrics = Aggregator(lambda: 1e9)
    metrics.distribution("t").observe(1)
    assert metrics.summary(window) == metrics.summary(300)


@pytest.mark.parametrize("window", ["5M", 10**400, float("inf")])
def test_months_and_absurd_windows_are_refused(window):
    with pytest.raises(ValueError, match="the window"):
        Aggregator().summary(window)


@pytest.mark.parametrize("confidence", [0.9, 90, "90%", "0.9"])
def test_a_confidence_means_the_same_everywhere(confidence):
    values = list(range(100))
    found = ex.percentile_interval(values, 50, confidence)
    assert (found.low, found.high) == (41, 58)
    assert ex.describe({"v": values}, p=50, confidence=confidence).rows[0]["intervals"] == {"50": [41, 58]}
    assert ex.compare(values, values, 50, confidence=confidence).before == found


def test_an_alert_and_a_check_know_the_same_measures():
    metrics = Aggregator()
    metrics.distribution("t").update([4, 8])
    for name in ("avg", "median", "p(95)", "under5"):
        metrics.alert(f"t {name} > 5")
        assert not ex.describe({"t": [4, 8]}, check=f"{name}>5").failures
    assert [status["state"] for status in metrics.alerts()] == ["firing"] * 4


def test_a_comma_that_may_mark_thousands_is_refused():
    for given in ("1,500", "2,500ms", "20,000", "300 1,500"):
        with pytest.raises(ValueError, match="a thousand"):
            Measures(under=given)
    for given in ("1, 500", "1 500", ["1", "500"], "50,100", "0.5,100", "1,1000"):
        assert len(Measures(under=given).shares) == 2
