"""Draws docs/images/filters.png, from a made-up picture of the sky."""

from pathlib import Path

import numpy as np
from matplotlib import colormaps
from matplotlib.figure import Figure

from exactile import ndimage

rng = np.random.default_rng(8)
y, x = np.indices((240, 240)) / 240
sky = 0.1 + 0.3 * x * y + 0.12 * np.sin(4 * y) ** 2 + rng.normal(0, 0.04, x.shape)
for row, column, radius in rng.uniform((0.05, 0.05, 0.012), (0.95, 0.95, 0.035), (22, 3)):
    sky += 0.6 * np.exp(-((np.hypot(y - row, x - column) / radius) ** 4))
sky[rng.random(sky.shape) < 0.04] = 1
sky[rng.random(sky.shape) < 0.01] = sky[:, 70:72] = sky[160:162] = np.nan

panels = {
    "Hot pixels, and NaN in red": sky,
    "5 x 5 median, NaN left out": ndimage.median_filter(sky, 5, nan_policy="omit"),
    "61 x 61: the background": ndimage.median_filter(sky, 61, nan_policy="omit"),
}
figure = Figure(figsize=(8, 2.95), dpi=100, layout="constrained")
colours = colormaps["gray"].with_extremes(bad="#d1495b")
for axes, (title, picture) in zip(figure.subplots(1, 3), panels.items(), strict=True):
    axes.imshow(picture, colours, vmin=0, vmax=1, interpolation="nearest")
    axes.set_title(title, loc="left", size=10)
    axes.set_axis_off()
figure.savefig(Path(__file__).parents[1] / "docs/images/filters.png")
