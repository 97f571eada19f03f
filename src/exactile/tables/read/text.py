"""A text file as UTF-8, in batches of whole records."""

import codecs
import itertools
import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from exactile import _kernel
from exactile.notation.options import option
from exactile.notation.text import quoted
from exactile.tables.read.batches import Batch, ColumnData, Source
from exactile.tables.read.foreign import refuse_binary
from exactile.tables.read.streams import joined
from exactile.tables.request.errors import InputError
from exactile.tables.request.limits import MAX_COLUMNS, MAX_LINE_BYTES

_HEAD_BYTES = 1 << 16
_SAMPLE_LINES, _SAMPLE_WIDTH = 50, 2000

# As in native/tables/split.hpp.
OPEN_QUOTE, NO_MATCH, TOO_DEEP, TOO_WIDE = -1, -2, -3, -4
FAULTS = {
    OPEN_QUOTE: "has a quote that does not close",
    NO_MATCH: "is not a JSON object",
    TOO_DEEP: "is nested deeper than the limit of 64 levels",
    TOO_WIDE: f"takes the fields past the limit of {MAX_COLUMNS:,}, or a name past 4,096 bytes",
}


class RawBatch(NamedTuple):
    """Whole records: the first `size` bytes of `data`."""

    data: bytes
    size: int
    first_line: int
    is_last: bool = False

    def line(self, offset: int) -> str:
        return self.data.split(b"\n", offset + 1)[offset].decode(errors="replace").strip()

    def quote(self, source: Source, offset: int) -> str:
        """A line's place and text, for a message."""
        return (
            f"{source.name}, {source.row_word} {self.first_line + offset}: {quoted(self.line(offset), 120)}"
        )

    def check_encoding(self, name: str) -> None:
        if _kernel.is_ascii(self.data):
            return
        try:
            codecs.utf_8_decode(memoryview(self.data)[: self.size], "strict", True)
        except UnicodeDecodeError as error:
            line = self.first_line + _kernel.count_lines(self.data, error.start)
            raise InputError(
                f"{name}, line {line}: byte {self.data[error.start]:#x} is not UTF-8",
                f"name the file's encoding with {option('encoding')}, such as cp1252, latin-1 or utf-16",
            ) from None

    def batch(self, source: Source, names: Sequence[str], read: Sequence[str], split: _kernel.Split) -> Batch:
        """The batch of a splitter's result, whose columns are those in `read`."""
        offsets = np.frombuffer(split.lines, np.uint32)
        columns: dict[str, ColumnData] = dict(zip(read, split.take_columns(), strict=True))
        return Batch(source, names, columns, len(offsets), self.first_line, offsets, len(split.bad_lines))


