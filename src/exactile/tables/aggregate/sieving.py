"""Sieving a column while it is read, so that only the values near the wanted percentiles are held.

The first batches, which are spread through the file, set the brackets. The counts are exact, so a bracket
that misses is always noticed, and the file is then read again in the ordinary way.
"""

from collections.abc import Iterable, Sequence
from fractions import Fraction
from typing import Any

import numpy as np
from numpy.typing import NDArray

from exactile.columns.column import Column
from exactile.percentiles.sources.ordered import Ordered
from exactile.percentiles.sources.pieces.passes import BULK, KEEP, Sieve, take_sample
from exactile.percentiles.sources.pieces.source import Pieces
from exactile.percentiles.sources.source import Census, Ranked, RanksOf, Source, ranks_within
from exactile.tables.aggregate.grouped_values import GroupedValues, MissedError
from exactile.tables.aggregate.totals import Totals, totals

_SAMPLE_OF_A_BATCH = 4096
# A bracket reaches this many standard errors of the batches' mean to either side, and this share of the
# values further, which leaves room for an incident that the sample passed over.
_STANDARD_ERRORS, _SLACK = 4, 0.02
_BATCH_BYTES = 4 << 20
_LOWEST = -(2**63)


class SievedColumn(Source):
    """The values must be binary numbers of one type, with no NaNs."""

    def __init__(self, kept: GroupedValues, quantiles: Sequence[Fraction], batches: int, limit: int):
        """It plans after so many `batches`. A pass over what is `kept` holds up to `limit` values."""
        self._kept, self._quantiles, self._batches, self._limit = kept, quantiles, batches, limit
        self.total: Totals | None = None
        self.count = 0
        self._waiting: list[NDArray[Any]] = []
        self._sieve: Sieve | None = None

    def add(self, values: NDArray[Any]) -> NDArray[Any]:
        """Gives enough of the values for a histogram."""
        if not len(values):
            return values
        values = values.astype(np.float64, copy=False) if values.dtype.kind == "f" else values
        own = totals(values, np.array([len(values)]), as_written=False)
        self.total = self.total.joined(own) if self.total else own
        self.column, self.count = Column(values[:0].copy()), self.count + len(values)
        self._waiting.append(values)
        if self._sieve or len(self._waiting) == self._batches:
            self._sieve_those_waiting()
        return np.concatenate([own.lows, values[::256], own.highs])

    def each_slice(self) -> Iterable[Ordered]:
        raise MissedError

    def ranked(self, ranks_of: RanksOf) -> Ranked:
        roles, counts = self._sieve_those_waiting(is_last=True).roles, np.array([self.count])
        ranks = ranks_within(ranks_of, counts)[0]
        cells = self._cell_counts.cumsum().searchsorted(ranks, "right")
        if (roles[cells] != KEEP).any():
            raise MissedError
        among_kept = ranks - np.where(roles == KEEP, 0, self._cell_counts).cumsum()[cells]
        kept = Pieces.of(lambda: self._kept.pieces(np.arange(1)), Column(counts[:0]), self._limit)
        found = kept.ranked(lambda sizes: np.tile(among_kept, (len(sizes), 1)))
        return Ranked(Census(self.column, counts, np.zeros(1, np.int64)), found.ordinals)

    def _sieve_those_waiting(self, is_last: bool = False) -> Sieve:
        if not self._sieve:
            self._sieve = _plan(self._waiting, self._quantiles)
            self._cell_counts = np.zeros(len(self._sieve.roles), np.int64)
        while self._waiting:
            sieved = self._sieve(self._waiting.pop(), None)
            self._cell_counts += sieved.rows[:-1]
            self._kept.add(sieved.kept.joined(), None, None)
        if is_last or self._kept.pending_bytes > _BATCH_BYTES:
            self._kept.end_batch(1, np.dtype(np.int64))
        return self._sieve


def _plan(batches: Sequence[NDArray[Any]], quantiles: Sequence[Fraction]) -> Sieve:
    """The more the batches differ, the wider the brackets. Of sorted values, all are kept."""
    size = _SAMPLE_OF_A_BATCH
    samples = np.array([np.resize(take_sample(values, min(size, len(values))), size) for values in batches])
    pooled, brackets, kept_share = np.sort(samples, axis=None), [], 0.0
    for q in map(float, quantiles):
        shares = (samples <= pooled[int(q * (len(pooled) - 1))]).mean(axis=1)
        reach = _STANDARD_ERRORS * shares.std() / len(shares) ** 0.5 + _SLACK
        first = int(pooled[int((q - reach) * len(pooled))]) if q > reach else _LOWEST
        end = int(pooled[int((q + reach) * len(pooled))]) + 1 if q + reach < 1 else -_LOWEST
        brackets.append((first, end))
        kept_share += 2 * reach
    starts = sorted({_LOWEST, *(cut for bracket in brackets for cut in bracket)} - {-_LOWEST})
    roles = [KEEP if any(first <= start < end for first, end in brackets) else BULK for start in starts]
    return Sieve(np.array(starts[1:], np.int64), np.array(roles, np.uint8), 0, min(kept_share, 1))
