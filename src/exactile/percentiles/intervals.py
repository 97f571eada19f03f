"""`percentile_interval`: a percentile with its error bars."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from fractions import Fraction
from typing import Any

import numpy as np

from exactile.columns.column import PYTHON, Box, Column
from exactile.columns.frames import is_dask
from exactile.columns.nested import flatten
from exactile.columns.ordinals import Array, to_ordinals
from exactile.columns.values import read_values
from exactile.notation.confidence import read_confidence
from exactile.notation.percentiles import percentile_label
from exactile.percentiles import engine
from exactile.percentiles.axes import Shape, read_axes, slices_along
from exactile.percentiles.engine import NO_DEFAULT, NanPolicy, Request
from exactile.percentiles.engine.ranked import integers, ranks_within
from exactile.percentiles.functions import Axis
from exactile.percentiles.groups import GroupLabels, over_dask_groups, slices_by, value_names
from exactile.percentiles.inference import bounds
from exactile.percentiles.inference.binomial import count_for_both_limits
from exactile.percentiles.inference.results import Interval
from exactile.percentiles.methods import DEFINITIONS, Method


def percentile_interval(
    values: Any,
    p: Any,
    confidence: Any = 0.95,
    *,
    axis: Axis = None,
    by: Any = None,
    method: Method = "linear",
    weights: Any = None,
    nan_policy: NanPolicy | None = None,
    exact: bool = False,
    default: Any = NO_DEFAULT,
) -> Interval:
    """The `p`-th percentile, and two of the values that hold the population's between them.

    It assumes only that the values were drawn independently from one distribution.

    >>> percentile_interval([n * n for n in range(1, 21)], 50)
    110.5 (36 to 225, 95.86% confidence)

    Args:
        values: Whatever `percentile` takes, or a `Tally`.
        p: From 0 to 100: a number or an array of them.
        confidence: The least chance that the limits hold the truth, such as 0.95.
        by: Keys, as in `percentile_by`. The results then have a row for each group.
        weights: Repeat counts.
        axis, method, nan_policy, exact, default: As in `percentile`. The limits don't depend on `method`.
    """
    if hasattr(values, "percentile_interval"):
        if not (axis is None and by is None and weights is None):
            raise ValueError(f"a {type(values).__name__} is one sample, and takes no axis, by or weights")
        interval: Interval = values.percentile_interval(
            p, confidence, method=method, exact=exact, default=default
        )
        return interval
    if by is not None and axis not in (None, 0):
        raise ValueError(f"axis={axis!r} can't go with by=, which groups the rows of one column")
    (numbers, p_shape), level = flatten(p), read_confidence(confidence)
    options = (numbers, 100, method, nan_policy, exact, default)
    if is_dask(values):
        from exactile.percentiles.dask.collections import omits_nan

        request = engine.read_request(*options, omits_nan(values))
        rows, ranked = _on_dask(request, level, values, axis, by, weights)
    else:
        column = read_values(values, keep_rows=weights is not None or by is not None or axis is not None)
        request = engine.read_request(*options, column.nan_means_missing)
        if by is None:
            axes = read_axes(axis, column.values.ndim)
            rows, slices = (
                _without(column.values.shape, axes),
                slices_along(_any_weights(request), column, weights, axes),
            )
        else:
            rows, slices = slices_by(_any_weights(request), values, column, by, weights)
        ranked = engine.at_ranks(slices, bounds.wanted_ranks(request, level))
    if isinstance(rows, GroupLabels):
        return _by_group(request, level, ranked, p_shape, rows, value_names(request, numbers))
    return interval_of(request, level, ranked, p_shape, rows)


def interval_of_counted(
    count: int,
    at_ranks: Callable[[list[int]], Sequence[float]],
    p: Any,
    confidence: Any,
    method: Method,
    exact: bool,
    default: Any,
) -> Interval:
    """For a holder of `count` floats that finds those at ascending ranks by itself."""
    (numbers, p_shape), level = flatten(p), read_confidence(confidence)
    request, counts = engine.read_request(numbers, 100, method, None, exact, default, True), integers([count])
    ranks, places = np.unique(
        ranks_within(bounds.wanted_ranks(request, level), counts)[0], return_inverse=True
    )
    values = np.array(at_ranks(ranks.tolist()) if count else [0.0])[places]
    ranked = engine.Ranked(
        Column(values, box=PYTHON), to_ordinals(values)[np.newaxis], counts, np.zeros(1, np.int64)
    )
    return interval_of(request, level, ranked, p_shape)


def _on_dask(
    request: Request, confidence: Fraction, values: Any, axis: Axis, by: Any, weights: Any
) -> tuple[Shape | GroupLabels, engine.Ranked]:
    """What the rows of results stand for, and the values at the wanted ranks in each."""
    from exactile.percentiles.dask import collections, partitions, solving

    asked = solving.RankRequest(
        (),
        _any_weights(request).definition,
        default=request.default,
        ranks_of=bounds.wanted_ranks(request, confidence),
    )
    if by is None:
        return collections.at_ranks(asked, values, weights, read_axes(axis, values.ndim))
    rows, _, records = over_dask_groups(asked, values, by, weights)
    return rows, solving.ranked_from(records, partitions.empty_column(values))


def _any_weights(request: Request) -> Request:
    """Real weights must be refused because an interval needs counts, and not with advice on the method."""
    return replace(request, definition=DEFINITIONS["inverted_cdf"])


def _without(shape: Shape, axes: Shape) -> Shape:
    return tuple(size for axis, size in enumerate(shape) if axis not in axes)


def interval_of(
    request: Request, confidence: Fraction, ranked: engine.Ranked, p_shape: Shape, shape: Shape = ()
) -> Interval:
    """From the values at the `wanted_ranks` in slices of that `shape`. The axes of p come first."""
    found, box = bounds.from_ranked(request, confidence, ranked), ranked.column.box
    remark = _remark(request, confidence, found.counts)
    if p_shape or shape:
        value, low, high, coverage = (table.T.reshape((*p_shape, *shape)) for table in found[:4])
        counts = found.counts.reshape(shape) if shape else int(found.counts[0])
        return Interval(box.array(value), box.array(low), box.array(high), coverage, counts, remark)
    value, low, high = (_scalar(table, box) for table in found[:3])
    return Interval(value, low, high, found.coverage.item(), int(found.counts[0]), remark)


def _scalar(table: Array, box: Box) -> Any:
    return box.scalar(table[0, 0] if table.dtype == object else box.array(table[0])[0])


def _by_group(
    request: Request,
    confidence: Fraction,
    ranked: engine.Ranked,
    p_shape: Shape,
    labels: GroupLabels,
    names: tuple[str, ...],
) -> Interval:
    """The groups come first, as in `Groups`."""
    found, box = bounds.from_ranked(request, confidence, ranked), ranked.column.box
    rows = len(found.counts)
    value, low, high, coverage = (table.reshape((rows, *p_shape)) for table in found[:4])
    # Integers stay integers beside floats in the table.
    kind = None if len({table.dtype for table in found[:3]}) == 1 else object
    side_by_side = box.array(np.stack(found[:3], axis=2, dtype=kind).reshape(rows, 3 * len(names)))
    titles = tuple(name + end for name in names for end in ("", "_low", "_high"))
    return Interval(
        box.array(value),
        box.array(low),
        box.array(high),
        coverage,
        found.counts,
        _remark(request, confidence, found.counts),
        _groups=labels.groups(found.counts, side_by_side, titles),
    )


def _remark(request: Request, confidence: Fraction, counts: Array) -> str:
    """How many values would give both limits, where some slice has too few."""
    remarks = []
    for q in dict.fromkeys(q for q in request.quantiles if q is not None):
        name, enough = f"p{percentile_label(q)}", count_for_both_limits(q, confidence)
        if enough is None:
            remarks.append(f"no sample gives {name} both limits")
        elif (counts < enough).any():
            remarks.append(f"{enough:,} values would give {name} both limits")
    return "; ".join(remarks[:3])
