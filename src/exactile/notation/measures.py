"""What is reported of a set of values, such as p99 or under300, in the command and in the server."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from fractions import Fraction
from typing import Any, Literal, TypeAlias

from exactile.exact.numbers import written_value
from exactile.notation.confidence import read_confidence
from exactile.notation.durations import duration_text, seconds_in
from exactile.notation.numbers import number_text
from exactile.notation.options import option
from exactile.notation.percentiles import find_percentile, percentile_label, read_percentile
from exactile.notation.text import quoted
from exactile.notation.units import Amount, read_amount

Kind: TypeAlias = Literal["count", "missing", "min", "max", "mean", "percentile", "low", "high", "under"]

_NAMES = {"percentile": "p{}", "low": "p{}_low", "high": "p{}_high", "under": "under{}"}
_UNDER = re.compile(r"under[ _]?\(?(.{1,60}?)\)?", re.IGNORECASE)
# 50,100 is the usual way to write two limits, but 1,500 is not.
_THOUSANDS = re.compile(r"\d,0\d|(?<![\d.,])[1-9],\d{3}(?![\d,])")
_LARGEST_LIMIT = 10**400


@dataclass(frozen=True)
class Measure:
    """`low` and `high` are a percentile's confidence limits, and `under` is the share up to a limit."""

    kind: Kind
    label: str = ""  # such as the 99.9 of p99.9, or the 300ms of under300ms
    q: Fraction = field(default=Fraction(0), compare=False)
    limit: Amount = field(default=Amount(Fraction(0)), compare=False)

    @property
    def name(self) -> str:
        return _NAMES.get(self.kind, self.kind).format(self.label)

    @property
    def counts_rows(self) -> bool:
        return self.kind in ("count", "missing")

    @property
    def in_column_unit(self) -> bool:
        return not self.counts_rows and self.kind != "under"

    def confidence_limits(self) -> tuple["Measure", "Measure"]:
        return Measure("low", self.label, self.q), Measure("high", self.label, self.q)


PLAIN = COUNT, MISSING, MIN, MAX, MEAN = (
    Measure("count"),
    Measure("missing"),
    Measure("min"),
    Measure("max"),
    Measure("mean"),
)


class Measures:
    """All that is to be computed. Each of `p` and `under` is a number, a list, or text with commas."""

    def __init__(self, p: Any = None, under: Any = None, confidence: Any = None, edges: Sequence[float] = ()):
        self.percentiles = list(dict.fromkeys(map(_percentile, listed_items(p))))
        self.shares = list(dict.fromkeys(map(_share, listed_limits(under, "under"))))
        self.confidence = None if confidence is None else read_confidence(confidence)
        self.edges = edges  # of the bins to count values in, ascending

    @property
    def quantiles(self) -> tuple[Fraction, ...]:
        return tuple(measure.q for measure in self.percentiles)

    def in_order(self) -> list[Measure]:
        """As the columns of the results come."""
        percentiles = [
            own
            for measure in self.percentiles
            for own in (measure, *(measure.confidence_limits() if self.confidence else ()))
        ]
        return [*PLAIN, *percentiles, *self.shares]

    def find(self, name: str, asker: str) -> Measure:
        """The measure that the option `asker` names, which is then computed too."""
        if name.strip().lower() == "under" and len(self.shares) == 1:
            return self.shares[0]
        if (measure := find_measure(name)) is None:
            raise ValueError(
                f"{option(asker)} does not know {quoted(name)}; "
                f"use {', '.join(measure.name for measure in PLAIN)}, or a name such as p99 or under300"
            )
        if measure.kind in ("low", "high") and not self.confidence:
            raise ValueError(f"{quoted(name)} is a confidence limit; add {option('confidence', 95)}")
        if measure.kind == "under":
            self.shares = list(dict.fromkeys([*self.shares, measure]))
        elif measure not in PLAIN:
            self.percentiles = list(dict.fromkeys([*self.percentiles, _percentile(100 * measure.q)]))
        return measure


def find_measure(name: str) -> Measure | None:
    """The measure that `name` stands for, if it names one.

    >>> [find_measure(name).name for name in ("avg", "p(95)", "median_high", "under 300ms")]
    ['mean', 'p95', 'p50_high', 'under300ms']
    """
    lowered = name.strip().lower().replace("avg", "mean")
    if plain := next((measure for measure in PLAIN if measure.kind == lowered), None):
        return plain
    if find_percentile(lowered) is not None:
        return _percentile(lowered)
    percentile, _, side = lowered.rpartition("_")
    if side in ("low", "high") and find_percentile(percentile) is not None:
        return _percentile(percentile).confidence_limits()[side == "high"]
    match = _UNDER.fullmatch(name.strip())
    return _share(match[1]) if match else None


def read_limit(given: Any, asked: str) -> Amount:
    """A number, a timedelta, or text with or without a unit. `asked` is the option that it came in."""
    if isinstance(given, str):
        limit = read_amount(given)
    elif (seconds := seconds_in(given)) is not None:
        limit = read_amount(duration_text(seconds))
    else:
        limit = Amount(number) if isinstance(number := written_value(given), Fraction) else None
    if limit is None or max(abs(limit.number.numerator), limit.number.denominator) > _LARGEST_LIMIT:
        raise ValueError(
            f"{asked}: {quoted(str(given))} is not a finite number, with or without a unit; "
            "write one such as 300, 0.5 or 300ms"
        )
    return limit


def listed_items(given: Any) -> list[Any]:
    """The items of a list or of text. Commas separate them, and so do spaces, except before a unit."""
    if isinstance(given, str):
        return [item for item in re.split(r"\s*+,\s*+|(?<!\s)\s++(?=[\d.+pP-]|med)", given.strip()) if item]
    if isinstance(given, Iterable):
        return [item for part in given for item in listed_items(part)]
    return [] if given is None else [given]


def listed_limits(given: Any, keyword: str) -> list[Any]:
    """As `listed_items`, but 1,500 and 20,000 are refused, since each would be two limits."""
    for text in given if isinstance(given, list | tuple) else [given]:
        if isinstance(text, str) and _THOUSANDS.search(text):
            raise ValueError(
                f"{option(keyword, text)}: commas separate limits; "
                "write a thousand as 1000, or put a space between two limits"
            )
    return listed_items(given)


def _percentile(given: Any) -> Measure:
    q = read_percentile(given)
    return Measure("percentile", percentile_label(q), q=q)


def _share(given: Any) -> Measure:
    limit = read_limit(given, option("under", given))
    label = (
        given.strip()
        if limit.unit and isinstance(given, str)
        else number_text(limit.number) + (limit.unit or "")
    )
    return Measure("under", label, limit=limit)
