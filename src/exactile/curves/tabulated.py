"""`interp`: NumPy's call for a function given as a table, correctly rounded."""

import datetime as dt
from collections.abc import Iterator
from decimal import Decimal
from fractions import Fraction
from typing import Any, Literal, TypeAlias, overload

import numpy as np
from numpy.typing import NDArray

from exactile import _kernel
from exactile.columns.column import PLAIN, Box, Column
from exactile.columns.labels import paired_with
from exactile.columns.numbers import to_numbers
from exactile.columns.times import check_zones, in_time_unit, numpy_times
from exactile.columns.units import UnitBox, in_finest_unit, in_unit_of, split_unit
from exactile.columns.values import read_argument
from exactile.curves.knots import show
from exactile.curves.periodic import is_float, read_period, wrap_line, wrap_points
from exactile.curves.polyline import Polyline, as_numbers
from exactile.exact.numbers import datum

_Point: TypeAlias = float | Fraction | Decimal | np.generic | dt.date | dt.timedelta


@overload
def interp(
    x: _Point, xp: Any, fp: Any, left: Any = None, right: Any = None, period: Any = None,
    *, exact: Literal[False] = False,
) -> np.float64: ...  # fmt: skip
@overload
def interp(
    x: Any, xp: Any, fp: Any, left: Any = None, right: Any = None,
    period: Any = None, *, exact: Literal[False] = False,
) -> NDArray[np.float64]: ...  # fmt: skip
@overload
def interp(
    x: Any, xp: Any, fp: Any, left: Any = None, right: Any = None, period: Any = None, *, exact: bool = False
) -> Any: ...
def interp(
    x: Any, xp: Any, fp: Any, left: Any = None, right: Any = None, period: Any = None, *, exact: bool = False
) -> Any:
    """The piecewise-linear function through the points (`xp`, `fp`), at `x`, rounded once.

    The arguments are `numpy.interp`'s, and every float is data: it means its binary value. `xp` may
    also strictly descend, or hold timestamps or durations; in no order, it is a `ValueError`. `left`
    and `right` are the results below the smallest `xp` and above the largest. With a `period`, `x`
    and `xp` wrap around, `xp` may come in any order, and `left` and `right` are ignored. Results
    are float64 in the shape of `x`, or `Fraction`s with `exact=True`. astropy and pint quantities
    are converted, and the result has the unit of `fp`.

    >>> interp([0.5, 2, 9], [0, 1, 3], [10, 20, 0], right=-1)
    array([15., 10., -1.])
    >>> interp([850, 600], [1000, 700, 500], [15.0, 3.0, -20.0])
    array([ 9. , -8.5])
    """
    if not exact and (found := _kernel.interp(x, xp, fp, left, right, period, np.empty)) is not None:
        return np.float64(found) if type(found) is float else found

    x, xp, fp = (list(given) if isinstance(given, Iterator) else given for given in (x, xp, fp))
    try:
        result, box = _interp_real(x, xp, fp, left, right, period, exact)
    except TypeError:
        if not np.iscomplexobj((split_unit(fp) or [fp])[0]):
            raise
        result, box = _interp_complex(x, xp, fp, left, right, period, exact)
    if not isinstance(box, UnitBox):
        return result
    return box.array(result) if np.ndim(result) else box.scalar(result)


def _interp_real(
    x: Any, xp: Any, fp: Any, left: Any, right: Any, period: Any, exact: bool
) -> tuple[Any, Box]:
    knots = read_argument(xp, "xp")
    heights = read_argument(paired_with(knots.labels, fp, "fp", "xp"), "fp")
    points, positions, period, absent = _read_positions(read_argument(x, "x"), knots, period)
    table = to_numbers(heights, "fp")
    _check_table(positions, table)
    if period is None:
        left, right = (_read_end(end, heights, name) for end, name in ((left, "left"), (right, "right")))
        result = _ordered_line(positions, table, left, right).evaluate(points, exact)
    else:
        result = _interp_periodic(points, positions, table, read_period(period), exact)
    if absent is not None:
        result = np.where(absent, np.nan, np.asarray(result, object if exact else None))[()]
    return result if exact or points.ndim else np.float64(result), heights.box


def _interp_complex(
    x: Any, xp: Any, fp: Any, left: Any, right: Any, period: Any, exact: bool
) -> tuple[Any, Box]:
    if exact:
        raise TypeError("exact=True needs real fp; interpolate the real and imaginary parts separately")

    def part(of: Any) -> tuple[Any, Box]:
        below, above = (None if end is None else of(end) for end in (left, right))
        return _interp_real(x, xp, of(fp), below, above, period, False)

    # Not real + 1j * imaginary, where an infinite part would make the other NaN.
    real, box = part(np.real)
    result = np.array(real, dtype=np.complex128)
    result.imag = part(np.imag)[0]
    return result[()], box


