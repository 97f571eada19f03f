"""Finding a table in the first lines of a text file: its separator, its header and its first row."""

import re
from collections.abc import Sequence
from typing import cast

from exactile._records import record
from exactile.notation.options import option
from exactile.notation.text import counted, quoted
from exactile.tables.read.batches import Reading, Source
from exactile.tables.read.delimited.headers import find_header, second_header_row
from exactile.tables.read.delimited.sample import EMPTY, NUMBER, SAMPLE_LINES, Row, sample_rows
from exactile.tables.read.delimited.separators import find_separator
from exactile.tables.read.text import Text
from exactile.tables.request.errors import InputError
from exactile.tables.request.names import distinct

_SEP_LINE = re.compile(r'"?sep=(.)"?[,;\t]*\s*', re.IGNORECASE | re.ASCII)
_INERT_QUOTE = "\ue000"  # stands for a quote in the sample, where quotes are ordinary text


@record
class TableLayout:
    separator: str
    header: list[str] | None
    width: int
    skipped: int  # lines above the first row

    @property
    def titles(self) -> list[str]:
        return self.header or (["value"] if self.width == 1 else [str(i + 1) for i in range(self.width)])

    def name_columns(self, source: Source, reading: Reading) -> list[str]:
        names = distinct([" ".join(title.splitlines()) for title in self.titles])
        source.shown_if_filled = {name for name, title in zip(names, self.titles, strict=True) if not title}
        reading.require(names, source)
        return names


def header_index(reading: Reading) -> int:
    """Where the user says that the header is, among the lines that are not skipped, from 0."""
    line, skipped = reading.options.header_line or 0, reading.options.skip_lines
    # A line that would be skipped can only be meant to count from the first that isn't.
    return max(line - 1 - (skipped if line > skipped else 0), 0)


def find_table(text: Text, reading: Reading, usual: str, known: bool = False) -> TableLayout:
    """Find the layout, and move `text` on to the first row.

    `usual` is the separator that the file's name suggests; if it is `known`, no other is tried.
    """
    options, top = reading.options, header_index(reading)
    # Finding a layout takes longer than reading a small file, and a folder's files mostly have one header.
    opening = text.head[: text.head.find(b"\n") + 1]
    if same := reading.layouts.get((opening, usual)):
        text.skip([opening])
        return cast(TableLayout, same)
    if not options.header_line:
        text.skip_comments()
    head = text.head_lines(SAMPLE_LINES + top)
    lines = [line.decode().replace('"', _INERT_QUOTE if options.keep_quotes else '"') for line in head]
    separator = options.separator_mark or (usual if known else None)
    if (declared := _SEP_LINE.fullmatch(lines[0])) and declared[1].isascii() and declared[1] not in '"\r':
        separator, lines[0] = separator or declared[1], "\n"
    if options.header_line and top < len(lines) and text.is_comment(lines[top]):
        lines[top] = lines[top].lstrip(" ").removeprefix(text.comment)
    lines = ["\n" if index < top or text.is_comment(line) else line for index, line in enumerate(lines)]
    separator = separator or find_separator(text.name, text.first_line, lines, reading, usual)
    rows = sample_rows(lines, separator, options.missing_words)
    layout = layout_of(text.name, text.first_line, rows, separator, reading)
    layout.header = layout.header and [title.replace(_INERT_QUOTE, '"') for title in layout.header]
    layout.skipped = max(layout.skipped, bool(declared))
    text.skip(head[: layout.skipped])
    # Below a header with an empty or repeated title, each file may have a second one.
    is_plain = layout.header and len({*layout.header} - {""}) == layout.width
    if is_plain and head[: layout.skipped] == [opening]:
        reading.layouts = {(opening, usual): layout}
    return layout


def layout_of(
    name: str, first_line: int, rows: Sequence[Row], separator: str, reading: Reading
) -> TableLayout:
    """`rows` are a table's first, and those above a header that the user has given are blank."""
    given, filled = reading.options.header_line, [row for row in rows if row.filled]
    if not filled:
        if header_index(reading):
            raise InputError(f"{name} has nothing at {option('header_line', given)}")
        return TableLayout(separator, None, 1, 0)
    if given is None:
        header = find_header(name, first_line, rows, reading.selection.named)
    else:
        header = filled[0] if given else None
    if header is None:
        if given is None and len(filled) == 1 and filled[0].looks.count(NUMBER) == filled[0].filled > 2:
            raise InputError(
                f"{name} has one row of numbers, which could be one sample or several columns",
                f"put each number on a line, or for columns, pass {option('header_line', 0)}",
            )
        return TableLayout(separator, None, len(filled[0].looks.rstrip(EMPTY)), 0)
    if given is None and (second := second_header_row(header, filled)):
        line, cells = first_line + second.start, quoted(", ".join(second.cells))
        raise InputError(
            f"{name}, line {line}: {cells} could be data or the header's second row",
            f"pass {option('header_line', line)} to take the names from it, "
            f"or {option('header_line', first_line + header.start)} to read it as data",
        )
    if above := [row for row in filled if row.start < header.start]:
        reading.notify(
            f"{name}: the header is line {first_line + header.start}, below "
            f"{counted(len(above), 'line')} of other "
            f"text starting {quoted(' '.join(above[0].cells).strip(), 40)}; "
            f"{option('header_line')} chooses another"
        )
    return TableLayout(separator, header.cells, len(header.cells), header.end)
