"""Getting an xlsx file ready for calamine: marking cells whose format is their unit, and closing gaps.

calamine holds a sheet as a full rectangle, so one stray cell at Z1048576 would take 870 MB.
"""

import posixpath
import re
import zipfile
from collections.abc import Iterable
from xml.etree import ElementTree

from exactile.tables.read.workbook.prepared import MARK, Prepared, check_size, kinds_of_styles
from exactile.tables.request.limits import MAX_REPEATED_TEXT_BYTES, MAX_SHEET_CELLS

_CELL = re.compile(rb'( r=")([A-Z]{0,3})(\d{1,9})(?=")')  # a row's own number has no letters
_WIDEST_GAP = 100
_SMALL_SHEET_CELLS = 1 << 20


def prepare(name: str, book: zipfile.ZipFile) -> Prepared:
    prepared, styles, strings = Prepared(merges={}), _marked_styles(book), _string_sizes(book)
    for path, title in _sheets(book).items():
        sheet = original = book.read(path)
        check_size(name, sheet.count(b"v>") // 2, _shared_text_size(sheet, strings))
        if closed := _closed(name, sheet):
            sheet, prepared.row_numbers[title] = closed
        if b"mergeCell" in sheet:  # calamine reads a sheet again for them, so it is asked only then.
            prepared.merges = None
        if styles:
            sheet = _with_marks(sheet, styles)
        if sheet != original:
            prepared.parts[path] = sheet
    return prepared


def _marked_styles(book: zipfile.ZipFile) -> dict[bytes, str]:
    """The kind of mark for each style that needs one, by its index."""
    if "xl/styles.xml" not in book.namelist():
        return {}
    styles = ElementTree.fromstring(book.read("xl/styles.xml"))
    formats = {
        int(own.attrib["numFmtId"]): own.attrib["formatCode"] for own in styles.iterfind("{*}numFmts/*")
    }
    numbers = (int(style.get("numFmtId", 0)) for style in styles.iterfind("{*}cellXfs/*"))
    return {b"%d" % index: kind for index, kind in kinds_of_styles(numbers, formats).items()}


def _with_marks(sheet: bytes, styles: dict[bytes, str]) -> bytes:
    def marked(cell: re.Match[bytes]) -> bytes:
        attributes = re.sub(rb' t="n"', b"", cell["attributes"])
        if b' t="' in attributes:
            return cell[0]
        mark = (MARK + styles[cell["style"]]).encode()
        return b'%s%s t="str">%s%s' % (cell["tag"], attributes, cell["value"], mark)

    tag = rb'(?P<tag><(?:\w+:)?c)(?= [^<>]*?\bs="(?P<style>%s)")(?P<attributes>[^<>/]*+)>' % b"|".join(styles)
    formula = rb"(?:\s*+<(?:\w+:)?f\b[^<]*+(?:</(?:\w+:)?f>)?)?"
    return re.sub(tag + formula + rb"\s*+(?P<value><(?:\w+:)?v>)(?=[-\d.])", marked, sheet)


def _string_sizes(book: zipfile.ZipFile) -> list[int]:
    paths = [path for path in book.namelist() if path.lower() == "xl/sharedstrings.xml"]
    return [len(item) for path in paths for item in re.split(rb"<(?:\w+:)?si\b", book.read(path))[1:]]


def _shared_text_size(sheet: bytes, sizes: list[int]) -> int:
    """The bytes that a sheet's shared strings come to, or a bound on them if that is small."""
    if (bound := max(sizes, default=0) * sheet.count(b"v>")) <= MAX_REPEATED_TEXT_BYTES:
        return bound
    indexes = (int(cell[1]) for cell in re.finditer(rb"""t=["']s["'][^<]*+<[\w:]++>\s*+(\d{1,9})""", sheet))
    return sum(sizes[index] for index in indexes if index < len(sizes))


def linked_paths(book: zipfile.ZipFile, links: str) -> dict[str, str]:
    """The path of each of the workbook's parts, by its id."""
    parsed = ElementTree.fromstring(book.read(links))
    return {link.attrib["Id"]: posixpath.join("/xl", link.get("Target", ""))[1:] for link in parsed}


def _sheets(book: zipfile.ZipFile) -> dict[str, str]:
    """Each sheet's name, by its path in an xlsx file."""
    paths = linked_paths(book, "xl/_rels/workbook.xml.rels")
    return {
        paths[link]: sheet.attrib["name"]
        for sheet in ElementTree.fromstring(book.read("xl/workbook.xml")).iterfind(".//{*}sheet")
        for key, link in sheet.items()
        if key.endswith("}id") and paths.get(link) in book.namelist()
    }


def _closed(name: str, sheet: bytes) -> tuple[bytes, dict[int, int]] | None:
    letters = set(re.findall(rb' r="([A-Z]{1,3})\d', sheet))
    last = _CELL.match(sheet, sheet.rfind(b' r="'))
    area = (int(last[3]) if last else 0) * max(map(_column_number, letters), default=0)
    if area <= min(max(_SMALL_SHEET_CELLS, 4 * sheet.count(b"v>")), MAX_SHEET_CELLS):
        return None
    rows = _renumbered({int(match[3]) for match in _CELL.finditer(sheet)})
    columns = _renumbered(map(_column_number, letters))
    check_size(name, max(rows.values()) * max(columns.values()))
    new_letters = {own: _column_letters(columns[_column_number(own)]) for own in letters} | {b"": b""}
    closed = _CELL.sub(
        lambda match: b"%s%s%d" % (match[1], new_letters[match[2]], rows[int(match[3])]), sheet
    )
    return closed, {new: old for old, new in rows.items()}


def _renumbered(numbers: Iterable[int]) -> dict[int, int]:
    """A wide gap becomes a gap of one."""
    new, old = {0: 0}, 0
    for number in sorted(numbers):
        new[number], old = new[old] + (number - old if number - old <= _WIDEST_GAP else 2), number
    return new


def _column_number(letters: bytes) -> int:
    return sum((letter - 64) * 26**place for place, letter in enumerate(reversed(letters)))


def _column_letters(number: int) -> bytes:
    return _column_letters((number - 1) // 26) + bytes([65 + (number - 1) % 26]) if number else b""
