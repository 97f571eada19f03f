"""The schedules that transformers' `get_scheduler` makes, under its names and with its options."""

import inspect
import math
from collections.abc import Callable
from fractions import Fraction
from typing import Any, NamedTuple

from exactile.curves import Curve
from exactile.curves.knots import Number, show
from exactile.curves.shapes import Shape, read_shape
from exactile.exact.numbers import meant_value
from exactile.notation.options import option
from exactile.schedules.arguments import (
    Length,
    counts_steps,
    read_count,
    read_percentage,
    read_phases,
    read_positive,
    read_rate,
    read_rate_below,
    read_steps,
    whole_steps,
)
from exactile.schedules.builders import DEFAULT_TIMESCALE, inverse_sqrt_after, warmed_up
from exactile.schedules.phases import Pen

# An inverse square root has no last step of its own. No run gets this far, and floats still count to it.
_ENDLESS = Fraction(10**15)
_ZERO, _ONE, _MOMENT, _HALF = Fraction(0), Fraction(1), Fraction(1, 2**60), Fraction(1, 2)
# transformers' names for the options that the builders also have.
_ALIASES = {
    "num_warmup_steps": "warmup",
    "num_training_steps": "total",
    "num_stable_steps": "stable",
    "num_decay_steps": "decay",
    "num_cycles": "cycles",
    "lr_end": "end",
    "min_lr": "end",
    "min_lr_ratio": "min_lr_rate",
}


class _Training(NamedTuple):
    """What every schedule is given."""

    name: str
    peak: Fraction
    warmup: Fraction
    total: Fraction | None

    @property
    def decay(self) -> Fraction:
        """The steps after the warm-up."""
        if self.total is None:
            raise TypeError(f"{self.name!r} needs {option('total')}, the number of steps in the run")
        return max(self.total - self.warmup, _ZERO)

    def rise(self) -> Pen:
        return warmed_up(self.warmup, _ZERO, self.peak)

    def share_of_peak(self, name: str, number: Number) -> Fraction:
        if (part := read_rate(name, number)) > 1:
            raise ValueError(f"{name}={number} is a share of the peak, so it can't be above 1")
        return self.peak * part

    def floor(
        self, end: Number | None, min_lr_rate: Number | None = None, *, needed: bool = False
    ) -> Fraction:
        """The last rate, given as itself or as a share of the peak."""
        if end is not None and min_lr_rate is not None:
            raise TypeError("give the last rate once: as end (min_lr), or as min_lr_rate (min_lr_ratio)")
        if min_lr_rate is not None:
            return self.share_of_peak("min_lr_rate", min_lr_rate)
        if end is None and needed:
            raise TypeError(
                f"{self.name!r} needs its last rate: end (min_lr), or min_lr_rate as a share of the peak"
            )
        return _ZERO if end is None else read_rate_below(self.peak, "end", end)


def by_name(
    name: str, *, peak: Number, warmup: Length | None = None, total: Number | None = None, **options: Any
) -> Curve:
    """The schedule that transformers' `get_scheduler` makes for `name`, an `lr_scheduler_type`.

    `peak` is its learning rate, and `options` are its `lr_scheduler_kwargs`. A `warmup` under 1 is a
    share of the total, as it is for the `Trainer`.

    >>> by_name("cosine_with_min_lr", peak=3e-4, warmup="3%", total=10_000, min_lr_rate=0.1)
    Curve([(0, 0), (300, 0.0003), (10000, 3e-05)], shapes=['linear', 'cosine'])
    """
    name = getattr(name, "value", name)  # transformers keeps the name as an enum.
    if name in ("reduce_lr_on_plateau", "greedy"):
        raise ValueError(
            f"{name!r} follows the loss and not the step, so it is no curve; use transformers' own"
        )
    if not isinstance(name, str) or name not in SCHEDULES:
        raise ValueError(f"{show(name)} is not a schedule's name; the names are {', '.join(SCHEDULES)}")
    build = SCHEDULES[name]
    known = ["warmup", "total", *list(inspect.signature(build).parameters)[1:]]
    given: dict[str, Any] = {}
    for keyword, value in {"warmup": warmup, "total": total, **options}.items():
        meaning = _ALIASES.get(keyword, keyword)
        if meaning not in known:
            raise TypeError(f"{name!r} has no option {keyword}; it takes peak, {', '.join(known)}")
        if value is not None and given.setdefault(meaning, value) is not value:
            raise TypeError(f"{keyword} is another name for {meaning}, which was given too")
    steps = read_steps("total", given.pop("total")) if "total" in given else None
    rise = _read_length("warmup", given.pop("warmup", 0), steps)
    return build(_Training(name, read_rate("peak", peak), rise, steps), **given).curve()


def _read_length(name: str, length: Length, total: Fraction | None) -> Fraction:
    """`length` in steps. A number under 1 is a share of the total, as a percentage is."""
    if isinstance(length, str):
        part = read_percentage(name, length)
    elif 0 < (steps := read_steps(name, length)) < 1 and (total is None or counts_steps(total)):
        part = Fraction(meant_value(length, 1))
    else:
        return steps
    if total is None:
        raise ValueError(f"{option(name, length)} is a share of the total, so give {option('total')} too")
    return whole_steps(part, total)


def _constant(run: _Training) -> Pen:
    return _constant_with_warmup(run._replace(warmup=_ZERO))


