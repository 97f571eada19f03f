"""Choosing the command, and turning its errors into one line and exit status 2."""

import gc
import importlib
import os
import sys
from collections.abc import Callable
from typing import Any

import click

from exactile._extras import MissingExtraError
from exactile.notation.options import as_flags
from exactile.system.console import prepare_output, writing_results

# Each is the module `exactile.cli.<name>`, whose `command` is imported only when it runs.
SUBCOMMANDS = {
    "why": "Find when it got slow, and for which requests.",
    "compare": "Say whether percentiles changed between two sets of runs.",
    "run": "Run a Python script with exact, faster percentiles in NumPy, pandas and others.",
    "definitions": "Show what every definition of a percentile gives, side by side.",
    "explain": "Name the definitions and tools that give the numbers you got.",
    "schedule": "Print or plot a piecewise-linear schedule.",
    "serve": "Receive StatsD metrics and serve a dashboard of true percentiles.",
    "audit": "Check a percentile or schedule function and name its faults.",
    "cases": "List, verify, score and split runnable failure cases.",
}
DEFAULT_COMMAND = "describe"

CHECK_FAILED = 1
BAD_INPUT = 2
INTERRUPTED = 130


def load_command(name: str | None) -> click.Command:
    command: click.Command = importlib.import_module(f"exactile.cli.{name or DEFAULT_COMMAND}").command
    return command


def main(arguments: list[str] | None = None) -> None:
    """Run the command line. A subcommand's name wins over a file of that name."""
    if (sys.argv[1:] if arguments is None else arguments)[:1] != ["run"]:
        prepare_output()
    try:
        with as_flags():
            status = _run(sys.argv[1:], _load_quickly) if arguments is None else _run(arguments, load_command)
    except (click.Abort, KeyboardInterrupt):
        status = INTERRUPTED
    except click.exceptions.NoArgsIsHelpError as error:
        error.show()
        status = BAD_INPUT
    except click.ClickException as error:
        status = _refuse(error.format_message())
    except (ValueError, OverflowError, OSError, MissingExtraError) as error:
        status = _refuse(str(error))
    except MemoryError:
        status = _refuse("out of memory")
    if callable(status):  # The user's own program, whose errors are not ours to word.
        status = status()
    elif arguments is None:
        gc.freeze()  # The process is ending, and a last collection would take a tenth of a short run.
    sys.exit(status or 0)


def _load_quickly(name: str | None) -> click.Command:
    """For a process of our own. On a small file, loading is most of the work."""
    if name in (None, "compare", "why"):
        # These do no linear algebra and run no user's code, and OpenBLAS's idle threads would spin.
        os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    gc.disable()  # Modules are never garbage.
    try:
        return load_command(name)
    finally:
        gc.freeze()
        gc.enable()


def _run(arguments: list[str], load: Callable[[str | None], click.Command]) -> Any:
    if instruction := os.environ.get("_EXACTILE_COMPLETE"):
        from exactile.cli.completion import complete

        return complete(instruction, SUBCOMMANDS, load_command)
    name, program = None, "exactile"
    if arguments and arguments[0] in SUBCOMMANDS:
        name, *arguments = arguments
        program = f"exactile {name}"
    if sys.stdout is None and name not in ("serve", "run"):
        raise OSError("standard output is closed; to discard the results, send them to /dev/null")
    try:
        return load(name).main(
            arguments,
            program,
            standalone_mode=False,
            help_option_names=["-h", "--help"],
            max_content_width=100,
        )
    finally:
        with writing_results():
            pass  # Leaving it writes what a command has left in the buffer.


def _refuse(cause: str) -> int:
    from exactile.cli.output import note  # It loads NumPy, which must wait for `_load_quickly`.

    # A cause may quote a file, whose control characters must not reach the terminal.
    note(f"exactile: {' '.join(cause.splitlines())}")
    return BAD_INPUT
