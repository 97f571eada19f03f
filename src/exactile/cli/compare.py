"""`exactile compare`: did a percentile change?"""

import functools
from collections.abc import Sequence
from typing import Any

import click

from exactile.cli import inputs, questions
from exactile.tables.comparing import DEFAULT_PERCENTILES, compare_files
from exactile.tables.report.gate import FAIL_IF

_EXAMPLES = """\
exactile compare old.csv new.csv -c ms --by route
exactile compare --before 'old/*.json' --after 'new/*.json' --fail-if worse --format markdown
exactile compare requests.csv -c ms --split version --plot change.png"""
_SECTIONS = {"before": "What to compare", "column": "What to compute", "by": "Rows and groups"}
_FORMS = "name two files or folders, or give --before and --after, or name files and give --split"


@click.command(cls=questions.SectionedCommand, sections=_SECTIONS, examples=_EXAMPLES)
@click.argument("files", nargs=-1, type=click.Path(allow_dash=True, readable=False), metavar="[BEFORE AFTER]")
@click.option(
    "--before",
    multiple=True,
    type=click.Path(),
    metavar="FILES",
    help="A file, folder or quoted glob. Each file is a run.",
)
@click.option(
    "--after", multiple=True, type=click.Path(), metavar="FILES", help="Likewise. Both may be repeated."
)
@click.option("--split", metavar="NAME", help="Compare each value of this column with the first in the file.")
@click.option("--baseline", metavar="VALUE", help="With --split, the value to compare with instead.")
@inputs.with_options(*questions.computing(DEFAULT_PERCENTILES))
@click.option(
    "--threshold",
    default="5%",
    metavar="SIZE",
    help="The least change that matters, such as 20ms. Default: 5%.",
)
@click.option(
    "--confidence", default="95", metavar="PERCENT", help="For the whole table together. Default: 95."
)
@inputs.with_options(*questions.GROUPING, inputs.WHERE, questions.FORMAT, questions.DIGITS)
@click.option("--top", type=int, metavar="N", help="Show the N largest changes.")
@click.option(
    "--fail-if",
    multiple=True,
    type=click.Choice(FAIL_IF, case_sensitive=False),
    help="Exit 1 if a row is so, or has too little data to rule it out. Most gates want worse.",
)
@click.option(
    "--ignore-count", is_flag=True, help="Leave out the row of counts, where runs differ in length."
)
@inputs.with_options(
    questions.plot_option("both distributions and the change"), *inputs.READING, questions.MEMORY
)
def command(
    files: Sequence[str], before: Sequence[str], after: Sequence[str], style: str, **options: Any
) -> int:
    """Say whether percentiles are higher, lower or the same after as before, or that the data can't tell.

    Give several runs a side where you can: one run can't show how much whole runs vary. The exit status
    is 0 when done, 1 when --fail-if applies and 2 for bad input.
    """
    sides = _sides(files, before, after, options["split"])
    if click.get_current_context().get_parameter_source("p") == click.core.ParameterSource.DEFAULT:
        options["p"] = None
    ask = functools.partial(compare_files, *sides, **options)
    show = functools.partial(questions.print_view, style=style)
    return questions.answer(ask, style, bool(options["fail_if"]), show)


def _sides(
    files: Sequence[str], before: Sequence[str], after: Sequence[str], split: str | None
) -> tuple[Any, Any]:
    if before and after and files:
        raise click.UsageError(
            f"{files[0]} belongs to neither side; put a glob in quotes, as in --before 'old/*.json'"
        )
    if before and after and split is None:
        return before, after
    if before or after or not files or (split is None and len(files) != 2):
        raise click.UsageError(_FORMS)
    return (files[0], files[1]) if split is None else (files, None)
