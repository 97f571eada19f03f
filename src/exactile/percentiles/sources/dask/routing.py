"""A partition's rows by group, and the hashes that send a group to the same task from any partition."""

import numbers
import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from exactile.columns.column import Column
from exactile.columns.keys import encode_keys, is_missing
from exactile.columns.labels import paired_with
from exactile.columns.ordinals import Array, DType
from exactile.percentiles.sources.dask.partitions import read_partition
from exactile.percentiles.sources.pieces.passes import fingerprint

# A column for each part of the key, in the user's own container, so that joining the keys of several
# partitions keeps their categories, time zones and gaps.
Keys = list[Any]

_MIXER = np.uint64(0x9E3779B97F4A7C15)


@dataclass(frozen=True)
class GroupedRows:
    column: Column
    weights: Array | None
    codes: Array  # each row's group among `keys`
    keys: Keys
    hashes: Array  # of each group

    @staticmethod
    def read(dtype: DType | None, weighted: bool, values: Any, *others: Any) -> "GroupedRows":
        column, weights = read_partition(values, others[0] if weighted else None, dtype)
        columns = [paired_with(values, keys, "keys") for keys in others[weighted:]]
        codes, labels = encode_keys(columns)
        if len(codes) != len(column.values):
            raise ValueError(
                f"a partition has {len(column.values)} values and {len(codes)} keys; give one each"
            )
        hashes = np.zeros(len(labels[0]), np.uint64)
        for part in labels:
            hashes ^= _hash(part)
            hashes = (hashes ^ hashes >> np.uint64(32)) * _MIXER
        return GroupedRows(column, weights, codes, take(columns, example_rows(codes, len(hashes))), hashes)

    @staticmethod
    def joined(parts: Sequence["GroupedRows"]) -> "GroupedRows":
        """All their rows, with one group for each distinct key."""
        keys = join([part.keys for part in parts])
        groups, labels = encode_keys(keys)
        examples = example_rows(groups, len(labels[0]))
        renumbered = np.split(groups, np.cumsum([len(part.hashes) for part in parts[:-1]], dtype=int))
        codes = np.concatenate([own[part.codes] for own, part in zip(renumbered, parts, strict=True)])
        values = np.concatenate([part.column.values for part in parts])
        column = Column(values, np.concatenate([_absent(part.column) for part in parts]))
        amounts = [part.weights for part in parts if part.weights is not None]
        weights = np.concatenate(amounts) if amounts else None
        hashes = np.concatenate([part.hashes for part in parts])[examples]
        return GroupedRows(column, weights, codes, take(keys, examples), hashes)

    def only(self, rows: Array, groups: Array, places: Array) -> "GroupedRows":
        """These `rows`, which make up these `groups`. `places` has the new code of each of those groups."""
        weights, codes = None if self.weights is None else self.weights[rows], places[self.codes[rows]]
        column = Column(self.column.values, self.column.absent).map(lambda array: array[rows])
        return GroupedRows(column, weights, codes, take(self.keys, groups), self.hashes[groups])

    def largest(self, count: int, sizes: Array | None = None) -> "GroupedRows":
        """A row for each of the `count` largest groups, holding its count of rows, or its `sizes`."""
        totals = np.bincount(self.codes, sizes, len(self.hashes)).astype(np.int64)
        top = totals.argpartition(-count)[-count:] if len(totals) > count else np.arange(len(totals))
        keys = take(self.keys, top)
        return GroupedRows(Column(totals[top]), None, np.arange(len(top)), keys, self.hashes[top])

    def fingerprint(self) -> int:
        return fingerprint(self.column.values, self.column.absent, self.weights, self.hashes[self.codes])

    def find(self, key: Keys, hashed: int) -> int:
        """The code of the group with this one-row key, or -1."""
        for code in np.flatnonzero(self.hashes == np.uint64(hashed)):
            if encode_keys(join([key, take(self.keys, [code])]))[0].max() == 0:
                return int(code)
        return -1


def _absent(column: Column) -> Array:
    return np.zeros(len(column.values), bool) if column.absent is None else column.absent


def example_rows(codes: Array, count: int) -> Array:
    rows = np.empty(count, np.int64)
    rows[codes] = np.arange(len(codes))
    return rows


def take(keys: Sequence[Any], rows: Any) -> Keys:
    return [column.iloc[rows] if hasattr(column, "iloc") else column[rows] for column in keys]


def join(parts: Sequence[Keys]) -> Keys:
    """Empty parts are passed over, since their types may be a guess."""
    filled = [part for part in parts if len(part[0])] or parts[:1]
    return [_join_column(columns) for columns in zip(*filled, strict=True)]


def _join_column(columns: Sequence[Any]) -> Any:
    if isinstance(columns[0], np.ndarray):
        return (np.ma if any(map(np.ma.isMaskedArray, columns)) else np).concatenate(columns)
    import pandas as pd

    return pd.concat([pd.Series(column) for column in columns], ignore_index=True)


def _hash(labels: Array) -> Array:
    """Equal keys hash alike whatever type a partition holds them in; a gap makes ints objects."""
    if labels.dtype.kind in "mM":
        labels = np.where(np.isnat(labels), np.nan, labels.astype(f"{labels.dtype.kind}8[us]").view(np.int64))
    elif labels.dtype.kind not in "biuf":
        labels = np.array([_as_number(label) for label in labels.tolist()], np.float64)
    floats = labels.astype(np.float64) + 0.0
    hashes: Array = np.where(np.isnan(floats), np.inf, floats).view(np.uint64)
    return hashes


def _as_number(label: Any) -> float:
    if is_missing(label):
        return np.nan
    if isinstance(label, numbers.Number):
        return float(max(-1e308, min(label, 1e308))) if abs(label) != np.inf else float(label)  # type: ignore[arg-type,call-overload]
    return zlib.crc32(str(label).encode(errors="replace"))  # `hash` of text differs between processes
