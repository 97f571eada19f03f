# What a type checker infers: a float for one percentile, and an array for several or along an axis. A list of
# times or decimals, and a `default`, give Any. Arrays and series are taken to hold numbers, since their types
# are seldom known, and mypy gives up where an unknown type fits two overloads.
import datetime as dt
from collections.abc import Sequence
from decimal import Decimal
from fractions import Fraction
from typing import Any, Literal, TypeAlias, TypedDict, Unpack, overload

import numpy as np
from numpy.typing import NDArray

from exactile.columns.weights import Weighting
from exactile.percentiles.groups import Groups
from exactile.percentiles.methods import Method
from exactile.percentiles.options import Axis, NanPolicy

_Objects: TypeAlias = Sequence[
    dt.date | dt.timedelta | np.datetime64 | np.timedelta64 | Decimal | Fraction | None
]
_One: TypeAlias = float | Fraction | Decimal | str | np.number[Any]

class _Options(TypedDict, total=False):
    method: Method
    weights: Any
    weighting: Weighting | None
    nan_policy: NanPolicy | None
    overwrite_input: bool

@overload
def percentile(
    a: _Objects, q: _One, axis: None = None, *, exact: Literal[False] = False, **options: Unpack[_Options]
) -> Any: ...
@overload
def percentile(
    a: Any, q: _One, axis: None = None, *, exact: Literal[False] = False, **options: Unpack[_Options]
) -> float: ...
@overload
def percentile(
    a: Any, q: _One, axis: None = None, *, exact: Literal[True], **options: Unpack[_Options]
) -> Fraction: ...
@overload
def percentile(
    a: Any, q: _One, axis: None = None, *, exact: bool, **options: Unpack[_Options]
) -> float | Fraction: ...
@overload
def percentile(
    a: Any,
    q: Any,
    axis: Axis = None,
    *,
    keepdims: bool = False,
    exact: bool = False,
    **options: Unpack[_Options],
) -> NDArray[Any]: ...
@overload
def percentile(
    a: Any,
    q: Any,
    axis: Axis = None,
    out: NDArray[Any] | None = None,
    overwrite_input: bool = False,
    method: Method = "linear",
    keepdims: bool = False,
    *,
    by: Any = None,
    weights: Any = None,
    weighting: Weighting | None = None,
    nan_policy: NanPolicy | None = None,
    exact: bool = False,
    default: Any = ...,
) -> Any: ...
@overload
def median(
    a: _Objects, axis: None = None, *, exact: Literal[False] = False, **options: Unpack[_Options]
) -> Any: ...
@overload
def median(
    a: Any, axis: None = None, *, exact: Literal[False] = False, **options: Unpack[_Options]
) -> float: ...
@overload
def median(a: Any, axis: None = None, *, exact: Literal[True], **options: Unpack[_Options]) -> Fraction: ...
@overload
def median(a: Any, axis: None = None, *, exact: bool, **options: Unpack[_Options]) -> float | Fraction: ...
@overload
def median(
    a: Any, axis: Axis = None, *, keepdims: bool = False, exact: bool = False, **options: Unpack[_Options]
) -> NDArray[Any]: ...
@overload
def median(
    a: Any,
    axis: Axis = None,
    out: NDArray[Any] | None = None,
    overwrite_input: bool = False,
    keepdims: bool = False,
    *,
    method: Method = "linear",
    by: Any = None,
    weights: Any = None,
    weighting: Weighting | None = None,
    nan_policy: NanPolicy | None = None,
    exact: bool = False,
    default: Any = ...,
) -> Any: ...
def percentile_by(
    values: Any, keys: Any, p: Any, *, exact: bool = False, default: Any = ..., **options: Unpack[_Options]
) -> Groups: ...

quantile = percentile
nanpercentile = percentile
nanquantile = percentile
nanmedian = median
