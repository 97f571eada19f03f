"""The functions that NumPy also has, with its arguments in its order. functions.pyi has their overloads."""

from collections.abc import Callable
from typing import Any

from exactile._kernel import answer_directly
from exactile.columns.ordinals import Array
from exactile.columns.weights import Weighting
from exactile.percentiles.groups import Groups
from exactile.percentiles.methods import Method
from exactile.percentiles.options import NO_DEFAULT, Axis, NanPolicy, read_options
from exactile.percentiles.pipeline import reduce
from exactile.percentiles.quantiles import MEDIAN, Quantiles
from exactile.percentiles.statistics.percentiles import Percentiles


def _percentile_function(name: str, usual_policy: NanPolicy | None, doc: str) -> Callable[..., Any]:
    """Each name gets a function of its own, since passing the arguments on would slow small calls."""
    statistic = name.removeprefix("nan")

    def function(
        a: Any,
        q: Any,
        axis: Axis = None,
        out: Array | None = None,
        overwrite_input: bool = False,
        method: Method = "linear",
        keepdims: bool = False,
        *,
        by: Any = None,
        weights: Any = None,
        weighting: Weighting | None = None,
        nan_policy: NanPolicy | None = None,
        exact: bool = False,
        default: Any = NO_DEFAULT,
    ) -> Any:
        policy = nan_policy or usual_policy
        # The kernel reads everyday containers itself. It declines all else, and whatever ends in an error.
        result = answer_directly(
            statistic, a, q, axis, keepdims, method, weights, policy, exact, default, by, weighting, out
        )
        if result is not None:
            return result
        quantiles = Quantiles.read(q, 1 if statistic == "quantile" else 100, default is not NO_DEFAULT)
        options = read_options(method, policy, exact, default, weighting)
        return reduce(Percentiles(quantiles), options, a, axis, by, weights, keepdims, out)

    return _named(function, name, doc)


def _median_function(name: str, usual_policy: NanPolicy | None, doc: str) -> Callable[..., Any]:
    def function(
        a: Any,
        axis: Axis = None,
        out: Array | None = None,
        overwrite_input: bool = False,
        keepdims: bool = False,
        *,
        method: Method = "linear",
        by: Any = None,
        weights: Any = None,
        weighting: Weighting | None = None,
        nan_policy: NanPolicy | None = None,
        exact: bool = False,
        default: Any = NO_DEFAULT,
    ) -> Any:
        policy = nan_policy or usual_policy
        result = answer_directly(
            "percentile", a, 50, axis, keepdims, method, weights, policy, exact, default, by, weighting, out
        )
        if result is not None:
            return result
        options = read_options(method, policy, exact, default, weighting)
        return reduce(Percentiles(MEDIAN), options, a, axis, by, weights, keepdims, out)

    return _named(function, name, doc)


def _named(function: Callable[..., Any], name: str, doc: str) -> Callable[..., Any]:
    function.__name__ = function.__qualname__ = name
    function.__doc__ = doc
    return function


percentile = _percentile_function(
    "percentile",
    None,
    """The `q`-th percentile of `a`: the exact value of the chosen definition, rounded once.

    >>> percentile([3, 0, 1, 2], 50)
    1.5
    >>> percentile([3, 0, 1, 2], 50, exact=True)
    Fraction(3, 2)
    >>> percentile(range(1, 1001), 99.9, method="inverted_cdf")
    999

    Args:
        a: Numbers or times: any iterable, a NumPy or masked array, a pandas, Polars or Arrow
            column, a CPU tensor, a quantity with a unit, a Dask collection or a `Tally`.
            None, masked entries and nulls are absent.
        q: From 0 to 100: a number, text such as "100/3", or an array of them of any shape.
        axis: The axis or axes to reduce; all of them if None.
        out: An array of the result's shape to write it into.
        overwrite_input: Accepted as in NumPy. The input is never modified.
        method: A definition's name, its Hyndman and Fan number, or a tool such as "excel.exc".
        keepdims: Whether the reduced axes stay, with size 1.
        by: A column of keys, or a tuple of them. The result is then `Groups`, sorted by key, with
            the rows that have no key as a last group.
        weights: In the shape of `a` or of the reduced axes.
        weighting: "counts" if each weight repeats its value, or "sampling" if the weights are shares,
            whose scale doesn't matter. If None, whole numbers are counts, and others need the method
            "inverted_cdf" or "averaged_inverted_cdf".
        nan_policy: "propagate", "omit" or "raise". If None, NaN is omitted from pandas and xarray
            objects, and propagates otherwise.
        exact: Whether to return `Fraction`s, unrounded.
        default: Stands in for a result that has no value: there is no data, or `q` is out of range.
    """,
)
quantile = _percentile_function(
    "quantile",
    None,
    """As `percentile`, with `q` from 0 to 1.

    >>> quantile(range(200, 301), 0.29, method="lower")
    229
    """,
)
median = _median_function(
    "median",
    None,
    """The 50th `percentile`.

    >>> median([-1.5e308, 1.5e308])
    0.0
    """,
)
nanpercentile = _percentile_function("nanpercentile", "omit", "As `percentile`, omitting NaN and NaT.")
nanquantile = _percentile_function("nanquantile", "omit", "As `quantile`, omitting NaN and NaT.")
nanmedian = _median_function("nanmedian", "omit", "As `median`, omitting NaN and NaT.")


def percentile_by(
    values: Any,
    keys: Any,
    p: Any,
    *,
    method: Method = "linear",
    weights: Any = None,
    weighting: Weighting | None = None,
    nan_policy: NanPolicy | None = None,
    exact: bool = False,
    default: Any = NO_DEFAULT,
) -> Groups:
    """`percentile(values, p, by=keys)`.

    >>> percentile_by([5, 100, 7, 20, 30, 9], ["b", None, "b", "a", "a", "b"], 50)
    key        count    p50
    ---------  -----  -----
    a              2   25.0
    b              3    7.0
    (missing)      1  100.0
    """
    if keys is None:
        raise TypeError("keys=None is not a column; pass the column itself, as in frame['name']")
    groups: Groups = percentile(
        values,
        p,
        by=keys,
        method=method,
        weights=weights,
        weighting=weighting,
        nan_policy=nan_policy,
        exact=exact,
        default=default,
    )
    return groups
