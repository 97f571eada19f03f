"""The time of an audit and of verifying records, and how often the audit is right.

Times are of the whole command. The rates are on seeded mutants, and on two sets of written functions.
"""

import json
import runpy
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from bench.harness import OURS, Row
from exactile import cases
from exactile.audit import audit

ROOT = Path(__file__).parents[2]
FUNCTIONS = ROOT / "tests" / "audit"
# How many mutants have no fault, one and two.
MUTANTS = (60, 90, 60)


def rows() -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        yield from _audit_times(folder)
        yield _verifying_time(folder)
        yield from _mutant_rates(folder)
    yield _written_rates("held_out.py", "held-out functions")
    yield _written_rates("blind.py", "functions written blind, then used for fixing")


def _timed(*arguments: str) -> tuple[float, object]:
    """The median seconds of three runs, and the JSON printed."""
    times = []
    for _ in range(3):
        start = time.perf_counter()
        command = [sys.executable, "-m", "exactile", *arguments, "--format", "json"]
        printed = subprocess.run(command, capture_output=True, cwd=ROOT).stdout
        times.append(time.perf_counter() - start)
    return sorted(times)[1], json.loads(printed)


def _audit_times(folder: Path) -> Iterator[Row]:
    (folder / "library.py").write_text("from numpy import percentile")
    for work, arguments, causes in (
        ("a right function", ["examples/handwritten.py:interpolated"], []),
        ("two faults", ["examples/handwritten.py:nearest_rank"], ["float-rank", "mutates-input"]),
        ("a curve", ["examples/handwritten.py:learning_rate"], ["no-clamp"]),
        ("np.percentile", [f"{folder / 'library.py'}:percentile"], []),
        ("JavaScript", ["--command", "node examples/percentile.js"], []),
    ):
        seconds, result = _timed("audit", *arguments)
        assert [fault["cause"] for fault in result["faults"]] == causes, result
        yield Row(f"audit: {work}", {OURS: seconds}).expect(f"under 5 s: {seconds:.2f} s", seconds < 5)


def _verifying_time(folder: Path) -> Row:
    records = cases.catalogue()
    for index in range(100):
        fields = {**records[index % len(records)].fields, "id": f"copy-{index}"}
        cases.Record(fields).save(folder / f"{index}.json")
    seconds, results = _timed("cases", "verify", str(folder))
    assert [result["ok"] for result in results] == [True] * 100
    row = Row("verify 100 records of three stages", {OURS: seconds})
    return row.expect(f"under 15 s: {seconds:.1f} s", seconds < 15)


def _mutant_rates(folder: Path) -> Iterator[Row]:
    mutants = runpy.run_path(str(FUNCTIONS / "mutants.py"))["mutants"]
    for faults, count in enumerate(MUTANTS):
        jobs = []
        for index, mutant in enumerate(mutants(count, faults, seed="benchmark")):
            file = folder / f"mutant_{faults}_{index}.py"
            file.write_text(mutant.source)
            jobs.append((f"{file}:f", mutant.method, mutant.causes))
        yield _rates(f"mutants with {('no fault', 'one fault', 'two faults')[faults]}", jobs)


def _written_rates(file: str, work: str) -> Row:
    written = runpy.run_path(str(FUNCTIONS / file))
    labels, methods = written["LABELS"], written.get("METHODS", {})
    return _rates(
        work, [(f"{FUNCTIONS / file}:{n}", methods.get(n), causes) for n, (_, causes) in labels.items()]
    )


def _rates(work: str, jobs: list[tuple[str, str | None, set[str]]]) -> Row:
    with ThreadPoolExecutor(2) as pool:
        results = list(pool.map(lambda job: audit(job[0], method=job[1], timeout=3), jobs))
    pairs = [
        (job[2], {fault.cause for fault in result.faults}) for job, result in zip(jobs, results, strict=True)
    ]
    row = Row(f"audit {len(jobs)} {work}")
    if right := [found for causes, found in pairs if not causes]:
        alarms = sum(map(bool, right))
        row.expect(f"no false alarm: {alarms} of {len(right)}", alarms == 0)
    if wrong := [(causes, found) for causes, found in pairs if causes]:
        for name, goal, hits in (
            ("detected", 1.0, sum(bool(found) for _, found in wrong)),
            ("every cause named", 0.9, sum(causes <= found for causes, found in wrong)),
            ("and no other", 0.9, sum(causes == found for causes, found in wrong)),
        ):
            row.expect(f"{name}, {goal:.0%}: {hits} of {len(wrong)}", hits >= goal * len(wrong))
    return row
