"""`exactile audit`: check percentile and schedule code, and name its faults."""

import dataclasses
import os
import textwrap
from pathlib import Path
from typing import Any

import click

from exactile.audit.auditing import audit, read_options
from exactile.audit.findings import CAUSES, Audit
from exactile.audit.judging import CONTRACTS
from exactile.audit.repository.scanning import Finding, Survey, definitions_in_use, scan
from exactile.audit.repository.settings import ACCEPTED_TABLE, accepting_line, settings_for
from exactile.audit.subjects.function import split_target
from exactile.audit.subjects.subject import DEFAULT_TIMEOUT
from exactile.cases import isolation
from exactile.cases.sandbox import check_timeout
from exactile.cli.cases import ISOLATION, format_option, sandbox_option
from exactile.cli.output import note, print_json, print_rows
from exactile.notation.printing import Cell
from exactile.notation.text import counted, printable

_STATUS = {"correct": 0, "faulty": 1, "not-audited": 2}


@click.command(epilog=ISOLATION)
@click.argument("targets", metavar="[FILE.py:FUNCTION | PATH...]", nargs=-1, type=click.Path())
@click.option(
    "--command", "program", metavar="CMD", help="Audit a program in any language, as described above."
)
@click.option(
    "--contract",
    type=click.Choice(CONTRACTS, case_sensitive=False),
    help="What the function is: f(values, p), f(step, knots) or f(step), or the like. Default: find out.",
)
@click.option("--method", metavar="M", help="The definition or tool that it must follow. Default: any known.")
@click.option("--p", metavar="P", help="It gives only this percentile, such as 50.")
@click.option("--sorted", is_flag=True, help="It wants sorted input.")
@click.option("--decimals", type=int, metavar="N", help="It rounds its answers to N decimals.")
@click.option(
    "--ignore",
    multiple=True,
    metavar="CAUSE",
    type=click.Choice(list(CAUSES)),
    help="Make this cause a note. May be repeated.",
)
@click.option(
    "--record", type=click.Path(dir_okay=False), help="Write the faults to a new file, as a case record."
)
@click.option(
    "--timeout", default=DEFAULT_TIMEOUT, show_default=True, metavar="SECONDS", help="Time for one call."
)
@sandbox_option
@format_option
def command(
    targets: tuple[str, ...],
    program: str | None,
    record: str | None,
    timeout: float,
    style: str,
    **stated: Any,
) -> int:
    """Name the definition that a function follows, or each of its faults with a smallest input.

    Given files or folders, it finds their percentile, curve and schedule functions, runs each, and prints
    one table. Faults that pyproject.toml accepts don't count.

    Exit status 1 means that a fault was found, and 2 that nothing could be audited.

    A --command reads lines such as {"values": [3, 1, 2], "p": 50} or {"step": 5, "knots": [[0, 0],
    [10, 1]]}, and for each prints a line with the answer, {"result": ...} or {"error": "..."}.

    \b
    Examples:
      exactile audit .
      exactile audit stats.py:percentile
      exactile audit stats.py:Timer.p95 --method excel --record finding.json
      exactile audit train.py:get_lr
      exactile audit --command 'node percentile.js' --format json
    """
    functions = [
        target for target in targets if ":" in os.path.splitdrive(target)[1] and not os.path.exists(target)
    ]
    if bool(targets) == (program is not None) or (functions and len(targets) > 1):
        raise click.UsageError(
            "name one thing to audit: FILE.py:FUNCTION, files and folders, or --command CMD"
        )
    if targets and not functions:
        if record is not None:
            raise click.UsageError("--record keeps one function's faults; name it as FILE.py:FUNCTION")
        return _audit_paths(targets, stated, timeout, style)
    function = functions[0] if functions else None
    result = audit(function, command=program, record=record, timeout=timeout, **stated)
    status = _report_one(result, function, style)
    if record is not None and os.path.exists(record):
        note(f"wrote {record}")
    elif record is not None:
        note(f"no {'case' if result.faults else 'fault'}, so {record} was not written")
    return status


