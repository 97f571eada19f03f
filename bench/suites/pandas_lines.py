"""pandas' own lines beside the same with `.ex` typed in, at three sizes; and a script that nobody edits."""

import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

import exactile.pandas  # noqa: F401
from bench.harness import OURS, Row
from bench.lines import Contest, at_each_size

# "|" stands where `.ex` is typed. A pair is our line and the one that does its work in pandas.
LINES = [
    "x|.median()",
    "x|.quantile(0.95)",
    "x|.quantile([0.5, 0.95, 0.99])",
    "x|.rank()",
    "gappy|.median()",
    "wait|.median()",
    "when|.quantile(0.95)",
    "numbers|.median()",
    "mixed|.median()",
    "mixed|.quantile([0.5, 0.95])",
    "numbers|.rank(pct=True)",
    "numbers|.median(axis=1)",
    "numbers|.quantile(0.9, axis=1)",
    "numbers|.rank(axis=1)",
    "log.groupby('key').x|.median()",
    "log.groupby('route').x|.quantile(0.95)",
    "log.groupby('route').x|.quantile([0.5, 0.95, 0.99])",
    "log.groupby('category').x|.median()",
    "log.groupby(['route', 'key']).x|.median()",
    "log.groupby('route')[['x', 'n', 'gappy', 'wait']]|.median()",
    "log.groupby('key').x|.rank()",
    "x.resample('1h')|.median()",
    "x.resample('1h')|.quantile(0.95)",
    "log.groupby('route').x.resample('1D')|.quantile(0.95)",
    "x.rolling(101)|.median()",
    "x.rolling('1h')|.quantile(0.9)",
    "x.rolling(101)|.rank()",
    "x.rolling(101, step=10)|.median()",
    "numbers.rolling(21)|.median()",
    "x.expanding()|.median()",
    "log.groupby('route').x.rolling(21)|.median()",
    "log.groupby('route').x.rolling('1D')|.quantile(0.9)",
    ("x.ex.qcut(10)", "pd.qcut(x, 10, labels=False)"),
    ("x.ex.percentile_rank()", "x.rank(method='max', pct=True) * 100"),
    ("x.ex.iqr()", "x.quantile([0.25, 0.75]).diff().iloc[1]"),
    ("x.ex.mad()", "(x - x.median()).abs().median()"),
    ("x.ex.winsorize(5, 95)", "x.clip(*x.quantile([0.05, 0.95]))"),
    ("x.ex.trimmed_mean(0.1)", "x.sort_values().iloc[len(x) // 10 : -(len(x) // 10)].mean()"),
    ("log.groupby('route').x.ex.median(transform=True)", "log.groupby('route').x.transform('median')"),
]
# The most rows for the lines that take pandas seconds.
MOST_ROWS = {"numbers|.quantile(0.9, axis=1)": 1_000, "numbers.rolling(21)|.median()": 50_000}
UNEDITED = ["x.median()", "log.groupby('route').x.quantile(0.95)", "x.describe()", "pd.qcut(x, 10)"]
SCRIPT = """
import time
import numpy as np
import pandas as pd

rng, rows = np.random.default_rng(0), 2_000_000
routes = pd.Series([f"/route/{number}" for number in range(40)]).take(rng.integers(0, 40, rows)).array
log = pd.DataFrame(
    {"ms": rng.lognormal(size=rows), "route": routes, "user": rng.integers(0, 5_000, rows)},
    pd.date_range("2025-01-01", periods=rows, freq="s"),
)
start = time.perf_counter()
log.groupby("route").ms.quantile([0.5, 0.95, 0.99])
log.groupby("user").ms.transform("median")
log.groupby("user").ms.rank(pct=True)
log.ms.resample("5min").quantile(0.95)
log.ms.rolling("10min").quantile(0.9)
log.groupby("route").ms.rolling(101).median()
log.ms.rank()
print(time.perf_counter() - start)
"""


def rows() -> Iterator[Row]:
    yield from at_each_size(_typed_in, means=(1.5, 5, 10))
    yield from at_each_size(_accelerated)
    yield from _unedited()


def _typed_in(size: int) -> dict[str, Contest]:
    names, contests = data(size), {}
    for line in LINES:
        if size <= MOST_ROWS.get(line, size):
            ours, theirs = calls(line, names)
            contests[f"`{spelled(line)[0]}`"] = Contest(ours, {"pandas": theirs}, _check)
    return contests


def _accelerated(size: int) -> dict[str, Contest]:
    names, contests = data(size), {}
    for line in UNEDITED:
        call = eval(f"lambda: {line}", names)
        contests[f"`{line}` under `accelerate()`"] = Contest(call, {"pandas": call}, _check, accelerates=True)
    return contests


def _check(ours: object, theirs: object) -> None:
    np.testing.assert_allclose(_as_numbers(ours), _as_numbers(theirs), rtol=1e-6, atol=1)


def data(size: int) -> dict[str, object]:
    rng = np.random.default_rng(0)
    routes = pd.Series([f"/route/{number}" for number in range(20)]).take(rng.integers(0, 20, size)).array
    times = pd.date_range("2025-01-01", periods=size, freq="min", tz="UTC")
    log = pd.DataFrame(
        {
            "x": rng.lognormal(size=size),
            "y": np.where(rng.random(size) < 0.05, np.nan, rng.normal(size=size)),
            "n": rng.integers(0, 10_000, size),
            "m": rng.integers(0, 100, size),
            "single": rng.random(size, np.float32),
            "gappy": pd.arrays.IntegerArray(rng.integers(0, 10_000, size), rng.random(size) < 0.05),
            "wait": pd.to_timedelta(rng.integers(0, 10**9, size), "ns"),
            "when": times[rng.permutation(size)],
            "key": rng.integers(0, max(size // 500, 10), size),
            "route": routes,
            "category": pd.Categorical(routes),
        },
        times,
    )
    frames = {"numbers": log[["x", "y", "n", "m"]], "mixed": log[["x", "n", "single", "gappy"]]}
    return {"pd": pd, "log": log, **frames, **dict(log.items())}


def spelled(line: str | tuple[str, str]) -> tuple[str, str]:
    return line if isinstance(line, tuple) else (line.replace("|", ".ex"), line.replace("|", ""))


def calls(line: str | tuple[str, str], names: dict[str, object]) -> list:
    return [eval(f"lambda: {text}", names) for text in spelled(line)]


def _as_numbers(result: object) -> np.ndarray:
    result = result.cat.codes if hasattr(result, "cat") else result
    table = pd.DataFrame(result if np.ndim(result) else [result])
    return table.apply(pd.to_numeric).to_numpy(float, na_value=np.nan)


def _unedited() -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as folder:
        script = Path(folder, "script.py")
        script.write_text(SCRIPT, encoding="utf-8")
        commands = {
            OURS: [sys.executable, "-m", "exactile", "run", script],
            "pandas": [sys.executable, script],
        }

        inside, whole = {}, {}
        for name, command in commands.items():
            runs = [_run(command) for _ in range(3)]
            inside[name], whole[name] = map(statistics.median, zip(*runs, strict=True))
    yield Row("an unedited script of 7 lines, under `exactile run`", inside).at_least(4)
    yield Row("that script's whole process, with its imports and the making of its data", whole)


def _run(command: list) -> tuple[float, float]:
    """The seconds that the script printed, and those of its process."""
    start = time.perf_counter()
    printed = float(subprocess.run(command, capture_output=True, check=True).stdout)
    return printed, time.perf_counter() - start
