"""Small plain calls, answered in one step of the kernel from places that are remembered."""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np

from exactile import _kernel
from exactile.percentiles import engine
from exactile.percentiles.methods import find_definition
from exactile.percentiles.request import read_leniently

_CONTAINERS = frozenset([np.ndarray, list, tuple])
# Equal numbers of these types mean the same, so they can share a key. np.float32(0.1) and
# Fraction(0.1) each equal a float that means something else.
_PLAIN = frozenset([int, float, np.float64, str])
_MOST_QUANTILES = 128


def try_shortcut(values: Any, q: Any, scale: int, method: Any) -> Any:
    """The result, or None where the general path is needed, which includes every error."""
    if type(values) not in _CONTAINERS:
        return None
    if type(q) not in _PLAIN:
        if type(q) is np.ndarray and q.ndim == 1 and q.dtype.char in "dl":
            q = q.tolist()
        if type(q) not in (list, tuple) or len(q) > _MOST_QUANTILES or not _PLAIN.issuperset(map(type, q)):
            return None
        q = tuple(q)
    try:
        return _prepared(len(values), q, scale, method)(values)
    except (TypeError, ValueError):
        return None


def _decline(values: Any) -> None:
    return None


@functools.lru_cache(maxsize=1024)
def _prepared(count: int, q: Any, scale: int, method: Any) -> Callable[[Any], Any]:
    definition = find_definition(method)
    scalar = not isinstance(q, tuple)
    if count >= engine.SIEVE_FROM or q == ():
        return _decline
    ranks, numerators, denominators = [], [], []
    for quantile in read_leniently([q] if scalar else q, scale):
        if quantile is None:
            return _decline
        rank, numerator, denominator, defined = definition.place(count, quantile)
        if not defined or denominator > _kernel.LARGEST_DENOMINATOR:
            return _decline
        ranks.append(rank)
        numerators.append(numerator)
        denominators.append(denominator)
    return _kernel.Shortcut(count, ranks, numerators, denominators, definition.picks, scalar).apply
