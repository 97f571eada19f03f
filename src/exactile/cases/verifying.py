"""Checking that a record's programs are the ones that were hashed, and still do what was recorded."""

import os
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any

from exactile.cases.programs import DEFAULT_TIMEOUT, Execution, run_program
from exactile.cases.record import Source, Stage, catalogue, load
from exactile.cases.sandbox import check_timeout


@dataclass(frozen=True)
class StageCheck:
    """`exit_code` is None for a stage that was not run, or was stopped. `problem` says what differs."""

    sha256_ok: bool
    exit_code: int | None
    matches_record: bool
    problem: str | None


@dataclass(frozen=True)
class Verification:
    id: str
    ok: bool
    stages: dict[str, StageCheck]


def verify(records: Source | Iterable[Source], *, timeout: float = DEFAULT_TIMEOUT) -> list[Verification]:
    """Check each stage's hash, run it for up to `timeout` seconds, and compare with the record.

    >>> [result.ok for result in verify("staircase")]
    [True]
    """
    check_timeout(timeout)
    loaded = load(records)
    for record in loaded:
        for name, stage in record.stages.items():
            if stage.recorded is None:
                raise record.error(f"verification.{name}", "is missing, so there is nothing to compare with")
    stages = [stage for record in loaded for stage in record.stages.values()]
    built_in = {stage.source for record in catalogue() for stage in record.stages.values()}
    results = []
    with ThreadPoolExecutor(min(8, os.cpu_count() or 1)) as pool:
        checks = iter(list(pool.map(lambda stage: _check(stage, timeout, stage.source in built_in), stages)))
    for record in loaded:
        own = {name: next(checks) for name in record.stages}
        results.append(Verification(record.id, all(check.matches_record for check in own.values()), own))
    return results


def _check(stage: Stage, timeout: float, trusted: bool) -> StageCheck:
    if not stage.intact:
        return StageCheck(False, None, False, "the source doesn't match its sha256, so it was not run")
    run = run_program(stage.source, timeout, trusted=trusted)
    problem = _difference(run, stage.recorded or {})
    return StageCheck(True, run.exit_code, problem is None, problem)


def _difference(run: Execution, recorded: dict[str, Any]) -> str | None:
    if run.report is None:
        return run.problem
    ours, theirs = run.report["observations"], recorded["observations"]
    if len(ours) != len(theirs):
        return f"made {len(ours)} observations; the record has {len(theirs)}"
    for seen, written in zip(ours, theirs, strict=True):
        for key in ("check", "actual", "expected", "passed"):
            if key not in seen or not _same(seen[key], written[key]):
                return (
                    f"{written['check']}: {key} is {seen.get(key)!r:.80}; the record has {written[key]!r:.80}"
                )
    for key, value in (("passed", run.report.get("passed")), ("exit_code", run.exit_code)):
        if recorded.get(key) not in (None, value):
            return f"{key} is {value!r:.80}; the record has {recorded[key]}"
    return None


def _same(ours: Any, theirs: Any) -> bool:
    # The format compares with `==`, but a recorded NaN is reproduced by a NaN. Inside a list or an
    # object that holds already, since `json` gives the same float object for every NaN.
    return ours is theirs or bool(ours == theirs)
