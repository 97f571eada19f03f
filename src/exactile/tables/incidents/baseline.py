"""What is usual for each row: the percentiles of the rows that are like it in the fields that matter."""

import math
import re
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from exactile.percentiles.functions import percentile_by
from exactile.tables.incidents.fields import Field

LEVELS = (50, 85, 95, 98)

_MOST_FIELDS, _MOST_CELLS = 4, 100_000
_SMALLEST_CELL = 15  # one with fewer rows takes the percentiles of the wider cell around it
_LEAST_EVIDENCE = 6  # that a field matters, in standard deviations of chi-squared
_ROUTE = re.compile(r"(?<![a-z])(route|path|ur[il]|endpoint|label|name|operation|handler)s?$")
# These come of slowness, and so would explain it away.
_OUTCOME = re.compile(
    r"(?<![a-z])(status|response_?(code|message)|success|errors?|failed|level|severity|result|outcome|retries"
    r"|time(out)?|latency|duration|elapsed|delay|took|slow|[mun]s)(?![a-z])"
)


class Baseline:
    """Cells of rows, each field cutting those of the one before. `fitted` are the rows to learn from."""

    def __init__(self, values: NDArray[np.float64], fields: Sequence[Field], fitted: NDArray[np.intp]):
        self._values, self._sizes = values, [1]
        self.cells = np.zeros(len(values), np.int32)
        others = {index: field.codes[fitted] for index, field in enumerate(fields)}
        own = values[fitted]
        while len(self._sizes) <= _MOST_FIELDS:
            median, p85 = self.percentiles(fitted)[:2].take(self.cells[fitted], axis=1)
            grades = (own > median).astype(np.int32) + (own > p85)
            room = _MOST_CELLS // math.prod(self._sizes)
            evidence = {
                index: _dependence(codes, grades)
                for index, codes in others.items()
                if fields[index].size <= room
            }
            if max(evidence.values(), default=0) < _LEAST_EVIDENCE:
                break
            del others[index := max(evidence, key=evidence.__getitem__)]
            self._sizes.append(fields[index].size)
            self.cells *= fields[index].size
            self.cells += fields[index].codes

    def percentiles(self, rows: NDArray[np.intp]) -> NDArray[np.float64]:
        """For each of LEVELS, each cell's percentile among these rows."""
        values, cells, table = self._values[rows], self.cells[rows], np.zeros((1, len(LEVELS)))
        for depth, size in enumerate(self._sizes):
            table = np.repeat(table, size, axis=0)
            found = percentile_by(
                values, cells // math.prod(self._sizes[depth + 1 :]), LEVELS, method="inverted_cdf"
            )
            is_large = found.counts >= (_SMALLEST_CELL if depth else 1)
            table[np.asarray(found.keys)[is_large]] = found.values[is_large]
        return np.ascontiguousarray(table.T)


def share_told_by_time(field: Field, bins: NDArray[np.uint16], shuffled: NDArray[np.intp]) -> float:
    """How much of a field's entropy the time takes away: 1 for a date or a release, and 0 for most."""
    codes, own_bins = field.codes[shuffled[:50_000]], bins[shuffled[:50_000]]
    # Reversed bins show how much a small sample seems to tell by chance.
    by_chance = _entropy_left(codes, own_bins[::-1])
    return 1 - _entropy_left(codes, own_bins) / by_chance if by_chance else 0


def may_be_a_cause(field: Field, told_by_time: float) -> bool:
    """Whether a field may set what is usual. One that tells the time would make each change look usual."""
    name = re.sub("(?<=[a-z])(?=[A-Z])", "_", field.name).lower()
    if field.has_routes or _ROUTE.search(name):
        return True
    return told_by_time < 0.5 and not _OUTCOME.search(name)


def _crossed(codes: NDArray[Any], others: NDArray[Any]) -> NDArray[np.int64]:
    """How many rows have each code, by each of the others."""
    width = int(others.max()) + 1
    return np.bincount(
        codes.astype(np.intp) * width + others, minlength=(int(codes.max()) + 1) * width
    ).reshape(-1, width)


def _entropy_left(codes: NDArray[Any], known: NDArray[Any]) -> float:
    counts = _crossed(codes, known)
    shares = counts / np.maximum(counts.sum(axis=0), 1)
    return float(-(counts * np.log(np.where(counts, shares, 1))).sum())


def _dependence(codes: NDArray[Any], grades: NDArray[Any]) -> float:
    """Pearson's chi-squared, in standard deviations above its mean."""
    counts = _crossed(codes, grades)
    counts = counts[counts.any(axis=1)][:, counts.any(axis=0)]
    expected = np.outer(counts.sum(axis=1), counts.sum(axis=0)) / len(codes)
    freedom = max((counts.shape[0] - 1) * (counts.shape[1] - 1), 1)
    return float((((counts - expected) ** 2 / expected).sum() - freedom) / math.sqrt(2 * freedom))
