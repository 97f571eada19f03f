"""Percentiles, shares and counts of a pool, for a reader who asks for more than the usual figures."""

import functools
import math
import sys
from collections.abc import Sequence
from fractions import Fraction
from typing import Any

from exactile._kernel import Pool
from exactile.exact.rounding import to_float
from exactile.metrics.tally import figures
from exactile.notation.comparisons import holds
from exactile.notation.measures import Measures, listed_items, listed_limits, read_limit
from exactile.notation.text import quoted

MAX_MEASURES = 100


def measured(pool: Pool, measures: Measures) -> dict[str, Any]:
    """The figures that were asked for, as JSON has them."""
    found: dict[str, Any] = {}
    if measures.percentiles:
        labels = (measure.label for measure in measures.percentiles)
        found["percentiles"] = dict(zip(labels, percentiles(pool, measures.quantiles), strict=True))
    if measures.shares:
        limits = {own.label: float_limit(own.label) for own in measures.shares}
        found["under"] = {label: share_under(pool, limit) for label, limit in limits.items()}
        found["under_bounds"] = {label: share_bounds(pool, limit) for label, limit in limits.items()}
    if measures.edges:
        up_to = [*pool.count_up_to([*measures.edges]), pool.count]
        found["counts"] = [high - low for low, high in zip([0, *up_to], up_to, strict=False)]
    return found


def percentiles(pool: Pool, quantiles: Sequence[Fraction]) -> list[float | None]:
    found = figures.quantiles(pool, quantiles, figures.LINEAR) if pool.count else [None] * len(quantiles)
    return [None if exact is None else to_float(exact) for exact in found]


def share_under(pool: Pool, limit: float) -> float | None:
    """The percentage of values at or under `limit`."""
    return 100 * pool.count_up_to([limit])[0] / pool.count if pool.count else None


def share_bounds(pool: Pool, limit: float) -> list[float] | None:
    """The least and the most that the true share can be. Rounding may have moved any value near the limit."""
    if not pool.count:
        return None
    low = high = limit
    if pool.shift and limit and pool.min <= limit < pool.max:
        slack = abs(limit) * figures.relative_error(pool)
        low, high = math.nextafter(limit - slack, -math.inf), math.nextafter(limit + slack, math.inf)
    return [100 * count / pool.count for count in pool.count_up_to([low, high])]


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
