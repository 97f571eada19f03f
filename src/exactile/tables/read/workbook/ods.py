"""Getting an OpenDocument file ready for calamine, which would write out every repeated cell."""

import itertools
import re
import zipfile

from exactile.tables.read.workbook.prepared import Prepared, Shown, check_size, shown

_TAG = re.compile(rb"<table:(table|table-row|table-cell|covered-table-cell)(\s[^<>]*+|/?)>")
_SPACES = re.compile(rb"""text:c\s*=\s*["'](\d{1,18})""")
_COUNT = re.compile(rb"""number-(\w+-\w+)\s*=\s*["'](\d{1,18})""")
_SHARE = re.compile(rb'office:value-type="percentage"[^<>]*? office:value="([^"]+)')
_DURATION = re.compile(rb'office:time-value="(-?)PT(\d+)H(\d+)M(\d+\.?\d*)S')


def prepare(name: str, book: zipfile.ZipFile) -> Prepared:
    """Refuse sheets that would be too large written out, which happens to all at once."""
    content, prepared = book.read("content.xml"), Prepared()
    merges = prepared.merges = {}
    earlier_cells = text_bytes = row = height = column = last_row = last_column = 0
    for tag, following in itertools.pairwise(itertools.chain(_TAG.finditer(content), [None])):
        assert tag
        counts = {key: int(count) for key, count in _COUNT.findall(tag[2])}
        if tag[1] == b"table":
            merges[len(merges)] = []
            earlier_cells += last_row * last_column
            row = height = last_row = last_column = 0
        elif tag[1] == b"table-row":
            row, height, column = row + height, counts.get(b"rows-repeated", 1), 0
        else:
            width = counts.get(b"columns-repeated", 1)
            if re.search(rb"value|formula", tag[2]):
                last_row, last_column = row + height, max(last_column, column + width)
                cell = content[tag.start() : following.start() if following else None]
                text_bytes += len(cell) * (height * width - 1) + height * width * sum(
                    map(int, _SPACES.findall(cell))
                )
                check_size(name, earlier_cells + last_row * last_column, text_bytes)
                if own := _shown(tag[2]):
                    places = itertools.product(range(row, last_row), range(column, column + width))
                    prepared.shown.setdefault(len(merges) - 1, {}).update(dict.fromkeys(places, own))
            if b"-spanned" in tag[2] and merges:
                last = (
                    row + counts.get(b"rows-spanned", 1) - 1,
                    column + counts.get(b"columns-spanned", 1) - 1,
                )
                merges[len(merges) - 1].append(((row, column), last))
            column += width
    return prepared


def _shown(attributes: bytes) -> Shown | None:
    if share := _SHARE.search(attributes):
        return shown("%", float(share[1]))
    if not (time := _DURATION.search(attributes)):
        return None
    days = (float(time[2]) * 3600 + float(time[3]) * 60 + float(time[4])) / 86400
    return shown(":" if days < 1 else "d", -days if time[1] else days)
