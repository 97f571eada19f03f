"""Percentiles of moving windows."""

from exactile.percentiles.rolling.interface import Rolling, rolling

__all__ = ["Rolling", "rolling"]
