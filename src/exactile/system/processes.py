"""All that the sandbox asks of the operating system: to start a program within limits, and to end it."""

import contextlib
import functools
import os
import shutil
import signal
import subprocess
import sys
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

# The variables that programs need in order to start.
BASIC_VARIABLES = (
    *("PATH", "HOME", "LANG", "LD_LIBRARY_PATH", "PYTHONHOME", "PYTHONUSERBASE"),
    *("SYSTEMROOT", "PATHEXT", "USERPROFILE", "APPDATA"),
)

# A read-only mount doesn't stop a connection to a socket file, so /run, where services keep
# theirs, is hidden, apart from the two folders in it that hold programs and drives.
_BUBBLEWRAP = (
    *("--unshare-all", "--die-with-parent", "--cap-drop", "ALL"),
    *("--ro-bind", "/", "/", "--dev", "/dev", "--proc", "/proc", "--tmpfs", "/run"),
    *("--ro-bind-try", "/run/current-system", "/run/current-system"),
    *("--ro-bind-try", "/run/media", "/run/media"),
)


class Limits(NamedTuple):
    """Bytes of memory, bytes in a file (not on Windows), and seconds of processor time."""

    memory: int
    file_size: int
    seconds: int


def start(
    command: Sequence[str], scratch: str, environment: Mapping[str, str], limits: Limits, trusted: bool
) -> subprocess.Popen[bytes]:
    """Start a program in its scratch folder and in a process group of its own, with unbuffered pipes."""
    program = bubblewrap(required=not trusted)
    options: dict[str, Any] = {
        **dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE),
        "bufsize": 0,
        "cwd": scratch,
        "env": {**environment, **dict.fromkeys(("TMPDIR", "TEMP", "TMP"), scratch)},
    }
    if sys.platform == "win32":
        from exactile.system.windows import JobProcess

        return JobProcess(list(command), limits.memory, limits.seconds, **options)
    return subprocess.Popen(_confined(command, scratch, limits, program), start_new_session=True, **options)


def end(process: subprocess.Popen[bytes]) -> None:
    """Kill a program, and whatever it has started."""
    if sys.platform == "win32":
        process.kill()
    else:
        with contextlib.suppress(ProcessLookupError, PermissionError):
            os.killpg(process.pid, signal.SIGKILL)


def _confined(command: Sequence[str], scratch: str, limits: Limits, program: str | None) -> list[str]:
    # The shell sets the limits because `preexec_fn` isn't safe beside threads. The memory limit is on
    # data, not address space, of which V8 and the JVM reserve far more than they use. The limit on
    # processor time ends a child that outlives us.
    flags = {"d": limits.memory // 1024, "f": limits.file_size // 512, "c": 0, "t": limits.seconds}
    script = "".join(f"ulimit -{flag} {value} 2>/dev/null; " for flag, value in flags.items())
    # The scratch folder may itself be in /run, so that is closed to writing last.
    own = ["--bind", scratch, scratch, "--chdir", scratch, "--remount-ro", "/run"]
    jail = [program, *_BUBBLEWRAP, *own, "--"] if program else []
    return ["/bin/sh", "-c", script + 'exec "$@"', "sh", *jail, *command]


def bubblewrap(required: bool = False) -> str | None:
    """The path of bubblewrap, if it is to be used. Only the user can waive one that is `required`."""
    setting = os.environ.get("EXACTILE_SANDBOX") or "auto"
    if setting not in ("auto", "require", "off"):
        raise ValueError(f"EXACTILE_SANDBOX={setting!r} is not auto, require or off")
    program = None if setting == "off" else shutil.which("bwrap")
    if program and _works(program):
        return program
    if setting == "require" or (required and setting == "auto"):
        raise OSError(
            "bubblewrap (bwrap) is missing or can't run here, so the code could use the network and change "
            "your files; on Linux install it, or for code that you trust pass --no-sandbox or set "
            "EXACTILE_SANDBOX=off"
        )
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
