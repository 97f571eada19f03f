"""Drawing a curve."""

from collections.abc import Sequence
from typing import Any

from exactile._extras import require
from exactile.curves import Curve
from exactile.curves.knots import Number

_MOST_MARKERS = 50


def draw(curve: Curve, marked: Sequence[Number] = ()) -> Any:
    """A Matplotlib figure of `curve`, with the rates at the `marked` steps pointed out."""
    figure = require("matplotlib.figure", "plot").Figure(figsize=(8, 4.5), dpi=150, layout="constrained")
    axes = figure.subplots()
    steps, rates = ([float(number) for number in column] for column in zip(*curve.knots, strict=True))
    points = [float(step) for step in marked]
    least, most = min([steps[0], *points]), max([steps[-1], *points])
    margin = (most - least) * 0.04 or 1

    # The line runs to the edges, to show that the end rates hold outside the knots.
    axes.plot([least - margin, *steps, most + margin], [rates[0], *rates, rates[-1]], color="C0")
    if len(steps) <= _MOST_MARKERS:
        axes.plot(steps, rates, "o", color="C0", markersize=5)
    if len(points) <= _MOST_MARKERS:
        for step, rate in zip(points, curve(marked).tolist(), strict=True):
            axes.plot(step, rate, "D", color="C1", markersize=5)
            axes.annotate(f"{rate:.4g}", (step, rate), xytext=(7, 3), textcoords="offset points", fontsize=9)
    axes.set(xlabel="step", ylabel="rate", xlim=(least - margin, most + margin))
    axes.ticklabel_format(scilimits=(-5, 8), useOffset=False)
    axes.grid(alpha=0.3)
    axes.spines[["top", "right"]].set_visible(False)
    return figure
