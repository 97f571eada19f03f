"""The kernel answers everyday calls by itself. It must give what the pipeline gives, or decline."""

import copy
import itertools
from functools import partial

import numpy as np
import pandas as pd
import polars as pl
import pytest

import exactile as ex
from exactile import _kernel
from exactile.percentiles import functions

CALLS = {
    "percentile": lambda values, **options: ex.percentile(values, [30, 90], **options),
    "iqr": ex.iqr,
    "mad": ex.mad,
    "trimmed_mean": lambda values, **options: ex.trimmed_mean(values, 0.2, **options),
    "uneven trimmed_mean": lambda values, **options: ex.trimmed_mean(values, (0, 0.7), **options),
    "winsorize": lambda values, **options: ex.winsorize(values, 10, 75, **options),
    "rank of one": lambda values, **options: ex.percentile_rank(values, 2, kind="mean", **options),
    "rank of each": lambda values, **options: ex.percentile_rank(values, values, kind="strict", **options),
    "summary": ex.summary,
}


def outcome(call):
    """Everything about a result, or about the error."""
    try:
        result = call()
    except (ValueError, TypeError, OverflowError) as error:
        return type(error), str(error)
    parts = result.values() if isinstance(result, dict) else [result]
    return [
        (type(part), np.asarray(part).dtype, np.shape(part), repr(np.asarray(part).tolist()))
        for part in parts
    ]


def answered_directly(monkeypatch, calls):
    """Checks each call with and without the kernel's own way, and counts those that it answered."""
    real, answers = _kernel.answer_directly, []

    def noting(*arguments):
        answers.append(real(*arguments))
        return answers[-1]

    for call in calls:
        outcomes = []
        for stand_in in (noting, lambda *_: None):
            monkeypatch.setattr(_kernel, "answer_directly", stand_in)
            monkeypatch.setattr(functions, "answer_directly", stand_in)
            outcomes.append(outcome(call))
        assert outcomes[0] == outcomes[1]
    return sum(answer is not None for answer in answers)


def flat_arrays(rng):
    for size in (1, 4, 41, 300):
        noise = rng.normal(size=size) * 3
        yield from (
            noise,
            noise.astype("f4"),
            noise.astype("f2"),
            noise.astype("i8"),
            abs(noise).astype("u1"),
        )
        yield rng.choice([-np.inf, -0.0, 1e308, 2, np.inf, np.nan], size)
        yield 2**62 + rng.integers(0, 9, size)
    yield np.full(5, np.nan)


@pytest.mark.parametrize("name", CALLS)
def test_flat_containers(name, monkeypatch):
    options = [{}, {"nan_policy": "omit"}, {"nan_policy": "raise"}]
    if "rank" not in name and "trimmed" not in name:
        options += [{"method": "lower"}, {"method": "excel.exc"}]
    if name != "winsorize":
        options += [{"nan_policy": "omit", "default": -1}]
    calls = [
        partial(CALLS[name], wrap(array), **own)
        for array in flat_arrays(np.random.default_rng(0))
        for wrap in (np.flip, np.ndarray.tolist, pd.Series, pl.Series)
        for own in options
        if wrap is np.flip or (array.itemsize == 8 and len(array) < 100)
    ]
    assert answered_directly(monkeypatch, calls) > len(calls) / 5


@pytest.mark.parametrize("name", list(CALLS)[:4])
def test_axes(name, monkeypatch):
    cube = np.random.default_rng(1).normal(size=(9, 4, 16))
    cube[0, 1, 2] = np.nan
    axes = [None, 0, -1, (1, 2), (1, 0), (0, 2), (0, 1, 2), (), (1, 1), 3]
    calls = [
        lambda array=array, axis=axis, keepdims=keepdims: CALLS[name](array, axis=axis, keepdims=keepdims)
        for array, axis, keepdims in itertools.product(
            [cube, cube.T, cube[::-1, :, ::2]], axes, [False, True]
        )
    ]
    assert answered_directly(monkeypatch, calls) > len(calls) / 3


def test_times_and_masked_values(monkeypatch):
    ticks = np.random.default_rng(3).integers(-50, 50, 12)
    arrays = [ticks.astype(dtype) for dtype in ("m8[ns]", "M8[D]", "M8[M]", "m8[5s]", ">m8[s]")]
    arrays += [np.append(arrays[1], np.datetime64("NaT")), np.ma.masked_less(arrays[0], arrays[0][3])]
    arrays += [np.ma.masked_less(ticks.reshape(3, 4), limit) for limit in (-99, 0, 99)]
    calls = [
        partial(ex.percentile, array, p, **options)
        for array, p in itertools.product(arrays, [35, [0, 35]])
        for options in ({}, {"method": "lower"}, {"nan_policy": "omit"})
    ]
    assert answered_directly(monkeypatch, calls) > len(calls) / 2


def test_a_table_needs_an_axis():
    for call in (ex.mad, CALLS["trimmed_mean"]):
        with pytest.raises(ValueError, match="axis=0"):
            call(np.ones((3, 3)))


@pytest.mark.parametrize(
    "options", [{}, {"center": True, "min_periods": 2, "nan_policy": "omit"}, {"closed": "left"}]
)
def test_windows(options, monkeypatch):
    questions = [
        lambda windows: windows.percentile([10, 50]),
        lambda windows: windows.quantile(0.5, method="lower"),
        lambda windows: windows.iqr(),
        lambda windows: windows.mad(),
        lambda windows: copy.deepcopy(windows).rank("mean"),
        lambda windows: windows.rank("mean"),
    ]
    calls = [
        lambda array=array, ask=ask: ask(ex.rolling(array, 4, **options))
        for array, ask in itertools.product(flat_arrays(np.random.default_rng(2)), questions)
    ]
    assert answered_directly(monkeypatch, calls) > len(calls) / 3
