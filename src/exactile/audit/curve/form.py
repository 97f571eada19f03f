"""How one curve function is called, and which inputs its own contract covers."""

import re
from dataclasses import dataclass, replace
from typing import Any

from exactile.audit.curve.probes import Point, cross, first
from exactile.audit.form import LARGEST_SINGLE, Form, decimals_in, in_single_precision
from exactile.audit.subjects.subject import Call, Subject

_EXTRAPOLATES = re.compile(
    r"e[xs]trapol|外推|(continu|extend|prolong)\w*\b[^.]{0,40}\b(segment|slope|line|trend)"
    r"|(segment|slope|line|trend)s?\b[^.]{0,20}\b(continu|extend)|unclamped"
)
_HOLDS = re.compile(
    r"(no|not|n't|never|without|flat|constant|instead of|rather than)[- ]extrapolat|(?<!un)clamp"
)


@dataclass(frozen=True)
class PointForm(Form):
    container: str = "list"
    whole_steps: bool = False
    integer_rates: bool = False
    from_zero: bool = False
    extrapolates: bool = False

    def call(self, point: Point) -> Call:
        knots: Any = [
            {"tuple": list(knot)} if self.container == "tuple" else list(knot) for knot in point.knots
        ]
        place = point.knots and (point.side, point.step == point.knots[-1][0])
        return Call(
            {"step": point.step, "knots": {"ndarray": knots} if self.container == "ndarray" else knots},
            (("place", place), ("knots", point.count), ("kinds", point.float_steps, point.float_rates)),
            self.wrapper.source,
        )

    def takes(self, point: Point) -> bool:
        return not (
            (self.whole_steps and point.float_steps)
            or (self.integer_rates and point.float_rates)
            or (self.single_precision and point.magnitude > LARGEST_SINGLE)
            or (self.from_zero and point.step < 0)
            or (self.extrapolates and point.knots and (point.outside or point.count == 1))
        )

    def notes(self) -> dict[str, Any]:
        return {
            "It says what it does outside the knots, and was tried only between them.": self.extrapolates,
            **super().notes(),
            "It takes each knot as a tuple, but not as a list.": self.container == "tuple",
            "It takes the knots as a NumPy array, but not as a list.": self.container == "ndarray",
            "It takes only whole steps, and was tried on those alone.": self.whole_steps,
            "It takes only steps from 0, and was tried on those alone.": self.from_zero,
            "It takes only integer rates, and was tried on those alone.": self.integer_rates,
        }


def with_contract(subject: Subject, form: PointForm, decimals: int | None) -> PointForm:
    """Adds the function's own contract, as its name, docstring and answers show it."""
    probes = [
        *cross([first()[0].knots], (3, 3.5, 4)),
        Point(3, ((0.5, 0), (8.5, 800), (16.5, 400))),
        Point(3, ((0, 0.5), (8, 800.5), (16, 400.5))),
        Point(0.25, ((0, 0), (0.5, 800), (16, 400))),
        Point(-5, ((-8, 0), (0, 800), (8, 400))),
        *cross([((2, 100), (10, 900))], (1, 11)),
    ]
    below, half, above, shifted, decimal, narrow, negative, before, after = form.answers(subject, probes)
    whole = half is None or shifted is None or (below != above and half in (below, above))
    # Dividing by `max(1, x1 - x0)` guards whole steps against 0, and is right for them alone.
    guarded = below == 300 and narrow == 200
    name = subject.outline.name
    said = f"{name if 'interp' in name else ''} {subject.outline.prose}"
    says_extrapolates = bool(_EXTRAPOLATES.search(said)) and not _HOLDS.search(said)

    long = form.answers(subject, cross([((0, 1.123456789012), (7, 30.987654321098))], range(1, 7)))
    if decimals is None:
        decimals = decimals_in(long)
        if decimals == 0 and form.answers(subject, cross([((0, 0), (4, 5))], (1, 3))) != [1, 4]:
            decimals = None  # It cuts the fraction off.
    return replace(
        form,
        whole_steps=whole or guarded,
        integer_rates=decimal is None,
        from_zero=negative is None,
        extrapolates=says_extrapolates and (before != 100 or after != 900),
        single_precision=in_single_precision(long, subject.outline.source),
        decimals=decimals,
    )
