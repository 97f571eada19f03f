"""What a method of `.ex` asks of each column. Expressions run these lazily, and Series and frames at once."""

import inspect
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from typing import Any, Self

import numpy as np
import polars as pl

from exactile.adapters.nan_last import answer_with_nan_last
from exactile.adapters.polars import series
from exactile.adapters.polars.series import WHOLE, Rows, as_type, read_series, to_series
from exactile.adapters.questions import Labels, Percent, Query, quantiles_at
from exactile.columns.weights import read_weights
from exactile.percentiles import pipeline
from exactile.percentiles.options import Options
from exactile.percentiles.partition import Partition
from exactile.percentiles.quantiles import Quantiles, read_quantile
from exactile.percentiles.sources.memory import Memory
from exactile.percentiles.statistics.percentiles import Percentiles

Host = Callable[[Any], Any]
FLOAT, _OMIT = pl.Float64(), Options(nan_policy="omit")


def own_call(name: str, *arguments: Any, **options: Any) -> Host:
    """A call of Polars' method, even while `accelerate` has ours in its place."""
    return lambda source: inspect.unwrap(getattr(type(source), name))(source, *arguments, **options)


def read_quantiles(q: Any, options: Options, is_lenient: bool = False) -> Query:
    """As `quantiles_at`, with Polars' kind of error. A null quantile gives null."""
    given, scale = (q.p, 100) if type(q) is Percent else (q, 1)
    given = list(given) if isinstance(given, Iterator | pl.Series) else given
    are_several = isinstance(given, list | tuple)
    asked = given if are_several else [given]
    try:
        if not any(one is None for one in asked):
            return quantiles_at(Percent(given) if scale == 100 else given, is_lenient).under(options)
        fractions = [None if one is None else read_quantile(one, scale) for one in asked]
    except ValueError as error:
        raise pl.exceptions.ComputeError(str(error)) from None
    statistic = Percentiles(Quantiles(fractions, None if are_several else ()))
    options = options if options.has_default else options._replace(default=np.ma.masked)
    return Query(statistic, Labels("quantile", tuple(asked), are_several), options=options)


@dataclass
class Job:
    """A question with the result type that it has everywhere. With none, every column is left to Polars."""

    question: Any
    host: Host | None = None  # Polars' own call, unless an option was given that it lacks
    beside: Any = None  # the weights or the times

    @property
    def per_row(self) -> bool:
        return self.question is None or bool(self.question.per_row)

    def takes(self, dtype: Any) -> bool:
        return self.question is not None and series.is_measurable(dtype)

    def returns(self, dtype: Any) -> Any:
        """The results' type."""
        return self.run(pl.Series(dtype=dtype), None, WHOLE).dtype

    def run(self, values: Any, beside: Any, rows: Rows) -> Any:
        """A Series with a result for each group, or for each row."""
        results = self.question.answer(self.partition(values, beside, rows))
        return to_series(results, values.dtype, self.question.several)

    def in_rows(self) -> Self:
        """With its group's result in each row."""
        return self if self.per_row else replace(self, question=self.question._replace(transform=True))

    def partition(self, values: Any, weights: Any, rows: Rows, as_polars: bool = False) -> Partition:
        column, weighting = read_series(values, as_polars), self.question.options.weighting
        return rows.partition(column, None if weights is None else read_weights(weights, weighting, column))


