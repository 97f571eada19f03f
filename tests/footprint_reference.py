"""The reference for windows over several axes: NumPy pads the array, and each window is sorted."""

import math

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

PADS = {"reflect": "symmetric", "mirror": "reflect", "nearest": "edge", "wrap": "wrap"}


def cut(values, footprint, before, mode, cval=0):
    """Each element's window along a last axis; and likewise whether each of its cells lies past the edges."""
    widths = [(back, size - 1 - back) for back, size in zip(before, footprint.shape, strict=True)]

    def windows(array, **padding):
        return sliding_window_view(np.pad(array, widths, **padding), footprint.shape)[..., footprint]

    padding = {"mode": PADS[mode]} if mode in PADS else {"constant_values": cval}
    return windows(values, **padding), windows(np.zeros(values.shape, bool), constant_values=mode is None)


def centre(footprint):
    return [size // 2 for size in footprint.shape]


def each(values, footprint, before, answer, mode=None, cval=0, least=1, omit=True):
    """`answer(ordered values, own value)` for each window that has one, and otherwise NaN, as objects."""
    cells, outside = cut(np.ma.getdata(values), footprint, before, mode, cval)
    masked, _ = cut(np.ma.getmaskarray(values), footprint, before, mode, False)
    results = np.full(values.shape, math.nan, object)
    for index in np.ndindex(values.shape):
        held = cells[index][~(outside[index] | masked[index])].tolist()
        numbers = sorted(value for value in held if value == value)
        if len(numbers if omit else held) >= least and (omit or len(numbers) == len(held)):
            result = answer(numbers, values[index])
            results[index] = math.nan if result is None else result
    return results


def picks(values, footprint, percents, mode, cval=0):
    """For large arrays: of the n values that aren't NaN in each centred window, rank floor(n * p / 100)."""
    cells, outside = cut(values, footprint, centre(footprint), mode, cval)
    if mode is None:
        cells = np.where(outside, np.nan, cells)
    cells = np.ascontiguousarray(cells)
    cells.sort()
    counts = (cells == cells).sum(axis=-1, keepdims=True)
    ranks = np.minimum(counts * np.array(percents) // 100, np.maximum(counts - 1, 0))
    return np.moveaxis(np.take_along_axis(cells, ranks, -1), -1, 0)


def disc(radius):
    y, x = np.ogrid[-radius : radius + 1, -radius : radius + 1]
    return x * x + y * y <= radius * radius


def scenes(shape, seed=0):
    """Arrays of the kinds that trouble one method or another."""
    rng = np.random.default_rng(seed)
    noise = rng.normal(size=shape)
    smooth = sum(np.sin(axis / (7 + 4 * number)) for number, axis in enumerate(np.indices(shape)))
    scaled = (smooth - smooth.min()) / np.ptp(smooth)
    return {
        "noise": noise,
        "smooth": (smooth + noise / 50).astype(np.float32),
        "flat areas": np.clip(smooth + noise / 50, -0.4, 0.4),
        "two values": np.where(noise > 0, 0.1, -3.0),
        "bytes": (scaled * 255).astype(np.uint8),
        "signed bytes": rng.integers(-128, 128, shape, np.int8),
        "12 bits": (scaled * 4000 + rng.integers(0, 9, shape)).astype(np.uint16),
        "signed 16 bits": rng.integers(-(2**15), 2**15, shape, np.int16),
        "unsigned 32 bits": rng.integers(0, 2**32, shape, np.uint32),
        "past 2**53": 2**62 + rng.integers(-5000, 5000, shape),
        "past 2**63": rng.integers(0, 2**64, shape, np.uint64),
        "heavy": np.exp(60 * noise) * rng.choice([-1, 1], shape),
        "nan": np.where((rng.random(shape) < 0.1) | (scaled > 0.9), np.nan, noise).astype(np.float32),
        "one nan": np.where(noise == noise.max(), np.nan, smooth),
        "infinities": np.where(rng.random(shape) < 0.6, np.copysign(np.inf, noise), noise),
    }
