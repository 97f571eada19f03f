"""The mean without the lowest and the highest values."""

import math
from fractions import Fraction
from typing import Any

import numpy as np

from exactile import _kernel
from exactile.columns.nested import flatten
from exactile.columns.weights import Weighting
from exactile.exact.numbers import Exact, brief
from exactile.percentiles.methods import DEFINITIONS
from exactile.percentiles.options import NO_AXIS, NO_DEFAULT, Axis, NanPolicy, Options, read_options
from exactile.percentiles.pipeline import reduce
from exactile.percentiles.quantiles import Quantiles, read_quantile
from exactile.percentiles.results import Results, result_type, rounded, usable_slices
from exactile.percentiles.sources.ordered import Ordered
from exactile.percentiles.sources.source import Census, Source
from exactile.percentiles.statistic import Reduction, reduce_in_kernel

# By this definition, the neighbours of a share are the last value that it cuts and the first that it keeps.
_KEPT = DEFINITIONS["averaged_inverted_cdf"]


def trimmed_mean(
    a: Any,
    share: Any,
    axis: Axis = NO_AXIS,
    *,
    by: Any = None,
    keepdims: bool = False,
    weights: Any = None,
    weighting: Weighting | None = None,
    nan_policy: NanPolicy | None = None,
    exact: bool = False,
    default: Any = NO_DEFAULT,
) -> Any:
    """The mean without the lowest and the highest floor(n * `share`) values.

    `share` runs from 0 to 0.5, or is a pair with a share for each end. A table needs an `axis`, which is
    None to pool it. The other options are those of `percentile`.

    >>> trimmed_mean([k * k for k in range(1, 101)], 0.29, exact=True), trimmed_mean(range(1, 101), (0, 0.95))
    (Fraction(16183, 6), 3.0)
    """
    result = _kernel.answer_directly(
        "trimmed_mean",
        a,
        share,
        axis,
        keepdims,
        _KEPT.name,
        weights,
        nan_policy,
        exact,
        default,
        by,
        weighting,
    )
    if result is not None:
        return result
    options = read_options("linear", nan_policy, exact, default, weighting)
    return reduce(TrimmedMean(share), options, a, axis, by, weights, keepdims)


class TrimmedMean(Reduction):
    names = ("trimmed_mean",)

    def __init__(self, share: Any) -> None:
        given, shape = flatten(share)
        cuts = [read_quantile(one, 1, lenient=True, name="share") for one in given]
        if shape not in ((), (2,)):
            raise ValueError(f"share={brief(share)} is not one share, or a pair for the low and the high end")
        low, high = cuts[0], cuts[-1]
        if not shape and (low is None or 2 * low > 1):
            raise ValueError(
                f"share={brief(share)} is outside [0, 0.5]; to cut a tenth from each end, pass 0.1"
            )
        if low is None or high is None or (low + high >= 1 and not 2 * low == 2 * high == 1):
            raise ValueError(
                f"share={brief(share)} is not two shares that leave some values; each says how much to cut "
                "from its end, so (0.05, 0.1) keeps what lies between the quantiles 0.05 and 0.9"
            )
        self._shares = (low, high)

    def solve(self, options: Options, source: Source) -> list[Results]:
        kind, facts = result_type(options, source.column), source.facts
        if facts and facts.are_shares and not facts.sampling:
            raise ValueError(
                f"the weight {facts.fractional} is not a whole number, and trimmed_mean counts the values "
                "that it cuts; give weights as repeat counts, or pass weighting='sampling'"
            )
        kept = Quantiles([self._shares[0], 1 - self._shares[1]])
        if results := reduce_in_kernel(
            _kernel.trimmed_means, options._replace(definition=_KEPT), source, kind, kept
        ):
            return [results]

        each = list(source.each_slice())
        census = Census.of(source.column, each)
        usable = usable_slices(options, census)
        means = [self._exact_mean(one) if own else None for one, own in zip(each, usable, strict=True)]
        none_left = usable & np.array([mean is None for mean in means], bool)
        return [
            rounded(options, census, kind, np.array(means, object).reshape(-1, 1), none_left[:, np.newaxis])
        ]

    def _exact_mean(self, values: Ordered) -> Exact | None:
        low, high = (math.floor(values.size * share) / Fraction(values.size) for share in self._shares)
        return values.means_between([(low, 1 - high)])[0] if low + high < 1 else None