@dataclass(kw_only=True)
class Quantile(Job):
    """Quantiles with Polars' types. `varying` is an expression for q, and whether that gives percentages."""

    has_method: bool
    varying: tuple[Any, bool] | None

    @property
    def keeps_integers(self) -> bool:
        return self.has_method and self.question.options.definition.picks

    def at(self, q: Any) -> Self:
        """With one of the values of `varying`."""
        options, q = self.question.options, Percent(q) if self.varying and self.varying[1] else q
        question = read_quantiles(q, options, options.has_default)
        return replace(self, question=question._replace(transform=self.question.transform))

    def returns(self, dtype: Any) -> Any:
        is_kept = self.keeps_integers and dtype.is_integer() and series.has_machine_type(dtype)
        item = dtype if is_kept or type(dtype) is pl.Float16 else quantile_type(dtype)
        return pl.List(item) if self.question.several else item

    def run(self, values: Any, beside: Any, rows: Rows) -> Any:
        dtype, question = values.dtype, self.question
        if rows is WHOLE and beside is None and (found := self.directly(values)) is not None:
            return pl.Series("", [found], self.returns(dtype))
        partition = self.partition(values, beside, rows, not self.keeps_integers or dtype.is_temporal())
        results = answer_with_nan_last(question, partition)
        return as_type(to_series(results, dtype, question.several), self.returns(dtype))

    def directly(self, values: Any) -> Any:
        """The result as Python's, by the direct binding. None if that declines, or a NaN needs its place."""
        found = self.question.directly(values) if values.dtype.is_numeric() else None
        if found is None or (np.isnan(found).any() if found.ndim else found != found):
            return None
        return (found if self.keeps_integers else np.float64(found)).tolist()


def quantile_type(dtype: Any) -> Any:
    if type(dtype) is pl.Date:
        return pl.Datetime("us")
    return dtype if type(dtype) is pl.Float32 or dtype.is_temporal() else FLOAT


@dataclass(kw_only=True)
class Rank(Job):
    method: str

    def takes(self, dtype: Any) -> bool:
        return series.has_machine_type(dtype)

    def returns(self, dtype: Any) -> Any:
        return rank_type(self.method)

    def run(self, values: Any, beside: Any, rows: Rows) -> Any:
        partition = rows.partition(series.read_to_rank(values))
        return to_series(self.question.under(_OMIT).answer(partition), None).cast(rank_type(self.method))


def rank_type(method: str) -> Any:
    return FLOAT if method == "average" else pl.get_index_type()


@dataclass(kw_only=True)
class Qcut(Job):
    """The question asks for the bins. `labels` is None to name each by its breaks, or False to number it."""

    breaks: Sequence[Fraction]
    labels: Any
    left_closed: bool
    allow_duplicates: bool
    include_breaks: bool

    def returns(self, dtype: Any) -> Any:
        category = pl.Int64 if self.labels is False else pl.Categorical()
        return (
            pl.Struct({"breakpoint": pl.Float64, "category": category}) if self.include_breaks else category
        )

    def run(self, values: Any, beside: Any, rows: Rows) -> Any:
        values = values.to_physical() if values.dtype.is_temporal() else values
        partition = self.partition(
            values.cast(pl.Float64) if values.dtype.is_float() else values, beside, rows
        )
        bins, ends = self.question.answer(partition), self._ends(partition)
        if not self.allow_duplicates and (ends[:, 1:-2] == ends[:, 2:-1]).any():
            raise pl.exceptions.DuplicateError("quantiles are not unique while allow_duplicates=False")
        category = to_series(bins, None)
        # Each row's bin among those of all groups.
        places = category if len(ends) == 1 else category + partition.row_slices() * (ends.shape[1] - 1)
        if self.labels is None:
            category = pl.Series(self._names(ends), dtype=pl.Categorical).gather(places)
        elif self.labels is not False:
            category = pl.Series(self.labels, dtype=pl.Categorical).gather(category)
        if not self.include_breaks:
            return category
        breakpoints = pl.Series(ends[:, 1:].ravel()).gather(places)
        return pl.DataFrame({"breakpoint": breakpoints, "category": category}).to_struct()

    def _ends(self, partition: Partition) -> Any:
        """For each group, its breaks between the two infinities."""
        statistic = Percentiles(Quantiles([Fraction(0), *self.breaks, Fraction(1)]))
        options = self.question.options._replace(nan_policy="omit", default=np.ma.masked)
        (found,) = pipeline.answer(statistic, options, Memory(partition))
        ends = found.values.astype(np.float64)
        if found.missing is not None:
            ends[found.missing] = np.nan
        ends[:, 0], ends[:, -1] = -np.inf, np.inf
        return ends

    def _names(self, ends: Any) -> list[str]:
        form = "[{}, {})" if self.left_closed else "({}, {}]"
        texts = [[np.format_float_positional(end, trim="-") for end in group] for group in ends.tolist()]
        return [name for group in texts for name in map(form.format, group, group[1:])]
