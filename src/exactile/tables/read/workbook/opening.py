"""Opening a workbook, and choosing its sheet."""

import datetime as dt
import io
import itertools
import struct
import zipfile
import zlib
from typing import Any, NamedTuple
from xml.etree import ElementTree

import python_calamine as calamine

from exactile.notation.options import option
from exactile.notation.text import listed, quoted
from exactile.tables.read.batches import Reading
from exactile.tables.read.workbook import binary, ods, xlsx
from exactile.tables.read.workbook.prepared import MARK, Merge, Prepared, unmarked
from exactile.tables.request.errors import InputError
from exactile.tables.request.limits import MAX_WHOLE_FILE_BYTES
from exactile.tables.request.names import find_name

_DAMAGE = (
    calamine.CalamineError,
    zipfile.BadZipFile,
    ElementTree.ParseError,
    LookupError,
    ValueError,
    OSError,
    struct.error,
    zlib.error,
    RuntimeError,
    EOFError,
)


class Sheet(NamedTuple):
    rows: dict[int, list[Any]]  # those that hold something, by their numbers from 1
    merges: list[Merge]  # by those numbers, and by position in those rows


def open_sheet(name: str, content: bytes, reading: Reading) -> Sheet:
    try:
        content, prepared = _prepare(name, content)
        book = calamine.CalamineWorkbook.from_filelike(io.BytesIO(content))
        sheet = _choose_sheet(book, name, reading, with_merges=prepared.merges is None)
        index = book.sheet_names.index(sheet.name)
        merges = sheet.merged_cell_ranges if prepared.merges is None else prepared.merges.get(index, [])
    except InputError:
        raise
    except _DAMAGE as error:
        raise InputError(f"{name} is not a workbook that can be read: {error}") from None
    if not sheet.start:
        return Sheet({}, [])
    moved, left = prepared.row_numbers.get(sheet.name, {}), sheet.start[1]
    rows = {
        moved.get(number, number): row
        for number, row in enumerate(sheet.iter_rows(), 1)
        if row.count("") < len(row)
    }
    for row in rows.values() if prepared.parts else ():
        row[:] = [unmarked(cell) if type(cell) is str and cell[:1] == MARK else cell for cell in row]
    for (number, column), cell in prepared.shown.get(index, {}).items():
        if number + 1 in rows and 0 <= column - left < len(rows[number + 1]):
            rows[number + 1][column - left] = cell
    return Sheet(
        rows,
        [
            ((top + 1, first - left), (bottom + 1, last - left))
            for (top, first), (bottom, last) in merges
            if first >= left
        ],
    )


def _prepare(name: str, content: bytes) -> tuple[bytes, Prepared]:
    if not content.startswith(b"PK"):
        return content, binary.prepare_xls(name, content)
    with zipfile.ZipFile(io.BytesIO(content)) as book:
        if sum(entry.file_size for entry in book.infolist()) > MAX_WHOLE_FILE_BYTES:
            raise InputError(
                f"{name} unpacks to more than the limit of {MAX_WHOLE_FILE_BYTES >> 20} MiB", "save it as CSV"
            )
        paths, prepared = dict.fromkeys(book.namelist()), Prepared()
        if "xl/workbook.xml" in paths:
            prepared = xlsx.prepare(name, book)
        elif "xl/workbook.bin" in paths:
            prepared = binary.prepare_xlsb(name, book)
        elif "content.xml" in paths:
            prepared = ods.prepare(name, book)
        if not prepared.parts:
            return content, prepared
        with zipfile.ZipFile(copy := io.BytesIO(), "w") as new:
            for path in paths:
                new.writestr(path, prepared.parts.get(path) or book.read(path))
    return copy.getvalue(), prepared


def _choose_sheet(book: Any, name: str, reading: Reading, with_merges: bool) -> Any:
    """The sheet that was asked for, or else the first visible one with numbers."""
    sheets = [sheet for sheet in book.sheets_metadata if sheet.typ == calamine.SheetTypeEnum.WorkSheet]
    names = [sheet.name for sheet in sheets]
    visible = [sheet.name for sheet in sheets if sheet.visible == calamine.SheetVisibleEnum.Visible]
    if (given := reading.options.sheet) is not None or not visible:
        if (found := find_name(given or "", names)) is None:
            raise InputError(f"{name} has no sheet {quoted(given or '')}", f"its sheets are {listed(names)}")
        return book.get_sheet_by_name(found, load_merged_cells=with_merges)
    opened = (book.get_sheet_by_name(own, load_merged_cells=with_merges) for own in (*visible, visible[0]))
    sheet = next(own for index, own in enumerate(opened) if index == len(visible) or _has_numbers(own))
    if len(names) > 1:
        reading.notify(
            f"{name}: read sheet {quoted(sheet.name)} of {listed(names)}; {option('sheet')} chooses another"
        )
    return sheet


def _has_numbers(sheet: Any) -> bool:
    cells = itertools.chain.from_iterable(itertools.islice(sheet.iter_rows(), 100) if sheet.start else ())
    return any(type(cell) in (int, float, dt.timedelta, dt.time) or str(cell)[:1] == MARK for cell in cells)
