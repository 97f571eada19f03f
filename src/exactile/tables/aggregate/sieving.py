"""Sieving a column while it is read, so that only the values near the wanted percentiles are held.

The first batches, which are spread through the file, set the brackets. The counts are exact, so a bracket
that misses is always noticed, and the file is then read again in the ordinary way.
"""

from collections.abc import Iterable, Sequence
from fractions import Fraction
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from exactile.columns.column import Column
from exactile.percentiles.sources.ordered import Ordered
from exactile.percentiles.sources.pieces.passes import BULK, KEEP, Sieve, Sieved, take_sample
from exactile.percentiles.sources.pieces.source import Pieces
from exactile.percentiles.sources.source import Census, Ranked, RanksOf, Source, ranks_within
from exactile.tables.aggregate.grouped_values import GroupedValues, MissedError
from exactile.tables.aggregate.spill_file import Kept
from exactile.tables.aggregate.totals import Totals, totals
from exactile.tables.read.batches import ColumnValues

_SAMPLE_OF_A_BATCH = 4096
# A bracket reaches this many standard errors of the batches' mean to either side, and this share of the
# values further, which leaves room for an incident that the sample passed over.
_STANDARD_ERRORS, _SLACK = 4, 0.02
_BATCH_BYTES = 4 << 20
_LOWEST = -(2**63)


class Digest(NamedTuple):
    """What is needed of one batch."""

    size: int
    total: Totals
    sample: NDArray[Any]  # enough for a histogram
    values: NDArray[Any] | Sieved  # whole, if there were no brackets yet


class SievedColumn(Source):
    """The values must be binary numbers of one type."""

    def __init__(self, kept: GroupedValues, quantiles: Sequence[Fraction], batches: int, limit: int):
        """It plans after so many `batches`. A pass over what is `kept` holds up to `limit` values."""
        self._kept, self._quantiles, self._batches, self._limit = kept, quantiles, batches, limit
        self.total: Totals | None = None
        self.count = 0
        self._waiting: list[Kept] = []
        self._samples: list[NDArray[Any]] = []
        self._sieve: Sieve | None = None

    def digest(self, column: ColumnValues) -> Digest | None:
        """Any thread may do this."""
        if not len(values := column.only_present()):
            return None
        if column.as_written:
            raise MissedError  # A difference of decimals looks binary in a batch that has no values.
        values = values.astype(np.float64, copy=False) if values.dtype.kind == "f" else values
        total = totals(values, np.array([len(values)]), as_written=False)
        sample = np.concatenate([total.lows, values[::256], total.highs])
        return Digest(len(values), total, sample, self._sieve(values, None) if self._sieve else values)

    def add(self, digest: Digest) -> None:
        self.total = self.total.joined(digest.total) if self.total else digest.total
        self.column, self.count = Column(digest.sample[:0]), self.count + digest.size
        if isinstance(values := digest.values, Sieved):
            self._keep(values)
        elif self._sieve:
            self._keep(self._sieve(values, None))
        else:
            sample = take_sample(values, min(_SAMPLE_OF_A_BATCH, len(values)))
            self._samples.append(np.resize(sample, _SAMPLE_OF_A_BATCH))
            self._waiting.append(self._kept.spill_file.put(values))
            if len(self._waiting) == self._batches:
                self._start()

    def each_slice(self) -> Iterable[Ordered]:
        raise MissedError

    def ranked(self, ranks_of: RanksOf) -> Ranked:
        roles, counts = (self._sieve or self._start()).roles, np.array([self.count])
        self._kept.end_batch(1, np.dtype(np.int64))
        ranks = ranks_within(ranks_of, counts)[0]
        cells = self._cell_counts.cumsum().searchsorted(ranks, "right")
        if (roles[cells] != KEEP).any():
            raise MissedError
        among_kept = ranks - np.where(roles == KEEP, 0, self._cell_counts).cumsum()[cells]
        kept = Pieces.of(lambda: self._kept.pieces(np.arange(1)), Column(counts[:0]), self._limit)
        found = kept.ranked(lambda sizes: np.tile(among_kept, (len(sizes), 1)))
        return Ranked(Census(self.column, counts, np.zeros(1, np.int64)), found.ordinals)

    def _start(self) -> Sieve:
        sieve = self._sieve = _plan(np.array(self._samples), self._quantiles)
        self._cell_counts = np.zeros(len(sieve.roles), np.int64)
        while self._waiting:
            self._keep(sieve(self._kept.spill_file.get(self._waiting.pop()), None))
        return sieve

    def _keep(self, sieved: Sieved) -> None:
        self._cell_counts += sieved.rows[:-1]
        self._kept.add(sieved.kept.joined(), None, None)
        if self._kept.pending_bytes > _BATCH_BYTES:
            self._kept.end_batch(1, np.dtype(np.int64))


def _plan(samples: NDArray[Any], quantiles: Sequence[Fraction]) -> Sieve:
    """`samples` has a row for each batch. The more they differ, the wider the brackets, up to all values."""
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
