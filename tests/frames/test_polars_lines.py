"""Each of Polars' signatures, with and without `.ex`, on drawn frames. Errors must be of one kind too.

Values are whole and quantiles are eighths, so that Polars' own arithmetic is exact.
"""

import datetime as dt
import math
import random
import warnings
from functools import partial
from operator import methodcaller

import polars as pl
import pytest
from polars.testing import assert_frame_equal

import exactile.polars

x = pl.col("x")
BERLIN = pl.Datetime("us", "Europe/Berlin")
NUMBERS = [pl.Float64, pl.Float64, pl.Float32, pl.Int64, pl.Int8, pl.UInt64]
OTHERS = [
    pl.Float16,
    pl.Int128,
    pl.Decimal(10, 2),
    pl.Boolean,
    pl.Date,
    BERLIN,
    pl.Duration("ms"),
    pl.Time,
    pl.Null,
]
INTERPOLATIONS = ["nearest", "higher", "lower", "midpoint", "linear", "equiprobable"]
QUANTILES = [0, 0.125, 0.25, 0.5, 0.5, 0.75, 0.875, 1]
RANKS = ["average", "min", "max", "dense"]
CLOSED = ["right", "right", "left", "both", "none"]
# Each starts before a change of the clocks, or the end of a month.
STARTS = [dt.datetime(2024, 3, 28), dt.datetime(2024, 10, 24), dt.datetime(2024, 1, 27)]
SPANS = ["1d", "2d", "24h", "1w", "1mo", "1q", "1d12h", "90m", dt.timedelta(days=2), dt.timedelta(hours=30)]


def draw_frame(rng, dtypes):
    rows = rng.choice([0, 1, 2, 9, 30, 30, 60])

    def column(choices, gaps):
        share = rng.choice([0, 0, gaps])
        return pl.Series(
            [None if rng.random() < share else rng.choice(choices) for _ in range(rows)], dtype=pl.Int64
        )

    dtype, values = rng.choice(dtypes), column(range(0, 128, 8), 0.3)
    values = pl.Series([None] * rows, dtype=dtype) if dtype == pl.Null else values.cast(dtype)
    if dtype.is_float() and rng.random() < 0.4:
        values = values.replace({16: math.nan, 24: math.nan})
    steps = column(range(rng.choice([12, 60])), 0.1)
    steps = steps.sort() if rng.random() < 0.6 else steps
    hours = pl.duration(hours=steps * rng.choice([1, 6, 24, 31]))
    times = pl.select(
        (pl.lit(rng.choice(STARTS)) + hours).cast(rng.choice([BERLIN, BERLIN, pl.Date, pl.Datetime("ns")]))
    )
    keys = column(range(4), 0.2).cast(rng.choice([pl.Int64, pl.String, pl.Float64]))
    return pl.DataFrame({"x": values, "k": keys, "i": steps, "t": times.to_series()})


def some(rng, **options):
    """Leaves out some options, so that their defaults are tried too."""
    return {name: rng.choice(choices) for name, choices in options.items() if rng.random() < 0.7}


def timed(rng):
    return ("i", rng.choice(["1i", "5i", "5i", "1d"])) if rng.random() < 0.25 else ("t", rng.choice(SPANS))


def counted(rng):
    return some(rng, min_samples=[None, 0, 1, 2], center=[False, True])


def draw_qcut(rng):
    quantiles = rng.choice([1, 2, 4, [0.5], [0.75, 0.25], [0, 0.125, 1]])
    count = quantiles if isinstance(quantiles, int) else len(quantiles) + 1
    flags = dict.fromkeys(["left_closed", "include_breaks"], (False, True))
    return (quantiles,), some(rng, labels=[None, list("abcd")[:count]], allow_duplicates=[True], **flags)


CALLS = {
    "median": lambda rng: ((), {}),
    "quantile": lambda rng: ((rng.choice([*QUANTILES, None]),), some(rng, interpolation=INTERPOLATIONS)),
    "rank": lambda rng: ((), some(rng, method=[*RANKS, "ordinal"], descending=[False, True])),
    "qcut": draw_qcut,
    "rolling_median": lambda rng: ((rng.randrange(7),), counted(rng)),
    "rolling_quantile": lambda rng: (
        (rng.choice(QUANTILES),),
        some(rng, interpolation=INTERPOLATIONS, window_size=range(1, 7)) | counted(rng),
    ),
    "rolling_rank": lambda rng: ((rng.randrange(1, 7), rng.choice(RANKS)), counted(rng)),
    "rolling_median_by": lambda rng: (timed(rng), some(rng, min_samples=[0, 1, 3], closed=CLOSED)),
    "rolling_quantile_by": lambda rng: (
        timed(rng),
        {"quantile": rng.choice(QUANTILES)}
        | some(rng, interpolation=INTERPOLATIONS, min_samples=[2], closed=CLOSED),
    ),
    "rolling_rank_by": lambda rng: (timed(rng), some(rng, method=RANKS, min_samples=[2], closed=CLOSED)),
}
PLACES = {
    "select": lambda frame, call: frame.select(call(x)),
    "agg": lambda frame, call: frame.group_by("k", maintain_order=True).agg(call(x)),
    "over": lambda frame, call: frame.lazy().with_columns(call(x).over("k")).collect(),
    "series": lambda frame, call: call(frame["x"]),
}


