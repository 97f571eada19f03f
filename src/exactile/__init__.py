"""Exact percentiles and piecewise-linear curves: the true value, rounded once."""

import importlib
from typing import TYPE_CHECKING

__version__ = "0.2.0"

__all__ = [
    "Comparison",
    "Curve",
    "Groups",
    "Interval",
    "Rolling",
    "compare",
    "compare_files",
    "definitions",
    "describe",
    "explain",
    "interp",
    "iqr",
    "mad",
    "median",
    "nanmedian",
    "nanpercentile",
    "nanquantile",
    "percentile",
    "percentile_by",
    "percentile_interval",
    "percentile_rank",
    "qcut",
    "quantile",
    "rolling",
    "summary",
    "trimmed_mean",
    "winsorize",
]

if TYPE_CHECKING:
    from exactile.curves import Curve, interp
    from exactile.percentiles.comparisons import compare
    from exactile.percentiles.explain.answers import definitions, explain
    from exactile.percentiles.functions import (
        median,
        nanmedian,
        nanpercentile,
        nanquantile,
        percentile,
        quantile,
    )
    from exactile.percentiles.groups import Groups, percentile_by
    from exactile.percentiles.inference.results import Comparison, Interval
    from exactile.percentiles.intervals import percentile_interval
    from exactile.percentiles.ranks import percentile_rank
    from exactile.percentiles.rolling import Rolling, rolling
    from exactile.percentiles.statistics.functions import iqr, mad, qcut, trimmed_mean, winsorize
    from exactile.percentiles.summaries import summary
    from exactile.tables import describe
    from exactile.tables.comparing import compare_files
else:
    # A module loads when one of its names is first used, so a short run pays only for what it needs.
    _HOMES = {
        "curves": ("Curve", "interp"),
        "percentiles.comparisons": ("compare",),
        "percentiles.explain.answers": ("definitions", "explain"),
        "percentiles.functions": (
            "median",
            "nanmedian",
            "nanpercentile",
            "nanquantile",
            "percentile",
            "quantile",
        ),
        "percentiles.groups": ("Groups", "percentile_by"),
        "percentiles.inference.results": ("Comparison", "Interval"),
        "percentiles.intervals": ("percentile_interval",),
        "percentiles.ranks": ("percentile_rank",),
        "percentiles.rolling": ("Rolling", "rolling"),
        "percentiles.statistics.functions": ("iqr", "mad", "qcut", "trimmed_mean", "winsorize"),
        "percentiles.summaries": ("summary",),
        "tables": ("describe",),
        "tables.comparing": ("compare_files",),
    }

    def __getattr__(name: str) -> object:
        if name in ("curves", "percentiles"):
            return importlib.import_module(f"exactile.{name}")
        for home, names in _HOMES.items():
            if name in names:
                globals()[name] = getattr(importlib.import_module(f"exactile.{home}"), name)
                return globals()[name]
        raise AttributeError(f"module 'exactile' has no attribute {name!r}")

    def __dir__() -> list[str]:
        return list({*globals(), *__all__})