class Text:
    """A text file whose `head` can be looked at before it is read."""

    def __init__(self, name: str, blocks: Iterator[bytes], skip_lines: int = 0, comment: str | None = None):
        self.name, self.comment, self.first_line = name, comment or "", 1
        self.head, self.is_whole, self._blocks = b"", False, blocks
        self._fill_head()
        refuse_binary(name, self.head)
        if b"\r" in self.head and b"\n" not in self.head:
            self.head = self.head.replace(b"\r", b"\n")
            self._blocks = (block.replace(b"\r", b"\n") for block in blocks)
        self.head = self.head.removeprefix(codecs.BOM_UTF8)
        while self.first_line <= skip_lines and self.head:
            *skipped, rest = self.head.split(b"\n", min(skip_lines + 1 - self.first_line, len(self.head)))
            self.first_line += len(skipped)
            self.head = rest if self.first_line > skip_lines else b""
            self._fill_head()

    def _fill_head(self) -> None:
        head = self.head
        while len(head) < _HEAD_BYTES or (not _has_three_lines(head) and b"\r" not in head):
            block = next(self._blocks, None)
            self.is_whole = block is None
            head += block or b""
            # A followed log gives an empty block while nothing comes, and what it has must then do.
            if block is None or len(head) > 3 * MAX_LINE_BYTES or (not block and _has_a_row(head)):
                break
        self.head = head

    def is_comment(self, line: str) -> bool:
        return bool(self.comment) and line.lstrip(" ").startswith(self.comment)

    def sample(self, count: int = _SAMPLE_LINES) -> list[str]:
        """The first lines that say something, from which to tell the format. A long one is cut short."""
        lines = (line.strip() for line in self.head[:_HEAD_BYTES].decode(errors="replace").split("\n"))
        said = itertools.islice((line for line in lines if line and not self.is_comment(line)), count)
        return [line if len(line) <= _SAMPLE_WIDTH else f"{line[:_SAMPLE_WIDTH]}..." for line in said]

    @property
    def is_one_line(self) -> bool:
        """As far as the head shows."""
        return b"\n" not in self.head.strip()

    def head_lines(self, limit: int) -> list[bytes]:
        """Up to `limit` lines from the top, with their line breaks."""
        *lines, rest = self.head.split(b"\n", min(limit, len(self.head)))
        lines = [line + b"\n" for line in lines] + ([rest] if self.is_whole and len(lines) < limit else [])
        lines = b"".join(lines).splitlines(keepends=True)[:limit]
        if self.is_whole and not self.head:
            return [b""]
        if not lines or max(map(len, lines)) > MAX_LINE_BYTES:
            raise self._too_long()
        RawBatch(top := b"".join(lines), len(top), self.first_line).check_encoding(self.name)
        return lines

    def skip_comments(self) -> None:
        """Move past the comments and blank lines at the top, which may be more than the head holds."""
        top = re.compile(rb"(?: *+(?:" + re.escape(self.comment.encode()) + rb"[^\n]*+|\r?)\n)*+")
        while self.comment and (match := top.match(self.head)) and match[0]:
            self.skip([line + b"\n" for line in match[0].split(b"\n")[:-1]])
            self._fill_head()

    def skip(self, lines: Sequence[bytes]) -> None:
        self.head = self.head[sum(map(len, lines)) :]
        self.first_line += len(lines)

    def whole(self) -> RawBatch:
        """All of it. It becomes the head, so it can still be read in another way."""
        self.head, self.is_whole = self.head + joined(self.name, self._blocks), True
        return self._without_comments(RawBatch(self.head, len(self.head), self.first_line))

    def lines(self) -> Iterator[RawBatch]:
        """Batches of whole lines, in which comments are blank."""
        return (self._without_comments(raw) for raw in self.records(_kernel.Dialect("\n", False, "")))

    def records(self, dialect: _kernel.Dialect) -> Iterator[RawBatch]:
        """A cell in quotes may span lines."""
        data = self.head
        for block in self._blocks:
            if size := _kernel.whole_records(data, dialect):
                yield RawBatch(data, size, self.first_line)
                self.first_line += _kernel.count_lines(data, size)
            elif len(data) > MAX_LINE_BYTES:
                raise self._too_long()
            data = data[size:] + block
        yield RawBatch(data, len(data), self.first_line, True)

    def _without_comments(self, raw: RawBatch) -> RawBatch:
        if not self.comment or (start := self.comment.encode()) not in raw.data:
            return raw
        data = re.sub(rb"\n *+" + re.escape(start) + rb"[^\n]*", b"\n", b"\n" + raw.data[: raw.size])[1:]
        return raw._replace(data=data, size=len(data))

    def _too_long(self) -> InputError:
        return InputError(
            f"{self.name}, near line {self.first_line}: a line is past the limit of "
            f"{MAX_LINE_BYTES >> 20} MiB, or has a quote that never closes"
        )


def _has_three_lines(head: bytes) -> bool:
    return head.count(b"\n", 0, MAX_LINE_BYTES) >= 3


def _has_a_row(head: bytes) -> bool:
    """Whether there is more than a header, as far as digits show."""
    return head.count(b"\n") > 1 or re.search(rb"\b\d", head) is not None
