"""What a method of `.ex` asks of each column. Expressions run these lazily, and Series and frames at once."""

import inspect
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from fractions import Fraction
from typing import Any, Self

import numpy as np
import polars as pl

from exactile import _kernel
from exactile.adapters.nan_last import quantiles_with_nan_last, ranked_with_nan_last
from exactile.adapters.polars.series import (
    WHOLE,
    Rows,
    as_type,
    has_machine_type,
    is_measurable,
    read_series,
    to_lists,
    to_series,
)
from exactile.adapters.questions import Query
from exactile.columns.weights import read_weights
from exactile.percentiles import pipeline
from exactile.percentiles.options import NO_DEFAULT, Options
from exactile.percentiles.partition import Partition
from exactile.percentiles.quantiles import Quantiles
from exactile.percentiles.results import Results
from exactile.percentiles.sources.memory import Memory
from exactile.percentiles.statistics.percentiles import Percentiles
from exactile.percentiles.statistics.rank import OwnRanks

Host = Callable[[Any], Any]


def own_call(name: str, *arguments: Any, **options: Any) -> Host:
    """A call of Polars' method, even while `accelerate` has ours in its place."""
    return lambda source: inspect.unwrap(getattr(type(source), name))(source, *arguments, **options)


@dataclass(kw_only=True)
class Job:
    """This one leaves every column to Polars."""

    host: Host | None = None  # Polars' own call, unless an option was given that it lacks
    beside: Any = None  # the weights or the times
    per_row: bool = True

    def takes(self, dtype: Any) -> bool:
        return False

    def leaves_to_polars(self, dtype: Any) -> bool:
        return self.host is not None and not self.takes(dtype)

    def returns(self, dtype: Any) -> Any:
        """The results' type."""
        return self.run(pl.Series(dtype=dtype), None, WHOLE).dtype

    def run(self, values: Any, beside: Any, rows: Rows) -> Any:
        """A Series with a result for each group, or for each row."""
        raise NotImplementedError

    def in_rows(self) -> Self:
        """With its group's result in each row."""
        return self


@dataclass
class Asked(Job):
    """One of exactile's statistics, with the result type that it has everywhere."""

    question: Query

    def takes(self, dtype: Any) -> bool:
        return is_measurable(dtype)

    def run(self, values: Any, beside: Any, rows: Rows) -> Any:
        results = self.question.answer(self.partition(values, beside, rows))
        return to_series(results, values.dtype, self.question.several)

    def in_rows(self) -> Self:
        return replace(self, question=self.question.transformed(), per_row=True)

    def partition(self, values: Any, weights: Any, rows: Rows, as_polars: bool = False) -> Partition:
        column, weighting = read_series(values, as_polars), self.question.options.weighting
        return rows.partition(column, None if weights is None else read_weights(weights, weighting, column))


@dataclass
class Quantile(Asked):
    """Quantiles with Polars' types. `varying` is an expression for q, and what gives the job for each q."""

    given: tuple[str, Any]  # "quantile" or "percentile", and the caller's argument
    keeps_integers: bool = False
    varying: tuple[Any, Callable[[Any], "Quantile"]] | None = field(default=None, kw_only=True)

    def returns(self, dtype: Any) -> Any:
        is_kept = self.keeps_integers and dtype.is_integer() and has_machine_type(dtype)
        item = dtype if is_kept or isinstance(dtype, pl.Float16) else quantile_type(dtype)
        return pl.List(item) if self.question.several else item

    def run(self, values: Any, beside: Any, rows: Rows) -> Any:
        dtype, question = values.dtype, self.question
        if rows is WHOLE and beside is None and (found := self._directly(values)) is not None:
            series = pl.Series(found.reshape(-1))
            return (to_lists(series, None) if question.several else series).cast(self.returns(dtype))
        partition = self.partition(values, beside, rows, not self.keeps_integers or dtype.is_temporal())

        def solve(column: Any, options: Options) -> Results:
            if column is partition.column:
                return question.answer(partition)
            return replace(question, options=options).answer(replace(partition, column=column))

        results = quantiles_with_nan_last(solve, partition.column, question.options)
        return as_type(to_series(results, dtype, question.several), self.returns(dtype))

    def _directly(self, values: Any) -> Any:
        """What the kernel's direct call gives. None if it declines, or if a NaN needs its place."""
        question, options = self.question, self.question.options
        if not values.dtype.is_numeric() or question.transform or values.null_count() == len(values):
            return None
        name, given = self.given
        found = _kernel.answer_directly(
            name,
            values,
            given,
            None,
            False,
            options.definition.name,
            None,
            options.nan_policy,
            False,
            NO_DEFAULT,
        )
        return None if found is None or np.isnan(found).any() else found


def quantile_type(dtype: Any) -> Any:
    if isinstance(dtype, pl.Date):
        return pl.Datetime("us")
    return dtype if isinstance(dtype, pl.Float32) or dtype.is_temporal() else pl.Float64


@dataclass
class Rank(Job):
    method: str
    descending: bool

    def takes(self, dtype: Any) -> bool:
        return has_machine_type(dtype)

    def returns(self, dtype: Any) -> Any:
        return rank_type(self.method)

    def run(self, values: Any, beside: Any, rows: Rows) -> Any:
        partition = rows.partition(ranked_with_nan_last(read_series(values.to_physical())))
        statistic = OwnRanks.by_method(self.method, self.descending)
        ranks = pipeline.answer_each_row(statistic, Options(nan_policy="omit"), partition)
        return to_series(ranks, None).cast(rank_type(self.method))


def rank_type(method: str) -> Any:
    return pl.Float64 if method == "average" else pl.get_index_type()


@dataclass
class Qcut(Asked):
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
