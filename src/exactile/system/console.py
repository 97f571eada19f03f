"""The standard streams, and commands as people type them."""

import contextlib
import errno
import io
import os
import shlex
import sys
from collections.abc import Iterator


def prepare_output() -> None:
    """Keep a label from a file from being lost, or from stopping the output, for want of an encoding."""
    # Windows would write to a pipe or a file in a code page that holds few alphabets.
    encoding = "utf-8" if sys.platform == "win32" and not os.environ.get("PYTHONIOENCODING") else None
    # Notes for a closed standard error would go to standard output.
    sys.stderr = sys.stderr or io.StringIO()
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding=encoding, errors="backslashreplace")


@contextlib.contextmanager
def writing_results() -> Iterator[None]:
    """Finish writing to standard output. The reader of a pipe may have seen enough, as `head` does."""
    try:
        yield
        if sys.stdout:
            sys.stdout.flush()
    except OSError as error:
        # Python would try again on exit, and then give another status.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        if not is_closed_pipe(error):
            raise OSError(f"can't write the results to standard output: {error.strerror}") from None


def is_closed_pipe(error: OSError) -> bool:
    return isinstance(error, BrokenPipeError) or (sys.platform == "win32" and error.errno == errno.EINVAL)


def split_command(command: str) -> list[str]:
    """The words of a command. On Windows a backslash is part of a path, and escapes nothing."""
    words = shlex.shlex(command, posix=True)
    words.whitespace_split, words.commenters = True, ""
    if sys.platform == "win32":
        words.escape = ""
    return list(words)
