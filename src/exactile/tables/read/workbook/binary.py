"""Learning the size of an xls or xlsb file, and the cells whose format is their unit, from its records.

The records and their numbers are those of Microsoft's specifications, [MS-XLS] and [MS-XLSB].
"""

import bisect
import io
import itertools
import math
import zipfile
from collections.abc import Iterable, Iterator, Mapping, Sequence
from struct import iter_unpack, pack, unpack, unpack_from
from typing import TypeAlias

from exactile.tables.read.workbook.prepared import Prepared, check_size, kinds_of_styles, shown
from exactile.tables.read.workbook.xlsx import linked_paths
from exactile.tables.request.errors import InputError

Record: TypeAlias = tuple[int, bytes]
Cell: TypeAlias = tuple[int, int, int, float, int]  # row, column, style, number or NaN, size of shared text

_END, _PASSWORD, _CONTINUE, _SHEET, _STYLE, _STRINGS, _FORMAT = 0x0A, 0x2F, 0x3C, 0x85, 0xE0, 0xFC, 0x41E
_FORMULA, _SHORT_NUMBERS, _SHARED, _NUMBER, _SHORT_NUMBER = 0x06, 0xBD, 0xFD, 0x203, 0x27E
_OTHER_CELLS = (0xD6, 0x204, 0x205)

_B_ROW, _B_SHORT_NUMBER, _B_NUMBER, _B_SHARED, _B_FORMULA, _B_LAST_CELL = 0, 2, 5, 7, 9, 11
_B_STRING, _B_FORMAT, _B_STYLE, _B_SHEET, _B_CELL_STYLES = 19, 44, 47, 156, 617


def prepare_xls(name: str, content: bytes) -> Prepared:
    import olefile

    locked = InputError(f"{name} is locked with a password", "save a copy without one")
    with olefile.OleFileIO(io.BytesIO(content)) as container:
        if container.exists("EncryptedPackage"):
            raise locked
        is_old = not container.exists("Workbook")  # Excel 95, whose text has no flag for its width
        stream = container.openstream("Book" if is_old else "Workbook").read()
    top = list(_xls_records(stream, 0))
    if any(kind == _PASSWORD for kind, _ in top):
        raise locked
    formats = {
        _short(data): data[3:].decode("latin-1") if is_old else _xls_text(data[4:])
        for kind, data in top
        if kind == _FORMAT
    }
    kinds = kinds_of_styles([_short(data, 2) for kind, data in top if kind == _STYLE], formats)
    starts = [unpack_from("<I", data)[0] for kind, data in top if kind == _SHEET]
    if len(set(starts)) < len(starts):
        raise KeyError("two sheets start at one place")
    sizes = list(_xls_string_sizes(top))
    return _prepared(name, (_xls_cells(_xls_records(stream, start), sizes) for start in starts), kinds)