def call_in(place, frame, name, arguments, options, ex):
    if place == "series" and name.endswith("_by"):
        arguments = (frame[arguments[0]], *arguments[1:])
    return PLACES[place](frame, lambda source: getattr(ex(source), name)(*arguments, **options))


def outcome(line):
    try:
        with warnings.catch_warnings(action="ignore", category=DeprecationWarning):  # of Polars' qcut
            result = line()
    except Exception as error:
        return type(error)
    if isinstance(result, pl.LazyFrame):
        assert result.collect_schema() == result.collect().schema
    return result.lazy().collect() if isinstance(result, pl.DataFrame | pl.LazyFrame) else result


def assert_alike(line, note=None):
    """`line` is given a function that adds `.ex`, and then one that doesn't."""
    ours, theirs = (
        outcome(lambda: line(lambda source: source.ex)),
        outcome(lambda: line(lambda source: source)),
    )
    assert_same_outcome(ours, theirs, note)


def assert_same_outcome(ours, theirs, note):
    if isinstance(theirs, pl.Series) and isinstance(ours, pl.Series):
        ours, theirs = ours.to_frame(), theirs.to_frame()
    try:
        if isinstance(theirs, pl.DataFrame):
            assert_frame_equal(ours, theirs, check_exact=True)
        else:
            assert repr(ours) == repr(theirs)
    except AssertionError as error:
        error.add_note(f"{note}")
        raise


@pytest.mark.parametrize("place", PLACES)
@pytest.mark.parametrize("name", CALLS)
def test_each_signature(name, place):
    rng = random.Random(name + place)
    for _ in range(40):
        frame, (arguments, options) = draw_frame(rng, NUMBERS + OTHERS), CALLS[name](rng)
        if name.startswith("rolling") and (
            frame["x"].dtype == pl.Float16 or ("rank" in name and frame.is_empty())
        ):
            continue  # Polars' results are not of the type that its schema gives
        line = partial(call_in, place, frame, name, arguments, options)
        assert_alike(line, (arguments, options, frame.schema, frame.rows()))


@pytest.mark.parametrize("name", ["median", "quantile"])
def test_frames_and_groupings(name):
    rng = random.Random(name)
    for _ in range(30):
        frame, (arguments, options) = draw_frame(rng, NUMBERS + OTHERS).drop("t"), CALLS[name](rng)
        kind = rng.choice([pl.Int8, pl.Float64, pl.Boolean, pl.Date, pl.Decimal(5, 1), pl.Int128])
        odd = (pl.col("i") % 2).cast(kind)
        sources = [
            frame,
            frame.lazy(),
            frame.group_by("k", maintain_order=True),
            frame.group_by("i", maintain_order=True),
            frame.group_by("k", odd, maintain_order=True),
            frame.group_by(pl.col("k").cast(pl.String).cast(pl.Categorical), o=odd, maintain_order=True),
            frame.group_by(pl.struct("k", odd), maintain_order=True),
            frame.group_by("k", maintain_order=True).having(pl.len() > 7),
            frame.lazy().group_by("k", maintain_order=True),
        ]
        for number, source in enumerate(sources):
            call = methodcaller(name, *arguments, **options)
            assert_alike(
                lambda ex, call=call, source=source: call(ex(source)),
                (number, arguments, options, frame.schema, frame.rows()),
            )


def test_a_nan_key_is_not_a_null_key():
    frame = pl.DataFrame({"k": [math.nan, None, 0.0, -0.0, math.nan, None], "x": range(6)})
    assert_alike(lambda ex: ex(frame.group_by("k", maintain_order=True)).median())
    assert_frame_equal(frame.select(x.ex.median(by="k")), frame.select(x.median().over("k")))


