"""What the pipeline needs of a statistic. Each file in `statistics` has one."""

import abc
from collections.abc import Callable
from typing import Self

import numpy as np

from exactile.columns.column import Box, Column, ResultType
from exactile.percentiles.options import Options
from exactile.percentiles.partition import Partition, Shape
from exactile.percentiles.quantiles import Quantiles, kernel_definition
from exactile.percentiles.results import Results, finished
from exactile.percentiles.sources.source import Census, Source


class Statistic:
    def box(self, values: Column) -> Box:
        """What gives the results their unit or time zone."""
        return values.box


class Reduction(Statistic, abc.ABC):
    """A statistic that gives each slice a row of results."""

    shape: Shape = ()  # of one slice's results
    needs_few_ranks = False  # whether it needs nothing but the values at a handful of ranks

    @property
    @abc.abstractmethod
    def names(self) -> tuple[str, ...]:
        """Of the results in a row, for a table of groups."""

    @abc.abstractmethod
    def solve(self, options: Options, source: Source) -> list[Results]:
        """Mostly one table. Results of different types each have their own."""

    def beside(self, values: Column) -> Self:
        """With its arguments in the unit of these values. This comes once, before `solve`."""
        return self


class Transform(Statistic, abc.ABC):
    """A statistic that gives each row a result, from the slice that it lies in."""

    omits_nan = False  # by default, in any container

    @abc.abstractmethod
    def solve(self, options: Options, partition: Partition) -> Results: ...


def reduce_in_kernel(
    reduction: Callable[..., bool], options: Options, source: Source, kind: ResultType, quantiles: Quantiles
) -> Results | None:
    """A result for each slice from one of the kernel's statistics. None where it can't take the values."""
    slices = source.slices
    if slices is None or not slices.counts_under(2**60) or options.exact or source.column.codebook:
        return None
    counts, nans = np.zeros((2, len(slices)), np.int64)
    table, undefined = np.empty((len(slices), 1), kind.dtype), np.zeros((len(slices), 1), bool)
    wanted = kernel_definition(options.definition), quantiles.ratios, options.omit_nan
    if reduction(*slices.for_kernel(), *wanted, table, counts, nans, undefined):
        return None
    return finished(
        options, Census(source.column, counts, nans), kind, table, undefined if undefined.any() else None
    )
