"""The time of an audit and of verifying records, as whole commands."""

import json
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

from bench.harness import OURS, Row
from exactile import cases

ROOT = Path(__file__).parents[2]


def rows() -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        yield from _audit_times(folder)
        yield _verifying_time(folder)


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
