"""Labels are held against pandas' own calls, on values whose answers pandas gets exactly."""

import itertools
from decimal import Decimal

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import exactile.pandas
import reference
import statistics_reference as expected

IS_PANDAS_2 = pd.__version__ < "3"
pytestmark = pytest.mark.filterwarnings("ignore:The default of observed=False")


def assert_same(ours, theirs, **options):
    check = (
        pd.testing.assert_frame_equal if isinstance(theirs, pd.DataFrame) else pd.testing.assert_series_equal
    )
    if IS_PANDAS_2 and theirs.index.is_unique:  # it sorts some labels that pandas 3 leaves in their order
        options["check_like"] = True
    check(ours, theirs, check_exact=True, **options)


def table(rows=40):
    rng = np.random.default_rng(1)
    times = pd.Timestamp("2025-03-28", tz="Europe/Berlin") + pd.to_timedelta(
        rng.integers(0, 9, rows) ** 2, "D"
    )
    frame = pd.DataFrame(
        {
            "x": rng.integers(0, 50, rows).astype(float),
            "n": rng.integers(0, 50, rows),
            "gappy": pd.array(rng.choice([1, 5, 9, None], rows), "Int64"),
            "text": rng.choice(["b", "a", "c", None], rows),
            "id": rng.choice(np.array([2**63 + 1, 7, 2**63], np.uint64), rows),
            "flag": rng.random(rows) < 0.5,
            "share": rng.choice([0.5, -1.0, np.nan], rows),
            "size": pd.Categorical(rng.choice(["s", "l", None], rows), ["s", "m", "l"], ordered=True),
            "when": times,
        },
        pd.Index(rng.integers(0, 9, rows), name="row"),
    )
    frame.loc[frame.text == "c", ["x", "gappy"]] = None
    return frame


VALUES = ["x", "n", "gappy"]
KEYS = ["text", "id", "flag", "share", "size", "when", ["text", "size"], ["when", "id"], ["text"], "row"]
OPTIONS = [
    {},
    {"sort": False, "dropna": False},
    {"observed": False},
    {"dropna": False, "observed": False},
    {"as_index": False},
]


def pandas_2_is_at_fault(by, options):
    """It gives a missing category another's figures, and loses a level of the index that is a key."""
    return (by == ["text", "size"] and "dropna" in options) or (by == "row" and "as_index" in options)


@pytest.mark.parametrize(
    ("by", "options"),
    [pair for pair in itertools.product(KEYS, OPTIONS) if not (IS_PANDAS_2 and pandas_2_is_at_fault(*pair))],
    ids=str,
)
def test_groups_are_labelled_as_pandas_labels_them(by, options):
    frame = table()
    frame = frame[VALUES + [key for key in np.atleast_1d(by) if key != "row"]]
    grouped = frame.groupby(by, **options)
    for q in (
        [0.25] if IS_PANDAS_2 and "as_index" in options else [0.25, [0.75, 0.5]]
    ):  # pandas 2 fails on a list
        theirs = grouped.quantile(q)
        assert_same(frame.ex.quantile(q, by=by, **options), theirs)
        assert_same(grouped.ex.quantile(q), theirs)
    assert_same(grouped.x.ex.median(), grouped.x.median())
    assert_same(frame.ex.median(by=by, transform=True, **options), grouped.transform("median"))
    assert_same(grouped.x.ex.quantile(0.25, transform=True), grouped.x.transform("quantile", 0.25))