def _interp_periodic(
    x: NDArray[Any], xp: NDArray[Any], fp: NDArray[Any], period: Fraction, exact: bool
) -> Any:
    # The kernel may take the arguments now that they are plain arrays.
    if not exact and is_float(period):
        found = _kernel.interp(x if x.ndim else x.item(), xp, fp, None, None, float(period), np.empty)
        if found is not None:
            return found
    return wrap_line(xp, fp, period).evaluate(wrap_points(x, period), exact)


def _read_end(end: Any, heights: Column, name: str) -> Any:
    return (
        None
        if end is None
        else datum(to_numbers(in_unit_of(read_argument(end, name), heights.box, name), name).item())
    )


def _read_positions(x: Column, xp: Column, period: Any) -> tuple[NDArray[Any], NDArray[Any], Any, Any]:
    """`x`, `xp` and `period` as numbers on one scale, and where `x` is NaT if it is anywhere."""
    turn = None if period is None else read_argument(period, "period")
    if x.holds_times or xp.holds_times:
        return _as_ticks(x, xp, turn)
    names = ["x", "xp"] if turn is None else ["x", "xp", "period"]
    columns = in_finest_unit([x, xp] if turn is None else [x, xp, turn], names)
    points, positions, *length = map(to_numbers, columns, names)
    return points, positions, length[0].item() if length else None, None


def _as_ticks(x: Column, xp: Column, period: Column | None) -> tuple[NDArray[Any], NDArray[Any], Any, Any]:
    """As `_read_positions`, for times: each is a count of the finest unit among them."""
    # Polars' and Arrow's times are read as NumPy's, which may meet any others.
    check_zones(x, xp, "x and xp", refuse=all(own.ladder or own.box is not PLAIN for own in (x, xp)))
    points, positions = (numpy_times(own) if own.holds_times else own.values for own in (x, xp))
    if xp.holds_times and (points.size == 0 or (x.absent is not None and x.absent.all())):
        points = np.full(points.shape, "NaT", positions.dtype)
    if not xp.holds_times or points.dtype.kind != positions.dtype.kind or (x.ladder and not x.holds_times):
        raise TypeError(
            f"x holds {points.dtype} and xp holds {positions.dtype}; "
            "both must be timestamps, or both durations"
        )
    if (missing := np.isnat(positions)).any():
        raise ValueError(f"xp[{missing.argmax()}] is NaT; every knot needs a position")
    common, length = np.result_type(points, positions), None
    if period is not None:
        if not period.holds_times or (duration := numpy_times(period)).dtype.kind != "m":
            raise TypeError("with timestamps or durations, period must be a duration")
        common = np.result_type(common, duration)
        length = int(in_time_unit(duration, np.dtype(common.str.replace("M8", "m8"))).astype(np.int64))
    absent = np.isnat(points)
    points, positions = (in_time_unit(own, common).astype(np.int64, order="C") for own in (points, positions))
    return points, positions, length, absent if absent.any() else None


def _check_table(xp: NDArray[Any], fp: NDArray[Any]) -> None:
    if xp.ndim != 1 or fp.ndim != 1:
        raise ValueError(f"xp and fp must have one dimension each, not the shapes {xp.shape} and {fp.shape}")
    if len(xp) != len(fp):
        raise ValueError(f"xp has {len(xp)} entries and fp has {len(fp)}; each knot needs one of both")
    if len(xp) == 0:
        raise ValueError("xp and fp are empty; at least one knot is needed")
    finite = [isinstance(datum(item), Fraction) for item in xp] if xp.dtype == object else np.isfinite(xp)
    if not np.all(finite):
        index = int(np.argmin(finite))
        raise ValueError(f"xp[{index}] is {show(xp[index])}; every knot needs a finite position")


def _ordered_line(xp: NDArray[Any], fp: NDArray[Any], left: Any, right: Any) -> Polyline:
    # NumPy's scalars compare with other types by rounding.
    keys = np.array([datum(item) for item in xp]) if xp.dtype == object else xp
    falls = keys[1:] < keys[:-1]
    if falls.any():
        if not falls.all():
            index = 1 + int(falls.argmin() if falls[0] else falls.argmax())
            raise ValueError(
                f"xp[{index}] ({show(xp[index])}) is out of order after xp[{index - 1}] "
                f"({show(xp[index - 1])}); xp must ascend or strictly descend, so sort it, and fp with it"
            )
        xp, fp = xp[::-1], fp[::-1]
    return Polyline(as_numbers(xp), as_numbers(fp), left=left, right=right)
