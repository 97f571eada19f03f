"""Writing an audit's finding as a case record, whose programs need only the standard library."""

import ast
import math
from fractions import Fraction
from pathlib import Path
from typing import Any, NamedTuple

from exactile.audit.curve.probes import Point
from exactile.audit.examination import Examination, shown
from exactile.audit.findings import Fault
from exactile.audit.percentile.examination import PercentileExamination
from exactile.audit.percentile.probes import Query
from exactile.audit.percentile.repair import percentile_repair
from exactile.audit.subjects.function import Function
from exactile.audit.subjects.slicing import slice_for
from exactile.cases.programs import run_program
from exactile.cases.record import Record, digest
from exactile.cases.scoring import VARIANTS
from exactile.cases.writing import make_record, program

_FIXTURES = """
def near(answer, expected, tolerance):
    \"\"\"`expected` if the answer is within rounding error of it, or else the answer.\"\"\"
    try:
        number = Fraction(answer)
    except (TypeError, ValueError, OverflowError):
        return None if answer is None or answer != answer else str(answer)
    close = expected is not None and abs(number - Fraction(expected)) <= tolerance
    return expected if close else float(number)


def answers(arguments, expected, tolerance):
    try:
        return near(solve(*arguments), expected, tolerance)
    except ValueError:
        if expected is not None:
            raise


def afterwards(arguments, index):
    solve(*arguments)
    return arguments[index]

"""

_REPLAY = """
# The audited code needs more than this program has, so these are the answers that it gave.
# Each is [result, error, the arguments afterwards].
ANSWERS = {{
{rows}
}}


def solve(*arguments):
    result, error, after = ANSWERS[json.dumps(arguments)]
    for argument, changed in zip(arguments, after or ()):
        if isinstance(argument, list):
            argument[:] = changed
    if error:
        raise RuntimeError(error)
    return result
"""

_CURVE_REPAIR = """
def solve(step, knots):
    if step < knots[0][0]:
        return knots[0][1]
    for lower, upper in zip(knots, knots[1:]):
        x0, y0, x1, y1 = map(Fraction, (*lower, *upper))
        if step < x1:
            return float(y0 + (y1 - y0) * (Fraction(step) - x0) / (x1 - x0))
    return knots[-1][1]
"""


class Fixture(NamedTuple):
    """A check, with its probe for each N."""

    label: str
    probes: list[Any]


def finding_record(examination: Examination[Any], faults: list[Fault]) -> Record:
    """A record whose `broken` stage shows each fault, and whose `fixed` stage passes."""
    causes = [fault.cause for fault in faults]
    fixtures = [Fixture(fault.cause, [examination.witnesses[fault.cause]]) for fault in faults]
    if isinstance(examination, PercentileExamination):
        owed, scale = examination.owed, examination.form.scale
        repair = percentile_repair(owed, scale, examination.form.unit)
        contract = (
            f"Return the percentile p, from 0 to {scale}, of values by the {owed.name} definition: "
            f"position {owed.formula} of the sorted sample, counting from 1, with q = p/{scale}. "
            "Leave values as it is."
        )
        group = f"percentile-{owed.name}"
        samples = [tuple(n * value for value in (31, 10, 17, 52, 17, 80)) for n in VARIANTS]
        for p in (25, 50, 80) if examination.form.fixed is None else [examination.form.fixed]:
            probes = [examination.form.adapted(Query(values, Fraction(p))) for values in samples]
            fixtures.append(Fixture(f"p{float(p):g} of six", probes))
    else:
        repair = _CURVE_REPAIR
        contract = (
            "Given [step, rate] knots in order of step, return the rate on the straight line between the two "
            "knots around step. Outside the knots, return the nearer end's rate."
        )
        group = "curve-piecewise-linear"
        curves = [((2, 10), (8 + n, 90), (20 * n, 30)) for n in VARIANTS]
        fixtures += [
            Fixture(f"step {step}", [Point(step, knots) for knots in curves]) for step in (1, 5, 15, 200)
        ]
    # A call that hangs or ends the process would do the same to the stage.
    tried = set(examination.ask(probe for fixture in fixtures for probe in fixture.probes))
    refused = {probe for probe in tried if examination.replies[probe].deliberate}
    fixtures = [
        f for f in fixtures if tried >= {*f.probes} and (f.label in causes or not refused & {*f.probes})
    ]
    checks = _FIXTURES + "".join(_check(examination, fixture) for fixture in fixtures)
    broken = program(_replay(examination, fixtures), checks)
    method = "The broken stage replays the answers that the audited code gave."
    if own := _own_program(examination, fixtures, checks, broken):
        broken, method = own, "The broken stage holds the audited code."
    prose = {
        "id": f"audit-{digest(broken)[:12]}",
        "title": f"{examination.subject.name}: {', '.join(causes)}",
        "category": "Percentiles" if examination.contract == "percentile" else "Schedules",
        "contract": contract,
        "contract_signature": examination.form.wrapper.inputs,
        "root_cause": " ".join(fault.explanation for fault in faults),
        "repair": " ".join(fault.repair for fault in faults),
        "method": method,
        "family": "+".join(causes),
        "evaluation_group": group,
    }
    return make_record(prose, {"broken": broken, "fixed": program(repair, checks)})


