"""Files and standard input as streams of bytes, unpacked if they are compressed."""

import codecs
import contextlib
import io
import os
import re
import stat
import sys
from collections.abc import Callable, Iterator
from typing import Any

from exactile._records import record
from exactile.notation.options import option
from exactile.system.storage import temporary_file
from exactile.tables.request.errors import InputError
from exactile.tables.request.limits import MAX_WHOLE_FILE_BYTES
from exactile.tables.request.reading_options import ReadingOptions

COMPRESSED = re.compile(
    rb"(?P<gzip>\x1f\x8b)|(?P<bz2>BZh\d(?:1AY|\x17rE))|(?P<lzma>\xfd7zXZ\0)"
    rb"|(?P<zstd>\x28\xb5\x2f\xfd|[\x50-\x5f]\x2a\x4d\x18)"  # pzstd starts with a frame that is to be skipped
)


def name_of(path: Any) -> str:
    return "standard input" if path == "-" else str(os.fspath(path))


def size_of(path: Any) -> int:
    try:
        return os.stat(path).st_size
    except OSError as error:
        raise _unreadable(path, error) from None


def _unreadable(path: Any, error: OSError) -> OSError:
    return type(error)(f"cannot read {os.fspath(path)}: {error.strerror}")


@record
class File:
    name: str
    stream: Any  # buffered, and already decompressed
    raw: Any
    advance: Callable[[int], object]
    is_plain: bool = False  # it can be read in any order, by its name
    size: int = 0  # on disk when it was opened, where that is known
    _position: int = 0

    def read(self, size: int) -> bytes:
        try:
            block: bytes = self.stream.read(size)
        except MemoryError:
            raise
        except Exception as error:  # each decompressor has errors of its own
            raise InputError(f"{self.name} is damaged or cut short: {error}") from None
        position = self.raw.tell() if self.raw.seekable() else self._position + len(block)
        self.advance(position - self._position)
        self._position = position
        if not block and position < self.size:
            raise InputError(
                f"{self.name} shrank while it was read, as a log does when it is rotated", "run again"
            )
        return block

    def seekable(self) -> Any:
        """The content as a file that can be read in any order, for a format whose index is at its end."""
        if self.is_plain:
            return open(self.name, "rb")
        copy = temporary_file()
        try:
            copy.writelines(iter(lambda: self.read(1 << 20), b""))
            copy.seek(0)
        except BaseException:
            copy.close()
            raise
        return copy

    def read_whole(self) -> bytes:
        return joined(self.name, iter(lambda: self.read(1 << 20), b""))

    def _to_a_line_break(self, size: int) -> int:
        """A little more than `size`, if that ends a line: such blocks need no copying to be joined."""
        if not self.is_plain or (start := self.raw.tell()) + size >= self.size:
            return size
        self.raw.seek(start + size)
        rest = self.raw.readline(1 << 12)
        self.raw.seek(start)
        return size + len(rest)

    def blocks(self, options: ReadingOptions, size: int) -> Iterator[bytes]:
        blocks = iter(lambda: self.read(self._to_a_line_break(size)), b"")
        if options.is_utf8:
            yield from blocks
            return
        try:
            yield from (text.encode() for text in codecs.iterdecode(blocks, options.encoding or "utf-8"))
        except UnicodeError as error:
            raise InputError(
                f"{self.name} is not in the {option('encoding', options.encoding)}: {error}"
            ) from None


@contextlib.contextmanager
def open_file(path: Any, advance: Callable[[int], object]) -> Iterator[File]:
    with contextlib.ExitStack() as stack:
        try:
            raw: Any = sys.stdin.buffer if path == "-" else stack.enter_context(open(path, "rb"))
        except OSError as error:
            raise _unreadable(path, error) from None
        with opened(name_of(path), raw, advance) as file:
            if path != "-" and stat.S_ISREG((status := os.fstat(raw.fileno())).st_mode):
                file.is_plain, file.size = file.stream is file.raw, status.st_size
            yield file


@contextlib.contextmanager
def opened(name: str, raw: Any, advance: Callable[[int], object]) -> Iterator[File]:
    with contextlib.ExitStack() as stack:
        stream = raw = raw if hasattr(raw, "peek") else io.BufferedReader(raw)
        try:
            if compressed := COMPRESSED.match(raw.peek(8)):
                stream = stack.enter_context(_unpacked(raw, compressed.lastgroup or ""))
            stream.peek(1)
        except Exception as error:  # each decompressor has errors of its own
            raise InputError(f"{name} is damaged or cut short: {error}") from None
        yield File(name, stream, raw, advance)


def _unpacked(raw: Any, compression: str) -> Any:
    if compression == "gzip":
        from zlib_ng import gzip_ng  # more than twice as fast as the standard library's

        return gzip_ng.open(raw)  # type: ignore[no-untyped-call]
    if compression == "bz2":
        import bz2

        return io.BufferedReader(_Streams(raw, bz2.BZ2Decompressor))
    if compression == "lzma":
        import lzma

        return io.BufferedReader(_Streams(raw, lzma.LZMADecompressor))
    import pyarrow

    return io.BufferedReader(pyarrow.CompressedInputStream(raw, compression))


class _Streams(io.RawIOBase):
    """Streams of xz or bzip2 in a row. Python's own readers stop in silence at padding or damage."""

    def __init__(self, raw: Any, new_decompressor: Callable[[], Any]):
        self._raw, self._new_decompressor, self._decompressor = raw, new_decompressor, new_decompressor()

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        while True:
            packed = b""
            if self._decompressor.eof:
                packed = self._decompressor.unused_data
                while not (packed := packed.lstrip(b"\0")):
                    if not (packed := self._raw.read(1 << 16)):
                        return 0
                self._decompressor = self._new_decompressor()
            elif self._decompressor.needs_input and not (packed := self._raw.read(1 << 16)):
                raise EOFError("it ends within a stream")
            if block := self._decompressor.decompress(packed, len(buffer)):
                buffer[: len(block)] = block
                return len(block)


def joined(name: str, blocks: Iterator[bytes]) -> bytes:
    whole = io.BytesIO()
    for block in blocks:
        whole.write(block)
        if whole.tell() > MAX_WHOLE_FILE_BYTES:
            raise InputError(
                f"{name} has to be read whole, and is past the limit of {MAX_WHOLE_FILE_BYTES >> 20} MiB for "
                "that",
                "save it as CSV, JSON Lines or Parquet",
            )
    return whole.getvalue()
