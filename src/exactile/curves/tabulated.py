"""`interp`: NumPy's call for a function given as a table, correctly rounded."""

import datetime as dt
import functools
import math
from collections.abc import Iterator, Sequence
from decimal import Decimal
from fractions import Fraction
from typing import Any, Literal, NamedTuple, TypeAlias, overload

import numpy as np
from numpy.typing import NDArray

from exactile import _kernel
from exactile.columns.column import Box, Column
from exactile.columns.labels import paired_with
from exactile.columns.numbers import to_numbers
from exactile.columns.times import check_zones, in_time_unit, numpy_times
from exactile.columns.units import UnitBox, in_finest_unit, in_unit_of, split_unit
from exactile.columns.values import read_argument
from exactile.curves.along_axis import NAT, interp_columns
from exactile.curves.knots import show
from exactile.curves.periodic import is_float, read_period, wrap_line, wrap_points
from exactile.curves.polyline import Polyline, as_numbers
from exactile.exact.numbers import Exact, datum
from exactile.exact.rounding import to_float

_Point: TypeAlias = float | Fraction | Decimal | np.generic | dt.date | dt.timedelta


class _Options(NamedTuple):
    left: Any
    right: Any
    period: Any
    exact: bool
    axis: int | None
    nan_policy: str
    dtype: Any = np.float64  # of the results along an axis


@overload
def interp(
    x: _Point, xp: Any, fp: Any, left: Any = None, right: Any = None, period: Any = None,
    *, axis: None = None, nan_policy: str = "propagate", exact: Literal[False] = False,
) -> np.float64: ...  # fmt: skip
@overload
def interp(
    x: Any, xp: Any, fp: Any, left: Any = None, right: Any = None, period: Any = None,
    *, axis: int | None = None, nan_policy: str = "propagate", exact: Literal[False] = False,
) -> NDArray[np.float64]: ...  # fmt: skip
@overload
def interp(
    x: Any, xp: Any, fp: Any, left: Any = None, right: Any = None, period: Any = None,
    *, axis: int | None = None, nan_policy: str = "propagate", exact: bool = False,
) -> Any: ...  # fmt: skip
def interp(
    x: Any, xp: Any, fp: Any, left: Any = None, right: Any = None, period: Any = None,
    *, axis: int | None = None, nan_policy: str = "propagate", exact: bool = False,
) -> Any:  # fmt: skip
    """The piecewise-linear function through the points (`xp`, `fp`), at `x`, rounded once.

    The arguments are `numpy.interp`'s, and every float is data: it means its binary value. `xp` may
    also strictly descend, or hold timestamps or durations; in no order, it is a `ValueError`. `left`
    and `right` are the results below the smallest `xp` and above the largest. With a `period`, `x`
    and `xp` wrap around, `xp` may come in any order, and `left` and `right` are ignored. Results
    are float64 in the shape of `x`, or `Fraction`s with `exact=True`. astropy and pint quantities
    are converted, and the result has the unit of `fp`.

    With an `axis`, each column along it is a function of its own. `x`, `xp` and `fp` each have one
    dimension, which all columns share, or all of them, and a NaN in `xp` leaves that knot out.
    `nan_policy="omit"` also leaves out the knots whose `fp` is NaN.

    >>> interp([0.5, 2, 9], [0, 1, 3], [10, 20, 0], right=-1)
    array([15., 10., -1.])
    >>> interp([850, 600], [1000, 700, 500], [15.0, 3.0, -20.0])
    array([ 9. , -8.5])
    >>> interp([0, 1, 3], [0, 1, 3], [[2, np.nan, 8], [1, 5, np.nan]], axis=1, nan_policy="omit")
    array([[2., 4., 8.],
           [1., 5., 5.]])
    """
    ordinary = not exact and axis is None and nan_policy == "propagate"
    if ordinary and (found := _kernel.interp(x, xp, fp, left, right, period, np.empty)) is not None:
        return np.float64(found) if type(found) is float else found

    if nan_policy not in ("propagate", "omit", "raise"):
        raise ValueError(f"nan_policy={nan_policy!r} is not one of 'propagate', 'omit' and 'raise'")
    x, xp, fp = (list(given) if isinstance(given, Iterator) else given for given in (x, xp, fp))
    options = _Options(left, right, period, exact, axis, nan_policy)
    try:
        result, box = _interp_real(x, xp, fp, options)
    except TypeError:
        if not np.iscomplexobj((split_unit(fp) or [fp])[0]):
            raise
        result, box = _interp_complex(x, xp, fp, options)
    if not isinstance(box, UnitBox):
        return result
    return box.array(result) if np.ndim(result) else box.scalar(result)


