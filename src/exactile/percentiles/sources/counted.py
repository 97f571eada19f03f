"""The counts of a tally, or of several read as one, as a source."""

from collections.abc import Iterator, Sequence
from fractions import Fraction

import numpy as np

from exactile._kernel import Pool
from exactile.columns.column import PYTHON, Box, Column
from exactile.columns.ordinals import from_ordinals, to_ordinals
from exactile.exact.numbers import Exact
from exactile.percentiles.sources.ordered import Ordered, Weight
from exactile.percentiles.sources.source import Source


class Counted(Source, Ordered):
    """One slice of finite float64."""

    probes = 64

    def __init__(self, pool: Pool, box: Box = PYTHON) -> None:
        self._pool, self.column = pool, Column(np.empty(0), box=box)
        self.count = self.total = pool.count

    def each_slice(self) -> Iterator[Ordered]:
        yield self

    def at_ranks(self, ranks: Sequence[int]) -> list[int]:
        ascending = sorted(set(ranks))
        ordinals = to_ordinals(np.array(self._pool.at_ranks(ascending), np.float64)).tolist()
        return list(map(dict(zip(ascending, ordinals, strict=True)).__getitem__, ranks))

    def weights_up_to(self, ordinals: Sequence[int]) -> list[Weight]:
        ascending, places = np.unique(np.array(ordinals, np.int64), return_inverse=True)
        limits = from_ordinals(ascending, self.column.values.dtype)
        # The ordinals beyond an infinity's stand for no value.
        limits[np.isnan(limits)] = np.where(ascending < 0, -np.inf, np.inf)[np.isnan(limits)]
        counts = self._pool.count_up_to(limits.tolist())
        return [counts[place] for place in places.tolist()]

    def sums_inside(self, ends: Sequence[tuple[int, int]]) -> list[Exact]:
        return [self._sum_of_ranks(*map(int, self.weights_up_to([low, high - 1]))) for low, high in ends]

    def _sum_of_ranks(self, start: int, stop: int) -> Exact:
        """Each round takes the run of equal values in the middle of each stretch, which leaves two."""
        total: Exact = Fraction(0)
        stretches = [(start, stop)]
        while stretches := [(start, stop) for start, stop in stretches if start < stop]:
            middles = self.at_ranks([(start + stop) // 2 for start, stop in stretches])
            firsts = list(map(int, self.weights_up_to([middle - 1 for middle in middles])))
            ends = list(map(int, self.weights_up_to(middles)))
            for value, first, end in zip(self.exact(middles), firsts, ends, strict=True):
                total += value * (end - first)
            starts, stops = zip(*stretches, strict=True)
            stretches = [*zip(starts, firsts, strict=True), *zip(ends, stops, strict=True)]
        return total
