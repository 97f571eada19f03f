"""From a subject to its verdict: find what it is and how it is called, examine it, and sum up."""

import contextlib
import dataclasses
import os
from collections.abc import Sequence
from fractions import Fraction
from typing import NamedTuple, TypeAlias

from exactile.audit.curve import calling as curve_calling
from exactile.audit.curve import form as curve_form
from exactile.audit.curve.examination import CurveExamination
from exactile.audit.examination import plain_arguments
from exactile.audit.findings import CAUSES, Audit, Fault
from exactile.audit.percentile import calling as percentile_calling
from exactile.audit.percentile import form as percentile_form
from exactile.audit.percentile.examination import PercentileExamination
from exactile.audit.recording import finding_record
from exactile.audit.schedule import calling as schedule_calling
from exactile.audit.schedule.examination import ScheduleExamination
from exactile.audit.subjects.command import Command
from exactile.audit.subjects.subject import NotAuditedError, Subject
from exactile.audit.wrappers import wrapper_to_paste
from exactile.notation.numbers import number_text
from exactile.percentiles.methods import Definition

_INPUTS = {"percentile": "values, p", "curve": "step, knots", "schedule": "step"}
CONTRACTS = tuple(_INPUTS)
AnyExamination: TypeAlias = PercentileExamination | CurveExamination | ScheduleExamination


class AuditOptions(NamedTuple):
    """What the user states. `named` is false for a function found in a repository, which may be anything."""

    contract: str | None
    method: Definition | None
    p: Fraction | None
    sorted: bool
    decimals: int | None
    ignored: frozenset[str]
    named: bool = True


def judge(subject: Subject, options: AuditOptions, record: str | os.PathLike[str] | None = None) -> Audit:
    with contextlib.closing(subject):
        try:
            subject.open()
            examinations = _run(subject, _examinations(subject, options))
        except NotAuditedError as error:
            if not subject.name_error or "crash" in options.ignored:
                return not_audited(subject, options, str(error))
            call, reply = subject.name_error
            crash = Fault("crash", plain_arguments(call), reply.error, "a number", *CAUSES["crash"])
            return Audit(subject.name, "faulty", faults=_merged([crash]))
        result = _summed_up(subject, examinations, options.ignored)
        for examination in examinations:
            faults = [fault for fault in examination.faults if fault.cause not in options.ignored]
            if record is not None and faults and not isinstance(examination, ScheduleExamination):
                finding_record(examination, faults).save(record)
                break
        return result


def not_audited(subject: Subject, options: AuditOptions, reason: str) -> Audit:
    outline = subject.outline
    signature = f"{outline.dotted}{outline.signature}" if outline.signature else None
    inputs = _INPUTS[options.contract or _sounds_like(subject)]
    wrapper = wrapper_to_paste(outline, inputs) if signature else None
    return Audit(
        subject.name, "not-audited", options.contract, notes=[reason], signature=signature, wrapper=wrapper
    )


def _sounds_like(subject: Subject) -> str:
    """The contract that its name suggests."""
    names = {
        "percentile": percentile_calling.NAMES_A_PERCENTILE,
        "curve": curve_calling.NAMES_A_CURVE,
        "schedule": schedule_calling.NAMES_A_SCHEDULE,
    }
    return next((own for own, pattern in names.items() if pattern.search(subject.outline.name)), "percentile")


def _examinations(subject: Subject, options: AuditOptions) -> Sequence[AnyExamination]:
    """One examination, or one for each of the fixed percentiles that the function gives."""
    contract, method, p, is_sorted, decimals, _, named = options
    contracts = list(CONTRACTS)
    takes_p = any(map(percentile_calling.P.suits, subject.outline.parameters))
    if contract == "curve":
        contracts = contracts[1:] if subject.takes_python_objects else ["curve"]
    elif contract or p is not None or (named and (method or is_sorted)):
        contracts = [contract or "percentile"]
    elif _sounds_like(subject) != "percentile" and not takes_p:
        contracts = ["curve", "schedule", "percentile"]
    said_schedule = contract == "schedule" or (contract == "curve" and named)
    for own in contracts:
        if own == "percentile" and (forms := percentile_calling.find_forms(subject, p, named)):
            forms = [percentile_form.with_contract(subject, form, is_sorted, decimals) for form in forms]
            return [PercentileExamination(subject, form, method) for form in forms]
        if own == "curve" and (form := curve_calling.find_form(subject, named)):
            return [CurveExamination(subject, curve_form.with_contract(subject, form, decimals))]
        if own == "schedule" and (wrapper := schedule_calling.find_wrapper(subject, said_schedule)):
            return [ScheduleExamination(subject, wrapper)]
    if isinstance(subject, Command) and subject.last_death and not subject.has_answered:
        raise ValueError(f"{subject.name} answered no call: it {subject.last_death}")
    subject.check_in_step()
    unlikely = "percentile" if (contract or _sounds_like(subject)) == "schedule" else "schedule"
    kinds = " or ".join(f"a {own}" for own in contracts if own != unlikely)
    raise NotAuditedError(f"It could not be called as {kinds}.{subject.first_outcome()}")


