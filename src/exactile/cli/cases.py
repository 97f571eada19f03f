"""`exactile cases`: list, show, verify, score and split case records."""

import dataclasses
import difflib
import json
import os
import sys
import textwrap
from itertools import pairwise
from pathlib import Path

import click

from exactile import cases
from exactile.cases.programs import DEFAULT_TIMEOUT
from exactile.cases.record import Record, Stage
from exactile.cases.splitting import related
from exactile.cli.output import note, print_json, print_rows
from exactile.notation.printing import Cell
from exactile.notation.text import printable

ISOLATION = (
    "Code runs in a child process, in a scratch folder, with limits on time, memory and output. Under "
    "bubblewrap (bwrap) it also has no network and read-only files. Where that can't run, only the built-in "
    "cases do, unless you pass --no-sandbox or set EXACTILE_SANDBOX=off: do so only for code that you trust."
)


def _turn_sandbox_off(context: click.Context, _: click.Parameter, off: bool) -> None:
    # The variable also reaches the processes that audit a repository.
    if off:
        before = os.environ.get("EXACTILE_SANDBOX", "")
        context.call_on_close(lambda: os.environ.update(EXACTILE_SANDBOX=before))
        os.environ["EXACTILE_SANDBOX"] = "off"


sandbox_option = click.option(
    "--no-sandbox",
    is_flag=True,
    expose_value=False,
    callback=_turn_sandbox_off,
    help="Run the code without bubblewrap, free to use the network and change your files.",
)
format_option = click.option(
    "--format",
    "style",
    type=click.Choice(["table", "json"]),
    default="table",
    help="How to print the result.",
)
_timeout = click.option(
    "--timeout", default=DEFAULT_TIMEOUT, show_default=True, metavar="SECONDS", help="Time for each program."
)
_records = click.argument("sources", metavar="RECORD...", nargs=-1, required=True, type=click.Path())


@click.group(epilog=ISOLATION)
def command() -> None:
    """List, show, verify, score and split runnable failure cases.

    A RECORD is a JSON file in the Failure Map format, a folder of them, or a built-in id.

    \b
    Examples:
      exactile cases list
      exactile cases show float-rank
      exactile cases verify records/
      exactile cases score no-clamp --solution mine.py
      exactile cases split records/ --test-share 0.2 --seed 7
    """


@command.command("list")
@click.argument("sources", metavar="[RECORD]...", nargs=-1, type=click.Path())
@format_option
def list_records(sources: tuple[str, ...], style: str) -> None:
    """List the built-in cases, or the records named.

    \b
    Examples:
      exactile cases list
      exactile cases list records/ --format json
    """
    records = cases.load(sources) if sources else cases.catalogue()
    if style == "json":
        keys = ("id", "title", "category", "family", "evaluation_group")
        print_json([{**{k: r.fields.get(k) for k in keys}, "stages": list(r.stages)} for r in records])
    else:
        print_rows(
            ["id", "category", "title"], [[r.id, r.text("category"), r.text("title")] for r in records]
        )


@command.command()
@_records
@click.option("--source", "stage", metavar="STAGE", help="Print only this stage's program, ready to run.")
@format_option
def show(sources: tuple[str, ...], stage: str | None, style: str) -> None:
    """Print a record's contract, cause, stages and fixtures. Nothing is run.

    \b
    Examples:
      exactile cases show staircase
      exactile cases show staircase --source broken > broken.py
    """
    records = cases.load(sources)
    if style == "json":
        print_json(records[0].fields if len(records) == 1 else [record.fields for record in records])
        return
    for index, record in enumerate(records):
        if index:
            print()
        if stage is None:
            _show(record)
        elif stage in record.stages:
            _print_code(record.stages[stage].source.removesuffix("\n").split("\n"))
        else:
            raise record.error(f"implementations.{stage}", f"is missing; it has {', '.join(record.stages)}")


@command.command(epilog=ISOLATION)
@click.argument("sources", metavar="[RECORD]...", nargs=-1, type=click.Path())
@_timeout
@sandbox_option
@format_option
def verify(sources: tuple[str, ...], timeout: float, style: str) -> int:
    """Check each stage's hash, run it, and compare with the record.

    With no RECORD it verifies the built-in cases. Exit status 1 means that a record did not verify.

    \b
    Examples:
      exactile cases verify finding.json
      exactile cases verify records/ --format json
    """
    results = cases.verify(sources or cases.catalogue(), timeout=timeout)
    note(f"isolation: {cases.isolation()}")
    if style == "json":
        print_json([dataclasses.asdict(result) for result in results])
    else:
        rows: list[list[Cell]] = [
            [
                result.id,
                name,
                "ok" if check.sha256_ok else "wrong",
                check.exit_code,
                check.problem or "as recorded",
            ]
            for result in results
            for name, check in result.stages.items()
        ]
        print_rows(["id", "stage", "sha256", "exit", "observations"], rows)
        print(f"\n{sum(result.ok for result in results)} of {len(results)} verified")
    return int(not all(result.ok for result in results))


