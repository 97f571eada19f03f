"""`rolling` over boxes and footprints, against the reference."""

import _thread
import functools
import math
import threading
from datetime import datetime
from decimal import Decimal
from fractions import Fraction

import dask.array as da
import numpy as np
import pytest
import xarray as xr
from astropy import units

import exactile as ex
import footprint_reference as footprints
import reference
import statistics_reference
from window_reference import assert_same

MODES = [None, "reflect", "mirror", "nearest", "wrap", "constant"]
RING = footprints.disc(4) & ~np.pad(footprints.disc(2), 2)
# Each array is several tiles long, so that windows cross their borders.
LARGE = {
    "3 x 3": ((40, 530), np.ones((3, 3), bool)),
    "5 x 5": ((30, 270), np.ones((5, 5), bool)),
    "7 x 7": ((20, 150), np.ones((7, 7), bool)),
    "even": ((100, 90), np.ones((4, 10), bool)),
    "17 x 17": ((18, 260), np.ones((17, 17), bool)),
    "ring": ((100, 90), RING),
    "volume": ((20, 16, 50), np.ones((3, 4, 3), bool)),
    "colours": ((30, 200, 3), np.ones((3, 3, 1), bool)),
    "row": ((40, 500), np.ones((1, 12), bool)),
    "column": ((500, 40), np.ones((9, 1), bool)),
}


@functools.cache
def large_cases(name):
    shape, footprint = LARGE[name]
    cases = []
    for number, values in enumerate(footprints.scenes(shape).values()):
        # A shrinking window's reference needs NaN, and so floats.
        mode = MODES[(number + len(name)) % 6] or (None if values.dtype.kind == "f" else "reflect")
        cases.append((values, mode, footprints.picks(values, footprint, [50, 0, 37, 100], mode, 5)))
    return cases


def check_large(name):
    for values, mode, expected in large_cases(name):
        options = {"center": True, "min_periods": 1, "nan_policy": "omit", "mode": mode}
        options |= {"cval": 5} if mode == "constant" else {}
        windows = ex.rolling(values, LARGE[name][1], **options)
        picking = {"method": "upper_inverted_cdf"} | ({} if values.dtype.kind == "f" else {"default": 0})
        assert_same(windows.median(**picking), expected[0])
        assert_same(windows.percentile([0, 37, 100], **picking), expected[1:])


@pytest.mark.parametrize("name", LARGE)
def test_every_window_on_each_instruction_set(name, isa):
    check_large(name)


@pytest.mark.parametrize("name", ["even", "ring", "column"])
def test_every_window_at_each_thread_count(name, threads):
    check_large(name)


@pytest.mark.parametrize("side", [3, 5, 7])
@pytest.mark.parametrize("mode", [None, "mirror"])
def test_medians_of_small_squares_become_floats(side, mode, threads):
    values = np.random.default_rng(side).integers(0, 256, (2, 300, 600), np.uint8)
    got = ex.rolling(values, side, axis=(1, 2), center=True, mode=mode).median()
    for rows in (slice(0, 40), slice(-40, None)):
        expected = footprints.picks(
            values[:, rows].astype(float), np.ones((1, side, side), bool), [50], "mirror"
        )[0]
        assert_same(got[:, rows][:, 3:-3, 3:-3], expected[:, 3:-3, 3:-3])
    assert np.isnan(got).sum() == (0 if mode else values.size - 2 * (301 - side) * (601 - side))


