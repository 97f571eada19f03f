"""Exact arithmetic: what a number means, interpolating between two, and rounding once."""
