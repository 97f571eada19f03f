"""`.ex` typed into a line gives what the line gave: labels, order, types, gaps, windows and kinds of error.

The values are such that pandas' arithmetic is exact on them.
"""

import inspect
import itertools
import warnings

import numpy as np
import pandas as pd
import pytest

import exactile.pandas  # noqa: F401
from exactile.adapters.pandas.accessor import accessor

IS_PANDAS_2 = pd.__version__ < "3"
ROWS = 24
rng = np.random.default_rng(3)
NUMBERS = 8 * rng.integers(0, 9, ROWS)
KEYS = rng.choice(["b", "a", "c", None], ROWS)
TIMES = pd.Timestamp("2025-03-28", tz="Europe/Berlin") + pd.to_timedelta(
    np.sort(rng.integers(0, 99, ROWS)), "h"
)
DTYPES = [
    *("float64", "float32", "int64", "uint8", "bool", "object", "str", "category", "Sparse[float]"),
    *("Int32", "Float32", "boolean", "int32[pyarrow]", "float[pyarrow]", "timestamp[ms, tz=UTC][pyarrow]"),
    *("datetime64[s]", "datetime64[ns, Asia/Tokyo]", "timedelta64[ms]", "duration[s][pyarrow]", "period[D]"),
]


def column(dtype, gaps=False):
    numbers = pd.Series(NUMBERS % 16 == 0 if "bool" in dtype else NUMBERS, name="x")
    if dtype.startswith("period"):
        numbers = pd.Series(pd.PeriodIndex.from_ordinals(NUMBERS, freq="D"), name="x")
    values = numbers.astype(dtype).set_axis(TIMES)
    return values.where((np.arange(ROWS) % 5 > 0) & (KEYS != "c")) if gaps else values


def outcome(line):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        try:
            return line()
        except Exception as error:
            return type(error)


def assert_same_line(line):
    """`line` is given a function that stands where `.ex` would be typed."""
    theirs, ours = outcome(lambda: line(lambda own: own)), outcome(lambda: line(lambda own: own.ex))
    if isinstance(theirs, pd.DataFrame):
        pd.testing.assert_frame_equal(ours, theirs, check_exact=True, check_like=IS_PANDAS_2)
    elif isinstance(theirs, pd.Series):
        pd.testing.assert_series_equal(ours, theirs, check_exact=True)
    elif pd.isna(theirs):
        assert repr(float(ours) if isinstance(ours, np.floating) else ours) in (repr(theirs), "nan")
        assert (ours is pd.NA) == (theirs is pd.NA)
    else:
        assert ours == theirs


BY_TYPE = {
    "median": lambda x, ex: ex(x).median(),
    "median with gaps kept": lambda x, ex: ex(x).median(skipna=False),
    "quantile": lambda x, ex: ex(x).quantile(0.25),
    "quantiles": lambda x, ex: ex(x).quantile([0.75, 0.5], "lower"),
    "frame median": lambda x, ex: ex(pd.DataFrame({"a": x, "n": NUMBERS, "b": x})).median(),
    "frame quantiles": lambda x, ex: ex(pd.DataFrame({"a": x, "n": NUMBERS, "b": x})).quantile([0.25, 1]),
    "numeric only": lambda x, ex: ex(pd.DataFrame({"a": x, "n": NUMBERS})).quantile(0.5, numeric_only=True),
    "across": lambda x, ex: ex(pd.DataFrame({"a": x, "b": x.array[::-1]})).median(axis=1),
    "across, quantiles": lambda x, ex: ex(pd.DataFrame({"a": x, "b": x.array[::-1]})).quantile([0.5, 1], 1),
    "pooled": lambda x, ex: ex(pd.DataFrame({"a": x, "b": x})).median(axis=None),
    "rank": lambda x, ex: ex(x).rank(method="min", ascending=False),
    "rank of gaps": lambda x, ex: ex(x).rank(na_option="top", pct=True),
    "frame rank": lambda x, ex: ex(pd.DataFrame({"a": x, "n": NUMBERS, "b": x})).rank(method="dense"),
    "rank across": lambda x, ex: ex(pd.DataFrame({"a": x, "b": x.array[::-1]})).rank(axis=1),
    "group median": lambda x, ex: ex(pd.DataFrame({"a": x, "b": x}).groupby(KEYS)).median(),
    "group median with gaps kept": lambda x, ex: ex(x.groupby(KEYS)).median(skipna=False),
    "group quantiles": lambda x, ex: ex(x.groupby(KEYS)).quantile([0.25, 0.5]),
    "group pick": lambda x, ex: ex(x.groupby(NUMBERS % 16)).quantile(0.3, "higher"),
    "group rank": lambda x, ex: ex(x.groupby(KEYS)).rank("first", na_option="bottom"),
    "resample": lambda x, ex: ex(x.resample("5h")).median(),
    "rolling": lambda x, ex: ex(x.rolling(4, 1)).quantile(0.25),
    "rolling rank": lambda x, ex: ex(x.expanding()).rank(),
    "empty median": lambda x, ex: ex(x.iloc[:0].to_frame()).median(),
    "empty quantiles": lambda x, ex: ex(x.iloc[:0]).quantile([0.5]),
    "empty groups": lambda x, ex: ex(x.iloc[:0].groupby(KEYS[:0])).median(),
}


