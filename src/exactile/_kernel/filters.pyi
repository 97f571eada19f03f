from collections.abc import Sequence
from typing import Any

from numpy.typing import NDArray

from .percentiles import Definition

MOST_CELLS: int

def filter(
    values: NDArray[Any],
    absent: NDArray[Any] | None,
    footprint: tuple[Sequence[tuple[int, int]], NDArray[Any] | None, int, int, int],
    least: int,
    question: tuple[int, Definition, list[tuple[int, int]], int],
    results: NDArray[Any] | None,
    filler: int | None,
    states: NDArray[Any] | None,
    nan_spoils: bool,
    undefined_is_error: bool,
) -> tuple[bytes, bool]: ...