@pytest.mark.parametrize(
    "by",
    [
        lambda frame: pd.Grouper(key="when", freq="7D"),
        lambda frame: [pd.Grouper(key="when", freq="MS"), frame.n % 2],
        lambda frame: frame.when.dt.month,
        lambda frame: frame.n.to_numpy() % 3,
        lambda frame: list(frame.n % 3),
        lambda frame: lambda label: label % 2,
        lambda frame: pd.cut(frame.n, [0, 10, 30]),
        lambda frame: frame.n.astype(object).where(frame.n > 9, "small"),
        lambda frame: frame.when.dt.tz_localize(None).dt.to_period("M"),
        lambda frame: frame.when.dt.tz_localize(None).to_numpy(),
        lambda frame: frame.when.dt.date,
        lambda frame: frame.when - frame.when.min(),
        lambda frame: pd.cut(frame.n, [0, 10, 30]).astype("interval"),
        lambda frame: (frame.n % 3).astype("Int8").where(frame.n > 9),
        lambda frame: (frame.n % 3).astype("int32[pyarrow]").where(frame.n > 9),
        lambda frame: (frame.n % 3).astype(object),
        lambda frame: (frame.n % 3).astype(pd.SparseDtype(int)),
        lambda frame: (frame.n % 3 - 1) * 0.0,
        lambda frame: (frame.n % 3).map(lambda n: (n, "a")),
        lambda frame: (frame.n % 3).map(Decimal),
        lambda frame: (frame.n % 3).to_numpy().astype("U1"),
        lambda frame: (frame.n % 3).astype(str).astype(object).rename(None),
        lambda frame: (frame.n % 3) * 1j,
        lambda frame: [frame.n % 2, frame.n % 3],
        lambda frame: dict.fromkeys(range(1, 9, 2), "odd"),
    ],
)
def test_other_kinds_of_key(by):
    frame = table()[["x", "n", "when"]]
    theirs = frame.groupby(by(frame)).quantile([0.5, 1], numeric_only=True)
    assert_same(frame.ex.quantile([0.5, 1], by=by(frame), numeric_only=True), theirs)
    assert_same(frame.groupby(by(frame)).ex.quantile([0.5, 1], numeric_only=True), theirs)


@pytest.mark.parametrize("rows", [0, 40])
def test_whole_columns(rows):
    frame = table()[["x", "n"]].iloc[:rows]
    for q in (0.5, [0.25], [1, 0.5]):
        assert_same(frame.ex.quantile(q), frame.quantile(q))
        assert_same(frame[["x"]].ex.quantile(q), frame[["x"]].quantile(q))
    assert_same(frame.x.ex.quantile([0.5]), frame.x.quantile([0.5]))
    assert_same(frame.ex.median(), frame.median())
    assert_same(
        frame.ex.quantile([0.5], by="n"), frame.groupby("n").quantile([0.5]), check_index_type=bool(rows)
    )
    np.testing.assert_array_equal(frame.x.ex.median(), frame.x.median())


def test_types_of_columns():
    frame = table().assign(
        wait=lambda own: pd.to_timedelta(own.n, "s"), arrow=lambda own: own.x.astype("double[pyarrow]")
    )
    for names in (["when", "x"], ["gappy", "x"], ["wait"], ["arrow"]):
        assert_same(frame[names].ex.median(), frame[names].median())
        assert_same(frame.groupby("text")[names].ex.median(), frame.groupby("text")[names].median())
    assert_same(frame.ex.median(numeric_only=True)[VALUES], frame.median(numeric_only=True)[VALUES])
    assert_same(frame[["x", "n"]].ex.median(axis=1), frame[["x", "n"]].median(axis=1))
    assert frame.gappy.iloc[:0].ex.median() is pd.NA
    assert frame.id.ex.quantile(1, interpolation="lower") == 2**63 + 1


def test_values_equal_the_reference():
    rng = np.random.default_rng(2)
    frame = pd.DataFrame(
        {"k": rng.integers(0, 4, 90), "x": rng.normal(size=90).round(1), "w": rng.integers(1, 4, 90)}
    )
    frame.loc[::7, "x"] = np.nan
    options = {"by": frame.k, "weights": frame.w.iloc[::-1]}  # matched by label
    ours = frame.x.ex
    for key, own in frame.dropna().groupby("k"):
        among = list(np.repeat(own.x, own.w))
        for method in reference.METHODS:
            assert ours.percentile(29, method=method, **options)[key] == float(
                reference.percentile(among, 29, method)
            )
        assert ours.iqr(exact=True, **options)[key] == expected.iqr(among)
        assert ours.mad(**options)[key] == float(expected.mad(among))
        assert frame.ex.trimmed_mean(0.1, by="k", weights="w").x[key] == float(
            expected.trimmed_mean(among, "0.1")
        )
        assert ours.qcut(3, **options)[own.index].tolist() == expected.qcut(
            own.x, among, [0, "1/3", "2/3", 1]
        )
        held = list(map(float, expected.winsorize(own.x, among, 5, 90)))
        assert ours.winsorize(5, 90, **options)[own.index].tolist() == held
        for kind in ("weak", "strict", "mean"):
            ranks = expected.rank(own.x, among, kind)
            assert ours.percentile_rank(kind=kind, exact=True, **options)[own.index].tolist() == ranks
            assert ours.percentile_rank(kind=kind, **options)[own.index].tolist() == list(map(float, ranks))
    for result in (ours.qcut(3, **options), ours.percentile_rank(), ours.winsorize(5, 90)):
        assert_same(result.isna(), frame.x.isna())