def differs(name, dtype):
    """We refuse quantiles of codes and windows of text. pandas types each row apart, and misplaces NaT."""
    return (
        (dtype == "category" and "quantile" in name and "group" not in name)
        or (dtype == "str" and "rolling" in name)
        or (dtype in ("Int32", "Float32") and name == "across, quantiles")
        or (dtype.startswith(("time", "date", "duration")) and name == "group rank")
    )


def pandas_2_is_at_fault(name, dtype, gaps):
    """It takes NaT for a number, ranks what lies under a mask, and marks some gaps with NaN and not NA."""
    is_time, is_masked = (
        dtype.startswith(("time", "date", "duration", "period")),
        dtype[0] in "IF" or dtype == "boolean",
    )
    return (
        name == "group median with gaps kept"  # it lacks the option
        or (is_time and gaps and name in ("across", "group median", "resample"))
        or (is_time and "pyarrow" in dtype and name in ("empty median", "rolling", "rolling rank"))
        or (is_masked and name in ("empty quantiles", "rank", "rank of gaps"))
        or ((is_masked or "pyarrow" in dtype) and name == "group rank")
        or (dtype == "str" and name == "quantiles")
    )


@pytest.mark.parametrize("gaps", [False, True])
@pytest.mark.parametrize("dtype", DTYPES)
def test_types(dtype, gaps):
    x = column(dtype, gaps)
    for name, line in BY_TYPE.items():
        if not (differs(name, dtype) or (IS_PANDAS_2 and pandas_2_is_at_fault(name, dtype, gaps))):
            print(name)
            assert_same_line(lambda ex, line=line: line(x, ex))


@pytest.mark.parametrize("method", ["average", "min", "max", "first", "dense"])
def test_ranks(method):
    frame = pd.DataFrame({"x": column("float64", True), "y": np.where(NUMBERS > 50, np.inf, -NUMBERS)})
    for holder, na_option, ascending, pct in itertools.product(
        [frame, frame.groupby(KEYS)], ["keep", "top", "bottom"], [True, False], [True, False]
    ):
        options = {"method": method, "na_option": na_option, "ascending": ascending, "pct": pct}
        pd.testing.assert_frame_equal(holder.ex.rank(**options), holder.rank(**options), check_exact=True)


WINDOWS = [
    *({"window": size, "min_periods": least} for size, least in [(4, None), (5, 0), (0, None), (99, 2)]),
    {"window": 3, "step": 5},
    {"window": "9h"},
    {"window": "10h", "min_periods": 2},
    {"window": pd.api.indexers.FixedForwardWindowIndexer(window_size=3), "min_periods": 1},
    {
        "window": pd.api.indexers.VariableOffsetWindowIndexer(index=TIMES, offset=pd.offsets.BDay()),
        "min_periods": 1,
    },
]


@pytest.mark.parametrize("step", [1, -1], ids=["rising", "falling"])
@pytest.mark.parametrize("by", [None, "k"])
@pytest.mark.parametrize("window", WINDOWS, ids=range(len(WINDOWS)))
def test_windows(window, by, step):
    frame = pd.DataFrame({"x": column("float64", True), "k": KEYS, "n": NUMBERS}).iloc[::step]
    source = frame.groupby(by) if by else frame[["x", "n"]]
    for closed, center in itertools.product([None, "left", "both", "neither"], [False, True]):
        options = window | {"closed": closed, "center": center}
        assert_same_line(lambda ex, options=options: ex(source.rolling(**options)).quantile(0.25))
        assert_same_line(lambda ex, options=options: rank_of_last(ex(source).rolling(**options).x))


def rank_of_last(windows):
    """pandas' own repeats a stale rank where a window only loses rows, so it is asked window by window."""
    if not hasattr(windows, "apply"):
        return windows.rank("min", False, True)

    def rank(own):
        return (1 + (own > own[-1]).sum()) / (own == own).sum() if len(own) and own[-1] == own[-1] else np.nan

    return windows.apply(rank, raw=True)


def log():
    frame = pd.DataFrame({"x": NUMBERS / 2, "k": KEYS, "t": TIMES, "n": NUMBERS[::-1], "even": NUMBERS % 16})
    return frame.set_axis(np.arange(ROWS) * 7 % ROWS)


def shuffled():
    return log().sort_index()


