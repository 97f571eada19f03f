"""Moving windows, beside bottleneck, Polars, SciPy, pandas and DuckDB.

The peers take seconds at this size. So all are first tried on a short stretch, and those that come close
to the best are timed once on the whole.
"""

import contextlib
import math
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

import bottleneck
import duckdb
import numpy as np
import pandas as pd
import polars as pl
from scipy import ndimage

import exactile as ex
from bench import processes
from bench.harness import OURS, Row, clock
from exactile import _kernel

SIZE = 5_000_000  # past the size of result that the allocator keeps for reuse
TRIAL = 100_000
MEDIAN, P95 = (0.5,), (0.95,)

Calls = dict[str, Callable[[], object]]


@dataclass(frozen=True)
class Case:
    values: np.ndarray
    window: int | str | None
    qs: tuple[float, ...] = MEDIAN
    times: np.ndarray | None = None
    keys: np.ndarray | None = None
    gaps: bool = False

    @property
    def least(self) -> int:
        return self.window if isinstance(self.window, int) and not self.gaps else 1

    def ours(self) -> np.ndarray:
        options = {"min_periods": self.least, "nan_policy": "omit" if self.gaps else None}
        return ex.rolling(self.values, self.window, times=self.times, by=self.keys, **options).quantile(
            self.qs
        )

    def shortened(self) -> "Case":
        if self.values.ndim == 2:
            return replace(self, values=self.values[:, : TRIAL // len(self.values)].copy())
        size = max(TRIAL, 2 * self.window) if isinstance(self.window, int) else TRIAL
        times, keys = (None if column is None else column[:size] for column in (self.times, self.keys))
        return replace(self, values=self.values[:size], times=times, keys=None if keys is None else keys % 10)


def rows() -> Iterator[Row]:
    rng = np.random.default_rng(0)
    noise = rng.normal(size=SIZE)
    walk, steps = noise.cumsum(), np.arange(SIZE, dtype=float)
    times = rng.exponential(0.3e9, SIZE).cumsum().astype("M8[ns]")
    gapped = np.where(rng.random(SIZE) < 0.05, np.nan, noise)
    targets = {
        **{f"noise, {size:,} rows": (Case(noise, size), 6) for size in (5, 25, 101, 1001)},
        **{f"a random walk, {size:,} rows": (Case(walk, size), 4) for size in (25, 1001)},
        "noise, 100,001 rows": (Case(noise, 100_001), 3),
        "noise, expanding": (Case(noise, None), 3),
        "5 minutes of irregular times": (Case(noise, "5m", times=times), 10),
        "1,000 groups, 101 rows": (Case(noise, 101, keys=rng.integers(0, 1000, SIZE)), 4),
        "2,000 series along axis 0, 101 rows": (Case(noise.reshape(-1, 2000), 101), 4),
        "5% NaN, 101 rows": (Case(gapped, 101, gaps=True), 4),
        "float32, 101 rows": (Case(noise.astype(np.float32), 101), 4),
        "int64, 101 rows": (Case(rng.integers(0, 10**6, SIZE), 101), 4),
    }
    for work, (case, target) in targets.items():
        yield compare(f"{work}, median", case).at_least(target)
    for work in ("noise, 25 rows", "noise, 1,001 rows", "noise, expanding", "5 minutes of irregular times"):
        case, target = targets[work]
        yield compare(f"{work}, p95", replace(case, qs=P95)).at_least(target)
    yield compare("noise, 101 rows, 3 percentiles", Case(noise, 101, (0.05, 0.5, 0.999))).at_least(4)

    never_slower = {
        "a random walk, 100,001 rows": Case(walk, 100_001),
        "a random walk, expanding": Case(walk, None),
        "a ramp, 100,001 rows": Case(steps, 100_001),
        "a sawtooth, 1,001 rows": Case(steps % 777, 1001),
        "a constant, 1,001 rows": Case(np.ones(SIZE), 1001),
        "3 distinct values, 100,001 rows": Case(np.sign(noise.round()), 100_001),
        "5% NaN, 5 rows": Case(gapped, 5, gaps=True),
        "a series of 1,000 values, 25 rows": Case(noise[:1000], 25),
    }
    for work, case in never_slower.items():
        yield compare(f"{work}, median", case).at_least(1)
    with _setting(_kernel.threads, _kernel.set_threads, 1):
        yield compare("noise, 101 rows, median, one thread", Case(noise, 101)).at_least(1)
    for isa in _kernel.available_isas()[:-1]:
        with _setting(_kernel.isa, _kernel.set_isa, isa):
            yield compare(f"noise, 101 rows, median, {isa} code", Case(noise, 101)).at_least(1)
    yield _scaling(noise)
    yield _memory()


def compare(work: str, case: Case) -> Row:
    short = case.shortened()
    trials = {name: _once(call) for name, call in _peers(short).items()}
    # The peers round more than once, so they only show that everyone does the same job.
    theirs = np.reshape(trials["pandas"][1], (len(case.qs), *short.values.shape))
    np.testing.assert_allclose(short.ours(), theirs, atol=1e-6)
    best = min(seconds for seconds, _ in trials.values())
    close = {name: call for name, call in _peers(case).items() if trials[name][0] < 1.4 * best}
    timed = clock if case.values.size < TRIAL else lambda call: _once(call)[0]
    return Row(work, {OURS: clock(case.ours, 0.2), **{name: timed(call) for name, call in close.items()}})


def _once(call: Callable[[], object]) -> tuple[float, object]:
    start = time.perf_counter()
    result = call()
    return time.perf_counter() - start, result


def _peers(case: Case) -> Calls:
    """Those that can do the job. Each gets its data in its own form beforehand."""
    peers = {"pandas": _pandas(case), "Polars": _polars(case)}
    if case.values.ndim == 1:
        peers["DuckDB"] = _duckdb(case)
    if case.times is None and case.keys is None:
        if case.qs == MEDIAN:
            window = case.window or len(case.values)
            peers["bottleneck"] = lambda: bottleneck.move_median(case.values, window, case.least, axis=0)
        if case.window and not case.gaps:
            peers["SciPy"] = lambda: [_scipy(case, q) for q in case.qs]
    return peers


def _pandas(case: Case) -> Callable[[], object]:
    frame = pd.DataFrame(case.values, case.times, copy=False)

    def call(q: float) -> pd.DataFrame:
        parts = frame if case.keys is None else frame.groupby(case.keys)
        window = case.window.replace("m", "min") if isinstance(case.window, str) else case.window
        windows = parts.rolling(window, min_periods=case.least) if window else parts.expanding()
        result = windows.median() if q == 0.5 else windows.quantile(q)
        return result if case.keys is None else result.droplevel(0).sort_index()

    return lambda: [call(q) for q in case.qs]


def _polars(case: Case) -> Callable[[], object]:
    frame = pl.from_numpy(case.values.reshape(len(case.values), -1), orient="row")
    frame = frame.fill_nan(None) if case.gaps else frame
    values = pl.col(frame.columns)
    extra = {"time": case.times, "key": case.keys}
    frame = frame.with_columns(
        pl.Series(name, column) for name, column in extra.items() if column is not None
    )

    def expression(q: float) -> pl.Expr:
        if case.times is not None:
            return values.rolling_quantile_by("time", case.window, quantile=q, interpolation="linear")
        rolled = values.rolling_quantile(q, "linear", case.window or len(frame), min_samples=case.least)
        return rolled if case.keys is None else rolled.over("key")

    return lambda: frame.select(expression(q).name.suffix(f" {q}") for q in case.qs)


def _duckdb(case: Case) -> Callable[[], object]:
    columns = {"x": case.values, "time": case.times, "key": case.keys}
    frame = pl.DataFrame(
        {name: column for name, column in columns.items() if column is not None}, nan_to_null=True
    )
    if case.times is not None:
        rows = "ORDER BY time RANGE INTERVAL 5 MINUTES PRECEDING"
    else:
        rows = f"ROWS {case.window - 1 if case.window else 'UNBOUNDED'} PRECEDING"
    groups = "" if case.keys is None else "PARTITION BY key"
    database = duckdb.connect()
    database.register("data", frame.to_arrow())
    qs = list(case.qs) if len(case.qs) > 1 else case.qs[0]
    query = f"SELECT quantile_cont(x, {qs}) OVER ({groups} {rows}) FROM data"
    return lambda: database.sql(query).to_arrow_table()


def _scipy(case: Case, q: float) -> np.ndarray:
    """`rank_filter` picks one rank, so a place between two takes two calls. Only its 1-D form is fast."""
    if case.values.ndim == 2:
        return np.array([_scipy(replace(case, values=series), q) for series in case.values.T])
    place = round((case.window - 1) * q, 9)
    lower = ndimage.rank_filter(case.values, math.floor(place), case.window)
    if place % 1 == 0:
        return lower
    return lower + (ndimage.rank_filter(case.values, math.ceil(place), case.window) - lower) * (place % 1)


@contextlib.contextmanager
def _setting(get: Callable, put: Callable, value: object) -> Iterator[None]:
    before = get()
    put(value)
    try:
        yield
    finally:
        put(before)


def _scaling(noise: np.ndarray) -> Row:
    # Both sizes are past the caches, and past the size that the allocator keeps for reuse.
    small, large = (clock(Case(values, 1001).ours) for values in (noise, np.tile(noise, 10)))
    return Row("noise, 1,001 rows, median of 50 million", {OURS: large}).within(
        12, small, "the time for 5 million"
    )


def _memory() -> Row:
    setup = f"import numpy as np, exactile as ex; x = np.random.default_rng(0).normal(size={SIZE}); "
    bare, rolled = (
        processes.run(processes.python(setup + call)) for call in ("x + 1", "ex.rolling(x, 1001).median()")
    )
    extra = (rolled.peak_bytes - bare.peak_bytes) / 2**20
    row = Row("noise, 1,001 rows, median, as a whole process", {OURS: rolled.seconds})
    return row.expect(
        "under 2 MiB a thread", extra < 2 * _kernel.threads() + 2, f"{extra:.1f} MiB beyond the result"
    )
