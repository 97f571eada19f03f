"""The options that say how to read files, shared by every command that does."""

import sys
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import click

from exactile.tables.request.reading_options import FORMATS

F = TypeVar("F", bound=Callable[..., Any])


def _files_or_piped_input(context: click.Context, _: click.Parameter, files: Sequence[str]) -> Sequence[str]:
    if not files and not context.resilient_parsing and (sys.stdin is None or sys.stdin.isatty()):
        raise click.UsageError("name a file, or pipe data in; --help shows examples")
    return files or ("-",)


FILES = click.argument(
    "files",
    nargs=-1,
    type=click.Path(allow_dash=True, readable=False),
    metavar="[FILE]...",
    callback=_files_or_piped_input,
)
WHERE = click.option(
    "--where",
    multiple=True,
    metavar="CONDITION",
    help="Keep rows where this holds, such as 'status>=500', 'took>300ms' or 'path~^/api'. Repeatable.",
)
READING = (
    click.option(
        "--input-format",
        type=click.Choice(FORMATS, case_sensitive=False),
        help="The format, where content and name don't tell.",
    ),
    click.option(
        "--log-format",
        metavar="FORMAT",
        help="Read a log by nginx's log_format, Apache's LogFormat, or a name: combined, haproxy or alb.",
    ),
    click.option("--pattern", metavar="REGEX", help="Read a log by a regular expression with named groups."),
    click.option("--encoding", metavar="NAME", help="The text's encoding, if not UTF-8, such as cp1252."),
    click.option(
        "--separator", metavar="CHAR", help="What is between cells: a character, tab, space or none."
    ),
    click.option("--decimal", type=click.Choice([".", ","]), help="The decimal mark, which settles 1,234."),
    click.option("--header-line", type=int, metavar="N", help="The line that names the columns; 0 for none."),
    click.option(
        "--skip-lines", type=int, default=0, metavar="N", help="Pass over each file's first N lines."
    ),
    click.option(
        "--comment", metavar="TEXT", help="Pass over lines that start with this, such as '#', or none."
    ),
    click.option("--keep-quotes", is_flag=True, help="Read quotes as ordinary text, as in most TSV."),
    click.option("--keep-totals", is_flag=True, help="Read a row that is labelled Total as data."),
    click.option(
        "--sheet", metavar="NAME", help="The workbook's sheet. Default: the first visible one with numbers."
    ),
    click.option("--missing", multiple=True, metavar="TEXT", help="More text that stands for no value."),
    click.option(
        "--unit",
        multiple=True,
        metavar="UNIT",
        help="What bare numbers are, such as ms; for one column, NAME=ms.",
    ),
    click.option("--keep-na", is_flag=True, help="Read NA, N/A, null and NaN as ordinary text."),
    click.option(
        "--skip-bad-lines", is_flag=True, help="Leave out lines that can't be read, and count them."
    ),
    click.option(
        "--route",
        multiple=True,
        metavar="ROUTE",
        help="A route of your own, such as /products/:slug. Implies --routes.",
    ),
    click.option(
        "--time-format", metavar="FORMAT", help="A strptime layout, or an epoch unit: s, ms, us or ns."
    ),
    click.option(
        "--timezone",
        metavar="ZONE",
        help="The zone of times without an offset, and of results. Default: UTC.",
    ),
)


def with_options(*decorators: Callable[[Any], Any]) -> Callable[[F], F]:
    def decorate(function: F) -> F:
        for decorator in reversed(decorators):
            function = decorator(function)
        return function

    return decorate


def input_options(function: F) -> F:
    """Gives a command `files`, `column`, and the keywords of `exactile.tables.read_column`."""
    column = click.option("-c", "--column", metavar="NAME", help="The column, if several are numeric.")
    return with_options(FILES, column, WHERE, *READING)(function)
