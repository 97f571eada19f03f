"""Keeping arrays in memory up to a budget, and in a temporary file past it."""

from typing import IO, Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from exactile.notation.options import option
from exactile.notation.sizes import read_size
from exactile.system.storage import memory_size, temporary_file, temporary_folder

_RESERVED_BYTES = 64_000_000  # for Python, its libraries and the text being parsed


def read_budget(memory: str | int | None) -> int:
    """The bytes for values: of those asked for, or else of half the machine's memory or the container's."""
    size = memory_size() // 2 if memory is None else read_size(memory, option("memory"))
    return max(size - _RESERVED_BYTES, min(size, _RESERVED_BYTES // 4))


def most_kept(budget: int) -> int:
    """How many values a pass may keep. Each has an ordinal, a weight, and copies that join and sort them."""
    return max(budget // 4, 1 << 18) // 48


class _Spilled(NamedTuple):
    offset: int
    size: int
    dtype: np.dtype[Any]


Kept: TypeAlias = NDArray[Any] | _Spilled


class SpillFile:
    """The system frees the file however the process ends."""

    def __init__(self, budget: int):
        self._room = budget
        self._file: IO[bytes] | None = None
        self.spilled_bytes = 0

    def put(self, array: NDArray[Any]) -> Kept:
        if array.nbytes <= self._room:
            self._room -= array.nbytes
            return array
        try:
            if self._file is None:
                self._file = temporary_file(buffering=0)
            self._file.seek(self.spilled_bytes)
            rest = array.data.cast("B")
            while rest:
                rest = rest[self._file.write(rest) :]
        except OSError as error:
            raise OSError(
                f"cannot write a temporary file in {temporary_folder()}: {error.strerror}; "
                f"set TMPDIR to a folder that exists and has room, or raise {option('memory')}"
            ) from None
        self.spilled_bytes += array.nbytes
        return _Spilled(self.spilled_bytes - array.nbytes, len(array), array.dtype)

    def get(self, item: Kept, start: int = 0, stop: int | None = None) -> NDArray[Any]:
        if not isinstance(item, _Spilled):
            return item[start:stop]
        assert self._file
        array = np.empty((item.size if stop is None else stop) - start, item.dtype)
        self._file.seek(item.offset + start * item.dtype.itemsize)
        if self._file.readinto(array.data.cast("B")) != array.nbytes:  # type: ignore[attr-defined]
            raise OSError("the temporary file gave back less than was written to it")
        return array

    def close(self) -> None:
        if self._file:
            self._file.close()
