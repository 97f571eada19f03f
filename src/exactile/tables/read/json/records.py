"""JSON Lines, with dotted names for nested fields. An array, or indented JSON, is rewritten as that."""

import functools
import itertools
import json
import re
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from exactile import _kernel
from exactile.notation.options import option
from exactile.notation.text import listed
from exactile.tables.read.batches import Batch, Reading, Source, Tasks, done
from exactile.tables.read.decimal_marks import DecimalMarks
from exactile.tables.read.json.arrays import PART_BYTES, numeric_paths, open_arrays
from exactile.tables.read.named_fields import FieldReader
from exactile.tables.read.text import FAULTS, TOO_DEEP, RawBatch, Text
from exactile.tables.read.totals import LABEL_COLUMNS
from exactile.tables.read.totals_in_text import TotalsSearch
from exactile.tables.request.errors import InputError
from exactile.tables.request.limits import MAX_COLUMNS, MAX_LINE_BYTES

_START = re.compile(r'\{\s*["}]|(\[\s*)+(\{|-?[\d.eE+-]+\s*(,|\]\s*\Z))')
_NOT_A_RECORD_A_LINE = re.compile(r'\[|\{\n|[^\n]*[,[{]\n(?!\{")|[^\n]*\[\n')
_SPACE = re.compile(r"\s*")
# In a browser's HAR file, these are -1 where they don't apply.
_HAR_TIMERS = [
    *(
        f"log.entries.timings.{step}"
        for step in ("blocked", "dns", "connect", "ssl", "send", "wait", "receive")
    ),
    *(f"log.pages.pageTimings.{event}" for event in ("onContentLoad", "onLoad")),
]
_HAR_SIZES = [
    f"log.entries.{side}.{part}Size" for side in ("request", "response") for part in ("headers", "body")
]


def recognises(lines: Sequence[str]) -> bool:
    return _START.match("\n".join(lines)) is not None


def is_one_document(text: Text) -> bool:
    """Whether the text is other than JSON Lines."""
    return text.is_one_line or _is_indented_or_a_list(text)


def _is_indented_or_a_list(text: Text) -> bool:
    return _NOT_A_RECORD_A_LINE.match("\n".join(text.sample(2)) + "\n") is not None


def read(text: Text, reading: Reading) -> Tasks:
    source = Source(
        text.name, marks=DecimalMarks(has_own_numbers=True), minus_one_is_missing=[*_HAR_TIMERS, *_HAR_SIZES]
    )
    source.units = dict.fromkeys([*_HAR_TIMERS, "log.entries.time"], "ms") | dict.fromkeys(_HAR_SIZES, "B")
    if _is_indented_or_a_list(text) or (len(text.head) > MAX_LINE_BYTES and text.is_one_line):
        source.row_word = "record"
    batches_of = _as_lines if source.row_word == "record" else Text.lines
    batches = TotalsSearch(text, reading, batches_of, functools.partial(_first_fields, source)).batches()
    first = list(itertools.islice(batches, 2)) if text.is_whole or source.row_word == "record" else []
    if (
        len(first) == 1
        and not reading.selection.columns
        and not re.search(rb"\S[ \t\r]*+\n\s*+\S", first[0][0].data)
    ):
        _suggest_the_array(first[0][0], source, reading)
    reader = FieldReader(_kernel.split_json, source, reading)
    for raw, settle_totals in itertools.chain(first, batches):
        parts = _split(reader, raw, settle_totals)
        if raw.size <= PART_BYTES:
            yield functools.partial(next, parts)
        else:
            yield from map(done, parts)


def values_in(text: Text) -> Iterator[Any]:
    """Each JSON value of a text that is read whole, with its numbers as they are spelled."""
    whole = text.whole()
    whole.check_encoding(text.name)
    document, decoder, at = whole.data.decode(), json.JSONDecoder(parse_float=str, parse_int=str), 0
    try:
        while (at := _SPACE.match(document, at).end()) < len(document):  # type: ignore[union-attr]
            value, at = decoder.raw_decode(document, at)
            yield value
    except json.JSONDecodeError as error:
        line = whole.first_line + error.lineno - 1
        raise InputError(f"{text.name}, line {line}: this is not JSON: {error.msg}") from None
    except RecursionError:
        raise InputError(f"{text.name} {FAULTS[TOO_DEEP]}") from None


def _as_lines(text: Text) -> Iterator[RawBatch]:
    """A document's records, one to a line."""
    whole = text.whole()
    whole.check_encoding(text.name)
    pieces, number = _kernel.JsonPieces.of_document(whole.data), 1
    piece = pieces.next(1 << 20, 1 << 20)
    while piece or number == 1:
        following = pieces.next(1 << 20, 1 << 20)
        if pieces.is_cut_short:
            raise InputError(
                f"{text.name} is not JSON: it is cut short, or a bracket or a quote never closes"
            )
        yield RawBatch(piece, len(piece), number, is_last=not following)
        piece, number = following, number + max(_kernel.count_lines(piece, len(piece)), 1)


def _first_fields(source: Source, raw: RawBatch, count: int | None) -> Batch:
    split = _kernel.split_json(raw.data, raw.size, MAX_COLUMNS, [])
    batch = raw.batch(source, split.names, split.names, split)
    batch.names = batch.names[: count or LABEL_COLUMNS]
    # The splitter ends a column at its last cell.
    batch.columns = {name: batch.columns[name].take(np.arange(batch.size)) for name in batch.names}
    return batch


def _split(reader: FieldReader, raw: RawBatch, settle_totals: Callable[[Batch], None]) -> Iterator[Batch]:
    """One batch, unless the lines are longer than PART_BYTES."""
    batch, split = reader.split(raw)
    batch.strings = {name for name, has in zip(split.names, split.has_unquoted, strict=True) if not has}
    settle_totals(batch)
    yield from open_arrays(batch, set(itertools.compress(split.names, split.has_arrays)), reader.reading)


def _suggest_the_array(raw: RawBatch, source: Source, reading: Reading) -> None:
    """A single record has its samples in its arrays. Its other numbers, such as a count, are no data."""
    paths = numeric_paths(raw)
    if len(paths) > 1:
        raise InputError(
            f"{source.name} is one record, with numbers in its arrays: {listed(paths)}",
            f"choose among them, as in {option('column', paths[-1])}",
        )
    if paths:
        reading.suggest(paths[0])
