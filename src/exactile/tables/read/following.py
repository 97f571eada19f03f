"""A log that is still being written, as blocks of whole lines, through rotation and truncation."""

import codecs
import contextlib
import difflib
import os
import queue
import re
import signal
import sys
import threading
import time
from collections.abc import Callable, Iterator
from typing import IO, Any, Literal

from exactile.notation.text import quoted
from exactile.tables.read import streams
from exactile.tables.request.errors import InputError
from exactile.tables.request.limits import MAX_LINE_BYTES

_BLOCK_BYTES = 1 << 20
_POLL_SECONDS = 0.05
_REMEMBERED_BYTES = 256


class FollowedLog(os.PathLike[str]):
    """A source that ends with Ctrl-C, or with its pipe. `between_blocks` is called many times a second."""

    def __init__(self, path: Any, notify: Callable[[str], object]):
        self._path, self._notify, self._stopped_at = os.fspath(path), notify, 0.0
        self.between_blocks: Callable[[], object] = lambda: None

    def __fspath__(self) -> str:
        return streams.name_of(self._path)

    def blocks(self, encoding: str | None) -> Iterator[bytes]:
        """As UTF-8. A block is empty while nothing comes, and a half-written line waits for its end."""
        is_file = self._path != "-" and os.path.isfile(self._path)
        decoder = codecs.getincrementaldecoder(encoding or "latin-1")()
        lines = _Lines(lambda note: self._notify(f"{os.fspath(self)}: {note}"))
        with self._stopped_by_ctrl_c():
            for block in self._of_file() if is_file else self._of_pipe():
                if isinstance(block, str):
                    yield lines.start_anew(was_truncated=block == "truncated")
                    continue
                yield lines.whole(decoder.decode(block).encode() if encoding else block)
                self.between_blocks()
                if self._stopped_at and (not block or not is_file):
                    return
        if not self._stopped_at:
            yield lines.rest

    @contextlib.contextmanager
    def _stopped_by_ctrl_c(self) -> Iterator[None]:
        """The first Ctrl-C ends the input between two blocks, so that no batch is half counted."""

        def stop(*_: object) -> None:
            self._stopped_at = self._stopped_at or time.monotonic()
            # One press may come twice, as through `timeout`. A later one ends the program at once.
            if time.monotonic() - self._stopped_at > 1:
                raise KeyboardInterrupt

        with contextlib.ExitStack() as stack:
            if threading.current_thread() is threading.main_thread():
                stack.callback(signal.signal, signal.SIGINT, signal.signal(signal.SIGINT, stop))
            yield

    def _of_file(self) -> Iterator[bytes | Literal["rotated", "truncated"]]:
        """A word stands where the file starts anew."""
        while True:
            with open(self._path, "rb", buffering=0) as file:
                last = b""
                while _still_ends_with(file, last):
                    is_replaced = self._is_replaced(file)  # Asked first, so that its last lines are read.
                    block = file.read(_BLOCK_BYTES)
                    if not block and is_replaced:
                        yield "rotated"
                        break
                    if not last and streams.COMPRESSED.match(block):
                        raise InputError(f"{self._path} is compressed, so it cannot be followed")
                    last = (last + block[-_REMEMBERED_BYTES:])[-_REMEMBERED_BYTES:]
                    yield block
                    if not block:
                        time.sleep(_POLL_SECONDS)
                else:
                    yield "truncated"

    def _is_replaced(self, file: IO[bytes]) -> bool:
        """Whether the name is another file's now. Until that has lines, the writer may still use the old."""
        try:
            named = os.stat(self._path)
        except FileNotFoundError:
            return False
        return named.st_size > 0 and not os.path.samestat(named, os.fstat(file.fileno()))

    def _of_pipe(self) -> Iterator[bytes]:
        """A thread waits for the pipe, since not every system can ask whether it has something."""
        pieces: queue.Queue[bytes] = queue.Queue(_BLOCK_BYTES >> 16)
        descriptor = sys.stdin.fileno() if self._path == "-" else os.open(self._path, os.O_RDONLY)

        def pass_on() -> None:
            with contextlib.suppress(OSError):
                while piece := os.read(descriptor, 1 << 16):
                    pieces.put(piece)
            pieces.put(b"")

        threading.Thread(target=pass_on, daemon=True).start()
        while True:
            if not pieces.full():
                time.sleep(_POLL_SECONDS if pieces.empty() else _POLL_SECONDS / 10)
            waiting = [pieces.get() for _ in range(pieces.qsize())]
            yield b"".join(waiting)
            if b"" in waiting:
                return


class _Lines:
    """Cuts what is read into whole lines, across the files that have the log's name in turn."""

    def __init__(self, notify: Callable[[str], object]):
        self.rest, self._notify = b"", notify
        self._header: bytes | None = None
        self._last = b""  # the latest whole line
        self._cut: bytes | None = None  # until a new file has a line, what the old one had of its last

    def whole(self, block: bytes) -> bytes:
        # A writer that keeps its place in an emptied file leaves zeros before it.
        data = self.rest + (block if self._cut is None else block.lstrip(b"\0"))
        end = data.rfind(b"\n") + 1 or (len(data) if len(data) > MAX_LINE_BYTES else 0)
        lines, self.rest = data[:end], data[end:]
        if not lines:
            return lines
        first = lines[: lines.find(b"\n") + 1]
        if self._header is None:
            # A first line with no number in it names the columns, and a new file may repeat it.
            self._header = b"" if re.search(rb"\b\d", first) else first
        if self._cut is not None:
            lines, self._cut = self._mended(self._cut, first) + lines[len(first) :], None
        self._last = lines[lines.rfind(b"\n", 0, -1) + 1 :] or self._last
        return lines

    def start_anew(self, was_truncated: bool) -> bytes:
        """A rotated file is complete, so this gives its last line. A truncated one's may go on."""
        rest, self.rest = self.rest, b""
        self._cut = (self._cut or b"") + rest if was_truncated else b""
        return rest + b"\n" if rest and not was_truncated else b""

    def _mended(self, cut: bytes, first: bytes) -> bytes:
        """A new file's first line, joined to what was cut off if that makes it more like the line before."""
        line = b"" if first == self._header else first
        if not cut or line.isspace():
            return cut + line
        gain = _likeness(cut + line, self._last) - _likeness(line, self._last) if line else -1
        if gain > 0:
            return cut + line
        # Where the two are as alike, as bare numbers are, the line may be a whole one or the end of one.
        lost = cut if gain else cut + b"|" + line.strip()
        self._notify(f"left out a line that truncation cut: {quoted(lost.decode(errors='replace'))}")
        return line if gain else b""


def _likeness(line: bytes, other: bytes) -> float:
    """Of their punctuation, and of where they have words and numbers."""
    one, two = (re.sub(rb"[^\W\d]\w*", b"a", re.sub(rb"\b[\d.]+", b"0", own[:2000])) for own in (line, other))
    return difflib.SequenceMatcher(None, one, two, autojunk=False).ratio()


def _still_ends_with(file: IO[bytes], last: bytes) -> bool:
    """Whether what was read last is still there. The size misses a file that was emptied and has regrown."""
    file.seek(-len(last), os.SEEK_CUR)
    return file.read(len(last)) == last
