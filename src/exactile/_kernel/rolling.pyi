from typing import Any

from numpy.typing import NDArray

from .percentiles import Definition

def roll(
    values: NDArray[Any],
    absent: NDArray[Any] | None,
    offsets: NDArray[Any],
    times: NDArray[Any] | None,
    window: tuple[tuple[float, bool], tuple[float, bool], bool, int],
    question: tuple[int, Definition, list[tuple[int, int]], int],
    results: NDArray[Any] | None,
    filler: int | None,
    states: NDArray[Any] | None,
    nan_spoils: bool,
    undefined_is_error: bool,
    descending: bool = False,
    scale: int = 100,
    starts: NDArray[Any] | None = None,
    ends: NDArray[Any] | None = None,
    ranked: NDArray[Any] | None = None,
) -> tuple[bytes, bool]: ...
def first_bad_time(times: NDArray[Any], offsets: NDArray[Any], /) -> int: ...
