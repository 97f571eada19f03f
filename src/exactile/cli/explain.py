"""`exactile explain`: the definitions and tools behind the numbers that some tool printed."""

from collections.abc import Sequence
from fractions import Fraction
from typing import Any

import click

from exactile.cli.definition_tables import named, print_listing, read_data, rounded, tools
from exactile.cli.inputs import input_options
from exactile.cli.output import note, print_json
from exactile.notation.percentiles import percentile_label, quantile_hints, read_percentile
from exactile.notation.printing import Cell
from exactile.percentiles.explain.answers import Inquiry, NextQuestion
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
    that tells them apart; where none does, the closest. Give a percentile twice to explain two tools.

    \b
    Examples:
      exactile explain latency.csv -c ms --got 95=95.5
      exactile explain latency.csv -c ms --got 95=95.5 --got 95=100
      seq 1 1000 | exactile explain --got 50=500 --got 99.9=1000
    """
    answers = _by_tool(got)
    data = read_data(files, column, options)
    inquiries = [Inquiry(data, pairs) for pairs in answers]
    note(*quantile_hints([q for q, _ in inquiries[0].got]))
    if style == "json":
        documents = [_document(inquiry) for inquiry in inquiries]
        print_json(documents if len(documents) > 1 else documents[0])
        return
    for index, (inquiry, pairs) in enumerate(zip(inquiries, answers, strict=True)):
        if index:
            print()
        _print_finding(inquiry, pairs)


def _by_tool(got: Sequence[str]) -> list[list[tuple[str, str]]]:
    """The first answer for each percentile is one tool's, the second another's, and so on."""
    by_quantile: dict[Fraction, list[tuple[str, str]]] = {}
    for text in got:
        if text.count("=") != 1:
            raise click.UsageError(
                f"--got {text!r} is not one percentile and its answer; write --got 50=55 --got 95=95.5"
            )
        p, answer = text.split("=")
        q = read_percentile(p)
        by_quantile.setdefault(q, []).append((percentile_label(q), answer))
    if len({len(pairs) for pairs in by_quantile.values()}) > 1:
        raise click.UsageError(
            "--got has more answers for one percentile than for another; give one for each tool, "
            "or explain one tool at a time"
        )
    return [list(pairs) for pairs in zip(*by_quantile.values(), strict=True)]


def _document(inquiry: Inquiry) -> dict[str, Any]:
    matches, slipped = inquiry.matches(), inquiry.after_slips()
    question = inquiry.next_question([*matches, *slipped])
    return {
        **named(matches),
        "after_slip": [
            {"definition": name, "tools": DEFINITIONS[name].tools, "arithmetic": reasons}
            for name, reasons in slipped.items()
        ],
        "closest": [
            {"definition": name, "tools": DEFINITIONS[name].tools, "percentiles": _answers(inquiry, name)}
            for name in ([] if matches else inquiry.closest())
        ],
        "tell_apart": question
        and {
            "percentile": percentile_label(question.p / 100),
            "answers": {n: rounded(value) for value, names in question.groups.items() for n in names},
        },
    }


def _print_finding(inquiry: Inquiry, pairs: list[tuple[str, str]]) -> None:
    matches, slipped = inquiry.matches(), inquiry.after_slips()
    asked = ", ".join(f"p{p} = {answer.strip() or 'nothing'}" for p, answer in pairs if answer.isprintable())
    count = {0: "No definition gives", 1: "One definition gives"}.get(len(matches))
    values = f"these {inquiry.data.count:,} values" if inquiry.data.count > 1 else "this one value"
    print(f"{count or f'{len(matches)} definitions give'} {asked} on {values}.")
    if matches:
        _print_definitions(inquiry, matches)
    if len({tuple(_answers(inquiry, name).values()) for name in matches}) > 1:
        print("\nThese agree only to the digits given. If an answer wasn't rounded, add zeros, as in 95.000.")
    if slipped:
        print("\nMatching only after a rank computed in floats slips:\n")
        rows = [[name, "; ".join(reasons), tools(name)] for name, reasons in slipped.items()]
        print_listing(["definition", "because", "tools"], rows)
    elif not matches:
        print("The closest:")
        _print_definitions(inquiry, inquiry.closest())
        print("\nThe tool may estimate percentiles with a sketch or a histogram, or have read other rows.")
    if len(matches) + len(slipped) > 1:
        _print_question(inquiry.next_question([*matches, *slipped]))


def _answers(inquiry: Inquiry, name: str) -> dict[str, Cell]:
    return {percentile_label(q): rounded(inquiry.data.value(DEFINITIONS[name], q)) for q, _ in inquiry.got}


def _print_definitions(inquiry: Inquiry, names: Sequence[str]) -> None:
    print()
    header = ["definition", *(f"p{p}" for p in _answers(inquiry, names[0])), "tools"]
    print_listing(header, [[name, *_answers(inquiry, name).values(), tools(name)] for name in names])


def _print_question(question: NextQuestion | None) -> None:
    if question is None:
        print("\nThey agree at every whole percentile of this data.")
        return
    every = all(len(names) == 1 for names in question.groups.values())
    name = f"p{percentile_label(question.p / 100)}"
    print(f"\nTo {'tell them apart' if every else 'narrow it down'}, ask the tool for {name}:\n")
    ordered = sorted(question.groups, key=lambda value: (value is None, value or 0))
    rows: list[list[Cell]] = [[rounded(value), ", ".join(question.groups[value])] for value in ordered]
    print_listing([name, "definitions"], rows)
