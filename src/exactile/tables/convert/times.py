"""A batch's column as times in UTC, from timestamps, text or numbers since the epoch."""

import datetime as dt
import re
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from exactile._kernel import Cells
from exactile.notation.durations import NANOSECONDS_IN
from exactile.notation.options import option
from exactile.notation.text import quoted
from exactile.tables.convert.converted import Converted, cell_at, present_in
from exactile.tables.convert.numbers import as_numbers
from exactile.tables.read.batches import Batch, CodedCells, ColumnData, ColumnValues, Reading, cells_of, coded
from exactile.tables.read.cells import Parsed, State, parse_times
from exactile.tables.request.errors import InputError
from exactile.tables.request.reading_options import ReadingOptions
from exactile.tables.request.times import (
    _EPOCH,
    DAY,
    LATEST,
    Times,
    _nanoseconds,
    find_zone,
    from_wall_clock,
)

_OFFSET = re.compile(r":\d\d(?:[.,]\d+)? ?([+-]\d\d):?(\d\d)?\]?$")


def as_times(batch: Batch, name: str, data: ColumnData, reading: Reading) -> Converted:
    options = reading.options
    if isinstance(data, ColumnValues) and data.kind == "number" and _has_layout(options):
        spelled = Cells.of_texts([str(number).removesuffix(".0") for number in data.array.tolist()])
        data = CodedCells.with_gaps(spelled, np.arange(len(spelled)), data.present)
    if isinstance(data, ColumnValues):
        if data.kind == "duration":
            raise InputError(f"column {quoted(name)} holds durations, not times")
        return _converted_to_utc(name, Converted(data), options)
    cells = cells_of(data)
    if _has_layout(options):
        parsed = _parse_by_format(cells, options.time_format or "", options.missing_words)
    else:
        parsed = parse_times(cells, options.missing_words)
    if parsed.has(State.BAD) and not parsed.has(State.PLAIN, State.NO_ZONE) and not _has_layout(options):
        numbers = as_numbers(batch, name, cells, reading)
        if not numbers.mostly_text:
            return _converted_to_utc(name, numbers, options)
    array = parsed.array
    if parsed.has(State.NO_ZONE) and options.timezone and name not in batch.source.utc_columns:
        local = parsed.mask(State.NO_ZONE)
        array[local] = from_wall_clock(array[local], find_zone(options.timezone))
    result = Converted(ColumnValues(array, present_in(parsed), "time"))
    if parsed.has(State.PLAIN) and (offset := _OFFSET.search(cells[parsed.first(State.PLAIN)])):
        result.values.zone = f"{offset[1]}:{offset[2] or '00'}"
    if parsed.has(State.BAD):
        result.bad = parsed.mask(State.BAD)
        form = f"the form {options.time_format}" if _has_layout(options) else "ISO, nginx or epoch form"
        result.fault = InputError(
            f"{cell_at(batch, name, cells, parsed.first(State.BAD))} is not a time "
            f"from 1678 to 2261 in {form}",
            f"give its layout, as in {option('time_format', '%d/%m/%Y %H:%M')}",
        )
    return result


def _converted_to_utc(name: str, converted: Converted, options: ReadingOptions) -> Converted:
    is_guess = converted.values.kind == "number" and not options.time_format
    converted.values = _in_utc(converted.values, options)
    # A spreadsheet's serial date, 20250303 and the seconds since a test began all land in the 1970s.
    if is_guess and (abs(converted.values.only_present()[:1]) < 3652 * DAY).any():
        converted.refusal = InputError(
            f"column {quoted(name)} has numbers that are too small to be present times since 1970",
            f"give their unit, as in {option('time_format', 's')}, "
            f"or their layout, as in {option('time_format', '%Y%m%d')}",
        )
    return converted


def _has_layout(options: ReadingOptions) -> bool:
    return options.time_format is not None and options.time_format not in NANOSECONDS_IN


def _in_utc(values: ColumnValues, options: ReadingOptions) -> ColumnValues:
    """Numbers since the epoch, or times on the clock of the chosen zone, as times in UTC."""
    array = values.filled()
    if values.kind == "number":
        array = _from_epoch(array, NANOSECONDS_IN.get(options.time_format or ""))
    elif values.kind == "local time":
        array = from_wall_clock(array, find_zone(options.timezone))
    return ColumnValues(array, values.present, "time", zone=values.zone)


def _from_epoch(numbers: NDArray[np.number], unit: int | None) -> Times:
    size = np.abs(numbers.astype(np.float64))
    # 10**11 is the year 5138 in seconds and 1973 in milliseconds, so the size tells the unit.
    units = unit or np.array([*NANOSECONDS_IN.values()])[np.searchsorted([1e11, 1e14, 1e17], size, "right")]
    if (beyond := ~(size * units < LATEST)).any():
        raise InputError(
            f"{numbers[beyond][0]} is not an epoch time from 1678 to 2261",
            f"give its unit, which may be s, ms, us or ns, with {option('time_format')}",
        )
    if numbers.dtype.kind != "f":
        return np.asarray(numbers.astype(np.int64) * units)
    # A float64 holds an epoch time to about a quarter of a microsecond; finer digits are its noise.
    whole = np.floor(numbers.astype(np.float64))
    microseconds = np.rint((numbers - whole) * units / 1000).astype(np.int64)
    return np.asarray(whole.astype(np.int64) * units + microseconds * 1000)


def _parse_by_format(cells: Cells, layout: str, missing: Sequence[str]) -> Parsed:
    """Times in a `strptime` layout. Each distinct cell is read once."""

    def read(text: str) -> tuple[int, int]:
        try:
            moment = dt.datetime.strptime(text, layout)
        except (ValueError, re.error):
            return 0, State.BAD if text else State.MISSING
        since = moment.replace(tzinfo=None) - _EPOCH - (moment.utcoffset() or dt.timedelta())
        state = State.PLAIN if moment.tzinfo else State.NO_ZONE
        return (_nanoseconds(since), state) if 1678 <= moment.year <= 2261 else (0, State.BAD)

    distinct = coded(cells.blanked(missing)[0])
    codes = distinct.indexes
    values, states = np.array([read(text) for text in distinct.cells.texts()], np.int64).reshape(-1, 2).T
    return Parsed(values[codes], states.astype(np.uint8)[codes], sum({1 << int(state) for state in states}))
