"""Piecewise-linear curves whose every result is the exact value, rounded once."""

from exactile.curves.curve import Curve
from exactile.curves.tabulated import interp

__all__ = ["Curve", "interp"]
