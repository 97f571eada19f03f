"""`exactile.ndimage`, against SciPy's filters and SciPy's own tests of them."""

import inspect
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import scipy.ndimage

import footprint_reference as footprints
from exactile import ndimage
from window_reference import assert_same

NAMES = ["median_filter", "percentile_filter", "rank_filter"]
MODES = ["reflect", "mirror", "nearest", "wrap", "constant", "grid-mirror", "grid-wrap", "grid-constant"]


@pytest.mark.parametrize("name", NAMES)
def test_the_arguments_are_scipys(name):
    def arguments(module):
        return [
            (own.name, own.kind, own.default)
            for own in inspect.signature(getattr(module, name)).parameters.values()
        ]

    assert arguments(ndimage)[:-1] == arguments(scipy.ndimage)


@pytest.mark.parametrize("seed", range(160))
def test_the_answers_are_scipys(seed):
    rng = np.random.default_rng(seed)
    ndim = 1 + seed % 3
    dtype = rng.choice(["?", "u1", "i1", "u2", ">i2", "u4", "i4", "i8", "f4", "f8"])
    values = rng.integers(0, 2 if dtype == "?" else 100, rng.integers(7, 15, ndim)).astype(dtype)
    axes = rng.choice(ndim, rng.integers(ndim) + 1, replace=False).tolist()
    sizes = rng.integers(3, 8, len(axes))
    options = {"mode": MODES[seed % 8], "origin": rng.integers(-1, 2, len(axes)).tolist(), "axes": axes}
    options["cval"] = 1 if dtype == "?" else rng.choice([0, 7, 50.5])
    # In one dimension, SciPy overlooks the holes in a footprint, and writes past a narrower output.
    if ndim > 1 and seed % 2:
        options["footprint"] = rng.random(sizes) < 0.6
        options["footprint"].flat[:3] = True
    else:
        options["size"] = sizes
    if ndim > 1 and seed % 5 == 0 and options["cval"] != 50.5:
        options["output"] = np.float32
    name = NAMES[rng.integers(3)]
    wanted = {
        "median_filter": (),
        "percentile_filter": (rng.integers(-100, 101),),
        "rank_filter": (rng.integers(-2, 2),),
    }
    assert_same(
        *(getattr(module, name)(values, *wanted[name], **options) for module in (ndimage, scipy.ndimage))
    )


def test_scipys_own_tests_pass(tmp_path):
    """They run from the installed package, in a process whose SciPy has our filters."""
    command = [sys.executable, "-m", "pytest", "-q", "-p", "scipy_with_our_filters", "-p", "no:cacheprovider"]
    command += ["--pyargs", "scipy.ndimage.tests.test_filters"]
    paths = [str(Path(__file__).parent), *sys.path]
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(paths), "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
    run = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, encoding="utf-8")
    assert run.returncode == 0, run.stdout + run.stderr
    assert int(run.stdout.splitlines()[-1].split()[0]) > 200, run.stdout


@pytest.mark.parametrize("shape", [(40, 50, 3), (2, 9, 11, 4), (40, 50, 6)])
@pytest.mark.parametrize("side", [3, 7, 9])
@pytest.mark.parametrize("mode", MODES[:5])
def test_colour_pictures(shape, side, mode):
    picture = np.random.default_rng(0).integers(0, 256, shape, np.uint8)
    got = ndimage.median_filter(picture, side, mode=mode, axes=(-3, -2))
    footprint = np.ones((1,) * (len(shape) - 3) + (side, side, 1), bool)
    assert_same(got, footprints.picks(picture, footprint, [50], mode)[0])
    assert got.flags.c_contiguous


def test_nan_spoils_its_windows_unless_it_is_left_out():
    values, box = footprints.scenes((30, 40))["nan"], np.ones((3, 3), bool)
    least, p30, median, most = footprints.picks(values, box, [0, 30, 50, 100], "reflect")
    assert_same(ndimage.median_filter(values, 3, nan_policy="omit"), median)
    assert_same(ndimage.percentile_filter(values, 30, 3, nan_policy="omit"), p30)
    for rank, expected in [(0, least), (4, median), (-1, most)]:
        assert_same(ndimage.rank_filter(values, rank, 3, nan_policy="omit"), expected)
    spoiled = scipy.ndimage.maximum_filter(np.isnan(values), 3)
    assert_same(ndimage.median_filter(values, 3), np.where(spoiled, np.nan, median))
    with pytest.raises(ValueError, match="hold a NaN"):
        ndimage.median_filter(values, 3, nan_policy="raise")


