"""How often `--fail-if worse` fails, in seeded trials of `compare_files` with its defaults."""

import functools
import multiprocessing
import tempfile
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np

from bench import harness
from bench.harness import Row
from exactile import compare_files

RUNS, REQUESTS = 5, 1000
# Changes the first benchmark or route of the side after, in place. It has a row for each run.
Fault = Callable[[np.ndarray, np.random.Generator], object]
Trial = Callable[[np.random.Generator], bool]


def times(*factors: float) -> Fault:
    """One factor for all the runs, or one for each."""
    return lambda runs, rng: np.multiply(runs.T, factors, out=runs.T)


NO_FAULT = times(1)


def share_of_requests(share: float, factor: float) -> Fault:
    return lambda runs, rng: np.multiply(runs, factor, out=runs, where=rng.random(runs.shape) < share)


def benchmarks(count: int, repeats: int, fault: Fault = NO_FAULT, noise: float = 0.03) -> Trial:
    """A report of Go's a side. One repeat in a hundred is an outlier, which takes 1.2 to 2 times as long."""

    def trial(rng: np.random.Generator) -> bool:
        shape = (2, count, repeats)
        values = 1000 * rng.lognormal(0, noise, shape)
        values *= np.where(rng.random(shape) < 0.01, rng.uniform(1.2, 2, shape), 1)
        fault(values[1, 0], rng)
        with tempfile.TemporaryDirectory() as folder:
            paths = [Path(folder, name) for name in ("before.txt", "after.txt")]
            for path, side in zip(paths, values.tolist(), strict=True):
                lines = (
                    f"Benchmark{name}\t100\t{time:.2f} ns/op\n"
                    for name, own in enumerate(side)
                    for time in own
                )
                path.write_text("".join(lines), encoding="utf-8")
            return bool(compare_files(*paths, fail_if="worse").failures)

    return trial


def load_tests(
    routes: int,
    noise: float,
    fault: Fault = NO_FAULT,
    runs: int = RUNS,
    requests: int = REQUESTS,
    apart: bool = False,
) -> Trial:
    """Lognormal times. Each run has its own speed, and if `apart`, each route has one in each run."""

    def trial(rng: np.random.Generator) -> bool:
        values = rng.lognormal(3, 0.5, (2, routes, runs, requests)) * rng.lognormal(
            0, noise, (2, routes if apart else 1, runs, 1)
        )
        fault(values[1, 0], rng)
        keys = np.repeat(np.arange(routes), requests)
        sides = ([{"route": keys, "ms": side[:, run].ravel()} for run in range(runs)] for side in values)
        return bool(compare_files(*sides, "ms", by="route", fail_if="worse").failures)

    return trial


def lost_throughput(rng: np.random.Generator) -> bool:
    def run(share: float) -> dict[str, np.ndarray]:
        routes = np.repeat(np.arange(10), rng.poisson(REQUESTS * np.array([share] + [1] * 9)))
        return {"route": routes, "ms": rng.lognormal(3, 0.5, len(routes))}

    sides = ([run(share) for _ in range(RUNS)] for share in (1, 0.5))
    return bool(compare_files(*sides, "ms", by="route", p=99, fail_if="worse").failures)


WILD_RUN = times(1.3, 1.3, 1.3, 1.3, 13)
# Each case, and how many trials it gets.
SAME_CODE = {
    "1 benchmark of 5 repeats": (benchmarks(1, 5), 1000),
    "36 benchmarks of 10 repeats": (benchmarks(36, 10), 200),
    "200 benchmarks of 5 repeats": (benchmarks(200, 5), 100),
    "1 route, runs that vary by 3%": (load_tests(1, 0.03), 400),
    "1 route, runs that vary by 20%": (load_tests(1, 0.2), 400),
    "50 routes, runs that vary by 20%": (load_tests(50, 0.2), 100),
    "50 routes that each vary by 20% on their own": (load_tests(50, 0.2, apart=True), 200),
    "50 routes that each vary by 20% on their own, 6 runs a side": (
        load_tests(50, 0.2, runs=6, apart=True),
        200,
    ),
}
REGRESSIONS = {
    "one of 36 benchmarks of 10 repeats is 20% slower": (benchmarks(36, 10, times(1.2)), 200),
    "one of 200 benchmarks of 3 repeats doubles": (benchmarks(200, 3, times(2)), 50),
    "a benchmark of 5 repeats that vary by 100% doubles": (benchmarks(1, 5, times(2), 1), 1000),
    "a benchmark of 30 repeats that vary by 100% doubles": (benchmarks(1, 30, times(2), 1), 1000),
    "a route doubles, with 2 runs of 20 requests that vary by 50%": (
        load_tests(1, 0.5, times(2), 2, 20),
        1000,
    ),
    "a route doubles, with 1 run of 10 requests": (load_tests(1, 0, times(2), 1, 10), 1000),
    "one of 50 routes doubles, with runs that vary by 20%": (load_tests(50, 0.2, times(2)), 100),
    "one of 10 routes serves half as many requests, and only p99 is named": (lost_throughput, 100),
    "one of 36 benchmarks is 30% slower, with one wild repeat of 5": (benchmarks(36, 5, WILD_RUN), 200),
    "one of 10 routes is 30% slower, with one wild run": (load_tests(10, 0.03, WILD_RUN), 200),
    "one of 10 routes is 10 times slower in 3 runs": (load_tests(10, 0.03, times(1, 10, 1, 10, 10)), 100),
    "2% of one of 10 routes' requests take 20 times as long": (
        load_tests(10, 0.03, share_of_requests(0.02, 20)),
        100,
    ),
    "30% of one of 10 routes' requests time out, and have no value": (
        load_tests(10, 0.03, share_of_requests(0.3, np.nan)),
        100,
    ),
}


def share_failing(trial: Trial, trials: int) -> float:
    rng = np.random.default_rng(trials)
    return sum(trial(rng) for _ in range(trials)) / trials


def _row(name: str, quick: bool) -> Row:
    trial, trials = (SAME_CODE | REGRESSIONS)[name]
    trials = trials // 2 if quick else trials
    share = share_failing(trial, trials)
    figure = f"fails in {share:.1%} of {trials:,} trials"
    if name in SAME_CODE:
        return Row(f"the same code: {name}").expect("at most 5%", share <= 0.05, figure)
    return Row(name).expect("at least 95%", share >= 0.95, figure)


def rows() -> Iterator[Row]:
    with ProcessPoolExecutor(mp_context=multiprocessing.get_context("spawn")) as pool:
        yield from pool.map(functools.partial(_row, quick=harness.patience < 1), SAME_CODE | REGRESSIONS)