def _constant_with_warmup(run: _Training) -> Pen:
    return run.rise().to(run.total, run.peak) if run.total and run.total > run.warmup else run.rise()


def _linear(run: _Training, end: Number = 0) -> Pen:
    return _polynomial(run, end)


def _polynomial(run: _Training, end: Number = 1e-7, power: Number = 1) -> Pen:
    shape = read_shape(read_positive("power", power))
    return run.rise().to(run.warmup + run.decay, run.floor(end), shape)


def _inverse_sqrt(run: _Training, timescale: Number | None = None) -> Pen:
    pace = run.warmup or DEFAULT_TIMESCALE if timescale is None else read_positive("timescale", timescale)
    steps = _ENDLESS if run.total is None else run.decay
    return run.rise().to(run.warmup + steps, inverse_sqrt_after(steps, pace, run.peak), "inverse_sqrt")


def _cosine(run: _Training, end: Number = 0, cycles: Number = _HALF) -> Pen:
    return _waves(run.rise(), run.decay, run.peak, run.floor(end), cycles)


def _cosine_with_restarts(run: _Training, end: Number = 0, cycles: Number = 1) -> Pen:
    pen, low, count = run.rise(), run.floor(end), read_positive("cycles", cycles)
    for _ in range(read_count("cycles", math.ceil(count), 2)):
        pen.jump(run.peak).to(pen.step + run.decay / count, low, "cosine")
    if count.denominator == 1:
        return pen
    return run.rise().follow(pen.curve(), run.warmup + run.decay).jump(low)


def _cosine_with_min_lr(
    run: _Training, end: Number | None = None, min_lr_rate: Number | None = None, cycles: Number = _HALF
) -> Pen:
    return _cosine(run, run.floor(end, min_lr_rate, needed=True), cycles)


def _cosine_warmup_with_min_lr(
    run: _Training,
    end: Number | None = None,
    min_lr_rate: Number | None = None,
    cycles: Number = _HALF,
    warmup_lr_rate: Number | None = None,
) -> Pen:
    """This one runs a step ahead of the others, so that its first rate is above 0."""
    if warmup_lr_rate is None:
        first = run.peak / max(run.warmup, _ONE)
    else:
        first = run.share_of_peak("warmup_lr_rate", warmup_lr_rate)
    low = run.floor(end, min_lr_rate, needed=True)
    if run.warmup == 1 and first != run.peak:
        # Step 0 is both the warm-up and the top of the cosine, so the rate jumps a moment after it.
        pen = Pen(0, first).to(_MOMENT, first).jump(run.peak)
    else:
        pen = warmed_up(run.warmup - 1, first, run.peak) if run.warmup > 1 else Pen(run.warmup - 1, run.peak)
    return _waves(pen, run.decay or _ONE, run.peak, low, cycles)


def _warmup_stable_decay(
    run: _Training,
    stable: Length | None = None,
    decay: Length | None = None,
    end: Number | None = None,
    min_lr_rate: Number | None = None,
    warmup_type: Shape = "linear",
    decay_type: Shape = "cosine",
    cycles: Number = _HALF,
) -> Pen:
    """In transformers `min_lr_ratio` is where the warm-up starts too, and `stable` overrules the total."""
    hold, fall = (
        None if length is None else _read_length(name, length, run.total)
        for name, length in [("stable", stable), ("decay", decay)]
    )
    if hold is None and fall is not None and run.total is not None:
        hold = run.total - run.warmup - fall  # Below 0, the decay has begun when the warm-up ends.
    elif hold is None or fall is None:
        _, hold, fall = read_phases({"warmup": run.warmup, "stable": hold, "decay": fall}, run.total)
    low = run.floor(end, min_lr_rate)
    rising, falling = (
        read_shape("sqrt" if str(kind) == "1-sqrt" else kind) for kind in (warmup_type, decay_type)
    )
    top, bottom = run.warmup + hold, run.warmup + hold + fall
    if falling == "cosine":
        descent = _waves(Pen(top, run.peak), fall, run.peak, low, cycles)
    else:
        descent = Pen(top, run.peak).to(bottom, low, falling)
    pen = warmed_up(run.warmup, _ZERO if min_lr_rate is None else low, run.peak, rising)
    if hold > 0:
        pen.to(top, run.peak)
    if bottom <= pen.step:
        return pen.to(pen.step, low)
    return pen.follow(descent.curve(), bottom).jump(low)


def _waves(pen: Pen, steps: Fraction, high: Fraction, low: Fraction, cycles: Number) -> Pen:
    """`cycles` periods of a cosine over `steps`. A half period that is under way then runs to its end."""
    halves = 2 * read_positive("cycles", cycles)
    for half in range(read_count("cycles", math.ceil(halves), 1)):
        pen.to(pen.step + steps / halves, high if half % 2 else low, "cosine")
    return pen


SCHEDULES: dict[str, Callable[..., Pen]] = {
    "linear": _linear,
    "cosine": _cosine,
    "cosine_with_restarts": _cosine_with_restarts,
    "cosine_with_min_lr": _cosine_with_min_lr,
    "cosine_warmup_with_min_lr": _cosine_warmup_with_min_lr,
    "polynomial": _polynomial,
    "inverse_sqrt": _inverse_sqrt,
    "constant": _constant,
    "constant_with_warmup": _constant_with_warmup,
    "warmup_stable_decay": _warmup_stable_decay,
}