@pytest.mark.parametrize("window", [3, "20D"])
@pytest.mark.parametrize("by", [None, "text", ["size", "id"]], ids=str)
def test_windows_are_labelled_as_pandas_labels_them(window, by):
    frame = (
        table().sort_values("when").reset_index(drop=True).iloc[::-1].set_axis(range(50, 10, -1)).iloc[::-1]
    )
    frame = frame[["x", "when", "gappy", *np.atleast_1d(by or [])]]
    options = {"on": "when", "min_periods": 1}
    theirs = (frame.groupby(by) if by else frame).rolling(window, **options)
    ours = frame.ex.rolling(window, by=by, **options)
    assert_same(ours.quantile(0.25), theirs.quantile(0.25))
    assert_same(ours.x.median(), theirs.x.median())
    assert_same(ours[["gappy"]].quantile(0.3, "lower"), theirs[["gappy"]].quantile(0.3, "lower"))
    in_rows = frame.ex.rolling(window, by=by, transform=True, **options)["x"].percentile([25, 50])
    assert_same(
        in_rows[25],
        theirs.quantile(0.25).x.set_axis(theirs.median().index.get_level_values(-1)).reindex(frame.index),
        check_names=False,
    )
    indexed = frame.set_index("when")
    grouped = indexed.groupby(by).x if by else indexed.x
    assert_same(
        grouped.ex.rolling(window, center=True).median(), grouped.rolling(window, center=True).median()
    )


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda frame: frame.ex.median(by="txt"), KeyError, "no column 'txt' .did you mean 'text'"),
        (lambda frame: frame.ex.median(by=pd.Grouper(key="wen", freq="D")), KeyError, "no column 'wen'"),
        (lambda frame: frame.ex.median(weights="count"), KeyError, "weights: there is no column 'count'"),
        (lambda frame: frame.x.ex.median(by="text"), KeyError, "a Series has no columns"),
        (lambda frame: frame[["x", "text"]].ex.median(), TypeError, "column 'text'.*numeric_only=True"),
        (lambda frame: frame[["x", "text"]].ex.rolling(3).median(), pd.errors.DataError, "column 'text'"),
        (lambda frame: frame.ex.rolling("1d", on="time"), KeyError, "on: there is no column 'time'"),
        (lambda frame: frame.ex.rolling(3).y, AttributeError, "no method or column 'y'"),
        (lambda frame: frame.ex.quantil(), AttributeError, "no method 'quantil' .did you mean 'quantile'"),
        (lambda frame: frame.x.ex.rank(kind="weak"), ValueError, "call percentile_rank"),
        (lambda frame: frame.x.ex.rank("strict"), ValueError, "axis='strict'"),
        (lambda frame: frame.x.ex.median(sort=False), TypeError, "pass by= or level= too"),
        (lambda frame: frame.x.ex.trimmed_mean(0.1, method="hazen"), TypeError, "argument 'method'"),
        (lambda frame: frame.x.ex.qcut(2, exact=True), TypeError, "argument 'exact'"),
        (lambda frame: frame.x.ex.median(weighting="counts"), ValueError, "pass weights= too"),
        (
            lambda frame: frame.x.rolling(2).ex.median(engine_kwargs={"nogil": True}),
            TypeError,
            "would do nothing",
        ),
        (
            lambda frame: frame.n.astype("category").ex.percentile(5),
            TypeError,
            "categories have no quantiles",
        ),
        (lambda frame: frame.n.ex.qcut(2, None, by=frame.flag), TypeError, "only for one Series"),
        (lambda frame: frame.n.ex.qcut(30, by=frame.flag // 1 + frame.n), ValueError, "must be unique"),
        (lambda frame: frame.x.ex.median(weights=frame.n.iloc[::-1]), ValueError, "index has repeats"),
        (lambda frame: frame.x.ex.median(weights=[1, 2]), ValueError, "40 rows but 2"),
        (
            lambda frame: frame.x.ex.median(metod="lower"),
            TypeError,
            "argument 'metod' .did you mean 'method'",
        ),
        (lambda frame: frame.x.ex.quantile(95), ValueError, "q=0.95"),
    ],
)
def test_errors_name_the_cause(call, error, message):
    with pytest.raises(error, match=message):
        call(table())


