"""Timing whole processes, from start to exit, with their peak memory."""

import json
import os
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

# Linux starts a child's peak memory at its parent's, so a small process stands between.
_MEASURE = """
import resource, subprocess, sys, time
start = time.perf_counter()
subprocess.run(sys.argv[1:], check=True, stderr=subprocess.DEVNULL)
print(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss, file=sys.stderr)
"""


_BUILD = Path(__file__).parents[1] / "build"
# Every program runs from cached bytecode, as it does once installed.
_ENVIRONMENT = {**os.environ, "PYTHONDONTWRITEBYTECODE": "", "PYTHONPYCACHEPREFIX": str(_BUILD / "bytecode")}


class Run(NamedTuple):
    seconds: float
    peak_bytes: int
    output: str

    @property
    def json(self) -> Any:
        return json.loads(self.output)


def exactile(*arguments: object) -> list[str]:
    return [sys.executable, "-m", "exactile", *map(str, arguments), "--format", "json"]


def python(code: str) -> list[str]:
    return [sys.executable, "-c", code]


def run(command: Sequence[str]) -> Run:
    done = subprocess.run(
        [*python(_MEASURE), *command], capture_output=True, text=True, check=True, env=_ENVIRONMENT
    )
    seconds, peak = done.stderr.split()
    return Run(float(seconds), int(peak) * (1 if sys.platform == "darwin" else 1024), done.stdout)


def alternate(commands: Mapping[str, Sequence[str]], rounds: int = 7) -> dict[str, Run]:
    """Each command's run of median time. They take turns, so that a busy spell slows them alike."""
    os.sync()  # Inputs that were just written would otherwise go to the disk while the commands run.
    turns = [{name: run(command) for name, command in commands.items()} for _ in range(rounds)]
    return {name: statistics.median_low(turn[name] for turn in turns) for name in commands}


def scratch() -> tempfile.TemporaryDirectory[str]:
    """A folder under build/ for large inputs; the system's own may be in memory."""
    _BUILD.mkdir(exist_ok=True)
    return tempfile.TemporaryDirectory(dir=_BUILD)
