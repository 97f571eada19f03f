"""Windows over pictures and volumes, beside OpenCV, SciPy and DIPlib; and the rolling mad.

The photographs come with scikit-image. Each peer may use every core. One that would take seconds is timed on
bands of rows from across the picture, and its time is scaled to the whole: it shares no work among windows.
"""

import time
from collections.abc import Callable, Iterator
from functools import partial

import bottleneck
import cv2
import diplib
import numpy as np
import reducers
import skimage
from numpy.lib.stride_tricks import sliding_window_view
from scipy import ndimage as scipy

import exactile as ex
from bench import processes
from bench.harness import OURS, Row, clock, race
from exactile import ndimage

Filter = Callable[[np.ndarray], object]
Peers = dict[str, Filter]

CELLS_IN_BAND = 200_000_000  # of all its windows, which take a peer about a third of a second


def rows() -> Iterator[Row]:
    rng = np.random.default_rng(0)
    retina = skimage.color.rgb2gray(skimage.data.retina())[200:1224, 200:1224]
    scenes = {"a photograph": retina, "noise": rng.random(retina.shape)}
    for scene, picture in scenes.items():
        yield from _squares(scene, picture)
    yield from _other_photographs()
    for scene, picture in scenes.items():
        yield from _other_windows(scene, _as(picture, "float32"))
    volume = rng.random((100, 100, 100), np.float32)
    yield _against_slow("a volume of noise, float32, 5 x 5 x 5", volume, np.ones((5, 5, 5), bool)).at_least(
        20
    )
    yield from _extremes(retina)
    for window in (20, 21, 1001):
        yield _mad(rng.normal(size=1_000_000), window).at_least(20)
    yield _scaling(rng.random((3200, 3200), np.float32))
    yield _memory()


def _as(picture: np.ndarray, dtype: str) -> np.ndarray:
    """A picture from 0 to 1, over the whole range of an integer type."""
    return (picture * np.iinfo(dtype).max if "int" in dtype else picture).astype(dtype)


def _squares(scene: str, picture: np.ndarray) -> Iterator[Row]:
    for dtype in ("uint8", "uint16", "float32"):
        for side in (3, 5):
            yield _against_opencv(scene, _as(picture, dtype), side).at_least(1)
    for side in (7, 31, 101):
        yield _against_opencv(scene, _as(picture, "uint8"), side).at_least(2)
    targets = {7: 20, 31: 100, 101: 300}
    for dtype, sides in {"uint16": (7, 101), "float32": (7, 31, 101), "float64": (31,)}.items():
        for side in sides:
            work = f"{scene}, {dtype}, {side} x {side}"
            yield _against_slow(work, _as(picture, dtype), np.ones((side, side), bool)).at_least(
                targets[side]
            )


def _other_photographs() -> Iterator[Row]:
    camera, astronaut = skimage.data.camera(), skimage.data.astronaut()
    for side, target in {3: 1, 31: 2}.items():
        yield _against_opencv("512 x 512", camera, side).at_least(target)
        yield _against_opencv("512 x 512 in colour", astronaut, side).at_least(target)
    for side, target in {31: 100, 101: 300}.items():
        work = f"512 x 512, 256 levels as float32, {side} x {side}"
        yield _against_slow(work, camera.astype(np.float32), np.ones((side, side), bool)).at_least(target)


def _other_windows(scene: str, picture: np.ndarray) -> Iterator[Row]:
    disc = skimage.morphology.disk(15, bool)
    yield _against_slow(f"{scene}, float32, a disc of radius 15", picture, disc).at_least(20)
    for name, axis in {"along rows": 1, "down columns": 0}.items():
        line = np.ones((1, 31) if axis else (31, 1), bool)
        row = _against_slow(f"{scene}, float32, a line of 31 {name}", picture, line)
        row.seconds["bottleneck"] = clock(partial(bottleneck.move_median, picture, 31, axis=axis), 0.1)
        yield row.at_least(20)

    gapped = np.where(np.random.default_rng(1).random(picture.shape) < 0.1, np.nan, picture)
    peers: Peers = {
        "SciPy": lambda part: scipy.vectorized_filter(part, np.nanmedian, size=7),
        "bottleneck": lambda part: bottleneck.nanmedian(
            sliding_window_view(np.pad(part, 3, "symmetric"), (7, 7)).reshape(*part.shape, 49), axis=-1
        ),
    }
    ours = clock(partial(ndimage.median_filter, gapped, 7, nan_policy="omit"), 0.2)
    yield Row(f"{scene}, float32, 10% NaN, 7 x 7", {OURS: ours, **_scaled(peers, gapped, 49)}).at_least(20)


def _extremes(picture: np.ndarray) -> Iterator[Row]:
    small = picture[500:564, 500:564]
    for dtype, side in [("uint8", 3), ("uint16", 3), ("float32", 3), ("float32", 5), ("uint8", 31)]:
        yield _against_opencv("64 x 64", _as(small, dtype), side).at_least(1)
    yield _against_slow("64 x 64, float32, 31 x 31", _as(small, "float32"), np.ones((31, 31), bool)).at_least(
        1
    )
    # OpenCV's counts overflow past 255 x 255.
    for dtype in ("uint8", "float32"):
        work = f"a photograph, {dtype}, 501 x 501"
        yield _against_slow(work, _as(picture, dtype), np.ones((501, 501), bool)).at_least(1)


