"""`interp`: NumPy's call for a function given as a table, correctly rounded."""

from fractions import Fraction
from typing import Any

import numpy as np
from numpy.typing import NDArray

from exactile import _kernel
from exactile.curves.arrays import as_array, as_numbers
from exactile.curves.knots import show
from exactile.curves.periodic import is_float, read_period, wrap_line, wrap_points
from exactile.curves.polyline import Polyline, as_column
from exactile.curves.times import as_ticks, read_axis
from exactile.exact.numbers import datum


def interp(
    x: Any, xp: Any, fp: Any, left: Any = None, right: Any = None, period: Any = None, *, exact: bool = False
) -> Any:
    """The piecewise-linear function through the points (`xp`, `fp`), at `x`, rounded once.

    The arguments are `numpy.interp`'s, and every float is data: it means its binary value. `xp` may
    also strictly descend, or hold timestamps or durations; in no order, it is a `ValueError`. `left`
    and `right` are the results below the smallest `xp` and above the largest. With a `period`, `x`
    and `xp` wrap around, `xp` may come in any order, and `left` and `right` are ignored. Results
    are float64 in the shape of `x`, or `Fraction`s with `exact=True`.

    >>> interp([0.5, 2, 9], [0, 1, 3], [10, 20, 0], right=-1)
    array([15., 10., -1.])
    >>> interp([850, 600], [1000, 700, 500], [15.0, 3.0, -20.0])
    array([ 9. , -8.5])
    """
    if not exact and (found := _kernel.interp(x, xp, fp, left, right, period, np.empty)) is not None:
        return np.float64(found) if type(found) is float else found

    table = as_array(fp)
    if table.dtype.kind == "c":
        return _interp_complex(x, xp, table, left, right, period, exact)
    points, positions, period, absent = _read_positions(x, xp, period)
    table = as_numbers(table, "fp")
    _check_table(positions, table)
    if period is None:
        result = _ordered_line(positions, table, left, right).evaluate(points, exact)
    else:
        result = _interp_periodic(points, positions, table, read_period(period), exact)
    if absent is not None:
        result = np.where(absent, np.nan, np.asarray(result, object if exact else None))[()]
    return result if exact or points.ndim else np.float64(result)


def _interp_complex(
    x: Any, xp: Any, fp: NDArray[Any], left: Any, right: Any, period: Any, exact: bool
) -> Any:
    if exact:
        raise TypeError("exact=True needs real fp; interpolate the real and imaginary parts separately")

    def part(of: Any) -> Any:
        below, above = (None if end is None else of(end) for end in (left, right))
        return interp(x, xp, of(fp), below, above, period)

    # Not real + 1j * imaginary, where an infinite part would make the other NaN.
    result = np.array(part(np.real), dtype=np.complex128)
    result.imag = part(np.imag)
    return result[()]


def _interp_periodic(
    x: NDArray[Any], xp: NDArray[Any], fp: NDArray[Any], period: Fraction, exact: bool
) -> Any:
    # The kernel may take the arguments now that they are plain arrays.
    if not exact and is_float(period):
        found = _kernel.interp(x if x.ndim else x.item(), xp, fp, None, None, float(period), np.empty)
        if found is not None:
            return found
    return wrap_line(xp, fp, period).evaluate(wrap_points(x, period), exact)


def _read_positions(x: Any, xp: Any, period: Any) -> tuple[NDArray[Any], NDArray[Any], Any, Any]:
    """`x`, `xp` and `period` as numbers, and where `x` is NaT if it is anywhere."""
    (points, x_zoned), (positions, xp_zoned) = read_axis(x), read_axis(xp)
    absent = None
    if positions.dtype.kind in "mM" or points.dtype.kind in "mM":
        if {x_zoned, xp_zoned} == {True, False}:
            raise TypeError("one of x and xp has a time zone and the other has none; give both one")
        if positions.dtype.kind in "mM" and (missing := np.isnat(positions)).any():
            raise ValueError(f"xp[{missing.argmax()}] is NaT; every knot needs a position")
        if points.dtype.kind in "mM" and (missing := np.isnat(points)).any():
            absent = missing
        points, positions, period = as_ticks(points, positions, period)
    return as_numbers(points, "x"), as_numbers(positions, "xp"), period, absent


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
    left, right = (None if end is None else datum(as_array(end).item()) for end in (left, right))
    return Polyline(as_column(xp), as_column(fp), left=left, right=right)
