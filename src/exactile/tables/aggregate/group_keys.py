"""The keys of the groups once the scan is over: what their texts mean, and the order that they come in."""

import datetime as dt
import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, Literal, TypeAlias

import numpy as np
from numpy.typing import NDArray

from exactile._kernel import Cells
from exactile._records import frozen_record
from exactile.tables.read.cells import State, parse_numbers
from exactile.tables.request import times
from exactile.tables.scan.keys import Grouper, KeyColumn

Label: TypeAlias = str | int | float | bool | None
Meaning: TypeAlias = Literal["interval", "whole", "decimal", "truth", "text"]
Places: TypeAlias = NDArray[np.intp]

_DECIMAL = re.compile(r"-?\d{1,30}(\.\d*)?(e[+-]?\d{1,3})?", re.ASCII)
_WHOLE = re.compile(r"0|-?[1-9]\d{0,29}", re.ASCII)
_READERS: dict[Meaning, Any] = {"whole": int, "decimal": float, "truth": "true".__eq__, "text": str}


def meaning_of(texts: Sequence[str]) -> Meaning:
    """Labels are numbers only if none would lose its spelling, as 007 and 1.10 would."""
    if all(map(_WHOLE.fullmatch, texts)):
        return "whole"
    if all(map(_DECIMAL.fullmatch, texts)):
        faithful = all(repr(float(text)).removesuffix(".0") == text.removesuffix(".0") for text in texts)
        return "decimal" if faithful and len(set(map(float, texts))) == len(set(texts)) else "text"
    return "truth" if set(texts) <= {"true", "false"} else "text"


def labels_of(texts: Sequence[str]) -> list[Label]:
    """What the cells of one column stand for, with None for an empty one."""
    read = _READERS[meaning_of([text for text in texts if text])]
    return [read(text) if text else None for text in texts]


@frozen_record
class Key:
    """One key column. Group i has the key `distinct[ranks[i]]`, or a missing one past the end."""

    name: str
    meaning: Meaning
    distinct: NDArray[Any]  # in order: texts, or int64 for whole numbers and for the starts of intervals
    ranks: NDArray[np.int32]
    zone: dt.tzinfo = dt.UTC
    every: int = 0  # the length of an interval
    empty_column: Any = None  # an Arrow column of its type, where the sources have types

    def texts(self, places: Places) -> list[str | None]:
        return self._spelled(places, str)

    def labels(self, places: Places) -> list[Label]:
        return self._spelled(places, _READERS.get(self.meaning))

    def _spelled(self, places: Places, read: Any) -> list[Any]:
        used, which = np.unique(self.ranks[places], return_inverse=True)
        present = self.distinct[used[used < len(self.distinct)]].tolist()
        spelled = np.full(len(used), None)
        spelled[: len(present)] = [
            times.iso_text(item, self.zone) if self.every else read(item) for item in present
        ]
        return list(spelled[which])


@frozen_record
class GroupKeys:
    """The keys of every group, in their order. A group's position in that order is its *place*."""

    columns: Sequence[Key]
    size: int

    @property
    def time(self) -> Key | None:
        return self.columns[0] if self.columns and self.columns[0].every else None

    @property
    def by(self) -> Sequence[Key]:
        return self.columns[1:] if self.time else self.columns

    def series(self) -> NDArray[np.intp]:
        """A number for each place, in order, that is the same where the keys differ only in their time."""
        numbers = np.zeros(self.size, np.intp)
        for key in self.by:
            numbers = np.unique(numbers * (len(key.distinct) + 1) + key.ranks, return_inverse=True)[1]
        return numbers

    def texts(self) -> list[tuple[str | None, ...]]:
        """The keys of each place."""
        return list(zip(*(key.texts(np.arange(self.size)) for key in self.columns), strict=True)) or [()]

    def only(self, names: Sequence[str]) -> "GroupKeys":
        return GroupKeys([key for key in self.columns if key.name in names], self.size)

    def take(self, places: Places) -> "GroupKeys":
        return GroupKeys([replace(key, ranks=key.ranks[places]) for key in self.columns], len(places))


def in_key_order(
    grouper: Grouper, groups: NDArray[np.intp], empty_columns: Mapping[str, Any]
) -> tuple[NDArray[np.intp], GroupKeys]:
    """`groups` sorted by their keys, with a missing key last, and those keys."""
    keys = [
        _decode(column, codes, empty_columns.get(column.name))
        for column, codes in zip(grouper.columns, grouper.key_codes(groups), strict=True)
    ]
    order = np.lexsort([key.ranks for key in reversed(keys)]) if keys else np.arange(len(groups))
    return groups[order], GroupKeys(keys, len(groups)).take(order)


def _decode(column: KeyColumn, codes: NDArray[Any], empty_column: Any) -> Key:
    occurs = np.zeros(len(column.labels), bool)
    occurs[codes] = True
    cells = column.labels.cells().take(used := np.flatnonzero(occurs))
    # A million ids are many times smaller and quicker to sort as integers than as texts.
    parsed = parse_numbers(cells, ".", ())
    present = ~parsed.mask(State.MISSING)
    distinct: NDArray[Any] = parsed.array[present]
    meaning: Meaning
    if distinct.dtype == np.int64 and _spell(distinct, cells, parsed.has(State.BAD)):
        meaning, order = "interval" if column.every else "whole", np.argsort(distinct)
        distinct *= column.tick
    else:
        distinct = np.array(cells.texts(), object)
        distinct = distinct[present := distinct != ""]
        texts = distinct.tolist()
        meaning, order = meaning_of(texts), _text_order(texts)
    ranks = np.full(len(occurs), len(order), np.int32)
    ranks[used[present][order]] = np.arange(len(order))
    return Key(
        column.name, meaning, distinct[order], ranks[codes], column.zone, column.every or 0, empty_column
    )


def _spell(integers: NDArray[np.int64], cells: Cells, any_text: bool) -> bool:
    """Whether these integers are spelled exactly as the cells that are not empty."""
    return not any_text and Cells.of_integers(integers).joined() == cells.joined()


def _text_order(texts: Sequence[str]) -> NDArray[np.intp]:
    """Numbers come by size, however they are spelled."""
    sizes: Sequence[Any] = texts
    if all(map(_WHOLE.fullmatch, texts)):
        sizes = [int(text) for text in texts]
    elif all(map(_DECIMAL.fullmatch, texts)):
        sizes = [(float(text), text) for text in texts]
    return np.array(sorted(range(len(texts)), key=sizes.__getitem__), np.intp)