@pytest.mark.parametrize("dtype", [np.uint8, np.float32])
def test_windows_of_more_cells_than_16_bits_count(dtype, isa):
    values = (footprints.scenes((330, 300))["smooth"] * 50 + 128).astype(dtype)
    got = ex.rolling(values, (271, 270), center=True, mode="reflect").percentile(30, method="lower")
    padded = np.pad(values, 135, "symmetric")
    for y, x in np.random.default_rng(0).integers(0, values.shape, (25, 2)):
        assert got[y, x] == np.sort(padded[y : y + 271, x : x + 270], None)[(271 * 270 - 1) * 3 // 10]


def random_case(seed):
    """Values of one to four dimensions, a window that may be larger than they are, and its options."""
    rng = np.random.default_rng(seed)
    ndim = int(rng.choice([1, 2, 2, 2, 3, 4]))
    shape = tuple(rng.integers(2, (30, 8, 4, 3)[ndim - 1] + 1, ndim).tolist())
    scenes = list(footprints.scenes(shape, seed).values())
    values = scenes[seed % len(scenes)]
    if values.dtype == np.float32 and rng.random() < 0.3:
        values = values.astype(np.float16)
    if rng.random() < 0.3:
        values = np.ma.MaskedArray(values, rng.random(shape) < 0.2)
    if rng.random() < 0.3:
        values = values.T[::-1]
    sizes = rng.integers(1, (40, 10, 5, 4)[ndim - 1], ndim)
    footprint = rng.random(sizes) < rng.choice([0.5, 1])
    footprint.flat[rng.integers(footprint.size)] = True
    before = rng.integers(0, sizes)
    options = {
        "mode": MODES[rng.integers(6)],
        "cval": 2,
        "least": int(rng.choice([1, 1, rng.integers(footprint.sum()) + 1])),
        "omit": rng.random() < 0.7,
    }
    windows = ex.rolling(
        values,
        footprint,
        center=True,
        origin=(before - sizes // 2).tolist(),
        mode=options["mode"],
        cval=2 if options["mode"] == "constant" else 0,
        min_periods=options["least"],
        nan_policy="omit" if options["omit"] else "propagate",
    )
    dtype = values.dtype if values.dtype.kind == "f" else np.dtype(float)
    return windows, dtype, functools.partial(footprints.each, values, footprint, before, **options)


def rounded(exact, dtype):
    return np.array([reference.rounded(value, dtype) for value in exact.flat], dtype).reshape(exact.shape)


def assert_exact(got, exact):
    assert got.shape == exact.shape
    assert all(a == b or (a != a and b != b) for a, b in zip(got.flat, exact.flat, strict=True))


@pytest.mark.parametrize("seed", range(105))
def test_every_definition_type_and_gap(seed):
    windows, dtype, each = random_case(seed)
    method, p = reference.METHODS[seed % 21], ["50", "12.5", "99.9", "100/3"][seed % 4]
    exact = each(lambda ordered, _: reference.of_sorted(ordered, p, method))
    assert_exact(windows.percentile(p, method=method, exact=True, default=math.nan), exact)
    if method not in reference.PICKING or np.nanmax(np.abs(exact.astype(float)), initial=0) < 2**53:
        assert_same(windows.percentile(p, method=method, default=math.nan), rounded(exact, dtype))


@pytest.mark.parametrize("seed", range(200, 245))
def test_mad_iqr_and_rank(seed):
    windows, dtype, each = random_case(seed)
    distances = each(lambda ordered, _: statistics_reference.mad(ordered))
    assert_same(windows.mad(), rounded(distances, dtype))
    assert_exact(windows.mad(exact=True), distances)
    ranges = each(lambda ordered, _: reference.of_sorted(ordered, 75) - reference.of_sorted(ordered, 25))
    assert_same(windows.iqr(), rounded(ranges, dtype))

    def rank(ordered, own):
        if own is np.ma.masked or own != own:
            return None
        return Fraction(
            50 * sum((value < own.item()) + (value <= own.item()) for value in ordered), len(ordered)
        )

    assert_same(windows.rank("mean"), rounded(each(rank), float))


def test_mad_across_tiles(isa):
    values = np.random.default_rng(1).integers(0, 1000, (90, 110))
    cells, _ = footprints.cut(values, RING, footprints.centre(RING), "wrap")
    expected = np.median(abs(cells - np.median(cells, -1, keepdims=True)), -1)  # quarters, which floats hold
    assert_same(ex.rolling(values, RING, center=True, mode="wrap").mad(), expected)


def test_a_window_ends_at_its_element_unless_centred():
    values = [[4, 9, 1, 7], [3, 12, 5, 2], [8, 5, 6, 0]]
    expected = [[4, 6.5, 5, 4], [3.5, 6.5, 7, 3.5], [5.5, 6.5, 5.5, 3.5]]
    assert ex.rolling(values, (2, 2), min_periods=1).median().tolist() == expected
    assert np.isnan(ex.rolling(values, (2, 2)).median()).sum() == 6


def test_sizes_and_footprints_follow_the_order_of_axis():
    cube = footprints.scenes((6, 7, 8))["noise"]
    footprint = np.array([[1, 1, 0], [0, 1, 1]], np.uint8)
    for window, whole in [((2, 3), (3, 1, 2)), (footprint, footprint.T[:, np.newaxis])]:
        assert_same(ex.rolling(cube, window, axis=(-1, 0)).median(), ex.rolling(cube, whole).median())
    assert_same(
        ex.rolling(cube, (1, 4, 1), center=True).median(), ex.rolling(cube, 4, axis=1, center=True).median()
    )
    assert_same(ex.rolling(cube, 3, mode="wrap").median(), ex.rolling(cube, (3, 1, 1), mode="wrap").median())


def test_a_shrinking_window_may_be_of_any_size():
    values = np.arange(12.0).reshape(3, 4)
    assert (ex.rolling(values, (10**30, 10**9), center=True, min_periods=1).median() == 5.5).all()
    assert np.isnan(ex.rolling(values, (10**30, 2)).median()).all()
    never_inside = np.pad(np.zeros((9, 9), bool), 1, constant_values=True)
    assert np.isnan(ex.rolling(values, never_inside, center=True, min_periods=1).median()).all()
    assert ex.rolling(np.empty((0, 4)), (3, 3), mode="wrap").percentile([1, 2]).shape == (2, 0, 4)


def test_results_keep_the_kind_of_the_values():
    numbers = np.array([[4, 9, 1], [3, 12, 5]])

    def medians(values, **options):
        return ex.rolling(values, (2, 2), mode="constant" if options else "nearest", **options).median()

    assert_same(medians(numbers.astype(">f4")), medians(numbers).astype(np.float32))
    assert_same(medians((2 * numbers).astype("M8[s]")), (2 * medians(numbers)).astype(int).astype("M8[s]"))
    assert (medians(numbers * units.km, cval=2000 * units.m) == medians(numbers, cval=2) * units.km).all()
    assert medians([[Decimal(int(n)) for n in row] for row in numbers])[1, 1] == Decimal("6.5")
    masked = ex.rolling(numbers, (2, 2)).median(default=np.ma.masked)
    assert masked.tolist() == [[None, None, None], [None, 6.5, 7.0]]


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("window", [(3, 4), (2, 30), RING], ids=["box", "wide", "ring"])
def test_dask_gives_the_same_bits(mode, window):
    values = footprints.scenes((2, 17, 19))["nan"]
    options = {"axis": (1, 2), "center": True, "mode": mode, "min_periods": 2, "nan_policy": "omit"}
    lazy = ex.rolling(da.from_array(values, (2, (8, 1, 8), 10)), window, **options).percentile([10, 50])
    assert isinstance(lazy, da.Array)
    assert_same(lazy.compute(scheduler="sync"), ex.rolling(values, window, **options).percentile([10, 50]))


def test_lazy_xarray_leaves_nan_out_as_it_does_in_memory():
    values = xr.DataArray(footprints.scenes((9, 9))["nan"])
    lazy = ex.rolling(values.chunk(5), (3, 3), min_periods=1).mad()
    assert_same(lazy.compute(scheduler="sync"), ex.rolling(values, (3, 3), min_periods=1).mad())


@pytest.mark.parametrize(
    ("window", "options", "error", "words"),
    [
        (np.zeros((3, 3), bool), {}, ValueError, r"footprint of shape \(3, 3\) is empty"),
        (np.zeros((0, 3), bool), {}, ValueError, r"footprint of shape \(0, 3\) is empty"),
        (np.full((3, 3), 0.5), {}, ValueError, "holds 0.5, but it takes no weights"),
        (np.ones((3, 3, 3), bool), {}, ValueError, r"shape=\(3, 3, 3\) has a length of 3"),
        ((3, 0), {}, ValueError, r"window=\(3, 0\) holds nothing"),
        ((3, 3, 3), {}, ValueError, r"window=\(3, 3, 3\) has a length of 3.*\(0, 1\)"),
        ((), {}, ValueError, r"window=\(\) has a length of 0"),
        ((3, 3), {"axis": 1}, ValueError, r"window=\(3, 3\) has a length of 2.*\(1,\)"),
        ((3, 3), {"axis": (1, 1)}, ValueError, "names an axis twice"),
        ((3, 2.5), {}, TypeError, r"window=\(3, 2.5\) is not a whole number"),
        (None, {"mode": "wrap"}, TypeError, "window=None is not a whole number"),
        ((3, 3), {"mode": "edge"}, ValueError, "mode='edge' is not one of"),
        ((3, 3), {"origin": 1}, ValueError, "needs center=True"),
        ((3, 3), {"origin": (0, 2), "center": True}, ValueError, r"origin=\(0, 2\) is outside.*-1 to 1"),
        ((3, 3), {"min_periods": 10}, ValueError, "min_periods=10 is more than the window's 9 cells"),
        ((3, 3), {"mode": "constant", "cval": 0.5}, ValueError, "cval=0.5 is not a value of int64"),
        ((3, 3), {"mode": "constant", "cval": datetime(2025, 1, 1)}, ValueError, "cval"),
        ((3, 3), {"cval": 7}, ValueError, "cval=7 .* mode='constant'"),
        ((3, 3), {"by": [1, 1, 2, 2]}, TypeError, "by= is for rows along one axis"),
        ((3, 3), {"closed": "left"}, TypeError, "closed= is for rows along one axis"),
        ((10**5, 10**5), {"mode": "wrap"}, ValueError, r"\(100000, 100000\) is past the limit"),
    ],
)
def test_errors_name_the_value(window, options, error, words):
    with pytest.raises(error, match=words):
        ex.rolling(np.ones((4, 5), np.int64), window, **options).median()


def test_nan_can_be_refused():
    with pytest.raises(ValueError, match=r"NaN or NaT at \[1, 0\]"):
        ex.rolling([[1, 2], [math.nan, 4]], (2, 2), nan_policy="raise").median()


@pytest.mark.parametrize("window", [(3001, 3001), footprints.disc(400)], ids=["box", "disc"])
def test_ctrl_c_stops_a_call(window):
    """Left alone, either call would take over a minute."""
    values = np.broadcast_to(np.random.default_rng(0).random(8000, np.float32), (8000, 8000))
    windows = ex.rolling(values, window, mode="reflect")
    threading.Timer(0.1, _thread.interrupt_main).start()
    with pytest.raises(KeyboardInterrupt):
        windows.median()
