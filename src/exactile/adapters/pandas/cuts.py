"""`pd.qcut`'s rules, over exact bins: what becomes of equal edges, and the bins' labels."""

import numbers
from fractions import Fraction
from typing import Any

import numpy as np
import pandas as pd

from exactile.percentiles.options import Options
from exactile.percentiles.partition import Partition
from exactile.percentiles.quantiles import Quantiles
from exactile.percentiles.results import Results
from exactile.percentiles.sources.memory import Memory
from exactile.percentiles.statistics.bins import Bins
from exactile.percentiles.statistics.percentiles import Percentiles


class Cuts(Bins):
    """Bins whose edges must differ, unless those that repeat are dropped."""

    def __init__(self, q: Any, duplicates: str) -> None:
        if duplicates not in ("raise", "drop"):
            raise ValueError(f"duplicates={duplicates!r} is not one of 'raise' and 'drop'")
        super().__init__(q)
        self.edges = (
            [Fraction(edge, int(q)) for edge in range(int(q) + 1)] if isinstance(q, numbers.Integral) else q
        )
        self._drops = duplicates == "drop"

    def solve(self, options: Options, partition: Partition) -> Results:
        results = super().solve(options, partition)
        if len(self.edges) == 2:
            return results
        (edges,) = Percentiles(Quantiles.read(self.edges, 1)).solve(options, Memory(partition))
        repeats = edges.values[:, 1:] == edges.values[:, :-1]
        if edges.missing is not None:
            repeats &= ~edges.missing[:, 1:]
        if not repeats.any():
            return results
        if not self._drops:
            raise ValueError(
                f"Bin edges must be unique, and {edges.values[:, 1:][repeats][0]} is more than one; "
                "pass duplicates='drop', or use exactile.qcut, which leaves such bins empty"
            )
        # A value on the lowest edge goes to the first bin that is left, if there is one.
        kept = (~repeats).cumsum(axis=1)
        renumbered = np.where(kept[:, -1:] > 0, np.maximum(kept - 1, 0), -1)
        bins = np.where(results.values < 0, -1, renumbered[partition.row_slices(), results.values])
        return results._replace(values=bins, missing=bins < 0)


def labelled(bins: Any, dtype: Any, labels: Any) -> Any:
    """A Series or a frame of bin numbers, as the categories of `dtype`."""
    if bins.ndim == 2:
        return bins.apply(labelled, args=(dtype, labels))
    codes = bins.to_numpy()
    codes = np.nan_to_num(codes, nan=-1).astype(np.int64) if codes.dtype.kind == "f" else codes
    if labels is not None:  # they may be categories in another order
        codes = np.append(dtype.categories.get_indexer(labels), -1)[codes]
    return pd.Series(
        pd.Categorical.from_codes(codes, dtype=dtype, validate=False), bins.index, name=bins.name
    )
