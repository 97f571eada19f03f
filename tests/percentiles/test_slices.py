"""Axes, layouts and `out`: each slice equals the reference, and shapes and types equal NumPy's."""

import itertools
import tracemalloc

import numpy as np
import pytest
import xarray as xr

import exactile as ex
import reference
from exactile import _kernel
from samples import NUMERIC_TYPES, any_bits, assert_identical, expected

PS = [0, 30, 50, 95]
AXES = [None, 0, 1, -1, (0, 1), (2, 0), (0, 1, 2), ()]


def by_slices(array, axis, ps=PS, method="linear"):
    """Leaves out NaN and masked entries."""
    axes = range(array.ndim) if axis is None else np.atleast_1d(np.array(axis, int)).tolist()
    moved = np.ma.asarray(array).transpose(
        [a for a in range(array.ndim) if a not in np.mod(axes, array.ndim)] + list(axes)
    )
    outer = moved.shape[: array.ndim - len(axes)]
    rows = [moved[(*index, ...)].compressed() for index in np.ndindex(outer)]
    rows = [row[row == row].astype(row.dtype.newbyteorder("=")) for row in rows]
    return np.array([expected(row, ps, method) for row in rows]).T.reshape(len(ps), *outer)


def read_only(array):
    array.flags.writeable = False
    return array


def unaligned(array):
    packed = np.zeros(array.shape, [("pad", "u1"), ("value", array.dtype)])
    packed["value"] = array
    return packed["value"]


LAYOUTS = {
    "c": lambda a: a,
    "fortran": np.asfortranarray,
    "strided": lambda a: a[::2, :, ::3],
    "reversed": lambda a: a[::-1, :, ::-1],
    "swapped": lambda a: a.astype(a.dtype.newbyteorder("S")),
    "read-only": read_only,
    "unaligned": unaligned,
    "broadcast": lambda a: np.broadcast_to(a[:, :1], a.shape),
}


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("dtype", ["f8", "f4", "i2", "u8"])
def test_any_layout_and_axes(driver, layout, dtype):
    array = LAYOUTS[layout](any_bits(np.random.default_rng(1), 3 * 2 * 19, dtype).reshape(3, 2, 19))
    for axis in AXES[:-1]:
        assert_identical(ex.percentile(array, PS, axis=axis), by_slices(array, axis))


@pytest.mark.parametrize("dtype", ["f8", "f4", "f2", "i8", "u4", "i1"])
def test_short_slices_of_every_length(isa, dtype):
    """Their sorting networks differ by length, and 67 of them leave the last vector part full."""
    rng = np.random.default_rng(8)
    longest = _kernel.longest_short_row()
    for length in (*range(1, 20), 31, 32, 33, 65, longest, longest + 1):
        array = any_bits(rng, 67 * length, dtype).reshape(67, length)
        ordered, ranks = np.sort(array).T, np.arange(length) / max(length - 1, 1)
        assert np.array_equal(ex.quantile(array, ranks, axis=1, method="lower"), ordered)
        assert np.array_equal(ex.quantile(array.T.copy(), ranks, axis=0, method="lower"), ordered)


@pytest.mark.parametrize("axis", [0, 1])
def test_many_slices_with_gaps(isa, threads, axis):
    rng = np.random.default_rng(2)
    array = rng.integers(-50, 50, (700, 1000) if axis else (1000, 700)) * 0.1
    array[rng.random(array.shape) < 0.05] = np.nan
    array[3], array[:, 5] = np.nan, np.nan
    ours = ex.nanpercentile(array, PS, axis=axis)
    assert_identical(ours[:, ::31], by_slices(array[::31] if axis else array[:, ::31], axis))
    assert_identical(
        ex.nanpercentile(array, PS, axis=axis, method="lower")[:, 6:],
        np.nanpercentile(array[6:] if axis else array[:, 6:], PS, axis=axis, method="lower"),
    )


@pytest.mark.parametrize("method", reference.METHODS)
def test_slices_of_differing_counts(driver, method):
    rng = np.random.default_rng(3)
    array = rng.normal(size=(14, 13))
    array[np.triu_indices(13)] = np.nan
    ours = ex.nanpercentile(array, PS, axis=1, method=method, default=np.nan)
    assert_identical(ours, by_slices(array, 1, PS, method))


@pytest.mark.parametrize("dtype", ["f8", "i8", "u1"])
def test_masked_slices(driver, dtype):
    rng = np.random.default_rng(4)
    array = np.ma.array(any_bits(rng, 300, dtype).reshape(2, 3, 50), mask=rng.random((2, 3, 50)) < 0.4)
    if dtype == "f8":
        array.data[array.mask] = np.nan  # hidden, so it must not propagate
    if dtype == "i8":
        array.data[..., ::7] = -(2**63)
    for axis in AXES[:-1]:
        assert_identical(ex.percentile(array, PS, axis=axis), by_slices(array, axis))


