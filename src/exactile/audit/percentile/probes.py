"""The inputs on which a percentile function is tried, in families that each vary one feature."""

import functools
import itertools
import random
from collections.abc import Hashable, Iterable, Iterator
from dataclasses import dataclass, field
from fractions import Fraction

from exactile.audit.examination import LARGE, NEARLY_HALF_RANGE
from exactile.percentiles.explain.slips import across_steps, slips
from exactile.percentiles.methods import Definition

# In order of simplicity.
SIMPLE = (50, 0, 100, 25, 75, 90, 10, 99, 1)
USUAL = (50, 90, 95, 99)
_WHOLE = (*SIMPLE, 33, 40, 62, 95)
_FRACTIONAL = ("0.1", "12.5", "37.5", "62.5", "87.5", "99.9")


@dataclass(frozen=True)
class Query:
    values: tuple[float, ...]
    p: Fraction  # from 0 to 100, whichever scale the function takes
    floats: bool = field(init=False)  # 1 == 1.0, but a function may tell them apart

    def __post_init__(self) -> None:
        object.__setattr__(self, "floats", float in map(type, self.values))

    def __hash__(self) -> int:
        return self._hash

    @functools.cached_property
    def _hash(self) -> int:
        return hash((self.values, self.p.numerator))

    @functools.cached_property
    def traits(self) -> tuple[Hashable, ...]:
        return (
            ("n", min(self.count, 1000)),
            ("ties", len(set(self.values)) < self.count),
            ("floats", self.floats),
            ("huge", self.magnitude > 2**31),
            ("sorted", list(self.values) == sorted(self.values)),
        )

    @functools.cached_property
    def q(self) -> Fraction:
        return self.p / 100

    @functools.cached_property
    def count(self) -> int:
        return len(self.values)

    @functools.cached_property
    def magnitude(self) -> float:
        return float(max(map(abs, self.values), default=0))

    @functools.cached_property
    def size(self) -> tuple[float, ...]:
        digits = sum(len(repr(value)) for value in self.values) if self.floats else 0
        rank = SIMPLE.index(self.p) if self.p in SIMPLE else len(SIMPLE) + self.p.denominator
        total = sum(max(abs(value), 1) / self.count for value in self.values if value)
        return self.count, self.floats, total, digits, -min(0, *self.values), rank, float(self.p)

    def of(self, values: Iterable[float]) -> "Query":
        return Query(tuple(values), self.p)

    def ascending(self) -> "Query":
        return self.of(sorted(self.values))

    def distinct(self) -> "Query":
        return self.of(dict.fromkeys(self.values))

    def spread(self) -> "Query":
        """As many values, with no repeats."""
        return self.of(range(1000, 1000 + 10 * self.count, 10))

    def scaled_down(self) -> "Query | None":
        """The same shape within ±90, if the sample is large and its values would stay well apart."""
        if self.magnitude <= 100 or self.count > 12:
            return None
        values = [round(value / self.magnitude * 90) for value in self.values]
        levels = sorted(set(values))
        if len(levels) < len(set(self.values)) or any(b - a < 5 for a, b in itertools.pairwise(levels)):
            return None
        return self.of(map(float, values) if self.floats else values)


def cross(samples: Iterable[Iterable[float]], percentiles: Iterable[int | str | Fraction]) -> list[Query]:
    return [
        Query(values, p)
        for values, p in itertools.product(map(tuple, samples), [Fraction(p) for p in percentiles])
    ]


def _rising(count: int, start: int, least_gap: int, most_gap: int) -> list[int]:
    gaps = random.Random(count)
    return list(
        itertools.accumulate((gaps.randint(least_gap, most_gap) for _ in range(count - 1)), initial=start)
    )


def scrambled(values: list[int]) -> list[int]:
    return random.Random(len(values)).sample(values, len(values))


