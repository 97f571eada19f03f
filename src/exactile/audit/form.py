"""How a function is called, and the precision that its own contract allows, whatever it computes."""

import re
import struct
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

from exactile.audit.subjects.subject import Call, Subject
from exactile.audit.wrappers import Wrapper
from exactile.notation.text import counted

MOST_DECIMALS = 10
# The largest input for a function that works in float32. The product of two still fits.
LARGEST_SINGLE = 1e18


@dataclass(frozen=True)
class Form(ABC):
    wrapper: Wrapper
    # Whether it is surely meant to be exact, so that following no known rule is a fault.
    claimed: bool = True
    decimals: int | None = None
    single_precision: bool = False

    @abstractmethod
    def call(self, probe: Any) -> Call: ...

    @abstractmethod
    def takes(self, probe: Any) -> bool:
        """Whether its contract covers the probe."""

    def adapted(self, probe: Any) -> Any:
        """The probe that stands in for `probe`."""
        return probe

    def answers(self, subject: Subject, probes: Sequence[Any]) -> list[Fraction | None]:
        replies = subject.ask([self.call(self.adapted(probe)) for probe in probes])
        return [reply.finite if reply else None for reply in replies]

    @property
    def slack(self) -> float:
        """How far its own rounding may move an answer."""
        return 0 if self.decimals is None else 0.5000001 / 10**self.decimals

    def notes(self) -> dict[str, Any]:
        """What can be said of its contract, each with whether it applies."""
        places = counted(self.decimals, "decimal") if self.decimals else "whole numbers"
        return {
            f"It rounds to {places}.": self.decimals is not None,
            "It works in its framework's float32, and was held to that precision.": self.single_precision,
        }


def decimals_in(answers: Sequence[Fraction | None]) -> int | None:
    """The decimals that the answers keep, of inputs that have more than `MOST_DECIMALS`.

    >>> decimals_in([Fraction(1.25), Fraction(3.1)]), decimals_in([Fraction(1, 3)])
    (2, None)
    """
    floats = [float(answer) for answer in answers if answer is not None and abs(answer) < 1e300]
    kept = (places for places in range(MOST_DECIMALS + 1) if all(round(x, places) == x for x in floats))
    return next(kept, None) if floats else None


def in_single_precision(answers: Sequence[Fraction | None], source: str) -> bool:
    """Whether long decimals come back as float32, from code in a framework where that is the default."""
    floats = [float(a) for a in answers if a and abs(a) < LARGEST_SINGLE and a.denominator > 1]
    fit = all(struct.unpack("f", struct.pack("f", x))[0] == x for x in floats)
    return bool(floats) and fit and bool(re.search(r"\b(torch|jnp|jax|tf|keras)\.", source))