def without_gaps(xp: NDArray[Any], fp: NDArray[Any], left: Any, right: Any, axis: int) -> NDArray[Any]:
    """`fp` with its NaNs along `axis` interpolated, and rounded once to its own float type."""
    options = _Options(left, right, None, False, axis, "omit", fp.dtype.newbyteorder("="))
    return np.asarray(_interp_real(xp, xp, fp, options)[0])


def _interp_real(x: Any, xp: Any, fp: Any, options: _Options) -> tuple[Any, Box]:
    knots, heights, axes = read_argument(xp, "xp"), read_argument(fp, "fp"), (options.axis or 0,)
    # Labelled arrays are paired by label, in the layout of the one that has more dimensions.
    if knots.labels is not None and heights.labels is not None:
        if heights.values.ndim > knots.values.ndim:
            knots = read_argument(paired_with(heights.labels, xp, "xp", "fp", axes), "xp")
        else:
            heights = read_argument(paired_with(knots.labels, fp, "fp", "xp", axes), "fp")
    points, positions, period = _read_positions(read_argument(x, "x"), knots, options.period)
    values = _numbers(heights, "fp")
    if options.nan_policy == "raise" and (values != values).any():
        raise ValueError("fp holds a NaN; nan_policy='omit' leaves such knots out")
    if period is None:
        left, right = _read_end(options.left, heights, "left"), _read_end(options.right, heights, "right")
        options = options._replace(left=left, right=right)
    else:
        options = options._replace(period=read_period(period))
    one_column = functools.partial(_interp_column, options)
    if options.axis is None:
        return one_column(points, positions, values), heights.box
    ends = None
    if period is None and not options.exact:
        ends = [None if end is None else to_float(end) for end in (left, right)]
    omit, dtype = options.nan_policy == "omit", np.dtype(object if options.exact else options.dtype)
    return interp_columns(points, positions, values, options.axis, ends, omit, one_column, dtype), heights.box


def _interp_complex(x: Any, xp: Any, fp: Any, options: _Options) -> tuple[Any, Box]:
    if options.exact:
        raise TypeError("exact=True needs real fp; interpolate the real and imaginary parts separately")
    if options.nan_policy == "omit":  # Both parts must lose the same knots.
        fp = np.where(np.isnan(fp), complex(math.nan, math.nan), fp)

    def part(of: Any) -> tuple[Any, Box]:
        left, right = (None if end is None else of(end) for end in (options.left, options.right))
        return _interp_real(x, xp, of(fp), options._replace(left=left, right=right))

    # Not real + 1j * imaginary, where an infinite part would make the other NaN.
    real, box = part(np.real)
    result = np.array(real, dtype=np.complex128)
    result.imag = part(np.imag)[0]
    return result[()], box


def _interp_column(options: _Options, x: NDArray[Any], xp: NDArray[Any], fp: NDArray[Any]) -> Any:
    """The function through one table of knots. The arrays and the options have been read."""
    left, right, period, exact, axis, nan_policy, _ = options
    _check_shapes(xp, fp, may_be_empty=axis is not None)
    places: Sequence[int] = range(len(xp))
    if axis is not None or nan_policy == "omit":
        kept = (xp == xp) & (fp == fp) if nan_policy == "omit" else xp == xp
        xp, fp, places = xp[kept], fp[kept], np.flatnonzero(kept).tolist()
    if not places:
        return np.full(x.shape, math.nan, object if exact else None)[()]
    _check_finite(xp, places)
    x, xp, fp = map(_packed, (x, xp, fp))
    if (
        period is None
        and not exact
        and (found := _kernel.interp(x, xp, fp, left, right, None, np.empty)) is not None
    ):
        return found
    points, positions = (own.view(np.int64) if own.dtype.kind == "m" else own for own in (x, xp))
    if period is None:
        result = _ordered_line(positions, fp, left, right, places).evaluate(points, exact)
    else:
        result = _interp_periodic(points, positions, fp, period, exact)
    if x.dtype.kind == "m" and points.min(initial=0) == NAT:
        result = np.where(points == NAT, np.nan, np.asarray(result, object if exact else None))[()]
    return result if exact or x.ndim else np.float64(result)


def _interp_periodic(
    x: NDArray[Any], xp: NDArray[Any], fp: NDArray[Any], period: Fraction, exact: bool
) -> Any:
    # The kernel may take the arguments now that they are plain arrays.
    if not exact and is_float(period):
        found = _kernel.interp(x if x.ndim else x.item(), xp, fp, None, None, float(period), np.empty)
        if found is not None:
            return found
    return wrap_line(xp, fp, period).evaluate(wrap_points(x, period), exact)


