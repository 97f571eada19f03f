"""`exactile run --report`: asking the host as well, and telling what changed at each line of the program."""

import contextlib
import os
import sys
import threading
import time
import warnings
from collections import Counter
from dataclasses import dataclass, field
from typing import Any, cast

from exactile.acceleration.replacing import Acceleration, Replacement
from exactile.acceleration.table import HOSTS

_LIBRARIES = {"exactile", *(host.partition(".")[0] for host in HOSTS)}


@dataclass
class _Line:
    calls: int = 0
    seconds_saved: float = 0.0
    left_to_host: Counter[str] = field(default_factory=Counter)  # by reason
    changed: int = 0
    example: str = ""
    not_compared: int = 0


class Reporting(Acceleration):
    def __init__(self) -> None:
        self._lines: dict[tuple[str, int, str], _Line] = {}
        self._lock = threading.Lock()
        super().__init__()

    def answer(self, replacement: Replacement, arguments: tuple[Any, ...], options: dict[str, Any]) -> Any:
        with self._lock:
            line = self._lines.setdefault((*_caller(), replacement.name), _Line())
            line.calls += 1
        try:
            _ = replacement.ours  # loading it is no part of a call's time
            start = time.perf_counter()
            ours = replacement.ask_ours(arguments, options)
        except Exception as error:
            with self._lock:
                line.left_to_host[str(error).partition("\n")[0][:200] or type(error).__name__] += 1
        else:
            self._compare(line, ours, time.perf_counter() - start, replacement, arguments, options)
            return ours
        return replacement.host(*arguments, **options)

    def text(self, width: int) -> str:
        from exactile.notation.layout import Field, View
        from exactile.notation.text import counted

        if not self._lines:
            return "exactile: the program called no median, quantile or rank that exactile replaces"
        rows, remarks = [], []
        for (file, number, name), line in self._lines.items():
            place = f"{file}:{number}"
            counts = (line.calls, line.left_to_host.total(), line.changed)
            rows.append([place, name, *(f"{count:,}" for count in counts), f"{line.seconds_saved:.3f} s"])
            remarks += [f"{place} went to the host: {reason}" for reason in line.left_to_host]
            if line.changed:
                remarks.append(f"{place} changed by more than rounding: {line.example}")
            if line.not_compared:
                remarks.append(f"{place} is lazy or fills an output, so it was not compared with the host")
        titles = ("line", "function", "calls", "to host", "changed", "saved")
        fields = [
            Field(title, cells, left=index < 2, names_rows=index == 0)
            for index, (title, *cells) in enumerate(zip(titles, *rows, strict=True))
        ]
        calls, saved = (
            sum(getattr(line, name) for line in self._lines.values()) for name in ("calls", "seconds_saved")
        )
        return View(f"exactile saved {saved:.3f} s in {counted(calls, 'call')}", fields, remarks).text(width)

    def _compare(
        self,
        line: _Line,
        ours: Any,
        seconds: float,
        replacement: Replacement,
        arguments: tuple[Any, ...],
        options: dict[str, Any],
    ) -> None:
        from exactile.acceleration.differences import first_difference, is_lazy

        # The host would write over an output that we have filled.
        if is_lazy(ours) or any(ours is given for given in (*arguments, *options.values())):
            line.not_compared += 1
            return
        start = time.perf_counter()
        try:
            with _Quietly():
                theirs = replacement.host(*arguments, **options)
        except Exception as error:
            saved, difference = 0.0, f"the host raises {type(error).__name__}"
        else:
            saved, difference = time.perf_counter() - start - seconds, first_difference(ours, theirs)
        with self._lock:
            line.seconds_saved += saved
            if difference:
                line.changed += 1
                line.example = line.example or difference


class _Quietly:
    """Drops this thread's warnings. `catch_warnings` would drop all, and make the program's own repeat."""

    def __enter__(self) -> None:
        self._thread, self._filters = threading.get_ident(), cast(list[Any], warnings.filters)
        self._filter = ("ignore", self, Warning, None, 0)
        self._filters.insert(0, self._filter)

    def match(self, message: str) -> bool:
        return threading.get_ident() == self._thread

    def __exit__(self, *error: object) -> None:
        with contextlib.suppress(ValueError):  # another thread may have reset the filters
            self._filters.remove(self._filter)


def _caller() -> tuple[str, int]:
    """The innermost line that belongs to no host."""
    frame = sys._getframe()
    while frame.f_back and str(frame.f_globals.get("__name__")).partition(".")[0] in _LIBRARIES:
        frame = frame.f_back
    return frame.f_code.co_filename.removeprefix(os.path.join(os.getcwd(), "")), frame.f_lineno
