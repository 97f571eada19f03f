from collections.abc import Sequence
from typing import Any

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
    @property
    def nbytes(self) -> int: ...
    def joined(self) -> bytes: ...
    def is_ascii(self) -> bool: ...
    def take(self, rows: NDArray[Any], /) -> Cells:
        """These rows; one that is out of range gives an empty cell."""
    def word(self, index: int, /) -> Cells:
        """One word of each cell that has several."""
    def blanked(self, words: Sequence[str], /) -> tuple[Cells, str | None]:
        """The cells with these lower-case words made empty, and the first such cell."""
    def routes(self, own: Sequence[str], /) -> Cells: ...
    def without_origin(self) -> Cells:
        """The path and query of each URL."""
    def before_last(self, mark: str, /) -> Cells: ...
    def followed_by(self, others: Cells, /) -> Cells:
        """Each cell, a space, and the other column's cell."""
    def split_symbols(self) -> tuple[Cells, Cells]:
        """The number in each cell such as $1,200 or 45%, and the text beside it."""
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
    def durations(
        self,
        mark: str,
        missing: Sequence[str],
        units: Sequence[tuple[str, tuple[int, int]]],
        bare: str,
        power: int,
        values: NDArray[np.int64],
        states: NDArray[np.uint8],
        /,
    ) -> tuple[int, bool]:
        """As `numbers`, in 10**power seconds. A number alone is in the unit that `bare` names."""
    def times(
        self, missing: Sequence[str], values: NDArray[np.int64], states: NDArray[np.uint8], /
    ) -> int: ...

class Labels:
    """Numbers distinct texts from 0. Threads may share one."""

    def __len__(self) -> int: ...
    def cells(self) -> Cells: ...
    def encode(self, cells: Cells, codes: NDArray[np.int32], /) -> None: ...

class Split:
    """As in native/tables/split.hpp."""

    lines: bytes  # of uint32
    bad_lines: list[int]
    bad_reason: int
    names: list[str]
    has_arrays: list[bool]
    has_unquoted: list[bool]
    comment_like: list[int]
    quoted_rows: int | None
    def take_columns(self) -> list[Cells]: ...

class JsonPieces:
    """As in native/tables/split.hpp."""

    is_cut_short: bool
    @staticmethod
    def of_document(data: bytes, /) -> JsonPieces: ...
    @staticmethod
    def of_array(cells: Cells, row: int, /) -> JsonPieces: ...
    def next(self, most_items: int, enough_bytes: int, /) -> bytes: ...

class Dialect:
    def __init__(self, separator: str, quotes: bool, comment: str, /) -> None: ...

def count_lines(data: bytes, size: int, /) -> int: ...
def total_words(data: bytes, size: int, /) -> list[str]: ...
def has_total_letters(data: NDArray[np.uint8], /) -> bool: ...
def is_ascii(data: bytes, /) -> bool: ...
def whole_records(data: bytes, dialect: Dialect, /) -> int: ...
def split_delimited(
    data: bytes, size: int, dialect: Dialect, wanted: Sequence[bool], required: int, /
) -> Split: ...
def split_log(
    data: bytes,
    size: int,
    opening: str,
    fields: Sequence[tuple[int, str, int, str]],
    wanted: Sequence[bool],
    required: int,
    /,
) -> Split: ...
def split_json(data: bytes, size: int, max_columns: int, unwanted: Sequence[str], /) -> Split: ...
def split_logfmt(data: bytes, size: int, max_columns: int, unwanted: Sequence[str], /) -> Split: ...
def split_arrays(cells: Cells, max_columns: int, /) -> Split: ...
def group_totals(
    values: NDArray[Any],
    as_written: bool,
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

def scatter_runs(
    values: NDArray[np.int64], sizes: NDArray[np.int32], starts: NDArray[np.int64], out: NDArray[np.int64], /
) -> None:
    """Put each run of values, of these `sizes`, at its start in `out`."""

def clearest_stretch(counts: NDArray[Any], /) -> tuple[float, int, int]:
    """The score, first bin and end of a stretch. `counts` has each bin's other rows, then its slow ones."""

def find_suspects(
    bins: NDArray[np.uint16],
    fields: Sequence[NDArray[np.uint16]],
    slow_count: int,
    sets: Sequence[Sequence[int]],
    least_slow: int,
    /,
) -> list[tuple[float, int, list[int]]]:
    """As in native/tables/stretches.hpp: each suspect's score, the index of its set, and its codes."""
