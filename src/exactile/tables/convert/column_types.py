"""Which columns are reported, and the one type that each keeps across batches and files."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import field
from typing import Any

import numpy as np

from exactile._records import record
from exactile.notation.options import option
from exactile.notation.text import listed, quoted
from exactile.tables.convert.converted import Converted
from exactile.tables.convert.numbers import large_integer, mixed_column
from exactile.tables.read.batches import ColumnValues, Source, ValueKind
from exactile.tables.request.errors import InputError
from exactile.tables.request.names import find_name, folded

NOT_NUMERIC = "left out as not numeric"


class NoDataError(ValueError):
    """The input has no rows, and no header either."""


@record
class ColumnType:
    name: str
    kind: ValueKind = "number"
    unit: str | None = None  # of the results: "s" for durations, else such as "ms", "B", "%" or "$"
    dtypes: set[np.dtype[Any]] = field(default_factory=set)
    readings: set[bool] = field(default_factory=set)  # `as_written`, for each batch of floats
    large_integer: int | None = None
    of_benchmarks: bool = False
    _unit_in_cells: bool = False
    _has_bare_numbers: bool = False

    @property
    def has_values(self) -> bool:
        return bool(self.dtypes)

    @property
    def as_written(self) -> bool:
        return True in self.readings

    @property
    def chose_its_unit(self) -> bool:
        """Whether the unit is one that the user may never have seen, in the input or in a table."""
        return bool(self.unit) and (self._unit_in_cells or self.of_benchmarks)

    @property
    def dtype(self) -> np.dtype[Any]:
        """The 8-byte type that holds every value."""
        return np.dtype(
            np.float64 if self.readings else np.uint64 if self.dtypes == {np.dtype(np.uint64)} else np.int64
        )

    @property
    def float_dtype(self) -> np.dtype[Any]:
        """The narrowest float that holds every value. A typed threshold is compared in that width."""
        return np.result_type(np.float16, *self.dtypes)

    def add(self, values: ColumnValues, source: str) -> None:
        if not len(values.array) or (values.present is not None and not values.present.any()):
            return
        if self.has_values and values.kind != self.kind:
            raise InputError(
                f"column {quoted(self.name)} has {self.kind}s at first, and {values.kind}s in {source}"
            )
        self.kind = values.kind
        self._add_unit(values, source)
        large = large_integer(values)
        self.dtypes.add(values.array.dtype)
        if self.dtypes >= {np.dtype(np.uint64), np.dtype(np.int64)} and (large or self.large_integer):
            raise InputError(f"column {quoted(self.name)} pools signed with unsigned integers past 2**53")
        if values.array.dtype.kind == "f":
            self.readings.add(values.as_written)
        self.large_integer = self.large_integer or large
        if self.large_integer and self.readings:
            raise mixed_column(f"{source}: {self.large_integer} in column {quoted(self.name)}")

    def _add_unit(self, values: ColumnValues, source: str) -> None:
        """Bare numbers pool with a unit that is known from elsewhere, but not with one that cells spell."""
        unit = "s" if values.kind == "duration" else values.unit
        self._unit_in_cells |= values.unit_in_cells
        self._has_bare_numbers = self._has_bare_numbers or (
            unit is None and bool(values.only_present().any())
        )
        if unit and self.unit not in (None, unit):
            raise InputError(
                f"column {quoted(self.name)} is in {self.unit} at first, and in {unit} in {source}"
            )
        self.unit = unit or self.unit
        if self._unit_in_cells and self._has_bare_numbers:
            raise InputError(
                f"{source}: column {quoted(self.name)} has both bare numbers and cells with a unit",
                f"say what the bare numbers are with {option('unit')}",
            )


class ColumnTypes:
    """Batches are admitted in order. Unless columns were named, each is judged by its first values."""

    def __init__(
        self,
        named: Sequence[str],
        not_values: Sequence[str],
        ignored: set[str],
        notify: Callable[[str], object],
    ):
        self.found = {name: ColumnType(name) for name in named}
        self._named, self._not_values, self._ignored, self._notify = bool(named), not_values, ignored, notify
        self._text: dict[str, InputError] = {}  # the columns left out, and why
        self._remedy = ""
        self._shown_if_filled: set[str] = set()
        self._spellings: dict[str, str] = {}

    def admit(
        self, source: Source, names: Sequence[str], columns: Mapping[str, Converted]
    ) -> dict[str, ColumnValues]:
        if not self._named:
            self._shown_if_filled.update(source.shown_if_filled)
            self._remedy = source.remedy
            for name in names:
                if name in source.text_columns:
                    self._leave_out(
                        name, InputError(f"{source.name}: column {quoted(name)} is not of a numeric type")
                    )
        admitted = {}
        for name, converted in columns.items():
            if name in self._ignored:
                continue
            if not self._named and converted.bad is not None and converted.fault:
                self._leave_out(name, converted.fault)
                continue
            name = self._pooled_name(name, names)
            if name not in self.found:
                self.found[name] = ColumnType(name)
            self.found[name].add(converted.values, source.name)
            admitted[name] = converted.values
        return admitted

    def _pooled_name(self, name: str, names: Collection[str]) -> str:
        """The name under which an earlier file had this column."""
        if self._named or name in self.found:
            return name
        earlier = self._spellings.setdefault(folded(name), name)
        return name if earlier in names else earlier

    def _leave_out(self, name: str, fault: InputError) -> None:
        if name in self.found and self.found.pop(name).has_values:
            raise fault
        self._ignored.add(name)
        self._text[name] = fault

    def finish(self, names: Collection[str]) -> None:
        """`names` are the first file's columns, whose spelling the results use."""
        shown = {
            name: own
            for name, own in self.found.items()
            if own.has_values or name not in self._shown_if_filled
        }
        if shown or self._text:
            self.found = shown
        keys = {find_name(name, self._text) for name in self._not_values}
        text = [name for name in self._text if name not in keys]
        if not self.found:
            raise InputError(
                f"no column is numeric among {listed(text or names)}"
                + (f" ({self._text[text[-1]].cause})" if text else ""),
                self._remedy
                or f"set the layout with {option('separator')} and {option('header_line')}, "
                f"or name times with {option('column')}",
            )
        if text:
            self._notify(f"{NOT_NUMERIC}: {listed(text)}")
        for column in self.found.values():
            column.name = (self._named and find_name(column.name, names)) or column.name
            if len(column.readings) > 1:
                self._notify(
                    f"column {quoted(column.name)} pools text with binary floats; all are read as decimals"
                )
