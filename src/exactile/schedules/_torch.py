"""The scheduler behind `to_torch`, and the one place that uses torch's private attributes."""

import functools
import math
import reprlib
import sys
from fractions import Fraction
from typing import Any

import numpy as np

from exactile._extras import require
from exactile.curves import Curve
from exactile.curves.curve import arcs_of
from exactile.curves.knots import MOST_KNOTS
from exactile.exact.numbers import written_value
from exactile.schedules.callers import callers
from exactile.schedules.knot_text import check_version, format_curve, parse_curve, version_for

torch: Any = require("torch", "torch")


class CurveLR(torch.optim.lr_scheduler.LRScheduler):  # type: ignore[misc]
    """Rates that depend on the step alone, so that no history can make a resumed run drift."""

    last_epoch: int
    base_lrs: list[Any]
    _on_change = "error"  # for a pickle that lacks it

    def __init__(
        self, optimizer: Any, curves: Curve | list[Curve], relative: bool, last_epoch: int, on_change: str
    ) -> None:
        if not isinstance(optimizer, torch.optim.Optimizer):
            raise TypeError(f"optimizer must be a torch Optimizer, not {type(optimizer).__name__}")
        self._curves, self._relative, self._on_change = curves, bool(relative), on_change
        _one_for_each_group(curves, optimizer)
        self._check_rates_agree(optimizer)
        for group in optimizer.param_groups:
            _initial_rate(group)
        super().__init__(optimizer, last_epoch)
        if missing := {"_step_count", "_last_lr"} - vars(self).keys():
            raise RuntimeError(
                f"torch {torch.__version__} no longer keeps {' or '.join(missing)} in a scheduler, so a run "
                "could not be resumed; upgrade exactile"
            )

    def get_lr(self) -> list[float]:
        curves = _one_for_each_group(self._curves, self.optimizer)
        if self._step_count == 2:  # building it took the first
            _check_not_chained()
        if added := self.optimizer.param_groups[len(self.base_lrs) :]:
            self._check_rates_agree(self.optimizer)
            self.base_lrs += map(_initial_rate, added)
        return _rates(curves, self._relative, self.base_lrs, self.last_epoch)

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
        """Goes on from the saved step, and puts its rates back, which building this one overwrote."""
        check_version(state_dict.get("version"), "scheduler state")
        groups, rates, text = self.optimizer.param_groups, state_dict["_last_lr"], state_dict["curves"]
        if len(rates) != len(groups):
            raise ValueError(
                f"the state is for {len(rates)} parameter groups, but the optimizer has {len(groups)}"
            )
        goes_on_with_new = False
        if text != self._curves_text or state_dict["relative"] != self._relative:
            goes_on_with_new = self._choose_curves(state_dict)
        self.last_epoch, self._step_count = state_dict["last_epoch"], state_dict["_step_count"]
        self.base_lrs = list(state_dict["base_lrs"])
        self._put(rates)
        if goes_on_with_new:
            self._replace_saved_rates(rates)

    def _check_rates_agree(self, optimizer: Any) -> None:
        """One curve sets every group to one rate, which would undo a choice of different ones."""
        rates = [float(group["lr"]) for group in optimizer.param_groups]
        # Another scheduler's warm-up hides the choice. A checkpoint's level rates are the run's own.
        if not any(rates):
            rates = [float(group.get("initial_lr", 0)) for group in optimizer.param_groups]
        differ = not math.isclose(min(rates), max(rates), rel_tol=1e-6)  # A tensor's may be float32.
        if differ and isinstance(self._curves, Curve) and not self._relative:
            raise ValueError(
                f"the parameter groups have different rates, {reprlib.repr(rates)}, and one curve would "
                "make them the same; pass relative=True to multiply each by a curve that peaks at 1, or a "
                "list of curves with one for each group. To level them, or to resume a run that did, pass "
                f"[curve] * {len(rates)}"
            )

    def _choose_curves(self, state: dict[str, Any]) -> bool:
        """Applies `on_change` if the saved curves give other rates. True if new rates are due at once."""
        text, relative, step = state["curves"], state["relative"], state["last_epoch"]
        saved = parse_curve(text) if isinstance(text, str) else list(map(parse_curve, text))
        old, new = (_one_for_each_group(curves, self.optimizer) for curves in (saved, self._curves))
        if relative == self._relative and all(_same_rates(*pair) for pair in set(zip(old, new, strict=True))):
            return False
        if self._on_change == "error":
            raise ValueError(
                f"the checkpoint's curve, {text!r:.200} with relative={relative}, gives other rates than "
                f"this scheduler's, {self._curves_text!r:.200} with relative={self._relative}; pass "
                'to_torch on_change="new" to go on with this one, or on_change="saved" for the checkpoint\'s'
            )
        if self._on_change == "saved":
            self._curves, self._curves_text, self._relative = saved, text, relative
            return False
        # In a SequentialLR the saved rates may be another scheduler's, which is still running.
        return bool(
            step >= 0
            and np.allclose(_rates(old, relative, state["base_lrs"], step), state["_last_lr"], 1e-6, 0)
        )

    def _replace_saved_rates(self, saved: list[float]) -> None:
        """Puts in the new curves' rates, and again if something that is loaded later brings `saved` back."""
        step = self.last_epoch

        def replace(optimizer: Any, *_: Any) -> None:
            if self.last_epoch == step and [float(group["lr"]) for group in optimizer.param_groups] == saved:
                self._put(self.get_lr())

        self._put(self.get_lr())
        self.optimizer.register_load_state_dict_post_hook(replace)
        self.optimizer.register_step_pre_hook(replace)

    def _put(self, rates: list[float]) -> None:
        for group, rate in zip(self.optimizer.param_groups, rates, strict=True):
            if isinstance(group["lr"], torch.Tensor):
                group["lr"].fill_(rate)
            else:
                group["lr"] = rate
        self._last_lr = [_copy(group["lr"]) for group in self.optimizer.param_groups]

    @functools.cached_property
    def _curves_text(self) -> str | list[str]:
        curves = self._curves
        return format_curve(curves) if isinstance(curves, Curve) else list(map(format_curve, curves))


