import enum
from collections.abc import Callable
from typing import Any, TypeAlias

from numpy.typing import NDArray

# A number, its numerator and its denominator, each as two floats; None where floats can't stand for it.
_Split: TypeAlias = Callable[[Any], tuple[float, ...] | None]

class Polyline:
    def at(self, point: object) -> float | None: ...
    def evaluate(self, points: NDArray[Any], values: NDArray[Any], /) -> list[int]: ...

class Shape(enum.Enum):
    cosine = 0
    sqrt = 1
    inverse_sqrt = 2
    exponential = 3
    power = 4

class Arc:
    def __init__(self, shape: Shape, rises: bool, /, *ends_and_terms: float) -> None: ...
    def rate(self, done: float, left: float, /) -> float: ...

def bend(arcs: list[Arc], bounds: NDArray[Any], steps: NDArray[Any], rates: NDArray[Any], /) -> None: ...
def interp_columns(
    x: NDArray[Any] | None,
    xp: NDArray[Any],
    fp: NDArray[Any],
    results: NDArray[Any],
    left: float | None,
    right: float | None,
    omit: bool,
    for_narrowing: bool,
) -> list[int]: ...
def polyline(
    xs: object,
    ys: object,
    left: float | None,
    right: float | None,
    as_written: bool,
    split_x: _Split,
    split_y: _Split,
) -> Polyline | None: ...
def interp(
    x: object,
    xp: object,
    fp: object,
    left: object,
    right: object,
    period: object,
    empty: Callable[[Any], NDArray[Any]],
) -> float | NDArray[Any] | None:
    """None unless the arguments are ordinary and every value could be rounded."""
