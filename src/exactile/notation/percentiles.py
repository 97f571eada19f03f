"""The names of percentiles: p95, p(95), P99.9, p999, 95% and median."""

import re
from collections.abc import Sequence
from fractions import Fraction
from typing import Any

from exactile.exact.numbers import meant_value, parse
from exactile.notation.numbers import number_text
from exactile.notation.text import quoted

# The percentiles of every summary, by their keys in it.
SUMMARY_QUANTILES = {
    "p50": Fraction(1, 2),
    "p95": Fraction(19, 20),
    "p99": Fraction(99, 100),
    "p999": Fraction(999, 1000),
}

_NAME = re.compile(r"p[ _]?(?:\((-?[\d./]{1,40})\)|(-?[\d./]{1,40})%?)", re.ASCII)


def find_percentile(name: str) -> Fraction | None:
    """The quantile that `name` stands for, which may be out of range; or None if it names none.

    >>> find_percentile("p(95)"), find_percentile("p995"), find_percentile("median"), find_percentile("max")
    (Fraction(19, 20), Fraction(199, 200), Fraction(1, 2), None)
    """
    name = name.strip().lower()
    if name in ("median", "med"):
        return Fraction(1, 2)
    if not (match := _NAME.fullmatch(name)):
        return None
    # p999 is the usual name of p99.9.
    digits = match[1] or re.sub(r"^99(\d+)$", r"99.\1", match[2])
    return Fraction(parse(digits)) / 100


def read_percentile(given: Any) -> Fraction:
    """The quantile that a percentile's name or number stands for.

    >>> read_percentile("99.9"), read_percentile("95%"), read_percentile("p50")
    (Fraction(999, 1000), Fraction(19, 20), Fraction(1, 2))
    """
    if not isinstance(given, str):
        quantile = meant_value(given, 100)
    elif (named := find_percentile(given)) is None:
        quantile = meant_value(given.strip().lstrip("pP").removesuffix("%"), 100)
    else:
        quantile = named
    if not isinstance(quantile, Fraction) or not 0 <= quantile <= 1:
        raise ValueError(f"the percentile {quoted(str(given))} is outside [0, 100]; the median is 50")
    if quantile.denominator > 10**400:
        raise ValueError(f"the percentile {quoted(str(given))} has more than 400 digits")
    return quantile


def percentile_label(quantile: Fraction) -> str:
    """The percentile as a number, such as 99.9 or 100/3. Its name is this after a p."""
    return number_text(quantile * 100)


SUMMARY_PERCENTILES = ",".join(map(percentile_label, SUMMARY_QUANTILES.values()))


def quantile_hints(quantiles: Sequence[Fraction]) -> list[str]:
    """A remark where these were likely typed from 0 to 1, as spreadsheets and databases take them.

    >>> quantile_hints([read_percentile(0.95)])
    ['percentiles run from 0 to 100: for the quantile 0.95, write 95']
    """
    numbers = [100 * quantile for quantile in quantiles]
    suspect = max((p for p in numbers if p < 1), default=Fraction(0))
    if suspect < Fraction(1, 4) or max(numbers) > 1:
        return []
    meant = percentile_label(suspect)
    return [f"percentiles run from 0 to 100: for the quantile {number_text(suspect)}, write {meant}"]
