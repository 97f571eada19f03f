"""Planning a sieve: from a sample, the cuts that should bracket each wanted rank."""

from typing import NamedTuple

import numpy as np

from exactile import _kernel
from exactile.columns.ordinals import Array
from exactile.percentiles.sources.pieces.passes import BULK, COUNT, KEEP

# Under this share of the values, a cell costs less to sieve twice than to give a band of its own.
_BULK_SHARE = 0.06
# A sample says little about where weight lies, so weighted data is cut into this many even cells.
_GRID_CELLS = 256


class Target(NamedTuple):
    """A cell, from ordinal `first` up to `end`, known to hold wanted ranks at these shares of its weight."""

    first: int
    end: int
    rows: int
    shares: list[float]


class Cells(NamedTuple):
    cuts: Array
    roles: Array
    expected: float  # how many values it should keep


def bracket(targets: list[Target], sample: Array, lowest: int, narrowing: bool) -> Cells:
    """Keep a stretch around each wanted rank. `sample` is sorted."""
    cuts: set[int] = set()
    stretches = []
    for target in targets:
        inside = _inside(sample, target)
        size = len(inside)
        for share in target.shares:
            low, high = _kernel.bracket_in_sample(size, share)
            first = int(inside[low]) if low >= 0 else target.first
            end = int(inside[high]) + 1 if high < size else target.end
            stretches.append((first, end))
            cuts.update(_ties(inside, max(low, 0)), _ties(inside, min(high, size - 1)))
            if narrowing and size:
                cuts.add(int(inside[min(int(share * size), size - 1)]))
    return _plan(targets, sample, lowest, cuts, stretches, narrowing)


def grid(targets: list[Target], sample: Array, lowest: int, narrowing: bool) -> Cells:
    """Cut each target evenly. The first pass keeps nothing, since any cell may hold the weight."""
    cuts: set[int] = set()
    for target in targets:
        inside = _inside(sample, target)
        cells = max(4, _GRID_CELLS // len(targets), 8 * len(target.shares))
        for position in range(0, len(inside), max(1, len(inside) // cells)):
            cuts.update([int(inside[position]), *_ties(inside, position)])
    stretches = [(target.first, target.end) for target in targets] if narrowing else []
    return _plan(targets, sample, lowest, cuts, stretches, narrowing)


def keep_whole(targets: list[Target], lowest: int) -> Cells:
    stretches = [(target.first, target.end) for target in targets]
    return _plan(targets, np.empty(0, np.int64), lowest, set(), stretches, narrowing=False)


def _inside(sample: Array, target: Target) -> Array:
    return sample[
        sample.searchsorted(np.int64(target.first)) : sample.searchsorted(np.int64(target.end - 1), "right")
    ]


def _ties(inside: Array, position: int) -> tuple[int, ...]:
    """Cuts that give a repeated value a cell of its own, where it is counted and not kept."""
    around = inside[max(position - 1, 0) : position + 2].tolist()
    if not around or around.count(value := int(inside[position])) < 2:
        return ()
    return value, value + 1


def _plan(
    targets: list[Target],
    sample: Array,
    lowest: int,
    cuts: set[int],
    stretches: list[tuple[int, int]],
    narrowing: bool,
) -> Cells:
    cuts.update(end for stretch in stretches for end in stretch)
    for target in targets:
        # Halving a cell as well bounds the passes at 64, however the samples mislead.
        cuts.update([target.first, target.end, (target.first + target.end) // 2] if narrowing else [])
    starts = np.array(sorted({lowest} | {cut for cut in cuts if cut < -lowest}), np.int64)
    lasts = np.append(starts[1:] - 1, -lowest - 1)
    sampled = np.diff(sample.searchsorted(starts), append=len(sample))

    roles = np.where(sampled < _BULK_SHARE * len(sample), COUNT, BULK).astype(np.uint8)
    roles[[0, -1]] = BULK
    kept = np.zeros(len(starts), bool)
    for first, end in stretches:
        kept[starts.searchsorted(first) : lasts.searchsorted(end - 1) + 1] = True
    kept &= starts < lasts
    roles[kept] = KEEP

    expected = 0.0
    for target in targets:
        cells = slice(starts.searchsorted(target.first), lasts.searchsorted(target.end - 1) + 1)
        expected += target.rows * (sampled[cells][kept[cells]].sum() + 1) / (sampled[cells].sum() + 1)
    return Cells(starts[1:], roles, expected)
