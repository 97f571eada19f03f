"""The machine's memory, and temporary files for what doesn't fit in it."""

import contextlib
import os
import sys
from typing import IO

_CONTAINER_LIMITS = ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes")


def memory_size() -> int:
    """The bytes of memory that the machine has, or that the container or the process may use."""
    if sys.platform == "win32":
        from exactile.system import windows

        return windows.memory_size()
    import resource

    limits = [os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")]
    if (addresses := resource.getrlimit(resource.RLIMIT_AS)[0]) != resource.RLIM_INFINITY:
        limits.append(addresses // 2)  # Libraries and threads take addresses that they never fill.
    for path in _CONTAINER_LIMITS:
        with contextlib.suppress(OSError, ValueError), open(path, encoding="ascii") as file:
            limits.append(int(file.read()))
    return min(limits)


def temporary_folder() -> str:
    import tempfile

    # Left to itself, Python passes over a TMPDIR that it can't use, and may fill a /tmp that is memory.
    return os.environ.get("TMPDIR") or tempfile.gettempdir()


def temporary_file(buffering: int = -1) -> IO[bytes]:
    """A file that the system frees however the process ends."""
    import tempfile

    return tempfile.TemporaryFile(buffering=buffering, prefix="exactile-", dir=temporary_folder())
