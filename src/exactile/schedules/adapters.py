"""Handing a curve to a framework, which is imported only then."""

from collections.abc import Callable, Sequence
from typing import Any, Literal

from exactile._extras import require
from exactile.curves import Curve
from exactile.schedules.phases import checked
from exactile.schedules.tracing import Framework, TracedCurve, tensor_of_steps


def to_torch(
    curve: Curve | Sequence[Curve],
    optimizer: Any,
    relative: bool = False,
    *,
    last_epoch: int = -1,
    on_change: Literal["error", "new", "saved"] = "error",
    counts_epochs: bool = False,
) -> Any:
    """A torch `LRScheduler` that sets each parameter group's rate to `curve(step)`, from step 0.

    `curve` may be a list with a curve for each group. With `relative=True` its value multiplies the
    group's own rate. `last_epoch` is torch's: the first update takes step `last_epoch + 1`.

    Loading a checkpoint whose curve gives other rates is an error, unless `on_change` says to go on with
    the "new" curve, as when a run is lengthened, or with the "saved" one.

    Where Lightning would step once an epoch along a curve that is longer than `max_epochs`, training is
    refused, unless `counts_epochs` says that this is meant.
    """
    curves = list(map(checked, curve)) if isinstance(curve, list | tuple) else checked(curve)
    if on_change not in ("error", "new", "saved"):
        raise ValueError(f"on_change={on_change!r} is not 'error', 'new' or 'saved'")
    from exactile.schedules._torch import CurveLR, watch_lightning

    scheduler = CurveLR(optimizer, curves, relative, last_epoch, on_change)
    if not counts_epochs:
        watch_lightning(scheduler)
    return scheduler


def to_optax(curve: Curve) -> Callable[[Any], Any]:
    """A function from step to rate that JAX can trace, for any optax `learning_rate`.

    Rates are float32, or float64 under `jax_enable_x64`. On a straight segment they are within a relative
    4e-7 at any step.
    """
    traced = TracedCurve(checked(curve))
    jax = require("jax", "optax")
    jnp = jax.numpy
    framework = Framework(jnp, jnp.asarray, lambda tensor, dtype: tensor.astype(dtype))

    def schedule(step: Any) -> Any:
        if not jnp.issubdtype(step.dtype, jnp.integer):
            step = step.astype(jnp.promote_types(step.dtype, jnp.float32))
        return traced(framework, step, step.dtype.name, jnp.result_type(float).name)

    # Outside a compiled step, as when a rate is logged, each operation would be dispatched by itself.
    compiled = jax.jit(schedule)
    return lambda count: compiled(tensor_of_steps(count, jnp.asarray))


def to_keras(curve: Curve, *, gradient_accumulation_steps: int | None = None) -> Any:
    """A Keras `LearningRateSchedule` with `to_optax`'s accuracy, which is saved with the model.

    If the optimizer has `gradient_accumulation_steps`, pass the same number here for a curve whose steps
    are updates, or 1 for a curve whose steps are batches. With neither, training is refused.

    A program that loads such a model must first `import exactile.schedules.keras`.
    """
    checked(curve)
    from exactile.schedules.keras import CurveSchedule

    return CurveSchedule(curve, gradient_accumulation_steps)
