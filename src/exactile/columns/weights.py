"""Weights: counts, which repeat their values, or shares. A float stands for what was written."""

import math
from collections.abc import Callable, Iterable
from dataclasses import replace
from fractions import Fraction
from typing import Any, Literal, TypeAlias

import numpy as np

from exactile._records import frozen_record
from exactile.columns.column import Column
from exactile.columns.labels import paired_with
from exactile.columns.numbers import exact_items
from exactile.columns.ordinals import Array
from exactile.exact.numbers import written_value

MAX_COUNT = 2**63 - 1
Weighting: TypeAlias = Literal["counts", "sampling"]


@frozen_record
class WeightFacts:
    """What must be known of all the weights before any is summed. Facts about pieces add up."""

    largest: Any = 0
    fractional: Any = None  # a weight that is not whole, if there is one
    epsilon: float = 0.0  # of the narrowest float among them
    tiniest: float = 0.0  # that type's smallest subnormal
    scaled: bool = False  # whether fractions were multiplied by a common denominator, and so are whole now
    sampling: bool = False  # whether the caller said that they are shares, whole or not

    def __add__(self, other: "WeightFacts") -> "WeightFacts":
        return WeightFacts(
            max(self.largest, other.largest),
            other.fractional if self.fractional is None else self.fractional,
            max(self.epsilon, other.epsilon),
            max(self.tiniest, other.tiniest),
        )

    @property
    def real(self) -> bool:
        """Whether they are summed as floats."""
        return self.fractional is not None and not self.scaled

    @property
    def are_shares(self) -> bool:
        return self.sampling or self.fractional is not None

    def checked(self, weighting: Weighting | None) -> "WeightFacts":
        """The facts of all the weights, once they are known, under the caller's `weighting`."""
        if self.largest == 0:
            raise ValueError("the weights are all zero; at least one must be positive")
        if weighting == "counts" and self.fractional is not None:
            raise ValueError(
                f"the weight {self.fractional} is not a whole number, so it is no count; "
                "if the weights are shares, pass weighting='sampling'"
            )
        return replace(self, sampling=True) if weighting == "sampling" else self


@frozen_record
class Weights:
    """Integers, or Python ints past 64 bits; or where the facts say `real`, float32 or float64."""

    array: Array
    facts: WeightFacts

    @staticmethod
    def among(facts: WeightFacts, array: Array) -> "Weights":
        """Some of the weights that `facts` are about."""
        return Weights(prepare_weights(array, facts.real), facts)

    def like(self, array: Array) -> "Weights":
        return Weights(array, self.facts)


def read_weights(
    source: Any,
    weighting: Weighting | None = None,
    beside: Column | None = None,
    axes: tuple[int, ...] = (0,),
) -> Weights:
    """The weights of the values `beside`, which are reduced along `axes`."""
    weights = _read(source, beside, axes)
    return Weights(weights.array, weights.facts.checked(weighting)) if weights.array.size else weights


def read_counts(source: Any, beside: Column | None = None) -> Array:
    """Weights that must be whole numbers, though they may all be zero, as uint64."""
    weights = _read(source, beside)
    if weights.facts.are_shares or weights.array.max(initial=0) > MAX_COUNT:
        raise _not_a_count(weights.facts.fractional or weights.facts.largest)
    return weights.array.astype(np.uint64)


def read_count(weight: Any) -> int:
    """One weight, as `read_counts` takes it."""
    exact = written_value(weight)
    if isinstance(exact, float) or exact.denominator != 1 or not 0 <= exact <= MAX_COUNT:
        raise _not_a_count(weight)
    return exact.numerator


def _not_a_count(weight: Any) -> ValueError:
    return ValueError(f"weight {str(weight)[:40]} is not a whole number from 0 to 2**63 - 1")


