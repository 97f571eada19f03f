"""Each error names the value, and what would work."""

import datetime as dt
import os
import subprocess
import sys
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import exactile as ex

AWARE = dt.datetime(2024, 1, 1, tzinfo=dt.UTC)


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: ex.median(["1", "2"]), TypeError, "'1'.*use an int"),
        (lambda: ex.median(None), TypeError, "None.*empty list"),
        (lambda: ex.median("123"), TypeError, "'123'"),
        (lambda: ex.median([1, 2j]), TypeError, "2j"),
        (lambda: ex.median(np.array(["fast"])), TypeError, "'fast'.*astype"),
        (lambda: ex.median(np.array([1j])), TypeError, "1j.*real"),
        (lambda: ex.median(pd.Series(["fast"])), TypeError, "'fast'"),
        (lambda: ex.median(pl.Series(["fast"])), TypeError, "'fast'"),
        (lambda: ex.median(pa.array(["fast"])), TypeError, "'fast'"),
        (lambda: ex.median(pl.col("ms")), TypeError, "Series"),
        (lambda: ex.median({"a": 1}), TypeError, r"\.values\(\)"),
        (lambda: ex.median([[1, 2], [3]]), ValueError, "differ in shape"),
        (lambda: ex.median([AWARE, dt.datetime(2024, 1, 1)]), TypeError, "time zone"),
        (lambda: ex.median([AWARE, 1]), TypeError, "one kind"),
        (lambda: ex.median([AWARE], exact=True), TypeError, "exact=True"),
        (lambda: ex.median([Decimal("1e999999999")]), ValueError, "exponent"),
        (lambda: ex.median([10**400]), OverflowError, "exact=True"),
        (lambda: ex.median([]), ValueError, "no values.*default="),
        (lambda: ex.median(np.empty((2, 0)), axis=1), ValueError, "no values"),
        (lambda: ex.percentile([1], 101), ValueError, r"p=101 is outside \[0, 100\]"),
        (lambda: ex.percentile([1], [5, -1e-20]), ValueError, "p=-1e-20"),
        (lambda: ex.quantile([1], 95), ValueError, "q=95 .*q=0.95"),
        (lambda: ex.percentile([1], np.nan, default=0), ValueError, "p=nan.*0 to 100"),
        (lambda: ex.percentile([1], "high"), ValueError, "'high'.*99.9"),
        (lambda: ex.percentile([1], "1e999999999"), ValueError, "exponent"),
        (lambda: ex.percentile([1], None), TypeError, "p: None"),
        (lambda: ex.percentile([1], [[1], [2, 3]]), ValueError, "ragged"),
        (lambda: ex.median([1], method="linaer"), ValueError, "'linaer'.* linear"),
        (lambda: ex.median([1], method=10), ValueError, "10.*1 to 9"),
        (lambda: ex.median([1], method=["linear"]), TypeError, "method="),
        (lambda: ex.percentile([1, 2, 3], 99, method="excel.exc"), ValueError, "p=99 for 3 values.*25 to 75"),
        (lambda: ex.median([1], nan_policy="skip"), ValueError, "'skip'.*'omit'"),
        (lambda: ex.median([1], axis=1), np.exceptions.AxisError, "axis 1"),
        (lambda: ex.median([[1]], axis=(0, -2)), ValueError, "twice"),
        (lambda: ex.median([[1]], axis=0, out=np.empty(2)), ValueError, r"shape \(2,\)"),
        (lambda: ex.median([[1, 2]], axis=1, out=np.empty(1, int)), TypeError, "can't hold"),
    ],
)
def test_errors(call, error, message):
    with pytest.raises(error, match=message):
        call()


def run_python(code, **variables):
    environment = {**os.environ, **variables}
    return subprocess.run([sys.executable, "-c", code], env=environment, capture_output=True, text=True)


def test_the_environment_chooses_the_instruction_set_and_threads():
    code = "from exactile import _kernel as k; print(k.isa(), k.threads())"
    assert run_python(code, EXACTILE_ISA="Portable", EXACTILE_THREADS="3").stdout == "portable 3\n"
    assert "EXACTILE_ISA=mmx is not available" in run_python(code, EXACTILE_ISA="mmx").stderr
    assert "EXACTILE_THREADS=0 is not" in run_python(code, EXACTILE_THREADS="0").stderr


def test_importing_loads_numpy_and_nothing_heavier():
    code = "import sys, numpy; old = {*sys.modules}; from exactile import *; print(*{*sys.modules} - old)"
    loaded = {name.partition(".")[0] for name in run_python(code).stdout.split()}
    assert loaded - set(sys.stdlib_module_names) - {"numpy"} == {"exactile", "lazy_loader"}
