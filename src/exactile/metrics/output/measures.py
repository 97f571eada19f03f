"""Percentiles, shares and bins of a pool, for a reader who asks for more than the usual figures."""

import functools
import itertools
import math
import sys
from typing import Any

import numpy as np

from exactile._kernel import Pool
from exactile.exact.rounding import to_float
from exactile.metrics.tally import figures
from exactile.notation.comparisons import holds
from exactile.notation.measures import Measures, listed_items, listed_limits, read_limit
from exactile.notation.text import quoted

MAX_MEASURES = 100
_BINS = 48
# Positive values whose max is this many times their min get bins of equal ratio.
_WIDE = 20


def measured(pool: Pool, measures: Measures) -> dict[str, Any]:
    """The figures that were asked for, as JSON has them."""
    found: dict[str, Any] = {}
    if measures.percentiles:
        labels = (measure.label for measure in measures.percentiles)
        found["percentiles"] = dict(zip(labels, figures.percentiles(pool, measures.quantiles), strict=True))
    if measures.shares:
        shares = {own.label: share_under(pool, float_limit(own.label)) for own in measures.shares}
        found["under"] = {label: share for label, (share, _) in shares.items()}
        found["under_bounds"] = {label: bounds for label, (_, bounds) in shares.items()}
    if measures.edges:
        found["counts"] = _binned(pool, [*measures.edges, math.inf])
    return found


def share_under(pool: Pool, limit: float) -> tuple[float | None, list[float] | None]:
    """The percentage of values at or under `limit`, and the least and the most that it can truly be."""
    if not pool.count:
        return None, None
    low = high = limit
    if pool.shift and limit and pool.min <= limit < pool.max:
        # Rounding may have moved any value near the limit.
        slack = abs(limit) * figures.relative_error(pool)
        low, high = math.nextafter(limit - slack, -math.inf), math.nextafter(limit + slack, math.inf)
    least, share, most = (100 * count / pool.count for count in pool.count_up_to([low, limit, high]))
    return share, [least, most]


def histogram(pool: Pool) -> dict[str, Any]:
    """A few dozen bins, for drawing. Each holds its upper edge, and the first also its lower one."""
    if not pool.count:
        return {"scale": "linear", "edges": [], "counts": []}
    least, most = pool.min, pool.max
    logarithmic = least > 0 and most > _WIDE * least
    part = np.arange(1, _BINS) / _BINS
    with np.errstate(over="ignore"):
        inner = least ** (1 - part) * most**part if logarithmic else least * (1 - part) + most * part
    edges = [least, *np.unique(inner[(least < inner) & (inner < most)]).tolist(), most]
    return {"scale": "log" if logarithmic else "linear", "edges": edges, "counts": _binned(pool, edges[1:])}


def _binned(pool: Pool, upper_edges: list[float]) -> list[int]:
    return [high - low for low, high in itertools.pairwise([0, *pool.count_up_to(upper_edges)])]


def read_measures(p: Any = None, under: Any = None, edges: Any = None) -> Measures:
    """As `Measures`, for series: these have no unit, and anyone who reaches the server may ask."""
    lists = listed_items(p), listed_limits(under, "under"), listed_limits(edges, "edges")
    if (longest := max(map(len, lists))) > MAX_MEASURES:
        raise ValueError(f"each of p, under and edges takes at most {MAX_MEASURES} numbers, not {longest:,}")
    measures = Measures(lists[0], lists[1], edges=read_edges(lists[2], "edges"))
    for share in measures.shares:
        float_limit(share.label)  # Refuses a unit at once, and not on the first row.
    return measures


def read_edges(given: Any, keyword: str) -> list[float]:
    return sorted({float_limit(str(item), keyword) for item in listed_limits(given, keyword)})


@functools.lru_cache(maxsize=1024)
def float_limit(text: str, asked: str = "under") -> float:
    """The largest float at or under a limit. A float counts as its shortest decimal."""
    limit, unit = read_limit(text, asked)
    if unit or abs(limit) > sys.float_info.max:
        raise ValueError(f"{asked} {quoted(text)} is not a plain number; write one in the metric's own unit")
    near = to_float(limit)
    return near if holds(near, "<=", limit) else math.nextafter(near, -math.inf)