def _report_one(result: Audit, function: str | None, style: str) -> int:
    note(f"isolation: {isolation()}")
    status, accepted = _STATUS[result.verdict], []
    if function and result.faults:
        path, name = split_target(function)
        found = Finding(Path(path), 0, name, result, settings_for(Path(path)))
        status, accepted = int(bool(found.new)), found.accepted
    if style == "json":
        print_json({**dataclasses.asdict(result), "accepted": accepted})
    else:
        print(*map(printable, str(result).split("\n")), sep="\n", flush=True)
    if accepted:
        note(f"accepted in pyproject.toml: {', '.join(accepted)}")
    return status


def _audit_paths(targets: tuple[str, ...], stated: dict[str, Any], timeout: float, style: str) -> int:
    options = read_options(**stated)
    check_timeout(timeout)
    for target in targets:
        if not os.path.exists(target):
            raise FileNotFoundError(f"{target} is not a file or a folder")
        if os.path.isfile(target) and not target.endswith((".py", ".pyw")) and Path(target).suffix:
            raise ValueError(f"{target} is not a Python file; audit other languages with --command")
    result = scan([Path(target) for target in targets], options, timeout)
    note(f"isolation: {isolation()}")
    findings = result.findings
    for file, problem in result.unread.items():
        note(f"skipped {file}: {problem}")
    if style == "json":
        print_json([_as_json(found) for found in findings])
    else:
        _print_table(result)
    for entry in result.stale:
        note(f"accepted in pyproject.toml, but no longer found: {entry}")
    if any(found.new and found.audit.faults for found in findings):
        return 1
    if not findings:
        note("found no function to audit; name one as FILE.py:FUNCTION")
    return 2 if all(found.new == ["not-audited"] for found in findings) else 0


def _as_json(found: Finding) -> dict[str, Any]:
    place = {"file": found.file.as_posix(), "line": found.line, "function": found.function}
    return {**place, **dataclasses.asdict(found.audit), "accepted": found.accepted}


def _print_table(result: Survey) -> None:
    findings, in_use = result.findings, definitions_in_use(result.findings)
    names = {(found.file, found.line): name for name, group in in_use.items() for found in group}
    rows: list[list[Cell]] = [
        [
            f"{found.file.as_posix()}:{found.line}",
            found.function,
            _definition(found.audit, names.get((found.file, found.line))),
            found.audit.verdict,
            _faults(found),
        ]
        for found in findings
    ]
    if rows:
        print_rows(["place", "function", "definition", "verdict", "faults"], rows)
        print()
    verdicts = [found.audit.verdict for found in findings]
    tally = ", ".join(f"{verdicts.count(verdict)} {verdict}" for verdict in _STATUS if verdict in verdicts)
    found_in = f"{counted(len(findings), 'function')} in {counted(result.files, 'file')}"
    print(f"{found_in}: {tally}." if tally else f"{found_in}.")
    if len(in_use) > 1:
        groups = ", ".join(f"{name} ({len(group)})" for name, group in in_use.items())
        print(f"The percentiles disagree with each other. They follow {groups}.")
    if new := [found for found in findings if found.new and found.audit.faults]:
        first = printable(f"{new[0].file.as_posix()}:{new[0].function}")
        print(f"For a function's inputs and repairs, name it: exactile audit {first}")
        settings = printable(Path(os.path.relpath(new[0].project.root / "pyproject.toml")).as_posix())
        print(f"\nTo accept these faults, put this in {settings}:\n\n{ACCEPTED_TABLE}")
        print(*(printable(accepting_line(found.key, found.causes)) for found in new), sep="\n", flush=True)


def _definition(result: Audit, name: str | None) -> str:
    if result.contract is None or result.verdict == "not-audited":
        return ""
    if result.contract != "percentile":
        return textwrap.shorten(result.shape or "piecewise-linear", 45, placeholder=" ...")
    name = name or ("several" if len(result.percentiles) > 1 else "unknown")
    return f"{name} ({' '.join(f'p{p:g}' for p in result.percentiles)})" if result.percentiles else name


def _faults(found: Finding) -> str:
    texts = []
    for fault in found.audit.faults:
        remarks = [
            " ".join(f"p{p}" for p in fault.reaches),
            "accepted" if fault.cause in found.accepted else "",
        ]
        remark = ", ".join(filter(None, remarks))
        texts.append(f"{fault.cause} ({remark})" if remark else fault.cause)
    return "; ".join(texts)
