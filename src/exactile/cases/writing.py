"""Making a record: a whole program for each stage, and what it does when it is run."""

import platform
from collections.abc import Mapping
from typing import Any

from exactile.cases.programs import run_program
from exactile.cases.record import FORMAT_VERSION, Record, digest

_PROGRAM = '''\
"""A runnable case. It needs only Python's standard library."""
import json
import math
from fractions import Fraction

N = 1
observations = []


{solution}


def check(label, call, expected):
    try:
        actual = call()
    except Exception as error:
        actual = type(error).__name__
    if isinstance(actual, float) and not math.isfinite(actual):
        actual = str(actual)
    passed = actual == expected
    observations.append({{"check": label, "actual": actual, "expected": expected, "passed": passed}})


{fixtures}
passed = all(seen["passed"] for seen in observations)
print(json.dumps({{"observations": observations, "passed": passed}}))
raise SystemExit(0 if passed else 1)
'''


def program(solution: str, fixtures: str) -> str:
    """A stage's source, from code that defines `solve` and code that calls `check` on it."""
    return _PROGRAM.format(solution=solution.strip(), fixtures=fixtures.strip())


def make_record(prose: Mapping[str, Any], programs: Mapping[str, str]) -> Record:
    """The record of `programs`, each of which is run as trusted. The same input gives the same record."""
    runs = {}
    for name, source in programs.items():
        run = run_program(source, trusted=True)
        if run.report is None:
            raise ValueError(f"the {name} stage {run.problem}")
        runs[name] = {**run.report, "exit_code": run.exit_code}
    fields = {
        "format_version": FORMAT_VERSION,
        **prose,
        "variant": 1,
        "variant_policy": "The fixtures use N, from 1 to 5. The observations are those for N = 1.",
        "checks": len(runs["broken"]["observations"]),
        "provenance": {
            "created_by": "exactile",
            "dependencies": "Python standard library",
            "python": platform.python_version(),
        },
        "implementations": {
            name: {"sha256": digest(text), "source": text} for name, text in programs.items()
        },
        "verification": runs,
    }
    return Record(fields, prose["id"])
