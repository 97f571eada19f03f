"""A curve in the tensor operations that a compiler can trace, which have no branches or fractions."""

import math
from bisect import bisect_right
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from exactile.curves import Curve
from exactile.curves.arcs import Arc
from exactile.curves.curve import arcs_of
from exactile.curves.knots import MOST_KNOTS
from exactile.curves.shapes import Formula, Terms
from exactile.exact.numbers import datum


class Framework(NamedTuple):
    """What differs between JAX and Keras."""

    ops: Any  # has NumPy's functions
    tensor: Callable[[Any], Any]  # converts an array
    cast: Callable[[Any, str], Any]  # TensorFlow won't mix types by itself


class Pieces(NamedTuple):
    """Every value of a step type, cut into runs that each lie on one segment."""

    first: NDArray[Any]
    last: NDArray[Any]
    first_rate: NDArray[Any]
    last_rate: NDArray[Any]
    slope: NDArray[Any]


class _Position(NamedTuple):
    """Where steps lie: the index of each one's run, and its distances from the run's ends."""

    index: Any
    done: Any
    left: Any


class _Table:
    """The rate at each whole step of the curved runs: the float64 rate, rounded."""

    def __init__(self, curve: Curve, pieces: Pieces) -> None:
        runs = list(_curved_runs(curve, pieces))
        steps = [np.arange(int(pieces.first[run]), int(pieces.last[run]) + 1) for run in runs]
        self._rates = curve(np.concatenate([[0], *steps])).astype(pieces.slope.dtype)
        self._curved = np.zeros(len(pieces.first), pieces.first.dtype)
        self._curved[runs] = 1
        self._offsets = np.zeros(len(pieces.first), np.int32)
        self._offsets[runs] = np.cumsum([1, *map(len, steps)])[:-1]

    def bend(self, framework: Framework, position: _Position, rates: Any) -> Any:
        ops, tensor, cast = framework
        curved, offset = (ops.take(tensor(each), position.index) for each in (self._curved, self._offsets))
        found = ops.take(tensor(self._rates), offset + cast(position.done * curved, "int32"))
        return ops.where(curved > 0, found, rates)


class _Formulas:
    """Computes each formula that the curve has at every step, and keeps the one for the step's run."""

    def __init__(self, curve: Curve, pieces: Pieces) -> None:
        arcs = _curved_runs(curve, pieces)
        self._formulas: list[Formula] = list(dict.fromkeys(arc.formula for arc in arcs.values()))
        # A row for each run: its formula, its direction, how far its ends are from the arc's, and the terms.
        rows = [(-1.0, 0.0, 0.0, 0.0, *Terms(1, 1, 0, 1, 1, 1))] * len(pieces.first)
        for run, arc in arcs.items():
            before, after = datum(pieces.first[run]) - arc.start, arc.end - datum(pieces.last[run])
            rows[run] = (
                self._formulas.index(arc.formula),
                arc.rises,
                float(before),
                float(after),
                *arc.terms,
            )
        self._columns = [*np.array(rows, pieces.slope.dtype).T.copy(), pieces.first_rate]

    def bend(self, framework: Framework, position: _Position, rates: Any) -> Any:
        ops, tensor, cast = framework
        formula, rises, before, after, *constants, first_rate = (
            ops.take(tensor(column), position.index) for column in self._columns
        )
        terms, rate_type = Terms(*constants), self._columns[0].dtype.name
        done, left = before + cast(position.done, rate_type), after + cast(position.left, rate_type)
        from_low, from_high = ops.where(rises > 0, done, left), ops.where(rises > 0, left, done)
        for number, compute in enumerate(self._formulas):
            curved = ops.minimum(ops.maximum(compute(ops, terms, from_low, from_high), terms.low), terms.high)
            rates = ops.where(formula == number, ops.where(done == 0, first_rate, curved), rates)
        return rates


