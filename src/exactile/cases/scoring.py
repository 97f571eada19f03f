"""Scoring a solution on a record's fixtures.

The fixtures run in one sandbox and the solution in another. This process carries each call from the
first to the second and compares the results, so a solution is told the arguments and nothing else,
and neither what it prints nor how it exits can count as a pass.
"""

import math
import os
import re
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any, Literal

from exactile.cases import worker
from exactile.cases.programs import DEFAULT_TIMEOUT, in_file, load_function, program_file, read_report
from exactile.cases.record import Record, Source, load_one
from exactile.cases.sandbox import Child, ChildError, TimeLimitError, check_timeout

VARIANTS = range(1, 6)
_WORKER = (sys.executable, "-P", worker.__file__)
_VARIANT_LINE = re.compile(r"^N = \d+(?=[ \t\r]*$)", re.MULTILINE)


@dataclass(frozen=True)
class Variant:
    N: int
    outcome: Literal["pass", "fail", "crash", "timeout"]
    problem: str | None = None


@dataclass(frozen=True)
class Score:
    id: str
    passed: bool
    variants: list[Variant]


def score(record: Source, solution: str | os.PathLike[str], *, timeout: float = DEFAULT_TIMEOUT) -> Score:
    """Run the `solve` in the file `solution` on the fixtures for N = 1 to 5, in `timeout` seconds each."""
    check_timeout(timeout)
    loaded, target = load_one(record), in_file(solution, "solve")
    with ThreadPoolExecutor(len(VARIANTS)) as pool:
        variants = list(pool.map(lambda n: _try(loaded, n, target, timeout), VARIANTS))
    return Score(loaded.id, all(variant.outcome == "pass" for variant in variants), variants)


def pass_at_k(solutions: int, passed: int, k: int) -> float:
    """The chance that k solutions, drawn without replacement, include one of those that passed.

    >>> pass_at_k(4, 1, 1), pass_at_k(4, 1, 2), pass_at_k(4, 1, 4)
    (0.25, 0.5, 1.0)
    """
    if not (0 <= passed <= solutions and 1 <= k <= solutions):
        raise ValueError(f"passed={passed} must be from 0, and k={k} from 1, to solutions={solutions}")
    draws = math.comb(solutions, k)
    return (draws - math.comb(solutions - passed, k)) / draws


def _program(record: Record, n: int) -> tuple[str, str]:
    """The field that supplies the fixtures, which every stage shares, and its program for variant `n`."""
    name = next((name for name, stage in reversed(record.stages.items()) if stage.intact), None)
    if name is None:
        raise record.error("implementations", "has no stage whose source matches its sha256")
    field = f"implementations.{name}.source"
    program, lines = _VARIANT_LINE.subn(f"N = {n}", record.stages[name].source)
    if lines != 1:
        raise record.error(field, f"must have exactly one line such as `N = 1`, not {lines}")
    return field, program


def _try(record: Record, n: int, target: dict[str, Any], timeout: float) -> Variant:
    field, program = _program(record, n)
    deadline = time.monotonic() + timeout
    raised, calls = None, 0
    with (
        Child([*_WORKER, "fixtures"], files=program_file(program)) as case,
        Child([*_WORKER, "serve"]) as solver,
    ):
        try:
            load_function(solver, target, timeout)
            while "arguments" in (message := case.hear(deadline - time.monotonic())):
                solver.tell(message)
                reply = solver.hear(deadline - time.monotonic())
                raised, calls = raised or reply.get("error"), calls + 1
                case.tell(reply)
        except TimeLimitError:
            return Variant(n, "timeout", f"took more than {timeout:g} s")
        except ChildError as error:
            return Variant(n, "crash", str(raised or error))
    if "unusable" in message or not calls:
        raise record.error(
            field, f"can't score a solution: {message.get('unusable', 'it never calls solve')}"
        )
    report = read_report(str(message.get("printed")))
    if not report or not report["observations"]:
        return Variant(n, "crash", "the fixtures printed no observations")
    for seen in report["observations"]:
        actual, expected = seen.get("actual"), seen.get("expected")
        # JSON turns a tuple into a list, so the fixtures' own verdict can add a failure, never a pass.
        if actual != expected or seen.get("passed") is not True:
            problem = f"{seen.get('check')}: got {actual!r:.80}, expected {expected!r:.80}"
            return Variant(n, "crash" if raised else "fail", str(raised or problem))
    return Variant(n, "pass")
