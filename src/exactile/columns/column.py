"""The form that every kind of input takes on its way to the kernel."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from fractions import Fraction
from typing import Any

import numpy as np

from exactile._records import frozen_record
from exactile.columns.ordinals import Array, DType
from exactile.exact.numbers import Exact


@frozen_record
class ResultType:
    name: str
    dtype: DType
    round: Callable[[Exact], Any]
    nan: Any = None  # None where the type has no such value
    round_ratio: Callable[[int, int], Any] | None = None  # where that is quicker than by way of a Fraction

    def round_ratios(self, numerators: Iterable[int], denominators: Iterable[int]) -> Iterator[Any]:
        if self.round_ratio:
            return map(self.round_ratio, numerators, denominators)
        return map(self.round, map(Fraction, numerators, denominators))

    def of_durations(self) -> "ResultType":
        """For a type of times, that of one less another."""
        tick = self.round(Fraction(1)) - self.round(Fraction(0))
        dtype = np.dtype(self.dtype.str.replace("M8", "m8"))
        not_a_time = np.array("NaT", dtype)[()] if dtype.kind == "m" else None
        return ResultType("timedelta", dtype, lambda ticks: round(ticks) * tick, not_a_time)


@frozen_record
class Codebook:
    """Exact values of a type that the kernel lacks, standing in a column as integers in their order.

    Equal values have one code. The codes are typed as durations, so that NaT can stand for NaN.
    """

    value_at: Callable[[int], Exact]
    codes: range
    picked: ResultType  # for a definition that picks an observation
    interpolated: ResultType
    time_type: DType | None = None  # for times: NumPy's type whose ticks `value_at` counts
    step: Fraction | None = None  # where each value is its code times this
    fixed_by_type: bool = False  # whether a code means the same in any column of the source's type


CODE_TYPE = np.dtype("m8[ns]")
ALL_CODES = range(-(2**63) + 1, 2**63)


class Box:
    """Hands results back in the manner of their input. This one leaves them as NumPy's."""

    def array(self, results: Array) -> Array:
        return results

    def scalar(self, result: Any) -> Any:
        return result

    def of_differences(self) -> "Box":
        """The box for one value less another."""
        return self


class PythonBox(Box):
    def scalar(self, result: Any) -> Any:
        return (
            result.item() if isinstance(result, np.number | np.bool_) and result.dtype.kind != "m" else result
        )


PLAIN, PYTHON = Box(), PythonBox()


def is_local(zone: Any) -> bool:
    """Whether `zone`, a name or an object, is a time zone other than UTC."""
    return zone is not None and str(zone).upper() not in ("UTC", "ETC/UTC", "+00:00")


@frozen_record
class Column:
    values: Array
    absent: Array | None = None
    codebook: Codebook | None = None
    box: Box = PLAIN
    nan_means_missing: bool = False
    zoned: bool | None = None  # None for NumPy's timestamps, in which results from a zone come back as UTC
    is_local: bool = False  # whether that zone is another than UTC
    labels: Any = None  # the pandas or xarray object that names the entries
    objects: Sequence[Any] | None = None  # the entries as given, where `values` hides their types

    @property
    def holds_times(self) -> bool:
        return self.codebook.time_type is not None if self.codebook else self.values.dtype.kind in "mM"

    def reshaped(self, shape: tuple[int, ...]) -> "Column":
        return self if shape == self.values.shape else self.map(lambda array: array.reshape(shape))

    def map(self, change: Callable[[Array], Array]) -> "Column":
        """With the values and their mask rearranged by `change`."""
        absent = None if self.absent is None else change(self.absent)
        return replace(self, values=change(self.values), absent=absent)

    def empty(self, dtype: DType | None = None) -> "Column":
        """No values of this kind, in their own machine type or in `dtype`."""
        values = np.empty(0, self.values.dtype if dtype is None else dtype)
        return replace(self, values=values, absent=None, labels=None, objects=None)

    def gaps_and_nans(self) -> Array:
        """Where an entry is absent, NaN or NaT."""
        nans = np.asarray(self.values != self.values)
        return nans if self.absent is None else nans | self.absent