def _read_end(end: Any, heights: Column, name: str) -> Exact | None:
    if end is None:
        return None
    return datum(to_numbers(in_unit_of(read_argument(end, name), heights.box, name), name).item())


def _numbers(column: Column, name: str) -> NDArray[Any]:
    """As `to_numbers`, but floats are left where they lie."""
    is_plain = column.absent is None and column.values.dtype in (np.float32, np.float64)
    return column.values if is_plain else to_numbers(column, name)


def _packed(array: NDArray[Any]) -> NDArray[Any]:
    """Contiguous float64, int64, times or objects."""
    return np.require(array, np.float64 if array.dtype.kind == "f" else None, ["C", "A"])


def _read_positions(x: Column, xp: Column, period: Any) -> tuple[NDArray[Any], NDArray[Any], Any]:
    """`x`, `xp` and `period` on one scale. Times become ticks typed as durations, which keeps NaT."""
    turn = None if period is None else read_argument(period, "period")
    if x.holds_times or xp.holds_times:
        return _as_ticks(x, xp, turn)
    names = ["x", "xp"] if turn is None else ["x", "xp", "period"]
    columns = in_finest_unit([x, xp] if turn is None else [x, xp, turn], names)
    points, positions, *length = map(_numbers, columns, names)
    return points, positions, length[0].item() if length else None


def _as_ticks(x: Column, xp: Column, period: Column | None) -> tuple[NDArray[Any], NDArray[Any], Any]:
    """As `_read_positions`, for times: each is a count of the finest unit among them."""
    # Polars' and Arrow's times are read as NumPy's, which may meet any others.
    check_zones(x, xp, "x and xp")
    points, positions = (numpy_times(own) if own.holds_times else own.values for own in (x, xp))
    if xp.holds_times and (points.size == 0 or (x.absent is not None and x.absent.all())):
        points = np.full(points.shape, "NaT", positions.dtype)
    if not xp.holds_times or points.dtype.kind != positions.dtype.kind or (x.codebook and not x.holds_times):
        raise TypeError(
            f"x holds {points.dtype} and xp holds {positions.dtype}; "
            "both must be timestamps, or both durations"
        )
    common, length = np.result_type(points, positions), None
    if period is not None:
        if not period.holds_times or (duration := numpy_times(period)).dtype.kind != "m":
            raise TypeError("with timestamps or durations, period must be a duration")
        common = np.result_type(common, duration)
        length = int(in_time_unit(duration, np.dtype(common.str.replace("M8", "m8"))).astype(np.int64))
    return in_time_unit(points, common).view("m8[ns]"), in_time_unit(positions, common).view("m8[ns]"), length


def _check_shapes(xp: NDArray[Any], fp: NDArray[Any], may_be_empty: bool) -> None:
    if xp.ndim != 1 or fp.ndim != 1:
        raise ValueError(
            f"xp and fp must have one dimension each, not the shapes {xp.shape} and {fp.shape}; "
            "for a function in each column, give axis="
        )
    if len(xp) != len(fp):
        raise ValueError(f"xp has {len(xp)} entries and fp has {len(fp)}; each knot needs one of both")
    if len(xp) == 0 and not may_be_empty:
        raise ValueError("xp and fp are empty; at least one knot is needed")


def _check_finite(xp: NDArray[Any], places: Sequence[int]) -> None:
    """`places` has each knot's index as it was given."""
    finite = [isinstance(datum(item), Fraction) for item in xp] if xp.dtype == object else np.isfinite(xp)
    if not np.all(finite):
        index = int(np.argmin(finite))
        position = "NaT" if xp.dtype.kind == "m" else show(xp[index])
        raise ValueError(f"xp[{places[index]}] is {position}; every knot needs a finite position")


def _ordered_line(
    xp: NDArray[Any], fp: NDArray[Any], left: Any, right: Any, places: Sequence[int]
) -> Polyline:
    # NumPy's scalars compare with other types by rounding.
    keys = np.array([datum(item) for item in xp]) if xp.dtype == object else xp
    falls = keys[1:] < keys[:-1]
    if falls.any():
        if not falls.all():
            index = 1 + int(falls.argmin() if falls[0] else falls.argmax())
            raise ValueError(
                f"xp[{places[index]}] ({show(xp[index])}) is out of order after xp[{places[index - 1]}] "
                f"({show(xp[index - 1])}); xp must ascend or strictly descend, so sort it, and fp with it"
            )
        xp, fp = xp[::-1], fp[::-1]
    return Polyline(as_numbers(xp), as_numbers(fp), left=left, right=right)
