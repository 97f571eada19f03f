"""What the pipeline needs of a statistic. Each file in `statistics` has one."""

import abc
from typing import Self

from exactile.columns.column import Box, Column
from exactile.percentiles.options import Options
from exactile.percentiles.partition import Partition, Shape
from exactile.percentiles.results import Results
from exactile.percentiles.sources.source import Source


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
