"""Options that may be given once or several times."""

from collections.abc import Iterable
from typing import Any


def several(given: Any) -> tuple[str, ...]:
    """An option that may be given once, or as a sequence. A number, such as a column's label, is its text."""
    if given is None:
        return ()
    if isinstance(given, Iterable) and not isinstance(given, str):
        return tuple(map(str, given))
    return (str(given),)