def test_a_constant_nan_that_is_left_out_shrinks_the_windows():
    values = footprints.scenes((20, 20))["bytes"]
    got = ndimage.median_filter(values, 5, mode="constant", cval=np.nan, nan_policy="omit")
    assert_same(got, footprints.picks(values, np.ones((5, 5), bool), [50], None)[0].astype(np.uint8))


def test_answers_are_exact_where_scipy_goes_through_floats():
    values = footprints.scenes((9, 9))["past 2**53"]
    assert_same(
        ndimage.median_filter(values, 3), footprints.picks(values, np.ones((3, 3), bool), [50], "reflect")[0]
    )
    assert int(375 * 18.4 / 100) == 68
    assert ndimage.percentile_filter(np.arange(375), 18.4, 375, mode="wrap")[0] == 69


def test_output_may_be_the_input_or_a_strided_array():
    values = footprints.scenes((200, 300))["noise"]
    expected, wide = ndimage.median_filter(values, 5), np.zeros((200, 600))
    ndimage.median_filter(values, 5, output=wide[:, ::2])
    assert ndimage.median_filter(values, 5, output=values) is values
    assert_same(values, expected)
    assert_same(wide[:, ::2], expected)


@pytest.mark.parametrize("values", [np.float32(3), np.zeros((0, 3)), np.ones((2, 2), np.float16)], ids=repr)
def test_odd_arrays_come_back_as_they_are(values):
    assert_same(ndimage.median_filter(values, 3), np.asarray(values))


@pytest.mark.parametrize(
    ("options", "error", "words"),
    [
        ({}, RuntimeError, "no footprint or filter size"),
        ({"size": 0}, RuntimeError, "=0 holds nothing"),
        ({"size": (3, 3, 3)}, RuntimeError, r"size=\(3, 3, 3\)"),
        ({"size": 2.5}, TypeError, "=2.5 is not a whole number"),
        ({"footprint": np.zeros((3, 3))}, RuntimeError, r"shape \(3, 3\) is empty"),
        ({"size": 3, "mode": "edge"}, RuntimeError, "mode='edge'"),
        ({"size": 3, "origin": 2}, ValueError, "origin=2"),
        ({"size": 3, "axes": (1, -1)}, ValueError, r"axes=\(1, -1\)"),
        ({"size": 3, "rank": 9}, RuntimeError, "rank=9 is outside a window of 9 cells"),
        ({"size": 3, "output": np.empty(3)}, RuntimeError, r"shape \(3,\)"),
        ({"size": 3, "nan_policy": "skip"}, ValueError, "nan_policy='skip'"),
        ({"size": 3, "input": np.ones(3, complex)}, TypeError, "complex128"),
        ({"size": 3, "input": np.ma.masked_equal([1, 2], 1)}, TypeError, "masked entries"),
    ],
)
def test_errors_name_the_value(options, error, words):
    with pytest.raises(error, match=words):
        ndimage.rank_filter(**{"input": np.ones((4, 4)), "rank": 1} | options)


def test_scipy_is_not_imported():
    script = (
        "import sys, exactile; exactile.ndimage.median_filter([1, 2], 3); sys.exit('scipy' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0


def test_the_errors_of_a_newcomer_name_the_argument_to_use():
    picture, disc = np.zeros((8, 8, 3)), np.ones((3, 3), bool)
    with pytest.raises(TypeError, match="pass it as footprint="):
        ndimage.median_filter(picture[..., 0], disc)
    for window in ({"size": (3, 3)}, {"footprint": disc}):
        with pytest.raises(RuntimeError, match=r"pass axes=\(0, 1\)"):
            ndimage.median_filter(picture, **window)
