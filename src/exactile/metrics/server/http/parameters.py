"""Reading a request's parameters."""

import re
import reprlib

from starlette.requests import Request

from exactile.metrics.output.measures import read_measures
from exactile.metrics.storage.labels import read_by
from exactile.metrics.storage.reading import Group, check_by, grouped
from exactile.metrics.storage.recorder import KINDS
from exactile.metrics.storage.registry import Registry
from exactile.metrics.storage.tiers import Period, read_period
from exactile.notation.measures import Measures
from exactile.notation.options import as_flags

# Those that choose the series, the period and the figures.
CHOICES = ("name", "label", "kind", "id", "by", "window", "start", "end", "p", "under")
_REPEATABLE = ("label", "by", "p", "under")


class Parameters:
    """A request's parameters. One that the route doesn't know is refused, never silently ignored."""

    def __init__(self, request: Request, *known: str) -> None:
        self._given = request.query_params
        for name in self._given:
            if name not in known:
                raise ValueError(
                    f"unknown parameter {reprlib.repr(name)}; this route takes {', '.join(known)}"
                )
            if name not in _REPEATABLE and len(self._given.getlist(name)) > 1:
                raise ValueError(f"the parameter {name} is given twice")

    def __contains__(self, name: str) -> bool:
        return name in self._given

    def text(self, name: str, default: str = "") -> str:
        return ",".join(self._given.getlist(name)) if name in self else default

    def period(self, default_window: int) -> Period:
        return read_period(self._given.get("window", default_window), self._time("start"), self._time("end"))

    def steps(self, default_window: int) -> Period:
        if (clip := self.text("clip", "false")) not in ("true", "false"):
            raise ValueError(f"clip={reprlib.repr(clip)} is not true or false")
        return self.period(default_window).in_steps(self._given.get("step"), is_clipped=clip == "true")

    def format(self) -> str:
        return self.text("format", "json").lower()

    def measures(self) -> Measures:
        with as_flags(False):
            return read_measures(*map(self._given.getlist, ("p", "under", "edges")))

    def limit(self) -> int | None:
        text = self.text("limit")
        if "limit" in self and not (text.isascii() and text.isdigit() and len(text) < 10):
            raise ValueError(f"limit={reprlib.repr(text)} is not a number of rows")
        return int(text) if text else None

    def groups(self, registry: Registry, by: tuple[str, ...] | None = None) -> list[Group]:
        """The chosen series, merged as the request says, or else by `by`."""
        kind, number = self._given.get("kind"), self._given.get("id")
        if kind not in (None, *KINDS):
            raise ValueError(f"kind={reprlib.repr(kind)} is not one of {', '.join(KINDS)}")
        labels = [label.partition(":") for label in self._given.getlist("label")]
        if not all(key and colon for key, colon, _ in labels):
            raise ValueError("write a label as label=key:value, or label=key: for the series that lack it")
        named = registry.find(self._given.get("name"))
        check_by(by := read_by(self.text("by")) if "by" in self else by, named)
        chosen = [
            series
            for series in named
            if kind in (None, series.kind)
            and number in (None, str(series.id))
            and all(series.labels.get(key, "") == value for key, _, value in labels)
        ]
        return grouped(chosen, by)

    def file_name(self, what: str) -> str:
        """A name for a download that tells which series, and when, in characters that any system allows."""
        words = [self.text("name", "metrics"), *self._given.getlist("label"), what]
        if self.text("by"):
            words += ["by", self.text("by")]
        return re.sub(r"[^A-Za-z0-9.]+", "-", " ".join(words)).strip("-.")[:150]

    def _time(self, name: str) -> float | None:
        try:
            return float(self._given[name]) if self._given.get(name) else None
        except ValueError:
            raise ValueError(
                f"{name}={reprlib.repr(self._given[name])} is not a time in Unix seconds"
            ) from None
