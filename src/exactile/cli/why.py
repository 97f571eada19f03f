"""`exactile why`: when did it get slow, and for whom?"""

import functools
import sys
from collections.abc import Sequence
from typing import Any

import click

from exactile.cli import inputs, output, questions
from exactile.notation import printing
from exactile.notation.text import printable
from exactile.tables import Description
from exactile.tables.investigating import why

_EXAMPLES = """\
exactile why requests.jsonl -c ms --time ts
exactile why access.log --log-format "$FORMAT" -c request_time --time time_local --plot why.png
exactile why 'logs/*.gz' -c ms --time ts --since 6h --by host --by path --format json"""
_SECTIONS = {
    "column": "What to search",
    "style": "Results",
    "input_format": "Reading files",
    "memory": "Other",
}
# A table in a log has no screen to fit, and need only stay in one block.
_PIPED_WIDTH = 200


@click.command(cls=questions.SectionedCommand, sections=_SECTIONS, examples=_EXAMPLES)
@inputs.FILES
@click.option(
    "-c", "--column", metavar="NAME", help="The column that got worse, or a difference such as end-start."
)
@click.option("--time", metavar="NAME", help="The column of times.")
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
@click.option(
    "--plot", type=click.Path(dir_okay=False), help="Draw each finding over time, as PNG, SVG or PDF."
)
@inputs.with_options(*inputs.READING, questions.MEMORY)
def command(files: Sequence[str], style: str, **options: Any) -> int:
    """Find when the values got higher than usual, and for which values of up to three other fields.

    What is always slow is no finding. The exit status is 0 when done, with findings or without, and 2 for
    bad input.
    """

    def show(result: Description) -> None:
        if style == "markdown" and len(result):
            sys.stdout.writelines(printing.markdown_view(result.view(_PIPED_WIDTH)))
        elif style in ("table", "markdown"):
            output.print_text(result.to_text(output.terminal_width() or _PIPED_WIDTH))
            for number, line in enumerate(result.commands, 1):
                print(f"\nThe worst rows of {number}:\n  {printable(line)}")

    return questions.answer(functools.partial(why, files, **options), style, False, show)
