"""What `.ex` can be asked, as records that an adapter answers for each of its columns."""

import contextlib
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

from exactile.columns.column import Column
from exactile.columns.nested import flatten
from exactile.columns.objects import FLOAT64, picked_float64
from exactile.columns.weights import Weights, read_weights
from exactile.percentiles import pipeline
from exactile.percentiles.options import Options
from exactile.percentiles.partition import Partition
from exactile.percentiles.quantiles import read_quantiles
from exactile.percentiles.results import Results, joined
from exactile.percentiles.sources.memory import Memory
from exactile.percentiles.statistic import Reduction, Transform


@dataclass(frozen=True)
class Labels:
    """The names of a question's results: the quantiles that were asked for, or an interval's parts."""

    name: str
    items: tuple[Any, ...]
    several: bool  # whether they take an axis of their own, as a list of one quantile does
    are_fields: bool = False  # whether they are unlike things, which a table keeps in columns of their own

    @staticmethod
    def of_quantiles(name: str, given: Any, scale: int) -> "Labels":
        numbers, shape = flatten(given)
        if len(shape) > 1:
            raise ValueError(f"the {name}s have shape {shape}; give one, or a flat list")
        # Text is labelled by its value, and a number as it was given.
        items = [read_quantiles([one], scale)[0] * scale if isinstance(one, str) else one for one in numbers]
        return Labels(name, tuple(map(float, items)), bool(shape))


@dataclass(frozen=True)
class Query:
    """A statistic with its options. With `transform`, each row gets the result of its slice."""

    statistic: Reduction | Transform
    options: Options
    labels: Labels | None = None
    transform: bool = False

    @property
    def per_row(self) -> bool:
        return self.transform or isinstance(self.statistic, Transform)

    @property
    def several(self) -> Labels | None:
        return self.labels if self.labels and self.labels.several else None

    def weights(self, source: Any, column: Column) -> Weights | None:
        pipeline.check_weighting(self.options, source)
        return None if source is None else read_weights(source, self.options.weighting, column)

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

    def transformed(self) -> "Query":
        return replace(self, transform=True)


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
