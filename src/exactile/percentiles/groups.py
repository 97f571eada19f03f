"""`Groups`: the labelled table of a statistic for each group."""

import shutil
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from exactile.columns import export
from exactile.columns.key_types import KeyType
from exactile.columns.keys import is_missing, key_columns
from exactile.columns.ordinals import Array
from exactile.columns.units import split_unit
from exactile.notation.layout import Field, html_of, lines_of
from exactile.notation.text import counted, printable

_MOST_ROWS_SHOWN, _ROWS_AT_AN_END = 60, 10


@dataclass(frozen=True, eq=False, repr=False)
class Groups:
    """What a statistic gives with `by`: a row for each group, in the order of the keys.

    Attributes:
        keys: An array of the keys, or a tuple of arrays if the keys were given as a tuple.
        counts: How many values each group has, leaving out absent and omitted ones. Whole-number
            weights count as that many values.
        values: The results, with a column for each if a group has several.
    """

    keys: Array | tuple[Array, ...]
    counts: Array
    values: Array
    _key_names: tuple[str, ...]
    _value_names: tuple[str, ...]
    # A pickle may lack these two, and then gets the defaults.
    _key_types: tuple[KeyType, ...] = ()
    _zone: Any = None  # of the values

    def __len__(self) -> int:
        return len(self.counts)

    def __repr__(self) -> str:
        lines = lines_of(self._fields(), shutil.get_terminal_size().columns)
        return "\n".join([*lines, self._caption()] if len(self) > _MOST_ROWS_SHOWN else lines)

    def _repr_html_(self) -> str:
        return html_of(self._fields(), self._caption())

    def to_pandas(self) -> Any:
        """A pandas DataFrame of the key columns, `count`, and a column such as `p95` for each result.

        The keys keep their type. A unit of the values is in the frame's `attrs["unit"]`.
        """
        frame = export.to_pandas(*self._columns())
        if quantity := split_unit(self.values):
            frame.attrs["unit"] = quantity[1].name
        return frame

    def to_polars(self) -> Any:
        """As `to_pandas`, for Polars, which has no place for a unit."""
        return export.to_polars(*self._columns())

    def _caption(self) -> str:
        return counted(len(self), "group")

    def _fields(self) -> list[Field]:
        """The table as it is shown: every row, or the first and the last few."""
        columns, types = self._columns()
        key_count = len(self._key_names)
        unit = f" ({quantity[1].name})" if (quantity := split_unit(self.values)) else ""
        fields = []
        for index, (name, array) in enumerate(columns.items()):
            is_key = index < key_count
            text = partial(_cell_text, is_key=is_key, zoned=name in types and types[name].zone is not None)
            if len(array) <= _MOST_ROWS_SHOWN:
                cells = list(map(text, array))
            else:
                cells = [*map(text, array[:_ROWS_AT_AN_END]), "...", *map(text, array[-_ROWS_AT_AN_END:])]
            title = printable(name + unit if index > key_count else name)
            fields.append(Field(title, cells, left=is_key, names_rows=is_key))
        return fields

    def _columns(self) -> tuple[dict[str, Array], dict[str, KeyType]]:
        keys = self.keys if isinstance(self.keys, tuple) else (self.keys,)
        values = self.values.reshape(len(self), len(self._value_names)).T
        columns: dict[str, Array] = {}
        names = [*self._key_names, "count", *self._value_names]
        for name, array in zip(names, [*keys, self.counts, *values], strict=True):
            while name in columns:
                name += "_"
            columns[name] = (split_unit(array) or [array])[0]
        types = dict(zip(columns, self._key_types or [KeyType()] * len(keys), strict=False))
        if self._zone is not None:
            types |= dict.fromkeys(list(columns)[len(keys) + 1 :], KeyType(zone=self._zone))
        return columns, types


@dataclass(frozen=True)
class GroupLabels:
    """The sorted keys of each key column, and what else `Groups` says about its rows."""

    by: Any  # as the caller gave it
    labels: tuple[Array, ...]
    types: tuple[KeyType, ...]
    zone: Any = None

    def groups(self, counts: Any, values: Array, names: tuple[str, ...]) -> Groups:
        several = key_columns(self.by)
        keys: Array | tuple[Array, ...]
        key_names: tuple[str, ...]
        if several is None:
            keys, key_names = self.labels[0], (_name_of(self.by) or "key",)
        else:
            keys = self.labels
            key_names = tuple(_name_of(column) or f"key_{index}" for index, column in enumerate(several))
        # Dask gives all text one type of its own, so pandas' default for text is what both can promise.
        types = tuple(
            KeyType() if getattr(kind.own, "name", None) == "string" else kind for kind in self.types
        )
        return Groups(keys, counts, values, key_names, names, types, self.zone)


def _name_of(column: Any) -> str | None:
    name = getattr(column, "name", None)
    # A Dask array's name is that of its tasks.
    return name if isinstance(name, str) and not hasattr(column, "numblocks") else None


def _cell_text(item: Any, is_key: bool, zoned: bool) -> str:
    if item is None or (is_key and is_missing(item)):
        return "(missing)" if is_key else "-"
    if isinstance(item, np.datetime64):
        return str(np.datetime_as_string(item, "auto", "UTC" if zoned else "naive"))
    return printable(str(item))