@pytest.mark.parametrize(
    "keys",
    [
        pl.Series([[1, 1], [], None, [2], [1, 1], []]),
        pl.Series([[1, 2], [2, 1]] * 3, dtype=pl.Array(pl.Int8, 2)),
        pl.Series([1, 2, None] * 2).cast(pl.Time),
        pl.Series([-(2**63), 2, None] * 2).cast(pl.Duration("ns")),
    ],
)
def test_keys_group_as_in_polars(keys):
    frame = pl.DataFrame({"k": keys, "g": [0, 0, 0, 1, 1, 0], "x": [1, 5, 2, 8, 9, 3]})
    assert_alike(lambda ex: frame.select(ex(x).median().over("k")))
    assert_alike(lambda ex: frame.group_by("g", maintain_order=True).agg(ex(x).median().over("k")))
    assert_alike(lambda ex: ex(frame.group_by("k", maintain_order=True)).median())


def test_objects_as_keys():
    frame = pl.DataFrame({"k": pl.Series([1, "a", 1], dtype=pl.Object), "x": [1, 5, 2]})
    assert frame.group_by("k", maintain_order=True).ex.median()["x"].to_list() == [1.5, 5]
    assert frame.select(x.ex.median().over(pl.col("k")))["x"].to_list() == [1.5, 5, 1.5]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("values", [[1, 3], ["1", "3"]])
def test_qcut_is_not_deprecated_with_polars_own(values):
    assert pl.Series(values).ex.qcut(2).to_list() == ["(-inf, 2]", "(2, inf]"]


FRAME = pl.DataFrame(
    {
        "k": list("aaabbbcc"),
        "x": [1.0, 4, 2, 1, math.inf, math.nan, 8, None],
        "q": [0.25, 0.25, 0.25, 0.5, 0.5, 0.5, None, None],
        "i": [3, 1, 2, 2, 7, 7, 8, 9],
    }
)
LISTS = pl.Series("l", [[1, 2], [3, 9, None, 4], None, [], [None]])
GROUPS = FRAME.group_by("k", maintain_order=True)
q = pl.col("q")


@pytest.mark.parametrize(
    "line",
    [
        lambda ex: GROUPS.agg(ex(x).quantile(q.first(), interpolation="linear")),
        lambda ex: GROUPS.agg(ex(x).quantile(pl.lit(0.75))),
        lambda ex: FRAME.select(ex(x).quantile(q.first()).over("k")),
        lambda ex: FRAME.select(ex(pl.col("x", "i")).quantile(q.max())),
        lambda ex: FRAME.select(ex(x).median().over("k", "q"), r=ex(x).rank().over(["q"])),
        lambda ex: FRAME.select(ex(x).median().over("^[kq]$")),
        lambda ex: FRAME.select(ex(x).rank("ordinal").over("k", order_by="i")),
        lambda ex: FRAME.select(ex(x.cum_sum()).median().over("k")),
        lambda ex: FRAME.select(ex(pl.col("k")).rank().over("q")),
        lambda ex: GROUPS.agg(ex(x).median().over("i")),
        lambda ex: FRAME.select(ex(x).median().over("m")),
        lambda ex: FRAME.select(ex(x).quantile(pl.lit([0.25, 1]))),
        lambda ex: FRAME.select(ex(x).quantile([0.25, None, 1])),
        lambda ex: FRAME.select(ex(x).quantile([])),
        lambda ex: ex(FRAME.lazy()).quantile(pl.lit(0.25)),
        lambda ex: ex(FRAME).quantile([0.25, 0.5]),
        lambda ex: ex(FRAME["x"]).quantile([0.75, 1], "lower"),
        lambda ex: FRAME.select(ex(pl.col("k")).rank("dense", descending=True)),
        lambda ex: FRAME.select(ex(x).rank("random", seed=1)),
        lambda ex: FRAME.select(ex(x).rolling_rank(3, "random", seed=1)),
        lambda ex: FRAME.select(ex(pl.all().exclude("k")).median().name.suffix("_50")),
        lambda ex: FRAME.sort("i").select(ex(x).median().rolling("i", period="2i")),
        lambda ex: FRAME.select(ex(x).rolling_median(2).over("k", order_by="i")),
        lambda ex: FRAME.select(pl.struct("x").struct.with_fields(ex(pl.field("x")).rolling_median(2))),
        lambda ex: FRAME.select(x.reshape((-1, 4)).arr.eval(ex(pl.element()).rolling_median(2))),
        lambda ex: FRAME.pivot("k", index="i", values="x", aggregate_function=ex(pl.element()).median()),
        lambda ex: (
            FRAME.lazy()
            .with_columns(m=ex(x).rolling_median(2), r=ex(x).rank())
            .filter(pl.col("i") > 1)
            .head(3)
        ),
        lambda ex: FRAME.lazy().select(a=ex(x).quantile(0.25), b=ex(x).quantile(0.5), c=ex(x).median().abs()),
        lambda ex: ex(pl.Series([0, 0, 1, 5], dtype=pl.UInt64)).qcut([0.25, 0.5], left_closed=True),
        lambda ex: ex(pl.Series([1, math.inf, math.nan, 2, math.inf], dtype=pl.Float64)).rolling_quantile(1),
        lambda ex: ex(pl.Series([1, math.inf, math.nan], dtype=pl.Float64)).quantile([0.5, 1]),
        lambda ex: ex(LISTS.list).median(),
        lambda ex: LISTS.to_frame().select(ex(pl.col("l").list).median()),
        lambda ex: ex(LISTS.cast(pl.List(pl.Date)).list).median(),
        lambda ex: ex(pl.Series([1e-9, 2e-9, 1e20, 3e20])).qcut([0, 1]),
        # These are errors.
        lambda ex: FRAME.select(ex(x).quantile(1.5)),
        lambda ex: FRAME.select(ex(x).quantile(0.5, "hazen")),
        lambda ex: FRAME.select(ex(x).quantile("k")),
        lambda ex: FRAME.select(ex(x).quantile(q)),
        lambda ex: GROUPS.agg(ex(x).quantile(q.first() + 1)),
        lambda ex: FRAME.select(ex(pl.col("k")).median()),
        lambda ex: FRAME.select(ex(pl.col("m")).median()),
        lambda ex: FRAME.select(ex(x).rank("weak")),
        lambda ex: FRAME.select(ex(x).qcut([0.5], labels=["a"])),
        lambda ex: FRAME.select(ex(x).qcut([1.5])),
        lambda ex: FRAME.select(ex(x).rolling_median(-1)),
        lambda ex: FRAME.select(ex(x).rolling_quantile(2)),
        lambda ex: FRAME.select(ex(x).rolling_rank(2, "ordinal")),
        lambda ex: FRAME.select(ex(x).rolling_median_by("i", "0i")),
        lambda ex: FRAME.select(ex(x).rolling_median_by("i", 3)),
        lambda ex: FRAME.select(ex(x).rolling_median_by("i", "2i", closed="neither")),
        lambda ex: FRAME.select(ex(x).rolling_median_by("q", "2i")),
        lambda ex: FRAME.select(ex(x).rolling_median_by("k", "2i")),
        lambda ex: FRAME.select(ex(x).rolling_median_by(pl.lit(1), "2i")),
        lambda ex: FRAME.select(ex(x).rolling_median_by(pl.col("i").cast(pl.Date), "2 days")),
    ],
)
def test_other_lines(line):
    assert_alike(line)


