"""The schedule behind `to_keras`. Importing this module lets Keras load a model that has one."""

from typing import Any

from exactile._extras import require
from exactile.curves import Curve
from exactile.schedules.arguments import read_count
from exactile.schedules.knot_text import NEWEST_VERSION, check_version, format_curve, parse_curve, version_for
from exactile.schedules.tracing import Framework, TracedCurve

__all__ = ["CurveSchedule"]

keras: Any = require("keras", "keras")


@keras.saving.register_keras_serializable(package="exactile")
class CurveSchedule(keras.optimizers.schedules.LearningRateSchedule):  # type: ignore[misc]
    """The rate of `curve` at the optimizer's count of updates, as float32."""

    gradient_accumulation_steps = 1  # for a pickle that lacks it

    def __init__(self, curve: Curve, gradient_accumulation_steps: int | None = None) -> None:
        self.curve = curve
        if gradient_accumulation_steps is not None:
            self.gradient_accumulation_steps = read_count(
                "gradient_accumulation_steps", gradient_accumulation_steps, 0
            )
        self._traced = TracedCurve(curve)

    def __call__(self, step: Any) -> Any:
        ops = keras.ops
        step = ops.convert_to_tensor(step)
        if self.gradient_accumulation_steps > 1:
            step = ops.floor_divide(step, self.gradient_accumulation_steps)
        kind = keras.backend.standardize_dtype(step.dtype)
        if kind not in ("int32", "int64"):
            kind = "float32"
        return self._traced(
            Framework(ops, ops.convert_to_tensor, ops.cast), ops.cast(step, kind), kind, "float32"
        )

    def get_config(self) -> dict[str, Any]:
        config = {"version": version_for([self.curve]), "curve": format_curve(self.curve)}
        if self.gradient_accumulation_steps > 1:
            config.update(
                version=NEWEST_VERSION, gradient_accumulation_steps=self.gradient_accumulation_steps
            )
        return config

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> "CurveSchedule":
        check_version(config.get("version"), "Keras schedule")
        return cls(parse_curve(config["curve"]), config.get("gradient_accumulation_steps"))
