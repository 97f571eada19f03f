from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

class Cells:
    """A column of text."""

    @staticmethod
    def of_texts(texts: Sequence[str], /) -> Cells: ...
    @staticmethod
    def of_integers(numbers: NDArray[np.int64], /) -> Cells: ...
    @staticmethod
    def of_spans(data: bytes, starts: NDArray[Any], ends: NDArray[Any], trimmed: bool, /) -> Cells: ...
    def __len__(self) -> int: ...
    def __getitem__(self, row: int, /) -> str: ...
    def texts(self) -> list[str]: ...
    def joined(self) -> bytes: ...
    def is_ascii(self) -> bool: ...
    def take(self, rows: NDArray[Any], /) -> Cells:
        """These rows; one that is out of range gives an empty cell."""
    def word(self, index: int, /) -> Cells:
        """One word of each cell that has several."""
    def blanked(self, words: Sequence[str], /) -> tuple[Cells, str | None]:
        """The cells with these lower-case words made empty, and the first such cell."""
    def routes(self) -> Cells: ...
    def numbers(
        self,
        mark: str,
        spaced: bool,
        missing: Sequence[str],
        values: NDArray[np.int64],
        states: NDArray[np.uint8],
        /,
    ) -> tuple[int, bool]:
        """Fill `values` and `states`. Gives a bit for each state seen, and whether the values are int64."""
    def times(
        self, missing: Sequence[str], values: NDArray[np.int64], states: NDArray[np.uint8], /
    ) -> int: ...

class Labels:
    """Numbers distinct texts from 0. Threads may share one."""

    def __len__(self) -> int: ...
    def cells(self) -> Cells: ...
    def encode(self, cells: Cells, codes: NDArray[np.int32], /) -> None: ...

# The wanted columns; each row's line as uint32; the count of bad records, the first one's line and its fault.
_Split: TypeAlias = tuple[list[Cells], bytes, int, int, int]

def count_lines(data: bytes, size: int, /) -> int: ...
def whole_records(data: bytes, separator: str, /) -> int: ...
def split_delimited(
    data: bytes, size: int, separator: str, wanted: Sequence[bool], required: int, /
) -> _Split: ...
def split_log(
    data: bytes, size: int, literals: Sequence[str], shapes: Sequence[int], wanted: Sequence[bool], /
) -> _Split: ...
def split_json(data: bytes, size: int, max_columns: int, /) -> tuple[list[str], _Split]: ...
def group_totals(
    values: NDArray[Any],
    typed: bool,
    weights: NDArray[Any] | None,
    counts: NDArray[np.int64],
    lows: NDArray[Any],
    highs: NDArray[Any],
) -> bytes:
    """Fill `lows` and `highs`. Gives the terms of native/tables/totals.hpp, five int64 each."""

def count_codes(codes: NDArray[np.int32], counts: NDArray[np.int64], /) -> None:
    """Add to `counts[code]` for each code."""

def scatter_by_code(
    values: NDArray[np.int64], codes: NDArray[np.int32], cursors: NDArray[np.int64], out: NDArray[np.int64], /
) -> None:
    """Put each value at `out[cursors[code]]`, and advance that cursor."""
