"""The quantiles that a caller asks for, and where a definition places them among so many values."""

import functools
import math
from collections.abc import Iterable
from fractions import Fraction
from typing import Any, NamedTuple

import numpy as np

from exactile import _kernel
from exactile.columns.nested import flatten
from exactile.columns.ordinals import Array
from exactile.exact.numbers import Exact, brief, meant_value
from exactile.notation.percentiles import find_percentile
from exactile.percentiles.methods import DEFINITIONS, Definition, Placement, Position
from exactile.percentiles.options import NO_AXIS, NO_DEFAULT

# In the order of the kernel's enumerations.
_RULES = ("between", "down", "up", "half_to_even", "halfway", "up_or_averaged")
_PAST_ENDS = ("hold", "undefined", "extend")

_MOST_DIGITS = 1000  # the smallest float64 has 324
_LARGEST_DENOMINATOR = 10**_MOST_DIGITS
_NOWHERE = Placement(0, 0, 1, False)
SAFE_IN_INT64 = 2**62


class Places(NamedTuple):
    """A row for each count of values, and a column for each quantile."""

    ranks: Array
    numerators: Array
    denominators: list[int]
    defined: Array


class Quantiles:
    """Fractions of 1, flattened. None stands for one out of range, which a `default` answers."""

    def __init__(self, fractions: Iterable[Fraction | None], shape: tuple[int, ...] | None = None) -> None:
        self.fractions = tuple(fractions)
        self.given: list[Any] = list(self.fractions)
        self.shape = (len(self.fractions),) if shape is None else shape
        self.all_in_range = all(q is not None for q in self.fractions)

    @staticmethod
    def read(p: Any, scale: int, lenient: bool = False) -> "Quantiles":
        """`scale` is 100 for percentiles and 1 for quantiles. Unless `lenient`, each must be in range."""
        numbers, shape = flatten(p)
        words = np.empty((len(numbers), 4), np.uint64)
        if _kernel.read_ratios(numbers, scale, words):
            return _ReadByKernel(words, numbers, shape)
        quantiles = Quantiles((read_quantile(number, scale, lenient) for number in numbers), shape)
        quantiles.given = numbers
        return quantiles

    def __len__(self) -> int:
        return len(self.given)

    @property
    def in_range(self) -> list[Fraction]:
        """With 0 in the place of each that is out of range."""
        return [q or Fraction(0) for q in self.fractions]

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(
            f"p{brief(given)}" if q is None else f"p{float(100 * q):.15g}"
            for q, given in zip(self.fractions, self.given, strict=True)
        )

    @property
    def ratios(self) -> Array:
        """For the kernel, a row for each: the low and high words of its numerator and denominator.

        One that is too long for 128 bits is given as 0/0.
        """
        pairs = [q.as_integer_ratio() for q in self.in_range]
        terms = [term for pair in pairs for term in (pair if pair[1] < 2**120 else (0, 0))]
        return np.array([(term % 2**64, term >> 64) for term in terms], np.uint64).reshape(-1, 4)

    def places(self, definition: Definition, counts: Array) -> Places:
        """Where each lies among each count of values."""
        different = distinct(counts)
        largest = int(different.max(initial=0))
        finest = max((q.denominator for q in self.in_range), default=1)
        # 16 covers the scale of any definition's constants, and the doubling in a rule.
        dtype = np.int64 if 16 * (largest + 2) * finest < SAFE_IN_INT64 else object
        count: Any = largest if len(different) == 1 else different.astype(dtype)

        shape = (len(different), len(self))
        ranks, numerators, defined = np.empty(shape, dtype), np.empty(shape, dtype), np.empty(shape, bool)
        denominators = []
        for column, q in enumerate(self.fractions):
            placement = _NOWHERE if q is None else definition.place(count, q)
            ranks[:, column], numerators[:, column], denominator, defined[:, column] = placement
            denominators.append(denominator)
        rows = different.searchsorted(counts)
        return Places(ranks[rows], numerators[rows], denominators, defined[rows])

    def neighbour_ranks(self, definition: Definition, counts: Array) -> Array:
        """For each count, the rank of each one's lower neighbour, and then of each one's upper."""
        places = self.places(definition, counts)
        return np.hstack([places.ranks, places.ranks + (places.numerators != 0)])


