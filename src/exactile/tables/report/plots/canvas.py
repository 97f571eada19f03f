"""What all the plots share: the file, the style, titles and captions, and an axis of values."""

import contextlib
import io
import math
import os
import textwrap
import warnings
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from exactile._extras import require
from exactile.notation.numbers import number_text
from exactile.notation.options import option
from exactile.notation.readable import figure
from exactile.notation.units import Scale, scale_for
from exactile.tables.convert.column_types import ColumnType
from exactile.tables.report.histograms import is_long_tailed
from exactile.tables.request import times

FilePath: TypeAlias = str | os.PathLike[str]

# Red is kept for limits.
COLORS = ("#1f77b4", "#ff7f0e", "#2ca02c", "#9467bd", "#8c564b", "#17becf", "#e377c2", "#7f7f7f")
LIMIT_COLOR = "#d62728"
_FORMATS = (".png", ".svg", ".pdf")
_WIDTH, _TITLE_HEIGHT, _LINE_HEIGHT = 12, 0.5, 0.19  # in inches
_CAPTION_CHARACTERS = 165
# Matplotlib can place neither an infinity nor the margin beyond the largest floats.
_LARGEST = 1e300
_STYLE = {
    "text.parse_math": False,  # a label from a file is not a formula
    "text.usetex": False,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "axes.axisbelow": True,
    "grid.alpha": 0.25,
    "axes.titlelocation": "left",
    "axes.titlesize": 11,
    "legend.framealpha": 0.9,
    "legend.edgecolor": "none",
    "font.size": 9.5,
}


def check_path(path: FilePath) -> None:
    """Refuse before any file is read."""
    require("matplotlib", "plot")
    asked = option("plot", os.fspath(path))
    if Path(path).suffix.lower() not in _FORMATS:
        raise ValueError(f"{asked} must end in one of {', '.join(_FORMATS)}")
    if not Path(path).parent.is_dir():
        raise FileNotFoundError(f"{asked}: there is no folder {Path(path).parent}")


@contextlib.contextmanager
def canvas(path: FilePath, title: str, height: float, caption: Sequence[str]) -> Iterator[Any]:
    """A figure to draw on, saved at the end. Until then sentences may be added to `caption`."""
    import matplotlib
    from matplotlib.figure import Figure

    with matplotlib.rc_context(_STYLE), warnings.catch_warnings(action="ignore"):  # type: ignore[arg-type]
        drawing = Figure(figsize=(_WIDTH, height), layout="constrained")
        drawing.get_layout_engine().set(w_pad=0.1, h_pad=0.08)  # type: ignore[union-attr, call-arg]
        yield drawing
        lines = textwrap.wrap(shortened(" ".join(dict.fromkeys(caption)), 1000), _CAPTION_CHARACTERS)
        drawing.set_figheight(height + _TITLE_HEIGHT + _LINE_HEIGHT * len(lines))
        drawing.suptitle(shortened(title, 110), x=0.006, ha="left", fontsize=14, fontweight="bold")
        drawing.supxlabel("\n".join(lines), x=0.006, ha="left", fontsize=9, color="0.3")
        save(drawing, path, dpi=120)


def save(drawing: Any, path: FilePath, **options: Any) -> None:
    """By way of memory, since Matplotlib's PDF writer hides a full disk behind an error of its own."""
    drawing.savefig(image := io.BytesIO(), format=Path(path).suffix[1:].lower() or "png", **options)
    try:
        Path(path).write_bytes(image.getvalue())
    except OSError as error:
        raise OSError(f"can't write {option('plot', os.fspath(path))}: {error.strerror}") from None


def shortened(text: str, most: int = 48) -> str:
    text = "".join(c if c.isprintable() else " " for c in text)
    return text if len(text) <= most else text[: most - 3] + "..."


@dataclass(frozen=True)
class ValueAxis:
    """A column's values, in a unit that suits their size."""

    column: ColumnType
    scale: Scale

    @staticmethod
    def around(column: ColumnType, typical: NDArray[np.float64]) -> "ValueAxis":
        """`typical` values are in the unit that the column is reported in."""
        sizes = np.sort(abs(typical[np.isfinite(typical) & (typical != 0)]))
        return ValueAxis(column, scale_for(column.unit, float(sizes[len(sizes) // 2]) if len(sizes) else 0))

    @property
    def name(self) -> str:
        return shortened(self.column.name)

    @property
    def label(self) -> str:
        unit = self.scale.name
        return self.name if unit in ("", self.name) else f"{self.name} ({shortened(unit)})"

    def of_reported(self, values: Any) -> NDArray[np.float64]:
        """Where to draw these, with NaN for what can't be drawn."""
        placed = np.array(values, np.float64) / float(self.scale.size)
        return np.where(abs(placed) < _LARGEST, placed, np.nan)

    def of_stored(self, values: NDArray[Any]) -> NDArray[np.float64]:
        return self.of_reported(
            values.astype(np.float64) / (times.SECOND if self.column.kind == "duration" else 1)
        )

    def text(self, placed: float) -> str:
        return str(figure(placed, scale=Scale(shortened(self.scale.name), Fraction(1))))


def set_scale(axes: Any, side: str, values: NDArray[np.float64], logarithmic: bool | None = None) -> None:
    """Plain numbers as ticks on the `side` "x" or "y", on a log scale where `values` have a long tail."""
    from matplotlib import ticker

    axis = getattr(axes, f"{side}axis")
    if is_long_tailed(values) if logarithmic is None else logarithmic:
        least, most = values[values > 0].min(), np.nanmax(values)
        if np.nanmin(values) > 0:
            getattr(axes, f"set_{side}scale")("log")
            axis.set_major_locator(ticker.LogLocator(subs=(1, 2, 5) if most < 2000 * least else (1,)))
        else:
            getattr(axes, f"set_{side}scale")("symlog", linthresh=least, linscale=0.15)
            # Zero sits close to the least value, with no room for a label between them.
            powers = range(math.ceil(math.log10(least) - 0.01), math.floor(math.log10(most)) + 1)
            axis.set_ticks([0, *(10.0**power for power in powers[:: len(powers) // 8 + 1])])
        axis.set_minor_formatter(ticker.NullFormatter())
    axis.set_major_formatter(ticker.StrMethodFormatter("{x:,.12g}"))


def set_percentile_axis(axes: Any) -> None:
    """For positions from `nines`: each step to the right leaves a tenth as many values above."""
    steps = range(int(axes.get_xlim()[1] + 1e-9) + 1)
    labels = [f"p{number_text(100 - Fraction(100, 10**step))}" for step in steps]
    axes.set_xticks([math.log10(2), *steps], ["p50", *labels])
    axes.set_xlabel("percentile")


def nines(shares: Any) -> Any:
    return -np.log10(1 - np.asarray(shares, np.float64))


def draw_limits(axes: Any, side: str, limits: Mapping[str, float]) -> None:
    """A labelled line at each limit on the `side` "x" or "y"."""
    line = {"color": LIMIT_COLOR, "linewidth": 1.1, "linestyle": ":"}
    text = {"textcoords": "offset points", "color": LIMIT_COLOR, "fontsize": 8.5, "ha": "right"}
    for label, value in limits.items():
        if side == "x":
            axes.axvline(value, **line)
            axes.annotate(label, (value, 0.5), (-2, 0), axes.get_xaxis_transform(), rotation=90, **text)
        else:
            axes.axhline(value, **line)
            axes.annotate(label, (1, value), (-2, 2), axes.get_yaxis_transform(), va="bottom", **text)
