"""The scheduler behind `to_torch`, and the one place that uses torch's private attributes."""

import warnings
from functools import cached_property
from typing import Any

from exactile._extras import require
from exactile.curves import Curve
from exactile.exact.numbers import typed
from exactile.exact.rounding import to_float
from exactile.schedules.knot_text import check_version, format_curve, parse_curve, version_for

torch: Any = require("torch", "torch")


class CurveLR(torch.optim.lr_scheduler.LRScheduler):  # type: ignore[misc]
    """Rates that depend on the step alone, so that no history can make a resumed run drift."""

    last_epoch: int
    base_lrs: list[Any]

    def __init__(self, optimizer: Any, curves: Curve | list[Curve], relative: bool, last_epoch: int) -> None:
        if not isinstance(optimizer, torch.optim.Optimizer):
            raise TypeError(f"optimizer must be a torch Optimizer, not {type(optimizer).__name__}")
        self._curves, self._relative = curves, bool(relative)
        _one_for_each_group(curves, optimizer)
        for group in optimizer.param_groups:
            _initial_rate(group)
        super().__init__(optimizer, last_epoch)
        if missing := {"_step_count", "_last_lr"} - vars(self).keys():
            raise RuntimeError(
                f"torch {torch.__version__} no longer keeps {' or '.join(missing)} in a scheduler, so a run "
                "could not be resumed; upgrade exactile"
            )

    def get_lr(self) -> list[float]:
        curves, step = _one_for_each_group(self._curves, self.optimizer), self.last_epoch
        self.base_lrs += map(_initial_rate, self.optimizer.param_groups[len(self.base_lrs) :])
        if not self._relative:
            return [curve(step) for curve in curves]
        scales = zip(curves, self.base_lrs, strict=True)
        return [to_float(curve(step, exact=True) * typed(float(base))) for curve, base in scales]

    def state_dict(self) -> dict[str, Any]:
        """Plain numbers and text, which `torch.load` accepts with `weights_only=True`."""
        return {
            "version": version_for([self._curves] if isinstance(self._curves, Curve) else self._curves),
            "curves": self._curves_text,
            "relative": self._relative,
            "last_epoch": self.last_epoch,
            "_step_count": self._step_count,
            "base_lrs": [float(rate) for rate in self.base_lrs],
            # The optimizer's, not ours: inside a SequentialLR every child is loaded, running or not.
            "_last_lr": [float(group["lr"]) for group in self.optimizer.param_groups],
        }

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        """Takes up the saved schedule, and puts its rates back, which building this one overwrote."""
        check_version(state_dict.get("version"), "scheduler state")
        groups, rates, text = self.optimizer.param_groups, state_dict["_last_lr"], state_dict["curves"]
        if len(rates) != len(groups):
            raise ValueError(
                f"the state is for {len(rates)} parameter groups, but the optimizer has {len(groups)}"
            )
        if text != self._curves_text or state_dict["relative"] != self._relative:
            curves = parse_curve(text) if isinstance(text, str) else list(map(parse_curve, text))
            if (curves, state_dict["relative"]) != (self._curves, self._relative):
                warnings.warn(
                    "the checkpoint's schedule differs from this scheduler's, and replaces it; to go on with "
                    "a new curve, pass to_torch last_epoch= instead of loading the scheduler's state",
                    stacklevel=2,
                )
                self._curves, self._curves_text, self._relative = curves, text, state_dict["relative"]
        self.last_epoch, self._step_count = state_dict["last_epoch"], state_dict["_step_count"]
        self.base_lrs = list(state_dict["base_lrs"])
        for group, rate in zip(groups, rates, strict=True):
            if isinstance(group["lr"], torch.Tensor):
                group["lr"].fill_(rate)
            else:
                group["lr"] = rate
        self._last_lr = [_copy(group["lr"]) for group in groups]

    @cached_property
    def _curves_text(self) -> str | list[str]:
        curves = self._curves
        return format_curve(curves) if isinstance(curves, Curve) else list(map(format_curve, curves))


def _one_for_each_group(curves: Curve | list[Curve], optimizer: Any) -> list[Curve]:
    count = len(optimizer.param_groups)
    if isinstance(curves, Curve):
        return [curves] * count
    if len(curves) != count:
        raise ValueError(
            f"there are {len(curves)} curves for {count} parameter groups; give one, or one a group"
        )
    return curves


def _initial_rate(group: dict[str, Any]) -> Any:
    return _copy(group.setdefault("initial_lr", _copy(group["lr"])))


def _copy(rate: Any) -> Any:
    return rate.clone() if isinstance(rate, torch.Tensor) else rate
