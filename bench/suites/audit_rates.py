"""How often the audit is right, on seeded mutants and on two sets of written functions."""

import os
import runpy
import tempfile
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from bench.harness import Row
from exactile.audit import audit
from exactile.system.processes import bubblewrap

FUNCTIONS = Path(__file__).parents[1] / "audited"
MUTATOR = Path(__file__).parents[2] / "tests" / "audit" / "mutants.py"
# How many mutants have no fault, one and two.
MUTANTS = (60, 90, 60)


def rows() -> Iterator[Row]:
    if not bubblewrap():
        os.environ["EXACTILE_SANDBOX"] = "off"  # The functions are the benchmark's own.
    with tempfile.TemporaryDirectory() as scratch:
        yield from _mutant_rates(Path(scratch))
    yield _written_rates("held_out.py", "held-out functions")
    yield _written_rates("blind.py", "functions written blind, then used for fixing")


def _mutant_rates(folder: Path) -> Iterator[Row]:
    mutants = runpy.run_path(str(MUTATOR))["mutants"]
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
    judged = sum(result.verdict != "not-audited" for result in results)
    row.expect("85% judged", judged >= 0.85 * len(jobs), f"{judged} judged")
    if right := [found for causes, found in pairs if not causes]:
        alarms = sum(map(bool, right))
        row.expect("no false alarm", alarms == 0, f"{alarms} of {len(right)} right ones called faulty")
    if wrong := [(causes, found) for causes, found in pairs if causes]:
        for name, goal, hits in (
            ("faulty ones found", 1.0, sum(bool(found) for _, found in wrong)),
            ("with every cause named", 0.9, sum(causes <= found for causes, found in wrong)),
            ("with no other cause named", 0.9, sum(causes == found for causes, found in wrong)),
        ):
            row.expect(f"{goal:.0%} {name}", hits >= goal * len(wrong), f"{hits} of {len(wrong)} {name}")
    return row
