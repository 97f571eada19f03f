"""Python's numbers as a column. Mixed types are compared exactly."""

import itertools
import math
import numbers
import operator
import sys
from collections.abc import Sequence
from dataclasses import replace
from decimal import Decimal
from fractions import Fraction
from typing import Any

import numpy as np

from exactile import _kernel
from exactile.columns.column import CODE_TYPE, PLAIN, Box, Codebook, Column, ResultType
from exactile.columns.ordinals import Array, DType
from exactile.exact.numbers import Exact, brief, datum
from exactile.exact.rounding import to_decimal, to_float, to_width

OBJECT = np.dtype(object)
FLOAT64 = ResultType("float64", np.dtype(np.float64), to_float, math.nan)
FRACTION = ResultType("Fraction", OBJECT, lambda value: value)
DECIMAL = ResultType("Decimal", OBJECT, to_decimal, Decimal("NaN"), lambda top, bottom: Decimal(top) / bottom)
INT = ResultType("int", OBJECT, int)

_FLOATS = (float, np.floating)


def float_type(dtype: DType) -> ResultType:
    return ResultType(dtype.name, dtype, lambda value: to_width(value, dtype), dtype.type("nan"))


def picked_float64(remedy: str) -> ResultType:
    """For a value that a definition picks, which must not turn into another integer."""

    def unchanged(value: Exact) -> float:
        nearest = to_float(value)
        if isinstance(value, Fraction) and value.denominator == 1 and nearest != value:
            raise unheld_integer(value.numerator, remedy)
        return nearest

    return replace(FLOAT64, round=unchanged)


def unheld_integer(picked: int, remedy: str) -> ValueError:
    return ValueError(f"the definition picks {brief(picked)}, which float64 results can't hold; {remedy}")


def pandas_gap() -> Any:
    """pandas' NA, or None while pandas is not imported and so there can be none."""
    return getattr(sys.modules.get("pandas"), "NA", None)


def gap_types() -> set[type]:
    """The types of the objects that stand for no value."""
    masked = getattr(sys.modules.get("numpy.ma"), "masked", None)
    return {type(None), type(pandas_gap()), type(masked)}


def is_nan(item: Any) -> bool:
    return item.is_nan() if isinstance(item, Decimal) else bool(item != item)


def read_plain_numbers(items: Sequence[Any] | Array, box: Box = PLAIN) -> Column | None:
    """Floats, ints, bools and gaps, if one machine type holds them all unchanged."""
    native = _kernel.columns
    words, absent = np.empty(len(items), np.int64), np.zeros(len(items), bool)
    seen = native.read_numbers(items, pandas_gap(), words, absent)
    if seen is None:
        return None
    kinds = seen & ~native.GAPS
    if kinds == native.BOOLS:
        values = words.astype(bool)
    else:
        values = words.view(np.float64) if kinds & native.FLOATS or not kinds else words
    return Column(values, absent if seen & native.GAPS else None, box=box)


def read_any_numbers(items: Sequence[Any], types: set[type], nan_means_missing: bool) -> Column:
    """Numbers of these `types`, with no gaps. A NaN that means missing doesn't make the result a float."""
    for kind in types:
        if not issubclass(kind, (*_FLOATS, numbers.Rational, Decimal, np.bool_)):
            datum(next(item for item in items if type(item) is kind))  # raises, naming the value
    return _read_machine_numbers(items, types) or _read_exact_numbers(items, types, nan_means_missing)


def code_in_order(items: Sequence[Any], picked: ResultType, interpolated: ResultType) -> Column:
    """Numbers that compare with each other exactly, as their ranks among the distinct ones."""
    order = [index for index, item in enumerate(items) if not is_nan(item)]
    if Fraction in set(map(type, items)):
        # Fractions compare slowly. Rounding keeps their order, and leaves the exact sort little to do.
        order.sort(key=lambda index: float(items[index]) if -1e300 < items[index] < 1e300 else math.inf)
    order.sort(key=items.__getitem__)
    ordered = list(map(items.__getitem__, order))
    is_new = [True, *map(operator.ne, ordered, ordered[1:])][: len(ordered)]
    distinct = list(itertools.compress(ordered, is_new))
    codes = np.full(len(items), "NaT", CODE_TYPE)
    codes.view(np.int64)[order] = np.cumsum(is_new) - 1
    return Column(
        codes,
        codebook=Codebook(lambda code: datum(distinct[code]), range(len(distinct)), picked, interpolated),
    )


def with_gaps(present: Column, absent: Array) -> Column:
    """A column with a gap, or a row of gaps, wherever `absent` says, and the rows of `present` between."""
    shape = (len(absent), *present.values.shape[1:])
    values, gaps = np.zeros(shape, present.values.dtype), np.ones(shape, bool)
    values[~absent] = present.values
    gaps[~absent] = False if present.absent is None else present.absent
    return replace(present, values=values, absent=gaps, objects=None)


def _all(types: set[type], kinds: Any) -> bool:
    return all(issubclass(kind, kinds) for kind in types)


def _read_machine_numbers(items: Sequence[Any], types: set[type]) -> Column | None:
    """The items as one NumPy type, if that changes none of them."""
    if _all(types, (float, np.float32, np.float16)):
        return Column(np.array(items, np.float64))
    if _all(types, (bool, np.bool_)):
        return Column(np.array(items, bool))
    try:
        if _all(types, (int, np.signedinteger, np.bool_)):
            return Column(np.array(items, np.int64))
        if _all(types, (int, np.integer, np.bool_)):
            return Column(np.array([int(item) for item in items], np.int64))
        if _all(types, (int, np.integer, float)):
            floats = np.array(items, np.float64)
            large = np.flatnonzero(np.abs(floats) >= 2**53).tolist()
            return Column(floats) if all(isinstance(items[index], float) for index in large) else None
    except OverflowError:
        pass
    return None


def _read_exact_numbers(items: Sequence[Any], types: set[type], nan_means_missing: bool) -> Column:
    floats = {kind for kind in types if issubclass(kind, _FLOATS)}
    if nan_means_missing and all(is_nan(item) for item in items if type(item) in floats):
        types, floats = types - floats, set()
    if _all(types, (numbers.Integral, np.bool_)):
        picked, interpolated = INT, FLOAT64
    else:
        decimal = _all(types, (numbers.Integral, np.bool_, Decimal))
        interpolated = FLOAT64 if floats else DECIMAL if decimal else FRACTION
        picked = picked_float64("pass exact=True") if floats else interpolated
    comparable = types <= {int, Decimal} or types <= {int, float, Fraction}
    return code_in_order(items if comparable else [datum(item) for item in items], picked, interpolated)
