"""One pass over data that comes in pieces. What each piece yields adds up, in any order."""

import random
from collections.abc import Callable, Generator, Iterable, Sequence
from dataclasses import field
from typing import Any, Protocol, TypeAlias, TypeVar

import numpy as np

from exactile import _kernel
from exactile._records import frozen_record
from exactile.columns.ordinals import Array, DType, ordinal_type
from exactile.columns.weights import WeightFacts, inspect_weights, prepare_weights

Piece: TypeAlias = tuple[Array, Array | None]  # values, and their weights
T = TypeVar("T")

BULK, COUNT, KEEP = range(3)  # the roles of a cell, as in native/percentiles/sieve.hpp

# Chance decides only how fast an answer comes. A generator of our own leaves the user's seed alone.
_chance = random.Random()


class Step(Protocol[T]):
    def __call__(self, values: Array, weights: Array | None, /) -> T: ...

    def merge(self, parts: Sequence[T], /) -> T: ...


# Work that needs passes is a generator. It yields a step for each pass, and is sent the merged outcome of
# that step on all the pieces. So it need not know where the pieces are, and several can share one pass.
Passes: TypeAlias = Generator[Step[Any], Any, T]
# One pass for several slices: from the step of each to its outcome.
Fold: TypeAlias = Callable[[dict[int, Step[Any]]], dict[int, Any]]


def run_together(works: dict[int, Passes[T]], fold: Fold) -> list[T]:
    """What each work returns, in their order. Those that are still unfinished share each pass."""
    results: dict[int, T] = {}
    outcomes: dict[int, Any] = dict.fromkeys(works)
    while True:
        steps = {}
        for index, outcome in outcomes.items():
            try:
                steps[index] = works[index].send(outcome)
            except StopIteration as finished:
                results[index] = finished.value
        if not steps:
            return [results[index] for index in works]
        outcomes = fold(steps)


def fold_in_turn(pieces: Iterable[Piece], step: Step[T]) -> T:
    """One piece after another in this process; the kernel puts its threads on each."""
    parts: list[T] = []
    for piece in pieces:
        parts.append(step(*piece))
        if len(parts) > 1:
            parts = [step.merge(parts)]
    return parts[0] if parts else step.merge(parts)


class ChangedSourceError(ValueError):
    def __init__(self) -> None:
        super().__init__(
            "the source gave different data on a second pass, so no exact answer exists; "
            "make it repeatable (seed it, or persist or save it) first"
        )


class MixedTypesError(TypeError):
    def __init__(self, dtypes: frozenset[DType]) -> None:
        super().__init__(
            f"the pieces are of several types ({', '.join(sorted(map(str, dtypes)))}); give them one"
        )
        self.dtypes = dtypes


@frozen_record
class Kept:
    """Ordinals from the cells that a pass keeps: all of them, or past its limit a fair sample."""

    ordinals: list[Array] = field(default_factory=list)
    weights: list[Array] = field(default_factory=list)
    rate: float = 1.0
    size: int = 0

    def joined(self) -> Array:
        arrays = self.ordinals or [np.empty(0, int)]
        return arrays[0] if len(arrays) == 1 else np.concatenate(arrays)

    def thinned(self, rate: float) -> "Kept":
        if rate >= self.rate:
            return self
        size = min(self.size, int(self.size * rate / self.rate + _chance.random()))
        return Kept([take_sample(self.joined(), size)], [], rate, size)

    @staticmethod
    def merge(parts: Sequence["Kept"], limit: int) -> "Kept":
        rate = min((part.rate for part in parts), default=1.0)
        parts = [part.thinned(rate) for part in parts if part.size]
        whole = Kept(
            [array for part in parts for array in part.ordinals],
            [array for part in parts for array in part.weights],
            rate,
            sum(part.size for part in parts),
        )
        # Thinning to half leaves room, so that it isn't done again for every piece.
        return whole if whole.size <= limit else whole.thinned(rate * limit / whole.size / 2)


@frozen_record
class Surveyed:
    rows: int
    sample: Kept
    facts: WeightFacts | None
    dtypes: frozenset[DType]