class _ReadByKernel(Quantiles):
    """These become Fractions, which are slow to make, only when asked for."""

    def __init__(self, words: Array, given: list[Any], shape: tuple[int, ...]) -> None:
        self._words, self.given, self.shape, self.all_in_range = words, given, shape, True

    @functools.cached_property
    def fractions(self) -> tuple[Fraction | None, ...]:  # type: ignore[override]
        return tuple(Fraction(a | b << 64, c | d << 64) for a, b, c, d in self._words.tolist())

    @property
    def ratios(self) -> Array:
        return self._words if self._words.flags.aligned else self._words.copy()  # as from another process


MEDIAN = Quantiles([Fraction(1, 2)], ())


def distinct(counts: Array) -> Array:
    """As `np.unique`, and quicker for one count, or the many small ones of short slices."""
    if len(counts) == 1:
        return counts
    if counts.dtype != object and counts.max(initial=0) < 4 * len(counts):
        return np.flatnonzero(np.bincount(counts.astype(np.intp, copy=False)))
    return np.unique(counts)


def read_quantiles(p: Any, scale: int = 100) -> tuple[Fraction, ...]:
    """`p`, one number or several, as fractions of 1: `scale` is 100 for percentiles, 1 for quantiles.

    >>> read_quantiles([50, "p999", "100/3"])
    (Fraction(1, 2), Fraction(999, 1000), Fraction(1, 3))
    """
    return tuple(Quantiles.read(p, scale).in_range)


# Finding the fraction that a float meant takes far longer than a small percentile does.
_remembered_share = functools.lru_cache(maxsize=4096, typed=True)(meant_value)


def _meant(number: Any, scale: int) -> Exact:
    if isinstance(number, int | float):
        return _remembered_share(number, scale)
    named = find_percentile(number) if scale == 100 and isinstance(number, str) else None
    return meant_value(number, scale) if named is None else named


def read_quantile(number: Any, scale: int, lenient: bool = False, name: str = "") -> Fraction | None:
    """One number, called `name`. If it is out of range, `lenient` gives None in place of an error."""
    name = name or ("p" if scale == 100 else "q")
    try:
        meant = _meant(number, scale)
    except (TypeError, ValueError) as error:
        raise type(error)(f"{name}: {error}") from None
    if meant != meant:
        raise ValueError(f"{name}={number} is not a number; give one from 0 to {scale}")
    if isinstance(meant, Fraction) and 0 <= meant <= 1:
        if meant.denominator > _LARGEST_DENOMINATOR:
            raise ValueError(f"{name}={brief(number)} has more than {_MOST_DIGITS:,} digits; round it")
        return meant
    if lenient:
        return None
    if scale == 100:
        raise ValueError(f"{name}={brief(number)} is outside [0, 100]; the median is p=50")
    hint = f"for that percentile pass q={float(meant / 100)!r}" if 1 < meant <= 100 else "the median is q=0.5"
    raise ValueError(f"{name}={brief(number)} is outside [0, 1]; {hint}")


@functools.lru_cache(maxsize=64)
def kernel_definition(definition: Definition) -> _kernel.Definition:
    """The definition as the row of integers that native/percentiles/definition.hpp describes."""

    def row(position: Position) -> tuple[int, ...]:
        rule, stretch, offset, then = position
        scale = math.lcm(stretch.denominator, offset.denominator)
        return _RULES.index(rule.__name__), scale, int(scale * stretch), int(scale * offset), then

    return _kernel.Definition(
        row(definition.position),
        row(definition.from_median or definition.position),
        _PAST_ENDS.index(definition.past_ends),
        definition.inverts_cdf,
    )


_kernel.set_definitions(
    {
        name: kernel_definition(definition)
        for definition in DEFINITIONS.values()
        for name in (definition.name, *definition.tools, definition.number or definition.name)
    },
    NO_DEFAULT,
    NO_AXIS,
)
