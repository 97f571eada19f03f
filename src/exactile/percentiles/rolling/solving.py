"""Asking the kernel for a statistic of each window, and finishing in exact arithmetic what it leaves."""

import functools
import math
from collections.abc import Callable
from dataclasses import replace
from fractions import Fraction
from typing import Any, TypeAlias

import numpy as np

from exactile import _kernel
from exactile.columns.column import ALL_CODES, Column, ResultType
from exactile.columns.objects import OBJECT, picked_float64
from exactile.columns.ordinals import Array
from exactile.exact.interpolation import interpolate
from exactile.exact.numbers import datum
from exactile.percentiles.options import Options
from exactile.percentiles.quantiles import kernel_definition
from exactile.percentiles.results import KEEP_INTEGERS, Results, holds, nan_error, undefined_error
from exactile.percentiles.statistics.iqr import Iqr
from exactile.percentiles.statistics.mad import Mad
from exactile.percentiles.statistics.percentiles import Percentiles
from exactile.percentiles.statistics.rank import OwnRanks

Windowed: TypeAlias = Percentiles | Iqr | OwnRanks | Mad
KernelQuestion: TypeAlias = tuple[int, _kernel.Definition, list[tuple[int, int]], int]
# `_kernel.roll` or `_kernel.filter`, with the arguments before its question already given.
Roll: TypeAlias = Callable[..., tuple[bytes, bool]]

_KERNEL_STATISTICS = (Percentiles, Iqr, OwnRanks, Mad)  # in the order of the kernel's enumeration
_LACKING, _SPOILED = 1, 2  # the kernel's marks for a result with too few values, and for one with a NaN
_DEFERRED_FIELDS = 6  # the result's index, its window's count, and up to four neighbours
_LONGEST_DENOMINATOR = 2**64 - 1
_BATCH = 1 << 14


def prepare(statistic: Windowed, options: Options, column: Column) -> tuple[Options, Column]:
    """The options with their `nan_policy`, and the values as the kernel needs them."""
    options = options.settled(column.nan_means_missing)
    if options.nan_policy == "raise":
        refuse_nan(column)
    if not column.values.dtype.isnative:
        column = replace(column, values=column.values.astype(column.values.dtype.newbyteorder("=")))
    return options, _evenly_spaced(column) if isinstance(statistic, Mad) else column


def refuse_nan(column: Column) -> None:
    nans = column.values != column.values
    if column.absent is not None:
        nans &= ~column.absent
    if nans.any():
        raise nan_error(f" at [{', '.join(map(str, np.unravel_index(nans.argmax(), nans.shape)))}]")


def _evenly_spaced(column: Column) -> Column:
    """With a codebook whose codes lie as far apart as their values, so that distances can be compared."""
    codebook = column.codebook
    if codebook is None or codebook.step:
        return column
    present = ~column.gaps_and_nans()
    codes, places = np.unique(column.values[present].view(np.int64), return_inverse=True)
    exact = [codebook.value_at(code) for code in codes.tolist()]
    scale = math.lcm(*(value.denominator for value in exact if isinstance(value, Fraction)))
    if not all(-ALL_CODES.stop < value * scale < ALL_CODES.stop for value in exact):
        raise ValueError(
            "a rolling mad of exact numbers needs them finite, and under 2**63 times their common unit; "
            "round them, or convert them to floats"
        )
    values, step = column.values.copy(), Fraction(1, scale)
    values.view(np.int64)[present] = np.array([int(value * scale) for value in exact], np.int64)[places]
    return replace(
        column, values=values, codebook=replace(codebook, value_at=step.__mul__, codes=ALL_CODES, step=step)
    )


def kernel_question(statistic: Windowed, options: Options, most_values: int) -> KernelQuestion:
    ratios = [_with_same_ranks(q, most_values).as_integer_ratio() for q in statistic.quantiles.in_range]
    ties = statistic.ties if isinstance(statistic, OwnRanks) else 0
    return _KERNEL_STATISTICS.index(type(statistic)), kernel_definition(options.definition), ratios, ties