@functools.cache
def narrow() -> list[Query]:
    """Ascending, distinct and of two digits, so that only the definition matters: no order, no width."""
    return cross((_rising(n, 11, 5, 88 // max(n - 1, 1)) for n in range(1, 12)), _WHOLE)


@functools.cache
def wide() -> list[Query]:
    """The same with gaps in which definitions differ by more than a lost fraction."""
    counts = (2, 3, 4, 5, 6, 7, 8, 9, 10, 16, 17, 20, 51)
    return cross((_rising(n, 1003, 2000 // n, 8000 // n) for n in counts), (*_WHOLE, *_FRACTIONAL))


@functools.cache
def lengths(far_tail: bool) -> list[Query]:
    """With one percentile, only the length moves the position. p99 needs long samples, and p99.9 longer."""
    marks = (50, 60, 80, 100, 150, 200, 300, 500, *((1000, 1300, 1500, 2000) if far_tail else ()))
    counts = (*range(2, 43), *(n + k for n in marks for k in (-1, 0, 1, 2)))
    return cross((_rising(n, 1003, 40, 160) for n in counts), [50])


@functools.cache
def usual() -> list[Query]:
    """The percentiles that people ask for, at every short length and where p99 meets a step."""
    samples = (range(1000, 1000 + 10 * n, 10) for n in (*range(1, 26), 50, 51, 52, 100, 101, 102))
    # Arithmetic on p itself, such as `int(q * 100)`, can go wrong at only a few, so one sample gets them all.
    return cross(samples, USUAL) + cross([_rising(3, 1003, 2000, 3000)], range(101))


@functools.cache
def decimals() -> list[Query]:
    samples = ([12.75], [10.5, 31.25], [11.1, 27.3, 58.9], [13.37, 21.93, 40.01, 77.77, 90.125, 98.6])
    return cross(samples, SIMPLE) + cross([[10.123456789012, 33.987654321098, 71.000000000123]], SIMPLE)


@functools.cache
def mixed() -> list[Query]:
    """Ascending, but with zeros, negative values and numbers of different lengths."""
    samples = (
        *([9, 20], [5, 40, 100], [-30, -7], [-45, -12, -3, 8, 26], [0, 7, 19], [-21, 0, 6, 33], [-8], [0]),
        *([2, 9, 15, 80, 125], [-98.5, -9.25, 0.0, 4.5, 16.75], [1, 5, 12, 19, 26, 30, 41, 47, 55, 61, 9000]),
        *([1e-9, 4e-9, 2.5e-8], [0.001, 0.02, 0.35, 0.7]),
    )
    return cross(samples, SIMPLE)


@functools.cache
def ties() -> list[Query]:
    samples = ([12, 12, 12, 57], [12, 57, 57, 57], [15, 15, 38, 38, 38, 38, 71, 96], [44, 44, 44])
    return cross((*samples, [11, 11, 11, 11, 11, 11, 25, 46, 46, 83]), SIMPLE)


@functools.cache
def shuffled() -> list[Query]:
    samples = [scrambled(_rising(n, 11, 2, 88 // n)) for n in (4, 5, 7, 10, 33)]
    return cross([*samples, [90, 61, 47, 30, 12], [38, 15, 71, 38, 15, 38], [16.5, 72.25, 41.0]], SIMPLE)


@functools.cache
def disorderly() -> list[Query]:
    """The last three families, and every order and pattern of ties among up to three values."""
    patterns = (v for n in (1, 2, 3) for v in itertools.product(range(n), repeat=n))
    tiny = cross((v for v in patterns if set(v) == set(range(max(v) + 1))), (*SIMPLE, 95))
    return [*mixed(), *ties(), *shuffled(), *tiny]


@functools.cache
def huge() -> list[Query]:
    """Near the top of each type. Floats, and the span of 64-bit integers, stay within half their range."""
    integers = [2**bits - 1 for bits in (7, 8, 15, 16, 31, 32, 53, 62)]
    samples: list[list[float]] = [[top // 5 * 3, top] for top in (*integers, 2**63 - 1)]
    samples += [[-top, top] for top in integers]
    for top in (6e4, 3e38, 1e100, 1e200, 1e300, NEARLY_HALF_RANGE):
        samples += [[0.6 * top, top], [-top, top], [0.2 * top, 0.5 * top, 0.7 * top, top]]
    return cross(samples, (50, 60))


@functools.cache
def large() -> list[Query]:
    return cross((scrambled(_rising(n, 1000, 3, 8)) for n in (1000, 1001)), (50, "99.9"))


@functools.cache
def long_ties() -> list[Query]:
    """Code often takes another path for a long sample. The low values repeat most, so dropping them shows."""
    # Uneven gaps tell that from interpolating between the least and greatest values.
    samples = ([1000 + (5 + rank * rank // (2 * n)) ** 2 for rank in range(n)] for n in (41, 1001))
    return cross([*samples, [1000] * 199 + [1400, 1830], [1000] * 38 + [1250, 1460, 1830]], (50, 25))


@functools.cache
def steps(definition: Definition) -> list[Query]:
    """Samples whose position is exactly on a step: all the short ones, and others that floats get wrong."""
    return list(_on_steps(definition, range(1, 102), list(map(Fraction, range(1, 100)))))


@functools.cache
def steps_at(definition: Definition, p: Fraction) -> list[Query]:
    """The same for one percentile, up to a length of 1,000."""
    return list(itertools.islice(_on_steps(definition, range(1, 1001), [p]), 30))


def _on_steps(definition: Definition, counts: range, percentiles: list[Fraction]) -> Iterator[Query]:
    # Steps lie at whole and half positions, of a length that is n, or one more or less.
    periods = [(p, (p / 50).denominator) for p in percentiles]
    for count, (p, period) in itertools.product(counts, periods):
        if (count + 1) % period <= 2:
            q = p / 100
            if across_steps(definition, count, q) if count <= 26 else slips(definition, count, q):
                yield Query(tuple(range(1000, 1000 + 10 * count, 10)), p)


def smaller(query: Query, keep_rank: bool) -> Iterator[Query]:
    """Simpler samples to try. With `keep_rank`, n and p are already the least and only values change."""
    values, count = query.values, query.count
    levels = {value: rank for rank, value in enumerate(sorted(set(values)))}
    for start, stride in ((1, 1), (10, 10)) if keep_rank else ((0, 1), (1, 1), (0, 2), (9, 1), (10, 10)):
        yield query.of(start + stride * levels[value] for value in values)
    if keep_rank:
        return
    cuts = [2**k for k in range(count.bit_length()) if 2**k < count]
    shorter = (
        [values[:-cut] for cut in cuts] + [values[cut:] for cut in cuts] + [values[:cut] for cut in cuts]
    )
    if count > 12:
        yield from map(query.of, shorter)
        yield from cross([values], SIMPLE) if count < LARGE else ()
        return
    shorter += [values[:index] + values[index + 1 :] for index in range(count) if count > 1]
    yield from map(query.of, shorter)
    yield from cross([values, *shorter], SIMPLE)
    for shift in (0, 1, 2, 4, 8, 16, 32, 64, 128):
        kind = float if query.floats else int
        yield query.of(kind(float(f"{value / 10**shift:.0e}")) for value in values)
    for index, value in enumerate(values):
        halves = (
            (round(value), round(value, 1), round(value, 3), float(f"{value / 2:.0e}"))
            if query.floats
            else (int(value / 2),)
        )
        for simpler in (0, 0.1, 1, -1, 2, 10, abs(value), *halves):
            yield query.of((*values[:index], type(value)(simpler), *values[index + 1 :]))
