"""A progress bar on standard error, for work that takes long."""

import contextlib
import sys
import time
from collections.abc import Callable, Iterator
from typing import Any

_PATIENCE_SECONDS = 0.5


@contextlib.contextmanager
def progress_bar() -> Iterator[Callable[[str, int, int | None], None] | None]:
    """A function to report (stage, done, total) to, or None unless standard error is a terminal."""
    if not sys.stderr.isatty():
        yield None
        return
    start = time.monotonic()
    bar: Any = None
    tasks: dict[str, Any] = {}

    def report(stage: str, done: int, total: int | None) -> None:
        nonlocal bar
        if bar is None:
            if time.monotonic() - start < _PATIENCE_SECONDS:
                return
            from rich.console import Console
            from rich.progress import Progress

            bar = stack.enter_context(
                Progress(console=Console(stderr=True), transient=True, redirect_stdout=False)
            )
        if stage not in tasks:
            tasks[stage] = bar.add_task(stage, total=total)
        bar.update(tasks[stage], completed=done)

    with contextlib.ExitStack() as stack:
        yield report