class TracedCurve:
    """Computes `rate + slope * distance` from the nearer end of the step's run.

    The distance is taken in the step's own type, so an integer step loses nothing past 2**24. From
    the nearer end, the second term is no larger than the result unless the rate changes sign, so six
    roundings' worth of error is all there is, however close the rate comes to 0.

    A curved run is looked up in a table where its steps are whole and few enough, since a formula in
    float32 is off by several roundings.
    """

    def __init__(self, curve: Curve) -> None:
        self._curve = curve
        # NumPy's arrays, since a framework's own would belong to the trace that first made them.
        self._pieces: dict[tuple[str, str], Pieces] = {}
        self._bends: dict[tuple[str, str], _Table | _Formulas] = {}

    def __getstate__(self) -> dict[str, Curve]:
        return {"_curve": self._curve}  # without the tables, which may be large

    def __setstate__(self, state: dict[str, Curve]) -> None:
        TracedCurve.__init__(self, state["_curve"])

    def __call__(self, framework: Framework, step: Any, step_type: str, rate_type: str) -> Any:
        """The rate at the tensor `step`."""
        ops, tensor, cast = framework
        types = step_type, rate_type
        if types not in self._pieces:
            cut = _cut(self._curve, np.dtype(step_type), np.dtype(rate_type))
            if arcs := arcs_of(self._curve):
                few = sum(arc.end - arc.start for arc in arcs.values()) <= MOST_KNOTS
                self._bends[types] = (_Table if few and "int" in step_type else _Formulas)(self._curve, cut)
            self._pieces[types] = cut
        pieces = Pieces(*map(tensor, self._pieces[types]))
        steps = ops.reshape(step, (-1,))
        if step_type.startswith("float"):
            largest = float(np.finfo(step_type).max)
            steps = ops.clip(steps, -largest, largest)
        index = ops.searchsorted(pieces.first, steps, side="right") - 1
        run = Pieces(*(ops.take(column, index) for column in pieces))
        done, left = steps - run.first, run.last - steps
        from_first = run.first_rate + run.slope * cast(done, rate_type)
        rates = ops.where(done <= left, from_first, run.last_rate - run.slope * cast(left, rate_type))
        if types in self._bends:
            rates = self._bends[types].bend(framework, _Position(index, done, left), rates)
        return ops.reshape(rates, ops.shape(step))


def tensor_of_steps(steps: Any, convert: Callable[[Any], Any], name_of: Callable[[Any], str] = str) -> Any:
    """The framework's tensor of `steps`. In making one of 32 bits, it would wrap a larger integer round."""
    tensor = convert(steps)
    kind = name_of(tensor.dtype)
    if kind in ("int32", "uint32") and "int64" in str(getattr(steps, "dtype", "")):
        limits = np.iinfo(kind)
        if ((steps < limits.min) | (steps > limits.max)).any():
            raise OverflowError(
                f"the framework counts these steps in {kind}, which ends at {limits.max:,}; "
                "ask the curve itself, or in JAX set jax_enable_x64"
            )
    return tensor


def _cut(curve: Curve, step_type: np.dtype[Any], rate_type: np.dtype[Any]) -> Pieces:
    whole = step_type.kind != "f"
    limits = np.iinfo(step_type) if whole else np.finfo(step_type)
    least, most = int(limits.min), int(limits.max)
    knots = [step for step, _ in curve.corners if least < step <= most]
    starts = map(math.ceil, knots) if whole else (_float_ceiling(step, step_type) for step in knots)
    # The cut at 0 keeps every distance within the type's range.
    first = np.unique(np.array([limits.min, 0, *starts], dtype=step_type))
    before = first[1:] - 1 if whole else np.nextafter(first[1:], -np.inf)
    last = np.append(before, step_type.type(limits.max))
    first_rate, last_rate = curve(first), curve(last)
    width = (last - first).astype(np.float64)
    slope = np.divide(last_rate - first_rate, width, out=np.zeros_like(width), where=width > 0)
    return Pieces(first, last, *(column.astype(rate_type) for column in (first_rate, last_rate, slope)))


def _curved_runs(curve: Curve, pieces: Pieces) -> dict[int, Arc]:
    """The arc that each run lies on, for the runs that lie on one."""
    arcs, corners = arcs_of(curve), [step for step, _ in curve.corners]
    segments = (bisect_right(corners, first) - 1 for first in pieces.first.tolist())
    return {run: arcs[segment] for run, segment in enumerate(segments) if segment in arcs}


def _float_ceiling(step: Any, dtype: np.dtype[Any]) -> Any:
    near = dtype.type(float(step))
    return near if float(near) >= step else np.nextafter(near, dtype.type(np.inf))