@frozen_record
class Sieved:
    rows: Array  # in each cell, and last those that are NaN
    weights: Array  # likewise: Python ints, or the rows again where there are no weights
    kept: Kept


def take_sample(values: Array, size: int) -> Array:
    sample = np.empty(size, ordinal_type(values.dtype))
    _kernel.read_sample(values, _chance.getrandbits(63), sample)
    return sample


def fingerprint(*columns: Array | None) -> int:
    return _kernel.fingerprint([column for column in columns if column is not None])


@frozen_record
class _Signed:
    """A step, and beside its outcome the fingerprint of what it saw."""

    step: Step[Any]

    def __call__(self, values: Array, weights: Array | None) -> tuple[Any, int]:
        return self.step(values, weights), fingerprint(values, weights)

    def merge(self, parts: Sequence[tuple[Any, int]]) -> tuple[Any, int]:
        return self.step.merge([outcome for outcome, _ in parts]), sum(own for _, own in parts) % 2**64


def verified(fold: Fold) -> Fold:
    """The same passes, each of which must prove that it saw the data that the first did."""
    first: dict[int, int] = {}

    def run(steps: dict[int, Step[Any]]) -> dict[int, Any]:
        signed = fold({index: _Signed(step) for index, step in steps.items()})
        if any(first.setdefault(index, own) != own for index, (_, own) in signed.items()):
            raise ChangedSourceError
        return {index: outcome for index, (outcome, _) in signed.items()}

    return run


@frozen_record
class Survey:
    """The first pass: count the rows, sample the values, and check the weights."""

    limit: int

    def __call__(self, values: Array, weights: Array | None) -> Surveyed:
        rows = len(values)
        size = min(_kernel.sample_size(rows), self.limit)
        sample = Kept([take_sample(values, size)], [], size / rows, size) if rows else Kept()
        facts = None if weights is None else inspect_weights(weights)
        return Surveyed(rows, sample, facts, frozenset([values.dtype] if rows else []))

    def merge(self, parts: Sequence[Surveyed]) -> Surveyed:
        facts = [part.facts for part in parts if part.facts]
        return Surveyed(
            sum(part.rows for part in parts),
            Kept.merge([part.sample for part in parts], self.limit),
            sum(facts, WeightFacts()) if facts else None,
            frozenset().union(*(part.dtypes for part in parts)),
        )


@frozen_record
class Sieve:
    """Count what lies in each cell between `cuts`, and keep what lies in those marked KEEP."""

    cuts: Array
    roles: Array
    limit: int
    kept_share: float = 0.0  # a guess, which sizes the kernel's buffers
    rate: float = 1.0  # below 1 where more than `limit` is expected: then only a sample leaves a piece
    exponent: int | None = None  # real weights are summed as whole units of 2**-exponent

    def __call__(self, values: Array, weights: Array | None) -> Sieved:
        if len(values) == 0:  # an empty piece may have any type
            return self.merge([])
        rows, sums, ordinals, kept_weights = _kernel.sieve(
            values,
            None if weights is None else summable(weights, self.exponent is not None),
            self.exponent,
            aligned(self.cuts),
            self.roles,
            int(self.kept_share * len(values)),
        )
        kept = Kept([ordinals], [kept_weights], 1.0, len(ordinals)).thinned(self.rate)
        rows = rows.view(np.int64)
        return Sieved(rows, rows if weights is None else np.array(sums, object), kept)

    def merge(self, parts: Sequence[Sieved]) -> Sieved:
        zeros = np.zeros(len(self.roles) + 1, np.int64)
        return Sieved(
            sum((part.rows for part in parts), zeros),
            sum((part.weights for part in parts), zeros),
            Kept.merge([part.kept for part in parts], self.limit),
        )


def aligned(cuts: Array) -> Array:
    """An array that came from another process may start at any byte of its message."""
    return np.require(cuts, requirements="A")


def summable(weights: Array, real: bool) -> Array:
    prepared = prepare_weights(weights, real)
    if prepared.dtype == object:
        raise ValueError(
            f"the weight {weights.max()} is past the limit of 2**64 for data that is read in pieces"
        )
    return prepared
