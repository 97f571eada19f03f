"""One column less another, exactly."""

from fractions import Fraction
from typing import Any

import numpy as np
from numpy.typing import NDArray

from exactile.notation.text import quoted
from exactile.tables.convert.converted import Converted, bad_in_any
from exactile.tables.convert.numbers import large_integer, mixed_column
from exactile.tables.read.batches import Batch, ColumnValues, ValueKind
from exactile.tables.request.errors import InputError

# Below this, no two decimals with the same number of places share a float64.
_DISTINCT_DECIMALS = 2**51


def difference(batch: Batch, name: str, left: Converted, right: Converted, unit: str | None) -> Converted:
    """Two times give a duration. `unit` is for numbers that have none."""
    sides = left.values, right.values
    masks = [side.present for side in sides if side.present is not None]
    present = np.logical_and.reduce(masks) if masks else None
    result = Converted(ColumnValues(np.zeros(batch.size, np.int64), present), *bad_in_any([left, right]))
    result.refusal = left.refusal or right.refusal
    if not result.values.count:
        return result
    units = {side.unit for side in sides if side.unit or any(own.unit_in_cells for own in sides)}
    if sides[0].kind != sides[1].kind or len(units) > 1:
        first, second = (f"{side.kind}s in {side.unit}" if side.unit else f"{side.kind}s" for side in sides)
        raise InputError(f"{batch.source.name}: {quoted(name)} would take {second} from {first}")
    arrays = [side.array if present is None else np.where(present, side.array, 0) for side in sides]
    floats = [side for side in sides if side.array.dtype.kind == "f"]
    if floats and (large := large_integer(sides[0]) or large_integer(sides[1])):
        raise mixed_column(f"{batch.source.name}: {large} in {quoted(name)}")
    as_written = any(side.as_written for side in floats)
    with np.errstate(invalid="ignore", over="ignore"):
        if not floats:
            array: NDArray[Any] = _of_integers(name, *arrays)
        else:
            array = _of_decimals(*arrays) if as_written else np.subtract(*arrays, dtype=float)
    if floats and (undefined := np.isnan(array)).any():
        present = ~undefined if present is None else present & ~undefined
    kind: ValueKind = "number" if sides[0].kind == "number" else "duration"
    unit, unit_in_cells = next(iter(units), unit), sides[0].unit_in_cells
    result.values = ColumnValues(array, present, kind, as_written, unit, unit_in_cells)
    return result


def _of_integers(name: str, left: NDArray[Any], right: NDArray[Any]) -> NDArray[np.int64]:
    array: NDArray[np.int64] = left.view(np.int64) - right.view(np.int64)
    # A result that has wrapped round is 2**64 from the true one.
    if (abs(np.subtract(left, right, dtype=float) - array) > 2**63).any():
        raise InputError(
            f"{quoted(name)} is past the range of a 64-bit integer, which for times is 292 years"
        )
    return array


def _of_decimals(left: NDArray[Any], right: NDArray[Any]) -> NDArray[np.float64]:
    """Each float stands for its shortest decimal, so that 0.3 less 0.1 is 0.2."""
    both = np.array([left, right], np.float64)
    result: NDArray[np.float64] = both[0] - both[1]
    rows = np.flatnonzero(np.isfinite(result))
    for places in range(16):
        scale, own = 10.0**places, both[:, rows]
        digits = np.rint(own * scale)
        settled = ((digits / scale == own) & (abs(digits) < _DISTINCT_DECIMALS)).all(axis=0)
        result[rows[settled]] = (digits[0] - digits[1])[settled] / scale
        rows = rows[~settled]
    result[rows] = [float(Fraction(repr(a)) - Fraction(repr(b))) for a, b in both[:, rows].T.tolist()]
    return result
