"""Series as Prometheus metric families, valid both as text 0.0.4 and as OpenMetrics."""

import itertools
import math
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, TypeAlias

from exactile._extras import require
from exactile.metrics.storage.reading import Group, Snapshot, grouped
from exactile.metrics.storage.recorder import KINDS, Recorder, total_of
from exactile.metrics.storage.registry import Registry
from exactile.metrics.storage.tiers import Period, check_window
from exactile.metrics.tally import figures
from exactile.notation.percentiles import SUMMARY_QUANTILES

# The sample names that a family of each kind keeps for itself.
_SUFFIXES = {
    "distribution": ("", "_sum", "_count", "_created"),
    "counter": ("", "_total", "_created"),
    "gauge": ("",),
    "histogram": ("", "_bucket", "_sum", "_count", "_created"),
}

Sample: TypeAlias = tuple[str, dict[str, str], float]
_Members: TypeAlias = list[tuple[Recorder, dict[str, str]]]


def family(name: str, type: str, help: str, samples: Iterable[Sample]) -> Any:
    help = "".join(c if c.isprintable() else " " for c in help)
    metric = require("prometheus_client.core", "prometheus").Metric(name, help, type)
    for sample in samples:
        metric.add_sample(*sample)
    return metric


class Collector:
    """Register it with `prometheus_client.REGISTRY.register`. Each scrape reads the series afresh.

    `own` gives families that keep their names, whatever the series are called.
    """

    def __init__(self, registry: Registry, window: float, own: Callable[[], list[Any]] = list) -> None:
        check_window(window, registry.tiers_of(None))
        require("prometheus_client.core", "prometheus")
        self._registry, self._window, self._own = registry, window, own

    def describe(self) -> list[Any]:
        # Series come and go, so the registry is given no fixed names to check.
        return []

    def collect(self) -> Iterator[Any]:
        yield from (own := self._own())
        taken = {metric.name + suffix: 1 for metric in own for suffix in _SUFFIXES[metric.type]}
        named = []
        for metric in sorted(grouped(self._registry.find(), ()), key=_precedence):
            legal = _legal(metric.name)
            wanted = legal.removesuffix("_total") if metric.kind == "counter" else legal
            named.append((KINDS.index(metric.kind), _claim(wanted, _SUFFIXES[metric.kind], taken), metric))
        histograms = []
        for _, name, (original, _, kind, everyone) in sorted(named):
            members = list(zip(everyone, _legal_labels(everyone), strict=True))
            if kind == "distribution":
                yield from self._summary(name, original, members)
                if self._registry.histogram_limits:
                    histograms.append((name, original, members))
            else:
                yield (_counter if kind == "counter" else _gauge)(name, original, members)
        # They are named last, so that turning them on renames nothing.
        for name, original, members in histograms:
            yield self._histogram(
                _claim(f"{name}_histogram", _SUFFIXES["histogram"], taken), original, members
            )

    def _summary(self, name: str, original: str, members: _Members) -> list[Any]:
        samples: list[Sample] = []
        negative, quantiles = False, [*SUMMARY_QUANTILES.values()]
        groups = grouped([series for series, _ in members], None)
        snapshot = Snapshot(self._registry, groups, Period(self._window))
        for group, (series, labels) in zip(groups, members, strict=True):
            for q, value in zip(
                quantiles, figures.percentiles(snapshot.excerpt(group).pool, quantiles), strict=True
            ):
                samples.append(
                    (name, {**labels, "quantile": str(float(q))}, math.nan if value is None else value)
                )
            totals = total_of([series])
            samples.append((f"{name}_count", labels, totals.count))
            samples.append((f"{name}_sum", labels, figures.total(totals)))
            negative |= totals.min < 0
        text = f"Distribution {original}: quantiles of the last {self._window:g} s"
        if not negative:
            return [family(name, "summary", text, samples)]
        # OpenMetrics forbids a negative summary, and one fault voids a scrape. Gauges keep the names.
        parts = (name, f"{name}_count", f"{name}_sum")
        return [family(part, "gauge", text, [s for s in samples if s[0] == part]) for part in parts]

    def _histogram(self, name: str, original: str, members: _Members) -> Any:
        samples: list[Sample] = []
        limits = self._registry.histogram_limits
        for series, labels in members:
            totals, counts = total_of([series], this_run=True), [*itertools.accumulate(series.open.bins)]
            for limit, count in zip([*map(str, limits), "+Inf"], counts, strict=True):
                samples.append((f"{name}_bucket", {**labels, "le": limit}, count))
            # OpenMetrics has no sum or count for a histogram of negative values.
            if min(totals.min, limits[0]) >= 0:
                samples.append((f"{name}_count", labels, counts[-1]))
                samples.append((f"{name}_sum", labels, figures.total(totals)))
        return family(name, "histogram", f"Distribution {original} since the server started", samples)


def _counter(name: str, original: str, members: _Members) -> Any:
    totals = [(labels, total_of([series])) for series, labels in members]
    samples = [(f"{name}_total", labels, figures.total(counts)) for labels, counts in totals]
    # StatsD can take a counter down, which Prometheus would read as a reset.
    if any(counts.min < 0 for _, counts in totals):
        return family(f"{name}_total", "gauge", f"Counter {original}", samples)
    return family(name, "counter", f"Counter {original}", samples)


def _gauge(name: str, original: str, members: _Members) -> Any:
    samples = [(name, labels, series.value) for series, labels in members if series.value is not None]
    return family(name, "gauge", f"Gauge {original}", samples)


def _precedence(metric: Group) -> tuple[bool, str, int]:
    """The order in which metrics claim names. It goes by the names alone, not by which came first."""
    return _legal(metric.name) != metric.name, metric.name, KINDS.index(metric.kind)


def _legal(name: str) -> str:
    name = re.sub(r"[^a-zA-Z0-9_]", "_", name)
    return name if name[0].isalpha() else f"x_{name}"


def _claim(wanted: str, suffixes: Iterable[str], taken: dict[str, int]) -> str:
    """`wanted`, or else `wanted_2` and so on. `taken` maps each name to the last number tried after it."""
    name = wanted
    clash = next((wanted + suffix for suffix in suffixes if wanted + suffix in taken), None)
    while clash and any(name + suffix in taken for suffix in suffixes):
        taken[clash] += 1
        name = f"{wanted}_{taken[clash]}"
    taken.update((name + suffix, 1) for suffix in suffixes)
    return name


def _legal_labels(members: Sequence[Recorder]) -> list[dict[str, str]]:
    """Each series' labels under legal names. A family shares one renaming, so its series stay distinct."""
    taken = {"quantile": 1, "le": 1}
    keys = sorted(
        {key for series in members for key in series.labels}, key=lambda key: (_legal(key) != key, key)
    )
    renamed = {key: _claim(_legal(key), ("",), taken) for key in keys}
    return [{renamed[key]: value for key, value in series.labels.items()} for series in members]
