"""What an audit finds, and the words for it."""

import textwrap
from dataclasses import dataclass
from typing import Any, Literal

# Each cause, what it means and how to repair it, in the order in which they are reported.
CAUSES = {
    "other-definition": (
        "It follows a different definition of the percentile.",
        "Compute the position by the definition that was asked for.",
    ),
    "unsorted-input": (
        "The answer depends on the order of the values.",
        "Sort a copy by numeric value before taking positions in it.",
    ),
    "drops-duplicates": (
        "It answers as if repeated values had occurred once.",
        "Sort the sample itself, not a set or the keys of a count.",
    ),
    "upper-knot-anchor": (
        "The line is drawn from the segment's upper knot, with progress measured from its lower one.",
        "Use y0 + (y1 - y0) * (step - x0) / (x1 - x0) between the knots (x0, y0) and (x1, y1).",
    ),
    "staircase": (
        "Between two knots it returns a knot's rate instead of interpolating.",
        "Use y0 + (y1 - y0) * (step - x0) / (x1 - x0), with true division.",
    ),
    "no-clamp": (
        "Outside the knots it doesn't hold the nearer end's rate.",
        "Return the first rate before the first knot, and the last rate after the last.",
    ),
    "integer-division": (
        "The fraction of the answer is lost, to integer division or a conversion to an integer.",
        "Use true division for everything but an index.",
    ),
    "float-rank": (
        "The position is computed in floats, and rounding error carries it across a step to the wrong value.",
        "Compute it in integers or fractions, as in Fraction(str(p)) * n / 100, and only then round it.",
    ),
    "overflow": (
        "It is right on small numbers, but an intermediate result outgrows its type on large ones.",
        "Work in 64-bit floats or unbounded integers, and divide before multiplying.",
    ),
    "mutates-input": (
        "It changes the list that it was given.",
        "Work on a copy: sorted(values) instead of values.sort().",
    ),
    "crash": (
        "It gives no answer for a valid input.",
        "Check the edges: the first and last positions, and an input of length 1.",
    ),
    "unknown": (
        "The answer is wrong in a way that matches no known cause.",
        "Step through the function on this input.",
    ),
}


@dataclass(frozen=True)
class Fault:
    """A cause, and the smallest input found that shows it.

    `input` has the arguments by name. `actual` is the answer, or the error's text; `expected` is None
    where the definition has no answer. For `mutates-input` they are the argument after and before.
    """

    cause: str
    input: dict[str, Any]
    actual: Any
    expected: Any
    explanation: str
    repair: str


@dataclass(frozen=True)
class Audit:
    """The result of an audit. `str` of it is the report that the command prints.

    `definition` is the one that the function follows, apart from its faults. `scale` is 100 or 1,
    the p that asks for the maximum. Both are None for a curve.
    """

    subject: str
    verdict: Literal["correct", "faulty"]
    contract: str
    definition: str | None
    scale: int | None
    faults: list[Fault]
    notes: list[str]

    def __str__(self) -> str:
        about = "a piecewise-linear curve"
        if self.contract == "percentile":
            follows = f"the {self.definition} definition" if self.definition else "no known definition"
            about = f"a percentile by {follows}, with p from 0 to {self.scale}"
        lines = [f"{self.subject} is {self.verdict}: {about}."]
        for fault in self.faults:
            mutation = fault.cause == "mutates-input"
            lines += ["", *_wrap(f"{fault.cause}: {fault.explanation}", "", "  ")]
            for label, text in (
                ("input", ", ".join(f"{name}={_brief(value)}" for name, value in fault.input.items())),
                ("actual", _brief(fault.actual) + " afterwards" * mutation),
                ("expected", "no answer" if fault.expected is None else _brief(fault.expected)),
                ("repair", fault.repair),
            ):
                lines += _wrap(text, f"  {label:<10}", " " * 12)
        lines += [""] * bool(self.notes)
        lines += [line for note in self.notes for line in _wrap(note, "note: ", " " * 6)]
        return "\n".join(lines)


def _wrap(text: str, first: str, rest: str) -> list[str]:
    return textwrap.wrap(text, 100, initial_indent=first, subsequent_indent=rest, break_on_hyphens=False)


def _brief(value: Any) -> str:
    if isinstance(value, list) and len(value) > 8 and all(type(item) is int for item in value):
        stride = value[1] - value[0]
        if value == [value[0] + stride * index for index in range(len(value))]:
            return f"[{value[0]}, {value[1]}, ..., {value[-1]}] ({len(value)} values)"
    return value if isinstance(value, str) and value else repr(value)
