"""astropy's and pint's quantities: their bare numbers, the box that puts the unit back, and conversions."""

import functools
import math
import numbers
from collections.abc import Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from typing import Any

import numpy as np

from exactile.columns.column import Box, Column
from exactile.columns.frames import library_of
from exactile.columns.numbers import exact_items, holds_whole_floats
from exactile.columns.ordinals import Array
from exactile.exact.rounding import to_float


@dataclass(frozen=True)
class UnitBox(Box):
    unit: Any
    library: str

    @property
    def name(self) -> str:
        """Such as km or m / s."""
        return format(self.unit, "~") if self.library == "pint" else str(self.unit)

    def array(self, results: Array) -> Array:
        if split_unit(results):
            return results
        if results.dtype == object and not all(isinstance(item, numbers.Number) for item in results.flat):
            # A default that is no number can't be in a quantity, so each number gets the unit by itself.
            boxed = np.empty(results.shape, object)
            for index, item in np.ndenumerate(results):
                boxed[index] = self.scalar(item)
            return boxed
        quantity: Array = self.attach(results)
        return quantity

    def scalar(self, result: Any) -> Any:
        return self.attach(result) if isinstance(result, numbers.Number) else result

    def of_differences(self) -> Box:
        """A difference of degrees Celsius, or of magnitudes, is in another unit than they are."""
        one = self.attach(1.0)
        return (split_unit(one - one) or (None, self))[1]

    def attach(self, magnitudes: Any) -> Any:
        if self.library == "pint":
            return (1 * self.unit**0).__class__(magnitudes, self.unit)
        from astropy.units import Quantity

        array = np.asarray(magnitudes)
        return Quantity(array, self.unit, dtype=array.dtype, subok=True)


def split_unit(source: Any) -> tuple[Any, UnitBox] | None:
    """The bare numbers of a quantity, mask and all, and its box. None for anything else."""
    library = library_of(source)
    if library == "pint" and hasattr(source, "magnitude"):
        return source.magnitude, UnitBox(source.units, library)
    if library == "astropy" and isinstance(source, np.ndarray) and getattr(source, "unit", None) is not None:
        return source.value, UnitBox(source.unit, library)  # type: ignore[attr-defined]
    return None


def in_unit_of(column: Column, box: Box, name: str) -> Column:
    """`column`, which is called `name`, in the unit of `box`. Each number is rounded once at most."""
    own, wanted = (side if isinstance(side, UnitBox) else None for side in (column.box, box))
    if own is None and wanted is None:
        return column
    if own is None or wanted is None:
        if column.holds_times:
            raise TypeError(
                f"{name} holds times, beside a quantity; give both as times, or both as quantities"
            )
        _check_bare_numbers(column, own or wanted, name)
        return replace(column, box=box)
    if own.library != wanted.library:
        raise TypeError(
            f"{name} is a quantity of {own.library}, beside one of {wanted.library}; use one library"
        )
    if own.unit != wanted.unit:
        try:
            factor = _factor(own, wanted)
        except (TypeError, ValueError):
            raise TypeError(
                f"{name} {_described(own)}, which can't be converted to a number that {_described(wanted)}; "
                "give both units of one kind, or both none"
            ) from None
        if factor is None:  # a shifted or logarithmic scale, such as degrees Celsius
            values = _convert(_scaled(column, Fraction(1)), own, wanted)
        else:
            values = _scaled(column, factor)
        column = replace(column, values=np.asarray(values), codebook=None, objects=None)
    return replace(column, box=box)


def _check_bare_numbers(column: Column, box: UnitBox | None, name: str) -> None:
    """`column` is a quantity beside bare numbers, or the other way round."""
    if box is None or box.unit == box.unit**0 or (_needs_no_unit(column) and box.of_differences() == box):
        return
    raise TypeError(
        f"{name}: a number with no unit meets one in {box.name}; give both sides a unit, or neither"
    )


def in_finest_unit(columns: Sequence[Column], names: Sequence[str]) -> list[Column]:
    """Converting to the smallest unit among them multiplies, which seldom needs any rounding."""
    boxes = list(dict.fromkeys(column.box for column in columns if isinstance(column.box, UnitBox)))
    if not boxes:
        return list(columns)
    finest = boxes[0]
    for box in boxes[1:]:
        try:
            finest = box if (_factor(finest, box) or 1) > 1 else finest
        except (TypeError, ValueError):
            break  # `in_unit_of` names the column at fault
    return [in_unit_of(column, finest, name) for column, name in zip(columns, names, strict=True)]


def _needs_no_unit(column: Column) -> bool:
    """Zero, NaN and the infinities are the same in any unit."""
    return all(item is None or item == 0 or isinstance(item, float) for item in exact_items(column))


def _described(box: UnitBox) -> str:
    return "has no unit" if box.unit == box.unit**0 else f"is in {box.name}"


def _convert(magnitudes: Any, own: UnitBox, wanted: UnitBox) -> Any:
    quantity = own.attach(magnitudes)
    return quantity.m_as(wanted.unit) if own.library == "pint" else quantity.to_value(wanted.unit)


@functools.lru_cache(maxsize=256)
def _factor(own: UnitBox, wanted: UnitBox) -> Fraction | None:
    """What turns one unit into the other, or None if no product does."""
    with np.errstate(all="ignore"):
        one, two = (float(_convert(number, own, wanted)) for number in (1.0, 2.0))
    if not (one > 0 and two == 2 * one):
        return None
    # The libraries work the factor out in floats. Its definition is a short decimal, one way or the other.
    short = [Fraction(f"{one:.12g}"), 1 / Fraction(f"{1 / one:.12g}")]
    return next((factor for factor in short if math.isclose(factor, one, rel_tol=2**-49)), Fraction(one))


def _scaled(column: Column, factor: Fraction) -> Array:
    top, bottom = factor.as_integer_ratio()
    if min(top, bottom) == 1 and top * bottom < 2**53 and holds_whole_floats(column):
        return column.values.astype(np.float64) * top / bottom  # one of the two changes nothing
    items = [math.nan if item is None else to_float(item * factor) for item in exact_items(column)]
    return np.array(items).reshape(column.values.shape)