@command.command(epilog=ISOLATION)
@click.argument("source", metavar="RECORD", type=click.Path())
@click.option(
    "--solution",
    "solutions",
    multiple=True,
    required=True,
    type=click.Path(exists=True, path_type=Path),
    help="A Python file that defines solve, or a folder of them. Several give pass@k.",
)
@_timeout
@sandbox_option
@format_option
def score(source: str, solutions: tuple[Path, ...], timeout: float, style: str) -> int:
    """Run a solution's solve on a record's fixtures, for N = 1 to 5.

    A solution passes if every variant does. Exit status 1 means that no solution passed.

    \b
    Examples:
      exactile cases score no-clamp --solution mine.py
      exactile cases score record.json --solution samples/ --format json
    """
    files = [file for path in solutions for file in (sorted(path.glob("*.py")) if path.is_dir() else [path])]
    if not files:
        raise ValueError(f"{solutions[0]} holds no .py files")
    scores = [cases.score(source, file, timeout=timeout) for file in files]
    note(f"isolation: {cases.isolation()}")
    passed = sum(result.passed for result in scores)
    chances = {k: cases.pass_at_k(len(files), passed, k) for k in range(1, len(files) + 1)}
    if style == "json" and len(solutions) == 1 and solutions[0].is_file():
        print_json(dataclasses.asdict(scores[0]))
    elif style == "json":
        each = [{"solution": str(f), **dataclasses.asdict(s)} for f, s in zip(files, scores, strict=True)]
        print_json({"id": scores[0].id, "passed": passed > 0, "solutions": each, "pass_at_k": chances})
    else:
        rows: list[list[Cell]] = [
            [str(file), variant.N, variant.outcome, variant.problem or ""]
            for file, result in zip(files, scores, strict=True)
            for variant in result.variants
        ]
        print_rows(["solution", "N", "outcome", "problem"], rows)
        print(f"\n{passed} of {len(files)} passed")
        if len(files) > 1:
            shown = [k for k in chances if k in (1, 2, 3, 5, 10, 20, 50, 100, len(files))]
            print("  ".join(f"pass@{k} {chances[k]:.3g}" for k in shown))
    return int(not passed)


@command.command()
@click.argument("sources", metavar="[RECORD]...", nargs=-1, type=click.Path())
@click.option("--test-share", default=0.2, show_default=True, help="The share of records to aim for in test.")
@click.option("--seed", default=0, show_default=True, help="The same seed gives the same sets.")
@format_option
def split(sources: tuple[str, ...], test_share: float, seed: int, style: str) -> None:
    """Make train and test sets that keep related records together.

    Records are related when they share a family or an evaluation_group, directly or through
    other records. With no RECORD it splits the built-in cases.

    \b
    Examples:
      exactile cases split records/ --test-share 0.25 --seed 7 --format json
    """
    records = cases.load(sources) if sources else cases.catalogue()
    sets = cases.split(records, test_share=test_share, seed=seed)._asdict()
    if style == "json":
        print_json({name: [record.id for record in members] for name, members in sets.items()})
    else:
        print_rows(["set", "id"], [[name, record.id] for name, members in sets.items() for record in members])
    sys.stdout.flush()
    note(f"train: {len(sets['train'])}, test: {len(sets['test'])}, groups: {len(related(records))}")


def _show(record: Record) -> None:
    stages = record.stages
    print(printable(f"{record.id}: {record.text('title')}".removesuffix(": ")))
    signature = record.text("contract_signature")
    for heading, field in (
        (f"Contract of solve({signature})" if signature else "Contract", "contract"),
        ("Cause", "root_cause"),
        ("Failed approach", "failed_approach"),
        ("Repair", "repair"),
    ):
        if text := " ".join(record.text(field).split()):
            lines = textwrap.wrap(printable(text), 98, break_on_hyphens=False, break_long_words=False)
            print(f"\n{printable(heading)}", *lines, sep="\n  ")
    for (before, old), (after, new) in pairwise(stages.items()):
        print()
        was, now = old.source.split("\n"), new.source.split("\n")
        _print_code(list(difflib.unified_diff(was, now, before, after, n=2, lineterm="")))
    if "fixed" not in stages:
        print("\nThe fixed stage is withheld.")
    for name, stage in stages.items():
        if not stage.intact:
            print(printable(f"The {name} stage doesn't match its sha256."))
    print()
    _print_fixtures(stages)


def _print_fixtures(stages: dict[str, Stage]) -> None:
    runs = {name: stage.recorded["observations"] for name, stage in stages.items() if stage.recorded}
    rows = []
    for index, fixture in enumerate(max(runs.values(), key=len, default=[])):
        seen = [run[index] if index < len(run) else None for run in runs.values()]
        cells = [json.dumps(s["actual"]) + ("" if s["passed"] else " FAIL") if s else "" for s in seen]
        rows.append([fixture["check"], json.dumps(fixture["expected"]), *cells])
    print_rows(["check", "expected", *runs], rows)


def _print_code(lines: list[str]) -> None:
    for line in lines:
        print("\t".join(map(printable, line.removesuffix("\r").split("\t"))))
