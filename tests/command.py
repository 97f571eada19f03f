"""Running the real `exactile` command."""

import contextlib
import io
import subprocess
import sys


def exactile(*arguments, stdin=None, **options):
    """The finished process, with `stdout` and `stderr` as text."""
    return subprocess.run(
        [sys.executable, "-m", "exactile", *map(str, arguments)],
        input=stdin or "",
        capture_output=True,
        encoding="utf-8",
        timeout=120,
        **options,
    )


def in_this_process(*arguments, cwd="."):
    """As `exactile`, without the time that a new process takes to import everything."""
    from exactile.cli import main

    with (
        contextlib.chdir(cwd),
        contextlib.redirect_stdout(io.StringIO()) as out,
        contextlib.redirect_stderr(io.StringIO()) as errors,
    ):
        try:
            main(list(map(str, arguments)))
        except SystemExit as ended:
            return subprocess.CompletedProcess(arguments, ended.code, out.getvalue(), errors.getvalue())
