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
    left: float | None,
    right: float | None,
    typed: bool,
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