@pytest.mark.parametrize("index", [range(40), np.arange(40) % 7])
def test_weights_follow_rows_that_pandas_sorts_by_time(index):
    frame = table()[["x", "when", "n"]].set_axis(index)
    weekly = pd.Grouper(key="when", freq="7D")
    repeated = frame.iloc[np.arange(40).repeat(frame.n)].reset_index(drop=True)
    theirs = repeated.groupby(weekly).x.median()
    for weights in ("n", frame.n, frame.n.to_numpy(), iter(frame.n), tuple(frame.n)):
        assert_same(frame.ex.median(by=weekly, weights=weights).x, theirs)
    assert_same(frame.resample("7D", on="when").ex.median(weights="n").x, theirs)
    assert_same(frame.groupby(weekly).x.ex.median(weights=frame.n.to_numpy()), theirs)
    with pytest.raises(TypeError, match="can't go by position"):
        frame.groupby(pd.Grouper(key="when", sort=True)).x.ex.median(weights=frame.n.to_numpy())


def layered(frame):
    names = pd.MultiIndex.from_tuples([("v", "x"), ("v", "n"), ("text", "")])
    return frame[["x", "n", "text"]].set_axis(names, axis=1)


@pytest.mark.parametrize(
    "line",
    [
        lambda frame, ex: ex(frame.set_index("when").x.resample("7D")).quantile([0.25, 0.5]),
        lambda frame, ex: ex(frame[["x", "when", "gappy"]].resample("MS", on="when")).median(),
        lambda frame, ex: ex(frame.resample("7D", on="when").x).median(),
        lambda frame, ex: ex(frame.x).expanding(3).median(),
        lambda frame, ex: ex(frame.groupby("text", as_index=False).x.rolling(2)).median(),
        lambda frame, ex: ex(frame.groupby("text").x.expanding(2)).median(),
        lambda frame, ex: ex(frame.groupby("text", dropna=False).x.expanding(2)).median(),
        lambda frame, ex: ex(frame.groupby("share", sort=False).x.rolling(2)).median(),
        lambda frame, ex: ex(frame.groupby(["id", "flag"], sort=IS_PANDAS_2).x.rolling(2)).median(),
        lambda frame, ex: ex(frame.groupby("row", sort=False).x.rolling(2)).median(),
        lambda frame, ex: ex(frame.groupby(["size", "id"])[["x", "n"]].rolling(3, center=True)).median(),
        lambda frame, ex: ex(frame.rolling(3, 2, closed="both")[["x"]]).quantile(0.25),
        lambda frame, ex: ex(frame.sort_values("when").rolling("9D", on="when").x).median(),
        lambda frame, ex: ex(frame.sort_values("when").groupby("text").rolling("9D", on="when").x).median(),
        lambda frame, ex: ex(
            frame.sort_values("when").groupby("id").rolling("9D", on="when")[["x"]]
        ).median(),
        lambda frame, ex: ex(frame.groupby("text").x).quantile(0.3, "lower"),
        lambda frame, ex: ex(frame.groupby("n", as_index=False)[["n", "x"]]).median().astype(float),
        lambda frame, ex: ex(frame[["x", "text"]]).rolling(3).median(numeric_only=True),
        lambda frame, ex: ex(layered(frame)).rolling(3)["v"].median(),
        lambda frame, ex: pd.Series([ex(frame[["x", "n"]]).median(axis=None)]),
        lambda frame, ex: ex(in_decimals(frame)).median(numeric_only=True),
    ],
)
def test_ex_can_be_typed_into_a_line(line):
    assert_same(line(table(), lambda own: own.ex), line(table(), lambda own: own))