def test_nan_policies_by_slice(driver):
    array = np.array([[1, np.nan, 3], [4, 5, 9], [np.nan] * 3])
    assert_identical(ex.median(array, axis=1), np.array([np.nan, 5, np.nan]))
    assert_identical(ex.median(array, axis=1, default=-1), np.array([np.nan, 5, np.nan]))
    assert_identical(ex.median(array, axis=1, nan_policy="omit", default=-1), np.array([2.0, 5, -1]))
    assert ex.nanmedian(array, axis=1, default=None).tolist() == [2, 5, None]
    with pytest.raises(ValueError, match="nan_policy='omit'"):
        ex.median(array, axis=1, nan_policy="raise")


@pytest.mark.parametrize(
    "name", ["percentile", "quantile", "median", "nanpercentile", "nanquantile", "nanmedian"]
)
def test_shapes_and_types_match_numpy(name):
    qs = [()] if "median" in name else [(1,), ([0, 1],), ([[0], [1]],), (np.array(1.0),)]
    for dtype, axis, keepdims, q in itertools.product(NUMERIC_TYPES[:-1], AXES[:-1], [False, True], qs):
        array = np.arange(24).reshape(2, 3, 4).astype(dtype)
        if name.startswith("nan") and np.ndim(q[0] if q else 0) > 1 and axis is not None:
            continue  # NumPy's nan functions have misplaced the axes of such a q
        ours, theirs = (getattr(lib, name)(array, *q, axis=axis, keepdims=keepdims) for lib in (ex, np))
        assert (type(ours) is np.ndarray, ours.shape) == (type(theirs) is np.ndarray, theirs.shape)
        assert ours.dtype == (dtype if dtype[0] == "f" else "f8")
        if "median" in name or dtype == "f8":
            assert ours.dtype == theirs.dtype


def test_arguments_by_position_as_in_numpy():
    array, out = np.arange(6.0).reshape(2, 3), np.empty((2, 1))
    assert ex.percentile(array, 75, 1, out, True, "lower", True) is out
    assert out.tolist() == [[1], [4]]
    assert ex.median(array, 1, None, True, True).tolist() == [[1], [4]]
    assert array.tolist() == [[0, 1, 2], [3, 4, 5]]
    assert ex.percentile(7, 50) == ex.percentile(np.array(7.0), 50) == 7
    assert ex.percentile(array, []).shape == (0,)
    assert ex.percentile(np.empty((0, 3)), [1, 2], axis=1).shape == (2, 0)
    assert_identical(ex.median(array, axis=()), array)
    assert ex.median([[1, 2**70], [3, None]], axis=0, exact=True).tolist() == [2, 2**70]


@pytest.mark.parametrize(("values", "default"), [([1.0], np.int64(2**53 + 1)), ([1], np.float64(2**63))])
def test_a_default_that_the_result_type_would_change(values, default):
    result = ex.percentile(values, [50, 200], method="lower", default=default)
    assert int(result[1]) == int(default)


def test_a_narrower_out_is_rounded_once():
    halfway = 1 + 2.0**-24  # between two float32; the true median lies just above it
    out = np.empty((), np.float32)
    ex.median(np.array([halfway, np.nextafter(halfway, 2)]), out=out)
    assert out == np.float32(1 + 2.0**-23)


def test_memory_mapped(tmp_path):
    array = np.random.default_rng(5).normal(size=(6, 9))
    np.save(tmp_path / "a.npy", array)
    assert_identical(ex.percentile(np.load(tmp_path / "a.npy", "r"), PS, axis=0), by_slices(array, 0))


def test_xarray():
    data = xr.DataArray([[1, np.nan, 4], [2, 6, 7]], dims=["x", "y"])
    assert data.reduce(ex.nanpercentile, "y", q=50).values.tolist() == [2.5, 6]
    assert data.reduce(ex.nanmedian).item() == ex.median(data) == ex.median(data.chunk(x=1)) == 4


@pytest.mark.parametrize("axis", [0, 1])
def test_slices_need_less_than_a_copy(axis):
    array = np.random.default_rng(6).random((2000, 2000))
    tracemalloc.start()
    ex.percentile(array, PS, axis=axis)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < array.nbytes / 2


@pytest.mark.parametrize("statistic", [ex.median, ex.iqr, ex.mad])
def test_an_array_with_no_slices(statistic):
    assert statistic(np.empty((2, 0, 5), order="F"), axis=2).shape == (2, 0)
