"""--plot: for each column its distribution, its tail, and with --every its percentiles over time."""

import math
import os
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from exactile._extras import require
from exactile.percentiles import engine
from exactile.percentiles.methods import Definition
from exactile.tables import times
from exactile.tables.measures import Measures, number_text
from exactile.tables.report import Section
from exactile.tables.store import Part, Store

_FORMATS = (".png", ".svg", ".pdf")
_MOST_COLUMNS, _MOST_SERIES = 6, 8
_MARKERS = "os^Dv*PX"
_STYLE = {
    "text.parse_math": False,  # a label from a file is not a formula
    "text.usetex": False,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "axes.axisbelow": True,
    "grid.alpha": 0.25,
    "axes.titlelocation": "left",
    "legend.framealpha": 0.95,
    "font.size": 9.5,
}


@dataclass
class _Series:
    label: str
    part: Part
    shares: NDArray[np.float64]
    values: NDArray[np.float64]  # the percentile at each share
    marks: dict[str, tuple[float, float]]  # the share and value of each percentile that was asked for


def check_path(path: str | os.PathLike[str]) -> None:
    """Refuse before any file is read."""
    require("matplotlib", "plot")
    if Path(path).suffix.lower() not in _FORMATS:
        raise ValueError(f"--plot {path} must end in one of {', '.join(_FORMATS)}")
    if not Path(path).parent.is_dir():
        raise FileNotFoundError(f"--plot {path}: there is no folder {Path(path).parent}")


def draw(
    path: str | os.PathLike[str],
    columns: Sequence[tuple[Section, Store]],
    keys: Mapping[str, NDArray[Any]],
    measures: Measures,
    definition: Definition,
    over_time: bool,
    budget: int,
) -> list[str]:
    """Write the figure, and give notes on what it leaves out."""
    import matplotlib
    from matplotlib.figure import Figure

    drawn = [
        (s, store)
        for s, store in columns
        if s.statistics.column.kind != "time" and store.counts[s.groups].any()
    ]
    if not drawn:
        return ["there are no numbers to plot, so no plot was written"]
    notes = []
    if len(drawn := drawn[:_MOST_COLUMNS]) < len(columns):
        notes.append(f"the plot shows {len(drawn)} of {len(columns):,} columns")
    if not over_time and len(drawn[0][0].groups) > _MOST_SERIES:
        notes.append(f"the plot shows the first {_MOST_SERIES} groups; --sort and --top choose others")

    with matplotlib.rc_context(_STYLE), warnings.catch_warnings(action="ignore"):  # type: ignore[arg-type]
        figure = Figure(figsize=(12, (7.2 if over_time else 4.2) * len(drawn)), layout="constrained")
        for (section, store), panel in zip(
            drawn, figure.subfigures(len(drawn), squeeze=False).flat, strict=True
        ):
            axes = panel.subplot_mosaic("dt;oo" if over_time else "dt")
            column = section.statistics.column
            unit, name = (
                (times.SECOND, f"{column.name} (seconds)") if column.kind == "duration" else (1, column.name)
            )
            parts = (
                [("", next(store.between([0, len(store.counts)])))]
                if over_time
                else _parts(section, store, keys)
            )
            series = [
                _series(label, part, section, measures, definition, unit, budget) for label, part in parts
            ]
            if len(series) == 1:
                _histogram(axes["d"], series[0], _short(name), unit)
            else:
                _cumulative(axes["d"], series, _short(name))
            _tail(axes["t"], series, _short(name))
            if over_time:
                notes += _timeline(axes["o"], section, keys, measures, _short(name))
        figure.savefig(path, dpi=120)
    return list(dict.fromkeys(notes))


def _short(text: str) -> str:
    text = "".join(c if c.isprintable() else " " for c in text)
    return text if len(text) <= 48 else text[:45] + "..."


def _group_label(keys: Sequence[NDArray[Any]], place: int) -> str:
    return _short(", ".join("(missing)" if labels[place] is None else str(labels[place]) for labels in keys))