def _check_not_chained() -> None:
    """A chain's members each scale the last rate, whereas a curve sets it outright."""
    if any(len(chain._schedulers) > 1 for chain in callers(torch.optim.lr_scheduler.ChainedScheduler)):
        raise ValueError(
            "a curve sets the rate outright, so in a ChainedScheduler it would undo the other schedulers; to "
            "run one after another, use SequentialLR or exactile.schedules.join"
        )


def watch_lightning(scheduler: CurveLR) -> None:
    """Checks the first update, by when Lightning has read its settings."""
    packages = [
        sys.modules[name] for name in ("lightning.pytorch", "pytorch_lightning") if name in sys.modules
    ]
    is_checked = False

    def check(*_: Any) -> None:
        nonlocal is_checked
        if not is_checked:
            for trainer in callers(tuple(package.Trainer for package in packages)):
                _check_interval(trainer, scheduler)
        is_checked = True

    if packages:
        scheduler.optimizer.register_step_pre_hook(check)


def _check_interval(trainer: Any, scheduler: CurveLR) -> None:
    if trainer.fast_dev_run or not trainer.lightning_module.automatic_optimization:
        return
    configs = [config for config in trainer.lr_scheduler_configs if _holds(config.scheduler, scheduler)]
    by_epoch = any(config.interval == "epoch" for config in configs)
    length = max(
        curve.corners[-1][0] for curve in _one_for_each_group(scheduler._curves, scheduler.optimizer)
    )
    if by_epoch and length > max(trainer.max_epochs or 0, 0):
        raise ValueError(
            f"Lightning would take one step an epoch along a curve of {math.ceil(length):,} steps, with "
            f"max_epochs={trainer.max_epochs}; if the steps are updates, give it "
            '{"scheduler": scheduler, "interval": "step"}, and if they are epochs, pass to_torch '
            "counts_epochs=True"
        )


def _holds(outer: Any, scheduler: CurveLR) -> bool:
    return outer is scheduler or any(_holds(inner, scheduler) for inner in getattr(outer, "_schedulers", ()))


def _rates(curves: list[Curve], relative: bool, bases: list[Any], step: int) -> list[float]:
    """Groups often share a curve, which is then asked once."""
    rates, asked = [], None
    for curve, base in zip(curves, bases, strict=True):
        if curve is not asked:
            asked, value = curve, curve(step, exact=relative)
        rates.append(_times(value, float(base)) if relative else float(value))
    return rates


_written = functools.lru_cache(maxsize=4096)(written_value)


def _times(factor: Fraction | float, base: float) -> float:
    """Python divides one int by another with a single rounding."""
    (a, b), (c, d) = factor.as_integer_ratio(), _written(base).as_integer_ratio()
    return a * c / (b * d) + 0.0


def _same_rates(first: Curve, second: Curve) -> bool:
    """Whether two curves agree at every whole step, as a cosine does with its knots in version 1."""
    if first == second:
        return True
    arcs = [arc for curve in (first, second) for arc in arcs_of(curve).values()]
    if sum(arc.end - arc.start for arc in arcs) > 2 * MOST_KNOTS:
        return False
    # Between the steps around the corners, both run straight unless they are on an arc.
    corners = {math.floor(step) for curve in (first, second) for step, _ in curve.corners}
    around = [max(corner + offset, 0) for corner in corners for offset in (-1, 0, 1)]
    stretches = [[0, *around], [step for arc in arcs for step in arc.whole_steps]]
    return all(np.array_equal(first(steps), second(steps)) for steps in stretches)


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
