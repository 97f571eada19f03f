"""The schedule behind `to_keras`. Importing this module lets Keras load a model that has one."""

from typing import Any

from exactile._extras import require
from exactile.curves import Curve
from exactile.schedules.knot_text import check_version, format_curve, parse_curve, version_for
from exactile.schedules.tracing import Framework, TracedCurve

__all__ = ["CurveSchedule"]

keras: Any = require("keras", "keras")


@keras.saving.register_keras_serializable(package="exactile")
class CurveSchedule(keras.optimizers.schedules.LearningRateSchedule):  # type: ignore[misc]
    """The rate of `curve` at the optimizer's iteration count, as float32."""

    def __init__(self, curve: Curve) -> None:
        self.curve = curve
        self._traced = TracedCurve(curve)

    def __call__(self, step: Any) -> Any:
        ops = keras.ops
        step = ops.convert_to_tensor(step)
        kind = keras.backend.standardize_dtype(step.dtype)
        if kind not in ("int32", "int64"):
            kind = "float32"
        return self._traced(
            Framework(ops, ops.convert_to_tensor, ops.cast), ops.cast(step, kind), kind, "float32"
        )

    def get_config(self) -> dict[str, Any]:
        return {"version": version_for([self.curve]), "curve": format_curve(self.curve)}

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> "CurveSchedule":
        check_version(config.get("version"), "Keras schedule")
        return cls(parse_curve(config["curve"]))