def prepare_xlsb(name: str, book: zipfile.ZipFile) -> Prepared:
    def records(path: str) -> Iterator[Record]:
        return _xlsb_records(book.read(path) if path in book.namelist() else b"")

    styles = list(records("xl/styles.bin"))
    formats = {_short(data): _xlsb_text(data, 2) for kind, data in styles if kind == _B_FORMAT}
    of_cells = itertools.dropwhile(lambda record: record[0] != _B_CELL_STYLES, styles)
    kinds = kinds_of_styles([_short(data, 2) for kind, data in of_cells if kind == _B_STYLE], formats)
    sizes = [len(data) // 2 for kind, data in records("xl/sharedStrings.bin") if kind == _B_STRING]
    paths = linked_paths(book, "xl/_rels/workbook.bin.rels")
    sheets = [
        paths.get(_xlsb_text(data, 8), "") for kind, data in records("xl/workbook.bin") if kind == _B_SHEET
    ]
    return _prepared(name, (_xlsb_cells(records(path), sizes) for path in sheets), kinds)


def _prepared(name: str, sheets: Iterable[Iterable[Cell]], kinds: Mapping[int, str]) -> Prepared:
    """calamine holds each sheet as a full rectangle, with a copy of a shared text in each of its cells."""
    prepared, area, text_bytes = Prepared(), 0, 0
    for index, cells in enumerate(sheets):
        found = prepared.shown[index] = {}
        last_row = last_column = -1
        for row, column, style, number, text_size in cells:
            last_row, last_column = max(last_row, row), max(last_column, column)
            text_bytes += text_size
            if style in kinds and (cell := shown(kinds[style], number)):
                found[row, column] = cell
        area += (last_row + 1) * (last_column + 1)
        check_size(name, area, text_bytes)
    return prepared


def _xls_records(stream: bytes, at: int) -> Iterator[Record]:
    while at + 4 <= len(stream):
        kind, size = unpack_from("<HH", stream, at)
        if kind == _END:
            return
        at += 4 + size
        yield kind, stream[at - size : at]


def _xls_cells(records: Iterable[Record], sizes: Sequence[int]) -> Iterator[Cell]:
    for kind, data in records:
        if kind in (_NUMBER, _FORMULA):  # A formula's text or truth is stored as a NaN.
            row, column, style, number = unpack_from("<HHHd", data)
            yield row, column, style, number, 0
        elif kind in (_SHORT_NUMBER, _SHORT_NUMBERS):
            row, first = unpack_from("<HH", data)
            numbers = iter_unpack("<Hi", data[4:] if kind == _SHORT_NUMBER else data[4:-2])
            for column, (style, bits) in enumerate(numbers, first):
                yield row, column, style, _short_number(bits), 0
        elif kind == _SHARED:
            row, column, style, index = unpack_from("<HHHI", data)
            yield row, column, style, math.nan, sizes[index]
        elif kind in _OTHER_CELLS:
            yield _short(data), _short(data, 2), 0, math.nan, 0


def _xls_string_sizes(records: Sequence[Record]) -> Iterator[int]:
    """A string may run on into the next record, where a flag says anew how wide its characters are."""
    rest = itertools.dropwhile(lambda record: record[0] != _STRINGS, records)
    parts = [data for _, data in itertools.takewhile(lambda record: record[0] in (_STRINGS, _CONTINUE), rest)]
    data, edges, at = b"".join(parts), list(itertools.accumulate(map(len, parts))), 8
    while at + 3 <= len(data):
        count, flags = unpack_from("<HB", data, at)
        yield count
        at, width, extras = at + 3, 1 + (flags & 1), 0
        if flags & 8:  # runs of fonts
            at, extras = at + 2, 4 * _short(data, at)
        if flags & 4:  # phonetic text
            at, extras = at + 4, extras + unpack_from("<I", data, at)[0]
        while at + count * width > (edge := edges[bisect.bisect_left(edges, at)]):
            count -= (edge - at) // width
            at, width = edge + 1, 1 + (data[edge] & 1)
        at += count * width + extras


def _xls_text(data: bytes) -> str:
    return data[1:].decode("utf-16-le" if data[0] & 1 else "latin-1", "replace")


def _xlsb_records(part: bytes) -> Iterator[Record]:
    at = 0

    def number() -> int:
        """Seven bits a byte, the lowest first."""
        nonlocal at
        value = 0
        for shift in (0, 7, 14, 21):
            at += 1
            value |= (part[at - 1] & 0x7F) << shift
            if part[at - 1] < 0x80:
                break
        return value

    while at < len(part):
        kind, size = number(), number()
        at += size
        yield kind, part[at - size : at]


def _xlsb_cells(records: Iterable[Record], sizes: Sequence[int]) -> Iterator[Cell]:
    row = 0
    for kind, data in records:
        if kind == _B_ROW:
            (row,) = unpack_from("<I", data)
        elif _B_SHORT_NUMBER <= kind <= _B_LAST_CELL:
            column, style = unpack_from("<II", data)
            number, size = math.nan, 0
            if kind == _B_SHORT_NUMBER:
                number = _short_number(*unpack_from("<i", data, 8))
            elif kind in (_B_NUMBER, _B_FORMULA):
                (number,) = unpack_from("<d", data, 8)
            elif kind == _B_SHARED:
                size = sizes[unpack_from("<I", data, 8)[0]]
            yield row, column, style & 0xFFFFFF, number, size


def _xlsb_text(data: bytes, at: int) -> str:
    (count,) = unpack_from("<I", data, at)
    return data[at + 4 : at + 4 + 2 * count].decode("utf-16-le", "replace")


def _short(data: bytes, at: int = 0) -> int:
    return int.from_bytes(data[at : at + 2], "little")


def _short_number(bits: int) -> float:
    """An RK number: 30 bits of an integer or of a float, which may stand for hundredths."""
    number = bits >> 2 if bits & 2 else unpack("<d", pack("<xxxxi", bits & ~3))[0]
    return number / 100 if bits & 1 else float(number)
