"""`exactile definitions`: what every definition gives, side by side."""

from collections.abc import Sequence
from typing import Any

import click

from exactile.cli.definition_tables import named, print_listing, read_data, rounded, tools
from exactile.cli.inputs import input_options
from exactile.cli.output import note, print_json, print_rows
from exactile.cli.questions import FORMAT
from exactile.exact.numbers import Exact
from exactile.notation.percentiles import SUMMARY_PERCENTILES, quantile_hints
from exactile.notation.printing import Cell
from exactile.percentiles.methods import DEFINITIONS
from exactile.tables.request.measures import read_measures


@click.command()
@input_options
@click.option(
    "-p",
    "--percentiles",
    multiple=True,
    default=[SUMMARY_PERCENTILES],
    show_default=True,
    metavar="P,...",
    help="From 0 to 100.",
)
@click.option("--exact", is_flag=True, help="Print fractions such as 191/2, unrounded.")
@FORMAT
def command(
    files: Sequence[str],
    column: str | None,
    percentiles: Sequence[str],
    exact: bool,
    style: str,
    **options: Any,
) -> None:
    """Show what each of the 21 definitions of a percentile gives, and the tools that use it.

    Definitions with equal answers share a group. A dash means that a definition has no answer.

    \b
    Examples:
      exactile definitions latency.csv -c ms -p 95
      seq 10 10 100 | exactile definitions -p 25,50,90 --format markdown
    """
    measures = read_measures(percentiles, None, None)
    quantiles = measures.quantiles
    data = read_data(files, column, options)
    note(*quantile_hints(quantiles))
    data.fetch(definition.place(data.count, q) for definition in DEFINITIONS.values() for q in quantiles)
    groups: dict[tuple[Exact | None, ...], list[str]] = {}
    for name, definition in DEFINITIONS.items():
        groups.setdefault(tuple(data.value(definition, q) for q in quantiles), []).append(name)
    ordered = sorted(groups, key=lambda answers: [(answer is None, answer or 0) for answer in answers])
    cells = [[answer if exact else rounded(answer) for answer in answers] for answers in ordered]
    labels = [measure.label for measure in measures.percentiles]
    if style == "json":
        print_json(
            [
                {"percentiles": dict(zip(labels, own, strict=True)), **named(groups[answers])}
                for answers, own in zip(ordered, cells, strict=True)
            ]
        )
        return
    rows: list[list[Cell]] = [
        [number, *own, name, tools(name)]
        for number, (answers, own) in enumerate(zip(ordered, cells, strict=True), 1)
        for name in groups[answers]
    ]
    header = ["group", *(f"p{p}" for p in labels), "definition", "tools"]
    if style == "table":
        print_listing(header, rows)
    else:
        print_rows(header, rows, style)
