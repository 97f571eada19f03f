"""Reading an alert rule: `latency_ms{host="a"} by (route) p99 > 250 over 60s for 1m min 100`."""

import json
import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction

from exactile.metrics.output.measures import float_limit
from exactile.metrics.storage.labels import read_by
from exactile.metrics.storage.recorder import Recorder
from exactile.metrics.storage.tiers import Tiers, check_window
from exactile.notation.durations import read_seconds
from exactile.notation.measures import find_measure

LONGEST_RULE = 2000

# The kinds of series that have each figure, besides a distribution's percentiles.
_FIGURES = {
    "min": ("distribution", "gauge"),
    "max": ("distribution", "gauge"),
    "mean": ("distribution", "gauge"),
    "sum": ("distribution",),
    "count": ("distribution",),
    "rate": ("distribution", "counter"),
    "increase": ("counter",),
    "total": ("counter",),
    "value": ("gauge",),
}

_QUOTED = r'"(?:[^"\\]|\\.)*+"'
_RULE = re.compile(
    rf"""(?P<name>{_QUOTED}|[^\s{{}}"<>]++) \s*+ (?:\{{ (?P<labels>(?:{_QUOTED}|[^"}}])*+) \}})? \s*+
    (?:by \s*+ \( (?P<by>(?:{_QUOTED}|[^")])*+) \) \s*+)?
    (?P<figure>[a-z][\w.()/-]*+) \s*+ (?P<comparison>[<>]=?) \s*+ (?P<threshold>\S++) (?P<clauses>.*+)""",
    re.VERBOSE | re.IGNORECASE | re.DOTALL,
)
# `min` is also a unit of time, which no number follows.
_CLAUSE = re.compile(r"\s(over|for|nodata|min(?=\s++[0-9]))\s", re.IGNORECASE)
_WORD = rf"""{_QUOTED}|[^\s"'=,!~]++"""
_LABEL = re.compile(rf"\s*+({_WORD})\s*+=\s*+({_WORD})\s*+(?:,\s*+|\Z)")
_LABEL_NAMES = re.compile(rf"\s*+(?:(?:{_WORD})\s*+(?:,\s*+|\Z))*+")
_FORM = "write one such as 'latency_ms by (route) p99 > 250 over 60s for 1m min 100'"


@dataclass(frozen=True)
class Rule:
    text: str
    name: str
    labels: Mapping[str, str]
    by: tuple[str, ...] | None
    figure: str | Fraction  # a key of a summary, "under", or a quantile
    limit: float | None  # what the share is under
    comparison: str
    threshold: float
    window: float
    hold: float  # the seconds for which the comparison must hold
    fewest: int  # the values that a window needs in order to count
    allows_silence: bool = False

    @property
    def counts_events(self) -> bool:
        """Whether no data makes the figure 0, and not unknown."""
        return self.figure in ("count", "rate", "increase", "total")

    @property
    def kinds(self) -> tuple[str, ...]:
        """The kinds of series that have the figure."""
        return _FIGURES.get(str(self.figure), ("distribution",))

    def watched(self, series: Sequence[Recorder]) -> list[Recorder]:
        """Those of `series` that have the figure. Where no distribution has a count, a counter's will do."""
        found = [own for own in series if own.kind in self.kinds]
        if self.figure == "count" and not found:
            return [own for own in series if own.kind == "counter"]
        return found

    def figure_of(self, kind: str | None) -> str:
        """The figure's key in a summary of that kind."""
        return "increase" if (self.figure, kind) == ("count", "counter") else str(self.figure)


def read_rule(text: str, tiers: Tiers | None = None) -> Rule:
    """The rule in `text`, whose window must fit in `tiers`.

    >>> rule = read_rule('latency_ms{host="a"} by (route) p99.9 > 250 over 5m min 100')
    >>> rule.labels, rule.by, rule.figure, rule.window, rule.fewest
    ({'host': 'a'}, ('route',), Fraction(999, 1000), 300.0, 100)
    """
    text = text.strip()
    if len(text) > LONGEST_RULE:
        raise ValueError(f"an alert rule has at most {LONGEST_RULE:,} characters, not {len(text):,}")
    try:
        match = _RULE.fullmatch(text)
        if not match:
            raise ValueError(f"{_FORM}, comparing with >, >=, < or <=")
        figure, limit = _read_figure(match["figure"].lower())
        rule = Rule(
            text,
            _unquote(match["name"]),
            _read_labels((match["labels"] or "").strip()),
            _read_label_names(match["by"]),
            figure,
            limit,
            match["comparison"],
            _read_threshold(match["threshold"]),
            *_read_clauses(match["clauses"]),
        )
        if tiers:
            check_window(rule.window, tiers)
    except ValueError as error:
        raise ValueError(f"can't read the alert rule {text!r}: {error}") from None
    return rule


def _unquote(word: str) -> str:
    return str(json.loads(word)) if word.startswith('"') else word


def _read_labels(text: str) -> dict[str, str]:
    labels, position = {}, 0
    while position < len(text):
        match = _LABEL.match(text, position)
        if not match or (key := _unquote(match[1])) in labels:
            raise ValueError('write labels as {route="/search", method="GET"}, each one once')
        labels[key], position = _unquote(match[2]), match.end()
    return labels


def _read_label_names(text: str | None) -> tuple[str, ...] | None:
    if text is None:
        return None
    if not _LABEL_NAMES.fullmatch(text):
        raise ValueError("write the labels to merge by as by (route, host), or by () to merge them all")
    return read_by([_unquote(word) for word in re.findall(_WORD, text)])


def _read_figure(word: str) -> tuple[str | Fraction, float | None]:
    measure = find_measure(word)
    if (name := measure.name if measure else word) in _FIGURES:
        return name, None
    if measure and measure.kind == "under":
        return "under", float_limit(measure.label)
    if measure and measure.kind == "percentile":
        return measure.q, None
    raise ValueError(
        f"{word!r} is not a percentile from p0 to p100, a share such as under300, "
        f"nor one of {', '.join(_FIGURES)}"
    )


def _read_clauses(text: str) -> tuple[float, float, int, bool]:
    before, *parts = _CLAUSE.split(text)
    clauses = dict(zip(map(str.lower, parts[::2]), map(str.strip, parts[1::2]), strict=True))
    fewest = clauses.get("min", "0")
    if before.strip() or 2 * len(clauses) < len(parts) or not re.fullmatch("[0-9]{1,18}", fewest):
        raise ValueError(f"{_FORM}, with each of over, for, min and nodata at most once")
    if clauses.get("nodata", "ok").lower() != "ok":
        raise ValueError("write 'nodata ok' to keep silence from firing, or leave it out")
    window = read_seconds(clauses.get("over", "60"), "window")
    return window, read_seconds(clauses.get("for", "0"), "duration"), int(fewest), "nodata" in clauses


def _read_threshold(word: str) -> float:
    try:
        if math.isfinite(threshold := float(word)):
            return threshold
    except ValueError:
        pass
    raise ValueError(
        f"the threshold {word!r} is not a plain finite number; write one in the metric's own unit"
    )