def _read(source: Any, beside: Column | None, axes: tuple[int, ...] = (0,)) -> Weights:
    from exactile.columns.values import read_values  # Slow to load, and a file seldom needs it.

    if beside is not None and beside.labels is not None:
        source = paired_with(beside.labels, source, "weights", axes=axes)
    column = read_values(source)
    if column.holds_times:
        raise TypeError("weights must be numbers, not times; divide durations by a unit first")
    array, absent = _as_given(column), column.absent
    has_nan = array.dtype.kind == "O" or (array.dtype.kind == "f" and math.isnan(array.min(initial=0)))
    if beside is not None and beside.values.shape == array.shape and (has_nan or absent is not None):
        # Where there is no value either, any weight will do. With 1, a NaN still follows `nan_policy`.
        excused = column.gaps_and_nans() & beside.gaps_and_nans()
        array = np.where(excused, np.ones((), array.dtype), array)
        absent = None if absent is None else absent & ~excused
    if absent is not None and absent.any():
        raise ValueError(f"weight {int(absent.argmax())} is missing; use 0 to leave a value out")
    if array.dtype == object:
        return Weights(*_exact_weights(array.ravel().tolist(), array.shape))
    return Weights.among(inspect_weights(array), array)


def _as_given(column: Column) -> Array:
    """An array in which each float still means what was typed, which widening a float32 would change."""
    given, shape = column.objects, column.values.shape
    if column.codebook:
        return np.array(exact_items(column) if given is None else given, object).reshape(shape)
    if given is None or column.values.dtype.kind != "f":
        return column.values
    array = column.values.flatten()
    for index, item in enumerate(given):
        if isinstance(item, np.float32 | np.float16):
            array[index] = float(written_value(item))
    return array.reshape(shape)


def inspect_weights(array: Array) -> WeightFacts:
    if array.dtype.kind not in "biuf":
        raise TypeError(f"weights of type {array.dtype} are not numbers")
    if array.size == 0:
        return WeightFacts()
    least, largest = array.min().item(), array.max().item()
    _check_range(least)
    _check_range(largest)
    if array.dtype.kind != "f":
        return WeightFacts(largest)
    info = np.finfo(np.float32 if array.itemsize == 4 else np.float64)  # float16 is widened as typed
    return WeightFacts(largest, _first_fractional(array), float(info.eps), float(info.smallest_subnormal))


def prepare_weights(array: Array, real: bool) -> Array:
    """`array` in a type that the kernel sums."""
    if real:
        if array.dtype.kind != "f":
            return array.astype(np.float64)
        return (
            _each_distinct(array, lambda w: np.array([float(x) for x in w])) if array.itemsize == 2 else array
        )
    if array.dtype.kind != "f":
        return array
    if array.max(initial=0) <= 2 ** (np.finfo(array.dtype).nmant + 1):
        return array.astype(np.int64)
    return _each_distinct(array, _counts)  # float32(1e15) was typed as 10**15, which it is not


def widened_weights(array: Array) -> Array:
    """Weights from 0 to 2**63 that mean the same, as int64 if all are whole and otherwise as float64."""
    if array.dtype.kind != "f" or not array.size or _first_fractional(array) is None:
        return prepare_weights(array, real=False).astype(np.int64, copy=False)
    return array if array.dtype == np.float64 else array.astype(str).astype(np.float64)


def _each_distinct(array: Array, convert: Callable[[list[Any]], Array]) -> Array:
    distinct, inverse = np.unique(array, return_inverse=True)
    return convert([written_value(weight) for weight in distinct])[inverse].reshape(array.shape)


def _counts(numbers: Iterable[Any]) -> Array:
    counts = [int(number) for number in numbers]
    return np.array(counts, np.uint64 if max(counts, default=0) < 2**64 else object)


def _exact_weights(items: list[Any], shape: tuple[int, ...]) -> tuple[Array, WeightFacts]:
    """Scaled to whole numbers, which changes nothing where weights are shares."""
    for item in items:
        _check_range(written_value(item))
    exact = [Fraction(written_value(item)) for item in items]
    scale = math.lcm(*{weight.denominator for weight in exact})
    fractional = next(
        (item for item, weight in zip(items, exact, strict=True) if weight.denominator > 1), None
    )
    facts = WeightFacts(max(exact, default=0), fractional, scaled=True)
    return _counts(weight * scale for weight in exact).reshape(shape), facts


def _check_range(weight: Any) -> None:
    if not 0 <= weight < math.inf:
        raise ValueError(f"a weight is {weight}; weights must be finite, not NaN, and not negative")


def _first_fractional(array: Array) -> Any:
    if (first := array.flat[0]) % 1:
        return first
    blocks = np.nditer(array, ["external_loop", "buffered"], buffersize=1 << 15)
    for block in map(np.asarray, blocks):
        if (fractional := block != np.floor(block)).any():
            return block[fractional.argmax()]
    return None