@pytest.mark.parametrize(
    "line",
    [
        lambda ex: ex(shuffled().set_index("t").groupby("k").x.resample("7h")).quantile([0.25, 0.5]),
        lambda ex: ex(shuffled().groupby(["k", "even"]).resample("1D", on="t")).median(),
        lambda ex: ex(shuffled().groupby("k").resample("7h", on="t", closed="right")[["x"]]).median(),
        lambda ex: ex(log().set_index("t").groupby("k", sort=False).resample("MS")).median(),
        lambda ex: ex(log().assign(t=TIMES.where(NUMBERS > 9)).resample("1D", on="t")).median(
            numeric_only=True
        ),
        lambda ex: ex(shuffled().drop(columns="k").groupby(pd.Grouper(key="t", freq="7h"))).rank(),
        lambda ex: ex(log().drop(columns="k").rolling(3, on="t", step=2)).median(),
        lambda ex: ex(log().groupby("k").rolling("9h", on="t", closed="left")).median(),
        lambda ex: ex(
            log().groupby(pd.Categorical(KEYS, list("cxab")), sort=False).x.rolling(2, closed="left")
        ).rank(),
        lambda ex: ex(log()[["x", "n"]]).quantile([0.3, 1], interpolation="nearest", method="table"),
        lambda ex: ex(log().x).quantile(pd.Series([0.25, 0.5], name="share")),
        lambda ex: ex(log()[["x", "n"]]).quantile(pd.Index([0.25, 0.5], name="share")),
        lambda ex: ex(log()[["x", "n"]]).quantile(pd.Index([0.25, 0.5], name="share"), axis=1),
        lambda ex: ex(log()[["x", "n"]]).quantile(pd.Index([0.5], name="share"), 0, False, "lower", "table"),
        lambda ex: ex(log().groupby("k").x).quantile(pd.Index([0.25, 0.5], name="share")),
        lambda ex: ex(log()[["k", "t"]]).quantile(0.3, interpolation="lower", method="table"),
        lambda ex: ex(log()[["x", "n", "even"]]).median(axis="columns"),
        lambda ex: ex(log()[["x", "n", "even"]]).rank(axis=1, method="first"),
        lambda ex: ex(log()[["x", "n"]].astype({"n": "Int64"})).median(axis=1),
        lambda ex: ex(log()[[]]).median(),
        lambda ex: ex(log()[[]]).quantile([0.5]),
        lambda ex: ex(log()).rank(),
        lambda ex: ex(log()).rank(numeric_only=True),
        lambda ex: ex(log()).median(),
        lambda ex: ex(log().rolling(2)).median(),
        lambda ex: ex(log().x).quantile(95),
        lambda ex: ex(log().x).quantile(0.5, "cubic"),
        lambda ex: ex(log().x).rank(na_option="first"),
        lambda ex: ex(log().x).median(axis=1),
        lambda ex: ex(log().x.rolling(2)).rank("dense"),
    ],
)
def test_other_lines(line):
    assert_same_line(line)


@pytest.mark.parametrize("q", [1, 4, [0.25, 0.5, 0.75], 32])
@pytest.mark.parametrize("dtype", ["float64", "Int32", "datetime64[s]"])
def test_qcut(dtype, q):
    x = column(dtype, True) if q != 32 else column(dtype).astype({"x": dtype})
    x = x.iloc[: 17 if q == 32 else None]
    count = q if isinstance(q, int) else len(q) - 1
    for labels, duplicates in itertools.product([False, None, list(range(count, 0, -1))], ["raise", "drop"]):

        def cut(ex, labels=labels, duplicates=duplicates):
            return (
                x.ex.qcut(q, labels, True, 1, duplicates)
                if ex(x) is not x
                else pd.qcut(x, q, labels, True, 1, duplicates)
            )

        assert_same_line(lambda ex, cut=cut: cut(ex)[0])
        assert_same_line(lambda ex, cut=cut: list(cut(ex)[1]) == list(cut(lambda own: own)[1]))


def test_results_keep_the_attributes_and_share_nothing():
    frame = log()[["x", "n"]]
    frame.attrs["unit"] = "ms"
    assert frame.ex.median().attrs == frame.ex.rank().attrs == frame.x.ex.rank().attrs == frame.attrs
    for result in (frame.ex.median(), frame.ex.rank(), frame.x.rolling(1).ex.median()):
        result.index.name = "changed"
        result.iloc[0] = -1
    pd.testing.assert_frame_equal(frame, log()[["x", "n"]])


@pytest.mark.parametrize("holder", [log(), log().x, log().groupby("k"), log().rolling(2)], ids=type)
def test_each_method_spells_out_its_options(holder):
    ours = accessor(holder)
    after_first = [list(inspect.signature(own).parameters)[1:] for own in (ours.percentile, ours.quantile)]
    assert after_first[0] == after_first[1]
    for name in (name for name in dir(ours) if not name.startswith("_") and name != "percentile"):
        method = getattr(ours, name)
        options = [own for own in inspect.signature(method).parameters if own != "groupby"]
        assert [
            own for own in options if f"`{own}" not in method.__doc__ and f"{own}:" not in method.__doc__
        ] == []
        if name in ("median", "quantile", "rank"):
            theirs = inspect.signature(getattr(holder, name)).parameters.values()
            theirs = [(own.name, own.default) for own in theirs if own.kind is not own.VAR_KEYWORD]
            theirs = [own for own in theirs if own[1] is not pd.api.extensions.no_default]  # on the way out
            assert [(own.name, own.default) for own in inspect.signature(method).parameters.values()][
                : len(theirs)
            ] == theirs