def _parts(section: Section, store: Store, keys: Mapping[str, NDArray[Any]]) -> list[tuple[str, Part]]:
    shown = section.take(np.flatnonzero(store.counts[section.groups])[:_MOST_SERIES])
    return [
        (_group_label(list(keys.values()), place), next(store.between([group, group + 1])))
        for group, place in zip(shown.groups.tolist(), shown.places.tolist(), strict=True)
    ]


def _series(
    label: str,
    part: Part,
    section: Section,
    measures: Measures,
    definition: Definition,
    unit: int,
    budget: int,
) -> _Series:
    count = int(section.statistics.measures["count"][part.groups].sum())
    nines = min(max(math.ceil(math.log10(count)), 1), 7)
    tail = {1 - Fraction(round(10 ** (9 - step / 16)), 10**9) for step in range(16 * nines + 1)}
    grid = sorted(({Fraction(step, 100) for step in range(100)} | tail | {*measures.quantiles.values()}) - {1})
    quantiles = (*grid, *measures.quantiles.values())
    request = engine.Request(quantiles, definition, typed=section.statistics.column.typed, default=np.nan)
    values = engine.of_pieces(request, part.pieces, max(budget // 4, 1 << 18)).astype(np.float64) / unit
    # Matplotlib can place neither an infinity nor the margin beyond the largest floats.
    values[~(abs(values) < 1e300)] = np.nan
    asked = zip(measures.quantiles.items(), values[len(grid) :].tolist(), strict=True)
    marks = {f"p{name}": (float(q), value) for (name, q), value in asked if not math.isnan(value)}
    return _Series(label, part, np.array(grid, np.float64), values[: len(grid)], marks)


def _is_long_tailed(values: NDArray[np.float64]) -> bool:
    values = values[~np.isnan(values)]
    return bool(len(values) and values.min() >= 0 and 0 < 20 * np.percentile(values, 25) < values.max())


def _use_log_scale(axes: Any, axis: str, values: NDArray[np.float64]) -> None:
    from matplotlib import ticker

    least = 10 ** math.floor(math.log10(values[values > 0].min()))
    scale = ("log", {}) if np.nanmin(values) > 0 else ("symlog", {"linthresh": least, "linscale": 0.3})
    getattr(axes, f"set_{axis}scale")(scale[0], **scale[1])
    getattr(axes, f"{axis}axis").set(
        major_formatter=ticker.StrMethodFormatter("{x:,g}"), minor_formatter=ticker.NullFormatter()
    )


def _histogram(axes: Any, series: _Series, name: str, unit: int) -> None:
    def finite_pieces() -> Any:
        for values, weights in series.part.pieces():
            finite = abs(values / unit) < 1e300
            if finite.any():
                yield values[finite] / unit, None if weights is None else weights[finite].astype(np.float64)

    axes.set(
        title=f"Distribution of {name}" + (f": {series.label}" if series.label else ""),
        xlabel=name,
        ylabel="count",
    )
    if not (ends := [(values.min(), values.max()) for values, _ in finite_pieces()]):
        return
    low, high = min(end[0] for end in ends), max(end[1] for end in ends)
    bins = min(max(round(2 * math.sqrt(series.part.counts.sum())), 10), 70)
    if low >= 0 and _is_long_tailed(series.values):
        edges = np.geomspace(low or series.values[series.values > 0].min(), high, bins + 1)
        edges = edges if low else np.append(0, edges)
        _use_log_scale(axes, "x", edges)
    elif series.part.store.dtype.kind != "f" and unit == 1 and max(-low, high) < 2**50:
        # Whole numbers get bins of a whole width, or some bins would hold more of them than others.
        width = math.ceil((high - low + 1) / bins)
        edges = np.arange(low - 0.5, high + width, width)
    else:
        margin = 0 if low < high else max(abs(low), 1) / 100
        edges = np.linspace(low - margin, high + margin, bins + 1)
    counts = sum(np.histogram(values, edges, weights=weights)[0] for values, weights in finite_pieces())
    axes.stairs(counts, edges, fill=True, alpha=0.55)
    for index, (label, (_, value)) in enumerate(series.marks.items()):
        axes.axvline(
            value, color=f"C{index % 9 + 1}", linestyle="--", linewidth=1.3, label=f"{label} = {value:,.6g}"
        )
    if series.marks:
        axes.legend()


def _cumulative(axes: Any, series: Sequence[_Series], name: str) -> None:
    markers = {}
    for index, own in enumerate(series):
        axes.plot(own.values, 100 * own.shares, color=f"C{index}")
        for place, (label, (share, value)) in enumerate(own.marks.items()):
            marker = _MARKERS[place % len(_MARKERS)]
            axes.plot(value, 100 * share, marker, color=f"C{index}", markersize=5)
            (markers[label],) = axes.plot([], [], marker, color="0.35", markersize=5)
    if _is_long_tailed(values := np.concatenate([own.values for own in series])):
        _use_log_scale(axes, "x", values)
    axes.set(title=f"Distribution of {name}", xlabel=name, ylabel="% at or under")
    axes.legend(markers.values(), markers.keys(), loc="lower right")


def _tail(axes: Any, series: Sequence[_Series], name: str) -> None:
    """Each step to the right leaves a tenth as many values above."""
    lines = []
    for index, own in enumerate(series):
        lines += axes.plot(-np.log10(1 - own.shares), own.values, color=f"C{index}")
        for place, (label, (share, value)) in enumerate(own.marks.items()):
            if share < 1:
                at = (-math.log10(1 - share), value)
                color, marker = (
                    (f"C{place % 9 + 1}", "o")
                    if len(series) == 1
                    else (f"C{index}", _MARKERS[place % len(_MARKERS)])
                )
                axes.plot(*at, marker, color=color, markersize=5)
                if len(series) == 1:
                    axes.annotate(label, at, xytext=(-3, 6), textcoords="offset points", ha="right")
    nines = range(int(axes.get_xlim()[1]) + 1)
    labels = [f"{number_text(100 - Fraction(100, 10**nine))}%" for nine in nines]
    axes.set_xticks([math.log10(2), *nines], ["50%", *labels])
    axes.set(title=f"Tail of {name}", xlabel="percentile", ylabel=name)
    if len(series) > 1:
        axes.legend(lines, [own.label for own in series], loc="upper left")


def _timeline(
    axes: Any, section: Section, keys: Mapping[str, NDArray[Any]], measures: Measures, name: str
) -> list[str]:
    dates = require("matplotlib.dates", "plot")
    (time_name, starts), *others = keys.items()
    section = section.take([row for row in np.argsort(section.places) if starts[section.places[row]]])
    # Times are drawn as their zone's clock shows them.
    moments = np.array(
        [text[:19] + text[19:23] * (text[19] == ".") for text in starts[section.places]], "datetime64[ms]"
    )

    def values(measure: str) -> NDArray[np.float64]:
        array = np.array(section.cells(measure, times.find_zone(None), False), np.float64)
        return np.where(abs(array) < 1e300, array, np.nan)

    if others:
        highest = f"p{max(measures.quantiles, key=measures.quantiles.__getitem__)}"
        labels = np.array([_group_label([own for _, own in others], place) for place in section.places])
        found, array = list(dict.fromkeys(labels.tolist())), values(highest)
        curves = {label: (moments[labels == label], array[labels == label]) for label in found[:_MOST_SERIES]}
        title, more = f"{highest} of {name} over time", len(found) > _MOST_SERIES
    else:
        curves = {f"p{label}": (moments, values(f"p{label}")) for label in measures.quantiles}
        title, more = f"Percentiles of {name} over time", False
    lines = [
        axes.plot(*curve, marker=".", color=f"C{index % 9 + 1}")[0]
        for index, curve in enumerate(curves.values())
    ]
    axes.xaxis.set_major_formatter(dates.ConciseDateFormatter(axes.xaxis.get_major_locator()))
    axes.set(title=title, xlabel=_short(time_name), ylabel=name)
    axes.legend(lines, curves.keys(), loc="upper left", bbox_to_anchor=(1, 1))
    return (
        [f"the plot over time shows the first {_MOST_SERIES} groups; --where chooses others"] if more else []
    )
