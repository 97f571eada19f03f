"""How one percentile function is called, and which inputs its own contract covers."""

import functools
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

from exactile.audit.examination import LARGE
from exactile.audit.form import LARGEST_SINGLE, Form
from exactile.audit.percentile.probes import Query
from exactile.audit.subjects.subject import Call

# A table with a count for every whole number is tried up to this one.
_LARGEST_INDEX = 100_000


@functools.lru_cache(20_000)
def _adapted(query: Query, p: Fraction | None, ascending: bool) -> Query:
    """The same probes serve function after function, and each keeps what has been worked out for it."""
    return Query(tuple(sorted(query.values)) if ascending else query.values, query.p if p is None else p)


@dataclass(frozen=True)
class QueryForm(Form):
    scale: int = 100
    fixed: Fraction | None = None  # the one percentile that it gives
    array: bool = False
    only_floats: bool = False
    records: bool = False  # each value is a field of a dict or an object
    # The values are multiplied by this, for a function that takes seconds and gives milliseconds.
    unit: Fraction = Fraction(1)

    only_integers: bool = False
    only_positive: bool = False
    only_sorted: bool = False
    whole_p: bool = False
    either_scale: bool = False
    fewest: int = 1
    most: int | None = None
    owes_extremes: bool = True

    def call(self, query: Query) -> Call:
        values = list(query.values)
        if self.unit != 1:
            values = [value * self.unit.numerator / self.unit.denominator for value in values]
        elif self.only_floats:
            values = [float(value) for value in values]
        p = query.p if self.scale == 100 else query.q
        whole = p.denominator == 1 and self.scale == 100 and not self.only_floats
        return Call(
            {"values": {"ndarray": values} if self.array else values, "p": int(p) if whole else float(p)},
            (*query.traits, ("p", float(p)), ("whole", whole, p > 1)),
            self.wrapper.source,
            query.count if query.count >= LARGE else 0,
        )

    def adapted(self, query: Query) -> Query:
        if self.fixed is None and not self.only_sorted:
            return query
        return _adapted(query, self.fixed, self.only_sorted)

    def takes(self, query: Query) -> bool:
        way = self.wrapper.way.name
        return not (
            (self.only_integers and query.floats)
            or (self.whole_p and query.p.denominator > 1)
            or (self.either_scale and 0 < query.p <= 1)
            or (self.only_positive and min(query.values, default=1) <= 0)
            or (self.single_precision and query.magnitude > LARGEST_SINGLE)
            or 0 < query.count < self.fewest
            or query.count > (self.most or query.count)
            or (query.magnitude > (1e290 if query.floats else 2**62) and not self.owes_extremes)
            or (way == "cut points" and not 0 < query.p < 100)
            or (way == "a count for each whole number" and not self._indexes(query))
        )

    def notes(self) -> dict[str, Any]:
        has_bins = self.wrapper.way.name == "counts and the edges of bins"
        return {
            "It wants sorted input, and was tried on that alone.": self.only_sorted,
            **super().notes(),
            f"It converts units: its answers are multiplied by {float(1 / self.unit):g}.": self.unit != 1,
            f"It gives no percentile of fewer than {self.fewest} values.": self.fewest > 1,
            f"It keeps {self.most} values, and was tried on no more.": self.most,
            "It takes a NumPy array but not a list.": self.array,
            "It takes only floats.": self.only_floats,
            "It takes only integer values, and was tried on those alone.": self.only_integers,
            "It takes only positive values, and was tried on those alone.": self.only_positive,
            "It takes only whole percentiles, and was tried on those alone.": self.whole_p,
            "It reads a p up to 1 as a quantile, so p1 can't be asked for.": self.either_scale,
            "Its bins were given no width, so only its choice of bin was judged.": has_bins,
        }

    @staticmethod
    def _indexes(query: Query) -> bool:
        return not query.floats and all(0 <= value <= _LARGEST_INDEX for value in query.values)
