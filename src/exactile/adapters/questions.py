"""What `.ex` can be asked, as records that an adapter answers for each of its columns."""

import contextlib
import functools
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from exactile import _kernel
from exactile.columns.column import Column
from exactile.columns.objects import FLOAT64, picked_float64
from exactile.percentiles import pipeline
from exactile.percentiles.options import Options
from exactile.percentiles.partition import Partition
from exactile.percentiles.quantiles import MEDIAN, Quantiles
from exactile.percentiles.results import Results, joined
from exactile.percentiles.sources.memory import Memory
from exactile.percentiles.statistic import Transform
from exactile.percentiles.statistics.percentiles import Percentiles


@dataclass
class Percent:
    """What `percentile` hands to `quantile`, so that `p` is read as it was typed and labels the results."""

    p: Any


class Labels(NamedTuple):
    """The names of a question's results: the quantiles that were asked for, or an interval's parts."""

    name: str
    items: tuple[Any, ...]
    several: bool  # whether they take an axis of their own, as a list of one quantile does
    are_fields: bool = False  # whether they are unlike things, which a table keeps in columns of their own


class Query(NamedTuple):
    """A statistic with its options. With `transform`, each row gets the result of its slice."""

    statistic: Any
    labels: Labels | None = None
    direct: tuple[str, Any] | None = None  # the statistic's name and argument, for the direct binding
    options: Options = Options()
    transform: bool = False

    @property
    def per_row(self) -> bool:
        return self.transform or isinstance(self.statistic, Transform)

    @property
    def several(self) -> Labels | None:
        return self.labels if self.labels and self.labels.several else None

    def under(self, options: Options, transform: bool = False) -> "Query":
        return Query(self.statistic, self.labels, self.direct, options, transform or self.transform)

    def answer(self, partition: Partition) -> Results:
        """The results, with a last axis only if there are `several`. A slice with no values is missing."""
        if isinstance(self.statistic, Transform):
            return pipeline.answer_each_row(self.statistic, self.options, partition)
        results, *limits = pipeline.answer(self.statistic, self.options, Memory(partition))
        if limits:
            results = _interval_fields(results, *limits)
        results = results.filled(self.options.default)
        results = results if self.several else results.map(lambda table: table[:, 0])
        return results.take(partition.row_slices()) if self.transform else results

    def directly(self, values: Any, axis: Any = None) -> Any:
        """What the public function gives, if the direct binding takes these values; or else None."""
        options = self.options
        if not self.direct or self.transform or options.into:
            return None
        name, argument = self.direct
        shared = options.definition.name, None, options.nan_policy, options.exact, options.default
        return _kernel.answer_directly(name, values, argument, axis, False, *shared)


THE_MEDIAN = Query(Percentiles(MEDIAN), direct=("quantile", 0.5))


def quantiles_at(q: Any, is_lenient: bool = False) -> Query:
    """`q` is one quantile, several, or a `Percent`. If `is_lenient`, a default answers one out of range."""
    name, given = ("percentile", q.p) if type(q) is Percent else ("quantile", q)
    given = tuple(given) if isinstance(given, (list, Iterator)) else given
    # Equal numbers of other types may mean different quantiles, so they can't share an entry.
    is_plain = all(type(one) in (float, int) for one in (given if type(given) is tuple else (given,)))
    return (_remembered if is_plain else _read_quantiles)(name, given, is_lenient)


def _read_quantiles(name: str, given: Any, is_lenient: bool) -> Query:
    scale = 1 if name == "quantile" else 100
    quantiles = Quantiles.read(given, scale, is_lenient)
    if len(quantiles.shape) > 1:
        raise ValueError(f"the {name}s have shape {quantiles.shape}; give one, or a flat list")
    # Text is labelled by its value, and a number as it was given.
    items = [
        float(quantiles.in_range[place] * scale if isinstance(one, str) else one)
        for place, one in enumerate(quantiles.given)
    ]
    return Query(Percentiles(quantiles), Labels(name, tuple(items), bool(quantiles.shape)), (name, given))


_remembered = functools.lru_cache(maxsize=64)(_read_quantiles)


def _interval_fields(value: Results, low: Results, high: Results, coverage: Results) -> Results:
    """Limits of integers are floats, whether or not one is infinite."""
    fields = [field._replace(missing=value.missing) for field in (value, low, high)]
    floats = [field.with_nan() if field.values.dtype.kind in "biu" else field for field in fields]
    return joined([field._replace(missing=value.missing) for field in floats], axis=1)._replace(has_nan=False)


def with_float_results(column: Column) -> Column:
    """For libraries whose columns have one fixed type, in which decimals and huge ints give floats."""
    if not column.codebook or column.holds_times:
        return column
    return replace(
        column,
        codebook=replace(
            column.codebook, picked=picked_float64("cast the column to a narrower type"), interpolated=FLOAT64
        ),
    )


@contextlib.contextmanager
def naming(what: str, advice: str = "") -> Iterator[None]:
    """Makes an error say which column or variable it is about."""
    try:
        yield
    except TypeError as error:
        raise TypeError(f"{what}: {error}{advice}") from None
    except ValueError as error:
        raise ValueError(f"{what}: {error}") from None
