"""The options that the commands on files share, their help in sections, and their answer."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import click

from exactile.cli import output
from exactile.cli.main import CHECK_FAILED
from exactile.cli.progress import progress_bar
from exactile.notation.printing import markdown_view
from exactile.percentiles.methods import DEFINITIONS
from exactile.system.console import writing_results
from exactile.tables import Description
from exactile.tables.convert.column_types import NoDataError

# A table in a log has no screen to fit, and need only stay in one block.
_PIPED_WIDTH = 160
_LAST_SECTIONS = {"style": "Results", "input_format": "Reading files", "memory": "Other"}


class SectionedCommand(click.Command):
    """`sections` gives the titles of the first sections of the help, by the option that starts each."""

    def __init__(
        self,
        *arguments: Any,
        sections: dict[str, str],
        examples: str,
        commands: Mapping[str, str] | None = None,
        **options: Any,
    ):
        super().__init__(*arguments, **options)
        self._sections, self._examples, self._commands = _LAST_SECTIONS | sections, examples, commands

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        sections: dict[str, Sequence[tuple[str, str]]] = {}
        records: list[tuple[str, str]] = []
        for parameter in self.get_params(ctx):
            if parameter.name in self._sections:
                records = sections[self._sections[parameter.name]] = []
            if isinstance(parameter, click.Option) and (record := parameter.get_help_record(ctx)):
                records.append(record)
        if self._commands:
            sections["Commands (each has its own --help)"] = list(self._commands.items())
        for title, own in sections.items():
            with formatter.section(title):
                formatter.write_dl(own, col_max=24)
        with formatter.section("Examples"):
            formatter.write("".join(f"  {line}\n" for line in self._examples.splitlines()))


def _methods(context: click.Context, parameter: click.Parameter, start: str) -> list[str]:
    names = (name for definition in DEFINITIONS.values() for name in (definition.name, *definition.tools))
    return sorted(name for name in names if name.startswith(start))


def computing(default_percentiles: str) -> Sequence[Any]:
    return (
        click.option(
            "-c",
            "--column",
            multiple=True,
            metavar="NAME",
            help="A column, or a difference such as end-start. Repeat for several. Default: all numeric.",
        ),
        click.option(
            "-p",
            "--percentiles",
            "p",
            multiple=True,
            metavar="LIST",
            default=[default_percentiles],
            help=f"From 0 to 100. Default: {default_percentiles}.",
        ),
        click.option(
            "--method",
            default="linear",
            metavar="NAME",
            shell_complete=_methods,
            help="A definition, its number, or a tool such as excel or postgres.disc. Default: linear.",
        ),
        click.option("--weights", metavar="NAME", help="A column of weights; whole ones are repeat counts."),
    )


STRETCH = (
    click.option(
        "--since", metavar="TIME", help="Keep rows from a time such as 2025-03-03T14:00, or 2h ago."
    ),
    click.option("--until", metavar="TIME", help="Keep rows before a time, given likewise."),
)
GROUPING = (
    click.option("--by", multiple=True, metavar="NAME", help="Group by a column; repeat for several."),
    click.option(
        "--routes", is_flag=True, help="In --by columns, drop each path's query and collapse its ids."
    ),
    click.option("--time", metavar="NAME", help="A column of times, for --every, --since and --until."),
    click.option(
        "--every", metavar="INTERVAL", help="The length of each interval, such as 30s, 5m, 1h or 1d."
    ),
    *STRETCH,
    click.option("--min-count", type=int, metavar="N", help="Leave out groups with fewer than N values."),
)
FORMAT = click.option(
    "--format",
    "style",
    type=click.Choice(["table", "json", "csv", "markdown"], case_sensitive=False),
    default="table",
    help="Default: table.",
)
DIGITS = click.option(
    "--digits", type=int, metavar="N", help="Round to N significant digits. A terminal shows 4 by default."
)
MEMORY = click.option(
    "--memory",
    metavar="SIZE",
    help="Spill values to a temporary file past this, such as 512MB. Default: half of the machine's.",
)


def plot_option(what: str) -> Any:
    return click.option("--plot", type=click.Path(dir_okay=False), help=f"Draw {what}, as PNG, SVG or PDF.")


def print_view(result: Description, style: str) -> None:
    """The table for people, even in a pipe. Beside JSON or CSV, its remarks are notes."""
    view = result.view(width := output.terminal_width() or _PIPED_WIDTH)
    if style == "markdown" and view.fields:
        output.print_text("".join(markdown_view(view)).rstrip())
    elif style in ("table", "markdown"):
        output.print_text(view.text(width))
    else:
        output.note(*view.remarks)


def answer(
    ask: Callable[..., Description], style: str, is_gate: bool, show: Callable[[Description], object]
) -> int:
    """Print what `ask` finds, and give the exit status. `show` prints what is meant for people."""
    try:
        with progress_bar() as progress:
            result = ask(progress=progress)
    except NoDataError as error:
        if not is_gate:
            raise
        # An empty input fails a gate, and a program that reads the JSON still gets a list.
        if style == "json":
            output.print_json([])
        output.note(f"check failed: {error}")
        return CHECK_FAILED
    with writing_results():
        if style == "json":
            output.print_json_list(result.iter_rows())
        elif style == "csv":
            output.print_rows(result.header, result, style)
        show(result)
    output.note(*result.notes, *result.failures)
    return CHECK_FAILED if result.failures else 0
