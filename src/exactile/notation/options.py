"""Naming an option in a message: as a flag to someone at the command line, and as an argument in Python."""

import contextlib
import contextvars
import shlex
from collections.abc import Iterator

_AS_FLAGS = contextvars.ContextVar("as_flags", default=False)


@contextlib.contextmanager
def as_flags(wanted: bool = True) -> Iterator[None]:
    """Within this, messages are for someone at the command line, or else for someone who names keywords."""
    token = _AS_FLAGS.set(wanted)
    try:
        yield
    finally:
        _AS_FLAGS.reset(token)


def option(name: str, value: object = None) -> str:
    """The option whose keyword is `name`, as the reader would type it. A switch has the value True.

    >>> option("header_line"), option("decimal", ","), option("keep_na", True)
    ('header_line=', "decimal=','", 'keep_na=True')
    >>> with as_flags():
    ...     option("header_line"), option("decimal", ","), option("keep_na", True)
    ('--header-line', '--decimal ,', '--keep-na')
    """
    if not _AS_FLAGS.get():
        return f"{name}={'' if value is None else repr(value)}"
    flag = f"--{name.replace('_', '-')}"
    if value is None or value is True:
        return flag
    text = str(value)
    return f"{flag} {shlex.quote(text) if text.isprintable() else repr(text)}"
