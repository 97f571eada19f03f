"""The default command: percentiles of the columns of files."""

import sys
from collections.abc import Sequence
from typing import Any

import click

from exactile import __version__
from exactile.cli import inputs, output, questions
from exactile.cli.main import SUBCOMMANDS
from exactile.notation.percentiles import SUMMARY_PERCENTILES
from exactile.tables import Description, describe
from exactile.tables.aggregate.loading import Progress
from exactile.tables.report.histograms import BARS

_EXAMPLES = """\
exactile requests.csv
exactile requests.csv -c ms --by route --sort p99 --top 10
exactile results.jtl -c elapsed --time timeStamp --every 1m --plot load.png
exactile access.log --log-format combined -c body_bytes_sent --by path --routes
exactile k6.json --where metric=http_req_duration -c data.value --check 'p95<300'
exactile requests.csv -c ms --where route=/checkout --worst 10
seq 1000 | exactile -p 50,99.9 --method excel.exc --exact"""
_SECTIONS = {"column": "What to compute", "by": "Rows and groups"}


@click.command(cls=questions.SectionedCommand, sections=_SECTIONS, examples=_EXAMPLES, commands=SUBCOMMANDS)
@inputs.with_options(inputs.FILES, *questions.computing(SUMMARY_PERCENTILES))
@click.option("--exact", is_flag=True, help="Give percentiles as fractions, not rounded.")
@click.option(
    "--confidence", metavar="PERCENT", help="Add each percentile's confidence interval, such as 95."
)
@click.option(
    "--under",
    multiple=True,
    metavar="LIMIT",
    help="Add the percentage of values at or under LIMIT, such as 300ms.",
)
@inputs.with_options(*questions.GROUPING)
@click.option("--keep-empty", is_flag=True, help="Give intervals with no rows a row too.")
@inputs.with_options(inputs.WHERE, questions.FORMAT, questions.DIGITS)
@click.option(
    "--sort", metavar="MEASURE", help="Put the largest first, by p99, mean, count or another measure."
)
@click.option("--ascending", is_flag=True, help="Put the smallest first instead.")
@click.option("--top", type=int, metavar="N", help="Show N groups; without --sort, those with most values.")
@click.option(
    "--top-series", type=int, metavar="N", help="Show N of the --by groups, with all their intervals."
)
@click.option("--worst", type=int, metavar="N", help="Show the N rows with the largest values, whole.")
@click.option(
    "--check",
    multiple=True,
    metavar="CONDITION",
    help="Exit 1 unless every group has data and meets this, such as 'p95<300ms'.",
)
@click.option("--allow-gaps", is_flag=True, help="Let a check pass though an interval has no rows.")
@inputs.with_options(questions.plot_option("the distribution and its tail"))
@click.option("--follow", is_flag=True, help="Read a log as it grows, and redraw each second, until Ctrl-C.")
@inputs.with_options(*inputs.READING, questions.MEMORY)
@click.version_option(__version__, message="exactile %(version)s")
def command(files: Sequence[str], style: str, follow: bool, **options: Any) -> int:
    """Exact percentiles of CSV, TSV, Parquet, JSON Lines, workbooks and logs, compressed or not.

    With no FILE, or with -, it reads standard input. Several files are pooled. The exit status is 0
    when done, 1 when a check fails and 2 for bad input.
    """
    width = output.terminal_width() if style == "table" else None

    def show(result: Description) -> None:
        if width:
            output.print_text(result.to_text(width))
        elif style in ("table", "markdown"):
            output.print_rows(result.header, result, style)

    def redraw(result: Description) -> None:
        if width:
            # The screen's lines, less the title, the heading and the remarks.
            view = result.view(width, max(output.terminal_size().lines - 8, 1))
            click.clear()
            output.print_text(view.text(width))
        elif style == "table":
            show(result)
            print()
        sys.stdout.flush()

    def ask(progress: Progress | None) -> Description:
        histograms = bool(width) and output.can_print(BARS)
        if not follow:
            return describe(files, histograms=histograms, progress=progress, **options)
        result = describe(files, histograms=histograms, follow=redraw, **options)
        click.clear()  # It does nothing in a pipe.
        return result

    return questions.answer(ask, style, bool(options["check"]), show)
