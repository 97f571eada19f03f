"""Finding the trainer or optimizer that uses a schedule.

Frameworks tell a schedule nothing about themselves, though their settings decide what its steps count.
What is found here only ever leads to a refusal, so no rate depends on it.
"""

import inspect
from typing import Any


def nearest_caller(kinds: type | tuple[type, ...]) -> Any:
    """The object of one of `kinds` whose method is running, or None."""
    frame = inspect.currentframe()
    while frame is not None:
        if "self" in frame.f_code.co_varnames[:1] and isinstance(owner := frame.f_locals.get("self"), kinds):
            return owner
        frame = frame.f_back
    return None
