"""The schedule behind `to_keras`. Importing this module lets Keras load a model that has one."""

from typing import Any

import numpy as np

from exactile._extras import require
from exactile.curves import Curve
from exactile.schedules.arguments import read_count
from exactile.schedules.callers import callers
from exactile.schedules.knot_text import NEWEST_VERSION, check_version, format_curve, parse_curve, version_for
from exactile.schedules.tracing import Framework, TracedCurve, tensor_of_steps

__all__ = ["CurveSchedule"]

keras: Any = require("keras", "keras")


@keras.saving.register_keras_serializable(package="exactile")
class CurveSchedule(keras.optimizers.schedules.LearningRateSchedule):  # type: ignore[misc]
    """The rate of `curve` at the optimizer's count of updates, as float32."""

    gradient_accumulation_steps: int | None = 1  # for a pickle that lacks it

    def __init__(self, curve: Curve, gradient_accumulation_steps: int | None = None) -> None:
        self.curve = curve
        if gradient_accumulation_steps is not None:
            gradient_accumulation_steps = read_count(
                "gradient_accumulation_steps", gradient_accumulation_steps, 0
            )
        self.gradient_accumulation_steps = gradient_accumulation_steps
        self._traced = TracedCurve(curve)

    def __call__(self, step: Any) -> Any:
        ops = keras.ops
        if isinstance(step, keras.Variable):  # as an optimizer's count is
            self._check_accumulation()
        elif isinstance(step, int):
            step = np.int64(step)  # on torch a large one would be narrowed later, unchecked
        step = tensor_of_steps(step, ops.convert_to_tensor, keras.backend.standardize_dtype)
        if self._batches_a_step > 1:
            step = ops.floor_divide(step, self._batches_a_step)
        kind = keras.backend.standardize_dtype(step.dtype)
        if kind not in ("int32", "int64"):
            kind = "float32"
        return self._traced(
            Framework(ops, ops.convert_to_tensor, ops.cast), ops.cast(step, kind), kind, "float32"
        )

    def get_config(self) -> dict[str, Any]:
        config: dict[str, Any] = {"version": version_for([self.curve]), "curve": format_curve(self.curve)}
        if self._batches_a_step > 1:
            config.update(version=NEWEST_VERSION, gradient_accumulation_steps=self._batches_a_step)
        elif self.gradient_accumulation_steps is None:  # so that a copy checks its own optimizer
            config.update(gradient_accumulation_steps=None)
        return config

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> "CurveSchedule":
        check_version(config.get("version"), "Keras schedule")
        return cls(parse_curve(config["curve"]), config.get("gradient_accumulation_steps", 1))

    @property
    def _batches_a_step(self) -> int:
        return self.gradient_accumulation_steps or 1

    def _check_accumulation(self) -> None:
        """Keras gives a schedule the count of batches, also where several make one update."""
        if self.gradient_accumulation_steps == 1:
            return
        optimizer = next(callers(keras.optimizers.Optimizer), None)
        if optimizer is None:
            return
        batches = optimizer.gradient_accumulation_steps or 1
        if batches != self._batches_a_step:
            raise ValueError(
                f"the optimizer makes one update of {batches} batches, but the curve would take a step every "
                f"{self._batches_a_step}; pass to_keras gradient_accumulation_steps={batches} if the curve's "
                "steps are updates, or gradient_accumulation_steps=1 if they are batches"
            )