def solve(
    statistic: Windowed,
    options: Options,
    column: Column,
    roll: Roll,
    most_values: int,
    shape: tuple[int, ...] | None = None,
) -> Results:
    """A plane for each of a window's results, in `shape` or that of the values.

    No window has over `most_values`.
    """
    kind, default, quantiles = _result_type(statistic, options, column), options.default, statistic.quantiles
    table = np.empty((math.prod(statistic.shape), *(shape or column.values.shape)), kind.dtype)
    # The kernel writes a default that the type holds. Any other is put in later, where results are missing.
    holds_default = options.has_default and default is not np.ma.masked and holds(kind.dtype, default)
    marks_missing = options.has_default and not holds_default
    nan, filler = np.zeros((), kind.dtype), np.zeros((), kind.dtype)
    nan[()] = 0 if kind.nan is None else kind.nan
    filler[()] = default if holds_default else nan[()]

    is_native = _kernel_rounds(statistic, options, column, kind)
    states = None if is_native and not marks_missing else np.zeros(table.shape, np.uint8)
    deferred, any_undefined = roll(
        kernel_question(statistic, options, most_values),
        table if is_native else None,
        bits_of(filler) if is_native else None,
        states,
        not options.omit_nan,
        not options.has_default,
        **(statistic.direction_and_scale if isinstance(statistic, OwnRanks) else {}),
    )
    records = np.frombuffer(deferred, np.int64).reshape(-1, _DEFERRED_FIELDS)
    if any_undefined:
        count = int(records[0, 1])
        q = next(q for q in quantiles.in_range if not options.definition.place(count, q).defined)
        raise undefined_error(options, count, q, of_window=True)
    if len(records):
        _settle(statistic, options, column, kind, records, table)
    if not is_native:
        np.copyto(table, filler, where=states == _LACKING)
        np.copyto(table, nan, where=states == _SPOILED)

    missing = np.asarray(states == _LACKING) if marks_missing else None
    for plane in (plane for plane, q in enumerate(quantiles.fractions) if q is None):
        np.copyto(table[plane], filler)
        if missing is not None:
            missing[plane] = True
    return Results(table, missing, box=statistic.box(column))


def _result_type(statistic: Windowed, options: Options, column: Column) -> ResultType:
    """Some windows are always too short, so the type has a NaN unless `default` is an integer."""
    natural = statistic.result_type(options, column)
    if natural.dtype.kind in "biu" or natural.name == "int":
        if isinstance(options.default, int | np.integer):
            return _holding(natural, int(options.default))
        return picked_float64(KEEP_INTEGERS)
    if natural.nan is None:
        not_a_time = np.array("NaT", "m8[us]" if isinstance(statistic, Iqr | Mad) else "M8[us]")[()]
        return replace(natural, nan=not_a_time if column.holds_times else math.nan)
    return natural


def _holding(natural: ResultType, default: int) -> ResultType:
    """The values' own integers, widened if they can't hold `default`."""
    if natural.dtype == OBJECT:
        return replace(natural, nan=math.nan)
    for dtype in (natural.dtype, np.dtype(np.int64)):
        if dtype.kind != "b" and np.can_cast(natural.dtype, dtype) and holds(dtype, default):
            return ResultType(dtype.name, dtype, int)
    return natural


def _kernel_rounds(statistic: Windowed, options: Options, column: Column, kind: ResultType) -> bool:
    """Whether the kernel can write the results. Otherwise it only finds their neighbours."""
    if kind.dtype == OBJECT:
        return False
    if isinstance(statistic, OwnRanks):
        return True
    are_short = all(q.denominator <= _LONGEST_DENOMINATOR for q in statistic.quantiles.in_range)
    return not column.codebook and (are_short or options.definition.picks)


def _with_same_ranks(q: Fraction, rows: int) -> Fraction:
    """`q`, or if it is too long, a shorter one that has the same neighbours among up to `rows` values.

    A place depends only on how q compares with fractions whose denominators are at most `order`.
    """
    if q.denominator <= _LONGEST_DENOMINATOR:
        return q
    order = 16 * (rows + 2)
    nearest = q.limit_denominator(order)
    return nearest + Fraction(1 if q > nearest else -1, nearest.denominator * (order + 1))


def bits_of(item: Array) -> int:
    return int(item.view(f"u{item.itemsize}"))


def _settle(
    statistic: Windowed, options: Options, column: Column, kind: ResultType, records: Array, table: Array
) -> None:
    """Writes the results that the kernel deferred."""
    dtype, quantiles = column.values.dtype, statistic.quantiles.in_range
    read: Any = column.codebook.value_at if column.codebook else datum
    neighbour_type: Any = {"f": np.float64, "u": np.uint64}.get(dtype.kind, np.int64)

    @functools.lru_cache(maxsize=1 << 12)  # neighbouring windows often have the same answer
    def result(plane: int, count: int, *neighbours: Any) -> Any:
        if isinstance(statistic, OwnRanks):
            return Fraction(50 * neighbours[0], count)
        if isinstance(statistic, Mad):
            return kind.round(statistic.of_neighbours(*map(read, neighbours)))
        found = []
        for index, q in enumerate(quantiles if isinstance(statistic, Iqr) else [quantiles[plane]]):
            _, numerator, denominator, _ = options.definition.place(count, q)
            lower, upper = map(read, neighbours[2 * index : 2 * index + 2])
            found.append(interpolate(lower, upper, Fraction(numerator, denominator)))
        return kind.round(statistic.of_quantiles(*found))

    results = table.reshape(-1)
    for start in range(0, len(records), _BATCH):
        batch = records[start : start + _BATCH]
        neighbours = batch[:, 2 : 6 if isinstance(statistic, Iqr | Mad) else 4]
        neighbours = neighbours if isinstance(statistic, OwnRanks) else neighbours.view(neighbour_type)
        planes, counts = batch[:, 0] // table[0].size, batch[:, 1]
        found = map(result, planes.tolist(), counts.tolist(), *neighbours.T.tolist())
        results[batch[:, 0]] = np.fromiter(found, table.dtype, len(batch))
