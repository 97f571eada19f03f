"""Laying out a table so that it fits a terminal. A number is never cut or wrapped."""

import itertools
import re
import textwrap
from collections.abc import Iterable, Sequence
from dataclasses import replace

from exactile._records import frozen_record
from exactile.notation.text import printable

_SHORTEST_LABEL = 24
_CUT = "..."


@frozen_record
class Field:
    """One column of the table."""

    title: str
    cells: Sequence[str]
    left: bool = False
    names_rows: bool = False  # repeated in each block of a table that is too wide, and shortened if need be

    @property
    def width(self) -> int:
        return max(text_widths([self.title, *self.cells]))


@frozen_record
class View:
    """A table as text: what it is about, its columns, and remarks that go under it."""

    title: str
    fields: Sequence[Field]
    remarks: Sequence[str] = ()

    def text(self, width: int) -> str:
        above = wrapped(printable(self.title), width)
        below = [line for remark in self.remarks for line in wrapped(printable(remark), width)]
        return "\n".join([*above, *lines_of(self.fields, width), *below])

    def html(self) -> str:
        return html_of(self.fields, printable(self.title)) + html_lines(self.remarks)


def text_widths(texts: Sequence[str]) -> Iterable[int]:
    """How many of a terminal's columns each text takes."""
    if all(map(str.isascii, texts)):
        return map(len, texts)
    from rich.cells import cell_len

    return map(cell_len, texts)


def fits(fields: Sequence[Field], width: int, gap: int = 2) -> bool:
    return sum(field.width + gap for field in fields) - gap <= width


def lines_of(fields: Sequence[Field], width: int) -> list[str]:
    """The table in one block if it fits, with narrower gaps if need be, and otherwise in several.

    >>> names = Field("route", ["/a"], left=True, names_rows=True)
    >>> print(*lines_of([names, Field("p50", ["12 ms"]), Field("p99", ["340 ms"])], 14), sep="\\n")
    route    p50
    -----  -----
    /a     12 ms
    <BLANKLINE>
    route     p99
    -----  ------
    /a     340 ms
    """
    for gap in (2, 1):
        if fits(fields, width, gap):
            return _block(fields, gap)
    if fits(shorter := with_shorter_labels(fields, width), width, 1):
        return _block(shorter, 1)
    names = [field for field in fields if field.names_rows]
    others = [field for field in fields if not field.names_rows]
    names = with_shorter_labels(names, width - max([width // 2, *(field.width + 3 for field in others)]))
    blocks: list[list[Field]] = [[]]
    for field in others:
        if blocks[-1] and not fits([*names, *blocks[-1], field], width):
            blocks.append([])
        blocks[-1].append(field)
    return [line for block in blocks for line in ("", *_block([*names, *block], 2))][1:]


def with_shorter_labels(fields: Sequence[Field], width: int) -> list[Field]:
    """Cuts the longest labels, as far as `width` asks, while they stay distinct."""
    fields = list(fields)
    for index in sorted(range(len(fields)), key=lambda index: -fields[index].width):
        field = fields[index]
        room = max(field.width - (sum(own.width + 1 for own in fields) - 1 - width), _SHORTEST_LABEL)
        if field.names_rows and room < field.width:
            cells = [_shortened(cell, room) for cell in _without_shared_start(field.cells, room)]
            if len(set(cells)) == len(set(field.cells)):
                fields[index] = replace(field, cells=cells)
    return fields


def _without_shared_start(labels: Sequence[str], room: int) -> list[str]:
    """Long labels often share a start, such as a package's name, which is the part to lose first."""
    long = [re.findall(r"\w+\W?|\W", label) for label in set(labels) if len(label) > room]
    alike = itertools.takewhile(lambda words: len(set(words)) == 1, zip(*long, strict=False))
    shared = sum(len(words[0]) for words in alike) if len(long) > 1 else 0
    return [_CUT + label[shared:] if len(label) > room and shared > len(_CUT) else label for label in labels]


def html_of(fields: Sequence[Field], caption: str = "") -> str:
    """The table for a notebook. Its cells stay text, and are neither markup nor mathematics."""

    def row(tag: str, texts: Iterable[str]) -> str:
        cells = (
            f'<{tag} style="text-align: {"left" if field.left else "right"}; white-space: pre">'
            f"{_escaped(text)}</{tag}>"
            for field, text in zip(fields, texts, strict=True)
        )
        return f"<tr>{''.join(cells)}</tr>"

    body = "".join(row("td", texts) for texts in zip(*(field.cells for field in fields), strict=True))
    return (
        f'<table class="tex2jax_ignore mathjax_ignore" style="font-family: monospace">'
        f"<caption>{_escaped(caption)}</caption>"
        f"<thead>{row('th', (field.title for field in fields))}</thead><tbody>{body}</tbody></table>"
    )


def html_lines(lines: Iterable[str]) -> str:
    return "".join(f"<div>{_escaped(printable(line))}</div>" for line in lines)


def _escaped(text: str) -> str:
    import html  # Its table of entities is slow to load, and only a notebook needs it.

    return html.escape(text)


def wrapped(text: str, width: int) -> list[str]:
    return textwrap.wrap(text, width, subsequent_indent="  ", break_on_hyphens=False, break_long_words=False)


def _shortened(text: str, width: int) -> str:
    short, kept = text, min(len(text), width - len(_CUT))
    while max(text_widths([short])) > width:
        short = text[: kept // 2] + _CUT + text[len(text) - (kept - kept // 2) :]
        kept -= 1
    return short


def _block(fields: Sequence[Field], gap: int) -> list[str]:
    widths = [field.width for field in fields]
    columns = [[own.title, "-" * width, *own.cells] for own, width in zip(fields, widths, strict=True)]
    return padded_lines(columns, widths, [field.left for field in fields], gap)


def padded_lines(
    columns: Sequence[Sequence[str]], widths: Sequence[int], left: Sequence[bool], gap: int = 2
) -> list[str]:
    """The columns side by side, each padded to its width."""
    padded = []
    for texts, width, is_left in zip(columns, widths, left, strict=True):
        pad, used = str.ljust if is_left else str.rjust, text_widths(texts)
        padded.append([pad(text, width + len(text) - own) for text, own in zip(texts, used, strict=True)])
    return [(" " * gap).join(cells).rstrip() for cells in zip(*padded, strict=True)]
