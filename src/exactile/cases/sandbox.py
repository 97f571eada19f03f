"""Running other people's code in a child process that can be limited and ended.

Every child gets limits on time, memory and output, a scratch folder, and a process group that is
killed afterwards. Under bubblewrap it also has no network and can write only to that folder, and only
trusted code runs without that.
The pipes are served by threads, which work anywhere.
"""

import contextlib
import json
import os
import queue
import tempfile
import threading
import time
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import IO, Any, Self, cast

from exactile.system import processes

GIB = 2**30
OUTPUT_LIMIT = 16 * 2**20
LONGEST_TIMEOUT = 3600

# Hash order is fixed so that runs repeat. A BLAS thread pool would spend the memory limit on buffers.
_SETTINGS = {
    "PYTHONHASHSEED": "0",
    "PYTHONUTF8": "1",
    "PYTHONUNBUFFERED": "1",
    "PYTHONDONTWRITEBYTECODE": "1",
    "OPENBLAS_NUM_THREADS": "1",
}
# Seconds to wait for pipes that are held open by a process that escaped its group.
_LAST_OUTPUT = 2


class ChildError(Exception):
    """A child ended, or did not do what it was asked."""


class ChildLimitError(ChildError):
    """A child was stopped at a limit."""


class TimeLimitError(ChildLimitError):
    """A child took too long."""


def isolation() -> str:
    """The isolation in force on this machine, in words."""
    if processes.bubblewrap():
        return "bubblewrap (no network, read-only files), with limits on time, memory and output"
    return (
        "limits on time, memory and output only. Without bubblewrap the code can use the network "
        "and change your files, so run only code that you trust"
    )


def check_timeout(seconds: float) -> None:
    if not 0 < seconds <= LONGEST_TIMEOUT:
        raise ValueError(f"timeout={seconds} must be above 0 and at most {LONGEST_TIMEOUT} seconds")


def parse_json(text: str | bytes) -> Any:
    """The value in `text`, or None where it isn't JSON."""
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        return None


class Child:
    """A running program, to be used in a `with` block.

    `files` are written to its scratch folder. It gets `environment` and the few variables that programs
    need to start, so that it isn't handed the caller's secrets. `trusted` code is ours or the caller's own.
    """

    def __init__(
        self,
        command: Sequence[str],
        *,
        files: Mapping[str, bytes] | None = None,
        environment: Mapping[str, str] | None = None,
        memory: int = GIB,
        trusted: bool = False,
    ) -> None:
        basic = {name: os.environ[name] for name in processes.BASIC_VARIABLES if name in os.environ}
        # In each queue, None marks the end.
        self._input: queue.SimpleQueue[bytes | None] = queue.SimpleQueue()
        self._output: queue.SimpleQueue[bytes | ChildLimitError | None] = queue.SimpleQueue()
        self._unread = bytearray()
        self._errors = b""
        self._printed = [0, 0]  # on standard output and on standard error
        self._ended = False
        with contextlib.ExitStack() as stack:
            # On Windows, a process that is still being ended holds its files.
            folder = tempfile.TemporaryDirectory(prefix="exactile-", ignore_cleanup_errors=True)
            scratch = os.path.realpath(stack.enter_context(folder))
            for name, content in (files or {}).items():
                Path(scratch, name).write_bytes(content)
            limits = processes.Limits(memory, 4 * OUTPUT_LIMIT, LONGEST_TIMEOUT)
            self._process = processes.start(
                command, scratch, {**basic, **(environment or {}), **_SETTINGS}, limits, trusted
            )
            stack.callback(self._stop)
            self._readers = [
                threading.Thread(target=self._read, args=[own], daemon=True) for own in (False, True)
            ]
            others = (threading.Thread(target=work, daemon=True) for work in (self._write, self._watch))
            for thread in (*self._readers, *others):
                thread.start()
            self._cleanup = stack.pop_all()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._cleanup.close()

    def send(self, data: bytes, *, last: bool = False) -> None:
        """Queue `data`, which is written as the child reads it. With `last`, the input then ends."""
        self._input.put(data)
        if last:
            self._input.put(None)

    def tell(self, *messages: Any, last: bool = False) -> None:
        """Send each as a line of JSON."""
        self.send("".join(json.dumps(message) + "\n" for message in messages).encode(), last=last)

    def hear(self, seconds: float) -> dict[str, Any]:
        """A worker's next message."""
        if (text := self.read_line(seconds)) is None:
            raise ChildError(self.last_words())
        if not isinstance(message := parse_json(text), dict):
            raise ChildError("wrote over the worker's messages")
        return message

    def read_line(self, seconds: float) -> bytes | None:
        """The next line of standard output, or None once the child has ended."""
        deadline = time.monotonic() + seconds
        while (end := self._unread.find(b"\n")) < 0:
            if not self._receive(deadline):
                rest, self._unread = bytes(self._unread), bytearray()
                return rest or None
        line = bytes(self._unread[:end])
        del self._unread[: end + 1]
        return line

    def read_all(self, seconds: float) -> bytes:
        """End the child's input, and return what it prints until it ends."""
        self.send(b"", last=True)
        deadline = time.monotonic() + seconds
        while self._receive(deadline):
            pass
        return bytes(self._unread)

    @property
    def exit_code(self) -> int | None:
        return self._process.returncode

    def last_words(self) -> str:
        """How the child ended, with the line of standard error most likely to say why."""
        lines = [line.strip() for line in self._errors.decode(errors="replace").splitlines() if line.strip()]
        reasons = [line for line in lines if "Error" in line.partition(" ")[0]] or lines
        return f"exited with status {self.exit_code}" + (f": {reasons[-1][:300]}" if reasons else "")

    def _receive(self, deadline: float) -> bool:
        """Wait for more output. False once the child has ended and all its output is read."""
        if self._ended:
            return False
        try:
            if (left := deadline - time.monotonic()) <= 0:
                raise queue.Empty
            data = self._output.get(timeout=left)
        except queue.Empty:
            raise TimeLimitError("ran out of time") from None
        if isinstance(data, ChildLimitError):
            raise data
        self._unread += data or b""
        self._ended = data is None
        return not self._ended

    def _write(self) -> None:
        with contextlib.suppress(OSError), cast(IO[bytes], self._process.stdin) as pipe:
            while (data := self._input.get()) is not None:
                unsent = memoryview(data)
                while unsent:
                    unsent = unsent[pipe.write(unsent) :]

    def _read(self, errors: bool) -> None:
        with cast(IO[bytes], self._process.stderr if errors else self._process.stdout) as pipe:
            while data := pipe.read(2**16):
                self._printed[errors] += len(data)
                if sum(self._printed) > OUTPUT_LIMIT:
                    self._output.put(ChildLimitError(f"printed more than {OUTPUT_LIMIT >> 20} MiB"))
                    return
                if errors:
                    self._errors = (self._errors + data)[-4096:]
                else:
                    self._output.put(data)

    def _watch(self) -> None:
        self._process.wait()
        processes.end(self._process)  # A process that the child left behind would hold the pipes open.
        for reader in self._readers:
            reader.join(_LAST_OUTPUT)
        self._output.put(None)

    def _stop(self) -> None:
        self._input.put(None)
        processes.end(self._process)
        self._process.wait()
