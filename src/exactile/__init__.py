"""Exact percentiles and piecewise-linear curves: the true value, rounded once."""

__version__ = "0.1.0"
