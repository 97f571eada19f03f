"""The common learning-rate schedules, each a short list of knots."""

import math
from collections.abc import Callable
from fractions import Fraction
from typing import Any, Literal, TypeAlias

from exactile.curves import Curve
from exactile.curves.knots import Number, plainest_rate, plainest_step, show
from exactile.exact.numbers import Exact, datum, share, typed

Shape: TypeAlias = Literal["linear", "cosine"]
_Knot: TypeAlias = tuple[Fraction, Fraction]

# A knot takes about 150 bytes, so this many take 750 MB.
MOST_KNOTS = 5_000_000


def warmup_decay(
    *,
    peak: Number,
    warmup: Number,
    total: Number,
    start: Number = 0,
    end: Number = 0,
    shape: Shape = "linear",
) -> Curve:
    """A straight rise from `start` to `peak` at step `warmup`, then a decay to `end` at step `total`.

    >>> warmup_decay(peak=3e-4, warmup=1000, total=10_000)
    Curve([(0, 0), (1000, 0.0003), (10000, 0)])
    """
    decay = _steps("total", total) - _steps("warmup", warmup)
    if decay < 0:
        raise ValueError(f"warmup={warmup} is past total={total}, which counts the warm-up too")
    return warmup_stable_decay(
        peak=peak, warmup=warmup, stable=0, decay=decay, start=start, end=end, shape=shape
    )


def warmup_stable_decay(
    *,
    peak: Number,
    warmup: Number,
    stable: Number,
    decay: Number,
    start: Number = 0,
    end: Number = 0,
    shape: Shape = "linear",
) -> Curve:
    """`warmup` steps rising straight from `start`, `stable` steps at `peak`, `decay` steps down to `end`.

    >>> warmup_stable_decay(peak=1e-3, warmup=100, stable=800, decay=100, end=1e-5)
    Curve([(0, 0), (100, 0.001), (900, 0.001), (1000, 1e-05)])
    """
    first, top, last = _rate("start", start), _rate("peak", peak), _rate("end", end)
    risen = _steps("warmup", warmup)
    held = risen + _steps("stable", stable)
    rise = [_plain((Fraction(0), first))] if risen > 0 else []
    hold = [_plain((risen, top))] if held > risen else []
    return Curve([*rise, *hold, *_ramp((held, top), (held + _steps("decay", decay), last), shape)])


def one_cycle(
    *,
    peak: Number,
    total: Number,
    pct_start: Number = 0.3,
    div_factor: Number = 25,
    final_div_factor: Number = 1e4,
    shape: Shape = "linear",
) -> Curve:
    """Up from `peak / div_factor` to `peak`, then down to the first rate over `final_div_factor`.

    As in torch's `OneCycleLR`, the peak is at step `pct_start * total - 1`, which need not be whole,
    and the end at step `total - 1`.

    >>> one_cycle(peak=0.1, total=100)
    Curve([(0, 0.004), (29, 0.1), (99, 4e-07)])
    """
    length = _steps("total", total)
    if length < 1:
        raise ValueError(f"total={total} must be at least 1")
    rising = _finite("pct_start", pct_start, lambda number: share(number, 1))
    if not 0 <= rising <= 1:
        raise ValueError(f"pct_start={pct_start} is outside [0, 1]; for 30% of the steps pass 0.3")
    top = (rising * length - 1, _rate("peak", peak))
    first = (Fraction(0), top[1] / _divisor("div_factor", div_factor))
    last = (length - 1, first[1] / _divisor("final_div_factor", final_div_factor))
    rise = _ramp(first, top, shape)[:-1] if top[0] > 0 else []
    fall = _ramp(top, last, shape)
    return Curve([*rise, *(fall if rising < 1 else fall[:1])])


def triangular(*, base: Number, peak: Number, up: Number, down: Number | None = None, cycles: int) -> Curve:
    """`cycles` times: `up` steps from `base` to `peak`, and `down` steps (by default as many) back.

    >>> triangular(base=0.001, peak=0.01, up=10, cycles=2)
    Curve([(0, 0.001), (10, 0.01), (20, 0.001), (30, 0.01), (40, 0.001)])
    """
    rise = _steps("up", up)
    period = rise + (rise if down is None else _steps("down", down))
    if period == 0:
        raise ValueError("up and down are both 0, so a cycle would take no steps")
    count = _finite("cycles", cycles, datum)
    if count < 1 or count.denominator != 1:
        raise ValueError(f"cycles={cycles} must be a whole number, 1 or more")
    _check_size(2 * int(count), f"cycles={cycles}")
    (to_peak, high), (to_base, low) = (
        _plain((rise, _rate("peak", peak))),
        _plain((period, _rate("base", base))),
    )
    knots: list[tuple[int | Fraction, Number]] = [(0, low)]
    for cycle in range(int(count)):
        knots += [(cycle * to_base + to_peak, high), ((cycle + 1) * to_base, low)]
    return Curve(knots)


def _ramp(first: _Knot, last: _Knot, shape: Shape) -> list[tuple[int | Fraction, Number]]:
    """Two knots, and for a cosine one more at every whole step between them."""
    if shape not in ("linear", "cosine"):
        raise ValueError(f"shape={shape!r} is neither 'linear' nor 'cosine'")
    if shape == "linear" or first[1] == last[1]:
        return [_plain(first), _plain(last)]
    steps = range(math.floor(first[0]) + 1, math.ceil(last[0]))
    _check_size(steps.stop - steps.start, "shape='cosine'")
    # (1 - cos 2a) / 2 = sin² a, measured from the lower end so that small rates keep their digits.
    (low_step, low), (high_step, high) = sorted((first, last), key=lambda knot: knot[1])
    origin, width = float(low_step), float(high_step - low_step)
    floor, height, ceiling = float(low), float(high - low), float(high)
    rates = (min(floor + height * math.sin(math.pi / 2 * (s - origin) / width) ** 2, ceiling) for s in steps)
    return [_plain(first), *zip(steps, rates, strict=True), _plain(last)]


def _plain(knot: _Knot) -> tuple[int | Fraction, Number]:
    step, rate = knot
    return plainest_step(step), plainest_rate(rate)


def _check_size(knots: int, cause: str) -> None:
    if knots > MOST_KNOTS:
        raise ValueError(
            f"{cause} needs {knots:,} knots, over the limit of {MOST_KNOTS:,}; "
            "count in larger units, and call the curve with a fraction of one"
        )


def _finite(name: str, number: Any, read: Callable[[Any], Exact]) -> Fraction:
    try:
        value = read(number)
    except TypeError as error:
        raise TypeError(f"{name}: {error}") from None
    if not isinstance(value, Fraction):
        raise ValueError(f"{name}={show(number)} is not finite")
    return value


def _rate(name: str, number: Any) -> Fraction:
    return _finite(name, number, typed)


def _steps(name: str, number: Any) -> Fraction:
    if (value := _finite(name, number, datum)) < 0:
        raise ValueError(f"{name}={number} is negative; it is a number of steps")
    return value


def _divisor(name: str, number: Any) -> Fraction:
    if (value := _rate(name, number)) <= 0:
        raise ValueError(f"{name}={number} must be above 0")
    return value
