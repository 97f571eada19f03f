"""Seeded train and test sets that never separate related records."""

import hashlib
from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from exactile.cases.record import Record, Source, load

# Copies of one record are related too.
_LINKS = ("id", "family", "evaluation_group")


class Split(NamedTuple):
    train: list[Record]
    test: list[Record]


def split(records: Source | Iterable[Source], *, test_share: float = 0.2, seed: int = 0) -> Split:
    """Put about `test_share` of the records in the test set, a whole group at a time.

    The result depends on the seed and the records, not on their order. Neither set is empty
    where there are two groups and `test_share` is neither 0 nor 1.
    """
    if not 0 <= test_share <= 1:
        raise ValueError(f"test_share={test_share} is outside [0, 1]; for a fifth pass 0.2")
    loaded = load(records)

    def lot(group: list[Record]) -> bytes:
        return hashlib.sha256(f"{seed} {min(r.id for r in group)!a}".encode()).digest()

    groups = sorted(related(loaded), key=lot)
    wanted, train, test = test_share * len(loaded), [], []
    size = 0
    for group in groups:
        if abs(size + len(group) - wanted) < abs(size - wanted):
            test.append(group)
            size += len(group)
        else:
            train.append(group)
    if len(groups) > 1 and 0 < test_share < 1 and not (train and test):
        full, empty = (train, test) if train else (test, train)
        empty.append(full.pop(full.index(min(full, key=len))))
    return Split(
        *(sorted((r for group in side for r in group), key=lambda r: r.id) for side in (train, test))
    )


def related(records: list[Record]) -> list[list[Record]]:
    """The groups of records that are linked, directly or through others, by a shared key."""
    keys = [[(name, record.text(name)) for name in _LINKS if record.text(name)] for record in records]
    holders = defaultdict(list)
    for index, own in enumerate(keys):
        for key in own:
            holders[key].append(index)
    groups, placed = [], set()
    for start in range(len(records)):
        group, waiting = [], [start]
        while waiting:
            if (index := waiting.pop()) not in placed:
                placed.add(index)
                group.append(records[index])
                waiting += [other for key in keys[index] for other in holders.pop(key, ())]
        if group:
            groups.append(group)
    return groups
