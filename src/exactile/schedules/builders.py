"""The common learning-rate schedules, each a short list of knots."""

import math
from fractions import Fraction

from exactile.curves import Curve
from exactile.curves.knots import Number, plainest_rate, plainest_step
from exactile.curves.shapes import Shape, read_shape
from exactile.exact.numbers import meant_value, written_value
from exactile.schedules.arguments import (
    Length,
    read_count,
    read_finite,
    read_percentage,
    read_phases,
    read_positive,
    read_rate,
    read_rate_below,
    read_steps,
)
from exactile.schedules.phases import Pen

# Where there is no warm-up to set its pace, an inverse square root takes transformers' own.
DEFAULT_TIMESCALE = Fraction(10_000)


def warmup_decay(
    *,
    peak: Number,
    warmup: Length,
    total: Number,
    start: Number = 0,
    end: Number = 0,
    shape: Shape = "linear",
) -> Curve:
    """A straight rise from `start` to `peak` at step `warmup`, then a decay to `end` at step `total`.

    >>> warmup_decay(peak=3e-4, warmup=1000, total=10_000)
    Curve([(0, 0), (1000, 0.0003), (10000, 0)])
    >>> warmup_decay(peak=3e-4, warmup="3%", total=10**12, shape="cosine")
    Curve([(0, 0), (30000000000, 0.0003), (1000000000000, 0)], shapes=['linear', 'cosine'])
    """
    rise, fall = read_phases({"warmup": warmup, "decay": None}, total)
    return _rise_hold_fall(rise, Fraction(0), fall, start=start, peak=peak, end=end, shape=shape)


def warmup_stable_decay(
    *,
    peak: Number,
    warmup: Length,
    stable: Length | None = None,
    decay: Length | None = None,
    total: Number | None = None,
    start: Number = 0,
    end: Number = 0,
    shape: Shape = "linear",
) -> Curve:
    """`warmup` steps rising straight from `start`, `stable` steps at `peak`, `decay` steps down to `end`.

    With a `total`, either `stable` or `decay` may be left out, and takes the rest.

    >>> warmup_stable_decay(peak=1e-3, warmup=100, stable=800, decay=100, end=1e-5)
    Curve([(0, 0), (100, 0.001), (900, 0.001), (1000, 1e-05)])
    """
    rise, hold, fall = read_phases({"warmup": warmup, "stable": stable, "decay": decay}, total)
    return _rise_hold_fall(rise, hold, fall, start=start, peak=peak, end=end, shape=shape)


def one_cycle(
    *,
    peak: Number,
    total: Number,
    pct_start: Number | str = 0.3,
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
    length, shape = read_steps("total", total), read_shape(shape)
    if length < 1:
        raise ValueError(f"total={total} must be at least 1")
    if isinstance(pct_start, str) and "%" in pct_start:
        rising = read_percentage("pct_start", pct_start)
    else:
        rising = read_finite("pct_start", pct_start, lambda number: meant_value(number, 1))
    if not 0 <= rising <= 1:
        raise ValueError(f"pct_start={pct_start} is outside [0, 1]; for 30% of the steps pass 0.3")
    top_step, top = rising * length - 1, read_rate("peak", peak)
    first = top / read_positive("div_factor", div_factor)
    last = first / read_positive("final_div_factor", final_div_factor)
    if max(first, last) > top:
        raise ValueError(
            f"div_factor={div_factor} and final_div_factor={final_div_factor} make the rate start at "
            f"{float(first):g} and end at {float(last):g}, but neither may be above the peak, {peak}"
        )
    pen = Pen(0, first).to(top_step, top, shape) if top_step > 0 else Pen(top_step, top)
    return (pen.to(length - 1, last, shape) if rising < 1 else pen).curve()


def triangular(*, base: Number, peak: Number, up: Number, down: Number | None = None, cycles: int) -> Curve:
    """`cycles` times: `up` steps from `base` to `peak`, and `down` steps (by default as many) back.

    >>> triangular(base=0.001, peak=0.01, up=10, cycles=2)
    Curve([(0, 0.001), (10, 0.01), (20, 0.001), (30, 0.01), (40, 0.001)])
    """
    rise = read_steps("up", up)
    period = rise + (rise if down is None else read_steps("down", down))
    if period == 0:
        raise ValueError("up and down are both 0, so a cycle would take no steps")
    count = read_count("cycles", cycles, 2)
    to_peak, to_base = plainest_step(rise), plainest_step(period)
    top = read_rate("peak", peak)
    high, low = plainest_rate(top), plainest_rate(read_rate_below(top, "base", base))
    knots: list[tuple[int | Fraction, Number]] = [(0, low)]
    for cycle in range(count):
        knots += [(cycle * to_base + to_peak, high), ((cycle + 1) * to_base, low)]
    return Curve(knots)


def warmed_up(steps: Fraction, start: Fraction, peak: Fraction, shape: Shape = "linear") -> Pen:
    """The rise to `peak`, from which a schedule goes on."""
    return Pen(0, start).to(steps, peak, shape) if steps > 0 else Pen(0, peak)


def inverse_sqrt_after(steps: Fraction, timescale: Fraction, peak: Fraction) -> Fraction:
    """Where `peak * sqrt(timescale / (timescale + step))` has got to after `steps`."""
    return Fraction(written_value(float(peak) * math.sqrt(timescale / (timescale + steps))))


def _rise_hold_fall(
    rise: Fraction, hold: Fraction, fall: Fraction, *, start: Number, peak: Number, end: Number, shape: Shape
) -> Curve:
    top = read_rate("peak", peak)
    first, last = read_rate_below(top, "start", start), read_rate_below(top, "end", end)
    shape, pen = read_shape(shape), warmed_up(rise, first, top)
    if hold > 0:
        pen.to(rise + hold, top)
    if shape == "inverse_sqrt" and last == 0:
        last = inverse_sqrt_after(fall, pen.step or DEFAULT_TIMESCALE, top)
    elif shape == "exponential" and last == 0:
        raise ValueError("shape='exponential' never reaches end=0; give an end above 0, such as peak / 100")
    return pen.to(pen.step + fall, last, shape).curve()
