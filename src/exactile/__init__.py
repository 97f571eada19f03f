"""Exact percentiles and piecewise-linear curves: the true value, rounded once."""

from exactile.curves import Curve, interp
from exactile.percentiles.functions import median, nanmedian, nanpercentile, nanquantile, percentile, quantile
from exactile.percentiles.groups import Groups, percentile_by
from exactile.percentiles.ranks import percentile_rank
from exactile.percentiles.summaries import summary

__version__ = "0.1.0"

__all__ = [
    "Curve",
    "Groups",
    "interp",
    "median",
    "nanmedian",
    "nanpercentile",
    "nanquantile",
    "percentile",
    "percentile_by",
    "percentile_rank",
    "quantile",
    "summary",
]
