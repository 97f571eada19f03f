"""`exactile run`: a program that nobody edits, with exactile in the place of its percentiles."""

import atexit
import functools
import os
import runpy
import shutil
import sys
import types
from collections.abc import Callable
from importlib.machinery import SourceFileLoader

import click

from exactile.acceleration.replacing import accelerate


@click.command(context_settings={"allow_interspersed_args": False})
@click.option("--report", is_flag=True, help="Also ask the host, and tell what changed on standard error.")
@click.option("-m", "is_module", is_flag=True, help="SCRIPT is the name of a module, as in python -m.")
@click.argument("script", type=click.Path(readable=False))
@click.argument("arguments", nargs=-1, type=click.UNPROCESSED)
def command(report: bool, is_module: bool, script: str, arguments: tuple[str, ...]) -> Callable[[], None]:
    """Run a Python script, with exact and faster medians, quantiles and ranks.

    exactile answers those of NumPy, SciPy, pandas and xarray, and Polars' rolling quantiles. Whatever it
    declines goes to that library. The arguments, the standard streams and the exit status are the script's.
    """
    if not is_module and not os.path.exists(script):
        raise click.ClickException(f"there is no script {script!r}; to run a module, put -m before its name")
    # `main` calls this once it has stepped aside, so that the program's errors and output are its own.
    return functools.partial(_run, report, is_module, script, arguments)


def _run(report: bool, is_module: bool, script: str, arguments: tuple[str, ...]) -> None:
    if report:
        from exactile.acceleration.report import Reporting

        # After the program's threads and exit handlers, since the last handler to be added runs first.
        atexit.register(_print_report, Reporting().text, os.getpid())
    else:
        accelerate()
    sys.argv[:] = [script, *arguments]
    try:
        _as_main(is_module, script)
    except Exception as error:
        # The traceback starts in the program, as Python's would.
        frames = error.__traceback__
        while frames and frames.tb_frame.f_globals["__name__"] in (__name__, runpy.__name__):
            frames = frames.tb_next
        sys.excepthook(type(error), error.with_traceback(frames), frames)
        sys.exit(1)


def _as_main(is_module: bool, script: str) -> None:
    if not sys.flags.safe_path:
        sys.path[0] = os.getcwd() if is_module else os.path.dirname(os.path.realpath(script))
    if is_module:
        runpy.run_module(script, run_name="__main__", alter_sys=True)
    elif os.path.isdir(script) or script.endswith((".zip", ".pyz", ".pyc")):
        runpy.run_path(script, run_name="__main__")
    else:
        # Unlike runpy's, this module stays after the last line, for the program's threads and exit handlers.
        path = os.path.abspath(script)
        module = sys.modules["__main__"] = types.ModuleType("__main__")
        module.__file__, module.__loader__ = path, SourceFileLoader("__main__", path)
        with open(path, "rb") as source:
            code = compile(source.read(), path, "exec", dont_inherit=True)
        exec(code, vars(module))


def _print_report(text: Callable[[int], str], process: int) -> None:
    if os.getpid() == process:
        print(text(shutil.get_terminal_size((110, 24)).columns), file=sys.stderr)
