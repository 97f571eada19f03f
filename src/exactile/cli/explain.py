"""`exactile explain`: the definitions and tools behind the numbers that some tool printed."""

from collections.abc import Sequence
from typing import Any

import click

from exactile.cli.definitions import label, named, read_data, rounded, without_prefix
from exactile.cli.inputs import input_options
from exactile.cli.output import Cell, print_json, print_rows
from exactile.percentiles.comparison import Inquiry, NextQuestion
from exactile.percentiles.methods import DEFINITIONS


@click.command()
@input_options
@click.option(
    "--got",
    multiple=True,
    required=True,
    metavar="P=ANSWER",
    help="What the tool printed for a percentile, with all its digits; NA for nothing. Repeat for several.",
)
@click.option(
    "--format",
    "style",
    type=click.Choice(["table", "json"]),
    default="table",
    help="How to print the result.",
)
def command(files: Sequence[str], column: str | None, got: Sequence[str], style: str, **options: Any) -> None:
    """Name the definitions and tools that give the numbers you got from this data.

    An answer must agree to the digits given. Where several definitions do, it names the percentile
    that tells them apart; where none does, the closest.

    \b
    Examples:
      exactile explain latency.csv -c ms --got 95=95.5
      seq 1 1000 | exactile explain --got 50=500 --got 99.9=1000
    """
    if malformed := next((text for text in got if text.count("=") != 1), None):
        raise click.UsageError(
            f"--got {malformed!r} is not one percentile and its answer, as in --got 95=95.5"
        )
    pairs = [(without_prefix(p), answer) for p, _, answer in (text.partition("=") for text in got)]
    inquiry = Inquiry(read_data(files, column, options), pairs)
    matches, slipped = inquiry.matches(), inquiry.after_slips()
    closest = [] if matches else inquiry.closest()
    question = inquiry.next_question([*matches, *slipped])
    if style == "json":
        print_json(
            {
                **named(matches),
                "after_slip": [
                    {"definition": name, "tools": DEFINITIONS[name].tools, "arithmetic": reasons}
                    for name, reasons in slipped.items()
                ],
                "closest": [
                    {
                        "definition": name,
                        "tools": DEFINITIONS[name].tools,
                        "percentiles": _answers(inquiry, name),
                    }
                    for name in closest
                ],
                "tell_apart": question
                and {
                    "percentile": label(question.p),
                    "answers": {n: rounded(value) for value, names in question.groups.items() for n in names},
                },
            }
        )
        return

    asked = ", ".join(f"p{p} = {answer.strip() or 'nothing'}" for p, answer in pairs if answer.isprintable())
    count = {0: "No definition gives", 1: "One definition gives"}.get(len(matches))
    print(f"{count or f'{len(matches)} definitions give'} {asked} on these {inquiry.data.count:,} values.")
    if matches:
        _print_definitions(inquiry, matches)
    if len({tuple(_answers(inquiry, name).values()) for name in matches}) > 1:
        print("\nThese agree only to the digits given. If an answer wasn't rounded, add zeros, as in 95.000.")
    if slipped:
        print("\nMatching only after a rank computed in floats slips:\n")
        rows = [[name, "; ".join(reasons), _tools(name)] for name, reasons in slipped.items()]
        print_rows(["definition", "because", "tools"], rows)
    elif closest:
        print("The closest:")
        _print_definitions(inquiry, closest)
        print("\nThe tool may estimate percentiles with a sketch or a histogram, or have read other rows.")
    if len(matches) + len(slipped) > 1:
        _print_question(question)


def _answers(inquiry: Inquiry, name: str) -> dict[str, Cell]:
    return {label(100 * q): rounded(inquiry.data.value(DEFINITIONS[name], q)) for q, _ in inquiry.got}


def _tools(name: str) -> str:
    return ", ".join(DEFINITIONS[name].tools)


def _print_definitions(inquiry: Inquiry, names: Sequence[str]) -> None:
    print()
    header = ["definition", *(f"p{p}" for p in _answers(inquiry, names[0])), "tools"]
    print_rows(header, [[name, *_answers(inquiry, name).values(), _tools(name)] for name in names])


def _print_question(question: NextQuestion | None) -> None:
    if question is None:
        print("\nThey agree at every whole percentile of this data.")
        return
    every = all(len(names) == 1 for names in question.groups.values())
    print(
        f"\nTo {'tell them apart' if every else 'narrow it down'}, ask the tool for p{label(question.p)}:\n"
    )
    ordered = sorted(question.groups, key=lambda value: (value is None, value or 0))
    rows: list[list[Cell]] = [[rounded(value), ", ".join(question.groups[value])] for value in ordered]
    print_rows([f"p{label(question.p)}", "definitions"], rows)
