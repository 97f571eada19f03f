"""Finding the trainer or optimizer that uses a schedule.

Frameworks tell a schedule nothing about themselves, though their settings decide what its steps count.
What is found here only ever leads to a refusal, so no rate depends on it.
"""

import inspect
from collections.abc import Iterator
from typing import Any


def callers(kinds: type | tuple[type, ...]) -> Iterator[Any]:
    """The objects of `kinds` whose methods are running, the nearest first."""
    frame = inspect.currentframe()
    while frame is not None:
        if "self" in frame.f_code.co_varnames[:1] and isinstance(owner := frame.f_locals.get("self"), kinds):
            yield owner
        frame = frame.f_back
