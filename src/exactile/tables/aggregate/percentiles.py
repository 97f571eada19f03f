"""The percentiles of a range of groups, and their confidence limits, in memory or in pieces."""

import math
from collections.abc import Callable, Iterable
from fractions import Fraction
from typing import Any

import numpy as np
from numpy.typing import NDArray

from exactile.columns.column import Column
from exactile.columns.weights import Weighting, read_weights
from exactile.notation.options import option
from exactile.percentiles.methods import Definition
from exactile.percentiles.options import Options
from exactile.percentiles.partition import Partition
from exactile.percentiles.quantiles import Quantiles
from exactile.percentiles.sources.memory import Memory
from exactile.percentiles.sources.source import Source
from exactile.percentiles.statistic import Reduction
from exactile.percentiles.statistics.percentiles import Percentiles
from exactile.tables.aggregate.grouped_values import Counts, GroupedValues, Piece, joined
from exactile.tables.aggregate.spill_file import most_kept
from exactile.tables.convert.column_types import ColumnType
from exactile.tables.request.errors import InputError

# A value, its weight, its group, and the selection's own copies of them.
_WORKING_BYTES_A_ROW = 64
_MOST_ROWS_AT_ONCE = 1 << 21


class Selector:
    """Gives a table of percentiles, a row for each group, and with a confidence one for each limit too."""

    def __init__(
        self,
        column: ColumnType,
        store: GroupedValues,
        quantiles: tuple[Fraction, ...],
        definition: Definition,
        exact: bool,
        confidence: Fraction | None,
        budget: int,
    ):
        if confidence and store.weight_dtype.kind == "f":
            raise InputError(
                f"an interval needs {option('weights')} that are repeat counts, and some are not whole"
            )
        default = None if exact else math.nan
        weighting: Weighting | None = "counts" if confidence else None
        self._options = Options(definition, "propagate", exact, default, weighting, column.as_written)
        self._statistic: Reduction = Percentiles(Quantiles(quantiles))
        if confidence:
            # It loads every reader of containers.
            from exactile.percentiles.statistics.interval import Intervals

            self._statistic = Intervals(Quantiles(quantiles), confidence)
        self._store = store
        self._most_kept = most_kept(budget)
        self.most_rows = min(max(budget // _WORKING_BYTES_A_ROW, 1 << 12), _MOST_ROWS_AT_ONCE)

    def in_memory(self, piece: Piece, counts: Counts) -> list[NDArray[Any]]:
        """`piece` has the groups side by side, with `counts` values each."""
        values, amounts = piece
        weights = None if amounts is None else read_weights(amounts)
        offsets = None if len(counts) == 1 else np.append(0, np.cumsum(counts))
        return self.tables(Memory(Partition(Column(values), weights, offsets=offsets)))

    def in_pieces(self, pieces: Callable[[], Iterable[Piece]]) -> list[NDArray[Any]]:
        """Of one group that is too large to bring together."""
        from exactile.percentiles.sources.pieces.source import Pieces  # A short run need not load it.

        return self.tables(Pieces.of(pieces, Column(np.empty(0, self._store.dtype)), self._most_kept))

    def pooled(self, groups: NDArray[np.intp]) -> list[NDArray[Any]]:
        """Of these groups' values taken together. There must be some."""
        if self._store.counts[groups].sum() > self.most_rows:
            return self.in_pieces(lambda: self._store.pieces(groups))
        piece = joined(self._store.pieces(groups))
        return self.in_memory(piece, np.array([len(piece[0])]))

    def tables(self, source: Source) -> list[NDArray[Any]]:
        solved = self._statistic.solve(self._options, source)
        values, *limits = (table.array(self._options.default) for table in solved[:3])
        if self._store.dtype.kind == "f":
            return [values, *(table.astype(np.float64) for table in limits)]
        whole = np.frompyfunc(lambda limit: limit if math.isinf(limit) else int(limit), 1, 1)
        return [values, *map(whole, limits)]
