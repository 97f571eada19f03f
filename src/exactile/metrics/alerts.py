"""Threshold alerts: `latency_ms{route="/search"} p99 > 250 over 60s`."""

import json
import math
import operator
import re
import reprlib
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

from exactile.exact.rounding import to_float
from exactile.metrics import readings
from exactile.metrics.history import check_window
from exactile.metrics.series import Series

LONGEST_RULE = 2000

_COMPARISONS = {">": operator.gt, ">=": operator.ge, "<": operator.lt, "<=": operator.le}
_UNITS = {"s": 1, "sec": 1, "m": 60, "min": 60, "h": 3600, "": 1}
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
    (?P<figure>[a-z][\w.]*+) \s*+ (?P<comparison>[<>]=?) \s*+ (?P<threshold>\S++)
    (?:\s++ over \s++ (?P<window>.++))?""",
    re.VERBOSE | re.IGNORECASE,
)
_WORD = rf"""{_QUOTED}|[^\s"'=,!~]++"""
_LABEL = re.compile(rf"\s*+({_WORD})\s*+=\s*+({_WORD})\s*+(?:,\s*+|\Z)")
_DURATION = re.compile(r"([0-9]++(?:\.[0-9]++)?)\s*+([a-z]*+)")


def read_duration(text: str) -> float:
    """The seconds in a window such as `60`, `90s`, `5m` or `1.5h`."""
    match = _DURATION.fullmatch(text.strip().lower())
    if not match or match[2] not in _UNITS:
        raise ValueError(f"{reprlib.repr(text)} is not a window; write one such as 60s, 5m or 1h")
    seconds = float(match[1]) * _UNITS[match[2]]
    check_window(seconds)
    return seconds


@dataclass(frozen=True)
class Rule:
    text: str
    name: str
    labels: Mapping[str, str]
    figure: str | Fraction  # a key of a summary, or a quantile
    comparison: str
    threshold: float
    window: float

    def watches(self, series: Series) -> bool:
        kinds = _FIGURES[self.figure] if isinstance(self.figure, str) else ("distribution",)
        return (
            series.name == self.name and series.kind in kinds and self.labels.items() <= series.labels.items()
        )

    def judge(self, series: Series) -> tuple[str, float | None, float]:
        """The state, the figure, and the bound on the figure's relative error."""
        value: float | None
        if isinstance(self.figure, str):
            row = series._overview(self.window)
            value, error, silent = row[self.figure], 0.0, series.kind == "distribution" and not row["count"]
        else:
            counts = series._window(self.window)[0]
            (exact,) = readings.quantiles(counts, [self.figure], readings.LINEAR)
            value, error, silent = (
                None if exact is None else to_float(exact),
                readings.relative_error(counts),
                False,
            )
        if value is not None and _COMPARISONS[self.comparison](value, self.threshold):
            return "firing", value, error
        return ("no_data", None, 0.0) if value is None or silent else ("ok", value, error)


def read_rule(text: str) -> Rule:
    """
    >>> rule = read_rule('latency_ms{route="/search"} p99.9 > 250 over 5m')
    >>> rule.labels, rule.figure, rule.window
    ({'route': '/search'}, Fraction(999, 1000), 300.0)
    """
    text = text.strip()
    if len(text) > LONGEST_RULE:
        raise ValueError(f"an alert rule has at most {LONGEST_RULE:,} characters, not {len(text):,}")
    try:
        match = _RULE.fullmatch(text)
        if not match:
            raise ValueError(
                "write one such as 'latency_ms p99 > 250 over 60s', comparing with >, >=, < or <="
            )
        return Rule(
            text,
            _unquote(match["name"]),
            _read_labels((match["labels"] or "").strip()),
            _read_figure(match["figure"].lower()),
            match["comparison"],
            _read_threshold(match["threshold"]),
            read_duration(match["window"] or "60"),
        )
    except ValueError as error:
        raise ValueError(f"can't read the alert rule {text!r}: {error}") from None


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


def _read_figure(word: str) -> str | Fraction:
    if word in _FIGURES:
        return word
    if match := re.fullmatch(r"p([0-9]+(?:\.[0-9]+)?)", "p50" if word == "median" else word):
        # p999 is the usual name of p99.9.
        quantile = Fraction(re.sub(r"^99([0-9]+)$", r"99.\1", match[1])) / 100
        if quantile <= 1:
            return quantile
    raise ValueError(f"{word!r} is not a percentile from p0 to p100, nor one of {', '.join(_FIGURES)}")


def _read_threshold(word: str) -> float:
    try:
        if math.isfinite(threshold := float(word)):
            return threshold
    except ValueError:
        pass
    raise ValueError(f"the threshold {word!r} is not a plain finite number")


class Alert:
    """A rule, and its latest state for each series that it watches."""

    def __init__(self, rule: Rule, on_change: Callable[[dict[str, Any]], object] | None) -> None:
        self.rule = rule
        self.on_change = on_change
        self._statuses: dict[Series | None, dict[str, Any]] = {}

    def evaluate(self, everything: Iterable[Series], now: float) -> list[tuple[dict[str, Any], bool]]:
        """Each status, and whether its state is new. While no series matches there is one, of no data."""
        watched: list[Series | None] = [series for series in everything if self.rule.watches(series)]
        earlier, self._statuses, results = self._statuses, {}, []
        for series in watched or [None]:
            state, value, error = self.rule.judge(series) if series else ("no_data", None, 0.0)
            before = earlier.get(series, {"state": None})
            changed = state != before["state"]
            self._statuses[series] = {
                "rule": self.rule.text,
                "name": self.rule.name,
                "labels": dict(series.labels if series else self.rule.labels),
                "state": state,
                "previous": before["state" if changed else "previous"],
                "since": now if changed else before["since"],
                "value": value,
                "relative_error": error,
                "sampled": bool(series and series.sampled),
            }
            results.append((dict(self._statuses[series]), changed))
        return results
