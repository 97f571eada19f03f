"""Functions to try `exactile audit` on. Two of them have faults."""

import math
from itertools import pairwise


def interpolated(values, p):
    ordered = sorted(values)
    position = (len(ordered) - 1) * p / 100
    low, high = ordered[math.floor(position)], ordered[math.ceil(position)]
    return low + (high - low) * (position % 1)


def nearest_rank(values, p):
    values.sort()
    rank = math.ceil(p / 100 * len(values))
    return values[max(rank, 1) - 1]


def learning_rate(step, knots):
    for (start, first), (end, last) in pairwise(knots):
        if step <= end:
            return first + (last - first) * (step - start) / (end - start)
    return knots[-1][1]
