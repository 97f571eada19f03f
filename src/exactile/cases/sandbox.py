"""Running other people's code in a child process that can be limited and ended.

Every child gets limits on time, memory and output, a scratch folder, and a process group that is
killed afterwards. Under bubblewrap it also has no network and can write only to that folder.
"""

import contextlib
import functools
import os
import selectors
import shutil
import signal
import subprocess
import tempfile
import time
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import IO, Self, cast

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
_PASSED_ON = ("PATH", "HOME", "LANG", "LD_LIBRARY_PATH", "PYTHONHOME", "PYTHONUSERBASE")

# A read-only mount doesn't stop a connection to a socket file, so /run, where services keep
# theirs, is hidden, apart from the two folders in it that hold programs and drives.
_BUBBLEWRAP = (
    *("--unshare-all", "--die-with-parent", "--cap-drop", "ALL"),
    *("--ro-bind", "/", "/", "--dev", "/dev", "--proc", "/proc", "--tmpfs", "/run"),
    *("--ro-bind-try", "/run/current-system", "/run/current-system"),
    *("--ro-bind-try", "/run/media", "/run/media"),
)


class LimitError(Exception):
    """A child was stopped at a limit."""


class TimeLimitError(LimitError):
    """A child took too long."""


def isolation() -> str:
    """The isolation in force on this machine, in words."""
    if _bubblewrap():
        return "bubblewrap (no network, read-only files), with limits on time, memory and output"
    return (
        "limits on time, memory and output only. Without bubblewrap the code can use the network "
        "and change your files, so run only code that you trust"
    )


def check_timeout(seconds: float) -> None:
    if not 0 < seconds <= LONGEST_TIMEOUT:
        raise ValueError(f"timeout={seconds} must be above 0 and at most {LONGEST_TIMEOUT} seconds")


class Child:
    """A running program, to be used in a `with` block.

    `files` are written to its scratch folder. Without an `environment` it gets only the few
    variables that programs need to start, so that it isn't handed the caller's secrets.
    """

    def __init__(
        self,
        command: Sequence[str],
        *,
        files: Mapping[str, bytes] | None = None,
        environment: Mapping[str, str] | None = None,
        memory: int = GIB,
    ) -> None:
        if environment is None:
            environment = {name: os.environ[name] for name in _PASSED_ON if name in os.environ}
        self._unsent = bytearray()
        self._unread = bytearray()
        self._errors = b""
        self._printed = 0
        self._input_ended = False
        with contextlib.ExitStack() as stack:
            scratch = os.path.realpath(stack.enter_context(tempfile.TemporaryDirectory(prefix="exactile-")))
            for name, content in (files or {}).items():
                Path(scratch, name).write_bytes(content)
            self._process = subprocess.Popen(
                _confined(command, scratch, memory),
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                bufsize=0,
                cwd=scratch,
                env={**environment, **_SETTINGS, "TMPDIR": scratch},
                start_new_session=True,
            )
            stack.enter_context(self._process)
            stack.callback(self._kill_group)
            self._stdin = cast(IO[bytes], self._process.stdin)
            os.set_blocking(self._stdin.fileno(), False)
            self._pipes = stack.enter_context(selectors.DefaultSelector())
            for pipe in (self._process.stdout, self._process.stderr):
                self._pipes.register(cast(IO[bytes], pipe), selectors.EVENT_READ)
            self._cleanup = stack.pop_all()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._cleanup.close()

    def send(self, data: bytes, *, last: bool = False) -> None:
        """Queue `data`, which is written while we wait for output. With `last`, the input then ends."""
        if not self._stdin.closed:
            self._unsent += data
            self._input_ended = last
            if self._stdin not in self._pipes.get_map():
                self._pipes.register(self._stdin, selectors.EVENT_WRITE)

    def read_line(self, seconds: float) -> bytes | None:
        """The next line of standard output, or None once the child has ended."""
        deadline = time.monotonic() + seconds
        while (end := self._unread.find(b"\n")) < 0:
            if not self._exchange(deadline):
                rest, self._unread = bytes(self._unread), bytearray()
                return rest or None
        line = bytes(self._unread[:end])
        del self._unread[: end + 1]
        return line

    def read_all(self, seconds: float) -> bytes:
        """End the child's input, and return what it prints until it ends."""
        self.send(b"", last=True)
        deadline = time.monotonic() + seconds
        while self._exchange(deadline):
            pass
        return bytes(self._unread)

    @property
    def exit_code(self) -> int | None:
        return self._process.returncode

    @property
    def stderr(self) -> str:
        """The end of standard error."""
        return self._errors.decode(errors="replace")

    def last_words(self) -> str:
        """How the child ended, with the line of standard error most likely to say why."""
        lines = [line.strip() for line in self.stderr.splitlines() if line.strip()]
        reasons = [line for line in lines if "Error" in line.partition(" ")[0]] or lines
        return f"exited with status {self.exit_code}" + (f": {reasons[-1][:300]}" if reasons else "")

    def _exchange(self, deadline: float) -> bool:
        """Move the bytes that are ready. False once the child has ended and all its output is read."""
        left = deadline - time.monotonic()
        if left <= 0:
            raise TimeLimitError("ran out of time")
        if not self._pipes.get_map():
            try:
                self._process.wait(left)
            except subprocess.TimeoutExpired:
                raise TimeLimitError("ran out of time") from None
            return False
        # A process that the child left behind may hold the pipes open, so don't wait for them to close.
        ended = self._process.poll() is not None
        ready = self._pipes.select(0 if ended else min(left, 0.05))
        for key, _ in ready:
            if key.fileobj is self._stdin:
                self._write()
            else:
                self._read(key)
        return bool(ready) or not ended

    def _write(self) -> None:
        try:
            del self._unsent[: os.write(self._stdin.fileno(), self._unsent[: 2**16])]
        except BlockingIOError:
            return
        except BrokenPipeError:
            self._unsent.clear()
        if not self._unsent:
            self._pipes.unregister(self._stdin)
            if self._input_ended:
                self._stdin.close()

    def _read(self, key: selectors.SelectorKey) -> None:
        data = os.read(key.fd, 2**16)
        self._printed += len(data)
        if self._printed > OUTPUT_LIMIT:
            raise LimitError(f"printed more than {OUTPUT_LIMIT >> 20} MiB")
        if not data:
            self._pipes.unregister(key.fileobj)
        elif key.fileobj is self._process.stdout:
            self._unread += data
        else:
            self._errors = (self._errors + data)[-4096:]

    def _kill_group(self) -> None:
        with contextlib.suppress(ProcessLookupError, PermissionError):
            os.killpg(self._process.pid, signal.SIGKILL)


