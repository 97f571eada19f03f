"""`python tools/sanitize.py asan|tsan PYTEST_ARGUMENT...` runs tests on an instrumented kernel.

It first commits a fault that the sanitizer must catch, so that a run on the wrong kernel can't pass.
"""

import os
import shlex
import subprocess
import sys
import tempfile
from pathlib import Path

READ_PAST_THE_END = """
import numpy as np, exactile
exactile.median(np.lib.stride_tricks.as_strided(np.ones(500), (501,), (8,)))
"""
RACE = """
import threading, numpy as np, exactile
source = np.random.default_rng(1).random(1_000_000)
values = source.copy()
threading.Thread(target=lambda: [np.copyto(values, source) for _ in range(200)]).start()
for _ in range(200):
    exactile.median(values)
"""
# With a library's calls hidden, its mutexes seem to be unlocked without having been locked.
HIDE_PEERS = f"suppressions={Path(__file__).resolve().with_name('tsan.supp')}:report_mutex_bugs=0"
FAULTS = {"asan": (READ_PAST_THE_END, "heap-buffer-overflow"), "tsan": (RACE, "data race")}


def library(name: str) -> str:
    compiler = shlex.split(os.environ.get("CXX", "g++"))
    return subprocess.check_output([*compiler, f"-print-file-name={name}"], text=True).strip()


def run(sanitizer: str, arguments: list[str]) -> tuple[int, str]:
    """Python's exit status, and the reports of every process that it started."""
    with tempfile.TemporaryDirectory() as folder:
        # Python itself is not instrumented, so the runtime is preloaded, and with it the library
        # that throws C++ exceptions. Python leaves memory unfreed at exit by design.
        settings = {
            "LD_PRELOAD": f"{library(f'lib{sanitizer}.so')} {library('libstdc++.so')}",
            "ASAN_OPTIONS": f"log_path={folder}/report:detect_leaks=0:malloc_context_size=2",
            "UBSAN_OPTIONS": f"log_path={folder}/report:print_stacktrace=1",
            # The search for deadlocks overflows on PyArrow's locks, of which it sees only a part.
            "TSAN_OPTIONS": f"log_path={folder}/report:halt_on_error=1:die_after_fork=0:detect_deadlocks=0:"
            + HIDE_PEERS,
            "OPENBLAS_NUM_THREADS": "1",
            # Arrow's own allocator would hide the bounds of its buffers, and their reuse.
            "ARROW_DEFAULT_MEMORY_POOL": "system",
            # Under ThreadSanitizer, the thread of Polars' allocator crashes on import.
            "_RJEM_MALLOC_CONF": "background_thread:false",
        }
        status = subprocess.run([sys.executable, *arguments], env=os.environ | settings).returncode
        return status, "".join(report.read_text() for report in Path(folder).iterdir())


def main(sanitizer: str, *arguments: str) -> None:
    program, finding = FAULTS[sanitizer]
    status, reports = run(sanitizer, ["-c", program])
    if not (status and finding in reports and "exactile::" in reports):
        sys.exit(f"{reports}{sanitizer} did not report a deliberate {finding} in the kernel")
    print(f"{sanitizer} caught a deliberate {finding}, so the kernel is instrumented.", flush=True)
    # GCC's UndefinedBehaviorSanitizer writes to standard error, which pytest's usual capture would lose.
    status, reports = run(sanitizer, [*arguments, "--capture=sys"])
    sys.exit(reports or status)


if __name__ == "__main__":
    main(*sys.argv[1:])
