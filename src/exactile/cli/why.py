"""`exactile why`: when did it get slow, and for whom?"""

import functools
from collections.abc import Sequence
from typing import Any

import click

from exactile.cli import inputs, questions
from exactile.notation.text import printable
from exactile.tables import Description
from exactile.tables.investigating import why

_EXAMPLES = """\
exactile why requests.jsonl -c ms --time ts
exactile why access.log --log-format "$FORMAT" -c request_time --time time_local --plot why.png
exactile why 'logs/*.gz' -c ms --time ts --since 6h --by host --by path --format json"""


@click.command(cls=questions.SectionedCommand, sections={"column": "What to search"}, examples=_EXAMPLES)
@inputs.FILES
@click.option(
    "-c", "--column", metavar="NAME", help="The column that got worse, or a difference such as end-start."
)
@click.option("--time", metavar="NAME", help="The column of times, unless a file has only one.")
@click.option(
    "--by",
    multiple=True,
    metavar="NAME",
    help="A field to try; repeat for several. Default: all with few values.",
)
@click.option(
    "--routes", is_flag=True, expose_value=False, help="Make routes of paths, as is always done here."
)
@inputs.with_options(inputs.WHERE, *questions.STRETCH, questions.FORMAT, questions.DIGITS)
@inputs.with_options(questions.plot_option("each finding over time"), *inputs.READING, questions.MEMORY)
def command(files: Sequence[str], style: str, **options: Any) -> int:
    """Find when the values got higher than usual, and for which values of up to three other fields.

    What is always slow is no finding. The exit status is 0 when done, with findings or without, and 2 for
    bad input.
    """

    def show(result: Description) -> None:
        questions.print_view(result, style)
        for number, line in enumerate(result.commands if style == "table" else (), 1):
            print(f"\nThe worst rows of {number}:\n  {printable(line)}")

    return questions.answer(functools.partial(why, files, **options), style, False, show)