def _confined(command: Sequence[str], scratch: str, memory: int) -> list[str]:
    # The shell sets the limits because `preexec_fn` isn't safe beside threads. The memory limit is on
    # data, not address space, of which V8 and the JVM reserve far more than they use. The limit on
    # processor time ends a child that outlives us.
    limits = {"d": memory // 1024, "f": 4 * OUTPUT_LIMIT // 512, "c": 0, "t": LONGEST_TIMEOUT}
    script = "".join(f"ulimit -{flag} {value} 2>/dev/null; " for flag, value in limits.items())
    program = _bubblewrap()
    # The scratch folder may itself be in /run, so that is closed to writing last.
    own = ["--bind", scratch, scratch, "--chdir", scratch, "--remount-ro", "/run"]
    jail = [program, *_BUBBLEWRAP, *own, "--"] if program else []
    return ["/bin/sh", "-c", script + 'exec "$@"', "sh", *jail, *command]


def _bubblewrap() -> str | None:
    setting = os.environ.get("EXACTILE_SANDBOX") or "auto"
    if setting not in ("auto", "require", "off"):
        raise ValueError(f"EXACTILE_SANDBOX={setting!r} is not auto, require or off")
    program = None if setting == "off" else shutil.which("bwrap")
    if program and _works(program):
        return program
    if setting == "require":
        raise OSError("EXACTILE_SANDBOX=require, but bubblewrap (bwrap) is missing or can't run here")
    return None


@functools.cache
def _works(program: str) -> bool:
    """Containers and some distributions install bubblewrap but forbid the namespaces that it needs."""
    trial = [program, *_BUBBLEWRAP, "--", "/bin/sh", "-c", ":"]
    try:
        return (
            subprocess.run(trial, stdin=subprocess.DEVNULL, capture_output=True, timeout=30).returncode == 0
        )
    except (OSError, subprocess.TimeoutExpired):
        return False