def _check(examination: Examination[Any], fixture: Fixture) -> str:
    rows = []
    for probe in fixture.probes:
        arguments = list(examination.arguments(probe).values())
        if fixture.label == "mutates-input":
            index = next(i for i, argument in enumerate(arguments) if isinstance(argument, list))
            return (
                f"\ncheck({fixture.label!r}, lambda: afterwards({arguments}, {index}), {arguments[index]})\n"
            )
        expected = shown(examination.expected(probe))
        # The expected value is written as a float, which adds a rounding of its own.
        tolerance = examination.tolerance(probe) + examination.form.slack + math.ulp(expected or 0)
        rows.append((arguments, expected, tolerance))
    row = repr(rows[0]) if len(rows) == 1 else "[\n" + "".join(f"    {row},\n" for row in rows) + "][N - 1]"
    return f"\nfixture = {row}\ncheck({fixture.label!r}, lambda: answers(*fixture), fixture[1])\n"


def _replay(examination: Examination[Any], fixtures: list[Fixture]) -> str:
    rows = {}
    for probe in (probe for fixture in fixtures for probe in fixture.probes):
        reply = examination.replies[probe]
        if reply.error and examination.expected(probe) is None:
            answer: list[Any] = [None, None, None]
        else:
            result = None if reply.result != reply.result else shown(reply.result)
            answer = [result, reply.error, reply.after and shown(list(reply.after.values()))]
        rows[repr(list(examination.arguments(probe).values()))] = answer
    return _REPLAY.format(rows="\n".join(f"    {key!r}: {answer!r}," for key, answer in rows.items()))


def _own_program(
    examination: Examination[Any], fixtures: list[Fixture], checks: str, replay: str
) -> str | None:
    """The stage with the function's own source, if that runs alone and fails the same checks."""
    subject = examination.subject
    fatal = any({"timeout", "exit"} & set(examination.replies[p].kinds) for f in fixtures for p in f.probes)
    if fatal or not isinstance(subject, Function) or not subject.source:
        return None
    path, name = subject.source
    source = _copied(path, name)
    if not source:
        return None
    if subject.outline.root == "function":
        source += f"\n\nfunction = {name.partition('.')[0]}"
    source += f"\n\n\n{examination.form.wrapper.source}"
    candidate = program(source, checks)
    ours, theirs = (run_program(own, trusted=True).report for own in (candidate, replay))
    if not ours or not theirs or candidate.count("\nN = ") != 1:
        return None
    raised = {kind for reply in examination.replies.values() for kind in reply.kinds[:1]}
    pairs = zip(ours["observations"], theirs["observations"], strict=False)
    same = all(a == b or (b["actual"] == "RuntimeError" and str(a["actual"]) in raised) for a, b in pairs)
    return candidate if same and len(ours["observations"]) == len(fixtures) else None


def _copied(path: str, name: str) -> str:
    """The statements of a file that the function `name` needs."""
    try:
        tree = ast.parse(Path(path).read_bytes())
    except (OSError, SyntaxError, ValueError):
        return ""
    return ast.unparse(ast.Module(slice_for(tree, name)[1].statements, []))