def in_decimals(frame):
    return frame[["text"]].assign(price=frame.n.map(Decimal).astype(pd.ArrowDtype(pa.decimal128(9, 2))))


def test_other_ways_to_give_keys_and_quantiles():
    frame = table()
    theirs = frame.groupby(["text", "flag"]).x.median()
    assert_same(frame.x.ex.median(by=(frame.text, frame.flag)), theirs)
    assert_same(frame[["x", "text", "flag"]].ex.median(by=("text", "flag")).x, theirs)
    assert (
        layered(frame)
        .sort_index(axis=1)
        .ex.median(by="text")["v", "n"]
        .equals(frame.groupby("text").n.median())
    )
    assert_same(frame.x.ex.rolling(3).quantile(iter([0, 1])), frame.x.ex.rolling(3).quantile([0, 1]))


@pytest.mark.parametrize("dtype", [object, "category"])
def test_times_keep_their_zone_however_they_are_held(dtype):
    when = table().when
    held = when.astype(dtype)
    assert held.ex.median() == held.to_frame().ex.median().when == when.median()
    assert list(held.ex.rolling(1).median(method="linear")) == list(when)
    assert list(when.ex.rolling(2).quantile(0, default=when.max()))[:2] == [when.max(), when.iloc[:2].min()]


def test_the_spread_of_arrow_dates():
    days = pd.Series(pd.to_datetime(["2025-01-01", "2025-01-09"]).date, dtype="date32[pyarrow]")
    assert days.ex.iqr() == pd.Timedelta(days=4)


def test_a_picked_column_is_weighted_by_another_of_its_frame():
    frame = pd.DataFrame({"g": list("aabb"), "v": [1, 2, 3, 4], "w": [1, 3, 2, 1]})
    for by in ("g", frame.g.to_numpy()):
        assert frame.groupby(by).v.ex.median(weights="w").tolist() == [2, 3]


def test_rows_with_no_key_have_no_edges_and_text_is_ranked():
    frame = pd.DataFrame({"k": ["a", "a", None], "x": [1, 2, 3], "name": list("zyx")})
    assert frame.x.ex.qcut(2, by=frame.k).fillna(-1).tolist() == [0, 1, -1]
    assert frame["name"].ex.rank(by=frame.k).fillna(-1).tolist() == [2, 1, -1]


@pytest.mark.parametrize(
    "call",
    [
        lambda x: x.ex.median(skipna=False, nan_policy="omit"),
        lambda x: x.ex.median(0, True, nan_policy="propagate"),
        lambda x: x.ex.quantile(0.5, "linear", method="hazen"),
        lambda x: x.ex.percentile(50, interpolation="linear", method="hazen"),
        lambda x: x.ex.iqr(interpolation="linear", method=8),
        lambda x: x.to_frame().ex.quantile(0.5, 0, False, "lower", "hazen"),
        lambda x: x.groupby([0, 0]).ex.quantile(0.5, "linear", method="hazen"),
        lambda x: x.rolling(2).ex.quantile(0.5, "linear", method="hazen"),
    ],
)
def test_two_options_for_one_thing_cannot_both_be_given(call):
    with pytest.raises(TypeError, match="give only one"):
        call(pd.Series([1, np.nan]))


def test_the_axis_may_follow_by_position_and_windows_have_a_mad():
    frame = pd.DataFrame({"a": [1, 10], "b": [3, 50], "c": [9, 20]})
    assert frame.ex.iqr(1).tolist() == frame.ex.iqr(axis=1).tolist() == [4, 20]
    assert frame.ex.trimmed_mean(0.34, "columns").tolist() == [3, 20]
    assert frame.T.rolling(3).ex.mad().iloc[-1].tolist() == [2, 10]


@pytest.mark.parametrize("form", [lambda keys: keys, list, lambda keys: pd.Series(list(keys))])
def test_a_key_of_several_parts_may_lack_one(form):
    keys = pd.MultiIndex.from_arrays([["b", None, "b", "b", "a"], [np.nan, 1, 2, np.nan, 1]])
    groups = exactile.median([1, 2, 3, 7, 5], by=form(keys))
    assert list(groups.keys) == [("a", 1), ("b", 2), ("b", None), (None, 1)]
    assert groups.values.tolist() == [5, 3, 4, 2]