def test_rolling_holds_the_same_rows():
    rng = random.Random(0)
    for _ in range(60):
        frame, (on, window), closed = draw_frame(rng, NUMBERS), timed(rng), rng.choice(CLOSED)
        if (on, window) != ("i", "1d"):
            ours = frame.select("x", "k", on).ex.rolling(window, on=on, by="k", closed=closed).quantile(0.75)
            theirs = x.rolling_quantile_by(on, window, quantile=0.75, closed=closed).over("k")
            assert_frame_equal(ours, frame.select(theirs, "k", on), check_exact=True)


@pytest.mark.parametrize(
    "name", [name for name in CALLS if name.startswith("rolling") and "rank" not in name]
)
def test_an_unedited_line_gives_the_same_when_accelerated(name):
    rng = random.Random(name)
    for _ in range(40):
        frame, (arguments, options) = draw_frame(rng, [*NUMBERS, *OTHERS[1:], pl.String]), CALLS[name](rng)
        plain = partial(
            call_in, rng.choice(list(PLACES)), frame, name, arguments, options, lambda source: source
        )
        theirs = outcome(plain)
        with exactile.accelerate():
            assert_same_outcome(outcome(plain), theirs, (arguments, options, frame.schema, frame.rows()))


def test_acceleration_is_exact_and_leaves_the_rest_to_polars():
    values = pl.Series("x", range(200, 301))
    lazy = values.to_frame().lazy()
    with exactile.accelerate():
        query = lazy.select(x.rolling_quantile(0.29, "lower", 101).last())
        assert values.rolling_quantile(0.29, "lower", 101)[-1] == query.collect().item() == 229
        weighted = values.rolling_median(2, [1, 3])
        with pytest.raises(pl.exceptions.SchemaError):
            x.rolling_quantile([0.25, 0.5])
    assert weighted.equals(values.rolling_median(2, [1, 3]))
    assert values.rolling_quantile(0.29, "lower", 101)[-1] == 228
