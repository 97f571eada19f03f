"""How often the audit is right, on seeded mutants and on written functions."""

import os
import runpy
import tempfile
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import NamedTuple

from bench.harness import Row
from exactile.audit import audit
from exactile.system.processes import bubblewrap

FUNCTIONS = Path(__file__).parents[1] / "audited"
MUTATOR = Path(__file__).parents[2] / "tests" / "audit" / "mutants.py"
# How many mutants have no fault, one and two.
MUTANTS = (60, 90, 60)


class Labelled(NamedTuple):
    function: str
    method: str | None
    causes: set[str]


def rows() -> Iterator[Row]:
    if not bubblewrap():
        os.environ["EXACTILE_SANDBOX"] = "off"  # The functions are the benchmark's own.
    with tempfile.TemporaryDirectory() as scratch, ProcessPoolExecutor(2) as pool:
        labelled = [*_mutants(Path(scratch)), *_written()]
        results = list(zip(labelled, pool.map(_audited, labelled), strict=True))
    sound = [verdict for own, (verdict, _) in results if not own.causes]
    faulty = [verdict for own, (verdict, _) in results if own.causes]
    right = sound.count("correct") + faulty.count("faulty")
    named = sum(bool(causes) and causes == own.causes for own, (_, causes) in results)
    alarms, missed = sound.count("faulty"), faulty.count("correct")
    row = Row(f"audit {len(results)} functions")
    row.expect("98% right", right >= 0.98 * len(results), f"{right} verdicts right")
    row.expect("no false alarm", not alarms, f"{alarms} of {len(sound)} right ones called faulty")
    row.expect("no fault passed", not missed, f"{missed} of {len(faulty)} faulty ones called correct")
    yield row.expect(
        "90% named", named >= 0.9 * len(faulty), f"{named} of those {len(faulty)} given just their causes"
    )


def _mutants(folder: Path) -> Iterator[Labelled]:
    mutants = runpy.run_path(str(MUTATOR))["mutants"]
    for faults, count in enumerate(MUTANTS):
        for index, mutant in enumerate(mutants(count, faults, seed="benchmark")):
            file = folder / f"mutant_{faults}_{index}.py"
            file.write_text(mutant.source)
            yield Labelled(f"{file}:f", mutant.method, mutant.causes)


def _written() -> Iterator[Labelled]:
    for file in sorted(FUNCTIONS.glob("*.py")):
        written = runpy.run_path(str(file))
        for name, (_, causes) in written["LABELS"].items():
            yield Labelled(f"{file}:{name}", written.get("METHODS", {}).get(name), causes)


def _audited(labelled: Labelled) -> tuple[str, set[str]]:
    result = audit(labelled.function, method=labelled.method, timeout=3)
    return result.verdict, {fault.cause for fault in result.faults}
