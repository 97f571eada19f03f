"""What an audit finds, and the words for it."""

import textwrap
from dataclasses import dataclass, field
from typing import Any, Literal

# Each cause, what it means and how to repair it, in the order in which they are reported.
CAUSES = {
    "other-definition": (
        "It follows a different definition of the percentile.",
        "Compute the position by the definition that was asked for.",
    ),
    "off-by-one": (
        "The position is one too high or one too low.",
        "Subtract 1 from the index, and hold it at 0 or above: a rank counts from 1, and an index from 0.",
    ),
    "round-for-ceiling": (
        "It rounds up by adding or taking a half and calling round, which sends a half to the even number.",
        "Use math.ceil for the rank.",
    ),
    "negative-index": (
        "At the low end the index falls below 0, and a negative index counts from the top.",
        "Hold the index at 0 or above.",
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
    `reaches` has those of p50, p90, p95 and p99 that the fault was seen at, each with the fewest values.
    """

    cause: str
    input: dict[str, Any]
    actual: Any
    expected: Any
    explanation: str
    repair: str
    reaches: dict[str, int] = field(default_factory=dict)


@dataclass(frozen=True)
class Audit:
    """The result of an audit. `str` of it is the report that the command prints.

    `definition` is the one that the function follows, apart from its faults, and `equivalents` are others
    that give the same answers. `scale` is 100 or 1, the p that asks for the maximum; a function that takes
    no p has its fixed `percentiles` instead. `call` says how it was called, unless that is plain. A schedule
    has a `shape`. A function that is not audited has its `signature`, and a `wrapper` to complete.
    """

    subject: str
    verdict: Literal["correct", "faulty", "not-audited"]
    contract: str | None = None
    definition: str | None = None
    scale: int | None = None
    faults: list[Fault] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    percentiles: list[float] = field(default_factory=list)
    equivalents: list[str] = field(default_factory=list)
    call: str | None = None
    shape: str | None = None
    signature: str | None = None
    wrapper: str | None = None

    def __str__(self) -> str:
        if self.verdict == "not-audited":
            return self._not_audited()
        lines = [f"{self.subject} is {self.verdict}: {self._about()}."]
        for fault in self.faults:
            mutation = fault.cause == "mutates-input"
            reaches = ", ".join(f"p{p} at n={count}" for p, count in fault.reaches.items())
            reaches = reaches or "none of p50, p90, p95 and p99"
            lines += ["", *_wrap(f"{fault.cause}: {fault.explanation}", "", "  ")]
            for label, text in (
                ("input", ", ".join(f"{name}={_brief(value)}" for name, value in fault.input.items())),
                ("actual", f"{_brief(fault.actual)} afterwards" if mutation else _brief(fault.actual)),
                ("expected", "no answer" if fault.expected is None else _brief(fault.expected)),
                ("reaches", reaches if self.contract == "percentile" else ""),
                ("repair", fault.repair),
            ):
                lines += _wrap(text, f"  {label:<10}", " " * 12)
        notes = [f"It was called as: {self.call}", *self.notes] if self.call else self.notes
        if notes:
            lines.append("")
        lines += [line for note in notes for line in _wrap(note, "note: ", " " * 6)]
        return "\n".join(lines)

    def _about(self) -> str:
        if self.contract is None:
            return "it uses a name that is defined nowhere"
        if self.contract != "percentile":
            return f"a schedule ({self.shape})" if self.contract == "schedule" else "a piecewise-linear curve"
        follows = f"the {self.definition} definition" if self.definition else "no known definition"
        if not self.percentiles:
            return f"a percentile by {follows}, with p from 0 to {self.scale}"
        if len(self.percentiles) > 1 and not self.definition:
            follows = "no single definition"
        return f"{', '.join('the median' if p == 50 else f'p{p:g}' for p in self.percentiles)} by {follows}"

    def _not_audited(self) -> str:
        lines = _wrap(f"{self.subject} is not-audited. {' '.join(self.notes)}", "", "")
        if self.wrapper:
            lines += ["", *_wrap(f"Its signature is {self.signature}.", "", "  ")]
            lines += ["To audit it, put this beside it, fill in each ..., and audit wrapper:", ""]
            lines += [f"    {line}" for line in self.wrapper.split("\n")]
        return "\n".join(lines)


def _wrap(text: str, first: str, rest: str) -> list[str]:
    return textwrap.wrap(text, 100, initial_indent=first, subsequent_indent=rest, break_on_hyphens=False)


def _brief(value: Any) -> str:
    if isinstance(value, list) and len(value) > 8 and all(type(item) is int for item in value):
        stride = value[1] - value[0]
        if value == [value[0] + stride * index for index in range(len(value))]:
            return f"[{value[0]}, {value[1]}, ..., {value[-1]}] ({len(value)} values)"
    return value if isinstance(value, str) and value else repr(value)
