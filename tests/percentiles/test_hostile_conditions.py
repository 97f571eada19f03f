"""Other threads, a fork, a writer racing with the call, an altered float mode, and too little memory."""

import ctypes
import os
import platform
import signal
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import numpy as np
import pytest

import exactile as ex
from samples import SHAPES, assert_identical

RNG = np.random.default_rng(1)
VALUES, KEYS, WEIGHTS = RNG.normal(size=600_000), RNG.integers(0, 999, 600_000), RNG.random(600_000)


def everything(values=VALUES, keys=KEYS, weights=WEIGHTS):
    results = [
        ex.nanmedian(values[:9000]),
        ex.nanpercentile(values, [1, 20, 40, 60, 80, 99]),
        ex.nanpercentile(values, range(101)),
        ex.nanmedian(values.reshape(-1, 600), axis=0)[:5],
        ex.nanmedian(values, weights=weights, method=2),
        ex.percentile_by(values, keys, 50, nan_policy="omit").values[:5],
        ex.percentile_rank(values, 0.5, nan_policy="omit"),
        ex.interp(values, [-1, 0, 1], [3, 1, 2])[:5],
    ]
    return np.hstack(results).tolist()


def test_calls_from_several_threads():
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(lambda _: everything(), range(8))) == [everything()] * 8


@pytest.mark.skipif(not hasattr(os, "fork"), reason="this system has no fork")
@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_forked_child():
    answer = everything()
    if (child := os.fork()) == 0:
        try:
            os._exit(0 if everything() == answer else 1)
        finally:
            os._exit(2)
    assert os.waitpid(child, 0)[1] == 0


def test_a_racing_writer_may_change_the_answer_but_breaks_nothing(isa):
    values, keys, weights, stop = VALUES.copy(), KEYS.copy(), WEIGHTS.copy(), threading.Event()
    holed = np.where(KEYS % 3 == 1, np.nan, -VALUES)

    def write():
        while not stop.is_set():
            for source, scale in ((holed, 2), (np.sort(VALUES[:600]).repeat(1000), 1)):
                np.add(source, 0, out=values)  # a copy may go byte by byte, and so invent values
                np.multiply(KEYS, scale, out=keys)
                np.multiply(WEIGHTS, scale**4, out=weights)

    writer = threading.Thread(target=write)
    writer.start()
    try:
        answers = [everything(values, keys, weights) for _ in range(4)]
    finally:
        stop.set()
        writer.join()
    assert np.abs(np.array(answers)[:, :114]).max() <= np.abs(VALUES).max()


@contextmanager
def float_mode(bits):
    """Sets bits of x86's float control register, as libraries built with -ffast-math do on loading."""
    libm, before = ctypes.CDLL("libm.so.6"), (ctypes.c_uint32 * 8)()
    libm.fegetenv(before)
    libm.fesetenv((ctypes.c_uint32 * 8)(*before[:7], before[7] | bits))
    try:
        yield
    finally:
        libm.fesetenv(before)


@pytest.mark.skipif((sys.platform, platform.machine()) != ("linux", "x86_64"), reason="x86-64 Linux only")
@pytest.mark.parametrize("bits", [0x8040, 0x2000, 0x4000], ids=["flush to zero", "round down", "round up"])
@pytest.mark.parametrize("shape", ["random", "subnormal"])
def test_another_library_changed_the_float_mode(isa, shape, bits):
    values = SHAPES[shape](np.random.default_rng(2), 500_000)
    ps, probe = ["0.1", "100/3", "50", "99.9"], np.array([1, -1, 1e-310])

    def answers():
        rows = values[:2000].reshape(-1, 4)
        return np.hstack(
            [ex.percentile(values, ps), ex.median(values), ex.percentile(rows, ps, axis=1).ravel()]
        )

    with float_mode(bits):
        changed, probed = answers(), probe / 3
    assert not np.array_equal(probed, probe / 3)
    assert_identical(changed, answers())


OUT_OF_MEMORY = """
import resource, numpy as np, exactile as ex
values = np.random.default_rng(1).random(8_000_000)
ex.percentile_by(values[:9], values[:9], 50)
with open("/proc/self/statm") as sizes:
    used = int(sizes.read().split()[0]) * resource.getpagesize()
resource.setrlimit(resource.RLIMIT_AS, (used + 40_000_000,) * 2)
for call in (lambda: ex.percentile(values, range(101)), lambda: ex.percentile_by(values, values, 50)):
    try:
        call()
    except MemoryError:
        print("MemoryError")
print(ex.median(values[:3] * 0))
"""


@pytest.mark.skipif(sys.platform != "linux", reason="the limit is set through Linux's /proc")
def test_running_out_of_memory_is_a_memory_error():
    finished = subprocess.run([sys.executable, "-c", OUT_OF_MEMORY], capture_output=True, text=True)
    assert finished.stdout.split() == ["MemoryError", "MemoryError", "0.0"], finished.stderr


@pytest.mark.skipif(not hasattr(signal, "setitimer"), reason="this system has no timer of processor time")
@pytest.mark.parametrize("statistic", [ex.median, ex.mad])
def test_ctrl_c_stops_a_long_call(statistic, threads):
    series = np.random.default_rng(0).random(1_000_000)
    start = time.process_time()
    statistic(np.broadcast_to(series, (10, len(series))), axis=1)
    whole = 10_000 * (time.process_time() - start)
    before = signal.signal(signal.SIGVTALRM, signal.default_int_handler)
    start = time.process_time()
    signal.setitimer(signal.ITIMER_VIRTUAL, 0.03)
    try:
        with pytest.raises(KeyboardInterrupt):
            statistic(np.broadcast_to(series, (100_000, len(series))), axis=1)
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        signal.signal(signal.SIGVTALRM, before)
    assert time.process_time() - start < whole / 100