def _run(subject: Subject, examinations: Sequence[AnyExamination]) -> list[AnyExamination]:
    """Those that could be finished. One output that is no percentile doesn't spoil the others."""
    finished, reasons = [], []
    for examination in examinations:
        subject.check_in_step()
        try:
            examination.run()
            finished.append(examination)
        except NotAuditedError as error:
            reasons.append(str(error))
    subject.check_in_step()
    if reasons and not any(examination.faults for examination in finished):
        raise NotAuditedError(reasons[0])
    return finished


def _summed_up(subject: Subject, examinations: list[AnyExamination], ignored: frozenset[str]) -> Audit:
    first = examinations[0]
    faults = _merged([fault for examination in examinations for fault in examination.faults])
    notes = list(dict.fromkeys(note for examination in examinations for note in examination.notes))
    if len(examinations) > 1:
        # Each output has its own rounding error and its own answer for an empty sample. One of each will do.
        openings = {note[:20]: note for note in notes if note.startswith(("Rounding error", "Outside the"))}
        notes = [note for note in notes if openings.get(note[:20], note) == note]
    notes[:0] = [f"Ignored, {fault.cause}: {fault.explanation}" for fault in faults if fault.cause in ignored]
    faults = [fault for fault in faults if fault.cause not in ignored]
    result = Audit(
        subject.name, "faulty" if faults else "correct", first.contract, faults=faults, notes=notes
    )
    if isinstance(first, ScheduleExamination):
        return dataclasses.replace(result, call=first.wrapper.shown, shape=first.shape)
    result = dataclasses.replace(result, call=first.form.wrapper.shown)
    percentiles = [own for own in examinations if isinstance(own, PercentileExamination)]
    return _with_definition(result, percentiles) if percentiles else result


def _merged(faults: list[Fault]) -> list[Fault]:
    """One fault for each cause. Those that reach the usual percentiles come first."""
    merged = []
    for cause in CAUSES:
        if own := [fault for fault in faults if fault.cause == cause]:
            reaches = {p: count for fault in own for p, count in fault.reaches.items()}
            shown = min(own, key=lambda fault: (not fault.reaches, len(fault.input.get("values", ()))))
            if str(shown.actual).startswith("NameError"):
                shown = dataclasses.replace(shown, repair="Define or import that name, or mend its spelling.")
            merged.append(dataclasses.replace(shown, reaches=dict(sorted(reaches.items()))))
    return sorted(merged, key=lambda fault: not fault.reaches)


def _with_definition(result: Audit, examinations: list[PercentileExamination]) -> Audit:
    """Name the definition that all the outputs follow, or else each one's."""
    fitting = [examination.definitions for examination in examinations]
    shared = [name for name in fitting[-1] if all(name in own for own in fitting)]
    fixed = [examination.form.fixed for examination in examinations if examination.form.fixed is not None]
    if not shared and len(examinations) > 1:
        each = (
            f"p{number_text(p)} {own[0] if own else 'none'}" for p, own in zip(fixed, fitting, strict=True)
        )
        result.notes.insert(0, f"Its percentiles follow different definitions: {', '.join(each)}.")
    return dataclasses.replace(
        result,
        definition=shared[0] if shared else None,
        equivalents=shared[1:],
        scale=None if fixed else examinations[0].form.scale,
        percentiles=list(dict.fromkeys(int(p) if p.denominator == 1 else float(p) for p in fixed)),
    )
