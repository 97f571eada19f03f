"""Which rows a window holds: the caller's arguments, checked, as the reaches that the kernel takes."""

import math
import numbers
from decimal import Decimal
from fractions import Fraction
from typing import Any, Literal, NamedTuple, TypeAlias

import numpy as np

from exactile.columns.units import UnitBox, in_unit_of, split_unit
from exactile.columns.values import read_values
from exactile.exact.numbers import brief
from exactile.percentiles.rolling.times import Times, seconds_in

Closed: TypeAlias = Literal["right", "left", "both", "neither"]
_CLOSED_ENDS = {
    "right": (False, True),
    "left": (True, False),
    "both": (True, True),
    "neither": (False, False),
}

_LONGEST = 2**64

Reach: TypeAlias = tuple[float, bool]  # a distance from the row, and whether a row at just that is inside


class Window(NamedTuple):
    """Untimed, the window of row i is rows i - back to i + ahead, both included; `ahead` may be -1."""

    back: Reach
    ahead: Reach
    least: int  # the fewest values that give an answer
    timed: bool = False
    ends_at_own_row: bool = False  # so that later rows of the same time are outside

    def for_kernel(self, rows: int) -> tuple[Reach, Reach, bool, int]:
        """With counts cut to the length of the series, so that they fit."""
        back, ahead = self.back, self.ahead
        if not self.timed:
            back, ahead = (min(back[0], rows), True), (min(ahead[0], rows), True)
        return back, ahead, self.ends_at_own_row, min(self.least, rows + 1)


def read_window(
    window: Any, times: Times | None, center: bool, closed: Closed | None, min_periods: Any
) -> Window:
    for name, number in (("window", window), ("min_periods", min_periods)):
        if isinstance(number, int | Fraction) and max(abs(number.numerator), number.denominator) > _LONGEST:
            raise ValueError(
                f"{name}={brief(number)} has more digits than 2**64; window=None is everything so far"
            )
    if closed not in (None, *_CLOSED_ENDS):
        raise ValueError(f"closed={closed!r} is not one of 'right', 'left', 'both' and 'neither'")
    left, right = _CLOSED_ENDS[closed or "right"]
    least = read_min_periods(min_periods)
    if window is None:
        if center:
            raise ValueError("center=True needs a window of some length; window=None is everything so far")
        return Window((math.inf, True), (0 if right else -1, True), least or 1)
    if times is None:
        count = _read_count(window)
        if least is not None and least > count:
            raise ValueError(f"min_periods={least} is more than the window of {count}; give {count} or less")
        ahead = (count - 1) // 2 if center else 0
        return Window(
            (count - 1 - ahead + left, True), (ahead - (not right), True), count if least is None else least
        )

    span = _read_span(window, times) / times.unit
    back, forward = (span / 2, span / 2) if center else (span, Fraction(0))
    return Window(
        _reach(back, left, times), _reach(forward, right, times), least or 1, True, right and not center
    )


def is_whole(number: Any) -> bool:
    return isinstance(number, int | np.integer) and not isinstance(number, bool | np.timedelta64)


def read_min_periods(min_periods: Any) -> int | None:
    if min_periods is None:
        return None
    if not is_whole(min_periods):
        raise TypeError(f"min_periods={brief(min_periods)} is not a whole number of values, such as 1")
    if min_periods < 0:
        raise ValueError(f"min_periods={min_periods} is negative; give 1 to answer every window with a value")
    return int(min_periods)


def _read_count(window: Any) -> int:
    if not is_whole(window) and seconds_in(window) is not None:
        raise ValueError(
            f"the window {window!r} is a duration, so it needs times=, a time for each row; "
            "or give a count of rows, such as 100"
        )
    if not is_whole(window):
        raise TypeError(
            f"window={brief(window)} is not a whole number of rows; give one such as 100, "
            "a duration such as '5m' with times=, or None for everything so far"
        )
    if window < 1:
        raise ValueError(f"window={window} holds no rows; give 1 or more, or None for everything so far")
    return int(window)


def _read_span(window: Any, times: Times) -> Fraction:
    span = seconds_in(window)
    if times.are_numbers and span is not None:
        raise TypeError(
            f"the window {window!r} is a duration, but the times are numbers with no unit; "
            "give the window as a number in their unit, or convert them to datetimes"
        )
    if not times.are_numbers and span is None:
        raise TypeError(
            f"window={brief(window)} has no unit, but the times have; give a duration such as '5m', "
            "or leave out times= to count rows"
        )
    if span is None:
        window = _in_unit_of_times(window, times)
        if not isinstance(window, numbers.Real | Decimal) or not math.isfinite(window):
            raise TypeError(f"window={brief(window)} is not a finite number, as the times are")
        span = Fraction(str(window))
    if span <= 0:
        raise ValueError(
            f"window={window!r} holds no time; give a length above 0, or None for everything so far"
        )
    return span


def _in_unit_of_times(window: Any, times: Times) -> Any:
    box = times.column.box.of_differences()
    if split_unit(window) or isinstance(box, UnitBox):
        return in_unit_of(read_values(window), box, "the window").values.item()
    return window


def _reach(span: Fraction, closed: bool, times: Times) -> Reach:
    if times.ticks.dtype.kind == "f":
        return float(span), closed
    whole = min(math.floor(span), 2**64 - 1)
    return whole, closed or whole < span
