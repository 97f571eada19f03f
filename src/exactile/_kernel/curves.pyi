from collections.abc import Callable
from typing import Any, TypeAlias

from numpy.typing import NDArray

# A number, its numerator and its denominator, each as two floats; None where floats can't stand for it.
_Split: TypeAlias = Callable[[Any], tuple[float, ...] | None]

class Polyline:
    def at(self, point: object) -> float | None: ...
    def evaluate(self, points: NDArray[Any], values: NDArray[Any], /) -> list[int]: ...

def polyline(
    xs: object,
    ys: object,
    left: float | None = None,
    right: float | None = None,
    typed: bool = False,
    split_x: _Split | None = None,
    split_y: _Split | None = None,
) -> Polyline | None: ...
