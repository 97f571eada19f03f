"""Statistics under sampling weights, by sorting and `Fraction`. It shares no code with exactile."""

import math
from fractions import Fraction

from reference import POSITIONS, value_of, weighted


def _pairs(values, weights):
    return sorted((value_of(x), Fraction(str(w))) for x, w in zip(values, weights, strict=True) if w > 0)


def effective_size(weights):
    exact = [Fraction(str(w)) for w in weights]
    return sum(exact) ** 2 / sum(w * w for w in exact)


def _mean_between(values, weights, start, stop):
    pairs = _pairs(values, weights)
    whole, reached, total = sum(w for _, w in pairs), 0, 0
    for value, weight in pairs:
        overlap = min(reached + weight / whole, stop) - max(reached, start)
        reached += weight / whole
        if overlap > 0:
            total += value * overlap
    return total / (stop - start)


def percentile(values, weights, p, method="linear"):
    if method.endswith("inverted_cdf") and not method.startswith("interpolated"):
        return weighted(values, weights, p, method)
    n = effective_size(weights)
    h = min(max(POSITIONS[method](n, Fraction(p) / 100), 1), n)
    return _mean_between(values, weights, (h - 1) / n, h / n)


def trimmed_mean(values, weights, low, high):
    n = effective_size(weights)
    return _mean_between(values, weights, math.floor(n * low) / n, 1 - math.floor(n * high) / n)


def mad(values, weights, method="linear"):
    median = percentile(values, weights, 50, method)
    return percentile([abs(value_of(x) - median) for x in values], weights, 50, method)