def _against_opencv(scene: str, picture: np.ndarray, side: int) -> Row:
    ours = partial(ndimage.median_filter, picture, side, mode="nearest", axes=(0, 1))
    theirs = partial(cv2.medianBlur, picture, side)
    np.testing.assert_array_equal(ours(), theirs())
    return race(f"{scene}, {picture.dtype}, {side} x {side}", ours, {"OpenCV": theirs})


def _against_slow(work: str, picture: np.ndarray, footprint: np.ndarray) -> Row:
    kernel = (
        diplib.Kernel(footprint.shape[::-1], "rectangular")
        if footprint.all()
        else diplib.Kernel(diplib.Image(footprint))
    )

    def by_diplib(part: np.ndarray) -> np.ndarray:
        image = diplib.Image(part, None)  # with no axis of colours
        return np.asarray(diplib.MedianFilter(image, kernel, ["periodic"]))

    peers: Peers = {"DIPlib": by_diplib}
    if footprint.size <= 31 * 31:  # past that, SciPy's table of offsets takes gigabytes
        peers["SciPy"] = partial(scipy.median_filter, footprint=footprint)
    ours = partial(ndimage.median_filter, footprint=footprint, mode="wrap")
    corner = np.ascontiguousarray(picture[:40, :40])
    if footprint.size <= 101 * 101:
        np.testing.assert_array_equal(ours(corner), by_diplib(corner))
    return Row(
        work, {OURS: clock(partial(ours, picture), 0.2), **_scaled(peers, picture, int(footprint.sum()))}
    )


def _scaled(peers: Peers, picture: np.ndarray, cells: int) -> dict[str, float]:
    """Each peer's time for the whole picture. One far behind on its first band is not timed again."""
    rows = min(max(CELLS_IN_BAND // (cells * picture[0].size), 2), 64, len(picture))
    seconds: dict[str, float] = {}
    for name, call in peers.items():
        times = []
        for start in np.linspace(0, len(picture) - rows, 3).astype(int):
            band = picture[start : start + rows]
            times.append(_once(partial(call, band)) * len(picture) / rows)
            if times[0] > 3 * min(seconds.values(), default=np.inf) or rows > len(picture) / 2:
                break
        seconds[name] = float(np.mean(times))
        if seconds[name] < 0.4:
            seconds[name] = min(_once(partial(call, picture)) for _ in range(2))
    return seconds


def _once(call: Callable[[], object]) -> float:
    start = time.perf_counter()
    call()
    return time.perf_counter() - start


def _mad(values: np.ndarray, window: int) -> Row:
    def by_median(median: Callable[..., np.ndarray], part: np.ndarray) -> np.ndarray:
        cells = sliding_window_view(part, window)
        return median(abs(cells - median(cells, axis=1)[:, np.newaxis]), axis=1)

    def by_sorting(cells: np.ndarray, axis: int) -> np.ndarray:
        ordered = np.sort(cells, axis)
        return (
            ordered[:, window // 2]
            if window % 2
            else (ordered[:, window // 2 - 1] + ordered[:, window // 2]) / 2
        )

    medians = {
        "NumPy's median": np.median,
        "NumPy's sort": by_sorting,
        "bottleneck": bottleneck.median,
        "reducers": reducers.median,
    }
    part = values[: window + 2_000_000 // window]
    seconds = {OURS: clock(lambda: ex.rolling(values, window).mad(), 0.2)}
    for name, median in medians.items():
        theirs = partial(by_median, median, part)
        np.testing.assert_allclose(ex.rolling(part, window).mad()[window - 1 :], theirs(), rtol=1e-12)
        seconds[name] = clock(theirs, 0.1) * len(values) / (len(part) - window + 1)
    return Row(f"rolling mad of a million values, {window:,} rows", seconds)


def _scaling(picture: np.ndarray) -> Row:
    tenth = picture[:1012, :1012].copy()
    whole, part = (clock(partial(ndimage.median_filter, own, 31), 0.3) for own in (picture, tenth))
    return Row("10 million pixels of noise, float32, 31 x 31", {OURS: whole}).within(12, part, "a tenth")


def _memory() -> Row:
    start = (
        "import numpy as np; from exactile import ndimage; "
        "a = np.random.default_rng(0).random((4000, 4000), 'f4'); "
    )
    copied, filtered = (
        processes.run(processes.python(start + call)).peak_bytes
        for call in ("a.copy()", "ndimage.median_filter(a, 101)")
    )
    extra = (filtered - copied) / 1e6
    return Row("16 million pixels of noise, float32, 101 x 101").expect(
        "under a copy", extra < 64, f"{extra:.0f} MB beyond the result"
    )
