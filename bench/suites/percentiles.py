"""One array: each peer gets its own container, and the conversion is not timed."""

import subprocess
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from types import ModuleType

import duckdb
import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.compute as pc
import reducers
from scipy import stats

import exactile as ex
from bench.harness import OURS, Row, clock, race
from exactile import _kernel

SIZE = 10_000_000
FOUR = [50, 95, 99, 99.9]
FASTEST = ("Polars", "reducers")

PEAK_MEMORY = """
import pathlib, numpy as np, exactile as ex
def peak():  # not `ru_maxrss`, which starts at the parent's
    return 1024 * int(pathlib.Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0])
values = np.random.default_rng(0).random(100_000_000)
before = peak()
ex.percentile(values, [50, 95, 99, 99.9])
print((peak() - before) / values.nbytes)
"""


def peers(values: np.ndarray, ps: list[float], only: tuple[str, ...] = ()) -> dict[str, Callable[[], object]]:
    """Each one's quickest call for the job. NaN is omitted, or given as null where that is quicker."""
    qs, gaps = [p / 100 for p in ps], values.dtype.kind == "f" and bool(np.isnan(values).any())
    series, array = pl.Series(values, nan_to_null=True), pa.array(values, from_pandas=True)
    database = duckdb.connect()
    if not only:
        database.from_arrow(pa.table({"x": array})).create("data")

    def like_numpy(library: ModuleType) -> Callable[[], object]:
        if ps == [50]:
            return partial(library.nanmedian if gaps else library.median, values)
        return partial(library.nanpercentile if gaps else library.percentile, values, ps)

    calls = {
        "NumPy": like_numpy(np),
        "reducers": like_numpy(reducers),
        "SciPy": lambda: stats.quantile(values, qs, nan_policy="omit" if gaps else "propagate"),
        "Polars": series.median if ps == [50] else lambda: series.quantile(qs, "linear"),
        "PyArrow": lambda: pc.quantile(array, qs),
        "DuckDB": lambda: database.execute(f"SELECT quantile_cont(x, {qs}) FROM data").fetchall(),
    }
    return {name: calls[name] for name in only or calls}


def contest(work: str, values: np.ndarray, ps: list[float], only: tuple[str, ...] = ()) -> Row:
    calls = peers(values, ps, only)
    ours = (lambda: ex.nanmedian(values)) if ps == [50] else lambda: ex.nanpercentile(values, ps)
    np.testing.assert_allclose(ours(), calls["Polars"](), rtol=1e-5)
    return race(work, ours, calls)


@contextmanager
def instruction_set(name: str) -> Iterator[None]:
    before = _kernel.isa()
    _kernel.set_isa(name)
    try:
        yield
    finally:
        _kernel.set_isa(before)


def rows() -> Iterator[Row]:
    rng = np.random.default_rng(0)
    values = rng.random(SIZE)
    for name, ps in (("median", [50]), ("p50, p95, p99 and p99.9", FOUR)):
        row = contest(f"10 million float64, {name}", values, ps)
        row.beside(1.1, partial(ex.percentile, values, ps), values.max, "the time of `x.max()`")
        yield row.at_least(2.5).at_least(20, "NumPy")
        for isa in _kernel.available_isas()[:-1]:
            with instruction_set(isa):
                seconds = clock(partial(ex.percentile, values, ps))
            slower = Row(f"the same, {isa} path", {**row.seconds, OURS: seconds})
            yield slower.at_least(5, "NumPy") if isa == "portable" else slower.at_least(1)

    random = row.seconds[OURS]
    ordered = np.sort(values)
    shapes = {
        "sorted": ordered,
        "reversed": ordered[::-1].copy(),
        "constant": np.full(SIZE, 0.5),
        "10 distinct values": (values * 10).round() % 10,
    }
    for name, shaped in shapes.items():
        yield contest(
            f"10 million, {name}, 4 percentiles", shaped, FOUR, ("NumPy", "PyArrow", *FASTEST)
        ).within(2, random, "the time on random data")
    del ordered, shapes, shaped

    others = {
        "float32": values.astype("f4"),
        "int64": rng.integers(-(2**62), 2**62, SIZE),
        "float64 with 5% NaN": np.where(rng.random(SIZE) < 0.05, np.nan, values),
    }
    for name, typed in others.items():
        yield contest(f"10 million {name}, median", typed, [50], ("NumPy", *FASTEST)).at_least(2.5)
    del others, typed

    cuts = np.linspace(0, 100, 1001)
    np.testing.assert_allclose(ex.percentile(values, cuts), np.percentile(np.sort(values), cuts))
    yield race(
        "10 million float64, 1,001 cut points",
        lambda: ex.percentile(values, cuts),
        {"`np.sort`": lambda: np.sort(values)},
    ).at_least(1)

    few = values[:100].copy()
    row = race(
        "100 values, p95",
        lambda: ex.percentile(few, 95),
        {"NumPy": lambda: np.percentile(few, 95), "reducers": lambda: reducers.percentile(few, 95)},
    )
    yield row.at_least(10, "NumPy").at_least(1)

    large = rng.random(10 * SIZE)
    row = contest("100 million float64, 4 percentiles", large, FOUR, FASTEST)
    growth, to_max = row.seconds[OURS] / random, row.seconds[OURS] / clock(large.max)
    del large
    extra = float(subprocess.run([sys.executable, "-c", PEAK_MEMORY], capture_output=True, check=True).stdout)
    row.expect(
        "within 12x the time for 10 million, or 2x `x.max()`",
        growth <= 12 or to_max <= 2,
        f"{to_max:.2f}x the time of `x.max()`",
    )
    yield row.expect("extra memory under 10%", extra < 0.1, f"{extra:.1%} extra memory")
