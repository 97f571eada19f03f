"""Strict JSON, which has no NaN and no infinity."""

import functools
import json
import math
from fractions import Fraction
from typing import Any


def to_json(document: Any, indent: int | None = None) -> str:
    """NaN is null, and an infinity or a `Fraction` is a string.

    >>> to_json({"sum": math.inf, "p50": Fraction(1, 3), "mean": math.nan})
    '{"sum": "inf", "p50": "1/3", "mean": null}'
    """
    encode = _encoder(indent).encode
    try:
        return encode(document)
    except (TypeError, ValueError):
        return encode(json_value(document))


@functools.cache
def _encoder(indent: int | None) -> json.JSONEncoder:
    return json.JSONEncoder(indent=indent, allow_nan=False)


def json_value(item: Any) -> Any:
    """`item` with only what JSON can spell."""
    kind = type(item)
    if kind is int or kind is str:
        return item
    if isinstance(item, float):
        return item if math.isfinite(item) else None if math.isnan(item) else str(item)
    if isinstance(item, dict):
        return {key: json_value(value) for key, value in item.items()}
    if isinstance(item, list | tuple):
        return [json_value(value) for value in item]
    return str(item) if kind is Fraction else item
