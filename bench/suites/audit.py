"""The time of an audit, of auditing a repository and of verifying records, as whole commands."""

import ast
import json
import os
import subprocess
import sys
import sysconfig
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

from bench.harness import OURS, Row
from exactile import cases
from exactile.system.processes import bubblewrap

ROOT = Path(__file__).parents[2]


def rows() -> Iterator[Row]:
    if not bubblewrap():
        os.environ["EXACTILE_SANDBOX"] = "off"  # The functions are the benchmark's own.
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        yield from _audit_times(folder)
        yield _verifying_time(folder)
        yield _repository_time(folder / "repository")


def _timed(*arguments: str, runs: int = 3) -> tuple[float, object]:
    """The median seconds of some runs, and the JSON printed."""
    times = []
    for _ in range(runs):
        start = time.perf_counter()
        command = [sys.executable, "-m", "exactile", *arguments, "--format", "json"]
        printed = subprocess.run(command, capture_output=True, cwd=ROOT).stdout
        times.append(time.perf_counter() - start)
    return sorted(times)[runs // 2], json.loads(printed)


def _audit_times(folder: Path) -> Iterator[Row]:
    (folder / "library.py").write_text("from numpy import percentile")
    for work, arguments, causes in (
        ("a right function", ["examples/handwritten.py:interpolated"], []),
        ("two faults", ["examples/handwritten.py:nearest_rank"], ["mutates-input", "float-rank"]),
        ("a curve", ["examples/handwritten.py:learning_rate"], ["no-clamp"]),
        ("np.percentile", [f"{folder / 'library.py'}:percentile"], []),
        ("JavaScript", ["--command", "node examples/percentile.js"], []),
    ):
        seconds, result = _timed("audit", *arguments)
        assert [fault["cause"] for fault in result["faults"]] == causes, result
        yield Row(f"audit: {work}", {OURS: seconds}).expect("under 5 s", seconds < 5)


def _repository_time(folder: Path) -> Row:
    """Files of Python's own library, with a function to audit added to every twentieth, and its helpers."""
    library = Path(sysconfig.get_path("stdlib"))
    skipped = {"site-packages", "test", "tests", "idle_test"}
    sources = [
        file for file in sorted(library.rglob("*.py")) if skipped.isdisjoint(file.relative_to(library).parts)
    ]
    shapes = (ROOT / "tests" / "audit" / "shapes.py").read_text(encoding="utf-8")
    statements = ast.parse(shapes).body
    named = [node for node in statements if not getattr(node, "name", "_").startswith("_")]
    helpers = [node for node in statements if node not in named]
    shared = [node for node in helpers if isinstance(node, ast.Import | ast.ImportFrom)]
    shared += ast.parse("from helpers import _between, _line").body
    folder.mkdir()
    (folder / "helpers.py").write_text(ast.unparse(ast.Module(helpers, [])), encoding="utf-8")
    for index in range(999):
        file = folder / f"part_{index // 50}" / f"module_{index}.py"
        file.parent.mkdir(parents=True, exist_ok=True)
        added = "" if index % 20 else ast.unparse(ast.Module([*shared, named[index // 20 % len(named)]], []))
        file.write_bytes(sources[index % len(sources)].read_bytes() + f"\n{added}\n".encode())
    seconds, results = _timed("audit", str(folder), runs=1)
    assert {"correct", "faulty"} <= {result["verdict"] for result in results}
    row = Row(f"audit a repository of 1,000 files, with {len(results)} functions found", {OURS: seconds})
    return row.expect("under 30 s", seconds < 30)


def _verifying_time(folder: Path) -> Row:
    records = cases.catalogue()
    for index in range(100):
        fields = {**records[index % len(records)].fields, "id": f"copy-{index}"}
        cases.Record(fields).save(folder / f"{index}.json")
    seconds, results = _timed("cases", "verify", str(folder))
    assert [result["ok"] for result in results] == [True] * 100
    row = Row("verify 100 records of three stages", {OURS: seconds})
    return row.expect("under 15 s", seconds < 15)
