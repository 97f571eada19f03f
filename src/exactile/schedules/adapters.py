"""Handing a curve to a framework, which is imported only then."""

from collections.abc import Callable, Sequence
from typing import Any

from exactile._extras import require
from exactile.curves import Curve
from exactile.curves.knots import show
from exactile.schedules.tracing import TracedCurve


def to_torch(
    curve: Curve | Sequence[Curve], optimizer: Any, relative: bool = False, *, last_epoch: int = -1
) -> Any:
    """A torch `LRScheduler` that sets each parameter group's rate to `curve(step)`, from step 0.

    `curve` may be a list with a curve for each group. With `relative=True` its value multiplies the
    group's own rate. `last_epoch` is torch's: the first update takes step `last_epoch + 1`.
    """
    curves = list(map(_checked, curve)) if isinstance(curve, list | tuple) else _checked(curve)
    from exactile.schedules._torch import CurveLR

    return CurveLR(optimizer, curves, relative, last_epoch)


def to_optax(curve: Curve) -> Callable[[Any], Any]:
    """A function from step to rate that JAX can trace, for any optax `learning_rate`.

    Rates are float32, within a relative 4e-7 at any step; float64 under `jax_enable_x64`.
    """
    traced = TracedCurve(_checked(curve))
    jnp = require("jax.numpy", "optax")

    def schedule(count: Any) -> Any:
        step = jnp.asarray(count)
        if not jnp.issubdtype(step.dtype, jnp.integer):
            step = step.astype(jnp.promote_types(step.dtype, jnp.float32))
        return traced(jnp, jnp.asarray, step, step.dtype.name, jnp.result_type(float).name)

    return schedule


def to_keras(curve: Curve) -> Any:
    """A Keras `LearningRateSchedule` with `to_optax`'s accuracy, which is saved with the model.

    A program that loads such a model must first `import exactile.schedules.keras`.
    """
    _checked(curve)
    from exactile.schedules.keras import CurveSchedule

    return CurveSchedule(curve)


def _checked(curve: Any) -> Curve:
    if not isinstance(curve, Curve):
        raise TypeError(f"expected a Curve, not {show(curve)}; make one from knots with exactile.Curve")
    return curve
