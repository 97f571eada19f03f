"""Skipping lines that can't be read. That is for a few odd ones: where most are bad, the reading is wrong."""

from collections.abc import Sequence
from typing import NamedTuple

from exactile.notation.options import option
from exactile.notation.text import counted
from exactile.tables.request.errors import InputError


class Skipped(NamedTuple):
    """What one step left out, of the rows that reached it."""

    bad: int = 0
    of: int = 0
    fault: InputError | None = None  # of the first

    @property
    def is_most(self) -> bool:
        return 2 * self.bad > self.of

    def plus(self, later: "Skipped") -> "Skipped":
        return Skipped(self.bad + later.bad, self.of + later.of, self.fault or later.fault)


def advised(skipped: Skipped) -> InputError:
    """The fault, with the advice to skip such rows only where they are few."""
    assert skipped.fault
    if not skipped.is_most:
        remedies = skipped.fault.remedy, f"leave such rows out with {option('skip_bad_lines', True)}"
        skipped.fault.remedy = ", or ".join(filter(None, remedies))
    return skipped.fault


class SkippedLines:
    """Each step's count, by file. After a filter a file may have too few rows to judge, so files pool."""

    def __init__(self) -> None:
        self._steps: dict[tuple[str, int], Skipped] = {}
        self._first: InputError | None = None

    def add(self, source: str, steps: Sequence[Skipped]) -> None:
        for index, step in enumerate(steps):
            key = source if index < 2 else "", index
            self._steps[key] = self._steps.get(key, Skipped()).plus(step)
            self._first = self._first or step.fault

    def notes(self) -> list[str]:
        for (source, _), step in self._steps.items():
            if step.fault and step.is_most:
                raise InputError(
                    f"{option('skip_bad_lines', True)} would leave out {step.bad:,} of "
                    f"{counted(step.of, 'line')}{f' of {source}' if source else ''}; "
                    f"the first is {step.fault.cause}",
                    step.fault.remedy,
                )
        count = sum(step.bad for step in self._steps.values())
        return (
            [f"skipped {counted(count, 'bad line')}; the first is {self._first.cause}"] if self._first else []
        )
