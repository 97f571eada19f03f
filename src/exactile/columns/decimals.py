"""Columns of 128-bit decimals or integers, with a codebook that the kernel builds."""

from collections.abc import Callable
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

import numpy as np

from exactile import _kernel
from exactile.columns.column import ALL_CODES, CODE_TYPE, Codebook, Column, ResultType
from exactile.columns.frames import chunked, library_of
from exactile.columns.objects import DECIMAL, FLOAT64, INT
from exactile.columns.ordinals import Array
from exactile.exact.numbers import Exact, datum

# Sorting the codes costs about as much as this many scans of them.
_MOST_SCANS = 64


@dataclass(frozen=True)
class WideNumbers:
    source: Any  # offers Arrow's stream interface
    count: int  # of the entries that are not null
    scale: int | None  # of decimals; None for integers
    number_in: Callable[[int], Any]  # a row

    def read(self) -> Column:
        codes, absent = np.empty(len(self.source), np.int64), np.empty(len(self.source), bool)
        power = _kernel.columns.narrow_integers(self.source, codes, absent)
        if power is None:
            rows = _RowFinder(codes, absent)
            return self._column(codes, absent, lambda code: datum(self.number_in(rows.at_or_below(code))))
        step = Fraction(10) ** (power - (self.scale or 0))
        return self._column(codes, absent, step.__mul__, step=step, fixed_by_type=power == 0)

    def at_ranks(self, ranks: list[int]) -> Column:
        """The values at a few ranks. That takes a pass or two, far quicker than `read`."""
        ascending = sorted({*ranks})
        found = _kernel.columns.wide_at_ranks(self.source, self.count, np.array(ascending, np.int64))
        units = {
            rank: int.from_bytes(found[16 * at : 16 * (at + 1)], "little", signed=True)
            for at, rank in enumerate(ascending)
        }
        distinct, divisor = sorted({*units.values()}), Fraction(10) ** (self.scale or 0)
        codes = np.array([distinct.index(units[rank]) for rank in ranks], CODE_TYPE)
        known = range(len(distinct))
        return Column(
            codes, None, Codebook(lambda code: distinct[code] / divisor, known, *self._result_types())
        )

    def _column(self, codes: Array, absent: Array, value_at: Callable[[int], Exact], **more: Any) -> Column:
        codebook = Codebook(value_at, ALL_CODES, *self._result_types(), **more)
        return Column(codes.view(CODE_TYPE), absent if absent.any() else None, codebook)

    def _result_types(self) -> tuple[ResultType, ResultType]:
        return (INT, FLOAT64) if self.scale is None else (DECIMAL, DECIMAL)


def wide_numbers(source: Any) -> WideNumbers | None:
    """`source`, if it is a Polars or Arrow column of decimals or of 128-bit integers."""
    library = library_of(source)
    if library == "polars" and hasattr(source, "__arrow_c_stream__") and hasattr(source, "dtype"):
        dtype = source.dtype
        if dtype.is_decimal() or str(dtype) == "Int128":
            return WideNumbers(source, source.count(), getattr(dtype, "scale", None), source.__getitem__)
    elif library == "pyarrow" and hasattr(source, "null_count"):
        import pyarrow as pa

        kind = source.type
        if pa.types.is_decimal(kind) and kind.precision <= 38:
            wide = chunked(source if kind.bit_width == 128 else source.cast(pa.decimal128(38, kind.scale)))
            return WideNumbers(wide, len(wide) - wide.null_count, kind.scale, lambda row: wide[row].as_py())
    return None


class _RowFinder:
    """Where codes tell only the order, a code's value is read from a row that has it."""

    def __init__(self, codes: Array, absent: Array) -> None:
        self._codes, self._absent = codes, absent
        self._scans = 0
        self._sorted: tuple[Array, Array] | None = None

    def at_or_below(self, code: int) -> int:
        """A row with the highest code up to `code`, or failing that with the lowest of all."""
        if self._sorted is None:
            self._scans += 1
            row = int((self._codes == code).argmax())
            found = self._codes[row] == code and not self._absent[row]
            if found and self._scans <= _MOST_SCANS:
                return row
            rows = self._codes.argsort()
            rows = rows[~self._absent[rows]]
            self._sorted = self._codes[rows], rows
        codes, rows = self._sorted
        return int(rows[max(int(codes.searchsorted(code, "right")) - 1, 0)])
