"""Running the real `exactile` command in a child process."""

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
